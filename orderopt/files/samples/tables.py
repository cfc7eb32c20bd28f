"""Samples in text: a column for each variable, or strings of bits."""

import re
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from orderopt.core.data import MAX_VALUES, Data
from orderopt.files.access import label_from_text
from orderopt.files.columns.bit_strings import bit_columns, roles_beside_bits
from orderopt.files.columns.building import data_of
from orderopt.files.columns.counts import names_counts
from orderopt.files.columns.packing import ONLY_FIT, SampleBuilder
from orderopt.files.columns.sample_headers import take_names
from orderopt.files.columns.samples import Roles, SampleChoices, assign_roles, refuse_doubtful_ones
from orderopt.files.columns.values import Column
from orderopt.files.samples.layout import SampleTable
from orderopt.files.table import HEAD_ROWS, Table, is_total, numbers_in
from orderopt.support.errors import InputError, require


def open_sample_table(path: Path, choices: SampleChoices) -> tuple[SampleTable, list[str] | None]:
    """The table without its header, and the names of its columns if it has any."""
    table = SampleTable(path, has_gaps=not choices.only_spins)
    names = take_names(table, choices)
    if names is not None and len(names) != table.width:
        lack = "; the values of the last are missing" if len(names) > table.width else ""
        raise InputError(f"the header has {len(names)} names for {table.width} columns{lack}")
    return table, names


def read_sample_table(path: Path, choices: SampleChoices) -> Data:
    table, names = open_sample_table(path, choices)
    return replace(_TableReader(table, names, choices).read(), remarks=table.remarks())


class _TableReader:
    """The first block of rows shows whether the table is of spins, which are then packed as they are read."""

    def __init__(self, table: SampleTable, names: list[str] | None, choices: SampleChoices) -> None:
        self._table, self._names, self._choices = table, names, choices
        self._chosen = choices.by_index(names, table.width)

    def read(self) -> Data:
        table, only_spins = self._table, self._choices.only_spins
        lines, columns = self._columns(table.block_rows)
        has_more = len(lines) == table.block_rows
        judged = self._with_late_counts(columns) if has_more else columns
        if samples := _read_bit_strings(table, judged, self._chosen, only_spins):
            return samples
        roles = assign_roles(judged, self._chosen, self._choices)
        data: Data | None = self._packed(judged, roles)
        if data is None:
            if has_more:
                # Ids and measurements would take most of the time and the memory.
                kept = {*roles.variables, roles.count}
                unused = {c.index: c for c in columns if c.index not in kept and len(c.values) > MAX_VALUES}
                lines, columns = self._columns(None, unused)
                columns = [unused.get(column.index, column) for column in columns]
                roles = assign_roles(columns, self._chosen, self._choices)
            data = data_of(columns, roles, self._labels(roles), only_spins=only_spins, lines=lines.tolist())
        if roles.count is not None:
            counts = data.counts
            _refuse_grouped_digits(table, roles.count, roles.variables[0], counts)
        is_unguided = self._names is None and self._choices.spins is None and not self._chosen
        if data.variables.coding and is_unguided and roles.count is None and table.width > 1:
            refuse_doubtful_ones(judged[0], data)
        return data

    def _columns(self, rows: int | None, unused: Container[int] = ()) -> tuple[np.ndarray, list[Column]]:
        lines, cells = self._table.coded_columns(rows, unused=unused)
        texts, codes = cells[0]
        is_totals = is_total(texts[codes[-1]]) and np.count_nonzero(codes == codes[-1]) == 1
        require(not is_totals, f"line {lines[-1]} is a row of totals; remove it")
        names: Sequence[str | None] = self._names or [None] * len(cells)
        return lines, [
            Column.of_cells(at + 1, names[at], texts, codes, in_text=True, verbatim=self._chosen.get(at) == "text")
            for at, (texts, codes) in enumerate(cells)
        ]

    def _with_late_counts(self, columns: list[Column]) -> list[Column]:
        """Counts may be 1 for a long way down, so a column that could be them is judged whole."""
        may_count = [column for column in columns if column in (columns[0], columns[-1]) or names_counts(column.name)]
        if not (ones := [column.index for column in may_count if column.all_ones and column.is_numeric]):
            return columns
        whole = np.concatenate([block for _, block in self._table.numbers(ones, strict=False)]).T
        late = {at: Column.of_numbers(at + 1, columns[at].name, cells) for at, cells in zip(ones, whole, strict=True)}
        return [late.get(column.index, column) for column in columns]

    def _labels(self, roles: Roles) -> list[Hashable] | None:
        return [label_from_text(self._names[at]) for at in roles.variables] if self._names else None

    def _packed(self, columns: list[Column], roles: Roles) -> Data | None:
        """None if the table must be read whole: it has words for spins, or other values that will do."""
        variables, width = [columns[at] for at in roles.variables], len(roles.variables)
        if self._choices.only_spins:
            if any(column.answers and not column.is_bool for column in variables):
                return None
        elif roles.needs_all_rows or not all(column.like_spins and not column.has_gaps for column in variables):
            return None
        builder = SampleBuilder(width, self._labels(roles), "line")
        try:
            for numbers, block in self._table.numbers(
                [*roles.variables, *([] if roles.count is None else [roles.count])]
            ):
                builder.add(block[:, :width], None if roles.count is None else block[:, -1].copy(), numbers)
        except InputError as error:
            if not self._choices.only_spins:
                return None
            if "missing value" in str(error):
                raise InputError(f"{error}; {ONLY_FIT}") from error
            raise
        coding = "bool" if variables[0].is_bool else None
        return builder.build("rows" if roles.count is None else "histogram", coding, roles.notes)


def bit_rows(strings: Sequence[str], length: int, numbers: Sequence[int], unit: str = "line") -> np.ndarray:
    """(strings, length) digits. `numbers` name each string in a message."""
    for string, number in zip(strings, numbers, strict=True):
        if len(string) != length or string.strip("01"):
            raise InputError(
                f"{unit} {number}: {string[:40]!r} is not {length} bits, as the first is; were zeros lost?"
            )
    return (np.frombuffer("".join(strings).encode(), np.uint8) - np.uint8(ord("0"))).reshape(-1, length)


def _joined(registers: Sequence[Sequence[str]]) -> list[str]:
    return ["".join(parts).replace(" ", "") for parts in zip(*registers, strict=True)]


def _read_bit_strings(table: Table, columns: list[Column], chosen: Mapping[int, str], only_spins: bool) -> Data | None:
    """None if the spins are not strings of bits."""
    if not (bits := bit_columns(table, columns, chosen, only_spins)):
        return None
    strings = _joined([[cells[at] for _, cells in table.head] for at in bits])
    length = len(strings[0])
    if not only_spins and table.width > len(bits) + 1 and len(set(map(len, strings))) > 1:
        return None
    first_rows = bit_rows(strings, length, [row.line for row in table.head])
    if not (roles := roles_beside_bits(columns, bits, first_rows, chosen, only_spins)):
        return None
    builder = SampleBuilder(length, None, "line")
    for numbers, block in table.blocks():
        rows = bit_rows(_joined(block[:, bits].T.tolist()), length, numbers.tolist())
        builder.add(rows, None if roles.count is None else numbers_in(block[:, roles.count]), numbers.tolist())
    notes = ["each bit string is read from the left, so its first character is spin 1", *roles.notes]
    if len(bits) > 1 or " " in table.head[0].cells[bits[0]]:
        notes.insert(0, "the spaces between bits are read as parting registers, which are joined")
    samples = builder.build("rows" if roles.count is None else "histogram", "binary", notes)
    if roles.count is not None:
        _refuse_grouped_digits(table, roles.count, bits[0], samples.counts)
    return samples


def _refuse_grouped_digits(table: Table, count: int, variable: int, counts: np.ndarray) -> None:
    """A count of "2.000" or "2,000" beside plain spins may mean two thousand."""
    if ((counts > 0) & (counts < 1)).any():
        return
    rows = table.rows() if (counts % 1).any() else islice(table.rows(), HEAD_ROWS)
    padded = ((number, cells + [""] * (table.width - len(cells))) for number, cells in rows)
    decimals = [(number, cells[count]) for number, cells in padded if not re.search(r"\d[.,]", cells[variable])]
    decimals = [(number, cell) for number, cell in decimals if not cell.isdigit()]
    if decimals and all(re.fullmatch(r"\d{1,3}[.,]\d{3}", cell) for _, cell in decimals):
        number, cell = decimals[0]
        raise InputError(f"line {number}: the count {cell!r} is ambiguous; write it ungrouped, or with more decimals")
