"""Reads rows for a model, which says which columns are its variables. Every cell stays as it was written."""

import logging
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from orderopt.api.value_names import ValueNames
from orderopt.files.access import PathLike, read_arrays, reading
from orderopt.files.columns.names import ignored_columns, listed
from orderopt.files.signatures import known_format
from orderopt.files.table import Table
from orderopt.graphs.indexed import known_nodes
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger(__name__)


def read_rows(path: PathLike, names: ValueNames, header: bool | None) -> tuple["pd.DataFrame", bool]:
    """The cells, and whether the file has a header. If it has none, the columns are named by the model's labels."""
    import pandas as pd

    with reading(path) as file:
        kind = known_format(file, "save the rows as CSV or .npy")
        require(kind in (None, "numpy"), "the rows must be a text table or a NumPy array")
        if kind:
            arrays = list(read_arrays(file).values())
            require(len(arrays) == 1 and arrays[0].ndim == 2, "it must hold one array, of (rows, variables)")
            frame, header = pd.DataFrame(arrays[0]), False
        else:
            table = Table(file)
            header = _is_header(table.head[0].cells, names) if header is None else header
            columns = table.take_header(may_be_data=True) if header else None
            frame = pd.DataFrame([cells for _, cells in table.rows()], columns=columns, dtype=object)
        n = len(names.labels)
        require(header or frame.shape[1] == n, f"it has {frame.shape[1]} columns and no header, for {n} variables")
    if not header:
        _log.info("note: the rows have no header, so their columns are taken in the sequence of the model's labels")
        frame.columns = pd.Index(names.labels, tupleize_cols=False)
    return frame, header


def note_columns(columns: Sequence[Hashable], names: ValueNames) -> None:
    """Of spare columns, or of variables with none. Where there are both, the model itself warns."""
    nodes = known_nodes(columns, names.labels)
    lacking = [label for node, label in enumerate(names.labels) if node not in nodes]
    others = [column for column, node in zip(columns, nodes, strict=True) if node is None]
    if lacking and not others:
        _log.info("note: the rows have no column for %s, which is left unknown", listed(lacking))
    if others and not lacking:
        _log.info("note: %s", ignored_columns(others))


def _is_header(first: Sequence[str], names: ValueNames) -> bool:
    """Whether the first row names a variable. Labels and values may both be numbers, but only values repeat."""
    named = [node for node in known_nodes(first, names.labels) if node is not None]
    if not named or len(set(named)) < len(named):
        return False
    if len(first) != len(names.labels) or 2 * len(named) > len(first):
        return True
    try:
        for node, cell in enumerate(first):
            names.code_of(node, cell)
    except InputError:
        return True
    return False
