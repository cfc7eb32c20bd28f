"""The two ways in: beside an ordinary derivation, and with all the time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import TableConditional
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.deriving.least import closing_seconds
from orderopt.deriving.lowest.elimination import minimised, narrow_subset
from orderopt.deriving.lowest.search import ENTRANTS, Search
from orderopt.deriving.lowest.states import LowState, lowest_draws, lowest_of, state_of
from orderopt.deriving.metropolis import Metropolis
from orderopt.exact.spins import MAX_SAMPLED_WIDTH, spin_plan, tables_fit
from orderopt.exact.sweeps import freezing_beta, sum_up
from orderopt.solvers.side_orders import narrow_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget, OutOfTimeError

_WORDS_AT_ONCE = 16
"""Derived: a few milliseconds of work between looks at the clock, at 65,536 spins."""
_READING_SHARE = 0.3
"""For finding the lowest of the states met. Not tuned: joining a few gains more than looking at them all."""
_SIDE_STEPS = STEPS_PER_SECOND // 5
"""The most beside a derivation with no deadline. Not tuned: such a derivation takes seconds."""
_SEEKING_STEPS = 60 * STEPS_PER_SECOND
"""The most with no deadline. Not tuned: on a large glass the energy would go on falling for hours."""
_GREEDY_WIDTH = 12
"""Derived: tables this small are filled in less time than a search for an order takes to start."""
_GREEDY_STEPS_PER_MEMBER = 20
"""A rough figure, on the high side."""
_ORDER_SHARE = 0.05
"""For an order whose tables fit. Not tuned: about what a derivation gives it."""
_TABLES_OVERRUN = 0.4
"""The share of a time limit's overrun for the tables of ties. Not tuned: as much as any model's building has."""


def lowest_state(
    ising: IsingModel,
    met: Sequence[np.ndarray],
    tree: EliminationTree | None,
    rng: np.random.Generator,
    budget: Budget,
    metropolis: Metropolis | None = None,
) -> LowState:
    """Proved if the tables of `tree` fit, and otherwise found from the packed draws `met`, the coldest first.

    `budget` is a small part of a job's. A proof may go on past it, up to the job's own limit. The job's
    `metropolis` saves looking for the constraints again.
    """
    if tree is not None and (proved := _proved_along(ising, tree, budget)):
        return proved
    part = replace(budget.part(untimed_steps=_SIDE_STEPS), until_stalled=True)
    return Search(ising, rng, part).run(_lowest_met(ising, met, part.part(_READING_SHARE)), metropolis)[0]


def seek_low_states(
    ising: IsingModel,
    tree: EliminationTree | None,
    rng: np.random.Generator,
    budget: Budget,
    megabytes: float = math.inf,
) -> list[LowState]:
    """The lowest state found, and after it the few others that the search kept, if there was one.

    It spends all of `budget`, unless a proof ends it. With no deadline it stops when it stalls.
    """
    ising = ising.without_zeros()
    return _low_states(ising, _fitting_tree(ising, tree, rng, budget, megabytes), rng, budget)


def freeze(
    ising: IsingModel, tree: EliminationTree | None, rng: np.random.Generator, budget: Budget, megabytes: float
) -> tuple[list[LowState], list[TableConditional] | None]:
    """Those of `seek_low_states`, and if the tables fit in the time too, conditionals that draw all ties evenly."""
    ising = ising.without_zeros()
    tree = _fitting_tree(ising, tree, rng, budget, megabytes)
    states = _low_states(ising, tree, rng, budget)
    if tree is not None and states[0].proved:
        checkpoint = budget.stage(_TABLES_OVERRUN, closing_seconds(ising)).checkpoint
        with suppress(OutOfTimeError):
            plan = spin_plan(ising, tree.order, checkpoint)
            return states, sum_up(plan, freezing_beta(ising.strength), checkpoint).conditionals()
    return states, None


def _fitting_tree(
    ising: IsingModel, tree: EliminationTree | None, rng: np.random.Generator, budget: Budget, megabytes: float
) -> EliminationTree | None:
    if tree is None or not tables_fit(tree, megabytes):
        tree = _narrow_tree(ising, rng, budget)
    return tree if tree is not None and tables_fit(tree, megabytes) else None


def _low_states(
    ising: IsingModel, tree: EliminationTree | None, rng: np.random.Generator, budget: Budget
) -> list[LowState]:
    if tree is not None and (proved := _proved_along(ising, tree, budget)):
        return [proved]
    part = replace(budget.part(untimed_steps=_SEEKING_STEPS), until_stalled=not budget.timed)
    return Search(ising, rng, part).run([])


def _narrow_tree(ising: IsingModel, rng: np.random.Generator, budget: Budget) -> EliminationTree | None:
    """None for a graph with more edges than any whose tables fit."""
    # The pairs are counted first, as a dense model's graph is slow to build.
    most_edges = MAX_SAMPLED_WIDTH * ising.n
    if len(ising.edges) > most_edges or ising.graph.edge_count > most_edges:
        return None
    graph = ising.graph
    if budget.has_time_for(_GREEDY_STEPS_PER_MEMBER * ising.exponent.members.size):
        free = narrow_subset(ising.exponent, ising.n, _GREEDY_WIDTH, rng)
        if len(free) == ising.n:
            return eliminate(graph, free[::-1])
    return eliminate(graph, narrow_order(graph, int(rng.integers(2**32)), budget.part(_ORDER_SHARE)))


def _proved_along(ising: IsingModel, tree: EliminationTree, budget: Budget) -> LowState | None:
    """None if the tables do not fit, if the tree's graph lacks edges of the model's, or if the time runs out."""
    if not tables_fit(tree):
        return None
    checkpoint = budget.stage().checkpoint
    try:
        bits = minimised(ising.exponent, np.zeros(ising.n, np.uint8), tree.order[::-1], tree.sizes.max(), checkpoint)
    except OutOfTimeError:
        return None
    return None if bits is None else state_of(ising.exponent, bits)._replace(proved=True)


def _lowest_met(ising: IsingModel, met: Sequence[np.ndarray], budget: Budget) -> list[LowState]:
    """Each array has its turn before any has a second, since they are often in different valleys."""
    states: list[LowState] = []
    for start in range(0, max((words.shape[1] for words in met), default=0), _WORDS_AT_ONCE):
        for words in met:
            if states and budget.expired():
                return lowest_of(states, ENTRANTS)
            if start < words.shape[1]:
                block = np.ascontiguousarray(words[:, start : start + _WORDS_AT_ONCE])
                states += lowest_draws(ising.exponent, block, -(-ENTRANTS // len(met)))
    return lowest_of(states, ENTRANTS)
