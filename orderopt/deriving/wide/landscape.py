"""A product of tables as a `Terrain`, in which Gibbs sweeps move the draws."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from orderopt.core.factors import FactorModel, holders_of
from orderopt.core.population import Population
from orderopt.deriving.annealing import ANNEALING
from orderopt.deriving.estimates import Reading
from orderopt.deriving.wide.sums import DEAD, Stage, TableSums
from orderopt.support.budget import Checkpoint
from orderopt.support.compiling import clock

_RARE_BREACH = 3.0
"""Nats beyond the logarithm of the number of tables. Derived: about one draw in e³ then meets a zero anywhere."""
_PROBE_ROWS = 64
TABLE_ANNEALING = replace(ANNEALING, group_size=128, untimed_sweeps=100, few_sweeps=100)
"""Not tuned: a sweep of codes takes far longer than one of packed spins."""


class TableLandscape:
    """Its tables are at β = 1. At a lower β a zero is only a penalty, so that annealing can pass through it."""

    beta = 1.0

    def __init__(self, model: FactorModel, checkpoint: Checkpoint) -> None:
        self.model, self.checkpoint, self.metropolis = model, checkpoint, self
        holders = holders_of(model.tables, model.n)
        stages = [Stage(range(len(model.tables)), sign=1), *map(Stage, holders, range(model.n))]
        self._sums = TableSums(model.tables, model.cardinalities, stages)
        self.dtype = self._sums.dtype
        self.bits = 8 * self.dtype.itemsize * model.n

    @cached_property
    def _softened(self) -> np.ndarray:
        penalty = _RARE_BREACH + math.log1p(len(self.model.tables))
        weights = (np.ravel(table.log_weights) for table in self.model.tables)
        return np.concatenate([[], *(np.maximum(each, each[each > -np.inf].min() - penalty) for each in weights)])

    def depths_at(self, words: np.ndarray) -> np.ndarray:
        return self._sums.run(range(1), np.ascontiguousarray(words), None)

    def uniform(self, size: int, rng: np.random.Generator) -> Population:
        population, counts = Population(0, groups=1, size=size, rng=rng), np.array(self.model.cardinalities)
        population.words = rng.integers(counts[:, None], size=(len(counts), size)).astype(self.dtype)
        population.log_weights += np.log(counts).sum()
        return population

    def cooling(self, words: np.ndarray, reached: float, colder: float) -> np.ndarray:
        softened = self._sums.run(range(1), words, None, self._softened)
        return (colder * softened if colder < 1 else self.depths_at(words)) - reached * softened

    def along(self, beta: float, share: float) -> float:
        return beta * share

    def sweep(self, words: np.ndarray, beta: float, sweeps: int, rng: np.random.Generator) -> None:
        entries = None if beta == 1 else beta * (self._softened if beta < 1 else self._sums.entries)
        for _ in range(sweeps):
            self.checkpoint()
            self._sums.run(range(1, 1 + self.model.n), words, rng, entries)

    def seconds_per_sweep(self, rng: np.random.Generator) -> float:
        words, started = self.uniform(_PROBE_ROWS, rng).words, clock()
        self.sweep(words, 0.5, 1, rng)
        return (clock() - started) / _PROBE_ROWS

    def read(self, codes: np.ndarray, shares: np.ndarray) -> Reading:
        """An impossible draw has no share, unless its group has none either, so any finite exponent serves for it."""
        exponents = self.depths_at(codes).reshape(shares.shape)
        lowest = codes[:, exponents.argmax()].copy()
        exponents[exponents == DEAD] = exponents.max()
        groups = np.arange(len(shares)).repeat(shares.shape[1])
        chances = [
            np.bincount(groups * count + row, shares.ravel(), len(shares) * count).reshape(-1, count)
            for row, count in zip(codes, self.model.cardinalities, strict=True)
        ]
        return Reading(exponents, np.zeros(shares.shape), np.hstack(chances), lowest)
