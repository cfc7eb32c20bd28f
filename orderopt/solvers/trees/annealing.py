"""One cooling run from one order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.solvers import costs
from orderopt.solvers.problem import Problem
from orderopt.solvers.trees import rotation
from orderopt.support import bits
from orderopt.support.budget import Budget

_FEWEST_STAGES = 8
_USUAL_STAGES = 24
_SHORTEST_STAGE = 5_000
_LONGEST_STAGE = 400_000
"""A stage is one call at one temperature. Not tuned: long enough to hide the call, and at most 20 ms."""
_GREATEST_EXPONENT = 100
"""It keeps the energy of a size far above d finite."""
_LEAST_ENERGY_UNIT = 1e-9
"""For an objective that is flat at d, such as the terms at model order 1."""


@dataclass(frozen=True)
class Cooling:
    steepness: float
    """A parent set one short of d costs exp(−steepness) times as much as one of size d."""
    hot: float
    cold: float
    """The temperatures, in units of the cost of taking one parent set from d − 1 to d."""


def stage_count(steps: float) -> int:
    return int(max(min(steps // _SHORTEST_STAGE, _USUAL_STAGES), steps // _LONGEST_STAGE, _FEWEST_STAGES))


class Annealer:
    """The order that is being rotated, and the best that it has been, which is never worse than the start."""

    def __init__(self, objective: Objective, start: EliminationTree, rng: np.random.Generator) -> None:
        self._objective = objective
        self._n = start.graph.n
        self._tree = rotation.rotating_tree(start)
        self._record = rotation.new_record(self._tree)
        self._random = bits.random_state(rng)

    def best_order(self) -> np.ndarray:
        return rotation.order_of(self._record.up)

    def current_order(self) -> np.ndarray:
        return rotation.order_of(self._tree.up)

    def best_d(self) -> int:
        best_histogram = np.bincount(self._tree.sizes, minlength=self._n + 1) - self._record.surplus
        return int(np.flatnonzero(best_histogram)[-1])

    def cool(self, cooling: Cooling, steps: float, budget: Budget, d: int | None = None) -> Iterator[float]:
        """Yields the share that is done after each stage. The temperatures refer to `d`, or to the best so far."""
        proposals = int(steps / costs.proposal(self._n))
        by_sum = not self._objective.width_first
        stages = stage_count(steps)
        d = int(self._tree.sizes.max()) if d is None else d
        energy = self._energy(cooling, d)
        for stage in range(stages):
            if budget.expired():
                return
            rotation.anneal(
                tree=self._tree,
                record=self._record,
                energy=energy,
                by_energy=by_sum,
                temperature=float(cooling.hot * (cooling.cold / cooling.hot) ** (stage / (stages - 1))),
                steps=proposals // stages,
                random=self._random,
            )
            budget.charge(steps / stages)
            if not by_sum and self._tree.sizes.max() < d:
                d = int(self._tree.sizes.max())
                energy = self._energy(cooling, d)
            yield (stage + 1) / stages

    def _energy(self, cooling: Cooling, d: int) -> np.ndarray:
        """The cost of each size, in units of the step from d − 1 to d."""
        if self._objective.width_first:
            energy = np.exp(np.minimum(cooling.steepness * (np.arange(self._n + 1) - d), _GREATEST_EXPONENT))
        else:
            energy = self._objective.size_costs(self._n, d=d, sizes=self._n + 1)
        return energy / max(energy[d] - energy[d - 1], _LEAST_ENERGY_UNIT)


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
