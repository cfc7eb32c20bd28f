"""What surrounds every solver: fix the prefix, reduce the graph, solve the core, and carry all back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orderopt.core.ordering.criterion import Width, joint_width
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers import costs
from orderopt.solvers.local.runs import MAX_ANNEALED_NODES
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.prepare.reduction import reduce_graph, reduction_share
from orderopt.solvers.problem import Problem, Solution, Solver, Start
from orderopt.solvers.proof.contraction import contract
from orderopt.solvers.seeds.linear import most_drawn_neighbours, peel
from orderopt.solvers.seeds.seeders import alternating
from orderopt.solvers.seeds.sweeps import breadth_first_position
from orderopt.solvers.trees.annealing import Cooling, anneal
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants here are judgements, not tuned.
_POLISH = Cooling(steepness=0.7, hot=1e-3, cold=1e-5)
_POLISH_STEPS = 200_000
"""A hundredth of a second, so cold that it moves only the sizes well below d."""
_RECONTRACTED_AFTER = 10
"""The core may give a better bound than the graph did, if more than one node in this many was removed."""
_LARGE_NODES = 1000
"""Past this, a short limit may end before the first greedy order does."""
_SWEEPS_IN_TIME = 10
"""The quick order includes a sweep only if the time would allow this many."""
_SLOW_PASS_STEPS = STEPS_PER_SECOND // 10
"""A pass over the graph cannot be interrupted. From this cost, at about 200,000 nodes, a limit must plan for it."""
_PASSES_AROUND_A_SEARCH = 2
"""What the bound, the start and carrying the result back take together, as charged."""


def solve(
    solver: Solver,
    problem: Problem,
    prefix: Prefix,
    budget: Budget,
    starts: Sequence[Start],
    rng: np.random.Generator,
) -> Solution:
    """The best order that starts with the prefix, as each of `starts` does. It is no worse than any of them."""
    solution = Solution(problem, starts)
    pieces = prefix.pieces
    solution.raise_bound(prefix.settled)
    if not pieces.n:
        return solution
    orders = [prefix.restrict(start.order if isinstance(start, EliminationTree) else start) for start in starts]
    if pieces.n > _LARGE_NODES:
        orders.append(_quick_order(solution, prefix, budget, rng))
        if solution.proved and solution.width.d <= 1:
            return solution
    if (one_pass := costs.scoring(pieces)) > _SLOW_PASS_STEPS:
        if not budget.has_time_for(_PASSES_AROUND_A_SEARCH * one_pass):
            return solution
        if budget.timed:
            orders = [prefix.restrict(solution.order)]
            budget = budget.sparing(one_pass / STEPS_PER_SECOND)
    _solve_pieces(solver, solution, prefix, budget, orders, rng)
    return solution


def _solve_pieces(
    solver: Solver,
    solution: Solution,
    prefix: Prefix,
    budget: Budget,
    starts: list[np.ndarray],
    rng: np.random.Generator,
) -> None:
    """Reduce the prefix's pieces, which `starts` are orders of, solve their core, and improve `solution` by it."""
    problem, pieces = solution.problem, prefix.pieces
    # The seed is fixed, so that a stored study gets the same core in every run.
    lower_d = contract(pieces, np.random.default_rng(0)).bound
    reduction = reduce_graph(pieces, lower_d if problem.objective.width_first else 0, reduction_share(problem, budget))
    settled = joint_width([prefix.settled, reduction.settled])

    order = np.zeros(0, np.int64)
    lower = settled
    if reduction.core.n and budget.stop.is_set() and pieces.n > _LARGE_NODES:
        solution.raise_bound(Width(lower_d, 1))
        return
    if reduction.core.n:
        # The bound may be owed to the removed nodes, unless it is above their d.
        core_lower = Width(lower_d if lower_d > settled.d else 0, 1)
        if len(reduction.removed) > pieces.n // _RECONTRACTED_AFTER and not budget.expired():
            core_lower = max(core_lower, Width(contract(reduction.core, rng).bound, 1))
        core = replace(problem, graph=reduction.core, lower=core_lower, settled=settled)
        found = solver(core, budget, [reduction.restrict(start) for start in starts], rng)
        order = found.order
        lower = joint_width([found.lower, settled])
        solution.notes = found.notes

    order = reduction.lift(order)
    if reduction.added_fill and pieces.n <= MAX_ANNEALED_NODES:
        # The reductions kept d and K, but may have cost something in the smaller sizes.
        order = anneal(Problem(pieces), eliminate(pieces, order), _POLISH, _POLISH_STEPS, rng, budget)
    solution.offer(prefix.lift(order))
    solution.raise_bound(max(lower, Width(lower_d, 1)))


def _quick_order(solution: Solution, prefix: Prefix, budget: Budget, rng: np.random.Generator) -> np.ndarray:
    """An order of the pieces in linear time, as a large graph may leave time for no more. It is offered too."""
    pieces = prefix.pieces
    peeled, core_numbers = peel(pieces)
    is_forest = core_numbers[-1] == 1 and not len(prefix.first)
    solution.raise_bound(Width(int(core_numbers[-1]), pieces.edge_count if is_forest else 1))
    tried = []

    def offer(order: np.ndarray) -> None:
        tried.append((solution.offer(prefix.lift(order)), order))

    offer(peeled[::-1])
    if budget.has_time_for(costs.scoring(pieces)):
        offer(most_drawn_neighbours(pieces, rng))
    # The reductions blunt the corners of a lattice, which its best sweep starts from.
    if core_numbers[-1] > 1 and _SWEEPS_IN_TIME * costs.sweep(pieces) < budget.steps_in_time():
        budget.charge(costs.sweep(pieces))
        position = breadth_first_position(pieces, rng, budget)
        if not budget.expired() and (swept := alternating(pieces, position)) is not None:
            offer(swept)
    _, best = min(tried, key=lambda key_and_order: key_and_order[0])
    return best
