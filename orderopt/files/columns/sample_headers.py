"""Whether a table of samples has names for its columns, and where they stand."""

import math
import re
from collections.abc import Sequence

from orderopt.files.columns.bit_strings import BITS
from orderopt.files.columns.names import is_bookkeeping, is_index_name
from orderopt.files.columns.samples import SampleChoices, names_counts
from orderopt.files.table import Table, is_text, number_in, numbers_in
from orderopt.support.errors import require

_SPIN_VALUES = {-1, 0, 1}


def take_names(table: Table, choices: SampleChoices) -> list[str] | None:
    """The names of the columns, if there are any. Their row, and any title, is taken out of the table."""
    if choices.header is not None:
        return table.take_header(may_be_data=not any(map(is_text, table.head[0].cells))) if choices.header else None
    names = None
    while len(table.head) > 1 and _is_header(table, names):
        cells = table.head[0].cells
        names = table.take_header(may_be_data={number_in(cell) for cell in cells} <= _SPIN_VALUES)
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
        choices.first_role,
        f"line {table.skipped[-1].line} has {len(short)} names for {table.width} columns; "
        "choose with --first-column count or index, or if it is a title, say --header no",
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


def _are_names(cells: Sequence[str]) -> bool:
    """Between spaces, only short or known names tell a header from a sentence."""
    is_known = [names_counts(cell) or cell.lower() == "energy" for cell in cells]
    return all(known or re.search(r"^.$|\d", cell) for cell, known in zip(cells, is_known, strict=True))


def _is_header(table: Table, names_so_far: list[str] | None) -> bool:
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

    def names_a_role(cell: str) -> bool:
        return names_counts(cell) or (is_bookkeeping(cell) and not re.search(r"\d", cell))

    is_known = is_index_name(cells[0]) or any(
        cells[at] and names_a_role(cells[at]) and not any(map(names_a_role, below[at])) for at in texts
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
