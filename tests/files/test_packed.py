"""A graph that stays in arrays behaves as the networkx graph that it stands for."""

import copy
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import orderopt
from orderopt.files.objects import packed
from orderopt.files.objects.matrices import from_matrix

MATRIX = sparse.csr_array([[0.5, 2, 0], [2, 0, -1], [0, -1, 0]])


@pytest.mark.parametrize(
    "use",
    [nx.Graph, nx.Graph.copy, copy.copy, copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))],
)
def test_any_use_gives_the_plain_graph(use):
    graph = use(from_matrix(MATRIX))
    assert type(graph) is nx.Graph
    assert list(graph.edges(data="coupling")) == [(1, 2, 2), (2, 3, -1)]
    assert dict(graph.nodes(data="field")) == {1: 0.5, 2: 0, 3: 0}


def test_a_change_is_seen_by_the_search():
    graph = from_matrix(MATRIX)
    graph.add_edge(1, 3)
    assert orderopt.find_order(graph, objective="terms").d == 2


def test_a_search_on_a_matrix_or_a_list_of_edges_builds_no_networkx_graph(monkeypatch, tmp_path):
    monkeypatch.setattr(packed, "unpacked", lambda _: pytest.fail("the graph was unpacked"))
    scipy.io.mmwrite(tmp_path / "a.mtx", MATRIX)
    np.savetxt(tmp_path / "a.txt", [[30, 10], [20, 30], [5, 20], [5, 7]], "%d")
    for graph in MATRIX, tmp_path / "a.mtx":
        assert orderopt.find_order(graph, objective="terms", first=[3], steps=1000).order == [3, 2, 1]
    assert orderopt.find_order(tmp_path / "a.txt", first=[10], steps=1000).order == [10, 30, 20, 5, 7]
