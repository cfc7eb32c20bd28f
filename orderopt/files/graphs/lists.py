"""The cells of a list of edges or terms in text, and the header, labels and weights in them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from orderopt.core.graph import MAX_EDGES, MAX_NODES, check_size
from orderopt.files.cells import is_text, label_from_text, number_in, numbers_in, refuse_grouped_digits
from orderopt.files.columns.names import are_ignored
from orderopt.files.graphs import edges
from orderopt.files.graphs.headers import is_header, is_title, names_above, repeats_of
from orderopt.files.objects.term_lists import Coded, TermList
from orderopt.files.table import TextTable, count_lines
from orderopt.support.errors import InputError, require

_ATTRIBUTE = re.compile(r"""['"](\w+)['"]: (?:np\.\w+\()?([^,})]+)""")
"""One entry of the dictionary that networkx writes after an edge."""
_DAMAGED_NUMBER = re.compile(r"(?:\w+ ?= ?)?[\[({]+-?\d+[,;:]?|-?\d+[\])},;:]+|[1-9]\d{0,2}(?:[.,]000|\s\d{3})")
"""A piece of a program's list, such as `[(1,`, or a number with grouped digits."""
_ARROWS = "--", "->", "<->", "-", "–", "→"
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
    def read(cls, table: TextTable, header: bool | None, chosen: Sequence[object] | None = None) -> "Listing":
        """Titles and headers are taken out of `table` too."""
        require(table.width > 1, f"line {table.head[0].line} holds one value, and an edge needs two nodes on a line")
        lines, cells = _within_limits(table)
        if header is not False and is_title(cells):
            table.skip_row()
            lines, cells = lines[1:], cells[1:]
        if header or (header is None and is_header(cells, lines[0], chosen, bool(table.separator))):
            table.skip_row()
            repeats = repeats_of(cells, lines)
            listing = cls(np.delete(lines, repeats), np.delete(cells, repeats, axis=0), cells[0].tolist())
            require(len(listing.lines), "it holds a header and no data")
        else:
            listing = cls(lines, cells, names_above(table) if header is None else None)
        # `#2,4` is an edge that was commented out, but `#d,a` may be one between hashtags.
        for line, text in table.comment_lines():
            if line > lines[0] and re.match(r"[#%]\w", text) and len(row := table.cells(text)) == table.width:
                advice = f"line {line} is taken for a comment; if {row[0]!r} is a node, put it in quotes"
                require(not any(cell.startswith(text[0]) for cell in cells.flat), advice)
                listing.notes.append(advice)
                break
        return listing

    def roles(self, chosen: Sequence[object] | None, are_terms: bool = False) -> edges.EdgeRoles:
        rows, width = self.cells.shape
        if chosen is not None:
            return edges.chosen_roles(chosen, self.names, width, are_terms)
        if self.names and any(map(is_text, self.names)):
            return edges.roles_by_name(
                self.names, lambda at: np.isfinite(numbers_in(self.cells[:, at])).any(), are_terms
            )
        is_dimacs = width == 3 and rows > 1 and not is_text(self.cells[0, 1]) and (self.cells[:, 0] == "e").all()
        require(not is_dimacs, f"it looks like DIMACS without its line 'p edge NODES EDGES'; {edges.CHOOSE_COLUMNS}")
        if width == 3 and self.cells[0, 1] in _ARROWS:
            return edges.roles_by_place([0, 2], rows)
        # pandas numbers the columns that have no names, after the blank name of its index.
        return edges.roles_by_place([at for at in range(width) if not self.names or self.names[at]], rows)

    def terms(self, roles: edges.EdgeRoles, has_blanks: bool = False) -> TermList:
        codes, cells = Coded.of(self.cells[:, roles.ends].flat, len(roles.ends))
        labels = _labels([None if has_blanks and cell in _BLANKS else cell for cell in cells], codes, self.lines)
        merged = Coded.of(labels, width=1)
        check_size(len(merged.labels), len(codes))
        weights = self._weights(roles.weight)
        notes = [*roles.notes, *self.notes, *_look_alike_notes(merged.labels)]
        return TermList(merged.codes[codes, 0], merged.labels, weights, self.lines, notes)

    def _weights(self, column: int | None) -> np.ndarray:
        """NaN for a row whose dictionary of attributes has no weight."""
        if column is None:
            return np.full(len(self.lines), np.nan)
        cells, is_given = self.cells[:, column].copy(), np.ones(len(self.lines), bool)
        if len(cells) and cells[0].startswith("{"):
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


def _within_limits(table: TextTable) -> tuple[np.ndarray, np.ndarray]:
    """The lines and the cells. Every row counts as an edge, even a repeat or a field."""
    most_rows = MAX_EDGES + _SPARE_LINES
    is_within = count_lines(table.path, enough=most_rows + 1) <= most_rows
    require(is_within, f"it has more than {MAX_EDGES:,} edges, which is the limit")
    top = table.head[0].cells
    ends = edges.named_ends(top)[:2] or ([1, 2] if not top[0] and table.width > 2 else [0, 1])
    nodes: dict[str, str] = {}
    blocks = []
    for lines, cells in table.blocks():
        # All cells of a node become one string, which saves most of the memory.
        for end in ends:
            cells[:, end] = list(map(nodes.setdefault, column := cells[:, end].tolist(), column))
        require(len(nodes) <= MAX_NODES + _SPARE_LINES, f"it has more than {MAX_NODES:,} nodes, which is the limit")
        blocks.append((lines, cells))
    return np.concatenate([lines for lines, _ in blocks]), np.concatenate([cells for _, cells in blocks])


def _floats(cells: np.ndarray) -> np.ndarray:
    with suppress(ValueError):
        return cells.astype(float)
    refuse_grouped_digits(cells)
    return numbers_in(cells)


def _labels(cells: Sequence[str | None], codes: np.ndarray, lines: np.ndarray) -> list:
    """The label of each distinct cell. NumPy writes whole numbers as 1.0 or 1e+00: they are integers."""
    labels = [cell and label_from_text(cell) for cell in cells]
    texts = {label: number_in(label) for label in labels if isinstance(label, str)}
    has_names = None in texts.values()
    # "007" is a name, and among names so is "2E1". Full-width digits are not.
    notation = re.compile(r"\d[.,]\d|[eE][-+]|[０-９]" if has_names else r"[-+−.,eE０-９]")
    has_fractions = any(value and np.isfinite(value) and value % 1 for value in texts.values())
    for code, cell in [(code, label) for code, label in enumerate(labels) if isinstance(label, str)]:
        value = texts[cell]
        if not cell or (value is not None and np.isnan(value) and not has_names):
            fault = "a node is missing"
        elif _DAMAGED_NUMBER.fullmatch(cell) or (value and not has_names and value % 1):
            fault = f"{cell!r} is no name for a node; write one edge a line, as in '1 2', or a square matrix"
        elif len(texts) == 1 and re.fullmatch(r"(?i)(total|sum)s?:?", cell) and code not in codes[:-1]:
            fault = f"a row of totals, {cell!r}, is no edge; remove it"
        else:
            if value is not None and not has_fractions and notation.search(cell) and abs(value) < _EXACT_INTEGERS:
                labels[code] = int(value)
            # An accent may be a character of its own, and a space one that does not break.
            elif (same := unicodedata.normalize("NFC", cell).replace("\xa0", " ")) in texts:
                labels[code] = same
            continue
        raise InputError(f"line {lines[(codes == code).any(axis=1).argmax()]}: {fault}")
    return labels


def _look_alike_notes(labels: np.ndarray) -> list[str]:
    alike: dict[str, str] = {}
    for label in sorted(label for label in labels if isinstance(label, str) and len(label) > 1):
        if (other := alike.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)) != label:
            return [f"labels that look alike, such as {other!r} and {label!r}, are read as different nodes"]
    return []
