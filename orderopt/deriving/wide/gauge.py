"""Reads the weighted draws of a product of tables, and keeps the lowest states that any source has met."""

import math
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.factors import FactorModel
from orderopt.core.population import Population
from orderopt.deriving.checks import CHECKS
from orderopt.deriving.estimates import Draws, Estimate, Figures
from orderopt.deriving.lowest import LowState
from orderopt.deriving.wide.landscape import TableLandscape
from orderopt.deriving.wide.possible import possible_state
from orderopt.deriving.wide.sums import DEAD
from orderopt.deriving.wide.tuning import WIDE
from orderopt.exact.minibuckets import Relaxed
from orderopt.support.budget import STEPS_PER_SECOND, Budget, OutOfTimeError
from orderopt.support.errors import InputError


class TableGauge:
    def __init__(self, model: FactorModel, rng: np.random.Generator, budget: Budget) -> None:
        self._model, self._rng, self._budget = model, rng, budget
        self.unscaled = TableLandscape(model, budget.checkpoint)
        self.met: list[np.ndarray] = []

    def draws(self, *populations: Population) -> Draws:
        draws = Draws(self.unscaled.read, lowest=self.met)
        for population in populations:
            draws.add(population)
        return draws

    def lowest_met(self) -> LowState | None:
        depths = self.unscaled.depths_at(np.array(self.met, self.unscaled.dtype).reshape(-1, self._model.n).T)
        if depths.max(initial=DEAD) == DEAD:
            return None
        codes = self.met[depths.argmax()].astype(self.unscaled.dtype)
        is_top = all(each[tuple(codes[list(scope)])] == each.max() for scope, each in self._model.tables)
        return LowState(-depths.max(), codes, proved=is_top)

    def lowest_or_solved(self, budget: Budget) -> LowState | None:
        part = budget.part(untimed_steps=WIDE.untimed_solving * STEPS_PER_SECOND)
        if not self.lowest_met() and (codes := possible_state(self._model, self._rng, part)) is not None:
            self.met.append(codes)
        return self.lowest_met()

    def lowest(self) -> LowState:
        if lowest := self.lowest_or_solved(self._budget):
            return lowest
        if self._budget.stop.is_set():
            raise OutOfTimeError
        raise InputError("no possible state was found, nor a proof that there is none; give a longer --time-limit")

    def is_beyond_reach(self, states: np.ndarray, beta: float, relaxed: Relaxed, figures: Figures) -> bool:
        """Whether they lie far below the draws, and the model would hardly draw them even if they mattered."""
        depths, averages, n = beta * self.unscaled.depths_at(states), figures.averages, self._model.n
        excess = np.median(depths) + beta * n * averages.energy.value
        if excess <= CHECKS.near_nats + CHECKS.clear_errors * math.sqrt(n * averages.heat_capacity.value):
            return False
        log_weights = depths - log_probabilities_of(relaxed.conditionals, states)
        return np.median(log_weights) - figures.log_z.value > WIDE.reach_nats

    def spanning(self, figures: Figures, beta: float) -> Figures:
        """With errors that span each figure's range."""
        n = self._model.n
        strength, most_entropy = self._model.strength, np.log(self._model.cardinalities).mean()
        least = np.array([-strength / n, 0, 0, 0, 0, 0])
        most = np.array([strength / n, (beta * strength) ** 2 / n, 0, most_entropy, 0, 0])
        return replace(figures.spanning(least, most), log_z=Estimate(figures.log_z.value, math.inf))
