"""Variables as a caller names them, and the codes that stand for their values everywhere below the API."""

import os
import re
import sys
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from orderopt.core.labels import index_nodes
from orderopt.core.planes import encode
from orderopt.core.ranges import GAP as GAP
from orderopt.core.ranges import Ranges
from orderopt.support.errors import InputError, require

IMPOSSIBLE = -1
"""The code of a value that a model never gives."""
SPIN_VALUES = {"spin": (-1, 1), "binary": (0, 1), "bool": (False, True)}
"""The usual ways to write the spins −1 and +1."""
CODINGS = {"spin": "±1", "binary": "0/1", "bool": "true/false"}
_BIT_PLACES = np.array([1, 0])
"""A spin's code is its bit. That is set for its first value, −1, so that a parity is a product of spins."""
_SPIN_PLACES = {"0": 0, "false": 0, "−1": 0, "+1": 1, "true": 1}
"""Other ways to write ±1."""
_SHOWN_VALUES = 12
"""What fits on a line of a message."""


@dataclass(frozen=True, eq=False)
class Variables:
    """Index i stands for `labels[i]`, and its code c for `values[i][places[i][c]]`."""

    labels: tuple[Hashable, ...]
    values: Sequence[Sequence[Hashable]]
    """For each variable. Where a gap is a value of its own, that is None, and comes last."""
    places: Sequence[np.ndarray]
    """For each variable, the place among its values of each code. A value that is ruled out may have no code."""
    dtypes: Sequence[str] = ()
    """From a DataFrame: the name of each column's dtype, or "ordered" for an ordered categorical."""
    named: bool = True
    """Whether the labels are the user's own, and not just 1, 2, 3 and so on."""
    origins: tuple[os.stat_result, ...] = ()
    """Of the file that they were read from, so that a model of them is saved no more readable."""
    hidden: int = 0
    """How many rows of codes follow theirs, for the hidden variables of a derived model's chains."""

    @classmethod
    def of(cls, labels: Sequence[Hashable], values: Sequence[Sequence[Hashable]], *, named: bool = True) -> Self:
        """Each value's code is its place."""
        return cls(tuple(labels), values, (), named=named).as_places()

    @classmethod
    def of_spins(cls, labels: Sequence[Hashable], coding: str = "spin", *, named: bool = True) -> Self:
        return cls(tuple(labels), [SPIN_VALUES[coding]] * len(labels), [_BIT_PLACES] * len(labels), named=named)

    def __len__(self) -> int:
        return len(self.labels)

    def as_bits(self) -> Self:
        """Variables with two values each, coded as the spins −1 and +1 are."""
        return replace(self, places=[_BIT_PLACES] * len(self))

    def as_places(self) -> Self:
        """With each value's place as its code."""
        return replace(self, places=[np.arange(len(values)) for values in self.values])

    def taken(self, nodes: Sequence[int]) -> Self:
        """These variables, in this sequence."""
        return replace(
            self,
            labels=tuple(self.labels[node] for node in nodes),
            values=[self.values[node] for node in nodes],
            places=[self.places[node] for node in nodes],
            dtypes=self.dtypes and [self.dtypes[node] for node in nodes],
        )

    @cached_property
    def cardinalities(self) -> np.ndarray:
        """How many codes each variable has."""
        return np.fromiter(map(len, self.places), np.int64, len(self))

    @cached_property
    def ranges(self) -> dict[int, Ranges]:
        """Of each variable that a fit took for numbers or dates."""
        return {node: values for node, values in enumerate(self.values) if isinstance(values, Ranges)}

    @cached_property
    def coding(self) -> str | None:
        """The key in `SPIN_VALUES`, if all the variables are spins that are written in that one way."""
        if not all(places is _BIT_PLACES or np.array_equal(places, _BIT_PLACES) for places in self.places):
            return None
        # With the types, since False equals 0.
        kinds = {(*values, *map(type, values)) for values in self.values}
        return next((name for name, pair in SPIN_VALUES.items() if kinds == {(*pair, *map(type, pair))}), None)

    @cached_property
    def dtype(self) -> np.dtype:
        """Of rows: booleans, integers or floats if all the values are, and otherwise objects."""
        if self.coding:
            return np.dtype(bool if self.coding == "bool" else np.int8)
        values = [value for each in self._cells for value in each]
        if all(isinstance(value, bool | np.bool_) for value in values):
            return np.dtype(bool)
        if all(map(_is_integer, values)):
            return np.dtype(np.int64)
        return np.dtype(float if all(isinstance(value, float) for value in values) else object)

    @cached_property
    def _cells(self) -> list[Sequence[Hashable]]:
        """The values, with a cell in place of each range."""
        return [each.examples if isinstance(each, Ranges) else each for each in self.values]

    @cached_property
    def by_code(self) -> list[np.ndarray]:
        """For each variable, the value of each code."""
        pairs = zip(self._cells, self.places, strict=True)
        return [np.fromiter(values, self.dtype, len(values))[places] for values, places in pairs]

    def rows_of(self, codes: np.ndarray) -> np.ndarray:
        """(rows, variables) values, from (variables, rows) codes."""
        codes = codes[: len(self)]
        if self.coding:
            return encode(codes, self.coding)
        columns = np.empty(codes.shape, self.dtype)
        for column, values, row in zip(columns, self.by_code, codes, strict=True):
            values.take(row, out=column)
        return np.ascontiguousarray(columns.T)

    def state_of(self, codes: np.ndarray) -> dict[Hashable, Hashable]:
        variables = zip(self.labels, self.values, self.places, codes[: len(self)].tolist(), strict=True)
        return {label: values[places[code]] for label, values, places, code in variables}

    def by_value(self, figures: np.ndarray) -> dict[Hashable, dict[Hashable, float]]:
        """From a figure for each code of each variable, end to end. A value with no code has 0."""
        remaining = iter(figures.tolist())
        return {
            label: dict.fromkeys(values, 0.0) | {values[place]: next(remaining) for place in places.tolist()}
            for label, values, places in zip(self.labels, self.values, self.places, strict=True)
        }

    def code_at(self, node: int, place: int) -> int:
        codes = np.flatnonzero(self.places[node] == place)
        return int(codes[0]) if len(codes) else IMPOSSIBLE

    def evidence(self, given: object, what: str = "the list of given values") -> dict[int, int]:
        """From the index of each observed variable to the code of its value."""
        return {
            node: self.code_at(node, place_of(value, self.values[node], self.labels[node]))
            for node, value in self.by_node(given, what).items()
        }

    def by_node(self, given: Any, what: str = "the list of given values") -> dict[int, Any]:
        require(hasattr(given, "items"), f"{what} must be a mapping from label to value, not {given!r}")
        given = dict(given)
        return dict(zip(index_nodes(given, self.labels, what).tolist(), given.values(), strict=True)) if given else {}

    def is_soft(self, node: int, cell: object) -> bool:
        """Whether it is a set of values, or their likelihoods."""
        return isinstance(cell, Mapping | Set) and cell not in self.values[node]

    def likelihoods(self, node: int, cell: Any) -> np.ndarray:
        """By place, from one value, a set of them, or {value: likelihood}. A value that is left out has 0."""
        label, values = self.labels[node], self.values[node]
        cell = cell if self.is_soft(node, cell) else [cell]
        weights = list(cell.values()) if isinstance(cell, Mapping) else [1] * len(cell)
        are_valid = all(isinstance(each, Real | np.bool_) for each in weights)
        are_valid = are_valid and all(0 <= each <= sys.float_info.max for each in weights)
        require(are_valid, f"the likelihoods of {label!r} must be finite numbers of 0 or more, not {weights}")
        require(any(weights), f"the evidence on {label!r} allows none of its values")
        places = [place_of(value, values, label) for value in cell]
        require(len(set(places)) == len(places), f"the evidence on {label!r} names a value twice")
        return np.bincount(places, np.array(weights, float), len(values))


def _is_integer(value: Hashable) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value).bit_length() < 64


def place_of(value: Hashable, values: Sequence[Hashable], label: Hashable) -> int:
    """Text stands for the value that prints so, in any letter case unless case tells two values apart."""
    text = str(value).strip()
    if isinstance(values, range):
        # A range looks through all its numbers for anything but an int.
        number = int(value) if isinstance(value, int | np.bool_) else None
        if whole := re.fullmatch(r"([-+]?[0-9]{1,19})(?:\.0)?", text):
            number = int(whole[1])
        matches = [values.index(number)] if number is not None and number in values else []
    elif isinstance(value, Hashable) and value in values:
        matches = [place for place, name in enumerate(values) if name == value]
    elif values == SPIN_VALUES["spin"] and text.lower() in _SPIN_PLACES:
        matches = [_SPIN_PLACES[text.lower()]]
    else:
        matches = [place for place, name in enumerate(values) if str(name) == text]
        matches = matches or [place for place, name in enumerate(values) if str(name).casefold() == text.casefold()]
    if len(matches) != 1:
        shown = ", ".join(map(str, values[:_SHOWN_VALUES])) + (", …" if len(values) > _SHOWN_VALUES else "")
        fault = "more than one value like" if matches else "no value"
        raise InputError(f"{label!r} has {fault} {value!r}; its values are {shown}")
    return matches[0]
