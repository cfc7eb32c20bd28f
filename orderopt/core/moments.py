"""First and second moments, and the paper's error ε between two sets of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional, draw_blocks

MAX_SPINS = 4096
"""A stated limit: the covariance then takes 128 MB."""


class Moments(NamedTuple):
    means: np.ndarray
    covariance: np.ndarray


def moments_of(blocks: Iterable[tuple[np.ndarray, np.ndarray | None]]) -> Moments:
    """From blocks of (spins, rows) bits, each with the counts of its rows or None."""
    total = 0.0
    both_down = np.zeros(())
    for columns, counts in blocks:
        # Sums of a block's plain bits are exact in single precision.
        down = columns.astype(np.float32) if counts is None else columns * np.sqrt(counts)
        both_down = both_down + down @ down.T
        total += columns.shape[1] if counts is None else counts.sum()
    # A spin is 1 − 2·bit.
    bit_means = both_down.diagonal() / total
    bit_covariance = both_down / total - np.outer(bit_means, bit_means)
    return Moments(means=1 - 2 * bit_means, covariance=4 * bit_covariance)


def sampled_moments(conditionals: Sequence[Conditional], count: int, rng: np.random.Generator) -> Moments:
    return moments_of((columns, None) for columns in draw_blocks(conditionals, count, rng))


def epsilon(found: Moments, reference: Moments) -> float:
    """sqrt(‖Δmean‖₂ + ‖ΔCov‖_F), the paper's equation (9)."""
    mean_error = np.linalg.norm(found.means - reference.means)
    return float(np.sqrt(mean_error + np.linalg.norm(found.covariance - reference.covariance)))
