"""What surrounds a solver of the table size: the prefix, the reductions, and the bound."""

import math
from dataclasses import replace

import numpy as np

from orderopt.core.ordering.criterion import NO_WIDTH, joint_width
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives.size import NarrowTables, SmallestTables
from orderopt.core.ordering.tables import log_table_size, table_size
from orderopt.solvers import costs
from orderopt.solvers.local.runs import MAX_ANNEALED_NODES
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.prepare.reduction import reduce_for_tables, reduce_roughly, reduction_share
from orderopt.solvers.problem import Problem, Solution, Solver
from orderopt.solvers.proof.tables import TableProver, least_table_of_width, quick_bound
from orderopt.solvers.trees.annealing import Cooling
from orderopt.solvers.trees.table_annealing import TableAnnealer
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import STEPS_PER_SECOND, Budget

# The constants here are judgements, not tuned.
_PASSES_AROUND_A_SEARCH = 4
"""What the starts, the bound and carrying the result back take together, as charged."""
_BOUND_SHARE = 0.05
_FEWEST_EXPLORED_NODES = 100
"""A smaller graph anneals well as it is, and its time is better kept for a proof."""
_SETTLING_RUNS = 12
_SETTLING_SWEEPS = 1500
_LEAST_SETTLING_HEAT, _MOST_SETTLING_HEAT = 1e-3, 1.0
_SETTLING_RANGE = 30
"""Runs begin between those temperatures, and cool by this factor."""
_MAX_SETTLED_BY_PROOF = 20
_SETTLING_PROOF_STEPS = 2 * STEPS_PER_SECOND
"""The nodes outside the prefix, and the steps, up to which a proof is tried on the whole graph."""


def solve_tables(
    solver: Solver,
    problem: Problem,
    prefix: Prefix,
    budget: Budget,
    starts: list[EliminationTree],
    rng: np.random.Generator,
) -> Solution:
    """The best order that starts with the prefix, as each of `starts` does. It is no worse than any of them.

    Its `least_size` is a bound, unless the objective is a tie-break. Every variable must then have two values or more.
    """
    whole = problem.objective
    assert isinstance(whole, SmallestTables)
    is_bounded = not isinstance(whole, NarrowTables)
    solution, pieces = Solution(problem, starts), prefix.pieces
    if not pieces.n or solution.tree.sizes.sum() == problem.graph.edge_count:
        solution.least_size = table_size(solution.tree, whole.cardinalities) if is_bounded else None
        return solution
    if is_bounded:
        solution.raise_least_size(least_table_of_width(whole.cardinalities, problem.lower.d))
    around = _PASSES_AROUND_A_SEARCH * costs.scoring(pieces)
    if budget.expired() or not budget.has_time_for(2 * around):
        return solution
    budget = budget.sparing(around / 2 / STEPS_PER_SECOND)

    objective = whole.on(prefix.originals)
    reduction = reduce_for_tables(pieces, reduction_share(problem, budget))
    settled = joint_width([prefix.settled, reduction.settled])
    order, least = np.zeros(0, np.int64), 0
    if reduction.core.n:
        on_core = objective.on(reduction.kept)
        # The bound on d may be owed to the nodes that are settled, unless it is above their d.
        lower = problem.lower if problem.lower.d > settled.d else NO_WIDTH
        if is_bounded:
            quick = quick_bound(reduction.core, on_core.cardinalities, rng, budget.part(_BOUND_SHARE))
            least = max(quick, least_table_of_width(on_core.cardinalities, lower.d))
        core = replace(
            problem, graph=reduction.core, objective=on_core, lower=NO_WIDTH, settled=settled, least_size=least or None
        )
        # On a large graph the other starts would take long to score, and are seldom of use.
        useful = starts if pieces.n <= MAX_ANNEALED_NODES else [solution.tree]
        found = solver(core, budget, [reduction.restrict(prefix.restrict(start.order)) for start in useful], rng)
        order, least, solution.notes = found.order, found.least_size or 0, found.notes

    lifted = eliminate(pieces, reduction.lift(order))
    solution.offer_tree(eliminate(problem.graph, prefix.lift(lifted.order)) if len(prefix.first) else lifted)
    if is_bounded:
        least += table_size(solution.tree, whole.cardinalities, prefix.first)
        least += table_size(lifted, objective.cardinalities, reduction.removed)
        solution.raise_least_size(least - reduction.covering_size(objective.cardinalities))
    return solution


def explore(
    solver: Solver,
    problem: Problem,
    prefix: Prefix,
    budget: Budget,
    starts: list[EliminationTree],
    rng: np.random.Generator,
) -> EliminationTree:
    """A start for `solve_tables`, from a core that has lost its small tables too, and so anneals far better."""
    whole = problem.objective
    assert isinstance(whole, SmallestTables)
    solution, pieces = Solution(problem, starts), prefix.pieces
    is_chordal = solution.tree.sizes.sum() == problem.graph.edge_count
    if is_chordal or pieces.n < _FEWEST_EXPLORED_NODES or budget.exhausted():
        return solution.tree
    if not budget.has_time_for(2 * _PASSES_AROUND_A_SEARCH * costs.scoring(pieces)):
        return solution.tree
    objective = whole.on(prefix.originals)
    log_limit = log_table_size(solution.tree, whole.cardinalities) - math.log(pieces.n)
    reduction = reduce_roughly(pieces, objective.cardinalities, log_limit, reduction_share(problem, budget))
    order = np.zeros(0, np.int64)
    if reduction.core.n:
        core = Problem(reduction.core, objective.on(reduction.kept))
        budget = replace(budget.part(), until_stalled=budget.until_stalled or core.graph.n < _FEWEST_EXPLORED_NODES)
        order = solver(core, budget, [reduction.restrict(prefix.restrict(solution.order))], rng).order
    solution.offer(prefix.lift(reduction.lift(order)))
    return solution.tree


def settle(solution: Solution, prefix: Prefix, budget: Budget, rng: np.random.Generator) -> None:
    """Improve the order on the whole graph, as it must be where a variable has one value.

    Such a variable adds no entries, but it decides which cliques are maximal. More fill may then be smaller, which
    reductions, rerooting and the pool all overlook.
    """
    objective, graph = solution.problem.objective, solution.problem.graph
    assert isinstance(objective, SmallestTables)
    if graph.n > MAX_ANNEALED_NODES:
        return
    if not budget.exhausted() and budget.spend(costs.minimal_triangulation(graph)):
        solution.offer(prefix.constrain(minimal_triangulation(graph, solution.order)[0]))
    for run in range(_SETTLING_RUNS):
        steps = min(_SETTLING_SWEEPS * graph.n, budget.steps_in_reach() / (_SETTLING_RUNS - run))
        if solution.size_is_proved or budget.exhausted():
            return
        hot = math.exp(rng.uniform(math.log(_LEAST_SETTLING_HEAT), math.log(_MOST_SETTLING_HEAT)))
        annealer = TableAnnealer(objective, solution.tree, rng, held=len(prefix.first))
        for _ in annealer.cool(Cooling(steepness=math.inf, hot=hot, cold=hot / _SETTLING_RANGE), steps, budget):
            pass
        solution.offer(prefix.constrain(annealer.best_order()))


def prove_settled(solution: Solution, prefix: Prefix, budget: Budget) -> None:
    """Try a proof on the whole graph, if it is tiny."""
    objective = solution.problem.objective
    assert isinstance(objective, SmallestTables)
    if solution.problem.graph.n - len(prefix.first) <= _MAX_SETTLED_BY_PROOF:
        prover = TableProver(solution, objective.cardinalities, held=len(prefix.first))
        prover.run(budget.part(steps=_SETTLING_PROOF_STEPS))
