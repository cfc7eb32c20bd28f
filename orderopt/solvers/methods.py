"""The solvers, each a way of sharing a budget among the searches and the proofs, and the table of them."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from orderopt.solvers.local.recipes import GREEDY_TUNING, Tuning
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.solvers.proof.prover import Prover
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_PATIENCE = 2 * STEPS_PER_SECOND
_PROOF_PATIENCE = 10 * STEPS_PER_SECOND
_PATIENCE_PER_PAIR = 30_000
_TIE_BREAK_PATIENCE_PER_NODE = 40_000
_WARM_START_PER_NODE = 10_000
_PROOF_SHARES = 0.03, 0.12, 0.7
"""While d is far above its bound, while the search is young or still lowers d, and after that."""
_YOUNG_STEPS = STEPS_PER_SECOND // 2
_YOUNG_STEPS_PER_PAIR = 400
_TINY_NODES = 50
_TINY_PROOF_STEPS = 2_000_000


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


Step = Callable[[Budget], object]


def _repeat(step: Step, solution: Solution, budget: Budget, patience: int = _PATIENCE) -> Solution:
    stalled = _Stall(solution, budget, patience)
    while not (budget.exhausted() or stalled()):
        step(budget)
    return solution


def _warm_start(solution: Solution, budget: Budget, rng: np.random.Generator) -> LocalSearch:
    """A short local search, for the incumbent that a proof is pruned or hinted by."""
    search = LocalSearch(solution, rng)
    share = budget.part(0.2, _WARM_START_PER_NODE * solution.problem.graph.n)
    while not (share.exhausted() or solution.proved):
        search.run_round(share)
    return search


def _mixed(search: Step, other: Step, share_now: Callable[[], float]) -> Step:
    """A step of `search`, and then as much of `other` as keeps its share of all the cores' work."""
    owed = 0.0

    def step(budget: Budget) -> None:
        nonlocal owed
        search(searched := budget.part())
        share = min(share_now() * (budget.jobs if budget.timed else 1), 0.95)
        owed += searched.spent * share / (1 - share)
        if owed > 0:
            other(part := budget.part(steps=owed))
            owed = owed - part.spent if part.spent else 0.0

    return step


def _proof_share(solution: Solution, budget: Budget) -> Callable[[], float]:
    d, lowered_at = solution.width.d, budget.spent
    young = min(_YOUNG_STEPS, _YOUNG_STEPS_PER_PAIR * solution.problem.graph.n**2)

    def share() -> float:
        nonlocal d, lowered_at
        if solution.width.d < d:
            d, lowered_at = solution.width.d, budget.spent
        if budget.spent < young / 5:
            return 0
        in_sight = d <= 1.5 * solution.lower.d + 6
        stalled = budget.spent > max(young, 2 * lowered_at) and d <= 1.15 * solution.lower.d + 3
        return _PROOF_SHARES[in_sight + stalled]

    return share


def greedy(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    return local(problem, budget, starts, rng, GREEDY_TUNING, _PATIENCE // 4)


def local(
    problem: Problem,
    budget: Budget,
    starts: list[np.ndarray],
    rng: np.random.Generator,
    tuning: Tuning | None = None,
    patience: int = _PATIENCE,
) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng, tuning)
    with search.on_other_cores(budget):
        return _repeat(search.run_round, search.solution, budget, patience)


def auto(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution, is_tiny = Solution(problem, starts), problem.graph.n <= _TINY_NODES
    search, prover = LocalSearch(solution, rng), Prover(solution, rng.spawn(1)[0], strip_fill=not is_tiny)
    if is_tiny:
        # A proof is quicker here than the other kinds of seed, and a first run need not compile those.
        search.run_round(budget)
        search.polish(budget)
        prover.run(budget.part(0.5, _TINY_PROOF_STEPS))
        if solution.proved and problem.objective.width_first:
            return _repeat(search.polish, solution, budget)
    with search.on_other_cores(budget):
        return _repeat(_mixed(search.run_round, prover.run, _proof_share(solution, budget)), solution, budget)


def exact(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    search, prover = _warm_start(solution, budget, rng), Prover(solution, rng.spawn(1)[0])
    step = _mixed(search.run_round, prover.run, lambda: 0.9)
    with search.on_other_cores(budget):
        while not (budget.exhausted() or solution.proved or prover.finished):
            step(budget)
        if OUT_OF_MEMORY in solution.notes:
            _repeat(search.run_round, solution, budget)
    return solution


def cpsat(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    from orderopt.solvers.proof.cpsat import MAX_WHOLE_NODES, bound_terms, solve_whole

    if problem.graph.n > MAX_WHOLE_NODES:
        solution = (auto if problem.objective.width_first else local)(problem, budget, starts, rng)
        solution.notes.append(
            f"{problem.graph.n:,} nodes are left after reductions, and CP-SAT takes {MAX_WHOLE_NODES}, "
            "so the default method ran instead"
        )
    elif problem.objective.width_first:
        solution = Solution(problem, starts)
        search = _warm_start(solution, budget, rng)
        try:
            if not solution.proved:
                solve_whole(solution, rng, budget)
        except MemoryError:
            solution.note(OUT_OF_MEMORY)
        if OUT_OF_MEMORY in solution.notes:
            _repeat(search.run_round, solution, budget)
    else:
        solution = local(problem, replace(budget.part(0.3), until_stalled=True), starts, rng)
        rest = budget.part(steps=_PROOF_PATIENCE if budget.until_stalled else math.inf)
        try:
            least = bound_terms(solution, problem.objective.model_order, rng, rest)
        except MemoryError:
            solution.note(OUT_OF_MEMORY)
        else:
            gap = solution.key[0] - least
            solution.note(f"the terms are at most {gap:,} above the least" if gap else "no order has fewer terms")
    return solution


def optuna(
    problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator, at_random: bool = False
) -> Solution:
    """`at_random` draws trials from the same ranges without learning, as a control for the benchmark."""
    from orderopt.solvers.local.study import StudySearch

    solution = Solution(problem, starts)
    search = LocalSearch(solution, rng)
    study = StudySearch(search, rng, at_random)
    with search.on_other_cores(budget, study.run_round):
        _repeat(study.run_round, solution, budget)
    study.share()
    return solution


METHODS: dict[str, Solver] = {
    "auto": auto,
    "greedy": greedy,
    "local": local,
    "cpsat": cpsat,
    "exact": exact,
    "optuna": optuna,
}
