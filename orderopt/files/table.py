"""Text tables as people and spreadsheets save them: any separator, quotes, comments, blank rows and titles."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from orderopt.files.access import from_cell, open_text
from orderopt.support.errors import InputError, require

_HEAD_ROWS = 60
_BLOCK_CELLS = 2**20
_SEPARATORS = "\t;,|"
_BLANK = ' \t\r\n\xa0;,|"\x1a'
_NUMBER = r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\([^()]*\)(?!\S)|\{.*\}|\S+)')
_WORDS_FOR_NUMBERS = {"true": 1.0, "false": 0.0, "na": np.nan, "n/a": np.nan, "null": np.nan}
_SHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
INDEX_NAMES = frozenset({"", "unnamed: 0", "index"})

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


@lru_cache(maxsize=4096)
def number_in(cell: str) -> float | None:
    if re.fullmatch(_NUMBER, cell) or cell.lower().lstrip("+-") in ("nan", "inf"):
        return float(re.sub("^[-+]+(?=[a-zA-Z])", "", cell).replace(",", ".").replace("−", "-"))
    return np.nan if _SHEET_ERROR.fullmatch(cell) else _WORDS_FOR_NUMBERS.get(cell.lower())


def is_text(cell: str) -> bool:
    return bool(cell) and number_in(cell) is None


class Table:
    """Reads the head of a file to learn its layout, and then streams its rows as often as asked."""

    def __init__(self, path: Path, ragged: bool = False) -> None:
        """A `ragged` table has rows of any length, and so no titles."""
        self._path, self._ragged = path, ragged
        self._start = 1
        lines = list(islice(self._lines(), _HEAD_ROWS))
        require(lines, "it holds no data")
        self.separator = _choose_separator([line for _, line in lines])
        self.head: list[Row] = [(number, self.cells(line)) for number, line in lines]
        # The later rows decide, since titles come first.
        widths = Counter(len(cells) for _, cells in self.head[::-1])
        self.width = widths.most_common(1)[0][0]
        self.skipped: list[Row] = []
        while not ragged and len(self.head[0][1]) != self.width and self._starts_with_title():
            self.skip_row()

    def _starts_with_title(self) -> bool:
        """A row of another width with text in it, unless its names recur below, as a damaged edge's would."""
        words = {cell for cell in self.head[0][1] if is_text(cell)}
        below = {cell for _, cells in self.head[2:] for cell in cells}
        return bool(words) and not (words <= below and is_text(self.head[0][1][0]))

    def skip_row(self) -> list[str]:
        """Take the first row out of the data, and return it."""
        self.skipped.append(row := self.head.pop(0))
        self._start = row[0] + 1
        require(self.head, "it holds a header and no data")
        return row[1]

    def comments(self) -> list[str]:
        """The comment lines above the data."""
        with open_text(self._path) as file:
            return [line.strip()[1:].strip() for line in islice(file, self.head[0][0]) if _is_comment(line)]

    def _lines(self) -> Iterator[tuple[int, str]]:
        with open_text(self._path) as file:
            for number, line in enumerate(file, 1):
                if number >= self._start and line.lstrip(_BLANK) and not _is_comment(line):
                    yield number, line

    def cells(self, line: str) -> list[str]:
        """Without surrounding spaces and quotes, a closing comment, or empty cells at the end."""
        line = line.rstrip() if '"' in line or "#" not in line else re.sub(r"\s#\s.*", "", line).rstrip()
        if self.separator is None or (self.separator == "\t" and "\t" not in line):
            return [from_cell(quoted.replace('""', '"') or bare) for quoted, bare in _WORD.findall(line)]
        cells = [from_cell(cell.strip()) for cell in _split(line, self.separator)]
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return cells

    def rows(self) -> Iterator[Row]:
        for number, line in self._lines():
            yield number, self._checked(number, line)

    def _checked(self, number: int, line: str) -> list[str]:
        cells = self.cells(line)
        if len(cells) != self.width and not self._ragged:
            raise InputError(
                f"line {number} has {len(cells)} values where the other rows have {self.width}: {line.strip()[:60]!r}"
            )
        return cells

    def first_column(self) -> list[str]:
        pattern = re.compile(rf'[ "]*([^{self.separator}"\n]*)' if self.separator else r'[\s"]*([^\s"]*)')
        # Equal cells share one string, which keeps millions of rows small.
        seen: dict[str, str] = {}
        cells = (match[1].strip() for _, line in self._lines() if (match := pattern.match(line)))
        return [seen.setdefault(cell, cell) for cell in cells]

    def numbers(self, columns: Sequence[int]) -> Iterator[tuple[Sequence[int], np.ndarray]]:
        """Blocks of the given columns as floats, with the line number of each row."""
        lines = self._lines()
        while block := list(islice(lines, 1 + _BLOCK_CELLS // self.width)):
            numbers, texts = zip(*block, strict=True)
            try:
                values = np.loadtxt(texts, delimiter=self.separator, quotechar='"', comments=None, ndmin=2)
            except ValueError:
                values = np.zeros((0, 0))
            if values.shape == (len(block), self.width):
                yield numbers, values.take(columns, axis=1)
            else:
                yield numbers, np.array([self._numbers_in(number, line, columns) for number, line in block])

    def _numbers_in(self, number: int, line: str, columns: Sequence[int]) -> list[float | None]:
        cells = self._checked(number, line)
        values = [number_in(cells[column]) for column in columns]
        if None in values:
            column = columns[values.index(None)]
            fault = f"{cells[column][:40]!r} is not a number" if cells[column] else "the cell is empty"
            raise InputError(f"line {number}, column {column + 1}: {fault}")
        return values

    def remarks(self) -> str:
        """Which lines were not taken for data, for the line that says what was read."""
        numbers = ", ".join(str(number) for number, _ in self.skipped)
        return f" (header or title: line {numbers})" if numbers else ""


def _is_comment(line: str) -> bool:
    start = line.lstrip(' \t"')
    return start.startswith(("#", "%", "//")) and not _SHEET_ERROR.match(start)


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{error}: {line[:60]!r}") from error


def _choose_separator(lines: list[str]) -> str | None:
    """The first separator that most lines have, or None for white space.

    It is passed over if it leaves cells like "1 2", as a decimal comma or a stray tab would.
    """
    lines = lines[len(lines) // 2 :]
    # networkx writes tuple labels and attribute dictionaries unquoted, with commas inside.
    bare = [re.sub(r'"[^"]*"|\([^()]*\)|\{.*\}', "x", line).strip(" \r\n") for line in lines]
    for separator in _SEPARATORS:
        rows = [line.split(separator) for line in bare if separator in line.strip()]
        spaced = [row for row in rows if any(_is_several_numbers(cell.strip()) for cell in row)]
        if 2 * (len(rows) - len(spaced)) > len(lines) or (rows and not spaced and 2 * len(rows) == len(lines)):
            return separator
    return None


def _is_several_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and number_in(words[-1]) is not None and (len(words) > 2 or number_in(words[0]) is not None)
