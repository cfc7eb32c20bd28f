"""Reads rows for a model, which says which columns are its variables. Every cell stays as it was written."""

import logging
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from orderopt.core.data import Data
from orderopt.core.graph import known_nodes
from orderopt.core.variables import Variables
from orderopt.files.access import PathLike, read_arrays, reading, rereadable
from orderopt.files.columns.counts import names_counts
from orderopt.files.columns.names import ignored_columns, is_bookkeeping, listed
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.samples.cells import read_cells
from orderopt.files.samples.libraries import is_alignment, is_parquet
from orderopt.files.samples.reading import data_of_file
from orderopt.files.samples.spellings import code_of
from orderopt.files.signatures import known_format
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger(__name__)


def read_rows(path: PathLike, variables: Variables, header: bool | None) -> tuple["pd.DataFrame", bool]:
    """The cells, and whether the file has a header. If it has none, the columns are named by the model's labels."""
    import pandas as pd

    with rereadable(Path(path)) as file:
        columns, cells = _array_in(file) or _cells_in(file, variables, header)
    if columns is not None:
        return pd.DataFrame(cells, columns=pd.Index(columns, tupleize_cols=False), dtype=object), True
    n = len(variables.labels)
    require(cells.shape[1] == n, f"{path}: it has {cells.shape[1]} columns and no header, for {n} variables")
    _log.info("note: the rows have no header, so their columns are taken in the sequence of the model's labels")
    return pd.DataFrame(cells, columns=pd.Index(variables.labels, tupleize_cols=False), dtype=cells.dtype), False


def read_rows_to_score(
    path: PathLike, variables: Variables, header: bool | None = None, roles: Mapping[Any, str] | None = None
) -> "Data | pd.DataFrame":
    """The reader of spins knows more formats. Cells may have gaps, and no variable among them is taken for counts."""
    with rereadable(Path(path)) as file:
        if not variables.coding:
            require(not roles, "--column-roles is for spins; name the columns in a header")
            return read_rows(file, variables, header)[0]
        if not roles and any(names_counts(label) or is_bookkeeping(label) for label in variables.labels):
            with suppress(InputError):
                return read_rows(file, variables, header)[0]
        try:
            return data_of_file(file, SampleChoices(header, roles, spins=len(variables)))
        except InputError:
            if not roles:
                with suppress(InputError):
                    return read_rows(file, variables, header)[0]
            raise


def _array_in(path: Path) -> tuple[None, np.ndarray] | None:
    with reading(path) as file:
        if is_parquet(file) or is_alignment(file) or known_format(file, "save the rows as CSV or .npy") != "numpy":
            return None
        arrays = list(read_arrays(file).values())
        require(len(arrays) == 1 and arrays[0].ndim == 2, "it must hold one array, of (rows, variables)")
        return None, arrays[0] if arrays[0].dtype.kind in "biuf" else arrays[0].astype(str).astype(object)


def _cells_in(path: Path, variables: Variables, header: bool | None) -> tuple[Sequence[Hashable] | None, np.ndarray]:
    """The general rules guess whether there is a header, and the model, which knows more, may overrule them."""
    if header is not None:
        return read_cells(path, header)
    try:
        columns, cells = read_cells(path)
    except InputError:
        columns, cells = read_cells(path, header=False)
    first = cells[0].tolist() if columns is None else columns
    named = [node for node in known_nodes(first, variables.labels) if node is not None]
    # Labels and values may both be numbers, but only values repeat.
    names_some = len(set(named)) == len(named) > 0
    if _could_be_data(first, variables):
        header = names_some and 2 * len(named) > len(first)
    else:
        header = names_some or columns is not None
    return (columns, cells) if header == (columns is not None) else read_cells(path, header)


def _could_be_data(row: Sequence[Hashable], variables: Variables) -> bool:
    with suppress(InputError):
        return len(row) == len(variables.labels) and bool(
            [code_of(variables, node, cell) for node, cell in enumerate(row)]
        )
    return False


def note_columns(columns: Sequence[Hashable], variables: Variables) -> None:
    """Of spare columns, or of variables with none. Where there are both, the model itself warns."""
    nodes = known_nodes(columns, variables.labels)
    lacking = [label for node, label in enumerate(variables.labels) if node not in nodes]
    others = [column for column, node in zip(columns, nodes, strict=True) if node is None]
    if lacking and not others:
        _log.info("note: the rows have no column for %s, which is left unknown", listed(lacking))
    if others and not lacking:
        _log.info("note: %s", ignored_columns(others))
