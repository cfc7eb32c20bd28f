"""Orders and table sizes in the race. A trial is a whole local search, and what it finds goes to the main one."""

import math
from typing import Any, NamedTuple

import numpy as np

from orderopt.solvers.local.recipes import FAMILIES
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.pacing import Stall
from orderopt.solvers.racing.contest import LogRange, Settings, Space
from orderopt.support.budget import Budget

_LEGS = 13
"""On one core. It makes about six trials, and from 3 to 12 did equally well in replays of recorded searches."""
_LEAST_LEG_PER_NODE = 4000
"""With fewer steps, a trial is hardly annealed."""
_COUNT_WEIGHTS = 0.95, 0.05
_HALF_WEIGHT_LOG_COUNT = 3
"""K and the next count in a level. They add up to less than one unit of d, half of it at a count of about 20."""


class _Rival(NamedTuple):
    search: LocalSearch

    def advance(self, budget: Budget) -> None:
        self.search.advance(budget)

    def level(self) -> float:
        """d and less than 1 for the counts, or the logarithm of a sum."""
        first, *counts = self.search.solution.key
        if not self.search.solution.problem.objective.width_first:
            return math.log(max(first, 1))
        logs = zip(_COUNT_WEIGHTS, map(math.log1p, counts), strict=False)
        return first + sum(weight * log / (log + _HALF_WEIGHT_LOG_COUNT) for weight, log in logs)

    def facts(self) -> dict[str, float]:
        d, count = self.search.solution.width
        return {"d": int(d), "K": int(count)}


class OrderContest:
    stored_as = "best_order"
    fewest_legs = 6

    def __init__(self, search: LocalSearch, budget: Budget) -> None:
        self.space: Space = {"seeds": list(FAMILIES), "regrouping_heat": LogRange(0.4, 1.6)}
        self._search, self._solution = search, search.solution
        self._graph = search.solution.problem.graph
        # More cores go half to more trials, and half to longer ones.
        self._legs = _LEGS * math.sqrt(budget.jobs if budget.timed else 1)
        self._stall = Stall(search.solution, budget, search.tuning.patience)

    def identity(self) -> bytes:
        """It is of the reduced graph, so a change to the reductions needs a migration of stored studies."""
        tag = self._solution.problem.objective.tag
        return self._graph.indptr.tobytes() + self._graph.indices.tobytes() + tag.encode()

    def leg_steps(self, total: float) -> float:
        return max(total / self._legs, _LEAST_LEG_PER_NODE * self._graph.n)

    def enter(self, settings: Settings, rng: np.random.Generator) -> _Rival:
        return _Rival(self._search.rival(settings["seeds"], settings["regrouping_heat"], rng))

    def take(self, run: _Rival, budget: Budget) -> None:
        self._search.take_in(run.search, budget)
        budget.report(self._solution.status())

    def improve(self, lanes: int, budget: Budget) -> None:
        with self._search.on_other_cores(budget):
            while not (budget.exhausted() or self.is_decided()):
                self._search.run_round(budget)

    def is_decided(self) -> bool:
        return self._stall.has_come()

    def trade(self, stored: Any) -> list[int] | None:
        solution = self._solution
        is_valid = stored and sorted(stored) == list(range(self._graph.n))
        return None if is_valid and solution.offer(np.array(stored)) <= solution.key else solution.order.tolist()
