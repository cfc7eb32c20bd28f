"""Population annealing, which gives the states that messages are fitted on, and a second opinion on log Z."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.population import Population
from orderopt.core.words import thinned, whole_words
from orderopt.deriving.estimates import pooled
from orderopt.deriving.metropolis import Terrain
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

GROUPS = 8
"""Not tuned: more groups give a surer error of log Z, and smaller groups lose more valleys."""
FITTING_GROUPS = GROUPS // 2
"""The other groups are kept for the checks."""
_MAX_BITS = 2**29
"""A limit on memory: 64 MB of packed spins in all groups."""
_STEP_SURPLUS = 1.0001
"""Rounding must not leave a sliver of a step at the end."""
_COMPARED_WORDS = 2
"""Of each group, to tell whether they froze. Derived: they give its mean to a tenth of its spread."""


@dataclass(frozen=True)
class AnnealingTuning:
    # Chosen on the TwoBo glasses.
    share: float = 0.2
    """Of the time for building a model."""
    group_size: int = 4096
    timed_sweeps: int = 4000
    untimed_sweeps: int = 400
    """The most for each group."""
    few_sweeps: int = 400
    """With time for fewer sweeps than this, the groups shrink."""
    least_steps: int = 20
    steps_per_root_spin: float = 3
    """The steps in β grow as √N, as the spread of the energy does."""
    warm: float = 0.8
    """The share of the way to β at which the warm states are kept."""

    # Judgements, not tuned.
    resample_below: float = 0.8
    """The effective share that calls for resampling. Sweeps part the copies, so it can be high."""
    sweep_growth: int = 4
    """The most by which a step's sweeps may multiply, since the timing of a few sweeps is noisy."""
    frozen_nats: float = 1.0
    """Groups that differ by less have about the same weight."""


ANNEALING = AnnealingTuning()


class Annealed(NamedTuple):
    """For each group: its packed states at β, those from a little warmer, and its estimate of log Z."""

    cold: list[np.ndarray]
    warm: list[np.ndarray]
    log_z: np.ndarray
    is_frozen: bool
    """Whether the groups ended in different valleys."""

    @property
    def pooled_log_z(self) -> float:
        return pooled(self.log_z).value

    def population(self, most_words: int, first_group: int = 0) -> Population:
        """The states at β, with at least a word of each group from that one on."""
        groups = [thinned(words, max(1, most_words // (GROUPS - first_group))) for words in self.cold[first_group:]]
        log_weights = np.repeat(self.log_z[first_group:, None], 64 * groups[0].shape[1], axis=1)
        return Population.of(np.concatenate(groups, axis=1), log_weights)


class _Pace:
    """One group's steps from β = 0, and the sweeps of each, fitted to the time that it has."""

    def __init__(self, spins: int, budget: Budget, tuning: AnnealingTuning) -> None:
        self._tuning = tuning
        self._budget = budget
        self._seconds = budget.seconds_left()
        self._steps = int(tuning.least_steps + tuning.steps_per_root_spin * math.sqrt(spins))
        self._most_sweeps = math.ceil((tuning.timed_sweeps if budget.timed else tuning.untimed_sweeps) / self._steps)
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
        self.sweeps = max(1, min(affordable, self._most_sweeps, self._tuning.sweep_growth * self.sweeps))


def anneal(
    landscape: Terrain, rng: np.random.Generator, budget: Budget, tuning: AnnealingTuning = ANNEALING
) -> Annealed:
    """Cool independent groups from β = 0."""
    size = min(tuning.group_size, whole_words(_MAX_BITS // (GROUPS * landscape.bits)))
    at_once = min(budget.jobs, GROUPS)
    if budget.timed:
        seconds_each = budget.seconds_left() * at_once / GROUPS
        size = whole_words(min(size, seconds_each / (tuning.few_sweeps * landscape.metropolis.seconds_per_sweep(rng))))
    rngs = rng.spawn(GROUPS)

    def cool(group: int) -> tuple[np.ndarray, np.ndarray, float]:
        rounds_left = math.ceil((GROUPS - group) / at_once)
        return _cool(landscape, size, rngs[group], budget.part(1 / rounds_left), tuning)

    cold, warm, log_z = zip(*budget.map(cool, range(GROUPS)), strict=True)
    return Annealed(list(cold), list(warm), np.array(log_z), _differ(landscape, cold, tuning.frozen_nats))


def _differ(landscape: Terrain, groups: Sequence[np.ndarray], least_nats: float) -> bool:
    """As in Gelman and Rubin's test: the energies differ more between the groups than within them."""
    depths = [landscape.depths_at(thinned(words, _COMPARED_WORDS)) for words in groups]
    between, within = np.mean(depths, axis=1).std(), np.std(depths, axis=1).mean()
    return bool(between > max(within, least_nats))


def _cool(
    landscape: Terrain, size: int, rng: np.random.Generator, budget: Budget, tuning: AnnealingTuning
) -> tuple[np.ndarray, np.ndarray, float]:
    """One group of `Annealed`. Each step weighs the draws for a colder β, resamples them if need be, and sweeps."""
    beta, metropolis, population = landscape.beta, landscape.metropolis, landscape.uniform(size, rng)
    warm = population.words
    reached = 0.0
    pace = _Pace(len(population.words), budget, tuning)
    for share in pace.shares():
        landscape.checkpoint()
        budget.report("annealing a population")
        started = clock()
        colder = metropolis.along(beta, share) if share < 1 else beta
        population.reweight(landscape.cooling(population.words, reached, colder))
        reached = colder
        if share >= 1 or population.effective_share() < tuning.resample_below:
            population.resample()
        weighed = clock()
        metropolis.sweep(population.words, reached, pace.sweeps, rng)
        pace.record(weighing_seconds=weighed - started, sweeping_seconds=clock() - weighed)
        if share <= tuning.warm:
            warm = population.words.copy()
    return population.words, warm, population.log_means()[0]
