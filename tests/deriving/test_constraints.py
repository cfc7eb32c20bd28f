"""Penalty models: finding their constraints, and the moves that keep them."""

import networkx as nx
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare

from evaluation.energies import penalties
from orderopt.core.ising import IsingModel, paper_model
from orderopt.core.words import to_columns, to_words
from orderopt.deriving.constraints.finding import find_constraints, other_couplings, weight_matrix
from orderopt.deriving.moves import metropolis_for
from orderopt.files.objects.models import index_graph, ising_of
from tests.oracles import enumerate_ising


def shuffled(model):
    return ising_of(model.graph(np.random.default_rng(0)))


def penalised(weights, targets, penalty, seed=0, noise=0.3):
    """Under a dense objective."""
    n = np.shape(weights)[1]
    objective = np.triu(np.random.default_rng(seed).normal(0, noise, (n, n)))
    return shuffled(penalties.enumerated(objective, np.array(weights), np.array(targets), penalty, beta=1))


def assignment(size, penalty):
    return penalised(penalties.rows_and_columns(size), np.ones(2 * size), penalty)


# The constraints of an exact cover share pairs, so the couplings do not tell them apart.
@pytest.mark.parametrize("kind", [kind for kind in penalties.KINDS if kind != "exact cover"])
def test_the_constraints_are_found_and_leave_the_objective(kind):
    model = penalties.KINDS[kind](np.random.default_rng(1))
    ising = shuffled(model)
    found = find_constraints(ising)
    assert sorted(len(each.spins) for each in found) == sorted(np.count_nonzero(model.weights, axis=1))
    rest = other_couplings(ising, found)
    assert rest.nnz <= 2 * np.count_nonzero(np.triu(model.objective, 1))
    assert abs(rest).max() <= np.abs(model.objective).max()


@pytest.mark.parametrize("noise", [0, 0.3])
def test_signed_weights_with_no_slack_bits_come_back_whole(noise):
    weights = [3, -5, 7, 9, 11, -13, 15, 17, 19, 21, 23, -25, 27, 29]
    ising = penalised([weights], [40], 5, noise=noise)
    found = weight_matrix(find_constraints(ising), ising.n).toarray()
    assert sorted(np.abs(found.ravel())) == sorted(np.abs(weights))


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_count_is_told_from_a_budget_over_the_same_spins(noise):
    prices = np.random.default_rng(0).integers(1, 9, 20)
    ising = penalised([np.ones(20), prices], [5, 22], 10, noise=noise)
    count, budget = find_constraints(ising)
    assert count.is_count
    assert sorted(budget.weights) == sorted(prices)
    assert [count.strength, budget.strength] == pytest.approx([5, 5], rel=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_large_weights_come_back_whole_under_a_sparse_objective(seed):
    rng = np.random.default_rng(seed)
    weights = np.append(1, rng.integers(2, 1000, 19))
    objective = np.diag(rng.normal(size=20)) + np.diag(rng.normal(size=19), 1)
    (found,) = find_constraints(shuffled(penalties.enumerated(objective, weights[None], np.array([3000]), 10, beta=1)))
    assert sorted(found.weights) == sorted(weights)


@pytest.mark.parametrize("family", ["glass", "uniform-glass", "ferromagnet"])
@pytest.mark.parametrize("field", [0, 1])
@pytest.mark.parametrize(
    "graph", [nx.complete_graph(40), nx.triangular_lattice_graph(12, 12), nx.random_regular_graph(8, 100, seed=0)]
)
def test_a_glass_has_no_constraints(graph, family, field):
    assert not find_constraints(paper_model(index_graph(graph)[0], family, np.random.default_rng(0), field))


def codes(words):
    return (1 << np.arange(len(words))[::-1]) @ to_columns(words)


@pytest.mark.parametrize("ising", [assignment(3, 3), penalised(np.kron(np.eye(2), np.ones(4)), [1, 1], 3)])
@pytest.mark.parametrize("shift", [0, 0.5])
def test_exchanges_keep_the_boltzmann_distribution(ising, shift):
    rng = np.random.default_rng(0)
    spins, probabilities, _ = enumerate_ising(ising)
    extra = shift * rng.normal(size=ising.n)
    expected = softmax(0.3 * (np.log(probabilities) + spins @ extra))
    metropolis = metropolis_for(ising)
    words = to_words(spins[rng.choice(len(spins), 2**16, p=expected)].T < 0)
    before = codes(words)
    for _ in range(5):
        metropolis.exchange(words, 0.3, 2, rng, extra)
    assert (codes(words) != before).mean() > 0.5
    metropolis.sweep_within_valleys(words, 0.3, 2, rng, extra)
    bins = np.where(expected > 2e-4, np.arange(len(spins)), expected.argmin())
    counts, means = np.bincount(bins[codes(words)], minlength=len(bins)), np.bincount(bins, 2**16 * expected, len(bins))
    assert chisquare(counts[means > 0], means[means > 0]).pvalue > 1e-3


def test_sweeps_pass_between_the_permutations_under_a_hard_penalty():
    ising, rng = assignment(3, 30), np.random.default_rng(0)
    spins, probabilities, _ = enumerate_ising(ising)
    feasible = np.argsort(-probabilities)[:6]
    words = to_words(np.repeat(spins[feasible[:1]], 2**14, axis=0).T < 0)
    metropolis_for(ising).sweep(words, 1.0, 20, rng)
    counts = np.bincount(codes(words), minlength=len(spins))[feasible]
    assert chisquare(counts, 2**14 * probabilities[feasible]).pvalue > 1e-3


@pytest.mark.parametrize("most", [1, 30])
def test_a_constraint_with_more_spins_than_judges_is_found_under_a_dense_objective(most):
    rng = np.random.default_rng(0)
    weights, edges = rng.integers(1, most + 1, 400), np.column_stack(np.triu_indices(400, 1))
    couplings = rng.normal(0, 0.2, len(edges)) - weights[edges].prod(axis=1)
    (found,) = find_constraints(IsingModel(np.zeros(400), edges, couplings))
    assert found.weights.tolist() == weights.tolist()
    assert found.strength == pytest.approx(1, abs=0.01)
