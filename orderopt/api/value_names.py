"""The values of a model's variables as a caller names them, and the codes that its conditionals use."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from orderopt.core.records import Records
from orderopt.core.variables import GAP, IMPOSSIBLE, SPIN_VALUES, place_of
from orderopt.files.columns.values import Column, is_gap
from orderopt.support.errors import InputError, require

_TRUTHS = {"false": "0", "true": "1", "no": "0", "yes": "1"}


@dataclass(frozen=True, eq=False)
class ValueNames:
    labels: tuple[Hashable, ...]
    names: Sequence[tuple[Hashable, ...]]
    """For each variable. Where a gap is a value of its own, that is None."""
    places: Sequence[np.ndarray]
    """For each variable, the place among its names of each code. A value that is ruled out may have no code."""
    dtypes: Sequence[str] = ()
    """Those of the columns that the model was fitted on, as `Records` has them."""
    coding: str | None = None
    """That of plain spins, whose rows may be in any coding."""

    @classmethod
    def of_records(cls, records: Records) -> "ValueNames":
        places = [np.arange(count) for count in records.cardinalities]
        return cls(records.labels, records.values, places, records.dtypes)

    @classmethod
    def of_spins(cls, labels: tuple[Hashable, ...], coding: str) -> "ValueNames":
        """A spin's code is its bit, which is set for the lower value."""
        return cls(labels, [SPIN_VALUES[coding]] * len(labels), [np.array([1, 0])] * len(labels), coding=coding)

    @cached_property
    def dtype(self) -> np.dtype:
        """Of rows: booleans, integers or floats if all the values are, and otherwise objects."""
        names = [name for each in self.names for name in each]
        if all(isinstance(name, bool | np.bool_) for name in names):
            return np.dtype(bool)
        if all(
            isinstance(name, Integral) and not isinstance(name, bool) and int(name).bit_length() < 64 for name in names
        ):
            return np.dtype(np.int64)
        return np.dtype(float if all(isinstance(name, float) for name in names) else object)

    @cached_property
    def by_code(self) -> list[np.ndarray]:
        """For each variable, the value of each code."""
        pairs = zip(self.names, self.places, strict=True)
        return [np.fromiter(names, self.dtype, len(names))[places] for names, places in pairs]

    def rows_of(self, codes: np.ndarray) -> np.ndarray:
        """(rows, variables) values, from (variables, rows) codes."""
        columns = np.empty(codes.shape, self.dtype)
        for column, values, row in zip(columns, self.by_code, codes, strict=True):
            values.take(row, out=column)
        return np.ascontiguousarray(columns.T)

    def state_of(self, codes: np.ndarray) -> dict[Hashable, Hashable]:
        variables = zip(self.labels, self.names, self.places, codes.tolist(), strict=True)
        return {label: names[places[code]] for label, names, places, code in variables}

    def by_value(self, figures: np.ndarray) -> dict[Hashable, dict[Hashable, float]]:
        """From a figure for each code of each variable, end to end. A value with no code has 0."""
        remaining = iter(figures.tolist())
        return {
            label: dict.fromkeys(names, 0.0) | {names[place]: next(remaining) for place in places.tolist()}
            for label, names, places in zip(self.labels, self.names, self.places, strict=True)
        }

    @cached_property
    def has_gap_values(self) -> bool:
        return any(None in names for names in self.names)

    def code_of(self, node: int, cell: object) -> int:
        """`GAP` for a gap, unless that is a value. A cell that is one of the variable's values is never a gap."""
        label, names = self.labels[node], self.names[node]
        if not isinstance(cell, Hashable):
            raise InputError(f"the value of {label!r} must be a single one, not {cell!r}")
        if _is_gap_among(cell, names):
            if None not in names:
                return GAP
            place = names.index(None)
        elif self.coding:
            spin = spin_in(cell)
            require(spin is not None, f"{label!r} has no value {cell!r}, which is not a spin (±1 or 0/1)")
            place = int(spin == 1)
        else:
            real = [name for name in names if name is not None]
            place = names.index(real[place_of(_as_named(cell, real), real, label)])
        codes = np.flatnonzero(self.places[node] == place)
        return int(codes[0]) if len(codes) else IMPOSSIBLE


def _is_gap_among(cell: Hashable, names: Sequence[Hashable]) -> bool:
    """By the rules of fitting, under which a mark such as "." is a gap among numbers, but not among words."""
    if not isinstance(cell, str):
        return is_gap(cell)
    if cell in names or cell.strip() in names or cell.lstrip("-").isdecimal():
        return False
    cells = [*(str(name) for name in names if name is not None), cell]
    column = Column.of_cells(1, None, cells, np.arange(len(cells)), in_text=True, verbatim=False)
    return is_gap(cell) or column.codes[-1] == GAP


def spin_in(cell: object) -> int | None:
    """−1, 0 or 1, or None for any other cell."""
    number = _number_in(_TRUTHS.get(str(cell).strip().lower(), cell))
    return int(number) if number is not None and number in (-1, 0, 1) else None


def _number_in(cell: object) -> float | None:
    text = str(cell).strip().replace("−", "-").replace(",", ".")
    try:
        return float(text)
    except ValueError:
        return None


def _as_named(cell: Hashable, names: Sequence[Hashable]) -> Hashable:
    """Undo what a way through a CSV or a DataFrame does: a guard against formulas, or 2 turned into 2.0."""
    if cell in names:
        return cell
    if isinstance(cell, str) and cell.startswith("'") and cell[1:] in names:
        return cell[1:]
    if isinstance(cell, float) and cell.is_integer():
        return cell if str(cell) in names else int(cell)
    is_number = isinstance(cell, str) and cell.strip() not in names and _number_in(cell) in names
    return _number_in(cell) if is_number and _number_in(cell) is not None else cell
