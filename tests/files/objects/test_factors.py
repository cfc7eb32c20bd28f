"""Models with factors, their values and evidence, and what may be done to their graphs."""

import copy
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import orderopt
from orderopt.api.labelled import LabelledGraph
from orderopt.commands.graph_input import load_given, load_graph
from orderopt.files.objects.carried import carried_by
from orderopt.support.settings.inputs import InputSettings

TABLE = [[1, 2], [3, 4]]
TERMS = "i,j,k,J\n1,2,3,1\n3,4,5,0.1\n1,2,,0.2\n5,6,,2\n"
UAI = "MARKOV 4 2 2 2 2 3 2 0 1 2 1 2 2 2 3 4 1 2 3 4 4 1 2 3 4 4 1 2 3 4"


def factors_of(graph):
    return carried_by(graph).factors or []


def spin_terms_of(graph):
    return carried_by(graph).terms


def lawn():
    values = {"rain": ["no", "yes"], "grass": ["dry", ">=damp", "wet"], "free": [5, 7]}
    return orderopt.factor_graph([(["grass", "rain"], np.ones((3, 2)))], values)


def test_a_factor_is_a_clique_with_a_table_of_its_own():
    table = np.ones((2, 3, 1))
    graph = orderopt.factor_graph({("c", "a", "b"): table, (): 2.0})
    table[:] = 0
    assert list(graph.nodes(data="cardinality")) == [("c", 2), ("a", 3), ("b", 1)] and graph.number_of_edges() == 3
    assert [factor.table.sum() for factor in factors_of(graph)] == [6, 2]
    assert LabelledGraph.of(graph).cardinalities.tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("factors", "values", "message"),
    [
        ([({"a", "b"}, TABLE)], None, "its scope is"),
        ([([["a"]], [1, 2])], None, "list of labels"),
        ([("ab", [[1, 2], [3]])], None, "table of numbers"),
        ([("a", [1j, 2])], None, "complex"),
        ([("a", [10**400, 2])], None, "table of numbers"),
        ([("aa", TABLE)], None, "twice"),
        ([("a", TABLE)], None, "an axis for each"),
        ([("a", [])], None, "empty"),
        ([((), 2.0)], None, "no nodes"),
        ([("a", [1, -1])], None, "negative"),
        ([("a", [1, np.nan])], None, "NaN"),
        ([("ab", TABLE), ("b", [1, 2, 3])], None, "factor 2 gives 'b' 3 values"),
        ([("a", [1, 2])], {"a": {"x", "y"}}, "list of names"),
        ([("a", [1, 2])], {"a": ["x", "x"]}, "twice"),
        ([("a", [1, 2])], [["x", "y"]], "dictionary"),
    ],
)
def test_a_bad_factor_is_refused(factors, values, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.factor_graph(factors, values)


@pytest.mark.parametrize("has_terms", [False, True])
def test_a_changed_graph_does_not_pass_for_the_model(write, has_terms):
    if has_terms:
        graph, stored = orderopt.read_graph(write("t.csv", "i,j,k,J\n1,2,3,1\n4,,,1\n")), spin_terms_of
    else:
        graph, stored = orderopt.factor_graph([([1, 2], TABLE), ([3], [1, 2])], {4: "xy"}), factors_of
    for same in graph.copy(), copy.deepcopy(graph), nx.Graph(graph), graph.subgraph(graph):
        assert len(stored(same)) == len(stored(graph)) > 0
    assert [set(item.scope) for item in stored(nx.relabel_nodes(graph, str))] == [
        set(map(str, item.scope)) for item in stored(graph)
    ]
    for changed in (
        graph.subgraph([1, 2, 3]),
        graph.subgraph([2, 3, 4]),
        nx.restricted_view(graph, [], [(1, 2)]),
        nx.disjoint_union(graph, graph),
    ):
        with pytest.raises(orderopt.InputError, match="build the model again"):
            stored(changed)


def test_a_graph_may_use_the_keys_for_something_else():
    graph = nx.Graph([(1, 2)], factors=3, terms=["spring"], variables=["x"])
    assert factors_of(graph) == spin_terms_of(graph) == []


def test_tables_are_never_taken_for_free_spins():
    with pytest.raises(orderopt.InputError, match=r"tables|couplings"):
        orderopt.compare(orderopt.factor_graph([("a", [1, 9])]), {"only": ["a"]})


@pytest.mark.parametrize(
    ("node", "value", "place"),
    [
        ({}, "+1", 1),
        ({}, 0, 0),
        ({}, "True", 1),
        ({"values": []}, -1, 0),
        ({"values": np.array(["x", "y", "z"])}, "Z", 2),
        ({"values": ["a", "A"]}, "A", 1),
        ({"values": [1, 0]}, "0", 1),
        ({"cardinality": 2**60}, np.int64(2**59), 2**59),
        ({"cardinality": 2**60}, "x", None),
        ({"cardinality": 3}, 3, None),
        ({"cardinality": 3, "values": ["a", "b"]}, "a", None),
        ({}, np.ones(2), None),
    ],
)
def test_a_given_value_finds_its_place(node, value, place):
    graph = LabelledGraph.of(nx.empty_graph(["a"]))
    graph.source.nodes["a"].update(node)
    if place is None:
        with pytest.raises(orderopt.InputError, match="'a' has"):
            graph.evidence({"a": value})
    else:
        assert graph.evidence({"a": value}) == {0: place}


@pytest.mark.parametrize("text", ["2 1 2 0 1", "1\n2 1 2 0 1\n", "2\r\n1 2 # wet\r\n0 1\r\n"])
def test_evidence_counts_the_variables_as_they_were_declared(write, text):
    settings = InputSettings(evidence=str(write("e.evid", text)), given="FREE = 7")
    assert load_given(settings, lawn()) == {"grass": "wet", "rain": "yes", "free": "7"}


def test_evidence_on_edges_counts_the_labels_in_sorted_order(write):
    assert load_given(InputSettings(evidence=str(write("e.evid", "1 0 1"))), nx.Graph([(2, 1), (1, 0)])) == {0: 1}


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("1\n3 0", None, "line 2: variable 3 is unknown"),
        ("", None, "empty"),
        ("1 0 2", None, "values 0 to 1, not 2"),
        ("2 0 0 0 1", None, "two values"),
        ("2 0 0", None, "announces 2"),
        ("2\n0\n1 2 1", None, "2 sets"),
        ("1 rain yes", None, "line 1: 'rain'"),
        ("1 0 1", "rain=no", "observed already"),
        ("0", "rain=no,RAIN=yes", "repeats"),
        ("0", "snow=no", "unknown node 'snow'"),
        ("0", "rain", "NAME=VALUE"),
    ],
)
def test_bad_evidence_is_refused(write, text, given, message):
    with pytest.raises(orderopt.InputError, match=message):
        load_given(InputSettings(evidence=str(write("e.evid", text)), given=given), lawn())


def test_a_threshold_drops_weak_terms_and_keeps_the_cliques_of_others(write):
    graph = orderopt.read_graph(write("t.csv", TERMS), threshold=0.5)
    assert spin_terms_of(graph) == [((1, 2, 3), 1)]
    assert nx.get_edge_attributes(graph, "coupling") == {(1, 2): 0, (1, 3): 0, (2, 3): 0, (5, 6): 2}


def test_broken_nodes_take_their_terms_and_factors_along(write):
    for path, stored in (write("t.csv", TERMS), spin_terms_of), (write("m.uai", UAI), factors_of):
        whole, graph = stored(orderopt.read_graph(path)), orderopt.read_graph(path, broken=0.25)
        scopes = [item.scope for item in stored(graph)]
        assert scopes == [item.scope for item in whole if set(item.scope) <= set(graph)] and len(scopes) < len(whole)
    with pytest.raises(orderopt.InputError, match="--given"):
        load_graph(InputSettings(graph=str(path), broken=0.25, evidence="e.evid"))


def test_couplings_replace_the_whole_model_or_are_refused(write):
    for path in write("t.csv", TERMS), write("m.uai", UAI):
        graph = orderopt.read_graph(path, couplings="ferromagnet")
        assert not factors_of(graph) and not spin_terms_of(graph) and "replaced" in graph.graph["notes"][-1]
    with pytest.raises(orderopt.InputError, match="0 has 3 values"):
        orderopt.read_graph(write("m.uai", "MARKOV 1 3 1 1 0 3 1 1 1"), couplings="glass")


def test_a_change_of_meaning_warns_once_at_the_caller(write):
    path = write("e.csv", "source,target,colour\n1,2,red\n")
    for make, note in (
        (lambda: nx.DiGraph([(1, 2)]), "networkx.moral_graph"),
        (lambda: nx.MultiGraph([(1, 2, {"coupling": 1})] * 2), "were added"),
        (lambda: pd.read_csv(path), "'colour' is ignored"),
        (lambda: orderopt.read_graph(path), "'colour' is ignored"),
        (lambda: orderopt.read_graph(write("m.coo", "1 2 0.5\n")), "SPIN|opposite sign"),
    ):
        with pytest.warns(orderopt.InputWarning, match=note) as caught:
            assert orderopt.score_order(make(), [1, 2]).d == 1
        assert {warning.filename for warning in caught} == {__file__}
        assert len({str(warning.message) for warning in caught}) == len(caught)


def test_a_command_says_it_once(write, cli):
    graph = write("e.csv", "source,target,colour\n1,2,red\n")
    with warnings.catch_warnings(action="always"):
        result = cli("score", "--graph", graph, "--order", "sequential")
    assert (result.out + result.err).count("'colour' is ignored") == 1
