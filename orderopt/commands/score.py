from argparse import Namespace
from pathlib import Path

from orderopt.api.finding import score_order
from orderopt.api.labelled import LabelledGraph
from orderopt.commands.flags.common import settings_of
from orderopt.commands.report import check_outputs, deliver
from orderopt.jobs.inputs import load_graph, load_order
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    check_outputs(arguments)
    graph = LabelledGraph.of(load_graph(settings_of(arguments, Settings)))
    score = score_order(graph, load_order(arguments.order, graph.source), model_order=arguments.model_order)
    deliver(arguments, {Path(arguments.order).name: score}, graph.notes)
    return 0
