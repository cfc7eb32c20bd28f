"""A product of tables at one β after another, exactly: whole, without its barren variables, or slice by slice."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.core.barren import without_barren
from orderopt.core.conditionals.categorical import likely_codes
from orderopt.core.conditionals.table_product import Forward
from orderopt.core.factors import FactorModel, ImpossibleError
from orderopt.deriving.lowest import NO_STATE, LowState
from orderopt.deriving.point import FreePoint, with_averages
from orderopt.deriving.shrinking import with_few_barren
from orderopt.deriving.thermodynamics import Average, Thermodynamics, with_figures
from orderopt.exact.averages import SweptAverages
from orderopt.exact.factor_plans import EXACT_SHARE, BeyondTablesError, factor_plan, found_order, is_trifling
from orderopt.exact.forward import draws_of, forward_of, with_forward
from orderopt.exact.plan import Plan
from orderopt.exact.slices import Slices, SummedSlices
from orderopt.exact.sweeps import Summed, freezing_beta, heaviest_state
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.settings.deriving import DeriveOptions

_LEAST_SHARED_SECONDS = 3
"""With less, the first sweep has all the time. Derived: what it would leave is too little for an estimate."""
_MOST_DRAWS = 2**16
"""For the figures of barren variables. Derived: a marginal's error is then at most 0.002."""
_UNSEEN_DRAWS = 2
"""A marginal's error is at least that of so many draws. Derived: a value that is expected 8 times is seldom missed."""


class _Shrunk(NamedTuple):
    plan: Plan | Slices
    barren: list[Forward]
    """The plan takes each of them for a variable with one code."""


class FactorRun:
    def __init__(
        self,
        model: FactorModel,
        order: np.ndarray | None,
        options: DeriveOptions,
        least_share: float,
        has_evidence: bool,
    ) -> None:
        """The time must allow `least_share` of all the sweeps."""
        self._model = model
        self._order = order
        self._options = options
        self._least_share = least_share
        self._has_evidence = has_evidence
        self._plans: dict[bool, _Shrunk | BeyondTablesError] = {}
        """By whether barren variables may be dropped."""
        self.lowest = NO_STATE

    def point(self, beta: float, budget: Budget) -> FreePoint:
        """`BeyondTablesError` comes as soon as it is known, so that another route has most of the time."""
        may_drop = beta == 1 and self._order is None
        if may_drop not in self._plans:
            try:
                self._plans[may_drop] = self._planned(budget, may_drop=may_drop)
            except BeyondTablesError as error:
                if budget.stop.is_set():
                    # An interrupted search says nothing of the size.
                    raise OutOfTimeError from None
                self._plans[may_drop] = error
        if isinstance(shrunk := self._plans[may_drop], BeyondTablesError):
            raise shrunk
        plan, barren = shrunk
        if not barren:
            self._plans[not may_drop] = shrunk
        try:
            return self._swept(plan, barren, beta, budget)
        except OutOfTimeError:
            if budget.expired():
                raise
        # Out here, it does not keep the sweep's tables alive.
        raise BeyondTablesError(plan.order)

    def _planned(self, budget: Budget, *, may_drop: bool) -> _Shrunk:
        """Barren variables stay if the time allows, since their figures are then exact."""
        model, order, options = self._model, self._order, self._options
        barren: list[Forward] = []
        if order is None:
            order = found_order(model, options.seed, budget)
        if may_drop and not is_trifling(model, order, options.table_memory) and without_barren(model)[1]:
            with suppress(BeyondTablesError):
                return _Shrunk(factor_plan(model, order, options, budget), [])
            model, tables = with_few_barren(model, options.table_memory, budget)
            order, barren = found_order(model, options.seed, budget), forward_of(tables)
        plan = factor_plan(model, order, options, budget, self._least_share, is_given=self._order is not None)
        return _Shrunk(plan, barren)

    def _swept(self, plan: Plan | Slices, barren: list[Forward], beta: float, budget: Budget) -> FreePoint:
        """Once log Z is known there is a model, so later sweeps may be cut short."""
        averages, is_frozen = SweptAverages(held_total=None), beta == math.inf
        power = freezing_beta(self._model.strength) if is_frozen else beta
        budget.report("eliminating exactly")
        summed: Summed | SummedSlices
        is_long = isinstance(plan, Slices) or budget.seconds_left() > _LEAST_SHARED_SECONDS
        first = budget.dispensable(EXACT_SHARE) if is_long else budget
        if isinstance(plan, Slices):
            summed = plan.sum_up(power, first, with_averages=not is_frozen, with_state=not self.lowest.proved)
            averages.add_totals(summed.log_z, summed.totals, self._model.n)
        else:
            summed = averages.sum_up(plan, power, first.checkpoint, only_log_z=is_frozen)
        if summed.log_z == -math.inf:
            raise ImpossibleError(self._has_evidence)
        conditionals = with_forward(summed.conditionals(), barren)
        terms, name = sum(each.term_count for each in conditionals), "found" if self._order is None else "given"
        report = Thermodynamics(beta, exact=True, converged=True, terms=terms, order=name)
        point = FreePoint(report, conditionals)
        try:
            if not self.lowest.proved:
                budget.report("finding the lowest state")
                codes = (
                    summed.state if isinstance(summed, SummedSlices) else heaviest_state(summed.plan, budget.checkpoint)
                )
                self._keep(likely_codes(barren, codes), proved=not barren)
            if is_frozen:
                return point
            budget.report("finding the marginals")
            averages.sweep_down(summed, budget.checkpoint)
            point = with_averages(point, averages)
            return self._with_draws(point, summed, barren, budget) if barren else point
        except OutOfTimeError:
            lacks = "the energy was found" if self.lowest.proved or barren else "the lowest state was proved"
            note = f"not converged: the model is exact, but it was cut short before {lacks}"
            point = FreePoint(replace(report, converged=False, notes=(note,)), conditionals)
        if self.lowest.energy == math.inf:
            self._keep(likely_codes(conditionals), proved=False)
        if barren:
            averages = SweptAverages(held_total=None)
            averages.add_totals(summed.log_z, [], self._model.n)
        return point if is_frozen else with_averages(point, averages)

    def _with_draws(
        self, point: FreePoint, summed: Summed | SummedSlices, barren: list[Forward], budget: Budget
    ) -> FreePoint:
        """Exact draws give the marginals of the barren variables, and the figures of all the variables together."""
        model, blocks, rng = self._model, [], np.random.default_rng(self._options.seed)
        counts = {each.node: np.zeros(each.cardinality) for each in barren}
        for codes in draws_of(summed, barren, _MOST_DRAWS, rng, budget.checkpoint):
            blocks.append(-model.log_weights(codes))
            self._keep(likely_codes(barren, codes[:, blocks[-1].argmin()]), proved=False)
            self._keep(codes[:, blocks[-1].argmin()].copy(), proved=False)
            for node, tally in counts.items():
                tally += np.bincount(codes[node], minlength=len(tally))
            if budget.expired():
                break
        energies = np.concatenate(blocks)
        draws = len(energies)
        parts = {
            "energy": energies,
            "entropy": energies + summed.log_z,
            "heat_capacity": (energies - energies.mean()) ** 2,
        }
        figures = {name: (each.mean() / model.n, each.std() / draws**0.5 / model.n) for name, each in parts.items()}
        assert point.marginals
        is_barren = np.isin(np.arange(model.n), list(counts))
        is_drawn = is_barren.repeat(model.cardinalities)
        means = np.zeros(len(is_drawn))
        codes_in_plan = np.where(is_barren, 1, model.cardinalities)
        means[~is_drawn] = np.asarray(point.marginals.mean)[~is_barren.repeat(codes_in_plan)]
        means[is_drawn] = np.concatenate([counts[node] for node in sorted(counts)]) / draws
        errors = is_drawn * np.hypot(np.sqrt(means * np.abs(1 - means) / draws), _UNSEEN_DRAWS / draws)
        return point._replace(report=with_figures(point.report, figures), marginals=Average(means, errors))

    def _keep(self, codes: np.ndarray, *, proved: bool) -> None:
        self.lowest = self.lowest.improved_by(LowState(-self._model.log_weight(codes.tolist()), codes, proved))
