"""What is measured of a fitted model: its losses, and in the time that is left, its correlations."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import log_probabilities
from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.data import Data
from orderopt.core.moments import MAX_SPINS
from orderopt.core.variables import GAP
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.sums import summed
from orderopt.fitting.correlations import CorrelationCheck, Watched, check_correlations
from orderopt.fitting.task import FitTask, RouteChoice
from orderopt.support.budget import Budget, OutOfTimeError

_GAP_WORK, _MOST_STATES = 3e8, 5000
"""Weights times the states of the gaps that they read, for one mean. A judgement: it is about two seconds."""
_LEAST_GAP_ROWS, _MOST_GAP_ROWS = 200, 2000
"""A judgement: a mean of fewer says too little."""


class FitMeasures(NamedTuple):
    """Whatever there was no time for is None."""

    nll_train: float | None
    nll_valid: float | None
    check: CorrelationCheck | None
    notes: list[str]


def measure(task: FitTask, choice: RouteChoice, budget: Budget) -> FitMeasures:
    """The final model is scored on the samples, and checked as it was before it saw the validation reads."""
    nll_train, nll_valid, check, notes = None, choice.chosen.valid_nll, None, list[str]()
    budget = budget.stage(overrun=0.5, closing=task.closing_seconds)
    will_check = task.valid and task.train.n <= MAX_SPINS
    with suppress(OutOfTimeError):
        budget.report("scoring the model")
        if task.valid and nll_valid is None:
            nll_valid = _mean_loss(choice.chosen.conditionals, task.valid, "validation", budget, notes)
        samples = task.everything() if task.is_split else task.train
        nll_train = _mean_loss(choice.conditionals, samples, "training", budget, notes)
        if will_check and not budget.stop.is_set():
            check, will_check = check_correlations(task, choice.chosen, budget), False
    if will_check and not budget.stop.is_set():
        notes.append("the time limit left no time to compare the model's correlations with the data's")
    return FitMeasures(nll_train, nll_valid, check, notes)


def _mean_loss(conditionals: Sequence[Any], data: Data, name: str, budget: Budget, notes: list[str]) -> float | None:
    """Of what is there in each row. If only some of the rows with gaps are scored, a note says so."""
    if data.is_packed:
        return float(-log_probabilities(Watched(conditionals, budget), data) @ data.frequencies)
    has_gaps = (data.codes == GAP).any(axis=0)
    whole, gapped = data.taken(~has_gaps), data.taken(has_gaps)
    chosen = _affordable(conditionals, gapped)
    if len(chosen.counts) < min(len(gapped.counts), _LEAST_GAP_ROWS):
        notes.append(f"the {name} NLL is left out, since summing over the gaps would take long; log-prob gives it")
        return None
    total = log_probabilities_of(Watched(conditionals, budget), whole.codes) @ whole.counts
    network, is_estimate = Network(conditionals), False
    for start in range(0, len(chosen.counts), _LEAST_GAP_ROWS):
        budget.checkpoint()
        rows = slice(start, start + _LEAST_GAP_ROWS)
        sums = summed(network, network.rows_of(chosen.codes[:, rows]), np.zeros(0, np.int64))
        total += sums.log_probabilities @ chosen.counts[rows] * gapped.counts.sum() / chosen.counts.sum()
        is_estimate |= bool(sums.errors.any())
    if len(chosen.counts) < len(gapped.counts):
        scored = f"{len(chosen.counts):,} of the {len(gapped.counts):,} rows with gaps"
        notes.append(f"the {name} NLL is an estimate, from {scored}")
    elif is_estimate:
        notes.append(f"the {name} NLL is an estimate, since some rows have too many gaps to sum over")
    for node, ranges in data.variables.ranges.items():
        total += ranges.log_densities(np.append(ranges.centres, [np.nan] * 3))[data.codes[node]] @ data.counts
    return float(-total / data.counts.sum())


def _affordable(conditionals: Sequence[Any], gapped: Data) -> Data:
    """Rows at random. Their number comes from counts, so that a seed fixes the report."""
    rows = gapped.taken(np.random.default_rng(0).permutation(len(gapped.counts))[:_MOST_GAP_ROWS])
    log_states = (rows.codes == GAP) * np.log(rows.variables.cardinalities)[:, None]
    work = np.zeros(len(rows.counts))
    for each in conditionals:
        states = np.exp(log_states[each.parents].sum(axis=0).clip(max=np.log(_MOST_STATES)))
        terms = len(each.layout.variables if hasattr(each, "layout") else each.parents)
        work += states * (terms + 10) * (each.cardinality + 4)
    return rows.taken(work.cumsum() <= _GAP_WORK)
