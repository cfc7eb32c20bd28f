"""`score_order`: the costs of an order that the caller has already."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from orderopt.api.labelled import Given, LabelledGraph, Order
from orderopt.api.results import OrderScore, score_of
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.graphs.sources import GraphLike
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.support.errors import warn_of_input
from orderopt.support.settings import (
    DEFAULT_MODEL_ORDER,
)
from orderopt.support.settings.learning import check_polynomials


def score_order(
    graph: GraphLike | LabelledGraph,
    order: Order,
    *,
    model_order: int = DEFAULT_MODEL_ORDER,
    given: Given = None,
) -> OrderScore:
    """The parent sets, (d, K), term count and table size of a given order.

    Args:
        graph: anything that `find_order` takes.
        order: labels in sampling order, an earlier result, a file, or a baseline's name, such as "diagonal".
        model_order: the O at which terms are counted.
        given: observed values by label, as in `find_order`. Those variables are moved to the front.

    >>> import orderopt
    >>> orderopt.score_order("grid:5", "diagonal")
    OrderScore(d=5, K=6, nodes=25)
    """
    check_polynomials(model_order, None)
    labelled = LabelledGraph.of(graph)
    tree, (observed, values) = labelled.tree(order), labelled.observed(given)
    notes = []
    if not np.isin(tree.order[: len(observed)], observed).all():
        notes.append("the observed variables were moved to the front of the order")
        tree = eliminate(labelled.graph, Prefix(labelled.graph, observed).constrain(tree.order))
    warn_of_input(notes)
    name = Path(order).name if isinstance(order, str | PathLike) else "given"
    return replace(score_of(labelled, tree, model_order, values), name=name, notes=(*labelled.notes, *notes))
