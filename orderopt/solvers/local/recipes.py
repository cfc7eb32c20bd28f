"""What one run of the local search does, and how runs are drawn when nothing else chooses them."""

import math
from dataclasses import dataclass

import numpy as np

from orderopt.solvers.local.annealing import Cooling
from orderopt.solvers.seeds.seeders import SEEDERS

BEST = "best"
"""The start of a run that carries on from the best order, in place of a kind of seed."""


@dataclass(frozen=True)
class Recipe:
    start: str
    sweeps: float
    """Proposals for each node that is annealed."""
    window: float
    """Anneal only this many times d + 1 nodes, around a widest parent set. Infinity means all nodes."""
    cooling: Cooling


@dataclass(frozen=True)
class Tuning:
    """The centres of the distributions that recipes are drawn from. `python -m searches.tune` sets the first eight."""

    fresh_share: float = 0.33
    window_share: float = 0.27
    sweeps: float = 1200
    window: float = 4.3
    gentlest: float = 5.3
    """The least steepness, times d + 1. A gentle slope lowers d, and wide graphs need it gentler."""
    steepest: float = 1.0
    """The greatest steepness. A steep slope lowers K."""
    hot: float = 1.7
    cold: float = 0.35
    quench_share: float = 0.3
    """The tuned runs lower d, and are too hot to trim K along a long sweep. This share runs cold and steep."""
    momentum: float = 0.99
    seeds: tuple[str, ...] = tuple(SEEDERS)
    recombine: bool = True

    def draw(self, start: str, d: int, rng: np.random.Generator) -> Recipe:
        def around(centre: float, spread: float) -> float:
            return centre * spread ** rng.uniform(-1, 1)

        if start == BEST and rng.random() < self.quench_share:
            quench = Cooling(around(1.2, 2), around(0.5, 2), around(0.06, 2), self.momentum)
            return Recipe(start, around(self.sweeps / 2, 3), math.inf if rng.random() < 0.5 else around(12, 2), quench)
        cold = around(self.cold, 2)
        steepness = self.steepest * (self.gentlest / (d + 1) / self.steepest) ** rng.random()
        cooling = Cooling(steepness, max(cold, around(self.hot, 2.5)), cold, self.momentum)
        focused = start == BEST and rng.random() < self.window_share
        return Recipe(start, around(self.sweeps, 4), around(self.window, 2) if focused else math.inf, cooling)


GREEDY_TUNING = Tuning(fresh_share=1, sweeps=0, seeds=("min_degree", "min_fill"), recombine=False)
