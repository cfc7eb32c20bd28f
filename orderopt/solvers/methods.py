"""The solvers, each a way of sharing a budget among the searches and the proofs, and the table of them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.solvers.cpsat_method import with_cpsat
from orderopt.solvers.local.race import Race
from orderopt.solvers.local.recipes import EXPLORING_TUNING, GREEDY_TUNING, Tuning
from orderopt.solvers.local.search import MAX_POOLED_NODES, LocalSearch
from orderopt.solvers.pacing import PATIENCE, ProofShare, Stall, Step, Turns
from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.solvers.proof.prover import Prover
from orderopt.solvers.proof.tables import MAX_PROVED_NODES, TableProver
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
_FEWEST_RACED_STEPS = 3 * STEPS_PER_SECOND
"""`auto` races if its budget holds this many."""
_PROVABLE_SIZE_NODES = 60
_NEAR_SIZE_FACTOR = 20
_PROVABLE_SIZE_SHARE, _NEAR_SIZE_PROOF_SHARE, _FAR_SIZE_PROOF_SHARE = 0.8, 0.15, 0.05
"""Of the work on the table size: up to that many nodes, while it is within that factor of its bound, and otherwise."""


def _repeat(step: Step, solution: Solution, budget: Budget, patience: int = PATIENCE) -> Solution:
    stall = Stall(solution, budget, patience)
    while not (budget.exhausted() or stall.has_come()):
        step(budget)
    return solution


@contextmanager
def _on_all_cores(search: LocalSearch, budget: Budget) -> Iterator[Step]:
    """The step of a race if the budget allows one, or else of the search. The other cores repeat it meanwhile."""
    cores = budget.jobs if budget.timed else 1
    in_reach = min(budget.steps_left(), cores * budget.steps_in_time())
    is_raced = not budget.until_stalled and in_reach >= _FEWEST_RACED_STEPS
    with closing(Race(search, budget)) as race:
        step: Step = race.run_round if is_raced else search.run_round
        with search.on_other_cores(budget, step):
            yield step


def _is_proved(solution: Solution) -> bool:
    return solution.proved if solution.least_size is None else solution.size_is_proved


def _table_prover(solution: Solution) -> TableProver:
    objective = solution.problem.objective
    assert isinstance(objective, SmallestTables)
    return TableProver(solution, objective.cardinalities)


def _warm_start(solution: Solution, budget: Budget, rng: np.random.Generator) -> LocalSearch:
    """A short local search, for the incumbent that a proof is pruned or hinted by."""
    search = LocalSearch(solution, rng)
    share = budget.part(_WARM_START_SHARE, steps=_WARM_START_PER_NODE * solution.problem.graph.n)
    while not (share.exhausted() or _is_proved(solution)):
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


def exploring(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    """A search or a race, with most of its work in long runs from new seeds wherever a pool can mix them."""
    search = LocalSearch(
        Solution(problem, starts), rng, EXPLORING_TUNING if problem.graph.n <= MAX_POOLED_NODES else None
    )
    with _on_all_cores(search, budget) as step:
        return _repeat(step, search.solution, budget)


def auto(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    if problem.least_size:
        return _auto_on_tables(problem, budget, starts, rng)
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
    with _on_all_cores(search, budget) as step:
        turns = Turns(step, prover.run, proof_share=ProofShare(solution, budget).now)
        return _repeat(turns.take, solution, budget)


def _auto_on_tables(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    solution = Solution(problem, starts)
    search = LocalSearch(solution, rng)

    def proof_share() -> float:
        if problem.graph.n <= _PROVABLE_SIZE_NODES:
            return _PROVABLE_SIZE_SHARE
        is_near = solution.key[0] <= _NEAR_SIZE_FACTOR * (solution.least_size or 0)
        return _NEAR_SIZE_PROOF_SHARE if is_near else _FAR_SIZE_PROOF_SHARE

    with _on_all_cores(search, budget) as step:
        return _repeat(Turns(step, _table_prover(solution).run, proof_share).take, solution, budget)


def exact(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    if problem.least_size and problem.graph.n > MAX_PROVED_NODES:
        return _instead(auto(problem, budget, starts, rng), f"the proof of a table size takes {MAX_PROVED_NODES}")
    solution = Solution(problem, starts)
    search = _warm_start(solution, budget, rng)
    prover = _table_prover(solution) if problem.least_size else Prover(solution, rng.spawn(1)[0])
    turns = Turns(search.run_round, prover.run, proof_share=lambda: _EXACT_PROOF_SHARE)
    with search.on_other_cores(budget):
        while not (budget.exhausted() or _is_proved(solution) or prover.finished):
            turns.take(budget)
        if OUT_OF_MEMORY in solution.notes:
            _repeat(search.run_round, solution, budget)
    return solution


def cpsat(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    has_prover = problem.objective.width_first or problem.least_size
    return with_cpsat(problem, budget, starts, rng, search=local, finish=auto if has_prover else local)


def _instead(solution: Solution, limit: str) -> Solution:
    left = solution.problem.graph.n
    solution.note(f"{left:,} nodes are left after reductions, and {limit}, so the default method ran instead")
    return solution


def optuna(problem: Problem, budget: Budget, starts: list[np.ndarray], rng: np.random.Generator) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng)
    with closing(Race(search, budget)) as race:
        race.open_study()
        with search.on_other_cores(budget, race.run_round):
            return _repeat(race.run_round, search.solution, budget)


METHODS: dict[str, Solver] = {
    "auto": auto,
    "greedy": greedy,
    "local": local,
    "cpsat": cpsat,
    "exact": exact,
    "optuna": optuna,
}
