"""Fills the gaps of a caller's rows, and leaves all else about them as it was."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from orderopt.api.frames import in_dtype
from orderopt.api.rows import Matched, as_mappings, as_table
from orderopt.core.data import Data
from orderopt.core.variables import GAP
from orderopt.exact.gaps.answers import marginals
from orderopt.exact.gaps.network import Network
from orderopt.files.columns.values import is_gap
from orderopt.files.samples.objects import is_frame
from orderopt.support.errors import warn_of_input

if TYPE_CHECKING:
    import pandas as pd

Answer = Callable[..., np.ndarray]
"""A model's method on (variables, rows) codes."""
Cells = dict[int, np.ndarray]
"""For each variable, (copies, the rows in which it is unknown) objects. They are None for an impossible row."""


class Filling(NamedTuple):
    """Of the gaps of one variable."""

    column: int
    rows: np.ndarray
    cells: np.ndarray
    """As objects."""


def best_cells(likeliest: Answer, network: Network, rows: Matched, nodes: Sequence[int]) -> Cells:
    """The numbers are expected given the filled categories too, so that the row hangs together."""
    ranges = rows.variables.ranges
    numbers, categories = [node for node in nodes if node in ranges], [node for node in nodes if node not in ranges]
    codes, has_gaps = rows.codes.copy(), (rows.codes[categories] == GAP).any(axis=0)
    codes[:, has_gaps] = likeliest(codes[:, has_gaps], categories)
    cells = {node: _spelt(rows, node, codes[None]) for node in categories}
    shares = marginals(network, codes[:, (codes[numbers] == GAP).any(axis=0)], numbers)
    return cells | {node: ranges[node].expected(each)[None] for node, each in zip(numbers, shares, strict=True)}


def drawn_cells(drawn: Answer, count: int, rng: np.random.Generator, rows: Matched, nodes: Sequence[int]) -> Cells:
    ranges, codes = rows.variables.ranges, drawn(rows.codes, count, rng)
    return {
        node: ranges[node].drawn(codes[:, node, rows.codes[node] == GAP].ravel(), rng).reshape(count, -1)
        if node in ranges
        else _spelt(rows, node, codes)
        for node in nodes
    }


def _spelt(rows: Matched, node: int, codes: np.ndarray) -> np.ndarray:
    """A value is written as the column writes it elsewhere."""
    values = enumerate(rows.variables.by_code[node].tolist())
    cells = [*(rows.spellings.get(node, {}).get(code, value) for code, value in values), *[None] * -GAP]
    return np.fromiter(cells, object)[codes[:, node, rows.codes[node] == GAP]]


def imputed(
    fill: Callable[[Matched, Sequence[int]], Cells],
    known: Matched,
    rows: Any,
    count: int,
    asked: Sequence[int] | None = None,
) -> list[Any]:
    """So many copies of the rows. With `asked`, just those variables are filled, and each gets a column."""
    if asked is None:
        _warn_of_kept_gaps(rows, known)
    added = [node for node in asked or () if node not in known.columns]
    new_labels = [known.variables.labels[node] for node in added]
    # Counted from the end, where the new columns go.
    columns = known.columns | {node: place for place, node in enumerate(added, -len(added))}
    nodes = [node for node in asked or known.columns if (known.codes[node] == GAP).any()]
    open_rows = np.flatnonzero((known.codes[nodes] == GAP).any(axis=0))
    fillings, left = [], 0
    for node, cells in fill(replace(known, codes=known.codes[:, open_rows]), nodes).items():
        places = np.flatnonzero(known.codes[node] == GAP)
        is_open, is_possible = ~np.isin(places, known.unseen.get(node, [])), np.not_equal(cells[0], np.array(None))
        fillings.append(Filling(columns[node], places[is_open & is_possible], cells[:, is_open & is_possible]))
        left += int((is_open & ~is_possible).sum()) * (None not in known.variables.values[node])
    if left:
        warn_of_input([f"some of the rows have probability 0, so their gaps stay: {left:,}"])
    copies = ([each._replace(cells=each.cells[copy]) for each in fillings] for copy in range(count))
    return [_filled(rows, each, None if asked is None else new_labels) for each in copies]


def _warn_of_kept_gaps(rows: Any, known: Matched) -> None:
    variables = known.variables
    for node, spellings in known.spellings.items():
        for code in (code for code in spellings if code >= 0 and variables.by_code[node][code] is None):
            kept = f"{np.count_nonzero(known.codes[node] == code):,} in {variables.labels[node]!r}"
            warn_of_input([f"the model was fitted with a gap as a value of its own, so the {kept} stay"])
    for place, (name, cells) in enumerate(rows.items() if is_frame(rows) else ()):
        if place not in known.columns.values() and (count := sum(map(is_gap, cells.tolist()))):
            warn_of_input([f"the model has no variable {name!r}, so its gaps stay: {count:,}"])


def _filled(rows: Any, fillings: Sequence[Filling], added: Sequence[Hashable] | None) -> Any:
    """`added` are new columns. With None, a mapping gains no key either."""
    rows = rows.to_frame() if isinstance(rows, Data) and added else rows
    if isinstance(rows, Data) or hasattr(rows, "record"):
        return rows  # they cannot have gaps
    if mappings := as_mappings(rows):
        filled = _filled_mappings(mappings, fillings, added)
        if hasattr(rows, "iloc"):
            return type(rows)(filled[0], name=rows.name)
        return filled[0] if isinstance(rows, Mapping) else filled
    if hasattr(rows, "iloc"):
        frame = rows.copy() if not added else _with_blank_columns(rows, added)
        for filling in fillings:
            column = filling.column % frame.shape[1]
            frame.isetitem(column, _filled_series(frame.iloc[:, column], filling))
        return frame
    table = _filled_array(as_table(rows), fillings)
    return table.tolist() if isinstance(rows, list | tuple) else table


def _with_blank_columns(frame: "pd.DataFrame", labels: Sequence[Hashable]) -> "pd.DataFrame":
    import pandas as pd

    blank = pd.DataFrame(None, frame.index, pd.Index(labels, tupleize_cols=False), object)
    return pd.concat([frame, blank], axis=1).__finalize__(frame)


def _filled_mappings(
    rows: Sequence[Mapping[Hashable, object]], fillings: Sequence[Filling], added: Sequence[Hashable] | None
) -> list[dict[Hashable, object]]:
    filled = [dict(row) | dict.fromkeys(added or ()) for row in rows]
    keys = [*dict.fromkeys(key for row in rows for key in row), *(added or ())]
    for filling in fillings:
        for row, cell in zip(filling.rows.tolist(), filling.cells.tolist(), strict=True):
            if added is not None or keys[filling.column] in filled[row]:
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
