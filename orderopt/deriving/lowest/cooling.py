"""Simulated annealing of packed draws, over the temperatures at which this model freezes."""

import math

import numpy as np

from orderopt.deriving.metropolis import Metropolis
from orderopt.models.ising import IsingModel
from orderopt.support.budget import Budget

_HOTTEST, _COLDEST = 0.2, 1e6
_PILOT_RUNGS = 40
_PILOT_SWEEPS = 2
_HOT_SHARE = 0.9
_COLD_SHARE = 0.05
_RUNGS = 32
_OPERATIONS_PER_STEP = 30
_STEPS_PER_CALL = 400_000
_QUENCH_SWEEPS = 3


class Cooler:
    def __init__(self, ising: IsingModel) -> None:
        self._exponent = ising.exponent
        self._spins = ising.n
        self._metropolis = Metropolis(ising)
        self.steps_per_sweep = (4 * ising.n + ising.exponent.members.size) / _OPERATIONS_PER_STEP
        """Of one word of draws."""
        self._ladder = np.geomspace(_HOTTEST, _COLDEST, _PILOT_RUNGS) / self._metropolis.typical_field
        self._hot, self._cold = self._ladder[0], self._ladder[-1]

    def calibrate(self, rng: np.random.Generator, budget: Budget) -> np.ndarray:
        """Find where the model freezes, by cooling some draws fast and warming them again. Returns the cold draws."""
        cold = self.random_words(1, rng)
        for beta in self._ladder:
            self._sweep(cold, beta, _PILOT_SWEEPS, rng, budget)
        words = cold.copy()
        energies = []
        for beta in self._ladder[::-1]:
            if budget.exhausted():
                return cold
            self._sweep(words, beta, _PILOT_SWEEPS, rng, budget)
            energies.append(-self._exponent.values_at(words).mean())
        heat = self._ladder * (energies - np.minimum.accumulate(energies))[::-1]
        self._hot = self._ladder[np.argmax(heat >= _HOT_SHARE * heat.max())]
        self._cold = self._ladder[heat >= _COLD_SHARE * heat.max()][-1]
        return cold

    def random_words(self, words: int, rng: np.random.Generator) -> np.ndarray:
        return rng.bit_generator.random_raw((self._spins, words))

    def cool(
        self, words: np.ndarray, sweeps: float, rng: np.random.Generator, budget: Budget, start: float = 0.0
    ) -> None:
        """In place."""
        if not start:
            for beta in self._ladder[self._ladder < self._hot]:
                self._sweep(words, beta, 1, rng, budget)
        hot = self._hot * (self._cold / self._hot) ** start
        rungs = min(_RUNGS, math.ceil(sweeps))
        for beta in 1 / np.linspace(1 / hot, 1 / self._cold, rungs) if LINEAR else np.geomspace(hot, self._cold, rungs):
            self._sweep(words, beta, round(sweeps / rungs), rng, budget)
        for factor in 1.5, 3, 10:
            self._sweep(words, factor * self._cold, 1, rng, budget)
        self.quench(words, rng)

    def quench(self, words: np.ndarray, rng: np.random.Generator) -> None:
        self._metropolis.sweep(words, self._ladder[-1], _QUENCH_SWEEPS, rng)

    def _sweep(self, words: np.ndarray, beta: float, sweeps: int, rng: np.random.Generator, budget: Budget) -> None:
        steps = self.steps_per_sweep * words.shape[1]
        at_once = math.ceil(_STEPS_PER_CALL / steps)
        for done in range(0, sweeps, at_once):
            if budget.expired():
                return
            count = min(at_once, sweeps - done)
            self._metropolis.sweep(words, beta, count, rng)
            budget.charge(count * steps)


LINEAR = False
