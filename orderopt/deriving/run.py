"""A model under its evidence, at one β after another: exactly where its tables fit, and otherwise approximately."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import Conditional, TableConditional
from orderopt.core.factors import ImpossibleError
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.model import Model, UnderEvidence
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.variables import IMPOSSIBLE
from orderopt.deriving.approximation import approximate
from orderopt.deriving.bounds import held_to_bounds
from orderopt.deriving.derivation import BUILDING_OVERRUN
from orderopt.deriving.factor_run import FactorRun
from orderopt.deriving.gauge import Gauge
from orderopt.deriving.least import closing_seconds
from orderopt.deriving.lowest import LowState, freeze, lowest_state
from orderopt.deriving.lowest.ties import lowest_bits
from orderopt.deriving.measuring import drawn_averages
from orderopt.deriving.orders import candidate_orders
from orderopt.deriving.point import FreePoint, Point, whole_point, with_averages
from orderopt.deriving.shrinking import with_chains
from orderopt.deriving.thermodynamics import Thermodynamics, with_figures
from orderopt.deriving.wide.route import WideRoute
from orderopt.exact.averages import SweptAverages
from orderopt.exact.factor_plans import BeyondTablesError
from orderopt.exact.plan import Plan
from orderopt.exact.spins import spin_plan, table_entries, tables_fit
from orderopt.exact.sweeps import heaviest_state, seconds_needed
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.errors import InputError, TooWideError, require
from orderopt.support.settings.deriving import DeriveOptions

_MAX_EXPONENT = 1e12
"""A stated limit: a double then still holds log Z to about 10⁻⁴."""
_MOST_SPIN_TERMS = 2**20
"""A stated limit on the entries of the tables that are rewritten as terms of spins."""
_TRIFLING_ENTRIES = 2**12
"""Derived: tables this small are filled in less time than a search for a better order takes to start."""
_TRIFLING_SECONDS = 0.02
"""A plan that is predicted to take longer leaves the lowest state of spins to the far quicker kernels. Not tuned."""
_FIRST_SWEEP_SHARE = 0.3
"""Of the predicted time, what log Z alone takes at the very least. A rough figure, on the low side."""
_LOWEST_SHARE = 0.15
_AVERAGES_SHARE = 0.8
"""Of the time left. Not tuned: if the exact averages of spins are not done by then, the rest still allows draws."""
_SPARE_SECONDS = 0.1
"""Sweeps may take this long however little time is left. Derived: a fifth of the overrun that is allowed."""
_OF_MAGNETISATION = ("abs_magnetisation", "susceptibility", "binder")


class Run:
    """What one β finds out serves the next: the order, the plan and the lowest state."""

    def __init__(
        self,
        model: Model,
        evidence: Mapping[int, int],
        order: np.ndarray | None,
        options: DeriveOptions,
        betas: Sequence[float] = (),
    ) -> None:
        """`order` is a sampling order of all the variables, or None. A model too strong for `betas` is refused now."""
        what = "the couplings" if model.spins else "the logarithms of the weights"
        strength = model.body.strength * max([1.0, *filter(math.isfinite, betas)])
        require(strength < _MAX_EXPONENT, f"{what}, times β, must add up to under {_MAX_EXPONENT:g}")
        if IMPOSSIBLE in evidence.values():
            raise ImpossibleError(has_evidence=True)
        self._model = model
        self._evidence = evidence
        self._order = order
        self._options = options
        self._held_total = sum(1 - 2 * bit for bit in evidence.values()) if model.spins else None
        """Σ x over the given spins. Only a model that was given as spins has a magnetisation."""
        self._parts: UnderEvidence
        """The first point settles them. All that follows is of the free variables alone."""
        self._is_settled = False
        self._factors: FactorRun | None = None
        self._rewritable: tuple[UnderEvidence, np.ndarray | None] | None = None
        """The parts and the given order without any chains, if the factors may become terms of spins."""
        self._plan: Plan | None = None
        self._trees: dict[str, EliminationTree] = {}
        self._lowest = LowState(math.inf, np.zeros(0, np.uint8))

    def point(self, beta: float, budget: Budget) -> Point | None:
        """None if Ctrl-C came before there was a model."""
        stage = budget.stage()
        try:
            if not self._is_settled:
                self._settle(stage)
            if not len(self._parts.free):
                # With nothing left to work out, no limit can be broken.
                budget = stage = Budget()
            point = self._of_factors(beta, stage) if self._factors else None
            if not point:
                ising = self._parts.rest.spins
                assert ising
                point = self._frozen(ising, budget) if beta == math.inf else self._of_spins(ising, beta, budget)
        except OutOfTimeError:
            if budget.stop.is_set():
                return None
            raise InputError("the time ran out before the tables were filled; raise --time-limit") from None
        report = replace(point.report, lowest_proved=bool(self._lowest.proved))
        if self._held_total is None:
            report = with_figures(report, dict.fromkeys(_OF_MAGNETISATION))
        whole = whole_point(self._parts, point._replace(report=report), self._lowest.bits)
        return whole._replace(report=held_to_bounds(whole.report, self._model))

    def _settle(self, budget: Budget) -> None:
        """Put the evidence in, and write any gates as chains."""
        self._parts = parts = self._model.under(self._evidence, budget.checkpoint)
        if self._order is not None:
            self._order = np.searchsorted(parts.free, self._order[np.isin(self._order, parts.free)])
        if factors := parts.rest.factors:
            may_rewrite = max(factors.cardinalities, default=2) == 2 and not factors.has_zeros
            may_rewrite &= sum(table.log_weights.size for table in factors.tables) <= _MOST_SPIN_TERMS
            self._rewritable = (parts, self._order) if may_rewrite else None
        if factors and not (self._rewritable and self._options.max_terms):
            factors, self._order = with_chains(factors, self._order, budget)
            self._parts = parts.with_hidden(factors)
            least_share = 1.0 if self._rewritable else _FIRST_SWEEP_SHARE
            self._factors = FactorRun(factors, self._order, self._options, least_share, bool(self._evidence))
        else:
            self._settle_spins()
        self._is_settled = True

    def _settle_spins(self) -> None:
        if self._rewritable:
            parts, self._order = self._rewritable
            self._parts, self._factors = parts._replace(rest=parts.rest.as_spins()), None
        self._lowest = LowState(math.inf, np.zeros(0, np.uint8), proved=not len(self._parts.free))
        if self._order is not None and len(self._parts.free):
            self._trees = {"given": eliminate(self._parts.rest.graph, self._order)}

    def _of_factors(self, beta: float, budget: Budget) -> FreePoint | None:
        """None if they cannot be eliminated, and have become terms of spins. Other tables then take the wide route."""
        assert self._factors
        try:
            point = self._factors.point(beta, budget)
        except BeyondTablesError as beyond:
            if self._rewritable:
                self._settle_spins()
                return None
            factors = self._parts.rest.factors
            assert factors
            route = WideRoute(factors, beyond.order, self._options, budget, is_given=self._order is not None)
            try:
                point, lowest = route.point(beta, self._lowest)
            except ImpossibleError:
                raise ImpossibleError(bool(self._evidence)) from None
            self._keep(lowest)
            return point
        self._keep(self._factors.lowest)
        return point

    def _of_spins(self, ising: IsingModel, beta: float, budget: Budget) -> FreePoint:
        trees = self._orders(ising, beta, budget)
        name = min(trees, key=lambda name: table_entries(trees[name]))
        tree = trees[name]
        least_seconds = seconds_needed(2 * table_entries(tree), steps=_FIRST_SWEEP_SHARE * ising.n)
        has_time = least_seconds < budget.seconds_left() + 2 * _SPARE_SECONDS
        may_tabulate = self._may_tabulate(tree)
        if may_tabulate and has_time:
            with suppress(OutOfTimeError):
                return self._of_narrow_spins(ising, beta, name, tree.order, budget)
        point, lowest = approximate(
            ising,
            beta,
            trees,
            self._options,
            budget,
            held_total=self._held_total or 0,
            lowest=self._lowest if self._lowest.energy < math.inf else None,
            narrowest=self._narrowest(),
            may_refuse=not may_tabulate,
        )
        self._keep(lowest)
        return point

    def _of_narrow_spins(
        self, ising: IsingModel, beta: float, name: str, order: np.ndarray, budget: Budget
    ) -> FreePoint:
        """`OutOfTimeError` only before there is a model. Draws give what the sweeps do not."""
        averages = SweptAverages(self._held_total)
        conditionals, log_z = self._swept(ising, beta, order, averages, budget)
        terms = sum(1 << len(conditional.parents) for conditional in conditionals)
        point = FreePoint(Thermodynamics(beta, exact=True, converged=True, terms=terms, order=name), conditionals)
        if not averages.are_whole:
            rng = np.random.default_rng(self._options.seed)
            point, lowest = drawn_averages(point, log_z, Gauge(ising, beta, self._held_total or 0), rng, budget)
            self._keep(lowest)
        return with_averages(point, averages)

    def _swept(
        self, ising: IsingModel, beta: float, order: np.ndarray, averages: SweptAverages, budget: Budget
    ) -> tuple[list[Conditional], float]:
        """The conditionals and log Z, and as many of the `averages` as the time allows."""
        budget.report("eliminating exactly")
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
            elif not self._lowest.proved:
                self._keep(lowest_state(ising, [], self._narrowest(), self._side_rng(), budget.part(_LOWEST_SHARE)))
            if has_time:
                budget.report("finding the exact averages")
                averages.sweep_down(summed, stage.dispensable(_AVERAGES_SHARE).checkpoint)
        return summed.conditionals(), summed.log_z

    def _frozen(self, ising: IsingModel, budget: Budget) -> FreePoint:
        """Its model is even over the lowest states where the tables fit, and otherwise gives the first one found."""
        report = Thermodynamics(math.inf, exact=True, converged=True, terms=len(self._model.variables))
        if not ising.n:
            return FreePoint(report, [])
        found, even = freeze(ising, self._narrowest(), self._side_rng(), budget, self._options.table_memory)
        self._keep(found[0])
        if even:
            return FreePoint(replace(report, terms=sum(len(each.fields) for each in even)), even)
        ties = lowest_bits(ising, [self._lowest, *(each for each in found if (each.bits != self._lowest.bits).any())])
        pinned = [TableConditional.pinned(*each) for each in enumerate(self._lowest.bits.tolist())]
        return FreePoint(replace(report, exact=False), pinned, ties=ties)

    def _orders(self, ising: IsingModel, beta: float, budget: Budget) -> dict[str, EliminationTree]:
        if beta and ising.n:
            self._trees = self._trees or self._found_orders(ising, budget)
            return self._trees
        # Nothing is coupled, so the tables fit at any width. Only the lowest state gains from a narrow order.
        if not self._lowest.proved:
            with suppress(TooWideError):
                self._trees = self._trees or self._found_orders(ising, budget)
        name, order = ("sequential", np.arange(ising.n)) if self._order is None else ("given", self._order)
        return {name: eliminate(Graph.from_edges(ising.n, []), order)}

    def _found_orders(self, ising: IsingModel, budget: Budget) -> dict[str, EliminationTree]:
        # The tables have an entry for each spin and each edge, at the least.
        if ising.n + len(ising.edges) <= _TRIFLING_ENTRIES:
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
        if not self._lowest.proved:
            budget.report("finding the lowest state")
            codes, rest = heaviest_state(plan, budget.checkpoint), self._parts.rest
            self._keep(LowState(rest.energy_of(codes) - rest.constant, codes, proved=True))

    def _keep(self, found: LowState) -> None:
        if not self._lowest.proved and (found.proved or found.energy < self._lowest.energy):
            self._lowest = found
