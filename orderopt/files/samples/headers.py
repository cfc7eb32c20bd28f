"""Whether a table of samples has names for its columns, and where they stand."""

import math
import re
from collections.abc import Callable
from itertools import islice, zip_longest
from string import ascii_lowercase

import numpy as np

from orderopt.files.cells import is_text, label_from_text, number_in
from orderopt.files.columns.notation import is_measure
from orderopt.files.columns.samples import has_known_role
from orderopt.files.columns.values import is_gap, spelling_of
from orderopt.files.table import TextTable
from orderopt.support.errors import InputError, require

_SPINS = {-1, 0, 1}
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}
_COMPARED_CELLS = 2**15
"""The cells below a first row among which its own are looked for. Not tuned: more would find rarer values."""


def take_names(
    table: TextTable, header: bool | None, judge: Callable[[TextTable], bool] | None = None
) -> list[str] | None:
    """The names of the columns, if there are any. Their row is taken out of the table.

    Where the user does not say whether the first row holds names, `judge` does, and by default `starts_with_names`.
    """
    if header is False:
        return None
    if len(table.head) > 3 and table.head[2].cells[0].startswith('{"ImportId"'):
        names, _questions, _import_ids = (table.skip_row() for _ in range(3))  # as Qualtrics writes them
        return names
    if header is None and not (judge or starts_with_names)(table):
        return _names_above(table)
    names = table.skip_row() if header or judge else _take_header(table)
    names = _with_options(table, names)
    fault = f"the header has {len(names)} names for {table.width} columns"
    require(len(names) == table.width, f"{fault}; name every column, in one row")
    if not (header or judge):
        _refuse_second_header(table)
    return names


def _with_options(table: TextTable, names: list[str]) -> list[str]:
    """SurveyMonkey names the options of a question in a second row."""
    cells = table.head[0].cells
    is_second = [cell for cell in cells if cell in _SURVEY_MONKEY] and not any(map(is_measure, cells))
    if not is_second or any(_SURVEY_MONKEY & {*row} for _, row in table.head[1:]):
        return names
    options = [option if option not in _SURVEY_MONKEY else "" for option in table.skip_row()]
    questions = [next(filter(None, names[at::-1]), "") for at in range(table.width)]
    return [": ".join(filter(None, parts)) for parts in zip_longest(questions, options)]


def _take_header(table: TextTable) -> list[str]:
    names = table.skip_row()
    # Between spaces, a title may have as many words as the table has columns.
    if not table.separator and not _are_short(names) and starts_with_names(table):
        names = table.skip_row()
    if any(map(is_text, names)):
        table.skip_repeats()
    return names


def _refuse_second_header(table: TextTable) -> None:
    line, cells = table.head[0]
    if not any(map(_is_word, cells)):
        return
    second = _FirstRow(table)
    is_unlike = len(second.recurs) > 1 or second.has_word_above_numbers
    if is_unlike and not (any(second.recurs) or second.is_repeated):
        fault = f"line {line} may be a second row of names or units"
        raise InputError(f"{fault}; remove it, or if it is data, say --header yes")


def starts_with_names(table: TextTable) -> bool:
    """Names are unlike the cells below them, and data recurs there. A row that does both is refused."""
    if (verdict := _FirstRow(table).is_names()) is None:
        line, cells = table.head[0]
        raise InputError(f"line {line} could be names or data: {cells[:8]}; say --header yes or no")
    return verdict


class _FirstRow:
    def __init__(self, table: TextTable) -> None:
        self._cells = cells = table.head[0].cells
        rows = [row for _, row in islice(table.rows(), 1, 3 + _COMPARED_CELLS // table.width)]
        self.is_repeated = cells in rows
        rows = [row for row in rows if row != cells]
        self._pairs: list[tuple[float | str, set[float | str]]] = []
        """Each cell that is no gap, and the values below it."""
        self.recurs: list[bool] = []
        """Whether a cell is among them. Above values that seldom recur themselves, a new one tells nothing."""
        for at, cell in enumerate(cells):
            below = [row[at] for row in rows if at < len(row)]
            values = {_value_of(other) for other in set(below) if not is_gap(other)}
            if values and not is_gap(cell):
                self._pairs.append((value := _value_of(cell), values))
                if value in values or 2 * len(values) <= len(below) or _is_word_above_numbers(value, values):
                    self.recurs.append(value in values)
        self.has_word_above_numbers = any(_is_word_above_numbers(*pair) for pair in self._pairs)
        self._has_index = not cells[0] and len({row[0] for row in rows} - {""}) == len(rows) > 0

    def is_names(self) -> bool | None:
        """None if it could be either."""
        cells = [cell for cell in self._cells if cell]
        numbers = [label_from_text(cell) for cell in cells if not _is_word(cell)]
        whole = [number for number in numbers if isinstance(number, int) and number >= 0]
        may_be_names = len(set(whole)) == len(numbers)
        if self.has_word_above_numbers:
            is_damaged = numbers and max(whole, default=0) < 2 and not any(map(has_known_role, cells))
            return True if may_be_names and not is_damaged else None
        if not may_be_names or self._has_index:
            return may_be_names
        letters = ascii_lowercase[: max(3, len(cells))]
        is_series = set(np.diff(whole)) == {1} if len(whole) > 2 else [*map(str.lower, cells)] == [*letters]
        # A count may stand above a long run of 1.
        inner = self._pairs[1:-1]
        spins = inner + [pair for pair in self._pairs[:: len(inner) + 1] if pair[1] != {1}]
        spins = [(value, below) for value, below in spins if below <= _SPINS]
        if strangers := [below for value, below in spins if value not in below | {1} and (value or -1 in below)]:
            return True if is_series or len(strangers) > 2 or -1 in strangers[0] else None
        if len(numbers) == len(cells):
            is_apart = len(self.recurs) > 2 and not any(self.recurs)
            return None if is_series or is_apart or (len(cells) > 2 and self._is_above_text()) else False
        if not any(self.recurs):
            return None if self.is_repeated or (numbers and self.recurs) else not numbers
        return False if (all(self.recurs) and not is_series) or len(set(cells)) < len(cells) else None

    def _is_above_text(self) -> bool:
        return any(all(isinstance(other, str) for other in below) for _, below in self._pairs)


def _is_word_above_numbers(value: float | str, below: set[float | str]) -> bool:
    return isinstance(value, str) and not any(isinstance(other, str) for other in below)


def _is_word(cell: str) -> bool:
    """Unlike `is_text`, it holds for None, which may be an answer."""
    return (is_text(cell) or cell.lower() == "none") and not (is_gap(cell) or is_measure(cell))


def _value_of(cell: str) -> float | str:
    """Yes and no are one, since either shows that the other is no name.

    A date, or a number with marks, stands as any number that is unlike the others.
    """
    number = number_in(cell)
    if (number is None or math.isnan(number)) and _is_word(cell):
        return spelling_of(cell).replace("yes", "no")
    return float(hash(cell)) if number is None else number


def _are_short(names: list[str]) -> bool:
    """Between spaces, only short or known names tell a header from a sentence."""
    return all(has_known_role(name) or re.search(r"^.$|\d", name) for name in names[1:])


def _names_above(table: TextTable) -> list[str] | None:
    """R writes no name above its row names, so its header looks like a title. NumPy writes its own as a comment."""
    if short := table.short_header():
        first = [cells[0] for _, cells in table.head]
        are_row_numbers = first == [str(row + 1) for row in range(len(first))]
        if are_row_numbers or any(map(is_text, first)) or (table.is_quoted(table.head[0]) and not table.separator):
            return ["", *short]
    for line, cells in table.skipped[-1:]:
        is_title = len(cells) == 1 or (" " in "".join(cells) if table.separator else not _are_short(cells))
        fault = f"line {line} has {len(cells)} names for {table.width} columns"
        require(is_title, f"{fault}; name every column, or if it is a title, say --header no")
    for cells in map(table.cells, table.comments()[-1:]):
        if len(cells) == table.width and (table.separator or _are_short(cells)):
            return cells
    return None
