"""One fit from its settings, as `fit` runs it: read, fit, write the model and check it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import networkx as nx

from orderopt.api.data_input import as_training_data
from orderopt.api.learning import Fitted, GraphLearning, check_fit, fit_model
from orderopt.api.model_files import write_model
from orderopt.api.record_fits import fit_records, refuse_options_for_spins
from orderopt.commands.graph_input import load_graph, load_order
from orderopt.commands.jobs.fit_records import FinishedRecords, measured
from orderopt.commands.sample_input import load_training_data
from orderopt.core.data import Data
from orderopt.core.moments import MAX_SPINS
from orderopt.files.stored.orders import read_learned_graph
from orderopt.fitting.checking import (
    PARTING_SECONDS,
    HeldOutCheck,
    check_correlations,
    checking_seconds,
    scoring_seconds,
)
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import Progress
from orderopt.support.settings.learning import FitSettings

_CHECK_SHARE = 0.2
"""A check that would take more of the time is left to whatever the fit does not use. A judgement."""
_MEASURING_SHARE = 0.15
"""Of a time limit, for scoring and checking a model of records, whose size is not known beforehand. A judgement."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class FinishedFit:
    fitted: Fitted
    read_as: str
    nll_train: float | None
    """Of the final model on the samples. None after an interrupt, if it would take long."""
    check: HeldOutCheck | None
    notes: tuple[str, ...]
    interrupted: bool


def run_fit(
    settings: FitSettings,
    progress: Progress | None = None,
    *,
    order: str | None = None,
    out: str | None = None,
    learns_graph: bool = False,
    must_check: bool = False,
    spin_flags: Sequence[str] = (),
) -> FinishedFit | FinishedRecords:
    """After Ctrl-C in the fit or the check, it still writes the best model so far.

    Args:
        order: a baseline's name or a file. With none, it is searched for.
        out: the model file to write.
        learns_graph: whether to learn a graph by the settings' penalty and threshold, even if the route needs none.
        must_check: whether the correlations are compared whatever the time, and with no validation reads too.
        spin_flags: those that were typed and are only for spins, so that any other table is refused.
    """
    check_fit(settings)
    started = clock()
    graph = load_graph(settings) if settings.graph else None
    tables = load_training_data(settings, settings.valid, None if graph is None else len(graph))
    data, valid = as_training_data(*tables, missing=settings.missing)
    if not data.is_packed:
        refuse_options_for_spins(spin_flags, data, valid)
        given_order = load_order(order, nx.empty_graph(data.labels)) if order else None
        budget = _budget(settings, progress, started)
        with stopping_on_interrupt(budget.stop):
            of_records = fit_records(data, valid, given_order, settings.seed, budget.part(1 - _MEASURING_SHARE))
            if out:
                write_model(of_records.model, out)
            return measured(of_records, data, settings.seed, budget, must_check=must_check)

    samples = data
    require(not must_check or samples.n <= MAX_SPINS, f"correlations are drawn for at most {MAX_SPINS:,} spins")
    if graph is None and order and not learns_graph:
        graph = _graph_of_search(order, is_needed=settings.conditionals == "full")
    nodes = nx.empty_graph(samples.labels) if graph is None else graph
    given_order = load_order(order, nodes) if order else None

    budget = _budget(settings, progress, started)
    will_check = must_check or valid is not None or settings.conditionals != "full"
    fitting = budget.sparing(_closing_seconds(samples, budget, will_check=will_check))
    learning = GraphLearning(settings.penalty, settings.threshold, is_asked_for=learns_graph)
    with stopping_on_interrupt(budget.stop):
        fitted = fit_model(data, settings, fitting, valid=valid, graph=graph, order=given_order, learning=learning)
        if out:
            write_model(fitted.model, out)
        nll_train = None
        if not budget.stop.is_set() or scoring_seconds(samples) < PARTING_SECONDS:
            nll_train = float(-fitted.model.log_prob(data) @ samples.frequencies)
        check, check_notes = _held_out_check(fitted, budget, must_check=must_check)
    return FinishedFit(
        fitted=fitted,
        read_as=repr(data),
        nll_train=nll_train,
        check=check,
        notes=(*nodes.graph.get("notes", ()), *fitted.notes, *check_notes),
        interrupted=budget.stop.is_set(),
    )


def _budget(settings: FitSettings, progress: Progress | None, started: float) -> Budget:
    """Reading counts towards the limit, but a slow disk does not take more than half of it from the fit."""
    return Budget.of(settings.time_limit, jobs=cores(settings.jobs), progress=progress).sparing(clock() - started)


def _graph_of_search(order: str, *, is_needed: bool) -> nx.Graph | None:
    """The graph that the order was searched on, if it is a result that holds one."""
    if not (order.lower().endswith(".json") and Path(order).is_file()):
        return None
    stored = read_learned_graph(order)
    if stored is not None:
        _log.info("using the graph that the search learned: %s edges", f"{stored.number_of_edges():,}")
    elif is_needed:
        _log.info(
            "note: %s holds no learned graph, so one is learned now, and may differ from the search's; "
            "give the search's --graph, --penalty or --threshold, or search again",
            order,
        )
    return stored


def _closing_seconds(samples: Data, budget: Budget, *, will_check: bool) -> float:
    """The time to keep back for scoring the model, and for checking it."""
    checking = checking_seconds(samples)
    is_affordable = checking < _CHECK_SHARE * budget.seconds_left()
    return scoring_seconds(samples) + (checking if will_check and is_affordable else 0.0)


def _held_out_check(fitted: Fitted, budget: Budget, *, must_check: bool) -> tuple[HeldOutCheck | None, list[str]]:
    """Of the model as it was before it saw the validation reads. A note says if there was no time for it."""
    task, candidate = fitted.task, fitted.choice.chosen.candidate
    data = task.valid or (task.train if must_check else None)
    if data is None or candidate is None or data.n > MAX_SPINS or budget.stop.is_set():
        return None, []
    if must_check:
        budget = Budget(stop=budget.stop, report=budget.report)
    elif checking_seconds(data) > budget.seconds_left() + PARTING_SECONDS / 2:
        return None, ["the time limit left no time to compare the model's correlations with the data's"]
    budget.report("checking the correlations")
    found = check_correlations(candidate.conditionals(), data, task.train.reads, task.options.seed, budget.stop)
    if found is None:
        return None, []
    return HeldOutCheck(found, "validation reads" if task.valid else "training reads", data.labels, "±1 spins"), []
