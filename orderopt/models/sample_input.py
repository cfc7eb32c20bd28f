"""Checks arrays of spins, and packs them as `Samples`."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from orderopt.graphs.indexed import index_nodes
from orderopt.models.samples import Samples, block_length
from orderopt.support.errors import InputError, require

MAX_READS = 10**15


class SampleBuilder:
    """Checks and packs rows a block at a time, so that a large input is never held unpacked."""

    def __init__(self, spins: int, labels: Sequence[Hashable] | None, unit: str = "row") -> None:
        require(spins, "there are no samples: no column holds spins")
        self._named, self._unit = labels is not None, unit
        self._labels = tuple(range(1, spins + 1) if labels is None else labels)
        require(len(self._labels) == spins, f"there are {len(self._labels)} column names for {spins} spins")
        index_nodes(self._labels, self._labels, "the header")
        self._planes: list[np.ndarray] = []
        self._counts: list[np.ndarray] = []
        self._first_seen: dict[int, str] = {}

    def _first_place(self, found: np.ndarray, numbers: Sequence[int]) -> tuple[str, str]:
        row, column = divmod(int(found.argmax()), found.shape[1])
        return f"{self._unit} {numbers[row]}", f"{'column' if self._named else 'spin'} {self._labels[column]!r}"

    def add(self, rows: np.ndarray, counts: np.ndarray | None, numbers: Sequence[int]) -> None:
        """`numbers` are the lines or rows to name in a message."""
        # NumPy 2.0 crashes on comparing a strided unsigned array with a plain −1.
        up, zero, down = rows == 1, rows == 0, rows == np.int8(-1)
        if not (valid := up | zero | down).all():
            value, (row_name, column) = rows[~valid][0], self._first_place(~valid, numbers)
            where = f"; the value of {column} is missing" if np.isnan(value) else f", in {column}"
            raise InputError(f"{row_name}: {value:g} is not a spin (±1 or 0/1){where}")
        for spin, found in (0, zero), (-1, down):
            if spin not in self._first_seen and found.any():
                self._first_seen[spin] = ", ".join(self._first_place(found, numbers))
        if len(self._first_seen) == 2:
            places = [f"{spin} ({place})" for spin, place in self._first_seen.items()]
            raise InputError(f"the spins mix {places[0]} with {places[1]}; they must be all ±1 or all 0/1")
        counts = np.ones(len(rows), np.int64) if counts is None else counts
        if not (valid := (counts >= 0) & np.isfinite(counts)).all():
            count, place = counts[(row := int(valid.argmin()))], f"{self._unit} {numbers[row]}"
            fault = "is missing" if np.isnan(count) else f"{count:g} is {'negative' if count < 0 else 'not finite'}"
            raise InputError(f"{place}: the count {fault}")
        self._planes.append(np.packbits(~up, axis=1, bitorder="little").T)
        self._counts.append(counts)

    def build(self, layout: str, coding: str | None = None, notes: Sequence[str] = ()) -> Samples:
        """Counts that are not all whole are weights."""
        require(self._counts, "there are no samples")
        counts = np.concatenate(self._counts)
        are_whole = counts.dtype.kind != "f" or (counts == np.floor(counts)).all()
        total = counts.sum(dtype=float)
        require(0 < total <= MAX_READS, f"the counts must add up to more than 0 and at most {MAX_READS:,}")
        counts = counts.astype(np.int64 if are_whole else float)
        coding = coding or ("binary" if 0 in self._first_seen else "spin")
        planes = np.ascontiguousarray(np.concatenate(self._planes, axis=1))
        return Samples(planes, counts, self._labels, coding, self._named, layout, notes=tuple(notes))


def samples_from_array(data: Any, counts: Any, labels: Sequence[Hashable] | None, coding: str | None = None) -> Samples:
    rows = _numeric(data, "the samples")
    require(rows.ndim >= 2 and rows.size, f"the samples must be (rows, spins), not of shape {rows.shape}")
    weights = None if counts is None else _numeric(counts, "the counts")
    require(weights is None or weights.shape == rows.shape[:1], "there must be one count for each row")
    builder = SampleBuilder(spins := rows[0].size, labels)
    for start in range(0, len(rows), step := block_length(spins)):
        block = slice(start, start + step)
        numbers = range(start + 1, start + step + 1)
        builder.add(rows[block].reshape(-1, spins), None if weights is None else weights[block], numbers)
    return builder.build("rows" if counts is None else "histogram", "bool" if rows.dtype == bool else coding)


def _numeric(data: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(data)
        if array.dtype == object:
            # pandas' own missing value does not convert to a float.
            array = np.where(data.isna(), np.nan, array) if hasattr(data, "isna") else array
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} are not a table of numbers: {error}") from error
    require(array.dtype.kind in "biuf", f"{what} hold {array.dtype} values, not real numbers")
    return array
