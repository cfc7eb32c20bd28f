from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice, fit_distribution
from orderopt.api.comparison import mean_loss
from orderopt.api.results import tree_of
from orderopt.core.ordering.criterion import Width
from orderopt.core.ordering.elimination import eliminate
from orderopt.exact.moments import exact_kl
from orderopt.files.objects.models import graph_of_ising, ising_of
from orderopt.fitting.scored import walk
from orderopt.fitting.scored.fresh import FreshOrders
from orderopt.fitting.scored.loss import HeldOutLoss
from orderopt.fitting.scored.tables import ModelTables, SampleTables
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.support.budget import Budget

GLASS = Lattice(5, "glass", 1)


def kl(order, samples):
    return GLASS.kl(orderopt.fit(samples, GLASS.graph, order, model_order=2, l1=0.001))


@pytest.mark.parametrize("on_model", [False, True])
def test_the_fit_order_beats_every_baseline_on_a_glass(on_model):
    samples = GLASS.draw(100_000)
    graph, data = (graph_of_ising(GLASS.model, tuple(range(1, 26))), None) if on_model else (GLASS.graph, samples)
    result = orderopt.find_order(graph, objective="fit", samples=data, model_order=2, l1=0.001, steps=8_000_000)
    assert result.d == result.baselines["dk"].d == 5
    assert kl(result, samples) < 0.7 * min(kl(order, samples) for order in result.baselines.values())


@pytest.mark.parametrize("forgetful", [False, True])
@pytest.mark.parametrize("on_model", [False, True])
def test_the_running_score_is_that_of_the_model_really_fitted(on_model, forgetful, monkeypatch):
    if forgetful:
        monkeypatch.setattr(walk, "_KEPT_FITS", 100)
    samples, graph = GLASS.draw(300_000), GLASS.model.graph
    tables = ModelTables(GLASS.model, 10**12) if on_model else SampleTables(samples, np.inf)
    prefix, rng = Prefix(graph, np.zeros(0, int)), np.random.default_rng(0)
    annealer, start = (
        walk.LossAnnealer(HeldOutLoss(tables, 2, 0.001), graph, prefix, Width(6, 25), rng),
        np.arange(25)[::-1],
    )
    score, tree = annealer.anneal(eliminate(graph, start), 1e-3, 1e-4, Budget(steps=1_000_000))
    assert score < annealer.score(eliminate(graph, start), Budget()) - 5e-4
    if on_model:
        truth = walk.LossAnnealer(HeldOutLoss(tables, 7, 0.0), graph, prefix, Width(6, 25), rng).score(tree, Budget())
        divergence = GLASS.kl(fit_distribution(GLASS.model, tree, 2, 0.001))
        assert score - truth == pytest.approx(divergence, abs=2e-5)
    else:
        model = orderopt.fit(samples, GLASS.graph, tree.order + 1, model_order=2, l1=0.001)
        charge = sum(2 * np.count_nonzero(values) + len(values) for values in model.coefficients)
        assert score == pytest.approx(mean_loss(model.conditionals, samples) + charge / samples.reads, abs=5e-5)


def test_the_fit_objective_is_offered_sweeps_by_rows_and_by_columns():
    """The seeds of the search on (d, K) avoid them, for their high K, but the best fits are found from them."""
    graph, rng = Lattice(8, "glass").model.graph, np.random.default_rng(0)
    start, prefix = eliminate(graph, np.arange(64)), Prefix(graph, np.zeros(0, int))
    fresh = FreshOrders(start, prefix, Width(8, 64), rng, with_sweeps=True)
    # About one draw in 25 runs in each direction, and which do depends on the machine's eigenvectors.
    trees = [fresh.draw(Budget(steps=1000)) for _ in range(300)]
    straight = [tree.ranks for tree in trees if tree.sizes.max() == 8 and (tree.sizes == 8).sum() >= 40]
    for coordinate in np.divmod(np.arange(64), 8):
        assert any(abs(np.corrcoef(ranks, coordinate)[0, 1]) > 0.95 for ranks in straight)


def test_fit_keeps_the_prefix_and_the_cap_on_d():
    options = {"objective": "fit", "samples": GLASS.draw(5000), "steps": 2_000_000}
    result = orderopt.find_order(GLASS.graph, first=[25, 1], max_d=7, **options)
    assert (result.order[:2], result.d <= 7) == ([25, 1], True)
    with pytest.raises(orderopt.InputError, match="max-d is 3"):
        orderopt.find_order(GLASS.graph, max_d=3, **options)


def test_the_fit_objective_says_what_it_does_for_derived_conditionals():
    options = {"samples": GLASS.draw(5000), "model_order": 2, "steps": 2_000_000}
    result = orderopt.find_order(GLASS.graph, objective="fit", conditionals="derived", **options)
    narrowest = orderopt.find_order(GLASS.graph, steps=2_000_000)
    assert (result.d, result.K) == (narrowest.d, narrowest.K)
    assert any("derived conditionals" in note for note in result.notes)


def test_a_wide_graph_is_ordered_for_selected_terms():
    """Spin 0 is the majority of the next seven, which is one simple conditional only if it comes after them."""
    rows = np.random.default_rng(0).choice([-1, 1], (1500, 21))
    rows[:, 0] = np.sign(rows[:, 1:8].sum(axis=1))
    found = orderopt.find_order(nx.complete_graph(21), objective="fit", samples=rows, first=[20], steps=40_000_000)
    assert found.order[0] == 20
    assert found.order.index(0) > max(found.order.index(spin) for spin in range(1, 8))
    assert any("--conditionals selected" in note for note in found.notes)


@pytest.mark.parametrize("first", [(), (4,)])
def test_the_tie_break_finds_the_best_fit_of_all_orders_with_the_least_width(first):
    graph, rng = nx.circular_ladder_graph(3), np.random.default_rng(3)
    nx.set_edge_attributes(graph, {edge: rng.uniform(-1.5, 1.5) for edge in graph.edges}, "coupling")
    nx.set_node_attributes(graph, {node: rng.uniform(-0.5, 0.5) for node in graph}, "field")
    truth = ising_of(graph)

    def divergence(score):
        return exact_kl(truth, fit_distribution(truth, tree_of(score), 2, 0.0).conditionals)

    result = orderopt.find_order(graph, model_order=2, l1=0.0, train_count=10**12, first=first)
    scores = [orderopt.score_order(graph, order) for order in permutations(graph) if order[: len(first)] == first]
    least = min((score.d, score.K) for score in scores)
    tied = {str(sorted(score.dag().edges)): score for score in scores if (score.d, score.K) == least}.values()
    assert len({frozenset(map(frozenset, score.dag().edges)) for score in tied}) > 1
    assert ((result.d, result.K), result.optimal.K, result.order[: len(first)]) == (least, True, list(first))
    assert divergence(result) == pytest.approx(min(map(divergence, tied)), abs=1e-6)


def test_the_tie_break_can_be_turned_off():
    graph = graph_of_ising(GLASS.model, tuple(range(1, 26)))

    def order(source, seed=0, **options):
        return orderopt.find_order(source, steps=4_000_000, seed=seed, **options).order

    assert order(graph, tie_break=False) == order(GLASS.graph)
    # With any one seed, the first order found may be the one that fits best.
    assert any(order(graph, seed) != order(GLASS.graph, seed) for seed in range(4))


@pytest.mark.parametrize(("size", "options", "cause"), [(22, {}, "d = 21"), (15, {"steps": 1000}, "--time-limit")])
def test_a_note_says_why_ties_were_not_broken(size, options, cause):
    graph = nx.complete_graph(size)
    nx.set_edge_attributes(graph, 0.1, "coupling")
    (note,) = orderopt.find_order(graph, **options).notes
    assert "ties in (d, K) were not broken" in note
    assert cause in note


@pytest.mark.parametrize("rows", [[[1] * 9], [[1] * 9, [-1] * 9]])
def test_frozen_samples_do_no_harm(rows):
    result = orderopt.find_order("grid:3", samples=rows * 5, l1=0.0, steps=2_000_000)
    assert (result.d, result.K, sorted(result.order)) == (3, 2, list(range(1, 10)))
