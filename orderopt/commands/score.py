from argparse import Namespace
from pathlib import Path

from orderopt.commands.parser import settings_of
from orderopt.commands.report import check_outputs, deliver
from orderopt.finding import score_order
from orderopt.job import load_graph, load_order


def run(arguments: Namespace) -> int:
    check_outputs(arguments)
    graph = load_graph(settings_of(arguments))
    score = score_order(graph, load_order(arguments.order, graph), model_order=arguments.model_order)
    deliver(arguments, {Path(arguments.order).name: score})
    return 0
