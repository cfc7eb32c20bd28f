"""Rows of variables, each with a count or a weight."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from orderopt.core.labels import index_nodes
from orderopt.core.planes import block_length, pack, pattern_table, unpack
from orderopt.core.ranges import kind_of
from orderopt.core.seeds import generator_of
from orderopt.core.variables import CODINGS, GAP, Variables
from orderopt.core.weighting import Weighting, weighting_of
from orderopt.support.arguments import real_number
from orderopt.support.errors import require

if TYPE_CHECKING:
    import pandas as pd

MAX_VALUES = 256
"""A stated limit for one category. A judgement: the countries of the world fit, and a pair has 65,536 terms."""
_FEW_VALUES, _RECURRING, _SPARSE = 24, 3, 2
"""Numbers are categories if they recur so often, and are so few or skip so many whole numbers each. Judgements."""


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Rows in the order given, from `as_samples`, `read_samples` or `read_table`. `Samples` and `Records` name it too.

    >>> import orderopt
    >>> samples = orderopt.as_samples([[1, -1], [1, 1]], counts=[3, 1])
    >>> samples.labels, samples.values, samples.reads
    ((1, 2), ((-1, 1), (-1, 1)), 4)
    """

    variables: Variables
    cells: np.ndarray
    """(⌈variables / 8⌉, rows) bytes of packed bits, or else (variables, rows) places of values, or `GAP`.

    A column of numbers or dates lists its distinct values as any other does, however many they are.
    """
    counts: np.ndarray
    """(rows,) how often each row was read, as integers; or its weight, as floats, of which only the ratios matter."""
    layout: str = "rows"
    remarks: str = ""
    weighting: Weighting | None = None
    """What the weights are worth. It is settled once, since merging or dropping rows would change the answer."""
    notes: tuple[str, ...] = ()
    """What the reader decided that the file did not state, such as a column that it ignored."""
    others: tuple[tuple[Hashable, str], ...] = ()
    """The table's columns that are no variables, each with what it was taken for."""
    name: str = ""
    """That of its file, if it was read from one."""

    def __post_init__(self) -> None:
        if self.counts.dtype.kind != "f":
            object.__setattr__(self, "weighting", None)
        elif self.weighting is None:
            present = replace(self, counts=(self.counts > 0).astype(np.int64))
            patterns = math.prod(self.variables.cardinalities.tolist())
            weighting = weighting_of(self.counts, patterns, lambda: len(present.distinct().counts))
            object.__setattr__(self, "weighting", weighting)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.variables.labels

    @property
    def values(self) -> tuple[tuple[Hashable, ...], ...]:
        """For each variable, its values as they were given, also those that no row has. None, if last, is a gap's."""
        return tuple(map(tuple, self.variables.values))

    @property
    def n(self) -> int:
        return len(self.variables)

    @property
    def is_packed(self) -> bool:
        """As read, that is so wherever every variable has two values and no cell is a gap."""
        return self.cells.dtype == np.uint8

    @property
    def planes(self) -> np.ndarray:
        assert self.is_packed
        return self.cells

    @property
    def codes(self) -> np.ndarray:
        """(variables, rows). For many packed rows, `blocks` spares the memory."""
        return unpack(self.cells, self.n) if self.is_packed else self.cells

    @cached_property
    def reads(self) -> int:
        """The sum of the counts. For weights, the number of unweighted reads that would tell as much."""
        if self.weighting:
            return max(1, round(self.counts.sum() / self.weighting.of_a_read))
        return int(self.counts.sum())

    @cached_property
    def frequencies(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @cached_property
    def measured(self) -> list[int]:
        """The variables that are numbers or dates on a scale, which a fit cuts into ranges. The rest are categories."""
        return [] if self.is_packed else [node for node in range(self.n) if self._is_measured(node)]

    def _is_measured(self, node: int) -> bool:
        values: list[Any] = [value for value in self.variables.values[node] if value is not None]
        is_declared = self.variables.dtypes and self.variables.dtypes[node] in ("category", "ordered")
        kind = None if is_declared or len(values) <= 2 else kind_of(values)
        if kind is None or len(values) > MAX_VALUES:
            return kind is not None
        codes = self.cells[node]
        reads = np.bincount(codes[codes != GAP], self.in_reads().counts[codes != GAP], len(values))[: len(values)]
        if kind != "whole":
            return bool(len(values) > _FEW_VALUES or reads.min() < _RECURRING)
        if len(values) > _FEW_VALUES:
            return not (reads.min() >= _RECURRING and _are_sparse(values, _SPARSE))
        # Counts thin out, and skip some numbers near the top, where codes do not.
        thins_out = len(values) > _FEW_VALUES // 3 and reads[np.argmax(values)] < _RECURRING
        return bool(reads.mean() < _RECURRING or thins_out) and _are_sparse(values, 1)

    def __repr__(self) -> str:
        if coding := self.variables.coding:
            rows = f"{len(self.counts):,} rows, " if self.layout != "rows" else ""
            reads = f"weights worth {self.reads:,} reads" if self.weighting else f"{self.reads:,} reads"
            return f"{self.layout}, {rows}{reads}, {self.n:,} spins, {CODINGS[coding]}{self.remarks}"
        reads = f" worth {self.reads:,} reads" if (self.counts != 1).any() else ""
        gaps = 0 if self.is_packed else int(np.count_nonzero(self.cells == GAP))
        size = f"{len(self.counts):,} rows{reads}, {self.n:,} variables"
        return f"{size}, {gaps:,} {'gap' if gaps == 1 else 'gaps'}{self.remarks}"

    def to_array(self) -> np.ndarray:
        """(rows, variables) values, as the input wrote them. A gap is None."""
        rows = np.concatenate([self.variables.rows_of(np.maximum(codes, 0)) for codes, _ in self.blocks()])
        has_gaps = not self.is_packed and (self.cells == GAP).any()
        return np.where(self.cells.T == GAP, np.array(None), rows) if has_gaps else rows

    def to_frame(self) -> "pd.DataFrame":
        """A categorical column for each variable, without the counts. A gap is missing, even if it is a value."""
        import pandas as pd

        columns = []
        for values, codes in zip(self.values, self.unpacked().codes, strict=True):
            categories = pd.Index([value for value in values if value is not None], tupleize_cols=False)
            is_known = (codes != GAP) & (codes < len(categories))
            columns.append(pd.Categorical.from_codes(np.where(is_known, codes, -1), categories))
        return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(self.labels, tupleize_cols=False), axis=1)

    def packed(self) -> "Data":
        """As bits if that can be, with each variable's second value as the spin +1."""
        if self.is_packed or (self.variables.cardinalities != 2).any() or (self.cells == GAP).any():
            return self
        return replace(self, variables=self.variables.as_bits(), cells=pack((self.cells == 0).view(np.uint8)))

    def unpacked(self) -> "Data":
        if not self.is_packed:
            return self
        return replace(self, variables=self.variables.as_places(), cells=(self.codes == 0).astype(np.int16))

    def in_reads(self) -> "Data":
        """With each weight scaled to the number of reads that it is worth."""
        if self.weighting is None:
            return self
        counts = self.counts / self.weighting.of_a_read
        return replace(self, counts=counts, weighting=self.weighting._replace(of_a_read=1.0))

    def with_gaps_as_values(self) -> "Data":
        """Each variable that has a gap gets the value None for it."""
        if self.is_packed:
            return self
        values, codes = list(self.values), self.cells.copy()
        for node in np.flatnonzero((codes == GAP).any(axis=1)):
            values[node] = (*(value for value in values[node] if value is not None), None)
            codes[node, codes[node] == GAP] = len(values[node]) - 1
        return replace(self, variables=replace(self.variables, values=values).as_places(), cells=codes).packed()

    def blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(variables, some rows) codes, with the counts of those rows."""
        step = block_length(self.n)
        for start in range(0, len(self.counts), step):
            cells = self.cells[:, start : start + step]
            yield unpack(cells, self.n) if self.is_packed else cells, self.counts[start : start + step]

    def taken(self, rows: np.ndarray) -> "Data":
        """Only these rows, by index or by mask."""
        rows = np.arange(len(self.counts))[rows]
        return replace(self, cells=self.cells.take(rows, axis=1), counts=self.counts[rows])

    def recounted(self, counts: np.ndarray) -> "Data":
        """The same rows with other counts, less those whose count is 0."""
        return replace(self, cells=self.cells.compress(counts > 0, axis=1), counts=counts[counts > 0])

    def distinct(self) -> "Data":
        """Equal rows merged, and sorted, so that nothing downstream depends on how a file was laid out."""
        per_word = 8 // self.cells.itemsize
        padded = np.zeros((len(self.counts), -(-len(self.cells) // per_word) * per_word), self.cells.dtype)
        padded[:, : len(self.cells)] = self.cells.T
        keys = padded.view(np.uint64)
        by_row = np.argsort(keys[:, 0]) if keys.shape[1] == 1 else np.lexsort(keys.T)
        keys = keys[by_row]
        starts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(axis=1)))
        return self.taken(by_row[starts]).recounted(np.add.reduceat(self.counts[by_row], starts))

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
        variables, cells = self.variables, self.cells
        if variables.named:
            sources = np.argsort(index_nodes(self.labels, labels, f"matching columns to {owner}: the header"))
            if (sources != np.arange(self.n)).any():
                variables = variables.taken(sources.tolist())
                blocks = (codes[sources] for codes, _ in self.blocks())
                cells = np.concatenate(list(map(pack, blocks) if self.is_packed else blocks), axis=1)
        return replace(self, variables=replace(variables, labels=tuple(labels), named=True), cells=cells)

    def column(self, spin: int) -> np.ndarray:
        return (self.planes[spin >> 3] >> np.uint8(spin & 7)) & np.uint8(1)

    def table(self, spins: np.ndarray) -> np.ndarray:
        """The frequency of each pattern of `spins`. Bit k of a pattern is `spins[k]`."""
        return pattern_table(self.planes, self.frequencies, spins)

    def constant_labels(self) -> list[Hashable]:
        varies = np.bitwise_or.reduce(self.planes, axis=1) ^ np.bitwise_and.reduce(self.planes, axis=1)
        return [self.labels[spin] for spin in np.flatnonzero(unpack(varies[:, None], self.n) == 0)]


def _are_sparse(numbers: Sequence[Any], spacing: int) -> bool:
    return bool(max(numbers) - min(numbers) > spacing * len(numbers) * math.gcd(*numbers))


Samples = Data
Records = Data


def data_of_planes(planes: np.ndarray, spins: int) -> Data:
    """Unnamed spins, with each row read once."""
    return Data(Variables.of_spins(range(1, spins + 1), named=False), planes, np.ones(planes.shape[1], np.int64))


def mean_and_error(values: np.ndarray, samples: Data) -> tuple[float, float | None]:
    """The mean of a value for each row, and its standard error."""
    mean = float(values @ samples.frequencies)
    variance = (values - mean) ** 2 @ samples.frequencies
    return mean, math.sqrt(variance / (samples.reads - 1)) if samples.reads > 1 else None


def pooled(first: Data, second: Data) -> Data:
    """The rows of both, which have the same variables. Weights are put on one scale, that of reads."""
    cells = np.concatenate([first.cells, second.cells], axis=1)
    counts = np.append(first.in_reads().counts, second.in_reads().counts)
    return replace(first, cells=cells, counts=counts, weighting=Weighting(of_a_read=1.0, is_histogram=False))
