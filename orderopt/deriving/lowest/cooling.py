"""Simulated annealing, over the temperatures at which this model is seen to freeze."""

import math

import numpy as np

from orderopt.deriving.lowest.walkers import Launch, Walkers
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_LADDER = np.geomspace(0.2, 1e6, 40)
"""β times the typical field. Derived: from where spins are loose to where single precision ends."""
_PILOT_SWEEPS = 2
"""On each rung. Not tuned: enough to stir the spins that are loose there."""
_PEAK_SHARE = 0.9
_PAST_PEAK = 1.5
_COLD_SHARE = 0.03
"""A run goes from this factor past the peak of the heat, to as far past where this share of it is left.

Set so that the range holds the known transitions of cubic, SK and 3-regular glasses, and not tuned further.
"""
_REWARMING = (0.25, 0.65)
"""The part of the range where a run from a given state starts. Not tuned: a random place suits every model at times."""
_RUNGS = 32
"""Not tuned: each call of a sweep has a cost of its own, and finer steps than this are a few percent in β."""
_QUENCH = (1.5, 3, 10, 1e3, 1e3)
"""A sweep at each of these times the coldest β ends a run. Not tuned."""
_STEPS_PER_CALL = STEPS_PER_SECOND // 50
"""Derived: 20 ms between looks at the clock."""


class Cooler:
    """Anneals one kind of walkers."""

    def __init__(self, launch: Launch, typical_field: float) -> None:
        self._launch = launch
        self._ladder = _LADDER / typical_field
        self._hot, self._cold = self._ladder[0], self._ladder[-1]
        self.steps_per_sweep = 1.0

    def quenched(self, rng: np.random.Generator, budget: Budget) -> Walkers:
        """Walkers that were cooled quickly through every scale."""
        walkers = self._launch(None, rng)
        for beta in self._ladder:
            _sweep(walkers, beta, _PILOT_SWEEPS, budget)
        self._quench(walkers, budget)
        return walkers

    def calibrate(self, quenched: Walkers, budget: Budget) -> None:
        """Warm them again, and take the range from how many spins' worth of heat they hold at each β.

        That peaks a little before the spins begin to freeze. While cooling, it would be hidden by the slow descent.
        """
        energies, steps = np.zeros((2, len(self._ladder)))
        for rung, beta in enumerate(self._ladder[::-1]):
            if budget.expired():
                return
            steps[rung] = _sweep(quenched, beta, _PILOT_SWEEPS, budget)
            energies[rung] = quenched.mean_energy()
        heat = self._ladder * (energies - np.minimum.accumulate(energies))[::-1]
        hot = np.argmax(heat >= _PEAK_SHARE * heat.max())
        cold = np.flatnonzero(heat >= _COLD_SHARE * heat.max())[-1]
        self._hot, self._cold = _PAST_PEAK * self._ladder[hot], _PAST_PEAK * self._ladder[cold]
        self.steps_per_sweep = max(1.0, steps[::-1][hot : cold + 1].mean() / _PILOT_SWEEPS)

    def anneal(self, steps: float, start: np.ndarray | None, rng: np.random.Generator, budget: Budget) -> Walkers:
        """In about that many steps. Walkers from a `start` are warmed only part of the way, so they keep much of it."""
        walkers = self._launch(start, rng)
        hot = self._hot
        if start is None:
            for beta in self._ladder[self._ladder < hot]:
                _sweep(walkers, beta, 1, budget)
        else:
            hot *= (self._cold / hot) ** rng.uniform(*_REWARMING)
        sweeps = max(1.0, steps / self.steps_per_sweep)
        rungs = min(_RUNGS, math.ceil(sweeps))
        for beta in np.geomspace(hot, self._cold, rungs):
            _sweep(walkers, beta, round(sweeps / rungs), budget)
        self._quench(walkers, budget)
        return walkers

    def _quench(self, walkers: Walkers, budget: Budget) -> None:
        """Even when the time is up, as hot walkers would be of no use."""
        for factor in _QUENCH:
            budget.charge(walkers.sweep(min(factor * self._cold, self._ladder[-1]), 1))


def _sweep(walkers: Walkers, beta: float, sweeps: int, budget: Budget) -> float:
    """Fewer if the time runs out. Returns the steps taken."""
    total = 0.0
    at_once = math.ceil(_STEPS_PER_CALL / walkers.most_steps_per_sweep)
    while sweeps and not budget.expired():
        count = min(at_once, sweeps)
        total += walkers.sweep(beta, count)
        sweeps -= count
    budget.charge(total)
    return total
