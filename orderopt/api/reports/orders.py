"""The reports of `search`, `score` and `compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from orderopt.api.reports.layout import Section
from orderopt.api.reports.order_table import order_table

if TYPE_CHECKING:
    from orderopt.api.comparison import Comparison
    from orderopt.api.results import OrderScore

# Each is a few lines of a terminal.
_SHOWN_LABELS = 200
_SHOWN_SIZES = 16


def order_sections(
    scores: Mapping[str, OrderScore], comparison: Comparison | None = None, has_terms: bool = False
) -> list[Section]:
    """On the first of `scores`, beside the others."""
    score = next(iter(scores.values()))
    details = [*_about_evaluation(comparison), _parent_sets(score), _sampling_order(score)]
    return [[score.heading], *order_table(scores, comparison, has_terms), details + _notes(score.notes, comparison)]


def comparison_sections(scores: Mapping[str, OrderScore], comparison: Comparison) -> list[Section]:
    heading, details = next(iter(scores.values())).heading, _about_evaluation(comparison) + _notes([], comparison)
    return [[heading], *order_table(scores, comparison, has_terms=True), details]


def _parent_sets(score: OrderScore) -> str:
    largest_first = [f"{size}:{count}" for size, count in enumerate(score.histogram) if count][::-1]
    rest = " …" if len(largest_first) > _SHOWN_SIZES else ""
    return f"Parent sets (size:count): {' '.join(largest_first[:_SHOWN_SIZES])}{rest}"


def _sampling_order(score: OrderScore) -> str:
    shown = [str(label) for label in score.order[:_SHOWN_LABELS]]
    hidden = len(score.labels) - len(shown)
    separator = ", " if any(" " in label for label in shown) else " "
    rest = f" … ({hidden:,} more; use --out or --json)" if hidden else ""
    return f"Sampling order: {separator.join(shown)}{rest}"


def _about_evaluation(comparison: Comparison | None) -> list[str]:
    if comparison is None or comparison.floor is None:
        return []
    how = f"{comparison.conditionals} conditionals" if comparison.l1 is None else f"L1 weight {comparison.l1:.2g}"
    return [
        f"Data: {comparison.data}.",
        f"Fitted to {comparison.train_reads:,} reads with {how}, {comparison.test_reads:,} held out. "
        "± is one standard error.",
    ]


def _notes(notes: Sequence[str], comparison: Comparison | None) -> list[str]:
    if comparison:
        orders_by_note: dict[str | None, list[str]] = {}
        for name, entry in comparison.orders.items():
            orders_by_note.setdefault(entry.note, []).append(name)
        of_orders = [f"{', '.join(names)}: {note}" for note, names in orders_by_note.items() if note]
        notes = [*notes, *filter(None, [comparison.note]), *of_orders]
    return [f"Note: {note}." for note in notes]
