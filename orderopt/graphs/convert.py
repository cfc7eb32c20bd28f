"""Other libraries' objects as networkx graphs, with `coupling` on the edges and `field` on the nodes."""

from typing import Any

import networkx as nx
import numpy as np

from orderopt.graphs.edge_columns import named_ends, weight_column
from orderopt.graphs.indexed import check_size
from orderopt.graphs.matrices import from_matrix
from orderopt.graphs.named import named_graph
from orderopt.graphs.terms import TermCollector, add_notes, from_energies
from orderopt.support.column_names import are_positions
from orderopt.support.errors import require


def as_graph(source: Any) -> nx.Graph:
    """From a networkx graph, a graph name, a dimod model, a DataFrame, or a dense or sparse matrix."""
    if isinstance(source, nx.Graph):
        return source
    if isinstance(source, str):
        return named_graph(source)
    if hasattr(source, "quadratic") and hasattr(source, "spin"):
        return from_energies(source)
    if hasattr(source, "columns"):
        return _from_frame(source)
    require(hasattr(source, "shape"), f"cannot make a graph from a {type(source).__name__}")
    return from_matrix(source)


def _from_frame(frame: Any) -> nx.Graph:
    """An edge list if its columns name two ends, and otherwise a matrix."""
    names, is_square = frame.columns.tolist(), frame.shape[0] == frame.shape[1]
    rows_are_named = is_square and set(frame.index) == set(names)
    ends = None if rows_are_named or are_positions(names) else named_ends(names)
    if ends and (ends.certain or not (is_square and all(kind.kind in "biuf" for kind in frame.dtypes))):
        return _from_edge_frame(frame, ends.source, ends.target)
    require(is_square, "the DataFrame is neither square nor has 'source' and 'target' columns")
    # Rows that were labelled 0, 1, 2, … on purpose, as networkx labels an adjacency matrix, name its nodes.
    is_unnamed = are_positions(names) and "RangeIndex" in (type(axis).__name__ for axis in frame.axes)
    return from_matrix((frame.loc[names] if rows_are_named else frame).to_numpy(), None if is_unnamed else names)


def _from_edge_frame(frame: Any, source: int, target: int) -> nx.Graph:
    import pandas as pd

    def values(column: int) -> np.ndarray:
        return pd.to_numeric(frame.iloc[:, column], errors="coerce").to_numpy(float, na_value=np.nan)

    check_size(0, len(frame))
    ends = pd.concat([frame.iloc[:, source], frame.iloc[:, target]])
    require(not ends.isna().any(), "the edge list has a missing node")
    check_size(ends.nunique())
    weight, notes = weight_column(frame.columns.tolist(), (source, target), values, in_file=False)
    weights = [None] * len(frame) if weight is None else values(weight).tolist()
    terms = TermCollector()
    for u, v, value in zip(frame.iloc[:, source].tolist(), frame.iloc[:, target].tolist(), weights, strict=True):
        terms.add(u, v, value)
    return add_notes(terms.graph(), *notes)


def thresholded(graph: nx.Graph, threshold: float) -> nx.Graph:
    """A copy without the edges whose coupling does not exceed `threshold` in size."""
    kept = graph.copy()
    kept.remove_edges_from(
        [(u, v) for u, v, value in graph.edges(data="coupling", default=np.inf) if abs(value) <= threshold]
    )
    return kept
