"""Races whole searches by successive halving, since each settles into one basin early.

The main search opens alone, and learns which kinds of seed suit the graph. Then trials start from fresh seeds, and
Optuna's pruner judges each at every rung. What they find goes to the main search, which has the last of the budget.
"""

import math
from dataclasses import dataclass, replace
from threading import Lock
from typing import TYPE_CHECKING

from orderopt.solvers import costs
from orderopt.solvers.local.recipes import Style
from orderopt.solvers.local.search import LocalSearch
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import clock
from orderopt.support.progress import no_progress

if TYPE_CHECKING:
    import optuna

    from orderopt.solvers.local.study import RaceStudy


@dataclass(frozen=True)
class RaceTuning:
    trials: int = 6
    thinning: int = 3
    stage_ends: tuple[float, ...] = 0.45, 0.75
    """About this many trials start on one core. Each rung is `thinning` times as long as the last, and that many times
    fewer pass it. The work up to each rung ends at these shares of the budget. Of 3 to 12 trials, six did best in
    replays of recorded searches, though within noise: see `python -m evaluation.replay`."""
    fewest_trials: int = 3
    least_rung_per_node: int = 4000
    """There is no race unless that many trials can each have these steps. With fewer, a trial is hardly annealed."""
    fewest_steps: int = 3 * STEPS_PER_SECOND
    """`auto` races if its budget holds this many."""
    unbudgeted_steps: int = 4 * STEPS_PER_SECOND
    """The length of a race in a search that ends when it stalls. A judgement: about as long as that search waits."""
    steps_between_sharing: int = STEPS_PER_SECOND


RACE_TUNING = RaceTuning()


@dataclass(eq=False)
class _Entrant:
    trial: "optuna.Trial"
    search: LocalSearch
    spent: int = 0
    rungs: int = 0
    """How many it has passed."""
    lanes: int = 0
    """How many cores are working on it."""


class Race:
    """It stands in for the search that it is given, and any thread may call `run_round`."""

    def __init__(self, search: LocalSearch, budget: Budget, tuning: RaceTuning) -> None:
        self._search, self._tuning = search, tuning
        self._budget = budget
        self._spent_before, self._started = budget.spent, clock()
        self._steps = min(budget.steps_left(), tuning.unbudgeted_steps if budget.until_stalled else math.inf)
        self._seconds = budget.seconds_left()
        cores = budget.jobs if budget.timed else 1
        # More cores go half to more trials, and half to longer ones.
        self._opening_share = tuning.stage_ends[0] / (tuning.trials * math.sqrt(cores))
        self._first_rung = 0
        """In steps, or 0 until the opening ends."""
        self._is_over = False
        self._shared_at = 0
        self._study: RaceStudy | None = None
        self._entrants: list[_Entrant] = []
        self._lock = Lock()

    def open_study(self) -> "RaceStudy":
        """Optuna takes a quarter of a second to import, so a search that ends in its opening does without."""
        from orderopt.solvers.local.study import RaceStudy

        if self._study is None:
            self._study = RaceStudy(self._search.solution, self._search.rng.spawn(1)[0], self._tuning.thinning)
        return self._study

    def run_round(self, budget: Budget) -> None:
        with self._lock:
            entrant = self._next_entrant(budget)
            if entrant:
                entrant.lanes += 1
        if entrant is None:
            self._search.run_round(budget)
            self._share_if_due()
            return
        part = replace(budget.part(), report=no_progress)
        entrant.search.run_round(part)
        solution = self._search.solution
        solution.offer_tree(entrant.search.solution.tree)
        with self._lock:
            entrant.lanes -= 1
            entrant.spent += part.spent
            self._judge(entrant, budget)
        budget.report(solution.status())

    def close(self) -> None:
        """End the trials that still run, and store the best order."""
        if self._study:
            while self._entrants:
                entrant = self._entrants.pop()
                self._study.finish(entrant.trial, entrant.search.solution)
            self._study.share()

    def _share_if_due(self) -> None:
        """Trials share the best order at their rungs. The main search does so too, in case the process is killed."""
        with self._lock:
            if self._study and self._search.spent > self._shared_at + self._tuning.steps_between_sharing:
                self._shared_at = self._search.spent
                self._study.share()

    def _progress(self) -> float:
        by_steps = (self._budget.spent - self._spent_before) / max(self._steps, 1)
        return max(by_steps, (clock() - self._started) / self._seconds) if self._seconds else 1.0

    def _next_entrant(self, budget: Budget) -> _Entrant | None:
        """The best that is due in this stage, with idle ones first. None means the main search."""
        progress, ends = self._progress(), self._tuning.stage_ends
        if progress >= ends[-1] or self._search.solution.is_optimal:
            self._hand_over(budget)
        if not (self._is_over or self._first_rung) and self._opening_share <= progress < ends[0]:
            self._end_opening(progress, budget)
        if self._is_over or not self._first_rung:
            return None
        stage = sum(progress >= end for end in ends)
        due = [entrant for entrant in self._entrants if entrant.rungs <= stage]
        if stage == 0 and all(entrant.lanes for entrant in due):
            return self._enter(budget)
        field = due or self._entrants
        return min(field, key=lambda entrant: (entrant.lanes, entrant.search.solution.key), default=None)

    def _end_opening(self, progress: float, budget: Budget) -> None:
        """The opening shows how many steps the budget holds, and is the first trial."""
        search, tuning = self._search, self._tuning
        in_all = search.spent / progress
        rung = max(self._opening_share * in_all, tuning.least_rung_per_node * search.solution.problem.graph.n)
        if tuning.fewest_trials * rung > tuning.stage_ends[0] * in_all or search.spent < rung / 2:
            return
        self._first_rung = int(rung)
        trial, _, seed = self.open_study().ask(Style("any", search.tuning.regroup_heat))
        self._entrants.append(entrant := _Entrant(trial, search.copy(seed), spent=self._first_rung))
        self._judge(entrant, budget)

    def _enter(self, budget: Budget) -> _Entrant:
        trial, style, seed = self.open_study().ask()
        budget.charge(costs.TRIAL)
        self._entrants.append(_Entrant(trial, self._search.rival(style, seed, self._first_rung)))
        return self._entrants[-1]

    def _judge(self, entrant: _Entrant, budget: Budget) -> None:
        work = self._tuning.thinning**entrant.rungs
        if entrant.spent < work * self._first_rung or entrant not in self._entrants:
            return
        entrant.rungs += 1
        self._search.take_in(entrant.search, budget)
        study = self.open_study()
        if not study.goes_on(entrant.trial, entrant.search.solution, work):
            self._entrants.remove(entrant)
        study.share()

    def _hand_over(self, budget: Budget) -> None:
        if not self._is_over:
            self._is_over = True
            for entrant in self._entrants:
                self._search.take_in(entrant.search, budget)
            self.close()
