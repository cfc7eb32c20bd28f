"""Whether a matrix in text has names on its columns and on its rows."""

from typing import NamedTuple

from orderopt.files.columns.edges import CHOOSE_COLUMNS
from orderopt.files.table import Table, is_text, number_in
from orderopt.support.errors import InputError, require


class MatrixNames(NamedTuple):
    header: list[str] | None
    """With a cell above the names of the rows, if they have any."""
    has_row_names: bool


def take_matrix_names(table: Table, header: bool | None) -> MatrixNames:
    """A row of names is taken out of the table. What is left must be square."""
    top, first = table.head[0].cells, table.first_column()
    if header is None:
        header = not top[0] or any(map(is_text, top[1:])) or len(first) == table.width + 1
        header |= is_text(top[0]) and len(first) == table.width
    names, first = (table.skip_row(), first[1:]) if header else (None, first)
    if header and (any((number_in(name) or 0) % 1 for name in top) or len(top) != table.width):
        raise InputError(f"line {table.skipped[-1].line} is neither a row of names nor a row of numbers")
    short = None if header else table.short_header()
    if short and len(first) == len(short) and (sorted(short) == sorted(first) or table.is_quoted(table.head[0])):
        names = ["", *short]
    has_row_names = len(first) == table.width - 1 and (names is not None or any(map(is_text, first)))
    require(
        len(first) == table.width - has_row_names,
        f"a table of {len(first):,} rows and {table.width:,} columns is not a square matrix; "
        f"if it is an edge list, {CHOOSE_COLUMNS}; if it lists terms, say --graph-format terms",
    )
    return MatrixNames(names, has_row_names)


def only_count_rows(row_names: list[str], names: list[str]) -> bool:
    """pandas numbers from 0, and R from 1, the rows of a frame whose columns have names."""
    counts = any(row_names == [str(row) for row in range(base, base + len(names))] for base in (0, 1))
    return counts and row_names[0] not in names and (row_names[0] == "0" or all(map(is_text, names)))
