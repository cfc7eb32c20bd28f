"""From couplings and candidate orders to an approximate model at one β: anneal, and then ask the routes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.words import Polynomial
from orderopt.deriving.annealing import ANNEALING, anneal
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.clusters.route import ClusterRoute
from orderopt.deriving.constraints.route import ConstraintRoute
from orderopt.deriving.least import closing_seconds, least_conditionals
from orderopt.deriving.metropolis import Landscape
from orderopt.deriving.moves import metropolis_for
from orderopt.deriving.projection.route import ProjectionRoute
from orderopt.deriving.projection.terms import NO_TERMS
from orderopt.deriving.route import AnnealedProblem, Handover, Route
from orderopt.deriving.valleys.route import ValleyRoute
from orderopt.exact.spins import table_entries
from orderopt.support.budget import Budget, OutOfTimeError

ROUTES = (ClusterRoute, ValleyRoute, ConstraintRoute, ProjectionRoute)
"""Each may ask those after it for their models. The last applies to every problem."""
MAX_PROJECTED_SPINS = 65_536
"""A stated limit."""
BUILDING_OVERRUN = 0.4
"""The share of a time limit's overrun that building may use. Not tuned: measuring gets as much again."""
_LEAST_SECONDS_PER_SPIN = 3e-5
"""With less, no pass can end, and a hurried annealing gives a log Z far lower than its error admits. Measured."""


@dataclass(frozen=True, eq=False)
class Derivation:
    ising: IsingModel
    beta: float
    order_name: str
    conditionals: Sequence[Conditional]
    messages: Sequence[Polynomial]
    candidates: Sequence[Candidate]
    """The best, which is this model, and perhaps the second best. With none, this is the least model."""
    problem: AnnealedProblem | None
    """None if the time ran out before the annealing ended."""
    routes: Sequence[Route]
    """Those that applied."""

    @property
    def met(self) -> list[np.ndarray]:
        """Packed states at β from every source, for a search of the lowest."""
        drawn = [candidate.scored.words for candidate in self.candidates]
        explored = [words for route in self.routes for words in route.met]
        return drawn + explored + (self.problem.annealed.cold if self.problem else [])


def derive_model(
    ising: IsingModel,
    beta: float,
    trees: Mapping[str, EliminationTree],
    max_terms: int | None,
    rng: np.random.Generator,
    budget: Budget,
    megabytes: float = math.inf,
) -> Derivation:
    """The best model of any route, or the least model if the time runs out before there is one."""
    budget = budget.stage(BUILDING_OVERRUN, closing_seconds(ising))
    problem, routes = None, []
    try:
        if ising.n > MAX_PROJECTED_SPINS or budget.seconds_to_cutoff() <= _LEAST_SECONDS_PER_SPIN * ising.n:
            raise OutOfTimeError
        metropolis, checkpoint = metropolis_for(ising, budget.checkpoint), budget.checkpoint
        annealed = anneal(Landscape(ising, beta, metropolis, checkpoint), rng, budget.part(ANNEALING.share))
        problem = AnnealedProblem(ising, beta, metropolis, checkpoint, annealed, trees, max_terms, megabytes, rng)
        routes = _routes_for(problem)
        for route in routes:
            route.explore(budget)
        candidates = _best_of(routes, Handover(), budget)
    except OutOfTimeError:
        name = min(trees, key=lambda name: table_entries(trees[name]))
        least, no_messages = least_conditionals(ising, beta, trees[name].order), [NO_TERMS.polynomial()] * ising.n
        return Derivation(ising, beta, name, least, no_messages, [], problem, routes)
    best = candidates[0]
    return Derivation(ising, beta, best.order_name, best.conditionals, best.messages, candidates, problem, routes)


def _routes_for(problem: AnnealedProblem) -> list[Route]:
    routes: list[Route] = []
    for kind in ROUTES:
        route = kind(problem)
        if route.applies():
            routes.append(route)
            if route.is_last:
                break
    return routes


def _best_of(routes: Sequence[Route], handover: Handover, budget: Budget) -> list[Candidate]:
    return routes[0].candidates(handover, partial(_best_of, routes[1:]), budget)
