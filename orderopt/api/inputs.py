"""Whatever a caller passes as a graph or as samples, in the one form that the library works with.

pandas and dimod are slow to import, so their objects are known by their attributes.
"""

import os
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, Union, cast

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.data import Data
from orderopt.core.records import Records
from orderopt.core.sample_input import ONLY_FIT, samples_from_array
from orderopt.files.columns.arrays import as_rows
from orderopt.files.columns.frames import graph_from_frame
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.records import on_same_values, with_counts
from orderopt.files.columns.sample_frames import data_from_frame
from orderopt.files.columns.samples import SampleChoices, changes_meaning
from orderopt.files.graphs.named import named_graph
from orderopt.files.objects.matrices import Matrix, from_matrix
from orderopt.files.objects.terms import from_energies
from orderopt.support.errors import InputError, require, warn_of_input

if TYPE_CHECKING:
    import dimod
    import pandas as pd

GraphLike: TypeAlias = Union[nx.Graph, str, Matrix, "pd.DataFrame", "dimod.BinaryQuadraticModel"]
"""What the public functions take as a graph: a networkx graph, a name such as "grid:5", a dense or sparse matrix of
couplings, a DataFrame of edges or of a matrix, or a dimod model. A file goes through `read_graph` first."""

SamplesLike: TypeAlias = Union[Data, Records, ArrayLike, "pd.DataFrame", "dimod.SampleSet"]
"""What the public functions take as samples: `Data`, rows of spins as an array or a DataFrame, or a dimod
SampleSet. `fit` takes any table, and `Records`. A file goes through `read_samples` or `read_table` first."""


TrainingData: TypeAlias = tuple[Data, Data | None] | tuple[Records, Records | None]
"""Rows to fit and rows to validate on, of one kind."""


def as_graph(source: GraphLike) -> nx.Graph:
    if isinstance(source, nx.Graph):
        return source
    if isinstance(source, str):
        return named_graph(source)
    if _is_energy_model(source):
        return from_energies(source)
    if hasattr(source, "columns"):
        return graph_from_frame(source)
    if hasattr(source, "shape"):
        return from_matrix(source)
    advice = "; read the file with read_graph" if isinstance(source, os.PathLike) else ""
    raise InputError(f"cannot make a graph from a {type(source).__name__}{advice}")


def as_samples(
    data: SamplesLike,
    counts: ArrayLike | None = None,
    labels: Sequence[Hashable] | None = None,
    *,
    roles: Mapping[Any, str] | None = None,
    spins: int | None = None,
) -> Data:
    """Samples from an array, a pandas DataFrame, a dimod SampleSet, or other samples.

    Args:
        data: (rows, spins) or (rows, L, L) values, which are ±1, 0/1, booleans, or yes and no. A DataFrame's columns
            get their roles as a file's do, and are unnamed if they are exactly 0 to N − 1. One that is ignored or
            taken for counts raises an `InputWarning`.
        counts: (rows,) how often each row was read, or its weight. They take the place of any counts that `data`
            has, and the result's `notes` say so.
        labels: A name for each spin, from left to right, in place of any that `data` has. Unnamed spins are
            labelled from 1.
        roles: "variable", "count" or "ignore" for any columns, each by name or by number from 1.
        spins: The number of spins expected, which tells (chains, draws, spins) from lattices.

    >>> samples = as_samples([[0, 1], [1, 1]], counts=[3, 1], labels=["a", "b"])
    >>> samples.labels, samples.reads
    (('a', 'b'), 4)
    """
    samples = data_with_notes(data, SampleChoices(roles=roles, spins=spins), counts, labels)
    warn_of_notes(samples, data)
    return cast(Data, samples)


def as_data(data: SamplesLike, *, missing: str | None = None, roles: Mapping[Any, str] | None = None) -> Data | Records:
    """Spins with no gaps as `Data`, and any other table as `Records`."""
    return as_training_data(data, missing=missing, roles=roles)[0]


def as_training_data(
    data: SamplesLike,
    valid: SamplesLike | None = None,
    *,
    missing: str | None = None,
    roles: Mapping[Any, str] | None = None,
    spins: int | None = None,
) -> TrainingData:
    """Like `as_data`. The validation rows have the variables of the others, and both get the values of either."""
    choices = SampleChoices(roles=roles, spins=spins, only_spins=False)
    train = data_with_notes(data, choices)
    warn_of_notes(train, data)
    if valid is None:
        return paired(train, None, missing)
    held = data_with_notes(valid, choices_for_validation(choices, train))
    warn_of_notes(held, valid, train)
    return paired(train, held, missing)


def data_with_notes(
    data: SamplesLike, choices: SampleChoices, counts: ArrayLike | None = None, labels: Sequence[Hashable] | None = None
) -> Data | Records:
    """For a caller that reports the notes itself."""
    advice = "read it with read_samples, or for `fit` with read_table"
    require(not isinstance(data, str | os.PathLike), f"the samples are a name or a path; {advice}")
    if isinstance(data, Data | Records) or is_sample_set(data):
        require(not choices.roles or choices.variables, "the columns have their roles; give them to the reader")
        if isinstance(data, Records) and not choices.only_spins:
            return data
        return _overridden(_samples_of(data), counts, labels)
    if is_frame(data) and not (are_positions(data.columns.tolist()) and _is_numeric(data)):
        return with_counts(data_from_frame(data, choices, labels, has_counts=counts is not None), counts)
    rows, notes = as_rows(_array_of(data), choices.spins)
    if rows.dtype.kind in "biuf" and not choices.roles:
        with suppress(*() if choices.only_spins or rows.ndim != 2 else (InputError,)):
            return replace(samples_from_array(rows, counts, labels), notes=tuple(notes))
    require(rows.ndim == 2, f"the samples must be (rows, spins), not of shape {rows.shape}")
    import pandas as pd

    frame = pd.DataFrame(rows.astype(str) if rows.dtype.kind == "S" else rows)
    table = with_counts(data_from_frame(frame, choices, labels), counts)
    return replace(table, notes=(*notes, *table.notes))


def warn_of_notes(data: Data | Records, *earlier: object) -> None:
    """Except of those that came with the `earlier` data, since they were raised when that was made."""
    known = {note for other in earlier if isinstance(other, Data | Records) for note in other.notes}
    warn_of_input(note for note in data.notes if changes_meaning(note) and note not in known)


def choices_for_validation(choices: SampleChoices, train: Data | Records) -> SampleChoices:
    return choices._replace(spins=len(train.labels), variables=train.labels)


def paired(train: Data | Records, valid: Data | Records | None, missing: str | None) -> TrainingData:
    """Both of one kind, and if they are records, on the same values."""
    train, valid = with_missing(train, missing), valid and with_missing(valid, missing)
    if isinstance(train, Data) and not isinstance(valid, Records):
        return train, valid
    train = train if isinstance(train, Records) else Records.of_samples(train)
    if valid is None:
        return train, None
    return on_same_values(train, valid if isinstance(valid, Records) else Records.of_samples(valid))


def with_missing(data: Data | Records, missing: str | None) -> Data | Records:
    require(missing in (None, "unknown", "level"), f"--missing takes unknown or level, not {missing!r}")
    return data.with_gaps_as_values() if missing == "level" and isinstance(data, Records) else data


def _samples_of(data: "Data | Records | dimod.SampleSet") -> Data:
    if isinstance(data, Records):
        require(data.is_binary, f"the table has {data!r}; {ONLY_FIT}")
        return data.to_samples()
    return data if isinstance(data, Data) else _from_sample_set(data)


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


def _is_energy_model(source: object) -> TypeGuard["dimod.BinaryQuadraticModel"]:
    return hasattr(source, "quadratic") and hasattr(source, "spin")


def is_sample_set(data: object) -> TypeGuard["dimod.SampleSet"]:
    return hasattr(data, "record") and hasattr(data, "variables")


def is_frame(data: object) -> TypeGuard["pd.DataFrame"]:
    return hasattr(data, "columns") and hasattr(data, "iloc")


def _from_sample_set(sample_set: "dimod.SampleSet") -> Data:
    coding = {"SPIN": "spin", "BINARY": "binary"}.get(sample_set.vartype.name)
    record = sample_set.record
    return samples_from_array(record.sample, record.num_occurrences, list(sample_set.variables), coding)


def _overridden(samples: Data, counts: ArrayLike | None, labels: Sequence[Hashable] | None) -> Data:
    """The same rows with the caller's counts and labels, which are checked as those of an array are."""
    if counts is None and labels is None:
        return samples
    checked = samples_from_array(samples.to_array(), counts, labels)
    if labels is not None:
        samples = replace(samples, labels=checked.labels, named=True)
    if counts is None:
        return samples
    notes = samples.notes
    if (samples.counts != 1).any() and not np.array_equal(samples.counts, checked.counts):
        notes += ("the samples' own counts are replaced by those that were given",)
    return replace(samples, counts=checked.counts, weighting=checked.weighting, layout=checked.layout, notes=notes)
