"""Population annealing, which gives the states that messages are fitted on, and a second opinion on log Z."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.core.population import Population
from orderopt.core.weighted import carry_on
from orderopt.core.words import thinned, whole_words
from orderopt.deriving.metropolis import Metropolis
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

GROUPS = 8
"""Not tuned: more groups give a surer error of log Z, and smaller groups lose more valleys."""
WARM = 0.8
"""The share of the way to β at which the warm states are kept. Chosen on the TwoBo glasses."""
_RESAMPLE_BELOW = 0.8
"""The effective share that calls for resampling. Not tuned: sweeps part the copies, so it can be high."""
_GROUP_SIZE = 4096
"""Chosen on the TwoBo glasses."""
_MAX_BITS = 2**29
"""A limit on memory: 64 MB of packed spins in all groups."""
_FEW_SWEEPS = 400
"""With time for fewer sweeps than this, the groups shrink. Chosen on the TwoBo glasses."""
_LEAST_STEPS = 20
_STEPS_PER_ROOT_SPIN = 3
"""Chosen on the TwoBo glasses. The steps in β grow as √N, as the spread of the energy does."""
_STEP_SURPLUS = 1.0001
"""Rounding must not leave a sliver of a step at the end."""
_SWEEP_GROWTH = 4
"""The most by which a step's sweeps may multiply. Not tuned: the timing of a few sweeps is noisy."""


class Annealed(NamedTuple):
    """For each group: its packed states at β, those from a little warmer, and its estimate of log Z."""

    cold: list[np.ndarray]
    warm: list[np.ndarray]
    log_z: np.ndarray

    def population(self, most_words: int, first_group: int = 0) -> Population:
        """The states at β, with at least a word of each group from that one on."""
        groups = [thinned(words, max(1, most_words // (GROUPS - first_group))) for words in self.cold[first_group:]]
        log_weights = np.repeat(self.log_z[first_group:, None], 64 * groups[0].shape[1], axis=1)
        return Population.of(np.concatenate(groups, axis=1), log_weights)


class _Cooled(NamedTuple):
    population: Population
    """Its mean weight estimates Z."""
    warm: np.ndarray


class _Pace:
    """One group's steps from β = 0, and the sweeps of each, fitted to the time that it has."""

    def __init__(self, spins: int, sweeps: int, budget: Budget) -> None:
        self._budget = budget
        self._seconds = budget.seconds_left()
        self._steps = int(_LEAST_STEPS + _STEPS_PER_ROOT_SPIN * math.sqrt(spins))
        self._most_sweeps = math.ceil(sweeps / self._steps)
        self._share = 0.0
        self.sweeps = 1 if budget.timed else self._most_sweeps
        """Of the next step."""

    def shares(self) -> Iterator[float]:
        """How far along the way each step ends. A group that is behind the clock skips ahead."""
        while self._share < 1:
            left = self._budget.seconds_left()
            if left:
                time_used = 1 - left / self._seconds if self._budget.timed else 0.0
                self._share = max(self._share + _STEP_SURPLUS / self._steps, time_used)
            else:
                self._share = 1.0
            yield self._share

    def record(self, *, weighing_seconds: float, sweeping_seconds: float) -> None:
        """From the times of the last step, give the next the sweeps that fill its part of the time left."""
        if not self._budget.timed:
            return
        steps_left = max(1.0, (1 - self._share) * self._steps)
        allowed = self._budget.seconds_left() / steps_left - weighing_seconds
        affordable = round(self.sweeps * allowed / sweeping_seconds) if sweeping_seconds else self._most_sweeps
        self.sweeps = max(1, min(affordable, self._most_sweeps, _SWEEP_GROWTH * self.sweeps))


class Annealer:
    def __init__(self, ising: IsingModel, checkpoint: Callable[[], None] = carry_on) -> None:
        """`checkpoint` is called before each step, and may raise to abandon the work."""
        self.ising = ising
        self.metropolis = Metropolis(ising)
        self._checkpoint = checkpoint

    def along(self, beta: float, share: float) -> float:
        """The β at a share of the way from 0. Steps are even while the spins are loose, and grow as they freeze."""
        if share >= 1:
            return beta
        field = self.metropolis.typical_field
        if self.metropolis.constraints:
            # The objective is only felt long after the penalties, so no step may multiply β by much.
            return math.sinh(share * math.asinh(beta * field)) / field
        return math.tan(share * math.atan(beta * field / 2)) * 2 / field

    def anneal(
        self, beta: float, rng: np.random.Generator, budget: Budget, *, sweeps: int, size: int = _GROUP_SIZE
    ) -> Annealed:
        """Cool independent groups from β = 0, with at most `size` draws and `sweeps` sweeps each."""
        size = min(size, whole_words(_MAX_BITS // (GROUPS * self.ising.n)))
        at_once = min(budget.jobs, GROUPS)
        if budget.timed:
            seconds_each = budget.seconds_left() * at_once / GROUPS
            size = whole_words(min(size, seconds_each / (_FEW_SWEEPS * self.metropolis.seconds_per_sweep(rng))))
        rngs = rng.spawn(GROUPS)

        def cool(group: int) -> _Cooled:
            rounds_left = math.ceil((GROUPS - group) / at_once)
            return self._cool(beta, rngs[group], budget.part(1 / rounds_left), sweeps=sweeps, size=size)

        groups = budget.map(cool, range(GROUPS))
        return Annealed(
            cold=[group.population.words for group in groups],
            warm=[group.warm for group in groups],
            log_z=np.concatenate([group.population.log_means() for group in groups]),
        )

    def _cool(self, beta: float, rng: np.random.Generator, budget: Budget, *, sweeps: int, size: int) -> _Cooled:
        """Each step weighs the draws for a colder β, resamples them if need be, and sweeps them there."""
        spins = self.ising.n
        population = Population(spins, groups=1, size=size, rng=rng)
        population.words = rng.bit_generator.random_raw(population.words.shape)
        population.log_weights += spins * math.log(2)
        warm = population.words
        reached = 0.0
        pace = _Pace(spins, sweeps, budget)
        for share in pace.shares():
            self._checkpoint()
            budget.report(f"annealing a population to β = {beta:g}")
            started = clock()
            colder = self.along(beta, share)
            population.reweight((colder - reached) * self.ising.exponent.values_at(population.words))
            reached = colder
            if share >= 1 or population.effective_share() < _RESAMPLE_BELOW:
                population.resample()
            weighed = clock()
            self.metropolis.sweep(population.words, reached, pace.sweeps, rng)
            pace.record(weighing_seconds=weighed - started, sweeping_seconds=clock() - weighed)
            if share <= WARM:
                warm = population.words.copy()
        return _Cooled(population, warm)
