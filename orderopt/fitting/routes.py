"""The routes from samples to conditionals, and the choice between them on validation reads. All is in indices.

Each stage gets a share of the time that is left, and most end long before it is up. The shares are judgements.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from orderopt.core.conditionals import log_probabilities
from orderopt.core.data import Data
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.criterion import histogram_of, term_count
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.deriving.approximation import Unmeasured, derive_indexed
from orderopt.fitting.choice import order_for_polynomials
from orderopt.fitting.learning.grise import check_fittable, fit_bytes, fit_polynomials
from orderopt.fitting.learning.interface import Fold, OrderLimits
from orderopt.fitting.learning.ising_selection import RIDGE, supported_model, supported_model_on
from orderopt.fitting.learning.pseudolikelihood import refit
from orderopt.fitting.learning.rise import MAX_SPINS, check_learnable, quick_rise
from orderopt.fitting.learning.selected.fitter import LogisticFit
from orderopt.fitting.learning.selected.pairwise import looks_pairwise
from orderopt.fitting.learning.selected.penalties import SPARSE
from orderopt.fitting.numbers import trial_with_numbers
from orderopt.fitting.selection import Selection
from orderopt.fitting.task import FitTask, RouteChoice, Trial, unfinished_variables
from orderopt.solvers.side_orders import narrow_order
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.errors import TooWideError

_CLEAR_LEAD = 50.0
"""Nats over all validation reads. A judgement: tuning selected terms does not make up so much on an Ising model."""
_NATS_A_TERM = 2.0
"""Four times Akaike's half a nat, which errs on the side of going on with selected terms."""
_MAX_FULL_WIDTH = 14
"""A judgement: past it, full polynomials are slow, and nearly all their terms are noise."""
_log = logging.getLogger(__name__)


class _Couplings(NamedTuple):
    model: IsingModel
    seconds: float
    was_cut_short: bool


def check_size(n: int, route: str | None, *, has_graph: bool) -> None:
    """Whatever looks at all pairs of variables has a limit."""
    if n > MAX_SPINS and (route == "selected" or (route == "auto" and not has_graph)):
        raise TooWideError(f"the samples have {n:,} variables, and selecting terms takes at most {MAX_SPINS:,}")
    if not has_graph:
        check_learnable(n)


def choose_route(task: FitTask, budget: Budget) -> RouteChoice:
    """Every route but "selected" and "auto" is only for spins, and "full" needs the task's graph."""
    route, graph = task.options.conditionals, task.graph
    check_size(task.train.n, route, has_graph=graph is not None)
    if route == "full":
        trials = [_follow_paper(task, budget)]
    elif route == "derived":
        trials = [_derived(task, _couplings(task, graph, budget.part(0.5)), budget.part(0.45))]
    elif graph is not None and task.train.n > MAX_SPINS:
        derived = _derived(task, _couplings(task, graph, budget.part(0.4)), budget.part(0.4))
        trials = [_skipped("selected", "too many variables"), derived, _full(task, graph, budget.part(0.4))]
    elif task.train.variables.ranges:
        budget = budget.sparing(task.closing_seconds)
        trials = [trial_with_numbers(task, budget, lambda task, budget: _selected_and_rivals(task, budget)[0])]
    else:
        budget = budget.sparing(task.closing_seconds)
        trials = _selected_and_rivals(task, budget)
    chosen = _best(trials)
    refitted = chosen.refit(chosen, budget) if chosen.refit and task.valid and not budget.expired() else None
    final = refitted or chosen
    trials = [replace(trial, conditionals=(), refit=None) for trial in trials]
    return RouteChoice(final.conditionals, final.shortfalls, refitted is not None, replace(chosen, refit=None), trials)


def _best(trials: Sequence[Trial]) -> Trial:
    """The first, if none was taken."""
    return min(trials, key=lambda trial: (not trial.conditionals, trial.valid_nll or 0))


def _skipped(route: str, why: object, seconds: float = 0.0) -> Trial:
    return Trial(route, f"skipped: {why}", seconds)


def _valid_nll(task: FitTask, conditionals: Sequence[Any]) -> float | None:
    if task.options.conditionals != "auto" or not task.valid:
        return None
    return float(-log_probabilities(conditionals, task.valid) @ task.valid.frequencies)


def _selected_and_rivals(task: FitTask, budget: Budget) -> list[Trial]:
    """A first selection comes first, so that there is a model whenever the fit is stopped."""
    started, seed, valid = clock(), task.options.seed, task.valid
    by_graph = {}
    if task.graph is not None and task.order is None:
        by_graph["the graph"] = narrow_order(task.graph, seed, budget.part(0.1))
    limits = OrderLimits(given=task.order, rivals=by_graph)
    has_rivals = task.options.conditionals == "auto" and task.train.is_packed and valid
    selection = Selection(Fold(task.train, valid), limits, seed, budget.part(0.7 if has_rivals else 1))
    rivals: list[Trial] = []
    if has_rivals and not budget.expired():
        rivals = _pairwise_routes(task, cast(LogisticFit, selection.fit), budget.part(0.5))
    if not (rivals and _is_outclassed(task, selection, _best(rivals), budget.part(0.3))):
        selection.improve(budget)

    def on_everything(trial: Trial, budget: Budget) -> Trial | None:
        if not selection.refit(budget):
            return None
        return replace(trial, conditionals=selection.fit.conditionals(), shortfalls=selection.shortfalls())

    trial = Trial(
        "selected",
        about=selection.fit.describe(),
        seconds=clock() - started - sum(rival.seconds for rival in rivals),
        conditionals=selection.fit.conditionals(),
        reads=selection.seen_reads,
        shortfalls=selection.shortfalls(),
        valid_nll=selection.fit.valid_loss / valid.reads if valid and rivals else None,
        refit=on_everything,
    )
    return [trial, *rivals]


def _is_outclassed(task: FitTask, selection: Selection, rival: Trial, budget: Budget) -> bool:
    """Whether the derived model leads so clearly that the samples must be those of an Ising model."""
    if not task.valid or rival.route != "derived" or rival.valid_nll is None:
        return False
    # On sparse data, the noise of the first fit's many weak terms could hide a real product.
    fit = selection.fit
    sparse = fit.under(SPARSE).advanced(fit.schedule.trial_steps, budget, "trying high thresholds")
    selection.fit = fit = min(fit, sparse, key=lambda each: each.valid_loss)
    # Generously, what the fit loses by not having seen all the training reads yet.
    handicap = _NATS_A_TERM * fit.size * (1 / selection.seen_reads - 1 / task.train.reads)
    return (fit.valid_loss - _CLEAR_LEAD) / task.valid.reads - handicap > rival.valid_nll


def _pairwise_routes(task: FitTask, fit: LogisticFit, budget: Budget) -> list[Trial]:
    """Couplings are learned even where a graph is given, so that a wrong one costs only time."""
    graph, derived, why = task.graph, [], "the samples are not those of a sparse pairwise model"
    try:
        if graph is not None:
            derived.append(_derived(task, _couplings(task, graph, budget.part(0.3)), budget.part(0.5)))
    except TooWideError as error:
        why = str(error)
    try:
        if looks_pairwise(fit, budget):
            learned = _couplings(task, None, budget.part(0.5))
            is_new = graph is None or not np.array_equal(graph.edges(), learned.model.graph.edges())
            graph = graph or learned.model.graph
            if is_new and not budget.expired():
                derived.append(_derived(task, learned, budget.part(0.7)))
    except TooWideError as error:
        why = str(error)
    why = "stopped first" if budget.expired() else why
    return [_best([*derived, _skipped("derived", why)]), _full(task, graph, budget) if graph else _skipped("full", why)]


def _couplings(task: FitTask, graph: Graph | None, budget: Budget) -> _Couplings:
    started, guessing = clock(), budget.part(0.6)
    if graph is not None:
        return _Couplings(supported_model_on(task.train, graph.edges(), budget), clock() - started, budget.expired())
    guess = quick_rise(task.train, guessing)
    guess_was_cut_short = guessing.expired()
    model = supported_model(task.train, guess, budget)
    return _Couplings(model, clock() - started, guess_was_cut_short or budget.expired())


def _derived(task: FitTask, couplings: _Couplings, budget: Budget) -> Trial:
    ising, seed = couplings.model, task.options.seed
    shortfalls = ("the couplings are not fully learned",) if couplings.was_cut_short else ()

    def derive(ising: IsingModel, budget: Budget) -> Unmeasured:
        trees = None if task.order is None else {"given": eliminate(ising.graph, task.order)}
        return derive_indexed(ising, seed, budget, trees)

    def on_everything(trial: Trial, budget: Budget) -> Trial | None:
        if budget.seconds_left() < trial.seconds - couplings.seconds:
            return None
        refitted = refit(task.everything(), ising, budget.part(0.3), has_field=ising.fields != 0, ridge=RIDGE)
        final = derive(refitted, budget)
        if budget.stop.is_set() or final.is_least:
            return None
        return replace(trial, conditionals=final.conditionals, shortfalls=shortfalls)

    started = clock()
    first = derive(ising, budget)
    underived = ("there was no time to derive the conditionals from the couplings",) if first.is_least else ()
    is_given = task.graph is not None and np.array_equal(task.graph.edges(), ising.graph.edges())
    edges = f"{len(ising.edges):,} couplings{' of the graph' if is_given else ''}"
    return Trial(
        "derived",
        about=f"{edges} and {np.count_nonzero(ising.fields):,} fields",
        seconds=couplings.seconds + clock() - started,
        conditionals=first.conditionals,
        reads=task.train.reads,
        shortfalls=(*shortfalls, *underived),
        valid_nll=_valid_nll(task, first.conditionals),
        refit=on_everything,
    )


def _follow_paper(task: FitTask, budget: Budget) -> Trial:
    """Full polynomials where they are asked for."""
    assert task.graph is not None
    samples, options = task.train, task.options
    if task.order is None:
        tree = order_for_polynomials(task.graph, task.baselines, samples, options, budget.part(0.3))
    else:
        tree = eliminate(task.graph, task.order)
    check_fittable(tree, options.model_order, len(samples.counts))
    terms = term_count(histogram_of(tree.sizes), options.model_order)
    megabytes = 1 + (fit_bytes(int(tree.sizes.max()), options.model_order, len(samples.counts)) >> 20)
    _log.info("fitting %s terms, in about %s MB beside the samples", f"{terms:,}", f"{megabytes:,}")
    return _polynomials(task, samples, tree, budget)


def _full(task: FitTask, graph: Graph, budget: Budget) -> Trial:
    """Full polynomials as one of the rivals of `auto`, which takes them only if they are finished."""
    started, seed = clock(), task.options.seed
    if budget.expired():
        return _skipped("full", "stopped first")
    tree = eliminate(graph, narrow_order(graph, seed, budget.part(0.3)) if task.order is None else task.order)
    if tree.sizes.max() > _MAX_FULL_WIDTH:
        return _skipped("full", f"d = {tree.sizes.max()} is too wide for it to win", clock() - started)
    try:
        trial = _polynomials(task, task.train, tree, budget)
    except TooWideError as error:
        return _skipped("full", error, clock() - started)
    if trial.shortfalls:
        return _skipped("full", "stopped first", clock() - started)

    def on_everything(_: Trial, budget: Budget) -> Trial | None:
        final = _polynomials(task, task.everything(), tree, budget)
        return None if final.shortfalls else final

    valid_nll = _valid_nll(task, trial.conditionals)
    return replace(trial, seconds=clock() - started, valid_nll=valid_nll, refit=on_everything)


def _polynomials(task: FitTask, samples: Data, tree: EliminationTree, budget: Budget) -> Trial:
    options = task.options
    conditionals, unfinished = fit_polynomials(
        samples, tree, options.model_order, options.l1, budget, warns=options.conditionals == "full"
    )
    about = f"d = {tree.sizes.max()}, model order {options.model_order}"
    return Trial("full", about, 0.0, conditionals, samples.reads, unfinished_variables(unfinished, samples.n))
