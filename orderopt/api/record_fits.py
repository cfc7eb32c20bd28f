"""`fit` for a table of named values or gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.model import AutoregressiveModel, conditionals_of, model_of
from orderopt.api.value_names import ValueNames
from orderopt.core.data import Data, Weighting
from orderopt.core.graph import index_nodes
from orderopt.core.records import Records
from orderopt.core.variables import GAP
from orderopt.fitting.learning.rise import MAX_SPINS
from orderopt.fitting.records.selection import Selected, select
from orderopt.fitting.task import warn_if_cut_short
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.errors import InputError, TooWideError

_CLOSING_SECONDS_PER_VARIABLE = 3e-4
"""Kept back for turning splits into a model. Rounded from timings."""


@dataclass(frozen=True, eq=False)
class FittedRecords:
    model: AutoregressiveModel
    selected: Selected
    seconds: float
    notes: tuple[str, ...]
    """One if the fit was cut short, and otherwise none."""


def are_spins(records: Records, valid: Records | None) -> bool:
    """Whether they can take the packed path, whatever their values are called."""
    return records.is_binary and (valid is None or valid.is_binary)


def as_spins(data: Data | Records) -> Data:
    if isinstance(data, Data):
        return data
    samples = data.to_samples()
    # The weights of records are in reads already.
    has_weights = data.counts.dtype.kind == "f" and samples.weighting is None
    return replace(samples, weighting=Weighting(1.0, is_histogram=False)) if has_weights else samples


def in_own_words(model: AutoregressiveModel, records: Records) -> AutoregressiveModel:
    """For a model of `as_spins`."""
    names = replace(ValueNames.of_records(records), labels=model.labels, places=[np.array([1, 0])] * len(model.labels))
    return model_of(conditionals_of(model), model.labels, model.l1, named=model.named, value_names=names)


def refuse_options_for_spins(options: Sequence[str], records: Records, valid: Records | None) -> None:
    """`options` are those that were given, as the user would write them."""
    if not options:
        return
    parts = [records] if valid is None else [records, valid]
    has_gaps = np.any([(part.codes == GAP).any(axis=1) for part in parts], axis=0)
    column = int(np.argmax((records.cardinalities != 2) | has_gaps))
    count = len(records.values[column])
    fault = "gaps" if count == 2 else "one value" if count == 1 else f"{count} values"
    raise InputError(
        f"{' and '.join(options)} {'is' if len(options) == 1 else 'are'} only for variables with two values and no "
        f"gaps, but {records.labels[column]!r} has {fault}; leave that out to fit selected terms"
    )


def fit_records(
    records: Records, valid: Records | None, order: Order | None, seed: int, budget: Budget
) -> FittedRecords:
    started, n = clock(), len(records.labels)
    if n > MAX_SPINS:
        raise TooWideError(f"the table has {n:,} variables, and selecting terms takes at most {MAX_SPINS:,}")
    indices = None
    if order is not None:
        labelled = LabelledGraph.of(nx.empty_graph(records.labels))
        indices = index_nodes(labelled.labels, records.labels, "the order")[labelled.indices_of(order)]
    selected = select(records, valid, indices, seed, budget.sparing(_CLOSING_SECONDS_PER_VARIABLE * n))
    names = ValueNames.of_records(records)
    model = model_of(selected.conditionals, records.labels, named=records.named, value_names=names)
    notes = warn_if_cut_short(selected.shortfalls, was_interrupted=budget.stop.is_set())
    return FittedRecords(model, selected, clock() - started, notes)
