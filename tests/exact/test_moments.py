import dimod
import numpy as np
import pytest
from dwave.samplers import TreeDecompositionSampler
from hypothesis import given

import orderopt
from evaluation.fitted import Lattice, fit_distribution
from evaluation.gibbs import gibbs
from orderopt.core.conditionals import TableConditional, draw_samples
from orderopt.core.ising import IsingModel, paper_model
from orderopt.core.moments import epsilon, moments_of
from orderopt.core.ordering.elimination import eliminate
from orderopt.exact.moments import exact_kl, exact_moments
from orderopt.exact.spins import exact_conditionals
from orderopt.files.objects.models import index_graph
from tests.oracles import enumerate_ising, ordered_graphs


def glass(graph):
    return paper_model(index_graph(graph)[0], "uniform-glass", np.random.default_rng(len(graph.edges)), field=0.5)


def assert_moments(found, spins, weights, tolerance=1e-10):
    means = weights @ spins
    assert found.means == pytest.approx(means, abs=tolerance)
    assert found.covariance == pytest.approx((spins.T * weights) @ spins - np.outer(means, means), abs=tolerance)


@given(ordered_graphs(8))
def test_log_z_moments_and_kl_match_enumeration(case):
    graph, order = case
    model = glass(graph)
    spins, probabilities, log_z = enumerate_ising(model)
    conditionals, found_log_z = exact_conditionals(model, eliminate(model.graph, np.array(order)))
    assert found_log_z == pytest.approx(log_z)
    assert_moments(exact_moments(conditionals), spins, probabilities)

    # A model on another graph, as a mislearned one would be.
    other = graph.copy()
    other.remove_edges_from(list(graph.edges)[:2])
    other.add_edge(order[0], order[-1])
    fitted = orderopt.fit(orderopt.as_samples(spins, np.ceil(1000 * probabilities)), other, order, model_order=2)
    log_q = fitted.log_prob(spins)
    assert np.exp(log_q).sum() == pytest.approx(1)
    assert_moments(exact_moments(fitted.conditionals), spins, np.exp(log_q))
    assert exact_kl(model, fitted.conditionals) == pytest.approx(
        probabilities @ (np.log(probabilities) - log_q), abs=1e-10
    )


@given(ordered_graphs(6))
def test_a_full_order_fit_to_the_distribution_is_the_distribution(case):
    model = glass(case[0])
    fitted = fit_distribution(model, eliminate(model.graph, np.array(case[1])), model.n, 0)
    assert exact_kl(model, fitted.conditionals) == pytest.approx(0, abs=1e-7)


def test_a_large_lattice_matches_dwave_samplers():
    model = glass(orderopt.read_graph("grid:10"))
    couplings = {tuple(edge): -value for edge, value in zip(model.edges.tolist(), model.couplings, strict=True)}
    energies = dimod.BinaryQuadraticModel.from_ising(dict(enumerate(-model.fields)), couplings)
    peer = TreeDecompositionSampler().sample(energies, beta=1.0, elimination_order=list(range(100))).info
    conditionals, log_z = exact_conditionals(model, eliminate(model.graph, np.arange(100)))
    means, covariance = exact_moments(conditionals)
    assert log_z == pytest.approx(peer["log_partition_function"])
    assert means == pytest.approx([2 * peer["variable_marginals"][node] - 1 for node in range(100)])
    for (u, v), table in peer["interaction_marginals"].items():
        assert covariance[u, v] + means[u] * means[v] == pytest.approx(sum(a * b * p for (a, b), p in table.items()))
    # KL from the uniform model is N ln 2 less the entropy, which log Z and the moments give.
    uniform = exact_conditionals(
        IsingModel(0 * model.fields, model.edges, 0 * model.couplings), eliminate(model.graph, np.arange(100))
    )[0]
    mean_exponent = model.fields @ means + model.couplings @ (covariance + np.outer(means, means))[tuple(model.edges.T)]
    assert exact_kl(model, uniform) == pytest.approx(100 * np.log(2) - peer["log_partition_function"] + mean_exponent)


def test_exact_samples_have_the_right_frequencies():
    model = glass(orderopt.read_graph("grid:2x3"))
    spins, probabilities, _ = enumerate_ising(model)
    samples = draw_samples(
        exact_conditionals(model, eliminate(model.graph, np.arange(6)))[0], 400_000, np.random.default_rng(0)
    )
    frequency = dict(zip(map(tuple, samples.to_array()), samples.frequencies, strict=True))
    errors = np.array([frequency.get(tuple(row), 0) for row in spins]) - probabilities
    assert 400_000 * (errors**2 / probabilities).sum() < 110  # χ² with 63 degrees of freedom
    assert_moments(moments_of(samples.blocks()), samples.to_array().astype(float), samples.frequencies)


def test_gibbs_matches_exact_moments_and_warns_when_stuck():
    lattice = Lattice(5, "ferromagnet")
    run = gibbs(lattice.model, 100_000, np.random.default_rng(0))
    assert run.r_hat < 1.01
    assert epsilon(moments_of(run.samples.blocks()), lattice.moments) < 0.25
    frozen = IsingModel(np.full(25, 0.2), lattice.model.edges, 3 * lattice.model.couplings)
    with pytest.warns(orderopt.ConvergenceWarning):
        gibbs(frozen, 1000, np.random.default_rng(0))


@given(ordered_graphs(7))
def test_moments_and_kl_are_right_for_parents_that_no_elimination_tree_has(case):
    graph, order = case
    rng, truth = np.random.default_rng(len(graph.edges)), glass(graph)
    spins, probabilities, _ = enumerate_ising(truth)
    conditionals, log_q = [], 0
    for place, node in enumerate(order):
        parents = rng.permutation(np.array(order[:place], np.int64))[: rng.integers(3)]
        fields = rng.normal(size=1 << len(parents))
        conditionals.append(TableConditional(node, parents, fields))
        log_q -= np.logaddexp(0, -2 * spins[:, node] * fields[(spins[:, parents] < 0) @ 2 ** np.arange(len(parents))])
    assert_moments(exact_moments(conditionals), spins, np.exp(log_q))
    assert exact_kl(truth, conditionals) == pytest.approx(probabilities @ (np.log(probabilities) - log_q), abs=1e-10)
