"""The route for penalty models: passes that follow the constraints, raced against the likeliest plain order."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.weighted import draw_spin
from orderopt.deriving.annealing import FITTING_GROUPS
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.constraints.eliminator import ConstraintEliminator
from orderopt.deriving.constraints.exchanges import ExchangeMetropolis
from orderopt.deriving.constraints.layout import ConstraintLayout, layout_of
from orderopt.deriving.constraints.tuning import CONSTRAINTS
from orderopt.deriving.projection.passes import Entrant, Passes
from orderopt.deriving.projection.route import plain_entrants
from orderopt.deriving.projection.states import States, shuffled_draws
from orderopt.deriving.route import Handover, LaterRoutes, Route
from orderopt.support.budget import Budget


class ConstraintRoute(Route):
    is_last = True

    def applies(self) -> bool:
        return isinstance(self.problem.metropolis, ExchangeMetropolis)

    @property
    def _metropolis(self) -> ExchangeMetropolis:
        assert isinstance(self.problem.metropolis, ExchangeMetropolis)
        return self.problem.metropolis

    def candidates(self, handover: Handover, later: LaterRoutes, budget: Budget) -> list[Candidate]:
        problem = self.problem
        entrants = plain_entrants(problem, handover)[:1]
        if not problem.has_given_order:
            constraints, states = self._metropolis.constraints, problem.annealed.cold[0]
            layout = layout_of(problem.ising, constraints, problem.beta, states, problem.rng, budget)
            entrants.insert(0, Entrant("constraints", partial(self._eliminator, layout)))
        return Passes(problem, budget).run(entrants, handover.bound)

    def _eliminator(
        self, layout: ConstraintLayout, count: int, last: Sequence[Conditional], budget: Budget
    ) -> ConstraintEliminator:
        """Its states are in quarters: annealed ones, draws of the `last` model, and then both warmed, at half weight.

        A forced flip would break a constraint, and the fit would be spent on states that never count. So the wrong
        choices that a message must know of come from warm exchanges.
        """
        beta, rng = self.problem.beta, self.problem.rng
        quarter = math.ceil(count / (4 * 64))
        words = shuffled_draws(np.hstack(self.problem.annealed.cold[:FITTING_GROUPS]), 4 * quarter, rng)
        self._metropolis.sweep(words, beta, CONSTRAINTS.sweeps, rng)
        if last:
            drawn = np.zeros((len(words), 2 * quarter), np.uint64)
            for conditional in last:
                budget.checkpoint()
                drawn[conditional.node] = draw_spin(conditional.fields_at(drawn), rng)
            words[:, quarter : 3 * quarter] = drawn
        cold, warm = (half.copy() for half in np.hsplit(words, 2))
        self._metropolis.exchange(warm, CONSTRAINTS.warmth * beta, CONSTRAINTS.sweeps, rng)
        states = States(np.hstack([cold, warm])[layout.tree.order], shifts=np.repeat([1, 0], 2 * quarter))
        return ConstraintEliminator(layout, beta, states)
