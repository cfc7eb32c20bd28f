"""pgmpy's networks, dimod's models and directed graphs, as the public functions take them."""

import gzip
import itertools
import math
from importlib import resources
from types import SimpleNamespace

import dimod
import networkx as nx
import numpy as np
import pytest

import orderopt
from orderopt.api.labelled import LabelledGraph

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
VALUES = {"rain": ["no", "yes"], "hose": ["off", "on"], "grass": ["dry", "damp", "wet"]}
GRASS = [[[0.9, 0.1], [0.2, 0.0]], [[0.1, 0.5], [0.3, 0.1]], [[0.0, 0.4], [0.5, 0.9]]]


def table(variables, values, names=VALUES):
    return SimpleNamespace(variables=variables, values=np.array(values), state_names=names)


def lawn():
    """With the attributes of pgmpy's Bayesian network, in whose tables the child comes first."""
    network = nx.DiGraph([("rain", "grass"), ("hose", "grass")])
    network.cpds = [table(["rain"], [0.8, 0.2]), table(["hose"], [0.6, 0.4]), table(["grass", "rain", "hose"], GRASS)]
    return network


def test_a_bayesian_network_is_taken_whole():
    assert orderopt.find_order(lawn(), objective="size").largest_table == 12
    wet = np.array(GRASS[2]) @ [0.6, 0.4] * [0.8, 0.2]
    model = orderopt.derive(lawn(), given={"grass": "wet"})
    assert model.report.log_z == pytest.approx(math.log(wet.sum()))
    assert model.marginals()["rain"]["yes"] == pytest.approx(wet[1] / wet.sum())


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ([], "no table for 'grass'"),
        ([table(["grass", "rain"], np.ones((3, 2)))], "not conditioned on its parents"),
        ([table(["grass", "rain", "hose"], GRASS, VALUES | {"rain": ["yes", "no"]})], "'rain' different values"),
        ([SimpleNamespace(variables=["grass"])], "is no table"),
    ],
)
def test_a_network_whose_tables_do_not_fit_is_refused(last, message):
    network = lawn()
    network.cpds[2:] = last
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.derive(network)


def test_a_network_with_no_tables_gives_its_moral_graph():
    network = lawn()
    network.cpds = []
    with pytest.warns(orderopt.InputWarning, match="moral graph"):
        assert orderopt.find_order(network).d == 2


def test_water_is_as_from_its_file_and_agrees_with_pgmpy():
    readwrite, inference = (pytest.importorskip(f"pgmpy.{name}") for name in ("readwrite", "inference"))
    path = resources.files("pgmpy.utils") / "example_models" / "water.bif.gz"
    if not path.is_file():
        pytest.skip("this pgmpy does not come with the water network")
    network = readwrite.BIFReader(string=gzip.decompress(path.read_bytes()).decode()).get_model()
    found, from_file = (orderopt.find_order(source, objective="size", seed=0) for source in (network, path))
    assert (found.order, found.table_size) == (from_file.order, 3_028_305)
    given = {"CKNI_12_45": "20_MG_L", "CBODD_12_45": "20_MG_L"}
    marginals = orderopt.derive(network, given=given, order=found).marginals()
    for label in "CKNI_12_00", "CBODD_12_30", "C_NI_12_15":
        expected = inference.VariableElimination(network).query([label], given, show_progress=False)
        assert marginals[label] == pytest.approx(
            dict(zip(expected.state_names[label], expected.values, strict=True)), abs=1e-6
        )


def test_markov_networks_and_factor_graphs_have_pgmpys_partition_function():
    models, discrete = (pytest.importorskip(f"pgmpy.{name}") for name in ("models", "factors.discrete"))
    network, rng = models.DiscreteMarkovNetwork(["ab", "bc", "ca"]), np.random.default_rng(0)
    sizes = {"a": 2, "b": 3, "c": 4}
    for u, v in network.edges:
        network.add_factors(discrete.DiscreteFactor([u, v], [sizes[u], sizes[v]], rng.random(sizes[u] * sizes[v])))
    factor_graph = models.FactorGraph()
    factor_graph.add_edges_from((label, factor) for factor in network.factors for label in factor.variables)
    factor_graph.add_factors(*network.factors)
    for source in network, factor_graph:
        model = orderopt.derive(source)
        assert model.labels == ("a", "b", "c")
        assert model.report.log_z == pytest.approx(math.log(network.get_partition_function()))


@pytest.mark.parametrize("seed", range(30))
def test_a_directed_graph_with_no_cycle_is_refused_if_it_is_not_moral(seed):
    graph = nx.DiGraph(list(nx.gnp_random_graph(5, 0.6, seed).edges))
    if nx.moral_graph(graph).number_of_edges() > graph.number_of_edges():
        with pytest.raises(orderopt.InputError, match=r"moral_graph.*to_undirected"):
            orderopt.find_order(graph)
    else:
        assert orderopt.find_order(graph).d == orderopt.find_order(graph.to_undirected()).d


def test_a_cycle_or_couplings_show_that_it_is_no_bayesian_network():
    coupled = nx.DiGraph([(1, 3, {"coupling": 1}), (2, 3, {"coupling": 1})])
    for graph in coupled, nx.DiGraph([(1, 3), (2, 3), (3, 1)]):
        with pytest.warns(orderopt.InputWarning, match="direction is ignored"):
            assert orderopt.find_order(graph).d == 1


def energies_of(source):
    """From each state, in the model's own values, to its energy."""
    model = LabelledGraph.of(source).model
    exponent = model.spins.exponent
    for bits in itertools.product([0, 1], repeat=len(model.variables)):
        terms = zip(exponent.scopes(), exponent.coefficients, strict=True)
        total = sum(value * (-1) ** sum(bits[spin] for spin in scope) for scope, value in terms)
        yield model.variables.state_of(np.array(bits)), model.constant - total


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("longer", [{}, {"abc": 1.5, "bcde": -0.7, "ce": 0.2}])
def test_a_polynomial_has_dimods_energies(vartype, longer):
    polynomial = dimod.BinaryPolynomial({(): 4, "a": -1, "ab": 2, "f": 0} | longer, vartype)
    for state, energy in energies_of(polynomial):
        assert set(state) == polynomial.variables and set(state.values()) <= polynomial.vartype.value
        assert energy == pytest.approx(polynomial.energy(state))


def test_a_polynomial_that_would_have_too_many_terms_of_spins_is_refused():
    with pytest.raises(orderopt.InputError, match="the limit"):
        orderopt.derive(dimod.BinaryPolynomial({tuple(range(40)): 1}, "BINARY"))


@pytest.mark.filterwarnings("error::orderopt.InputWarning")
def test_single_precision_loses_nothing_in_the_change_to_spins():
    bqm = dimod.Float32BQM({"a": 0.125, "b": -0.25}, {("a", "b"): 2.0**26}, 0.5, "BINARY")
    assert {tuple(state.values()): energy for state, energy in energies_of(bqm)} == {
        (0, 0): 0.5,
        (1, 0): 0.625,
        (0, 1): 0.25,
        (1, 1): 2**26 + 0.375,
    }
