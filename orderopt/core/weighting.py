"""What weights are worth, in reads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MAX_HISTOGRAM_READS = 10**9
"""A guess, not tuned: a table of exact probabilities is worth this many reads, more than any experiment has."""
_ROUNDED_MULTIPLE = 0.02
"""How far from whole a multiple of the least weight may be. A guess, not tuned: it allows for printed digits."""
_SURE_REPEAT = 32
"""Derived: with rows² this many times the patterns, independent draws fail to repeat a row with a chance of e⁻¹⁶."""


class Weighting(NamedTuple):
    of_a_read: float
    """The weight that tells as much as one unweighted read."""
    is_histogram: bool
    """Whether a row stands for many reads, and is not one draw."""


def weighting_of(weights: np.ndarray, patterns: int, distinct_rows: Callable[[], int]) -> Weighting:
    """Weighted rows are independent draws, worth (Σw)² / Σw² reads, unless they can only be a rescaled histogram.

    That is so where no row repeats, and either the weights are whole multiples of the least, or there are so many
    rows that independent draws would have repeated. The lightest row of a histogram was read once.
    `distinct_rows` counts those whose weight is not 0.
    """
    weights = weights[weights > 0]
    least = max(float(weights.min()), float(weights.sum()) / _MAX_HISTOGRAM_READS)
    multiples = weights / least
    whole = np.abs(multiples - np.rint(multiples)).max() < _ROUNDED_MULTIPLE
    crowded = len(weights) >= patterns or len(weights) ** 2 > _SURE_REPEAT * patterns
    if (whole or crowded) and distinct_rows() == len(weights):
        return Weighting(of_a_read=least, is_histogram=True)
    return Weighting(of_a_read=float(weights @ (weights / weights.sum())), is_histogram=False)
