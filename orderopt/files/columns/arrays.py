"""What the arrays of a NumPy or MATLAB file are, by their names, and what the columns of an array of samples are."""

from collections.abc import Mapping

import numpy as np

from orderopt.files.columns.names import listed
from orderopt.files.columns.values import Column
from orderopt.files.objects.matrices import Matrix
from orderopt.support.errors import require

_MATRIX_NAMES = ("j", "couplings", "a", "w", "adjacency")
_FIELD_NAMES = ("h", "fields")
JUDGED_ROWS = 2048
"""The rows that settle the role of an inner column. Not tuned: a bad value further down is refused all the same."""


def coupling_names(arrays: Mapping[str, Matrix]) -> tuple[str, list[str]]:
    """The only square matrix, or the one named as couplings; and the vectors that are named as fields."""
    squares = [name for name, array in arrays.items() if array.ndim == 2 and array.shape[0] == array.shape[1] > 1]
    chosen = squares if len(squares) == 1 else [name for name in squares if name.lower() in _MATRIX_NAMES]
    require(len(chosen) == 1, f"it holds the arrays {listed(list(arrays))}; it needs one square matrix, or one named J")
    return chosen[0], [name for name in arrays if name.lower() in _FIELD_NAMES and name not in squares]


def samples_name(arrays: Mapping[str, Matrix]) -> str:
    """The only table, or the one named `samples`."""
    tables = [name for name, array in arrays.items() if array.ndim > 1] or list(arrays)
    require(len(tables) == 1 or "samples" in tables, f"it holds the arrays {tables}; name the one to read 'samples'")
    return "samples" if "samples" in tables else tables[0]


def array_columns(rows: np.ndarray, judged_rows: int | None = None) -> list[Column]:
    """Of a table of numbers, or of its first rows."""
    # In unsigned bytes, 2x − 1 turns −1 into 255, which is no count.
    is_wrapped = (
        rows.dtype == np.uint8 and (rows[:, 1:] == 255).any() and np.isin(rows[:JUDGED_ROWS, 1:], (1, 255)).all()
    )
    require(not is_wrapped, "it holds 255, which is −1 wrapped in uint8; save the spins as int8")
    width, head = rows.shape[1], rows[:judged_rows].T.copy()
    # Counts may be 1 for a long way down, so the two columns that could hold them are judged whole.
    return [Column.of_numbers(at + 1, None, rows[:, at] if at in (0, width - 1) else head[at]) for at in range(width)]


def as_rows(array: np.ndarray, spins: int | None) -> tuple[np.ndarray, list[str]]:
    """(rows, variables), from an array of lattices or of chains, and notes. `spins` is the number expected."""
    if array.ndim <= 2 or not array.size:
        return array, []
    sides, sites = [side for side in array.shape[1:] if side > 1], array[0].size
    lattices = array.reshape(len(array), sites)
    if spins == sites or (len(set(sides)) < 2 and spins != array.shape[-1]):
        return lattices, []
    if spins == array.shape[-1]:
        return array.reshape(-1, array.shape[-1]), [f"the shape {array.shape} is read as (chains, draws, spins)"]
    advice = "reshape the array to (reads, spins)"
    require(
        len(array) >= sites,
        f"the shape {array.shape} may be (chains, draws, spins), or {len(array)} lattices of {sites} spins; {advice}",
    )
    return lattices, [f"the shape {array.shape} is read as lattices of {sites} spins; if it is of chains, {advice}"]
