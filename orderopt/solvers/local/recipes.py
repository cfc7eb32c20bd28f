"""What one run of the local search does, and how runs are drawn when nothing else chooses them."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orderopt.ordering.objectives.interface import Objective
from orderopt.ordering.objectives.size import SmallestTables
from orderopt.solvers.local.window import refill
from orderopt.solvers.seeds.seeders import SEEDERS, WEIGHTED_SEEDERS, Seeder, recut
from orderopt.solvers.trees.annealing import MOMENTUM, Cooling

BEST = "best"
"""The start of a run that carries on from the best order, in place of a kind of seed."""
RECUT, REFILL = "recut", "refill"

_LENGTHS = {RECUT: 2, REFILL: 0.5}
"""Times the usual sweeps. Not tuned: a new separator leaves wide bags all along it, and a refill is local."""
_QUENCH = Cooling(steepness=1.2, hot=0.5, cold=0.06)
_QUENCH_WINDOW = 12
"""The centres of a quench. Not tuned: cold and steep enough to keep d, over several of the widest bags."""


def starts_for(objective: Objective) -> dict[str, Seeder]:
    starts: dict[str, Seeder] = {**SEEDERS, RECUT: recut, REFILL: partial(refill, objective)}
    if isinstance(objective, SmallestTables):
        starts |= {name: partial(seeder, objective.cardinalities) for name, seeder in WEIGHTED_SEEDERS.items()}
    return starts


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
    """The centres of the distributions that recipes are drawn from. `python -m searches.tune` proposes others.

    Those marked "tuned" are that study's choice for an earlier form of the search. The rest are judgements, and
    `python -m evaluation.ablation` measures what switching a part off costs.
    """

    fresh_share: float = 0.33
    """Of the work, that which starts from new seeds. Tuned."""
    window_share: float = 0.27
    window: float = 4.3
    """Of the runs from the best order, those that anneal only a window, and its size over d + 1. Tuned."""
    sweeps: float = 700
    gentlest: float = 5.3
    """The least steepness, times d + 1. A gentle slope lowers d, and wide graphs need it gentler. Tuned."""
    steepest: float = 1.0
    """The greatest steepness. A steep slope lowers K. Tuned."""
    hot: float = 3
    cold: float = 0.7
    """Judgements, like `sweeps`. The study chose about half of these temperatures, and 1,200 sweeps."""
    quench_share: float = 0.3
    seed_quench_share: float = 0.4
    """The other runs are too hot to trim K along a long sweep. These shares, from the best order and not, run cold."""
    extension_share: float = 0.55
    extension_patience: float = 15_000_000
    """The extension's share of the work, and the steps without success after which that has halved."""
    recut_share: float = 0.25
    refill_share: float = 0.25
    """Of the runs from the best order, those that first re-cut it, and those that refill its widest part."""
    seed_sweeps: float = 200
    """The most sweeps for a new seed: many short runs give the pool more than a few long ones."""
    worth_annealing: float = 1.03
    worth_pooling: float = 1.3
    """A seed is annealed only if its d is within this factor of the best seed's, without a pool and with one."""
    run_share: float = 0.1
    """One run anneals for at most this share of the work so far."""
    momentum: float = MOMENTUM
    seeds: tuple[str, ...] = tuple(SEEDERS)
    recombine: bool = True

    def suited_to(self, objective: Objective) -> "Tuning":
        """The table size has more kinds of seed, unless all variables have as many values."""
        if isinstance(objective, SmallestTables) and np.ptp(objective.cardinalities):
            return replace(self, seeds=(*WEIGHTED_SEEDERS, *self.seeds))
        return self

    def draw(self, start: str, d: int, rng: np.random.Generator) -> Recipe:
        if rng.random() < (self.quench_share if start == BEST else self.seed_quench_share):
            return self._draw_quench(start, rng)
        cold = _around(self.cold, rng, spread=2)
        steepness = self.steepest * (self.gentlest / (d + 1) / self.steepest) ** rng.random()
        hot = max(cold, _around(self.hot, rng, spread=2.5))
        is_focused = start == BEST and rng.random() < self.window_share
        return Recipe(
            start,
            sweeps=_around(self.sweeps * _LENGTHS.get(start, 1), rng, spread=4),
            window=_around(self.window, rng, spread=2) if is_focused else math.inf,
            cooling=Cooling(steepness=steepness, hot=hot, cold=cold, momentum=self.momentum),
        )

    def _draw_quench(self, start: str, rng: np.random.Generator) -> Recipe:
        cooling = Cooling(
            steepness=_around(_QUENCH.steepness, rng, spread=2),
            hot=_around(_QUENCH.hot, rng, spread=2),
            cold=_around(_QUENCH.cold, rng, spread=2),
            momentum=self.momentum,
        )
        sweeps = _around(self.sweeps / 2, rng, spread=3)
        is_whole = rng.random() < 0.5
        window = math.inf if is_whole else _around(_QUENCH_WINDOW, rng, spread=2)
        return Recipe(start, sweeps=sweeps, window=window, cooling=cooling)


def _around(centre: float, rng: np.random.Generator, spread: float) -> float:
    """Log-uniform within a factor of `spread`. The spreads are not tuned: no one setting suits every graph."""
    return centre * spread ** rng.uniform(-1, 1)


GREEDY_TUNING = Tuning(fresh_share=1, sweeps=0, seeds=("min_degree", "min_fill"), recombine=False)
EXPLORING_TUNING = Tuning(
    fresh_share=0.85, sweeps=1500, seed_sweeps=3000, seed_quench_share=0, hot=8, cold=1, worth_pooling=1.6
)
"""For the table size, whose best basin a seed shows only after a long run. The best of four tried on `linkage_23`."""
