"""The orders that a large graph gets before anything else is done, since its time may allow no more."""

from dataclasses import replace

import numpy as np

from orderopt.core.ordering.criterion import Width
from orderopt.core.ordering.elimination import eliminate, ranks_of
from orderopt.solvers import costs
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.seeds import metis
from orderopt.solvers.seeds.cuts import LEAF_NODES, dissection_by_cuts
from orderopt.solvers.seeds.linear import most_drawn_neighbours, peel
from orderopt.solvers.seeds.quotient import sparse_order
from orderopt.solvers.seeds.seeders import alternating
from orderopt.solvers.seeds.sweeps import breadth_first_position
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants here are judgements, not tuned.
LARGE_NODES = 1000
"""Past this, a short limit may end before the search's first greedy order does."""
_CUT_SHARE = 0.75
_MOST_CUT_ORDERS, _MOST_TRIES = 4, 6
"""Dissections by least cuts get that share of the budget, and are this many, with this many tries at each cut."""


def offer_first_orders(solution: Solution, prefix: Prefix, rng: np.random.Generator, budget: Budget) -> None:
    """The quickest come first. One in linear time is offered however short the limit."""
    if (graph := prefix.pieces).n <= LARGE_NODES:
        return
    peeled, core_numbers = peel(graph)
    is_forest = core_numbers[-1] == 1 and not len(prefix.first)
    solution.raise_bound(Width(int(core_numbers[-1]), graph.edge_count if is_forest else 1))
    if is_forest or not budget.has_time_for(costs.scoring(graph)):
        solution.offer(prefix.lift(peeled[::-1]))
        return
    # In this numbering neighbours lie near each other in memory, which makes every pass a few times quicker.
    drawn = most_drawn_neighbours(graph, rng)
    places, objective = ranks_of(drawn), solution.problem.objective.on(prefix.originals[drawn])
    best = Solution(Problem(graph.subgraph(drawn), objective), [np.arange(graph.n)])
    if best.tree.sizes.sum() > graph.edge_count:
        budget = budget.sparing(costs.scoring(graph) / STEPS_PER_SECOND)
        greedy_rules = [True, False]  # By fill, and by degree.
        # Greedy elimination beats dissection on a long thin graph, and takes a fraction of its time.
        if best.width.d**2 < graph.n or not budget.has_time_for(costs.dissection(graph)):
            best.offer(sparse_order(best.problem.graph, places, greedy_rules.pop(0), budget))
        # With the caller's numbering and no options, this is the order that METIS itself would give the caller.
        if not budget.exhausted() and (order := metis.dissect(graph, budget)) is not None:
            budget.charge(costs.dissection(graph))
            _offer_with_greedy_leaves(best, places[order], budget)
        for by_fill in greedy_rules:
            if not budget.exhausted():
                best.offer(sparse_order(best.problem.graph, places, by_fill, budget))
        (_sweep if objective.width_first or objective.has_tables else _cut)(best, rng, budget)
    solution.offer(prefix.lift(drawn[best.order]))


def _offer_with_greedy_leaves(best: Solution, order: np.ndarray, budget: Budget) -> None:
    """A dissection orders each leaf as if it had no border, so a greedy order that sees the border does better."""
    best.offer_tree(tree := eliminate(best.problem.graph, order))
    if not budget.expired():
        is_leaf = tree.subtree_sizes <= LEAF_NODES
        leaves = sparse_order(tree.graph, np.flatnonzero(is_leaf), True, budget)
        best.offer(np.concatenate([order[~is_leaf[order]], leaves]))


def _sweep(best: Solution, rng: np.random.Generator, budget: Budget) -> None:
    """The reductions blunt the corners of a lattice, which its narrowest sweep starts from."""
    graph = best.problem.graph
    if not budget.exhausted() and budget.spend(costs.sweep(graph)):
        position = breadth_first_position(graph, rng, budget)
        if not budget.expired() and (swept := alternating(graph, position)) is not None:
            best.offer(swept)


def _cut(best: Solution, rng: np.random.Generator, budget: Budget) -> None:
    graph, share = best.problem.graph, budget.part(_CUT_SHARE)
    for turn in range(_MOST_CUT_ORDERS):
        # Each try at all the cuts takes about as long as METIS does, and so do the parts below them.
        tries = int(min(share.steps_in_reach() / costs.dissection(graph) - 1, _MOST_TRIES))
        if budget.steps_in_reach() < 2 * costs.dissection(graph) or (turn and tries < 2):
            return
        # It may pass its share, since a part of it is of no use.
        whole = replace(share.part(), deadline=budget.deadline)
        if (order := dissection_by_cuts(graph, max(tries, 1), rng, whole)) is not None:
            _offer_with_greedy_leaves(best, order, whole)
