"""log Z and the thermal averages from weighted draws, with errors from independent populations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from orderopt.core.population import Population
from orderopt.core.words import Polynomial, state_at, to_columns
from orderopt.deriving.thermodynamics import LEAST_LOG_WEIGHT, Average, jackknife
from orderopt.support.deferred import special

_FEWEST_GROUPS = 8
"""Effective groups below which their spread says little. Not tuned: a quarter of the fewest that a model draws."""
_UNSEEN = 2
"""Rare draws that each error allows for. Derived: four errors are then eight, of which none turns up once in 3,000."""
_QUICK_OPERATIONS = 2**24
"""On a spin of a draw, or a term of a word. Derived: they take about a tenth of a second."""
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

    @classmethod
    def of(cls, values: np.ndarray, errors: np.ndarray) -> Self:
        return cls._make(map(Estimate, values.tolist(), errors.tolist()))

    @property
    def values(self) -> np.ndarray:
        return np.array([estimate.value for estimate in self])

    @property
    def errors(self) -> np.ndarray:
        return np.array([estimate.error for estimate in self])


@dataclass(frozen=True, eq=False)
class Figures:
    """All that one set of draws says."""

    log_z: Estimate
    averages: Averages
    down: Average
    """The probability of −1 for each spin, or for variables with many values, that of each code, end to end."""
    variables: int

    def times_errors(self, factor: float) -> "Figures":
        return Figures(
            Estimate(self.log_z.value, factor * self.log_z.error),
            Averages.of(self.averages.values, factor * self.averages.errors),
            Average(self.down.mean, factor * self.down.error),
            self.variables,
        )

    def with_log_z(self, *, lift: float = 0.0, widening: float) -> "Figures":
        """With log Z raised and its error widened, and the entropy's with them."""

        def moved(estimate: Estimate, scale: float) -> Estimate:
            return Estimate(estimate.value + scale * lift, math.hypot(estimate.error, scale * max(0.0, widening)))

        entropy = moved(self.averages.entropy, 1 / self.variables)
        return replace(self, log_z=moved(self.log_z, 1.0), averages=self.averages._replace(entropy=entropy))

    def allowing_for(self, missed: "Figures", share: float, beta: float) -> "Figures":
        """With errors that take in the change from mixing in that share of states that these draws lack."""
        both = np.array([self._moments(beta, self), missed._moments(beta, self)])
        own, mixed = _statistics(np.array([both[0], [1 - share, share] @ both]), beta, self.variables)
        down_error = np.hypot(self.down.error, share * (missed.down.mean - self.down.mean))
        averages = Averages.of(self.averages.values, np.hypot(self.averages.errors, mixed - own))
        return replace(self, averages=averages, down=Average(self.down.mean, down_error))

    def allowing_for_excitations(self, share: float, beta: float) -> "Figures":
        """With errors that take in that share of states that were not drawn, and are as high as they are rare."""
        gap = math.log1p(1 / share)
        changes = share / self.variables * np.array([gap / beta, gap**2, 0, gap, 0, 0])
        return replace(self, averages=Averages.of(self.averages.values, np.hypot(self.averages.errors, changes)))

    def _moments(self, beta: float, centre: "Figures") -> np.ndarray:
        """The reverse of `_statistics`, with the exponent taken about that of `centre`."""
        energy, heat_capacity, size, _, susceptibility, binder = self.averages.values
        spins = self.variables
        shift = spins * (centre.averages.energy.value - energy)
        second = susceptibility / (beta * spins) + size**2
        square = spins * heat_capacity / beta**2 + shift**2
        return np.array([1.0, shift, square, size, second, 3 * (1 - binder) * second**2])

    def spanning(self, least: np.ndarray, most: np.ndarray) -> "Figures":
        """With errors of the averages that reach both of those limits, and of the marginals that reach 0 and 1."""
        values = self.averages.values
        down = Average(self.down.mean, np.maximum(self.down.mean, 1 - self.down.mean))
        return replace(self, averages=Averages.of(values, np.maximum(values - least, most - values)), down=down)


class Reading(NamedTuple):
    """Of (groups, size) draws."""

    exponents: np.ndarray
    sizes: np.ndarray
    """|m| of each."""
    down_shares: np.ndarray
    """Each group's own `Figures.down`."""
    lowest: np.ndarray
    """The codes of the lowest state."""


def read_spins(exponent: Polynomial, held_total: int, words: np.ndarray, shares: np.ndarray) -> Reading:
    """`held_total` is Σ x of spins outside the model, which the magnetisation counts too."""
    exponents, spins = exponent.values_at(words).reshape(shares.shape), len(words)
    totals = Polynomial(np.arange(spins)[:, None], np.ones(spins)).values_at(words, np.float32).reshape(shares.shape)
    sizes = np.abs(totals + held_total, dtype=float) / spins
    return Reading(exponents, sizes, _down_shares(words, shares), state_at(words, int(exponents.argmax())))


@dataclass
class Draws:
    """What is kept of a run of independent groups of equal size. Each list has an entry for each group."""

    read: Callable[[np.ndarray, np.ndarray], Reading]
    """From a population's words and shares."""
    count: int = 0
    effective_count: float = 0.0
    """Under the weights within each group."""
    log_z: list[float] = field(default_factory=list)
    mean_exponents: list[float] = field(default_factory=list)
    exponent_variances: list[float] = field(default_factory=list)
    magnetisations: list[np.ndarray] = field(default_factory=list)
    """The means of |m|, m² and m⁴."""
    down_shares: list[np.ndarray] = field(default_factory=list)
    mean_log_weights: list[float] = field(default_factory=list)
    log_mean_squares: list[float] = field(default_factory=list)
    """Of the weights."""
    last: Population | None = None
    lowest: list[np.ndarray] = field(default_factory=list)
    """The bits of each population's lowest state."""

    def add(self, population: Population, swept: np.ndarray | None = None) -> None:
        """The averages are taken on `swept`: the same draws, after moves that keep the target distribution."""
        shares = population.shares()
        exponents, sizes, down_shares, lowest = self.read(population.words if swept is None else swept, shares)
        means = (shares * exponents).sum(axis=1)
        self.mean_exponents += means.tolist()
        self.exponent_variances += (shares * (exponents - means[:, None]) ** 2).sum(axis=1).tolist()
        self.lowest.append(lowest)
        squares = sizes**2
        self.magnetisations += list(np.column_stack([(shares * x).sum(axis=1) for x in (sizes, squares, squares**2)]))
        self.down_shares += list(down_shares)

        log_means = population.log_means()
        self.log_z += log_means.tolist()
        self.mean_log_weights += population.log_weights.mean(axis=1).tolist()
        self.log_mean_squares += (2 * log_means + np.log(shares.shape[1] * (shares**2).sum(axis=1))).tolist()
        self.count += shares.size
        self.effective_count += float((1 / (shares**2).sum(axis=1)).sum())
        self.last = population

    def bound(self) -> float:
        """The mean log-weight, which is below log Z. It needs plain draws."""
        return float(np.mean(self.mean_log_weights))

    def effective_share(self) -> float:
        """It needs plain draws."""
        log_mean_square = special.logsumexp(self.log_mean_squares) - math.log(len(self.log_z))
        return math.exp(min(0.0, 2 * pooled(self.log_z).value - log_mean_square))

    def rests_on_few_groups(self) -> bool:
        weights = np.exp(np.subtract(self.log_z, max(self.log_z)))
        return bool(weights.sum() ** 2 < min(_FEWEST_GROUPS, 0.75 * len(weights)) * (weights**2).sum())

    def figures(self, beta: float) -> Figures:
        """Each error allows for states that are too rare to have been drawn, which equal weights say nothing of."""
        log_z = pooled(self.log_z)
        down, errors = jackknife(np.array(self.log_z), np.array(self.down_shares))
        figures = Figures(
            Estimate(log_z.value, math.hypot(log_z.error, _UNSEEN / self.count)),
            self._averages(beta),
            Average(np.clip(down, 0, 1), np.hypot(errors, _UNSEEN / self.effective_count)),
            len(self.lowest[0]),
        )
        # The spread of Student's t, since each error is itself estimated from the groups.
        freedom = len(self.log_z) - 1
        return figures.times_errors(math.sqrt(freedom / max(1, freedom - 2)))

    def _averages(self, beta: float) -> Averages:
        spins = len(self.lowest[0])
        # Taken about a value near the mean, so that the variance does not drown in rounding.
        centre = self.mean_exponents[np.argmax(self.log_z)]
        shifts = np.array(self.mean_exponents) - centre
        top = max(self.log_z)
        # The weighted mean of 1 / Z is one over the mean of Z, so the jackknife carries log Z along with the rest.
        inverses = np.exp(-np.maximum(np.subtract(self.log_z, top), LEAST_LOG_WEIGHT))
        squares = np.array(self.exponent_variances) + shifts**2
        by_group = np.column_stack([inverses, shifts, squares, self.magnetisations])
        values, errors = jackknife(np.array(self.log_z), by_group, lambda means: _statistics(means, beta, spins))
        origin = np.array([0.0 - centre, 0, 0, top - beta * centre, 0, 0]) / spins
        # A state that is too rare to have been drawn lies about log(count) / β above the others.
        count = self.effective_count
        gap = math.log(count)
        _, heat_capacity, size, _, susceptibility, binder = np.asarray(values)
        # It has one more flip, which is all of m where that is 0.
        rare_square = 4 * (size + 1 / spins)
        second = max(susceptibility / (beta * spins or 1.0) + size**2, rare_square / (spins * count))
        rare_binder = rare_square * (2 * (1 - binder) + 4 / (3 * spins**2 * second)) / second
        unseen = np.array(
            [gap / beta if beta > 1 else 0.0, gap**2 * min(1.0, beta) ** 2, 2, gap, 4 * beta, rare_binder]
        )
        # The groups agree too well now and then, by chance. Independent draws would give these errors, with less noise.
        variances = np.array([heat_capacity / (beta**2 or 1.0), 0, susceptibility / (beta or 1.0), heat_capacity, 0, 0])
        errors = np.maximum(errors, np.sqrt(variances / (spins * count)))
        return Averages.of(origin + values, np.hypot(errors, _UNSEEN * unseen / (spins * count)))


def quick_words(exponent: Polynomial, spins: int) -> int:
    """The words of draws that `Draws.add` takes in without holding up an interrupt."""
    return max(1, _QUICK_OPERATIONS // (64 * spins + len(exponent.coefficients)))


def _statistics(moments: np.ndarray, beta: float, spins: int) -> np.ndarray:
    """Rows of `Averages`, from rows of the means of 1 / Z, the exponent, its square, |m|, m² and m⁴."""
    inverse, exponent, square, size, second, fourth = moments.T
    heat_capacity = beta**2 * (square - exponent**2).clip(0)
    entropy = -np.log(inverse) - beta * exponent
    susceptibility = beta * spins * (second - size**2).clip(0)
    # Where m is 0 in every draw, the ratio is that of any other constant.
    ratio = np.divide(fourth, second**2, out=np.ones_like(fourth), where=second**2 > 0)
    return np.column_stack(
        [-exponent / spins, heat_capacity / spins, size, entropy / spins, susceptibility, 1 - ratio / 3]
    )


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
