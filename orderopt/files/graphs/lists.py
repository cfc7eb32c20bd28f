"""The cells of a list of edges or terms, and the labels and weights in them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from orderopt.core.graph import MAX_EDGES, MAX_NODES, check_size
from orderopt.files.access import label_from_text
from orderopt.files.columns import edges
from orderopt.files.columns.names import are_ignored, is_index_name
from orderopt.files.columns.series import named_series
from orderopt.files.objects.term_lists import BLANK, Coded, TermList
from orderopt.files.table import Row, Table, count_lines, is_text, is_total, number_in, numbers_in
from orderopt.support.errors import InputError, require

_ATTRIBUTE = re.compile(r"""['"](\w+)['"]: (?:np\.\w+\()?([^,})]+)""")
"""One entry of the dictionary that networkx writes after an edge."""
_NUMBER_IN_SYNTAX = re.compile(r"(?:\w+ ?= ?)?[\[({]+-?\d+[,;:]?|-?\d+(?:[\])}]+[,;:]?|[,;:])")
"""What is left of a number when a program's list, such as `edges = [(1, 2),`, is split into cells."""
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}(?:[.,]000|\s\d{3})")
_BLANKS = {"", "-", "nan", "NaN", "na", "NA", "n/a", "N/A", "#N/A", "<NA>", "null", "NULL", "none", "None", "missing"}
"""How writers fill the cells that a short term leaves over. `Na` may be a spin."""
_SPARE_LINES = 100
"""Titles and headers that a count of lines cannot tell from edges. A generous guess, not tuned."""
_EXACT_INTEGERS = 2**53
"""Below this, a float holds every whole number."""


@dataclass
class Listing:
    lines: np.ndarray
    cells: np.ndarray
    """(rows, columns) text."""
    names: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, table: Table, header: bool | None) -> "Listing":
        """Titles and headers are taken out of `table` too."""
        require(table.width > 1, f"line {table.head[0].line} holds one value, and an edge needs two nodes on a line")
        listing = cls(*_within_limits(table, header))
        # A title may be as wide as the header below it.
        while header or (header is None and edges.is_header(listing.cells, listing.lines[0], bool(table.separator))):
            listing = cls(listing.lines[1:], listing.cells[1:], names=listing.cells[0].tolist())
            table.skip_row()
            if header or edges.names_ends(listing.names or ()):
                break
        if listing.names:
            listing._drop_repeats_of(listing.names)
        elif header is None:
            listing.names = edges.names_above(table)
            listing._note_lone_first_edge(table)
        listing._restore_marked_labels(table)
        return listing

    def _note_lone_first_edge(self, table: Table) -> None:
        """It may be a header with names that the rules do not know, or pandas' 0 and 1."""
        ends = self.cells[0, :2].tolist()
        may_be_names = all(map(is_text, ends)) or (table.separator and ends == ["0", "1"])
        if may_be_names and not self.names and len(self.lines) > 2 and set(ends).isdisjoint(self.cells[1:, :2].flat):
            advice = "if it is a header, say --graph-header yes"
            self.notes.append(f"line {self.lines[0]} is read as the edge {ends[0]}–{ends[1]}; {advice}")

    def _drop_repeats_of(self, names: list[str]) -> None:
        """Joined files repeat their header, perhaps in another letter case."""
        if not any(map(is_text, [*names, self.cells[0, 0]])):
            return
        header = list(map(_folded, names))
        if not (firsts := {cell for cell in set(self.cells[:, 0]) if _folded(cell) in header}):
            return
        repeats = []
        for row in [row for row, cell in enumerate(self.cells[:, 0]) if cell in firsts]:
            if set(cells := list(map(_folded, self.cells[row]))) == set(header):
                is_same = cells == header or len(names) == 2
                require(is_same, f"line {self.lines[row]} repeats the header with the columns in another sequence")
                repeats.append(row)
        self.lines, self.cells = np.delete(self.lines, repeats), np.delete(self.cells, repeats, axis=0)
        require(len(self.lines), "it holds a header and no data")

    def _restore_marked_labels(self, table: Table) -> None:
        """A line like `#d,a` is an edge if other rows show that labels may start so."""
        start = table.skipped[-1].line if table.skipped else 0
        comments = (Row(at, table.cells(text)) for at, text in table.comment_lines() if re.match(r"[#%]\w", text))
        rows = [row for row in comments if row.line > start and len(row.cells) == table.width]
        marks = {cell[:1] for cell in self.cells.flat} if rows else set()
        if left_out := [row for row in rows if row.cells[0][0] not in marks and row.line > self.lines[0]]:
            line, cells = left_out[0]
            self.notes.append(f"line {line} is taken for a comment; if {cells[0]!r} is a node, put it in quotes")
        if restored := [row for row in rows if row.cells[0][0] in marks]:
            self.lines = np.append(self.lines, [row.line for row in restored])
            self.cells = np.vstack([self.cells, np.array([row.cells for row in restored], object)])

    def roles(self, chosen: Sequence[object] | None, are_terms: bool = False) -> edges.Roles:
        if chosen is not None:
            return edges.chosen_roles(chosen, self.names, self.cells.shape[1], are_terms)
        if self.names is None:
            return edges.roles_by_place(self.cells)
        return edges.roles_by_name(self.names, cache(lambda at: _floats(self.cells[:, at])), in_file=True)

    def terms(self, roles: edges.Roles, has_blanks: bool = False) -> TermList:
        cells = self.cells[:, roles.ends]
        if has_blanks:
            is_filled = np.array([cell not in _BLANKS for cell in cells.flat]).reshape(cells.shape)
            filled, labels = _labels_in(cells[is_filled][:, None], self.lines[is_filled.nonzero()[0]], self.notes)
            codes = np.full(cells.shape, BLANK)
            codes[is_filled] = filled.ravel()
        else:
            codes, labels = _labels_in(cells, self.lines, self.notes)
        return TermList(codes, labels, self._weights(roles.weight), self.lines, roles.notes + self.notes)

    def _weights(self, column: int | None) -> np.ndarray:
        """NaN for a row whose dictionary of attributes has no weight."""
        if column is None:
            return np.full(len(self.lines), np.nan)
        cells, is_given = self.cells[:, column].copy(), np.ones(len(self.lines), bool)
        if cells[0].startswith("{"):
            ignored: dict[str, None] = {}
            for row, cell in enumerate(cells):
                attributes = dict(_ATTRIBUTE.findall(cell))
                at = edges.weight_among(list(attributes))
                is_given[row] = at is not None or not cell.startswith("{")
                cells[row] = cell if at is None else attributes.pop(list(attributes)[at])
                ignored |= dict.fromkeys(attributes)
            self.notes += [f"the edges' {are_ignored(list(ignored))}"] if ignored else []
        values = _floats(cells)
        for row in np.flatnonzero(is_given & ~np.isfinite(values))[:1]:
            fault = f"{cells[row][:40]!r} is not a finite number" if cells[row] else "is missing"
            advice = f"to leave the weights out, {edges.CHOOSE_COLUMNS}"
            raise InputError(f"line {self.lines[row]}: the weight {fault}; {advice}")
        return np.where(is_given, values, np.nan)


def _within_limits(table: Table, header: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """The lines and the cells. Every row counts as an edge, even a repeat or a field."""
    top = table.head[0].cells
    has_names = header or any(map(is_text, top)) or top[:2] in (["0", "1"], ["", "0"])
    most_rows = MAX_EDGES + (_SPARE_LINES if has_names else len(table.skipped))
    rows = count_lines(table.path, enough=most_rows + 1)
    require(rows <= most_rows, f"it has more than {MAX_EDGES:,} edges, which is the limit")
    series = named_series(top)
    ends = series.columns[:2] if series else [1, 2] if is_index_name(top[0]) and table.width > 2 else [0, 1]
    nodes: dict[str, str] = {}
    blocks = []
    for lines, cells in table.blocks():
        # All cells of a node become one string, which saves most of the memory.
        for end in ends:
            cells[:, end] = list(map(nodes.setdefault, column := cells[:, end].tolist(), column))
        require(len(nodes) <= MAX_NODES + 2 * has_names, f"it has more than {MAX_NODES:,} nodes, which is the limit")
        blocks.append((lines, cells))
    return np.concatenate([lines for lines, _ in blocks]), np.concatenate([cells for _, cells in blocks])


def _folded(cell: str) -> str:
    return cell.lstrip("\ufeff").casefold()


def _floats(cells: np.ndarray) -> np.ndarray:
    with suppress(ValueError):
        return cells.astype(float)
    return numbers_in(cells)


def _labels_in(cells: np.ndarray, lines: np.ndarray, notes: list[str]) -> Coded:
    """The labels of the (rows, ends) `cells`. NumPy writes whole numbers as 1.0 or 1e+00: they are integers."""
    codes, distinct = Coded.of(cells.flat, cells.shape[1])
    labels = {cell: label_from_text(cell) for cell in distinct}
    texts = {cell: number_in(cell) for cell, label in labels.items() if isinstance(label, str)}
    numbers = {cell: value for cell, value in texts.items() if value is not None and re.search(r"\d", cell)}
    has_names = None in texts.values()
    for cell, value in sorted(texts.items()):
        if not cell or (value is not None and np.isnan(value) and not has_names):
            fault = "a node is missing"
        elif (value is None and _NUMBER_IN_SYNTAX.fullmatch(cell)) or (numbers.get(cell, 0) % 1 and not has_names):
            fault = f"{cell!r} is no name for a node; write one edge a line, as in '1 2', or a square matrix"
        elif is_total(cell) and len(texts) == 1 and cell not in cells[:-1]:
            fault = f"a row of totals, {cell!r}, is no edge; remove it"
        elif _GROUPED_DIGITS.fullmatch(cell) and len(texts) < len(labels):
            fault = f"the node {cell!r} is ambiguous; write whole numbers, ungrouped"
        else:
            continue
        raise InputError(f"line {lines[(cells == cell).any(axis=1).argmax()]}: {fault}")
    # An accent may be a character of its own or part of its letter.
    labels |= {cell: same for cell in texts if (same := unicodedata.normalize("NFC", cell)) != cell and same in texts}
    if not any(value % 1 for value in numbers.values() if np.isfinite(value)):
        # "007" is a name, and among names so is "2E1". Full-width digits are not.
        notation = r"\d[.,]\d|[eE][-+]|[０-９]" if has_names else r"[-+−.,eE０-９]"
        written = {cell: value for cell, value in numbers.items() if re.search(notation, cell)}
        labels |= {cell: int(value) for cell, value in written.items() if abs(value) < _EXACT_INTEGERS}
    alike: dict[str, str] = {}
    for label in sorted({label for label in labels.values() if isinstance(label, str) and len(label) > 1}):
        if (other := alike.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)) != label:
            notes.append(f"labels that look alike, such as {other!r} and {label!r}, are read as different nodes")
            break
    merged = Coded.of(labels.values(), width=1)
    check_size(len(merged.labels), len(cells))
    return Coded(merged.codes[codes, 0], merged.labels)
