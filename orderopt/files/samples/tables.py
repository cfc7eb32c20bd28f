"""Samples in text: a column for each spin, or one column of bit strings."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from orderopt.files.access import label_from_text
from orderopt.files.columns.bit_strings import bit_column, roles_beside_bits
from orderopt.files.columns.sample_headers import take_names
from orderopt.files.columns.samples import Column, SampleChoices, assign_roles, names_counts, refuse_doubtful_ones
from orderopt.files.table import HEAD_ROWS, Table, is_text, is_total, numbers_in
from orderopt.models.sample_input import SampleBuilder
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require


def read_sample_table(table: Table, choices: SampleChoices) -> Samples:
    names = take_names(table, choices)
    if names is not None and len(names) != table.width:
        lack = "; the values of the last are missing" if len(names) > table.width else ""
        raise InputError(f"the header has {len(names)} names for {table.width} columns{lack}")
    chosen = choices.by_index(names, table.width)
    require(not is_total(table.head[-1].cells[0]), f"line {table.head[-1].line} is a row of totals; remove it")
    columns = _columns(table, names)
    if (bits := bit_column(table, columns, chosen)) is not None:
        return replace(_read_bit_strings(table, columns, bits, chosen), remarks=table.remarks())
    roles = assign_roles(columns, chosen, choices.spins, in_file=True)
    labels: list[Hashable] | None = [label_from_text(names[column]) for column in roles.spins] if names else None
    builder, width = SampleBuilder(len(roles.spins), labels, "line"), len(roles.spins)
    for numbers, block in table.numbers(roles.spins if roles.count is None else [*roles.spins, roles.count]):
        builder.add(block[:, :width], None if roles.count is None else block[:, -1].copy(), numbers)
    coding = "bool" if columns[roles.spins[0]].is_bool else None
    samples = builder.build("rows" if roles.count is None else "histogram", coding, roles.notes)
    if roles.count is not None:
        _refuse_grouped_digits(table, roles.count, roles.spins[0], samples)
    if names is None and choices.spins is None and not chosen and roles.count is None and table.width > 1:
        refuse_doubtful_ones(columns[0], samples)
    return replace(samples, remarks=table.remarks())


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
            number=at + 1,
            name=names[at] if names else None,
            values=values.get(at, np.full(len(first), np.nan)),
            is_bool=head[0][at].lower() in ("true", "false"),
            texts=[row[at] for row in head] if at in texts else (),
        )
        for at in range(table.width)
    ]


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
    first_rows = bit_rows(strings, length, [row.line for row in table.head])
    count, notes = roles_beside_bits(columns, bits, first_rows, chosen)
    builder = SampleBuilder(length, None, "line")
    for numbers, block in table.column_blocks():
        rows = bit_rows(block[bits], length, numbers)
        builder.add(rows, None if count is None else numbers_in(block[count]), numbers)
    order = "each bit string is read from the left, so its first character is spin 1"
    samples = builder.build("rows" if count is None else "histogram", "binary", [order, *notes])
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
