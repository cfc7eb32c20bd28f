"""Estimated sums over gaps, and resampled draws, against exact answers."""

import logging

import numpy as np
import pandas as pd
import pytest

import orderopt
from evaluation.gaps.__main__ import estimates
from evaluation.gaps.hard_cases import late_copies, parities
from orderopt.exact.gaps import sums
from orderopt.exact.gaps.particles import filtered
from tests.exact.gaps.networks import derived_tables, enumerated, fitted_softmax, fitted_spins, named_model


@pytest.fixture
def no_room(monkeypatch):
    """Leaves too little for any table, from the call on."""
    return lambda: monkeypatch.setattr(sums, "MAX_ENTRIES", 0)


@pytest.mark.parametrize("case", ["strong", "weak", "unlikely_rows", "late_copies", "frozen_chain"])
def test_the_fewest_particles_are_close_on_hard_cases(case):
    (figures,) = estimates(case, count=5, seed=2)["rows"]
    assert figures["worst_nats"] < 0.15 and figures["mean_probability_miss"] < 0.05
    assert figures["covered"] == 5 and figures["median_error"] < (6 if case == "unlikely_rows" else 1)


@pytest.mark.parametrize("case", ["parities", "needles"])
def test_an_estimate_that_is_far_off_has_an_error_that_covers_it(case):
    assert estimates(case, count=8, seed=2)["rows"][0]["covered"] == 8


def test_the_weights_are_unbiased_however_few_particles_there_are():
    network = fitted_softmax(np.random.default_rng(0), 8, strength=1, fewest=2)._network
    row = np.array([[-2, -2, 0, -2, -2, -2, 1, 0]], np.int32)
    exact = sums.summed(network, row, asked=np.arange(0)).log_probabilities
    particles = filtered(network, row, np.ones((1, 8), bool), None, runs=20_000, size=3, rng=np.random.default_rng(0))
    ratios = np.exp(particles.log_sums() - exact)
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / len(ratios) ** 0.5 < 0.04


@pytest.mark.parametrize("kind", [fitted_softmax, fitted_spins])
def test_every_answer_is_estimated_aloud_and_repeatably(kind, no_room, monkeypatch):
    monkeypatch.setattr("orderopt.exact.gaps.estimation._MOST_PARTICLES", 128)
    model = kind(np.random.default_rng(3), 16)
    rows = model.sample_frame(4, seed=0).astype(object)
    hidden = [model.labels[node] for node in model.order[:-2]]
    rows[hidden] = None
    log_prob, shares, best = model.log_prob(rows), model.probabilities(rows, hidden[-1]), model.impute(rows)
    no_room()
    with pytest.warns(orderopt.InputWarning, match="the answer is an estimate for 4 of the rows") as said:
        first, second, filled = model.log_prob(rows), model.log_prob(rows), model.impute(rows)
        last, drawn = model.probabilities(rows, hidden[-1]), model.impute(rows, draws=200, seed=0)
    assert "its error is up to ±" in str(said[0].message)
    assert first.tolist() == second.tolist() == pytest.approx(log_prob, abs=0.15)
    assert last.to_numpy() == pytest.approx(shares.to_numpy(), abs=0.05)
    assert model.log_prob(filled) == pytest.approx(model.log_prob(best), abs=0.7)
    for value in shares:
        assert np.mean([each[hidden[-1]] == value for each in drawn], axis=0) == pytest.approx(shares[value], abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_derived_model_of_tables_is_exact_even_with_no_room(seed, no_room, recwarn):
    rng = np.random.default_rng(seed)
    model = derived_tables(rng, 7)
    rows = enumerated(model)[0].sample(10, replace=True, random_state=rng).mask(rng.random((10, 7)) < 0.6)
    label = model.labels[model.order[0]]
    log_prob, shares = model.log_prob(rows), model.probabilities(rows, label).to_numpy()
    no_room()
    assert model.log_prob(rows) == pytest.approx(log_prob)
    assert (np.isfinite(model.log_prob(model.impute(rows, draws=1)[0])) == np.isfinite(log_prob)).all()
    assert model.probabilities(rows, label).to_numpy() == pytest.approx(shares, nan_ok=True)
    assert not any("estimate" in str(warning.message) for warning in recwarn)


def test_trailing_gaps_and_small_groups_are_exact_in_a_wide_model(recwarn):
    model = fitted_softmax(np.random.default_rng(0), 60, density=1, fewest=2)
    first, second = (model.labels[node] for node in model.order[:2])
    pairs = pd.MultiIndex.from_product([model.values[first], model.values[second]], names=[first, second]).to_frame()
    assert np.exp(model.log_prob(pairs)).sum() == pytest.approx(1, abs=1e-12)
    assert not recwarn


def test_a_wide_model_resamples_given_draws_and_says_what_they_are_worth(caplog):
    model = fitted_softmax(np.random.default_rng(1), 40, strength=0.4, density=1, fewest=2)
    last = model.labels[model.order[-1]]
    plain = model.sample_frame(60_000, seed=0)
    value = plain[last].value_counts().idxmax()
    with caplog.at_level(logging.INFO, "orderopt"):
        blocks = model.sample_blocks(4000, seed=0, given={last: value})
        drawn = np.concatenate(list(blocks))
    assert 1000 < blocks.effective < 4000 and "effectively independent" in caplog.text
    assert (drawn == "a").mean(axis=0) == pytest.approx((plain[plain[last] == value] == "a").mean().tolist(), abs=0.05)
    assert (drawn[:, model.order[-1]] == value).all()


def given_of(case):
    network, (row,) = case(1, np.random.default_rng(0))
    model = named_model(network.conditionals, [2] * network.n)
    return model, {label: "ab"[code] for label, code in zip(model.labels, row, strict=True) if code >= 0}


def test_resampling_heeds_given_values_that_come_late(no_room):
    model, given = given_of(late_copies)
    no_room()
    assert (model.sample(500, seed=0, given=given)[:, :40] == list(given.values())).mean() > 0.99


def test_resampling_that_fails_warns(no_room, monkeypatch):
    monkeypatch.setattr("orderopt.exact.gaps.draws._PARTICLES", 64)
    model, given = given_of(parities)
    no_room()
    with pytest.warns(orderopt.ConvergenceWarning, match="may be biased"):
        model.sample(500, seed=0, given=given)
