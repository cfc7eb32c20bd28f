"""The table of orders in a report, with a line that explains each column."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from orderopt.api.reports.layout import Grid, Section, listed

if TYPE_CHECKING:
    from orderopt.api.comparison import Comparison, OrderEvaluation
    from orderopt.api.results import OrderScore

_MOST_WRITTEN_OUT = 10**15
"""Larger counts would widen the table past a terminal."""
_LONG_DIGITS = 20
"""A size with more digits is never written out, so its logarithm serves."""
_MISSING = "–"


class _Column(NamedTuple):
    heading: str
    meaning: str
    cells: list[str]


def order_table(scores: Mapping[str, OrderScore], comparison: Comparison | None, has_terms: bool) -> list[Section]:
    """The columns that separate the orders come first. Terms say little about tables, and need `has_terms` there."""
    orders = list(scores.values())
    first = orders[0]
    columns = [
        *(_table_columns(orders) if first.is_about_tables else []),
        _Column("d", "the most parents that any variable has", [str(score.d) for score in orders]),
        _Column("K", "how many variables have d parents", [str(score.K) for score in orders]),
        *(_likelihood_columns(comparison) if comparison else []),
    ]
    if has_terms or comparison or not first.is_about_tables:
        meaning = f"the model's parameters, at model order {first.model_order}"
        columns.append(_Column("terms", meaning, [count_text(score.terms) for score in orders]))
    columns += _epsilon_columns(comparison) if comparison else []
    rows = [["order", *(column.heading for column in columns)]]
    rows += [[name, *(column.cells[row] for column in columns)] for row, name in enumerate(scores)]
    key = Grid([[column.heading, column.meaning] for column in columns], left=[0, 1], has_heading=False)
    return [
        [Grid(rows)],
        ["Lower is better, but K counts only at equal d.", key, *(_floor_remarks(comparison) if comparison else [])],
    ]


def count_text(count: int) -> str:
    return f"{count:,}" if count < _MOST_WRITTEN_OUT else f"{Decimal(count):.2e}"


def size_text(score: OrderScore, key: str = "table_size") -> str:
    """Like `count_text`, but it does not work out a number in full that would take long."""
    if (log10 := getattr(score, f"log10_{key}")) < _LONG_DIGITS:
        return count_text(getattr(score, key))
    mantissa, _, carry = f"{10 ** (log10 % 1):.2e}".partition("e")
    return f"{mantissa}e+{int(log10) + int(carry)}"


def _table_columns(scores: list[OrderScore]) -> list[_Column]:
    return [
        _Column("table size", "the entries of all tables of exact inference", list(map(size_text, scores))),
        _Column("largest", "the entries of the largest table", [size_text(score, "largest_table") for score in scores]),
    ]


def _likelihood_columns(comparison: Comparison) -> list[_Column]:
    """The one best measure that there is. The others stay in the JSON."""
    entries, first = comparison.orders.values(), next(iter(comparison.orders))
    if any(entry.kl is not None for entry in entries):
        cells = [_cell(entry.kl, ".5f", entry.kl_error) for entry in entries]
        return [_Column("KL", "the fitted model's divergence from the true one, in nats", cells)]
    if any(entry.nll_test is not None for entry in entries):
        # The error of a held-out NLL is mostly shared by the orders, so the table gives that of the difference.
        losses = [_cell(entry.nll_test, ".4f") for entry in entries]
        gaps = [_cell(entry.nll_test_gap, "+.4f", entry.nll_test_gap_error) for entry in entries]
        return [
            _Column("held-out NLL", "the negative log-likelihood of a read that was not fitted, in nats", losses),
            _Column(f"less {first}'s", f"its difference from the {first} order's, on the same reads", gaps),
        ]
    if any(entry.nll_train is not None for entry in entries):
        losses = [_cell(entry.nll_train, ".4f") for entry in entries]
        return [_Column("train NLL", "the negative log-likelihood of a fitted read, in nats", losses)]
    return []


def _epsilon_columns(comparison: Comparison) -> list[_Column]:
    entries, columns = comparison.orders.values(), []
    if any(entry.epsilon is not None for entry in entries):
        meaning = f"the error in the means and covariances of {comparison.count:,} generated samples"
        columns.append(_Column("ε", meaning, [_cell(entry.epsilon, ".3f", entry.epsilon_error) for entry in entries]))
    if any(entry.epsilon_exact is not None for entry in entries):
        cells = [_cell(entry.epsilon_exact, ".3f") for entry in entries]
        columns.append(_Column("exact ε", "the same error with no sampling noise", cells))
    return columns


def _cell(value: float | None, style: str, error: float | None = None) -> str:
    if value is None:
        return _MISSING
    return format(value, style) + ("" if error is None else f"±{error:{style.lstrip('+')}}")


def _floor_remarks(comparison: Comparison) -> list[str]:
    floor = comparison.floor
    if floor is None or all(entry.epsilon is None for entry in comparison.orders.values()):
        return []
    at_floor = [name for name, entry in comparison.orders.items() if _is_mostly_noise(entry, floor)]
    remarks = [f"A perfect sampler has ε = {floor:.3f}, the sampling floor."]
    if len(at_floor) > 1:
        remarks.append(f"ε is near that floor for {listed(at_floor)}, so it cannot tell them apart.")
    return remarks


def _is_mostly_noise(entry: OrderEvaluation, floor: float) -> bool:
    if entry.epsilon_exact is not None:
        return entry.epsilon_exact < floor
    # ε² is a norm, so the model's own error and the sampling noise add in ε⁴.
    return entry.epsilon is not None and entry.epsilon**4 < 2 * floor**4
