"""Rows of a real table: variables with any number of named values, and gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

GAP = -2
"""The code of a cell whose value is unknown. −1 is that of a value which a model never gives."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Records:
    """What `Samples` is to spins."""

    labels: tuple[Hashable, ...]
    values: tuple[tuple[Hashable, ...], ...]
    """For each variable, its values as they were given, also those that no row has."""
    codes: np.ndarray
    """(variables, rows) int16 places in `values`, or `GAP`."""
    counts: np.ndarray
    """(rows,) how many reads each row is worth."""
    named: bool = True
    """Whether the labels are the user's own."""
    notes: tuple[str, ...] = ()

    @property
    def cardinalities(self) -> np.ndarray:
        return np.array([len(values) for values in self.values])

    @property
    def reads(self) -> float:
        return float(self.counts.sum())

    def taken(self, rows: np.ndarray) -> Self:
        """Only these rows, by index or by mask."""
        return replace(self, codes=self.codes[:, rows], counts=self.counts[rows])
