"""One cooling run from one order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from orderopt.ordering.elimination import EliminationTree
from orderopt.ordering.objectives.interface import Objective
from orderopt.solvers import costs
from orderopt.solvers.problem import Problem
from orderopt.solvers.trees import rotation
from orderopt.support import bits
from orderopt.support.budget import Budget

_STAGES = 8, 24
_STEPS_PER_CALL = 5_000, 400_000
"""The fewest and the most, where the run allows."""


@dataclass(frozen=True)
class Cooling:
    steepness: float
    """A parent set one short of d costs exp(−steepness) times as much as one of size d."""
    hot: float
    cold: float
    """The temperatures, in units of the cost of taking one parent set from d − 1 to d."""
    momentum: float = 0.99


class Annealer:
    """The order that is being rotated, and the best that it has been, which is never worse than the start."""

    def __init__(self, objective: Objective, start: EliminationTree, rng: np.random.Generator) -> None:
        self._objective, self._n = objective, start.graph.n
        self._tree = rotation.rotating_tree(start)
        self._record, self._random = rotation.new_record(self._tree), bits.random_state(rng)

    def best_order(self) -> np.ndarray:
        return rotation.order_of(self._record.up)

    def current_order(self) -> np.ndarray:
        return rotation.order_of(self._tree.up)

    def best_d(self) -> int:
        return int(np.flatnonzero(np.bincount(self._tree.sizes, minlength=self._n + 1) - self._record.surplus)[-1])

    def cool(self, cooling: Cooling, steps: float, budget: Budget, d: int | None = None) -> Iterator[float]:
        """Yields the share that is done after each stage. The temperatures refer to `d`, or to the best so far."""
        proposals, by_sum = int(steps / costs.proposal(self._n)), not self._objective.width_first
        stages = int(max(min(steps // _STEPS_PER_CALL[0], _STAGES[1]), steps // _STEPS_PER_CALL[1], _STAGES[0]))
        d = int(self._tree.sizes.max()) if d is None else d
        energy = self._energy(cooling, d)
        for stage in range(stages):
            if budget.expired():
                return
            heat = float(cooling.hot * (cooling.cold / cooling.hot) ** (stage / (stages - 1)))
            schedule = heat, float(cooling.momentum), proposals // stages
            rotation.anneal(self._tree, self._record, energy, by_sum, *schedule, self._random)
            budget.charge(steps / stages)
            if not by_sum and self._tree.sizes.max() < d:
                d = int(self._tree.sizes.max())
                energy = self._energy(cooling, d)
            yield (stage + 1) / stages

    def _energy(self, cooling: Cooling, d: int) -> np.ndarray:
        if self._objective.width_first:
            energy = np.exp(np.minimum(cooling.steepness * (np.arange(self._n + 1) - d), 100))
        else:
            energy = self._objective.size_costs(self._n, d, self._n + 1)
        return energy / max(energy[d] - energy[d - 1], 1e-9)


def anneal(
    problem: Problem,
    start: EliminationTree,
    cooling: Cooling,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
) -> np.ndarray:
    """The best order met while cooling, which is never worse than `start`."""
    annealer = Annealer(problem.objective, start, rng)
    for _ in annealer.cool(cooling, steps, budget):
        pass
    return annealer.best_order()
