"""`fit`: from samples to a model. Labels become indices here, which follow the samples' columns."""

import logging
import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.api.data_input import SamplesLike, as_training_data
from orderopt.api.fitted_model import Findings, FittedModel, Making
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.reports.fit import columns_json
from orderopt.core.data import Data
from orderopt.core.graph import Graph
from orderopt.core.labels import index_nodes
from orderopt.core.ordering.baselines import baseline_orders
from orderopt.core.variables import GAP
from orderopt.files.graphs.changes import drop_weak_couplings
from orderopt.files.graphs.sources import GraphLike
from orderopt.files.stored.orders import read_learned_graph
from orderopt.fitting.cutting import cut
from orderopt.fitting.learning.grise import default_l1
from orderopt.fitting.learning.rise import ising_above, rise, warn_of_constant_columns
from orderopt.fitting.routes import check_size, choose_route
from orderopt.fitting.task import FitTask
from orderopt.support.arguments import real_number
from orderopt.support.budget import Budget
from orderopt.support.cores import cores
from orderopt.support.errors import InputError, require, warn_of_convergence
from orderopt.support.interrupts import Interrupted, stopping_on_interrupt
from orderopt.support.progress import ProgressLike, reporting
from orderopt.support.settings import DEFAULT_MODEL_ORDER, DEFAULT_PENALTY
from orderopt.support.settings.learning import SPIN_ROUTES, FitOptions, check_polynomials, check_route

_LEARNING_SHARE = 0.7
"""Of a time limit, for learning the graph. A judgement: without its edges, the later stages have nothing to fit."""
_REPORT_SHARE = 0.1
"""Of a time limit, for a report within it, which also gets whatever the fit leaves. A judgement."""
_log = logging.getLogger(__name__)


class FitInterrupted(Interrupted[FittedModel]):
    """Ctrl-C during `fit`. `model` holds the best model so far.

    >>> import orderopt
    >>> try:
    ...     model = orderopt.fit([[1, 1], [-1, -1], [1, -1]])
    ... except orderopt.FitInterrupted as interruption:
    ...     model = interruption.model
    """

    @property
    def model(self) -> FittedModel:
        return self.result


def fit(
    samples: SamplesLike,
    graph: GraphLike | None = None,
    order: Order | None = None,
    *,
    conditionals: str | None = None,
    model_order: int | None = None,
    l1: float | None = None,
    penalty: float | None = None,
    threshold: float | None = None,
    valid: SamplesLike | None = None,
    missing: str | None = None,
    roles: Mapping[Hashable, str] | None = None,
    weights: Hashable = None,
    time_limit: float | None = None,
    with_report: bool = False,
    progress: ProgressLike = None,
    seed: int | None = 0,
    jobs: int = 1,
) -> FittedModel:
    """Fit an autoregressive model, whose columns are those of the samples. Ctrl-C raises `FitInterrupted`.

    Args:
        samples: (reads, spins) values, a file's path, anything else that `as_samples` takes, or a table of categories,
            numbers, dates and gaps. Of the next seven arguments, such a table takes only `order`.
        graph: anything that `find_order` takes. It binds "derived" and "full", and "auto" tries it among others.
        order: a baseline's name, a result, a file's path, or labels in sampling order. With none, it is searched
            for. The file of a search that learned its graph brings that graph along.
        conditionals: "full" polynomials by GRISE, "selected" terms, "derived" from learned couplings, or "auto" for
            the best on validation reads. The default is "auto", or "full" if `model_order` or `l1` is given.
        model_order, l1: of full polynomials; by default 3, and 0.5 / √reads.
        penalty, threshold: with either, the graph is learned as by `learn_ising`. A given graph loses its couplings
            that are no stronger than the threshold.
        valid: validation samples, by default a share of `samples`. Except with "full", the final model is fitted to
            them too.
        missing: "level" makes a gap a value of its own. By default it is an unknown value.
        roles: from a column's name, or its number from 1, to a role of docs/samples.md, such as "ignore".
        weights: the column that holds the rows' counts or weights.
        time_limit: seconds. A fit that it cuts short raises a `ConvergenceWarning`.
        with_report: whether to work out the report at once, within the time limit, and not when it is asked for.
        progress: True for a bar, or a function that takes a line of text now and then.
        seed: with no `time_limit`, the work is bounded by counts, and it fixes the result. None draws a fresh one.
        jobs: threads, or −1 for one a core.

    >>> import numpy as np, orderopt
    >>> rows = np.random.default_rng(0).choice([-1, 1], (500, 3))
    >>> rows[:, 2] = rows[:, 0] * rows[:, 1]
    >>> np.exp(orderopt.fit(rows).log_prob([[1, -1, -1], [1, 1, -1]])).round(1).tolist()
    [0.2, 0.0]
    """
    usual_route = "auto" if model_order is None and l1 is None else "full"
    options = FitOptions(
        conditionals=usual_route if conditionals is None else conditionals,
        model_order=DEFAULT_MODEL_ORDER if model_order is None else model_order,
        l1=l1,
        time_limit=time_limit,
        seed=seed,  # type: ignore[arg-type]  # It is converted.
        jobs=jobs,
    )
    check_route(options.conditionals)
    check_polynomials(options.model_order, options.l1)
    penalty = None if penalty is None else real_number(penalty, "the penalty")
    threshold = None if threshold is None else real_number(threshold, "the threshold")
    with reporting(progress) as report:
        budget = Budget.of(options.time_limit, jobs=cores(options.jobs), progress=report)
        labelled = None if graph is None else _given_graph(graph, threshold)
        spins = labelled.graph.n if labelled else None
        data, held = as_training_data(samples, valid, missing=missing, roles=roles, weights=weights, spins=spins)
        must_learn = graph is None and (penalty is not None or threshold is not None)
        if not data.is_packed:
            route = conditionals if conditionals in SPIN_ROUTES else None
            _refuse(
                data,
                held,
                graph=graph,
                conditionals=route,
                model_order=model_order,
                l1=l1,
                penalty=penalty,
                threshold=threshold,
            )
        elif graph is None and not must_learn:
            labelled = _graph_of_search(order, is_needed=options.conditionals == "full")
            must_learn = labelled is None and options.conditionals == "full"
        check_size(data.n, options.conditionals, has_graph=labelled is not None)
        task = _task_of(*cut(data, held), labelled, order, options)
        with stopping_on_interrupt(budget.stop):
            fitting, shortfalls = budget.part(1 - _REPORT_SHARE * with_report), list[str]()
            if must_learn:
                task, shortfalls = _with_learned_graph(task, penalty, threshold, fitting.part(_LEARNING_SHARE))
            elif data.is_packed:
                warn_of_constant_columns(data)
            model = _fitted(task, data, labelled.notes if labelled else [], shortfalls, fitting)
            if with_report:
                model._findings.reported(model, budget)
    if budget.stop.is_set():
        raise FitInterrupted(model)
    return model


def _given_graph(graph: GraphLike, threshold: float | None) -> LabelledGraph:
    labelled = LabelledGraph.of(graph)
    if threshold is None:
        return labelled
    require(threshold >= 0, f"the threshold must be 0 or more, not {threshold}")
    strong = labelled.source.copy()
    drop_weak_couplings(strong, threshold)
    return LabelledGraph.of(strong)


def _refuse(data: Data, valid: Data | None, **for_spins: object) -> None:
    """Any of these options that were given, since the table is not one of spins."""
    given = [f"{name} (--{name.replace('_', '-')})" for name, value in for_spins.items() if value is not None]
    if not given:
        return
    has_gaps = np.any([(part.codes == GAP).any(axis=1) for part in (data, valid) if part], axis=0)
    column = int(np.argmax((data.variables.cardinalities != 2) | has_gaps))
    count = len(data.values[column])
    fault = "gaps" if count == 2 else "one value" if count == 1 else f"{count} values"
    raise InputError(
        f"leave out {' and '.join(given)} to fit selected terms: the other routes are only for variables with two "
        f"values and no gaps, but {data.labels[column]!r} has {fault}"
    )


def _graph_of_search(order: Order | None, *, is_needed: bool) -> LabelledGraph | None:
    """The graph that the order was searched on, if it is in the file of a result that holds one."""
    if not (isinstance(order, str | os.PathLike) and Path(order).suffix.lower() == ".json" and Path(order).is_file()):
        return None
    if (stored := read_learned_graph(order)) is not None:
        _log.info("using the graph that the search learned: %s edges", f"{stored.number_of_edges():,}")
        return LabelledGraph.of(stored)
    if is_needed:
        _log.info(
            "note: %s holds no learned graph, so one is learned now, and may differ from the search's; "
            "give the search's --graph, --penalty or --threshold, or search again",
            order,
        )
    return None


def _task_of(
    data: Data, valid: Data | None, labelled: LabelledGraph | None, order: Order | None, options: FitOptions
) -> FitTask:
    if valid and data.is_packed:
        valid = replace(valid.matched(data.labels, "the training set"), variables=data.variables)
    if labelled is None and order is None:
        return FitTask.of(data, valid, None, None, options)
    nodes = labelled or LabelledGraph.of(nx.empty_graph(data.labels))
    # One row is enough to match the columns, which keep their sequence and take the graph's labels.
    data.taken(np.arange(1)).matched(nodes.labels)
    columns = np.arange(data.n)
    if data.variables.named:
        columns = np.argsort(index_nodes(data.labels, nodes.labels, "the header"))
    labels = tuple(nodes.labels[node] for node in np.argsort(columns))
    data = replace(data, variables=replace(data.variables, labels=labels))
    task = FitTask.of(data, valid, None, None if order is None else columns[nodes.indices_of(order)], options)
    if labelled is None:
        return task
    baselines = labelled.baselines if order is None and options.conditionals == "full" else {}
    graph = Graph.from_edges(data.n, columns[labelled.graph.edges()])
    return replace(task, graph=graph, baselines={name: columns[each] for name, each in baselines.items()})


def _with_learned_graph(
    task: FitTask, penalty: float | None, threshold: float | None, budget: Budget
) -> tuple[FitTask, list[str]]:
    """With the shortfall, if the time ran out."""
    found = rise(task.train, budget, penalty=DEFAULT_PENALTY if penalty is None else penalty, threshold=threshold)
    shortfalls = ["the graph is not fully learned, and may lack edges"] if budget.expired() else []
    graph = ising_above(*found).graph
    size = f"{graph.n:,} nodes, {graph.edge_count:,} edges"
    _log.info("learned a graph: %s above the threshold %.3g", size, found.threshold)
    return replace(task, graph=graph, baselines=baseline_orders(graph)), shortfalls


def _fitted(task: FitTask, data: Data, notes: list[str], shortfalls: list[str], budget: Budget) -> FittedModel:
    choice, was_interrupted = choose_route(task, budget), budget.stop.is_set()
    cut_short = ""
    if shortfalls := [*shortfalls, *choice.shortfalls]:
        cause = "an interrupt" if was_interrupted else "its time limit"
        cut_short = f"the fit was cut short by {cause}: {'; '.join(shortfalls)}"
        notes = [*notes, cut_short]
        warn_of_convergence(cut_short)
    reads = task.train.reads + (task.valid.reads if task.valid and choice.refitted else 0)
    l1 = default_l1(reads) if task.options.l1 is None else task.options.l1
    making = Making(task, choice, data.name, repr(data), columns_json(data), notes, was_interrupted)
    l1 = l1 if choice.chosen.route == "full" else 0.0
    return FittedModel(task.train.variables, choice.conditionals, l1, cut_short, _findings=Findings(making))
