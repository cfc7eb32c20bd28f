"""A list of edges that is merged at once gives what its rows give one at a time."""

import statistics

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orderopt.files.objects.term_lists import Coded, TermList, graph_of_edges
from orderopt.support.errors import InputError

NODES = st.sampled_from([0, 1, 2, "a", "b", (0, 1), (1, 0)])
WEIGHTS = st.sampled_from([None, 0.0, 0.5, 0.5, -1.0, 1e-300])


def row_by_row(rows, join):
    """None if two weights clash."""
    graph, listings = nx.Graph(), {}
    for u, v, weight in rows:
        graph.add_nodes_from([u, v])
        if u != v and weight != 0:
            graph.add_edge(u, v)
        if weight is not None and (u == v or weight != 0):
            weights = listings.setdefault(frozenset((u, v)), [])
            weights.append(weight)
            if join is max and len(set(weights)) > 1:
                return None
            about, key = (graph.nodes[u], "field") if u == v else (graph.edges[u, v], "coupling")
            about[key] = pytest.approx(join(weights))
    return graph


def content(graph):
    return list(graph.nodes(data=True)), [list(graph[node].items()) for node in graph]


@given(
    st.lists(st.tuples(NODES, NODES, WEIGHTS), max_size=12),
    st.sampled_from([("same", max), ("sum", sum), ("mean", statistics.fmean)]),
)
def test_the_graph_and_its_sequence_are_the_same(rows, joining):
    ends, weights = Coded.of(node for row in rows for node in row[:2]), np.array([row[2] for row in rows], float)
    edges = TermList(*ends, weights, np.arange(len(rows)))
    if (expected := row_by_row(rows, joining[1])) is None:
        with pytest.raises(InputError, match="two weights"):
            graph_of_edges(edges, joining[0])
        return
    graph = graph_of_edges(edges, joining[0])
    assert content(graph) == content(expected)
    assert all(graph[u][v] is graph[v][u] for u, v in graph.edges)
