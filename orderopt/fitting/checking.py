"""A fitted model's correlations beside those of reads that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orderopt.learning.dependence import correlations_of
from orderopt.models.conditionals import Conditional, draw_samples
from orderopt.models.samples import Samples

_LEAST_DRAWS, _MOST_DRAWS = 20_000, 200_000
_MARGIN = 1.5
"""Standard errors beyond the largest that chance gives among so many pairs."""


@dataclass(frozen=True, eq=False)
class CorrelationCheck:
    """Covariances of ±1 spins, one for each pair, and their means."""

    pairs: np.ndarray
    """(pairs, 2) indices. A pair of one index twice stands for that spin's mean."""
    of_model: np.ndarray
    of_data: np.ndarray
    errors: np.ndarray
    """The standard error of each difference, if the model were right."""

    @property
    def scores(self) -> np.ndarray:
        return np.abs(self.of_model - self.of_data) / self.errors

    @property
    def beyond_noise(self) -> np.ndarray:
        return self.scores > math.sqrt(2 * math.log(len(self.pairs))) + _MARGIN + 2 / len(self.pairs)


def check_correlations(
    conditionals: Sequence[Conditional], data: Samples, train_reads: int, seed: int
) -> CorrelationCheck:
    """The noise is that of `data`, of the model's own draws, and of the `train_reads` that it was fitted to."""
    count = int(np.clip(4 * data.reads, _LEAST_DRAWS, _MOST_DRAWS))
    drawn = draw_samples(conditionals, count, np.random.default_rng(seed))
    left, right = np.triu_indices(data.n)
    (of_model, model_variances), (of_data, data_variances) = (_moments(rows, left, right) for rows in (drawn, data))
    share = 1 / data.reads + 1 / train_reads + 1 / count
    # A rare pattern's count is far from Gaussian, so each error is at least what a read or two would change.
    errors = np.sqrt(np.maximum(model_variances, data_variances) * share + (4 * share) ** 2)
    return CorrelationCheck(np.column_stack([left, right]), of_model, of_data, errors)


def _moments(samples: Samples, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each moment, and the variance of its estimate from one read."""
    means, correlations = correlations_of(samples)
    variances = (1 - means**2).clip(0)
    both = variances[left] * variances[right]
    covariances = correlations[left, right] * np.sqrt(both)
    spreads = both + 4 * means[left] * means[right] * covariances - covariances**2
    return np.where(left == right, means[left], covariances), np.where(left == right, variances[left], spreads.clip(0))
