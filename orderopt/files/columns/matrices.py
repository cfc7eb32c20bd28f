"""The rules that tell a matrix in text from a list of edges, in the sequence in which docs/formats.md states them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.edges import names_a_weight, names_above
from orderopt.files.columns.series import named_series
from orderopt.files.objects.matrices import is_symmetric_or_triangular
from orderopt.files.table import HEAD_ROWS, Table, is_text, numbers_in
from orderopt.support.errors import require


class Square(NamedTuple):
    """What stands around the numbers."""

    has_header: bool
    has_row_names: bool


def square_in(table: Table, rows: int, header: bool | None = None) -> Square | None:
    """None if a table of so many `rows` is not square, with or without names."""
    top = table.head[0].cells
    if header is None:
        header = rows == table.width + 1 or not top[0] or any(map(is_text, top if rows == table.width else top[1:]))
    has_row_names = rows - header == table.width - 1
    may_be_names = header or table.short_header() or any(is_text(cells[0]) for _, cells in table.head)
    return Square(header, has_row_names) if rows - header == table.width or (has_row_names and may_be_names) else None


def is_matrix(table: Table, advice: str) -> bool:
    """A table that could be either is refused, with `advice`."""
    width = table.width
    rows = [(cells + [""] * width)[:width] for _, cells in table.head]
    if width >= HEAD_ROWS - 1:
        return True
    above = names_above(table)
    if (square := square_in(table, len(rows), header=False if above else None)) is None:
        return False
    body = [cells[square.has_row_names :] for cells in rows[square.has_header :]]
    if not body or any(all(map(is_text, column)) for column in zip(*body, strict=True)):
        return False
    names = rows[0] if square.has_header else above or []
    if square.has_row_names and names and _folded(names[1:]) == _folded([cells[0] for cells in rows[-len(body) :]]):
        return True
    values = np.array([numbers_in(cells) for cells in body])
    is_finite = bool(np.isfinite(values).all())
    is_mirrored = is_finite and is_symmetric_or_triangular(values)
    if head_a_list(names):
        return is_mirrored and not square.has_row_names and (width > 3 or (width == 3 and not values.diagonal().any()))
    if not is_finite or (square.has_row_names and width <= 3):
        return width > 3
    return _is_matrix_by_numbers(values, is_mirrored, is_wide=width > 3, advice=advice)


def _folded(names: list[str]) -> list[str]:
    return sorted(map(str.casefold, names))


def head_a_list(names: Sequence[object]) -> bool:
    """Whether they certainly name ends, or name a series and a weight beside it."""
    if (series := named_series(names)) is None:
        return False
    return series.certain or any(names_a_weight(name) for at, name in enumerate(names) if at not in series.columns)


def _is_matrix_by_numbers(values: np.ndarray, is_mirrored: bool, is_wide: bool, advice: str) -> bool:
    size, pairs, has_diagonal = len(values), values[:, :2], bool(values.diagonal().any())
    if size == 1 or (pairs % 1).any():
        return True
    like_edges = len(set(map(frozenset, pairs))) == size and (size == 2 or bool(values[:, 2].any()))
    like_matrix = is_mirrored or not has_diagonal
    doubt = f"this {size}×{size} table could be a matrix or {size} edges; {advice}"
    if size == 2:
        is_edge_both_ways = (values > 0).all() and (values[0] == values[1, ::-1]).all() and values[0, 0] != values[0, 1]
        require(not is_edge_both_ways, doubt)
        return is_mirrored and not (like_edges and has_diagonal)
    # A wide table is a matrix by default, and a narrow one a list, so it is the other likeness that raises doubt.
    is_doubtful = like_edges and (not like_matrix if is_wide else like_matrix)
    require(not is_doubtful, doubt)
    return like_matrix or is_wide
