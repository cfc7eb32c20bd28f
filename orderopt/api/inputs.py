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

from orderopt.files.columns.frames import graph_from_frame, samples_from_frame
from orderopt.files.columns.names import are_positions
from orderopt.files.columns.values import records_from_frame
from orderopt.graphs.matrices import Matrix, from_matrix
from orderopt.graphs.named import named_graph
from orderopt.graphs.terms import from_energies
from orderopt.models.records import Records
from orderopt.models.sample_input import samples_from_array
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import dimod
    import pandas as pd

GraphLike: TypeAlias = Union[nx.Graph, str, Matrix, "pd.DataFrame", "dimod.BinaryQuadraticModel"]
"""What the public functions take as a graph: a networkx graph, a name such as "grid:5", a dense or sparse matrix of
couplings, a DataFrame of edges or of a matrix, or a dimod model. A file goes through `read_graph` first."""

SamplesLike: TypeAlias = Union[Samples, ArrayLike, "pd.DataFrame", "dimod.SampleSet"]
"""What the public functions take as samples: `Samples`, rows of spins as an array or a DataFrame, or a dimod
SampleSet. A file goes through `read_samples` first."""


TrainingData: TypeAlias = tuple[Samples, Samples | None] | tuple[Records, Records | None]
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


def as_samples(data: SamplesLike, counts: ArrayLike | None = None, labels: Sequence[Hashable] | None = None) -> Samples:
    """Samples from an array, a pandas DataFrame, a dimod SampleSet, or other samples.

    Args:
        data: (rows, spins) or (rows, L, L) values, which are ±1, 0/1 or booleans. A DataFrame's columns get their
            roles as a file's do, and are unnamed if they are exactly 0 to N − 1.
        counts: (rows,) how often each row was read, or its weight. They take the place of any counts that `data`
            has, and the result's `notes` say so.
        labels: A name for each spin, from left to right, in place of any that `data` has. Unnamed spins are
            labelled from 1.

    >>> samples = as_samples([[0, 1], [1, 1]], counts=[3, 1], labels=["a", "b"])
    >>> samples.labels, samples.reads
    (('a', 'b'), 4)
    """
    require(not isinstance(data, str | os.PathLike), "the samples are a name or a path; read it with read_samples")
    if isinstance(data, Samples):
        return _overridden(data, counts, labels)
    if _is_sample_set(data):
        return _overridden(_from_sample_set(data), counts, labels)
    if _is_frame(data) and not are_positions(data.columns.tolist()):
        return samples_from_frame(data, counts, labels)
    return samples_from_array(data, counts, labels)


def as_data(
    data: SamplesLike | Records, *, missing: str | None = None, roles: Mapping[Any, str] | None = None
) -> Samples | Records:
    """Spins with no gaps as `Samples`, and any other table as `Records`."""
    return as_training_data(data, missing=missing, roles=roles)[0]


def as_training_data(
    data: SamplesLike | Records,
    valid: SamplesLike | Records | None = None,
    *,
    missing: str | None = None,
    roles: Mapping[Any, str] | None = None,
) -> TrainingData:
    """Like `as_data`. Records get the same values, which are those of both."""
    require(missing in (None, "unknown", "level"), f"missing takes unknown or level, not {missing!r}")
    require(not roles, "a table in memory takes no roles")
    if not (isinstance(data, Records) or isinstance(valid, Records)):
        with suppress(InputError):
            return as_samples(data), None if valid is None else as_samples(valid)
    import pandas as pd

    given = [data] if valid is None else [data, valid]
    if not all(isinstance(part, Records) or np.ndim(cast(ArrayLike, part)) == 2 for part in given):
        as_samples(cast(SamplesLike, data))
    frames = [part.to_frame() if isinstance(part, Records) else pd.DataFrame(part) for part in given]
    whole = records_from_frame(pd.concat(frames), missing)
    is_training = np.arange(len(whole.counts)) < len(frames[0])
    return whole.taken(is_training), None if valid is None else whole.taken(~is_training)


def _is_energy_model(source: object) -> TypeGuard["dimod.BinaryQuadraticModel"]:
    return hasattr(source, "quadratic") and hasattr(source, "spin")


def _is_sample_set(data: object) -> TypeGuard["dimod.SampleSet"]:
    return hasattr(data, "record") and hasattr(data, "variables")


def _is_frame(data: object) -> TypeGuard["pd.DataFrame"]:
    return hasattr(data, "columns") and hasattr(data, "iloc")


def _from_sample_set(sample_set: "dimod.SampleSet") -> Samples:
    coding = {"SPIN": "spin", "BINARY": "binary"}.get(sample_set.vartype.name)
    record = sample_set.record
    return samples_from_array(record.sample, record.num_occurrences, list(sample_set.variables), coding)


def _overridden(samples: Samples, counts: ArrayLike | None, labels: Sequence[Hashable] | None) -> Samples:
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
