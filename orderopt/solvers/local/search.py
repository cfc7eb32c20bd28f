"""The local search: runs from fresh seeds and from the best order, whose bags are pooled and recombined."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from orderopt.ordering.criterion import ranking_key
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.ordering.objectives.interface import Key
from orderopt.solvers.budget import Budget
from orderopt.solvers.local.annealing import anneal
from orderopt.solvers.local.pool import BagPool
from orderopt.solvers.local.recipes import BEST, Recipe, Tuning
from orderopt.solvers.local.triangulation import minimal_cost, minimal_triangulation
from orderopt.solvers.local.window import widest_window
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.seeds.seeders import SEEDERS

MAX_ANNEALED_NODES = 6000
_MAX_POOLED_NODES = 1500
_WORTH_ANNEALING = 1.1
"""Beyond the pool's reach, annealing seldom takes more than this off a seed's d, and seeds get more of the work."""
_UNPOOLED_FRESH_SHARE = 0.6
_REPEATABLE_LANES = 4
_THREADED_STEPS = 3_000_000
_FIRST_RUN_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Outcome:
    order: np.ndarray
    bags: np.ndarray | None
    steps: int
    key: Key
    """The ranking key of the order."""


def run_recipe(
    problem: Problem,
    best: EliminationTree,
    recipe: Recipe,
    limit: float,
    rng: np.random.Generator,
    budget: Budget,
) -> Outcome:
    """One run of at most about `limit` annealing steps. It changes nothing, so runs can share threads."""
    graph = problem.graph
    start = best if recipe.start == BEST else _fresh_start(best, recipe, limit, rng, budget)
    order, d = start.order, int(start.sizes.max())
    size = int(min(graph.n, recipe.window * (d + 1) + 16, MAX_ANNEALED_NODES))
    hopeless = graph.n > _MAX_POOLED_NODES and d > _WORTH_ANNEALING * best.sizes.max()
    steps = 0 if hopeless else min(recipe.sweeps * size, limit)
    budget.charge(4_000 + 6 * graph.n + graph.edge_count // 2)
    if size == graph.n and steps >= size:
        rerooted = eliminate(graph, start.rerooted(rng.integers(graph.n, size=1)))
        order = anneal(problem, rerooted, recipe.cooling, steps, rng, budget)
    elif steps >= size > d + 1 and budget.has_time_for(10 * graph.n + size * d):
        window = widest_window(start, size, rng)
        budget.charge(20_000 + 10 * graph.n + graph.edge_count + 2 * window.graph.edge_count)
        inner = eliminate(window.graph, np.arange(size))
        order = window.splice(anneal(problem, inner, recipe.cooling, steps, rng, budget))
    bags = None
    if graph.n <= _MAX_POOLED_NODES and not budget.expired():
        order, bags = minimal_triangulation(graph, order)
        budget.charge(minimal_cost(graph))
    return Outcome(order, bags, budget.spent, problem.objective.rank(eliminate(graph, order)))


def _fresh_start(
    best: EliminationTree, recipe: Recipe, limit: float, rng: np.random.Generator, budget: Budget
) -> EliminationTree:
    """Without a pool, a seed helps only by winning, so as much goes into choosing it as into annealing it."""
    graph = best.graph
    allowance = 0 if graph.n <= _MAX_POOLED_NODES else min(limit, recipe.sweeps * graph.n)
    start = eliminate(graph, SEEDERS[recipe.start](best, rng, budget))
    while budget.spent < allowance and not budget.expired():
        rival = eliminate(graph, SEEDERS[recipe.start](best, rng, budget))
        start = min(start, rival, key=lambda tree: ranking_key(tree.sizes))
        budget.charge(4 * graph.n)
    return start


class LocalSearch:
    def __init__(self, solution: Solution, rng: np.random.Generator, tuning: Tuning | None = None) -> None:
        self.solution, self.rng, self._tuning = solution, rng, tuning or Tuning()
        graph = solution.problem.graph
        if graph.n > _MAX_POOLED_NODES:
            self._tuning = replace(self._tuning, fresh_share=max(self._tuning.fresh_share, _UNPOOLED_FRESH_SHARE))
        self._pool = BagPool(graph) if graph.n <= _MAX_POOLED_NODES and self._tuning.recombine else None
        self._untried = list(self._tuning.seeds)
        self._best_by_seed: dict[str, Key] = {}
        self._spent_by_seed = dict.fromkeys(self._tuning.seeds, 0)
        self._spent = self._recombine_at = 0

    def run_round(self, budget: Budget) -> None:
        """Draw recipes for the workers, and run them."""
        lanes = _REPEATABLE_LANES if budget.repeatable else budget.jobs
        # joblib looks for finished work every 10 ms, so a threaded round must last much longer.
        threaded = budget.jobs > 1 and not budget.repeatable and not self._untried
        runs = lanes * (1 + threaded * int(min(_THREADED_STEPS, self._spent / 8) // self._typical_steps()))
        self.run([self._draw() for _ in range(runs)], budget)

    def try_seeds(self, budget: Budget) -> None:
        """One order from each kind of seed."""
        while self._untried and not budget.exhausted():
            self.run_round(budget)

    def _typical_steps(self) -> float:
        graph = self.solution.problem.graph
        return min(self._limit(), self._tuning.sweeps * graph.n) + 20_000 + 20 * graph.edge_count

    def _limit(self) -> float:
        """Runs start short and lengthen, so that a good order is at hand at any time."""
        return _FIRST_RUN_STEPS + self._spent / 10

    def _draw(self) -> Recipe:
        d, tuning = self.solution.width.d, self._tuning
        if self._untried:
            return replace(tuning.draw(self._untried.pop(0), d, self.rng), sweeps=0)
        fresh_due = tuning.fresh_share * (self._spent + 1) / (sum(self._spent_by_seed.values()) + 1)
        # The chance of a fresh seed rises steeply as their share of the work falls behind.
        if tuning.sweeps and self.rng.random() > tuning.fresh_share * fresh_due**4:
            return tuning.draw(BEST, d, self.rng)
        recipe = tuning.draw(self._draw_seed(), d, self.rng)
        # Where seeds differ more than annealing gains, many raw ones beat a few annealed ones.
        return replace(recipe, sweeps=0) if self.rng.random() < 0.7 else recipe

    def _draw_seed(self) -> str:
        """Favour the kinds that did best, but starve none: a kind that is usually poor may be rarely excellent."""
        if self.rng.random() < 0.5:
            return min(self._spent_by_seed, key=self._weighted_work)
        ranked = sorted(self._spent_by_seed, key=lambda seed: self._best_by_seed.get(seed, ()))
        return ranked[(self.rng.geometric(0.5) - 1) % len(ranked)]

    def _weighted_work(self, seed: str) -> float:
        """Without a pool, a poor seed gives nothing to recombine, so its work counts for more."""
        key = self._best_by_seed.get(seed, self.solution.key)
        handicap = 1.0 if self._pool else ((key[0] + 1) / (self.solution.key[0] + 1)) ** 4
        return self._spent_by_seed[seed] * handicap

    def run(self, recipes: Sequence[Recipe], budget: Budget) -> list[Outcome | None]:
        """Run the recipes side by side, and take in the results in sequence. A run that had no time gives None."""
        solution = self.solution
        limit = min(self._limit(), budget.steps_left() / len(recipes))
        calls = [
            (solution.problem, solution.tree, recipe, limit, rng, budget.for_worker())
            for recipe, rng in zip(recipes, self.rng.spawn(len(recipes)), strict=True)
        ]
        outcomes = _in_threads(calls, budget.jobs)
        for recipe, outcome in zip(recipes, outcomes, strict=True):
            if outcome:
                self._take(recipe, outcome, budget)
        self._recombine(budget)
        budget.report(solution.status())
        return outcomes

    def _take(self, recipe: Recipe, outcome: Outcome, budget: Budget) -> None:
        key = outcome.key
        if key <= self.solution.key:
            self.solution.offer(outcome.order)
        self._spent += outcome.steps
        budget.charge(outcome.steps)
        if recipe.start != BEST:
            self._spent_by_seed[recipe.start] = self._spent_by_seed.get(recipe.start, 0) + outcome.steps
            self._best_by_seed[recipe.start] = min(key, self._best_by_seed.get(recipe.start, key))
        if self._pool and outcome.bags is not None:
            d = self.solution.width.d if self.solution.problem.objective.width_first else len(outcome.order)
            if not self._pool.add(outcome.bags, d):
                self._pool.clear()

    def _recombine(self, budget: Budget) -> None:
        if self._pool is None or self._spent < self._recombine_at or budget.expired():
            return
        problem = self.solution.problem
        order = self._pool.best_order(
            problem.objective.size_costs(problem.graph.n, self.solution.width.d, problem.graph.n)
        )
        if order is not None:
            self.solution.offer(order)
        cost = 50 * problem.graph.n + self._pool.rule_count
        budget.charge(cost)
        self._recombine_at = self._spent + 8 * cost


def _run_in_time(
    problem: Problem,
    best: EliminationTree,
    recipe: Recipe,
    limit: float,
    rng: np.random.Generator,
    budget: Budget,
) -> Outcome | None:
    return None if budget.expired() else run_recipe(problem, best, recipe, limit, rng, budget)


def _in_threads(calls: Sequence[tuple], jobs: int) -> list[Outcome | None]:
    """The kernels release the interpreter lock, so threads use every core and share one compiled copy."""
    if jobs == 1:
        return [_run_in_time(*arguments) for arguments in calls]
    return Parallel(jobs, backend="threading", batch_size=1)(delayed(_run_in_time)(*arguments) for arguments in calls)
