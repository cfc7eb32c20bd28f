"""Matrices in text.

A square is a matrix if its rows are named as its columns, or if a fraction stands where a node would, and a list if its
header names two ends in words. Any other is like a matrix if its diagonal is 0, or if it is larger than 2×2 and
symmetric or triangular. It is like a list if its rows start with different pairs, and a third column is not all 0.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.labels import index_nodes
from orderopt.files.cells import is_text, label_from_text, number_in, numbers_in
from orderopt.files.graphs.edges import CHOOSE_COLUMNS, named_ends, weight_among
from orderopt.files.graphs.headers import names_above
from orderopt.files.objects.matrices import is_symmetric_or_triangular, stack_rows
from orderopt.files.table import HEAD_ROWS, TextTable
from orderopt.support.errors import InputError, require

_MAX_COLUMNS = 10_000
"""A stated limit, not tuned: a wider matrix is over 10⁸ cells of text, and belongs in a sparse format."""


class _Square(NamedTuple):
    """What stands around the numbers."""

    has_header: bool
    has_row_names: bool


def _square_in(table: TextTable, rows: int, header: bool | None) -> _Square | None:
    """None if a table of so many `rows` is not square, with or without names."""
    top = table.head[0].cells
    if header is None:
        header = rows == table.width + 1 or not top[0] or any(map(is_text, top if rows == table.width else top[1:]))
    has_row_names = rows - header == table.width - 1
    may_be_names = header or table.short_header() or any(is_text(cells[0]) for _, cells in table.head)
    return _Square(header, has_row_names) if rows - header == table.width or (has_row_names and may_be_names) else None


def holds_matrix(table: TextTable, header: bool | None, advice: str) -> bool:
    """A table that could be a list too is refused, with `advice`."""
    if table.width >= HEAD_ROWS - 1:
        return True
    rows = [(cells + [""] * table.width)[: table.width] for _, cells in table.head]
    above = names_above(table) if header is None else None
    if (square := _square_in(table, len(rows), False if above else header)) is None:
        return False
    body = [cells[square.has_row_names :] for cells in rows[square.has_header :]]
    if not body or any(all(map(is_text, column)) for column in zip(*body, strict=True)):
        return False
    names = (rows[0] if square.has_header else above or [])[square.has_row_names :]
    if square.has_row_names and {*map(str.casefold, names)} == {cells[0].casefold() for cells in rows[-len(body) :]}:
        return True
    if square.has_row_names and table.width <= 3:
        return False
    return is_matrix(np.array([numbers_in(cells) for cells in body]), names, advice)


def read_matrix(table: TextTable, header: bool | None) -> tuple[sparse.csr_array, list[Hashable] | None]:
    """The entries, and their labels if they have any."""
    require(table.width <= _MAX_COLUMNS + 1, f"a matrix in text takes at most {_MAX_COLUMNS:,} columns")
    if (square := _square_in(table, rows := table.count_rows(), header)) is None:
        raise InputError(f"its {rows:,} rows and {table.width:,} columns are not a square; for edges, {CHOOSE_COLUMNS}")
    line, names = table.head[0].line, table.skip_row() if square.has_header else None
    if names and (len(names) != table.width or any((number_in(name) or 0) % 1 for name in names)):
        raise InputError(f"line {line} is neither a row of names nor a row of numbers")
    matrix = stack_rows(_finite_blocks(table, first_column=int(square.has_row_names)))
    if square.has_row_names:
        row_names, short = [cells[0] for _, cells in table.rows()], table.short_header() or []
        names = (names or names_above(table) or ["", *(short if sorted(short) == sorted(row_names) else row_names)])[1:]
        if not _only_count_rows(row_names, names):
            columns = index_nodes(names, row_names, "the matrix has other names on its rows: its header")
            matrix, names = matrix[columns], [row_names[row] for row in columns]
    return matrix, [label_from_text(name) for name in names] if names else None


def _finite_blocks(table: TextTable, first_column: int) -> Iterator[np.ndarray]:
    for numbers, block in table.numbers(first_column):
        for row, at in np.argwhere(~np.isfinite(block))[:1]:
            raise InputError(f"line {numbers[row]}, column {first_column + at + 1}: it is missing or no finite number")
        yield block.astype(float)


def _only_count_rows(row_names: list[str], names: list[str]) -> bool:
    """pandas numbers from 0, and R from 1, the rows of a frame whose columns have names."""
    counts = any(row_names == [str(row) for row in range(base, base + len(names))] for base in (0, 1))
    return counts and row_names[0] not in names and (row_names[0] == "0" or all(map(is_text, names)))


def is_matrix(values: np.ndarray, names: Sequence[object], advice: str) -> bool:
    """`names` is empty without a header. A table that could be either is refused, with `advice`."""
    size, ends = len(values), named_ends(names)
    if len(ends) == 2 and max(len(str(name)) for name in names) > 1:
        return False
    is_short = size in (2, 3) or bool(ends) or weight_among(names) is not None
    if not np.isfinite(values).all():
        return not is_short
    pairs = values[:, ends or slice(2)]
    if size == 1 or (pairs % 1).any():
        return True
    # Two edges such as `1 2` and `2 3` are symmetric all too easily.
    like_matrix = not values.diagonal().any() or (size > 2 and is_symmetric_or_triangular(values))
    like_list = len(set(map(frozenset, pairs))) == size and (size == 2 or bool(values[:, 2].any()))
    # A narrow table is a list by default, and a wide one a matrix, so it is the other likeness that raises doubt.
    is_doubtful = (like_list and like_matrix == is_short) or (size == 2 and not (like_list or like_matrix))
    require(not is_doubtful, f"this {size}×{size} table could be a matrix or {size} edges; {advice}")
    return like_matrix or not is_short
