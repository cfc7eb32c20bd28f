"""Samples in text: a column for each variable, or strings of bits."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from orderopt.core.data import MAX_VALUES, Data
from orderopt.files.access import label_from_text
from orderopt.files.columns.building import data_of
from orderopt.files.columns.packing import SampleBuilder
from orderopt.files.columns.sample_headers import take_names
from orderopt.files.columns.samples import Roles, SampleChoices, assign_roles, has_known_role
from orderopt.files.columns.values import Column
from orderopt.files.samples.bit_strings import bit_columns, read_bit_strings
from orderopt.files.table import HEAD_ROWS, Table, is_total
from orderopt.support.errors import InputError, require


def read_sample_table(path: Path, choices: SampleChoices) -> Data:
    table = Table(path, has_free_text=True)
    names = take_names(table, choices.header)
    return replace(_TableReader(table, names, choices).read(), remarks=table.remarks())


class _TableReader:
    """The first block of rows shows whether the table is of spins, which are then packed as they are read."""

    def __init__(self, table: Table, names: list[str] | None, choices: SampleChoices) -> None:
        self._table, self._names, self._choices = table, names, choices
        self._chosen = choices.by_index(names, table.width)

    def read(self) -> Data:
        table, only_spins = self._table, self._choices.only_spins
        lines, columns = self._columns(table.block_rows)
        has_more = len(lines) == table.block_rows
        judged = self._with_late_counts(columns) if has_more else columns
        bits = bit_columns(table, judged, self._chosen)
        if bits and (roles := self._roles_beside(bits, judged)):
            return self._checked(read_bit_strings(table, roles), roles)
        roles = assign_roles(judged, self._chosen, self._choices)
        data: Data | None = self._packed(judged, roles)
        if data is None:
            if has_more or self._choices.empty_rows:
                # Ids and measurements would take most of the time and the memory.
                kept = {*roles.variables, roles.count}
                unused = {c.index: c for c in columns if c.index not in kept and len(c.values) > MAX_VALUES}
                lines, columns = self._columns(None, unused)
                columns = [unused.get(column.index, column) for column in columns]
                roles = assign_roles(columns, self._chosen, self._choices)
            data = data_of(columns, roles, self._labels(roles), only_spins=only_spins, lines=lines.tolist())
        return self._checked(data, roles)

    def _roles_beside(self, bits: list[int], columns: list[Column]) -> Roles | None:
        """None if there are other variables, among which the strings are values."""
        # Each column of strings stands in as one spin, so that the others are judged as in any table.
        arranged = [
            replace(column, numbers=np.resize([-1.0, 1.0], len(column.values))) if column.index in bits else column
            for column in columns
        ]
        chosen = self._chosen | dict.fromkeys(bits, "variable")
        roles = assign_roles(arranged, chosen, self._choices._replace(spins=len(bits), variables=None))
        fault = "there are other spins beside the bit strings; say --column-roles NAME=ignore"
        require(roles.variables == bits or not self._choices.only_spins, fault)
        return roles if roles.variables == bits else None

    def _checked(self, data: Data, roles: Roles) -> Data:
        if roles.count is not None:
            _refuse_grouped_digits(self._table, roles.count, roles.variables[0], data.counts)
        return data

    def _columns(self, rows: int | None, unused: Container[int] = ()) -> tuple[np.ndarray, list[Column]]:
        """The line of each row, and the columns. Of the `unused`, only the last cell of each block is kept."""
        places: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(self._table.width)]
        parts: list[list[np.ndarray]] = [[] for _ in places]
        numbers = []
        for block_numbers, block in self._table.blocks(rows, empty_rows=rows is None and self._choices.empty_rows):
            numbers.append(block_numbers)
            for at, place_of in enumerate(places):
                cells = block[-1 if at in unused else 0 :, at].tolist()
                coded = np.fromiter(map(place_of.__getitem__, cells), np.int32, len(cells))
                parts[at].append(coded.astype(np.min_scalar_type(-len(place_of))))
        lines, codes = np.concatenate(numbers), list(map(np.concatenate, parts))
        is_totals = is_total(block[-1, 0]) and np.count_nonzero(codes[0] == codes[0][-1]) == 1
        require(not is_totals, f"line {lines[-1]} is a row of totals; remove it")
        names: Sequence[str | None] = self._names or [None] * len(places)
        return lines, [
            Column.of_cells(
                at + 1, names[at], [*texts], codes[at], in_text=True, verbatim=self._chosen.get(at) == "text"
            )
            for at, texts in enumerate(places)
        ]

    def _with_late_counts(self, columns: list[Column]) -> list[Column]:
        """Counts may be 1 for a long way down, so a column that could be them is judged whole."""
        may_count = [column for column in columns if column in (columns[0], columns[-1]) or has_known_role(column.name)]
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
        except InputError:
            if self._choices.only_spins:
                raise
            return None
        coding = "bool" if variables[0].is_bool else None
        return builder.build("rows" if roles.count is None else "histogram", coding, roles.notes)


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
