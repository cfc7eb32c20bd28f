"""The joint table of a variable and its parents, which is never made whole: it is walked a chunk at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from orderopt.support.compiling import kernel

_CHUNK_ENTRIES = 2**14
"""Derived: 128 kB, so that the few arrays of a chunk stay in the second-level cache."""
_FEW_ENTRIES = 2**12
"""A smaller chunk takes another axis, however long. Derived: the Python calls would take longer than its entries."""
_SHARING_ENTRIES = 2**10
_SHARED_WINDOWS = 256
"""Bags this small share their windows, which take longer to make than to use. Derived: those kept take at most 1 MB."""


class Bag:
    """A chunk has every value of the variable, for a run of patterns of the parents, of which the last runs fastest."""

    def __init__(self, variable: int | None, parents: tuple[int, ...], cardinalities: Sequence[int]) -> None:
        """With no variable, it is as if there were one that has a single value."""
        self.variable = variable
        self.parents = parents
        self._cardinalities = cardinalities
        self.lengths = tuple(cardinalities[parent] for parent in parents)
        """The shape of a table over the parents."""
        values = 1 if variable is None else cardinalities[variable]
        size = values
        outer = len(parents)
        while outer and (size < _FEW_ENTRIES or size * self.lengths[outer - 1] <= _CHUNK_ENTRIES):
            outer -= 1
            size *= self.lengths[outer]
        self._outer = outer
        self.shape = (values, size // values)
        """Of a chunk."""
        self.patterns = math.prod(self.lengths)
        self.chunks = range(math.prod(self.lengths[:outer]))

    @property
    def entries(self) -> int:
        return self.shape[0] * self.patterns

    def columns(self, chunk: int) -> slice:
        """Its patterns of the parents."""
        return slice(chunk * self.shape[1], (chunk + 1) * self.shape[1])

    def codes_by_chunk(self) -> Iterator[np.ndarray]:
        """(parents, patterns) codes. One array serves for all the chunks."""
        outer = self._outer
        codes = np.empty((len(self.parents), self.shape[1]), np.int32)
        codes[outer:] = np.indices(self.lengths[outer:], np.int32).reshape(-1, self.shape[1])
        for steady in product(*map(range, self.lengths[:outer])):
            codes.T[:, :outer] = steady
            yield codes

    def window(self, scope: Sequence[int]) -> "BagWindow":
        """For a table over some of the bag's variables."""
        strides: dict[int | None, int] = {}
        stride = 1
        for variable in reversed(scope):
            strides[variable] = stride
            stride *= self._cardinalities[variable]
        steps = [strides.get(parent, 0) for parent in self.parents]
        outer = self._outer
        inner = (self.shape[0], *self.lengths[outer:]), (strides.get(self.variable, 0), *steps[outer:])
        if not outer and self.entries <= _SHARING_ENTRIES:
            return _shared_window(*inner)
        return BagWindow(_offsets(self.lengths[:outer], steps[:outer]).tolist(), _offsets(*inner))


class BagWindow:
    """Where each entry of a bag lies in a smaller table. Several such tables may be the rows of one array."""

    def __init__(self, starts: list[int], offsets: np.ndarray) -> None:
        self._starts = starts
        self._offsets = offsets

    def spread(self, tables: np.ndarray, chunk: int, onto: np.ndarray) -> None:
        """Add (rows, entries) tables to the (rows, values, patterns) arrays of a chunk."""
        _spread(tables, self._starts[chunk], self._offsets, onto.reshape(len(tables), -1))

    def collect(self, values: np.ndarray, chunk: int, into: np.ndarray) -> None:
        """Add each of a chunk's values to its entry of a flat table."""
        _collect(values.reshape(-1), self._offsets, into[self._starts[chunk] :])


@lru_cache(maxsize=_SHARED_WINDOWS)
def _shared_window(lengths: tuple[int, ...], strides: tuple[int, ...]) -> BagWindow:
    return BagWindow([0], _offsets(lengths, strides))


def _offsets(lengths: Sequence[int], strides: Sequence[int]) -> np.ndarray:
    offsets = np.empty(math.prod(lengths), np.uint32)
    _fill_offsets(np.array(lengths, np.int64), np.array(strides, np.int64), offsets)
    return offsets


@kernel
def _fill_offsets(lengths: np.ndarray, strides: np.ndarray, offsets: np.ndarray) -> None:
    """The first `filled` offsets are those of the axes that have been taken, from the last one back."""
    offsets[0] = 0
    filled = 1
    for axis in range(len(lengths) - 1, -1, -1):
        for code in range(1, lengths[axis]):
            copy = offsets[code * filled : (code + 1) * filled]
            for entry in range(filled):
                copy[entry] = offsets[entry] + code * strides[axis]
        filled *= lengths[axis]


@kernel
def _spread(tables: np.ndarray, start: int, offsets: np.ndarray, onto: np.ndarray) -> None:
    for row in range(len(tables)):
        table = tables[row, start:]
        sums = onto[row]
        for entry in range(len(offsets)):
            sums[entry] += table[offsets[entry]]


@kernel
def _collect(values: np.ndarray, offsets: np.ndarray, table: np.ndarray) -> None:
    for entry in range(len(offsets)):
        table[offsets[entry]] += values[entry]
