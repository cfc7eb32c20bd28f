"""Hubs, long paths and odd hardware graphs, on a clock that counts steps."""

import dwave.graphs
import networkx as nx
import numpy as np
import pytest

import orderopt
from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate
from orderopt.solvers.phases import GraphSearch
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem
from orderopt.solvers.seeds.seeders import SEEDERS
from orderopt.support import budget as budget_module
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.settings.search import SearchOptions

STARTS = SEEDERS


def hubs(count, leaves):
    return Graph.from_edges(count + leaves, np.indices((count, leaves)).reshape(2, -1).T + np.array([0, count]))


def shuffled_tree(n, reach):
    """Each node hangs from one of the `reach` before it, so a reach of 1 gives a path."""
    rng, nodes = np.random.default_rng(0), np.arange(1, n)
    above = np.maximum(0, nodes - rng.integers(1, reach + 1, n - 1))
    return Graph.from_edges(n, rng.permutation(n)[np.column_stack([nodes, above])])


@pytest.mark.parametrize(
    ("build", "arguments", "d"),
    [
        (hubs, (3, 100_000), 3),
        (hubs, (7, 20_000), 7),
        (shuffled_tree, (300_000, 1), 1),
        (shuffled_tree, (50_000, 9), 1),
    ],
)
def test_hubs_and_trees_are_solved_before_the_clock_is_read(build, arguments, d):
    graph, rng = build(*arguments), np.random.default_rng(0)
    search = GraphSearch(graph, SearchOptions())
    tree = search.narrowest([eliminate(graph, rng.permutation(graph.n))], Budget(deadline=0))
    assert tree.sizes.max() == search.lower.d == d


def test_no_search_is_begun_on_a_graph_too_large_for_the_time_left():
    graph, rng = hubs(3, 300_000), np.random.default_rng(0)
    prefix, no_time = Prefix(graph, np.zeros(0, np.int64)), Budget(deadline=0)
    solution = solve(lambda *_: pytest.fail("it was begun"), Problem(graph), prefix, no_time, [np.arange(graph.n)], rng)
    assert solution.width.d == 3


@pytest.mark.parametrize("kind", STARTS)
@pytest.mark.parametrize("arguments", [(3, 20_000), (7, 8_000)])
def test_no_seed_is_quadratic_around_a_hub(kind, arguments):
    graph, budget = hubs(*arguments), Budget()
    STARTS[kind](eliminate(graph, np.arange(graph.n)), np.random.default_rng(0), budget)
    assert 0 < budget.spent < 100 * (graph.n + graph.edge_count)


@pytest.mark.parametrize("kind", sorted(set(STARTS) - {"min_degree", "min_fill"}))
def test_a_seed_that_would_outlast_the_deadline_is_not_begun(kind, monkeypatch):
    monkeypatch.setattr(budget_module, "clock", lambda: 0.0)
    graph = hubs(3, 100_000)
    best = eliminate(graph, np.arange(graph.n))
    assert STARTS[kind](best, np.random.default_rng(0), Budget(deadline=1000 / STEPS_PER_SECOND)) is best.order


@pytest.mark.parametrize("shape", [(1, 5), (2, 6)])
def test_a_closed_form_that_repeats_qubits_is_no_baseline(shape):
    graph = dwave.graphs.zephyr_graph(*shape)
    result = orderopt.find_order(graph, steps=100_000)
    assert sorted(result.order) == sorted(graph)
    assert all(nx.utils.nodes_equal(baseline.order, graph) for baseline in result.baselines.values())
