"""The value that a cell of a table stands for, where a model says what the variable's values are."""

from collections.abc import Hashable, Sequence

from orderopt.core.variables import GAP, Variables, place_of
from orderopt.files.cells import from_cell, number_in
from orderopt.files.columns.notation import measured
from orderopt.files.columns.values import gap_marks, is_gap, likeness_of, spelling_of
from orderopt.support.errors import InputError, require

_TRUTHS = {"no": "0", "yes": "1"}


def code_of(variables: Variables, node: int, cell: object) -> int:
    """`GAP` for a gap, unless that is a value. A cell that is one of the variable's values is never a gap."""
    label, values = variables.labels[node], variables.values[node]
    if not isinstance(cell, Hashable):
        raise InputError(f"the value of {label!r} must be a single one, not {cell!r}")
    if _is_gap_among(cell, values):
        return variables.code_at(node, values.index(None)) if None in values else GAP
    if variables.coding:
        spin = spin_in(cell)
        require(spin is not None, f"{label!r} has no value {cell!r}, which is not a spin (±1 or 0/1)")
        return int(spin != 1)
    real = [value for value in values if value is not None]
    return variables.code_at(node, values.index(real[place_of(_as_named(cell, real), real, label)]))


def _is_gap_among(cell: Hashable, names: Sequence[Hashable]) -> bool:
    """By the rules of fitting, under which a mark such as "." is a gap among numbers, but not among words."""
    if not isinstance(cell, str):
        return is_gap(cell)
    if cell in names or cell.strip() in names or cell.lstrip("-").isdecimal():
        return False
    return is_gap(cell) or cell.strip() in gap_marks({cell.strip(), *(str(name) for name in names if name is not None)})


def spin_in(cell: object) -> int | None:
    """−1, 0 or 1, or None for any other cell."""
    text = str(cell).strip().lower()
    number = number_in(_TRUTHS.get(text, text))
    return int(number) if number is not None and number in (-1, 0, 1) else None


def _as_named(cell: Hashable, names: Sequence[Hashable]) -> Hashable:
    """Undo what a way through a CSV or a DataFrame does: a guard against formulas, or 2 turned into 2.0 or "2,0"."""
    if cell in names:
        return cell
    if isinstance(cell, float) and cell.is_integer():
        return cell if str(cell) in names else int(cell)
    if not isinstance(cell, str):
        return cell
    text = from_cell(cell.strip())
    for key in spelling_of, likeness_of:
        if len(alike := [name for name in names if isinstance(name, str) and key(name) == key(text)]) == 1:
            return alike[0]
    return next((value for value in measured([cell]) or () if value in names), cell)
