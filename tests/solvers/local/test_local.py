import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import orderopt
from evaluation.instances import load
from orderopt.graphs.indexed import index_graph
from orderopt.ordering.elimination import eliminate
from orderopt.solvers.budget import Budget
from orderopt.solvers.local.pool import BagPool
from orderopt.solvers.local.triangulation import minimal_triangulation
from orderopt.solvers.local.window import widest_window
from orderopt.solvers.seeds.greedy import greedy_order
from orderopt.solvers.seeds.seeders import SEEDERS
from tests.oracles import best_width, graphs, literal_parents, ordered_graphs


def filled(graph, order):
    return nx.Graph(literal_parents(graph, list(order)))


@pytest.mark.parametrize("kind", SEEDERS)
@given(graph=graphs(14))
def test_every_seed_is_a_permutation(kind, graph):
    tree = eliminate(index_graph(graph)[0], np.arange(len(graph)))
    assert sorted(SEEDERS[kind](tree, np.random.default_rng(len(graph.edges)), Budget())) == list(graph)


@pytest.mark.parametrize("by_fill", [False, True])
@given(graph=graphs(14))
def test_greedy_always_takes_a_least_node(by_fill, graph):
    def score(node):
        return nx.complement(graph.subgraph(graph[node])).number_of_edges() if by_fill else len(graph[node])

    for node in greedy_order(index_graph(graph)[0], by_fill, 0, np.random.default_rng(0), Budget())[::-1]:
        assert score(node) == min(map(score, graph))
        graph.add_edges_from(nx.complete_graph(list(graph[node])).edges)
        graph.remove_node(node)


def test_greedy_adds_no_fill_to_a_tree_too_large_for_bit_sets():
    tree = nx.balanced_tree(2, 13)
    order = greedy_order(index_graph(tree)[0], False, 0, np.random.default_rng(0), Budget())
    rank = {node: position for position, node in enumerate(order)}
    assert sorted(order) == list(tree)
    assert all(sum(rank[other] < rank[node] for other in tree[node]) == 1 for node in order[1:])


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
    assert costs[0] == min(costs)


@given(ordered_graphs(14))
def test_reordering_a_window_changes_nothing_outside_it(case):
    indexed, rng = index_graph(case[0])[0], np.random.default_rng(0)
    size = indexed.n // 2 + 1
    window = widest_window(eliminate(indexed, np.array(case[1])), size, rng)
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
    ("name", "d"),
    [("grid:20", 20), ("chimera:6", 24), ("chimera:6-broken", 24), ("torus:12", 23), ("cubic:6", 30), ("grid:85", 85)],
)
def test_structure_is_found_from_the_edges_alone(name, d):
    assert orderopt.find_order(load(name), method="local", steps=20_000_000).d <= d
