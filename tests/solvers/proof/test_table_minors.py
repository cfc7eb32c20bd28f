"""Bounds on the table size from minors, against every subset."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.files.objects.models import index_graph
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.proof import tables
from orderopt.solvers.proof.table_minors import WeightedMinor
from orderopt.support.budget import Budget
from tests.oracles import graphs, least_table_size


def unsolved(graph, cardinalities):
    problem = Problem(index_graph(graph)[0], SmallestTables(cardinalities=cardinalities), least_size=1)
    return Solution(problem, [np.arange(len(graph))])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(graphs(7), st.integers(0, 99))
def test_the_least_size_never_grows_as_a_minor_shrinks(graph, seed):
    rng = np.random.default_rng(seed)
    cardinalities = rng.choice([1, 2, 2, 3, 7, 40], len(graph))
    minor, least = WeightedMinor(index_graph(graph)[0], cardinalities, rng), []
    for size in range(len(graph), 0, -1):
        assert minor.shrink(size, Budget())
        smaller, values = minor.result()
        least.append(least_table_size(nx.from_scipy_sparse_array(smaller.matrix), values.tolist()))
    assert least[0] == least_table_size(graph, cardinalities.tolist())
    assert least == sorted(least, reverse=True)


@pytest.mark.parametrize("seed", range(4))
def test_minors_alone_come_near_the_least_size_and_stay_below_it(seed, monkeypatch):
    monkeypatch.setattr(tables, "_FIRST_MINOR_NODES", 4)
    graph, cardinalities = nx.gnm_random_graph(8, 15, seed), np.random.default_rng(seed).choice([2, 3, 9], 8)
    solution = unsolved(graph, cardinalities)
    ladder = tables._Ladder(solution)
    while not ladder.finished:
        ladder.run(Budget(steps=20_000))
    least = least_table_size(graph, cardinalities.tolist())
    assert least / 2 < solution.least_size <= least


def test_a_graph_too_large_for_a_proof_gets_far_more_than_the_bound_from_widths():
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 90))
    cardinalities = np.random.default_rng(0).choice([2, 3, 10, 30], len(graph))
    solution = unsolved(graph, cardinalities)
    tables.table_prover(solution).run(Budget(steps=3_000_000))
    quick = tables.quick_bound(solution.problem.graph, cardinalities, np.random.default_rng(0), Budget())
    assert 10 * quick < solution.least_size < solution.key[0]
