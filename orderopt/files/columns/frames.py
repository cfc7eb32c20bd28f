"""pandas DataFrames as graphs. Their columns get their roles as those of a file do."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import label_from_text
from orderopt.files.columns.edges import roles_by_name
from orderopt.files.columns.matrices import is_matrix
from orderopt.files.columns.names import are_positions
from orderopt.files.objects.matrices import from_matrix
from orderopt.files.objects.term_lists import BLANK, Coded, TermList, graph_of_edges, graph_of_terms
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd

_ADVICE = "name the columns 'source', 'target' and perhaps 'weight', or 'i', 'j', 'k' and 'J', and drop the others"
_OR_MATRIX = f"for a matrix, give its rows the names of its columns; for edges, {_ADVICE}"


def graph_from_frame(frame: "pd.DataFrame") -> nx.Graph:
    import pandas as pd

    names, is_square = frame.columns.tolist(), frame.shape[0] == frame.shape[1]
    rows_are_named = is_square and set(frame.index) == set(names)
    is_numeric_square = is_square and all(kind.kind in "biuf" for kind in frame.dtypes)
    if rows_are_named or (is_numeric_square and is_matrix(frame.to_numpy(float, na_value=np.nan), names, _OR_MATRIX)):
        # Rows that were labelled 0, 1, 2, … on purpose, as networkx labels an adjacency matrix, name its nodes.
        is_unnamed = are_positions(names) and "RangeIndex" in (type(axis).__name__ for axis in frame.axes)
        return from_matrix((frame.loc[names] if rows_are_named else frame).to_numpy(), None if is_unnamed else names)
    require(not are_positions(names), "the DataFrame is neither square nor has 'source' and 'target' columns")
    check_size(edges=len(frame))

    def numbers(column: int) -> np.ndarray:
        return pd.to_numeric(frame.iloc[:, column], errors="coerce").to_numpy(float, na_value=np.nan)

    roles = roles_by_name(names, lambda column: np.isfinite(numbers(column)).any(), advice=_ADVICE)
    # As objects, since one array of all the columns would turn integers into floats beside floats.
    cells, is_edges = frame.iloc[:, roles.ends].astype(object), len(roles.ends) == 2
    spins = np.where(cells.isna(), np.array(None), cells.to_numpy()).ravel().tolist()
    weights = np.full(len(frame), np.nan) if roles.weight is None else numbers(roles.weight)
    coded = Coded.of(spins if is_edges else map(_spin_label, spins), len(roles.ends))
    terms = TermList(*coded, weights, frame.index.to_numpy(), roles.notes, unit="row")
    require(not is_edges or (terms.codes != BLANK).all(), "the edge list has a missing node")
    check_size(len(terms.labels))
    for row in np.flatnonzero(~np.isfinite(weights) & (roles.weight is not None))[:1]:
        raise InputError(f"{terms.place(row)}: {terms.name(row)} has no finite coupling, but {weights[row]}")
    return graph_of_edges(terms) if is_edges else graph_of_terms(terms)


def _spin_label(cell: Hashable) -> Hashable:
    """A blank turns a whole column of integers into floats, or into text."""
    if isinstance(cell, float):
        if not cell.is_integer():
            raise InputError(f"{cell} is no name for a spin")
        return int(cell)
    return (label_from_text(cell) if cell else None) if isinstance(cell, str) else cell
