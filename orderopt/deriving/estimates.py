"""log Z and the thermal averages from a model's weighted draws, with errors from independent populations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from orderopt.deriving.thermodynamics import LEAST_LOG_WEIGHT, Average, jackknife
from orderopt.models.population import Population
from orderopt.models.words import Polynomial, to_columns

_FEWEST_GROUPS = 8
"""Effective groups below which their spread says little. Not tuned: a quarter of the fewest that are drawn."""
_UNPACKED_BITS = 2**18
"""Derived: as single-precision numbers they stay in a second-level cache."""


class Estimate(NamedTuple):
    value: float
    error: float


class Averages(NamedTuple):
    """As `Thermodynamics` defines them."""

    energy: Estimate
    heat_capacity: Estimate
    abs_magnetisation: Estimate
    entropy: Estimate
    susceptibility: Estimate
    binder: Estimate


@dataclass
class Draws:
    """What is kept of a run of independent groups of equal size. Each list has an entry for each group."""

    exponent: Polynomial
    held_total: int = 0
    """Σ J x x + Σ h x."""
    count: int = 0
    log_z: list[float] = field(default_factory=list)
    mean_exponents: list[float] = field(default_factory=list)
    exponent_variances: list[float] = field(default_factory=list)
    magnetisations: list[np.ndarray] = field(default_factory=list)
    """The means of |m|, m² and m⁴."""
    down_shares: list[np.ndarray] = field(default_factory=list)
    """The probability of −1 for each spin."""
    mean_log_weights: list[float] = field(default_factory=list)
    log_mean_squares: list[float] = field(default_factory=list)
    """Of the weights."""
    last: Population | None = None
    lowest: list[np.ndarray] = field(default_factory=list)
    """The bits of each population's lowest state."""

    def add(self, population: Population) -> None:
        shares = population.shares()
        exponents = self.exponent.values_at(population.words).reshape(shares.shape)
        means = (shares * exponents).sum(axis=1)
        self.mean_exponents += means.tolist()
        self.exponent_variances += (shares * (exponents - means[:, None]) ** 2).sum(axis=1).tolist()

        spins = len(population.words)
        total_spin = Polynomial(np.arange(spins)[:, None], np.ones(spins))
        totals = total_spin.values_at(population.words, np.float32).reshape(shares.shape)
        sizes = np.abs(totals + self.held_total, dtype=float) / spins
        squares = sizes**2
        self.magnetisations += list(np.column_stack([(shares * x).sum(axis=1) for x in (sizes, squares, squares**2)]))
        self.down_shares += list(_down_shares(population.words, shares))
        word, lane = divmod(int(exponents.argmax()), 64)
        self.lowest.append(to_columns(population.words[:, [word]])[:, lane].copy())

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
        top = max(self.log_z)
        # The weighted mean of 1 / Z is one over the mean of Z, so the jackknife carries log Z along with the rest.
        inverses = np.exp(-np.maximum(np.subtract(self.log_z, top), LEAST_LOG_WEIGHT))
        squares = np.array(self.exponent_variances) + shifts**2
        by_group = np.column_stack([inverses, shifts, squares, self.magnetisations])

        def statistics(means: np.ndarray) -> np.ndarray:
            inverse, shift, square, size, second, fourth = means.T
            # Subtracting from 0.0 never gives −0.0.
            energy = 0.0 - (centre + shift)
            heat_capacity = beta**2 * (square - shift**2).clip(0)
            entropy = top - np.log(inverse) + beta * energy
            susceptibility = beta * spins * (second - size**2).clip(0)
            binder = 1 - fourth / (3 * second**2).clip(np.finfo(float).tiny)
            return np.column_stack(
                [energy / spins, heat_capacity / spins, size, entropy / spins, susceptibility, binder]
            )

        values, errors = jackknife(np.array(self.log_z), by_group, statistics)
        # A state that is too rare to have been drawn lies about log(count) / β above the others.
        gap = math.log(self.count)
        rare = [gap / beta if beta > 1 else 0.0, gap**2 * min(1.0, beta) ** 2, 2, gap, 4 * beta, 2]
        pairs = np.column_stack([values, np.hypot(errors, np.array(rare) / (spins * self.count))]).tolist()
        return Averages._make(Estimate(value, error) for value, error in pairs)

    def marginals(self) -> Average:
        """The probability of −1 for each spin."""
        down, errors = jackknife(np.array(self.log_z), np.array(self.down_shares))
        return Average(np.clip(down, 0, 1), np.hypot(errors, 1 / self.count))


def _down_shares(words: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(groups, spins) sums of the shares of the draws in which the spin is −1."""
    step = 1 + _UNPACKED_BITS // shares.size
    single = shares.astype(np.float32)
    blocks = (to_columns(words[start : start + step]).astype(np.float32) for start in range(0, len(words), step))
    return np.concatenate([np.vecdot(block.reshape(-1, *shares.shape), single) for block in blocks], dtype=float).T


def pooled(log_z: Sequence[float] | np.ndarray) -> Estimate:
    """The logarithm of the mean of independent estimates of Z, and its jackknife error."""
    top = float(np.max(log_z))
    estimates = np.exp(np.maximum(np.subtract(log_z, top), LEAST_LOG_WEIGHT))
    left_out = np.log(estimates.sum() - estimates)
    return Estimate(top + math.log(estimates.mean()), float(math.sqrt(len(estimates) - 1) * left_out.std()))
