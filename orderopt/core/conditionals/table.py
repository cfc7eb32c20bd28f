"""A conditional as its field for every pattern of its parents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from orderopt.core.conditionals.interface import Conditional, down_probabilities
from orderopt.core.patterns import walsh_transform
from orderopt.core.words import Polynomial
from orderopt.support import lanes
from orderopt.support.compiling import kernel
from orderopt.support.errors import require

_ROUNDING = 1e-14
"""Smaller terms, beside the largest field, are noise. Derived: two roundings for each of a transform's 24 passes."""
PINNING_FIELD = 400.0
"""Derived: the chance e⁻⁸⁰⁰ of going against it is 0 in double precision."""
_PATTERN_BITS = 32
"""The kernel holds a pattern in a uint32."""


@dataclass(frozen=True, eq=False)
class TableConditional(Conditional):
    node: int
    parents: np.ndarray
    fields: np.ndarray
    """h for each pattern of the parents."""

    @classmethod
    def pinned(cls, node: int, bit: int) -> Self:
        """It always gives that bit."""
        return cls(node, np.zeros(0, np.int64), np.array([-PINNING_FIELD if bit else PINNING_FIELD]))

    @property
    def terms(self) -> Polynomial:
        coefficients = self.fields / len(self.fields)
        walsh_transform(coefficients)
        masks = np.flatnonzero(np.abs(coefficients) > _ROUNDING * np.abs(self.fields).max())
        members = np.full((len(masks), len(self.parents)), -1, np.int32)
        filled = np.zeros(len(masks), np.int64)
        for place, parent in enumerate(self.parents.tolist()):
            holders = np.flatnonzero(masks >> place & 1)
            members[holders, filled[holders]] = parent
            filled[holders] += 1
        return Polynomial(members, coefficients[masks])

    @property
    def model_order(self) -> int:
        return len(self.parents) + 1

    def fields_at(self, words: np.ndarray, dtype: type[np.floating] = np.float64) -> np.ndarray:
        return self._look_up(self.fields, words)

    def down_at(self, words: np.ndarray) -> np.ndarray:
        return self._look_up(self._down, words)

    def table(self) -> np.ndarray:
        return self.fields

    def joint(self, parent_table: np.ndarray) -> np.ndarray:
        """The table of the parents and then the node, from that of the parents."""
        return np.concatenate([parent_table * down_probabilities(-self.fields), parent_table * self._down])

    def renumbered(self, new: np.ndarray) -> Self:
        return type(self)(int(new[self.node]), new[self.parents], self.fields)

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(0, np.int64), self.fields

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        require(len(parents) < _PATTERN_BITS and len(reals) == 1 << len(parents), "a table does not match its parents")
        return cls(node, parents, reals)

    @property
    def _of_parents_alone(self) -> Self:
        """Quicker to make than to keep, in a model of many spins."""
        return type(self)(self.node, np.arange(len(self.parents)), self.fields)

    @cached_property
    def _down(self) -> np.ndarray:
        return down_probabilities(self.fields)

    def _look_up(self, table: np.ndarray, words: np.ndarray) -> np.ndarray:
        values = np.empty(64 * words.shape[1])
        _look_up(table, words, self.parents, np.empty(64, np.uint32), values)
        return values


@kernel
def _look_up(
    table: np.ndarray, words: np.ndarray, parents: np.ndarray, scratch: np.ndarray, values: np.ndarray
) -> None:
    """The patterns of 64 draws are built together, a parent at a time."""
    for word in range(words.shape[1]):
        patterns = lanes.repeat(np.uint32(0))
        for place in range(len(parents)):
            patterns = lanes.add_where(patterns, words[parents[place], word], lanes.repeat(np.uint32(1 << place)))
        lanes.store(scratch, 0, patterns)
        block = values[64 * word : 64 * word + 64]
        for lane in range(64):
            block[lane] = table[scratch[lane]]
