"""One cooling run from one order."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.solvers import costs
from orderopt.solvers.trees import rotation
from orderopt.support import bits
from orderopt.support.budget import Budget

MAX_ANNEALED_NODES = 6000
"""The annealer's bit sets grow with the square of this, and take 9 MB here. Larger graphs are annealed in windows."""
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


class Rotator(ABC):
    """The order that is being rotated, and the best that it has been, which is never worse than the start."""

    def __init__(self, start: EliminationTree, rng: np.random.Generator, proposal_cost: float) -> None:
        self._n = start.graph.n
        self._tree = rotation.rotating_tree(start)
        self._random = bits.random_state(rng)
        self._proposal_cost = proposal_cost

    @abstractmethod
    def best_order(self) -> np.ndarray: ...

    @abstractmethod
    def _stages(self, cooling: Cooling, stages: int, proposals: int) -> Iterator[None]:
        """Makes the `proposals` of one more stage whenever it is advanced."""

    def current_order(self) -> np.ndarray:
        return rotation.order_of(self._tree.up)

    def cool(self, cooling: Cooling, steps: float, budget: Budget) -> Iterator[float]:
        """Yields the share that is done after each stage."""
        count = int(max(min(steps // _SHORTEST_STAGE, _USUAL_STAGES), steps // _LONGEST_STAGE, _FEWEST_STAGES))
        stages = self._stages(cooling, count, proposals=int(steps / self._proposal_cost) // count)
        for stage in range(count):
            if budget.expired():
                return
            next(stages)
            budget.charge(steps / count)
            yield (stage + 1) / count

    def run(self, cooling: Cooling, steps: float, budget: Budget) -> np.ndarray:
        """The best order met in a whole cooling."""
        for _ in self.cool(cooling, steps, budget):
            pass
        return self.best_order()


class WidthAnnealer(Rotator):
    """For a cost that depends only on the sizes of the parent sets."""

    def __init__(self, objective: Objective, start: EliminationTree, rng: np.random.Generator, d: int = 0) -> None:
        """The temperatures refer to `d` if it is given, or else to the best so far."""
        super().__init__(start, rng, costs.proposal(start.graph.n))
        self._objective, self._d = objective, d
        self._record = rotation.new_record(self._tree)

    def best_order(self) -> np.ndarray:
        return rotation.order_of(self._record.up)

    def best_d(self) -> int:
        best_histogram = np.bincount(self._tree.sizes, minlength=self._n + 1) - self._record.surplus
        return int(np.flatnonzero(best_histogram)[-1])

    def _stages(self, cooling: Cooling, stages: int, proposals: int) -> Iterator[None]:
        by_sum = not self._objective.width_first
        d = self._d or int(self._tree.sizes.max())
        energy = self._energy(cooling, d)
        for stage in range(stages):
            rotation.anneal(
                tree=self._tree,
                record=self._record,
                energy=energy,
                by_energy=by_sum,
                temperature=float(cooling.hot * (cooling.cold / cooling.hot) ** (stage / (stages - 1))),
                steps=proposals,
                random=self._random,
            )
            if not by_sum and self._tree.sizes.max() < d:
                d = int(self._tree.sizes.max())
                energy = self._energy(cooling, d)
            yield

    def _energy(self, cooling: Cooling, d: int) -> np.ndarray:
        """The cost of each size, in units of the step from d − 1 to d."""
        if self._objective.width_first:
            energy = np.exp(np.minimum(cooling.steepness * (np.arange(self._n + 1) - d), _GREATEST_EXPONENT))
        else:
            energy = self._objective.size_costs(self._n, d=d, sizes=self._n + 1)
        return energy / max(energy[d] - energy[d - 1], _LEAST_ENERGY_UNIT)
