"""`learn_ising` and `fit`: from samples to a graph, and from samples to a model."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import networkx as nx
import numpy as np

from orderopt.api.data_input import SamplesLike, as_samples, as_training_data
from orderopt.api.inputs import GraphLike, as_graph
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.model import AutoregressiveModel
from orderopt.api.record_fits import fit_records, refuse_options_for_spins
from orderopt.core.data import Data
from orderopt.core.graph import index_nodes
from orderopt.fitting.learning.grise import check_settings, default_l1
from orderopt.fitting.learning.rise import LearnedIsing, rise, warn_of_constant_columns
from orderopt.fitting.routes import check_route, check_size, choose_route, follow_paper
from orderopt.fitting.task import Choice, Task, warn_if_cut_short
from orderopt.support.arguments import real_number, seed_of
from orderopt.support.budget import Budget
from orderopt.support.cores import cores
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import Progress
from orderopt.support.settings import DEFAULT_MODEL_ORDER, DEFAULT_PENALTY
from orderopt.support.settings.learning import SPIN_ROUTES, FitOptions

_LEARNING_SHARE = 0.7
"""Of a time limit, for learning the graph. A judgement: without its edges, the later stages have nothing to fit."""
_CLOSING_SECONDS_PER_SPIN = 3e-4
"""Kept back for turning selected features into a model. Rounded from timings at 4,096 spins."""
_log = logging.getLogger(__name__)


class FitInterrupted(KeyboardInterrupt):
    """Ctrl-C during `fit`. `model` holds the best model so far.

    >>> import orderopt
    >>> try:
    ...     model = orderopt.fit([[1, 1], [-1, -1], [1, -1]])
    ... except orderopt.FitInterrupted as interruption:
    ...     model = interruption.model
    """

    def __init__(self, model: AutoregressiveModel) -> None:
        super().__init__()
        self.model = model

    def __reduce__(self) -> tuple[type[Self], tuple[AutoregressiveModel]]:
        """So that it can come back from a process pool."""
        return type(self), (self.model,)


class GraphLearning(NamedTuple):
    """How a graph is learned, where none is given."""

    penalty: float = DEFAULT_PENALTY
    threshold: float | None = None
    is_asked_for: bool = False
    """Otherwise only full polynomials get one this way, and the other routes see to themselves."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, and what a report says of it. Only the model's columns are the user's: the rest follows `task`."""

    model: AutoregressiveModel
    task: Task
    choice: Choice
    notes: tuple[str, ...]
    """One if the fit was cut short, and otherwise none."""


def learn_ising(
    samples: SamplesLike,
    *,
    penalty: float = DEFAULT_PENALTY,
    threshold: float | None = None,
    penalise_fields: bool = False,
    progress: Progress | None = None,
    jobs: int = 1,
) -> LearnedIsing:
    """Learn pairwise couplings and fields by RISE. It sees nothing of a term of three or more spins.

    Args:
        samples: (reads, spins) values, or anything else that `as_samples` takes.
        penalty: the constant C of the L1 weight.
        threshold: couplings no stronger than this are no edges. With none, it is chosen from the data.
        penalise_fields: whether the L1 weight applies to the fields too.
        progress: takes a line of text now and then.
        jobs: threads, or −1 for one a core.

    >>> import orderopt
    >>> samples = orderopt.as_samples([[1, 1], [-1, -1], [1, -1], [-1, 1]], counts=[400, 400, 100, 100])
    >>> list(orderopt.learn_ising(samples).graph.edges)
    [(1, 2)]
    """
    budget = Budget.of(None, jobs=cores(jobs), progress=progress)
    penalty = real_number(penalty, "the penalty")
    threshold = None if threshold is None else real_number(threshold, "the threshold")
    data = as_samples(samples)
    # Threads do not hear of a KeyboardInterrupt, and would go on with the spins that they have begun.
    with stopping_on_interrupt(budget.stop):
        learned = rise(data, budget, penalty=penalty, threshold=threshold, penalise_fields=bool(penalise_fields))
    if budget.stop.is_set():
        raise KeyboardInterrupt
    return learned


def fit(
    samples: SamplesLike,
    graph: GraphLike | None = None,
    order: Order | None = None,
    *,
    model_order: int | None = None,
    l1: float | None = None,
    progress: Progress | None = None,
    conditionals: str | None = None,
    valid: SamplesLike | None = None,
    missing: str | None = None,
    roles: Mapping[Hashable, str] | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
    jobs: int = 1,
) -> AutoregressiveModel:
    """Fit an autoregressive model, whose columns are those of the samples. Ctrl-C raises `FitInterrupted`.

    Args:
        samples: (reads, spins) values, anything else that `as_samples` takes, or a table of categories and gaps.
            Such a table always gets "selected" terms, and takes no `graph`, `model_order` or `l1`.
        graph: anything that `find_order` takes. With none, it is learned where the route needs one.
        order: a baseline's name, a result, or labels in sampling order. With none, it is searched for.
        model_order, l1: of full polynomials; by default 3, and 0.5 / √reads.
        progress: takes a line of text now and then.
        conditionals: "full" polynomials by GRISE, "selected" terms, "derived" from learned couplings, or "auto" for
            the best on validation reads. The default is "auto", or "full" if any of the four arguments above is given.
        valid: (reads, spins) validation samples, by default a share of `samples`. Except with "full", the final
            model is fitted to them too.
        missing: "level" makes a gap a value of its own. By default it is an unknown value.
        roles: from a column's name, or its number from 1, to "variable", "count" or "ignore".
        time_limit: seconds. A fit that it cuts short raises a `ConvergenceWarning`.
        seed: with no `time_limit`, the work is bounded by counts, and it fixes the result. None draws a fresh one.
        jobs: threads, or −1 for one a core.

    >>> import numpy as np, orderopt
    >>> rows = np.random.default_rng(0).choice([-1, 1], (500, 3))
    >>> rows[:, 2] = rows[:, 0] * rows[:, 1]
    >>> np.exp(orderopt.fit(rows).log_prob([[1, -1, -1], [1, 1, -1]])).round(1).tolist()
    [0.2, 0.0]
    """
    follows_paper = any(part is not None for part in (graph, order, model_order, l1))
    route = ("full" if follows_paper else "auto") if conditionals is None else conditionals
    options = FitOptions(
        conditionals=route,
        model_order=DEFAULT_MODEL_ORDER if model_order is None else model_order,
        l1=l1,
        time_limit=time_limit,
        seed=seed_of(seed),
        jobs=jobs,
    )
    check_fit(options)
    budget = Budget.of(options.time_limit, jobs=cores(options.jobs), progress=progress)
    spins = None if graph is None else len(as_graph(graph))
    data, valid_data = as_training_data(samples, valid, missing=missing, roles=roles, spins=spins)
    with stopping_on_interrupt(budget.stop):
        if not data.is_packed:
            given = [
                name
                for name, value in (("graph", graph), ("model_order", model_order), ("l1", l1))
                if value is not None
            ]
            given += [f"conditionals={conditionals!r}"] if conditionals in SPIN_ROUTES else []
            refuse_options_for_spins(given, data, valid_data)
            model = fit_records(data, valid_data, order, options.seed, budget).model
        else:
            model = fit_model(data, options, budget, valid=valid_data, graph=graph, order=order).model
    if budget.stop.is_set():
        raise FitInterrupted(model)
    return model


def check_fit(options: FitOptions) -> None:
    check_route(options.conditionals)
    check_settings(options.model_order, options.l1)


def fit_model(
    data: Data,
    options: FitOptions,
    budget: Budget,
    *,
    valid: Data | None = None,
    graph: GraphLike | None = None,
    order: Order | None = None,
    learning: GraphLearning | None = None,
) -> Fitted:
    """`fit` of variables with two values, for a caller that holds its options and wants to know what was tried.

    Labels become indices here, `fitting` does the work, and the model gets the user's columns back.
    """
    samples, held = data, valid
    check_size(samples.n, options.conditionals, has_graph=graph is not None)
    learning = learning or GraphLearning()
    if options.conditionals in ("selected", "auto"):
        budget = budget.sparing(_CLOSING_SECONDS_PER_SPIN * samples.n)
    is_full = options.conditionals == "full"
    if held:
        held = replace(held.matched(samples.labels, "the training set"), variables=samples.variables)

    shortfalls: list[str] = []
    if graph is None and (is_full or learning.is_asked_for):
        graph, shortfalls = _learned_graph(samples, learning, budget.part(_LEARNING_SHARE))
    else:
        warn_of_constant_columns(samples)
    labelled = None
    if graph is not None or order is not None:
        labelled = LabelledGraph.of(nx.empty_graph(samples.labels) if graph is None else graph)
        samples, held = samples.matched(labelled.labels), held and held.matched(labelled.labels)
    task = Task.of(
        samples,
        held,
        graph=labelled.graph if labelled and graph is not None else None,
        order=labelled.indices_of(order) if labelled and order is not None else None,
        options=options,
    )

    choice = follow_paper(task, labelled.baselines, budget) if labelled and is_full else choose_route(task, budget)
    notes = warn_if_cut_short([*shortfalls, *choice.shortfalls], was_interrupted=budget.stop.is_set())
    return Fitted(_model_of(task, choice, data), task, choice, notes)


def _learned_graph(samples: Data, learning: GraphLearning, budget: Budget) -> tuple[nx.Graph, list[str]]:
    """With the shortfall, if the time ran out."""
    learned = rise(samples, budget, penalty=learning.penalty, threshold=learning.threshold)
    shortfalls = ["the graph is not fully learned, and may lack edges"] if budget.expired() else []
    graph = learned.graph
    size = f"{len(graph):,} nodes, {graph.number_of_edges():,} edges"
    _log.info("learned a graph: %s above the threshold %.3g", size, learned.threshold)
    return graph, shortfalls


def _model_of(task: Task, choice: Choice, data: Data) -> AutoregressiveModel:
    """With its variables in the sequence of the user's columns."""
    samples, options = task.everything, task.options
    l1 = default_l1(samples.reads) if options.l1 is None else options.l1
    variables, conditionals = replace(samples.variables, named=data.variables.named), choice.conditionals
    if data.variables.named:
        old = index_nodes(data.labels, samples.labels, "the header")
        new = np.argsort(old)
        variables, conditionals = variables.taken(old.tolist()), [each.renumbered(new) for each in conditionals]
    return AutoregressiveModel(variables, conditionals, l1 if choice.chosen.route == "full" else 0.0)
