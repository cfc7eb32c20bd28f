"""One run of the local search: a start, then annealing. It changes nothing, so runs can share threads."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers import costs
from orderopt.solvers.local.crossover import crossover
from orderopt.solvers.local.recipes import BEST, RECUT, STARTS, Recipe
from orderopt.solvers.local.window import widest_window
from orderopt.solvers.problem import Problem
from orderopt.solvers.trees.annealing import Annealer
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget

MAX_ANNEALED_NODES = 6000
_ANNEALED_PER_POOLED_STEP = 4
_POOLED_AFTER = 0.3
"""The share of a run that is too hot for its bags to be worth keeping."""


@dataclass(frozen=True, eq=False)
class Run:
    recipe: Recipe
    best: EliminationTree
    rng: np.random.Generator
    limit: float
    """The most annealing steps."""
    widest_start: float = math.inf
    """A wider start is not annealed."""
    pooled: bool = False
    """Whether its bags are wanted."""
    crossed: bool = False
    """Whether to mix the result with `best`."""


@dataclass(eq=False)
class Outcome:
    run: Run
    start_d: int
    tree: EliminationTree
    ended: EliminationTree | None = None
    """Where annealing stopped, which says more about a recipe than the best order on the way."""
    bags: list[np.ndarray] = field(default_factory=list)
    steps: int = 0


def carry_out(problem: Problem, run: Run, budget: Budget) -> Outcome | None:
    """None if there was no time to start."""
    if budget.expired():
        return None
    graph, recipe, before = problem.graph, run.recipe, budget.spent
    start = run.best if recipe.start == BEST else _start(problem, run, budget)
    outcome = Outcome(run, int(start.sizes.max()) if start else graph.n, start or run.best)
    budget.charge(costs.scoring(graph))
    if start and outcome.start_d <= run.widest_start:
        _anneal(problem, outcome, budget)
    if run.pooled and outcome.tree is not run.best and not budget.expired():
        outcome.tree = eliminate(graph, _pool(outcome, outcome.tree.order, budget))
    if run.crossed and outcome.ended and budget.spend(costs.crossover(graph)):
        is_new = problem.objective.rank(outcome.tree) != problem.objective.rank(run.best)
        outcome.tree = mixed(problem, run.best, outcome.tree if is_new else outcome.ended, run.rng)
    outcome.steps = budget.spent - before
    return outcome


def _start(problem: Problem, run: Run, budget: Budget) -> EliminationTree | None:
    """None if the seed gave up. Without a pool a seed helps only by winning, so a cheap kind is drawn many times."""
    graph, recipe, start = problem.graph, run.recipe, None
    allowance = 0 if run.pooled or recipe.start == RECUT else min(run.limit, recipe.sweeps * graph.n) / 4
    until = budget.spent + allowance
    while True:
        order = STARTS[recipe.start](run.best, run.rng, budget)
        budget.charge(costs.scoring(graph))
        if order is not run.best.order:
            tree = eliminate(graph, order)
            start = min(tree, start or tree, key=problem.objective.rank)
        if budget.spent >= until or budget.expired():
            return start


def mixed(problem: Problem, left: EliminationTree, right: EliminationTree, rng: np.random.Generator) -> EliminationTree:
    """The crossover of two trees, or the better of them where rounding hid the difference."""
    widths = [int(tree.sizes.max()) for tree in (left, right)]
    weights = problem.objective.size_costs(problem.graph.n, min(widths), max(widths) + 1)
    return min(eliminate(problem.graph, crossover(left, right, weights, rng)), left, right, key=problem.objective.rank)


def _pool(outcome: Outcome, order: np.ndarray, budget: Budget) -> np.ndarray:
    graph = outcome.tree.graph
    order, bags = minimal_triangulation(graph, order)
    outcome.bags.append(bags)
    budget.charge(costs.minimal_triangulation(graph))
    return order


def _anneal(problem: Problem, outcome: Outcome, budget: Budget) -> None:
    graph, run, start, d = problem.graph, outcome.run, outcome.tree, outcome.start_d
    size = int(min(graph.n, run.recipe.window * (d + 1) + 16, MAX_ANNEALED_NODES))
    steps = min(run.recipe.sweeps * size, run.limit, budget.steps_in_time())
    if steps < size:
        return
    splice: Callable[[np.ndarray], np.ndarray] = np.asarray
    if size == graph.n:
        inner = eliminate(graph, start.rerooted(run.rng.integers(graph.n, size=1)))
    elif size > d + 1 and budget.has_time_for(costs.window(graph, graph) + size * d):
        window = widest_window(start, size, run.rng)
        inner, splice = eliminate(window.graph, np.arange(size)), window.splice
        budget.charge(costs.window(graph, window.graph))
    else:
        return
    annealer, pooled_at = Annealer(problem.objective, inner, run.rng), _POOLED_AFTER
    interval = _ANNEALED_PER_POOLED_STEP * costs.minimal_triangulation(graph) / steps
    for done in annealer.cool(run.recipe.cooling, steps, budget):
        if run.pooled and (done >= pooled_at + interval or done == 1):
            _pool(outcome, splice(annealer.current_order()), budget)
            pooled_at = done
    outcome.tree = eliminate(graph, splice(annealer.best_order()))
    outcome.ended = eliminate(graph, splice(annealer.current_order()))
    budget.charge(4 * costs.scoring(graph))
