"""The values of a model's variables as a caller names them, and the codes that its conditionals use."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from orderopt.graphs.indexed import index_nodes
from orderopt.graphs.variables import place_of
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require

IMPOSSIBLE = -1
"""The code of a value that the model never gives."""
_GAPS = ("", "None", "nan", "<NA>")
_SPIN_NAMES = {"spin": (-1, 1), "binary": (0, 1), "bool": (False, True)}


@dataclass(frozen=True, eq=False)
class ValueNames:
    labels: tuple[Hashable, ...]
    names: Sequence[tuple[Hashable, ...]]
    places: Sequence[np.ndarray]
    """For each variable, the place among its names of each code. A value that is ruled out may have no code."""

    @classmethod
    def of_spins(cls, labels: tuple[Hashable, ...], coding: str) -> "ValueNames":
        """A spin's code is its bit, which is set for the lower value."""
        return cls(labels, [_SPIN_NAMES[coding]] * len(labels), [np.array([1, 0])] * len(labels))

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
    def _by_code(self) -> list[np.ndarray]:
        pairs = zip(self.names, self.places, strict=True)
        return [np.fromiter(names, self.dtype, len(names))[places] for names, places in pairs]

    def rows_of(self, codes: np.ndarray) -> np.ndarray:
        """(rows, variables) values, from (variables, rows) codes."""
        columns = np.empty(codes.shape, self.dtype)
        for column, values, row in zip(columns, self._by_code, codes, strict=True):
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

    def code_of(self, node: int, value: object) -> int:
        label = self.labels[node]
        if not isinstance(value, Hashable):
            raise InputError(f"the value of {label!r} must be a single one, not {value!r}")
        # As text, since pandas' own gap cannot be compared.
        if str(value) in _GAPS:
            require(str(value) in map(str, self.names[node]), f"a value of {label!r} is missing")
            value = None if value is None and None in self.names[node] else str(value)
        codes = np.flatnonzero(self.places[node] == place_of(value, self.names[node], label))
        return int(codes[0]) if len(codes) else IMPOSSIBLE

    def codes_of(self, rows: object) -> np.ndarray:
        """(variables, rows), from an array, a DataFrame, `Samples`, or one or more mappings from label to value."""
        header, table = _header_and_table(rows)
        n = len(self.labels)
        require(table.ndim == 2, f"the rows must have the shape (rows, {n}), not {table.shape}")
        require(table.shape[1] == n, f"the rows have {table.shape[1]} columns, but the model has {n} variables")
        nodes = range(n) if header is None else index_nodes(header, self.labels, "the header").tolist()
        codes = np.empty(table.shape[::-1], np.int32)
        for node, column in zip(nodes, table.T, strict=True):
            values = column.tolist()
            require(all(issubclass(kind, Hashable) for kind in set(map(type, values))), "a cell holds several values")
            known = {value: self.code_of(node, value) for value in dict.fromkeys(values)}
            codes[node] = np.fromiter(map(known.__getitem__, values), np.int32, len(values))
        return codes


def _header_and_table(rows: object) -> tuple[Sequence[Hashable] | None, np.ndarray]:
    require(not isinstance(rows, str), "the rows are a name or a path; read the file first, as pandas.read_csv does")
    if isinstance(rows, Samples):
        return rows.labels if rows.named else None, rows.to_array()
    if hasattr(rows, "columns") and hasattr(rows, "to_numpy"):
        header = list(rows.columns)
        return None if header == list(range(len(header))) else header, rows.to_numpy(object)
    rows = [rows] if isinstance(rows, Mapping) else rows
    if isinstance(rows, list | tuple) and rows and all(isinstance(row, Mapping) for row in rows):
        header = list(rows[0])
        require(all(row.keys() == rows[0].keys() for row in rows), "the rows do not all name the same variables")
        cells = np.fromiter((row[label] for row in rows for label in header), object)
        return header, cells.reshape(len(rows), -1)
    return None, rows if isinstance(rows, np.ndarray) else np.array(rows, object)
