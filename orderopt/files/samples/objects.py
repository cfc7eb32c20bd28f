"""Arrays, DataFrames and dimod sample sets as `Data`. Those libraries are slow to import, so attributes tell them."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.data import Data
from orderopt.core.variables import Variables
from orderopt.files.columns.arrays import as_rows
from orderopt.files.columns.building import with_counts
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.packing import ONLY_FIT, checked_labels, samples_from_array
from orderopt.files.columns.sample_frames import data_from_frame, with_dtypes
from orderopt.files.columns.samples import SampleChoices
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import dimod
    import pandas as pd


def data_of_object(
    source: object, choices: SampleChoices, counts: ArrayLike | None = None, labels: Sequence[Hashable] | None = None
) -> Data:
    """`counts` and `labels` take the place of any that the source has."""
    source = _from_sample_set(source) if is_sample_set(source) else source
    if isinstance(source, Data):
        require(not choices.roles or choices.variables, "the columns have their roles; give them to the reader")
        if choices.only_spins and not source.variables.coding:
            require(source.is_packed, f"the table has {source!r}; {ONLY_FIT}")
            source = replace(source, variables=Variables.of_spins(source.labels, named=source.variables.named))
        return overridden(source, counts, labels)
    if is_frame(source) and not (are_positions(source.columns.tolist()) and _is_numeric(source)):
        return with_counts(data_from_frame(source, choices, labels, has_counts=counts is not None), counts)
    rows, notes = as_rows(_array_of(source), choices.spins)
    if rows.dtype.kind in "biuf" and not choices.roles:
        with suppress(*() if choices.only_spins or rows.ndim != 2 else (InputError,)):
            data = replace(samples_from_array(rows, counts, labels), notes=tuple(notes))
            return with_dtypes(data, source.dtypes) if is_frame(source) else data
    require(rows.ndim == 2, f"the samples must be (rows, spins), not of shape {rows.shape}")
    import pandas as pd

    frame = source if is_frame(source) else pd.DataFrame(rows.astype(str) if rows.dtype.kind == "S" else rows)
    data = with_counts(data_from_frame(frame, choices, labels), counts)
    return replace(data, notes=(*notes, *data.notes))


def overridden(data: Data, counts: ArrayLike | None, labels: Sequence[Hashable] | None) -> Data:
    if labels is not None:
        labels = checked_labels(labels, data.n)
        data = replace(data, variables=replace(data.variables, labels=labels, named=True))
    recounted = with_counts(data, counts)
    if counts is not None and (data.counts != 1).any() and not np.array_equal(data.counts, recounted.counts):
        return replace(recounted, notes=(*data.notes, "the samples' own counts are replaced by those that were given"))
    return recounted


def is_sample_set(data: object) -> TypeGuard["dimod.SampleSet"]:
    return hasattr(data, "record") and hasattr(data, "variables")


def is_frame(data: object) -> TypeGuard["pd.DataFrame"]:
    return hasattr(data, "columns") and hasattr(data, "iloc")


def _is_numeric(frame: "pd.DataFrame") -> bool:
    return all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in frame.dtypes)


def _array_of(data: object) -> np.ndarray:
    """Numbers beside text stay numbers, and masked cells are gaps."""
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.where(data.mask, np.array(None), data.data.astype(object))
    try:
        array = np.asarray(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"the samples are not a table of numbers or names: {error}") from error
    require(array.dtype.kind in "biufOUST", f"the samples hold {array.dtype} values, not real numbers or names")
    return np.array(data, object) if array.dtype.kind == "U" and not isinstance(data, np.ndarray) else array


def _from_sample_set(sample_set: "dimod.SampleSet") -> Data:
    coding = {"SPIN": "spin", "BINARY": "binary"}.get(sample_set.vartype.name)
    record = sample_set.record
    return samples_from_array(record.sample, record.num_occurrences, list(sample_set.variables), coding)
