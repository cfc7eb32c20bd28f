"""Text tables as people and spreadsheets save them: any separator, quotes, comments, blank rows and titles."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orderopt.core.graph import MAX_NODES
from orderopt.files.access import CHUNK_BYTES, MAX_COLUMNS, check_columns, open_binary, open_text
from orderopt.files.cells import SHEET_ERROR, from_cell, is_text, numbers_in, refuse_grouped_digits
from orderopt.support.errors import InputError, require

HEAD_ROWS = 60
"""The rows that settle a table's layout. A judgement, not tuned: the later half must lie below any titles."""
_BLOCK_CELLS = 2**20
_MAX_BLOCK_ROWS = 2**15
"""A block of numbers is at most 8 MB of floats. Not tuned: larger blocks save calls, and cost memory."""
_SPLIT_ROWS = 256
"""Rows that are split at once. Not tuned: they stay in the cache, and one odd line slows only its own block."""
_SEPARATORS = "\t;,|"
_BLANK = ' \t\r\n\xa0;,|"\x1a\ufeff'
"""A line of only these is empty. They include DOS's end of file, and the byte-order mark of a joined file."""
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\([^()]*\)(?!\S)|\{.*\}|\d[-/.\d]{7,9} \d\d?:\S+|\S+)')
"""A cell between spaces: in quotes, or else a tuple or a dictionary as networkx writes them, a time, or a word."""
_COMMENT = re.compile(r'[\s\ufeff]*(?:"?(?:#+|%+|//)(?:\s|$)|"[#%][^"]*"[\s,;]*$)')
_MARKED = re.compile(rf"[\s\ufeff]*(?!{SHEET_ERROR.pattern})(?:#|%|//)")
"""With no space after its mark, a line may be a comment, or start with a value such as #1."""
_IN_BRACKETS = re.compile(r"\s*(?:\w+\s*=\s*)?(?:(?:np\.)?array)?[\[(]+([^\[\]()]*)[\])]*[\s,]*|[\s\])]+")
"""A line of a list of lists, as Python or NumPy prints it."""


class Row(NamedTuple):
    line: int
    cells: list[str]


def count_lines(path: Path, enough: int) -> int:
    """The lines that start with something other than a blank or a comment, counted only until there are `enough`."""
    starts_data = np.ones(256, bool)
    starts_data[list(b'\r\n#%/;,|"')] = False
    count, last = 0, b"\n"
    with open_binary(path) as file:
        while count < enough and (chunk := file.read(CHUNK_BYTES)):
            text = np.frombuffer(last + chunk, np.uint8)
            count += int(starts_data[text[1:][text[:-1] == ord("\n")]].sum())
            last = chunk[-1:]
    return count


class TextTable:
    """Reads the head of a file to learn its layout, and then streams its rows as often as asked."""

    def __init__(self, path: Path, ragged: bool = False, has_free_text: bool = False) -> None:
        """A `ragged` table has rows of any length, and so no titles. Free text may hold a # or a line break."""
        self.path, self._has_free_text = path, has_free_text
        self._most_columns = MAX_NODES + 1 if ragged else MAX_COLUMNS
        self._start, self._indent, self._header_text = 1, 0, ""
        self.separator: str | None = None
        self._in_brackets = False
        self.is_verbatim = False
        """Once set, cells keep the spaces around them, and any apostrophe that guards against a formula."""
        texts = [line for _, line in islice(self._lines(), HEAD_ROWS)]
        self._in_brackets = not ragged and all(map(_IN_BRACKETS.fullmatch, texts[len(texts) // 2 :]))
        self.separator = _separator_of([line for _, line in islice(self._lines(), HEAD_ROWS)])
        self._texts = dict(islice(self._lines(), HEAD_ROWS))
        require(self._texts, "it holds no data")
        self._is_padded = any(f'{self.separator} "' in line for line in self._texts.values())
        self.head = [Row(number, self._all_cells(line)) for number, line in self._texts.items()]
        """The first rows, each without the empty cells at its end."""
        self.skipped: list[Row] = []
        usual = Counter(len(cells) for _, cells in self.head[::-1]).most_common(1)[0][0]
        while not ragged and self._starts_with_title(usual):
            self.skip_row()
        # A spreadsheet may have empty columns on either side.
        self._indent = min(next((at for at, cell in enumerate(cells) if cell), 0) for _, cells in self.head)
        self.width = max(1, *(len(_trimmed(cells[self._indent : usual])) for _, cells in self.head))
        self.head, self.skipped = (
            [Row(number, self.cells(self._texts[number])) for number, _ in rows] for rows in (self.head, self.skipped)
        )

    def _starts_with_title(self, width: int) -> bool:
        """Text that fills one cell, or a row of another width. A damaged row is told by cells that recur below."""
        cells, *below = (cells for _, cells in self.head)
        filled = [cell for cell in cells if cell]
        if not below or not any(map(is_text, filled)):
            return False
        if len(_trimmed(cells)) <= width <= len(cells) and (len(filled) > 1 or max(map(len, map(_trimmed, below))) < 2):
            return False
        names_rows = len(cells) == width - 1 > 1 and cells[: len(below)] == [row[0] for row in below[: len(cells)]]
        words = {cell for row in below[len(filled) == 1 :] for cell in row[:2] if is_text(cell)}
        return names_rows or abs(len(cells) - width) > 1 or words.isdisjoint(filled[:2])

    def skip_row(self) -> list[str]:
        """Take the first row out of the data, and return it."""
        self.skipped.append(row := self.head.pop(0))
        self._start = row.line + 1
        require(self.head, "it holds a header and no data")
        return row.cells

    def skip_repeats(self) -> None:
        """Of the row that was skipped last. Joined files have their header again."""
        self._header_text = self._texts[self.skipped[-1].line].strip(_BLANK)
        self.head = [row for row in self.head if self._texts[row.line].strip(_BLANK) != self._header_text]
        require(self.head, "it holds a header and no data")

    def is_quoted(self, row: Row) -> bool:
        """Whether a row of the head starts with a quote."""
        return self._texts[row.line].lstrip().startswith('"')

    def short_header(self) -> list[str] | None:
        """The line above the data, if it would name every column but a first of row names, as R writes."""
        first = [cells[0] for _, cells in self.head]
        fits = self.skipped and len(self.skipped[-1].cells) == self.width - 1 > 1 and len(set(first)) == len(first)
        return self.skipped[-1].cells if fits else None

    def comment_lines(self, above: int | None = None) -> Iterator[tuple[int, str]]:
        with open_text(self.path) as file:
            for number, line in enumerate(islice(file, above), 1):
                if ("#" in line or "%" in line or "/" in line) and self._is_comment(line):
                    yield number, line.strip()

    def comments(self) -> list[str]:
        """The text of the comment lines above the data."""
        return [line.lstrip('"#%/').strip() for _, line in self.comment_lines(self.head[0].line)]

    def _is_comment(self, line: str) -> bool:
        may_be_row = self._has_free_text and self.separator and self.separator in line.strip(_BLANK)
        return bool(_COMMENT.match(line) or (not may_be_row and _MARKED.match(line)))

    def _lines(self, empty_rows: bool = False) -> Iterator[tuple[int, str]]:
        with open_text(self.path) as file:
            lines = enumerate(file, 1)
            for number, line in lines:
                if len(line) > (most := self._most_columns):
                    # Counted without splitting all of it.
                    separators = max(map(line.count, _SEPARATORS))
                    check_columns(separators + 1 if separators else len(line.split(maxsplit=most)), most)
                if self._in_brackets and (match := _IN_BRACKETS.fullmatch(line)):
                    line = (match[1] or "") if '"' in line else (match[1] or "").replace("'", '"')
                if not (text := line.strip(_BLANK)):
                    if not (empty_rows and line.strip() and len(self._all_cells(line)) >= self.width):
                        continue
                elif text == self._header_text or (text[0] in "#%/" and self._is_comment(line)):
                    continue
                elif '"' in line and self._has_free_text and self.separator and line.count('"') % 2:
                    line = self._whole_row(number, line, (following for _, following in lines))
                if number >= self._start:
                    yield number, line

    def _whole_row(self, number: int, line: str, following: Iterator[str]) -> str:
        """With the lines that a quoted cell runs on over, which are those that the splitter asks for."""
        parts = [line]

        def continuation() -> Iterator[str]:
            for part in following:
                parts.append(part)
                yield part
            raise csv.Error

        try:
            next(self._split(chain([line], continuation())))
        except csv.Error as error:
            raise InputError(f"line {number} opens a quote that is never closed") from error
        return "".join(parts)

    def _split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        if self.separator:
            return csv.reader(lines, delimiter=self.separator, skipinitialspace=not self.is_verbatim or self._is_padded)
        return map(str.split, lines)

    def _all_cells(self, line: str) -> list[str]:
        if "#" in line:  # A comment may close a line.
            line = re.sub(r'^([^"A-Za-z]*?)\s#\s.*' if self._has_free_text else r'^([^"]*?)\s#\s.*', r"\1", line)
        line = line.rstrip("\r\n\x1a")
        if self.separator is None or (self.separator == "\t" and "\t" not in line and not self._has_free_text):
            return [from_cell(quoted.replace('""', '"') or bare) for quoted, bare in _WORD.findall(line)]
        try:
            cells = next(self._split([line])) or [""]
        except csv.Error as error:
            raise InputError(f"{error}: {line[:60]!r}") from error
        cells = cells if self.is_verbatim else [from_cell(cell.strip()) for cell in cells]
        return cells if any(cells[: self._indent]) else cells[self._indent :]

    def cells(self, line: str) -> list[str]:
        """Without surrounding spaces and quotes, a closing comment, or empty cells at the end."""
        return _trimmed(self._all_cells(line))

    def _checked(self, number: int, line: str) -> list[str]:
        cells = self._all_cells(line)
        if len(cells) < self.width or "".join(cells[self.width :]).strip():
            lack = ", so some are missing" if len(cells) < self.width else ""
            raise InputError(
                f"line {number} has {len(_trimmed(cells))} values where the other rows have {self.width}"
                f"{lack}: {line.strip()[:60]!r}"
            )
        return cells[: self.width]

    def rows(self) -> Iterator[Row]:
        """Of any length."""
        return (Row(number, self.cells(line)) for number, line in self._lines())

    def count_rows(self) -> int:
        return sum(1 for _ in self._lines())

    def blocks(self, empty_rows: bool = False) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The number of each line, and the (rows, columns) cells.

        A row of empty cells is a spreadsheet's blank row, unless `empty_rows` asks for it.
        """
        lines = self._lines(empty_rows)
        while block := list(islice(lines, max(_SPLIT_ROWS, 32 * _SPLIT_ROWS // self.width))):
            split = self._split_at_once([line for _, line in block])
            cells = split or [cell for number, line in block for cell in self._checked(number, line)]
            numbers = np.array([number for number, _ in block])
            cells = cells if self.is_verbatim else list(map(str.strip, cells))
            yield numbers, np.array(cells, object).reshape(len(block), self.width)

    def _split_at_once(self, lines: list[str]) -> list[str] | None:
        """All the cells in one list. None if some line needs more care, or has another width."""
        text, cells = "".join(lines), []
        if self._indent or any(mark in text for mark in ("#'\x1a" if self.separator else "#'\x1a\"({:")):
            return None
        with suppress(csv.Error):
            for row in self._split(lines):
                if len(row) != self.width:
                    return None
                cells += row
        return cells if len(cells) == len(lines) * self.width else None

    def all_cells(self, empty_rows: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The blocks joined. Equal cells become one string, which saves most of the memory."""
        shared = np.frompyfunc(sys.intern, 1, 1)
        lines, cells = zip(*((lines, shared(cells)) for lines, cells in self.blocks(empty_rows)), strict=True)
        return np.concatenate(lines), np.concatenate(cells)

    def numbers(self, first: int, empty_rows: bool = False) -> Iterator[tuple[Sequence[int], np.ndarray]]:
        """Blocks of the columns from `first` on as numbers, with each row's line number. Other cells are NaN."""
        lines = self._lines(empty_rows)
        while block := list(islice(lines, min(_MAX_BLOCK_ROWS, 1 + _BLOCK_CELLS // self.width))):
            numbers, texts = zip(*block, strict=True)
            # Integers are parsed twice as fast.
            dtype = float if any(map("".join(texts).__contains__, ".eEnN")) else np.int64
            try:
                values = np.loadtxt(texts, dtype, delimiter=self.separator, quotechar='"', comments=None, ndmin=2)
                yield numbers, values.reshape(len(block), self.width)[:, first:]
            except ValueError:
                cells = [cell for number, line in block for cell in self._checked(number, line)[first:]]
                refuse_grouped_digits(set(cells))
                yield numbers, numbers_in(cells).reshape(len(block), -1)

    def remarks(self) -> str:
        """Which lines were not taken for data, for the line that says what was read."""
        numbers = ", ".join(str(number) for number, _ in self.skipped)
        return f" (header or title: line {numbers})" if numbers else ""


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    return cells[: next((end for end in range(len(cells), 1, -1) if cells[end - 1]), 1)]


def _separator_of(lines: list[str]) -> str | None:
    """The one on most lines, if half of the later lines with several words have it. None stands for white space."""
    # networkx writes tuple labels and attribute dictionaries unquoted, with commas inside.
    lines = [re.sub(r'"[^"]*"|\([^()]*\)|\{.*\}', "x", line).strip() for line in lines]
    lines = [line for line in lines if re.search(r"[\s;,|]", line)]
    parted = {separator: [_is_parted(line, separator) for line in lines] for separator in _SEPARATORS}
    best = max(parted, key=lambda separator: sum(parted[separator]))
    later = parted[best][len(lines) // 2 :]
    return best if 2 * sum(later) >= len(later) > 0 else None


def _is_parted(line: str, separator: str) -> bool:
    """Not if that leaves a cell like `1 2`, or the commas are decimal. Bits such as 01 are no numbers."""
    if separator not in line or re.match(r"(?=[01 ]+[,\t])(?:[01]+ )*0[01]", line):
        return separator in line
    if separator != ",":
        return not any(re.fullmatch(r"[-+.,\d]+(?: +[-+.,\d]+)+", cell) for cell in line.split(separator))
    words = re.split(r"[\s;]+", line)
    is_decimal = all(re.fullmatch(r"[-+−]?\d+,\d+(?:[eE][-+]?\d+)?", word) for word in words if "," in word)
    return not (len(words) > 1 and is_decimal)
