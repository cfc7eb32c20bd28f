"""Which column holds the spins as strings of bits, and what the columns beside it are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.files.columns.names import is_bookkeeping
from orderopt.files.columns.samples import Column, assign_roles, names_counts
from orderopt.files.table import Table
from orderopt.support.errors import require

BITS = re.compile(r"[01]{2,}")


class _Doubts(NamedTuple):
    """What speaks against a column, the gravest first."""

    is_not_chosen: bool
    never_starts_with_zero: bool
    is_bookkeeping: bool


def bit_column(table: Table, columns: Sequence[Column], chosen: Mapping[int, str]) -> int | None:
    """The column of bit strings, if the spins are in one. A count of 10 looks the same, but never starts with 0."""
    doubts: dict[int, _Doubts] = {}
    for at, column in enumerate(columns):
        cells = [row[at] if at < len(row) else "" for _, row in table.head]
        if chosen.get(at, "spin") == "spin" and all(map(BITS.fullmatch, cells)) and not names_counts(column.name):
            others = [other for other in columns if other is not column and other.like_spins]
            starts_with_zero = any(cell[0] == "0" for cell in cells)
            if all(starts_with_zero and (other.all_ones or names_counts(other.name)) for other in others):
                doubts[at] = _Doubts(at not in chosen, not starts_with_zero, is_bookkeeping(column.name))
    if not doubts:
        return None
    least = min(doubts.values())
    best = [at for at in doubts if doubts[at] == least]
    require(len(best) == 1, "two columns could be the bit strings; choose with --column-roles NUMBER=spin")
    return best[0]


def roles_beside_bits(
    columns: Sequence[Column], bits: int, first_rows: np.ndarray, chosen: Mapping[int, str]
) -> tuple[int | None, list[str]]:
    """The column of counts, if there is one, and notes. `first_rows` are the (rows, spins) digits of column `bits`."""
    beside = [column for column in columns if column.index != bits]
    # The digits stand in as spins of their own, so that the other columns are judged as in any table.
    arranged = [replace(column, number=at + 1) for at, column in enumerate(beside)]
    arranged += [Column(len(beside) + 1 + at, name=None, values=digits) for at, digits in enumerate(first_rows.T)]
    choices = {at: chosen[column.index] for at, column in enumerate(beside) if column.index in chosen}
    spins = first_rows.shape[1]
    roles = assign_roles(arranged, choices, spins, in_file=True)
    require(len(roles.spins) == spins, "there are other spins beside the bit strings; say --column-roles NAME=ignore")
    return None if roles.count is None else beside[roles.count].index, roles.notes
