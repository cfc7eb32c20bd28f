"""What one run of the local search does, and how runs are drawn when nothing else chooses them."""

import math
from dataclasses import dataclass

import numpy as np

from orderopt.solvers.local.window import refill
from orderopt.solvers.seeds.seeders import SEEDERS, Seeder, recut
from orderopt.solvers.trees.annealing import Cooling

BEST = "best"
"""The start of a run that carries on from the best order, in place of a kind of seed."""
RECUT, REFILL = "recut", "refill"
STARTS: dict[str, Seeder] = {**SEEDERS, RECUT: recut, REFILL: refill}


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
    """The centres of the distributions that recipes are drawn from. `python -m searches.tune` proposes others."""

    fresh_share: float = 0.33
    window_share: float = 0.27
    sweeps: float = 700
    window: float = 4.3
    gentlest: float = 5.3
    """The least steepness, times d + 1. A gentle slope lowers d, and wide graphs need it gentler."""
    steepest: float = 1.0
    """The greatest steepness. A steep slope lowers K."""
    hot: float = 3
    cold: float = 0.7
    quench_share: float = 0.3
    """The tuned runs lower d, and are too hot to trim K along a long sweep. This share runs cold and steep."""
    seed_quench_share: float = 0.4
    extension_share: float = 0.55
    extension_patience: float = 15_000_000
    """The extension's share of the work, and the steps without success after which that has halved."""
    recut_share: float = 0.25
    refill_share: float = 0.25
    """Of the runs from the best order, those that first re-cut it, and those that refill its widest part."""
    seed_sweeps: float = 200
    """Of the seeds for the pool, this share is not annealed: many raw ones beat a few annealed ones."""
    worth_annealing: float = 1.03
    worth_pooling: float = 1.3
    """A seed is annealed only if its d is within this factor of the best seed's, without a pool and with one."""
    run_share: float = 0.1
    """One run anneals for at most this share of the work so far."""
    momentum: float = 0.99
    seeds: tuple[str, ...] = tuple(SEEDERS)
    recombine: bool = True

    def draw(self, start: str, d: int, rng: np.random.Generator) -> Recipe:
        def around(centre: float, spread: float) -> float:
            return centre * spread ** rng.uniform(-1, 1)

        if rng.random() < (self.quench_share if start == BEST else self.seed_quench_share):
            quench = Cooling(around(1.2, 2), around(0.5, 2), around(0.06, 2), self.momentum)
            return Recipe(start, around(self.sweeps / 2, 3), math.inf if rng.random() < 0.5 else around(12, 2), quench)
        cold = around(self.cold, 2)
        steepness = self.steepest * (self.gentlest / (d + 1) / self.steepest) ** rng.random()
        cooling = Cooling(steepness, max(cold, around(self.hot, 2.5)), cold, self.momentum)
        focused = start == BEST and rng.random() < self.window_share
        # A new separator leaves wide bags all along it, which take longer to anneal away.
        sweeps = around(self.sweeps * {RECUT: 2, REFILL: 0.5}.get(start, 1), 4)
        return Recipe(start, sweeps, around(self.window, 2) if focused else math.inf, cooling)


GREEDY_TUNING = Tuning(fresh_share=1, sweeps=0, seeds=("min_degree", "min_fill"), recombine=False)
