"""The figures that the model, the annealed population and the valleys give, with errors that allow for faults.

The constants are judgements unless they say otherwise. docs/results.md has the coverage that they give.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from orderopt.core.population import Population
from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.core.weighted import WeightedSampler
from orderopt.deriving.checks import CLEAR, LARGEST_ERROR, NEGLIGIBLE, Witness
from orderopt.deriving.derivation import Derivation
from orderopt.deriving.estimates import Draws, Figures, pooled, quick_words
from orderopt.deriving.projection.states import FITTING_GROUPS
from orderopt.deriving.valleys.search import RIVAL_NATS, Valleys

MODEL = "the model"
_ANNEALED = "the annealed population"
_LOWEST = "the valley of the lowest state"
_HEAVY_TAIL = 0.1
_HEAVY_TAIL_NATS = 4.0
"""Skewed weights make the spread of the groups too small: by about a tenth for each nat of KL, up to four."""
_FEW_GROUPS_FACTOR = 1.3
"""Derived: Student's t for eight groups passes 4 × 1.3 of its spreads about as seldom as that for 32 passes 4."""
_VALLEYS_HANDICAP = 2.0
_ANNEALED_HANDICAP = 3.0
"""The model's error has the most checks behind it, and the annealed population's the fewest."""
_REACH_QUANTILE = 0.995
_REACH_MARGIN = 1.0
"""The model's draws are taken to reach this many nats beyond that quantile of their log-weights."""
_FEWEST_WORDS = 4
_COMPARED_WORDS = 128
"""Words of drawn states, and of annealed ones, that are weighed. More take longer."""
_ROUNDING = {np.float32: 2e-7, np.float64: 1e-15}
"""Derived: a few units in the last place."""


@dataclass(frozen=True, eq=False)
class Witnesses:
    derivation: Derivation
    summary: Callable[[Population], Draws]
    around_lowest: Population | None
    """Weighted draws of the valley of the lowest state that is known."""

    def of_draws(self, name: str, draws: Draws, spread: float = 0.0) -> Witness:
        """`spread` is half the variance of the sampler's log-weights."""
        figures = draws.figures(self.derivation.beta).times_errors(1 + _HEAVY_TAIL * min(spread, _HEAVY_TAIL_NATS))
        is_noisy = figures.log_z.error > LARGEST_ERROR or draws.rests_on_few_groups()
        return Witness(name, figures, faults=("a few draws carry most of the weight",) if is_noisy else ())

    def of_model(self, sampler: WeightedSampler, draws: Draws, spread: float, affordable_draws: float) -> Witness:
        """Held to the states that others have found. Weighing a state takes about as long as drawing one."""
        derivation = self.derivation
        witness = self.of_draws(MODEL, draws, spread)
        figures, faults = witness.figures, witness.faults
        log_z = figures.log_z.value
        figures = figures.with_log_z(widening=_ROUNDING[sampler.precision] * abs(log_z) / math.sqrt(sampler.n))
        tolerance = max(NEGLIGIBLE, CLEAR * figures.log_z.error)
        assert draws.last is not None
        own = draws.last.merged(int(np.clip(affordable_draws / (2 * 64), _FEWEST_WORDS, _COMPARED_WORDS)))
        for name, lost in self._beyond_reach(sampler, own, log_z).items():
            figures = figures.with_log_z(widening=lost)
            if lost > tolerance:
                faults += (f"{name} holds states that the model all but never draws",)
        if derivation.valleys and derivation.valleys.population:
            figures, lost = self._held_to(derivation.valleys, figures, own)
            if lost > tolerance:
                faults += ("a valley was found that the model all but never draws",)
            if self._rests_on_unfinished_search(derivation.valleys, log_z):
                faults += ("annealing missed the valleys that count, and there are more of them than were weighed",)
        return Witness(MODEL, figures, faults, needs_support=True)

    def _rests_on_unfinished_search(self, valleys: Valleys, log_z: float) -> bool:
        """A model that knows little more than the valleys lacks what they lack, and nothing else could show it."""
        assert self.derivation.annealed is not None
        total = np.logaddexp.reduce(valleys.log_z)
        is_lost = total > pooled(self.derivation.annealed.log_z).value + RIVAL_NATS
        return bool(not valleys.is_whole and is_lost and total > log_z - RIVAL_NATS)

    def of_others(self) -> list[Witness]:
        ising, annealed, valleys = self.derivation.ising, self.derivation.annealed, self.derivation.valleys
        witnesses = []
        if annealed:
            population = annealed.population(quick_words(ising.exponent, ising.n))
            witness = self.of_draws(_ANNEALED, self.summary(population))
            figures = witness.figures.times_errors(_FEW_GROUPS_FACTOR)
            if valleys and valleys.population:
                figures, _ = self._held_to(valleys, figures, population.merged(_COMPARED_WORDS))
            witnesses.append(replace(witness, figures=figures, handicap=_ANNEALED_HANDICAP))
        if valleys and valleys.population:
            witness = self.of_draws("the valleys", self.summary(valleys.population))
            faults = witness.faults if valleys.is_whole else ("there are more valleys than were weighed",)
            witnesses.append(replace(witness, faults=faults, handicap=_VALLEYS_HANDICAP))
        if self.around_lowest:
            witness = self.of_draws(_LOWEST, self.summary(self.around_lowest))
            witnesses.append(replace(witness, faults=("it is only one valley",)))
        return witnesses

    def _held_to(self, valleys: Valleys, figures: Figures, states: np.ndarray) -> tuple[Figures, float]:
        """Errors that take in what the valleys that `states` lack would change, and the nats that those would add.

        A valley too light to matter to log Z can still decide the susceptibility.
        """
        assert valleys.population is not None
        beta = self.derivation.beta
        depths = beta * self.derivation.ising.exponent.values_at(states)
        is_lacking = valleys.lacking(states, depths, figures.log_z.value)
        if not is_lacking.any():
            return figures, 0.0
        lost = float(np.logaddexp(0, np.logaddexp.reduce(valleys.log_held[is_lacking]) - figures.log_z.value))
        missed = self.summary(valleys.draws_of(is_lacking))
        return figures.with_log_z(widening=lost).allowing_for(missed.figures(beta), -math.expm1(-lost), beta), lost

    def _beyond_reach(self, sampler: WeightedSampler, own: np.ndarray, log_z: float) -> dict[str, float]:
        """What log Z lacks in each source's states whose weights lie beyond those of the model's `own` corrected draws.

        Of the annealed population, only the groups that no message was fitted on are used.
        """
        derivation = self.derivation
        assert derivation.annealed is not None
        sources = {_ANNEALED: derivation.annealed.population(own.shape[1], first_group=FITTING_GROUPS)}
        if self.around_lowest:
            sources[_LOWEST] = self.around_lowest
        parts = [own, *(population.words for population in sources.values())]
        words = np.concatenate(parts, axis=1)
        log_weights = derivation.beta * derivation.ising.exponent.values_at(words) - sampler.log_probabilities_at(words)
        own_weights, *others = np.split(log_weights, np.cumsum([64 * part.shape[1] for part in parts[:-1]]))

        reach = max(log_z, float(np.quantile(own_weights, _REACH_QUANTILE))) + _REACH_MARGIN
        lost = {}
        for (name, population), weights in zip(sources.items(), others, strict=True):
            masses = np.exp(np.minimum(population.log_weights.ravel() - log_z, DOUBLE_CLIP))
            lost[name] = math.log1p(max(0.0, (masses * (weights > reach)).mean() - (own_weights > reach).mean()))
        return lost
