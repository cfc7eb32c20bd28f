"""How orders are ranked. A histogram counts the parent sets of each size, from 0 to d."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import comb
from typing import NamedTuple

import numpy as np


class Width(NamedTuple):
    """The paper's (d, K). As tuples these compare as the paper ranks them."""

    d: int
    K: int


NO_WIDTH = Width(0, 0)


def width_of(sizes: np.ndarray) -> Width:
    d = int(sizes.max(initial=0))
    return Width(d, int(np.count_nonzero(sizes == d)))


def joint_width(widths: Iterable[Width]) -> Width:
    """The (d, K) of disjoint groups of variables taken together."""
    parts = list(widths)
    d = max(part.d for part in parts)
    return Width(d, sum(part.K for part in parts if part.d == d))


def histogram_of(sizes: np.ndarray) -> tuple[int, ...]:
    return tuple(np.bincount(sizes).tolist())


def terms_of_size(size: int, model_order: int) -> int:
    """The paper's T: the subsets of a parent set with at most `model_order` − 1 members."""
    if model_order > size:
        return 2**size
    return sum(comb(size, degree) for degree in range(model_order))


def term_count(histogram: Sequence[int], model_order: int) -> int:
    """Each round of running sums, from the largest size down, ends in the number of terms of the next degree."""
    sums, total = list(reversed(histogram)), 0
    for _ in range(min(model_order, len(sums))):
        sums = list(accumulate(sums))
        total += sums.pop()
    return total


def ranking_key(sizes: np.ndarray) -> tuple[int, ...]:
    """Smaller is better: d, K, and the counts of the smaller sizes."""
    histogram = histogram_of(sizes)
    return len(histogram) - 1, *reversed(histogram)
