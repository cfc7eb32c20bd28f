"""Tables over the patterns of a few spins. Bit k of a pattern is set when the k-th spin is −1."""

from functools import lru_cache
from itertools import combinations

import numpy as np

from orderopt.support.compiling import kernel

_CACHED_SHAPES = 256
"""A guess, not tuned: more pairs of a parent count and a model order than one job meets."""


@kernel
def _fill_subset_sums(values: np.ndarray, sums: np.ndarray) -> None:
    sums[0] = 0
    for place in range(len(values)):
        upper = sums[1 << place : 2 << place]
        for pattern in range(len(upper)):
            upper[pattern] = sums[pattern] + values[place]


def subset_sums(values: np.ndarray) -> np.ndarray:
    """For each pattern, the sum of the values at its set bits."""
    sums = np.empty(1 << len(values), values.dtype)
    _fill_subset_sums(values, sums)
    return sums


def projection(spins: np.ndarray, part: np.ndarray) -> np.ndarray:
    """For each pattern of `spins`, the pattern that it gives `part`."""
    places = {spin: 1 << place for place, spin in enumerate(part.tolist())}
    return subset_sums(np.array([places.get(spin, 0) for spin in spins.tolist()], np.int64))


def marginal(table: np.ndarray, spins: np.ndarray, part: np.ndarray) -> np.ndarray:
    """A table over the patterns of `spins`, summed down to those of `part`."""
    return np.bincount(projection(spins, part), table, 1 << len(part))


@lru_cache(maxsize=_CACHED_SHAPES)
def term_members(parents: int, model_order: int) -> np.ndarray:
    """(terms, degree) places of the parents in each term, padded with −1: by degree, then lexicographically."""
    degree = min(parents, model_order - 1)
    terms = [
        term + (-1,) * (degree - size) for size in range(degree + 1) for term in combinations(range(parents), size)
    ]
    return np.array(terms, np.int64).reshape(len(terms), degree)


@lru_cache(maxsize=_CACHED_SHAPES)
def term_masks(parents: int, model_order: int) -> np.ndarray:
    return masks_of(term_members(parents, model_order))


def masks_of(places: np.ndarray) -> np.ndarray:
    """For (terms, degree) places that are padded with −1, the pattern that has each term's bits set."""
    return np.where(places < 0, 0, 1 << places.clip(0)).sum(axis=1)


@kernel
def walsh_transform(table: np.ndarray) -> None:
    """In place: coefficients by term become values by pattern, and weights by pattern become sums by term."""
    span = 1
    if len(table) >= 4:
        # The two shortest passes are unrolled, since their loops are too short to vectorise.
        for start in range(0, len(table), 4):
            a, b, c, d = table[start], table[start + 1], table[start + 2], table[start + 3]
            table[start], table[start + 1] = (a + b) + (c + d), (a - b) + (c - d)
            table[start + 2], table[start + 3] = (a + b) - (c + d), (a - b) - (c - d)
        span = 4
    while span < len(table):
        for start in range(0, len(table), 2 * span):
            lower, upper = table[start : start + span], table[start + span : start + 2 * span]
            for offset in range(span):
                lower[offset], upper[offset] = lower[offset] + upper[offset], lower[offset] - upper[offset]
        span *= 2
