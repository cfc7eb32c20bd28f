import warnings
from argparse import Namespace

from orderopt.api.order_files import write_order
from orderopt.api.results import OrderScore
from orderopt.api.scoring import score_order
from orderopt.commands.flags.common import settings_of
from orderopt.commands.graph_input import load_given, load_graph
from orderopt.commands.report import deliver
from orderopt.files.stored.orders import ORDER_SUFFIXES
from orderopt.support.errors import InputWarning
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    return deliver(
        arguments, lambda _: _score(settings_of(arguments, Settings), arguments.order), write_order, ORDER_SUFFIXES
    )


def _score(settings: Settings, order: str) -> OrderScore:
    graph = load_graph(settings)
    # The report has the same notes.
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        return score_order(graph, order, model_order=settings.model_order, given=load_given(settings, graph))
