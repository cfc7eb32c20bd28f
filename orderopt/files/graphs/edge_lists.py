"""Edge lists, and energies that are written as one."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from orderopt.files.access import label_from_text
from orderopt.files.columns.edges import CHOOSE_COLUMNS, end_columns, named_ends, weight_among, weight_column
from orderopt.files.columns.names import column_called, is_index_name, listed
from orderopt.files.graphs.edge_headers import Sizes, names_above, starts_with_header
from orderopt.files.table import Table, count_lines, is_text, is_total, number_in, numbers_in
from orderopt.graphs.indexed import MAX_EDGES, MAX_NODES, check_size
from orderopt.graphs.terms import TermCollector, add_notes, from_energies, repeats_note
from orderopt.support.errors import InputError, require

_ATTRIBUTE = re.compile(r"""['"](\w+)['"]: (?:np\.\w+\()?([^,})]+)""")
_ARROWS = frozenset({"--", "->", "<->", "-", "–", "→"})
_NUMBER_IN_SYNTAX = re.compile(r"(?:\w+ ?= ?)?[\[({]+-?\d+[,;:]?|-?\d+(?:[\])}]+[,;:]?|[,;:])")
_SPARE_LINES = 100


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
        merged = [f"{repeats_note(len(repeated), pair)}, with the biases added" for pair in list(repeated.values())[:1]]
        return add_notes(from_energies(model), *merged, *self.notes)


def declared_vartype(table: Table) -> str | None:
    matches = (re.search(r"vartype\s*[:=]\s*(spin|binary)", comment, re.IGNORECASE) for comment in table.comments())
    return next((match[1].upper() for match in matches if match), None)


def coo_vartype(table: Table) -> str:
    if (vartype := declared_vartype(table)) is None:
        warnings.warn("the COO file has no '# vartype=BINARY' or SPIN line, and is read as SPIN", stacklevel=2)
    return vartype or "SPIN"


def read_edge_list(table: Table, header: bool | None, chosen: Sequence[object] | None, has_sizes: bool) -> EdgeList:
    """`chosen` are the columns that the user named. With `has_sizes`, the first line is known to be `nodes edges`."""
    require(table.width > 1, f"line {table.head[0][0]} holds one value, and an edge list needs two nodes on a line")
    sizes = Sizes.of(*table.head[0])
    require(sizes or not has_sizes, f"line {table.head[0][0]} should hold the numbers of nodes and edges")
    if sizes and (has_sizes or (len(table.head[0][1]) < table.width and header is not False)):
        check_size(sizes.nodes, sizes.edges)
        table.skip_row()
        has_sizes, header = True, False
    _refuse_oversize(table)
    notes: list[str] = []
    names, lines, columns = _read_columns(table, header, notes)
    source, target, weight = _roles(names, columns, chosen, notes)
    _restore_hash_labels(table, lines, columns, (source, target), notes)
    label_of = _labeller(lines, columns[source], columns[target])
    sources, targets = ([label_of[cell] for cell in columns[end]] for end in (source, target))
    weights = [None] * len(lines) if weight is None else _weights(lines, columns[weight], notes)
    edges = EdgeList(lines, sources, targets, weights, notes=notes)
    if sizes and has_sizes:
        loops = sum(u == v for u, v in zip(sources, targets, strict=True))
        edges.declared_nodes = sizes.checked(set(label_of.values()), len(lines), loops)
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


def _refuse_oversize(table: Table) -> None:
    """Before any row is kept in memory."""
    rows = count_lines(table.path, MAX_EDGES + _SPARE_LINES)
    require(rows < MAX_EDGES + _SPARE_LINES, f"it has more than {MAX_EDGES:,} edges, which is the limit")
    if 2 * rows > MAX_NODES:
        top = table.head[0][1]
        ends = named_ends(top)
        source, target = ends[:2] if ends else (1, 2) if is_index_name(top[0]) and table.width > 2 else (0, 1)
        nodes: set[str] = set()
        for _, columns in table.column_blocks():
            nodes.update(columns[source], columns[target])
            excess = len(nodes) - MAX_NODES - 2 * any(map(is_text, top))
            require(excess <= 0, f"it has more than {MAX_NODES:,} nodes, which is the limit")


def _read_columns(
    table: Table, header: bool | None, notes: list[str]
) -> tuple[list[str] | None, list[int], list[list[str]]]:
    """The names, if there are any, and the line numbers and cells of the rows below them."""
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
        return names_above(table) if header is None else None, lines, columns
    # Files that were joined repeat their header, perhaps in another letter case or sequence.
    folded = {name.casefold() for name in names}
    if any(map(is_text, names)) or any(map(is_text, columns[0][:1])):
        repeats = [row for row, cell in enumerate(columns[0]) if cell.lstrip("\ufeff").casefold() in folded]
        for row in repeats[::-1]:
            cells = [column[row].lstrip("\ufeff").casefold() for column in columns]
            if set(cells) == folded:
                is_same = cells == [name.casefold() for name in names] or len(names) == 2
                require(is_same, f"line {lines[row]} repeats the header with the columns in another sequence")
                del lines[row]
                for column in columns:
                    del column[row]
    require(lines, "it holds a header and no data")
    return names, lines, columns


def _roles(
    names: list[str] | None, columns: list[list[str]], chosen: Sequence[object] | None, notes: list[str]
) -> tuple[int, int, int | None]:
    """The columns of the two ends and of the weight."""
    width = len(columns)
    if chosen is not None:
        roles = [column_called(column, names, width) for column in chosen]
        require(len(set(roles)) == len(roles) in (2, 3), "--edge-columns takes two or three different columns")
        return roles[0], roles[1], roles[2] if len(roles) == 3 else None
    if names is None:
        if width == 3 and columns[1][0] in _ARROWS and len(set(columns[1])) == 1:
            return 0, 2, None
        is_dimacs = width == 3 and len(columns[0]) > 1 and set(columns[0]) == {"e"} and not is_text(columns[1][0])
        require(not is_dimacs, f"it looks like DIMACS without its line 'p edge NODES EDGES'; {CHOOSE_COLUMNS}")
        require(width <= 3, f"an edge list with no header has 2 or 3 columns, and this has {width}; {CHOOSE_COLUMNS}")
        return 0, 1, 2 if width == 3 else None
    source, target = end_columns(names)
    weight, remarks = weight_column(names, (source, target), lambda at: numbers_in(columns[at]), in_file=True)
    notes += remarks
    return source, target, weight


def _restore_hash_labels(
    table: Table, lines: list[int], columns: list[list[str]], ends: tuple[int, int], notes: list[str]
) -> None:
    """A line like `#d,a` among the edges is one of them if other rows show that labels may start so."""
    marks = {cell[:1] for end in ends for cell in set(columns[end])} & {"#", "%"}
    for line, text in table.comment_lines():
        is_below_header = line > (table.skipped[-1][0] if table.skipped else 0 if marks else lines[0])
        if is_below_header and re.match(r"[#%]\w", text) and len(cells := table.cells(text)) == len(columns):
            if text[0] in marks:
                lines.append(line)
                for column, cell in zip(columns, cells, strict=True):
                    column.append(cell)
            elif not any("taken for a comment" in note for note in notes):
                notes.append(f"line {line} is taken for a comment; if {cells[0]!r} is a node, put it in quotes")


def _labeller(lines: list[int], sources: list[str], targets: list[str]) -> dict[str, Hashable]:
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
            cell: int(value) for cell, value in numbers.items() if re.search(notation, cell) and abs(value) < 2**53
        }
    return labels


def _weights(lines: list[int], cells: list[str], notes: list[str]) -> Sequence[float | None]:
    weights: list[float | None] = []
    ignored: dict[str, None] = {}
    for line, cell in zip(lines, cells, strict=True):
        if cell.startswith("{"):  # networkx's attribute dictionary
            keys, values = zip(*_ATTRIBUTE.findall(cell), strict=True) if _ATTRIBUTE.search(cell) else ((), ())
            at = weight_among(keys)
            ignored.update((key, None) for position, key in enumerate(keys) if position != at)
            if at is None:
                weights.append(None)
                continue
            cell = values[at]
        weight = number_in(cell)
        if weight is None or not np.isfinite(weight):
            fault = f"{cell[:40]!r} is not a finite number" if cell else "is missing"
            raise InputError(f"line {line}: the weight {fault}; to leave the weights out, {CHOOSE_COLUMNS}")
        weights.append(weight)
    if ignored:
        notes.append(f"the edges' {listed(list(ignored))} {'is' if len(ignored) == 1 else 'are'} ignored")
    if 0 < (unweighted := weights.count(None)) < len(weights):
        notes.append(f"{unweighted:,} of the edges have no weight, and so a coupling of 0")
    return weights
