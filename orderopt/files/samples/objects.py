"""Arrays, DataFrames and dimod sample sets as `Data`. Those libraries are slow to import, so attributes tell them."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.data import Data
from orderopt.core.variables import Variables
from orderopt.files.columns.building import data_of
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.packing import ONLY_FIT, checked_labels, samples_from_array, with_counts
from orderopt.files.columns.samples import Roles, SampleChoices
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import dimod
    import pandas as pd


def data_of_object(source: Any, choices: SampleChoices) -> Data:
    """In memory, unnamed columns are all variables, since rows are later matched to them by position."""
    has_roles = choices.roles or choices.weights is not None
    if is_sample_set(source):
        coding = {"SPIN": "spin", "BINARY": "binary"}.get(source.vartype.name)
        source = samples_from_array(source.record.sample, source.record.num_occurrences, list(source.variables), coding)
    if isinstance(source, Data):
        require(not has_roles or choices.variables, "the columns have their roles; give them to the reader")
        if choices.only_spins and not source.variables.coding:
            require(source.is_packed, f"the table has {source!r}; {ONLY_FIT}")
            return replace(source, variables=Variables.of_spins(source.labels, named=source.variables.named))
        return source
    if is_frame(source):
        return data_of_frame(source, choices, unnamed="variable")
    rows, notes = _as_rows(_array_of(source), choices.spins)
    if rows.dtype.kind in "biuf" and not has_roles:
        with suppress(*() if choices.only_spins else (InputError,)):
            return replace(samples_from_array(rows, None, None), notes=notes)
    require(rows.ndim == 2, f"the samples must be (rows, spins), not of shape {rows.shape}")
    import pandas as pd

    frame = pd.DataFrame(rows.astype(str) if rows.dtype.kind == "S" else rows)
    data = data_of_frame(frame, choices, unnamed="variable")
    return replace(data, notes=(*notes, *data.notes))


def data_of_frame(frame: "pd.DataFrame", choices: SampleChoices, unnamed: str | None = None) -> Data:
    """`unnamed` is the role of its columns if they have no names."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = None if are_positions(frame.columns.tolist()) else frame.columns.tolist()
    require(frame.size, f"there are no samples: the table has the shape {frame.shape}")
    columns = choices.columns(names, frame.shape[1])
    for column, (_, series) in zip(columns, frame.items(), strict=True):
        column.role = column.role or (None if names else unnamed)
        column.fill(series)
    roles = Roles(columns, choices)
    dtypes = frame.dtypes.iloc[[column.number - 1 for column in roles.variables]].tolist()
    are_typed = not all(dtype.kind in "biuf" for dtype in dtypes)
    data = data_of(roles, choices.only_spins, are_typed=are_typed)
    if frame.index.dtype.kind != "i":
        data = replace(data, others=(("(no name)", "index"), *data.others))
    return data if are_typed and choices.only_spins else _with_dtypes(data, dtypes)


def _with_dtypes(data: Data, dtypes: Iterable[object]) -> Data:
    """So that a model's draws come back in them."""
    names = tuple("ordered" if getattr(dtype, "ordered", False) else str(dtype) for dtype in dtypes)
    return replace(data, variables=replace(data.variables, dtypes=names))


def overridden(data: Data, counts: ArrayLike | None, labels: Sequence[Hashable] | None) -> Data:
    """`counts` and `labels` take the place of any that the data has."""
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


def _array_of(data: object) -> np.ndarray:
    """Numbers beside text stay numbers, and masked cells are gaps."""
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.where(data.mask, np.array(None), data.data.astype(object))
    try:
        array = np.asarray(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"the samples are not a table of numbers or names: {error}") from error
    require(array.dtype.kind in "biufOUSTM", f"the samples hold {array.dtype} values, not real numbers or names")
    return np.array(data, object) if array.dtype.kind == "U" and not isinstance(data, np.ndarray) else array


def _as_rows(array: np.ndarray, spins: int | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """(rows, variables), from an array of lattices or of chains, and notes. `spins` is the number expected."""
    if array.ndim <= 2 or not array.size:
        return array, ()
    sides, sites = [side for side in array.shape[1:] if side > 1], array[0].size
    lattices = array.reshape(len(array), sites)
    if spins == sites or (len(set(sides)) < 2 and spins != array.shape[-1]):
        return lattices, ()
    if spins == array.shape[-1]:
        return array.reshape(-1, array.shape[-1]), (f"the shape {array.shape} is read as (chains, draws, spins)",)
    advice = "reshape the array to (reads, spins)"
    require(
        len(array) >= sites,
        f"the shape {array.shape} may be (chains, draws, spins), or {len(array)} lattices of {sites} spins; {advice}",
    )
    return lattices, (f"the shape {array.shape} is read as lattices of {sites} spins; if it is of chains, {advice}",)
