import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice, fit_distribution
from orderopt.api.results import tree_of
from orderopt.core.ordering.criterion import Width
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import graph_of_ising
from orderopt.fitting.scored.near import WINDOW, NearLoss
from orderopt.fitting.scored.sources import ModelSource
from orderopt.fitting.scored.tables import SampleTables
from orderopt.fitting.scored.walk import LossAnnealer
from orderopt.solvers.prepare.prefix import NO_NODES, Prefix
from orderopt.support.budget import Budget

GLASS = Lattice(12, "glass", 1)
GRAPH = GLASS.model.graph
RASTER = eliminate(GRAPH, np.arange(GRAPH.n))


def linear_kl(tree):
    return GLASS.kl(fit_distribution(GLASS.model, tree, 2, 0.0))


def annealer(loss):
    return LossAnnealer(loss, GRAPH, Prefix(GRAPH, NO_NODES), Width(12, GRAPH.n), np.random.default_rng(0))


def test_the_window_holds_the_parents_that_are_nearest_through_later_nodes():
    walk = annealer(NearLoss(SampleTables(GLASS.draw(100), np.inf), 2, 0.01))
    walk.score(RASTER, Budget())
    lattice = nx.DiGraph(nx.Graph(GRAPH.edges().tolist()))
    for node, parents in enumerate(RASTER.parents):
        onward = lattice.edge_subgraph(edge for edge in lattice.edges if edge[0] >= node)
        distances = nx.shortest_path_length(onward, node)
        seen = sorted(distances[parent] for parent in walk._bag(node)[:-1].tolist())
        assert seen == sorted(distances[parent] for parent in parents.tolist())[:WINDOW]


def test_the_running_score_and_the_misfit_are_right():
    loss = NearLoss(SampleTables(GLASS.draw(60_000), np.inf, reads=10**9), 2, 0.0)
    score, tree = annealer(loss).anneal(RASTER, 3e-4, 3e-5, Budget(steps=2_000_000))
    assert score == pytest.approx(annealer(loss).score(tree, Budget()), abs=1e-4)
    assert annealer(loss.misfit()).score(RASTER, Budget()) == pytest.approx(linear_kl(RASTER), rel=0.3)


@pytest.mark.parametrize("on_model", [False, True])
def test_a_wide_glass_gets_a_better_order_than_the_raster(on_model):
    with_model = graph_of_ising(GLASS.model, tuple(range(1, GRAPH.n + 1)))
    graph, samples = (with_model, None) if on_model else (GLASS.graph, GLASS.draw(40_000))
    result = orderopt.find_order(graph, objective="fit", samples=samples, model_order=2, steps=30_000_000)
    assert (result.d, result.notes) == (12, ())
    assert linear_kl(tree_of(result)) < 0.75 * linear_kl(RASTER)


def test_a_lattice_far_too_wide_for_tables_is_searched_and_keeps_its_prefix():
    options = {"couplings": "glass", "objective": "fit", "first": [100, 7], "steps": 3_000_000}
    result = orderopt.find_order("cubic:6", **options)
    assert (result.order[:2], result.notes) == ([100, 7], ())
    assert 18 < result.d <= result.baselines["dk"].d


def test_the_default_gives_no_figure_for_a_gain_on_the_nearest_parents():
    with_model = graph_of_ising(GLASS.model, tuple(range(1, GRAPH.n + 1)))
    result = orderopt.find_order(with_model, model_order=2, steps=50_000_000)
    assert linear_kl(tree_of(result)) < linear_kl(tree_of(result.baselines["dk"]))
    assert (result.objective, result.divergence_ratio) == ("fit", None)
    assert "its estimated loss is lower than dk's" in " ".join(str(result).split())


def test_annealed_draws_have_the_correlations_of_the_model():
    small = Lattice(4, "uniform-glass", 1)
    drawn = ModelSource(small.model, 1).samples(30_000, np.random.default_rng(0), Budget())
    exact = small.draw(200_000)
    products = [(rows.T * data.frequencies) @ rows for data in (drawn, exact) for rows in [data.to_array()]]
    assert drawn.reads >= 30_000
    assert np.abs(products[0] - products[1]).max() < 0.03
