import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice
from orderopt.api.comparison import mean_loss
from orderopt.models.autoregressive import conditionals_of
from orderopt.ordering.elimination import eliminate
from orderopt.solvers.budget import Budget
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.scored.fitting import ScoreSearch
from orderopt.solvers.scored.local_scores import HeldOutLoss, ModelTables, SampleTables

GLASS = Lattice(5, "glass", 1)


def kl(order, samples):
    return GLASS.kl(orderopt.fit(samples, GLASS.graph, order, model_order=2, l1=0.001))


@pytest.mark.parametrize("on_model", [False, True])
def test_the_fit_order_beats_every_baseline_on_a_glass(on_model):
    samples = GLASS.draw(100_000)
    graph, data = (GLASS.model.to_networkx(tuple(range(1, 26))), None) if on_model else (GLASS.graph, samples)
    result = orderopt.find_order(graph, objective="fit", samples=data, model_order=2, l1=0.001, steps=15_000_000)
    assert result.d == result.baselines["dk"].d == 5
    assert kl(result, samples) < 0.7 * min(kl(order, samples) for order in result.baselines.values())


@pytest.mark.parametrize("on_model", [False, True])
def test_the_running_score_is_that_of_the_model_really_fitted(on_model):
    samples, graph = GLASS.draw(1_000_000), GLASS.model.graph
    tables = ModelTables(GLASS.model, samples.reads) if on_model else SampleTables(samples)
    search = ScoreSearch(HeldOutLoss(tables, 2, 0.001), Prefix(graph, np.zeros(0, int)), 6, np.random.default_rng(0))
    score, tree = search.anneal(eliminate(graph, np.arange(25)), Budget(steps=2_000_000))
    model = orderopt.fit(samples, GLASS.graph, tree.order + 1, model_order=2, l1=0.001)
    if on_model:
        fresh = ScoreSearch(HeldOutLoss(tables, 2, 0.001), Prefix(graph, np.zeros(0, int)), 6, np.random.default_rng(0))
        assert score == pytest.approx(fresh.anneal(tree, Budget(steps=0))[0], abs=1e-4)
    assert score == pytest.approx(mean_loss(conditionals_of(model), samples), abs=0.01 if on_model else 3e-4)


def test_fit_keeps_the_prefix_and_the_cap_on_d():
    options = {"objective": "fit", "samples": GLASS.draw(5000), "steps": 2_000_000}
    result = orderopt.find_order(GLASS.graph, first=[25, 1], max_d=7, **options)
    assert (result.order[:2], result.d <= 7) == ([25, 1], True)
    with pytest.raises(orderopt.InputError, match="max-d is 3"):
        orderopt.find_order(GLASS.graph, max_d=3, **options)


def test_dense_data_says_what_to_change():
    with pytest.raises(orderopt.InputError, match="higher --threshold"):
        orderopt.find_order(nx.complete_graph(25), objective="fit", samples=GLASS.draw(100))


def test_the_tie_break_puts_strong_pairs_early_and_keeps_the_histogram():
    graph = nx.complete_graph(6)
    nx.set_edge_attributes(graph, 0.1, "coupling")
    graph.edges[2, 4]["coupling"] = 2.0
    assert set(orderopt.find_order(graph).order[:2]) == {2, 4}
    assert (
        orderopt.find_order(GLASS.graph, samples=GLASS.draw(1000)).histogram
        == orderopt.find_order(GLASS.graph).histogram
    )
