"""Barren variables: those of a Bayesian network with no evidence or query below them, known by their numbers alone."""

from collections.abc import Collection

import numpy as np

from orderopt.core.factors import FactorModel, Table, holders_of

TOLERANCE = 1e-6
"""In nats, between a table's sums. A stated limit: files give their probabilities to about seven digits."""


def steady_log_sum(table: Table, variable: int) -> float | None:
    """Of the weights over that variable, if it is the same for all values of the others."""
    sums = np.logaddexp.reduce(table.log_weights, axis=table.scope.index(variable))
    return float(sums.mean()) if sums.min() > -np.inf and np.ptp(sums) <= TOLERANCE else None


def without_barren(model: FactorModel, kept: Collection[int] = ()) -> tuple[FactorModel, list[Table]]:
    """A model with the same Z, in which each barren variable has one code and no table, and the tables that it lacks.

    Those are in sampling order, and each sums to 1 over its first variable. The variables in `kept` stay.
    """
    tables, cardinalities = dict(enumerate(model.tables)), list(model.cardinalities)
    holders = list(map(set, holders_of(model.tables, model.n)))
    staying = {*kept, *(variable for ban in model.bans for variable in ban.scope)}
    waiting, forward = list(range(model.n)), []
    while waiting:
        variable = waiting.pop()
        if len(holders[variable]) != 1 or variable in staying:
            continue
        (number,) = holders[variable]
        table = tables[number]
        if (log_sum := steady_log_sum(table, variable)) is None:
            continue
        parents = [member for member in table.scope if member != variable]
        turned = np.moveaxis(table.log_weights, table.scope.index(variable), 0)
        forward.append(Table((variable, *parents), np.ascontiguousarray(turned) - log_sum))
        tables[number], cardinalities[variable] = Table((), np.array(log_sum)), 1
        for member in table.scope:
            holders[member].remove(number)
        waiting += parents
    return FactorModel(cardinalities, list(tables.values()), model.bans), forward[::-1]
