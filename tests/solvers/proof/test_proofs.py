import _thread
import csv
from math import comb

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

import orderopt
from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.ordering.objectives.terms import FewestTerms
from orderopt.files.objects.models import index_graph
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.proof import cpsat
from orderopt.solvers.proof.blocks import BlockSearch, Status
from orderopt.solvers.proof.contraction import contract
from orderopt.solvers.proof.cpsat_encoding import Encoding
from orderopt.solvers.proof.minors import MinorWalk
from orderopt.solvers.proof.widths import width_prover
from orderopt.support.budget import Budget
from tests.oracles import best_histogram, best_width, graphs, ordered_graphs

SMALL = [graph for graph in nx.graph_atlas_g() if 0 < len(graph) <= 6]
RANDOM = [nx.gnp_random_graph(7 + seed % 6, 0.25 + 0.05 * (seed % 9), seed=seed) for seed in range(36)]


@pytest.mark.parametrize("constrained", [False, True])
def test_proofs_match_brute_force(constrained):
    rng = np.random.default_rng(0)
    for graph in SMALL + RANDOM:
        first = rng.permutation(len(graph))[: rng.integers(1, 5) * constrained].tolist()
        best = best_width(graph, first)
        for method in "exact", "cpsat":
            result = orderopt.find_order(graph, method=method, first=first)
            assert (result.d, result.K) == result.lower_bound == best, (method, graph.edges, first)


@pytest.mark.parametrize(
    "prove", [lambda *arguments: width_prover(*arguments[:2]).run(arguments[2]), cpsat.solve_whole]
)
@settings(max_examples=80)
@given(case=ordered_graphs(9))
def test_each_prover_needs_no_reduction_or_good_start(prove, case):
    graph, start = case
    solution = Solution(Problem(index_graph(graph)[0]), [np.array(start)])
    prove(solution, np.random.default_rng(0), Budget())
    assert solution.width == solution.lower == best_width(graph)


@settings(max_examples=150)
@given(graphs(11).filter(nx.is_connected))
def test_the_block_search_is_sharp_in_d_and_k(graph):
    (d, count), indexed = best_width(graph), index_graph(graph)[0]
    assert BlockSearch(indexed, d - 1, 0, 16).advance(10**9)[0] == Status.REFUTED
    assert BlockSearch(indexed, d, count, 16).advance(10**9)[0] == Status.REFUTED
    search = BlockSearch(indexed, d, len(graph) + 1, 16)
    # One step at a time, so that every way of pausing is used.
    while (status := search.advance(1)[0]) == Status.RUNNING:
        assert search.k_bound <= count
    assert (status, width_of(eliminate(indexed, search.order()).sizes)) == (Status.FOUND, (d, count))


@given(graphs(11))
def test_minors_never_exceed_the_optimum(graph):
    indexed, rng, best = index_graph(graph)[0], np.random.default_rng(0), best_width(graph)
    contraction = contract(indexed, rng)
    assert contraction.bound <= best[0]
    assert best_width(nx.from_scipy_sparse_array(contraction.minor(max(1, len(graph) - 2)).matrix)) <= best


@pytest.mark.parametrize(("name", "method", "expected"), [("grid:7", "exact", (7, 5)), ("grid:4", "cpsat", (4, 4))])
def test_grids_are_proved(name, method, expected):
    result = orderopt.find_order(name, method=method)
    assert (result.d, result.K) == result.lower_bound == expected


def test_the_memory_cap_ends_with_bounds():
    result = orderopt.find_order("grid:12", method="exact", memory=1)
    assert result.lower_bound.d < 12 <= result.d
    assert "memory cap" in result.notes[0]


@pytest.mark.parametrize("objective", ["dk", "terms", "size"])
def test_cpsat_leaves_a_large_graph_to_the_default_method(objective):
    found, default = (
        orderopt.find_order("grid:12", method=method, objective=objective, steps=2_000_000)
        for method in ("cpsat", "auto")
    )
    assert found.order == default.order
    assert "the default method ran instead" in found.notes[0]


def test_ctrl_c_in_cpsat_gives_the_best_order_so_far(monkeypatch):
    solve = Encoding.solve

    def interrupted(*arguments):
        _thread.interrupt_main()
        return solve(*arguments)

    monkeypatch.setattr(Encoding, "solve", interrupted)
    with pytest.raises(orderopt.SearchInterrupted) as caught:
        orderopt.find_order("grid:6", method="cpsat")
    assert caught.value.result.d == 6


@pytest.mark.parametrize("model_order", [2, 3, 5])
def test_the_bound_on_terms_holds_and_is_exact_at_model_order_2(model_order):
    for graph in [nx.gnp_random_graph(6, 0.4 + 0.03 * seed, seed=seed) for seed in range(8)]:
        indexed, objective = index_graph(graph)[0], FewestTerms(model_order)
        least = best_histogram(graph, cost=lambda size: sum(comb(size, degree) for degree in range(model_order)))
        solution = Solution(Problem(indexed, objective, Width(best_width(graph)[0], 1)), [np.arange(6)])
        bound = cpsat.bound_terms(solution, model_order, np.random.default_rng(0), Budget())
        assert 0.85 * least < bound <= least
        assert model_order > 2 or bound == solution.key[0] == least


def test_cpsat_reports_its_proof_of_the_terms():
    result = orderopt.find_order("grid:3x4", method="cpsat", objective="terms", model_order=2)
    assert "no order has fewer terms" in result.notes


def walk_to_the_end(graph, d):
    walk = MinorWalk(eliminate(graph, np.arange(graph.n)), 64, np.random.default_rng(0))
    while (status := walk.advance(d)[0]) == Status.RUNNING:
        pass
    return status, walk


@settings(max_examples=30)
@given(graphs(11).filter(lambda graph: len(graph) > 1 and nx.is_connected(graph)))
def test_the_walk_over_minors_is_sharp(graph):
    d, indexed = best_width(graph)[0], index_graph(graph)[0]
    assert walk_to_the_end(indexed, d - 1)[0] == Status.REFUTED
    status, walk = walk_to_the_end(indexed, d)
    assert (status, eliminate(indexed, walk.order()).sizes.max()) == (Status.FOUND, d)


def test_the_walk_refutes_width_0():
    assert walk_to_the_end(index_graph(nx.path_graph(3))[0], 0)[0] == Status.REFUTED


def test_the_walk_refutes_a_width_on_a_much_smaller_minor():
    graph = index_graph(orderopt.read_graph("grid:6x30"))[0]
    status, walk = walk_to_the_end(graph, 5)
    assert (status, walk._tree.graph.n < 60) == (Status.REFUTED, True)
    status, walk = walk_to_the_end(graph, 6)
    assert (status, eliminate(graph, walk.order()).sizes.max()) == (Status.FOUND, 6)


def test_no_bound_exceeds_a_published_treewidth(shared):
    with (shared / "pace2017" / "treewidth.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["edges"]) < 700][::2]
    for row in rows:
        graph = orderopt.read_graph(shared / "pace2017" / "exact" / f"{row['name']}.gr.xz")
        result = orderopt.find_order(graph, method="exact", steps=1_500_000)
        assert result.lower_bound.d <= int(row["treewidth"]) <= result.d
