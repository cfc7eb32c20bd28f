"""The solvers, each a way of sharing a budget among the searches and the proofs, and the table of them.

Their tunings are judgements. They share out the time, and never decide what is claimed.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from orderopt.solvers.cpsat_method import with_cpsat
from orderopt.solvers.local.race import RACE_TUNING, Race, RaceTuning
from orderopt.solvers.local.recipes import EXPLORING_TUNING, GREEDY_TUNING, LOCAL_TUNING, LocalTuning
from orderopt.solvers.local.search import MAX_POOLED_NODES, LocalSearch
from orderopt.solvers.pacing import Stall, Step, Turns
from orderopt.solvers.problem import OUT_OF_MEMORY, Problem, Solution, Solver
from orderopt.solvers.toolkits import toolkit_of
from orderopt.solvers.toolkits.stages import FEWEST_EXPLORED_NODES
from orderopt.support.budget import Budget

Starts = list[np.ndarray]


@dataclass(frozen=True)
class AutoTuning:
    tiny_nodes: int = 50
    tiny_proof_share: float = 0.5
    tiny_proof_steps: int = 2_000_000
    """Up to that size a proof of (d, K) is tried first, for half of the budget or a tenth of a second."""
    race: RaceTuning = RACE_TUNING


@dataclass(frozen=True)
class ExactTuning:
    warm_start_share: float = 0.2
    warm_start_steps_per_node: int = 10_000
    """The most for a proof's incumbent. A better one prunes more, but delays the proof."""
    proof_share: float = 0.9
    """The rest keeps the order improving, in case the proof does not finish."""


def _repeat(step: Step, search: LocalSearch, budget: Budget) -> Solution:
    stall = Stall(search.solution, budget, search.tuning.patience)
    while not (budget.exhausted() or stall.has_come()):
        step(budget)
    return search.solution


@contextmanager
def _on_all_cores(search: LocalSearch, budget: Budget, tuning: RaceTuning) -> Iterator[Step]:
    """The step of a race if the budget allows one, or else of the search. The other cores repeat it meanwhile."""
    cores = budget.jobs if budget.timed else 1
    in_reach = min(budget.steps_left(), cores * budget.steps_in_time())
    is_raced = not budget.until_stalled and in_reach >= tuning.fewest_steps
    with closing(Race(search, budget, tuning)) as race:
        step: Step = race.run_round if is_raced else search.run_round
        with search.on_other_cores(budget, step):
            yield step


def greedy(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    return local(problem, budget, starts, rng, GREEDY_TUNING)


def local(
    problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator, tuning: LocalTuning = LOCAL_TUNING
) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng, tuning)
    with search.on_other_cores(budget):
        return _repeat(search.run_round, search, budget)


def exploring(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    """A search or a race, with most of its work in long runs from new seeds wherever a pool can mix them."""
    n = problem.graph.n
    budget = replace(budget.part(), until_stalled=budget.until_stalled or n < FEWEST_EXPLORED_NODES)
    search = LocalSearch(Solution(problem, starts), rng, EXPLORING_TUNING if n <= MAX_POOLED_NODES else LOCAL_TUNING)
    with _on_all_cores(search, budget, RACE_TUNING) as step:
        return _repeat(step, search, budget)


def auto(
    problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator, tuning: AutoTuning = AutoTuning()
) -> Solution:
    solution, toolkit = Solution(problem, starts), toolkit_of(problem.objective)
    is_tiny = problem.objective.width_first and problem.graph.n <= tuning.tiny_nodes
    search, prover = LocalSearch(solution, rng), toolkit.prover(solution, rng, not is_tiny)
    if is_tiny:
        # A proof is quicker here than the other kinds of seed, and a first run need not compile those.
        search.run_round(budget)
        search.polish(budget)
        prover.run(budget.part(tuning.tiny_proof_share, steps=tuning.tiny_proof_steps))
        if solution.is_optimal:
            return _repeat(search.polish, search, budget)
    with _on_all_cores(search, budget, tuning.race) as step:
        return _repeat(Turns(step, prover.run, toolkit.proof_share(solution, budget)).take, search, budget)


def exact(
    problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator, tuning: ExactTuning = ExactTuning()
) -> Solution:
    n, toolkit = problem.graph.n, toolkit_of(problem.objective)
    if n > toolkit.most_proved_nodes:
        solution = auto(problem, budget, starts, rng)
        limit = f"the proof of {problem.objective.goal} takes {toolkit.most_proved_nodes}"
        solution.note(f"{n:,} nodes are left after reductions, and {limit}, so the default method ran instead")
        return solution
    solution = Solution(problem, starts)
    search = LocalSearch(solution, rng)
    warm_start = budget.part(tuning.warm_start_share, steps=tuning.warm_start_steps_per_node * n)
    while not (warm_start.exhausted() or solution.is_optimal):
        search.run_round(warm_start)
    prover = toolkit.prover(solution, rng, True)
    turns = Turns(search.run_round, prover.run, proof_share=lambda: tuning.proof_share)
    with search.on_other_cores(budget):
        while not (budget.exhausted() or solution.is_optimal or prover.finished):
            turns.take(budget)
        if OUT_OF_MEMORY in solution.notes:
            _repeat(search.run_round, search, budget)
    return solution


def cpsat(problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator) -> Solution:
    return with_cpsat(problem, budget, starts, rng, search=local, finish=auto if problem.is_provable else local)


def optuna(
    problem: Problem, budget: Budget, starts: Starts, rng: np.random.Generator, tuning: RaceTuning = RACE_TUNING
) -> Solution:
    search = LocalSearch(Solution(problem, starts), rng)
    with closing(Race(search, budget, tuning)) as race:
        race.open_study()
        with search.on_other_cores(budget, race.run_round):
            return _repeat(race.run_round, search, budget)


METHODS: dict[str, Solver] = {
    "auto": auto,
    "greedy": greedy,
    "local": local,
    "cpsat": cpsat,
    "exact": exact,
    "optuna": optuna,
}
