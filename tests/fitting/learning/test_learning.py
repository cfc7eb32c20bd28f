from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import orderopt
from evaluation.dwave_model import learn_as_the_authors
from evaluation.fitted import Lattice
from orderopt.core.conditionals import draw_samples
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import eliminate
from orderopt.exact.spins import exact_conditionals
from orderopt.fitting.learning import grise, newton
from orderopt.fitting.learning.rise import choose_threshold

PAIR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
PAIR_COUNTS = [4, 4, 1, 1]


def coins(rows, spins, seed=0, up=0.5):
    return np.where(np.random.default_rng(seed).random((rows, spins)) < up, 1, -1)


@pytest.mark.parametrize("name", "ab")
def test_rise_gives_the_published_matrices(shared, name):
    learned = orderopt.learn_ising(orderopt.read_samples(shared / "rise" / f"{name}_samples.csv"))
    assert learned.couplings == pytest.approx(
        np.loadtxt(shared / "rise" / f"{name}_RISE_learned.csv", delimiter=","), abs=1e-5
    )


def test_the_dwave_data_gives_the_built_in_model_and_the_reference_likelihoods(shared):
    samples, built_in = orderopt.read_samples(shared / "dwave" / "dwave_samples.zip"), orderopt.read_graph("dwave")
    assert repr(samples) == "histogram, 252,310 rows, 500,000 reads, 62 spins, ±1"
    learned = learn_as_the_authors(samples).graph
    assert learned.number_of_edges() == 142
    assert nx.get_edge_attributes(learned, "coupling") == pytest.approx(
        nx.get_edge_attributes(built_in, "coupling"), abs=1e-5
    )
    orders = {"sequential": "sequential", "cross": "cross", "found": orderopt.find_order(built_in, samples=samples)}
    results = orderopt.compare(built_in, orders, samples, l1=0.001, count=1_000_000).orders
    assert [results[name].nll_train for name in ("sequential", "cross")] == pytest.approx([13.1147, 13.1235], abs=0.001)
    assert results["found"].epsilon < min(results["sequential"].epsilon, results["cross"].epsilon)


@pytest.mark.parametrize("rows", [PAIR, (PAIR + 1) // 2, (PAIR > 0).astype(np.uint8), PAIR > 0])
def test_two_spins_in_any_coding(rows):
    samples = orderopt.as_samples(rows, PAIR_COUNTS)
    assert orderopt.learn_ising(samples, penalty=0).couplings[0, 1] == pytest.approx(np.log(2))
    model = orderopt.fit(samples, nx.path_graph(2), [0, 1], l1=0)
    assert model.coefficients[1] == pytest.approx([0, np.log(2)], abs=1e-7)
    drawn = model.sample(100, seed=0)
    assert (set(drawn.ravel()), drawn.dtype == bool) == (set(rows.ravel()), rows.dtype == bool)


@pytest.mark.parametrize("strength", [0.2, 1.0])
def test_the_default_threshold_recovers_a_lattice(strength):
    lattice = Lattice(5, "glass")
    model = IsingModel(lattice.model.fields, lattice.model.edges, strength * lattice.model.couplings)
    samples = draw_samples(
        exact_conditionals(model, eliminate(model.graph, np.arange(25)))[0], 250_000, np.random.default_rng(0)
    )
    assert nx.utils.edges_equal(orderopt.learn_ising(samples).graph.edges, lattice.graph.edges)


def test_a_lone_estimate_just_above_the_noise_is_no_edge():
    noise, edges = [0.01, 0.017, 0.04], [0.93, 0.95, 1.0]
    assert max(noise) < choose_threshold(np.array(noise + edges), noise=0.035) < min(edges)


def test_learning_warns_only_when_the_reads_cannot_resolve_the_graph(recwarn):
    orderopt.learn_ising(Lattice(5, "glass").draw(20_000))
    orderopt.learn_ising(coins(2000, 25, 0))
    assert not recwarn
    cold = Lattice(5, "ferromagnet")
    with pytest.warns(UserWarning, match="2,000 reads do not separate"):
        learned = orderopt.learn_ising(cold.draw(2000))
    assert sum(not learned.graph.has_edge(*edge) for edge in cold.graph.edges) >= 10


@given(st.sampled_from([2, 5, 19, 23]), st.integers(1, 3), st.sampled_from([0, 1e-3, 0.05]), st.integers(0, 99))
def test_grise_meets_its_optimality_conditions(spins, model_order, l1, seed):
    """On tables, with 19 spins on rows, and with 23 on a working set."""
    rows = coins(1500, spins, seed, up=0.7)
    rows[:, -1] *= rows[:, 0] * rows[:, spins // 2 - 1]
    coefficients = orderopt.fit(
        rows, nx.complete_graph(spins), range(spins), model_order=model_order, l1=l1
    ).coefficients[-1]
    terms = [term for size in range(model_order) for term in combinations(range(spins - 1), size)]
    features = np.column_stack([rows[:, [*term, -1]].prod(axis=1) for term in terms])
    gradient = -np.exp(-features @ coefficients) @ features / len(rows)
    assert np.abs(gradient + l1 * np.sign(coefficients))[coefficients != 0].max(initial=0) < 1e-5
    assert np.abs(gradient).max() < l1 + 1e-5


def test_a_wide_model_samples_what_it_scores():
    rows = coins(4000, 19)
    rows[:, -1] = rows[:, 0] * rows[:, 1] * coins(4000, 1, 1, up=0.9)[:, 0]
    model = orderopt.fit(rows, nx.complete_graph(19), range(19), conditionals="full")
    drawn = model.sample(20_000, seed=0)
    assert drawn[:, [0, 1, -1]].prod(axis=1).mean() == pytest.approx(0.8, abs=0.04)
    assert model.log_prob(drawn).mean() == pytest.approx(model.log_prob(rows).mean(), abs=0.1)


def test_constant_columns_and_unseen_patterns_stay_finite():
    samples = orderopt.as_samples([[1, 1, 1], [1, -1, -1]], labels=["stuck", "b", "c"])
    with pytest.warns(UserWarning, match="'stuck'"):
        model = orderopt.fit(samples, nx.complete_graph(samples.labels), samples.labels, l1=0)
    with pytest.warns(UserWarning, match="'stuck'"):
        assert np.isfinite(orderopt.learn_ising(samples).estimates).all()
    assert np.isfinite(model.log_prob([[-1, 1, -1]])).all()


def test_a_fit_that_stops_early_warns(monkeypatch):
    monkeypatch.setattr(grise, "minimise", lambda *given: newton.minimise(*given)._replace(converged=False))
    with pytest.warns(orderopt.ConvergenceWarning):
        orderopt.fit(orderopt.as_samples(PAIR, PAIR_COUNTS), nx.path_graph(2), [0, 1], conditionals="full")


def test_columns_are_matched_by_name_and_come_back_as_they_came():
    rows = coins(4000, 3)
    rows[:, 0] = rows[:, 2] * coins(4000, 1, 1, up=0.95)[:, 0]
    rows[:, 1] = coins(4000, 1, 2, up=0.9)[:, 0]
    graph = nx.Graph([("b", "c")])
    graph.add_node("a")
    model = orderopt.fit(orderopt.as_samples(rows, labels="bac"), graph, "sequential")
    drawn = model.sample(20_000, seed=0)
    assert model.labels == ("b", "a", "c")
    assert [drawn[:, 1].mean(), (drawn[:, 0] * drawn[:, 2]).mean()] == pytest.approx([0.8, 0.9], abs=0.04)
    assert model.log_prob(orderopt.as_samples(rows[:, [1, 2, 0]], labels="acb")) == pytest.approx(model.log_prob(rows))


def test_an_independent_column_is_still_sampled():
    rows = coins(5000, 3)
    rows[:, 1] = rows[:, 0] * coins(5000, 1, 1, up=0.9)[:, 0]
    graph = orderopt.learn_ising(rows).graph
    assert list(graph.edges) == [(1, 2)]
    assert orderopt.fit(rows, graph, orderopt.find_order(graph)).sample(1000, seed=0).std(axis=0) == pytest.approx(
        1, abs=0.02
    )


def test_leading_variables_can_be_given():
    model = orderopt.fit(orderopt.as_samples(PAIR, PAIR_COUNTS), nx.path_graph(2), [1, 0], l1=0)
    assert model.sample(50_000, seed=0, given={1: -1}).mean(axis=0) == pytest.approx([-0.6, -1], abs=0.02)


def test_a_histogram_is_split_by_reads():
    train, test = orderopt.as_samples(PAIR, [40_000, 40_000, 10_000, 10_000]).split(0.2)
    assert train.reads + test.reads == 100_000
    assert test.counts / (train.counts + test.counts) == pytest.approx(0.2, abs=0.02)


def test_what_cannot_fit_is_refused():
    with pytest.raises(orderopt.InputError, match="too wide to fit"):
        orderopt.fit(coins(50, 40), nx.complete_graph(40), range(40), model_order=6)
