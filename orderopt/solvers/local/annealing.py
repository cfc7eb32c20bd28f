"""One cooling run from one order."""

from dataclasses import dataclass

import numpy as np

from orderopt.ordering.elimination import EliminationTree
from orderopt.solvers.budget import Budget
from orderopt.solvers.local import rotation
from orderopt.solvers.problem import Problem
from orderopt.support import bits

_STAGES = 24
_STEPS_PER_CALL = 200_000


@dataclass(frozen=True)
class Cooling:
    steepness: float
    """A parent set one short of d costs exp(−steepness) times as much as one of size d."""
    hot: float
    cold: float
    """The temperatures, in units of the cost of taking one parent set from d − 1 to d."""
    momentum: float = 0.99


def step_cost(n: int) -> float:
    """Steps charged for a proposal: longer bit sets take longer."""
    return 1 + n / 1000


def anneal(
    problem: Problem,
    start: EliminationTree,
    cooling: Cooling,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
) -> np.ndarray:
    """The best order met while cooling, which is never worse than `start`."""
    n, d = start.graph.n, int(start.sizes.max())
    tree = rotation.rotating_tree(start)
    record, random = rotation.new_record(tree), bits.random_state(rng)
    proposals = int(steps / step_cost(n))
    stages = max(_STAGES, proposals // _STEPS_PER_CALL)
    by_sum = not problem.objective.width_first
    energy = _energy(problem, cooling, d, n)
    for temperature in np.geomspace(cooling.hot, cooling.cold, stages):
        if budget.expired():
            break
        rotation.anneal(tree, record, energy, by_sum, temperature, cooling.momentum, proposals // stages, random)
        budget.charge(steps / stages)
        if not by_sum and tree.sizes.max() < d:
            d = int(tree.sizes.max())
            energy = _energy(problem, cooling, d, n)
    return rotation.order_of(record.up)


def _energy(problem: Problem, cooling: Cooling, d: int, n: int) -> np.ndarray:
    if problem.objective.width_first:
        energy = np.exp(np.minimum(cooling.steepness * (np.arange(n + 1) - d), 100))
    else:
        energy = problem.objective.size_costs(n, d, n + 1)
    return energy / max(energy[d] - energy[d - 1], 1e-9)
