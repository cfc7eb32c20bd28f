"""Softmax conditionals against their own list of terms, and Gibbs sampling against enumeration."""

import numpy as np
import pytest

from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.conditionals.redrawing import Redrawing
from orderopt.core.conditionals.softmax import SoftmaxConditional, Split
from orderopt.support.errors import InputError

CARDINALITIES = [3, 2, 4, 3]
STATES = np.indices(CARDINALITIES).reshape(4, -1)


def random_model():
    rng = np.random.default_rng(0)
    shapes = {2: [], 0: [((), 2)], 3: [(((2, 1),), 0)], 1: [((), 0), (((0, 2), (2, 3)), 3), (((0, 2), (3, 1)), 2)]}
    return [
        SoftmaxConditional.of(
            node,
            rng.normal(size=CARDINALITIES[node]),
            [Split(stem, by, rng.normal(size=(CARDINALITIES[by], CARDINALITIES[node]))) for stem, by in splits],
            CARDINALITIES,
        )
        for node, splits in shapes.items()
    ]


def test_logits_are_the_sums_of_the_terms():
    for conditional in random_model():
        expected = [
            sum(weights for product, weights in conditional.terms.items() if all(state[v] == c for v, c in product))
            for state in STATES.T
        ]
        assert pytest.approx(np.array(expected)) == conditional.log_weights_at(STATES).T


def test_the_probabilities_sum_to_one():
    assert np.exp(log_probabilities_of(random_model(), STATES)).sum() == pytest.approx(1)


def test_arrays_come_back_and_damaged_ones_are_refused():
    for each in random_model():
        integers, reals = each.to_arrays()
        back = SoftmaxConditional.from_arrays(each.node, each.parents, integers, reals)
        assert back.fits(CARDINALITIES)
        assert (back.log_weights_at(STATES) == each.log_weights_at(STATES)).all()
        for place in range(len(integers)):
            damaged = integers.copy()
            damaged[place] = -7
            with pytest.raises(InputError):
                SoftmaxConditional.from_arrays(each.node, each.parents, damaged, reals)


def test_redrawn_gaps_follow_the_model_given_the_rest():
    model, rng = random_model(), np.random.default_rng(1)
    codes = np.ones((4, 20_000), np.int16)
    for node in [0, 2] * 12:
        Redrawing(model).redraw(node, codes, np.arange(20_000), rng)
    exact = np.exp(log_probabilities_of(model, STATES)).reshape(CARDINALITIES)[:, 1, :, 1].ravel()
    assert (codes[[1, 3]] == 1).all()
    assert np.bincount(4 * codes[0] + codes[2], minlength=12) / 20_000 == pytest.approx(exact / exact.sum(), abs=0.012)
