"""Fills the gaps of a caller's rows, and leaves all else about them as it was."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from orderopt.api.frames import in_dtype
from orderopt.api.rows import Matched, as_mappings, as_table, matched
from orderopt.core.data import Data
from orderopt.core.variables import GAP, Variables
from orderopt.files.columns.names import listed
from orderopt.support.errors import warn_of_input

if TYPE_CHECKING:
    import pandas as pd

Likeliest = Callable[[np.ndarray, Sequence[int]], np.ndarray]
"""Fills the gaps of those variables in (variables, rows) codes."""


class Filling(NamedTuple):
    """Of the gaps of one variable."""

    column: int
    rows: np.ndarray
    cells: np.ndarray
    """As objects."""


def imputed(likeliest: Likeliest, variables: Variables, rows: Any) -> Any:
    rows = rows.to_frame() if isinstance(rows, Data) and not rows.variables.coding else rows
    fillings = _fillings(likeliest, matched(rows, variables))
    if isinstance(rows, Data) or hasattr(rows, "record"):
        return rows  # they cannot have gaps
    if mappings := as_mappings(rows):
        filled = _filled_mappings(mappings, fillings)
        if hasattr(rows, "iloc"):
            return type(rows)(filled[0], name=rows.name)
        return filled[0] if isinstance(rows, Mapping) else filled
    if hasattr(rows, "iloc"):
        frame = rows.copy()
        for filling in fillings:
            frame.isetitem(filling.column, _filled_series(rows.iloc[:, filling.column], filling))
        return frame
    table = _filled_array(as_table(rows), fillings)
    return table.tolist() if isinstance(rows, list | tuple) else table


def _fillings(likeliest: Likeliest, rows: Matched) -> list[Filling]:
    variables = rows.variables
    if kept := [variables.labels[node] for node in rows.columns if _holds_gap_value(rows, node)]:
        warn_of_input([f"the model was fitted with a gap as a value of its own, so those in {listed(kept)} stay"])
    nodes = [node for node in rows.columns if (rows.codes[node] == GAP).any()]
    open_rows = np.flatnonzero((rows.codes[nodes] == GAP).any(axis=0))
    before = rows.codes[:, open_rows]
    after = likeliest(before, nodes)
    if impossible := np.count_nonzero((after[nodes] == GAP).any(axis=0)):
        warn_of_input([f"{impossible:,} of the rows have probability 0, so their gaps stay"])
    fillings = []
    for node in nodes:
        # A value is written as the column writes it elsewhere.
        cells = (rows.spellings[node].get(code, value) for code, value in enumerate(variables.by_code[node].tolist()))
        is_filled = after[node] != before[node]
        chosen = np.fromiter(cells, object)[after[node, is_filled]]
        fillings.append(Filling(rows.columns[node], open_rows[is_filled], chosen))
    return fillings


def _holds_gap_value(rows: Matched, node: int) -> bool:
    values = rows.variables.by_code[node]
    return any(code >= 0 and values[code] is None for code in rows.spellings[node])


def _filled_mappings(
    rows: Sequence[Mapping[Hashable, object]], fillings: Sequence[Filling]
) -> list[dict[Hashable, object]]:
    filled = [dict(row) for row in rows]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    for filling in fillings:
        for row, cell in zip(filling.rows.tolist(), filling.cells.tolist(), strict=True):
            if keys[filling.column] in filled[row]:
                filled[row][keys[filling.column]] = cell
    return filled


def _filled_series(series: "pd.Series", filling: Filling) -> "pd.Series":
    """Its dtype stays, unless it is one of numbers and a value is not."""
    import pandas as pd

    cells = series.to_numpy(object, copy=True)
    cells[filling.rows] = filling.cells
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        new = [cell for cell in dict.fromkeys(filling.cells.tolist()) if cell not in dtype.categories]
        dtype = series.cat.add_categories(new).dtype
    filled = in_dtype(cells, dtype) if dtype.kind not in "iuf" or _are_numbers(filling.cells) else None
    return (pd.Series(cells).infer_objects() if filled is None else filled).set_axis(series.index)


def _filled_array(table: np.ndarray, fillings: Sequence[Filling]) -> np.ndarray:
    fits = table.dtype.kind in "biuf" and all(_are_numbers(filling.cells) for filling in fillings)
    filled = table.astype(table.dtype if fits else object, order="C")
    for filling in fillings:
        filled.reshape(len(table), -1)[filling.rows, filling.column] = filling.cells
    return filled.astype(str) if table.dtype.kind == "U" else filled


def _are_numbers(cells: np.ndarray) -> bool:
    return all(kind in (int, float) for kind in set(map(type, cells.tolist())))
