"""What `search` and `score` print and save."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Sequence
from decimal import Decimal

from orderopt.api.comparison import Comparison, OrderEvaluation
from orderopt.api.results import OrderScore, SearchResult, tree_of
from orderopt.commands.terminal import format_table
from orderopt.files.access import PLOT_SUFFIXES, check_output, write_figure
from orderopt.files.stored.orders import ORDER_SUFFIXES, result_json, write_order
from orderopt.support.errors import printable

_SHOWN_LABELS = 200
_SHOWN_SIZES = 16
_COLUMNS = {
    "epsilon": ("ε", ".3f"),
    "epsilon_exact": ("exact ε", ".3f"),
    "kl": ("KL", ".5f"),
    "nll_train": ("train NLL", ".4f"),
    "nll_test": ("held-out NLL", ".4f"),
    "nll_test_gap": ("less found's", "+.4f"),
}
_SHOWN_WITH_ERROR = ("epsilon", "kl", "nll_test_gap")
"""The error of a held-out NLL is mostly shared by the orders, so the table gives that of the difference."""


def check_outputs(arguments: Namespace) -> None:
    for path, suffixes in (arguments.out, ORDER_SUFFIXES), (arguments.plot, PLOT_SUFFIXES):
        if path:
            check_output(path, suffixes)


def deliver(
    arguments: Namespace, scores: dict[str, OrderScore], notes: Sequence[str], comparison: Comparison | None = None
) -> None:
    """Save and print the first of `scores`, beside the others. A failed write still prints, and the reverse."""
    score = next(iter(scores.values()))
    try:
        if arguments.out:
            write_order(score, arguments.out, comparison)
    finally:
        print(
            json.dumps(result_json(score, comparison) | {"notes": list(notes)})
            if arguments.json
            else report(scores, notes, comparison),
            flush=True,
        )
    if arguments.plot:
        from orderopt.files.plots.orders import order_figure

        write_figure(order_figure(scores), arguments.plot)


def report(scores: dict[str, OrderScore], notes: Sequence[str], comparison: Comparison | None) -> str:
    score = next(iter(scores.values()))
    graph = tree_of(score).graph
    lines = [
        f"{printable(score.graph_name)}: {graph.n:,} nodes, {graph.edge_count:,} edges",
        "",
        _table(scores, comparison),
        "",
    ]
    if isinstance(score, SearchResult):
        lines.append(f"{_proof(score)} Searched for {score.seconds:.1f} s.")
    if comparison:
        lines += _about_evaluation(comparison)
        notes = [*notes, *_evaluation_notes(comparison)]
    sizes = [f"{size}:{count}" for size, count in enumerate(score.histogram) if count][::-1]
    shown = [printable(label) for label in score.order[:_SHOWN_LABELS]]
    rest = f" … ({graph.n - _SHOWN_LABELS:,} more; use --out or --json)" if graph.n > _SHOWN_LABELS else ""
    paragraphs = [
        f"Parent sets (size:count): {' '.join(sizes[:_SHOWN_SIZES])}{' …' * (len(sizes) > _SHOWN_SIZES)}",
        f"Sampling order: {(', ' if any(' ' in label for label in shown) else ' ').join(shown)}{rest}",
        *(f"Note: {printable(note)}." for note in notes),
    ]
    wrapper = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
    return "\n".join([*lines, *map(wrapper.fill, paragraphs)])


def _table(scores: dict[str, OrderScore], comparison: Comparison | None) -> str:
    measured = comparison.orders if comparison else {}
    columns = [key for key in _COLUMNS if any(getattr(entry, key) is not None for entry in measured.values())]
    model_order = next(iter(scores.values())).model_order
    rows = [["order", "d", "K", f"terms (O={model_order})", *(_COLUMNS[key][0] for key in columns)]]
    for name, score in scores.items():
        cells = [_cell(measured[name], key) for key in columns]
        terms = f"{score.terms:,}" if score.terms < 10**15 else f"{Decimal(score.terms):.2e}"
        rows.append([name, str(score.d), str(score.K), terms, *cells])
    if comparison and columns:
        rows.append(["sampling floor", "", "", "", f"{comparison.floor:.3f}", *[""] * (len(columns) - 1)])
    return format_table(rows)


def _cell(entry: OrderEvaluation, key: str) -> str:
    value, style = getattr(entry, key), _COLUMNS[key][1]
    if value is None:
        return "–"
    error = getattr(entry, f"{key}_error") if key in _SHOWN_WITH_ERROR else None
    return format(value, style) + ("" if error is None else f"±{error:{style.lstrip('+')}}")


def _proof(result: SearchResult) -> str:
    lower, width = result.lower_bound, f"({result.d}, {result.K})"
    if result.optimal.K:
        return f"{width}, optimal: d and K are both proved."
    if result.optimal.d:
        return f"{width}: d is proved; K is open, at least {lower.K}."
    return f"{width}: d is open, at least {lower.d}; K is open, at least {lower.K}."


def _about_evaluation(comparison: Comparison) -> list[str]:
    if comparison.floor is None:
        return []
    how = f"{comparison.conditionals} conditionals" if comparison.l1 is None else f"L1 weight {comparison.l1:.2g}"
    return [
        f"Data: {printable(comparison.data)}.",
        f"Fitted to {comparison.train_reads:,} reads with {how}, "
        f"{comparison.test_reads:,} held out; "
        f"ε at {comparison.count:,} generated samples.",
        "± is one standard error, for these fitted models.",
    ]


def _evaluation_notes(comparison: Comparison) -> list[str]:
    orders_by_note: dict[str, list[str]] = {}
    for name, entry in comparison.orders.items():
        if entry.note:
            orders_by_note.setdefault(entry.note, []).append(name)
    notes = [f"{', '.join(names)}: {note}" for note, names in orders_by_note.items()]
    return [comparison.note, *notes] if comparison.note else notes
