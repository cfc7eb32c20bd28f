"""Matrices in text."""

from collections.abc import Hashable, Iterator

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.core.graph import index_nodes
from orderopt.files.access import label_from_text
from orderopt.files.columns.edges import CHOOSE_COLUMNS
from orderopt.files.columns.matrices import square_in
from orderopt.files.graphs.choices import Choices
from orderopt.files.objects.matrices import stack_rows
from orderopt.files.objects.terms import add_notes
from orderopt.files.table import Table, is_text, number_in
from orderopt.support.errors import InputError, require

_MAX_COLUMNS = 10_000
"""A stated limit, not tuned: a wider matrix is over 10⁸ cells of text, and belongs in a sparse format."""
_RESIDUE = 1e-6
"""Of the strongest coupling. A judgement, which only decides whether the report gives advice."""


def read_matrix(table: Table, header: bool | None) -> tuple[sparse.csr_array, list[Hashable] | None]:
    """The entries, and their labels if they have any."""
    require(table.width <= _MAX_COLUMNS + 1, f"a matrix in text takes at most {_MAX_COLUMNS:,} columns")
    if (square := square_in(table, rows := table.count_rows(), header)) is None:
        raise InputError(f"its {rows:,} rows and {table.width:,} columns are not a square; for edges, {CHOOSE_COLUMNS}")
    line, names = table.head[0].line, table.skip_row() if square.has_header else None
    if names and (len(names) != table.width or any((number_in(name) or 0) % 1 for name in names)):
        raise InputError(f"line {line} is neither a row of names nor a row of numbers")
    matrix = stack_rows(_finite_blocks(table, first_column=int(square.has_row_names)))
    if square.has_row_names:
        row_names, short = [cells[0] for _, cells in table.rows()], table.short_header()
        is_from_r = short and (sorted(short) == sorted(row_names) or table.is_quoted(table.head[0]))
        names = names[1:] if names else short if short and is_from_r else row_names
        if not _only_count_rows(row_names, names):
            columns = index_nodes(names, row_names, "the matrix has other names on its rows: its header")
            matrix, names = matrix[columns], [row_names[row] for row in columns]
    return matrix, [label_from_text(name) for name in names] if names else None


def with_residue_note(graph: nx.Graph, choices: Choices) -> nx.Graph:
    """A learned matrix, in any format, may hold values like 10⁻¹⁰ where it means 0, and so be a complete graph."""
    strengths = np.abs(np.fromiter((coupling for *_, coupling in graph.edges(data="coupling")), float))
    weak = np.count_nonzero(strengths <= (limit := _RESIDUE * strengths.max(initial=0)))
    note = f"{weak:,} of the edges are no stronger than {limit:.2g}; --threshold would drop them"
    return add_notes(graph, note) if weak and choices.threshold is None else graph


def _finite_blocks(table: Table, first_column: int) -> Iterator[np.ndarray]:
    for numbers, block in table.numbers(range(first_column, table.width)):
        finite = np.isfinite(block).all(axis=1)
        require(finite.all(), f"line {numbers[int(finite.argmin())]} has a missing or infinite value")
        yield block


def _only_count_rows(row_names: list[str], names: list[str]) -> bool:
    """pandas numbers from 0, and R from 1, the rows of a frame whose columns have names."""
    counts = any(row_names == [str(row) for row in range(base, base + len(names))] for base in (0, 1))
    return counts and row_names[0] not in names and (row_names[0] == "0" or all(map(is_text, names)))
