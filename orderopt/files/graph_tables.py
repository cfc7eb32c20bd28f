"""Graphs in text tables: edge lists, COO triples and coupling matrices."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable

import networkx as nx
import numpy as np

from orderopt.files.access import label_from_text
from orderopt.files.table import INDEX_NAMES, Row, Table, is_text, number_in
from orderopt.graphs import convert
from orderopt.graphs.indexed import check_size
from orderopt.support.errors import InputError, require

_MAX_MATRIX_NODES = 10_000
_ATTRIBUTE = re.compile(r"""['"](?:weight|coupling)['"]: (?:np\.\w+\()?([^,})]+)""")


def looks_like_matrix(table: Table) -> bool:
    """Wide tables are matrices. A small one is, if it is square and makes no sense as a list of edges."""
    rows = [cells for _, cells in table.head]
    if any(len(cells) != table.width for cells in rows):
        return table.width > 4
    names = rows[0][1:]
    if names and sorted(cells[0] for cells in rows[1:]) == sorted(names) and (not rows[0][0] or table.width > 3):
        return True
    if _edge_columns(rows[0]):
        return False
    if table.width > 3:
        return True
    body = rows[1:] if len(rows) == table.width + 1 else rows
    values = np.array([[number_in(cell) for cell in cells] for cells in body], float)
    if values.shape != (table.width, table.width) or not np.isfinite(values).all():
        return False
    ends = values[:, :2]
    as_edges = table.width > 1 and (ends == ends.round()).all() and len({frozenset(pair) for pair in ends}) == len(ends)
    if not convert.is_coupling_matrix(values):
        return not (ends == ends.round()).all()
    require(
        not as_edges or table.width == 2 or body is not rows,
        "this 3×3 table could be a matrix or three weighted edges; choose with --graph-format matrix or edges",
    )
    return not as_edges


def read_matrix(table: Table, header: bool | None) -> nx.Graph:
    require(table.width <= _MAX_MATRIX_NODES + 1, f"a matrix in text takes at most {_MAX_MATRIX_NODES:,} columns")
    top = table.head[0][1]
    if header is None:
        row_count = len(table.first_column())
        header = not top[0] or any(map(is_text, top[1:])) or row_count == table.width + 1
        header |= is_text(top[0]) and row_count == table.width
    names = table.skip_row() if header else None
    if header and any((number_in(name) or 0) % 1 for name in top):
        raise InputError(f"line {table.skipped[-1][0]} is neither a row of names nor a row of numbers")
    first = table.first_column()
    has_row_names = len(first) == table.width - 1 and (names is not None or any(map(is_text, first)))
    size = table.width - has_row_names
    require(
        len(first) == size,
        f"a table of {len(first):,} rows and {table.width:,} columns is neither a square matrix nor an edge list",
    )
    matrix = np.empty((size, size))
    done = 0
    for numbers, block in table.numbers(range(has_row_names, table.width)):
        finite = np.isfinite(block).all(axis=1)
        require(finite.all(), f"line {numbers[int(finite.argmin())]} holds a NaN or an infinite value")
        matrix[done : done + len(block)] = block
        done += len(block)
    if not has_row_names:
        return convert.from_matrix(matrix, names and [label_from_text(name) for name in names])
    row_names = [cells[0] for _, cells in table.rows()]
    names = names[1:] if names else row_names
    # pandas numbers the rows of a frame whose columns have names.
    if row_names != [str(row) for row in range(size)] or set(names) == set(row_names) or "0" in names:
        require(sorted(row_names) == sorted(names), "the matrix has other names on its rows than on its columns")
        row_of = {name: row for row, name in enumerate(row_names)}
        matrix = matrix[[row_of[name] for name in names]]
    return convert.from_matrix(matrix, [label_from_text(name) for name in names])


def _edge_columns(names: list[str]) -> list[int] | None:
    """The columns of the two ends, and of the weight if there is one, where the names say so."""
    source, target, weight = (
        convert.column_named(names, known)
        for known in (convert.SOURCE_NAMES, convert.TARGET_NAMES, convert.WEIGHT_NAMES)
    )
    if source is None or target is None:
        return None
    others = [
        column
        for column, name in enumerate(names)
        if column not in (source, target) and name.lower() not in INDEX_NAMES
    ]
    weight = others[0] if weight is None and len(others) == 1 else weight
    return [source, target] if weight is None else [source, target, weight]


def _is_edge_header(row: Row, below: list[Row], uses: Counter[str]) -> bool:
    number, cells = row
    others = [other for _, other in below]
    if cells[0].lower() in INDEX_NAMES and len(cells) > 2:
        return True
    if len(cells) > 2 and is_text(cells[2]) and not cells[2].startswith("{") and not is_text(others[0][2]):
        return bool(_edge_columns(cells)) or all(is_text(cell) and uses[cell] == 1 for cell in cells[:2])
    if not (is_text(cells[0]) or is_text(cells[1])):
        # Some files start with their numbers of nodes and edges.
        doubtful = len(others) > 4 and cells == [
            str(len({end for other in others for end in other})),
            str(len(others)),
        ]
    elif not (is_text(cells[0]) and is_text(cells[1])):
        # "Run 3" may be a title above numbered nodes, or an edge with one named end.
        doubtful = not any(is_text(cell) for other in others for cell in other[:2])
    elif uses[cells[0]] > 1 or uses[cells[1]] > 1:
        return False
    elif _edge_columns(cells) or not any(is_text(cell) for other in others[1:] or others for cell in other[:2]):
        return True
    else:
        # Among named nodes, a first row that is the only edge apart from all others may be a header.
        doubtful = all(uses[other[0]] > 1 or uses[other[1]] > 1 for other in others) and len(others) > 2
    require(
        not doubtful,
        f"line {number}, {' '.join(cells)!r}, could be a header or an edge; say --graph-header yes or no",
    )
    return False


def _edge_rows(table: Table, header: bool | None) -> list[tuple[int, Hashable, Hashable, float | None]]:
    require(
        table.width > 1,
        f"line {table.head[0][0]} holds one value, and an edge list needs two nodes on a line",
    )
    names = table.skip_row() if header else None
    first, row_count = table.head[0][1], len(table.first_column())
    check_size(0, row_count)
    if header is None and table.width == 3 and len(first) == 2 and first[1] == str(row_count - 1):
        table.skip_row()  # "nodes edges", as in the Gset and Ising benchmark files
    rows = list(table.rows())
    uses = Counter(cell for _, cells in rows for cell in cells[:2])
    while (
        header is None and len(rows) > 1 and not _edge_columns(names or []) and _is_edge_header(rows[0], rows[1:], uses)
    ):
        names, rows = table.skip_row(), rows[1:]
    columns = (names and _edge_columns(names)) or list(
        range(bool(names and names[0].lower() in INDEX_NAMES), table.width)
    )
    require(
        len(columns) in (2, 3),
        f"an edge list has 2 or 3 columns, or names them source, target and weight; this has {table.width}",
    )
    label_of = _labeller({cells[column] for _, cells in rows for column in columns[:2]})
    edges = []
    for number, cells in rows:
        u, v, *weight = (cells[column] for column in columns)
        require(u and v, f"line {number} has an empty cell where a node should be")
        edges.append((number, label_of[u], label_of[v], _weight_in(weight[0], number) if weight else None))
    return edges


def _labeller(cells: set[str]) -> dict[str, Hashable]:
    """NumPy and spreadsheets write whole numbers as 1.0 or 1.000e+00, which are taken as integers."""
    numbers = {cell: number_in(cell) for cell in cells if re.search(r"\d[.,]\d", cell)}
    fractions = [cell for cell, value in numbers.items() if value is not None and value % 1]
    if fractions and not any(map(is_text, cells)):
        raise InputError(f"{min(fractions)!r} is no name for a node; if this is a matrix, it is not square")
    return {
        cell: label_from_text(cell) if (value := numbers.get(cell)) is None or fractions else int(value)
        for cell in cells
    }


def _weight_in(cell: str, number: int) -> float | None:
    if cell.startswith("{"):  # networkx's attribute dictionary
        if not (match := _ATTRIBUTE.search(cell)):
            return None
        cell = match[1]
    weight = number_in(cell)
    require(
        weight is not None and np.isfinite(weight),
        f"line {number}: the weight {cell[:40]!r} is not a finite number",
    )
    return weight


def read_edges(table: Table, header: bool | None) -> nx.Graph:
    graph: nx.Graph = nx.Graph()
    for number, u, v, weight in _edge_rows(table, header):
        try:
            convert.add_term(graph, u, v, weight)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
    return graph


def declared_vartype(table: Table) -> str | None:
    matches = (re.search(r"vartype\s*[:=]\s*(spin|binary)", comment, re.IGNORECASE) for comment in table.comments())
    return next((match[1].upper() for match in matches if match), None)


def read_coo(table: Table, header: bool | None) -> nx.Graph:
    """dimod's own reader silently skips a line like `0 1 1e-05`, so the triples are read here."""
    import dimod

    if (vartype := declared_vartype(table)) is None:
        warnings.warn("the COO file has no '# vartype=BINARY' or SPIN line, and is read as SPIN", stacklevel=2)
    model = dimod.BinaryQuadraticModel(vartype or "SPIN")
    for number, u, v, bias in _edge_rows(table, header):
        require(bias is not None, f"line {number} is not 'i j value'")
        if u == v:
            model.add_linear(u, bias)
        else:
            model.add_quadratic(u, v, bias)
    return convert.as_graph(model)
