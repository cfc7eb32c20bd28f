"""Passes of growing size, each fitted on the last one's draws, and the race between orders."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from orderopt.deriving.estimates import pooled
from orderopt.deriving.projection.elimination import Build, Size, project
from orderopt.deriving.projection.states import StateSource
from orderopt.models.population import Population, draw_weighted, precision_of
from orderopt.models.words import Polynomial
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

MAX_TERMS = 4096
_MAX_TOTAL_TERMS = 2**23
_FIRST_TERMS = 48
_UNTIMED_TERMS = 384
_STATES_PER_TERM = 32
_MAX_STATE_BITS = 2**29
_FIRST_GAIN = 3e-4
_LEAST_GAIN = 1e-10
_GAIN_PER_MISFIT = 3.0
"""A term must gain this many times the expected misfit, spread over all the terms that are allowed."""
_COST_POWER, _OVERHEAD_SIZE = 2.2, 130
"""The time of a pass grows as its size to this power, beside a fixed part that equals it at this size."""
_PLANNED_SHARE = 0.8
"""A pass that does not finish is wasted, so it plans to use only this share of the time."""
_RACE_SHARE = 0.75
_CLEAR_LEAD = 0.2
"""A later order must cut the KL divergence by this share: a wide one often leads early, and pays for it in terms."""
_SCORING_DRAWS = 4096
_GOOD_ENOUGH = 1e-4
_STALLED_BELOW = 0.01
"""With no time limit, passes end when one gains fewer nats than this and under ten times as many are left."""


@dataclass(frozen=True, eq=False)
class Pass:
    order_name: str
    build: Build
    size: int
    bound: float
    """The mean log-weight of a few thousand plain draws."""
    spread: float
    """Half their variance, which is about the KL divergence."""
    seconds: float
    seconds_per_draw: float


@dataclass(frozen=True, eq=False)
class Passes:
    source: StateSource
    max_terms: int | None
    rng: np.random.Generator

    def run(self, trees: Mapping[str, EliminationTree], budget: Budget) -> list[Pass]:
        """The two passes with the highest bounds, the best first, or the only one."""
        best = self._race(trees, budget)
        last, stalled = best[0], False
        while not stalled and (size := self._next_size(last, budget)) and (new := self._next(last, size, budget)):
            is_near = new.bound - best[0].bound < _STALLED_BELOW and new.spread < 10 * _STALLED_BELOW
            stalled = is_near and not budget.timed and self.max_terms is None
            last, best = new, _best([*best, new])
        return best

    def _race(self, trees: Mapping[str, EliminationTree], budget: Budget) -> list[Pass]:
        """Two small passes of each order, since the first is fitted blind. Later orders run if time allows."""
        race, best, cost = budget.part(_RACE_SHARE), list[Pass](), 0.0
        for name, tree in trees.items():
            if best and (race.seconds_left() <= cost or best[0].spread < _GOOD_ENOUGH):
                break
            started, first = clock(), self._pass(name, tree, _FIRST_TERMS, None, budget)
            assert first is not None
            second = (
                self._next(first, 2 * _FIRST_TERMS, budget) if budget.seconds_left() > 1.5 * first.seconds else None
            )
            own, cost = _best([first, *filter(None, [second])]), clock() - started
            if not best or own[0].bound - best[0].bound > _CLEAR_LEAD * self._divergence(best[0]):
                best = _best([*own, *best[:1]])
        return best

    def _divergence(self, finished: Pass) -> float:
        """Roughly. The spread overstates it when a few draws run off, and the annealed log Z is noisy."""
        return float(
            np.clip(pooled(self.source.annealed.log_z)[0] - finished.bound, finished.spread / 5, finished.spread)
        )

    def _next_size(self, last: Pass, budget: Budget) -> int | None:
        n = len(last.build.fitted)
        largest = min(MAX_TERMS // 2 if budget.timed else _UNTIMED_TERMS, _MAX_TOTAL_TERMS // n)
        if self.max_terms:
            # Past its cap on terms, a pass still gains from more states.
            largest = 4 * max(self.max_terms, _FIRST_TERMS)
        fixed = _OVERHEAD_SIZE**_COST_POWER
        cost = (fixed + last.size**_COST_POWER) * _PLANNED_SHARE * budget.seconds_left() / last.seconds
        affordable = max(0.0, cost - fixed) ** (1 / _COST_POWER)
        if last.spread < _GOOD_ENOUGH or last.size >= largest or affordable < last.size:
            return None
        # The last pass takes all the time that is left.
        return int(min(affordable if affordable < 3 * last.size else 2 * last.size, largest))

    def _next(self, last: Pass, size: int, budget: Budget) -> Pass | None:
        return self._pass(last.order_name, last.build.tree, size, last, budget)

    def _pass(self, name: str, tree: EliminationTree, size: int, previous: Pass | None, budget: Budget) -> Pass | None:
        started, n, exponent = clock(), len(tree.order), self.source.annealer.exponent
        last = previous.build if previous else None
        count = int(np.clip(_STATES_PER_TERM * size, 2048, 65_536))
        states = self.source.states(
            min(count, _MAX_STATE_BITS // n), tree.order, last.conditionals if last else (), self.rng
        )
        gain = _FIRST_GAIN
        if previous:
            # The misfit falls about as one over the size.
            gain = max(_LEAST_GAIN, _GAIN_PER_MISFIT * previous.build.misfit * previous.size / (n * size**2))
        scaled = Polynomial(exponent.members, self.source.beta * exponent.coefficients)
        build = project(
            scaled,
            tree,
            states,
            Size(min(size, self.max_terms or size), gain),
            last,
            budget.part(0.95),
        )
        if build is None:
            return None
        built, population = clock(), Population(n, 1, _SCORING_DRAWS if budget.seconds_left() else 64, self.rng)
        draw_weighted(
            population, build.conditionals, build.messages, None, precision_of(build.messages), resampling=False
        )
        log_weights, ended = population.log_weights, clock() + 1e-9
        scores = float(log_weights.mean()), float(log_weights.var() / 2)
        return Pass(name, build, size, *scores, ended - started, (ended - built) / log_weights.size)


def _best(passes: list[Pass]) -> list[Pass]:
    """By the bound, less three of its standard errors: of two passes with one bound, the steadier is better."""
    return sorted(passes, key=lambda each: 3 * math.sqrt(2 * each.spread / _SCORING_DRAWS) - each.bound)[:2]
