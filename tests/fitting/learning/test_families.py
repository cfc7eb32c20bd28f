"""The annealed order against every order."""

from itertools import permutations

import numpy as np
import pytest

from orderopt.fitting.learning.softmax.families import annealed_order, families_of, pair_scores
from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.support.budget import Budget


@pytest.mark.parametrize("seed", range(3))
def test_the_annealed_order_is_within_a_few_nats_of_the_best(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 3, (6, 2000))
    for child, parents in (2, [0, 1]), (4, [2, 3]), (5, [4, 0]):
        codes[child] = np.where(rng.random(2000) < 0.8, codes[parents].max(axis=0), codes[child])
    rows = Rows.of(rng.permutation(codes), np.ones(2000), np.full(6, 3))
    families = families_of(rows, pair_scores(rows, Budget()), Budget())
    owners = np.arange(6).repeat(np.diff(families.starts))

    def worth(order):
        ranks = np.append(np.argsort(order), -1)
        is_allowed = ranks[families.parents].max(axis=1) < ranks[owners]
        return np.maximum.reduceat(families.scores * is_allowed, families.starts[:-1]).sum()

    worths = [worth(order) for order in permutations(range(6))]
    assert np.median(worths) + 50 < max(worths) - 3 < worth(annealed_order(families, 2000, rng, Budget()))
