"""What `fit` measures of a model of records, after it is written."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orderopt.api.record_fits import FittedRecords
from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.data import Data
from orderopt.core.variables import GAP
from orderopt.exact.gaps.answers import log_probabilities
from orderopt.exact.gaps.network import Network
from orderopt.fitting.checking import PARTING_SECONDS, HeldOutCheck
from orderopt.fitting.records.checking import Indicators, check_values, checking_seconds, scoring_seconds
from orderopt.support.budget import Budget
from orderopt.support.errors import InputWarning

_GAP_SECONDS = 2.0
"""For the rows with gaps in one mean. A judgement: the report should not take as long as the fit."""
_LEAST_GAP_ROWS = 200
"""A judgement: a mean of fewer says too little."""
_MOST_STATES, _PASSES_A_STATE = 5000, 3
"""At how many states of its gaps a row's conditional is taken, and what each costs. Rounded from timings."""


@dataclass(frozen=True, kw_only=True)
class FinishedRecords:
    fitted: FittedRecords
    read_as: str
    nll_train: float | None
    nll_valid: float | None
    """Before the model saw the validation reads. Either is None if there was no time for it."""
    check: HeldOutCheck | None
    notes: tuple[str, ...]
    interrupted: bool


def measured(fitted: FittedRecords, records: Data, seed: int, budget: Budget, *, must_check: bool) -> FinishedRecords:
    selected, notes = fitted.selected, list(fitted.notes)
    train, valid = selected.reads
    candidate = selected.candidate()
    nll_valid = _mean_loss(candidate, valid, "validation", budget, notes) if valid else None
    nll_train = _mean_loss(selected.conditionals, records, "training", budget, notes)
    check, data = None, valid or (train if must_check else None)
    if data and not budget.stop.is_set():
        if must_check or checking_seconds(candidate, data) < budget.seconds_left() + PARTING_SECONDS / 2:
            budget.report("checking the correlations")
            indicators = Indicators.of(train)
            found = check_values(candidate, data, indicators, selected.candidate_reads, seed, budget.stop)
            names = [
                f"{data.labels[node]}={_text(data.values[node][code])}" for node, code in zip(*indicators, strict=True)
            ]
            if found:
                check = HeldOutCheck(found, "validation reads" if valid else "training reads", names, "values")
        else:
            notes.append("the time limit left no time to compare the model's correlations with the data's")
    return FinishedRecords(
        fitted=fitted,
        read_as=repr(records),
        nll_train=nll_train,
        nll_valid=nll_valid,
        check=check,
        notes=tuple(notes),
        interrupted=budget.stop.is_set(),
    )


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _mean_loss(
    conditionals: Sequence[SoftmaxConditional], records: Data, name: str, budget: Budget, notes: list[str]
) -> float | None:
    """Of what is there in each row. If only some of the rows with gaps are scored, a note says so."""
    has_gaps = (records.codes == GAP).any(axis=0)
    whole, gapped = records.taken(~has_gaps), records.taken(has_gaps)
    shuffled = np.random.default_rng(0).permutation(len(gapped.counts))[: 10 * _LEAST_GAP_ROWS]
    running = np.cumsum(_summing_seconds(conditionals, gapped.taken(shuffled)))
    chosen = gapped.taken(shuffled[running <= _GAP_SECONDS])
    if len(chosen.counts) < min(len(gapped.counts), _LEAST_GAP_ROWS):
        notes.append(f"the {name} NLL is left out, since summing over the gaps would take long; log-prob gives it")
        return None
    seconds = scoring_seconds(conditionals, len(whole.counts)) + running[running <= _GAP_SECONDS].max(initial=0)
    if seconds > budget.seconds_left() + PARTING_SECONDS / 4:
        return None
    total = log_probabilities_of(conditionals, whole.codes) @ whole.counts
    if len(chosen.counts):
        with warnings.catch_warnings(record=True) as estimates:
            warnings.simplefilter("always", InputWarning)
            total += (
                log_probabilities(Network(conditionals), chosen.codes)
                @ chosen.counts
                * gapped.counts.sum()
                / chosen.counts.sum()
            )
        if len(chosen.counts) < len(gapped.counts):
            scored = f"{len(chosen.counts):,} of the {len(gapped.counts):,} rows with gaps"
            notes.append(f"the {name} NLL is an estimate, from {scored}")
        elif estimates:
            notes.append(f"the {name} NLL is an estimate, since some rows have too many gaps to sum over")
    return float(-total / records.counts.sum())


def _summing_seconds(conditionals: Sequence[SoftmaxConditional], records: Data) -> np.ndarray:
    """Roughly, for each row."""
    log_states = (records.codes == GAP) * np.log(records.variables.cardinalities)[:, None]
    seconds = np.zeros(len(records.counts))
    for each in conditionals:
        states = np.exp(log_states[each.parents].sum(axis=0).clip(max=np.log(_MOST_STATES)))
        seconds += states * scoring_seconds([each], _PASSES_A_STATE)
    return seconds
