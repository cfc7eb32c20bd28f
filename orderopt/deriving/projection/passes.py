"""Passes of growing size, each fitted on the last one's draws, and the race between orders.

A pass's size is the most terms that it would give a message, were there no cap on them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.constraints.eliminator import ConstraintEliminator
from orderopt.deriving.constraints.layout import Layout
from orderopt.deriving.constraints.states import feasible_states
from orderopt.deriving.cutoff import Cutoff, OutOfTimeError
from orderopt.deriving.estimates import pooled
from orderopt.deriving.projection.elimination import TICK, Build, project
from orderopt.deriving.projection.eliminator import Eliminator
from orderopt.deriving.projection.messages import Size
from orderopt.deriving.projection.states import StateSource
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

MAX_TERMS = 4096
"""A stated limit: the Cholesky factor of such a message takes 128 MB."""
_MAX_TOTAL_TERMS = 2**23
_MAX_STATE_BITS = 2**29
"""Limits on memory: about 700 MB of terms in one pass, and 64 MB of states."""

# Chosen on the TwoBo glasses.
_FIRST_TERMS = 48
_UNTIMED_TERMS = 384
_STATES_PER_TERM = 32
_FEWEST_STATES = 2048
_MOST_STATES = 65_536
_FIRST_GAIN = 3e-4
_LEAST_GAIN = 1e-10
_GAIN_PER_MISFIT = 3.0
"""A term must gain this many times the expected misfit, spread over all the terms that are allowed."""
_COST_POWER = 2.2
_OVERHEAD_SIZE = 130
"""The time of a pass grows as its size to that power, beside a fixed part that equals it at this size."""
_CLEAR_LEAD = 0.2
"""A later order must cut the KL divergence by this share: a wide one often leads early, and pays for it in terms."""

# Judgements, not tuned.
_PLANNED_SHARE = 0.8
"""A pass that does not finish is wasted, so it plans to use only this share of the time."""
_FITTING_SHARE = 0.95
"""The rest of a pass's time is for scoring it."""
_RACE_SHARE = 0.75
"""No later order starts that would end past this share of the time, so that the winner can grow."""
_TAME_SPREAD = 0.02
"""For each spin. Below it no draws run off, so a first pass that is clearly behind shows that its order has lost."""
_SECOND_PASS_COST = 1.5
"""Beside the first."""
_SIZE_PAST_CAP = 4
"""Past its cap on terms, a pass still gains from more states, up to those of this many times the terms."""
_SCORING_DRAWS = 4096
"""They give the bound to a sixty-fourth of the spread of the log-weights."""
_BOUND_ERRORS = 3
"""Passes are ranked by their bound less this many errors: of two with one bound, the steadier is better."""
_MOST_OVERSTATEMENT = 5
"""The most by which the spread is taken to overstate the KL divergence."""
_GOOD_ENOUGH = 1e-4
"""A KL divergence that no number of draws within reach could tell from 0."""
_HOPELESS_NATS = 10.0
_STALLED_GAIN = 0.01
_STALLED_SPREAD = 0.1
"""With no time limit, passes end when one gains under the first, in nats, and under the second is left."""


@dataclass(frozen=True, eq=False)
class Pass:
    model: Candidate
    build: Build
    size: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Passes:
    source: StateSource
    max_terms: int | None
    rng: np.random.Generator
    cutoff: Cutoff
    layout: Layout | None
    """Of a penalty model. It races ahead of the first order, and takes the place of the others."""

    def run(self, trees: Mapping[str, EliminationTree], budget: Budget, to_beat: float) -> list[Candidate]:
        """The two models with the highest bounds, the best first, or the only one. `OutOfTimeError` if no pass ends.

        Passes that are hopelessly far below the bound `to_beat` do not grow.
        """
        if self.layout:
            trees = {"constraints": self.layout.tree} | dict(islice(trees.items(), 1))
        best = self._race(trees, budget)
        last = best[0]
        may_stall = not budget.timed and self.max_terms is None
        while best[0].model.bound > to_beat - _HOPELESS_NATS and (size := self._next_size(last, budget)):
            new = self._next(last, size, budget)
            if new is None:
                break
            has_stalled = new.model.bound - best[0].model.bound < _STALLED_GAIN and new.model.spread < _STALLED_SPREAD
            best = _best_two([*best, new])
            if may_stall and has_stalled:
                break
            last = new
        return [each.model for each in best]

    def _race(self, trees: Mapping[str, EliminationTree], budget: Budget) -> list[Pass]:
        """Later orders run if time allows."""
        race = budget.part(_RACE_SHARE)
        first, *later = trees
        started = clock()
        opening = self._pass(first, trees[first], _FIRST_TERMS, previous=None, budget=budget)
        best = self._heat(opening, budget)
        for name in later:
            if race.seconds_left() <= clock() - started or best[0].model.spread < _GOOD_ENOUGH:
                break
            started = clock()
            try:
                rival = self._pass(name, trees[name], _FIRST_TERMS, previous=None, budget=budget)
            except OutOfTimeError:
                break
            is_tame = max(opening.model.spread, rival.model.spread) < _TAME_SPREAD * len(trees[name].order)
            if is_tame and opening.model.bound - rival.model.bound > _CLEAR_LEAD * opening.model.spread:
                continue
            own = self._heat(rival, budget)
            if own[0].model.bound - best[0].model.bound > _CLEAR_LEAD * self._divergence(best[0]):
                best = _best_two([*own, best[0]])
        return best

    def _heat(self, first: Pass, budget: Budget) -> list[Pass]:
        """With a second small pass, since the first is fitted blind."""
        if budget.seconds_left() <= _SECOND_PASS_COST * first.seconds:
            return [first]
        second = self._next(first, 2 * _FIRST_TERMS, budget)
        return _best_two([first, second]) if second else [first]

    def _divergence(self, finished: Pass) -> float:
        """Roughly. The spread overstates it when a few draws run off, and the annealed log Z is noisy."""
        from_annealing = pooled(self.source.annealed.log_z).value - finished.model.bound
        return float(np.clip(from_annealing, finished.model.spread / _MOST_OVERSTATEMENT, finished.model.spread))

    def _next_size(self, last: Pass, budget: Budget) -> int | None:
        if self.max_terms:
            largest = _SIZE_PAST_CAP * max(self.max_terms, _FIRST_TERMS)
        else:
            spins = len(last.build.fitted)
            largest = min(MAX_TERMS // 2 if budget.timed else _UNTIMED_TERMS, _MAX_TOTAL_TERMS // spins)
        overhead = _OVERHEAD_SIZE**_COST_POWER
        cost_per_second = (overhead + last.size**_COST_POWER) / last.seconds
        cost_allowed = cost_per_second * _PLANNED_SHARE * budget.seconds_left()
        affordable = max(0.0, cost_allowed - overhead) ** (1 / _COST_POWER)
        if last.model.spread < _GOOD_ENOUGH or last.size >= largest or affordable < last.size:
            return None
        # Sizes double, but where a doubling would leave no time for another, one last pass takes all that is left.
        is_last = affordable < 3 * last.size
        return int(min(affordable if is_last else 2 * last.size, largest))

    def _next(self, last: Pass, size: int, budget: Budget) -> Pass | None:
        """None if it does not end in time."""
        try:
            return self._pass(last.model.order_name, last.build.tree, size, previous=last, budget=budget)
        except OutOfTimeError:
            return None

    def _pass(self, name: str, tree: EliminationTree, size: int, *, previous: Pass | None, budget: Budget) -> Pass:
        started = clock()
        spins = len(tree.order)
        last = previous.build if previous else None
        count = min(max(_STATES_PER_TERM * size, _FEWEST_STATES), _MOST_STATES, _MAX_STATE_BITS // spins)
        conditionals = last.conditionals if last else ()
        if self.layout and tree is self.layout.tree:
            states = feasible_states(self.source, count, tree.order, conditionals, self.rng)
            eliminator: Eliminator = ConstraintEliminator(self.layout, self.source.beta, states)
        else:
            states = self.source.states(count, tree.order, conditionals, self.rng)
            eliminator = Eliminator(self.source.annealer.ising.exponent.scaled(self.source.beta), tree, states)
        gain = _FIRST_GAIN
        if previous:
            # The misfit falls about as one over the size.
            expected_misfit = previous.build.misfit * previous.size / size
            gain = max(_LEAST_GAIN, _GAIN_PER_MISFIT * expected_misfit / (spins * size))
        build = project(
            eliminator,
            size=Size(max_terms=min(size, self.max_terms or size), least_gain=gain),
            last=last,
            budget=budget.part(_FITTING_SHARE),
            cutoff=self.cutoff,
        )
        draws = _SCORING_DRAWS if budget.seconds_left() else 64
        model = Candidate.of(name, build.sampler(self.cutoff), draws, self.rng)
        return Pass(model, build, size, seconds=clock() + TICK - started)


def _best_two(passes: list[Pass]) -> list[Pass]:
    def safe_bound(each: Pass) -> float:
        return each.model.bound - _BOUND_ERRORS * math.sqrt(2 * each.model.spread / _SCORING_DRAWS)

    return sorted(passes, key=safe_bound, reverse=True)[:2]
