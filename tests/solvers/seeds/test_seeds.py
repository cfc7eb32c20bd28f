import runpy
import sys
from itertools import combinations
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

from evaluation.instances import load
from orderopt.core.graph import index_graph
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.solvers.local.recipes import starts_for
from orderopt.solvers.seeds import seeders, sweeps
from orderopt.solvers.seeds.greedy import DEGREE, FILL, FILL_PER_NEIGHBOUR, greedy_order
from orderopt.solvers.seeds.linear import distances_from, most_drawn_neighbours, peel
from orderopt.support.budget import Budget
from tests.oracles import graphs

STARTS = starts_for(LeastWidth())


@pytest.mark.parametrize("kind", STARTS)
@settings(max_examples=30)
@given(graph=graphs(14))
def test_every_seed_is_a_permutation(kind, graph):
    tree = eliminate(index_graph(graph)[0], np.arange(len(graph)))
    assert sorted(STARTS[kind](tree, np.random.default_rng(len(graph.edges)), Budget())) == list(graph)


@pytest.mark.parametrize("rule", [DEGREE, FILL, FILL_PER_NEIGHBOUR])
@given(graph=graphs(14))
def test_greedy_always_takes_a_least_node(rule, graph):
    def score(node):
        fill = sum(not graph.has_edge(*pair) for pair in combinations(graph[node], 2))
        return {DEGREE: len(graph[node]), FILL: fill, FILL_PER_NEIGHBOUR: fill / (len(graph[node]) + 1)}[rule]

    for node in greedy_order(index_graph(graph)[0], rule, 0, np.random.default_rng(0), Budget())[::-1]:
        assert score(node) == min(map(score, graph))
        graph.add_edges_from(nx.complete_graph(list(graph[node])).edges)
        graph.remove_node(node)


def test_greedy_adds_no_fill_to_a_tree_too_large_for_bit_sets():
    tree = nx.balanced_tree(2, 13)
    order = greedy_order(index_graph(tree)[0], DEGREE, 0, np.random.default_rng(0), Budget())
    rank = {node: position for position, node in enumerate(order)}
    assert sorted(order) == list(tree)
    assert all(sum(rank[other] < rank[node] for other in tree[node]) == 1 for node in order[1:])


@given(graphs(14))
def test_the_linear_passes_agree_with_networkx(graph):
    indexed, reached = index_graph(graph)[0], nx.single_source_shortest_path_length(graph, 0)
    assert dict(zip(*peel(indexed), strict=True)) == nx.core_number(graph)
    assert distances_from(indexed, np.array([0])).tolist() == [reached.get(node, -1) for node in range(indexed.n)]
    drawn = set()
    for node in most_drawn_neighbours(indexed, np.random.default_rng(len(graph.edges))):
        assert len(drawn & set(graph[node])) == max(len(drawn & set(graph[other])) for other in set(graph) - drawn)
        drawn.add(node)


def test_the_seeds_need_no_pymetis(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    kinds = runpy.run_path(seeders.__file__)["SEEDERS"]
    graph, rng = index_graph(load("chimera:4"))[0], np.random.default_rng(0)
    start = eliminate(graph, np.arange(graph.n))
    widths = [eliminate(graph, seeder(start, rng, Budget())).sizes.max() for seeder in [*kinds.values()] * 10]
    assert "dissection" not in kinds
    assert min(widths) == 16


@given(graphs(14))
def test_pausing_changes_no_grown_order(graph):
    indexed, position = index_graph(graph)[0], np.random.default_rng(0).random(len(graph))
    grown = []
    for visits in 1, 10**9:
        with patch.object(sweeps, "_VISITS_PER_CALL", visits):
            budget = Budget()
            grown.append((sweeps.grown_order(indexed, np.array([0]), position, 4, budget).tolist(), budget.spent))
    assert grown[0] == grown[1]


def test_a_long_dissection_gives_the_same_order_from_a_child_process(monkeypatch):
    metis = pytest.importorskip("orderopt.solvers.seeds.metis", exc_type=ImportError)
    start = eliminate(index_graph(load("grid:12"))[0], np.arange(144))
    expected = seeders.dissection(start, np.random.default_rng(0), Budget())
    monkeypatch.setattr(seeders, "_MOST_UNBROKEN_DISSECTION", 0)
    monkeypatch.setattr(metis, "dissect", lambda _: pytest.fail("METIS ran in this process"))
    assert seeders.dissection(start, np.random.default_rng(0), Budget()).tolist() == expected.tolist()
    assert seeders.dissection(start, np.random.default_rng(0), Budget(overseer=Budget(deadline=0))) is start.order


@pytest.mark.parametrize("kind", ["breadth_first", "spectral"])
def test_a_sweep_is_dropped_when_the_search_is_stopped_during_it(kind, monkeypatch):
    start, budget, passes = eliminate(index_graph(load("grid:12"))[0], np.arange(144)), Budget(), []

    def stopping(graph, sources):
        budget.stop.set()
        passes.append(sources)
        return distances_from(graph, sources)

    monkeypatch.setattr(sweeps, "distances_from", stopping)
    assert STARTS[kind](start, np.random.default_rng(0), budget) is start.order
    assert len(passes) <= 4
