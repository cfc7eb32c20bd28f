"""The `cpsat` method: seeds from a search, and then CP-SAT on the whole graph or on windows of the best order.

OR-Tools is slow to import, so the modules that use it are imported only here, and only when they are needed.
"""

import math
from dataclasses import replace

import numpy as np

from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.support.budget import STEPS_PER_SECOND, Budget

MAX_WHOLE_NODES = 64
"""The model grows with the cube of this. Not tuned: it holds the paper's D-Wave patch, which has 62."""
# The constants here are judgements, not tuned. They share out the time, and never decide what is claimed.
_SEED_SHARE = 0.3
_SEED_STEPS_PER_NODE = 10_000
"""The most for the seeds, and on a small graph in steps too: a better hint prunes more, but delays the proof."""
_WINDOW_SHARE = 0.5
"""The most for the windows, of what is left then."""
_SLOW_STEPS = 10 * STEPS_PER_SECOND
"""With no budget, the most for the windows, or for a bound on the terms, which seldom finishes."""


def with_cpsat(
    problem: Problem,
    budget: Budget,
    starts: list[np.ndarray],
    rng: np.random.Generator,
    *,
    search: Solver,
    finish: Solver,
) -> Solution:
    """`search` makes the seeds. `finish` gets what CP-SAT leaves of the budget, unless that has settled the matter."""
    is_small = problem.graph.n <= MAX_WHOLE_NODES
    awaits_proof = is_small and (problem.objective.width_first or problem.least_size)
    seeding = budget.part(_SEED_SHARE, steps=_SEED_STEPS_PER_NODE * problem.graph.n if awaits_proof else math.inf)
    solution = search(problem, replace(seeding, until_stalled=True), starts, rng)
    if solution.size_is_proved or (solution.proved and problem.objective.width_first) or budget.expired():
        return solution
    try:
        if is_small and not problem.least_size:
            _on_the_whole(solution, rng, budget)
            return solution
        _on_windows(solution, rng, _limited(budget, _WINDOW_SHARE))
    except MemoryError:
        solution.note(OUT_OF_MEMORY)
    # Not in the handler, where the traceback would keep the model in memory.
    if budget.exhausted():
        return solution
    rest = replace(problem, lower=solution.lower, least_size=solution.least_size)
    finished = finish(rest, budget, [solution.order], rng)
    finished.notes = list(dict.fromkeys(solution.notes + finished.notes))
    return finished


def _limited(budget: Budget, share: float = 1.0) -> Budget:
    return budget.part(share, steps=_SLOW_STEPS if budget.until_stalled else math.inf)


def _on_the_whole(solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
    from orderopt.solvers.proof.cpsat import bound_terms, solve_whole

    objective = solution.problem.objective
    if objective.width_first:
        solve_whole(solution, rng, budget)
        return
    least = bound_terms(solution, objective.model_order, rng, _limited(budget))
    gap = solution.key[0] - least
    solution.note(f"the terms are at most {gap:,} above the least" if gap else "no order has fewer terms")


def _on_windows(solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
    from orderopt.solvers.proof.cpsat_windows import WindowSearch

    windows = WindowSearch(solution, rng)
    windows.run(budget)
    # Every other objective opens with a search on (d, K), which leaves a note of its own.
    problem = solution.problem
    goal = "(d, K)" if problem.objective.width_first else "the table size" if problem.least_size else "the terms"
    solution.note(f"for {goal}, CP-SAT improved {windows.improved:,} of {windows.tried:,} windows of the order")
