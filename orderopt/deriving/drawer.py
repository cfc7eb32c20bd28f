"""Draws from a model in independent groups of one size, for as long as a budget allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orderopt.core.population import Population
from orderopt.core.weighted import FEWEST_DRAWS, GROUPS, Sampler
from orderopt.core.words import whole_words
from orderopt.deriving.estimates import Draws
from orderopt.deriving.metropolis import Terrain
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.compiling import clock


@dataclass(frozen=True, eq=False)
class Drawer:
    new_draws: Callable[[], Draws]
    rng: np.random.Generator
    landscape: Terrain | None = None
    sweeps: int = 0
    """That each draw gets before the averages are taken."""

    def draw(self, sampler: Sampler, budget: Budget, *, count: int, seconds_per_draw: float, resampling: bool) -> Draws:
        """About `count` draws, or as many as the time allows. `OutOfTimeError` if there is time for none."""
        planned = max(FEWEST_DRAWS, min(count, budget.jobs * budget.seconds_left() / seconds_per_draw))
        largest = sampler.largest
        # Twice the groups that are needed are planned for, in case the draws are slower than expected.
        size = whole_words(min(planned / (2 * GROUPS), largest / 2))
        groups = int(min(largest, planned) // size)

        def population(rng: np.random.Generator) -> tuple[Population, np.ndarray]:
            drawn = sampler.draw(groups=groups, size=size, rng=rng, resampling=resampling)
            return drawn, self._swept(drawn, budget)

        draws = self.new_draws()
        seconds_per_round = 0.0
        while not draws.count or (draws.count < count and budget.seconds_left() > seconds_per_round):
            budget.report(f"measuring: {draws.count:,} draws")
            started = clock()
            populations_left = math.ceil((count - draws.count) / (groups * size))
            try:
                populations = budget.map(population, self.rng.spawn(min(budget.jobs, populations_left)))
            except OutOfTimeError:
                if draws.count:
                    break
                raise
            for drawn, swept in populations:
                draws.add(drawn, swept)
            seconds_per_round = clock() - started
        return draws

    def _swept(self, population: Population, budget: Budget) -> np.ndarray:
        """A model draws some excitations far too seldom, and the few that it does draw have huge weights.

        Sweeps make them as often as they should be, and leave the weights valid. Each group is swept apart, since
        draws that share a sweep share some noise.
        """
        if self.landscape is None:
            return population.words
        groups = [words.copy() for words in np.split(population.words, len(population.log_weights), axis=1)]
        for words in groups:
            budget.checkpoint()
            self.landscape.metropolis.sweep(words, self.landscape.beta, self.sweeps, population.rng)
        return np.concatenate(groups, axis=1)
