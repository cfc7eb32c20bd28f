"""What `fit` makes of a graph and an order, and what its model reports."""

import pickle

import networkx as nx
import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice

GLASS = Lattice(4, "glass")
SAMPLES = GLASS.draw(5000)


def chain(rows, spins=5, seed=0):
    return np.cumprod(np.random.default_rng(seed).choice([1, -1], (rows, spins), p=[0.8, 0.2]), axis=1)


@pytest.mark.parametrize("graph", [None, GLASS.graph])
def test_an_order_binds_the_default_route_and_is_not_paid_for_with_polynomials(graph):
    order = orderopt.score_order(GLASS.graph, "checkerboard").order
    samples = GLASS.draw(50_000)
    model, full = (orderopt.fit(samples, graph, order, conditionals=route) for route in (None, "full"))
    assert [model.labels[node] for node in model.order] == list(order)
    assert GLASS.kl(model) < GLASS.kl(full) / 10


@pytest.mark.parametrize("graph", [nx.path_graph(range(1, 17)), nx.empty_graph(range(1, 17)), nx.complete_graph(16)])
def test_a_wrong_graph_costs_nothing(graph):
    assert GLASS.kl(orderopt.fit(SAMPLES, graph)) < 1.2 * GLASS.kl(orderopt.fit(SAMPLES))


def test_the_right_graph_helps_where_the_reads_are_few():
    few = [GLASS.draw(reads) for reads in (200, 250, 300)]
    with_graph, alone = (sum(GLASS.kl(orderopt.fit(each, graph)) for each in few) for graph in (GLASS.graph, None))
    assert with_graph < 0.8 * alone


def test_a_graph_serves_more_spins_than_terms_are_selected_for():
    model = orderopt.fit(chain(300, 4100), nx.path_graph(4100), "sequential")
    assert model.report.tried[0]["about"].startswith("skipped")
    assert -model.report.nll_train / 4100 == pytest.approx(0.8 * np.log(0.8) + 0.2 * np.log(0.2), abs=0.01)


def test_a_threshold_learns_a_graph_or_thins_a_copy_of_the_given_one():
    graph = nx.path_graph(5)
    nx.set_edge_attributes(graph, {(0, 1): 1.0, (1, 2): 0.1, (2, 3): 1.0, (3, 4): 1.0}, "coupling")
    assert sum(map(len, orderopt.fit(chain(500), graph, threshold=0.5, conditionals="full").parents)) == 3
    assert graph.number_of_edges() == 4
    assert orderopt.fit(chain(500), threshold=5, conditionals="full").report.d == 0


def test_a_long_product_is_found_among_many_spins():
    rows = np.where(np.random.default_rng(0).random((4000, 200)) < 0.7, 1, -1)
    rows[:, -1] = np.where((rows[:, :5] > 0).all(axis=1), 1, -rows[:, -1])
    assert max(map(len, orderopt.fit(rows, order=range(1, 201), conditionals="selected").terms[-1])) == 5


def test_the_report_agrees_with_plain_arithmetic():
    train, valid = chain(2000), chain(1000, seed=1)
    model = orderopt.fit(train, "grid:1x5", "sequential", valid=valid, model_order=1)
    report = model.report
    assert [report.nll_train, report.nll_valid] == pytest.approx([-model.log_prob(x).mean() for x in (train, valid)])
    worst = report.correlations["worst"]
    left, right = (valid[:, label - 1] for label in worst["variables"])
    assert worst["data"] == pytest.approx(np.cov(left, right, ddof=0)[0, 1], abs=1e-5)
    assert (report.correlations["compared"], worst["model"]) == (15, pytest.approx(0, abs=0.04))


def test_a_pickle_has_the_report_and_none_of_the_rows():
    model = orderopt.fit(np.random.default_rng(0).choice([-1, 1], (20_000, 24)), nx.empty_graph(24), model_order=1)
    stored = pickle.dumps(model)
    assert len(stored) < 20_000
    assert str(pickle.loads(stored)) == str(model)


def test_results_show_as_tables_and_figures():
    for result in orderopt.fit(chain(300)), orderopt.learn_ising(chain(300)):
        assert "<table" in result._repr_html_()
        assert len(result.plot().axes) >= 2
    assert orderopt.fit(chain(10)).plot().axes[0].get_xlabel() == "training reads"


def test_each_line_of_progress_is_new():
    lines = []
    orderopt.fit(SAMPLES, conditionals="selected", progress=lines.append)
    assert 10 < len(lines) == len(set(lines)) < 200
