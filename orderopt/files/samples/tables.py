"""Samples in text: a column for each spin, or one column of bit strings."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from orderopt.files.access import label_from_text
from orderopt.files.columns.names import is_bookkeeping, is_index_name
from orderopt.files.columns.samples import Column, assign_roles, chosen_roles, names_counts
from orderopt.files.table import HEAD_ROWS, Table, is_text, is_total, number_in, numbers_in
from orderopt.models.sample_input import SampleBuilder
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require

_BITS = re.compile(r"[01]{2,}")
_SPIN_VALUES = {-1, 0, 1}


def read_sample_table(
    table: Table, header: bool | None, first_role: str | None, choices: Mapping[Any, str] | None, spins: int | None
) -> Samples:
    names = _take_header(table, header, first_role)
    if names is not None and len(names) != table.width:
        lack = "; the values of the last are missing" * (len(names) > table.width)
        raise InputError(f"the header has {len(names)} names for {table.width} columns{lack}")
    chosen = ({0: first_role} if first_role else {}) | chosen_roles(choices, names, table.width)
    require(not is_total(table.head[-1][1][0]), f"line {table.head[-1][0]} is a row of totals; remove it")
    columns = _columns(table, names)
    if (bits := _bit_column(table, columns, chosen)) is not None:
        return replace(_read_bit_strings(table, columns, bits, chosen), remarks=table.remarks())
    roles = assign_roles(columns, chosen, spins, in_file=True)
    labels: list[Hashable] | None = [label_from_text(names[column]) for column in roles.spins] if names else None
    builder, width = SampleBuilder(len(roles.spins), labels, "line"), len(roles.spins)
    for numbers, block in table.numbers(roles.spins if roles.count is None else [*roles.spins, roles.count]):
        builder.add(block[:, :width], None if roles.count is None else block[:, -1].copy(), numbers)
    coding = "bool" if columns[roles.spins[0]].is_bool else None
    samples = builder.build("rows" if roles.count is None else "histogram", coding, roles.notes)
    if roles.count is not None:
        _refuse_grouped_digits(table, roles.count, roles.spins[0], samples)
    if names is None and spins is None and not chosen and roles.count is None and table.width > 1:
        # A histogram never repeats a row, so a repeat shows that the ones are spins.
        require(
            not (columns[0].all_ones and len(samples.distinct().counts) == len(samples.counts) > 1),
            "the first column is all 1, as counts or a constant spin would be; "
            "choose with --first-column spin, count or index",
        )
    return replace(samples, remarks=table.remarks())


def _take_header(table: Table, header: bool | None, first_role: str | None) -> list[str] | None:
    if header is not None:
        return table.take_header(may_be_data=not any(map(is_text, table.head[0][1]))) if header else None
    names = None
    while len(table.head) > 1 and _is_header(table, names):
        cells = table.head[0][1]
        names = table.take_header(may_be_data={number_in(cell) for cell in cells} <= _SPIN_VALUES)
    if names is None and (short := table.short_header()):
        first = [cells[0] for _, cells in table.head]
        is_quoted = table.is_quoted(table.skipped[-1]) and table.is_quoted(table.head[0]) and not table.separator
        if is_quoted or first == [str(row + 1) for row in range(len(first))] or any(map(is_text, first)):
            return ["", *short]  # R leaves out the name of the column of row names
        if _are_names(short):
            require(
                first_role,
                f"line {table.skipped[-1][0]} has {len(short)} names for {table.width} columns; "
                "choose with --first-column count or index, or if it is a title, say --header no",
            )
            return ["", *short]
    if names is None and table.skipped and table.separator:
        number, cells = table.skipped[-1]
        if len(cells) > table.width and not any(" " in cell for cell in cells):
            return cells
        require(
            len(cells) == 1 or any(" " in cell for cell in cells),
            f"line {number} has {len(cells)} names for {table.width} columns; if it is a title, say --header no",
        )
    if names is None and (comments := table.comments()):
        # NumPy writes a header as a comment.
        cells = table.cells(comments[-1])
        if len(cells) == table.width and (table.separator or _are_names(cells[1:])):
            names = cells
    return names


def _are_names(cells: Sequence[str]) -> bool:
    """Between spaces, only short or known names tell a header from a sentence."""
    is_known = [names_counts(cell) or cell.lower() == "energy" for cell in cells]
    return all(known or re.search(r"^.$|\d", cell) for cell, known in zip(cells, is_known, strict=True))


def _is_header(table: Table, names_so_far: list[str] | None) -> bool:
    (number, cells), *rest = table.head
    values = [value for cell in cells if (value := number_in(cell)) is not None]
    if any(value < 0 or value != value or value % 1 for value in values) or len(set(values)) < len(values):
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
    if any(
        all(_BITS.fullmatch(other) and len(other) == len(cell) for other in [cell, *rest]) for cell, rest in columns
    ):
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


def _columns(table: Table, names: list[str] | None) -> list[Column]:
    """From the first block of rows, which is all of a small file."""
    head = [cells for _, cells in islice(table.rows(), HEAD_ROWS)]
    texts = {at for at, cell in enumerate(head[-1]) if is_text(cell) and all(is_text(row[at] or "-") for row in head)}
    numeric = [at for at in range(table.width) if at not in texts]
    _, first = next(table.numbers(numeric, strict=False))
    values = dict(zip(numeric, first.T.copy(), strict=True))
    # Counts may be 1 for a long way down.
    ends = [at for at in numeric if at in (0, table.width - 1) or (names and names_counts(names[at]))]
    unsettled = [at for at in ends if (values[at] == 1).all()]
    if unsettled and len(first) == table.block_rows:
        values.update(zip(unsettled, np.concatenate([block for _, block in table.numbers(unsettled)]).T, strict=True))
    return [
        Column(
            at + 1,
            names[at] if names else None,
            values.get(at, np.full(len(first), np.nan)),
            head[0][at].lower() in ("true", "false"),
            [row[at] for row in head] if at in texts else (),
        )
        for at in range(table.width)
    ]


def _bit_column(table: Table, columns: list[Column], chosen: Mapping[int, str]) -> int | None:
    """The column of bit strings, if the spins are in one. A count of 10 looks the same, but never starts with 0."""
    found = []
    for at, column in enumerate(columns):
        cells = [row[at] if at < len(row) else "" for _, row in table.head]
        if chosen.get(at, "spin") == "spin" and all(map(_BITS.fullmatch, cells)) and not names_counts(column.name):
            others = [other for other in columns if other is not column and other.like_spins]
            starts_with_zero = any(cell[0] == "0" for cell in cells)
            if all(starts_with_zero and (other.all_ones or names_counts(other.name)) for other in others):
                found.append((at not in chosen, not starts_with_zero, is_bookkeeping(column.name), at))
    found.sort()
    is_tie = len(found) > 1 and found[0][:3] == found[1][:3]
    require(not is_tie, "two columns could be the bit strings; choose with --column-roles NUMBER=spin")
    return found[0][-1] if found else None


def bit_rows(strings: Sequence[str], length: int, numbers: Sequence[int], unit: str = "line") -> np.ndarray:
    """(strings, length) digits. `numbers` name each string in a message."""
    for string, number in zip(strings, numbers, strict=True):
        if len(string) != length or string.strip("01"):
            raise InputError(
                f"{unit} {number}: {string[:40]!r} is not {length} bits, as the first is; were zeros lost?"
            )
    return (np.frombuffer("".join(strings).encode(), np.uint8) - np.uint8(ord("0"))).reshape(-1, length)


def _read_bit_strings(table: Table, columns: list[Column], bits: int, chosen: Mapping[int, str]) -> Samples:
    strings = [cells[bits] for _, cells in table.head]
    length = len(strings[0])
    beside = [column for column in columns if column is not columns[bits]]
    # The strings stand in as spins of their own, so that the other columns are judged as in any table.
    stand_ins = bit_rows(strings, length, [number for number, _ in table.head]).T
    arranged = [replace(column, number=at + 1) for at, column in enumerate(beside)]
    arranged += [Column(len(beside) + 1 + at, None, values) for at, values in enumerate(stand_ins)]
    choices = {at: chosen[column.number - 1] for at, column in enumerate(beside) if column.number - 1 in chosen}
    roles = assign_roles(arranged, choices, length, in_file=True)
    require(len(roles.spins) == length, "there are other spins beside the bit strings; say --column-roles NAME=ignore")
    count = None if roles.count is None else beside[roles.count].number - 1
    builder = SampleBuilder(length, None, "line")
    for numbers, block in table.column_blocks():
        rows = bit_rows(block[bits], length, numbers)
        builder.add(rows, None if count is None else numbers_in(block[count]), numbers)
    order = "each bit string is read from the left, so its first character is spin 1"
    samples = builder.build("rows" if count is None else "histogram", "binary", [order, *roles.notes])
    if count is not None:
        _refuse_grouped_digits(table, count, bits, samples)
    return samples


def _refuse_grouped_digits(table: Table, count: int, spin: int, samples: Samples) -> None:
    """A count of "2.000" or "2,000" beside plain spins may mean two thousand."""
    if ((samples.counts > 0) & (samples.counts < 1)).any():
        return
    rows = table.rows() if samples.weighting else islice(table.rows(), HEAD_ROWS)
    decimals = [(number, cells[count]) for number, cells in rows if not re.search("[.,]", cells[spin])]
    decimals = [(number, cell) for number, cell in decimals if not cell.isdigit()]
    if decimals and all(re.fullmatch(r"\d{1,3}[.,]\d{3}", cell) for _, cell in decimals):
        number, cell = decimals[0]
        raise InputError(f"line {number}: the count {cell!r} is ambiguous; write it ungrouped, or with more decimals")
