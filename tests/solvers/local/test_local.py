import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import orderopt
from evaluation.instances import load
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.files.objects.models import index_graph
from orderopt.solvers.local.extension import Extension
from orderopt.solvers.local.pool import BagPool
from orderopt.solvers.local.window import widest_window
from orderopt.solvers.methods import METHODS
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from tests.oracles import best_width, graphs, literal_parents, ordered_graphs


def filled(graph, order):
    return nx.Graph(literal_parents(graph, list(order)))


@given(ordered_graphs(10))
def test_no_fill_edge_of_a_minimal_triangulation_can_go(case):
    graph, start = case
    order, bags = minimal_triangulation(index_graph(graph)[0], np.array(start))
    minimal = filled(graph, order)
    assert all(filled(graph, start).has_edge(*edge) for edge in minimal.edges)
    assert len(bags) == len(list(nx.find_cliques(minimal)))
    assert not any(
        nx.is_chordal(nx.restricted_view(minimal, [], [edge]).copy()) for edge in nx.difference(minimal, graph).edges
    )


@given(graphs(14))
def test_recombination_is_no_worse_than_any_order_in_the_pool(graph):
    indexed, rng = index_graph(graph)[0], np.random.default_rng(0)
    pool, orders = BagPool(indexed), []
    for _ in range(5):
        order, bags = minimal_triangulation(indexed, rng.permutation(indexed.n))
        pool.add(bags, indexed.n)
        orders.append(order)
    weights = 3.0 ** np.arange(indexed.n)
    costs = [weights[eliminate(indexed, order).sizes].sum() for order in [pool.best_order(weights), *orders]]
    assert costs[0] <= min(costs[1:])


def two_grids_ordered_well_on_one_side():
    """Two 3×8 grids that share a node. Each order sweeps one grid by columns, and the other by rows."""
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 8))
    graph = index_graph(nx.compose(grid, nx.relabel_nodes(grid, lambda node: node and node + 23)))[0]
    rows, columns = np.arange(1, 24), np.arange(24).reshape(3, 8).T.ravel()[1:]
    return graph, [np.r_[0, left, right + 23] for left, right in [(columns, rows), (rows, columns)]]


def test_the_pool_joins_the_good_halves_of_two_orders():
    graph, orders = two_grids_ordered_well_on_one_side()
    pool = BagPool(graph)
    for order in orders:
        order, bags = minimal_triangulation(graph, order)
        assert eliminate(graph, order).sizes.max() == 8
        pool.add(bags, graph.n)
    assert eliminate(graph, pool.best_order(3.0 ** np.arange(graph.n))).sizes.max() == 3


@given(ordered_graphs(10).filter(lambda case: len(case[0]) > 1 and nx.is_connected(case[0])))
def test_extension_narrows_an_order_or_proves_that_none_can(case):
    graph, d = index_graph(case[0])[0], best_width(case[0])[0]
    solution = Solution(Problem(graph, memory_mb=64), [np.array(case[1])])
    before = solution.width.d
    Extension(solution).run(minimal_triangulation(graph, solution.order)[1], Budget())
    assert solution.lower.d == d if before == d else (solution.width.d < before and solution.lower.d <= d)


@given(ordered_graphs(14))
def test_reordering_a_window_changes_nothing_outside_it(case):
    indexed, rng = index_graph(case[0])[0], np.random.default_rng(0)
    size = indexed.n // 2 + 1
    window = widest_window(LeastWidth(), eliminate(indexed, np.array(case[1])), size, rng)
    inner = rng.permutation(size)
    before, after = eliminate(indexed, window.whole).sizes, eliminate(indexed, window.splice(inner)).sizes
    assert after[window.whole].tolist() == [*eliminate(window.graph, inner).sizes, *before[window.whole[size:]]]


def test_twins_are_reduced_without_changing_the_optimum():
    graph = nx.complete_graph(6)
    graph.add_edges_from((twin, node) for twin in (6, 7) for node in (8, 9, 10))
    graph.add_edges_from((node, other) for node in (8, 9, 10) for other in range(6) if (node + other) % 3)
    result = orderopt.find_order(graph, method="exact")
    assert (result.d, result.K) == result.lower_bound == best_width(graph)


@pytest.mark.parametrize(
    ("name", "best_known"),
    [
        ("grid:20", (20, 18)),
        ("grid:85", (85, 83)),
        ("chimera:6", (24, 144)),
        ("chimera:6-broken", (24, 144)),
        ("torus:12", (23, 14)),
        ("cubic:6", (30, 13)),
    ],
)
def test_structure_is_found_from_the_edges_alone(name, best_known):
    """One seed in four misses the least K of a grid in so few steps, so a second may try."""
    results = (orderopt.find_order(load(name), method="local", steps=10_000_000, seed=seed) for seed in (0, 1))
    assert any((result.d, result.K) <= best_known for result in results)


@pytest.mark.parametrize("method", ["local", "auto", "optuna"])
def test_lanes_share_a_search_and_end_with_it(method):
    graph, before = index_graph(load("torus:10"))[0], threading.active_count()
    budget = Budget(deadline=clock() + 1000, steps=2_000_000, jobs=3)
    solution = METHODS[method](Problem(graph), budget, [np.arange(graph.n)], np.random.default_rng(0))
    assert solution.key == solution.rank(eliminate(graph, solution.order))
    assert solution.width.d <= 20
    assert threading.active_count() == before
