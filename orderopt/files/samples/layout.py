"""A text table whose cells may be words or gaps, which the layout of a table of numbers would take for other things."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orderopt.files.access import open_text
from orderopt.files.columns.values import is_gap
from orderopt.files.table import HEAD_ROWS, IN_BRACKETS, SEPARATORS, Table, is_comment, is_text, split_line
from orderopt.support.errors import InputError

_MAX_CELL_LINES = 1000
"""A quote that is open for longer was never closed. A judgement."""
_EMPTY = ' \t\r\n;,|"'
_LETTER = re.compile(r"[^\W\d_]")
_REGISTERS = re.compile(r"^(?=[01]+ [01 ]+$)(?:.* )?0[01]")
"""Bit strings between spaces, of which one cannot be a number."""
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|]) *"(?:[^"]|"")*\Z')
_CLOSED_QUOTE = re.compile(r'(?<![^,;\t| ])"(?:[^"]|"")*+"')


class Cells(NamedTuple):
    """One column."""

    texts: list[str]
    codes: np.ndarray
    """Each row's place in `texts`."""


class SampleTable(Table):
    """With words in its cells, it is taken for what a spreadsheet saves: every row has as many separators.

    A cell may then hold other separators, numbers between spaces, line breaks and a #.
    """

    def __init__(self, path: Path, has_gaps: bool = True) -> None:
        """Without `has_gaps`, a column that is blank in the first rows is no column."""
        self._even: tuple[str, int] | None = None
        """The separator and the number of cells of a row, if the table has words."""
        self._hash_starts_cells = False
        self.path = path
        lines = [line for _, line in islice(self._whole_lines(), 4 * HEAD_ROWS) if line.strip(_EMPTY)]
        self._even = _even_layout([line for line in lines if not _is_plain_comment(line)][:HEAD_ROWS])
        if self._even:
            rows = [split_line(line, self._even[0]) for line in lines[len(lines) // 2 :]]
            # Beside spins, it is likelier that a row was commented out.
            has_words = any(_is_word(cell) for cells in rows for cell in cells[1:] if len(cells) == self._even[1])
            self._hash_starts_cells = has_words or all(cells[0].startswith("#") for cells in rows)
        super().__init__(path, has_gaps=has_gaps)

    def _separator_of(self, lines: list[str]) -> str | None:
        return self._even[0] if self._even else super()._separator_of(lines)

    def _is_comment(self, line: str) -> bool:
        if not is_comment(line):
            return False
        if not (self._even and self._hash_starts_cells) or _is_plain_comment(line):
            return True
        cells = split_line(line, self._even[0])
        return len(cells) != self._even[1] or not "".join(cells[1:]).strip()

    def _without_closing_comment(self, line: str) -> str:
        return line if self._hash_starts_cells else super()._without_closing_comment(line)

    def _usual_width(self) -> int:
        """The header counts too, since the last columns may be blank in all the first rows."""
        room = min(len(self._all_cells(self._texts[number])) for number, _ in self.head[-3:])
        widths = [len(cells) for _, cells in self.head if self._has_gaps and self.separator and len(cells) <= room]
        return max([super()._usual_width(), *widths])

    def _starts_with_title(self) -> bool:
        """A row that ends in gaps is short too, but its cells recur below."""
        (number, cells), *rest = self.head
        if self.separator and len(cells) < self.width <= len(self._all_cells(self._texts[number])):
            recur = [any(row[at : at + 1] == [cell] for _, row in rest) for at, cell in enumerate(cells) if cell]
            return 2 * sum(recur) < len(recur) and any(map(_is_word, cells))
        return super()._starts_with_title() or (self._even is not None and len(cells) == 1 and bool(rest))

    def _lines(self) -> Iterator[tuple[int, str]]:
        return self._data_lines(self._whole_lines())

    def _whole_lines(self) -> Iterator[tuple[int, str]]:
        """A line is joined with the next while a cell's quotes are open."""
        with open_text(self.path) as file:
            lines = enumerate(file, 1)
            for number, line in lines:
                if '"' in line and line.count('"') % 2 and not _is_plain_comment(line):
                    line = _closed(number, line, lines)
                yield number, line

    def _lines_with_empty_rows(self) -> Iterator[tuple[int, str]]:
        width = len(self._all_cells(self._texts[self.head[-1].line]))
        for number, line in self._whole_lines():
            is_empty = number >= self._start and line.strip() and not line.strip(_EMPTY)
            if is_empty and len(self._all_cells(line)) == width:
                yield number, line
            else:
                yield from self._data_lines(iter([(number, line)]))

    def coded_columns(
        self, rows: int | None = None, *, empty_rows: bool = False, unused: Container[int] = ()
    ) -> tuple[np.ndarray, list[Cells]]:
        """The line of each row, and the columns, of all the rows or of the first.

        A row of empty cells is a spreadsheet's blank row, unless `empty_rows` asks for it. Of the `unused`
        columns, only the last cell of each block is kept.
        """
        places: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(self.width)]
        codes: list[list[np.ndarray]] = [[] for _ in places]
        numbers, lines = [], islice(self._lines_with_empty_rows() if empty_rows else self._lines(), rows)
        for block_numbers, block in self.blocks(lines):
            numbers.append(block_numbers)
            for at, (place_of, parts) in enumerate(zip(places, codes, strict=True)):
                cells = block[-1 if at in unused else 0 :, at].tolist()
                coded = np.fromiter(map(place_of.__getitem__, cells), np.int32, len(cells))
                parts.append(coded.astype(np.min_scalar_type(-len(place_of))))
        return np.concatenate(numbers), [
            Cells(list(place_of), np.concatenate(parts)) for place_of, parts in zip(places, codes, strict=True)
        ]


def _is_word(cell: str) -> bool:
    """Several numbers or booleans are none: they come of splitting a row at its decimal commas."""
    has_text = any(is_text(part) and _LETTER.search(part) and not is_gap(part) for part in cell.split())
    return (has_text and not is_gap(cell)) or bool(_REGISTERS.search(cell))


def _is_plain_comment(line: str) -> bool:
    """No value starts with a # that a space follows."""
    return is_comment(line) and bool(re.match(r'[\s"]*(?:#+|%+|//)(?:\s|$)', line))


def _even_layout(lines: list[str]) -> tuple[str, int] | None:
    """The separator that gives all the later rows one width, and the most of the others too, if they have words."""
    later, fits = lines[len(lines) // 2 :], {}
    if not later or any(map(IN_BRACKETS.fullmatch, later)):
        return None
    for separator in SEPARATORS:
        if all(separator in line for line in later):
            widths = [len(split_line(line, separator)) for line in lines]
            if len(set(widths[-len(later) :])) == 1 < widths[-1]:
                fits[separator, widths[-1]] = widths.count(widths[-1])
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and any(_is_word(cell) for line in later for cell in split_line(line, best[0])) else None


def _closed(number: int, line: str, lines: Iterator[tuple[int, str]]) -> str:
    for _ in range(_MAX_CELL_LINES):
        if not _OPEN_QUOTE.search(_CLOSED_QUOTE.sub("x", line)):
            return line
        if (following := next(lines, None)) is None:
            break
        line += following[1]
    raise InputError(f"line {number} opens a quote that is never closed")
