"""The route for models with a few valleys. It gives their mixture, their states, and checks on every other estimate."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from orderopt.core.words import thinned
from orderopt.deriving.annealing import FITTING_GROUPS
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.checks import Witness
from orderopt.deriving.estimates import Figures
from orderopt.deriving.gauge import Gauge
from orderopt.deriving.route import Handover, LaterRoutes, Route
from orderopt.deriving.valleys.mixture import mixture_of
from orderopt.deriving.valleys.search import Valleys, ValleySearch, valley_draws
from orderopt.deriving.valleys.tuning import VALLEYS
from orderopt.support.budget import Budget, OutOfTimeError

_COMPARED_WORDS = 8
"""Of each annealed group, that are looked for in the valleys. Derived: a heavy valley should hold two of them."""
_FEWEST_MISSED = 8
"""Derived: of eight states that are due, none turns up once in 3,000."""


class ValleyRoute(Route):
    """It always applies, since only its search can tell that there are no valleys."""

    doubts: Sequence[str] = ("cut short, with no time to look for valleys that annealing misses",)
    """Until `explore` has looked."""
    _valleys: Valleys | None = None
    _were_missed = False
    """Whether the valleys outweigh all that the annealing and the earlier routes know of."""

    def explore(self, budget: Budget) -> None:
        search = ValleySearch(self.problem, budget.part(VALLEYS.share))
        if search.has_time():
            self._valleys, self.doubts = search.run(), ()
        if self._valleys:
            self.met = [self._valleys.population.words]

    def candidates(self, handover: Handover, later: LaterRoutes, budget: Budget) -> list[Candidate]:
        problem, valleys = self.problem, self._valleys
        if not valleys:
            return later(handover, budget)
        total = float(np.logaddexp.reduce(valleys.log_z))
        self._were_missed = total > max(problem.annealed.pooled_log_z, handover.bound) + VALLEYS.rival_nats
        handover = handover._replace(is_close=handover.is_close and not self._were_missed)
        is_light = problem.annealed.pooled_log_z < valleys.log_z.max() - VALLEYS.heavy_nats
        handover = handover._replace(lost=[*handover.lost, *self._lost(valleys)], is_annealing_light=is_light)
        # A mixture lacks what the list lacks, so it must have something to add.
        is_needed = self._were_missed if valleys.are_many else total > handover.bound + VALLEYS.mixture_lead
        mixture = mixture_of(valleys, problem, problem.rng) if problem.is_free and is_needed else None
        if not mixture:
            return later(handover, budget)
        is_good = mixture.spread < VALLEYS.good_mixture
        handover = handover._replace(bound=mixture.bound, is_close=is_good and valleys.is_whole)
        with suppress(OutOfTimeError):
            rivals = later(handover, budget.dispensable(VALLEYS.share_beside_mixture if is_good else 1.0))
            if rivals and rivals[0].bound - mixture.bound > self._needed_lead(valleys, rivals[0]):
                return rivals
        return [mixture]

    def _lost(self, valleys: Valleys) -> list[np.ndarray]:
        """A word from each heavy valley that the annealed groups for fitting lack."""
        annealed = self.problem.annealed
        states = np.hstack([thinned(words, _COMPARED_WORDS) for words in annealed.cold[:FITTING_GROUPS]])
        is_lost = valleys.lacking(states, self.problem.depths_at(states), annealed.pooled_log_z)
        return [valley.states for valley in compress(valleys.members, is_lost & valleys.is_heavy)]

    def _needed_lead(self, valleys: Valleys, rival: Candidate) -> float:
        """Losing a valley with a tenth of the weight costs the bound only a tenth of a nat, so that counts too."""
        states = rival.scored.words
        is_lacking = valleys.lacking(states, self.problem.depths_at(states), rival.bound)
        is_worse = (is_lacking & valleys.is_heavy).any() and not valleys.are_many
        return VALLEYS.lead_of_lacking if is_worse else -VALLEYS.mixture_lead

    def witnesses(self, gauge: Gauge, best: Candidate | None, budget: Budget) -> list[Witness]:
        witnesses = []
        if valleys := self._valleys:
            witness = gauge.witness("the valleys", gauge.draws(valleys.population))
            faults = witness.faults if valleys.is_whole else ("there are more valleys than were weighed",)
            witnesses.append(replace(witness, faults=faults, handicap=VALLEYS.handicap))
        lowest = gauge.lowest
        # Only where the model is so cold that one valley may count.
        if best and lowest and -gauge.beta * lowest.energy >= best.bound - VALLEYS.cold_nats:
            with suppress(OutOfTimeError):
                problem = replace(self.problem, checkpoint=budget.checkpoint)
                population = valley_draws(lowest.bits > 0, problem, problem.rng)
                witness = gauge.witness("the valley of the lowest state", gauge.draws(population))
                witnesses.append(replace(witness, faults=("it is only one valley",), unseen=population))
        return witnesses

    def examine(
        self, figures: Figures, states: np.ndarray, tolerance: float, gauge: Gauge
    ) -> tuple[Figures, Sequence[str]]:
        """A valley too light to matter to log Z can still decide the susceptibility."""
        valleys, log_z = self._valleys, figures.log_z.value
        if not valleys:
            return figures, ()
        faults = []
        is_lacking = valleys.lacking(states, self.problem.depths_at(states), log_z)
        if is_lacking.any():
            lost = float(np.logaddexp(0, np.logaddexp.reduce(valleys.log_held[is_lacking]) - log_z))
            missed = gauge.draws(valleys.draws_of(is_lacking)).figures(gauge.beta)
            figures = figures.with_log_z(widening=lost).allowing_for(missed, -math.expm1(-lost), gauge.beta)
            # A few states lack a light valley by chance.
            shares = np.exp(np.minimum(valleys.log_held[is_lacking] - log_z, 0))
            if lost > tolerance and shares.max() * 64 * states.shape[1] > _FEWEST_MISSED:
                faults.append("a valley was found that the model all but never draws")
        # A model that knows little more than the valleys lacks what they lack, and nothing else could show it.
        total = np.logaddexp.reduce(valleys.log_z)
        if self._were_missed and not valleys.is_whole and total > log_z - VALLEYS.rival_nats:
            faults.append("annealing missed the valleys that count, and there are more of them than were weighed")
        return figures, faults
