"""The joint table of a variable and its parents, which is never made whole: it is walked a chunk at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from orderopt.support.compiling import kernel

_CHUNK_ENTRIES = 2**14
"""Derived: 128 kB, so that the few arrays of a chunk stay in the second-level cache."""
_FEW_ENTRIES = 2**12
"""A smaller chunk takes another axis, however long. Derived: the Python calls would take longer than its entries."""
_SHARING_ENTRIES = 2**10
_SHARED_SHAPES = 256
"""Bags this small share their windows and codes, which take longer to make than to use. Derived: a few MB are kept."""


class _Chunking(NamedTuple):
    lengths: tuple[int, ...]
    """The shape of a table over the parents."""
    patterns: int
    shape: tuple[int, int]
    """Of a chunk."""
    chunks: range
    outer: int
    """How many of the first parents are steady within a chunk."""


@lru_cache(maxsize=_SHARED_SHAPES)
def _chunking(values: int, *lengths: int) -> _Chunking:
    size, outer = values, len(lengths)
    while outer and (size < _FEW_ENTRIES or size * lengths[outer - 1] <= _CHUNK_ENTRIES):
        outer -= 1
        size *= lengths[outer]
    return _Chunking(lengths, math.prod(lengths), (values, size // values), range(math.prod(lengths[:outer])), outer)


class Bag:
    """A chunk has every value of the variable, for a run of patterns of the parents, of which the last runs fastest."""

    __slots__ = ("_axes", "_outer", "chunks", "lengths", "parents", "patterns", "shape", "variable")

    def __init__(self, variable: int | None, parents: tuple[int, ...], cardinalities: Sequence[int]) -> None:
        """With no variable, it is as if there were one that has a single value."""
        self.variable = variable
        self.parents = parents
        self._axes = (variable, *parents)
        values = 1 if variable is None else cardinalities[variable]
        chunking = _chunking(values, *map(cardinalities.__getitem__, parents))
        self.lengths, self.patterns, self.shape, self.chunks, self._outer = chunking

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
        make = _shared_codes if self.entries <= _SHARING_ENTRIES else _every_code
        codes[outer:] = make(self.lengths[outer:])
        for steady in product(*map(range, self.lengths[:outer])):
            codes.T[:, :outer] = steady
            yield codes

    def window(self, scope: Sequence[int]) -> "BagWindow":
        """For a table over some of the bag's variables."""
        make = _shared_window if self.entries <= _SHARING_ENTRIES else _window
        return make(self.shape[0], self.lengths, *map(self._axes.index, scope))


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


def _window(values: int, lengths: tuple[int, ...], *axes: int) -> BagWindow:
    """For a table over those axes of a bag, whose axis 0 is its variable's."""
    strides, stride = [0] * (1 + len(lengths)), 1
    for axis in reversed(axes):
        strides[axis] = stride
        stride *= lengths[axis - 1] if axis else values
    own, *steps = strides
    outer = _chunking(values, *lengths).outer
    starts = _offsets(lengths[:outer], steps[:outer]).tolist()
    return BagWindow(starts, _offsets((values, *lengths[outer:]), (own, *steps[outer:])))


def _every_code(lengths: tuple[int, ...]) -> np.ndarray:
    return np.indices(lengths, np.int32).reshape(len(lengths), math.prod(lengths))


_shared_window = lru_cache(maxsize=_SHARED_SHAPES)(_window)
_shared_codes = lru_cache(maxsize=_SHARED_SHAPES)(_every_code)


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
