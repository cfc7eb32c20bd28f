"""A graph that stays in arrays behaves as the networkx graph that it stands for."""

import copy
import pickle

import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import orderopt
from orderopt.files.graphs import pace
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
    (tmp_path / "a.gr").write_text("p tw 3 2\n1 2\n2 3\n")
    for graph in MATRIX, tmp_path / "a.mtx", tmp_path / "a.gr":
        assert orderopt.find_order(graph, objective="terms", first=[3], steps=1000).order == [3, 2, 1]
    assert orderopt.find_order(tmp_path / "a.txt", first=[10], steps=1000).order == [10, 30, 20, 5, 7]


@pytest.mark.filterwarnings("ignore:.*repeats")
@pytest.mark.parametrize("end", ["", "\n", "\n\n", "\nc a comment\n"])
@pytest.mark.parametrize(("kind", "mark"), [("tw", ""), ("edge", "e ")])
def test_a_pace_file_gives_the_graph_that_networkx_builds(monkeypatch, write, kind, mark, end):
    monkeypatch.setattr(pace, "_BLOCK_CHARACTERS", 50)
    edges = np.random.default_rng(0).integers(1, 30, (200, 2)).tolist()
    text = f"c with loops and repeats\np {kind} 31 200\n" + "\n".join(f"{mark}{u} {v}" for u, v in edges) + end
    expected = nx.empty_graph(range(1, 32))
    expected.add_edges_from((u, v) for u, v in edges if u != v)
    assert list(orderopt.read_graph(write("a.gr", text)).edges(data=True)) == list(expected.edges(data=True))
    with pytest.raises(orderopt.InputError, match=r"line 3: the edge .* outside 1 to 9"):
        orderopt.read_graph(write("b.gr", text.replace(" 31 ", " 9 ")))
