"""Finds the valleys that matter at one β, and draws from all of them at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from orderopt.core.population import Population
from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.core.words import state_at, take_draws
from orderopt.deriving.annealing import Annealed
from orderopt.deriving.estimates import pooled, quick_words
from orderopt.deriving.valleys.starts import SWEEPS_PER_START, settled_states
from orderopt.deriving.valleys.valley import BATCHES, SWEEPS_PER_VALLEY, Target, Valley
from orderopt.support.budget import Budget

# All are judgements, not tuned. docs/results.md has the coverage that they give.
HEAVY_NATS = 7.0
"""A valley this far below the heaviest has about a thousandth of its weight."""
_LIGHT_NATS = 14.0
"""One this far below gets only a few direct draws."""
_NEGLIGIBLE_NATS = 30.0
"""Even a valley nearly this far below decides the Binder ratio, if it is magnetised and the others are not."""
RIVAL_NATS = 3.0
"""Valleys that add up to this much less than the annealed log Z have nothing to add to it."""
_LACKING_FACTOR = 3
"""States lack a valley if it holds this many times fewer of them than it should."""
_MEDIAN_PARTS = 4
_MOST_STRAYS = 0.02
"""The share of annealed states that may lie in no valley."""

_SEARCH_SHARE = 0.4
_STARTS_SHARE = 0.25
"""Of the time for valleys, that for finding them, and of that, the time for the starts."""
_MOST_WIDTH = 8
_UNTIMED_WIDTH = 4
"""Words of each kind of start."""
_FEWEST_VALLEYS = 8
_MOST_VALLEYS = 48
"""That are looked at, however short or long the time is."""
_MOST_RUGGED = 4
"""After this many valleys that independent spins describe badly, the model is a glass, and the search ends."""
_STEADY_SHARE = 0.1
"""The effective share of draws below which a valley is rugged."""

_LEAST_STEPS = 4
_STEPS_PER_NAT = 24
_MOST_STEPS = 96
_MOST_PILOT_STEPS = 32
"""A valley's path is longer, the worse its independent spins describe it."""
_FEW_WORDS = 32
_MOST_WORDS = 512
_UNTIMED_WORDS = 64
"""Of the draws from all valleys. The paths are shortened before they fall below the first."""
_SWEEPS_PER_STEP = 2.5
_SECONDS_PER_BATCH = 2e-4
"""Rough figures for the time of a step, which weighs the draws and sweeps them."""


class _Weighed(NamedTuple):
    valley: Valley
    log_z: float
    log_held: float
    steps: int
    """What its path should have."""
    is_rugged: bool


@dataclass(frozen=True, eq=False)
class Valleys:
    """Those that matter. With none, the descents found nothing to rival the annealed population."""

    members: Sequence[Valley] = ()
    log_z: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Of each."""
    log_held: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The same, of only the states that each `holds`, and on the low side where the weights are uneven."""
    population: Population | None = None
    """Weighted draws of all of them, whose groups each estimate their total Z."""
    homes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """The valley of each of a group's draws."""
    is_whole: bool = False
    """Whether they are well weighed, and no state was met that calls for another."""

    @property
    def is_heavy(self) -> np.ndarray:
        return self.log_z > self.log_z.max() - HEAVY_NATS

    def lacking(self, states: np.ndarray, depths: np.ndarray, log_z: float) -> np.ndarray:
        """Which valleys hold far fewer of the packed states than they should. The states stand for that log Z."""
        held = np.array([valley.holds(states, depths).mean() for valley in self.members])
        return _LACKING_FACTOR * held < np.exp(self.log_held - max(log_z, logsumexp(self.log_held)))

    def draws_of(self, is_chosen: np.ndarray) -> Population:
        """With next to no weight on the draws of the other valleys."""
        assert self.population is not None
        return Population.of(self.population.words, self.population.log_weights - DOUBLE_CLIP * ~is_chosen[self.homes])


def find_valleys(target: Target, annealed: Annealed, rng: np.random.Generator, budget: Budget) -> Valleys | None:
    """None if there is no time to look."""
    search = _Search(target, annealed, rng, budget)
    if search.sweeps_in(budget) < SWEEPS_PER_START + _FEWEST_VALLEYS * SWEEPS_PER_VALLEY:
        return None
    return search.run()


def valley_draws(state: np.ndarray, target: Target, rng: np.random.Generator) -> Population:
    """A few weighted draws of the valley around one state, given as bits."""
    words, log_weights = Valley.around(state, target, rng).draw(target, width=2, steps=_MOST_PILOT_STEPS, rng=rng)
    return Population.of(words, log_weights.reshape(BATCHES, -1))


class _Search:
    def __init__(self, target: Target, annealed: Annealed, rng: np.random.Generator, budget: Budget) -> None:
        self._target = target
        self._rng = rng
        self._budget = budget
        self._seconds_per_sweep = 64 * target.metropolis.seconds_per_sweep(rng) if budget.timed else 0.0
        self._annealed_log_z = pooled(annealed.log_z).value
        self._annealed = np.concatenate([_spread_word(words) for words in annealed.cold], axis=1)
        self._found: list[_Weighed] = []

    def sweeps_in(self, budget: Budget) -> float:
        """Of one word."""
        return budget.seconds_left() / self._seconds_per_sweep if self._seconds_per_sweep else math.inf

    def run(self) -> Valleys:
        target = self._target
        self._budget.report("looking for valleys")
        budget = self._budget.part(_SEARCH_SHARE)
        affordable = _STARTS_SHARE * self.sweeps_in(budget) / SWEEPS_PER_START
        width = int(np.clip(affordable, 1, _MOST_WIDTH)) if budget.timed else _UNTIMED_WIDTH
        known = take_draws(self._annealed, np.arange(64) * self._annealed.shape[1])
        settled = settled_states(target, width=width, known=known, rng=self._rng)
        states = np.concatenate([self._annealed, settled], axis=1)
        depths = target.log_weights_at(states)
        is_stray = self._explain(states, depths, budget)

        total = logsumexp([each.log_z for each in self._found]) if self._found else -math.inf
        annealed_count = 64 * self._annealed.shape[1]
        if total < self._annealed_log_z - RIVAL_NATS or self._is_known_glass(depths[:annealed_count]):
            return Valleys()
        kept = [each for each in self._found if each.log_z > total - _NEGLIGIBLE_NATS]
        heavy = [each for each in kept if each.log_z > total - HEAVY_NATS]
        shallowest = min(each.valley.depths.mean() for each in heavy)
        is_whole = not (
            any(each.is_rugged for each in heavy)
            or (depths[is_stray] >= shallowest).any()
            or (is_stray[:annealed_count].mean() > _MOST_STRAYS and self._annealed_log_z > total - _LIGHT_NATS)
        )
        return self._drawn(kept, is_whole=is_whole)

    @property
    def _is_glass(self) -> bool:
        return sum(each.is_rugged for each in self._found) >= _MOST_RUGGED

    def _is_known_glass(self, annealed_depths: np.ndarray) -> bool:
        """Whether the valleys are too rugged to be weighed well, and the annealing has all those that count."""
        if not self._is_glass:
            return False
        log_z, log_held = np.transpose([(each.log_z, each.log_held) for each in self._found])
        pilot = Valleys([each.valley for each in self._found], log_z, log_held)
        is_lacking = pilot.lacking(self._annealed, annealed_depths, self._annealed_log_z)
        return bool((log_held[is_lacking] < self._annealed_log_z - RIVAL_NATS).all())

    def _explain(self, states: np.ndarray, depths: np.ndarray, budget: Budget) -> np.ndarray:
        """Make a valley of the lowest state that none holds, and so on. Returns which states are left.

        The first is an annealed state: a paramagnet's states are high, and would have their turn last.
        """
        is_stray = np.ones(len(depths), bool)
        seed = int(depths[: 64 * self._annealed.shape[1]].argmax())
        for count in range(1, _MOST_VALLEYS + 1):
            valley = Valley.around(state_at(states, seed), self._target, self._rng)
            is_stray &= ~valley.holds(states, depths)
            # A state that has slid into another valley would be chosen again and again.
            is_stray[seed] = False
            best = max([self._annealed_log_z, *(each.log_z for each in self._found)])
            if valley.ceiling > best - _NEGLIGIBLE_NATS:
                self._found.append(self._weighed(valley, budget, is_light=valley.ceiling < best - _LIGHT_NATS))
            is_late = count >= _FEWEST_VALLEYS and not budget.seconds_left()
            if is_late or not is_stray.any() or self._is_glass:
                break
            seed = int(np.where(is_stray, depths, -np.inf).argmax())
        return is_stray

    def _weighed(self, valley: Valley, budget: Budget, *, is_light: bool) -> _Weighed:
        """By one word of draws."""
        words, log_weights = valley.draw(self._target, width=1, steps=1, rng=self._rng)
        if is_light:
            log_held = self._log_held(valley, words, log_weights)
            return _Weighed(valley, _log_mean(log_weights), log_held, steps=1, is_rugged=False)
        gap = max(0.0, valley.ceiling - _log_mean(log_weights))
        steps = int(min(_LEAST_STEPS + _STEPS_PER_NAT * gap, _MOST_STEPS))
        affordable = self.sweeps_in(budget) / (_SWEEPS_PER_STEP * _FEWEST_VALLEYS)
        pilot_steps = int(min(steps, _MOST_PILOT_STEPS, max(_LEAST_STEPS, affordable)))
        words, log_weights = valley.draw(self._target, width=1, steps=pilot_steps, rng=self._rng)
        effective_share = 1 / (64 * (softmax(log_weights) ** 2).sum())
        log_held = self._log_held(valley, words, log_weights)
        return _Weighed(valley, _log_mean(log_weights), log_held, steps, is_rugged=effective_share < _STEADY_SHARE)

    def _log_held(self, valley: Valley, words: np.ndarray, log_weights: np.ndarray) -> float:
        """Draws may leave a rugged valley. The median of a few parts keeps one lucky draw from raising an alarm."""
        is_held = valley.holds(words, self._target.log_weights_at(words))
        parts = np.where(is_held, log_weights, log_weights.min() - DOUBLE_CLIP).reshape(_MEDIAN_PARTS, -1)
        return float(np.median(logsumexp(parts, axis=1))) - math.log(parts.shape[1])

    def _plan(self, kept: Sequence[_Weighed], *, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
        """The words and the steps of each valley's draws."""
        # Light valleys get more than their share, as they can still decide a susceptibility.
        parts = softmax([each.log_z / 2 for each in kept])
        steps = np.array([each.steps for each in kept])
        ising = self._target.ising
        words = min(_MOST_WORDS if self._budget.timed else _UNTIMED_WORDS, quick_words(ising.exponent, ising.n))
        words = words if is_whole else min(words, BATCHES // 2)
        while True:
            widths = np.ceil(words * parts).astype(int)
            widths = np.where(widths > BATCHES, widths // BATCHES * BATCHES, widths)
            step_seconds = _SWEEPS_PER_STEP * self._seconds_per_sweep * widths
            seconds = steps @ (step_seconds + _SECONDS_PER_BATCH * np.minimum(widths, BATCHES))
            affordable = min(1.0, self._budget.seconds_left() / seconds)
            if affordable == 1 or words <= _FEW_WORDS:
                return widths, np.maximum(1, affordable * steps).astype(int)
            words = words * 3 // 4

    def _drawn(self, kept: Sequence[_Weighed], *, is_whole: bool) -> Valleys:
        """Weigh them properly, with the time that is left.

        Two valleys' draws may reach the same state. So each counts only for its own valley's part of the state, and
        these parts add up to 1.
        """
        widths, steps = self._plan(kept, is_whole=is_whole)
        rngs = self._rng.spawn(len(kept))

        def draw(index: int) -> tuple[np.ndarray, np.ndarray]:
            drawn, log_weights = kept[index].valley.draw(
                self._target, width=widths[index], steps=steps[index], rng=rngs[index]
            )
            claims = [each.log_z + each.valley.log_probabilities_at(drawn) for each in kept]
            return drawn, log_weights + log_softmax(claims, axis=0)[index] + math.log(widths.sum() / widths[index])

        all_words, all_log_weights = zip(*self._budget.map(draw, range(len(kept))), strict=True)
        # A group has one batch of each valley.
        by_valley = np.split(np.arange(64 * widths.sum()), 64 * widths.cumsum()[:-1])
        dealt = np.concatenate([draws.reshape(BATCHES, -1) for draws in by_valley], axis=1)
        population = Population.of(
            take_draws(np.concatenate(all_words, axis=1), dealt.ravel()), np.concatenate(all_log_weights)[dealt]
        )
        log_z = np.array([logsumexp(log_weights) for log_weights in all_log_weights]) - math.log(dealt.size)
        homes = np.repeat(np.arange(len(kept)), 64 * widths)[dealt[0]]
        members = [each.valley for each in kept]
        log_held = np.array(list(map(self._log_held, members, all_words, all_log_weights))) + np.log(
            widths / widths.sum()
        )
        return Valleys(members, log_z, log_held, population, homes, is_whole)


def _spread_word(words: np.ndarray) -> np.ndarray:
    """64 draws from all over a population, whose neighbours are often copies of each other."""
    return take_draws(words, np.arange(64) * words.shape[1])


def _log_mean(log_weights: np.ndarray) -> float:
    return float(logsumexp(log_weights) - math.log(len(log_weights)))
