"""What may stand above the edges of a list in text: a title, a header, or a line of sizes.

A first row with numbers for both ends is an edge, unless they could be the numbers of nodes and edges. One of words
above numbers is a header, and so is one that names ends, unless a node is from the same series. Above named nodes,
pandas' `0,1,2` is a header, and a row with a weight or an end that recurs is an edge. Any other is refused.
"""

import re
from collections.abc import Collection, Hashable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from orderopt.core.graph import MAX_NODES, check_size
from orderopt.files.access import open_text
from orderopt.files.cells import is_text, number_in
from orderopt.files.graphs.edges import CHOOSE_COLUMNS, could_head_ends, has_known_role, named_ends
from orderopt.files.objects.term_lists import TermList
from orderopt.files.table import Row, TextTable
from orderopt.support.errors import InputError, require


def _is_word(cell: str) -> bool:
    """Text, but not networkx's dictionary of attributes, or a number with a mark after it."""
    return is_text(cell) and not re.match(r"\{|\d+\W+$", cell)


def is_title(cells: np.ndarray) -> bool:
    """A first row as wide as the header below it, which stands above numbered nodes or names the ends in words."""
    if len(cells) < 3 or named_ends(cells[0].tolist()) or not any(map(_is_word, cells[0])):
        return False
    if all(map(_is_word, cells[1])) and not any(map(is_text, cells[2:, :2].flat)):
        return True
    ends = named_ends(cells[1].tolist())
    are_words = bool(ends) and all(name.isalpha() and len(name) > 1 for name in cells[1, ends])
    return are_words and {*cells[0], *cells[1, ends]}.isdisjoint(cells[2:, ends].flat)


def is_header(cells: np.ndarray, line: int, chosen: Sequence[object] | None, has_separator: bool) -> bool:
    """Whether the first of the (rows, columns) `cells` is a header. One that could be an edge too is refused."""
    first, places = cells[0].tolist(), list(map(str, range(1, cells.shape[1] + 1)))
    wanted = [str(column).casefold() for column in chosen or ()]
    if set(wanted).difference(places) & set(map(str.casefold, first)) or (len(first) > 2 and not (first[0] or chosen)):
        return True
    chosen_ends = [places.index(column) for column in wanted[:2]] if set(wanted) <= set(places) else []
    ends = chosen_ends or named_ends(first)[:2] or [0, 1]
    if first == ["0", *places[:-1]]:
        verdict = _are_pandas_names(cells[1:], has_separator)
    else:
        verdict = _are_names(cells, ends, bool(chosen_ends)) if any(map(_is_word, cells[0, ends])) else False
    doubt = f"line {line}, {' '.join(first)!r}, could be a header or an edge; say --graph-header yes or no"
    require(verdict is not None, doubt)
    return bool(verdict)


def _are_pandas_names(below: np.ndarray, has_separator: bool) -> bool | None:
    """pandas heads unnamed columns 0, 1 and 2, which is also an edge of weight 2. None if it could be either."""
    is_apart = len(below) > 0 and {"0", "1"}.isdisjoint(below[:, :2].flat)
    if is_apart and all(map(is_text, below[0, :2])):
        return True
    is_odd_weight = below.shape[1] > 2 and not any(cell.isdigit() and cell != "1" for cell in below[:, 2])
    return None if has_separator and len(below) > 2 and (is_apart or is_odd_weight) else False


def _are_names(cells: np.ndarray, ends: list[int], are_chosen: bool) -> bool | None:
    """Of a first row with text for an end. None if it could be either."""
    first, below = cells[0].tolist(), cells[1:][(cells[1:] != cells[0]).any(axis=1)]
    others = [at for at in range(len(first)) if at not in ends]
    is_all_words, is_named = all(_is_word(cell) or not cell for cell in first), bool(named_ends(first))
    if not len(below):
        return is_all_words and is_named and len("".join(first)) > 2
    may_be_weights = others if are_chosen or not others else range(len(first))
    if is_all_words and any(first[at] and number_in(below[0, at]) is not None for at in may_be_weights):
        return True
    if is_all_words and is_named and any(has_known_role(first[at]) and first[at] != below[0, at] for at in others):
        return True
    nodes = set(below[:, ends].flat)
    if not (names := [node for node in nodes if is_text(node)]):
        return True if is_all_words else None
    if is_all_words and is_named:
        return None if any(could_head_ends(name, first[ends[0]]) for name in names) else True
    has_weight = any(first[at] and not _is_word(first[at]) for at in others)
    return False if has_weight or not nodes.isdisjoint(cells[0, ends]) else None


def repeats_of(cells: np.ndarray, lines: np.ndarray) -> list[int]:
    """The header's row, and those that repeat it in any letter case, as they do in joined files."""

    def folded(cell: str) -> str:
        return cell.lstrip("\ufeff").casefold()

    header = list(map(folded, cells[0]))
    if not any(map(is_text, cells[:2].flat)):
        return [0]
    starts = {cell for cell in set(cells[:, 0]) if folded(cell) in header}
    rows = [
        row for row, cell in enumerate(cells[:, 0]) if cell in starts and set(map(folded, cells[row])) == set(header)
    ]
    for row in rows:
        is_same = len(header) == 2 or list(map(folded, cells[row])) == header
        require(is_same, f"line {lines[row]} repeats the header with the columns in another sequence")
    return rows


def names_above(table: TextTable) -> list[str] | None:
    """Names that are no row of the table: those that are one short or too many for it, or NumPy's in a comment."""
    if short := table.short_header():
        with open_text(table.path) as file:
            texts = list(islice(file, table.skipped[-1].line - 1, table.head[0].line))
        # R quotes the names of rows. Between spaces, the blank name of pandas' index is only an indent.
        is_indented = texts[0].startswith(" ") and not texts[-1].startswith(" ")
        if texts[-1].startswith('"') or (is_indented and (named_ends(short) or table.head[0].cells[0] == "0")):
            return ["", *short]
        doubt = f"the header in line {table.skipped[-1].line} lacks a name; say --graph-header no, and {CHOOSE_COLUMNS}"
        require(not named_ends(short), doubt)
    above = [table.cells(comment) for comment in table.comments()[-1:]]
    above += [cells[: table.width] for _, cells in table.skipped[-1:] if table.separator]
    return next((names for names in above if len(names) == table.width and named_ends(names)), None)


class Sizes(NamedTuple):
    """A line `nodes edges`, or `nodes nodes entries`."""

    line: int
    nodes: int
    edges: int

    @classmethod
    def of(cls, row: Row) -> "Sizes | None":
        match = re.fullmatch(r"([0-9]{1,15})(?: \1)? ([0-9]{1,15})", " ".join(row.cells))
        return match and cls(row.line, int(match[1]), int(match[2]))

    def all_nodes(self, labels: Collection[Hashable], first: int = 1) -> Collection[Hashable] | None:
        """With the isolated ones, counted from `first` if the `labels` allow. None if they do not fit at all."""
        if len(labels) == self.nodes:
            return labels
        ranges = (range(start, start + self.nodes) for start in (first, 1 - first))
        return next((span for span in ranges if all(type(label) is int and label in span for label in labels)), None)

    def declare(self, edges: TermList, first: int = 1) -> None:
        """Hold the rows below to these sizes, and take in the nodes that have no row."""
        require(
            self.edges in (len(edges.lines), np.count_nonzero(~edges.is_loop)),
            f"line {self.line} declares {self.nodes:,} nodes and {self.edges:,} edges, but {len(edges.lines):,} "
            "follow; is the file cut short, or is that line an edge with no weight?",
        )
        check_size(self.nodes)
        if (nodes := self.all_nodes(set(edges.labels), first)) is None:
            raise InputError(f"line {self.line} declares {self.nodes:,} nodes, but the edges name others")
        edges.declared_nodes = nodes

    def settle(self, edges: TermList, header: bool | None) -> None:
        """A first line as wide as the edges is taken for their sizes only at the user's word."""
        start = 0 if header else 1
        if self.edges == len(edges.lines) - start > 0 and self.nodes <= MAX_NODES:
            edges.declared_nodes = self.all_nodes(set(edges.labels[edges.codes[start:]].flat)) or ()
            require(
                header or not edges.declared_nodes,
                f"line {self.line} could be an edge, or declare {self.nodes:,} nodes and {self.edges:,} edges; "
                "say --graph-header yes for sizes, or no for an edge",
            )
