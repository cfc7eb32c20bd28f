"""Checks arrays of spins, and packs them as `Data`."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from orderopt.core.data import Data
from orderopt.core.graph import index_nodes
from orderopt.core.planes import block_length
from orderopt.core.variables import Variables
from orderopt.support.errors import InputError, require

MAX_READS = 10**15
"""A stated limit, below the 2⁵³ up to which a double holds every whole number."""
ONLY_FIT = "only `fit` and `read_table` take gaps and other values"


class SampleBuilder:
    """Checks and packs rows a block at a time, so that a large input is never held unpacked."""

    def __init__(self, spins: int, labels: Sequence[Hashable] | None, unit: str = "row") -> None:
        require(spins, "there are no samples: no column holds spins")
        self._named = labels is not None
        self._unit = unit
        self._labels = checked_labels(labels, spins)
        self._planes: list[np.ndarray] = []
        self._counts: list[np.ndarray] = []
        self._first_seen: dict[int, str] = {}

    def _first_place(self, found: np.ndarray, numbers: Sequence[int]) -> tuple[str, str]:
        """The names of the row and the column of the first true entry."""
        row, column = divmod(int(found.argmax()), found.shape[1])
        kind = "column" if self._named else "spin"
        return f"{self._unit} {numbers[row]}", f"{kind} {self._labels[column]!r}"

    def _check_spins(self, rows: np.ndarray, up: np.ndarray, numbers: Sequence[int]) -> None:
        zero = rows == 0
        # NumPy 2.0 crashes on comparing a strided unsigned array with a plain −1.
        down = rows == np.int8(-1)
        valid = up | zero | down
        if not valid.all():
            value = rows[~valid][0]
            row_name, column = self._first_place(~valid, numbers)
            where = f"; the value of {column} is missing" if np.isnan(value) else f", in {column}"
            raise InputError(f"{row_name}: {value:g} is not a spin (±1 or 0/1){where}; {ONLY_FIT}")
        for spin, found in (0, zero), (-1, down):
            if spin not in self._first_seen and found.any():
                self._first_seen[spin] = ", ".join(self._first_place(found, numbers))
        if len(self._first_seen) == 2:
            places = [f"{spin} ({place})" for spin, place in self._first_seen.items()]
            raise InputError(f"the spins mix {places[0]} with {places[1]}; they must be all ±1 or all 0/1")

    def add(self, rows: np.ndarray, counts: np.ndarray | None, numbers: Sequence[int]) -> None:
        """`numbers` are the lines or rows to name in a message."""
        up = rows == 1
        self._check_spins(rows, up, numbers)
        if counts is None:
            counts = np.ones(len(rows), np.int64)
        check_counts(counts, numbers, self._unit)
        self._planes.append(np.packbits(~up, axis=1, bitorder="little").T)
        self._counts.append(counts)

    def build(self, layout: str, coding: str | None = None, notes: Sequence[str] = ()) -> Data:
        require(self._counts, "there are no samples")
        counts = counts_or_weights(np.concatenate(self._counts))
        coding = coding or ("binary" if 0 in self._first_seen else "spin")
        planes = np.ascontiguousarray(np.concatenate(self._planes, axis=1))
        variables = Variables.of_spins(self._labels, coding, named=self._named)
        return Data(variables, planes, counts, layout=layout, notes=tuple(notes))


def checked_labels(labels: Iterable[Hashable] | None, count: int) -> tuple[Hashable, ...]:
    """Unnamed variables are labelled from 1."""
    labels = tuple(range(1, count + 1) if labels is None else labels)
    require(len(labels) == count, f"there are {len(labels)} column names for {count} variables")
    index_nodes(labels, labels, "the header")
    return labels


def check_counts(counts: np.ndarray, numbers: Sequence[int], unit: str) -> None:
    """`numbers` are the lines or rows, as `unit` says, to name in a message."""
    valid = (counts >= 0) & np.isfinite(counts)
    if valid.all():
        return
    row = int(valid.argmin())
    place = f"{unit} {numbers[row]}"
    require(not np.isnan(counts[row]), f"{place}: the count is missing")
    fault = "negative" if counts[row] < 0 else "not finite"
    raise InputError(f"{place}: the count {counts[row]:g} is {fault}")


def counts_or_weights(counts: np.ndarray) -> np.ndarray:
    """Integers if they are all whole, and otherwise floats, which are weights."""
    total = counts.sum(dtype=float)
    require(0 < total <= MAX_READS, f"the counts must add up to more than 0 and at most {MAX_READS:,}")
    are_whole = counts.dtype.kind != "f" or (counts == np.floor(counts)).all()
    return counts.astype(np.int64 if are_whole else float)


def samples_from_array(
    data: object, counts: object, labels: Sequence[Hashable] | None, coding: str | None = None
) -> Data:
    rows = numeric_array(data, "the samples")
    require(rows.ndim >= 2 and rows.size, f"the samples must be (rows, spins), not of shape {rows.shape}")
    weights = None if counts is None else numeric_array(counts, "the counts")
    require(weights is None or weights.shape == rows.shape[:1], "there must be one count for each row")
    spins = rows[0].size
    builder = SampleBuilder(spins, labels)
    step = block_length(spins)
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        numbers = range(start + 1, start + step + 1)
        builder.add(rows[block].reshape(-1, spins), None if weights is None else weights[block], numbers)
    return builder.build("rows" if counts is None else "histogram", "bool" if rows.dtype == bool else coding)


def numeric_array(data: object, what: str) -> np.ndarray:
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
