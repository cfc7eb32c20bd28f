"""The table of orders in a report, with a line that explains each column."""

from decimal import Decimal
from typing import NamedTuple

from orderopt.api.comparison import Comparison, OrderEvaluation
from orderopt.api.reports.layout import format_table, listed
from orderopt.api.results import OrderScore, is_about_tables

_MOST_WRITTEN_OUT = 10**15
"""Larger counts would widen the table past a terminal."""
_LONG_DIGITS = 20
"""A size with more digits is never written out, so its logarithm serves."""
_MISSING = "–"


class _Column(NamedTuple):
    heading: str
    meaning: str
    cells: list[str]


def order_table(scores: dict[str, OrderScore], comparison: Comparison | None, objective: str) -> str:
    """The columns that separate the orders come first."""
    first = next(iter(scores.values()))
    terms = _Column(
        "terms",
        f"the model's parameters, at model order {first.model_order}",
        [count_text(score.terms) for score in scores.values()],
    )
    # Terms are those of spins, and say little about a model with tables.
    has_terms = not is_about_tables(first) or objective in ("terms", "fit") or comparison
    columns = [
        *(_table_columns(list(scores.values())) if is_about_tables(first) else []),
        _Column("d", "the most parents that any variable has", [str(score.d) for score in scores.values()]),
        _Column("K", "how many variables have d parents", [str(score.K) for score in scores.values()]),
        *(_likelihood_columns(comparison) if comparison else []),
        *([terms] if has_terms else []),
        *(_epsilon_columns(comparison) if comparison else []),
    ]
    rows = [["order", *(column.heading for column in columns)]]
    rows += [[name, *(column.cells[row] for column in columns)] for row, name in enumerate(scores)]
    key = format_table([[column.heading, column.meaning] for column in columns], left=[0, 1])
    lines = [format_table(rows), "", "Lower is better in every column.", key]
    if comparison and (remark := _floor_remark(comparison)):
        lines.append(remark)
    return "\n".join(lines)


def count_text(count: int) -> str:
    return f"{count:,}" if count < _MOST_WRITTEN_OUT else f"{Decimal(count):.2e}"


def table_size_text(score: OrderScore) -> str:
    return (
        count_text(score.table_size) if score.log10_table_size < _LONG_DIGITS else _power_text(score.log10_table_size)
    )


def _power_text(log10: float) -> str:
    """Like `count_text`, for a number that would take long to work out in full."""
    exponent = int(log10)
    mantissa, _, carry = f"{10 ** (log10 - exponent):.2e}".partition("e")
    return f"{mantissa}e+{exponent + int(carry)}"


def _table_columns(scores: list[OrderScore]) -> list[_Column]:
    largest = [
        count_text(score.largest_table)
        if score.log10_largest_table < _LONG_DIGITS
        else _power_text(score.log10_largest_table)
        for score in scores
    ]
    return [
        _Column("table size", "the entries of all tables of exact inference", list(map(table_size_text, scores))),
        _Column("largest", "the entries of the largest table", largest),
    ]


def _likelihood_columns(comparison: Comparison) -> list[_Column]:
    """The one best measure that there is. The others stay in the JSON."""
    entries = comparison.orders.values()
    if any(entry.kl is not None for entry in entries):
        cells = [_cell(entry.kl, ".5f", entry.kl_error) for entry in entries]
        return [_Column("KL", "the fitted model's divergence from the true one, in nats", cells)]
    if any(entry.nll_test is not None for entry in entries):
        # The error of a held-out NLL is mostly shared by the orders, so the table gives that of the difference.
        losses = [_cell(entry.nll_test, ".4f") for entry in entries]
        gaps = [_cell(entry.nll_test_gap, "+.4f", entry.nll_test_gap_error) for entry in entries]
        return [
            _Column("held-out NLL", "the negative log-likelihood of a read that was not fitted, in nats", losses),
            _Column("less found's", "its difference from the found order's, on the same reads", gaps),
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


def _floor_remark(comparison: Comparison) -> str | None:
    floor = comparison.floor
    if floor is None or all(entry.epsilon is None for entry in comparison.orders.values()):
        return None
    at_floor = [name for name, entry in comparison.orders.items() if _is_mostly_noise(entry, floor)]
    remark = f"A perfect sampler has ε = {floor:.3f}, the sampling floor."
    if len(at_floor) > 1:
        remark += f"\nε is near that floor for {listed(at_floor)}, so it cannot tell them apart."
    return remark


def _is_mostly_noise(entry: OrderEvaluation, floor: float) -> bool:
    if entry.epsilon_exact is not None:
        return entry.epsilon_exact < floor
    # ε² is a norm, so the model's own error and the sampling noise add in ε⁴.
    return entry.epsilon is not None and entry.epsilon**4 < 2 * floor**4
