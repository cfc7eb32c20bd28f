"""How an objective is searched for on the graph alone: on (d, K) first, and then on its own costs."""

import math
from dataclasses import replace

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import NO_WIDTH, Width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives.interface import Objective
from orderopt.core.ordering.objectives.size import NarrowTables
from orderopt.solvers import costs
from orderopt.solvers.methods import METHODS, exploring
from orderopt.solvers.pipeline import solve
from orderopt.solvers.prepare.prefix import NO_NODES, Prefix
from orderopt.solvers.problem import Problem, Solution, Study
from orderopt.solvers.proof.tables import table_prover
from orderopt.solvers.toolkits import toolkit_of
from orderopt.solvers.toolkits.first_orders import LARGE_NODES, offer_first_orders
from orderopt.solvers.trees.annealing import MAX_ANNEALED_NODES, Cooling
from orderopt.solvers.trees.table_annealing import TableAnnealer
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.settings.search import SearchOptions

_WIDTH_SHARE = 0.2
"""The most that (d, K) gets before another objective. Not tuned: a start and the bounds need little."""
_EXPLORING_SHARE = 0.65
"""Of what is left then, for the table size on a roughly reduced graph. Not tuned."""
_SETTLING_SHARE = 0.1
"""For the whole graph, after a search that left out the variables of one value. Not tuned."""
_SETTLING_RUNS, _SETTLING_SWEEPS = 12, 1500
_LEAST_SETTLING_HEAT, _MOST_SETTLING_HEAT, _SETTLING_RANGE = 1e-3, 1.0, 30
"""Its runs begin between those temperatures, and cool by this factor. Not tuned."""
_MAX_SETTLED_BY_PROOF = 20
_SETTLING_PROOF_STEPS = 2 * STEPS_PER_SECOND
"""The nodes outside the prefix, and the steps, up to which a proof is tried on the whole graph. Not tuned."""
_TIE_BREAK_SHARE = 0.25
_TIE_BREAK_STEPS_PER_NODE = 40_000
_MOST_TIE_BREAK_STEPS = 2 * STEPS_PER_SECOND
"""What ties in (d, K) get for the table size: that share of a budget, and with none, these steps. Not tuned."""


class GraphSearch:
    """The phases of one search, which pool their bounds and notes. Every start must begin with the prefix."""

    def __init__(self, graph: Graph, options: SearchOptions, first: np.ndarray = NO_NODES) -> None:
        self.options = options
        self.prefix = Prefix(graph, first)
        self.rng = np.random.default_rng(options.seed)
        self.lower = NO_WIDTH
        self.least_size: int | None = None
        """No order has a smaller table size. None unless that was the objective."""
        self.notes: list[str] = []
        self._is_seeded = False
        self._problem = Problem(graph, memory_mb=options.memory, study=Study(options.storage, options.study))

    def run(self, objective: Objective, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The best order found."""
        if objective.width_first:
            return self.narrowest(starts, budget)
        options, graph = self.options, self._problem.graph
        if objective.values(graph.n).min() == 1:
            return self._with_constants(objective, starts, budget)
        starts = self.seeded(objective, starts, budget)
        starts = [self.opening(starts, budget), *starts]
        if (rough := toolkit_of(objective).exploring_stages) and options.method != "greedy":
            share = budget.part(_EXPLORING_SHARE)
            explored = solve(exploring, Problem(graph, objective), self.prefix, share, starts, self.rng, rough)
            starts.insert(0, explored.tree)
        problem = replace(
            self._problem,
            objective=objective,
            lower=self.lower,
            least_size=1 if objective.has_tables else None,
            study=Study(options.storage, options.study and f"{options.study}-{options.objective}"),
        )
        # Without a prover, the methods that rest on one leave the search to the local one.
        lacks_prover = options.method in ("auto", "exact") and not problem.is_provable
        return self._solve("local" if lacks_prover else options.method, problem, starts, budget)

    def narrowest(self, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """The best order by (d, K)."""
        starts = self.seeded(self._problem.objective, starts, budget)
        return self._solve(self.options.method, replace(self._problem, lower=self.lower), starts, budget)

    def seeded(self, objective: Objective, starts: list[EliminationTree], budget: Budget) -> list[EliminationTree]:
        """On a large graph, the first call gives only the best of the starts and of its first orders."""
        if self._is_seeded or self._problem.graph.n <= LARGE_NODES:
            return starts
        self._is_seeded, solution = True, Solution(replace(self._problem, objective=objective), starts)
        offer_first_orders(solution, self.prefix, self.rng, budget)
        return [self._take(solution)]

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
        solution = solve(solver, problem, self.prefix, searched, [narrowest, *starts], self.rng)
        if has_constants:
            self._settle(solution, rest)
        return solution.tree

    def _with_constants(self, objective: Objective, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        """Search without the variables of one value, put those first, and then settle the whole."""
        graph, first = self._problem.graph, self.prefix.first
        is_varied = objective.values(graph.n) > 1
        varied, least = np.flatnonzero(is_varied), 1

        def restricted(order: np.ndarray) -> np.ndarray:
            return np.searchsorted(varied, order[is_varied[order]])

        if len(varied):
            rest = graph.subgraph(varied)
            search = GraphSearch(rest, self.options, restricted(first))
            search.notes = self.notes
            trees = [eliminate(rest, restricted(start.order)) for start in starts]
            found = search.run(objective.on(varied), trees, budget.part(1 - _SETTLING_SHARE))
            order = np.concatenate([np.flatnonzero(~is_varied), varied[found.order]])
            starts = [eliminate(graph, self.prefix.constrain(order)), *starts]
            self.lower, least = Width(search.lower.d, 1), search.least_size or 1
        solution = Solution(replace(self._problem, objective=objective, least_size=least), starts)
        self._settle(solution, budget.part(0.5))
        if self.options.method in ("auto", "exact", "cpsat") and graph.n - len(first) <= _MAX_SETTLED_BY_PROOF:
            table_prover(solution, held=len(first)).run(budget.part(steps=_SETTLING_PROOF_STEPS))
        return self._take(solution)

    def _settle(self, solution: Solution, budget: Budget) -> None:
        """Improve the order on the whole graph, as it must be where a variable has one value.

        Such a variable adds no entries, but it decides which cliques are maximal. More fill may then be smaller, which
        reductions, rerooting and the pool all overlook.
        """
        graph, prefix, rng = solution.problem.graph, self.prefix, self.rng
        if graph.n > MAX_ANNEALED_NODES:
            return
        if not budget.exhausted() and budget.spend(costs.minimal_triangulation(graph)):
            solution.offer(prefix.constrain(minimal_triangulation(graph, solution.order)[0]))
        for run in range(_SETTLING_RUNS):
            steps = min(_SETTLING_SWEEPS * graph.n, budget.steps_in_reach() / (_SETTLING_RUNS - run))
            if solution.size_is_proved or budget.exhausted():
                return
            hot = math.exp(rng.uniform(math.log(_LEAST_SETTLING_HEAT), math.log(_MOST_SETTLING_HEAT)))
            cooling = Cooling(steepness=math.inf, hot=hot, cold=hot / _SETTLING_RANGE)
            annealer = TableAnnealer(solution.problem.objective, solution.tree, rng, held=len(prefix.first))
            solution.offer(prefix.constrain(annealer.run(cooling, steps, budget)))

    def _solve(self, method: str, problem: Problem, starts: list[EliminationTree], budget: Budget) -> EliminationTree:
        return self._take(solve(METHODS[method], problem, self.prefix, budget, starts, self.rng))

    def _take(self, solution: Solution) -> EliminationTree:
        self.lower, self.least_size = max(self.lower, solution.lower), solution.least_size
        self.notes += [note for note in solution.notes if note not in self.notes]
        return solution.tree
