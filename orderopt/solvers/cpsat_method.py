"""The `cpsat` method: seeds from a search, and then CP-SAT on the whole graph or on windows of the best order.

OR-Tools is slow to import, so the modules that use it are imported only here, and only when they are needed.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.support.budget import STEPS_PER_SECOND, Budget


@dataclass(frozen=True)
class CpsatTuning:
    """Judgements, not tuned. They share out the time, and never decide what is claimed."""

    most_whole_nodes: int = 64
    """The model grows with the cube of this. It holds the paper's D-Wave patch, which has 62."""
    seed_share: float = 0.3
    seed_steps_per_node: int = 10_000
    """The most for the seeds, and on a small graph in steps too: a better hint prunes more, but delays the proof."""
    window_share: float = 0.5
    """The most for the windows, of what is left then."""
    slow_steps: int = 10 * STEPS_PER_SECOND
    """With no budget, the most for the windows, or for a bound on the terms, which seldom finishes."""


def with_cpsat(
    problem: Problem,
    budget: Budget,
    starts: list[np.ndarray],
    rng: np.random.Generator,
    *,
    search: Solver,
    finish: Solver,
    tuning: CpsatTuning = CpsatTuning(),
) -> Solution:
    """`search` makes the seeds. `finish` gets what CP-SAT leaves of the budget, unless that has settled the matter."""
    n, slow_steps = problem.graph.n, tuning.slow_steps if budget.until_stalled else math.inf
    is_small = n <= tuning.most_whole_nodes
    seed_steps = tuning.seed_steps_per_node * n if is_small and problem.is_provable else math.inf
    solution = search(problem, replace(budget.part(tuning.seed_share, seed_steps), until_stalled=True), starts, rng)
    if solution.is_optimal or budget.expired():
        return solution
    try:
        if is_small and not problem.objective.has_tables:
            _on_the_whole(solution, rng, budget if problem.is_provable else budget.part(steps=slow_steps))
            return solution
        _on_windows(solution, rng, budget.part(tuning.window_share, slow_steps))
    except MemoryError:
        solution.note(OUT_OF_MEMORY)
    # Not in the handler, where the traceback would keep the model in memory.
    if budget.exhausted():
        return solution
    rest = replace(problem, lower=solution.lower, least_size=solution.least_size)
    finished = finish(rest, budget, [solution.order], rng)
    finished.notes = list(dict.fromkeys(solution.notes + finished.notes))
    return finished


def _on_the_whole(solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
    from orderopt.solvers.proof.cpsat import bound_terms, solve_whole

    objective = solution.problem.objective
    if objective.width_first:
        solve_whole(solution, rng, budget)
        return
    least = bound_terms(solution, objective.model_order, rng, budget)
    gap = solution.key[0] - least
    solution.note(f"the terms are at most {gap:,} above the least" if gap else "no order has fewer terms")


def _on_windows(solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
    from orderopt.solvers.proof.cpsat_windows import WindowSearch

    windows = WindowSearch(solution, rng)
    windows.run(budget)
    # Every other objective opens with a search on (d, K), which leaves a note of its own.
    goal = solution.problem.objective.goal
    solution.note(f"for {goal}, CP-SAT improved {windows.improved:,} of {windows.tried:,} windows of the order")
