"""Terms of three or more spins, against the enumeration of all states."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

import orderopt
from orderopt.core.conditionals import log_probabilities_at
from orderopt.core.words import to_columns, to_words
from orderopt.deriving.least import least_conditionals, least_draws
from orderopt.deriving.metropolis import Metropolis
from orderopt.deriving.orders import fewest_terms_order
from orderopt.files.objects.carried import Carried, SpinTerm, carry
from orderopt.files.objects.models import graph_of_ising, has_couplings, ising_of


def graph_of(n, terms):
    graph = nx.empty_graph(n)
    graph.add_edges_from(scope for scope, _ in terms if len(scope) == 2)
    carry(graph, Carried(terms=[SpinTerm(scope, coupling) for scope, coupling in terms if len(scope) > 2]))
    nx.set_edge_attributes(graph, {scope: coupling for scope, coupling in terms if len(scope) == 2}, "coupling")
    nx.set_node_attributes(graph, {scope[0]: coupling for scope, coupling in terms if len(scope) == 1}, "field")
    return graph


def random_terms(n, degrees, seed):
    rng = np.random.default_rng(seed)
    scopes = {tuple(sorted(rng.choice(n, degree, replace=False).tolist())) for degree in degrees}
    return [(scope, rng.normal(0, 0.5)) for scope in sorted(scopes)]


def exponents(terms, spins):
    return sum(coupling * spins[:, list(scope)].prod(axis=1) for scope, coupling in terms)


def all_spins(n):
    return np.array(list(product([1, -1], repeat=n)))


MIXED = random_terms(7, [1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 7], seed=0)


def test_the_exponent_holds_every_term_and_survives_networkx():
    ising = ising_of(graph_of(7, MIXED))
    spins = all_spins(7)
    for model in ising, ising.without_zeros(), ising_of(graph_of_ising(ising, tuple("abcdefg"))):
        assert model.scaled(3).exponent.values_at(to_words(spins.T < 0)) == pytest.approx(3 * exponents(MIXED, spins))
        assert model.strength == pytest.approx(sum(abs(coupling) for _, coupling in MIXED))
        assert model.graph.edge_count == 21


def test_terms_over_the_same_spins_add_up():
    graph = graph_of(3, [((0, 1, 2), 1.0), ((2, 0, 1), -1.0)])
    assert has_couplings(graph)
    assert ising_of(graph).without_zeros().graph.edge_count == 0


@pytest.mark.parametrize("degrees", [[2, 2], [2, 4, 6], [4, 3], [1, 4]])
def test_symmetry_is_that_of_the_states(degrees):
    terms = random_terms(6, degrees, seed=1)
    values = exponents(terms, all_spins(6))
    assert ising_of(graph_of(6, terms)).is_symmetric == np.allclose(values, values[::-1])


def test_sweeps_reach_the_boltzmann_distribution():
    rng = np.random.default_rng(0)
    words = np.zeros((7, 256), np.uint64)
    metropolis = Metropolis(ising_of(graph_of(7, MIXED)))
    for _ in range(10):
        metropolis.sweep(words, 0.5, 3, rng)
    counts = np.bincount((1 << np.arange(7)[::-1]) @ to_columns(words), minlength=128)
    assert chisquare(counts, counts.sum() * softmax(0.5 * exponents(MIXED, all_spins(7)))).pvalue > 1e-3


def test_the_least_model_and_its_weights_agree():
    ising, rng = ising_of(graph_of(7, MIXED)), np.random.default_rng(0)
    order = rng.permutation(7)
    drawn = least_draws(ising, 0.7, order, rng)
    spins = 1 - 2 * to_columns(drawn.words).T.astype(int)
    log_probabilities = log_probabilities_at(least_conditionals(ising, 0.7, order), drawn.words)
    assert drawn.log_weights.ravel() == pytest.approx(0.7 * exponents(MIXED, spins) - log_probabilities, abs=1e-6)


def test_a_spin_in_one_term_is_drawn_after_the_rest_of_it():
    """So the least model is exact for a chain of terms, each of which brings a new spin."""
    rng = np.random.default_rng(0)
    names = rng.permutation(40)
    terms = [(tuple(names[[*rng.choice(new, 2, replace=False), new]].tolist()), 1.0) for new in range(10, 40)]
    ising = ising_of(graph_of(40, terms)).without_zeros()
    drawn = least_draws(ising, 0.6, fewest_terms_order(ising), rng)
    assert drawn.log_weights == pytest.approx(40 * np.log(2) + 30 * np.log(np.cosh(0.6)))


@pytest.mark.parametrize(("n", "degrees"), [(12, [1, 2, 3, 4] * 6), (18, [18, 17, 3, 3, 2, 1])])
def test_projection_gives_log_z(n, degrees):
    terms = random_terms(n, degrees, seed=2)
    report = orderopt.derive(graph_of(n, terms), max_terms=32).report
    assert not report.exact
    assert abs(report.log_z - logsumexp(exponents(terms, all_spins(n)))) < 4 * report.log_z_error < 0.02
