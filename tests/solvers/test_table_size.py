"""The search for the least table size, and its bounds, against brute force."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.core.ordering.tables import log_table_size, table_size
from orderopt.files.objects.models import index_graph
from orderopt.solvers.local.pool import BagPool
from orderopt.solvers.methods import METHODS
from orderopt.solvers.prepare.reduction import reduce_roughly
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.proof.tables import table_prover
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.solvers.side_orders import small_table_order
from orderopt.solvers.trees.annealing import Cooling
from orderopt.solvers.trees.table_annealing import TableAnnealer
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget
from tests.oracles import every_order, graphs, least_table_size, literal_parents, tables_by_cliques

quick = settings(max_examples=25, deadline=None, derandomize=True)


def with_values(graph, seed, choices=(2, 2, 3, 5, 9, 40)):
    cardinalities = np.random.default_rng(seed).choice(choices, len(graph))
    nx.set_node_attributes(graph, dict(zip(sorted(graph), cardinalities.tolist(), strict=True)), "cardinality")
    return graph, cardinalities


def size_of(graph, order, cardinalities):
    return sum(tables_by_cliques(graph, order, cardinalities.tolist()))


def sparse_graph(seed, n=9):
    """It has cycles with no chord, and often simplicial nodes and clique separators too."""
    return nx.gnm_random_graph(n, n + 2 + seed % n, seed)


@quick
@given(graphs(6), st.integers(0, 99), st.integers(0, 2), st.integers(0, 2))
def test_a_proof_agrees_with_every_order(graph, seed, observed, chosen):
    graph, cardinalities = with_values(graph, seed, choices=(1, 2, 2, 3, 7))
    first = np.random.default_rng(seed).permutation(len(graph))[: observed + chosen].tolist()
    cardinalities[first[:observed]] = 1
    given = dict.fromkeys(first[:observed], 0)
    result = orderopt.find_order(graph, objective="size", given=given, first=first[observed:])
    least = min(size_of(graph, order, cardinalities) for order in every_order(graph, first))
    assert result.order[: len(first)] == first
    assert result.table_size == size_of(graph, result.order, cardinalities) == result.table_size_bound == least
    assert result.optimal.table_size


@pytest.mark.parametrize("seed", range(4))
def test_every_method_finds_the_least_size_and_none_claims_more(seed):
    graph, cardinalities = with_values(sparse_graph(seed), seed)
    least = least_table_size(graph, cardinalities.tolist())
    for method in METHODS:
        proves = method in ("auto", "exact", "cpsat")
        result = orderopt.find_order(graph, objective="size", method=method, steps=None if proves else 600_000)
        assert result.table_size_bound <= least <= result.table_size == size_of(graph, result.order, cardinalities)
        assert result.table_size == least or method == "greedy"
        assert result.optimal.table_size == (result.table_size_bound == result.table_size)
        assert result.optimal.table_size or not proves


@pytest.mark.parametrize("seed", range(6))
def test_the_prover_alone_reaches_the_least_size_in_short_turns(seed):
    graph, cardinalities = with_values(sparse_graph(seed), seed, choices=(2, 3, 11, 10**15))
    problem = Problem(index_graph(graph)[0], SmallestTables(cardinalities=cardinalities), least_size=1)
    solution, least = Solution(problem, [np.arange(len(graph))]), least_table_size(graph, cardinalities.tolist())
    prover = table_prover(solution)
    while not solution.size_is_proved:
        prover.run(Budget(steps=20_000))
        assert solution.least_size <= least
    assert solution.least_size == size_of(graph, solution.order.tolist(), cardinalities) == least


@quick
@given(graphs(6), st.integers(0, 99))
def test_ties_in_width_go_to_the_smaller_tables(graph, seed):
    graph, cardinalities = with_values(graph, seed, choices=(3, 4, 9, 30))

    def rank(order):
        sizes = [len(parents) for parents in literal_parents(graph, order).values()]
        return max(sizes), sizes.count(max(sizes)), size_of(graph, order, cardinalities)

    result = orderopt.find_order(graph, objective="dk")
    assert (result.d, result.K, result.table_size) == min(map(rank, every_order(graph)))


def test_a_wider_order_may_have_smaller_tables():
    graph = nx.complete_bipartite_graph(2, 3)
    nx.set_node_attributes(graph, {0: 50, 1: 50}, "cardinality")
    narrow, small = orderopt.find_order(graph, objective="dk"), orderopt.find_order(graph)
    assert (narrow.d, narrow.table_size, narrow.table_size_bound) == (2, 3 * 50 * 50 * 2, None)
    assert (small.d, small.table_size, small.optimal.table_size) == (3, 2 * 50 * 8, True)


def test_a_proof_of_the_width_never_passes_for_one_of_the_size():
    graph, _ = with_values(nx.convert_node_labels_to_integers(nx.grid_2d_graph(2, 60)), 0)
    result = orderopt.find_order(graph, objective="size", method="local", steps=300_000)
    assert result.lower_bound.d == result.d
    assert result.table_size_bound < result.table_size
    assert not result.optimal
    assert not any(result.optimal)


@quick
@given(graphs(14), st.integers(0, 99))
def test_annealing_tracks_the_true_size(graph, seed):
    graph, cardinalities = with_values(graph, seed, choices=(1, 2, 3, 17))
    indexed, rng = index_graph(graph)[0], np.random.default_rng(seed)
    start = eliminate(indexed, rng.permutation(indexed.n))
    annealer = TableAnnealer(SmallestTables(cardinalities=cardinalities), start, rng)
    met = [start.order, *(annealer.current_order() for _ in annealer.cool(Cooling(1, 30, 10), 2000, Budget()))]
    sizes = [size_of(graph, order.tolist(), cardinalities) for order in (annealer.best_order(), *met)]
    assert sizes[0] == min(sizes)


@quick
@given(graphs(14), st.integers(0, 99))
def test_mixing_is_no_worse_than_what_is_mixed(graph, seed):
    graph, cardinalities = with_values(graph, seed)
    indexed, rng = index_graph(graph)[0], np.random.default_rng(seed)
    objective, pool, trees = SmallestTables(cardinalities=cardinalities), BagPool(indexed), []
    for _ in range(4):
        order, bags = minimal_triangulation(indexed, rng.permutation(indexed.n))
        pool.add(bags, indexed.n)
        trees.append(eliminate(indexed, order))
    sizes = [table_size(tree, cardinalities) for tree in trees]
    pooled = pool.best_order(np.zeros(indexed.n), objective.bag_costs(pool.log_sizes, trees[0]))
    assert size_of(graph, pooled.tolist(), cardinalities) <= min(sizes)


@quick
@given(graphs(12), st.integers(0, 99))
def test_weighted_min_fill_takes_the_lightest_fill_each_time(graph, seed):
    graph, weights = with_values(graph, seed)

    def fill(node):
        return sum(weights[u] * weights[v] for u, v in nx.non_edges(graph.subgraph(graph[node])))

    order = greedy_order(index_graph(graph)[0], FILL, 0, np.random.default_rng(seed), Budget(), weights)
    for node in order[::-1].tolist():
        assert fill(node) == min(map(fill, graph))
        graph.add_edges_from(nx.complete_graph(list(graph[node])).edges)
        graph.remove_node(node)


@pytest.mark.parametrize("objective", ["size", "dk"])
def test_steps_fix_the_result_on_any_number_of_cores(objective):
    graph, _ = with_values(nx.random_regular_graph(3, 70, 1), 1, choices=(1, 2, 3, 5, 9))
    one, three = (orderopt.find_order(graph, objective=objective, steps=3_000_000, jobs=jobs) for jobs in (1, 3))
    assert one.order == three.order


def test_a_rough_reduction_never_joins_many_values_through_few():
    ring = index_graph(nx.cycle_graph(6))[0]
    assert reduce_roughly(ring, np.full(6, 3), np.log(100), Budget()).core.n == 0
    assert reduce_roughly(ring, np.full(6, 3), np.log(20), Budget()).core.n == 6
    hubs = index_graph(nx.complete_bipartite_graph(2, 3))[0]
    assert reduce_roughly(hubs, np.array([50, 50, 2, 2, 2]), np.log(10**6), Budget()).core.n == 5


def test_exploring_keeps_the_prefix_and_a_true_bound():
    """Separate copies of one graph are enough nodes to explore, and their least size is known."""
    part, cardinalities = with_values(sparse_graph(3), 3)
    graph = nx.disjoint_union_all([part] * 12)
    result = orderopt.find_order(graph, objective="size", first=[40, 5], steps=5_000_000)
    assert result.order[:2] == [40, 5]
    assert result.table_size_bound <= result.table_size == 12 * least_table_size(part, cardinalities.tolist())


def test_a_start_is_never_lost():
    graph, _ = with_values(nx.random_regular_graph(3, 70, 2), 2)
    good = orderopt.find_order(graph, objective="size", method="local", steps=2_000_000)
    assert orderopt.find_order(graph, objective="size", start=good, steps=1).table_size <= good.table_size


def test_sizes_beyond_floats_are_exact():
    graph, cardinalities = with_values(nx.gnp_random_graph(45, 0.5, 3), 3, choices=(10**14, 10**16, 10**18))
    result = orderopt.find_order(graph, objective="size", steps=1_000_000)
    assert 1 < result.table_size_bound < result.table_size == size_of(graph, result.order, cardinalities)
    assert 10**400 < result.table_size < result.baselines["sequential"].table_size


def test_an_order_for_another_job_has_small_tables():
    graph, cardinalities = with_values(sparse_graph(7), 7)
    indexed = index_graph(graph)[0]
    tree = eliminate(indexed, small_table_order(indexed, cardinalities, 0, Budget()))
    assert log_table_size(tree, cardinalities) == pytest.approx(np.log(least_table_size(graph, cardinalities)))


@pytest.mark.parametrize(("name", "published"), [("insurance", 23_880), ("mildew", 3_400_464), ("barley", 17_140_796)])
def test_the_default_budget_proves_published_optima(shared, name, published):
    result = orderopt.find_order(shared / "networks" / f"{name}.bif.gz")
    assert result.table_size == result.table_size_bound == published
