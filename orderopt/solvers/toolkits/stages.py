"""The steps of the pipeline that depend on the objective: reductions and bounds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from orderopt.core.ordering.criterion import Width
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.core.ordering.tables import log_table_size, table_size
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.prepare.reduction import Reduction, reduce_for_tables, reduce_graph, reduce_roughly
from orderopt.solvers.problem import Problem, Solution, Start
from orderopt.solvers.proof.contraction import contract
from orderopt.solvers.proof.tables import least_table_of_width, quick_bound
from orderopt.solvers.trees.annealing import MAX_ANNEALED_NODES, Cooling, WidthAnnealer
from orderopt.support.budget import Budget

# The constants here are judgements, not tuned.
FEWEST_EXPLORED_NODES = 100
"""A smaller graph anneals well as it is, and its time is better kept for a proof."""
_POLISH = Cooling(steepness=0.7, hot=1e-3, cold=1e-5)
_POLISH_STEPS = 200_000
"""A hundredth of a second, so cold that it moves only the sizes well below d."""
_RECONTRACTED_AFTER = 10
"""The core may give a better bound than the graph did, if more than one node in this many was removed."""
_TABLE_BOUND_SHARE = 0.05


class Stages(ABC):
    """They improve `solution`, which is of the whole graph, by working on the prefix's pieces."""

    passes: ClassVar[int]
    closing_passes: ClassVar[int]
    """Over the graph: those that a search needs the time for, and those that come after it."""

    def __init__(self, solution: Solution, prefix: Prefix, rng: np.random.Generator) -> None:
        self.solution, self.prefix, self.rng = solution, prefix, rng
        self.pieces = prefix.pieces

    @abstractmethod
    def open(self, starts: Sequence[Start], budget: Budget) -> list[np.ndarray]:
        """Do what takes next to no time. Returns the orders of the pieces to search from, or none if that is all."""

    @abstractmethod
    def reduce(self, budget: Budget) -> Reduction: ...

    @abstractmethod
    def bounded(self, core: Problem, budget: Budget) -> Problem:
        """With the bound that its solver starts from."""

    @abstractmethod
    def close(self, reduction: Reduction, found: Solution | None, budget: Budget) -> None:
        """Carry back what was found on the core, if there was one."""

    def _of_pieces(self, starts: Sequence[Start]) -> list[np.ndarray]:
        return [self.prefix.restrict(start.order if isinstance(start, EliminationTree) else start) for start in starts]


class WidthStages(Stages):
    passes, closing_passes = 5, 1

    def open(self, starts: Sequence[Start], budget: Budget) -> list[np.ndarray]:
        is_settled = not self.pieces.n or (self.solution.proved and self.solution.width.d <= 1)
        return [] if is_settled else self._of_pieces(starts)

    def reduce(self, budget: Budget) -> Reduction:
        # The seed is fixed, so that a stored study gets the same core in every run.
        lower_d = contract(self.pieces, np.random.default_rng(0)).bound
        self.solution.raise_bound(Width(lower_d, 1))
        return reduce_graph(self.pieces, lower_d if self.solution.problem.objective.width_first else 0, budget)

    def bounded(self, core: Problem, budget: Budget) -> Problem:
        if self.pieces.n - core.graph.n <= self.pieces.n // _RECONTRACTED_AFTER or budget.expired():
            return core
        return replace(core, lower=max(core.lower, Width(contract(core.graph, self.rng).bound, 1)))

    def close(self, reduction: Reduction, found: Solution | None, budget: Budget) -> None:
        order = reduction.lift(found.order) if found else reduction.removed
        if reduction.added_fill and self.pieces.n <= MAX_ANNEALED_NODES:
            # The reductions kept d and K, but may have cost something in the smaller sizes.
            annealer = WidthAnnealer(LeastWidth(), eliminate(self.pieces, order), self.rng)
            order = annealer.run(_POLISH, _POLISH_STEPS, budget)
        self.solution.offer(self.prefix.lift(order))


class TableStages(Stages):
    """They bound the size only if the problem has a `least_size`. Every variable must then have two values or more."""

    passes, closing_passes = 8, 2

    @property
    def _values(self) -> np.ndarray:
        return self.solution.problem.values

    def open(self, starts: Sequence[Start], budget: Budget) -> list[np.ndarray]:
        solution = self.solution
        is_settled = not self.pieces.n or solution.tree.sizes.sum() == solution.problem.graph.edge_count
        if solution.least_size and is_settled:
            solution.raise_least_size(table_size(solution.tree, self._values))
        elif solution.least_size:
            solution.raise_least_size(least_table_of_width(self._values, solution.lower.d))
        if is_settled or budget.expired():
            return []
        # On a large graph the other starts would take long to score, and are seldom of use.
        return self._of_pieces(starts if self.pieces.n <= MAX_ANNEALED_NODES else [solution.tree])

    def reduce(self, budget: Budget) -> Reduction:
        return reduce_for_tables(self.pieces, budget)

    def bounded(self, core: Problem, budget: Budget) -> Problem:
        if not core.least_size:
            return core
        quick = quick_bound(core.graph, core.values, self.rng, budget.part(_TABLE_BOUND_SHARE))
        return replace(core, least_size=max(quick, least_table_of_width(core.values, core.lower.d)))

    def close(self, reduction: Reduction, found: Solution | None, budget: Budget) -> None:
        solution, prefix = self.solution, self.prefix
        lifted = eliminate(self.pieces, reduction.lift(found.order) if found else reduction.removed)
        solution.offer_tree(
            eliminate(solution.problem.graph, prefix.lift(lifted.order)) if len(prefix.first) else lifted
        )
        if solution.least_size:
            values = self._values[prefix.originals]
            of_prefix = table_size(solution.tree, self._values, prefix.first)
            of_removed = table_size(lifted, values, reduction.removed) - reduction.covering_size(values)
            solution.raise_least_size(of_prefix + of_removed + ((found and found.least_size) or 0))


class RoughTableStages(TableStages):
    """The core loses its small tables too, and so anneals far better. Only the order is of use, and no bound holds."""

    def open(self, starts: Sequence[Start], budget: Budget) -> list[np.ndarray]:
        is_worthwhile = self.pieces.n >= FEWEST_EXPLORED_NODES and not budget.exhausted()
        return super().open([self.solution.tree], budget) if is_worthwhile else []

    def reduce(self, budget: Budget) -> Reduction:
        log_limit = log_table_size(self.solution.tree, self._values) - math.log(self.pieces.n)
        return reduce_roughly(self.pieces, self._values[self.prefix.originals], log_limit, budget)
