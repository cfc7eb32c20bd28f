"""How an objective is searched for on the graph alone: on (d, K) first, and then on its own costs."""

from dataclasses import replace

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.criterion import NO_WIDTH
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.ordering.objectives.interface import Objective
from orderopt.ordering.tables import table_size
from orderopt.solvers.methods import METHODS
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.problem import Problem, Study
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.settings.search import SearchOptions

_WIDTH_SHARE = 0.2
"""The most that (d, K) gets before another objective. Not tuned: a start and the bounds need little."""
_NARROW_STEPS = STEPS_PER_SECOND
_NARROW_STEPS_PER_NODE = 10_000
"""The most for `narrow_order` with no deadline. Not tuned: about a second, and a few runs on a large graph."""


class GraphSearch:
    """The phases of one search, which pool their bounds and notes. Every start must begin with the prefix."""

    def __init__(self, graph: Graph, options: SearchOptions, prefix: Prefix) -> None:
        self.options = options
        self.prefix = prefix
        self.rng = np.random.default_rng(options.seed)
        self.lower = NO_WIDTH
        self.notes: list[str] = []
        self._problem = Problem(graph, memory_mb=options.memory, study=Study(options.storage, options.study))

    def run(self, objective: Objective, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The best order found."""
        if objective.width_first:
            return self.narrowest(starts, budget)
        options = self.options
        narrowest = self.opening(starts, budget)
        # The block search proves only (d, K), so the methods that rest on it leave the rest to the local search.
        method = options.method if options.method in ("greedy", "optuna", "cpsat") else "local"
        study = Study(options.storage, options.study and f"{options.study}-{options.objective}")
        problem = replace(self._problem, objective=objective, study=study)
        return self._solve(method, problem, [narrowest, *starts], budget)

    def narrowest(self, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The best order by (d, K)."""
        return self._solve(self.options.method, self._problem, starts, budget)

    def opening(self, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """A short search on (d, K), which gives the other objectives a start, and the bounds."""
        return self.narrowest(starts, replace(budget.part(_WIDTH_SHARE), until_stalled=True))

    def _solve(self, method: str, problem: Problem, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        solution = solve(METHODS[method], problem, self.prefix, budget, starts, self.rng)
        self.lower = max(self.lower, solution.lower)
        self.notes += [note for note in solution.notes if note not in self.notes]
        return solution.tree


def narrow_order(graph: Graph, seed: int, budget: Budget) -> np.ndarray:
    """A sampling order with a low (d, K), for a job whose time goes mainly to something else."""
    part = replace(budget.part(untimed_steps=_NARROW_STEPS + _NARROW_STEPS_PER_NODE * graph.n), until_stalled=True)
    prefix = Prefix(graph, first=np.zeros(0, np.int64))
    rng = np.random.default_rng(seed)
    return solve(METHODS["local"], Problem(graph), prefix, part, [np.arange(graph.n)], rng).order


def small_table_order(graph: Graph, cardinalities: np.ndarray, seed: int, budget: Budget) -> np.ndarray:
    """The same for a low table size, given each node's number of values."""
    weighted = greedy_order(graph, FILL, 0, np.random.default_rng(seed), budget.part(0.5), cardinalities)
    orders = [narrow_order(graph, seed, budget), weighted]
    return min(orders, key=lambda order: table_size(eliminate(graph, order), cardinalities))
