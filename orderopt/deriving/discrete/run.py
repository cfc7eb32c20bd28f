"""A product of tables, at one β after another: exactly where it fits, and otherwise as an energy of spins."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from orderopt.core.conditionals.categorical import likely_codes
from orderopt.core.factors import FactorModel, ImpossibleError, Table, narrowed
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.tables import log_bag_sizes, log_table_size
from orderopt.core.patterns import walsh_transform
from orderopt.deriving.clamping import ising_of
from orderopt.deriving.discrete.order import order_worth_finding
from orderopt.deriving.point import Point, Target, bare_report, check_strength, exact_marginals, with_exact
from orderopt.deriving.spin_run import SpinRun
from orderopt.deriving.thermodynamics import Average
from orderopt.exact.plan import Plan
from orderopt.exact.sweeps import Checkpoint, heaviest_state, seconds_needed, sum_up
from orderopt.exact.tallies import surprise_cumulants
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.errors import InputError, TooWideError
from orderopt.support.settings.deriving import DeriveOptions

_SEARCH_SHARE = 0.25
"""The most for the order. Not tuned: the search ends sooner where the tables are small."""
_MOST_UNTIMED_SECONDS = 60
"""A stated limit on the predicted time, where the caller has set none."""
_FIRST_SWEEP_SHARE = 0.3
"""Of the predicted time, what log Z alone takes at the very least. A rough figure, on the low side."""
_FREEZING_EXPONENT = 1e10
"""β times the strength, for draws at β = inf. Derived: rounding then moves the odds between ties by about 10⁻⁶."""
_PASSING_TABLES = 2
"""Beside each message: the mean and the variance of the surprise."""
_MOST_SPIN_TERMS = 2**20
"""A stated limit on the entries of the tables that are rewritten as terms of spins."""
_ROUNDING = 1e-14
"""Smaller terms, beside a table's largest entry, are the noise of its transform."""


class FactorRun:
    def __init__(
        self,
        model: FactorModel,
        evidence: Mapping[int, int],
        order: np.ndarray | None,
        betas: Sequence[float],
        options: DeriveOptions,
    ) -> None:
        check_strength(model.strength, betas, "the logarithms of the weights")
        self._model = model
        self._evidence = evidence
        self._order = order
        self._options = options
        self._route: Plan | SpinRun | None = None
        self._heaviest: np.ndarray | None = None
        self.kept: list[np.ndarray] = []
        """For each variable, the places of the values that a point's codes stand for. The first point settles them."""

    def point(self, beta: float, budget: Budget) -> Point | None:
        """None if Ctrl-C came before there was a model."""
        checkpoint = budget.stage().checkpoint
        try:
            self._route = self._route or self._chosen_route(budget, checkpoint)
            if isinstance(self._route, Plan):
                return self._exact_point(self._route, beta, budget, checkpoint)
        except OutOfTimeError:
            if budget.stop.is_set():
                return None
            raise InputError("the time ran out before the exact tables were filled; raise --time-limit") from None
        point = self._route.point(beta, budget)
        no_magnetisation = dict.fromkeys(["abs_magnetisation", "susceptibility", "binder"])
        marginals = point.marginals
        if marginals:
            has_code = (np.arange(2) < np.array(self._model.cardinalities)[:, None]).ravel()
            marginals = Average(np.compress(has_code, marginals.mean), np.compress(has_code, marginals.error))
        return point._replace(report=with_exact(point.report, no_magnetisation), marginals=marginals)

    def _chosen_route(self, budget: Budget, checkpoint: Checkpoint) -> Plan | SpinRun:
        self._model, self.kept = narrowed(self._model, self._evidence, checkpoint)
        model = self._model
        may_project = max(model.cardinalities) <= 2 and not model.has_zeros
        may_project &= sum(table.log_weights.size for table in model.tables) <= _MOST_SPIN_TERMS
        if not (may_project and self._options.max_terms):
            try:
                return self._plan(budget, checkpoint, least_share=1.0 if may_project else _FIRST_SWEEP_SHARE)
            except TooWideError:
                if budget.stop.is_set():
                    # An interrupted search says nothing of the size.
                    raise OutOfTimeError from None
                if not may_project:
                    raise
        ising, constant = ising_of(model.n, (term for table in model.tables for term in _spin_terms(table)))
        settled = {variable: 0 for variable, count in enumerate(model.cardinalities) if count == 1}
        return SpinRun(Target(ising, constant=constant, given=settled), self._order, self._options)

    def _plan(self, budget: Budget, checkpoint: Checkpoint, least_share: float) -> Plan:
        """`TooWideError` unless the memory allows it, and the time allows that share of it."""
        model = self._model
        cardinalities = np.array(model.cardinalities)
        order = self._order
        if order is None:
            order = order_worth_finding(model.graph, cardinalities, self._options.seed, budget.part(_SEARCH_SHARE))
        # A variable with one value is in no factor, and it comes first as evidence does in a search.
        order = order[np.argsort(cardinalities[order] > 1, kind="stable")]
        size = _Size(eliminate(model.graph, order), cardinalities, is_given=self._order is not None)
        megabytes = self._options.table_memory
        # The plan lists every parent set and makes each clause's table, so a model that is far too large stops here.
        log_clause_entries = [len(ban.scope) * math.log(2) for ban in model.bans]
        size.check_memory(math.log(8) + logsumexp([size.log_message_entries, *log_clause_entries]), megabytes)
        plan = Plan(model, order, checkpoint)
        size.check_memory(math.log(plan.bytes_needed(_PASSING_TABLES)), megabytes)
        seconds = seconds_needed(plan.entries, len(plan.steps))
        if least_share * seconds > max(budget.seconds_left(), 0.2) if budget.timed else seconds > _MOST_UNTIMED_SECONDS:
            raise size.refusal(f"which takes about {seconds:,.1f} s; give a --time-limit that allows it")
        return plan

    def _exact_point(self, plan: Plan, beta: float, budget: Budget, checkpoint: Checkpoint) -> Point:
        """Once log Z is known there is a model, so later sweeps may be cut short."""
        model = self._model
        is_frozen = beta == math.inf
        budget.report("eliminating exactly")
        if is_frozen:
            summed = sum_up(plan, _FREEZING_EXPONENT / (model.strength or 1.0), checkpoint)
        else:
            summed = sum_up(plan, beta, checkpoint, [surprise_cumulants])
        if summed.log_z == -math.inf:
            raise ImpossibleError(bool(self._evidence))
        conditionals = summed.conditionals()
        terms = sum(table.log_weights.size for conditional in conditionals for table in conditional.tables)
        report = bare_report(beta, exact=True, terms=terms, order="found" if self._order is None else "given")
        if not is_frozen:
            entropy, heat_capacity = summed.totals[0] / model.n
            report = with_exact(report, {"log_z": summed.log_z, "entropy": entropy, "heat_capacity": heat_capacity})

        marginals = None
        try:
            if self._heaviest is None:
                budget.report("finding the lowest state")
                self._heaviest = heaviest_state(plan, checkpoint)
            if not is_frozen:
                budget.report("finding the marginals")
                probabilities, mean_log_weight = summed.marginals(checkpoint)
                marginals = exact_marginals(probabilities)
                report = with_exact(report, {"energy": -mean_log_weight / model.n})
        except OutOfTimeError:
            lacks = "the lowest state was proved" if self._heaviest is None else "the energy was found"
            note = f"not converged: the model is exact, but it was cut short before {lacks}"
            report = replace(report, converged=False, notes=(note,))
        lowest = likely_codes(conditionals) if self._heaviest is None else self._heaviest
        energy = 0.0 - model.log_weight(lowest.tolist())
        report = replace(report, lowest_energy=energy, lowest_proved=self._heaviest is not None)
        return Point(report, conditionals, lowest, marginals)


class _Size:
    """Of an order's tables, in logarithms, since it may be far beyond any float."""

    def __init__(self, tree: EliminationTree, cardinalities: np.ndarray, *, is_given: bool) -> None:
        self._log_table_size = log_table_size(tree, cardinalities)
        self.log_message_entries = logsumexp(log_bag_sizes(tree, cardinalities) - np.log(cardinalities))
        self._whose = "the given order" if is_given else "the best order found"

    def check_memory(self, log_bytes: float, megabytes: int) -> None:
        log_megabytes = log_bytes - math.log(2**20)
        if log_megabytes > math.log(megabytes):
            raise self.refusal(
                f"which needs at least {_amount(log_megabytes)} MB of memory; --table-memory is {megabytes:,} MB"
            )

    def refusal(self, reason: str) -> TooWideError:
        size = f"{_amount(self._log_table_size)} entries (2^{self._log_table_size / math.log(2):.1f})"
        return TooWideError(f"too large for exact tables: {self._whose} has a table size of {size}, {reason}")


def _amount(logarithm: float) -> str:
    exponent, fraction = divmod(logarithm / math.log(10), 1)
    return f"{math.exp(logarithm):,.0f}" if exponent < 7 else f"{10**fraction:.1f}e{exponent:.0f}"


def _spin_terms(table: Table) -> Iterator[tuple[list[int], float]]:
    """Those whose sum is its log-weights, where code 0 is the spin +1."""
    coefficients = np.ravel(table.log_weights) / table.log_weights.size
    walsh_transform(coefficients)
    spins = table.scope[::-1]
    for mask in np.flatnonzero(np.abs(coefficients) > _ROUNDING * np.abs(table.log_weights).max()).tolist():
        yield [spin for place, spin in enumerate(spins) if mask >> place & 1], float(coefficients[mask])
