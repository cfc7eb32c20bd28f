"""New orders for the search on data, which look neither at the data nor at the orders so far."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from orderopt.core.ordering.criterion import Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.methods import METHODS
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem
from orderopt.solvers.seeds.seeders import SEEDERS
from orderopt.solvers.seeds.sweeps import spectral_position
from orderopt.support.budget import Budget
from orderopt.support.progress import no_progress

_SWEEP_SHARE = 0.5
"""A judgement: rotations seldom turn a sweep's direction, so many directions must be tried."""
_SWEEP_TRIES = 20
"""Measured: on the 8×8 grid, over half of all sweeps have the least d. A graph where none does loses little time."""
_NARROWING_STEPS_PER_NODE = 10_000
"""For a seed that is too wide. A judgement: it costs about as much as fitting the order once."""
_STEPS_PER_SEED, _SEED_STEPS_PER_NODE = 2000, 10
"""What a seed is charged beside its own work, so that even one that does nothing uses up the budget."""


@dataclass(frozen=True)
class FreshOrders:
    narrowest: EliminationTree
    prefix: Prefix
    ceiling: Width
    rng: np.random.Generator
    _: KW_ONLY
    with_sweeps: bool
    """Whether to add straight sweeps. The solvers' seeds avoid them for their high K, but they often fit best."""

    def draw(self, budget: Budget) -> EliminationTree:
        """An order that starts with the prefix. It may still be above the ceiling."""
        wants_sweep = self.with_sweeps and self.rng.random() < _SWEEP_SHARE
        sweep = self._sweep(budget) if wants_sweep else None
        return sweep or self._from_a_seeder(budget)

    def _sweep(self, budget: Budget) -> EliminationTree | None:
        """In a random direction across the graph. None if none is found within the ceiling."""
        for _ in range(_SWEEP_TRIES):
            position = None if budget.expired() else spectral_position(self.narrowest.graph, self.rng, budget)
            if position is None:
                break
            sweep = self._tree(np.argsort(position), budget)
            if width_of(sweep.sizes) <= self.ceiling:
                return sweep
        return None

    def _from_a_seeder(self, budget: Budget) -> EliminationTree:
        """One that is too wide gets a short search, which may end in another triangulation."""
        seeders = list(SEEDERS.values())
        seeder = seeders[self.rng.integers(len(seeders))]
        seed = self._tree(seeder(self.narrowest, self.rng, budget), budget)
        if width_of(seed.sizes) <= self.ceiling:
            return seed
        short = replace(budget.part(steps=_NARROWING_STEPS_PER_NODE * seed.graph.n), jobs=1, report=no_progress)
        return solve(METHODS["local"], Problem(seed.graph), self.prefix, short, [seed.order], self.rng).tree

    def _tree(self, order: np.ndarray, budget: Budget) -> EliminationTree:
        budget.charge(_STEPS_PER_SEED + _SEED_STEPS_PER_NODE * len(order))
        return eliminate(self.narrowest.graph, self.prefix.constrain(order))
