"""Formats with a specification of their own give each state the energy that it defines, and keep every node."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import orderopt
from orderopt.commands.main import main
from tests.files.resaved import RESAVINGS

Q = np.array([[2, -2, 0, 0], [0, -1, 1.5, 0], [0, 0, 1, 0], [0, 0, 0, 0]])
"""Its last variable has no term."""
SYMMETRIC = Q + np.triu(Q, 1).T


def rows_of(matrix, first):
    return [[str(i + first), str(j + first), f"{matrix[i, j]:g}"] for i, j in np.argwhere(matrix)]


def text_of(rows):
    return "".join(" ".join(row) + "\n" for row in rows)


def assert_energies(graph, energy, values=(0, 1)):
    """`energy` takes the values in the sequence of the sorted labels."""
    nodes = sorted(graph)
    for bits in itertools.product((0, 1), repeat=len(nodes)):
        spin = {node: 2 * bit - 1 for node, bit in zip(nodes, bits, strict=True)}
        exponent = sum(coupling * spin[u] * spin[v] for u, v, coupling in graph.edges(data="coupling"))
        exponent += sum(field * spin[node] for node, field in graph.nodes(data="field"))
        assert graph.graph["energy_offset"] - exponent == pytest.approx(energy(np.array(values)[list(bits)]))


@pytest.mark.parametrize("resave", RESAVINGS.values(), ids=RESAVINGS)
def test_lists_below_a_line_of_sizes(write, resave):
    rows = [["4", "5"], *rows_of(Q, 1)]
    path = write("model.txt", resave(rows))
    with pytest.raises(orderopt.InputError, match=r"mqlib to maximise.*MQLib"):
        orderopt.read_graph(path)
    assert_energies(orderopt.read_graph(path, format="mqlib"), lambda x: -x @ SYMMETRIC @ x)
    assert_energies(orderopt.read_graph(path, format="biqmac"), lambda x: x @ SYMMETRIC @ x)
    assert_energies(orderopt.read_graph(path, format="qubo"), lambda x: x @ Q @ x)
    assert orderopt.read_graph(path, format="gset").nodes[1]["field"] == 2
    qubist = orderopt.read_graph(write("model.QH", resave([["4", "5"], *rows_of(Q, 0)])))
    assert_energies(qubist, lambda s: s @ np.triu(Q, 1) @ s + Q.diagonal() @ s, values=(-1, 1))


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.qubo", "2 1\n1 2 3\n"), ("a.txt", "# QUBO to be maximised\n2 1\n1 2 3\n"), ("a.txt", "2 2\n0 0 1\n0 1 3\n")],
)
def test_any_sign_of_a_qubo_stops_the_reading_as_gset(write, name, text):
    with pytest.raises(orderopt.InputError, match="--graph-format mqlib"):
        orderopt.read_graph(write(name, text))


def test_a_triangle_that_is_listed_twice_is_refused(write):
    with pytest.raises(orderopt.InputError, match="one triangle"):
        orderopt.read_graph(write("a.txt", "2 2\n1 2 3\n2 1 3\n"), format="mqlib")


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_or_library(write, separator):
    problem = ("4 5\n" + text_of(rows_of(Q, 1))).replace(" ", separator)
    assert_energies(orderopt.read_graph(write("bqp4.txt", " 1\n" + problem)), lambda x: -x @ SYMMETRIC @ x)
    graph = orderopt.read_graph(write("bqp4.txt", "2\n" + problem + f"1{separator}0\n"), problem=1)
    assert_energies(graph, lambda x: -x @ SYMMETRIC @ x)
    for text in "2\n" + problem, "1\n" + problem * 2, "1\n" + problem[:-6]:
        with pytest.raises(orderopt.InputError, match="declare"):
            orderopt.read_graph(write("bqp4.txt", text), problem=1)


@given(st.sampled_from([0.5, 1, 3]), st.sampled_from([-2.5, 0, 4]), st.sampled_from(["min", "max"]))
def test_the_scale_offset_sense_and_size_of_qbsolv(write, scale, offset, sense):
    comments = f"c id : 7\nc Scale : {scale}\nc offset = {offset}\nc sense : {sense}\nc scale : 99\n"
    graph = orderopt.read_graph(write("a.txt", comments + "p qubo 0 4 3 2\n" + text_of(rows_of(Q, 0))))
    assert list(range(4)) == sorted(graph)
    assert "1 has no term" in " ".join(graph.graph["notes"])
    assert_energies(graph, lambda x: (1 if sense == "min" else -1) * scale * (x @ Q @ x + offset))


@given(st.integers(1, 5).flatmap(lambda n: st.lists(st.integers(-3, 3), min_size=n * n, max_size=n * n)))
def test_a_dense_qubo_is_read_whole_or_refused(write, entries):
    matrix = np.reshape(entries, (math.isqrt(len(entries)), -1))
    path = write("q.qubo", text_of(matrix.astype(str)))
    assert_energies(orderopt.read_graph(path, format="qubo-matrix"), lambda x: x @ matrix @ x)
    is_like_terms = len(matrix) == 3 and ((matrix[:, 0] >= 0) & (matrix[:, 0] <= matrix[:, 1])).all()
    if len(matrix) != 3:
        assert_energies(orderopt.read_graph(path), lambda x: x @ matrix @ x)
    elif not is_like_terms:
        try:
            graph = orderopt.read_graph(path)
        except orderopt.InputError as error:
            assert "could be a matrix" in str(error)
        else:
            assert_energies(graph, lambda x: x @ matrix @ x)


@pytest.mark.parametrize(
    "text", ["# sense: max\n1 2\n0 0\n", "c sense : max\n0 0 1\n0 1 2\n", "0 0 1\n0 1 2\n# scale = -1\n"]
)
def test_settings_hold_wherever_they_stand(write, text):
    assert_energies(orderopt.read_graph(write("q.qubo", text)), lambda x: -x[0] - 2 * x[0] * x[1])


def test_three_terms_or_a_matrix(write):
    terms = orderopt.read_graph(write("q.qubo", "0 0 -1\n0 1 2\n1 1 -3\n"))
    assert_energies(terms, lambda x: -x[0] + 2 * x[0] * x[1] - 3 * x[1])
    path = write("q.qubo", "1 2 0\n0 3 -4\n0 0 -2\n")
    with pytest.raises(orderopt.InputError, match=r"could be a matrix.*qubo-matrix.*--edge-columns"):
        orderopt.read_graph(path)
    assert len(orderopt.read_graph(path, columns=[1, 2, 3])) == 4


def test_a_qubo_in_an_array(tmp_path):
    np.save(tmp_path / "q.npy", SYMMETRIC)
    scipy.io.mmwrite(tmp_path / "q.mtx", sparse.coo_array(SYMMETRIC))
    for path in tmp_path.iterdir():
        assert_energies(orderopt.read_graph(path, format="qubo-matrix"), lambda x: x @ SYMMETRIC @ x)


def test_a_triangle_with_a_diagonal_is_no_model_until_its_format_is_named(tmp_path):
    np.save(tmp_path / "q.npy", Q)
    np.savetxt(tmp_path / "q.csv", Q.T, delimiter=",")
    as_couplings = orderopt.derive(SYMMETRIC).report.log_z
    for path in tmp_path.iterdir():
        with pytest.raises(orderopt.InputError, match=r"may be a QUBO.*qubo-matrix"):
            orderopt.derive(path)
        assert orderopt.find_order(path).d == 1
        assert_energies(orderopt.read_graph(path, format="qubo-matrix"), lambda x: x @ Q @ x)
        assert orderopt.derive(orderopt.read_graph(path, format="matrix")).report.log_z == pytest.approx(as_couplings)


@pytest.mark.parametrize("name", ["Q", "bias"])
def test_the_third_column_of_an_energy_may_have_any_name(write, name):
    path = write("q.csv", f"i,j,{name}\n0,0,-1\n0,1,2\n1,1,-3\n0,1,1\n")
    assert_energies(orderopt.read_graph(path, format="qubo"), lambda x: -x[0] + 3 * x[0] * x[1] - 3 * x[1])
    with pytest.raises(orderopt.InputError, match="qubo for a QUBO"):
        orderopt.read_graph(path)


def test_no_entry_is_too_small_to_be_an_edge(tmp_path, capsys):
    matrix = np.triu(np.ones((4, 4)), 1) * [1, 1, 1e-9, 1e-300]
    scipy.io.mmwrite(path := tmp_path / "a.mtx", sparse.coo_array(matrix + matrix.T))
    assert orderopt.read_graph(path).number_of_edges() == orderopt.find_order(matrix, tie_break=False).d * 2 == 6
    assert main(["search", "--graph", str(path), "--no-tie-break"]) == 0
    assert "5 of the edges are no stronger than 1e-06" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "edges", "nodes"),
    [
        ("% bip unweighted\n% 3 2 3\n1 1\n2 1\n2 2\n", {(1, 3): None, (2, 3): None, (2, 4): None}, 5),
        ("% bip posweighted\n1\t2\t0.5\t99\n3\t1\t2\t99\n", {(1, 5): 0.5, (3, 4): 2}, 4),
        ("%sym unweighted\n% 2 4 4\n1 2 1 1600\n2 3 1 1601\n", {(1, 2): None, (2, 3): None}, 4),
        ("% asym positive\n% 5 2 2\n1 2 3\n2 1 2\n", {(1, 2): 5}, 2),
    ],
)
def test_konect(write, text, edges, nodes):
    graph = orderopt.read_graph(write("out.example", text))
    assert ({(min(u, v), max(u, v)): value for u, v, value in graph.edges(data="coupling")}, len(graph)) == (
        edges,
        nodes,
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("out.a", "% sym unweighted\n% 3 3 3\n1 2\n2 3\n", "cut short"),
        ("out.a", "% bip unweighted\n% 2 1 3\n1 2\n2 3\n", "past the sizes"),
        ("out.a", "% sym dynamic\n1 2 1 5\n1 2 -1 6\n", "dynamic"),
        ("a.txt", "error(0.01) D0 D1\nerror(1e-3) D1 D2\n", "stim's detector error model"),
        ("a.dem", "detector(1, 0) D0\n", "stim's detector error model"),
        ("a.adjlist", "a 1\nb {}\nb 0\n", "multiline"),
        ("a.qubo", "c scale : large\np qubo 0 1 1 0\n0 0 1\n", "scale"),
    ],
)
def test_refusals(write, name, text, cause):
    with pytest.raises(orderopt.InputError, match=cause):
        orderopt.read_graph(write(name, text))


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
@pytest.mark.parametrize("name", ["graph.adjlist", "graph.txt"])
def test_adjacency_lists(tmp_path, name, separator):
    for graph in nx.gnp_random_graph(12, 0.15, seed=1), nx.star_graph(6), nx.grid_2d_graph(2, 3):
        nx.write_adjlist(graph, tmp_path / name, delimiter=separator)
        if separator != "," or 0 in graph:
            read = nx.relabel_nodes(orderopt.read_graph(tmp_path / name), str)
            assert nx.utils.graphs_equal(nx.Graph(dict(read.adj)), nx.Graph(dict(nx.relabel_nodes(graph, str).adj)))


def test_the_weights_of_a_networkx_graph_are_its_couplings():
    graph = nx.Graph()
    graph.add_weighted_edges_from([(1, 2, 0.5), (2, 3, -1.0)])
    assert orderopt.derive(graph).report.log_z == pytest.approx(math.log(8 * math.cosh(0.5) * math.cosh(1)))
    assert "coupling" not in graph.edges[1, 2]
    with pytest.warns(orderopt.InputWarning, match="read as a field"):
        assert orderopt.derive(nx.from_numpy_array(np.eye(1))).report.log_z == pytest.approx(math.log(2 * math.cosh(1)))


@pytest.mark.parametrize("key", ["coupling", "weight"])
def test_a_missing_coupling_is_never_zero(tmp_path, key):
    graph = nx.Graph([(1, 2, {key: 0.5}), (2, 3, {key: -1.0}), (1, 3, {})])
    nx.write_edgelist(graph, tmp_path / "a.txt")
    nx.write_graphml(graph, tmp_path / "a.graphml")
    for source in graph, *map(orderopt.read_graph, tmp_path.iterdir()):
        with pytest.raises(orderopt.InputError, match="the edge 1–3 has no coupling"):
            orderopt.derive(source)
        assert orderopt.find_order(source).d == 2


@pytest.mark.parametrize(
    ("name", "text", "understood"),
    [
        ("a.qh", "2 1\n0 1 1\n", "Qubist model; energy = +(the sum of its terms), over ±1"),
        ("a.txt", "1\n2 1\n1 2 1\n", "OR-Library QUBO; energy = −(the sum of its terms), over 0/1"),
        ("a.csv", "a,b,0.5\n", "edge list; energy = −(Σ J s s + Σ h s), over ±1"),
    ],
)
def test_the_first_line_says_what_was_understood(write, capsys, name, text, understood):
    for command in "search", "derive":
        assert main([command, "--graph", str(write(name, text))]) == 0
        first = capsys.readouterr().out.splitlines()[0]
        assert first.startswith(f"{name}: 2 nodes, 1 edge; {understood[:9]}")
        assert first.endswith(understood.partition("; ")[2])
