"""Users' arrays, frames and sample sets as `Samples`."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from orderopt.graphs.indexed import index_nodes
from orderopt.models.samples import Samples, block_length
from orderopt.support.errors import InputError, require

COUNT_NAMES = frozenset({"count", "counts", "num_occurrences", "occurrences", "frequency", "freq", "reads"})
IGNORED_NAMES = frozenset({"energy", "chain_break_fraction"})
"""The columns that dimod puts beside the spins."""
MAX_READS = 10**15


class SampleBuilder:
    """Checks and packs rows a block at a time, so that a large input is never held unpacked."""

    def __init__(self, unit: str = "row") -> None:
        self._unit = unit
        self._planes: list[np.ndarray] = []
        self._counts: list[np.ndarray] = []
        self._first_seen: dict[int, int] = {}

    def add(self, rows: np.ndarray, counts: np.ndarray | None, numbers: Sequence[int]) -> None:
        """`numbers` are the lines or rows to name in a message."""
        up, zero, down = rows == 1, rows == 0, rows == -1
        if not (valid := up | zero | down).all():
            row, column = np.argwhere(~valid)[0]
            raise InputError(f"{self._unit} {numbers[row]}: {rows[row, column]:g} is not a spin (±1 or 0/1)")
        for value, found in (0, zero), (-1, down):
            if value not in self._first_seen and found.any():
                self._first_seen[value] = numbers[int(found.any(axis=1).argmax())]
        if len(self._first_seen) == 2:
            places = [f"{value} ({self._unit} {number})" for value, number in self._first_seen.items()]
            raise InputError(f"the spins mix {places[0]} with {places[1]}; they must be all ±1 or all 0/1")
        counts = np.ones(len(rows), np.int64) if counts is None else counts
        if not (valid := (counts >= 0) & (counts <= MAX_READS) & (counts == np.floor(counts))).all():
            row = int(valid.argmin())
            fault = "negative" if counts[row] < 0 else "not a whole number of reads"
            raise InputError(f"{self._unit} {numbers[row]}: the count {counts[row]:g} is {fault}")
        self._planes.append(np.packbits(~up, axis=1, bitorder="little").T)
        self._counts.append(counts.astype(np.int64))

    def build(self, spins: int, labels: Sequence[Hashable] | None, layout: str, coding: str | None) -> Samples:
        require(spins and self._counts, "there are no samples")
        counts = np.concatenate(self._counts)
        require(0 < counts.sum(dtype=float) <= MAX_READS, f"the counts must add up to between 1 and {MAX_READS:,}")
        names = tuple(range(1, spins + 1) if labels is None else labels)
        require(len(names) == spins, f"there are {len(names)} column names for {spins} spins")
        index_nodes(names, names, "the header")
        coding = coding or ("binary" if 0 in self._first_seen else "spin")
        planes = np.ascontiguousarray(np.concatenate(self._planes, axis=1))
        return Samples(planes, counts, names, coding, labels is not None, layout)


def as_samples(data: Any, counts: Any = None, labels: Sequence[Hashable] | None = None) -> Samples:
    """Samples from a (rows, spins) or (rows, L, L) array, a pandas DataFrame or a dimod SampleSet.

    The values are ±1, 0/1 or booleans. `counts` says how often each row was read.
    """
    if isinstance(data, Samples):
        return data
    coding = None
    if hasattr(data, "record") and hasattr(data, "variables"):
        coding = data.vartype.name.lower() if data.vartype.name in ("SPIN", "BINARY") else None
        data, counts, labels = data.record.sample, data.record.num_occurrences, list(data.variables)
    elif hasattr(data, "columns"):
        # A frame made from a bare array has a range for its columns, which names nothing.
        unnamed = type(data.columns).__name__ == "RangeIndex"
        counts = next((data[name] for name in data.columns if str(name).lower() in COUNT_NAMES), counts)
        data = data.drop(columns=[name for name in data.columns if str(name).lower() in COUNT_NAMES | IGNORED_NAMES])
        labels = labels if labels is not None or unnamed else data.columns.tolist()
    rows = _numeric(data, "the samples")
    require(rows.ndim >= 2 and rows.size, f"the samples must be (rows, spins), not of shape {rows.shape}")
    weights = None if counts is None else _numeric(counts, "the counts")
    require(weights is None or weights.shape == rows.shape[:1], "there must be one count for each row")
    builder, spins = SampleBuilder(), rows[0].size
    for start in range(0, len(rows), step := block_length(spins)):
        block = slice(start, start + step)
        numbers = range(start + 1, start + step + 1)
        builder.add(rows[block].reshape(-1, spins), None if weights is None else weights[block], numbers)
    layout = "rows" if counts is None else "histogram"
    return builder.build(spins, labels, layout, "bool" if rows.dtype == bool else coding)


def _numeric(data: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(data)
        array = array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} are not a table of numbers: {error}") from error
    require(array.dtype.kind in "biuf", f"{what} hold {array.dtype} values, not real numbers")
    return array
