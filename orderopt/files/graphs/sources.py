"""Whatever a caller passes as a graph, as a networkx graph.

pandas, dimod and pgmpy are slow to import, so their objects are known by their attributes.
"""

import os
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import PathLike
from orderopt.files.cells import label_from_text
from orderopt.files.columns.names import are_positions
from orderopt.files.graphs.choices import Choices
from orderopt.files.graphs.edges import roles_by_name
from orderopt.files.graphs.matrix_tables import is_matrix
from orderopt.files.graphs.reading import graph_with_notes
from orderopt.files.objects.energies import graph_of_bqm, graph_of_polynomial
from orderopt.files.objects.matrices import Matrix, from_matrix
from orderopt.files.objects.models import has_couplings
from orderopt.files.objects.networks import graph_of_network, is_network, refuse_unmarried_parents
from orderopt.files.objects.term_lists import BLANK, Coded, TermList, graph_of_edges, graph_of_terms
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import dimod
    import pandas as pd

GraphLike: TypeAlias = Union[
    nx.Graph, PathLike, Matrix, "pd.DataFrame", "dimod.BinaryQuadraticModel", "dimod.BinaryPolynomial"
]
"""What the public functions take as a graph: a networkx graph, a name such as "grid:5", the path of a file, a dense or
sparse matrix of couplings, a DataFrame of edges, of terms or of a matrix, or a model of dimod's or pgmpy's."""
_ADVICE = "name the columns 'source', 'target' and perhaps 'weight', or 'i', 'j', 'k' and 'J', and drop the others"
_OR_MATRIX = f"for a matrix, give its rows the names of its columns; for edges, {_ADVICE}"


def as_graph(source: Any) -> nx.Graph:
    """From anything that is `GraphLike`. The caller reports its notes."""
    if is_network(source):
        return graph_of_network(source)
    if isinstance(source, nx.Graph):
        if source.is_directed() and not has_couplings(source):
            refuse_unmarried_parents(source)
        return source
    if isinstance(source, str | os.PathLike):
        return graph_with_notes(source, Choices())
    if hasattr(source, "quadratic") and hasattr(source, "spin"):
        return graph_of_bqm(source)
    if hasattr(source, "to_hubo"):
        return graph_of_polynomial(source)
    if hasattr(source, "columns"):
        return graph_from_frame(source)
    if hasattr(source, "shape"):
        return from_matrix(source)
    raise InputError(f"cannot make a graph from a {type(source).__name__}")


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
