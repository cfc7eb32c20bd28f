"""Weighted draws that are resampled on the way: sequential Monte Carlo."""

from collections.abc import Mapping, Sequence

import numpy as np

from orderopt.models.conditionals import Conditional, surprises
from orderopt.models.words import Polynomial, take_draws, to_words
from orderopt.support import bits

_RESAMPLE_BELOW = 0.5
_CHECKS = 64
"""How often in a pass over the variables the weights are looked at."""
_SINGLE_PRECISION_COEFFICIENT = 50.0


class Population:
    """`groups` independent populations of `size` draws each, side by side in one array of packed spins."""

    def __init__(self, spins: int, groups: int, size: int, rng: np.random.Generator) -> None:
        assert size % 64 == 0
        self.rng = rng
        self.words = np.zeros((spins, groups * size // 64), np.uint64)
        self.log_weights = np.zeros((groups, size))
        """A group's mean weight estimates the ratio of the target's normalisation to the start's, without bias."""
        self.founders = np.arange(groups * size)
        """The first draw that each draw descends from."""

    def reweight(self, log_factors: np.ndarray) -> None:
        self.log_weights += log_factors.reshape(self.log_weights.shape)

    def _scaled_weights(self) -> tuple[np.ndarray, np.ndarray]:
        top = self.log_weights.max(axis=1, keepdims=True)
        return np.exp(np.maximum(self.log_weights - top, -700)), top

    def shares(self) -> np.ndarray:
        """(groups, size) weights that add up to 1 in each group."""
        weights, _ = self._scaled_weights()
        return weights / weights.sum(axis=1, keepdims=True)

    def log_means(self) -> np.ndarray:
        weights, top = self._scaled_weights()
        return top[:, 0] + np.log(weights.mean(axis=1))

    def effective_share(self) -> float:
        return float(1 / (self.log_weights.shape[1] * (self.shares() ** 2).sum(axis=1).mean()))

    def resample(self) -> np.ndarray:
        """Make each group's weights equal, by systematic resampling. Returns the draw that each new one copies."""
        groups, size = self.log_weights.shape
        ends = np.minimum((size * self.shares().cumsum(axis=1) + self.rng.random((groups, 1))).astype(np.int64), size)
        ends[:, -1] = size
        copied = np.repeat(np.arange(groups * size), np.diff(ends, axis=1, prepend=0).ravel())
        self.log_weights[:] = self.log_means()[:, None]
        self.words, self.founders = take_draws(self.words, copied), self.founders[copied]
        return copied


def log_two_cosh(fields: np.ndarray) -> np.ndarray:
    """The message that summing a spin out leaves."""
    sizes = np.abs(fields)
    return sizes + np.log(1 + np.exp(-2 * np.minimum(sizes, 20)))


def precision_of(messages: Sequence[Polynomial]) -> type[np.floating]:
    """Single precision where its rounding is far below any error that sampling could reach."""
    largest = max((np.abs(message.coefficients).max(initial=0) for message in messages), default=np.inf)
    return np.float32 if largest < _SINGLE_PRECISION_COEFFICIENT else np.float64


def draw_weighted(
    population: Population,
    conditionals: Sequence[Conditional],
    messages: Sequence[Polynomial] = (),
    fixed: Mapping[int, int] | None = None,
    dtype: type[np.floating] = np.float64,
    resampling: bool = True,
) -> None:
    """Draw every variable, in sampling order.

    `messages` are those that projected elimination put in place of each log 2cosh h, and the weights then lead to the
    Boltzmann distribution. The variables in `fixed` keep the bit given, and their probability joins the weight.
    """
    fixed, count, interval = fixed or {}, population.log_weights.size, 1 + len(conditionals) // _CHECKS
    pending = np.zeros(count, dtype)
    for position, conditional in enumerate(conditionals):
        node, words = conditional.node, population.words
        fields = conditional.fields_at(words, dtype)
        if messages:
            pending += log_two_cosh(fields) - messages[position].values_at(words, dtype)
        if node in fixed:
            words[node] = ~bits.ZERO * np.uint64(fixed[node])
            pending -= surprises(-fields if fixed[node] else fields)
        else:
            words[node] = draw_spin(fields, population.rng)
        if (left := len(conditionals) - 1 - position) % interval == 0:
            population.reweight(pending)
            pending.fill(0)
            if resampling and left and population.effective_share() < _RESAMPLE_BELOW:
                population.resample()


def draw_spin(fields: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One spin's words. The less likely value is drawn, as single precision resolves chances near 0, not near 1."""
    uniform = rng.bit_generator.random_raw(len(fields) // 2).view(np.uint32).astype(fields.dtype) + 0.5
    against_field = uniform * (1 + np.exp(2 * np.minimum(np.abs(fields), 20))) < 2.0**32
    return to_words(against_field ^ (fields < 0))
