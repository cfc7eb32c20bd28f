"""Spin samples, packed eight spins to a byte. A set bit is spin −1, so a parity is a product of spins."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orderopt.core.graph import index_nodes
from orderopt.core.seeds import generator_of
from orderopt.support.arguments import real_number
from orderopt.support.compiling import kernel
from orderopt.support.errors import require

CODINGS = {"spin": "±1", "binary": "0/1", "bool": "true/false"}
_CHUNK = 2048
"""Rows whose patterns are built together. Derived: they and their weights, 24 kB, fit a first-level cache."""
_MAX_HISTOGRAM_READS = 10**9
"""A guess, not tuned: a table of exact probabilities is worth this many reads, more than any experiment has."""
_ROUNDED_MULTIPLE = 0.02
"""How far from whole a multiple of the least weight may be. A guess, not tuned: it allows for printed digits."""
_SURE_REPEAT = 32
"""Derived: with rows² this many times the patterns, independent draws fail to repeat a row with a chance of e⁻¹⁶."""
_BLOCK_WORDS = 2**16
_MOST_WORDS_PER_SPIN = 128
"""Guesses, not tuned: a block unpacks to at most about 4 MB, and 8,192 rows."""


def block_length(spins: int) -> int:
    """How many samples to unpack at a time. Columns a power of two apart would fight for cache lines."""
    words = min(_BLOCK_WORDS // spins, _MOST_WORDS_PER_SPIN)
    return 64 * (words | 1)


class Weighting(NamedTuple):
    of_a_read: float
    """The weight that tells as much as one unweighted read."""
    is_histogram: bool
    """Whether a row stands for many reads, and is not one draw."""


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Rows of spins in the order given, each with a count or a weight. Make them with `as_samples` or `read_samples`.

    >>> import orderopt
    >>> samples = orderopt.as_samples([[1, -1], [1, 1]], counts=[3, 1])
    >>> samples.n, samples.reads, samples.frequencies.tolist()
    (2, 4, [0.75, 0.25])
    """

    planes: np.ndarray
    """(⌈spins / 8⌉, rows) bytes: plane b holds spins 8b to 8b + 7 of every row."""
    counts: np.ndarray
    """(rows,) how often each row was read, as integers; or its weight, as floats, of which only the ratios matter."""
    labels: tuple[Hashable, ...]
    coding: str = "spin"
    named: bool = False
    """Whether the labels came with the data, and are not just 1, 2, 3, …"""
    layout: str = "rows"
    remarks: str = ""
    weighting: Weighting | None = None
    """What the weights are worth. It is settled once, since merging or dropping rows would change the answer."""
    notes: tuple[str, ...] = ()
    """What the reader decided that the file did not state, such as a column that it ignored."""

    def __post_init__(self) -> None:
        if self.counts.dtype.kind != "f":
            object.__setattr__(self, "weighting", None)
        elif self.weighting is None:
            object.__setattr__(self, "weighting", _weighting_of(self))

    @property
    def n(self) -> int:
        return len(self.labels)

    @cached_property
    def reads(self) -> int:
        """The sum of the counts. For weights, the number of unweighted reads that would tell as much."""
        if self.weighting:
            return max(1, round(self.counts.sum() / self.weighting.of_a_read))
        return int(self.counts.sum())

    @cached_property
    def frequencies(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    def __repr__(self) -> str:
        rows = f"{len(self.counts):,} rows, " if self.layout != "rows" else ""
        reads = f"weights worth {self.reads:,} reads" if self.weighting else f"{self.reads:,} reads"
        return f"{self.layout}, {rows}{reads}, {self.n:,} spins, {CODINGS[self.coding]}{self.remarks}"

    def to_array(self) -> np.ndarray:
        """(rows, spins) in the coding of the input."""
        return np.concatenate([encode(columns, self.coding) for columns, _ in self.blocks()])

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(spins, some rows) bits, with the counts of those rows."""
        step = block_length(self.n)
        for start in range(0, len(self.counts), step):
            yield unpack(self.planes[:, start : start + step], self.n), self.counts[start : start + step]

    def column(self, spin: int) -> np.ndarray:
        return (self.planes[spin >> 3] >> np.uint8(spin & 7)) & np.uint8(1)

    def distinct(self) -> "Data":
        """Equal rows merged, and sorted, so that nothing downstream depends on how a file was laid out."""
        padded = np.zeros((len(self.counts), -(-len(self.planes) // 8) * 8), np.uint8)
        padded[:, : len(self.planes)] = self.planes.T
        keys = padded.view(np.uint64)
        by_row = np.argsort(keys[:, 0]) if keys.shape[1] == 1 else np.lexsort(keys.T)
        keys = keys[by_row]
        starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
        merged = replace(self, planes=self.planes.take(by_row[starts], axis=1))
        return merged.recounted(np.add.reduceat(self.counts[by_row], starts))

    def recounted(self, counts: np.ndarray) -> "Data":
        """The same rows with other counts, less those whose count is 0."""
        return replace(self, planes=self.planes.compress(counts > 0, axis=1), counts=counts[counts > 0])

    def split(self, holdout: float, seed: int | None = 0) -> tuple["Data", "Data | None"]:
        """Training and held-out samples. Each read falls on one side, so a row's count may be split.

        A weighted draw is one read, and keeps its weight.
        """
        holdout = real_number(holdout, "the held-out share")
        require(0 <= holdout < 1, f"the held-out share must be from 0 to below 1, not {holdout}")
        rng = generator_of(seed)
        if self.weighting is None:
            whole = self.distinct()
            held = rng.binomial(whole.counts, holdout)
        elif self.weighting.is_histogram:
            whole = self.distinct()
            reads = np.rint(whole.counts / self.weighting.of_a_read).astype(np.int64).clip(1)
            held = whole.counts * (rng.binomial(reads, holdout) / reads)
        else:
            whole = self
            held = whole.counts * rng.binomial(1, holdout, len(whole.counts))
        require((held < whole.counts).any(), "no reads are left to train on; lower --holdout")
        test = whole.recounted(held) if held.any() else None
        return whole.recounted(whole.counts - held), test

    def matched(self, labels: Sequence[Hashable], owner: str = "the graph") -> "Data":
        """The columns in the order of `labels`: by name, or if they have none, as they stand."""
        require(self.n == len(labels), f"the samples have {self.n} spins, but {owner} has {len(labels)} nodes")
        planes = self.planes
        if self.named:
            sources = np.argsort(index_nodes(self.labels, labels, f"matching columns to {owner}: the header"))
            if (sources != np.arange(self.n)).any():
                planes = np.concatenate([pack(columns[sources]) for columns, _ in self.blocks()], axis=1)
        return replace(self, planes=planes, labels=tuple(labels), named=True)

    def table(self, spins: np.ndarray) -> np.ndarray:
        """The frequency of each pattern of `spins`. Bit k of a pattern is `spins[k]`."""
        table = np.zeros(1 << len(spins))
        _count_patterns(self.planes, self.frequencies, spins, np.empty(_CHUNK, np.uint32), table)
        return table

    def constant_labels(self) -> list[Hashable]:
        varies = np.bitwise_or.reduce(self.planes, axis=1) ^ np.bitwise_and.reduce(self.planes, axis=1)
        return [self.labels[spin] for spin in np.flatnonzero(unpack(varies[:, None], self.n) == 0)]


Samples = Data


def mean_and_error(values: np.ndarray, samples: Data) -> tuple[float, float | None]:
    """The mean of a value for each row, and its standard error."""
    mean = float(values @ samples.frequencies)
    variance = (values - mean) ** 2 @ samples.frequencies
    return mean, math.sqrt(variance / (samples.reads - 1)) if samples.reads > 1 else None


def pooled(first: Data, second: Data) -> Data:
    """The rows of both, which have the same columns. Weights are put on one scale, that of reads."""
    planes = np.concatenate([first.planes, second.planes], axis=1)
    if not (first.weighting or second.weighting):
        return replace(first, planes=planes, counts=np.append(first.counts, second.counts))
    counts = np.append(first.frequencies * first.reads, second.frequencies * second.reads)
    return replace(first, planes=planes, counts=counts, weighting=Weighting(of_a_read=1.0, is_histogram=False))


def _weighting_of(samples: Data) -> Weighting:
    def distinct_rows() -> int:
        return len(replace(samples, counts=(samples.counts > 0).astype(np.int64)).distinct().counts)

    return weighting_of(samples.counts, 2**samples.n, distinct_rows)


def weighting_of(weights: np.ndarray, patterns: int, distinct_rows: Callable[[], int]) -> Weighting:
    """Weighted rows are independent draws, worth (Σw)² / Σw² reads, unless they can only be a rescaled histogram.

    That is so where no row repeats, and either the weights are whole multiples of the least, or there are so many
    rows that independent draws would have repeated. The lightest row of a histogram was read once.
    `distinct_rows` counts those whose weight is not 0.
    """
    weights = weights[weights > 0]
    least = max(float(weights.min()), float(weights.sum()) / _MAX_HISTOGRAM_READS)
    multiples = weights / least
    whole = np.abs(multiples - np.rint(multiples)).max() < _ROUNDED_MULTIPLE
    crowded = len(weights) >= patterns or len(weights) ** 2 > _SURE_REPEAT * patterns
    if (whole or crowded) and distinct_rows() == len(weights):
        return Weighting(of_a_read=least, is_histogram=True)
    return Weighting(of_a_read=float(weights @ (weights / weights.sum())), is_histogram=False)


def pack(columns: np.ndarray) -> np.ndarray:
    """(spins, rows) bits as planes."""
    planes = np.zeros((-(-len(columns) // 8), columns.shape[1]), np.uint8)
    for bit in range(8):
        rows = columns[bit::8].view(np.uint8)
        planes[: len(rows)] |= rows * np.uint8(1 << bit)
    return planes


def unpack(planes: np.ndarray, spins: int) -> np.ndarray:
    """The reverse of `pack`."""
    shifts = np.arange(8, dtype=np.uint8)[:, None]
    return ((planes[:, None, :] >> shifts) & np.uint8(1)).reshape(-1, planes.shape[1])[:spins]


def encode(columns: np.ndarray, coding: str) -> np.ndarray:
    """(spins, rows) bits as (rows, spins) values."""
    rows = np.empty(columns.shape[::-1], np.int8)
    _transpose(columns, rows)
    # A set bit becomes −1 or 0, and a clear one 1.
    rows *= -2 if coding == "spin" else -1
    rows += 1
    return rows.view(bool) if coding == "bool" else rows


@kernel
def _transpose(columns: np.ndarray, rows: np.ndarray) -> None:
    for start in range(0, len(rows), 64):
        tile = rows[start : start + 64]
        for spin in range(len(columns)):
            column = columns[spin, start : start + 64]
            for row in range(len(tile)):
                tile[row, spin] = column[row]


@kernel
def _count_patterns(
    planes: np.ndarray, frequencies: np.ndarray, spins: np.ndarray, patterns: np.ndarray, table: np.ndarray
) -> None:
    """Patterns are built a spin at a time over a chunk of rows, which vectorises."""
    for start in range(0, len(frequencies), _CHUNK):
        weights = frequencies[start : start + _CHUNK]
        for row in range(len(weights)):
            patterns[row] = 0
        for place in range(len(spins)):
            plane = planes[spins[place] >> 3][start : start + _CHUNK]
            mask = np.uint8(1 << (spins[place] & 7))
            value = np.uint32(1 << place)
            for row in range(len(weights)):
                patterns[row] |= value if plane[row] & mask else np.uint32(0)
        # Sorted neighbours often share a cell, and would each wait for the last addition: take four runs in turn.
        quarter = len(weights) // 4
        for row in range(quarter):
            for run in range(4):
                table[patterns[np.uint64(run * quarter + row)]] += weights[np.uint64(run * quarter + row)]
        for row in range(4 * quarter, len(weights)):
            table[patterns[row]] += weights[row]
