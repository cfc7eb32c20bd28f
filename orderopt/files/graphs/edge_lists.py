"""Edge lists, and energies that are written as one."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.files.access import label_from_text
from orderopt.files.columns.edge_headers import names_above, repeated_headers, starts_with_header
from orderopt.files.columns.edges import (
    CHOOSE_COLUMNS,
    edge_columns,
    likely_ends,
    named_ends,
    weight_among,
)
from orderopt.files.columns.names import are_ignored
from orderopt.files.graphs.sizes import Sizes
from orderopt.files.table import Table, count_lines, is_text, is_total, number_in
from orderopt.graphs.indexed import MAX_EDGES, MAX_NODES, check_size
from orderopt.graphs.terms import TermCollector, add_notes, from_energies, repeats_note
from orderopt.support.errors import InputError, require

_ATTRIBUTE = re.compile(r"""['"](\w+)['"]: (?:np\.\w+\()?([^,})]+)""")
"""One entry of the dictionary that networkx writes after an edge."""
_NUMBER_IN_SYNTAX = re.compile(r"(?:\w+ ?= ?)?[\[({]+-?\d+[,;:]?|-?\d+(?:[\])}]+[,;:]?|[,;:])")
"""What is left of a number when a program's list, such as `edges = [(1, 2),`, is split into cells."""
_SPARE_LINES = 100
"""Titles and headers that a count of lines cannot tell from edges. A generous guess, not tuned."""
_EXACT_INTEGERS = 2**53
"""Below this, a float holds every whole number."""


class _Cells(NamedTuple):
    """The text of an edge list."""

    names: list[str] | None
    lines: list[int]
    """The line number of each row."""
    columns: list[list[str]]


@dataclass
class EdgeList:
    lines: list[int]
    sources: list[Hashable]
    targets: list[Hashable]
    weights: Sequence[float | None]
    declared_nodes: Collection[Hashable] = ()
    notes: list[str] = field(default_factory=list)

    def graph(self, repeats: str | None) -> nx.Graph:
        terms = TermCollector(repeats)
        for line, u, v, weight in zip(self.lines, self.sources, self.targets, self.weights, strict=True):
            try:
                terms.add(u, v, weight)
            except InputError as error:
                raise InputError(f"line {line}: {error}") from error
        graph = terms.graph()
        graph.add_nodes_from(self.declared_nodes)
        return add_notes(graph, *self.notes)

    def energy_graph(self, vartype: str) -> nx.Graph:
        """Each row is a term of an energy, so repeats add up."""
        import dimod

        model, repeated = dimod.BinaryQuadraticModel(vartype), {}
        seen: set[frozenset[Hashable]] = set()
        for line, u, v, bias in zip(self.lines, self.sources, self.targets, self.weights, strict=True):
            require(bias is not None, f"line {line} is not 'i j value'")
            if u == v:
                model.add_linear(u, bias)
            else:
                model.add_quadratic(u, v, bias)
            if (pair := frozenset((u, v))) in seen:
                repeated[pair] = u, v
            seen.add(pair)
        model.add_linear_from((node, 0) for node in self.declared_nodes)
        graph = from_energies(model)
        if repeated:
            example = next(iter(repeated.values()))
            add_notes(graph, f"{repeats_note(len(repeated), example)}, with the biases added")
        return add_notes(graph, *self.notes)


def declared_vartype(table: Table) -> str | None:
    matches = (re.search(r"vartype\s*[:=]\s*(spin|binary)", comment, re.IGNORECASE) for comment in table.comments())
    return next((match[1].upper() for match in matches if match), None)


def read_edge_list(table: Table, header: bool | None, chosen: Sequence[object] | None, has_sizes: bool) -> EdgeList:
    """`chosen` are the columns that the user named. With `has_sizes`, the first line is known to be `nodes edges`."""
    require(table.width > 1, f"line {table.head[0].line} holds one value, and an edge list needs two nodes on a line")
    first = table.head[0]
    sizes = Sizes.of(first.line, first.cells)
    require(sizes or not has_sizes, f"line {table.head[0].line} should hold the numbers of nodes and edges")
    if sizes and (has_sizes or (len(table.head[0].cells) < table.width and header is not False)):
        check_size(sizes.nodes, sizes.edges)
        table.skip_row()
        has_sizes, header = True, False
    _refuse_oversize(table, header)
    notes: list[str] = []
    names, lines, columns = _read_columns(table, header, notes)
    source, target, weight = edge_columns(names, columns, chosen, notes)
    _restore_hash_labels(table, lines, columns, (source, target), notes)
    label_of = labels_of_cells(lines, columns[source], columns[target])
    nodes = set(label_of.values())
    check_size(len(nodes), len(lines))
    sources, targets = ([label_of[cell] for cell in columns[end]] for end in (source, target))
    weights = [None] * len(lines) if weight is None else _weights(lines, columns[weight], notes)
    edges = EdgeList(lines, sources, targets, weights, notes=notes)
    if sizes and has_sizes:
        loops = sum(u == v for u, v in zip(sources, targets, strict=True))
        edges.declared_nodes = sizes.checked(nodes, len(lines), loops)
    elif sizes and header is not False:
        _settle_sizes(edges, sizes, header)
    return edges


def _settle_sizes(edges: EdgeList, sizes: Sizes, header: bool | None) -> None:
    """A first line as wide as the edges is taken for their sizes only at the user's word."""
    below = slice(0 if header else 1, None)
    if sizes.edges == len(edges.lines[below]) > 0 and sizes.nodes <= MAX_NODES:
        nodes = sizes.all_nodes({*edges.sources[below], *edges.targets[below]})
        require(
            header or nodes is None,
            f"line {sizes.line} could be an edge, or declare {sizes.nodes:,} nodes and {sizes.edges:,} edges; "
            "say --graph-header yes for sizes, or no for an edge",
        )
        edges.declared_nodes = nodes or ()


def _refuse_oversize(table: Table, header: bool | None) -> None:
    """Before any row is kept in memory. Every row counts as an edge, even a repeat or a field."""
    top = table.head[0].cells
    has_text = any(map(is_text, top))
    may_have_header = header or has_text or top[:2] in (["0", "1"], ["", "0"])
    most_rows = MAX_EDGES + (_SPARE_LINES if may_have_header else len(table.skipped))
    rows = count_lines(table.path, enough=most_rows + 1)
    require(rows <= most_rows, f"it has more than {MAX_EDGES:,} edges, which is the limit")
    if 2 * rows > MAX_NODES:
        source, target = likely_ends(top, table.width)
        most_cells = MAX_NODES + (2 if has_text else 0)  # the names of the two ends are no nodes
        cells: set[str] = set()
        for _, columns in table.column_blocks():
            cells.update(columns[source], columns[target])
            require(len(cells) <= most_cells, f"it has more than {MAX_NODES:,} nodes, which is the limit")


def _read_columns(table: Table, header: bool | None, notes: list[str]) -> _Cells:
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in range(table.width)]
    for numbers, block in table.column_blocks():
        lines += numbers
        for column, cells in zip(columns, block, strict=True):
            column += cells
    names: list[str] | None = None
    # A title may be as wide as the header below it.
    while (header and names is None) or (header is None and starts_with_header(table, columns, notes)):
        table.skip_row()
        lines.pop(0)
        names = [column.pop(0) for column in columns]
        if (ends := named_ends(names)) and ends.certain:
            break
    if names is None:
        return _Cells(names_above(table) if header is None else None, lines, columns)
    for row in repeated_headers(names, lines, columns):
        del lines[row]
        for column in columns:
            del column[row]
    require(lines, "it holds a header and no data")
    return _Cells(names, lines, columns)


def _restore_hash_labels(
    table: Table, lines: list[int], columns: list[list[str]], ends: tuple[int, int], notes: list[str]
) -> None:
    """A line like `#d,a` among the edges is one of them if other rows show that labels may start so."""
    marks = {cell[:1] for end in ends for cell in set(columns[end])} & {"#", "%"}
    last_line_above = 0 if marks else lines[0]
    if table.skipped:
        last_line_above = table.skipped[-1].line
    for line, text in table.comment_lines():
        if line > last_line_above and re.match(r"[#%]\w", text) and len(cells := table.cells(text)) == len(columns):
            if text[0] in marks:
                lines.append(line)
                for column, cell in zip(columns, cells, strict=True):
                    column.append(cell)
            elif not any("taken for a comment" in note for note in notes):
                notes.append(f"line {line} is taken for a comment; if {cells[0]!r} is a node, put it in quotes")


def labels_of_cells(lines: list[int], sources: list[str], targets: list[str]) -> dict[str, Hashable]:
    """The label for each cell. NumPy and spreadsheets write whole numbers as 1.0 or 1E+00, which are integers."""
    labels = {cell: label_from_text(cell) for cell in {*sources, *targets}}
    texts = {cell: number_in(cell) for cell, label in labels.items() if isinstance(label, str)}

    def refuse(cell: str, fault: str) -> InputError:
        row = min(ends.index(cell) for ends in (sources, targets) if cell in ends)
        return InputError(f"line {lines[row]}: {fault}")

    numbers = {cell: value for cell, value in texts.items() if value is not None and re.search(r"\d", cell)}
    has_names = any(value is None for value in texts.values())
    for cell in sorted(texts):
        value = texts[cell]
        if not cell or (value is not None and np.isnan(value) and not has_names):
            raise refuse(cell, "a node is missing")
        if value is None and _NUMBER_IN_SYNTAX.fullmatch(cell):
            raise refuse(cell, f"{cell!r} is no name for a node; write one edge a line, as in '1 2'")
        if is_total(cell) and len(texts) == 1 and cell == sources[-1] and sources.count(cell) == 1:
            raise refuse(cell, f"a row of totals, {cell!r}, is no edge; remove it")
        if cell in numbers and not has_names and numbers[cell] % 1:
            raise refuse(
                cell, f"{cell!r} is no name for a node; if this is a matrix, it is not square. If not, {CHOOSE_COLUMNS}"
            )
        if re.fullmatch(r"[1-9]\d{0,2}(?:[.,]000|\s\d{3})", cell) and len(texts) < len(labels):
            raise refuse(cell, f"the node {cell!r} is ambiguous; write whole numbers, ungrouped")
    # An accent may be a character of its own or part of its letter.
    labels |= {cell: same for cell in texts if (same := unicodedata.normalize("NFC", cell)) != cell and same in texts}
    if not any(value % 1 for value in numbers.values() if np.isfinite(value)):
        # "007" is a name, and among names so is "2E1".
        notation = r"\d[.,]\d|[eE][-+]" if has_names else r"[-+−.,]|[eE]"
        labels |= {
            cell: int(value)
            for cell, value in numbers.items()
            if re.search(notation, cell) and abs(value) < _EXACT_INTEGERS
        }
    return labels


def _weights(lines: list[int], cells: list[str], notes: list[str]) -> Sequence[float | None]:
    weights: list[float | None] = []
    ignored: dict[str, None] = {}
    for line, cell in zip(lines, cells, strict=True):
        if cell.startswith("{"):  # networkx's attribute dictionary
            attributes = _ATTRIBUTE.findall(cell)
            keys = [key for key, _ in attributes]
            at = weight_among(keys)
            ignored.update((key, None) for position, key in enumerate(keys) if position != at)
            if at is None:
                weights.append(None)
                continue
            _, cell = attributes[at]
        weight = number_in(cell)
        if weight is None or not np.isfinite(weight):
            fault = f"{cell[:40]!r} is not a finite number" if cell else "is missing"
            raise InputError(f"line {line}: the weight {fault}; to leave the weights out, {CHOOSE_COLUMNS}")
        weights.append(weight)
    if ignored:
        notes.append(f"the edges' {are_ignored(list(ignored))}")
    if 0 < (unweighted := weights.count(None)) < len(weights):
        notes.append(f"{unweighted:,} of the edges have no weight, and so a coupling of 0")
    return weights
