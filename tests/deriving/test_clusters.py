"""Models of stiff clusters, against enumeration and against sums over the clusters' magnetisations."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.special import comb, logsumexp

import orderopt
from evaluation.derive.hard_families import linked_cliques
from orderopt.core.conditionals import ClusterConditional
from orderopt.core.words import to_columns, to_words
from orderopt.deriving import derivation, orders
from orderopt.deriving.clusters.flips import ClusterMetropolis, Clusters, find_clusters
from orderopt.deriving.clusters.route import ClusterRoute, cluster_sampler
from orderopt.files.graphs.sources import as_graph
from orderopt.files.objects.models import ising_of
from orderopt.support.budget import Budget, carry_on
from orderopt.support.errors import InputError
from tests.oracles import enumerate_ising


@pytest.fixture(autouse=True)
def _no_search(little_work, monkeypatch):
    monkeypatch.setattr(orders, "narrow_order", lambda graph, *_: np.arange(graph.n))


def cliques(links, size, beta, strength=0.5, seed=0):
    case = linked_cliques(links, size, beta, strength, np.random.default_rng(seed))
    return case, ising_of(as_graph(case.model))


def blocks_of(ising, size):
    """The true clusters, by the size of their couplings."""
    is_inside = np.isclose(np.abs(ising.matrix.toarray()), 2 / size) | np.eye(ising.n, dtype=bool)
    leaders = is_inside.argmax(axis=1)
    signs = np.where(leaders == np.arange(ising.n), 1, np.sign(ising.matrix.toarray()[leaders, np.arange(ising.n)]))
    return Clusters(np.unique(leaders, return_inverse=True)[1], signs)


def assert_within_errors(report, answers):
    for name, value in answers.items():
        assert getattr(report, name) == pytest.approx(value, abs=4 * getattr(report, f"{name}_error")), name


def test_the_sum_over_cliques_agrees_with_enumeration():
    case, ising = cliques(nx.cycle_graph(4), 3, beta=1)
    _, probabilities, log_z = enumerate_ising(ising)
    exponents = np.log(probabilities) + log_z
    mean = probabilities @ exponents
    truth = {"log_z": log_z, "energy": -mean / 12, "heat_capacity": probabilities @ (exponents - mean) ** 2 / 12}
    assert case.answers() == pytest.approx(truth)


def test_the_cliques_are_found_under_their_gauge():
    _, ising = cliques(nx.cycle_graph(8), 20, beta=1, strength=2)
    found, truth = find_clusters(ising, carry_on), blocks_of(ising, 20)
    assert (found.labels == truth.labels).all() and (found.signs == truth.signs).all()


def test_flips_of_clusters_lead_to_the_boltzmann_distribution():
    """No single flip gets out of the first valley."""
    _, ising = cliques(nx.cycle_graph(3), 4, beta=6, strength=0.1)
    spins, probabilities, _ = enumerate_ising(ising.scaled(6))
    metropolis, rng = ClusterMetropolis(ising, blocks_of(ising, 4)), np.random.default_rng(0)
    words = to_words(np.repeat(metropolis.clusters.signs[:, None] < 0, 8192, axis=1))
    for _ in range(60):
        metropolis.sweep(words, 6, 1, rng)
    drawn = 1.0 - 2 * to_columns(words)
    assert drawn @ drawn.T / 8192 == pytest.approx(spins.T * probabilities @ spins, abs=0.05)


@pytest.mark.parametrize("beta", [1, 1e6])
def test_the_weights_are_those_of_the_conditionals(beta):
    """With a loose spin, and with a given one, which calls for resampling."""
    _, ising = cliques(nx.cycle_graph(3), 4, beta)
    clusters, ising, rng = blocks_of(ising, 4), ising.scaled(beta), np.random.default_rng(0)
    clusters.labels[-1] = 3
    sampler = cluster_sampler(ising, clusters, rng, Budget())
    drawn = sampler.draw(groups=1, size=64, rng=rng)
    log_weights = ising.exponent.values_at(drawn.words) - sampler.log_probabilities_at(drawn.words)
    assert drawn.log_weights[0] == pytest.approx(log_weights, abs=1e-4)
    if beta == 1:
        spins, probabilities, log_z = enumerate_ising(ising)
        fixed = {each.node: 1 for each in sampler.conditionals[2:11:2]}
        given = replace(sampler, fixed=fixed).draw(groups=1, size=2**15, rng=rng)
        share = probabilities @ (spins[:, list(fixed)] < 0).all(axis=1)
        assert given.log_means()[0] == pytest.approx(log_z + np.log(share), abs=0.1)


def test_damaged_arrays_are_refused():
    _, ising = cliques(nx.path_graph(2), 4, beta=1)
    conditional = cluster_sampler(ising, blocks_of(ising, 4), np.random.default_rng(0), Budget()).conditionals[5]
    for place in 0, 2:
        parts = conditional.parts()
        parts[place] = parts[place].take(slice(1, None))
        with pytest.raises(InputError, match="damaged"):
            ClusterConditional.of_parts(conditional.node, parts)


@pytest.mark.parametrize(("links", "beta"), [(nx.star_graph(4), 0.8), (nx.grid_2d_graph(3, 2), 30)], ids=str)
def test_merged_cliques_are_right_and_are_stored(links, beta, tmp_path):
    case, _ = cliques(nx.convert_node_labels_to_integers(links), 27, beta)
    derived = orderopt.derive(case.model, beta=beta)
    assert derived.report.converged and derived.report.log_z_error < 0.01
    assert_within_errors(derived.report, case.answers())
    orderopt.write_model(derived, tmp_path / "model.npz")
    rows = derived.sample(50, seed=0, corrected=False)
    assert orderopt.read_model(tmp_path / "model.npz").log_prob(rows) == pytest.approx(derived.log_prob(rows))


def test_a_chain_whose_list_of_valleys_seemed_whole():
    """The truth is a product of transfer matrices."""
    rng = np.random.default_rng(39)
    size, count = rng.choice([28, 34]), rng.choice([6, 12, 20])
    links, fields = rng.normal(size=(2, count)) / 2
    gauge, between = rng.choice([-1, 1], size * count), np.diag(links[:-1], 1) / size**2
    matrix = np.kron(between + between.T + np.eye(count) * 2 / size, np.ones((size, size))) * np.outer(gauge, gauge)
    np.fill_diagonal(matrix, np.repeat(fields, size) / size * gauge)
    means, log_weights = np.linspace(-1, 1, size + 1), np.zeros(size + 1)
    for link, field in zip([0, *links[:-1]], fields, strict=True):
        own = np.log(comb(size, np.arange(size + 1))) + 5 * (size * means**2 - 1 + field * means)
        log_weights = own + logsumexp(log_weights + 5 * link * np.outer(means, means), axis=1)
    report = orderopt.derive(matrix, beta=5).report
    assert report.converged and report.log_z_error < 0.01
    assert_within_errors(report, {"log_z": logsumexp(log_weights) - np.log(size + 1)})


def test_a_list_is_not_trusted_among_many_valleys(monkeypatch):
    """With no clusters found, the valleys that are listed lack most of the weight."""
    monkeypatch.setattr(derivation, "ROUTES", [each for each in derivation.ROUTES if each is not ClusterRoute])
    case, _ = cliques(nx.path_graph(8), 27, beta=5, strength=0.15)
    report = orderopt.derive(case.model, beta=case.beta).report
    assert report.order != "valleys"
    assert_within_errors(report, case.answers())
