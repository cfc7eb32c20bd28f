"""Whatever a caller passes as rows, in memory or in a file, as `Data`."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from numpy.typing import ArrayLike

from orderopt.core.data import Data
from orderopt.files.access import PathLike
from orderopt.files.columns.building import on_same_values
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.samples.objects import data_of_object, overridden
from orderopt.files.samples.reading import data_of_file
from orderopt.support.errors import require, warn_of_input

if TYPE_CHECKING:
    import dimod
    import pandas as pd

SamplesLike: TypeAlias = Union[Data, ArrayLike, PathLike, "pd.DataFrame", "dimod.SampleSet"]
"""What the public functions take as samples. They are spins, but `fit` takes any table."""


def read_samples(
    path: PathLike,
    *,
    header: bool | None = None,
    spins: int | None = None,
    roles: Mapping[Any, str] | None = None,
) -> Data:
    """Read a file of spins in a format of docs/samples.md. `read_table` also takes gaps and other values.

    The other arguments settle a table that is refused as ambiguous. The result's `notes` say which columns were
    ignored or taken for counts, and each of these is an `InputWarning` too.

    Args:
        path: The file, or "dwave" for the public D-Wave samples, which are downloaded once.
        header: Whether the first row holds names.
        spins: The number of spins expected.
        roles: "variable", "count" or "ignore" for any columns, each by name or by number from 1.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (file := pathlib.Path(folder, "spins.csv")).write_text("id,a,b,count\\n7,1,-1,3\\n9,1,1,2\\n")
    ...     samples = read_samples(file, roles={"id": "ignore", "count": "count"})
    >>> samples.labels, samples.reads
    (('a', 'b'), 5)
    """
    return _warned_of(data_of_file(path, SampleChoices(header, roles, spins)))


def read_table(
    path: PathLike,
    *,
    missing: str | None = None,
    roles: Mapping[Any, str] | None = None,
    weights: Hashable = None,
    header: bool | None = None,
) -> Data:
    """Read any file of rows for `fit`, which may have gaps and variables with any values.

    Whatever is left out, or taken for counts or for a gap, is in the result's `notes` and is an `InputWarning`.

    Args:
        path: The file, in a format of docs/samples.md.
        missing: "unknown", the default, or "level" to make a gap a value of its own.
        roles: A role of docs/samples.md, such as "variable" or "ignore", for columns by name or by number from 1.
        weights: The column that holds the rows' counts or weights.
        header: As for `read_samples`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (file := pathlib.Path(folder, "pets.csv")).write_text("pet,legs\\ncat,4\\nhen,2\\ncat,\\n")
    ...     read_table(file, missing="level").values
    (('cat', 'hen'), (2, 4, None))
    """
    choices = SampleChoices(header, roles, only_spins=False, weights=weights)
    return _with_missing(_warned_of(data_of_file(path, choices)), missing)


def as_samples(
    data: SamplesLike,
    counts: ArrayLike | None = None,
    labels: Sequence[Hashable] | None = None,
    *,
    roles: Mapping[Any, str] | None = None,
    spins: int | None = None,
) -> Data:
    """Samples from an array, a pandas DataFrame, a dimod SampleSet, the path of a file, or other samples.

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
    return _warned_of(overridden(_data_of(data, SampleChoices(roles=roles, spins=spins)), counts, labels), data)


def as_training_data(
    data: SamplesLike,
    valid: SamplesLike | None = None,
    *,
    missing: str | None = None,
    roles: Mapping[Any, str] | None = None,
    weights: Hashable = None,
    spins: int | None = None,
) -> tuple[Data, Data | None]:
    """Any table, and the rows to validate on. Those get its variables, and both get the values of either."""
    choices = SampleChoices(roles=roles, spins=spins, only_spins=False, weights=weights)
    train = _with_missing(_warned_of(_data_of(data, choices), data), missing)
    if valid is None:
        return train, None
    held = _with_missing(_warned_of(_data_of(valid, choices.to_go_with(train)), valid, train), missing)
    # Spins may be written one way in one table, and another way in the other.
    return (train, held) if train.variables.coding and held.variables.coding else on_same_values(train, held)


def _data_of(source: Any, choices: SampleChoices) -> Data:
    read = data_of_file if isinstance(source, str | os.PathLike) else data_of_object
    return read(source, choices)


def _warned_of(data: Data, *earlier: object) -> Data:
    """Of its notes, except those that came with the `earlier` data, since they were raised when that was made."""
    known = {note for other in earlier if isinstance(other, Data) for note in other.notes}
    warn_of_input(note for note in data.notes if note not in known)
    return data


def _with_missing(data: Data, missing: str | None) -> Data:
    require(missing in (None, "unknown", "level"), f"--missing takes unknown or level, not {missing!r}")
    return data.with_gaps_as_values() if missing == "level" else data
