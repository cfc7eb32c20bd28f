"""Text tables of terms, such as `i,j,k,J`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.files.columns.edges import weight_among
from orderopt.files.columns.names import column_called, ignored_columns, is_bookkeeping, is_index_name
from orderopt.files.columns.terms import TermColumns, named_series, term_columns
from orderopt.files.graphs.edge_lists import labels_of_cells
from orderopt.files.table import Row, Table, count_lines, is_text, number_in, numbers_in
from orderopt.graphs.indexed import MAX_EDGES
from orderopt.graphs.spin_terms import TermRow, gap_notes, graph_of_terms
from orderopt.graphs.terms import add_notes
from orderopt.support.errors import InputError, require

_BLANKS = frozenset({"", "-", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "missing"})
"""How writers fill the cells that a short term leaves over."""


class TermTable(NamedTuple):
    graph: nx.Graph
    remarks: str


def terms_if_it_is(path: Path, repeats: str | None) -> TermTable | None:
    """A table is one of terms if its header names three or more spins, and a coupling."""
    table = Table(path, ragged=True)
    if (names := _take_series_header(table)) is None or _names_its_rows(table, names):
        return None
    head = [cells + [""] * len(names) for _, cells in table.head]
    roles = term_columns(names, cache(lambda at: numbers_in([cells[at] for cells in head])), in_file=True)
    if roles is None:
        return None
    return TermTable(_named_terms(table, names, roles, repeats), table.remarks())


def read_terms(path: Path, header: bool | None, chosen: Sequence[object] | None, repeats: str | None) -> TermTable:
    """At the user's word. With no header, each row is its spins and then its coupling."""
    table = Table(path, ragged=True)
    names = None if header is False else _take_series_header(table)
    if names is None and (header or (header is None and all(map(is_text, table.head[0].cells[-1:])))):
        names = table.take_header()
    if names is None and chosen is None:
        rows = _rows(table)
        graph = _graph([(line, cells[:-1], cells[-1]) for line, cells in rows], repeats)
        return TermTable(graph, table.remarks())
    width = len(names) if names else max(len(cells) for _, cells in table.head)
    if chosen is None:
        assert names is not None
        roles = _roles_by_name(names)
    else:
        columns = [column_called(column, names, width) for column in chosen]
        require(len(set(columns)) == len(columns) > 1, "--edge-columns takes the spins and then the coupling")
        roles = TermColumns(columns[:-1], columns[-1], notes=[])
    return TermTable(_named_terms(table, names or [""] * width, roles, repeats), table.remarks())


def _roles_by_name(names: list[str]) -> TermColumns:
    """The spins are a series, or else all but the bookkeeping. The coupling is known by name, or else is the last."""
    series = named_series(names)
    others = [at for at, name in enumerate(names) if not (series and at in series.columns) and not is_bookkeeping(name)]
    # From the right, so that in `i,j,J` it is the capital.
    named = weight_among([names[at] for at in reversed(others)])
    weight = others.pop(-1 - (named or 0)) if others else None
    spins = series.columns if series else others
    ignored = [name for at, name in enumerate(names) if at not in (*spins, weight) and not is_index_name(name)]
    return TermColumns(spins, weight, [ignored_columns(ignored)] if ignored else [])


def _take_series_header(table: Table) -> list[str] | None:
    """It may stand below titles, or in a comment as NumPy writes it. Below a row of data it is data too."""
    for above, (_, cells) in enumerate(table.head[:-1]):
        if sum(map(is_text, cells)) >= len(cells) - 1 and named_series(cells):
            for _ in range(above):
                table.skip_row()
            names = table.take_header()
            # R puts no name above the names of its rows.
            return ["", *names] if all(len(cells) == len(names) + 1 for _, cells in table.head) else names
        if len(cells) > 1 and number_in(cells[-1]) is not None and len(cells) == len(table.head[-1].cells):
            break
    for comment in table.comments()[-1:]:
        names = table.cells(comment)
        if len(names) == 1:
            names = comment.replace(",", " ").split()
        if named_series(names) and len(names) == max(len(cells) for _, cells in table.head):
            return names
    return None


def _names_its_rows(table: Table, names: list[str]) -> bool:
    """As a matrix does."""
    return {cells[0] for _, cells in table.head} <= set(names)


def _rows(table: Table) -> list[Row]:
    lines = count_lines(table.path, enough=MAX_EDGES + len(table.skipped) + 1)
    require(lines <= MAX_EDGES + len(table.skipped), f"it has more than {MAX_EDGES:,} terms, which is the limit")
    return [Row(line, cells) for line, cells in table.rows()]


def _named_terms(table: Table, names: list[str], roles: TermColumns, repeats: str | None) -> nx.Graph:
    terms: list[tuple[int, list[str], str | None]] = []
    for line, cells in _rows(table):
        require(len(cells) <= len(names), f"line {line} has {len(cells)} values, but there are {len(names)} columns")
        cells += [""] * (len(names) - len(cells))
        terms.append((line, [cells[at] for at in roles.spins], None if roles.weight is None else cells[roles.weight]))
    return add_notes(_graph(terms, repeats), *roles.notes)


def _graph(terms: Sequence[tuple[int, list[str], str | None]], repeats: str | None) -> nx.Graph:
    """From each row's line, the cells of its spins and the cell of its coupling."""
    couplings = [None if cell is None else _coupling(line, cell) for line, _, cell in terms]
    spins = [[cell for cell in cells if cell.lower() not in _BLANKS] for _, cells, _ in terms]
    lines = [line for (line, _, _), cells in zip(terms, spins, strict=True) for _ in cells]
    column = [cell for cells in spins for cell in cells]
    label_of = labels_of_cells(lines, column, column)
    rows = [
        TermRow(f"line {line}", tuple(label_of[cell] for cell in cells), coupling)
        for (line, _, _), cells, coupling in zip(terms, spins, couplings, strict=True)
    ]
    gaps = gap_notes((f"line {line}", [cell.lower() not in _BLANKS for cell in cells]) for line, cells, _ in terms)
    return add_notes(graph_of_terms(rows, repeats), *gaps)


def _coupling(line: int, cell: str) -> float:
    require(cell, f"line {line}: the coupling is missing; a short term leaves blank cells, as in '1,2,,0.5'")
    coupling = number_in(cell)
    if coupling is None or not np.isfinite(coupling):
        raise InputError(f"line {line}: the coupling {cell[:40]!r} is not a finite number")
    return coupling
