"""The two ways in for a model of spins that may be too wide: a measured model at one β, and conditionals alone."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.deriving.bounds import lower_bound, mini_bucket_bound, upper_bound
from orderopt.deriving.derivation import BUILDING_OVERRUN, MAX_PROJECTED_SPINS, derive_model
from orderopt.deriving.least import closing_seconds
from orderopt.deriving.lowest import NO_STATE, LowState, lowest_state
from orderopt.deriving.measuring import Measured, measure
from orderopt.deriving.orders import TOO_LARGE, candidate_orders
from orderopt.exact.spins import exact_conditionals, table_entries, tables_fit
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.errors import TooWideError
from orderopt.support.settings.deriving import DeriveOptions

_BOUNDING_SHARE = 0.04
"""The most for the upper bound. Not tuned: the model must hardly feel the loss."""
_BUILDING_SHARE = 0.84
"""The rest is for measuring. Chosen on the TwoBo glasses that docs/results.md names."""
_MEASURING_SECONDS_PER_SPIN = 3e-4
"""What the least measurement takes. A rough figure."""
_LOWEST_SHARE = 0.15
"""Of the time left after building. Not tuned: that is some 3% of the time of a projected model."""
_STEPS_PER_ENTRY = 2
"""For filling exact tables. A rough figure, on the high side."""


def approximate(
    ising: IsingModel,
    beta: float,
    trees: Mapping[str, EliminationTree],
    options: DeriveOptions,
    budget: Budget,
    *,
    held_total: int = 0,
    lowest: LowState = NO_STATE,
    narrowest: EliminationTree | None = None,
    may_refuse: bool = True,
) -> Measured:
    """Build a model in one of the orders of `trees`, seek the lowest state, and measure.

    `held_total` is Σ x of spins outside the model, `lowest` the lowest state so far, and `narrowest` an order whose
    tables fit, which proves one. Where it may not refuse too many spins, they get the least model.
    """
    if may_refuse:
        _refuse_too_many_spins(ising, budget)
    order, bounding = min(trees.values(), key=table_entries).order, budget.stage(0.0).dispensable(_BOUNDING_SHARE)
    upper = min(upper_bound(ising, beta), mini_bucket_bound(ising, beta, order, options.table_memory, bounding))
    rng = np.random.default_rng(options.seed)
    building = budget.sparing(_MEASURING_SECONDS_PER_SPIN * ising.n).part(_BUILDING_SHARE)
    derivation = derive_model(ising, beta, trees, options.max_terms, rng, building, options.table_memory)
    if not lowest.proved:
        # The search leaves the derivation's own random numbers alone.
        side_rng = np.random.default_rng([options.seed, 1])
        metropolis = derivation.problem.metropolis if derivation.problem else None
        found = lowest_state(ising, derivation.met, narrowest, side_rng, budget.part(_LOWEST_SHARE), metropolis)
        lowest = lowest.improved_by(found)
    point, lowest = measure(derivation, rng, budget, held_total, lowest)
    report = replace(point.report, log_z_lower=lower_bound(ising, beta, lowest.bits), log_z_upper=upper)
    return point._replace(report=report), lowest


class Unmeasured(NamedTuple):
    conditionals: Sequence[Conditional]
    is_least: bool
    """Whether the time ran out before any pass over the spins was whole. The model is then a poor one."""


def derive_indexed(
    ising: IsingModel, seed: int, budget: Budget, trees: Mapping[str, EliminationTree] | None = None
) -> Unmeasured:
    """A model at β = 1, with all the time spent on building it. It is exact where the tables fit."""
    if trees is None:
        ising = ising.without_zeros()
        trees = candidate_orders(ising, seed, budget)
    tree = min(trees.values(), key=table_entries)
    stage = budget.stage(BUILDING_OVERRUN, closing_seconds(ising))
    if not tables_fit(tree):
        _refuse_too_many_spins(ising, budget)
    elif ising.n > MAX_PROJECTED_SPINS or budget.has_time_for(table_entries(tree) * _STEPS_PER_ENTRY):
        with suppress(OutOfTimeError):
            return Unmeasured(exact_conditionals(ising, tree, stage.checkpoint)[0], is_least=False)
    derivation = derive_model(ising, 1.0, trees, None, np.random.default_rng(seed), budget)
    return Unmeasured(derivation.conditionals, is_least=not derivation.candidates)


def _refuse_too_many_spins(ising: IsingModel, budget: Budget) -> None:
    # An interrupted search for an order proves nothing.
    if ising.n > MAX_PROJECTED_SPINS and not budget.stop.is_set():
        raise TooWideError(TOO_LARGE)
