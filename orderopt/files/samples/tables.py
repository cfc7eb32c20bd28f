"""Samples in text: a column for each variable, or strings of bits."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from orderopt.core.data import Data
from orderopt.files.cells import label_from_text
from orderopt.files.columns.building import data_of, spins_in_blocks
from orderopt.files.columns.notation import Notation
from orderopt.files.columns.packing import place_of_row
from orderopt.files.columns.samples import Roles, SampleChoices, has_known_role
from orderopt.files.columns.values import Column
from orderopt.files.samples.headers import take_names
from orderopt.files.table import TextTable
from orderopt.support.errors import InputError, require

_BITS = re.compile(r"[01][01 ]*")
"""Spaces part the registers."""
_PLAIN_NUMBER = re.compile(r"(?!0\d|[1-9]\d{0,2}\.\d{3}$)[-+]?\d+\.?\d*(?:e[-+]\d+)?")
"""No code, and nothing that could have grouped digits."""


def read_sample_table(path: Path, choices: SampleChoices) -> Data:
    table = TextTable(path, has_free_text=True)
    header = take_names(table, choices.header)
    names = [label_from_text(name) for name in header] if header else None
    columns = choices.columns(names, table.width)
    bits = _bit_columns(table, columns, choices.only_spins)
    data = None if bits else _plain_spins(table, choices.columns(names, table.width), choices)
    return replace(data or _any_values(table, columns, bits, choices), remarks=table.remarks())


def _plain_spins(table: TextTable, columns: list[Column], choices: SampleChoices) -> Data | None:
    if not all(_PLAIN_NUMBER.fullmatch(cell) for cell in {cell for _, cells in table.head for cell in cells}):
        return None
    data = spins_in_blocks(lambda: (block for _, block in table.numbers(0, choices.empty_rows)), columns, choices)
    may_be_grouped = data and data.weighting and table.separator not in (",", None)
    return None if may_be_grouped else data


def _any_values(table: TextTable, columns: list[Column], bits: list[Column], choices: SampleChoices) -> Data:
    lines, cells = table.all_cells(choices.empty_rows)
    for at in (at for at, cell in enumerate(cells[-1]) if re.fullmatch(r"(?i)(grand )?(total|sum)s?:?", cell)):
        is_value = columns[at].role == "text" or cells[-1, at] in cells[:-1, at]
        require(is_value, f"line {lines[-1]} is a row of totals; remove it")
    notation, others = Notation.of(table), [column for column in columns if column not in bits]
    for column in others:
        column.fill(cells[:, column.number - 1], notation)
    # Beside other variables, strings of bits are codes like any others.
    if not bits or (others and not choices.only_spins and not _are_bookkeeping(others)):
        for column in bits:
            column.fill(cells[:, column.number - 1], notation)
        return data_of(Roles(columns, choices), choices.only_spins, lines)
    strings = ["".join(parts) for parts in cells[:, [column.number - 1 for column in bits]].tolist()]
    spins = [Column(bits[0].number, None, "variable").fill(spin) for spin in bit_rows(strings, lines).T]
    before = [column for column in others if column.number < bits[0].number]
    roles = Roles([*before, *spins, *others[len(before) :]], choices._replace(only_spins=True, variables=None))
    require(len(roles.variables) == len(spins), "there is more beside the bit strings; say --column-roles NAME=ignore")
    data = data_of(roles, True, lines)
    has_registers = len(bits) > 1 or " " in strings[0]
    notes = ["the spaces between bits are read as parting registers, which are joined"] * has_registers
    return replace(data, notes=(*notes, "each bit string is read from the left, so its first is spin 1", *data.notes))


def _are_bookkeeping(columns: list[Column]) -> bool:
    return all(
        column.role in ("count", "ignore") or has_known_role(column.name) or (not column.word and column.is_numeric)
        for column in columns
    )


def _bit_columns(table: TextTable, columns: list[Column], only_spins: bool) -> list[Column]:
    """Those that hold strings of bits, if any does. A count of 10 looks the same, but never starts with 0."""
    rows = [cells + [""] * (table.width - len(cells)) for _, cells in table.head]
    heads = dict(zip(columns, zip(*rows, strict=False), strict=False))
    found = {
        column: cells
        for column, cells in heads.items()
        if (column.role == "variable" or not (column.role or has_known_role(column.name)))
        and all(map(_BITS.fullmatch, cells))
    }
    long = [column for column, cells in found.items() if min(map(len, cells)) > 1]
    with_zero = [
        column
        for column, cells in found.items()
        if (column.role and only_spins) or any(cell[0] == "0" for cell in cells)
    ]
    if long and with_zero and not table.separator and columns[0].name is None:
        # Qiskit writes a space between registers. A histogram lists each row once, so a repeat rules out counts.
        has_repeats = len(set(zip(*map(found.__getitem__, with_zero), strict=True))) < len(rows)
        registers = columns if has_repeats and len(found) == table.width else with_zero
        if set(registers) & set(long) and all(len(set(map(len, found[column]))) == 1 for column in registers):
            return registers
    is_beside_spins = any(set(cells) <= {"-1", "0", "1"} for cells in heads.values())
    may_be_numbers = is_beside_spins or (not only_spins and columns[0].name is not None)
    best = [column for column in long if column in with_zero] or ([] if may_be_numbers else long)
    return best if len(best) == 1 else []


def bit_rows(strings: Sequence[str], lines: np.ndarray | None = None) -> np.ndarray:
    """(strings, length) digits, without the spaces."""
    strings = [string.replace(" ", "") for string in strings]
    length = len(strings[0])
    for row, string in enumerate(strings):
        if len(string) != length or string.strip("01"):
            fault = f"{string[:40]!r} is not {length} bits, as the first is; were zeros lost?"
            raise InputError(f"{place_of_row(row, lines)}: {fault}")
    return (np.frombuffer("".join(strings).encode(), np.uint8) - np.uint8(ord("0"))).reshape(-1, length)
