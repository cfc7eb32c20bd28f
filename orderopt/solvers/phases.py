"""How an objective is searched for on the graph alone: on (d, K) first, and then on its own costs."""

import math
from dataclasses import replace

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import NO_WIDTH, Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.core.ordering.objectives.size import NarrowTables, SmallestTables
from orderopt.solvers.methods import METHODS, exploring
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Solution, Study
from orderopt.solvers.table_pipeline import explore, prove_settled, settle, solve_tables
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.settings.search import SearchOptions

_WIDTH_SHARE = 0.2
"""The most that (d, K) gets before another objective. Not tuned: a start and the bounds need little."""
_EXPLORING_SHARE = 0.65
"""Of what is left then, for the table size on a roughly reduced graph. Not tuned."""
_SETTLING_SHARE = 0.1
"""For the whole graph, after a search that left out the variables of one value. Not tuned."""
_TIE_BREAK_SHARE = 0.25
_TIE_BREAK_STEPS_PER_NODE = 40_000
_MOST_TIE_BREAK_STEPS = 2 * STEPS_PER_SECOND
"""What ties in (d, K) get for the table size: that share of a budget, and with none, these steps. Not tuned."""
_NARROW_STEPS = STEPS_PER_SECOND
_NARROW_STEPS_PER_NODE = 10_000
"""The most for `narrow_order` and `small_table_order` with no deadline.
Not tuned: about a second, and a few runs on a large graph."""


class GraphSearch:
    """The phases of one search, which pool their bounds and notes. Every start must begin with the prefix."""

    def __init__(self, graph: Graph, options: SearchOptions, prefix: Prefix) -> None:
        self.options = options
        self.prefix = prefix
        self.rng = np.random.default_rng(options.seed)
        self.lower = NO_WIDTH
        self.least_size: int | None = None
        """No order has a smaller table size. None unless that was the objective."""
        self.notes: list[str] = []
        self._problem = Problem(graph, memory_mb=options.memory, study=Study(options.storage, options.study))

    def run(self, objective: Objective, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The best order found."""
        if objective.width_first:
            return self.narrowest(starts, budget)
        if isinstance(objective, SmallestTables):
            is_varied = objective.cardinalities.min() > 1
            return (self._smallest if is_varied else self._smallest_with_constants)(objective, starts, budget)
        options = self.options
        narrowest = self.opening(starts, budget)
        # The block search proves only (d, K), so the methods that rest on it leave the rest to the local search.
        method = options.method if options.method in ("greedy", "optuna", "cpsat") else "local"
        return self._solve(method, self._problem_of(objective), [narrowest, *starts], budget)

    def narrowest(self, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The best order by (d, K)."""
        return self._solve(self.options.method, self._problem, starts, budget)

    def opening(self, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """A short search on (d, K), which gives the other objectives a start, and the bounds."""
        return self.narrowest(starts, replace(budget.part(_WIDTH_SHARE), until_stalled=True))

    def narrowest_with_small_tables(
        self, cardinalities: np.ndarray, starts: list[EliminationTree], budget: Budget
    ) -> EliminationTree:
        """The best order by (d, K), and of those the one with the least table size."""
        narrowest = self.narrowest(starts, budget.part(1 - _TIE_BREAK_SHARE))
        objective = NarrowTables(cardinalities=cardinalities, d=width_of(narrowest.sizes).d)
        problem = replace(self._problem, objective=objective)
        steps = _TIE_BREAK_STEPS_PER_NODE * problem.graph.n
        rest = budget.part(steps=min(steps, _MOST_TIE_BREAK_STEPS) if budget.until_stalled else math.inf)
        rest.until_stalled = True
        has_constants = cardinalities.min() == 1
        searched = rest.part(1 - _SETTLING_SHARE * has_constants)
        solver = METHODS["greedy" if self.options.method == "greedy" else "local"]
        solution = solve_tables(solver, problem, self.prefix, searched, [narrowest, *starts], self.rng)
        if has_constants:
            settle(solution, self.prefix, rest, self.rng)
        return solution.tree

    def _smallest(self, objective: SmallestTables, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The least table size, where every variable has two values or more."""
        starts = [self.opening(starts, budget), *starts]
        problem = replace(self._problem_of(objective), lower=self.lower)
        if self.options.method != "greedy":
            starts.insert(0, explore(exploring, problem, self.prefix, budget.part(_EXPLORING_SHARE), starts, self.rng))
        solution = solve_tables(METHODS[self.options.method], problem, self.prefix, budget, starts, self.rng)
        self.least_size = solution.least_size
        self._take_notes(solution.notes)
        return solution.tree

    def _smallest_with_constants(
        self, objective: SmallestTables, starts: list[EliminationTree], budget: Budget
    ) -> EliminationTree:
        """Search without the variables of one value, put those first, and then settle the whole."""
        graph, is_varied = self._problem.graph, objective.cardinalities > 1
        varied, least = np.flatnonzero(is_varied), 1

        def restricted(order: np.ndarray) -> np.ndarray:
            return np.searchsorted(varied, order[is_varied[order]])

        if len(varied):
            rest = graph.subgraph(varied)
            search = GraphSearch(rest, self.options, Prefix(rest, restricted(self.prefix.first)))
            trees = [eliminate(rest, restricted(start.order)) for start in starts]
            found = search.run(objective.on(varied), trees, budget.part(1 - _SETTLING_SHARE))
            order = np.concatenate([np.flatnonzero(~is_varied), varied[found.order]])
            starts = [eliminate(graph, self.prefix.constrain(order)), *starts]
            self.lower, least = Width(search.lower.d, 1), search.least_size or 1
            self._take_notes(search.notes)
        solution = Solution(replace(self._problem, objective=objective, least_size=least), starts)
        settle(solution, self.prefix, budget.part(0.5), self.rng)
        if self.options.method in ("auto", "exact", "cpsat"):
            prove_settled(solution, self.prefix, budget)
        self.least_size = solution.least_size
        self._take_notes(solution.notes)
        return solution.tree

    def _problem_of(self, objective: Objective) -> Problem:
        options = self.options
        study = Study(options.storage, options.study and f"{options.study}-{options.objective}")
        return replace(self._problem, objective=objective, study=study)

    def _take_notes(self, notes: list[str]) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _solve(self, method: str, problem: Problem, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        solution = solve(METHODS[method], problem, self.prefix, budget, starts, self.rng)
        self.lower = max(self.lower, solution.lower)
        self._take_notes(solution.notes)
        return solution.tree


def _side_budget(graph: Graph, budget: Budget) -> Budget:
    return replace(budget.part(untimed_steps=_NARROW_STEPS + _NARROW_STEPS_PER_NODE * graph.n), until_stalled=True)


def narrow_order(graph: Graph, seed: int, budget: Budget) -> np.ndarray:
    """A sampling order with a low (d, K), for a job whose time goes mainly to something else."""
    prefix = Prefix(graph, first=np.zeros(0, np.int64))
    rng = np.random.default_rng(seed)
    return solve(METHODS["local"], Problem(graph), prefix, _side_budget(graph, budget), [np.arange(graph.n)], rng).order


def small_table_order(graph: Graph, cardinalities: np.ndarray, seed: int, budget: Budget) -> np.ndarray:
    """The same for a low table size, given each node's number of values."""
    if not graph.n:
        return np.zeros(0, np.int64)
    search = GraphSearch(graph, SearchOptions(method="local", seed=seed), Prefix(graph, first=np.zeros(0, np.int64)))
    objective = SmallestTables(cardinalities=np.asarray(cardinalities, np.int64))
    return search.run(objective, [eliminate(graph, np.arange(graph.n))], _side_budget(graph, budget)).order
