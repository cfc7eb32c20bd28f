"""Conditionals p(x | parents) ∝ exp(x·h), and ancestral sampling from a list of them.

Samples are held as (spins, rows) bits. A random number depends only on the seed, the spin and the
row, so the samples do not depend on how they are cut into blocks.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from orderopt.models.patterns import term_members
from orderopt.models.samples import Samples, block_length
from orderopt.support import bits
from orderopt.support.compiling import kernel


@dataclass(frozen=True, eq=False)
class TableConditional:
    node: int
    parents: np.ndarray
    fields: np.ndarray
    """h for each pattern of the parents."""

    @cached_property
    def _down(self) -> np.ndarray:
        return expit(-2 * self.fields)

    def joint(self, parent_table: np.ndarray) -> np.ndarray:
        """The table of the parents and then the node, from that of the parents."""
        return np.concatenate([parent_table * expit(2 * self.fields), parent_table * self._down])

    def fields_at(self, columns: np.ndarray) -> np.ndarray:
        return self._look_up(self.fields, columns)

    def draw(self, columns: np.ndarray, stream: np.uint64, first_row: int) -> None:
        _draw(self._look_up(self._down, columns), stream, first_row, columns[self.node])

    def _look_up(self, table: np.ndarray, columns: np.ndarray) -> np.ndarray:
        values = np.empty(columns.shape[1])
        _look_up(table, columns, self.parents, np.zeros(len(values), np.uint32), values)
        return values


@dataclass(frozen=True, eq=False)
class PolynomialConditional:
    """For parent sets too large to tabulate."""

    node: int
    parents: np.ndarray
    coefficients: np.ndarray
    model_order: int

    def fields_at(self, columns: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(self.coefficients)
        members = term_members(len(self.parents), self.model_order)[used]
        parities = term_parities(columns[self.parents], members)
        return self.coefficients.sum() - 2 * np.einsum("t,tr->r", self.coefficients[used], parities)

    def draw(self, columns: np.ndarray, stream: np.uint64, first_row: int) -> None:
        _draw(expit(-2 * self.fields_at(columns)), stream, first_row, columns[self.node])


Conditional = TableConditional | PolynomialConditional


def term_parities(parent_columns: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(terms, rows) bits, set where a term's product of spins is −1."""
    padded = np.concatenate([parent_columns, np.zeros((1, parent_columns.shape[1]), np.uint8)])
    parities = np.zeros((len(members), padded.shape[1]), np.uint8)
    for factor in members.T:
        parities ^= padded[factor]
    return parities


def draw_blocks(
    conditionals: Sequence[Conditional],
    count: int,
    rng: np.random.Generator,
    fixed: Mapping[int, int] | None = None,
) -> Iterator[np.ndarray]:
    """`count` samples, a block at a time. The nodes in `fixed` keep the bit given."""
    fixed, n = fixed or {}, len(conditionals)
    streams = rng.integers(0, 2**64, n, np.uint64)
    for first_row in range(0, count, step := block_length(n)):
        columns = np.empty((n, min(step, count - first_row)), np.uint8)
        for conditional in conditionals:
            if conditional.node in fixed:
                columns[conditional.node] = fixed[conditional.node]
            else:
                conditional.draw(columns, streams[conditional.node], first_row)
        yield columns


def log_probabilities(conditionals: Sequence[Conditional], samples: Samples) -> np.ndarray:
    """One for each row of the samples."""
    blocks = []
    for columns, _ in samples.blocks():
        total = np.zeros(columns.shape[1])
        for conditional in conditionals:
            _add_log_probabilities(conditional.fields_at(columns), columns[conditional.node], total)
        blocks.append(total)
    return np.concatenate(blocks)


@kernel
def _look_up(
    table: np.ndarray, columns: np.ndarray, parents: np.ndarray, patterns: np.ndarray, values: np.ndarray
) -> None:
    for place in range(len(parents)):
        column, value = columns[parents[place]], np.uint32(1 << place)
        for row in range(len(patterns)):
            patterns[row] |= value if column[row] else np.uint32(0)
    for row in range(len(patterns)):
        values[row] = table[patterns[row]]


@kernel
def _draw(down: np.ndarray, stream: np.uint64, first_row: int, column: np.ndarray) -> None:
    for row in range(len(column)):
        random = bits.mix(stream + np.uint64(first_row + row) * bits.GOLDEN)
        column[row] = np.int64(random >> np.uint64(11)) * 2.0**-53 < down[row]


@kernel
def _add_log_probabilities(fields: np.ndarray, column: np.ndarray, total: np.ndarray) -> None:
    for row in range(len(total)):
        against = 2 * fields[row] if column[row] else -2 * fields[row]
        total[row] -= max(against, 0.0) + np.log1p(np.exp(-abs(against)))
