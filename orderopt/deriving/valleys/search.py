"""Finds the valleys that matter at one β, and draws from all of them at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.population import Population
from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.core.words import state_at, take_draws
from orderopt.deriving.estimates import quick_words
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.route import AnnealedProblem
from orderopt.deriving.valleys.starts import SWEEPS_PER_START, settled_states
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.deriving.valleys.valley import SWEEPS_PER_VALLEY, Valley
from orderopt.support.budget import Budget
from orderopt.support.deferred import special


class _Weighed(NamedTuple):
    valley: Valley
    log_z: float
    log_held: float
    steps: int
    """What its path should have."""
    is_rugged: bool


@dataclass(frozen=True, eq=False)
class Valleys:
    """Those that matter."""

    members: Sequence[Valley]
    log_z: np.ndarray
    """Of each."""
    log_held: np.ndarray
    """The same, of only the states that each `holds`, and on the low side where the weights are uneven."""
    population: Population
    """Weighted draws of all of them, whose groups each estimate their total Z."""
    homes: np.ndarray
    """The valley of each of a group's draws."""
    is_whole: bool
    """Whether they are well weighed, and no state was met that calls for another."""
    are_many: bool
    """Whether the starts were still falling into new valleys when the search ended."""

    @property
    def is_heavy(self) -> np.ndarray:
        return self.log_z > self.log_z.max() - VALLEYS.heavy_nats

    def lacking(self, states: np.ndarray, depths: np.ndarray, log_z: float) -> np.ndarray:
        """Which valleys hold far fewer of the packed states than they should. The states stand for that log Z."""
        return _lacking(self.members, self.log_held, states, depths, log_z)

    def draws_of(self, is_chosen: np.ndarray) -> Population:
        """With next to no weight on the draws of the other valleys."""
        return Population.of(self.population.words, self.population.log_weights - DOUBLE_CLIP * ~is_chosen[self.homes])


def _lacking(
    members: Sequence[Valley], log_held: np.ndarray, states: np.ndarray, depths: np.ndarray, log_z: float
) -> np.ndarray:
    held = np.array([valley.holds(states, depths).mean() for valley in members])
    return VALLEYS.lacking_factor * held < np.exp(log_held - max(log_z, special.logsumexp(log_held)))


def valley_draws(state: np.ndarray, landscape: Landscape, rng: np.random.Generator) -> Population:
    """A few weighted draws of the valley around one state, given as bits."""
    valley = Valley.around(state, landscape, rng)
    words, log_weights = valley.draw(landscape, width=2, steps=VALLEYS.most_pilot_steps, rng=rng)
    return Population.of(words, log_weights.reshape(VALLEYS.batches, -1))


class ValleySearch:
    def __init__(self, problem: AnnealedProblem, budget: Budget) -> None:
        self._landscape = problem
        self._rng = problem.rng
        self._budget = budget
        self._seconds_per_sweep = 64 * problem.metropolis.seconds_per_sweep(self._rng) if budget.timed else 0.0
        self._annealed_log_z = problem.annealed.pooled_log_z
        self._annealed = np.concatenate([_spread_word(words) for words in problem.annealed.cold], axis=1)
        self._found: list[_Weighed] = []

    def _sweeps_in(self, budget: Budget) -> float:
        """Of one word."""
        return budget.seconds_left() / self._seconds_per_sweep if self._seconds_per_sweep else math.inf

    def has_time(self) -> bool:
        return self._sweeps_in(self._budget) >= SWEEPS_PER_START + VALLEYS.fewest_valleys * SWEEPS_PER_VALLEY

    def run(self) -> Valleys | None:
        """None if the descents find nothing to rival the annealed population."""
        landscape = self._landscape
        self._budget.report("looking for valleys")
        budget = self._budget.part(VALLEYS.search_share)
        affordable = VALLEYS.starts_share * self._sweeps_in(budget) / SWEEPS_PER_START
        width = int(np.clip(affordable, 1, VALLEYS.most_width)) if budget.timed else VALLEYS.untimed_width
        settled = settled_states(landscape, width=width, known=_spread_word(self._annealed), rng=self._rng)
        states = np.concatenate([self._annealed, settled], axis=1)
        depths = landscape.depths_at(states)
        is_stray = self._explain(states, depths, budget)

        total = special.logsumexp([each.log_z for each in self._found]) if self._found else -math.inf
        annealed_count = 64 * self._annealed.shape[1]
        if total < self._annealed_log_z - VALLEYS.rival_nats or self._is_known_glass(depths[:annealed_count]):
            return None
        kept = [each for each in self._found if each.log_z > total - VALLEYS.negligible_nats]
        heavy = [each for each in kept if each.log_z > total - VALLEYS.heavy_nats]
        shallowest = min(each.valley.depths.mean() for each in heavy)
        # Each may be shallower than those listed, and still they can outweigh them by their number.
        are_many = bool(is_stray[annealed_count:].mean() > VALLEYS.many_strays)
        has_deep_strays = (depths[is_stray] >= shallowest - VALLEYS.heavy_nats).any()
        annealing_counts = self._annealed_log_z > total - VALLEYS.light_nats
        has_annealed_strays = annealing_counts and is_stray[:annealed_count].mean() > VALLEYS.most_strays
        is_whole = not (are_many or has_deep_strays or has_annealed_strays or any(each.is_rugged for each in heavy))
        return self._drawn(kept, is_whole=is_whole, are_many=are_many)

    @property
    def _is_glass(self) -> bool:
        return sum(each.is_rugged for each in self._found) >= VALLEYS.most_rugged

    def _is_known_glass(self, annealed_depths: np.ndarray) -> bool:
        """Whether the valleys are too rugged to be weighed well, and the annealing has all those that count."""
        if not self._is_glass:
            return False
        members, log_held = [each.valley for each in self._found], np.array([each.log_held for each in self._found])
        is_lacking = _lacking(members, log_held, self._annealed, annealed_depths, self._annealed_log_z)
        return bool((log_held[is_lacking] < self._annealed_log_z - VALLEYS.rival_nats).all())

    def _explain(self, states: np.ndarray, depths: np.ndarray, budget: Budget) -> np.ndarray:
        """Make a valley of the lowest state that none holds, and so on. Returns which states are left.

        The first is an annealed state: a paramagnet's states are high, and would have their turn last.
        """
        is_stray = np.ones(len(depths), bool)
        seed = int(depths[: 64 * self._annealed.shape[1]].argmax())
        for count in range(1, VALLEYS.most_valleys + 1):
            valley = Valley.around(state_at(states, seed), self._landscape, self._rng)
            is_stray &= ~valley.holds(states, depths)
            # A state that has slid into another valley would be chosen again and again.
            is_stray[seed] = False
            best = max([self._annealed_log_z, *(each.log_z for each in self._found)])
            if valley.ceiling > best - VALLEYS.negligible_nats:
                self._found.append(self._weighed(valley, budget, is_light=valley.ceiling < best - VALLEYS.light_nats))
            is_late = count >= VALLEYS.fewest_valleys and not budget.seconds_left()
            if is_late or not is_stray.any() or self._is_glass:
                break
            seed = int(np.where(is_stray, depths, -np.inf).argmax())
        return is_stray

    def _weighed(self, valley: Valley, budget: Budget, *, is_light: bool) -> _Weighed:
        """By one word of draws."""
        words, log_weights = valley.draw(self._landscape, width=1, steps=1, rng=self._rng)
        if is_light:
            log_held = self._log_held(valley, words, log_weights)
            return _Weighed(valley, _log_mean(log_weights), log_held, steps=1, is_rugged=False)
        gap = max(0.0, valley.ceiling - _log_mean(log_weights))
        steps = int(min(VALLEYS.least_steps + VALLEYS.steps_per_nat * gap, VALLEYS.most_steps))
        affordable = self._sweeps_in(budget) / (VALLEYS.sweeps_per_step * VALLEYS.fewest_valleys)
        pilot_steps = int(min(steps, VALLEYS.most_pilot_steps, max(VALLEYS.least_steps, affordable)))
        words, log_weights = valley.draw(self._landscape, width=1, steps=pilot_steps, rng=self._rng)
        effective_share = 1 / (64 * (special.softmax(log_weights) ** 2).sum())
        log_held, is_rugged = self._log_held(valley, words, log_weights), effective_share < VALLEYS.steady_share
        return _Weighed(valley, _log_mean(log_weights), log_held, steps, is_rugged)

    def _log_held(self, valley: Valley, words: np.ndarray, log_weights: np.ndarray) -> float:
        """Draws may leave a rugged valley. The median of a few parts keeps one lucky draw from raising an alarm."""
        is_held = valley.holds(words, self._landscape.depths_at(words))
        parts = np.where(is_held, log_weights, log_weights.min() - DOUBLE_CLIP).reshape(VALLEYS.median_parts, -1)
        return float(np.median(special.logsumexp(parts, axis=1))) - math.log(parts.shape[1])

    def _plan(self, kept: Sequence[_Weighed], *, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
        """The words and the steps of each valley's draws."""
        # Light valleys get more than their share, as they can still decide a susceptibility.
        parts = special.softmax([each.log_z / 2 for each in kept])
        steps = np.array([each.steps for each in kept])
        ising = self._landscape.ising
        wanted = VALLEYS.most_words if self._budget.timed else VALLEYS.untimed_words
        words = min(wanted, quick_words(ising.exponent, ising.n))
        words = words if is_whole else min(words, VALLEYS.batches // 2)
        while True:
            widths = np.ceil(words * parts).astype(int)
            widths = np.where(widths > VALLEYS.batches, widths // VALLEYS.batches * VALLEYS.batches, widths)
            step_seconds = VALLEYS.sweeps_per_step * self._seconds_per_sweep * widths
            seconds = steps @ (step_seconds + VALLEYS.seconds_per_batch * np.minimum(widths, VALLEYS.batches))
            affordable = min(1.0, self._budget.seconds_left() / seconds)
            if affordable == 1 or words <= VALLEYS.few_words:
                return widths, np.maximum(1, affordable * steps).astype(int)
            words = words * 3 // 4

    def _drawn(self, kept: Sequence[_Weighed], *, is_whole: bool, are_many: bool) -> Valleys:
        """Weigh them properly, with the time that is left.

        Two valleys' draws may reach the same state. So each counts only for its own valley's part of the state, and
        these parts add up to 1.
        """
        widths, steps = self._plan(kept, is_whole=is_whole)
        members, rngs = [each.valley for each in kept], self._rng.spawn(len(kept))

        def draw(index: int) -> tuple[np.ndarray, np.ndarray]:
            valley, width = members[index], widths[index]
            drawn, log_weights = valley.draw(self._landscape, width=width, steps=steps[index], rng=rngs[index])
            claims = [each.log_z + each.valley.log_probabilities_at(drawn) for each in kept]
            return drawn, log_weights + special.log_softmax(claims, axis=0)[index] + math.log(widths.sum() / width)

        all_words, all_log_weights = zip(*self._budget.map(draw, range(len(kept))), strict=True)
        # A group has one batch of each valley.
        by_valley = np.split(np.arange(64 * widths.sum()), 64 * widths.cumsum()[:-1])
        dealt = np.concatenate([draws.reshape(VALLEYS.batches, -1) for draws in by_valley], axis=1)
        population = Population.of(
            take_draws(np.concatenate(all_words, axis=1), dealt.ravel()), np.concatenate(all_log_weights)[dealt]
        )
        log_z = np.array([special.logsumexp(log_weights) for log_weights in all_log_weights]) - math.log(dealt.size)
        homes = np.repeat(np.arange(len(kept)), 64 * widths)[dealt[0]]
        log_held = np.log(widths / widths.sum()) + list(map(self._log_held, members, all_words, all_log_weights))
        return Valleys(members, log_z, log_held, population, homes, is_whole, are_many)


def _spread_word(words: np.ndarray) -> np.ndarray:
    """64 draws from all over a population, whose neighbours are often copies of each other."""
    return take_draws(words, np.arange(64) * words.shape[1])


def _log_mean(log_weights: np.ndarray) -> float:
    return float(special.logsumexp(log_weights) - math.log(len(log_weights)))
