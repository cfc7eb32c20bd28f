"""A model of spins at one β after another: exactly where its tables fit, and otherwise approximately."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import Conditional, TableConditional
from orderopt.core.graph import Graph
from orderopt.core.model import UnderEvidence
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.deriving.approximation import approximate
from orderopt.deriving.derivation import BUILDING_OVERRUN
from orderopt.deriving.gauge import Gauge
from orderopt.deriving.least import closing_seconds
from orderopt.deriving.lowest import NO_STATE, LowState, freeze, lowest_state
from orderopt.deriving.lowest.ties import lowest_bits
from orderopt.deriving.measuring import drawn_averages
from orderopt.deriving.orders import candidate_orders
from orderopt.deriving.point import FreePoint, with_averages
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.exact.averages import SweptAverages
from orderopt.exact.plan import Plan
from orderopt.exact.spins import spin_plan, table_entries, tables_fit
from orderopt.exact.sweeps import heaviest_state, seconds_needed
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.errors import TooWideError
from orderopt.support.settings.deriving import DeriveOptions

_TRIFLING_ENTRIES = 2**16
"""Derived: tables this small are filled in milliseconds, and a search for a better order takes a second."""
_QUICKLY_ORDERED = 2**12
"""Spins and edges. Not tuned: on a larger graph, a greedy order that proves too wide would waste time."""
_TRIFLING_SECONDS = 0.02
"""A plan that is predicted to take longer leaves the lowest state of spins to the far quicker kernels. Not tuned."""
FIRST_SWEEP_SHARE = 0.3
"""Of the predicted time, what log Z alone takes at the very least. A rough figure, on the low side."""
_LOWEST_SHARE = 0.15
_AVERAGES_SHARE = 0.8
"""Of the time left. Not tuned: if the exact averages of spins are not done by then, the rest still allows draws."""
_SPARE_SECONDS = 0.1
"""Sweeps may take this long however little time is left. Derived: a fifth of the overrun that is allowed."""


class SpinRun:
    """What one β finds out serves the next: the orders, the plan and the lowest state."""

    def __init__(
        self, parts: UnderEvidence, order: np.ndarray | None, options: DeriveOptions, held_total: int | None
    ) -> None:
        """`order` is of the free spins, and `held_total` is Σ x over the others, if there is a magnetisation."""
        assert parts.rest.spins
        self._parts = parts
        self._ising = parts.rest.spins
        self._order = order
        self._options = options
        self._held_total = held_total
        self._plan: Plan | None = None
        self._trees = {"given": eliminate(self._ising.graph, order)} if order is not None and self._ising.n else {}
        self.lowest = NO_STATE._replace(proved=not self._ising.n)

    def point(self, beta: float, budget: Budget) -> FreePoint:
        return self._frozen(budget) if beta == math.inf else self._warm(beta, budget)

    def _warm(self, beta: float, budget: Budget) -> FreePoint:
        trees = self._orders(beta, budget)
        name = min(trees, key=lambda name: table_entries(trees[name]))
        tree = trees[name]
        least_seconds = seconds_needed(2 * table_entries(tree), steps=FIRST_SWEEP_SHARE * self._ising.n)
        has_time = least_seconds < budget.seconds_left() + 2 * _SPARE_SECONDS
        may_tabulate = self._may_tabulate(tree)
        if may_tabulate and has_time:
            with suppress(OutOfTimeError):
                return self._exact(beta, name, tree.order, budget)
        point, lowest = approximate(
            self._ising,
            beta,
            trees,
            self._options,
            budget,
            held_total=self._held_total or 0,
            lowest=self.lowest,
            narrowest=self._narrowest(),
            may_refuse=not may_tabulate,
        )
        self._keep(lowest)
        return point

    def _exact(self, beta: float, name: str, order: np.ndarray, budget: Budget) -> FreePoint:
        """`OutOfTimeError` only before there is a model. Draws give what the sweeps do not."""
        averages = SweptAverages(self._held_total)
        conditionals, log_z = self._swept(beta, order, averages, budget)
        terms = sum(1 << len(conditional.parents) for conditional in conditionals)
        point = FreePoint(Thermodynamics(beta, exact=True, converged=True, terms=terms, order=name), conditionals)
        if not averages.are_whole:
            rng = np.random.default_rng(self._options.seed)
            point, lowest = drawn_averages(point, log_z, Gauge(self._ising, beta, self._held_total or 0), rng, budget)
            self._keep(lowest)
        return with_averages(point, averages)

    def _swept(
        self, beta: float, order: np.ndarray, averages: SweptAverages, budget: Budget
    ) -> tuple[list[Conditional], float]:
        """The conditionals and log Z, and as many of the `averages` as the time allows."""
        budget.report("eliminating exactly")
        ising = self._ising
        stage = budget.stage(BUILDING_OVERRUN, closing_seconds(ising))
        plan = (beta and self._plan) or spin_plan(ising if beta else ising.scaled(0), order, stage.checkpoint)
        seconds = seconds_needed(plan.entries, len(plan.steps))
        has_time = seconds <= max(_SPARE_SECONDS, _AVERAGES_SHARE * budget.seconds_left())
        summed = averages.sum_up(plan, beta, stage.checkpoint, only_log_z=not has_time)
        stage = budget.stage(BUILDING_OVERRUN, closing_seconds(ising))
        with suppress(OutOfTimeError):
            if beta and seconds < _TRIFLING_SECONDS:
                # A larger plan is made again for each β, since the draws need its memory.
                self._plan = plan
                self._prove_lowest(plan, stage)
            elif not self.lowest.proved:
                self._keep(lowest_state(ising, [], self._narrowest(), self._side_rng(), budget.part(_LOWEST_SHARE)))
            if has_time:
                budget.report("finding the exact averages")
                averages.sweep_down(summed, stage.dispensable(_AVERAGES_SHARE).checkpoint)
        return summed.conditionals(), summed.log_z

    def _frozen(self, budget: Budget) -> FreePoint:
        """Its model is even over the lowest states where the tables fit, and otherwise gives the first one found."""
        report = Thermodynamics(math.inf, exact=True, converged=True, terms=len(self._parts.variables))
        if not self._ising.n:
            return FreePoint(report, [])
        found, even = freeze(self._ising, self._narrowest(), self._side_rng(), budget, self._options.table_memory)
        self._keep(found[0])
        if even:
            return FreePoint(replace(report, terms=sum(len(each.fields) for each in even)), even)
        others = [each for each in found if (each.bits != self.lowest.bits).any()]
        ties = lowest_bits(self._ising, [self.lowest, *others])
        pinned = [TableConditional.pinned(*each) for each in enumerate(self.lowest.bits.tolist())]
        return FreePoint(replace(report, exact=False), pinned, ties=ties)

    def _orders(self, beta: float, budget: Budget) -> dict[str, EliminationTree]:
        if beta and self._ising.n:
            self._trees = self._trees or self._found_orders(budget)
            return self._trees
        # Nothing is coupled, so the tables fit at any width. Only the lowest state gains from a narrow order.
        if not self.lowest.proved:
            with suppress(TooWideError):
                self._trees = self._trees or self._found_orders(budget)
        name, order = ("sequential", np.arange(self._ising.n)) if self._order is None else ("given", self._order)
        return {name: eliminate(Graph.from_edges(self._ising.n, []), order)}

    def _found_orders(self, budget: Budget) -> dict[str, EliminationTree]:
        ising = self._ising
        if ising.n + len(ising.edges) <= _QUICKLY_ORDERED:
            tree = eliminate(ising.graph, greedy_order(ising.graph, FILL, 0, self._side_rng(), budget.part()))
            if table_entries(tree) <= _TRIFLING_ENTRIES and self._may_tabulate(tree):
                return {"found": tree}
        return candidate_orders(ising, self._options.seed, budget)

    def _may_tabulate(self, tree: EliminationTree) -> bool:
        """With a cap on terms, a message's table must keep to it. A table over one spin is one term."""
        widest = 1 << int(tree.sizes.max(initial=0))
        return tables_fit(tree, self._options.table_memory) and widest <= max(2, self._options.max_terms or widest)

    def _narrowest(self) -> EliminationTree | None:
        """Of the orders whose tables fit."""
        fitting = [tree for tree in self._trees.values() if tables_fit(tree, self._options.table_memory)]
        return min(fitting, key=table_entries, default=None)

    def _side_rng(self) -> np.random.Generator:
        """The searches leave the derivation's own random numbers alone."""
        return np.random.default_rng([self._options.seed, 1])

    def _prove_lowest(self, plan: Plan, budget: Budget) -> None:
        if not self.lowest.proved:
            budget.report("finding the lowest state")
            codes, rest = heaviest_state(plan, budget.checkpoint), self._parts.rest
            self._keep(LowState(rest.energy_of(codes) - rest.constant, codes, proved=True))

    def _keep(self, found: LowState) -> None:
        self.lowest = self.lowest.improved_by(found)
