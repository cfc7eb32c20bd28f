"""`learn_ising` and `fit`: from samples to a graph, and from samples to a model."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx

from orderopt.api.finding import find_order
from orderopt.api.inputs import as_samples
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.model import AutoregressiveModel, model_of, polynomial_model, with_columns
from orderopt.api.results import SearchInterrupted
from orderopt.fitting.routes import Choice, Task, check_route, choose_route
from orderopt.learning.grise import check_fittable, check_settings, default_l1, fit_bytes, fit_samples
from orderopt.learning.rise import LearnedIsing, rise, warn_of_constant_columns
from orderopt.models.samples import Samples
from orderopt.ordering.criterion import histogram_of, term_count
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.budget import Budget
from orderopt.support.cores import cores
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings import DEFAULT_MODEL_ORDER, DEFAULT_PENALTY
from orderopt.support.settings.learning import FitOptions

Progress = Callable[[str], None] | None
_SEARCH_SHARE = 0.3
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


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, and what a report says of it. Only the model's columns are the user's: the rest follows `task`."""

    model: AutoregressiveModel
    task: Task
    choice: Choice | None
    """None for full polynomials, which have a `tree`."""
    tree: EliminationTree | None
    interrupted: bool


def learn_ising(
    samples: Any,
    *,
    penalty: float = DEFAULT_PENALTY,
    threshold: float | None = None,
    penalise_fields: bool = False,
    progress: Progress = None,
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
    return rise(as_samples(samples), penalty, threshold, penalise_fields, budget)


def fit(
    samples: Any,
    graph: Any = None,
    order: Order | None = None,
    *,
    model_order: int | None = None,
    l1: float | None = None,
    progress: Progress = None,
    conditionals: str | None = None,
    valid: Any = None,
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> AutoregressiveModel:
    """Fit an autoregressive model, whose columns are those of the samples. Ctrl-C raises `FitInterrupted`.

    Args:
        samples: (reads, spins) values, or anything else that `as_samples` takes.
        graph: anything that `find_order` takes. With none, it is learned where the route needs one.
        order: a baseline's name, a result, or labels in sampling order. With none, it is searched for.
        model_order, l1: of full polynomials; by default 3, and 0.5 / √reads.
        progress: takes a line of text now and then.
        conditionals: "full" polynomials by GRISE, "selected" terms, "derived" from learned couplings, or "auto" for
            the best on validation reads. The default is "auto", or "full" if any of the four arguments above is given.
        valid: (reads, spins) validation samples, by default a share of `samples`. Except with "full", the final
            model is fitted to them too.
        time_limit: seconds. With none the work is bounded by counts, and `seed` fixes the result.
        jobs: threads, or −1 for one a core.

    >>> import numpy as np, orderopt
    >>> rows = np.random.default_rng(0).choice([-1, 1], (500, 3))
    >>> rows[:, 2] = rows[:, 0] * rows[:, 1]
    >>> np.exp(orderopt.fit(rows).log_prob([[1, -1, -1], [1, 1, -1]])).round(1).tolist()
    [0.2, 0.0]
    """
    follows_paper = any(part is not None for part in (graph, order, model_order, l1))
    route = ("full" if follows_paper else "auto") if conditionals is None else conditionals
    options = FitOptions(route, DEFAULT_MODEL_ORDER if model_order is None else model_order, l1, time_limit, seed, jobs)
    check_fit(options)
    checked = None if valid is None else as_samples(valid)
    budget = Budget.of(options.time_limit, jobs=cores(options.jobs), progress=progress)
    fitted = fit_model(as_samples(samples), checked, graph, order, options, budget)
    if fitted.interrupted:
        raise FitInterrupted(fitted.model)
    return fitted.model


def check_fit(options: FitOptions) -> None:
    check_route(options.conditionals)
    check_settings(options.model_order, options.l1)


def fit_model(
    samples: Samples, valid: Samples | None, graph: Any, order: Order | None, options: FitOptions, budget: Budget
) -> Fitted:
    """`fit`, for a caller that holds its options and wants to know what was tried."""
    is_full, names = options.conditionals == "full", samples.labels if samples.named else None
    if valid:
        valid = replace(valid.matched(samples.labels, "the training set"), named=samples.named)
    if graph is None and is_full:
        graph = rise(samples, DEFAULT_PENALTY, None, False, budget.part(0.5)).graph
    labelled = None
    if graph is not None or order is not None:
        labelled = LabelledGraph.of(nx.empty_graph(samples.labels) if graph is None else graph)
        samples, valid = samples.matched(labelled.labels), valid and valid.matched(labelled.labels)
    warn_of_constant_columns(samples)
    if is_full:
        assert labelled
        fitted = _full_polynomials(samples.distinct(), valid, labelled, order, options, budget)
    else:
        indices = labelled.indices_of(order) if labelled and order is not None else None
        task = Task.of(samples, valid, labelled.graph if labelled and graph is not None else None, indices, options)
        with stopping_on_interrupt(budget.stop):
            choice = choose_route(task, budget)
        l1 = options.l1 if options.l1 is not None else default_l1(task.everything.reads)
        model = model_of(choice.conditionals, samples.labels, l1 * (choice.chosen.route == "full"), samples.coding)
        fitted = Fitted(model, task, choice, None, budget.stop.is_set())
    return replace(fitted, model=with_columns(fitted.model, names))


def _full_polynomials(
    samples: Samples,
    valid: Samples | None,
    graph: LabelledGraph,
    order: Order | None,
    options: FitOptions,
    budget: Budget,
) -> Fitted:
    if order is None:
        seconds = options.time_limit and max(_SEARCH_SHARE * budget.seconds_left(), 0.01)
        try:
            order = find_order(
                graph,
                samples=samples,
                model_order=options.model_order,
                l1=options.l1,
                time_limit=seconds,
                seed=options.seed,
                jobs=budget.jobs,
                progress=budget.report,
            )
        except SearchInterrupted as interruption:
            order = interruption.result
            budget.stop.set()
    tree = graph.tree(order)
    check_fittable(tree, options.model_order, len(samples.counts))
    terms = term_count(histogram_of(tree.sizes), options.model_order)
    megabytes = 1 + (fit_bytes(int(tree.sizes.max()), options.model_order, len(samples.counts)) >> 20)
    _log.info("fitting %s terms, in about %s MB beside the samples", f"{terms:,}", f"{megabytes:,}")
    with stopping_on_interrupt(budget.stop):
        conditionals = fit_samples(samples, tree, options.model_order, options.l1, budget)
    l1 = default_l1(samples.reads) if options.l1 is None else options.l1
    model = polynomial_model(conditionals, samples.labels, l1, samples.coding, samples.named)
    return Fitted(
        model, Task(samples, valid, samples, graph.graph, tree.order, options), None, tree, budget.stop.is_set()
    )
