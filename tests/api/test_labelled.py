"""Python takes files and the choices of the commands wherever it takes a graph, an order or evidence."""

import networkx as nx
import pytest

import orderopt
from orderopt.api.labelled import LabelledGraph


@pytest.mark.parametrize("spelled", [str, lambda path: path])
def test_graphs_orders_and_evidence_may_be_paths(write, spelled):
    graph = LabelledGraph.of(spelled(write("m.uai", "MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 5 6")))
    assert graph.heading == "m.uai: 2 nodes, 1 edge; UAI model; weight = the product of its tables"
    assert graph.indices_of(spelled(write("order.txt", "1\n0\n"))).tolist() == [1, 0]
    assert graph.evidence(spelled(write("e.evid", "1 1 2"))) == {1: 2}


def test_couplings_are_those_of_the_command(cli):
    point = cli("derive", "--graph", "grid:3", "--couplings", "glass", "--seed", 4, "--broken", 0.2, "--json")
    graph = orderopt.read_graph("grid:3", couplings="glass", seed=4, broken=0.2)
    assert orderopt.derive(graph).report.log_z == pytest.approx(point.json["points"][0]["log_z"])
    indexed = LabelledGraph.of(orderopt.read_graph("grid:3", broken=0.2), "glass", 4)
    assert nx.utils.edges_equal(indexed.source.edges(data=True), graph.edges(data=True)) and indexed.family == "glass"


def test_a_matrix_with_residues_gets_advice_unless_there_is_a_threshold(write):
    path = write("m.csv", "0,0.5,1e-10\n0.5,0,0.25\n1e-10,0.25,0\n")
    with pytest.warns(orderopt.InputWarning, match="--threshold"):
        assert orderopt.read_graph(path).number_of_edges() == 3
    graph = orderopt.read_graph(path, threshold=1e-6)
    assert graph.number_of_edges() == 2 and "notes" not in graph.graph


def test_a_broken_qubo_keeps_its_values(write):
    graph = orderopt.read_graph(write("m.qubo", "0 1 1\n1 2 -2\n2 3 1\n0 3 1\n"), broken=0.25)
    model = LabelledGraph.of(graph).model
    assert (len(model.variables), model.variables.coding) == (3, "binary")
