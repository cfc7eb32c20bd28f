"""Models that annealing gets wrong, against sums over their blocks' magnetisations."""

import networkx as nx
import numpy as np
import pytest
from scipy.special import logsumexp

import orderopt
from evaluation.derive.first_order import TWO_PATTERNS, BlockModel, near_transition
from orderopt.core.ordering.elimination import eliminate
from orderopt.deriving import derivation, measuring, moves, orders
from orderopt.deriving.annealing import GROUPS, Annealed
from orderopt.deriving.lowest import LowState
from orderopt.deriving.metropolis import Landscape, Metropolis
from orderopt.deriving.route import AnnealedProblem
from orderopt.deriving.valleys.search import ValleySearch
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.deriving.valleys.valley import Valley
from orderopt.files.objects.models import ising_of
from orderopt.support.budget import Budget, carry_on
from tests.oracles import enumerate_ising
from tests.tuning import tune

TRAP = BlockModel(np.array([50, 50]), TWO_PATTERNS.patterns, np.array([1, 0.3]), np.full(2, 0.34), beta=8)
"""The valley of all spins +1 is 8 nats lighter than either sign of the other pattern."""


@pytest.fixture(autouse=True)
def _no_search(little_work, monkeypatch):
    monkeypatch.setattr(orders, "narrow_order", lambda graph, *_: np.arange(graph.n))


def trapped(landscape, *_):
    """Annealing that ends with all spins +1, as it does by itself on a larger model."""
    words = np.zeros((landscape.ising.n, 1), np.uint64)
    return Annealed([words] * GROUPS, [words] * GROUPS, landscape.depths_at(words)[:GROUPS], is_frozen=False)


@pytest.fixture
def _trapped(monkeypatch):
    monkeypatch.setattr(derivation, "anneal", trapped)
    # Its two blocks would be merged, which leaves no valley to find.
    monkeypatch.setattr(moves, "find_clusters", lambda *_: None)


def assert_within_errors(report, answers):
    for name, value in answers.items():
        assert getattr(report, name) == pytest.approx(value, abs=4 * getattr(report, f"{name}_error")), name


def target_of(blocks):
    ising = ising_of(blocks.graph())
    return Landscape(ising, blocks.beta, Metropolis(ising), carry_on)


def test_the_sum_over_blocks_agrees_with_enumeration():
    blocks = BlockModel(np.array([4, 5]), TRAP.patterns, TRAP.strengths, np.array([0.2, -0.1]), beta=1)
    spins, probabilities, log_z = enumerate_ising(target_of(blocks).ising)
    answers, sizes = blocks.answers(), np.abs(spins.mean(axis=1))
    assert answers["log_z"] == pytest.approx(log_z)
    assert answers["entropy"] == pytest.approx(-probabilities @ np.log(probabilities) / 9)
    assert answers["susceptibility"] == pytest.approx(9 * (probabilities @ sizes**2 - (probabilities @ sizes) ** 2))
    assert TWO_PATTERNS.answers()["log_z"] == pytest.approx(1492.19322, abs=1e-5)


def test_a_warm_valley_is_weighed_from_inside():
    """Its spins are far from independent, and its mirror image is out of reach."""
    blocks = BlockModel(np.array([120]), np.ones((1, 1)), np.ones(1), np.zeros(1), beta=1.6)
    target, rng = target_of(blocks), np.random.default_rng(0)
    _, log_weights = Valley.around(np.zeros(120, bool), target, rng).draw(target, width=16, steps=16, rng=rng)
    log_z = logsumexp(log_weights) - np.log(len(log_weights))
    assert log_z == pytest.approx(blocks.answers()["log_z"] - np.log(2), abs=0.05)


def test_the_search_finds_both_valleys_that_annealing_misses():
    target, rng = target_of(TRAP), np.random.default_rng(0)
    problem = AnnealedProblem(
        **vars(target), annealed=trapped(target), trees={}, max_terms=None, megabytes=np.inf, rng=rng
    )
    valleys, log_z = ValleySearch(problem, Budget()).run(), TRAP.answers()["log_z"]
    assert valleys.is_whole and valleys.is_heavy.sum() == 2
    assert logsumexp(valleys.log_z) == pytest.approx(log_z, abs=0.01)


@pytest.mark.parametrize("kind", ["three patterns", "random field"])
def test_every_figure_is_right_near_a_transition(kind):
    rng = np.random.default_rng(11)
    blocks = near_transition(kind, rng)
    report = orderopt.derive(blocks.graph(rng), beta=blocks.beta).report
    assert report.converged and report.log_z_error < 0.05
    assert_within_errors(report, blocks.answers())


@pytest.mark.usefixtures("_trapped")
def test_a_mixture_is_stored_sampled_and_scored(cli, tmp_path):
    derived = orderopt.derive(TRAP.graph(), beta=TRAP.beta)
    assert (derived.report.order, derived.report.converged) == ("valleys", True)
    assert_within_errors(derived.report, TRAP.answers())
    assert derived.marginals()[0][1] == pytest.approx(0.5, abs=4 * derived.marginal_errors()[0][1] + 1e-3)

    orderopt.write_model(derived, tmp_path / "model.npz")
    model, pattern = orderopt.read_model(tmp_path / "model.npz"), np.repeat([1, -1], 50)
    assert (model.sample(50, seed=0) == derived.sample(50, seed=0)).all()
    assert model.log_prob([pattern, -pattern]) == pytest.approx(np.log([0.5, 0.5]), abs=0.02)
    for flags, share in ([], 0.5), (["--corrected"], 0.5), (["--given", "99=1", "--corrected"], 0):
        cli("sample", "--model", tmp_path / "model.npz", "--count", 2000, "--out", tmp_path / "rows.npy", *flags)
        assert (np.load(tmp_path / "rows.npy") @ pattern > 90).mean() == pytest.approx(share, abs=0.05)


@pytest.mark.usefixtures("_trapped")
def test_a_model_that_cannot_hold_the_valleys_says_so_and_reports_their_figures():
    """A caller's order rules out a mixture, and two terms a message cannot tie 100 spins together."""
    with pytest.warns(orderopt.ConvergenceWarning, match="are from the valleys"):
        report = orderopt.derive(TRAP.graph(), beta=TRAP.beta, order="sequential", max_terms=2).report
    assert not report.converged and report.log_z_error < 0.05
    assert_within_errors(report, TRAP.answers())


@pytest.mark.usefixtures("_trapped")
def test_an_unfinished_search_is_not_converged(monkeypatch):
    """Two copies have four heavy valleys, and the search stops after two of them."""
    tune(monkeypatch, VALLEYS, most_valleys=3, lead_of_lacking=np.inf, mixture_lead=-np.inf)
    with pytest.warns(orderopt.ConvergenceWarning, match="more of them than were weighed"):
        report = orderopt.derive(nx.disjoint_union(TRAP.graph(), TRAP.graph()), beta=TRAP.beta).report
    assert 0.2 < 2 * TRAP.answers()["log_z"] - report.log_z < report.log_z_error
    assert report.energy_error > 0.1 and report.abs_magnetisation_error >= 0.5


@pytest.mark.usefixtures("_trapped")
def test_the_lowest_state_shows_a_valley_that_the_search_misses(monkeypatch):
    monkeypatch.setattr(ValleySearch, "run", lambda _: None)
    pattern = LowState(-TRAP.exponents().max(), np.repeat(np.uint8([0, 1]), 50))
    ising, rng = target_of(TRAP).ising, np.random.default_rng(0)
    trees = {"given": eliminate(ising.graph, np.arange(100))}
    derived = derivation.derive_model(ising, TRAP.beta, trees, 2, rng, Budget())
    report = measuring.measure(derived, rng, Budget(), lowest=pattern)[0].report
    assert not report.converged
    assert report.log_z >= TRAP.beta * TRAP.exponents().max()
    # No error can span the Binder ratio, which has no lower limit.
    assert_within_errors(report, {name: value for name, value in TRAP.answers().items() if name != "binder"})
