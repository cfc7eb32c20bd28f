"""Long clauses and wide gates, as chains of small tables.

Each link hands the next a *hidden* variable, which sums up the variables so far. Those fix its value, so each state
keeps its weight and has no copies. A chain is therefore right at every β, and for the heaviest state.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from orderopt.core.barren import steady_log_sum
from orderopt.core.factors import Ban, FactorModel, Table
from orderopt.support.budget import Checkpoint

LINK_VARIABLES = 3
_MOST_ROWS = 64
"""Of a link. Not tuned: a table that needs more is no gate, and the rest of it is left whole."""
_ROUNDING = 1e-12
"""In nats. Derived: what is left of equal logarithms after a few subtractions."""
_EITHER = np.where(np.arange(2) == np.array([[0, 1], [1, 1]])[:, :, None], 0.0, -np.inf)
"""The third code is the OR of the first two."""


def chained(
    model: FactorModel, is_long: Callable[[Table | Ban], bool], ranks: Sequence[int], checkpoint: Checkpoint
) -> FactorModel:
    """With tables alone. The hidden variables follow its own, and each is the last of the first table that holds it.

    A chain takes its variables by their `ranks`.
    """
    cardinalities = list(model.cardinalities)
    tables: list[Table] = []
    for table in model.tables:
        checkpoint()
        tables += _table_links(table, ranks, cardinalities) if is_long(table) else [table]
    for ban in model.bans:
        checkpoint()
        tables += _clause_links(ban, ranks, cardinalities) if is_long(ban) else [ban.table()]
    return FactorModel(cardinalities, tables)


def _clause_links(ban: Ban, ranks: Sequence[int], cardinalities: list[int]) -> Iterator[Table]:
    """A hidden variable has the code 0 for as long as the banned pattern holds."""
    left = sorted(zip(ban.scope, ban.codes, strict=True), key=lambda pair: ranks[pair[0]], reverse=True)
    while len(left) > LINK_VARIABLES:
        (first, first_code), (second, second_code) = left.pop(), left.pop()
        yield Table((first, second, len(cardinalities)), np.roll(_EITHER, (first_code, second_code), (0, 1)))
        left.append((len(cardinalities), 0))
        cardinalities.append(2)
    yield Ban(*zip(*left, strict=True)).table()


def _table_links(table: Table, ranks: Sequence[int], cardinalities: list[int]) -> Iterator[Table]:
    """Patterns share a hidden code if what they leave of the table differs only by a factor.

    A conditional table ends with its own variable and keeps its factors, so that each link is conditional too.
    """
    child = next((member for member in table.scope if steady_log_sum(table, member) is not None), None)
    scope = sorted(table.scope, key=lambda member: (member == child, ranks[member]))
    rest, taken = table.log_weights.transpose([table.scope.index(member) for member in scope]), 2
    while len(scope) > LINK_VARIABLES and taken < len(scope) and np.prod(rest.shape[:taken]) <= _MOST_ROWS:
        rows = rest.reshape(np.prod(rest.shape[:taken]), -1)
        tops = rows.max(axis=1) if child is None else np.zeros(len(rows))
        kinds, codes = _distinct(rows - np.where(tops > -np.inf, tops, 0)[:, None], tops > -np.inf)
        if len(kinds) == len(rows):
            taken += 1
            continue
        hidden = [len(cardinalities)] * (len(kinds) > 1)
        lengths = [len(kinds)] * len(hidden)
        link = np.where(np.arange(len(kinds)) == np.array(codes)[:, None], tops[:, None], -np.inf)
        yield Table((*scope[:taken], *hidden), link.reshape(*rest.shape[:taken], *lengths))
        cardinalities += lengths
        scope, rest, taken = hidden + scope[taken:], np.reshape(kinds, (*lengths, *rest.shape[taken:])), 2
    yield Table(tuple(scope), rest)


def _distinct(rows: np.ndarray, is_possible: np.ndarray) -> tuple[list[np.ndarray], list[int]]:
    """The kinds of possible row, and each row's place among them. The other rows may have any place."""
    kinds: list[np.ndarray] = []
    codes = [0] * len(rows)
    for number in np.flatnonzero(is_possible).tolist():
        row = rows[number]
        alike = (place for place, kind in enumerate(kinds) if _are_close(kind[:64], row[:64]) and _are_close(kind, row))
        codes[number] = next(alike, len(kinds))
        kinds += [row] * (codes[number] == len(kinds))
    return kinds, codes


def _are_close(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(((first <= second + _ROUNDING) & (second <= first + _ROUNDING)).all())
