"""Successive halving, for searches that settle into one basin early.

Runs go on in legs of equal steps, one on each core. New trials start until the first stage ends. In each later stage
the best of those that are not pruned go on to the next rung, and the end of the budget goes to the best result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic

import numpy as np

from orderopt.solvers.problem import Study
from orderopt.solvers.racing.contest import Contest, Entrant, LogRange, Settings, TrialRun
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

if TYPE_CHECKING:
    import optuna

    from orderopt.solvers.racing.study import RaceStudy

THINNING = 3
"""Each rung has this many times the legs of the last, and about one trial in as many passes it."""
_STAGE_ENDS = 0.55, 0.75, 0.85
"""The shares of the budget at which the work up to each rung ends. A judgement: the start matters most."""
_REPEATABLE_LANES, _LEAST_ROUNDS = 4, 5
"""With no deadline the runs in a round cannot follow the cores. At most so many, in at least so many rounds."""


@dataclass(eq=False)
class _Entry(Generic[Entrant]):
    run: Entrant
    trial: "optuna.Trial | None"
    legs: int = 0
    next_rung: int = 1


class Race(Generic[Entrant]):
    def __init__(self, contest: Contest[Entrant], rng: np.random.Generator, study: Study | None) -> None:
        """With no study, Optuna is not imported: settings are drawn at random, and losers just never get a turn."""
        self._contest, self._rng = contest, rng
        self._field: list[_Entry[Entrant]] = []
        self._entered = 0
        self._study: RaceStudy | None = None
        if study:
            from orderopt.solvers.racing import study as studies

            self._study = studies.RaceStudy(contest, study, rng, THINNING)

    def run(self, budget: Budget) -> None:
        """One whole race. The budget must have an end."""
        contest, budget = self._contest, budget.part()
        total = steps_on_all_cores(budget)
        legs = total / max(contest.leg_steps(total), 1)
        lanes = budget.jobs if budget.timed else int(np.clip(legs / _LEAST_ROUNDS, 1, _REPEATABLE_LANES))
        done = 0.0
        while not (budget.exhausted() or contest.is_decided()):
            steps = max(1, min(contest.leg_steps(total), (1 - done) * total / lanes))
            stage = sum(done >= end for end in _STAGE_ENDS)
            if stage < len(_STAGE_ENDS) and legs >= contest.fewest_legs:
                self._run_leg(self._due(THINNING**stage, lanes, budget), steps, budget)
            else:
                contest.improve(lanes, budget.part(steps=lanes * steps))
            self._share()
            # Under a deadline, the pace so far says how many steps the race will hold.
            done = max(budget.spent / budget.steps, (clock() - budget.started) / (budget.deadline - budget.started))
            total = budget.spent / done if done else total
        while self._field:
            self._retire(self._field[0], is_pruned=False)
        self._share()

    def _share(self) -> None:
        if self._study:
            self._study.share()

    def _due(self, rung: int, lanes: int, budget: Budget) -> list[_Entry[Entrant]]:
        """The best that are short of the rung. New trials take the cores that would be idle."""
        due = sorted((entry for entry in self._field if entry.legs < rung), key=lambda entry: entry.run.level())[:lanes]
        return due + [self._enter() for _ in range(len(due), lanes) if budget.timed or not due]

    def _enter(self) -> _Entry[Entrant]:
        trial, settings, rng = self._study.ask() if self._study else (None, self._drawn(), self._rng.spawn(1)[0])
        self._entered += 1
        self._field.append(_Entry(self._contest.enter(settings, rng), trial))
        return self._field[-1]

    def _drawn(self) -> Settings:
        """Choices take turns, so that even a few trials see them all."""
        return {
            name: among.draw(self._rng) if isinstance(among, LogRange) else among[self._entered % len(among)]
            for name, among in self._contest.space.items()
        }

    def _run_leg(self, entries: list[_Entry[Entrant]], steps: float, budget: Budget) -> None:
        advance_together([entry.run for entry in entries], steps, budget)
        for entry in entries:
            self._contest.take(entry.run, budget)
            entry.legs += 1
            # A leg that the deadline cut short says little about its settings.
            if self._study and entry.trial and entry.legs == entry.next_rung and not budget.expired():
                entry.next_rung *= THINNING
                entry.trial.report(entry.run.level(), entry.legs)
                if entry.trial.should_prune():
                    self._retire(entry, is_pruned=True)

    def _retire(self, entry: _Entry[Entrant], is_pruned: bool) -> None:
        self._field.remove(entry)
        if self._study and entry.trial:
            self._study.tell(entry.trial, entry.run, is_pruned)


def steps_on_all_cores(budget: Budget) -> float:
    """About how many both limits allow."""
    return min(budget.steps_left(), budget.jobs * budget.steps_in_time())


def advance_together(runs: Sequence[TrialRun], steps: float, budget: Budget) -> None:
    """Each run has its own count, so the cores cannot change what it finds."""
    parts = [replace(budget.for_worker(), steps=steps) for _ in runs]
    budget.map(lambda lane: runs[lane].advance(parts[lane]), range(len(runs)))
    budget.charge(sum(max(part.spent, 1) for part in parts))
