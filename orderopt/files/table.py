"""Text tables as people and spreadsheets save them: any separator, quotes, comments, blank rows and titles."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orderopt.files.access import CHUNK_BYTES, from_cell, open_binary, open_text
from orderopt.support.errors import InputError, require

HEAD_ROWS = 60
"""The rows that settle a table's layout. A judgement, not tuned: the later half must lie below any titles."""
_BLOCK_CELLS = 2**20
_MAX_BLOCK_ROWS = 2**15
"""A block of numbers is at most 8 MB of floats. Not tuned: larger blocks save calls, and cost memory."""
_SPLIT_CELLS = 2**13
_LEAST_SPLIT_ROWS = 256
"""Text that is split at once. Not tuned: it stays in the cache, and one odd line slows only its own block."""
SEPARATORS = "\t;,|"
"""In the sequence in which they are tried. A comma may be decimal, so it comes after the semicolon."""
_BLANK = ' \t\r\n\xa0;,|"\x1a\ufeff'
"""A line of only these is empty. They include DOS's end of file, and the byte-order mark of a joined file."""
_NUMBER = re.compile(r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\([^()]*\)(?!\S)|\{.*\}|\S+)')
"""A cell between spaces: in quotes, or else a tuple, a dictionary or a bare word."""
_WORDS_FOR_NUMBERS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["na", "n/a", "<na>", "null", "none"], np.nan)
_SHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
"""A spreadsheet's #N/A or #DIV/0!, which is a missing value and no comment."""
_COMMENT = re.compile(r'[ \t\ufeff]*("?)\s*(#|%|//)')
IN_BRACKETS = re.compile(r"\s*(?:\w+\s*=\s*)?(?:(?:np\.)?array)?[\[(]+([^\[\]()]*)[\])]*[\s,]*|[\s\])]+")
"""A line of a list of lists, as Python or NumPy prints it."""
_REMEMBERED_CELLS = 4096
"""Not tuned: a table of spins has only a few different cells."""


class Row(NamedTuple):
    line: int
    cells: list[str]


@lru_cache(maxsize=_REMEMBERED_CELLS)
def number_in(cell: str) -> float | None:
    """NaN for the usual ways to write a missing value, and None for other text."""
    if _NUMBER.fullmatch(cell) or cell.lower().lstrip("+-") in ("nan", "inf"):
        return float(re.sub("^[-+]+(?=[a-zA-Z])", "", cell).replace(",", ".").replace("−", "-"))
    return np.nan if _SHEET_ERROR.fullmatch(cell) else _WORDS_FOR_NUMBERS.get(cell.lower())


def is_text(cell: str) -> bool:
    return bool(cell) and number_in(cell) is None


def is_total(cell: str) -> bool:
    return cell.lower().rstrip("s:") in ("total", "sum")


def numbers_in(cells: Iterable[str]) -> np.ndarray:
    """With NaN for what is no number."""
    return np.array([number_in(cell) for cell in cells], float)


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


class Table:
    """Reads the head of a file to learn its layout, and then streams its rows as often as asked."""

    def __init__(self, path: Path, ragged: bool = False, has_gaps: bool = True) -> None:
        """A `ragged` table has rows of any length, and so no titles. Without `has_gaps`, no column may be blank."""
        self.path, self._has_gaps = path, has_gaps
        self._start = 1
        self._header_text: str | None = None
        self._in_brackets = False
        lines = list(islice(self._lines(), HEAD_ROWS))
        if not ragged and all(IN_BRACKETS.fullmatch(line) for _, line in lines[len(lines) // 2 :]):
            self._in_brackets = True  # a list of lists, as Python prints it
            lines = list(islice(self._lines(), HEAD_ROWS))
        require(lines, "it holds no data")
        self._texts = dict(lines)
        self.separator = self._separator_of([line for _, line in lines])
        self._indent = 0
        """Columns at the left that are empty in every row."""
        while self.separator and self._start_with_a_blank([line for _, line in lines]):
            self._indent += 1
        self.head = [Row(number, self.cells(line)) for number, line in lines]
        """The first rows, each without the empty cells at its end."""
        self.skipped: list[Row] = []
        self.width = self._usual_width()
        while not ragged and len(self.head[0].cells) != self.width and self._starts_with_title():
            self.skip_row()

    def _separator_of(self, lines: list[str]) -> str | None:
        """The first separator that most of the later lines have, or None for white space."""
        # networkx writes tuple labels and attribute dictionaries unquoted, with commas inside.
        later = [re.sub(r'"[^"]*"|\([^()]*\)|\{.*\}', "x", line).strip(" \r\n") for line in lines[len(lines) // 2 :]]
        for separator in SEPARATORS:
            rows = [line.split(separator) for line in later if separator in line.strip()]
            # A decimal comma or a stray tab would leave cells like "1 2".
            spoiled = sum(any(map(_is_several_numbers, cells)) for cells in rows)
            if 2 * (len(rows) - spoiled) > len(later) or (not spoiled and 2 * len(rows) == len(later)):
                return separator
        return None

    def _start_with_a_blank(self, lines: list[str]) -> bool:
        first = self._all_cells(lines[0])
        if self._has_gaps and all(first) and len(first) == len(self._all_cells(lines[-1])):
            return False  # a header, which names the blank column
        below_title = lines[1:] if len(lines) > 3 else lines
        return all(self._all_cells(line)[:1] == [""] for line in below_title)

    def _is_comment(self, line: str) -> bool:
        return is_comment(line)

    def _without_closing_comment(self, line: str) -> str:
        return line if '"' in line or "#" not in line else re.sub(r"\s#\s.*", "", line)

    def _usual_width(self) -> int:
        """The later rows decide, since titles come first. The last columns may be empty in most rows."""
        widths = [len(cells) for _, cells in self.head]
        usual = Counter(widths[::-1]).most_common(1)[0][0]
        body = self.head[widths.index(usual) :] if usual > 1 else self.head[len(widths) // 2 :]
        room = min(len(self._all_cells(self._texts[number])) for number, _ in body[-3:])
        return max([usual, *(len(cells) for _, cells in body if len(cells) <= room)])

    def _starts_with_title(self) -> bool:
        """A row of another width with text in it, unless it names a node of the rows below, as a damaged edge does."""
        cells, below = self.head[0].cells, [cells for _, cells in self.head[1:]]
        if not any(map(is_text, cells)) or not below:
            return False
        if cells[: len(below)] == [row[0] for row in below[: len(cells)]] and len(cells) == self.width - 1 > 1:
            return True  # the names of a matrix's columns, with none above the names of its rows
        below_header = below[1:] if len(cells) == 1 else below
        ends = {cell for row in below_header for cell in row[:2] if is_text(cell)}
        return abs(len(cells) - self.width) > 1 or ends.isdisjoint(cells[:2])

    def skip_row(self) -> list[str]:
        """Take the first row out of the data, and return it."""
        self.skipped.append(row := self.head.pop(0))
        self._start = row.line + 1
        require(self.head, "it holds a header and no data")
        return row.cells

    def take_header(self, may_be_data: bool = False) -> list[str]:
        """Like `skip_row`. Where files were joined, the header's repeats go too, unless a row could look the same."""
        names = self.skip_row()
        if not may_be_data:
            self._header_text = self._texts[self.skipped[-1].line].strip(_BLANK)
            others = [row for row in self.head if self._texts[row.line].strip(_BLANK) != self._header_text]
            self.head = [row for row in others if row.cells != names]
            require(self.head, "it holds a header and no data")
        return names

    def is_quoted(self, row: Row) -> bool:
        """Whether a row of the head starts with a quote."""
        return self._texts[row.line].lstrip().startswith('"')

    def is_indented(self, row: Row) -> bool:
        return self._texts[row.line].startswith(" ")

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

    def _lines(self) -> Iterator[tuple[int, str]]:
        with open_text(self.path) as file:
            yield from self._data_lines(enumerate(file, 1))

    def _data_lines(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            if self._in_brackets and (match := IN_BRACKETS.fullmatch(line)):
                line = (match[1] or "") if '"' in line else (match[1] or "").replace("'", '"')
            text = line.strip(_BLANK)
            is_data = text and text != self._header_text and not (text[0] in "#%/" and self._is_comment(line))
            if is_data and number >= self._start:
                yield number, line

    def _all_cells(self, line: str) -> list[str]:
        line = self._without_closing_comment(line).rstrip("\r\n\x1a")
        if self.separator is None or (self.separator == "\t" and "\t" not in line.strip() and " " in line.strip()):
            return [from_cell(quoted.replace('""', '"') or bare) for quoted, bare in _WORD.findall(line)]
        cells = [cell.strip() for cell in split_line(line, self.separator)]
        cells = cells if any(cells[: self._indent]) else cells[self._indent :]
        return list(map(from_cell, cells)) if "'" in line else cells

    def cells(self, line: str) -> list[str]:
        """Without surrounding spaces and quotes, a closing comment, or empty cells at the end."""
        cells = self._all_cells(line)
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return cells

    def _checked(self, number: int, line: str) -> list[str]:
        cells = self._all_cells(line)
        if len(cells) < self.width or any(cells[self.width :]):
            lack = ", so some are missing" if len(cells) < self.width else ""
            raise InputError(
                f"line {number} has {len(self.cells(line))} values where the other rows have {self.width}"
                f"{lack}: {line.strip()[:60]!r}"
            )
        return cells[: self.width]

    def rows(self) -> Iterator[Row]:
        """Of any length."""
        return (Row(number, self.cells(line)) for number, line in self._lines())

    def count_rows(self) -> int:
        return sum(1 for _ in self._lines())

    def blocks(self, lines: Iterator[tuple[int, str]] | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of `lines`, or of all rows: the number of each line, and the (rows, columns) cells."""
        lines = lines or self._lines()
        while block := list(islice(lines, max(_LEAST_SPLIT_ROWS, _SPLIT_CELLS // self.width))):
            split = self._split_at_once([line for _, line in block])
            cells = split or [cell for number, line in block for cell in self._checked(number, line)]
            numbers = np.array([number for number, _ in block])
            yield numbers, np.array(list(map(str.strip, cells)), object).reshape(len(block), self.width)

    def _split_at_once(self, lines: list[str]) -> list[str] | None:
        """All the cells in one list. None if some line needs more care, or has another width."""
        text, cells = "".join(lines), []
        if self._indent or any(mark in text for mark in ("#'\x1a" if self.separator else "#'\x1a\"({")):
            return None
        with suppress(csv.Error):
            for row in _split(lines, self.separator):
                if len(row) != self.width:
                    return None
                cells += row
        return cells if len(cells) == len(lines) * self.width else None

    @property
    def block_rows(self) -> int:
        return min(_MAX_BLOCK_ROWS, 1 + _BLOCK_CELLS // self.width)

    def numbers(self, columns: Sequence[int], strict: bool = True) -> Iterator[tuple[Sequence[int], np.ndarray]]:
        """Blocks of the given columns as floats, with each row's line number. Unless `strict`, other cells are NaN."""
        lines = self._lines()
        while block := list(islice(lines, self.block_rows)):
            numbers, texts = [number for number, _ in block], [line for _, line in block]
            try:
                values = np.loadtxt(texts, delimiter=self.separator, quotechar='"', comments=None, ndmin=2)
            except ValueError:
                values = np.zeros((0, 0))
            if values.shape == (len(block), self.width):
                yield numbers, values.take(columns, axis=1)
            else:
                yield numbers, np.array([self._numbers_in(at, line, columns, strict) for at, line in block], float)

    def _numbers_in(self, number: int, line: str, columns: Sequence[int], strict: bool) -> list[float | None]:
        cells = self._checked(number, line)
        values = [number_in(cells[column]) for column in columns]
        if strict and None in values:
            column = columns[values.index(None)]
            cell = cells[column][:40]
            fault = f"{cell!r} is not a number" if cell else "the cell is empty, and a missing value cannot be used"
            raise InputError(f"line {number}, column {column + 1}: {fault}")
        return values

    def remarks(self) -> str:
        """Which lines were not taken for data, for the line that says what was read."""
        numbers = ", ".join(str(number) for number, _ in self.skipped)
        return f" (header or title: line {numbers})" if numbers else ""


def is_comment(line: str) -> bool:
    """A spreadsheet puts a comment in quotes if it holds a comma. A quoted label may start with # too."""
    if not (match := _COMMENT.match(line)) or _SHEET_ERROR.match(line, match.start(2)):
        return False
    rest = line[match.end() :]
    return not match[1] or rest.startswith((" ", "#", "%")) or not rest.partition('"')[2].strip(_BLANK)


def _split(lines: list[str], separator: str | None) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True) if separator else map(str.split, lines)


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(_split([line], separator)) or [""]
    except csv.Error as error:
        raise InputError(f"{error}: {line[:60]!r}") from error


def _is_several_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and number_in(words[-1]) is not None and (len(words) > 2 or number_in(words[0]) is not None)
