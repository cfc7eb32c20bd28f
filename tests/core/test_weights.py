from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import orderopt


def weighted(rows, weights):
    return replace(orderopt.as_samples(rows), counts=np.asarray(weights, float))


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_weighted_draws_are_worth_their_effective_count_and_split_whole(scale):
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=2000)
    samples = weighted(rng.choice([-1, 1], (2000, 3)), scale * weights)
    assert samples.reads == samples.distinct().reads == round(weights.sum() ** 2 / (weights @ weights))
    train, held = samples.split(0.25)
    assert sorted([*train.counts, *held.counts]) == sorted(samples.counts)
    assert 430 < len(held.counts) < 570


def test_a_rescaled_histogram_keeps_its_reads():
    rows = np.random.default_rng(0).choice([-1, 1], (4, 30))
    samples = weighted(rows, np.array([1, 99, 300, 600]) / 1000)
    assert samples.reads == 1000
    train, held = samples.split(0.2)
    assert train.reads + held.reads == 1000
    assert 150 < held.reads < 250


def test_a_table_of_probabilities_is_a_histogram():
    rows = np.array(list(product([-1, 1], repeat=4)))
    samples = weighted(rows, np.exp(1.3 * rows.sum(axis=1)))
    for part in samples.split(0.5):
        assert part.table(np.arange(4)) == pytest.approx(samples.table(np.arange(4)), abs=0.01)
