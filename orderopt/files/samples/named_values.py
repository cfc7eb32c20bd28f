"""Reads rows of named values, for a model that says which variables they are of."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

import numpy as np

from orderopt.files.access import PathLike, read_arrays, reading
from orderopt.files.columns.names import ignored_columns, listed
from orderopt.files.signatures import known_format
from orderopt.files.table import Table
from orderopt.graphs.indexed import index_nodes
from orderopt.support.errors import require

_log = logging.getLogger(__name__)


def read_named_values(path: PathLike, labels: Sequence[Hashable], header: bool | None) -> Iterator[np.ndarray]:
    """Blocks of (rows, variables) cells, in the sequence of `labels`.

    Unless `header` says otherwise, the first row is one if it names more than half of the variables.
    """
    with reading(path) as file:
        kind = known_format(file, "save the rows as CSV or .npy")
        require(kind in (None, "numpy"), "rows of named values must be a text table or a NumPy array")
        if kind:
            arrays = list(read_arrays(file).values())
            require(len(arrays) == 1, f"it holds {len(arrays)} arrays, and must hold one")
            yield arrays[0]
            return
        table = Table(file)
        columns = _columns(table, labels, header)
        rows = table.rows()
        while block := [cells for _, cells in islice(rows, table.block_rows)]:
            yield np.array(block, object)[:, columns]


def _columns(table: Table, labels: Sequence[Hashable], header: bool | None) -> list[int]:
    """The column of each variable."""
    known = {str(label).casefold() for label in labels}
    first = table.head[0].cells
    if header is None:
        # Variables and values may both be numbered from 0, but values repeat, and a header's names do not.
        header = 2 * len(known.intersection(map(str.casefold, first))) > len(known) and len(set(first)) == len(first)
    if not header:
        require(table.width == len(labels), f"it has {table.width} columns and no header, for {len(labels)} variables")
        _log.info("note: the rows have no header, so their columns are taken in the sequence of the model's labels")
        return list(range(table.width))
    _log.info("note: line %s is taken for the header", table.head[0].line)
    names = table.take_header(may_be_data=True)
    used = [column for column, name in enumerate(names) if name.casefold() in known]
    column_of = dict(zip(index_nodes([names[at] for at in used], labels, "the header").tolist(), used, strict=True))
    missing = [label for node, label in enumerate(labels) if node not in column_of]
    require(not missing, f"the header lacks {listed(missing)}")
    if others := [name for name in names if name.casefold() not in known]:
        _log.info("note: %s", ignored_columns(others))
    return [column_of[node] for node in range(len(labels))]
