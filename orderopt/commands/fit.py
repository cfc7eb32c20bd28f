import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import networkx as nx

from orderopt.api.learning import Fitted, check_fit, fit_model
from orderopt.commands.fit_report import HeldOutCheck, fit_json, fit_report, held_out_check
from orderopt.commands.flags.common import settings_of
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.terminal import Progress, say
from orderopt.files.access import PLOT_SUFFIXES, check_output, write_figure
from orderopt.files.stored.models import write_model
from orderopt.files.stored.orders import read_learned_graph
from orderopt.jobs.inputs import learn_graph, load_graph, load_order, load_samples
from orderopt.models.samples import Samples
from orderopt.support.budget import Budget
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.settings.learning import FitSettings

_RECIPE_FLAGS = {"--graph", "--order", "--model-order", "--l1", "--penalty", "--threshold"}
_LEARNING_FLAGS = {"--penalty", "--threshold"}


def run(arguments: Namespace) -> int:
    settings = _checked_settings(arguments)
    with Progress() as progress:
        graph = load_graph(settings) if settings.graph else None
        samples = load_samples(settings, None if graph is None else len(graph))
        valid = load_samples(replace(settings, samples=settings.valid), samples.n) if settings.valid else None
        budget = Budget.of(settings.time_limit, jobs=cores(settings.jobs), progress=progress)
        if graph is None:
            graph = _graph_without_flag(arguments, settings, samples, progress)
        nodes = nx.empty_graph(samples.labels) if graph is None else graph
        order = load_order(arguments.order, nodes) if arguments.order else None
        fitted = fit_model(samples, valid, graph, order, settings, budget)
        if arguments.out:
            write_model(fitted.model, arguments.out)
        if fitted.interrupted:
            say("interrupted: this is the best model so far")
        progress("checking the correlations")
        check = None if fitted.interrupted else held_out_check(fitted, or_training=bool(arguments.plot))
    _deliver(arguments, fitted, check, samples, [*nodes.graph.get("notes", ())])
    return INTERRUPTED if fitted.interrupted else 0


def _checked_settings(arguments: Namespace) -> FitSettings:
    require(arguments.out or arguments.json or arguments.plot, "give --out FILE.npz, for the model")
    for path, suffixes in (arguments.out, [".npz"]), (arguments.plot, PLOT_SUFFIXES):
        if path:
            check_output(path, suffixes)
    settings = settings_of(arguments, FitSettings)
    if settings.conditionals is None:
        settings = replace(settings, conditionals="full" if _RECIPE_FLAGS & set(arguments.typed_flags) else "auto")
    check_fit(settings)
    if settings.conditionals in ("selected", "derived"):
        note_no_effect(arguments, "--model-order", "--l1", because="it is for full polynomials")
    return settings


def _graph_without_flag(
    arguments: Namespace, settings: FitSettings, samples: Samples, progress: Progress
) -> nx.Graph | None:
    """The graph that `--order` was searched on, or one learned as the flags say. None leaves it to the route."""
    if _LEARNING_FLAGS & set(arguments.typed_flags):
        return learn_graph(settings, samples, progress)
    is_result = str(arguments.order).lower().endswith(".json") and Path(arguments.order).is_file()
    if is_result and (stored := read_learned_graph(arguments.order)) is not None:
        say(f"using the graph that the search learned: {stored.number_of_edges():,} edges")
        return stored
    if settings.conditionals != "full":
        return None
    if is_result:
        say(
            f"note: {arguments.order} holds no learned graph, so one is learned now, and may differ from the search's; "
            "give the search's --graph, --penalty or --threshold, or search again"
        )
    return learn_graph(settings, samples, progress)


def _deliver(
    arguments: Namespace, fitted: Fitted, check: HeldOutCheck | None, samples: Samples, notes: list[str]
) -> None:
    summary = fit_json(fitted, check, samples, notes)
    print(json.dumps(summary) if arguments.json else fit_report(summary), flush=True)
    if arguments.plot and check:
        from orderopt.files.plots.correlations import correlation_figure

        figure = correlation_figure(check.correlations, check.data_name)
        write_figure(figure, arguments.plot)
