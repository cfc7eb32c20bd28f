"""The penalty on selected terms.

It is an elastic net whose L1 part is measured in standard errors, so that one setting suits common and rare
features, and any number of reads. Both parts fade for a large weight, so that a rule that always holds is not blurred.
"""

from typing import NamedTuple

import numpy as np

LEAST_RIDGE = 0.02
"""Keeps the weights finite where the rows can be told apart exactly. A judgement: a prior of ±7 in log-odds."""
_DEGREE_CHARGE = 0.1
"""Longer products are more numerous, so each spin past the second must score this much more. A judgement."""
_SURE_SCORE, _SURE_WEIGHT = 30.0, 2.0
"""At this many standard errors, or at these log-odds, the L1 penalty has halved. A judgement: lower values shrink
real weights less, and let noise grow more."""


class SpinPenalties(NamedTuple):
    """All conditionals share these. Choosing them for each variable fits the noise of the validation reads."""

    linear: float
    """The standard errors that a single spin must score."""
    linear_ridge: float
    """The precision of the prior on its log-odds."""
    product: float
    """The same for products, where infinity allows none."""
    product_ridge: float


START = SpinPenalties(linear=0.7, linear_ridge=4.0, product=3.5, product_ridge=6.0)
"""A judgement: single spins enter easily, and products only on clear evidence. Each fit tunes them from here."""
SPARSE = SpinPenalties(linear=3.0, linear_ridge=1.0, product=4.5, product_ridge=2.0)
"""The highest finite thresholds, with weak ridges."""


class FeaturePenalty(NamedTuple):
    """A plain elastic net, with a strength for each feature."""

    l1: np.ndarray
    ridge: np.ndarray

    def at(self, weights: np.ndarray) -> float:
        return float(self.l1 @ np.abs(weights) + self.ridge @ weights**2 / 2)


def penalty_near(
    weights: np.ndarray, degrees: np.ndarray, precisions: np.ndarray, penalties: SpinPenalties
) -> FeaturePenalty:
    """What stands in for the fading penalty near `weights`. A precision is one over a weight's standard error."""
    is_product = degrees > 1
    thresholds = np.where(is_product, penalties.product + _DEGREE_CHARGE * (degrees - 2), penalties.linear)
    fading = 1 + (weights * precisions / _SURE_SCORE) ** 2 + (weights / _SURE_WEIGHT) ** 2
    l1 = precisions * thresholds / fading
    ridge = np.where(is_product, penalties.product_ridge, penalties.linear_ridge)
    ridge = ridge / (1 + np.sqrt(ridge) * weights**2)
    l1[0] = ridge[0] = 0  # The constant is free.
    return FeaturePenalty(l1=l1, ridge=ridge + LEAST_RIDGE)
