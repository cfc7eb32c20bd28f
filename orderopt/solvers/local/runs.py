"""One run of the local search: a start, then annealing. It changes nothing, so runs can share threads."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers import costs
from orderopt.solvers.local.recipes import BEST, Recipe, starts_for
from orderopt.solvers.local.window import widest_window
from orderopt.solvers.problem import Problem
from orderopt.solvers.toolkits import toolkit_of
from orderopt.solvers.trees.annealing import MAX_ANNEALED_NODES
from orderopt.solvers.trees.regrouping import regrouped
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget

# The constants here are judgements, not tuned.
_WINDOW_MARGIN = 16
"""Nodes added to every window, so that a narrow order's has room to change."""
_REDRAWN_SHARE = 0.25
"""Without a pool, a seed is drawn again for this share of its run's annealing steps."""
_ANNEALED_PER_POOLED_STEP = 4
"""It keeps pooling to a fifth of a run."""
_POOLED_AFTER = 0.3
"""The share of a run that is too hot for its bags to be worth keeping."""
_REGROUPED_SHARE = 0.85
"""Of a run that regroups. Rotations have the rest, since regrouping lowers a sum of tables and not (d, K)."""
_SCORINGS_PER_RUN = 3
"""What setting up the annealer and reading its order are charged."""


@dataclass(frozen=True, eq=False)
class LocalRun:
    recipe: Recipe
    best: EliminationTree
    rng: np.random.Generator
    limit: float
    """The most annealing steps."""
    widest_start: float = math.inf
    """A wider start is not annealed."""
    pooled: bool = False
    """Whether its bags are wanted."""


@dataclass(eq=False)
class Outcome:
    run: LocalRun
    start_d: float
    """The greatest of the objective's widths before annealing. It is the number of nodes if the seed gave up."""
    tree: EliminationTree
    bags: list[np.ndarray] = field(default_factory=list)
    steps: int = 0


def carry_out(problem: Problem, run: LocalRun, budget: Budget) -> Outcome | None:
    """None if there was no time to start."""
    if budget.expired():
        return None
    graph = problem.graph
    spent_before = budget.spent
    start = run.best if run.recipe.start == BEST else _start(problem, run, budget)
    start_d = float(problem.objective.widths(start).max()) if start else graph.n
    outcome = Outcome(run, start_d=start_d, tree=start or run.best)
    budget.charge(costs.scoring(graph))
    if start and outcome.start_d <= run.widest_start:
        _anneal(problem, outcome, budget)
    if run.pooled and outcome.tree is not run.best and not budget.expired():
        outcome.tree = eliminate(graph, _pool(outcome, outcome.tree.order, budget))
    outcome.steps = budget.spent - spent_before
    return outcome


def _start(problem: Problem, run: LocalRun, budget: Budget) -> EliminationTree | None:
    """None if the seed gave up. Without a pool a seed helps only by winning, so a cheap kind is drawn many times."""
    graph, recipe = problem.graph, run.recipe
    until: float = budget.spent
    if not run.pooled:
        until += _REDRAWN_SHARE * min(run.limit, recipe.sweeps * graph.n)
    start, seeder = None, starts_for(problem.values)[recipe.start]
    while True:
        order = seeder(run.best, run.rng, budget)
        budget.charge(costs.scoring(graph))
        if order is not run.best.order:
            tree = eliminate(graph, order)
            start = min(tree, start or tree, key=problem.objective.rank)
        if budget.spent >= until or budget.expired():
            return start


def _pool(outcome: Outcome, order: np.ndarray, budget: Budget) -> np.ndarray:
    """Add the bags of `order` to the outcome. Returns the order without its needless fill."""
    graph = outcome.tree.graph
    order, bags = minimal_triangulation(graph, order)
    outcome.bags.append(bags)
    budget.charge(costs.minimal_triangulation(graph))
    return order


def _anneal(problem: Problem, outcome: Outcome, budget: Budget) -> None:
    """Anneal the outcome's tree, whole or in a window, if the run is long enough for one sweep."""
    graph, objective, run = problem.graph, problem.objective, outcome.run
    start, d = outcome.tree, int(outcome.tree.sizes.max())
    size = int(min(graph.n, run.recipe.window * (d + 1) + _WINDOW_MARGIN, MAX_ANNEALED_NODES))
    steps = min(run.recipe.sweeps * size, run.limit, budget.steps_in_time())
    if steps < size:
        return
    splice: Callable[[np.ndarray], np.ndarray] = np.asarray
    if size == graph.n:
        inner = eliminate(graph, start.rerooted(run.rng.integers(graph.n, size=1)))
    elif size > d + 1 and budget.has_time_for(costs.window(graph, graph) + size * d):
        window = widest_window(objective, start, size, run.rng)
        objective = objective.on(window.nodes)
        inner = eliminate(window.graph, np.arange(size))
        splice = window.splice
        budget.charge(costs.window(graph, window.graph))
    else:
        return

    if run.recipe.regrouping_heat and _REGROUPED_SHARE * steps > costs.regrouping(inner.graph, cliques=size):
        values = objective.values(size)
        order = regrouped(inner, values, run.recipe.regrouping_heat, _REGROUPED_SHARE * steps, run.rng, budget)
        inner = eliminate(inner.graph, order)
        steps *= 1 - _REGROUPED_SHARE
    annealer = toolkit_of(objective).annealer(objective, inner, run.rng)
    pooled_at = _POOLED_AFTER
    interval = _ANNEALED_PER_POOLED_STEP * costs.minimal_triangulation(graph) / steps
    for done in annealer.cool(run.recipe.cooling, steps, budget):
        if run.pooled and (done >= pooled_at + interval or done == 1):
            _pool(outcome, splice(annealer.current_order()), budget)
            pooled_at = done
    outcome.tree = min(eliminate(graph, splice(annealer.best_order())), start, key=problem.objective.rank)
    budget.charge(_SCORINGS_PER_RUN * costs.scoring(graph))
