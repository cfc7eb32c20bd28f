"""A model of spins, at one β after another: its conditionals, their measurement, and its lowest state."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.weighted import carry_on
from orderopt.core.words import Polynomial
from orderopt.deriving.approximation import approximate
from orderopt.deriving.clamping import Clamped, pinned
from orderopt.deriving.derivation import BUILDING_OVERRUN, MAX_PROJECTED_SPINS
from orderopt.deriving.discrete.spin_averages import ExactAverages, exact_averages
from orderopt.deriving.exact import exact_conditionals, table_entries, tables_fit
from orderopt.deriving.least import closing_seconds
from orderopt.deriving.lowest import Lowest, lowest_state, seek_lowest
from orderopt.deriving.measuring import drawn_averages
from orderopt.deriving.orders import candidate_orders, uncoupled_tree
from orderopt.deriving.point import Point, Target, bare_report, with_exact
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.exact.sweeps import seconds_needed
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.errors import TooWideError
from orderopt.support.settings.deriving import DeriveOptions

_STEPS_PER_ENTRY = 2
"""For filling exact tables. A rough figure, on the high side."""
_LOWEST_SHARE = 0.15
"""Of the time left after building. Not tuned: that is some 3% of the time of a projected model."""
_EXACT_AVERAGES_SHARE = 0.8
"""Of the time then left. Not tuned: if they are not done by then, the rest still allows draws."""
_SPARE_SECONDS = 0.1
"""Exact averages may take this long however little time is left. Derived: a fifth of the overrun that is allowed."""


class SpinRun:
    def __init__(self, target: Target, order: np.ndarray | None, options: DeriveOptions) -> None:
        """`order` is a sampling order of all the spins, or None to search for one."""
        self._target = replace(target, ising=target.ising.without_zeros())
        self._clamped = Clamped(self._target.ising, target.given, target.constant)
        self._ising = self._clamped.ising
        self._options = options
        self._order = None if order is None else self._clamped.free_order(order)
        self._trees: dict[str, EliminationTree] = {}
        self._lowest: Lowest | None = None
        """Of the free spins, over all the β so far."""
        if not self._ising.n:
            self._lowest = Lowest(energy=0.0, state=np.zeros(0, np.int8), proved=True)
        elif self._order is not None:
            self._trees = {"given": eliminate(self._ising.graph, self._order)}

    def point(self, beta: float, budget: Budget) -> Point:
        if beta == math.inf:
            return self._frozen(budget)
        clamped, orders = self._clamped, self._orders(beta, budget)
        name = min(orders, key=lambda name: table_entries(orders[name]))
        may_tabulate = self._may_tabulate(orders[name])
        messages: Sequence[Polynomial] = ()
        if may_tabulate and (tabulated := self._tabulated(beta, orders[name], budget)):
            conditionals: Sequence[Conditional] = tabulated[0]
            report, marginals = self._exact_figures(beta, conditionals, tabulated[1], budget)
            report = replace(report, order=name)
        else:
            conditionals, messages, report, (down, errors), self._lowest = approximate(
                self._ising,
                beta,
                orders,
                self._options,
                budget,
                held_total=clamped.total,
                lowest=self._lowest,
                narrowest=self._narrowest(),
                may_refuse=not may_tabulate,
            )
            report, marginals = clamped.whole_report(report), self._marginals(np.column_stack([1 - down, down]), errors)
        target = replace(self._target, messages=clamped.whole_messages(messages))
        conditionals = clamped.whole_conditionals(conditionals)
        return Point(self._with_lowest(report), conditionals, self._lowest_bits(), marginals, target)

    def _frozen(self, budget: Budget) -> Point:
        """Its model always gives the lowest state."""
        if not (self._lowest and self._lowest.proved):
            self._keep(
                seek_lowest(self._ising, self._narrowest(), self._side_rng(), budget, self._options.table_memory)
            )
        bits = self._lowest_bits()
        given = dict(enumerate(bits.tolist()))
        report = bare_report(math.inf, exact=False, terms=len(bits), order="")
        return Point(self._with_lowest(report), pinned(given), bits, None, replace(self._target, given=given))

    def _orders(self, beta: float, budget: Budget) -> dict[str, EliminationTree]:
        ising = self._ising
        if not ising.n:
            return {"given": uncoupled_tree(0, None)}
        if beta:
            orders = self._trees = self._trees or candidate_orders(ising, self._options.seed, budget)
        else:
            # Nothing is coupled, so the tables fit at any width. Only the lowest state gains from a narrow order.
            orders = {"sequential" if self._order is None else "given": uncoupled_tree(ising.n, self._order)}
            with suppress(TooWideError):
                self._trees = self._trees or candidate_orders(ising, self._options.seed, budget)
        return orders

    def _may_tabulate(self, tree: EliminationTree) -> bool:
        """With a cap on terms, a message's table must keep to it. A table over one spin is one term."""
        max_terms = self._options.max_terms
        keeps_to_cap = max_terms is None or 1 << int(tree.sizes.max(initial=0)) <= max(2, max_terms)
        return not self._ising.n or (keeps_to_cap and tables_fit(tree, self._options.table_memory))

    def _tabulated(
        self, beta: float, tree: EliminationTree, budget: Budget
    ) -> tuple[Sequence[Conditional], float] | None:
        """The conditionals and log Z, or None if there is no time for them."""
        ising = self._ising
        if not ising.n:
            return [], 0.0
        if ising.n > MAX_PROJECTED_SPINS or budget.has_time_for(_STEPS_PER_ENTRY * table_entries(tree)):
            budget.report("eliminating exactly")
            with suppress(OutOfTimeError):
                checkpoint = budget.stage(BUILDING_OVERRUN, closing_seconds(ising)).checkpoint
                return exact_conditionals(ising.scaled(beta), tree, checkpoint)
        return None

    def _exact_figures(
        self, beta: float, conditionals: Sequence[Conditional], log_z: float, budget: Budget
    ) -> tuple[Thermodynamics, Average]:
        """Draws give only what elimination does not."""
        clamped = self._clamped
        if not (self._lowest and self._lowest.proved):
            self._keep(lowest_state(self._ising, [], self._narrowest(), self._side_rng(), budget.part(_LOWEST_SHARE)))
        exact = self._exact_averages(beta, conditionals, budget)
        if exact and "abs_magnetisation" in exact.figures:
            terms = sum(1 << len(conditional.parents) for conditional in conditionals)
            report = bare_report(beta, exact=True, terms=terms, order="")
            report = with_exact(report, {"log_z": log_z + beta * clamped.constant})
        else:
            rng = np.random.default_rng(self._options.seed)
            measured = drawn_averages(self._ising, beta, conditionals, log_z, rng, budget, clamped.total)
            report = clamped.whole_report(measured.report)
            self._keep(measured.lowest)
        if exact:
            return with_exact(report, exact.figures), self._marginals(exact.probabilities, errors=0.0)
        down, errors = measured.down
        return report, self._marginals(np.column_stack([1 - down, down]), errors)

    def _exact_averages(self, beta: float, conditionals: Sequence[Conditional], budget: Budget) -> ExactAverages | None:
        """None if there is no time for them."""
        entries = sum(2 << len(conditional.parents) for conditional in conditionals)
        if seconds_needed(entries, len(conditionals)) > max(
            _SPARE_SECONDS, _EXACT_AVERAGES_SHARE * budget.seconds_left()
        ):
            return None
        part = budget.stage(BUILDING_OVERRUN, closing_seconds(self._ising)).dispensable(_EXACT_AVERAGES_SHARE)
        budget.report("finding the exact averages")
        order = np.array([conditional.node for conditional in conditionals], np.int64)
        with suppress(OutOfTimeError):
            return exact_averages(self._clamped, beta, order, part.checkpoint if conditionals else carry_on)
        return None

    def _marginals(self, probabilities: np.ndarray, errors: np.ndarray | float) -> Average:
        """Of all the spins, from the free ones' (spins, 2) probabilities and an error for each."""
        free = self._clamped.free
        whole = np.eye(2)[self._clamped.whole_bits(np.zeros(len(free), np.int64))]
        whole[free] = probabilities
        whole_errors = np.zeros(len(whole))
        whole_errors[free] = errors
        return Average(whole.ravel(), whole_errors.repeat(2))

    def _narrowest(self) -> EliminationTree | None:
        """Of the orders whose tables fit."""
        fitting = [tree for tree in self._trees.values() if tables_fit(tree, self._options.table_memory)]
        return min(fitting, key=table_entries, default=None)

    def _side_rng(self) -> np.random.Generator:
        """The search for the lowest state leaves the derivation's own random numbers alone."""
        return np.random.default_rng([self._options.seed, 1])

    def _keep(self, found: Lowest) -> None:
        lowest = self._lowest
        if lowest is None or found.proved or (not lowest.proved and found.energy < lowest.energy):
            self._lowest = found

    def _lowest_bits(self) -> np.ndarray:
        assert self._lowest is not None
        return self._clamped.whole_bits((self._lowest.state < 0).astype(np.int64))

    def _with_lowest(self, report: Thermodynamics) -> Thermodynamics:
        assert self._lowest is not None
        energy = self._lowest.energy - self._clamped.constant
        return replace(report, lowest_energy=energy, lowest_proved=bool(self._lowest.proved))
