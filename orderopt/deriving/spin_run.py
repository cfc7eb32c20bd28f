"""A model of spins, at one β after another: its conditionals, their measurement, and its lowest state."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.deriving.clamping import Clamped, pinned
from orderopt.deriving.cutoff import BUILDING, Cutoff, OutOfTimeError
from orderopt.deriving.derivation import Derivation, derive_model
from orderopt.deriving.discrete.spin_averages import ExactAverages, exact_averages
from orderopt.deriving.exact import table_entries, tables_fit
from orderopt.deriving.lowest import Lowest, lowest_state, seek_lowest
from orderopt.deriving.measuring import measure
from orderopt.deriving.orders import candidate_orders, uncoupled_tree
from orderopt.deriving.point import Point, Target, bare_report, with_exact
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.exact.sweeps import seconds_needed
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.errors import TooWideError
from orderopt.support.settings.deriving import DeriveOptions

_BUILDING_SHARE = 0.84
"""The rest is for measuring. Chosen on the TwoBo glasses that docs/results.md names."""
_CLOSING_SECONDS_PER_NODE = 3e-4
"""What the least measurement takes. A rough figure."""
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
        rng = np.random.default_rng(self._options.seed)
        derivation = self._derivation(beta, rng, budget)
        if not (self._lowest and self._lowest.proved):
            part = budget.part(_LOWEST_SHARE)
            tree, side_rng = self._narrowest(), self._side_rng()
            self._keep(lowest_state(self._ising, derivation.met, tree, side_rng, part, derivation.metropolis))
        report, marginals = self._measured(derivation, rng, budget)
        target = replace(self._target, messages=self._clamped.whole_messages(derivation.messages))
        conditionals = self._clamped.whole_conditionals(derivation.conditionals)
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

    def _derivation(self, beta: float, rng: np.random.Generator, budget: Budget) -> Derivation:
        ising = self._ising
        if not ising.n:
            return Derivation(ising, beta, "given", conditionals=[], exact_log_z=0.0)
        if beta:
            orders = self._trees = self._trees or candidate_orders(ising, self._options.seed, budget)
        else:
            # Nothing is coupled, so the tables fit at any width. Only the lowest state gains from a narrow order.
            orders = {"sequential" if self._order is None else "given": uncoupled_tree(ising.n, self._order)}
            with suppress(TooWideError):
                self._trees = self._trees or candidate_orders(ising, self._options.seed, budget)
        building = budget.sparing(_CLOSING_SECONDS_PER_NODE * ising.n).part(_BUILDING_SHARE)
        return derive_model(ising, beta, orders, self._options.max_terms, rng, building, self._options.table_memory)

    def _measured(
        self, derivation: Derivation, rng: np.random.Generator, budget: Budget
    ) -> tuple[Thermodynamics, Average]:
        """Draws give only what elimination does not."""
        clamped = self._clamped
        exact = self._exact_averages(derivation, budget) if derivation.is_exact else None
        if exact and "abs_magnetisation" in exact.figures:
            terms = sum(1 << len(conditional.parents) for conditional in derivation.conditionals)
            report = bare_report(derivation.beta, exact=True, terms=terms, order=derivation.order_name)
            report = with_exact(report, {"log_z": derivation.exact_log_z + derivation.beta * clamped.constant})
        else:
            measured = measure(derivation, rng, budget, held_total=clamped.total, lowest=self._lowest)
            report = clamped.whole_report(measured.report)
            self._keep_draw(measured.lowest[0])
        if exact:
            return with_exact(report, exact.figures), self._marginals(exact.probabilities, errors=0.0)
        down, errors = measured.down
        return report, self._marginals(np.column_stack([1 - down, down]), errors)

    def _exact_averages(self, derivation: Derivation, budget: Budget) -> ExactAverages | None:
        """None if there is no time for them."""
        conditionals: list[Conditional] = list(derivation.conditionals)
        entries = sum(2 << len(conditional.parents) for conditional in conditionals)
        seconds = max(_SPARE_SECONDS, _EXACT_AVERAGES_SHARE * budget.seconds_left())
        if seconds_needed(entries, len(conditionals)) > seconds:
            return None
        deadline = clock() + seconds
        cutoff = Cutoff(budget, len(conditionals), BUILDING)

        def checkpoint() -> None:
            if conditionals:
                cutoff.check()
                if clock() > deadline:
                    raise OutOfTimeError

        budget.report("finding the exact averages")
        order = np.array([conditional.node for conditional in conditionals], np.int64)
        with suppress(OutOfTimeError):
            return exact_averages(self._clamped, derivation.beta, order, checkpoint)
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

    def _keep_draw(self, bits: np.ndarray) -> None:
        energy = -self._ising.exponent.values_at(bits.astype(np.uint64)[:, None])[0]
        self._keep(Lowest(float(energy), 1 - 2 * bits.astype(np.int8), proved=False))

    def _lowest_bits(self) -> np.ndarray:
        assert self._lowest is not None
        return self._clamped.whole_bits((self._lowest.state < 0).astype(np.int64))

    def _with_lowest(self, report: Thermodynamics) -> Thermodynamics:
        assert self._lowest is not None
        energy = self._lowest.energy - self._clamped.constant
        return replace(report, lowest_energy=energy, lowest_proved=bool(self._lowest.proved))
