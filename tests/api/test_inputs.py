import dimod
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import orderopt
from orderopt.files.graphs.sources import as_graph
from orderopt.files.objects.models import ising_of
from orderopt.files.objects.terms import joined_notes

MATRIX = np.array([[0.3, 0.5, 0], [0.5, 0, 0], [0, 0, 0]])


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


def couplings(graph):
    return {"".join(sorted(map(str, ends))): value for *ends, value in graph.edges(data="coupling")}


@pytest.mark.parametrize(("columns", "labels"), [([2, 1, 0], (2, 1, 0)), ([2, 3], (2, 3)), ([0, 2, 4], (0, 2, 4))])
def test_integer_columns_of_a_frame_are_names(columns, labels):
    rows = np.random.default_rng(0).integers(2, size=(50, 5))
    frame = pd.DataFrame(rows)[columns]
    assert orderopt.learn_ising(frame).labels == labels
    assert orderopt.fit(frame, nx.path_graph(sorted(columns)), "sequential").labels == labels
    assert (orderopt.as_samples(frame).matched(sorted(columns)).to_array() == rows[:, sorted(columns)]).all()
    assert set(as_graph(frame.corr())) == set(labels)


def test_columns_from_zero_in_sequence_are_unnamed():
    assert orderopt.as_samples(pd.DataFrame(np.eye(3), columns=[0, 1, 2])).labels == (1, 2, 3)
    assert list(as_graph(pd.DataFrame(MATRIX))) == [1, 2, 3]
    assert list(as_graph(nx.to_pandas_adjacency(nx.path_graph(3)))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        (np.array([[1e6, 1, 0], [0, 1e6, 1], [1, 0, 1e6]]), {"12": 1, "23": 1, "13": 1}),
        (sparse.csr_array([[0, 1e5, 0], [1e5, 0, 0], [0.5, 0, 0]]), {"12": 1e5, "13": 0.25}),
    ],
)
def test_large_entries_hide_no_edge(matrix, expected):
    assert couplings(graph := as_graph(matrix)) == expected
    assert "not symmetric" in graph.graph["notes"][0]


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_coupler_of_bias_zero_is_an_edge(vartype):
    result = orderopt.find_order(dimod.BQM({}, {(0, 1): 1, (1, 2): 1, (0, 2): 0}, 0, vartype), steps=1000)
    assert (result.d, result.K) == (2, 1)


def test_the_columns_of_an_edge_frame_need_a_name_that_fits():
    frame = pd.DataFrame({"J": [0.5, 2], "i": [1, 2], "j": [2, 3], "stderr": [0.1, 0.1]})
    assert couplings(as_graph(frame)) == {"12": 0.5, "23": 2}
    with pytest.raises(orderopt.InputError, match=r"'length' may hold weights.*name the columns"):
        as_graph(frame.rename(columns={"J": "length"}))
    graph = as_graph(frame.drop(columns="J"))
    assert (couplings(graph), graph.graph["notes"]) == ({"12": None, "23": None}, ["the column 'stderr' is ignored"])


@pytest.mark.parametrize(
    ("kind", "coupling", "verb"), [(nx.MultiGraph, 0.75, "added"), (nx.DiGraph, 0.375, "averaged")]
)
def test_no_coupling_of_a_repeated_pair_is_lost(kind, coupling, verb):
    graph = kind([(1, 2, {"coupling": 0.5}), (2, 1, {"coupling": 0.25})])
    assert ising_of(graph).couplings.tolist() == [coupling]
    assert verb in joined_notes(graph)[-1]


ROWS = [[1, -1], [-1, -1], [1, 1]]
COUNTED = {
    "samples": lambda: orderopt.as_samples(ROWS, counts=[2, 2, 3], labels="ab"),
    "sample set": lambda: dimod.SampleSet.from_samples((ROWS, ["a", "b"]), "SPIN", [0] * 3, num_occurrences=[2, 2, 3]),
    "frame": lambda: pd.DataFrame(ROWS, columns=["a", "b"]).assign(count=[2, 2, 3]),
}


@pytest.mark.parametrize("make", COUNTED.values(), ids=COUNTED)
def test_given_counts_and_labels_take_the_place_of_the_datas_own(make):
    samples = orderopt.as_samples(make(), counts=[5, 1, 4], labels=["x", "y"])
    assert (samples.to_array().tolist(), samples.counts.tolist(), samples.labels) == (ROWS, [5, 1, 4], ("x", "y"))
    assert "replaced" in samples.notes[-1]
    renamed = orderopt.as_samples(make(), labels=["x", "y"])
    assert (renamed.counts.tolist(), renamed.labels) == ([2, 2, 3], ("x", "y"))
    assert renamed.notes == orderopt.as_samples(make()).notes
    weighted = orderopt.as_samples(make(), counts=[0.5, 0.25, 0.25])
    assert (weighted.frequencies.tolist(), weighted.labels) == ([0.5, 0.25, 0.25], ("a", "b"))


@pytest.mark.parametrize("make", COUNTED.values(), ids=COUNTED)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"counts": [1, 2]}, "one count for each row"),
        ({"counts": [1, -2, 3]}, "negative"),
        ({"labels": "xyz"}, "3 column names for 2 variables"),
        ({"labels": "xx"}, "repeats"),
    ],
)
def test_given_counts_and_labels_are_checked(make, arguments, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.as_samples(make(), **arguments)


def test_a_path_is_read(write):
    path = write("spins.csv", "a,b\n1,-1\n1,1\n")
    for source in path, str(path):
        samples = orderopt.as_samples(source, counts=[3, 1])
        assert (samples.labels, samples.reads, samples.to_array().tolist()) == (("a", "b"), 4, [[1, -1], [1, 1]])
