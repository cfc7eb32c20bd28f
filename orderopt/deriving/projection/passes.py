"""Passes of growing size, each fitted on the last one's draws, and the race between orders.

A pass's size is the most terms that it would give a message, were there no cap on them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.weighted import WeightedSampler
from orderopt.deriving.candidates import TICK, Candidate
from orderopt.deriving.projection.elimination import Build, project
from orderopt.deriving.projection.eliminator import Eliminator
from orderopt.deriving.projection.messages import Size
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.deriving.route import AnnealedProblem
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.compiling import clock

MAX_TERMS = 4096
"""A stated limit: the Cholesky factor of such a message takes 128 MB."""
_MAX_TOTAL_TERMS = 2**23
_MAX_STATE_BITS = 2**29
"""Limits on memory: about 700 MB of terms in one pass, and 64 MB of states."""


class Entrant(NamedTuple):
    """An order in the race."""

    name: str
    eliminator: Callable[[int, Sequence[Conditional], Budget], Eliminator]
    """With about that many fitting states, some of them drawn from the last model in this order, if there is one."""


@dataclass(frozen=True, eq=False)
class ProjectionPass:
    entrant: Entrant
    model: Candidate
    build: Build
    size: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Passes:
    problem: AnnealedProblem
    budget: Budget

    def run(self, entrants: Sequence[Entrant], to_beat: float) -> list[Candidate]:
        """The two models with the highest bounds, the best first, or the only one. `OutOfTimeError` if no pass ends.

        Passes that are hopelessly far below the bound `to_beat` do not grow.
        """
        best = self._race(entrants)
        last = best[0]
        may_stall = not self.budget.timed and self.problem.max_terms is None
        while best[0].model.bound > to_beat - PROJECTION.hopeless_nats and (size := self._next_size(last)):
            new = self._next(last, size)
            if new is None:
                break
            gain = new.model.bound - best[0].model.bound
            best = _best_two([*best, new])
            if may_stall and gain < PROJECTION.stalled_gain and new.model.spread < PROJECTION.stalled_spread:
                break
            last = new
        return [each.model for each in best]

    def _race(self, entrants: Sequence[Entrant]) -> list[ProjectionPass]:
        """Later orders run if time allows."""
        race = self.budget.part(PROJECTION.race_share)
        first, *later = entrants
        started = clock()
        opening = self._pass(first, PROJECTION.first_terms)
        best = self._heat(opening)
        for entrant in later:
            if race.seconds_left() <= clock() - started or best[0].model.spread < PROJECTION.good_enough:
                break
            started = clock()
            try:
                rival = self._pass(entrant, PROJECTION.first_terms)
            except OutOfTimeError:
                break
            is_tame = max(opening.model.spread, rival.model.spread) < PROJECTION.tame_spread * self.problem.ising.n
            if is_tame and opening.model.bound - rival.model.bound > PROJECTION.clear_lead * opening.model.spread:
                continue
            own = self._heat(rival)
            if own[0].model.bound - best[0].model.bound > PROJECTION.clear_lead * self._divergence(best[0]):
                best = _best_two([*own, best[0]])
        return best

    def _heat(self, first: ProjectionPass) -> list[ProjectionPass]:
        """With a second small pass, since the first is fitted blind."""
        if self.budget.seconds_left() <= PROJECTION.second_pass_cost * first.seconds:
            return [first]
        second = self._next(first, 2 * PROJECTION.first_terms)
        return _best_two([first, second]) if second else [first]

    def _divergence(self, finished: ProjectionPass) -> float:
        """Roughly. The spread overstates it when a few draws run off, and the annealed log Z is noisy."""
        from_annealing = self.problem.annealed.pooled_log_z - finished.model.bound
        spread = finished.model.spread
        return float(np.clip(from_annealing, spread / PROJECTION.most_overstatement, spread))

    def _next_size(self, last: ProjectionPass) -> int | None:
        if self.problem.max_terms:
            largest = PROJECTION.size_past_cap * max(self.problem.max_terms, PROJECTION.first_terms)
        else:
            spins = self.problem.ising.n
            largest = min(MAX_TERMS // 2 if self.budget.timed else PROJECTION.untimed_terms, _MAX_TOTAL_TERMS // spins)
        overhead = PROJECTION.overhead_size**PROJECTION.cost_power
        cost_per_second = (overhead + last.size**PROJECTION.cost_power) / last.seconds
        cost_allowed = cost_per_second * PROJECTION.planned_share * self.budget.seconds_left()
        affordable = max(0.0, cost_allowed - overhead) ** (1 / PROJECTION.cost_power)
        if last.model.spread < PROJECTION.good_enough or last.size >= largest or affordable < last.size:
            return None
        # Sizes double, but where a doubling would leave no time for another, one last pass takes all that is left.
        is_last = affordable < 3 * last.size
        return int(min(affordable if is_last else 2 * last.size, largest))

    def _next(self, last: ProjectionPass, size: int) -> ProjectionPass | None:
        """None if it does not end in time."""
        try:
            return self._pass(last.entrant, size, previous=last)
        except OutOfTimeError:
            return None

    def _pass(self, entrant: Entrant, size: int, previous: ProjectionPass | None = None) -> ProjectionPass:
        started = clock()
        spins, budget = self.problem.ising.n, self.budget
        last = previous.build if previous else None
        most_states = min(PROJECTION.most_states, _MAX_STATE_BITS // spins)
        count = min(max(PROJECTION.states_per_term * size, PROJECTION.fewest_states), most_states)
        eliminator = entrant.eliminator(count, last.conditionals if last else (), budget)
        gain = PROJECTION.first_gain
        if previous:
            # The misfit falls about as one over the size.
            expected_misfit = previous.build.misfit * previous.size / size
            gain = max(PROJECTION.least_gain, PROJECTION.gain_per_misfit * expected_misfit / (spins * size))
        terms = Size(max_terms=min(size, self.problem.max_terms or size), least_gain=gain)
        build = project(eliminator, size=terms, last=last, budget=budget.part(PROJECTION.fitting_share))
        sampler = WeightedSampler(build.conditionals, build.messages, checkpoint=budget.checkpoint)
        draws = PROJECTION.scoring_draws if budget.seconds_left() else 64
        model = Candidate.of(entrant.name, sampler, draws, self.problem.rng)
        return ProjectionPass(entrant, model, build, size, seconds=clock() + TICK - started)


def _best_two(passes: list[ProjectionPass]) -> list[ProjectionPass]:
    def safe_bound(each: ProjectionPass) -> float:
        return each.model.bound - PROJECTION.bound_errors * math.sqrt(2 * each.model.spread / PROJECTION.scoring_draws)

    return sorted(passes, key=safe_bound, reverse=True)[:2]
