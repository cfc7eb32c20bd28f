from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from orderopt.fitting.learning.bit_columns import BitColumns, combine, gram_matrix, sums
from orderopt.fitting.learning.dependence import Dependence
from orderopt.fitting.learning.selected.features import CONSTANT, MAX_DEGREE, as_terms, evaluate, linear
from orderopt.support.budget import Budget


def coins(rows, spins, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (rows, spins))


@settings(max_examples=15)
@given(st.integers(1, 1500), st.integers(1, 70), st.integers(0, 99))
def test_packed_sums_are_those_of_plain_arrays(rows, spins, seed):
    spin_values, rng = coins(rows, spins, seed), np.random.default_rng(seed)
    data, down = BitColumns.of(orderopt.as_samples(spin_values)), (spin_values < 0).astype(float)
    # The Gram matrix is exact for values that share a grade only if they are equal.
    values, weights = data.counts * np.float32(4) ** rng.integers(-3, 3, len(data.counts)), rng.normal(size=spins)
    values = values.astype(np.float32)
    assert combine(data.bits, weights)[:rows] == pytest.approx(down @ weights, abs=1e-4)
    assert sums(data.bits, values) == pytest.approx(values[:rows] @ down, rel=1e-5)
    assert gram_matrix(data.bits, values) == pytest.approx(down.T * values[:rows] @ down, rel=1e-5)


@settings(max_examples=15)
@given(st.integers(0, 999), st.booleans())
def test_features_expand_into_the_same_function_of_spins(seed, only_linear):
    rng, states = np.random.default_rng(seed), np.array(list(product([1, -1], repeat=6)))
    features = np.full((12, MAX_DEGREE + 1), -1, np.int32)
    for feature in features:
        spins = np.sort(rng.choice(6, rng.integers(MAX_DEGREE + 1), replace=False))[::-1]
        feature[-1] = len(spins) > 1 and rng.random() < 0.5
        feature[: len(spins)] = 2 * spins + (not feature[-1]) * rng.integers(2, size=len(spins))
    if only_linear:
        features = np.concatenate([CONSTANT, linear(rng.permutation(6)[: seed % 7])])
    weights = rng.normal(size=len(features))
    odds = combine(evaluate(features, BitColumns.of(orderopt.as_samples(states)).bits), weights)[:64]
    terms = as_terms(features, weights)
    fields = np.column_stack([states, np.ones(64)])[:, terms.members].prod(axis=2) @ terms.coefficients
    assert -2 * fields == pytest.approx(odds, abs=1e-4)


def test_weighted_min_fill_samples_a_common_cause_before_its_effects():
    rows = np.where(np.random.default_rng(0).random((3000, 7)) < 0.8, 1, -1)
    rows[:, 4] = 1
    order = Dependence.of(orderopt.as_samples(rows * coins(3000, 1)), Budget()).weighted_min_fill(Budget())
    assert 4 in order[:2]


def test_the_precision_is_the_inverse_of_the_plain_correlations():
    """Over several chunks of rows and blocks of spins."""
    rows = np.where(np.random.default_rng(0).random((4500, 600)) < 0.7, 1, -1) * coins(4500, 1)
    found, correlations = Dependence.of(orderopt.as_samples(rows), Budget()), np.corrcoef(rows.T)
    assert np.abs(found.correlations - correlations).max() < 1e-5
    assert np.abs(found.precision - np.linalg.inv(correlations + (0.02 + 600 / 4500) * np.eye(600))).max() < 1e-4


def test_a_pure_three_spin_term_is_found_and_learn_sees_nothing_of_it():
    rows = coins(2000, 24)
    rows[:, 7] = rows[:, 12] * rows[:, 21] * np.where(np.random.default_rng(1).random(2000) < 0.85, 1, -1)
    assert not orderopt.learn_ising(rows).graph.edges
    found = {
        (*term, node): value for node, terms in enumerate(orderopt.fit(rows).terms) for term, value in terms.items()
    }
    strongest = max(found, key=lambda term: abs(found[term]))
    assert sorted(strongest) == [7, 12, 21]
    assert found[strongest] == pytest.approx(np.arctanh(0.7), abs=0.1)


def test_constant_duplicate_and_one_hot_columns_cost_next_to_nothing():
    def draw(count, seed):
        levels, coin = np.random.default_rng(seed).integers(4, size=count), coins(count, 1, seed + 1) > 0
        return np.column_stack([levels[:, None] == np.arange(4), coin, coin, ~coin, np.ones(count, bool)])

    with pytest.warns(UserWarning, match="constant"):
        model = orderopt.fit(draw(1000, 0))
    assert -model.log_prob(draw(1000, 5)).mean() == pytest.approx(np.log(8), abs=0.02)
    assert np.isfinite(model.log_prob(np.zeros((1, 8), bool))).all()


def test_more_columns_than_rows():
    model = orderopt.fit(np.repeat(coins(20, 12), 2, axis=1))
    assert -model.log_prob(np.repeat(coins(500, 12, 1), 2, axis=1)).mean() < 1.3 * 12 * np.log(2)


def test_weights_correct_biased_rows():
    rows = coins(4000, 3)
    model = orderopt.fit(orderopt.as_samples(rows, np.exp(0.6 * rows[:, 0] * rows[:, 1])))
    states = np.array(list(product([1, -1], repeat=3)))
    assert np.exp(model.log_prob(states)) @ (states[:, 0] * states[:, 1]) == pytest.approx(np.tanh(0.6), abs=0.04)
