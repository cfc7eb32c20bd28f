"""What surrounds every solver: fix the prefix, reduce the graph, solve the core, and carry all back."""

from dataclasses import replace

import numpy as np

from orderopt.ordering.criterion import Width, joint_width
from orderopt.ordering.elimination import eliminate
from orderopt.solvers.budget import Budget
from orderopt.solvers.local.annealing import Cooling, anneal
from orderopt.solvers.local.search import MAX_ANNEALED_NODES
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.prepare.reduction import reduce_graph
from orderopt.solvers.problem import Problem, Solution, Solver
from orderopt.solvers.proof.contraction import contract

_POLISH = Cooling(steepness=0.7, hot=1e-3, cold=1e-5)
_POLISH_STEPS = 200_000


def solve(
    solver: Solver,
    problem: Problem,
    prefix: Prefix,
    budget: Budget,
    starts: list[np.ndarray],
    rng: np.random.Generator,
) -> Solution:
    """The best order that starts with the prefix, as each of `starts` does. It is no worse than any of them."""
    solution, pieces = Solution(problem, starts), prefix.pieces
    solution.raise_bound(prefix.settled)
    if not pieces.n:
        return solution
    # A fixed seed gives every run the same core, which a stored study relies on.
    lower_d = contract(pieces, np.random.default_rng(0)).bound
    reduction = reduce_graph(pieces, lower_d if problem.objective.width_first else 0, budget.part(0.5))
    settled = joint_width([prefix.settled, reduction.settled])
    order, lower = np.zeros(0, np.int64), settled
    if reduction.core.n:
        core_lower = Width(0 if budget.expired() else contract(reduction.core, rng).bound, 1)
        core = replace(problem, graph=reduction.core, lower=core_lower, settled=settled)
        found = solver(core, budget, [reduction.restrict(prefix.restrict(start)) for start in starts], rng)
        order, lower, solution.notes = found.order, joint_width([found.lower, settled]), found.notes
    order = reduction.lift(order)
    if reduction.added_fill and pieces.n <= MAX_ANNEALED_NODES:
        # The reductions kept d and K, but may have cost something in the smaller sizes.
        order = anneal(Problem(pieces), eliminate(pieces, order), _POLISH, _POLISH_STEPS, rng, budget)
    solution.offer(prefix.lift(order))
    solution.raise_bound(max(lower, Width(lower_d, 1)))
    return solution
