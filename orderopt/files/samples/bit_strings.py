"""Spins as strings of bits, one on each line of a table."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from orderopt.core.data import Data
from orderopt.files.columns.packing import SampleBuilder
from orderopt.files.columns.samples import Roles, has_known_role
from orderopt.files.columns.values import Column
from orderopt.files.table import Table, numbers_in
from orderopt.support.errors import InputError

_BITS = re.compile(r"[01][01 ]*")
"""Spaces part the registers."""


def bit_columns(table: Table, columns: Sequence[Column], chosen: Mapping[int, str]) -> list[int]:
    """Those that hold the strings, if any does. A count of 10 looks the same, but never starts with 0."""
    found = {}
    for at, column in enumerate(columns):
        cells = [row[at] if at < len(row) else "" for _, row in table.head]
        role = chosen.get(at, "count" if has_known_role(column.name) else "variable")
        if role == "variable" and all(map(_BITS.fullmatch, cells)):
            found[at] = cells
    if not (long := [at for at, cells in found.items() if min(map(len, cells)) > 1]):
        return []
    with_zero = [at for at, cells in found.items() if at in chosen or any(cell[0] == "0" for cell in cells)]
    if not table.separator and columns[0].name is None and with_zero:
        # Qiskit writes a space between registers. A histogram lists each row once, so a repeat rules out counts.
        rows = list(zip(*(found[at] for at in with_zero), strict=True))
        registers = list(found) if len(set(rows)) < len(rows) and len(found) == table.width else with_zero
        if set(registers) & set(long) and all(len(set(map(len, found[at]))) == 1 for at in registers):
            return registers
    sure = [at for at in long if at in with_zero]
    best = sure or ([] if any(column.like_spins for column in columns) else long)
    return best if len(best) == 1 else []


def bit_rows(strings: Sequence[str], length: int, numbers: Sequence[int], unit: str = "line") -> np.ndarray:
    """(strings, length) digits. `numbers` name each string in a message."""
    for string, number in zip(strings, numbers, strict=True):
        if len(string) != length or string.strip("01"):
            raise InputError(
                f"{unit} {number}: {string[:40]!r} is not {length} bits, as the first is; were zeros lost?"
            )
    return (np.frombuffer("".join(strings).encode(), np.uint8) - np.uint8(ord("0"))).reshape(-1, length)


def read_bit_strings(table: Table, roles: Roles) -> Data:
    first = " ".join(table.head[0].cells[at] for at in roles.variables)
    length = len(first.replace(" ", ""))
    builder = SampleBuilder(length, None, "line")
    for numbers, block in table.blocks():
        strings = ["".join(parts).replace(" ", "") for parts in block[:, roles.variables].tolist()]
        counts = None if roles.count is None else numbers_in(block[:, roles.count])
        builder.add(bit_rows(strings, length, numbers.tolist()), counts, numbers.tolist())
    notes = ["the spaces between bits are read as parting registers, which are joined"] if " " in first else []
    notes += ["each bit string is read from the left, so its first character is spin 1", *roles.notes]
    return builder.build("rows" if roles.count is None else "histogram", "binary", notes)
