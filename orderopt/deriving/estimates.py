"""log Z and the thermal averages from a model's weighted draws, with errors from independent populations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from orderopt.deriving.thermodynamics import LEAST_LOG_WEIGHT, jackknife
from orderopt.models.population import Population
from orderopt.models.words import Polynomial

_FEWEST_GROUPS = 8
"""Effective groups below which their spread says little. Not tuned: a quarter of the fewest that are drawn."""


class Estimate(NamedTuple):
    value: float
    error: float


class Averages(NamedTuple):
    """Each is for one spin."""

    energy: Estimate
    heat_capacity: Estimate
    abs_magnetisation: Estimate


@dataclass
class Draws:
    """What is kept of a run of independent groups of equal size. Each list has an entry for each group."""

    exponent: Polynomial
    """Σ J x x + Σ h x."""
    count: int = 0
    log_z: list[float] = field(default_factory=list)
    mean_exponents: list[float] = field(default_factory=list)
    exponent_variances: list[float] = field(default_factory=list)
    mean_abs_totals: list[float] = field(default_factory=list)
    """Of |Σ x|."""
    mean_log_weights: list[float] = field(default_factory=list)
    log_mean_squares: list[float] = field(default_factory=list)
    """Of the weights."""
    last: Population | None = None

    def add(self, population: Population) -> None:
        shares = population.shares()
        exponents = self.exponent.values_at(population.words).reshape(shares.shape)
        means = (shares * exponents).sum(axis=1)
        self.mean_exponents += means.tolist()
        self.exponent_variances += (shares * (exponents - means[:, None]) ** 2).sum(axis=1).tolist()

        spins = len(population.words)
        total_spin = Polynomial(np.arange(spins)[:, None], np.ones(spins))
        totals = total_spin.values_at(population.words, np.float32).reshape(shares.shape)
        self.mean_abs_totals += (shares * np.abs(totals)).sum(axis=1).tolist()

        log_means = population.log_means()
        self.log_z += log_means.tolist()
        self.mean_log_weights += population.log_weights.mean(axis=1).tolist()
        self.log_mean_squares += (2 * log_means + np.log(shares.shape[1] * (shares**2).sum(axis=1))).tolist()
        self.count += shares.size
        self.last = population

    def bound(self) -> float:
        """The mean log-weight, which is below log Z. It needs plain draws."""
        return float(np.mean(self.mean_log_weights))

    def effective_share(self) -> float:
        """It needs plain draws."""
        log_mean_square = logsumexp(self.log_mean_squares) - math.log(len(self.log_z))
        return math.exp(min(0.0, 2 * pooled(self.log_z).value - log_mean_square))

    def rests_on_few_groups(self) -> bool:
        weights = np.exp(np.subtract(self.log_z, max(self.log_z)))
        return bool(weights.sum() ** 2 < _FEWEST_GROUPS * (weights**2).sum())

    def averages(self, spins: int, beta: float) -> Averages:
        # Taken about a value near the mean, so that the variance does not drown in rounding.
        centre = self.mean_exponents[np.argmax(self.log_z)]
        shifts = np.array(self.mean_exponents) - centre
        by_group = np.column_stack([shifts, np.array(self.exponent_variances) + shifts**2, self.mean_abs_totals])

        def statistics(means: np.ndarray) -> np.ndarray:
            shift, square, abs_total = means.T
            # Subtracting from 0.0 never gives −0.0.
            energy = 0.0 - (centre + shift)
            return np.column_stack([energy, beta**2 * (square - shift**2).clip(0), abs_total]) / spins

        values, errors = jackknife(np.array(self.log_z), by_group, statistics)
        # A state that is too rare to have been drawn lies about log(count) / β above the others.
        gap = math.log(self.count)
        unseen = np.array([gap / beta if beta > 1 else 0.0, gap**2 * min(1.0, beta) ** 2, 2]) / (spins * self.count)
        pairs = np.column_stack([values, np.hypot(errors, unseen)]).tolist()
        energy, heat_capacity, abs_magnetisation = (Estimate(value, error) for value, error in pairs)
        return Averages(energy, heat_capacity, abs_magnetisation)


def pooled(log_z: Sequence[float] | np.ndarray) -> Estimate:
    """The logarithm of the mean of independent estimates of Z, and its jackknife error."""
    top = float(np.max(log_z))
    estimates = np.exp(np.maximum(np.subtract(log_z, top), LEAST_LOG_WEIGHT))
    left_out = np.log(estimates.sum() - estimates)
    return Estimate(top + math.log(estimates.mean()), float(math.sqrt(len(estimates) - 1) * left_out.std()))
