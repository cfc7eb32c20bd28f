import runpy
import subprocess
import sys
import time
from itertools import chain, combinations, repeat
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

from evaluation.instances import load
from orderopt.core.graph import Graph
from orderopt.core.ordering.baselines import lattice_edges
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives.terms import FewestTerms
from orderopt.files.objects.models import index_graph
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.seeds import metis, seeders, sweeps
from orderopt.solvers.seeds.cuts import least_cut
from orderopt.solvers.seeds.greedy import DEGREE, FILL, FILL_PER_NEIGHBOUR, greedy_order
from orderopt.solvers.seeds.linear import distances_from, most_drawn_neighbours, peel
from orderopt.solvers.seeds.quotient import sparse_order
from orderopt.solvers.seeds.seeders import SEEDERS
from orderopt.solvers.side_orders import narrow_order
from orderopt.solvers.toolkits.first_orders import offer_first_orders
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from tests.oracles import graphs

STARTS = SEEDERS
needs_metis = pytest.mark.skipif("dissection" not in seeders.SEEDERS, reason="pymetis is optional")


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
    monkeypatch.setattr(metis, "IS_INSTALLED", False)
    kinds = runpy.run_path(seeders.__file__)["SEEDERS"]
    graph, rng = index_graph(load("chimera:4"))[0], np.random.default_rng(0)
    start = eliminate(graph, np.arange(graph.n))
    widths = [eliminate(graph, seeder(start, rng, Budget())).sizes.max() for seeder in [*kinds.values()] * 10]
    assert "dissection" not in kinds
    assert min(widths) == 16


@given(graphs(12))
def test_a_least_cut_has_as_many_nodes_as_there_are_disjoint_paths(graph):
    indexed = index_graph(graph)[0]
    line, end = np.random.default_rng(len(graph.edges)).permutation(indexed.n), indexed.n // 3
    if end:
        cut, before = least_cut(indexed, line, end)
        joined = nx.Graph(
            [*indexed.edges().tolist(), *(("s", v) for v in line[:end]), *(("t", v) for v in line[-end:])]
        )
        assert len(cut) == nx.node_connectivity(joined, "s", "t")
        joined.remove_nodes_from(cut)
        assert not nx.has_path(joined, "s", "t")
        assert before >= len(nx.node_connected_component(joined, "s")) - 1


@given(graphs(14))
def test_a_sparse_order_holds_each_of_its_nodes_and_adds_no_fill_to_a_forest(graph):
    indexed, forest = index_graph(graph)[0], index_graph(nx.minimum_spanning_tree(graph))[0]
    for by_fill in False, True:
        some = np.arange(0, indexed.n, 2)
        assert sorted(sparse_order(indexed, some, by_fill, Budget())) == some.tolist()
        order = sparse_order(forest, np.arange(forest.n), by_fill, Budget())
        assert eliminate(forest, order).sizes.sum() == forest.edge_count


def test_a_sparse_order_draws_hubs_first():
    wheel = index_graph(nx.wheel_graph(3000))[0]
    order = sparse_order(wheel, np.arange(wheel.n), True, Budget())
    assert (order[0], eliminate(wheel, order).sizes.max()) == (0, 3)


@needs_metis
@pytest.mark.parametrize(
    ("name", "most"), [("triangles:6000", 0.95), ("lattice:22x22x22", 0.8), ("lattice:8x700", 1.02)]
)
def test_the_first_orders_of_a_mesh_take_fewer_flops_than_amd_and_metis(name, most):
    pytest.importorskip("cvxopt")
    from evaluation.cholesky import factor_costs, mesh, peers

    graph = mesh(name)
    solution = Solution(Problem(graph, FewestTerms(3)), [np.arange(graph.n)])
    offer_first_orders(solution, Prefix(graph), np.random.default_rng(0), Budget(steps=15_000_000))
    by_amd, by_metis, _ = peers(graph)
    assert sorted(solution.order) == list(range(graph.n))
    assert (factor_costs(graph, solution.order[::-1]) / np.minimum(by_amd, by_metis) < [1.02, most]).all()


def test_a_long_strip_gets_a_narrow_order_for_little_work():
    strip, budget = Graph.from_edges(24_000, lattice_edges((8, 3000))), Budget()
    assert eliminate(strip, narrow_order(strip, 0, budget)).sizes.max() == 8
    assert budget.spent < 2 * STEPS_PER_SECOND


@given(graphs(14))
def test_pausing_changes_no_grown_order(graph):
    indexed, position = index_graph(graph)[0], np.random.default_rng(0).random(len(graph))
    grown = []
    for visits in 1, 10**9:
        with patch.object(sweeps, "_VISITS_PER_CALL", visits):
            budget = Budget()
            grown.append((sweeps.grown_order(indexed, np.array([0]), position, 4, budget).tolist(), budget.spent))
    assert grown[0] == grown[1]


@needs_metis
def test_a_dissection_is_the_one_that_metis_gives_even_after_its_process_has_left():
    import pymetis

    graph = index_graph(load("grid:12"))[0]
    options = pymetis.Options(seed=5, ufactor=200)
    expected, _ = pymetis.nested_dissection(pymetis.CSRAdjacency(graph.indptr, graph.indices), options=options)
    for idle_seconds in 0, 0, 3.5:
        time.sleep(idle_seconds)
        assert metis.dissect(graph, Budget(), seed=5, ufactor=200).tolist() == list(expected)[::-1]


@needs_metis
def test_a_dissection_stops_with_the_search():
    start, budget = eliminate(index_graph(load("grid:300"))[0], np.arange(90_000)), Budget()
    with patch.object(Budget, "expired", side_effect=chain([False], repeat(True))):
        assert seeders.dissection(start, np.random.default_rng(0), budget) is start.order
    assert seeders.dissection(start, np.random.default_rng(0), Budget(overseer=Budget(deadline=0))) is start.order


_DISSECTING_IN_A_THREAD = """
import signal, threading, numpy as np, orderopt
from orderopt.files.objects.models import index_graph
from orderopt.solvers.seeds.metis import dissect
from orderopt.support.budget import Budget

graph, budget = index_graph(orderopt.read_graph("grid:60"))[0], Budget()
signal.signal(signal.SIGTERM, lambda *_: budget.stop.set())

def work():
    while dissect(graph, budget) is not None:
        print(flush=True)

(thread := threading.Thread(target=work)).start()
while thread.is_alive():
    thread.join(0.1)
"""


@needs_metis
def test_sigterm_reaches_the_host_while_another_thread_dissects():
    with subprocess.Popen([sys.executable, "-c", _DISSECTING_IN_A_THREAD], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        time.sleep(0.05)
        process.terminate()
        process.communicate(timeout=120)
    assert process.returncode == 0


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
