"""Rows of a real table: variables with any number of named values, and gaps."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from orderopt.core.data import Data, pack
from orderopt.core.variables import GAP, SPIN_VALUES

if TYPE_CHECKING:
    import pandas as pd

MAX_VALUES = 256
"""A stated limit for one variable. A judgement: the countries of the world fit, and a pair has 65,536 terms."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Records:
    """Rows of variables with named values, or with gaps, as `read_table` gives them. What `Data` is to spins.

    >>> import orderopt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (file := pathlib.Path(folder, "pets.csv")).write_text("pet,indoors\\ncat,yes\\ndog,\\ncat,no\\n")
    ...     records = orderopt.read_table(file)
    >>> records
    3 rows, 2 variables with up to 2 values, 1 gap (header or title: line 1)
    >>> records.values
    (('cat', 'dog'), ('no', 'yes'))
    """

    labels: tuple[Hashable, ...]
    values: tuple[tuple[Hashable, ...], ...]
    """For each variable, its values as they were given, also those that no row has. None, if last, is a gap's."""
    codes: np.ndarray
    """(variables, rows) int16 places in `values`, or `GAP`."""
    counts: np.ndarray
    """(rows,) how many reads each row is worth."""
    named: bool = True
    """Whether the labels are the user's own."""
    notes: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    """From a DataFrame: the name of each variable's dtype, or "ordered" for an ordered categorical."""
    remarks: str = ""

    def __repr__(self) -> str:
        reads = f" worth {self.reads:,.0f} reads" if (self.counts != 1).any() else ""
        gaps = int(np.count_nonzero(self.codes == GAP))
        return (
            f"{len(self.counts):,} rows{reads}, {len(self.labels):,} variables with up to {self.cardinalities.max()} "
            f"values, {gaps:,} {'gap' if gaps == 1 else 'gaps'}{self.remarks}"
        )

    @classmethod
    def of_samples(cls, samples: Data) -> Self:
        bits = np.concatenate([columns for columns, _ in samples.blocks()], axis=1)
        return cls(
            labels=samples.labels,
            values=(SPIN_VALUES[samples.coding],) * samples.n,
            codes=(bits == 0).astype(np.int16),
            counts=samples.counts / samples.weighting.of_a_read if samples.weighting else samples.counts,
            named=samples.named,
            notes=samples.notes,
            remarks=samples.remarks,
        )

    @property
    def cardinalities(self) -> np.ndarray:
        return np.array([len(values) for values in self.values])

    @property
    def reads(self) -> float:
        return float(self.counts.sum())

    def taken(self, rows: np.ndarray) -> Self:
        """Only these rows, by index or by mask."""
        return replace(self, codes=self.codes[:, rows], counts=self.counts[rows])

    def with_gaps_as_values(self) -> Self:
        """Each variable that has a gap gets the value None for it."""
        values, codes = list(self.values), self.codes.copy()
        for node in np.flatnonzero((codes == GAP).any(axis=1)):
            values[node] = (*(value for value in values[node] if value is not None), None)
            codes[node, codes[node] == GAP] = len(values[node]) - 1
        return replace(self, values=tuple(values), codes=codes)

    @property
    def is_binary(self) -> bool:
        """Whether every variable has two values, and no cell is a gap."""
        return bool((self.cardinalities == 2).all() and (self.codes != GAP).all())

    def to_samples(self) -> Data:
        """Of binary records. A variable's second value is the spin +1."""
        planes = pack((self.codes == 0).view(np.uint8))
        return Data(planes, self.counts, self.labels, named=self.named, remarks=self.remarks, notes=self.notes)

    def to_frame(self) -> "pd.DataFrame":
        """A categorical column for each variable, without the counts. A gap is missing, even if it is a value."""
        import pandas as pd

        columns = []
        for values, codes in zip(self.values, self.codes, strict=True):
            categories = pd.Index([value for value in values if value is not None], tupleize_cols=False)
            is_known = (codes != GAP) & (codes < len(categories))
            columns.append(pd.Categorical.from_codes(np.where(is_known, codes, -1), categories))
        return pd.DataFrame(dict(enumerate(columns))).set_axis(pd.Index(self.labels, tupleize_cols=False), axis=1)
