"""The route for any model: passes of projected elimination, in the best of the candidate orders."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.words import to_words
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.lowest import seek_low_states
from orderopt.deriving.projection.eliminator import Eliminator
from orderopt.deriving.projection.passes import Entrant, Passes
from orderopt.deriving.projection.states import StateSource
from orderopt.deriving.projection.tuning import PROJECTION
from orderopt.deriving.route import AnnealedProblem, Handover, LaterRoutes, Route
from orderopt.support.budget import Budget

_DENSE_DEGREE = 64
"""With more neighbours than this, no pass is tried beside a close model. Derived: a first pass has fewer terms."""


class ProjectionRoute(Route):
    def explore(self, budget: Budget) -> None:
        """Where the annealing has frozen, a search for the lowest state gives states that it has not reached."""
        problem, ising = self.problem, self.problem.ising
        if problem.annealed.is_frozen:
            search = budget.part(PROJECTION.low_states_share)
            found = seek_low_states(ising, None, problem.rng, search, problem.megabytes)
            self.met = [to_words(np.resize([low.bits for low in found], (64, ising.n)).T)]

    def candidates(self, handover: Handover, later: LaterRoutes, budget: Budget) -> list[Candidate]:
        ising = self.problem.ising
        if handover.is_close and 2 * len(ising.edges) > _DENSE_DEGREE * ising.n:
            return []
        if self.met:
            # A frozen glass needs its annealed states however light they are. Measured on the Chimera glasses.
            handover = handover._replace(lost=[*self.met, *handover.lost], is_annealing_light=False)
        return Passes(self.problem, budget).run(plain_entrants(self.problem, handover), handover.bound)


def plain_entrants(problem: AnnealedProblem, handover: Handover) -> list[Entrant]:
    """One for each of the problem's orders."""
    source, exponent = StateSource(problem, handover), problem.ising.exponent.scaled(problem.beta)

    def eliminator(tree: EliminationTree, count: int, last: Sequence[Conditional], budget: Budget) -> Eliminator:
        return Eliminator(exponent, tree, source.states(count, tree.order, last, budget))

    return [Entrant(name, partial(eliminator, tree)) for name, tree in problem.trees.items()]
