"""Which columns hold the spins as strings of bits, and what the columns beside them are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.counts import names_counts
from orderopt.files.columns.names import is_bookkeeping
from orderopt.files.columns.samples import Roles, SampleChoices, advice_on, assign_roles
from orderopt.files.columns.values import Column
from orderopt.files.table import Table
from orderopt.support.errors import require

BITS = re.compile(r"[01][01 ]*[01]")
"""Spaces part the registers."""


class _Doubts(NamedTuple):
    """What speaks against a column, the gravest first."""

    is_not_chosen: bool
    never_starts_with_zero: bool
    is_bookkeeping: bool


def bit_columns(table: Table, columns: Sequence[Column], chosen: Mapping[int, str], only_spins: bool) -> list[int]:
    """The columns of bit strings, if the spins are in any. A count of 10 looks the same, but never starts with 0."""
    if registers := _registers(table, columns, chosen):
        return registers
    doubts: dict[int, _Doubts] = {}
    for at, column in enumerate(columns):
        cells = _cells(table, at)
        if chosen.get(at, "variable") == "variable" and all(map(BITS.fullmatch, cells)):
            others = [other for other in columns if other is not column and other.like_spins]
            starts_with_zero = any(cell[0] == "0" for cell in cells)
            are_counts = all(starts_with_zero and (other.all_ones or names_counts(other.name)) for other in others)
            if are_counts and not names_counts(column.name):
                doubts[at] = _Doubts(at not in chosen, not starts_with_zero, is_bookkeeping(column.name))
    best = [at for at in doubts if doubts[at] == min(doubts.values())]
    if len(best) > 1 and not only_spins and columns[0].name is not None:
        return []
    require(len(best) < 2, "two columns could be the bit strings; choose with --column-roles NUMBER=variable")
    return best


def _cells(table: Table, at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for _, row in table.head]


def _registers(table: Table, columns: Sequence[Column], chosen: Mapping[int, str]) -> list[int]:
    """Qiskit writes a shot on a line, with a space between its registers, each of which has one length."""
    if table.separator or any(column.name is not None for column in columns):
        return []
    found = {}
    for at in range(len(columns)):
        cells = _cells(table, at)
        if (
            chosen.get(at, "variable") == "variable"
            and len(set(map(len, cells))) == 1
            and not "".join(cells).strip("01")
        ):
            found[at] = cells
    if len(found) < 2 or all(len(cells[0]) == 1 for cells in found.values()):
        return []
    with_zero = [at for at, cells in found.items() if at in chosen or any(cell[0] == "0" for cell in cells)]
    if len(with_zero) == len(found):
        return list(found)
    # The others may be counts, but a histogram lists each row once.
    rows = list(zip(*(found[at] for at in with_zero), strict=True))
    if len(set(rows)) < len(rows):
        return list(found) if len(found) == len(columns) else with_zero
    if len(with_zero) < 2 or all(len(found[at][0]) == 1 for at in with_zero):
        return []
    return with_zero if len(found) == len(columns) else list(found)


def roles_beside_bits(
    columns: Sequence[Column], bits: list[int], first_rows: np.ndarray, chosen: Mapping[int, str], only_spins: bool
) -> Roles | None:
    """None if there are other variables, among which the strings are values. `first_rows` are (rows, spins) digits."""
    beside = [column for column in columns if column.index not in bits]
    # The digits stand in as spins of their own, so that the other columns are judged as in any table.
    arranged = [replace(column, number=at + 1) for at, column in enumerate(beside)]
    arranged += [Column.of_numbers(len(beside) + 1 + at, None, digits) for at, digits in enumerate(first_rows.T)]
    choices = {at: chosen[column.index] for at, column in enumerate(beside) if column.index in chosen}
    spins = first_rows.shape[1]
    roles = assign_roles(arranged, choices, SampleChoices(spins=spins, only_spins=only_spins))
    if len(roles.variables) > spins:
        require(not only_spins, "there are other spins beside the bit strings; say --column-roles NAME=ignore")
        return None
    # Messages number the columns as the file does.
    notes = roles.notes
    if roles.count is not None and beside[roles.count].name is None and beside[roles.count].index not in chosen:
        count = beside[roles.count]
        notes[0] = f"{count.title} is read as the counts; {advice_on(count)}"
    return Roles(variables=bits, count=None if roles.count is None else beside[roles.count].index, notes=notes)
