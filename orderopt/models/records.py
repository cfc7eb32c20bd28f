"""Rows of a real table: variables with any number of named values, and gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from orderopt.models.samples import Samples, pack

if TYPE_CHECKING:
    import pandas as pd

GAP = -2
"""The code of a cell whose value is unknown."""
IMPOSSIBLE = -1
"""The code of a value that a model never gives."""
MAX_VALUES = 256
"""A stated limit for one variable. A judgement: the countries of the world fit, and a pair has 65,536 terms."""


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

    @property
    def is_binary(self) -> bool:
        """Whether every variable has two values, and no cell is a gap."""
        return bool((self.cardinalities == 2).all() and (self.codes != GAP).all())

    def to_samples(self) -> Samples:
        """Of binary records. A variable's second value is the spin +1."""
        planes = pack((self.codes == 0).view(np.uint8))
        return Samples(planes, self.counts, self.labels, named=self.named, notes=self.notes)

    def to_frame(self) -> "pd.DataFrame":
        """A categorical column for each variable, without the counts. A gap is missing, even if it is a value."""
        import pandas as pd

        columns = []
        for values, codes in zip(self.values, self.codes, strict=True):
            categories = pd.Index([value for value in values if value is not None], tupleize_cols=False)
            is_known = (codes != GAP) & (codes < len(categories))
            columns.append(pd.Categorical.from_codes(np.where(is_known, codes, -1), categories))
        return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(self.labels, tupleize_cols=False), axis=1)
