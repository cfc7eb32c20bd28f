from argparse import Namespace
from dataclasses import replace

import numpy as np

from orderopt.api.finding import find_order
from orderopt.api.learning import learn_ising
from orderopt.api.reports.layout import format_table, samples_heading
from orderopt.commands.flags.common import settings_of
from orderopt.commands.sample_input import load_samples
from orderopt.commands.terminal import Progress
from orderopt.files.access import check_output
from orderopt.files.graphs.reading import write_couplings
from orderopt.fitting.learning.rise import LearnedIsing
from orderopt.support.budget import STEPS_PER_SECOND
from orderopt.support.settings.search import Settings

_FACTORS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
"""The table's thresholds, beside the one used."""
_CENTRE_OF_STRONGEST = 1 / 16
"""Derived: where the threshold is 0, the table then ends at half the strongest coupling."""
_QUICK_STEPS = STEPS_PER_SECOND // 10
"""A judgement: the whole table takes under a second of search."""
_MAX_SEARCHED_EDGES = 100_000
"""A judgement: a graph with more is mostly noise, and even its first order takes seconds."""


def run(arguments: Namespace) -> int:
    for path in filter(None, (arguments.out, arguments.refitted)):
        check_output(path, [".csv"])
    samples = load_samples(settings_of(arguments, Settings))
    with Progress() as progress:
        learned = learn_ising(
            samples,
            penalty=arguments.penalty,
            threshold=arguments.threshold,
            penalise_fields=arguments.penalise_fields,
            progress=progress,
            jobs=arguments.jobs,
        )
        if arguments.out:
            write_couplings(learned.couplings, learned.labels if samples.variables.named else None, arguments.out)
        if arguments.refitted:
            progress("refitting the couplings")
            refitted = replace(learned, estimates=learned.refitted, threshold=0)
            write_couplings(refitted.couplings, learned.labels if samples.variables.named else None, arguments.refitted)
        table = _threshold_table(learned, progress)
    if arguments.threshold is not None:
        origin = "as given"
    else:
        origin = "chosen from the data" if arguments.penalty else "as there is no penalty"
    print(samples_heading(arguments.samples, repr(samples)), end="\n\n")
    print(f"{learned.graph.number_of_edges():,} edges above the threshold {learned.threshold:.3g} ({origin})")
    print(f"\n{table}\n\nEach d is from a short search, so the least d may be smaller.")
    return 0


def _threshold_table(learned: LearnedIsing, progress: Progress) -> str:
    centre = learned.threshold or float(np.abs(np.triu(learned.estimates, 1)).max()) * _CENTRE_OF_STRONGEST
    rows: list[list[object]] = [["threshold", "edges", "d", ""]]
    for threshold in sorted({learned.threshold, *(factor * centre for factor in _FACTORS)}):
        progress(f"ordering the graph at the threshold {threshold:.3g}")
        graph = replace(learned, threshold=threshold).graph
        edges = graph.number_of_edges()
        d: int | str = "–"
        if edges <= _MAX_SEARCHED_EDGES:
            d = find_order(graph, method="local", steps=_QUICK_STEPS, tie_break=False).d
        rows.append([f"{threshold:.3g}", f"{edges:,}", d, "← used" if threshold == learned.threshold else ""])
    return format_table(rows, left=[3])
