import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import orderopt
from orderopt.graphs.convert import as_graph

MATRIX = np.array([[0.3, 0.5, 1e-10], [0.5, 0, 0], [1e-10, 0, 0]])


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        (MATRIX, (1, 2, 3)),
        (sparse.csr_matrix(np.triu(MATRIX)), (1, 2, 3)),
        (pd.DataFrame(MATRIX, list("bac"), list("bac")).loc[list("cab")], tuple("bac")),
        (pd.DataFrame({"Weight": [0.5, 0.3, 0], "Source": ["b", "b", "c"], "Target": ["a", "b", "c"]}), tuple("bac")),
        (
            dimod.BQM({(0, 1): -0.3, 7: 0, "c": 0}, {((0, 1), 7): -0.5}, 0, "SPIN").change_vartype("BINARY", False),
            ((0, 1), 7, "c"),
        ),
    ],
)
def test_objects_keep_labels_signs_and_isolated_nodes(source, labels):
    graph = as_graph(source)
    assert (set(graph), graph.number_of_edges()) == (set(labels), 1)
    assert [graph.edges[labels[:2]]["coupling"], graph.nodes[labels[0]]["field"]] == pytest.approx([0.5, 0.3])
    assert set(orderopt.find_order(source).order) == set(labels)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("grid:3x4", nx.grid_2d_graph(3, 4)),
        ("Torus:4", nx.grid_2d_graph(4, 4, True)),
        ("cubic:3", nx.grid_graph([3] * 3)),
    ],
)
def test_lattices_are_labelled_from_one_row_by_row(name, peer):
    assert nx.utils.edges_equal(as_graph(name).edges, nx.convert_node_labels_to_integers(peer, 1, "sorted").edges)


@pytest.mark.parametrize(
    ("name", "message"),
    [("grid:0", "at least 1"), ("grid", "unknown graph"), ("grid:99999", "limit"), ("pegasus:9999", "limit")],
)
def test_bad_names_are_refused(name, message):
    with pytest.raises(orderopt.InputError, match=message):
        as_graph(name)
