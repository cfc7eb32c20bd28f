"""log Z and the thermal averages from a model's weighted draws, with errors from independent populations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp

from orderopt.deriving.thermodynamics import jackknife
from orderopt.models.blocks import population_size
from orderopt.models.conditionals import Conditional, log_probabilities_at
from orderopt.models.population import Population, draw_weighted, precision_of
from orderopt.models.words import Polynomial
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_GROUPS = 32
_FEWEST_DRAWS = 64 * _GROUPS
_FASTER_IN_BULK = 0.7


@dataclass(frozen=True, eq=False)
class Sampler:
    """A model and what it stands for. An exact one has no messages."""

    conditionals: Sequence[Conditional]
    messages: Sequence[Polynomial]
    exponent: Polynomial
    """Σ J x x + Σ h x."""
    beta: float
    seconds_per_draw: float

    @cached_property
    def precision(self) -> type[np.floating]:
        return precision_of(self.messages)

    def log_weights(self, words: np.ndarray) -> np.ndarray:
        return self.beta * self.exponent.values_at(words) - log_probabilities_at(self.conditionals, words)


@dataclass
class Draws:
    """What is kept of a run of independent groups of equal size."""

    count: int = 0
    log_z: list[float] = field(default_factory=list)
    moments: list[np.ndarray] = field(default_factory=list)
    """Each group's mean exponent, its variance, and the mean |Σ x|."""
    log_weight_sums: list[tuple[float, float]] = field(default_factory=list)
    """Each group's mean log-weight, and the logarithm of its mean squared weight. They need plain draws."""
    last: Population | None = None

    def add(self, population: Population, sampler: Sampler) -> None:
        n, log_weights, shares = len(population.words), population.log_weights, population.shares()
        exponents = sampler.exponent.values_at(population.words).reshape(shares.shape)
        total_spin = Polynomial(np.arange(n)[:, None], np.ones(n)).values_at(population.words, np.float32)
        mean = (shares * exponents).sum(axis=1)
        variance = (shares * (exponents - mean[:, None]) ** 2).sum(axis=1)
        self.moments += list(
            np.column_stack([mean, variance, (shares * np.abs(total_spin.reshape(shares.shape))).sum(axis=1)])
        )
        log_means = population.log_means()
        log_squares = 2 * log_means + np.log(shares.shape[1] * (shares**2).sum(axis=1))
        self.log_weight_sums += zip(log_weights.mean(axis=1).tolist(), log_squares.tolist(), strict=True)
        self.log_z += log_means.tolist()
        self.count, self.last = self.count + log_weights.size, population

    def bound(self) -> float:
        return float(np.mean(self.log_weight_sums, axis=0)[0])

    def effective_share(self) -> float:
        log_square = logsumexp(np.array(self.log_weight_sums)[:, 1]) - math.log(len(self.log_z))
        return math.exp(min(0.0, 2 * pooled(self.log_z)[0] - log_square))

    def averages(self, n: int, beta: float) -> dict[str, Any]:
        """The energy, heat capacity and |magnetisation| for each spin, and their errors."""
        exponents, variances, total_spins = np.transpose(self.moments)
        centre = exponents[np.argmax(self.log_z)]
        sums = np.column_stack([exponents - centre, variances + (exponents - centre) ** 2, total_spins])

        def statistics(means: np.ndarray) -> np.ndarray:
            shift, square, total_spin = means.T
            return np.column_stack([0.0 - (centre + shift), beta**2 * (square - shift**2).clip(0), total_spin]) / n

        means, errors = jackknife(np.array(self.log_z), sums, statistics)
        # A state that is too rare to have been drawn lies about log(count) / β above the others.
        gap = math.log(self.count)
        unseen = np.array([gap / beta if beta > 1 else 0.0, gap**2 * min(1.0, beta) ** 2, 2]) / (n * self.count)
        names = ("energy", "heat_capacity", "abs_magnetisation")
        return dict(zip(names, means.tolist(), strict=True)) | {
            f"{name}_error": error for name, error in zip(names, np.hypot(errors, unseen).tolist(), strict=True)
        }


def pooled(log_z: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The logarithm of the mean of independent estimates of Z, and its jackknife error."""
    top = float(np.max(log_z))
    estimates = np.exp(np.maximum(np.subtract(log_z, top), -25))
    left_out = np.log(estimates.sum() - estimates)
    return top + math.log(estimates.mean()), float(math.sqrt(len(estimates) - 1) * left_out.std())


def draw(sampler: Sampler, count: int, resampling: bool, rng: np.random.Generator, budget: Budget) -> Draws:
    """At most `count` draws, and as many as the time allows."""
    n, draws = len(sampler.conditionals), Draws()
    affordable = (
        budget.jobs * budget.seconds_left() / (_FASTER_IN_BULK * sampler.seconds_per_draw) if budget.timed else count
    )
    planned = max(_FEWEST_DRAWS, min(count, affordable))
    size = 64 * int(np.clip(planned // (64 * 2 * _GROUPS), 1, population_size(n) // 128))
    groups = min(population_size(n) // size, int(planned // size))

    def drawn(rng: np.random.Generator) -> Population:
        population = Population(n, groups, size, rng)
        draw_weighted(population, sampler.conditionals, sampler.messages, None, sampler.precision, resampling)
        return population

    seconds = 0.0
    while not draws.count or (draws.count < count and budget.seconds_left() > seconds):
        budget.report(f"measuring: {draws.count:,} draws")
        started = clock()
        for population in budget.map(drawn, rng.spawn(min(budget.jobs, -((draws.count - count) // (groups * size))))):
            draws.add(population, sampler)
        seconds = clock() - started
    return draws
