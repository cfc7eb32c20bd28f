"""Reads rows for a model, which says which columns are its variables. Every cell stays as it was written."""

import logging
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from orderopt.core.data import Data
from orderopt.core.labels import known_nodes
from orderopt.core.variables import Variables
from orderopt.files.access import PathLike, reading
from orderopt.files.arrays import read_arrays
from orderopt.files.columns.names import are_positions, ignored_columns, listed
from orderopt.files.columns.notation import Notation, is_measure
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.samples.headers import starts_with_names, take_names
from orderopt.files.samples.libraries import is_alignment, is_parquet, read_alignment, read_parquet
from orderopt.files.samples.reading import data_of_file
from orderopt.files.samples.spellings import code_of
from orderopt.files.signatures import known_format
from orderopt.files.table import TextTable
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd

_NOTATION = "orderopt.notation"
_log = logging.getLogger(__name__)


def read_rows(path: PathLike, variables: Variables, header: bool | None) -> tuple["pd.DataFrame", bool]:
    """The cells, and whether the file has a header. If it has none, the columns are named by the model's labels."""
    import pandas as pd

    with reading(path) as file:
        names, cells, notation = _cells_in(file, variables, header)
    if names is None:
        width, n = cells.shape[1], len(variables)
        require(width == n, f"{path}: it has {width} columns and no header, for {n} variables")
        _log.info("note: the rows have no header, so their columns are taken in the sequence of the model's labels")
    frame = pd.DataFrame(cells, columns=pd.Index(names or variables.labels, tupleize_cols=False), dtype=cells.dtype)
    frame.attrs[_NOTATION] = list(notation)
    return frame, names is not None


def notation_of(rows: object) -> Notation:
    """That of the file, if the rows came from `read_rows`."""
    return Notation(*getattr(rows, "attrs", {}).get(_NOTATION, ()))


def read_rows_to_score(
    path: PathLike, variables: Variables, choices: SampleChoices | None = None
) -> "Data | pd.DataFrame":
    """Spins come in more formats than tables, and may be too many to hold unpacked."""
    choices = (choices or SampleChoices())._replace(spins=len(variables), only_spins=False, variables=variables.labels)
    if variables.coding:
        return data_of_file(path, choices._replace(empty_rows=True))
    require(not choices.roles, "--column-roles is for spins; name the columns in a header")
    return read_rows(path, variables, choices.header)[0]


def _cells_in(path: Path, variables: Variables, header: bool | None) -> tuple[list[Any] | None, np.ndarray, Notation]:
    """The names of the columns if there are any, and (rows, columns) cells. A text table's are its text."""
    if is_parquet(path):
        frame = read_parquet(path)
        columns = frame.columns.tolist()
        return None if are_positions(columns) else columns, frame.to_numpy(object), Notation()
    if is_alignment(path):
        return None, read_alignment(path).to_frame().to_numpy(object), Notation()
    if kind := known_format(path, "save the rows as CSV or .npy"):
        require(kind == "numpy", "it is no table in text, NumPy, Parquet or FASTA")
        arrays = list(read_arrays(path).values())
        require(len(arrays) == 1 and arrays[0].ndim == 2, "it must hold one array, of (rows, variables)")
        return None, arrays[0] if arrays[0].dtype.kind in "biuf" else arrays[0].astype(str).astype(object), Notation()
    table = TextTable(path, has_free_text=True)
    names = take_names(table, header, partial(_starts_with_labels, variables))
    table.is_verbatim = True
    return names, table.all_cells(empty_rows=True)[1], Notation.of(table)


def _starts_with_labels(variables: Variables, table: TextTable) -> bool:
    """Labels and values may both be numbers, but only values repeat."""
    first = table.head[0].cells
    named = [node for node in known_nodes(first, variables.labels) if node is not None]
    names_some = len(set(named)) == len(named) > 0
    if table.width != len(variables):
        return names_some or starts_with_names(table)
    try:
        for node, cell in enumerate(first[: table.width]):
            if not (node in variables.ranges and is_measure(cell)):
                code_of(variables, node, cell)
    except InputError:
        return names_some
    return names_some and 2 * len(named) > table.width


def note_columns(columns: Sequence[Hashable], variables: Variables) -> None:
    """Of spare columns, or of variables with none. Where there are both, the model itself warns."""
    nodes = known_nodes(columns, variables.labels)
    lacking = [label for node, label in enumerate(variables.labels) if node not in nodes]
    others = [column for column, node in zip(columns, nodes, strict=True) if node is None]
    if lacking and not others:
        _log.info("note: the rows have no column for %s, which is left unknown", listed(lacking))
    if others and not lacking:
        _log.info("note: %s", ignored_columns(others))
