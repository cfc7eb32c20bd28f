"""Checks arrays of spins and their counts, and packs them as `Data`."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from orderopt.core.data import Data
from orderopt.core.labels import index_nodes
from orderopt.core.planes import block_length
from orderopt.core.variables import Variables
from orderopt.support.errors import InputError, require

MAX_READS = 10**15
"""A stated limit, below the 2⁵³ up to which a double holds every whole number."""
ONLY_FIT = "only `fit` and `read_table` take gaps and other values"


def packed(blocks: Iterable[np.ndarray], labels: Sequence[Hashable] | None, coding: str | None = None) -> Data:
    """From (rows, spins) numbers, a block at a time, so that a large input is never held unpacked."""
    planes: list[np.ndarray] = []
    has_zero = has_minus = False
    for rows in blocks:
        # NumPy 2.0 crashes on comparing a strided unsigned array with a plain −1.
        up, zero, minus = rows == 1, rows == 0, rows == np.int8(-1)
        if not (valid := up | zero | minus).all():
            row, at = np.argwhere(~valid)[0]
            place = f"row {sum(each.shape[1] for each in planes) + row + 1}, column {at + 1}"
            fault = "the value is missing" if np.isnan(rows[row, at]) else f"{rows[row, at]:g} is not a spin"
            raise InputError(f"{place}: {fault} (±1 or 0/1); {ONLY_FIT}")
        has_zero, has_minus = has_zero or zero.any(), has_minus or minus.any()
        require(not (has_zero and has_minus), "the spins mix 0 with -1; they must be all ±1 or all 0/1")
        planes.append(np.packbits(~up, axis=1, bitorder="little").T)
    coding = coding or ("binary" if has_zero else "spin")
    variables = Variables.of_spins(checked_labels(labels, rows.shape[1]), coding, named=labels is not None)
    cells = np.ascontiguousarray(np.concatenate(planes, axis=1))
    return Data(variables, cells, np.ones(cells.shape[1], np.int64))


def blocks_of(rows: np.ndarray) -> Iterator[np.ndarray]:
    spins = rows[0].size
    step = block_length(spins)
    return (rows[start : start + step].reshape(-1, spins) for start in range(0, len(rows), step))


def samples_from_array(
    data: object, counts: object, labels: Sequence[Hashable] | None, coding: str | None = None
) -> Data:
    rows = _numeric_array(data, "the samples")
    require(rows.ndim >= 2 and rows.size, f"the samples must be (rows, spins), not of shape {rows.shape}")
    return with_counts(packed(blocks_of(rows), labels, "bool" if rows.dtype == bool else coding), counts)


def checked_labels(labels: Iterable[Hashable] | None, count: int) -> tuple[Hashable, ...]:
    """Unnamed variables are labelled from 1."""
    labels = tuple(range(1, count + 1) if labels is None else labels)
    require(len(labels) == count, f"there are {len(labels)} column names for {count} variables")
    index_nodes(labels, labels, "the header")
    return labels


def with_counts(data: Data, given: object, lines: np.ndarray | None = None) -> Data:
    """The same rows with these counts, if there are any. Unless they are all whole, they are weights."""
    if given is None:
        return data
    counts = _numeric_array(given, "the counts")
    require(counts.shape == data.counts.shape, "there must be one count for each row")
    for row in np.flatnonzero(~((counts >= 0) & np.isfinite(counts)))[:1]:
        fault = f"{counts[row]:g} is {'negative' if counts[row] < 0 else 'not finite'}"
        raise InputError(f"{place_of_row(row, lines)}: the count {'is missing' if np.isnan(counts[row]) else fault}")
    total = counts.sum(dtype=float)
    require(0 < total <= MAX_READS, f"the counts must add up to more than 0 and at most {MAX_READS:,}")
    are_whole = counts.dtype.kind != "f" or (counts == np.floor(counts)).all()
    return replace(data, counts=counts.astype(np.int64 if are_whole else float), weighting=None, layout="histogram")


def place_of_row(row: int, lines: np.ndarray | None) -> str:
    """`lines` are the rows' places in a text file."""
    return f"row {row + 1}" if lines is None else f"line {lines[row]}"


def _numeric_array(data: object, what: str) -> np.ndarray:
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
