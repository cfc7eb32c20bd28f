"""Exact answers from a derived model of tables, by eliminating its factors again in the same order.

That takes no more memory than the derivation did.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.conditionals.table_product import TableProduct
from orderopt.core.factors import FactorModel, ImpossibleError, narrowed
from orderopt.core.weighted import carry_on
from orderopt.exact.plan import Plan
from orderopt.exact.sweeps import Summed, sum_up


def table_draws_given(
    conditionals: Sequence[TableProduct], given: Mapping[int, int], count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Blocks of (variables, rows) codes. Given codes of probability 0 are refused before the first is asked for."""
    model, kept = narrowed(_factor_model(conditionals), given, carry_on)
    summed = _summed(model, conditionals)
    if summed.log_z == -np.inf:
        raise ImpossibleError(has_evidence=True)
    blocks = draw_codes(summed.conditionals(), count, rng)
    return (np.array([old[codes] for old, codes in zip(kept, block, strict=True)]) for block in blocks)


class TableRowSolver:
    """A `RowSolver`. It makes no table over a whole bag, so it needs far less memory than `inference` would."""

    def __init__(self, conditionals: Sequence[TableProduct]) -> None:
        self._conditionals = conditionals
        self._model = _factor_model(conditionals)

    @cached_property
    def _log_z(self) -> float:
        return _summed(self._model, self._conditionals).log_z

    def __call__(self, given: Mapping[int, int], with_marginals: bool) -> tuple[float, list[np.ndarray]]:
        try:
            model, kept = narrowed(self._model, given, carry_on)
        except ImpossibleError:
            return -np.inf, []
        log_z = self._log_z
        summed = _summed(model, self._conditionals)
        if not with_marginals or summed.log_z == -np.inf:
            return summed.log_z - log_z, []
        shares = summed.marginals(carry_on).probabilities
        return summed.log_z - log_z, list(map(np.bincount, kept, shares, self._model.cardinalities))


def marginals_of(conditionals: Sequence[TableProduct]) -> list[np.ndarray]:
    return _summed(_factor_model(conditionals), conditionals).marginals(carry_on).probabilities


def _factor_model(conditionals: Sequence[TableProduct]) -> FactorModel:
    cardinalities = [each.cardinality for each in sorted(conditionals, key=lambda each: each.node)]
    return FactorModel(cardinalities, [table for conditional in conditionals for table in conditional.own])


def _summed(model: FactorModel, conditionals: Sequence[TableProduct]) -> Summed:
    order = np.array([conditional.node for conditional in conditionals])
    return sum_up(Plan(model, order, carry_on), 1.0, carry_on)
