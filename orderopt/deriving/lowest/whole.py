"""Quicker sweeps of 64 walkers, for pairs whose couplings are whole multiples of one unit, as in a max-cut problem.

Each spin is unpacked to 16 bits, so a coupling costs a multiplication in place of the spreading of a mask.
"""

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.core.words import aligned_empty, to_columns, to_words
from orderopt.deriving.metropolis import THRESHOLDS, Metropolis
from orderopt.support import bits, lanes
from orderopt.support.compiling import kernel

_LARGEST = 2**15 - 1


def whole_unit(ising: IsingModel) -> float | None:
    """The least term, if each other is a multiple of it and 16 bits hold each spin's field."""
    if not ising.couplings.any():
        return None
    terms = np.abs(ising.exponent.coefficients)
    unit = terms[terms > 0].min()
    largest_field = (abs(ising.matrix).sum(axis=1) + np.abs(ising.fields)).max()
    return unit if largest_field < _LARGEST * unit and not (terms % unit).any() else None


class WholeMetropolis(Metropolis):
    """For a search alone: it never makes a flip that is rarer than one in the table of thresholds."""

    def __init__(self, ising: IsingModel, unit: float) -> None:
        super().__init__(ising)
        matrix, self._unit = ising.matrix, unit
        couplings, self._fields = (np.rint(each / unit).astype(np.int16) for each in (matrix.data, ising.fields))
        self._rows = matrix.indptr.astype(np.uint64), lanes.WIDTH * matrix.indices.astype(np.int64), couplings

    def sweep_within_valleys(
        self,
        words: np.ndarray,
        beta: float,
        sweeps: int,
        rng: np.random.Generator,
        extra_fields: np.ndarray | None = None,
    ) -> None:
        assert words.shape[1] == 1 and extra_fields is None
        thresholds = np.ceil(self._thresholds(beta, rng) * (self.typical_field / self._unit))
        thresholds = thresholds.clip(-_LARGEST, _LARGEST).astype(np.int16)
        spins = aligned_empty(lanes.WIDTH * len(words), np.int16)
        spins[:] = 1 - 2 * to_columns(words).view(np.int8).ravel()
        _sweep(*self._rows, self._fields, spins, thresholds, sweeps, bits.random_state(rng))
        words[:] = to_words(spins.reshape(len(words), -1) < 0)


@kernel
def _sweep(
    indptr: np.ndarray,
    starts: np.ndarray,
    couplings: np.ndarray,
    fields: np.ndarray,
    spins: np.ndarray,
    thresholds: np.ndarray,
    sweeps: int,
    random: np.ndarray,
) -> None:
    zero, minus_two = lanes.repeat(np.int16(0)), lanes.repeat(np.int16(-2))
    for _ in range(sweeps):
        for node in range(len(fields)):
            field = lanes.repeat(fields[node])
            for entry in range(indptr[node], indptr[node + 1]):
                field = lanes.add_product(field, lanes.load(spins, starts[entry]), lanes.repeat(couplings[entry]))
            own = lanes.load(spins, lanes.WIDTH * node)
            threshold = lanes.load(thresholds, bits.random_below(random, THRESHOLDS))
            flips = lanes.below(lanes.add_product(zero, own, field), threshold)
            lanes.store(spins, lanes.WIDTH * node, lanes.add_where(own, flips, lanes.add_product(zero, own, minus_two)))
