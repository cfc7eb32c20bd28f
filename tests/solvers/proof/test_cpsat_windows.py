"""CP-SAT on windows of an order."""

import _thread
from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import orderopt
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives import OBJECTIVES
from orderopt.files.objects.models import index_graph
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.proof import cpsat_windows
from orderopt.solvers.proof.cpsat_encoding import Encoding
from orderopt.support.budget import Budget
from tests.oracles import literal_parents

each_objective = pytest.mark.parametrize("name", ["dk", "terms", "size"])


def shuffled(graph, name, rng):
    objective = OBJECTIVES[name].of(3, rng.choice([2, 3, 7], len(graph)))
    return Solution(Problem(index_graph(graph)[0], objective), [rng.permutation(len(graph))])


@pytest.mark.parametrize("seed", range(8))
def test_a_window_knows_the_parents_of_each_of_its_orders_and_changes_no_others(seed):
    graph, rng = nx.gnm_random_graph(14, 12 + 3 * seed, seed), np.random.default_rng(seed)
    solution = shuffled(graph, "terms", rng)
    tree = solution.tree
    window = cpsat_windows._cut_out(tree, cpsat_windows._costly_piece(solution.problem.objective, tree, 4, rng))
    columns, expected = np.append(window.free, window.held), literal_parents(graph, tree.order.tolist())
    for order in map(np.array, permutations(range(len(window.free)))):
        for node, row in zip(window.free, Encoding(window.adjacent).parents_in(order), strict=True):
            expected[node] = columns[row]
        parents = literal_parents(graph, window.splice(tree, order).tolist())
        assert all(set(parents[node]) == set(expected[node]) for node in graph)


@each_objective
def test_windows_alone_improve_a_random_order(name):
    rng = np.random.default_rng(0)
    solution = shuffled(nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 14)), name, rng)
    before = solution.key[0]
    cpsat_windows.WindowSearch(solution, rng).run(Budget(steps=6_000_000))
    assert solution.key[0] < 0.85 * before


def test_a_window_fits_however_wide_the_order_is():
    graph, rng = index_graph(nx.complete_bipartite_graph(3, 300))[0], np.random.default_rng(0)
    solution = Solution(Problem(graph), [np.arange(graph.n)[::-1]])
    assert eliminate(graph, solution.order).sizes.max() == 300
    cpsat_windows.WindowSearch(solution, rng).run(Budget(steps=4_000_000))
    assert solution.width.d < 300


@each_objective
def test_windows_keep_evidence_and_the_prefix_and_repeat_whatever_the_jobs(name):
    graph = nx.random_regular_graph(5, 90, seed=1)
    options = {"method": "cpsat", "objective": name, "given": {3: 1}, "first": [7, 5], "steps": 4_000_000}
    one, two = (orderopt.find_order(graph, jobs=jobs, **options) for jobs in (1, 2))
    assert one.order == two.order
    assert one.order[:3] == [3, 7, 5]
    assert any("windows" in note for note in one.notes)


def test_ctrl_c_in_a_window_gives_the_best_order_so_far(monkeypatch):
    solve = Encoding.solve

    def interrupted(*arguments):
        _thread.interrupt_main()
        return solve(*arguments)

    monkeypatch.setattr(Encoding, "solve", interrupted)
    with pytest.raises(orderopt.SearchInterrupted) as caught:
        orderopt.find_order("grid:12", method="cpsat", steps=20_000_000)
    assert caught.value.result.d == 12
