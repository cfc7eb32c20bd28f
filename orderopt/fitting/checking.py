"""A fitted model's correlations beside those of reads that it has not seen."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional, draw_blocks
from orderopt.core.data import Data, data_of_planes
from orderopt.core.planes import pack
from orderopt.fitting.learning.dependence import correlations_of
from orderopt.support.budget import Budget

PARTING_SECONDS = 0.5
"""What scoring the training reads may take after an interrupt: a quarter of the 2 s in which a command must end."""
_DRAWS_PER_READ, _LEAST_DRAWS, _MOST_DRAWS = 4, 20_000, 200_000
"""A judgement: four draws for each read add an eighth to the error."""
_MARGIN = 1.5
"""Standard errors beyond the largest that chance gives among so many pairs. A judgement, against false alarms."""
_SECONDS_PER_SPIN, _SECONDS_PER_VALUE = 2e-4, 2e-8
"""To score or draw one conditional, and each row of it. Rounded from timings of sparse models at 4,096 spins."""
_SECONDS_PER_PAIR, _SECONDS_PER_PRODUCT = 1.5e-7, 2e-11
"""To compare one entry of the correlation matrix, and to add a row to it. From the same timings."""


class _Moments(NamedTuple):
    values: np.ndarray
    variances: np.ndarray
    """Of each one's estimate from one read."""


@dataclass(frozen=True, eq=False)
class CorrelationCheck:
    """Covariances of ±1 spins or of indicators of values, one for each pair, and their means."""

    pairs: np.ndarray
    """(pairs, 2) indices. A pair of one index twice stands for that spin's mean."""
    of_model: np.ndarray
    of_data: np.ndarray
    errors: np.ndarray
    """The standard error of each difference, if the model were right."""

    @cached_property
    def scores(self) -> np.ndarray:
        return np.abs(self.of_model - self.of_data) / self.errors

    @property
    def beyond_noise(self) -> np.ndarray:
        return self.scores > math.sqrt(2 * math.log(len(self.pairs))) + _MARGIN + 2 / len(self.pairs)


class HeldOutCheck(NamedTuple):
    correlations: CorrelationCheck
    data_name: str
    names: Sequence[Hashable]
    """Of what the pairs index."""
    kind: str
    """What those are, in the plural."""


def scoring_seconds(samples: Data) -> float:
    """Roughly what a model's log-probabilities of these rows take."""
    return samples.n * (_SECONDS_PER_SPIN + _SECONDS_PER_VALUE * len(samples.counts))


def checking_seconds(data: Data) -> float:
    """Roughly what `check_correlations` takes."""
    rows = _draws_for(data) + len(data.counts)
    return data.n * rows * _SECONDS_PER_VALUE + data.n**2 * (_SECONDS_PER_PAIR + _SECONDS_PER_PRODUCT * rows)


def check_correlations(
    conditionals: Sequence[Conditional], data: Data, train_reads: int, seed: int, stop: Event
) -> CorrelationCheck | None:
    """The noise is that of `data`, of the model's own draws, and of the `train_reads` that it was fitted to.

    None if `stop` is set before the end.
    """
    count, budget, planes = _draws_for(data), Budget(stop=stop), []
    for columns in draw_blocks(conditionals, count, np.random.default_rng(seed)):
        if stop.is_set():
            return None
        planes.append(pack(columns))
    drawn = data_of_planes(np.concatenate(planes, axis=1), data.n)
    pairs = np.column_stack(np.triu_indices(data.n))
    of_model = _moments(drawn, pairs, budget)
    of_data = of_model and _moments(data, pairs, budget)
    if of_model is None or of_data is None:
        return None
    share = 1 / data.reads + 1 / train_reads + 1 / count
    # A rare pattern's count is far from Gaussian, so each error is at least what a read or two would change.
    errors = np.sqrt(np.maximum(of_model.variances, of_data.variances) * share + (4 * share) ** 2)
    return CorrelationCheck(pairs, of_model=of_model.values, of_data=of_data.values, errors=errors)


def _draws_for(data: Data) -> int:
    return int(np.clip(_DRAWS_PER_READ * data.reads, _LEAST_DRAWS, _MOST_DRAWS))


def _moments(samples: Data, pairs: np.ndarray, budget: Budget) -> _Moments | None:
    correlations = correlations_of(samples, budget)
    if budget.expired():
        return None
    left, right, means = pairs[:, 0], pairs[:, 1], correlations.means
    variances = (1 - means**2).clip(0)
    both = variances[left] * variances[right]
    covariances = correlations.matrix[left, right] * np.sqrt(both)
    spreads = both + 4 * means[left] * means[right] * covariances - covariances**2
    is_mean = left == right
    return _Moments(
        values=np.where(is_mean, means[left], covariances),
        variances=np.where(is_mean, variances[left], spreads.clip(0)),
    )
