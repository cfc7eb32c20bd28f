"""What one run of the local search does, and how runs are drawn."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from orderopt.solvers.seeds.seeders import SEEDERS, Seeder, weighted_fill
from orderopt.solvers.trees.annealing import Cooling
from orderopt.support.budget import STEPS_PER_SECOND

BEST = "best"
"""The start of a run that carries on from the best order, in place of a kind of seed."""

_FINISH = Cooling(steepness=1.2, hot=0.5, cold=0.06)
"""The centres of the rotations after regrouping. Not tuned: cold and steep enough to keep d."""

FAMILIES = {
    "any": ("weighted_fill", *SEEDERS),
    "greedy": ("weighted_fill", "min_fill", "min_degree"),
    "cuts": ("dissection", "separator"),
    "sweeps": ("breadth_first", "spectral"),
}
"""The kinds of seed that a trial of the race may keep to. The names are part of the format of stored studies."""


def starts_for(values: np.ndarray) -> dict[str, Seeder]:
    """Given each node's number of values."""
    return SEEDERS | {"weighted_fill": partial(weighted_fill, values)}


@dataclass(frozen=True)
class Recipe:
    start: str
    sweeps: float
    """Steps for each node that is annealed."""
    window: float
    """Anneal only this many times d + 1 nodes, around a widest parent set. Infinity means all nodes."""
    cooling: Cooling
    """Of the rotations."""
    regrouping_heat: float = 0
    """If positive, most of the steps first go to regrouping from this temperature."""


@dataclass(frozen=True)
class LocalTuning:
    """The centres of the distributions that recipes are drawn from.

    Those marked "tuned" come from the study of `python -m searches.tune` on an earlier form of the search, and those
    marked "compared" are the best of two to four values on the graphs of `evaluation/generated.py`. The rest are
    judgements. `python -m evaluation.ablation` measures what switching a part off costs.
    """

    fresh_share: float = 0.45
    """Of the work, that which starts from new seeds. Compared."""
    regroup_share: float = 0.75
    regroup_heat: float = 0.9
    regroup_length: float = 4
    """The runs that regroup, their first temperature, and how much longer they are than the others. Compared."""
    regroup_window_share: float = 0.75
    regroup_window: float = 12
    """Of those runs, the ones that anneal only a window, and its size over d + 1. The share is compared."""
    window_share: float = 0.27
    window: float = 4.3
    """The same for the other runs from the best order. Tuned."""
    sweeps: float = 700
    gentlest: float = 5.3
    """The least steepness, times d + 1. A gentle slope lowers d, and wide graphs need it gentler. Tuned."""
    steepest: float = 1.0
    """The greatest steepness. A steep slope lowers K. Tuned."""
    hot: float = 3
    cold: float = 0.7
    """Judgements, like `sweeps`. The study chose about half of these temperatures, and 1,200 sweeps."""
    extension_share: float = 0.55
    extension_patience: float = 15_000_000
    """The extension's share of the work, and the steps without success after which that has halved."""
    seed_sweeps: float = 200
    """The most sweeps for a new seed: many short runs give the pool more than a few long ones."""
    worth_annealing: float = 1.25
    """A seed is annealed only if its d is within this factor of the best seed's. Compared."""
    run_share: float = 0.1
    """One run anneals for at most this share of the work so far. Compared."""
    patience: int = 2 * STEPS_PER_SECOND
    """A search with no budget waits about this long for a better order."""
    seeds: tuple[str, ...] = tuple(SEEDERS)
    recombine: bool = True

    def suited_to(self, values: np.ndarray) -> "LocalTuning":
        """There is one more kind of seed, unless all nodes have as many values."""
        return replace(self, seeds=("weighted_fill", *self.seeds)) if np.ptp(values) else self

    def near_the_bound(self) -> "LocalTuning":
        """Shorter and hotter regrouping gives the pool more bags. It reached bonus instances' widths a fifth sooner."""
        return replace(self, regroup_length=self.regroup_length / 3, regroup_heat=1.5 * self.regroup_heat)

    def draw(self, start: str, d: int, rng: np.random.Generator) -> Recipe:
        sweeps = _around(self.sweeps, rng, spread=4)
        if start != BEST:
            sweeps = min(sweeps, self.seed_sweeps)
        if rng.random() < self.regroup_share:
            return self._draw_regrouping(start, self.regroup_length * sweeps, rng)
        cold = _around(self.cold, rng, spread=2)
        steepness = self.steepest * (self.gentlest / (d + 1) / self.steepest) ** rng.random()
        hot = max(cold, _around(self.hot, rng, spread=2.5))
        is_focused = start == BEST and rng.random() < self.window_share
        return Recipe(
            start,
            sweeps=sweeps,
            window=_around(self.window, rng, spread=2) if is_focused else math.inf,
            cooling=Cooling(steepness=steepness, hot=hot, cold=cold),
        )

    def _draw_regrouping(self, start: str, sweeps: float, rng: np.random.Generator) -> Recipe:
        cooling = Cooling(
            steepness=_around(_FINISH.steepness, rng, spread=2),
            hot=_around(_FINISH.hot, rng, spread=2),
            cold=_around(_FINISH.cold, rng, spread=2),
        )
        is_focused = rng.random() < self.regroup_window_share
        return Recipe(
            start,
            sweeps=sweeps,
            window=_around(self.regroup_window, rng, spread=2) if is_focused else math.inf,
            cooling=cooling,
            regrouping_heat=_around(self.regroup_heat, rng, spread=2),
        )


def _around(centre: float, rng: np.random.Generator, spread: float) -> float:
    """Log-uniform within a factor of `spread`. The spreads are not tuned: no one setting suits every graph."""
    return centre * spread ** rng.uniform(-1, 1)


LOCAL_TUNING = LocalTuning()
GREEDY_TUNING = LocalTuning(
    fresh_share=1, sweeps=0, seeds=("min_degree", "min_fill"), recombine=False, patience=STEPS_PER_SECOND // 2
)
"""Greedy orders do not build on each other, so waiting gains less."""
