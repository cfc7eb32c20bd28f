"""Coupling matrices in text, and how to tell one from an edge list."""

from collections.abc import Iterator

import networkx as nx
import numpy as np

from orderopt.files.access import label_from_text
from orderopt.files.columns.edges import named_ends
from orderopt.files.columns.matrices import only_count_rows, take_matrix_names
from orderopt.files.table import HEAD_ROWS, Table, is_text, numbers_in
from orderopt.graphs.indexed import index_nodes
from orderopt.graphs.matrices import from_matrix, is_symmetric_or_triangular, stack_rows
from orderopt.support.errors import require

_MAX_COLUMNS = 10_000
"""A stated limit, not tuned: a wider matrix is over 10⁸ cells of text, and belongs in a sparse format."""


def looks_like_matrix(table: Table) -> bool:
    """Names decide where there are any. Otherwise a wide table is a matrix, and a narrow one only if it is square."""
    rows, width = [cells for _, cells in table.head], table.width
    if width >= HEAD_ROWS:
        return True
    corner, *names = rows[0]
    if names and sorted(cells[0].lower() for cells in rows[1:]) == sorted(map(str.lower, names)):
        is_numeric = all(map(is_text, names)) and _square([cells[1:] for cells in rows[1:]], width - 1) is not None
        if not corner or width > 3 or is_numeric:
            return True
    has_header = len(rows) == width + 1
    values = _square(rows[1:] if has_header else rows, width)
    above = [table.cells(comment) for comment in table.comments()[-1:]] + [cells for _, cells in table.skipped[-1:]]
    headings = [ends for cells in (rows[0], *above) if len(cells) >= width - 1 and (ends := named_ends(cells))]
    if any(ends.certain for ends in headings):
        # Variables may be called u, v and w.
        return values is not None and width > 2 and not values.diagonal().any() and is_symmetric_or_triangular(values)
    if values is None:
        is_pandas_edges = rows[0] == ["", "0", "1", "2"] or (table.short_header() and len(rows) != width - 1 == 3)
        has_names = width > 3 and rows[0][0] and named_ends(rows[0]) and len(rows) != width
        return width > 3 and not is_pandas_edges and not has_names
    pairs = values[:, :2]
    whole = bool((pairs == pairs.round()).all())
    as_edges = width > 1 and whole and len(set(map(frozenset, pairs))) == width
    has_fields = bool(values.diagonal().any())
    if is_symmetric_or_triangular(values):
        as_edges &= has_fields or (width == 3 and not has_header)
        is_doubtful = as_edges and width == 3 and not any(map(is_text, rows[0]))
        is_matrix = width > 3 or not as_edges
    else:
        is_doubtful = width > 3 and whole and has_fields and (as_edges or bool(headings))
        is_matrix = width > 3 or not whole or not (as_edges or has_fields)
    require(
        not is_doubtful,
        f"this {width}×{width} table could be a matrix or {len(rows)} edges; say --graph-format matrix or edges",
    )
    return is_matrix


def _square(rows: list[list[str]], width: int) -> np.ndarray | None:
    if len(rows) != width or any(len(cells) != width for cells in rows):
        return None
    values = np.array([numbers_in(cells) for cells in rows])
    return values if np.isfinite(values).all() else None


def read_matrix(table: Table, header: bool | None) -> nx.Graph:
    require(table.width <= _MAX_COLUMNS + 1, f"a matrix in text takes at most {_MAX_COLUMNS:,} columns")
    names, has_row_names = take_matrix_names(table, header)
    matrix = stack_rows(_finite_blocks(table, first_column=1 if has_row_names else 0))
    if has_row_names:
        row_names = [cells[0] for _, cells in table.rows()]
        names = names[1:] if names else row_names
        if not only_count_rows(row_names, names):
            columns = index_nodes(names, row_names, "the matrix has other names on its rows: its header")
            matrix, names = matrix[columns], [row_names[row] for row in columns]
    return from_matrix(matrix, names and [label_from_text(name) for name in names])


def _finite_blocks(table: Table, first_column: int) -> Iterator[np.ndarray]:
    for numbers, block in table.numbers(range(first_column, table.width)):
        finite = np.isfinite(block).all(axis=1)
        require(finite.all(), f"line {numbers[int(finite.argmin())]} has a missing or infinite value")
        yield block
