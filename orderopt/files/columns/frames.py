"""pandas DataFrames as graphs. Their columns get their roles as those of a file do."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import label_from_text
from orderopt.files.columns.edges import Roles, roles_by_name
from orderopt.files.columns.matrices import head_a_list
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.series import named_series
from orderopt.files.objects.matrices import from_matrix, is_symmetric_or_triangular
from orderopt.files.objects.term_lists import BLANK, Coded, TermList, graph_of_edges, graph_of_terms
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd


def graph_from_frame(frame: "pd.DataFrame") -> nx.Graph:
    """Terms if its columns name three or more spins, an edge list if they name two ends, and otherwise a matrix."""
    names, is_square = frame.columns.tolist(), frame.shape[0] == frame.shape[1]
    rows_are_named = is_square and set(frame.index) == set(names)
    series = None if rows_are_named or are_positions(names) else named_series(names)
    is_numeric_square = is_square and all(kind.kind in "biuf" for kind in frame.dtypes)
    if series and (not is_numeric_square or (head_a_list(names) and not _is_wide_and_mirrored(frame))):
        check_size(edges=len(frame))
        roles = roles_by_name(names, partial(_numbers, frame), in_file=False)
        if len(roles.ends) > 2:
            return graph_of_terms(_terms_in(frame, roles))
        if series.certain or len(series.columns) == 2:
            return graph_of_edges(_terms_in(frame, roles))
    require(is_square, "the DataFrame is neither square nor has 'source' and 'target' columns")
    # Rows that were labelled 0, 1, 2, … on purpose, as networkx labels an adjacency matrix, name its nodes.
    is_unnamed = are_positions(names) and "RangeIndex" in (type(axis).__name__ for axis in frame.axes)
    return from_matrix((frame.loc[names] if rows_are_named else frame).to_numpy(), None if is_unnamed else names)


def _is_wide_and_mirrored(frame: "pd.DataFrame") -> bool:
    values = frame.to_numpy(float, na_value=np.nan)
    return len(values) > 3 and bool(np.isfinite(values).all()) and is_symmetric_or_triangular(values)


def _numbers(frame: "pd.DataFrame", column: int) -> np.ndarray:
    import pandas as pd

    return pd.to_numeric(frame.iloc[:, column], errors="coerce").to_numpy(float, na_value=np.nan)


def _terms_in(frame: "pd.DataFrame", roles: Roles) -> TermList:
    # As objects, since one array of all the columns would turn integers into floats beside floats.
    cells, is_edges = frame.iloc[:, roles.ends].astype(object), len(roles.ends) == 2
    spins = np.where(cells.isna(), np.array(None), cells.to_numpy()).ravel().tolist()
    weights = np.full(len(frame), np.nan) if roles.weight is None else _numbers(frame, roles.weight)
    coded = Coded.of(spins if is_edges else map(_spin_label, spins), len(roles.ends))
    terms = TermList(*coded, weights, frame.index.to_numpy(), roles.notes, unit="row")
    require(not is_edges or (terms.codes != BLANK).all(), "the edge list has a missing node")
    check_size(len(terms.labels))
    for row in np.flatnonzero(~np.isfinite(weights) & (roles.weight is not None))[:1]:
        raise InputError(f"{terms.place(row)}: {terms.name(row)} has no finite coupling, but {weights[row]}")
    return terms


def _spin_label(cell: Hashable) -> Hashable:
    """A blank turns a whole column of integers into floats, or into text."""
    if isinstance(cell, float):
        if not cell.is_integer():
            raise InputError(f"{cell} is no name for a spin")
        return int(cell)
    return (label_from_text(cell) if cell else None) if isinstance(cell, str) else cell
