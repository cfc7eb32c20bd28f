"""Bucket elimination over tables of log-weights, for variables with any number of values."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from orderopt.core.conditionals import TableConditional
from orderopt.core.factors import Table
from orderopt.core.softplus import log_sum_exp

_FEW_ENTRIES = 1024
"""Derived: `logaddexp` takes some 25 ns a pair, and the vectorised form some 12 µs for its calls alone."""
_CHUNK_ENTRIES = 2**15
"""Derived: 256 kB, so that a chunk stays in the second-level cache."""


class TableBuckets:
    """A product of tables. Each waits in the bucket of its latest variable, until that variable is summed out."""

    def __init__(self, ranks: Sequence[int], cardinalities: Sequence[int]) -> None:
        """Both are by variable, and `ranks` are places in the sampling order."""
        self._ranks = ranks
        self._cardinalities = cardinalities
        self._waiting: dict[int, list[Table]] = defaultdict(list)
        self.log_z = 0.0
        """The tables with no variable left, added up. It is log Z once every variable has been summed out."""

    def add(self, table: Table) -> None:
        """Its scope may be in any sequence."""
        self._put(table.latest_first(self._ranks))

    def sum_out(self, bag: tuple[int, ...]) -> Table:
        """Eliminate `bag[0]`, and return the product of its bucket, which is its conditional but for normalisation.

        Call this from the last variable to the first. `bag` lists the variable and its parents, the latest first.
        """
        shape = [self._cardinalities[variable] for variable in bag]
        log_weights = np.zeros(shape)
        for scope, addend in self._waiting.pop(bag[0], ()):
            spread = [length if variable in scope else 1 for variable, length in zip(bag, shape, strict=True)]
            log_weights += addend.reshape(spread)
        self._put(Table(bag[1:], _log_sum(log_weights)))
        return Table(bag, log_weights)

    def _put(self, table: Table) -> None:
        if table.scope:
            self._waiting[table.scope[0]].append(table)
        else:
            self.log_z += float(table.log_weights)


def _log_sum(log_weights: np.ndarray) -> np.ndarray:
    """log Σ exp over the first axis."""
    if log_weights.size <= _FEW_ENTRIES:
        return np.logaddexp.reduce(log_weights, axis=0)
    columns = log_weights.reshape(len(log_weights), -1)
    sums = np.empty(columns.shape[1])
    step = max(1, _CHUNK_ENTRIES // len(columns))
    for start in range(0, len(sums), step):
        sums[start : start + step] = log_sum_exp(columns[:, start : start + step])
    return sums.reshape(log_weights.shape[1:])


def spin_table(spins: Sequence[int], by_pattern: np.ndarray) -> Table:
    """From log-weights by pattern, where bit k is set when `spins[k]` is −1. So the axes are the spins in reverse."""
    return Table(tuple(reversed(spins)), by_pattern.reshape((2,) * len(spins)))


def sum_out_spin(buckets: TableBuckets, node: int, parents: np.ndarray) -> TableConditional:
    """Eliminate a spin, whose `parents` are in sampling order, and return its conditional."""
    log_weights = buckets.sum_out((node, *parents.tolist()[::-1])).log_weights.reshape(2, -1)
    fields = log_weights[0] - log_weights[1]
    fields /= 2
    return TableConditional(node, parents, fields)
