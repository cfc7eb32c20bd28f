"""A model that a derivation may end with, scored on a few of its plain draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.population import Population
from orderopt.core.weighted import GROUPS, WeightedSampler
from orderopt.core.words import Polynomial
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

TICK = 1e-9
"""Added to a measured time that is divided by."""


@dataclass(frozen=True, eq=False)
class Candidate:
    order_name: str
    conditionals: Sequence[Conditional]
    messages: Sequence[Polynomial]
    scored: Population
    seconds_per_draw: float
    is_fitted: bool = True
    """Whether it rests on states that a search has met, and so lacks what the search has lost."""

    @classmethod
    def of(cls, order_name: str, sampler: WeightedSampler, draws: int, rng: np.random.Generator) -> Self:
        started = clock()
        scored = sampler.draw(groups=GROUPS, size=draws // GROUPS, rng=rng, resampling=False)
        return cls(order_name, sampler.conditionals, sampler.messages, scored, (clock() - started + TICK) / draws)

    @property
    def bound(self) -> float:
        """The mean log-weight."""
        return float(self.scored.log_weights.mean())

    @property
    def spread(self) -> float:
        """Half the variance of the log-weights, which is about the KL divergence."""
        return float(self.scored.log_weights.var() / 2)

    def sampler(self, budget: Budget) -> WeightedSampler:
        return WeightedSampler(self.conditionals, self.messages, checkpoint=budget.checkpoint)
