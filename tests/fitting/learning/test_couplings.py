from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize

import orderopt
from orderopt.core.conditionals import draw_samples
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import eliminate
from orderopt.exact.spins import exact_conditionals
from orderopt.files.objects.models import ising_of
from orderopt.fitting.learning import rise
from orderopt.fitting.learning.ising_selection import supported_model
from orderopt.support.budget import Budget


def glass(side, strength, reads, fields=0.0):
    graph = orderopt.read_graph(f"grid:{side}")
    nx.set_edge_attributes(graph, 0.0, "coupling")
    model = ising_of(graph)
    rng = np.random.default_rng(side)
    model = IsingModel(model.fields + fields, model.edges, strength * rng.choice([-1, 1], len(model.edges)))
    return model, draw_samples(exact_conditionals(model, eliminate(model.graph, np.arange(model.n)))[0], reads, rng)


@pytest.mark.parametrize("spins", [4, 14])
def test_refitted_couplings_maximise_the_pseudo_likelihood(spins):
    """On tables, and with 14 spins on rows."""
    rng = np.random.default_rng(0)
    rows = np.where(rng.normal(size=(800, spins)) + rng.normal(0.3, 0.7, (800, 1)) > 0, 1, -1)
    upper = np.triu_indices(spins)

    def loss(values):
        matrix = np.zeros((spins, spins))
        matrix[upper] = values
        couplings = np.triu(matrix, 1)
        return np.logaddexp(0, -2 * rows * (rows @ (couplings + couplings.T) + matrix.diagonal())).mean(axis=0).sum()

    refitted = orderopt.learn_ising(rows, penalty=0).refitted[upper]
    assert minimize(loss, refitted, options={"maxiter": 3}).fun > loss(refitted) - 1e-6


def test_exact_probabilities_give_back_the_couplings():
    states = np.array(list(product([1, -1], repeat=4)))
    truth = np.array([[0.3, 0.8, 0, 0], [0.8, 0, -0.5, 0], [0, -0.5, 0, 1.1], [0, 0, 1.1, -0.2]])
    energies = np.einsum("ri,ij,rj->r", states, np.triu(truth, 1), states) + states @ truth.diagonal()
    learned = orderopt.learn_ising(orderopt.as_samples(states, np.exp(energies)), threshold=0.1)
    assert learned.refitted == pytest.approx(truth, abs=1e-3)


def test_a_near_copy_does_not_hide_the_other_edges():
    model, samples = glass(3, 0.25, 20_000)
    rows = samples.to_array()
    copy = rows[:, 0] * np.where(np.random.default_rng(0).random(len(rows)) < 0.002, -1, 1)
    graph = orderopt.learn_ising(orderopt.as_samples(np.column_stack([rows, copy]), samples.counts)).graph
    assert graph.has_edge(1, 10)
    assert all(graph.has_edge(u + 1, v + 1) for u, v in model.edges if 0 not in (u, v))


def test_screening_finds_the_same_graph_and_nearly_the_same_couplings():
    _, samples = glass(6, 0.5, 10_000, fields=0.1)
    unscreened, screened = orderopt.learn_ising(samples), rise.ising_above(*rise.quick_rise(samples, Budget()))
    assert nx.utils.edges_equal(map(tuple, (screened.edges + 1).tolist()), orderopt.read_graph("grid:6").edges)
    assert screened.matrix.toarray() + np.diag(screened.fields) == pytest.approx(unscreened.couplings, abs=0.03)


def test_only_the_fields_that_exist_are_kept():
    model, samples = glass(4, 0.5, 10_000, fields=0.4 * (np.arange(16) == 5))
    found = supported_model(samples, rise.quick_rise(samples, Budget()), Budget())
    assert np.flatnonzero(found.fields).tolist() == [5]
    assert found.matrix.toarray() == pytest.approx(model.matrix.toarray(), abs=0.06)
