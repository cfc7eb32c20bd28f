"""The routes from samples to conditionals, and the choice between them on validation reads. All is in indices."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import Conditional, log_probabilities
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.criterion import histogram_of, term_count
from orderopt.core.ordering.elimination import eliminate
from orderopt.deriving.approximation import Unmeasured, derive_indexed
from orderopt.fitting.learning.grise import check_fittable, fit_bytes, fit_polynomials, warn_of_no_convergence
from orderopt.fitting.learning.ising_selection import RIDGE, supported_model, supported_model_on
from orderopt.fitting.learning.pseudolikelihood import refit
from orderopt.fitting.learning.rise import MAX_SPINS, check_learnable, quick_rise
from orderopt.fitting.orders import order_for_polynomials
from orderopt.fitting.pairwise import looks_pairwise
from orderopt.fitting.selection import Selection
from orderopt.fitting.task import Candidate, Choice, Task, Trial, unfinished_variables
from orderopt.solvers.phases import narrow_order
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.errors import TooWideError, require
from orderopt.support.settings.learning import ROUTES

# Each stage below gets a share of the time that is left, and most end long before it is up. The shares are
# judgements, and not tuned: they leave every later stage, and above all the final fit, some of a tight limit.
_CLEAR_LEAD = 50.0
"""Nats over all validation reads. A judgement: tuning selected terms does not make up so much on an Ising model."""
_MAX_FULL_WIDTH = 14
"""A judgement: past it, full polynomials are slow, and nearly all their terms are noise."""
_log = logging.getLogger(__name__)


class _Couplings(NamedTuple):
    model: IsingModel
    seconds: float
    was_cut_short: bool


def check_route(name: str | None) -> None:
    require(name in ROUTES, f"unknown conditionals {name!r}; choose from {', '.join(ROUTES)}")


def check_size(spins: int, route: str | None, *, has_graph: bool) -> None:
    """Whatever looks at all pairs of variables has a limit."""
    if route in ("selected", "auto") and spins > MAX_SPINS:
        raise TooWideError(f"the samples have {spins:,} spins, and selecting terms takes at most {MAX_SPINS:,}")
    if not has_graph:
        check_learnable(spins)


def follow_paper(task: Task, baselines: Mapping[str, np.ndarray], budget: Budget) -> Choice:
    """The route `full`: polynomials in the parents that the task's graph gives. A search starts from `baselines`."""
    assert task.graph is not None
    started, samples, options = clock(), task.train, task.options
    if task.order is None:
        tree = order_for_polynomials(task.graph, baselines, samples, options, budget.part(0.3))
    else:
        tree = eliminate(task.graph, task.order)
    check_fittable(tree, options.model_order, len(samples.counts))
    terms = term_count(histogram_of(tree.sizes), options.model_order)
    megabytes = 1 + (fit_bytes(int(tree.sizes.max()), options.model_order, len(samples.counts)) >> 20)
    _log.info("fitting %s terms, in about %s MB beside the samples", f"{terms:,}", f"{megabytes:,}")
    fitted = fit_polynomials(samples, tree, options.model_order, options.l1, budget)
    for node in fitted.unconverged:
        warn_of_no_convergence(repr(samples.labels[node]))
    trial = Trial(
        "full",
        about=f"d = {tree.sizes.max()}, model order {options.model_order}",
        seconds=clock() - started,
        candidate=Candidate(lambda: fitted.conditionals),
        valid_nll=_valid_nll(task, fitted.conditionals),
    )
    shortfalls = unfinished_variables(len(fitted.unfinished), samples.n)
    return Choice(conditionals=fitted.conditionals, shortfalls=shortfalls, chosen=trial, trials=(), refitted=False)


def choose_route(task: Task, budget: Budget) -> Choice:
    """For any route but `full`, which has nothing to choose."""
    check_size(task.train.n, task.options.conditionals, has_graph=task.graph is not None)
    if task.options.conditionals == "derived":
        couplings = _couplings(task, budget.part(0.5))
        trials = [_derived(task, couplings, budget.part(0.45))]
    else:
        trials = _selected_and_rivals(task, budget)
    chosen = min((trial for trial in trials if trial.candidate), key=lambda trial: trial.valid_nll or 0)
    refitted = chosen.on_everything(budget) if task.valid and not budget.expired() else None
    final = refitted or chosen.candidate
    assert final is not None
    return Choice(
        conditionals=final.conditionals(),
        shortfalls=final.shortfalls,
        chosen=chosen,
        trials=tuple(trials),
        refitted=refitted is not None,
    )


def _selected_and_rivals(task: Task, budget: Budget) -> list[Trial]:
    """A first selection comes first, so that there is a model whenever the fit is stopped."""
    started, seed = clock(), task.options.seed
    by_graph = {}
    if task.graph is not None and task.order is None:
        by_graph["the graph"] = narrow_order(task.graph, seed, budget.part(0.1))
    selection = Selection(task.train, task.valid, budget.part(0.7), seed=seed, order=task.order, rivals=by_graph)
    rivals: list[Trial] = []
    if task.options.conditionals == "auto" and task.valid and not budget.expired():
        rivals = _pairwise_routes(task, selection, budget.part(0.5))
    if not _is_outclassed(selection, rivals, budget.part(0.3)):
        selection.finish_first_fit(budget)
        selection.search_order(budget.part(0.3))
        selection.tune(budget.part(0.55))
        selection.see_all_training_reads(budget.part(0.6))

    def candidate() -> Candidate:
        return Candidate(selection.fit.conditionals, selection.shortfalls())

    def on_everything(budget: Budget) -> Candidate | None:
        return candidate() if selection.refit(task.everything, budget) else None

    trial = Trial(
        "selected",
        about=selection.describe(),
        seconds=clock() - started - sum(rival.seconds for rival in rivals),
        candidate=candidate(),
        valid_nll=selection.fit.valid_loss / task.valid.reads if task.valid else None,
        on_everything=on_everything,
        penalties=selection.fit.penalties,
    )
    return [trial, *rivals]


def _is_outclassed(selection: Selection, rivals: Sequence[Trial], budget: Budget) -> bool:
    """Whether the derived model leads so clearly that the samples must be those of an Ising model."""
    losses = {trial.route: trial.valid_nll for trial in rivals if trial.valid_nll is not None}
    valid = selection.fitter.valid
    if not valid or "derived" not in losses or losses["derived"] > min(losses.values()):
        return False
    # On sparse data, the noise of the first fit's many weak terms could hide a real product.
    selection.try_sparse(budget)
    return (selection.fit.valid_loss - _CLEAR_LEAD) / valid.reads - selection.handicap() > losses["derived"]


def _pairwise_routes(task: Task, selection: Selection, budget: Budget) -> list[Trial]:
    def skipped(why: object) -> list[Trial]:
        return [Trial(route, f"skipped: {why}") for route in ("derived", "full")]

    if task.graph is None and not looks_pairwise(selection.fitter, budget):
        return skipped("stopped first" if budget.expired() else "the samples are not those of a sparse pairwise model")
    try:
        couplings = _couplings(task, budget.part(0.5))
    except TooWideError as error:
        return skipped(error)
    if budget.expired():
        return skipped("stopped first")
    return [_derived(task, couplings, budget.part(0.7)), _full(task, couplings.model.graph, budget)]


def _couplings(task: Task, budget: Budget) -> _Couplings:
    started, guessing = clock(), budget.part(0.6)
    if task.graph is not None:
        model = supported_model_on(task.train, task.graph.edges(), budget)
        return _Couplings(model, seconds=clock() - started, was_cut_short=budget.expired())
    guess = quick_rise(task.train, guessing)
    guess_was_cut_short = guessing.expired()
    model = supported_model(task.train, guess, budget)
    return _Couplings(model, seconds=clock() - started, was_cut_short=guess_was_cut_short or budget.expired())


def _derived(task: Task, couplings: _Couplings, budget: Budget) -> Trial:
    ising, seed = couplings.model, task.options.seed
    shortfalls = ("the couplings are not fully learned",) if couplings.was_cut_short else ()

    def derive(ising: IsingModel, budget: Budget) -> Unmeasured:
        trees = None if task.order is None else {"given": eliminate(ising.graph, task.order)}
        return derive_indexed(ising, seed, budget, trees)

    started = clock()
    first = derive(ising, budget)
    deriving_seconds = clock() - started
    underived = ("there was no time to derive the conditionals from the couplings",) if first.is_least else ()

    def on_everything(budget: Budget) -> Candidate | None:
        if budget.seconds_left() < deriving_seconds:
            return None
        refitted = refit(task.everything, ising, budget.part(0.3), has_field=ising.fields != 0, ridge=RIDGE)
        final = derive(refitted, budget)
        return None if budget.stop.is_set() or final.is_least else Candidate(lambda: final.conditionals, shortfalls)

    return Trial(
        "derived",
        about=f"{len(ising.edges):,} couplings and {np.count_nonzero(ising.fields):,} fields",
        seconds=couplings.seconds + deriving_seconds,
        candidate=Candidate(lambda: first.conditionals, (*shortfalls, *underived)),
        valid_nll=_valid_nll(task, first.conditionals),
        on_everything=on_everything,
    )


def _full(task: Task, graph: Graph, budget: Budget) -> Trial:
    """Full polynomials as one of the rivals of `auto`, which takes them only if they are finished."""
    started, options = clock(), task.options

    def skipped(why: object) -> Trial:
        return Trial("full", f"skipped: {why}", seconds=clock() - started)

    if budget.expired():
        return skipped("stopped first")
    tree = eliminate(graph, narrow_order(graph, options.seed, budget.part(0.3)) if task.order is None else task.order)
    d = int(tree.sizes.max())
    if d > _MAX_FULL_WIDTH and task.graph is None:
        return skipped(f"d = {d} is too wide for it to win")
    try:
        fitted = fit_polynomials(task.train, tree, options.model_order, options.l1, budget)
    except TooWideError as error:
        return skipped(error)
    if fitted.unfinished:
        return skipped("stopped first")

    def on_everything(budget: Budget) -> Candidate | None:
        final = fit_polynomials(task.everything, tree, options.model_order, options.l1, budget)
        return None if final.unfinished else Candidate(lambda: final.conditionals)

    return Trial(
        "full",
        about=f"d = {d}, model order {options.model_order}",
        seconds=clock() - started,
        candidate=Candidate(lambda: fitted.conditionals),
        valid_nll=_valid_nll(task, fitted.conditionals),
        on_everything=on_everything,
    )


def _valid_nll(task: Task, conditionals: Sequence[Conditional]) -> float | None:
    return float(-log_probabilities(conditionals, task.valid) @ task.valid.frequencies) if task.valid else None
