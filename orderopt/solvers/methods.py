"""The solvers, each a way of sharing a budget among the searches and the proofs, and the table of them."""

from collections.abc import Callable

import numpy as np

from orderopt.solvers.budget import STEPS_PER_SECOND, Budget
from orderopt.solvers.local.recipes import GREEDY_TUNING
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.problem import Problem, Solution, Solver
from orderopt.solvers.proof.prover import Prover

_PATIENCE = 2 * STEPS_PER_SECOND
_PROOF_PATIENCE = 10 * STEPS_PER_SECOND
_PATIENCE_PER_PAIR = 30_000
_TIE_BREAK_PATIENCE_PER_NODE = 40_000
_PROOF_SHARE = 0.3
_DISTANT_PROOF_SHARE = 0.04


class _Stall:
    """Tells when searching on is pointless: soon after a proof, or with no budget, when (d, K) stands still."""

    def __init__(self, solution: Solution, budget: Budget, patience: int = _PATIENCE) -> None:
        self._solution, self._budget = solution, budget
        n = solution.problem.graph.n
        self._patience = min(patience, _PATIENCE_PER_PAIR * n * n) + min(50_000 * n, 5 * _PATIENCE + 2_000 * n)
        self._tie_break_patience = _TIE_BREAK_PATIENCE_PER_NODE * n
        self._key = solution.key
        self._origin = self._improved_at = self._tie_broken_at = budget.spent

    def __call__(self) -> bool:
        solution, spent = self._solution, self._budget.spent
        if solution.key != self._key:
            if solution.key[:2] != self._key[:2]:
                self._improved_at = spent
            self._key, self._tie_broken_at = solution.key, spent
        if solution.proved and solution.problem.objective.width_first:
            return spent - self._tie_broken_at > self._tie_break_patience
        waited = spent - self._improved_at
        return self._budget.until_stalled and waited > max(self._patience, self._improved_at - self._origin)


def _repeat(step: Callable[[Budget], None], solution: Solution, budget: Budget, patience: int = _PATIENCE) -> Solution:
    stalled = _Stall(solution, budget, patience)
    while not (budget.exhausted() or stalled()):
        step(budget)
    return solution


def _warm_start(solution: Solution, budget: Budget, rng: np.random.Generator) -> LocalSearch:
    """A short local search, for the incumbent that a proof is pruned or hinted by."""
    search = LocalSearch(solution, rng)
    _repeat(search.run_round, solution, budget.part(0.2, _TIE_BREAK_PATIENCE_PER_NODE * solution.problem.graph.n))
    return search


def _mixed(
    search: LocalSearch, other: Callable[[Budget], None], share_now: Callable[[], float]
) -> Callable[[Budget], None]:
    """A step of local search, and then as much of `other` as keeps its share of the work."""
    owed = 0.0

    def step(budget: Budget) -> None:
        nonlocal owed
        before = budget.spent
        search.run_round(budget)
        share = share_now()
        # The other work has one core, so its share is of the time and not of all the workers' steps.
        owed += (budget.spent - before) * share / (1 - share) / (1 if budget.repeatable else budget.jobs)
        if owed > 0:
            before = budget.spent
            other(budget.part(steps=owed))
            owed = owed - (budget.spent - before) if budget.spent > before else 0.0

    return step


def greedy(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    return _repeat(LocalSearch(solution, rng, GREEDY_TUNING).run_round, solution, budget, _PATIENCE // 4)


def local(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    return _repeat(LocalSearch(solution, rng).run_round, solution, budget)


def auto(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)

    def proof_share() -> float:
        in_sight = solution.width.d <= 1.5 * solution.lower.d + 6
        return _PROOF_SHARE if in_sight else _DISTANT_PROOF_SHARE

    return _repeat(_mixed(LocalSearch(solution, rng), Prover(solution, rng).run, proof_share), solution, budget)


def exact(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    search, prover = _warm_start(solution, budget, rng), Prover(solution, rng)
    step = _mixed(search, prover.run, lambda: 0.93)
    while not (budget.exhausted() or solution.proved or prover.finished):
        step(budget)
    return solution


def cpsat(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    from orderopt.solvers.proof.cpsat import MAX_WHOLE_NODES, fits_a_window, improve_window, solve_whole

    solution = Solution(problem, starts)
    search = _warm_start(solution, budget, rng)
    if problem.graph.n <= MAX_WHOLE_NODES:
        if not solution.proved:
            solve_whole(solution, rng, budget)
        return solution
    step = _mixed(search, lambda _: improve_window(solution, rng, budget), lambda: 0.5)
    _repeat(step, solution, budget, _PROOF_PATIENCE)
    solution.notes.append(
        f"{problem.graph.n:,} nodes are left after reductions, and whole-graph CP-SAT takes {MAX_WHOLE_NODES}, "
        "so it went to the neighbourhood search, which proves nothing"
        + ("" if fits_a_window(solution.width.d) else "; at this d no window fits, so only annealing ran")
    )
    return solution


def optuna(
    problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator, at_random: bool = False
) -> Solution:
    """`at_random` draws trials from the same ranges without learning, as a control for the benchmark."""
    from orderopt.solvers.local.study import StudySearch

    solution = Solution(problem, starts)
    search = LocalSearch(solution, rng)
    study = StudySearch(search, rng, at_random)
    search.try_seeds(budget)
    return _repeat(study.run_round, solution, budget)


METHODS: dict[str, Solver] = {
    "auto": auto,
    "greedy": greedy,
    "local": local,
    "cpsat": cpsat,
    "exact": exact,
    "optuna": optuna,
}
