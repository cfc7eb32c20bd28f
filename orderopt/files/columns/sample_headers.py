"""Whether a table of samples has names for its columns, and where they stand."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from string import ascii_lowercase

import numpy as np

from orderopt.files.columns.bit_strings import BITS
from orderopt.files.columns.counts import LIKE_COUNTS, SMALL, names_counts
from orderopt.files.columns.names import is_bookkeeping, is_index_name
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.columns.values import is_gap, spelling_of
from orderopt.files.table import Table, is_text, number_in, numbers_in
from orderopt.support.errors import require

_SPIN_VALUES = {-1, 0, 1}
_COMPARED_CELLS = 2**15
"""The cells below a first row among which its own are looked for. Not tuned: more would find rarer values."""


def take_names(table: Table, choices: SampleChoices) -> list[str] | None:
    """The names of the columns, if there are any. Their row, and any title, is taken out of the table."""
    if choices.header is not None:
        if not choices.header:
            return None
        cells = table.head[0].cells
        return table.take_header(may_be_data=not any(map(is_text, cells)) or all(_recurrences(table)))
    first = table.head[0].cells
    is_alone = len(table.head) == 1 and not table.skipped and len(set(first)) == len(first) > 1
    require(not (is_alone and all(map(is_text, first))), "it holds a header and no data; or else say --header no")
    names = None
    is_header = _is_header_of_spins if _is_of_spins(table) else _is_header_of_values
    while len(table.head) > 1 and is_header(table, names):
        cells = table.head[0].cells
        names = table.take_header(may_be_data=not any(map(is_text, cells)) or _letter_columns(cells))
        if len(table.head) > 1 and _are_units(table):
            table.skip_row()
    return names or _names_one_short(table, choices) or _names_too_many(table) or _names_in_comment(table)


def _names_one_short(table: Table, choices: SampleChoices) -> list[str] | None:
    """R leaves out the name of the column of row names."""
    if not (short := table.short_header()):
        return None
    first = [cells[0] for _, cells in table.head]
    is_quoted = table.is_quoted(table.skipped[-1]) and table.is_quoted(table.head[0]) and not table.separator
    if is_quoted or first == [str(row + 1) for row in range(len(first))] or any(map(is_text, first)):
        return ["", *short]
    if not _are_names(short):
        return None
    require(
        "1" in map(str, choices.roles or ()),
        f"line {table.skipped[-1].line} has {len(short)} names for {table.width} columns; "
        "choose with --column-roles 1=count or ignore, or if it is a title, say --header no",
    )
    return ["", *short]


def _names_too_many(table: Table) -> list[str] | None:
    """A line of another width was skipped as a title, but one of single words is a header that does not fit."""
    if not (table.skipped and table.separator):
        return None
    number, cells = table.skipped[-1]
    has_spaces = any(" " in cell for cell in cells)
    if len(cells) > table.width and not has_spaces:
        return cells
    require(
        len(cells) == 1 or has_spaces,
        f"line {number} has {len(cells)} names for {table.width} columns; if it is a title, say --header no",
    )
    return None


def _names_in_comment(table: Table) -> list[str] | None:
    """NumPy writes a header as a comment."""
    if not (comments := table.comments()):
        return None
    cells = table.cells(comments[-1])
    return cells if len(cells) == table.width and (table.separator or _are_names(cells[1:])) else None


def _names_a_role(cell: str) -> bool:
    is_name = names_counts(cell) or cell.lower() == "energy" or (is_bookkeeping(cell) and not re.search(r"\d", cell))
    return is_name and spelling_of(cell) != "no"


def _are_names(cells: Sequence[str]) -> bool:
    """Between spaces, only short or known names tell a header from a sentence."""
    is_known = [names_counts(cell) or cell.lower() == "energy" for cell in cells]
    return all(known or re.search(r"^.$|\d", cell) for cell, known in zip(cells, is_known, strict=True))


def _are_units(table: Table) -> bool:
    """Whether the row below the names has only dashes and text in brackets, which no column has again."""
    cells = [cell for cell in table.head[0].cells if cell]
    in_brackets = all(re.fullmatch(r"\(.*\)|\[.*\]|-", cell) for cell in cells)
    return in_brackets and not any(_recurrences(table))


def _is_of_spins(table: Table) -> bool:
    """Whether the later rows hold spins or bit strings with no gaps, and at most row names and a count besides."""
    rows = [cells for _, cells in table.head[len(table.head) // 2 :]]
    if any(len(cells) < table.width or any(map(is_gap, cells)) for cells in rows):
        return False
    if any(map(is_gap, table.head[0].cells[1:])):
        return False
    others = [cells for cells in zip(*rows, strict=False) if not _are_spins(cells)]
    texts = [cells for cells in others if any(map(is_text, cells))]
    if any(len(set(cells)) < len(cells) or spelling_of(cells[0]) in ("yes", "no") for cells in texts):
        return False
    return len(texts) < 2 and len(others) < table.width and len(others) - len(texts) < 2


def _are_spins(cells: Sequence[str]) -> bool:
    return all(number_in(cell) in _SPIN_VALUES or BITS.fullmatch(cell) for cell in cells)


def _is_header_of_values(table: Table, names_so_far: list[str] | None) -> bool:
    """A row is data if its cells recur in their columns. Below names, only a row that stands out is more of them."""
    cells, recurrences = table.head[0].cells, _recurrences(table)
    if names_so_far:
        is_text_above_numbers = any(
            _is_word(cell) and not any(map(_is_word, below))
            for cell, below in zip(cells, _columns_below(table), strict=False)
            if below
        )
        return is_text_above_numbers and not any(recurrences) and all(_is_word(cell) for cell in cells[1:])
    if not any(_is_word(cell) for cell in cells):
        is_above_text = all(any(map(_is_word, below)) for below in _columns_below(table)[1:])
        is_rising = all(np.diff(numbers_in([cell for cell in cells if cell])) > 0)
        is_apart = len(recurrences) > 2 and 2 * sum(recurrences) < len(recurrences)
        return len(cells) > 1 and is_rising and (_count_columns(cells) or is_above_text or is_apart)
    if 2 * sum(recurrences) < len(recurrences) or not recurrences or _letter_columns(cells):
        return True
    # The names 0 and 1 recur among spins, so the text decides.
    texts = {cell: below for cell, below in zip(cells, _columns_below(table), strict=False) if _is_word(cell)}
    is_new = all(_value_of(cell) not in map(_value_of, below) for cell, below in texts.items())
    numbers = [cell for cell in cells if cell and not _is_word(cell)]
    is_name = any(
        _names_a_role(cell) or (LIKE_COUNTS.fullmatch(cell) and not any(map(_is_word, below)))
        for cell, below in texts.items()
    )
    return is_new and is_name and len(set(numbers)) == len(numbers)


def _columns_below(table: Table) -> list[list[str]]:
    """The cells that are no gaps, without the rows that repeat the first, as a header does where files were joined."""
    first = table.head[0].cells
    rows = [cells for _, cells in islice(table.rows(), 1, 2 + _COMPARED_CELLS // table.width)]
    if len(set(first)) == len(first):
        rows = [cells for cells in rows if cells != first]
    return [[row[at] for row in rows if at < len(row) and not is_gap(row[at])] for at in range(table.width)]


def _recurrences(table: Table) -> list[bool]:
    """For each cell of the first row that tells anything, whether its column has it again."""
    cells = table.head[0].cells
    are_numbered, recurrences = _count_columns(cells), []
    for cell, below in zip(cells, _columns_below(table), strict=False):
        if is_gap(cell) or not below or (are_numbered and not _is_word(cell)):
            continue
        values = set(map(_value_of, below))
        is_of_another_kind = all(_kind_of(other) != _kind_of(cell) for other in set(below))
        if _value_of(cell) in values or is_of_another_kind or 2 * len(values) <= len(below):
            recurrences.append(_value_of(cell) in values)
    return recurrences


def _is_word(cell: str) -> bool:
    """Unlike `is_text`, it holds for None, which may be an answer."""
    return not is_gap(cell) and (is_text(cell) or cell.lower() == "none")


def _kind_of(cell: str) -> str:
    return "word" if _is_word(cell) else "large" if abs(number_in(cell) or 0) > SMALL else "small"


def _value_of(cell: str) -> float | str:
    """Yes and no are one, since either shows that the other is no name."""
    number = number_in(cell)
    return spelling_of(cell).replace("yes", "no") if number is None or math.isnan(number) else number


def _count_columns(cells: Sequence[str]) -> bool:
    """Whether the numbers among the cells count from 0 or 1, as the names of unnamed columns do."""
    numbers = [cell for cell in cells if cell and not _is_word(cell)]
    runs = ([str(start + at) for at in range(len(numbers))] for start in (0, 1))
    return len(numbers) > 2 and numbers in runs


def _letter_columns(cells: Sequence[str]) -> bool:
    """A, B, C and so on are names, even above answers with the same letters."""
    return len(cells) > 2 and list(ascii_lowercase[: len(cells)]) == [cell.lower() for cell in cells]


def _is_header_of_spins(table: Table, names_so_far: list[str] | None) -> bool:
    (number, cells), *rest = table.head
    values = [value for cell in cells if (value := number_in(cell)) is not None]
    if any(value < 0 or math.isnan(value) or value % 1 for value in values) or len(set(values)) < len(values):
        return False
    # Below a row of names, numbers are a header only if that row may be a title, which takes spaces between words.
    if values and names_so_far and (table.separator or _are_names(names_so_far[1:])):
        return False
    below = [[row[at] for _, row in rest if at < len(row)] for at in range(len(cells))]
    if not cells[0] and values and set(values) <= {0, 1} and len(set(below[0])) < len(below[0]):
        return False  # a missing value, since an index does not repeat
    if not cells[0] or any(map(is_text, cells)):
        return _are_text_names(number, cells, below, values)
    return "" not in cells and len(cells) > 1 and _are_integer_names(number, cells, below, values)


def _are_text_names(number: int, cells: list[str], below: list[list[str]], values: list[float]) -> bool:
    texts = [at for at, cell in enumerate(cells) if is_text(cell) or not cell]
    is_known = is_index_name(cells[0]) or any(
        cells[at] and _names_a_role(cells[at]) and not any(map(_names_a_role, below[at])) for at in texts
    )
    if is_known or not values:
        return True
    if all(any(map(is_text, below[at])) for at in texts):
        # Text above text names a row, unless numbers that are no spins stand above spins.
        columns = zip(numbers_in(cells), map(numbers_in, below), strict=True)
        return sum(value > 1 and set(rest.tolist()) <= _SPIN_VALUES for value, rest in columns) > 1
    require(
        2 * len(values) < len(cells) or max(values) > 1,
        f"line {number} mixes spins with text: {cells}; if it holds names, say --header yes",
    )
    return True


def _are_integer_names(number: int, cells: list[str], below: list[list[str]], values: list[float]) -> bool:
    """Distinct integers are names if they could be neither spins nor spins with a count."""
    columns = zip(cells, below, strict=True)
    if any(all(BITS.fullmatch(other) and len(other) == len(cell) for other in [cell, *rest]) for cell, rest in columns):
        return sum(value > 1 for value in values) > 2
    levels = [set(numbers_in(column).tolist()) for column in below]
    if any(-1 in levels[at] and value != 1 for at, value in enumerate(values)):
        return True
    if not levels[-1] <= _SPIN_VALUES and max(values[1:-1], default=0) <= 1:
        return False
    if any(-1 in level for level in levels) and 0 in values[1:]:
        return True
    rows = list(zip(*below, strict=False))
    require(
        max(values[:-1]) > 1 or values[-1] <= len(cells) or len(set(rows)) < len(rows),
        f"line {number} could be names, or spins and a count; say --header yes or no",
    )
    return max(values[1:]) > 1
