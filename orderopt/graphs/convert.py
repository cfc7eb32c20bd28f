"""Other libraries' objects as networkx graphs, with `coupling` on the edges and `field` on the nodes."""

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.graphs.indexed import check_size, index_nodes
from orderopt.graphs.named import named_graph
from orderopt.support.errors import InputError, require

ZERO = 1e-6
"""A matrix entry this small, or this share of the largest if that is below 1, is a solver's residue."""
SOURCE_NAMES = frozenset({"source", "src", "from", "tail", "start", "u", "i", "node1", "nodea", "qubit1", "spin1"})
TARGET_NAMES = frozenset({"target", "dst", "to", "head", "end", "v", "j", "node2", "nodeb", "qubit2", "spin2"})
WEIGHT_NAMES = frozenset({"weight", "coupling", "value", "theta", "w", "jij", "strength"})


def as_graph(source: Any) -> nx.Graph:
    """From a networkx graph, a graph name, a dimod model, a DataFrame, or a dense or sparse matrix."""
    if isinstance(source, nx.Graph):
        return source
    if isinstance(source, str):
        return named_graph(source)
    if hasattr(source, "quadratic") and hasattr(source, "spin"):
        return from_energies(source.spin.linear, source.spin.quadratic)
    if hasattr(source, "columns"):
        return _from_frame(source)
    require(hasattr(source, "shape"), f"cannot make a graph from a {type(source).__name__}")
    return from_matrix(source)


def from_energies(linear: Any, quadratic: Any) -> nx.Graph:
    """An energy over ±1 spins at unit temperature, so each parameter is minus its bias."""
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from((node, {"field": -float(bias)}) for node, bias in linear.items())
    graph.add_edges_from((u, v, {"coupling": -float(bias)}) for (u, v), bias in quadratic.items() if bias)
    return graph


def is_coupling_matrix(matrix: Any) -> bool:
    return _asymmetric_entry(_cleaned(matrix)) is None


def from_matrix(matrix: Any, labels: Sequence[Hashable] | None = None) -> nx.Graph:
    """From a symmetric or triangular matrix with the fields on its diagonal."""
    require(
        len(matrix.shape) == 2 and len(set(matrix.shape)) == 1,
        f"the matrix has shape {matrix.shape}, and is not square",
    )
    check_size(matrix.shape[0])
    names = range(1, matrix.shape[0] + 1) if labels is None else labels
    index_nodes(names, names, "the matrix")
    entries = _cleaned(matrix)
    if (entry := _asymmetric_entry(entries)) is not None:
        row, column = entry
        raise InputError(
            f"the matrix is neither symmetric nor triangular: row {names[row]!r}, column {names[column]!r} holds "
            f"{entries[row, column]:g}, and its mirror holds {entries[column, row]:g}"
        )
    upper = sparse.triu(entries, 1)
    upper = upper if upper.nnz else sparse.tril(entries, -1)
    check_size(0, upper.nnz)
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from(
        (name, {"field": field}) for name, field in zip(names, entries.diagonal().tolist(), strict=True)
    )
    triples = zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)
    graph.add_edges_from((names[u], names[v], {"coupling": value}) for u, v, value in triples)
    return graph


def _cleaned(matrix: Any) -> sparse.csr_array:
    require(matrix.dtype.kind in "biuf", f"the matrix holds {matrix.dtype} values, not real numbers")
    entries = sparse.csr_array(matrix.astype(float))
    require(np.isfinite(entries.data).all(), "the matrix holds a NaN or an infinite value")
    entries.data[np.abs(entries.data) <= ZERO * min(1.0, np.abs(entries.data).max(initial=0))] = 0
    entries.eliminate_zeros()
    return entries


def _asymmetric_entry(entries: sparse.csr_array) -> tuple[int, int] | None:
    if not (sparse.triu(entries, 1).nnz and sparse.tril(entries, -1).nnz):
        return None
    rows, columns = (abs(entries - entries.T) > 1e-4 * abs(entries).max()).nonzero()
    return (int(rows[0]), int(columns[0])) if len(rows) else None


def column_named(names: Sequence[object], known: frozenset[str]) -> int | None:
    plain = ["".join(filter(str.isalnum, str(name).lower())) for name in names]
    return next((position for position, name in enumerate(plain) if name in known), None)


def _from_frame(frame: Any) -> nx.Graph:
    """An edge list if it has source and target columns, and otherwise a matrix."""
    names = frame.columns.tolist()
    source, target, weight = (column_named(names, known) for known in (SOURCE_NAMES, TARGET_NAMES, WEIGHT_NAMES))
    rows_are_named = set(frame.index) == set(names)
    if source is not None and target is not None and not rows_are_named:
        ends = frame.iloc[:, [source, target]]
        require(not ends.isna().any(axis=None), "the edge list has a missing node")
        graph: nx.Graph = nx.Graph()
        weights = [None] * len(frame) if weight is None else frame.iloc[:, weight].tolist()
        for u, v, value in zip(ends.iloc[:, 0].tolist(), ends.iloc[:, 1].tolist(), weights, strict=True):
            add_term(graph, u, v, value)
        return graph
    require(len(frame) == len(names), "the DataFrame is neither square nor has 'source' and 'target' columns")
    unnamed = type(frame.columns).__name__ == "RangeIndex"
    return from_matrix((frame.loc[names] if rows_are_named else frame).to_numpy(), None if unnamed else names)


def add_term(graph: nx.Graph, u: Hashable, v: Hashable, weight: float | None) -> None:
    """One row of an edge list. A loop only declares its node and field, and a weight of 0 makes no edge."""
    if u == v:
        graph.add_node(u, **({} if weight is None else {"field": weight}))
    elif weight is None:
        graph.add_edge(u, v)
    elif weight == 0:
        graph.add_nodes_from([u, v])
    else:
        earlier = graph.edges[u, v].get("coupling", weight) if graph.has_edge(u, v) else weight
        require(np.isfinite(weight), f"the edge {u!r}–{v!r} has the weight {weight}")
        require(earlier == weight, f"the edge {u!r}–{v!r} is listed with two weights, {earlier:g} and {weight:g}")
        graph.add_edge(u, v, coupling=weight)


def thresholded(graph: nx.Graph, threshold: float) -> nx.Graph:
    """A copy without the edges whose coupling does not exceed `threshold` in size."""
    kept = graph.copy()
    kept.remove_edges_from(
        [(u, v) for u, v, value in graph.edges(data="coupling", default=np.inf) if abs(value) <= threshold]
    )
    return kept
