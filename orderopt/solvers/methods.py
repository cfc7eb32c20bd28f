"""The solvers, each a way of sharing a budget among the searches and the proofs, and the table of them."""

import math
from dataclasses import replace

import numpy as np

from orderopt.solvers.local.recipes import GREEDY_TUNING, Tuning
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.pacing import PATIENCE, ProofShare, Stall, Step, Turns
from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.solvers.proof.prover import Prover
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants here are judgements, not tuned. They share out the time, and never decide what is claimed.
_WARM_START_SHARE = 0.2
_WARM_START_PER_NODE = 10_000
"""The most for a proof's incumbent, as a share and in steps. A better one prunes more, but delays the proof."""
_EXACT_PROOF_SHARE = 0.9
"""The rest keeps the order improving, in case the proof does not finish."""
_GREEDY_PATIENCE = PATIENCE // 4
"""Greedy orders do not build on each other, so waiting gains less."""
_TINY_NODES = 50
_TINY_PROOF_SHARE = 0.5
_TINY_PROOF_STEPS = 2_000_000
"""Up to this size a proof is tried first, for a tenth of a second or half of the budget."""
_TERMS_SEARCH_SHARE = 0.3
_TERMS_PROOF_STEPS = 10 * STEPS_PER_SECOND
"""The search's share before CP-SAT bounds the terms, and what CP-SAT gets with no budget, since it seldom finishes."""


def _repeat(step: Step, solution: Solution, budget: Budget, patience: int = PATIENCE) -> Solution:
    stall = Stall(solution, budget, patience)
    while not (budget.exhausted() or stall.has_come()):
        step(budget)
    return solution


def _warm_start(solution: Solution, budget: Budget, rng: np.random.Generator) -> LocalSearch:
    """A short local search, for the incumbent that a proof is pruned or hinted by."""
    search = LocalSearch(solution, rng)
    share = budget.part(_WARM_START_SHARE, steps=_WARM_START_PER_NODE * solution.problem.graph.n)
    while not (share.exhausted() or solution.proved):
        search.run_round(share)
    return search


def greedy(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    return local(problem, budget, starts, rng, tuning=GREEDY_TUNING, patience=_GREEDY_PATIENCE)


def local(
    problem: Problem,
    budget: Budget,
    starts: list[np.ndarray],
    rng: np.random.Generator,
    tuning: Tuning | None = None,
    patience: int = PATIENCE,
) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng, tuning)
    with search.on_other_cores(budget):
        return _repeat(search.run_round, search.solution, budget, patience)


def auto(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    is_tiny = problem.graph.n <= _TINY_NODES
    search = LocalSearch(solution, rng)
    prover = Prover(solution, rng.spawn(1)[0], strip_fill=not is_tiny)
    if is_tiny:
        # A proof is quicker here than the other kinds of seed, and a first run need not compile those.
        search.run_round(budget)
        search.polish(budget)
        prover.run(budget.part(_TINY_PROOF_SHARE, steps=_TINY_PROOF_STEPS))
        if solution.proved and problem.objective.width_first:
            return _repeat(search.polish, solution, budget)
    with search.on_other_cores(budget):
        turns = Turns(search.run_round, prover.run, proof_share=ProofShare(solution, budget).now)
        return _repeat(turns.take, solution, budget)


def exact(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    search = _warm_start(solution, budget, rng)
    prover = Prover(solution, rng.spawn(1)[0])
    turns = Turns(search.run_round, prover.run, proof_share=lambda: _EXACT_PROOF_SHARE)
    with search.on_other_cores(budget):
        while not (budget.exhausted() or solution.proved or prover.finished):
            turns.take(budget)
        if OUT_OF_MEMORY in solution.notes:
            _repeat(search.run_round, solution, budget)
    return solution


def cpsat(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    from orderopt.solvers.proof.cpsat import MAX_WHOLE_NODES

    if problem.graph.n <= MAX_WHOLE_NODES:
        solver = _cpsat_on_width if problem.objective.width_first else _cpsat_on_terms
        return solver(problem, budget, starts, rng)
    solution = (auto if problem.objective.width_first else local)(problem, budget, starts, rng)
    solution.note(
        f"{problem.graph.n:,} nodes are left after reductions, and CP-SAT takes {MAX_WHOLE_NODES}, "
        "so the default method ran instead"
    )
    return solution


def _cpsat_on_width(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    from orderopt.solvers.proof.cpsat import solve_whole

    solution = Solution(problem, starts)
    search = _warm_start(solution, budget, rng)
    try:
        if not solution.proved:
            solve_whole(solution, rng, budget)
    except MemoryError:
        solution.note(OUT_OF_MEMORY)
    # Not in the handler, where the traceback would keep the model in memory.
    if OUT_OF_MEMORY in solution.notes:
        _repeat(search.run_round, solution, budget)
    return solution


def _cpsat_on_terms(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    from orderopt.solvers.proof.cpsat import bound_terms

    solution = local(problem, replace(budget.part(_TERMS_SEARCH_SHARE), until_stalled=True), starts, rng)
    rest = budget.part(steps=_TERMS_PROOF_STEPS if budget.until_stalled else math.inf)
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
