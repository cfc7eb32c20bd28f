"""What `search` and `score` print and save."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Sequence

from orderopt.api.comparison import Comparison
from orderopt.api.labelled import LabelledGraph
from orderopt.api.results import OrderScore, SearchResult
from orderopt.commands.order_table import order_table
from orderopt.commands.verdict import proof_sentence, verdict
from orderopt.files.access import PLOT_SUFFIXES, check_output, write_figure
from orderopt.files.objects.factors import has_tables
from orderopt.files.stored.orders import ORDER_SUFFIXES, result_json, write_order
from orderopt.support.errors import printable

# Each is a few lines of a terminal.
_SHOWN_LABELS = 200
_SHOWN_SIZES = 16
_LINE_WIDTH = 100


def check_outputs(arguments: Namespace) -> None:
    for path, suffixes in (arguments.out, ORDER_SUFFIXES), (arguments.plot, PLOT_SUFFIXES):
        if path:
            check_output(path, suffixes)


def deliver(
    arguments: Namespace,
    graph: LabelledGraph,
    scores: dict[str, OrderScore],
    notes: Sequence[str],
    comparison: Comparison | None = None,
) -> None:
    """Save and print the first of `scores`, beside the others. A failed write still prints, and the reverse."""
    score = next(iter(scores.values()))
    try:
        if arguments.out:
            write_order(score, arguments.out, comparison)
    finally:
        if arguments.json:
            print(json.dumps(result_json(score, comparison) | {"notes": list(notes)}), flush=True)
        else:
            print(report(graph, scores, notes, comparison, vars(arguments).get("objective", "dk")), flush=True)
    if arguments.plot:
        from orderopt.files.plots.orders import order_figure

        write_figure(order_figure(scores), arguments.plot)


def report(
    graph: LabelledGraph,
    scores: dict[str, OrderScore],
    notes: Sequence[str],
    comparison: Comparison | None,
    objective: str,
) -> str:
    """The conclusion comes last, where a terminal leaves it in view."""
    score = next(iter(scores.values()))
    details = [_parent_sets(score), _sampling_order(score)]
    if comparison:
        details = [*_about_evaluation(comparison), *details]
        notes = [*notes, *_evaluation_notes(comparison)]
    sections = [
        heading(graph),
        order_table(scores, comparison, objective),
        _wrapped([*details, *(f"Note: {printable(note)}." for note in notes)]),
    ]
    if isinstance(score, SearchResult):
        sections.append(_wrapped([proof_sentence(score), verdict(score, comparison, objective)]))
    return "\n\n".join(sections)


def heading(graph: LabelledGraph) -> str:
    """What was understood: the sizes, the file's format, and the variables and the sign of an energy."""
    about = graph.source.graph
    parts = [f"{graph.graph.n:,} nodes, {graph.graph.edge_count:,} edges", about.get("read_as")]
    if has_tables(graph.source):
        parts.append("weight = the product of its tables")
    elif "read_as" in about and (graph.has_couplings or "energy" in about):
        parts.append(about.get("energy", "energy = −(Σ J s s + Σ h s), over ±1"))
    return printable(f"{graph.name}: {'; '.join(filter(None, parts))}")


def _wrapped(paragraphs: Sequence[str]) -> str:
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
    return "\n".join(map(wrapper.fill, paragraphs))


def _parent_sets(score: OrderScore) -> str:
    largest_first = [f"{size}:{count}" for size, count in enumerate(score.histogram) if count][::-1]
    rest = " …" if len(largest_first) > _SHOWN_SIZES else ""
    return f"Parent sets (size:count): {' '.join(largest_first[:_SHOWN_SIZES])}{rest}"


def _sampling_order(score: OrderScore) -> str:
    shown = [printable(label) for label in score.order[:_SHOWN_LABELS]]
    hidden = len(score.labels) - len(shown)
    separator = ", " if any(" " in label for label in shown) else " "
    rest = f" … ({hidden:,} more; use --out or --json)" if hidden else ""
    return f"Sampling order: {separator.join(shown)}{rest}"


def _about_evaluation(comparison: Comparison) -> list[str]:
    if comparison.floor is None:
        return []
    how = f"{comparison.conditionals} conditionals" if comparison.l1 is None else f"L1 weight {comparison.l1:.2g}"
    return [
        f"Data: {printable(comparison.data)}.",
        f"Fitted to {comparison.train_reads:,} reads with {how}, {comparison.test_reads:,} held out. "
        "± is one standard error.",
    ]


def _evaluation_notes(comparison: Comparison) -> list[str]:
    orders_by_note: dict[str, list[str]] = {}
    for name, entry in comparison.orders.items():
        if entry.note:
            orders_by_note.setdefault(entry.note, []).append(name)
    notes = [f"{', '.join(names)}: {note}" for note, names in orders_by_note.items()]
    return [comparison.note, *notes] if comparison.note else notes
