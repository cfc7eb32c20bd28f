"""Which witness is reported, and the figures that weighted draws give."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orderopt.core.ising import IsingModel
from orderopt.core.population import Population
from orderopt.core.words import to_words
from orderopt.deriving import estimates
from orderopt.deriving.checks import Witness, judge
from orderopt.deriving.estimates import Averages, Draws, Estimate, Figures
from orderopt.deriving.thermodynamics import Average
from tests.oracles import enumerate_ising


def witness(name, log_z, error, **options):
    averages = Averages.of(np.zeros(6), np.full(6, error))
    return Witness(name, Figures(Estimate(log_z, error), averages, Average(np.zeros(3), np.zeros(3)), 3), **options)


def test_a_precise_model_outranks_a_noisy_witness_that_agrees():
    verdict = judge([witness("model", 10, 0.001), witness("annealing", 10.1, 0.1)], floor=0)
    assert (verdict.source, verdict.doubts, verdict.figures.log_z) == ("model", [], (10, 0.001))


def test_a_clearly_higher_witness_takes_the_headline():
    verdict = judge([witness("model", 1165, 27), witness("annealing", 1191.88, 0.04)], floor=0)
    assert (verdict.source, verdict.is_sound, verdict.figures.log_z) == ("annealing", True, (1191.88, 0.04))
    assert "annealing gave a log Z 26.880 above" in verdict.doubts[0]


def test_a_model_that_nothing_comes_near_is_not_trusted():
    verdict = judge([witness("model", 30, 0.001, needs_support=True), witness("annealing", 10, 0.1)], floor=0)
    assert not verdict.is_sound and verdict.figures.log_z == pytest.approx((30, 20))


@pytest.mark.parametrize("may_share_losses", [False, True])
def test_a_faulty_witness_confirms_nothing_that_it_may_have_lost_too(may_share_losses):
    second = witness("a second build", 30, 0.01, faults=("it is not checked",))
    found = [witness("model", 30, 0.001, needs_support=True), witness("annealing", 10, 0.1), second]
    assert judge(found, floor=0, may_share_losses=may_share_losses).is_sound is not may_share_losses


@given(st.lists(st.tuples(st.floats(0, 20), st.floats(1e-4, 3)), min_size=1, max_size=4), st.floats(0, 20))
def test_no_verdict_lies_below_the_floor_or_passes_a_model_that_is_contradicted(found, floor):
    verdict = judge([witness(str(place), *each) for place, each in enumerate(found)], floor)
    assert verdict.figures.log_z.value >= floor - 1e-12
    (value, error), *others = found
    if any(other - value > 0.01 + 4 * (error + other_error) for other, other_error in [*others, (floor, 0)]):
        assert verdict.doubts


def test_the_errors_of_weighted_draws_are_their_scatter(monkeypatch):
    """Uniform draws of five spins, with their Boltzmann weights. No state is too rare to be drawn."""
    monkeypatch.setattr(estimates, "_UNSEEN", 0)
    rng = np.random.default_rng(0)
    ising = IsingModel(rng.normal(size=5) / 4, np.array([[0, 1], [1, 2], [2, 3], [3, 4], [0, 4]]), np.full(5, 0.3))
    spins, probabilities, log_z = enumerate_ising(ising)
    exponents, sizes = np.log(probabilities) + log_z, np.abs(spins.mean(axis=1))
    mean, square, size, second, fourth = np.array([exponents, exponents**2, sizes, sizes**2, sizes**4]) @ probabilities
    truth = [log_z, probabilities @ (spins[:, 0] < 0), -mean / 5, (square - mean**2) / 5, size, (log_z - mean) / 5]
    truth += [5 * (second - size**2), 1 - fourth / (3 * second**2)]
    misses = []
    for _ in range(200):
        chosen = rng.integers(32, size=32 * 256)
        draws = Draws(partial(estimates.read_spins, ising.exponent, 0))
        draws.add(Population.of(to_words(spins[chosen].T < 0), (exponents[chosen] + np.log(32)).reshape(32, -1)))
        figures = draws.figures(beta=1)
        values, errors = np.transpose([figures.log_z, np.array(figures.down)[:, 0], *figures.averages])
        misses.append((values - truth) / errors)
    *scatters, of_entropy, of_susceptibility, of_binder = np.sqrt(np.mean(np.square(misses), axis=0))
    assert [*scatters, of_susceptibility, of_binder] == pytest.approx([1] * 7, abs=0.2)
    # Its error is at least that of unweighted draws, and under these weights the noise of log Z cancels much of that.
    assert 0.3 < of_entropy < 1.2
