"""What surrounds every solver, for every objective: fix the prefix, reduce the graph, solve its core, and go back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orderopt.core.ordering.criterion import Width, joint_width
from orderopt.solvers import costs
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solution, Solver, Start
from orderopt.solvers.toolkits import toolkit_of
from orderopt.solvers.toolkits.first_orders import LARGE_NODES
from orderopt.solvers.toolkits.stages import Stages
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_SLOW_STEPS = STEPS_PER_SECOND // 5
"""A pass over the graph cannot be interrupted. Where those around a search cost this much, a limit plans for them."""
_REDUCING_SHARE = 0.25
"""The reductions run in Python, and on a large graph would leave the search no time. Not tuned."""
_STORED_REDUCING_SHARE = 0.9
"""A stored study relies on getting the same core in every run, so its reductions should finish. Not tuned."""


def solve(
    solver: Solver,
    problem: Problem,
    prefix: Prefix,
    budget: Budget,
    starts: Sequence[Start],
    rng: np.random.Generator,
    kind: type[Stages] | None = None,
) -> Solution:
    """The best order that starts with the prefix, as each of `starts` does. It is no worse than any of them.

    `kind` takes the place of the objective's own stages.
    """
    solution = Solution(problem, starts)
    solution.raise_bound(prefix.settled)
    stages = (kind or toolkit_of(problem.objective).stages)(solution, prefix, rng)
    orders = stages.open(starts, budget)
    if not orders:
        return solution
    one_pass = costs.scoring(prefix.pieces)
    if not budget.has_time_for(around := stages.passes * one_pass):
        return solution
    if around > _SLOW_STEPS and budget.timed:
        orders = [prefix.restrict(solution.order)]
        budget = budget.sparing(stages.closing_passes * one_pass / STEPS_PER_SECOND)

    reduction = stages.reduce(budget.part(_STORED_REDUCING_SHARE if problem.study.storage else _REDUCING_SHARE))
    settled = joint_width([prefix.settled, reduction.settled])
    found, lower = None, settled
    if reduction.core.n:
        if budget.stop.is_set() and prefix.pieces.n > LARGE_NODES:
            return solution
        core = replace(
            problem,
            graph=reduction.core,
            objective=problem.objective.on(prefix.originals[reduction.kept]),
            # The bound may be owed to the settled nodes, unless it is above their d.
            lower=Width(solution.lower.d if solution.lower.d > settled.d else 0, 1),
            settled=settled,
        )
        found = solver(stages.bounded(core, budget), budget, [reduction.restrict(order) for order in orders], rng)
        lower, solution.notes = joint_width([found.lower, settled]), found.notes
    stages.close(reduction, found, budget)
    solution.raise_bound(lower)
    return solution
