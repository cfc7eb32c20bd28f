"""Turns the weighted draws of any source into an estimate, and keeps the lowest states that they held."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.core.population import Population
from orderopt.deriving.checks import Witness
from orderopt.deriving.estimates import Draws, Estimate, Figures, read_spins
from orderopt.deriving.lowest import LowState
from orderopt.support.deferred import special


@dataclass(frozen=True, eq=False)
class Gauge:
    ising: IsingModel
    beta: float
    held_total: int
    """Σ x of spins outside the model. The magnetisation counts it, but not their number."""
    lowest: LowState | None = None
    """The lowest state that was known before."""
    _met: list[np.ndarray] = field(default_factory=list)
    """The bits of the lowest state of every population since."""

    def draws(self, *populations: Population) -> Draws:
        draws = Draws(partial(read_spins, self.ising.exponent, self.held_total), lowest=self._met)
        for population in populations:
            draws.add(population)
        return draws

    def witness(self, name: str, draws: Draws, spread: float = 0.0) -> Witness:
        return Witness.of(name, draws, self.beta, spread)

    def lowest_met(self) -> LowState:
        states, exponents = self._low_states()
        met = LowState(float(-exponents.max()), states[exponents.argmax()])
        return self.lowest.improved_by(met) if self.lowest else met

    def floor(self) -> float:
        """The log Z of the low states alone."""
        return float(special.logsumexp(self.beta * self._low_states()[1]))

    def _low_states(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct ones, with their mirror images if those are as low, and their exponents."""
        met = [self.lowest.bits, *self._met] if self.lowest else self._met
        met = met + [1 - state for state in met if self.ising.is_symmetric]
        states = np.array(list({state.tobytes(): state for state in met}.values()))
        return states, self.ising.exponent.values_of(states.T)

    def spanning_log_z(self, log_z: float) -> Estimate:
        """With an error that reaches both the least and the most that log Z can be."""
        uniform = self.ising.n * math.log(2)
        return Estimate(log_z, max(log_z - uniform, uniform + self.beta * self.ising.strength - log_z))

    def spanning(self, figures: Figures) -> Figures:
        """With errors that span each average's range. Draws that have missed a valley agree far too well.

        The exponent lies within ± the strength, and its mean is never below 0, its value at β = 0. The Binder ratio has
        no lower limit: the one here is that of a magnetisation that is 0 but for a share of one in N.
        """
        beta, strength, spins = self.beta, self.ising.strength, self.ising.n
        largest = 1 + abs(self.held_total) / spins
        ranges = [
            (-strength / spins, 0.0),
            (0.0, (beta * strength) ** 2 / spins),
            (0.0, largest),
            (0.0, math.log(2)),
            (0.0, beta * spins * largest**2 / 4),
            (1 - spins / 3, 2 / 3),
        ]
        least, most = np.transpose(ranges)
        return figures.spanning(least, most)
