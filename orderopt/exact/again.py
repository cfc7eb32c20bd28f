"""The factors of a derived model, eliminated again under more evidence."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.core.barren import without_barren
from orderopt.core.conditionals.table_product import Forward, TableProduct, Unsummed
from orderopt.core.factors import FactorModel, ImpossibleError, Table, narrowed
from orderopt.exact.factor_plans import BeyondTablesError, factor_plan, found_order, is_trifling
from orderopt.exact.forward import draws_of, forward_of
from orderopt.exact.plan import Plan
from orderopt.exact.slices import Slices, SummedSlices
from orderopt.exact.sweeps import Summed, heaviest_state, sum_up
from orderopt.support.budget import Budget, carry_on
from orderopt.support.errors import TooWideError
from orderopt.support.settings.deriving import DeriveOptions


class Solved(NamedTuple):
    summed: Summed | SummedSlices
    barren: list[Forward]
    kept: list[np.ndarray]
    """For each variable, the old code of each code that is left."""

    def draws(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Blocks of (variables, rows) old codes."""
        for block in draws_of(self.summed, self.barren, count, rng, carry_on):
            yield np.array(list(map(np.take, self.kept, block)))


def solved_again(
    conditionals: Sequence[TableProduct], model: FactorModel, given: Mapping[int, int], asked: Collection[int]
) -> Solved:
    plan, tables, kept = _planned(conditionals, model, given, asked)
    summed: Summed | SummedSlices
    if isinstance(plan, Plan):
        summed = sum_up(plan, 1.0, carry_on)
    else:
        summed = plan.sum_up(1.0, Budget(), with_averages=bool(asked)) if isinstance(plan, Slices) else plan
    if summed.log_z == -math.inf:
        raise ImpossibleError(has_evidence=True)
    return Solved(summed, forward_of(tables), kept)


def heaviest_again(conditionals: Sequence[TableProduct], model: FactorModel, given: Mapping[int, int]) -> np.ndarray:
    """The codes of the likeliest state, which needs no sums. No variable may be barren."""
    plan, _, kept = _planned(conditionals, model, given, range(model.n))
    if isinstance(plan, Plan):
        state: Iterable[int] = heaviest_state(plan, carry_on)
    else:
        state = (plan if isinstance(plan, Slices) else plan.slices).sum_up(1.0, Budget(), with_state=True).state
    codes = list(map(np.take, kept, state))
    if not codes or model.log_weight(codes) == -math.inf:
        raise ImpossibleError(has_evidence=True)
    return np.array(codes)


def _planned(
    conditionals: Sequence[TableProduct], model: FactorModel, given: Mapping[int, int], asked: Collection[int]
) -> tuple[Plan | Slices | SummedSlices, list[Table], list[np.ndarray]]:
    """In the memory of the derivation, unless a variable that it took for barren is given or asked about.

    Beside the plan are the barren tables and the codes that are kept. Slices come summed if their sums still hold.
    """
    order, options = np.array([each.node for each in conditionals]), DeriveOptions()
    forward = {each.node for each in conditionals if isinstance(each, Forward)}
    slice_weights = [table for each in conditionals if isinstance(each, Unsummed) for table in each.messages]
    is_known = forward.isdisjoint([*given, *asked])
    kept = list(map(np.arange, model.cardinalities))
    if given:
        model, kept = narrowed(model, given, carry_on)
    tables: list[Table] = []
    if forward:
        model, tables = without_barren(model, {*range(model.n)} - forward if is_known else {*asked})
    plan: Plan | Slices
    if not is_known:
        try:
            plan = factor_plan(model, found_order(model, 0, Budget()), options, Budget())
        except BeyondTablesError:
            raise TooWideError("this question is too large for exact tables; give its evidence to `derive`") from None
    elif slice_weights and not is_trifling(model, order, options.table_memory):
        cutset, log_weights = slice_weights[0]
        plan = Slices(model, np.append(cutset, order[~np.isin(order, cutset)]), len(cutset))
        if not given:
            return SummedSlices(plan, 1.0, log_weights.ravel()), tables, kept
    else:
        plan = Plan.of_factors(model, order, carry_on)
    return plan, tables, kept
