"""A model under its evidence, at one β after another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from orderopt.core.factors import ImpossibleError
from orderopt.core.model import Model, UnderEvidence
from orderopt.core.variables import IMPOSSIBLE
from orderopt.deriving.bounds import held_to_bounds
from orderopt.deriving.factor_run import FactorRun
from orderopt.deriving.point import FreePoint, Point, whole_point
from orderopt.deriving.shrinking import with_chains
from orderopt.deriving.spin_run import FIRST_SWEEP_SHARE, SpinRun
from orderopt.deriving.thermodynamics import with_figures
from orderopt.deriving.wide.route import WideRoute
from orderopt.exact.factor_plans import BeyondTablesError
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.errors import InputError, require
from orderopt.support.settings.deriving import DeriveOptions

_MAX_EXPONENT = 1e12
"""A stated limit: a double then still holds log Z to about 10⁻⁴."""
_MOST_SPIN_TERMS = 2**20
"""A stated limit on the entries of the tables that are rewritten as terms of spins."""
_OF_MAGNETISATION = ("abs_magnetisation", "susceptibility", "binder")


class Run:
    """It settles the evidence once, and hands the free variables to a `FactorRun` or a `SpinRun`."""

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
        self._factors: FactorRun | None = None
        self._rewritable: tuple[UnderEvidence, np.ndarray | None] | None = None
        """The parts and the given order without any chains, if the factors may become terms of spins."""
        self._spins: SpinRun | None = None

    def point(self, beta: float, budget: Budget) -> Point | None:
        """None if Ctrl-C came before there was a model."""
        stage = budget.stage()
        try:
            if not (self._factors or self._spins):
                self._settle(stage)
            if not len(self._parts.free):
                # With nothing left to work out, no limit can be broken.
                budget = stage = Budget()
            point = self._of_factors(beta, stage) if self._factors else None
            if not point:
                assert self._spins
                point = self._spins.point(beta, budget)
        except OutOfTimeError:
            if budget.stop.is_set():
                return None
            raise InputError("the time ran out before the tables were filled; raise --time-limit") from None
        run = self._factors or self._spins
        assert run
        report = replace(point.report, lowest_proved=bool(run.lowest.proved))
        if self._held_total is None:
            report = with_figures(report, dict.fromkeys(_OF_MAGNETISATION))
        whole = whole_point(self._parts, point._replace(report=report), run.lowest.bits)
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
            least_share = 1.0 if self._rewritable else FIRST_SWEEP_SHARE
            self._factors = FactorRun(factors, self._order, self._options, least_share, bool(self._evidence))
        else:
            self._settle_spins()

    def _settle_spins(self) -> None:
        if self._rewritable:
            parts, self._order = self._rewritable
            self._parts, self._factors = parts._replace(rest=parts.rest.as_spins()), None
        self._spins = SpinRun(self._parts, self._order, self._options, self._held_total)

    def _of_factors(self, beta: float, budget: Budget) -> FreePoint | None:
        """None if they cannot be eliminated, and have become terms of spins. Other tables then take the wide route."""
        assert self._factors
        try:
            return self._factors.point(beta, budget)
        except BeyondTablesError as beyond:
            if self._rewritable:
                self._settle_spins()
                return None
            factors = self._parts.rest.factors
            assert factors
            route = WideRoute(factors, beyond.order, self._options, budget, is_given=self._order is not None)
            try:
                point, lowest = route.point(beta, self._factors.lowest)
            except ImpossibleError:
                raise ImpossibleError(bool(self._evidence)) from None
            self._factors.lowest = self._factors.lowest.improved_by(lowest)
            return point


def point_of(model: Model, evidence: Mapping[int, int], beta: float, options: DeriveOptions, budget: Budget) -> Point:
    """At one β, in an order that is searched for. Ctrl-C must not be able to stop the budget."""
    point = Run(model, evidence, None, options).point(beta, budget)
    assert point
    return point
