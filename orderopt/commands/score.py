import warnings
from argparse import Namespace
from pathlib import Path

from orderopt.api.finding import score_order
from orderopt.api.labelled import LabelledGraph
from orderopt.commands.flags.common import settings_of
from orderopt.commands.graph_input import load_given, load_graph, load_order
from orderopt.commands.report import check_outputs, deliver
from orderopt.support.errors import InputWarning
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    check_outputs(arguments)
    settings = settings_of(arguments, Settings)
    graph = LabelledGraph.of(load_graph(settings))
    order, given = load_order(arguments.order, graph.source), load_given(settings, graph.source)
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as changes:
        score = score_order(graph, order, model_order=arguments.model_order, given=given)
    notes = [*graph.notes, *(str(change.message) for change in changes or [])]
    deliver(arguments, graph, {Path(arguments.order).name: score}, notes)
    return 0
