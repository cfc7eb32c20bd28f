"""Rows as the regressions read them, and the kernels' passes over the rows in which a stem holds.

A *literal* says that one variable has one value. Literals are numbered through all the variables. One more variable,
the last, has a single value, so that the constant is a split like any other.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.words import to_words
from orderopt.support import bits, octets
from orderopt.support.compiling import helper
from orderopt.support.octets import add, load, multiply, repeat, store, subtract

_LEAST_PROBABILITY = 1e-18
"""Derived: its square is still a normal number in single precision. The others are a hundred times slower."""


class Rows(NamedTuple):
    codes: np.ndarray
    """(variables + 1, rows) bytes."""
    counts: np.ndarray
    cardinalities: np.ndarray
    first_literals: np.ndarray
    owners: np.ndarray
    """The variable of each literal."""
    masks: np.ndarray
    """(literals, words) bits of the rows in which each holds."""

    @classmethod
    def of(cls, codes: np.ndarray, counts: np.ndarray, cardinalities: np.ndarray) -> "Rows":
        """`codes` have no gaps."""
        codes = np.vstack([codes, np.zeros(len(counts))], dtype=np.uint8, casting="unsafe")
        cardinalities = np.append(cardinalities, 1)
        first_literals = np.cumsum(cardinalities) - cardinalities
        columns = zip(codes, cardinalities, strict=True)
        masks = np.vstack([to_words(column == np.arange(count, dtype=np.uint8)[:, None]) for column, count in columns])
        owners = np.arange(len(codes)).repeat(cardinalities)
        codes = np.ascontiguousarray(codes)
        return cls(codes, counts.astype(np.float32), cardinalities, first_literals, owners, masks)

    @property
    def n(self) -> int:
        return len(self.codes) - 1

    @property
    def reads(self) -> float:
        return float(self.counts.sum(dtype=float))


class Workspace(NamedTuple):
    """For one node. Every matrix has a column for each of its values, and zeros up to whole octets."""

    outcomes: np.ndarray
    """The node's code in each row."""
    values: int
    probabilities: np.ndarray
    """For each row, under the present weights."""
    identity: np.ndarray
    chosen: np.ndarray
    """Room for the indices of rows."""
    slopes: np.ndarray
    curvatures: np.ndarray
    """Of the loss, for each cell of the split in hand."""
    changes: np.ndarray
    """Newton's step for each."""
    factors: np.ndarray
    """What each cell's probabilities are about to be multiplied by."""
    scratch: np.ndarray

    @classmethod
    def of(cls, rows: Rows, node: int) -> "Workspace":
        values, count = int(rows.cardinalities[node]), len(rows.counts)
        cells = int(rows.cardinalities.max())
        slopes, curvatures, changes, factors = octets.zeros(4 * cells, values).reshape(4, cells, -1)
        return cls(
            outcomes=rows.codes[node],
            values=values,
            probabilities=octets.zeros(count, values),
            identity=np.eye(values, slopes.shape[1], dtype=np.float32),
            chosen=np.empty(count, np.uint32),
            slopes=slopes,
            curvatures=curvatures,
            changes=changes,
            factors=factors,
            scratch=np.empty((4, values)),
        )

    def loss(self, counts: np.ndarray) -> float:
        """In nats, over all reads."""
        own = self.probabilities[np.arange(len(counts)), self.outcomes]
        return float(-(np.log(own) * counts).sum(dtype=float))


@helper
def list_rows(rows: Rows, stem: np.ndarray, room: np.ndarray) -> int:
    """List the rows in which a stem holds, and count them. Its padding of −1 reads the mask of the constant."""
    count = 0
    for word in range(rows.masks.shape[1]):
        mask = rows.masks[stem[0], word]
        for place in range(1, len(stem)):
            mask &= rows.masks[stem[place], word]
        if mask == ~bits.ZERO:
            for lane in range(64):
                room[np.uint64(count + lane)] = 64 * word + lane
            count += 64
            continue
        while mask:
            room[count] = 64 * word + bits.lowest(mask)
            mask &= mask - bits.ONE
            count += 1
    return count


@helper
def tally(rows: Rows, chosen: np.ndarray, variable: int, work: Workspace) -> None:
    """Set the slopes and curvatures of a variable's cells, from the chosen rows."""
    cells, one = rows.codes[variable], repeat(1)
    for start in range(0, work.values, octets.WIDTH):
        for cell in range(rows.cardinalities[variable]):
            store(work.slopes, cell, start, repeat(0))
            store(work.curvatures, cell, start, repeat(0))
        for row in chosen:
            cell, count, chances = cells[row], repeat(rows.counts[row]), load(work.probabilities, row, start)
            slope = multiply(count, subtract(chances, load(work.identity, work.outcomes[row], start)))
            curvature = multiply(multiply(count, chances), subtract(one, chances))
            store(work.slopes, cell, start, add(load(work.slopes, cell, start), slope))
            store(work.curvatures, cell, start, add(load(work.curvatures, cell, start), curvature))


@helper
def rescaled_total(work: Workspace, row: int, cell: int) -> float:
    """The sum of a row's probabilities times a cell's factors."""
    sums = multiply(load(work.probabilities, row, 0), load(work.factors, cell, 0))
    for start in range(octets.WIDTH, work.values, octets.WIDTH):
        sums = add(sums, multiply(load(work.probabilities, row, start), load(work.factors, cell, start)))
    return octets.total(sums)


@helper
def rescale(cells: np.ndarray, chosen: np.ndarray, work: Workspace) -> None:
    """Multiply each chosen row by its cell's factors. So a change of weights costs no exponential for any row."""
    least = repeat(_LEAST_PROBABILITY)
    if work.values <= octets.WIDTH:
        # The usual case, without the cost of setting up the inner loops.
        for row in chosen:
            product = multiply(load(work.probabilities, row, 0), load(work.factors, cells[row], 0))
            scale = repeat(np.float32(1) / octets.total(product))
            store(work.probabilities, row, 0, add(multiply(product, scale), least))
        return
    for row in chosen:
        cell = cells[row]
        scale = repeat(np.float32(1) / rescaled_total(work, row, cell))
        for start in range(0, work.values, octets.WIDTH):
            product = multiply(load(work.probabilities, row, start), load(work.factors, cell, start))
            store(work.probabilities, row, start, add(multiply(product, scale), least))
