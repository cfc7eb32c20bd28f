"""`fit` for a table of named values or gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.model import AutoregressiveModel
from orderopt.core.data import Data
from orderopt.core.graph import index_nodes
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


def refuse_options_for_spins(options: Sequence[str], records: Data, valid: Data | None) -> None:
    """`options` are those that were given, as the user would write them."""
    if not options:
        return
    parts = [records] if valid is None else [records, valid]
    has_gaps = np.any([(part.unpacked().codes == GAP).any(axis=1) for part in parts], axis=0)
    column = int(np.argmax((records.variables.cardinalities != 2) | has_gaps))
    count = len(records.values[column])
    fault = "gaps" if count == 2 else "one value" if count == 1 else f"{count} values"
    raise InputError(
        f"{' and '.join(options)} {'is' if len(options) == 1 else 'are'} only for variables with two values and no "
        f"gaps, but {records.labels[column]!r} has {fault}; leave that out to fit selected terms"
    )


def fit_records(records: Data, valid: Data | None, order: Order | None, seed: int, budget: Budget) -> FittedRecords:
    started, n = clock(), len(records.labels)
    if n > MAX_SPINS:
        raise TooWideError(f"the table has {n:,} variables, and selecting terms takes at most {MAX_SPINS:,}")
    indices = None
    if order is not None:
        labelled = LabelledGraph.of(nx.empty_graph(records.labels))
        indices = index_nodes(labelled.labels, records.labels, "the order")[labelled.indices_of(order)]
    records, valid = records.in_reads(), valid and valid.in_reads()
    selected = select(records, valid, indices, seed, budget.sparing(_CLOSING_SECONDS_PER_VARIABLE * n))
    model = AutoregressiveModel(records.variables, selected.conditionals)
    notes = warn_if_cut_short(selected.shortfalls, was_interrupted=budget.stop.is_set())
    return FittedRecords(model, selected, clock() - started, notes)
