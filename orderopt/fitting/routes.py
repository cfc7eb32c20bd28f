"""The routes from samples to conditionals, and the choice between them on validation reads. All is in indices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from orderopt.deriving.derivation import derive_model
from orderopt.deriving.orders import derive_indexed
from orderopt.fitting.pairwise import looks_pairwise
from orderopt.fitting.selection import Selection
from orderopt.graphs.indexed import Graph
from orderopt.learning.grise import fit_samples
from orderopt.learning.ising_selection import RIDGE, supported_model, supported_model_on
from orderopt.learning.pseudolikelihood import refit
from orderopt.learning.rise import quick_rise
from orderopt.learning.selected.regression import Penalties
from orderopt.models.conditionals import Conditional, log_probabilities
from orderopt.models.ising import IsingModel
from orderopt.models.samples import Samples, pooled
from orderopt.ordering.elimination import eliminate
from orderopt.solvers.phases import narrow_order
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.errors import TooWideError, require
from orderopt.support.settings.learning import ROUTES, FitOptions

_LEAST_READS_TO_SPLIT = 20
_LEAST_SHARE, _MOST_SHARE, _AMPLE_READS = 0.1, 0.2, 2000
"""The validation reads are an ample number, within these shares of all."""
_CLEAR_LEAD = 50.0
"""Nats over all validation reads. Tuning selected terms does not make up so much on samples of an Ising model."""
_MAX_FULL_WIDTH = 14
"""Past it, full polynomials are slow, and nearly all their terms are noise."""


@dataclass(frozen=True, eq=False)
class Task:
    train: Samples
    valid: Samples | None
    everything: Samples
    graph: Graph | None
    order: np.ndarray | None
    options: FitOptions

    @classmethod
    def of(
        cls, samples: Samples, valid: Samples | None, graph: Graph | None, order: np.ndarray | None, options: FitOptions
    ) -> "Task":
        """With no `valid`, some of the samples are held out."""
        if valid:
            return cls(samples.distinct(), valid.distinct(), pooled(samples, valid).distinct(), graph, order, options)
        share = float(np.clip(_AMPLE_READS / samples.reads, _LEAST_SHARE, _MOST_SHARE))
        train, valid = samples.split(share if samples.reads >= _LEAST_READS_TO_SPLIT else 0, options.seed)
        return cls(train.distinct(), valid and valid.distinct(), samples.distinct(), graph, order, options)


@dataclass(frozen=True, eq=False)
class Trial:
    route: str
    about: str
    """What was chosen, or why the route was not taken."""
    conditionals: Sequence[Conditional] = ()
    """Fitted to the training reads alone."""
    valid_nll: float | None = None
    seconds: float = 0.0
    on_everything: Callable[[Budget], Sequence[Conditional] | None] = field(default=lambda _: None, repr=False)
    """Fits again with the validation reads too. It gives None if it has no time to."""
    penalties: Penalties | None = None
    """Those of selected terms."""


@dataclass(frozen=True, eq=False)
class Choice:
    conditionals: Sequence[Conditional]
    chosen: Trial
    trials: tuple[Trial, ...]
    refitted: bool


def check_route(name: str | None) -> None:
    require(name in ROUTES, f"unknown conditionals {name!r}; choose from {', '.join(ROUTES)}")


def choose_route(task: Task, budget: Budget) -> Choice:
    """For any route but `full`, which has nothing to choose."""
    if task.options.conditionals == "derived":
        trials = [_derived(task, _ising(task, budget.part(0.3)), 0.0, budget.part(0.45))]
    else:
        trials = _selected_and_rivals(task, budget)
    chosen = min((trial for trial in trials if trial.conditionals), key=lambda trial: trial.valid_nll or 0)
    final = chosen.on_everything(budget) if task.valid and not budget.expired() else None
    return Choice(final or chosen.conditionals, chosen, tuple(trials), final is not None)


def _selected_and_rivals(task: Task, budget: Budget) -> list[Trial]:
    """A first selection comes first, so that there is a model whenever the fit is stopped."""
    started, seed = clock(), task.options.seed
    by_graph = {}
    if task.graph is not None and task.order is None:
        by_graph["the graph"] = _narrow(task, task.graph, budget.part(0.1))
    selection = Selection(task.train, task.valid, budget.part(0.7), seed, task.order, by_graph)
    rivals: list[Trial] = []
    if task.options.conditionals == "auto" and task.valid and not budget.expired():
        rivals = _pairwise_routes(task, selection, budget.part(0.5))
    if not _is_outclassed(selection, rivals, budget.part(0.3)):
        selection.search_order(budget.part(0.3))
        selection.tune(budget.part(0.55))
        selection.see_all_training_reads(budget.part(0.6))

    def on_everything(budget: Budget) -> list[Conditional]:
        selection.refit(task.everything, budget)
        return selection.fit.conditionals()

    seconds = clock() - started - sum(trial.seconds for trial in rivals)
    trial = _trial(task, "selected", selection.describe(), selection.fit.conditionals(), seconds, on_everything)
    return [replace(trial, penalties=selection.fit.penalties), *rivals]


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
    started = clock()
    if task.graph is None and not looks_pairwise(selection.fitter, budget):
        why = "stopped first" if budget.expired() else "the samples are not those of a sparse pairwise model"
        return [Trial(route, f"skipped: {why}") for route in ("derived", "full")]
    try:
        ising = _ising(task, budget.part(0.5))
    except TooWideError as error:
        return [Trial(route, f"skipped: {error}") for route in ("derived", "full")]
    derived = _derived(task, ising, clock() - started, budget.part(0.7))
    return [derived, _full(task, ising.graph, budget)]


def _ising(task: Task, budget: Budget) -> IsingModel:
    if task.graph is not None:
        return supported_model_on(task.train, task.graph.edges(), budget)
    return supported_model(task.train, quick_rise(task.train, budget.part(0.6)), budget)


def _derived(task: Task, ising: IsingModel, seconds_so_far: float, budget: Budget) -> Trial:
    def derive(ising: IsingModel, budget: Budget) -> Sequence[Conditional]:
        seed = task.options.seed
        if task.order is None:
            return derive_indexed(ising, seed, budget).conditionals
        trees = {"given": eliminate(ising.graph, task.order)}
        return derive_model(ising, 1.0, trees, None, np.random.default_rng(seed), budget).conditionals

    started = clock()
    conditionals = derive(ising, budget)
    seconds = clock() - started

    def on_everything(budget: Budget) -> Sequence[Conditional] | None:
        if budget.seconds_left() < seconds:
            return None
        final = derive(refit(task.everything, ising, budget.part(0.3), ising.fields != 0, RIDGE), budget)
        return None if budget.stop.is_set() else final

    about = f"{len(ising.edges):,} couplings and {np.count_nonzero(ising.fields):,} fields"
    return _trial(task, "derived", about, conditionals, seconds_so_far + seconds, on_everything)


def _full(task: Task, graph: Graph, budget: Budget) -> Trial:
    started, options = clock(), task.options
    tree = eliminate(graph, _narrow(task, graph, budget.part(0.3)) if task.order is None else task.order)

    def fit(samples: Samples, budget: Budget) -> Sequence[Conditional] | None:
        conditionals = fit_samples(samples, tree, options.model_order, options.l1, budget, quiet=True)
        return None if budget.expired() else conditionals

    if tree.sizes.max() > _MAX_FULL_WIDTH and task.graph is None:
        return Trial("full", f"skipped: d = {tree.sizes.max()} is too wide for it to win", seconds=clock() - started)
    try:
        conditionals = fit(task.train, budget)
    except TooWideError as error:
        return Trial("full", f"skipped: {error}", seconds=clock() - started)
    if conditionals is None:
        return Trial("full", "skipped: stopped first", seconds=clock() - started)
    about = f"d = {tree.sizes.max()}, model order {options.model_order}"
    return _trial(task, "full", about, conditionals, clock() - started, lambda budget: fit(task.everything, budget))


def _narrow(task: Task, graph: Graph, budget: Budget) -> np.ndarray:
    return narrow_order(graph, task.options.seed, budget)


def _trial(
    task: Task,
    route: str,
    about: str,
    conditionals: Sequence[Conditional],
    seconds: float,
    on_everything: Callable[[Budget], Sequence[Conditional] | None],
) -> Trial:
    trial = Trial(route, about, conditionals, None, seconds, on_everything)
    if task.valid is None:
        return trial
    return replace(trial, valid_nll=float(-log_probabilities(conditionals, task.valid) @ task.valid.frequencies))
