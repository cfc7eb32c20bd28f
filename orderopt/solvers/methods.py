"""The solvers, each a way of sharing a budget among the searches and the proofs, and the table of them.

Their constants are judgements. They share out the time, and never decide what is claimed.
"""

import math
from dataclasses import replace

import numpy as np

from orderopt.solvers.local.contest import OrderContest
from orderopt.solvers.local.recipes import GREEDY_TUNING, LOCAL_TUNING, LocalTuning
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.pacing import Stall, Step, Turns
from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.solvers.racing.race import Race, steps_on_all_cores
from orderopt.solvers.toolkits import toolkit_of
from orderopt.solvers.toolkits.stages import FEWEST_EXPLORED_NODES
from orderopt.support.budget import STEPS_PER_SECOND, Budget

Starts = list[np.ndarray]

_UNBUDGETED_RACE_STEPS = 4 * STEPS_PER_SECOND
"""The length of a race in a search that ends when it stalls: about as long as that search waits."""
_TINY_NODES, _TINY_PROOF_SHARE, _TINY_PROOF_STEPS = 50, 0.5, 2_000_000
"""Up to that size `auto` tries a proof of (d, K) first, for half of the budget or a tenth of a second."""
_WARM_START_SHARE, _CPSAT_SEED_SHARE, _WARM_START_STEPS_PER_NODE = 0.2, 0.3, 10_000
"""The most for the order that a proof starts from. A better one prunes more, but delays the proof."""
_EXACT_PROOF_SHARE = 0.9
"""The rest keeps the order improving, in case the proof does not finish."""
_MOST_CPSAT_NODES = 64
"""The model grows with the cube of this. It holds the paper's D-Wave patch, which has 62."""
_TERM_BOUND_STEPS = 10 * STEPS_PER_SECOND
"""With no budget, the most for a bound on the terms, which seldom finishes."""


def _repeat(step: Step, search: LocalSearch, budget: Budget) -> Solution:
    stall = Stall(search.solution, budget, search.tuning.patience)
    while not (budget.exhausted() or stall.has_come()):
        step(budget)
    return search.solution


def greedy(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    return local(problem, budget, starts, rng, GREEDY_TUNING)


def local(
    problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator, tuning: LocalTuning = LOCAL_TUNING
) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng, tuning)
    with search.on_other_cores(budget):
        return _repeat(search.run_round, search, budget)


def exploring(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    """The local search on a roughly reduced graph. On a small one it soon leaves its time to a proof."""
    is_small = problem.graph.n < FEWEST_EXPLORED_NODES
    return local(problem, replace(budget.part(), until_stalled=budget.until_stalled or is_small), starts, rng)


def auto(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    solution, toolkit = Solution(problem, starts), toolkit_of(problem.objective)
    is_tiny = problem.objective.width_first and problem.graph.n <= _TINY_NODES
    search, prover = LocalSearch(solution, rng), toolkit.prover(solution, rng, not is_tiny)
    if is_tiny:
        # A proof is quicker here than the other kinds of seed, and a first run need not compile those.
        search.run_round(budget)
        search.polish(budget)
        prover.run(budget.part(_TINY_PROOF_SHARE, steps=_TINY_PROOF_STEPS))
        if solution.is_optimal:
            return _repeat(search.polish, search, budget)
    with search.on_other_cores(budget):
        return _repeat(Turns(search.run_round, prover.run, toolkit.proof_share(solution, budget)).take, search, budget)


def _by_default(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator, why: str) -> Solution:
    """For a method that cannot take the problem."""
    solution = (auto if problem.is_provable else local)(problem, budget, starts, rng)
    solution.note(f"{why}, so the default method ran instead")
    return solution


def exact(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    n, toolkit = problem.graph.n, toolkit_of(problem.objective)
    if n > toolkit.most_proved_nodes:
        limit = f"the proof of {problem.objective.goal} takes {toolkit.most_proved_nodes}"
        return _by_default(problem, budget, starts, rng, f"{n:,} nodes are left after reductions, and {limit}")
    solution = Solution(problem, starts)
    search = LocalSearch(solution, rng)
    search.advance(budget.part(_WARM_START_SHARE, steps=_WARM_START_STEPS_PER_NODE * n))
    prover = toolkit.prover(solution, rng, True)
    turns = Turns(search.run_round, prover.run, proof_share=lambda: _EXACT_PROOF_SHARE)
    with search.on_other_cores(budget):
        while not (budget.exhausted() or solution.is_optimal or prover.finished):
            turns.take(budget)
        if OUT_OF_MEMORY in solution.notes:
            _repeat(search.run_round, search, budget)
    return solution


def cpsat(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    """Seeds from the local search, and then CP-SAT on the whole graph."""
    n = problem.graph.n
    if problem.objective.has_tables:
        return _by_default(problem, budget, starts, rng, "CP-SAT has no model of the table size")
    if n > _MOST_CPSAT_NODES:
        why = f"{n:,} nodes are left after reductions, and CP-SAT takes {_MOST_CPSAT_NODES}"
        return _by_default(problem, budget, starts, rng, why)
    seeding = budget.part(_CPSAT_SEED_SHARE, _WARM_START_STEPS_PER_NODE * n if problem.is_provable else math.inf)
    solution = local(problem, replace(seeding, until_stalled=True), starts, rng)
    if solution.is_optimal or budget.expired():
        return solution
    try:
        from orderopt.solvers.proof.cpsat import bound_terms, solve_whole  # OR-Tools is slow to import.

        if problem.is_provable:
            solve_whole(solution, rng, budget)
            return solution
        bounding = budget.part(steps=_TERM_BOUND_STEPS if budget.until_stalled else math.inf)
        least = bound_terms(solution, problem.objective.model_order, rng, bounding)
        gap = solution.key[0] - least
        solution.note(f"the terms are at most {gap:,} above the least" if gap else "no order has fewer terms")
        return solution
    except MemoryError:
        solution.note(OUT_OF_MEMORY)
    # Not in the handler, where the traceback would keep the model in memory.
    search = LocalSearch(solution, rng)
    with search.on_other_cores(budget):
        return _repeat(search.run_round, search, budget)


def optuna(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng)
    contest = OrderContest(search, budget)
    race = Race(contest, rng, problem.study)
    steps = _UNBUDGETED_RACE_STEPS if budget.until_stalled else math.inf
    # The main search opens alone, and learns which kinds of seed suit the graph.
    contest.improve(1, budget.part(steps=contest.leg_steps(min(steps, steps_on_all_cores(budget)))))
    while True:
        race.run(budget.part(steps=steps))
        if budget.exhausted() or contest.is_decided():
            return search.solution


METHODS: dict[str, Solver] = {
    "auto": auto,
    "greedy": greedy,
    "local": local,
    "cpsat": cpsat,
    "exact": exact,
    "optuna": optuna,
}
