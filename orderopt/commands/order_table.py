"""The table of orders in a report, with a line that explains each column."""

from decimal import Decimal
from typing import NamedTuple

from orderopt.api.comparison import Comparison, OrderEvaluation
from orderopt.api.results import OrderScore
from orderopt.commands.terminal import format_table, listed

_MOST_WRITTEN_OUT = 10**15
"""Larger counts would widen the table past a terminal."""
_MISSING = "–"


class _Column(NamedTuple):
    heading: str
    meaning: str
    cells: list[str]


def order_table(scores: dict[str, OrderScore], comparison: Comparison | None) -> str:
    """The columns that separate the orders come first."""
    first = next(iter(scores.values()))
    columns = [
        _Column("d", "the most parents that any variable has", [str(score.d) for score in scores.values()]),
        _Column("K", "how many variables have d parents", [str(score.K) for score in scores.values()]),
        *(_likelihood_columns(comparison) if comparison else []),
        _Column(
            "terms",
            f"the model's parameters, at model order {first.model_order}",
            [count_text(score.terms) for score in scores.values()],
        ),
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
