"""What the arrays of a NumPy or MATLAB file are, by their names, and what the columns of an array of samples are."""

from collections.abc import Mapping

import numpy as np

from orderopt.files.columns.names import listed
from orderopt.files.columns.samples import Column, Roles, SampleChoices, assign_roles
from orderopt.graphs.matrices import Matrix
from orderopt.support.errors import require

_MATRIX_NAMES = ("j", "couplings", "a", "w", "adjacency")
_FIELD_NAMES = ("h", "fields")
_JUDGED_ROWS = 2048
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


def array_roles(rows: np.ndarray, choices: SampleChoices) -> Roles:
    # In unsigned bytes, 2x − 1 turns −1 into 255, which is no count.
    is_wrapped = rows.dtype == np.uint8 and (rows[:, 1:] == 255).any()
    require(not is_wrapped, "it holds 255, which is −1 wrapped in uint8; save the spins as int8")
    width, head = rows.shape[1], rows[:_JUDGED_ROWS].T.copy()
    # Counts may be 1 for a long way down, so the two columns that could hold them are judged whole.
    columns = [
        Column(at + 1, name=None, values=rows[:, at] if at in (0, width - 1) else head[at]) for at in range(width)
    ]
    return assign_roles(columns, choices.by_index(None, width), choices.spins, in_file=True)
