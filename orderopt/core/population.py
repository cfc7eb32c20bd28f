"""Populations of weighted draws, which are resampled on the way: sequential Monte Carlo."""

from typing import Self

import numpy as np

from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.core.words import take_draws, whole_words

_LARGEST_POPULATION = 32_768
"""A guess, not tuned: the bias of about one over it is far below the noise of any sample that fits in memory."""
_MAX_POPULATION_BITS = 2**30
"""A stated limit: 128 MB of packed spins."""


def population_size(spins: int) -> int:
    """The most draws that are made at once."""
    return whole_words(min(_MAX_POPULATION_BITS // spins, _LARGEST_POPULATION))


class Population:
    """`groups` independent populations of `size` draws each, side by side in one array of packed spins."""

    def __init__(self, spins: int, *, groups: int, size: int, rng: np.random.Generator) -> None:
        assert groups * size % 64 == 0
        self.rng = rng
        self.words = np.zeros((spins, groups * size // 64), np.uint64)
        self.log_weights = np.zeros((groups, size))
        """A group's mean weight estimates the ratio of the target's normalisation to the start's, without bias."""
        self.founders = np.arange(groups * size)
        """The first draw that each draw descends from."""
        self.deferred = np.zeros(groups * size)
        """Parts of the log-weights that resampling carries along, but must not look at."""

    @classmethod
    def of(cls, words: np.ndarray, log_weights: np.ndarray) -> Self:
        """From finished draws with (groups, size) log-weights. They are for measuring, so its seed is arbitrary."""
        groups, size = log_weights.shape
        population = cls(0, groups=groups, size=size, rng=np.random.default_rng(0))
        population.words, population.log_weights = words, log_weights
        return population

    def reweight(self, log_factors: np.ndarray) -> None:
        self.log_weights += log_factors.reshape(self.log_weights.shape)

    def _scaled_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights over each group's largest, and the logarithm of that."""
        top = self.log_weights.max(axis=1, keepdims=True)
        return np.exp(np.maximum(self.log_weights - top, -DOUBLE_CLIP)), top

    def shares(self) -> np.ndarray:
        """(groups, size) weights that add up to 1 in each group."""
        weights, _ = self._scaled_weights()
        return weights / weights.sum(axis=1, keepdims=True)

    def log_means(self) -> np.ndarray:
        """The logarithm of each group's mean weight."""
        weights, top = self._scaled_weights()
        return top[:, 0] + np.log(weights.mean(axis=1))

    def effective_share(self) -> float:
        """(Σw)² / Σw², as a share of a group's size."""
        size = self.log_weights.shape[1]
        return float(1 / (size * (self.shares() ** 2).sum(axis=1).mean()))

    def resample(self) -> None:
        """Make each group's weights equal, by systematic resampling."""
        groups, size = self.log_weights.shape
        offsets = self.rng.random((groups, 1))
        ends = np.minimum((size * self.shares().cumsum(axis=1) + offsets).astype(np.int64), size)
        ends[:, -1] = size
        copies = np.diff(ends, axis=1, prepend=0)
        self.log_weights[:] = self.log_means()[:, None]
        self._keep(np.repeat(np.arange(groups * size), copies.ravel()))

    def shuffle(self) -> None:
        """Part the copies of a single group that has just been resampled, so that any slice is a fair sample."""
        self._keep(self.rng.permutation(len(self.founders)))

    def merged(self, most_words: int) -> np.ndarray:
        """Packed states of equal weight, taken evenly from all the groups."""
        count = 64 * min(most_words, self.words.shape[1])
        ends = np.exp(np.maximum(self.log_weights - self.log_weights.max(), -DOUBLE_CLIP)).cumsum()
        return take_draws(self.words, np.searchsorted(ends, ends[-1] * (np.arange(count) + 0.5) / count))

    def _keep(self, draws: np.ndarray) -> None:
        self.words = take_draws(self.words, draws)
        self.founders = self.founders[draws]
        self.deferred = self.deferred[draws]
