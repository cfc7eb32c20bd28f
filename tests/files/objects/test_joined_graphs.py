"""What networkx does to a model's graph gives the product, or is refused. Each model is checked by enumeration."""

import copy
import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest

import orderopt
from orderopt.api.labelled import LabelledGraph

F = [("ab", [[1, 2], [3, 4]]), ("b", [1, 5])]
G = [("ba", [[2, 1], [0, 7]]), ("bc", [[1, 2, 3], [6, 5, 4]])]
H = [("xy", [[1, 9], [2, 3]])]
QUBO = "# vartype=BINARY\n# offset=-5\n{0} {0} -1\n{1} {1} 2\n{0} {1} -3\n"
QUBO_LOG_Z = 7.419717


def weights_of(graph):
    """Of every state, with the variables in sorted order."""
    model = LabelledGraph.of_model(graph).model
    states = itertools.product(*map(range, model.variables.cardinalities))
    if model.factors:
        return [math.exp(model.factors.log_weight(state) - model.constant) for state in states]
    spins, ising = np.array(list(states)) * 2 - 1, model.spins
    terms = [*zip(ising.edges, ising.couplings, strict=True)]
    terms += zip(ising.higher.scopes(), ising.higher.coefficients, strict=True)
    exponents = spins @ ising.fields + sum(value * spins[:, list(scope)].prod(axis=1) for scope, value in terms)
    return np.exp(exponents - model.constant).tolist()


def product_of(factors):
    labels = sorted({label for scope, _ in factors for label in scope})
    formula = f"{','.join(scope for scope, _ in factors)}->{''.join(labels)}"
    return pytest.approx(np.einsum(formula, *(np.array(table) for _, table in factors)).ravel().tolist())


def updated(graph, other):
    graph.update(other)
    return graph


def refused(graph, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.derive(graph)
    return len(orderopt.find_order(graph).order) == len(graph)


@pytest.fixture
def read(write):
    return lambda text, name="m.coo": orderopt.read_graph(
        write(name, text), format="ising" if name == "m.coo" and "vartype" not in text else None
    )


@pytest.mark.parametrize(
    ("join", "parts"),
    [
        (nx.compose, [F, G]),
        (nx.compose, [G, F]),
        (nx.compose, [F, F]),
        (updated, [F, G]),
        (nx.union, [F, H]),
        (nx.disjoint_union, [F, H]),
        (lambda *graphs: nx.compose_all(graphs), [F, G, H]),
        (lambda f, g: nx.compose(nx.compose(f, g), f), [F, G]),
    ],
)
def test_joined_factor_graphs_give_the_product(join, parts):
    graph = join(*map(orderopt.factor_graph, parts))
    assert weights_of(graph) == product_of([factor for part in parts for factor in part])


def test_derive_has_the_factors_of_both():
    graph = nx.compose(orderopt.factor_graph(F), orderopt.factor_graph(G))
    assert orderopt.derive(graph).report.log_z == pytest.approx(math.log(sum(product_of(F + G).expected)))


@pytest.mark.parametrize(
    "copied",
    [
        nx.Graph,
        nx.Graph.copy,
        nx.Graph.to_undirected,
        nx.MultiGraph,
        copy.deepcopy,
        lambda graph: pickle.loads(pickle.dumps(graph)),
        lambda graph: graph.subgraph(graph),
        lambda graph: nx.compose(graph, pickle.loads(pickle.dumps(graph))),
        lambda graph: nx.compose(graph, nx.Graph([("a", "c")])),
        lambda graph: nx.union(graph, orderopt.factor_graph(H)).subgraph(graph),
    ],
)
def test_a_copy_is_the_same_model(copied):
    assert weights_of(copied(orderopt.factor_graph(G))) == product_of(G)


def test_factors_follow_their_variables_when_they_are_renamed():
    swapped = nx.relabel_nodes(orderopt.factor_graph(F), {"a": "b", "b": "a"})
    expected = [("ba", F[0][1]), ("a", F[1][1])]
    assert weights_of(swapped) == product_of(expected)
    assert weights_of(nx.compose(swapped, orderopt.factor_graph(G))) == product_of(expected + G)
    nx.relabel_nodes(swapped, {"a": "z"}, copy=False)
    assert weights_of(swapped) == product_of([("bz", F[0][1]), ("z", F[1][1])])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.subgraph("a"), "lost some"),
        (lambda f: nx.relabel_nodes(f, {"a": "b"}), "lost some"),
        (lambda f: nx.restricted_view(f, [], [("a", "b")]), "lost an edge"),
        (lambda f: nx.disjoint_union(f, f), "renamed copy"),
        (lambda f: nx.compose(f, nx.relabel_nodes(f, {"a": "b", "b": "a"})), "renamed copy"),
        (lambda f: nx.compose(f, orderopt.factor_graph([("a", [1, 2])], {"a": [1, 0]})), "'a' different values"),
        (lambda f: nx.compose(orderopt.factor_graph([("a", [1, 2, 3])]), f), "'a' different values"),
        (lambda f: nx.compose(f, nx.Graph([("a", "z")])), "'z' has no values"),
        (lambda f: nx.compose(f, nx.Graph([("a", "b", {"coupling": 1})])), "also couplings"),
        (lambda f: nx.compose(nx.Graph([("a", "b", {"weight": 1})]), f), "also couplings, weights"),
    ],
)
def test_a_model_that_is_no_longer_whole_is_refused_and_can_be_searched(change, message):
    assert refused(change(orderopt.factor_graph(F)), message)


def test_a_qubo_keeps_its_values_and_its_constant_and_edits_count(read):
    graph = read(QUBO.format("a", "b"))
    model = LabelledGraph.of(nx.relabel_nodes(graph, str.upper)).model
    assert (model.variables.labels, model.variables.coding) == (("A", "B"), "binary")
    assert weights_of(graph) == pytest.approx(np.exp([5, 3, 6, 7]).tolist())
    graph.graph["energy_offset"] += 1
    graph.edges["a", "b"]["coupling"] += 2
    assert weights_of(graph) == pytest.approx(np.exp([6, 0, 3, 8]).tolist())


def test_energies_with_no_variable_in_common_add_up(read):
    qubo, terms = read(QUBO.format("a", "b")), read("i,j,k,J\n1,2,3,1\n,,,2\n", "t.csv")
    graph = nx.union_all([qubo, read(QUBO.format("c", "d")), terms, read("7 8 0.5\n")])
    expected = 2 * QUBO_LOG_Z + math.log(8 * math.cosh(1)) + 2 + math.log(4 * math.cosh(0.5))
    assert math.log(sum(weights_of(graph))) == pytest.approx(expected)


def test_couplings_that_overwrite_each_other_are_refused(read):
    qubo, other = read(QUBO.format("a", "b")), read(QUBO.format("b", "c"))
    assert refused(nx.compose(qubo, other), "build the model again")
    bridges = nx.Graph([("a", "c", {"coupling": 1}), ("a", "d", {"coupling": 1})])
    assert refused(nx.compose_all([qubo, other, bridges]), "share the variable 'b'")
    assert refused(qubo.subgraph("a"), "lost some")
    first, second, third = (read(f"source,target,J\n{rows}", "e.csv") for rows in ("1,2,1\n", "1,2,3\n", "2,3,1\n"))
    assert refused(nx.compose(first, second), "several files")
    assert sum(weights_of(nx.compose(first, third))) == pytest.approx(8 * math.cosh(1) ** 2)


def test_a_graph_of_couplings_can_still_be_saved_as_graphml(read, tmp_path):
    graph = read("source,target,J\n1,2,0.5\n", "e.csv")
    nx.write_graphml(graph, tmp_path / "e.graphml")
    assert weights_of(tmp_path / "e.graphml") == weights_of(graph)
