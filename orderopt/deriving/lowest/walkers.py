"""Two ways to move states by Metropolis sweeps: many of them packed, or a few that go much further in the same time."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.deriving.constraints.exchanges import ExchangeMetropolis
from orderopt.deriving.lowest.states import LowState, lowest_draws, lowest_of, state_of
from orderopt.deriving.metropolis import Metropolis
from orderopt.support.bits import GOLDEN, next_random, random_state
from orderopt.support.compiling import kernel

_PACKED_OPERATIONS_PER_STEP = 12
_LONE_OPERATIONS_PER_STEP = 40
_FLIP_OPERATIONS = 16
_FULL_ROW_SPEED_UP = 4
_EXCHANGE_FACTOR = 10
_STEPS_PER_CALL = 1000
"""For counting work in steps. Rough fits to timings of lattices, dense glasses and penalty models, with AVX2."""
_THRESHOLD_BITS = 13
"""Derived: the table takes 32 kB, and its highest barrier is 10 times the temperature."""
_THRESHOLDS = -np.log((np.arange(1 << _THRESHOLD_BITS, dtype=np.float32) + 0.5) / (1 << _THRESHOLD_BITS))
_MULTIPLIER = 6364136223846793005
"""That of Knuth's 64-bit linear congruential generator."""
_LONE_COUNT = 4
"""Not tuned: enough for a join, at a quarter of the sweeps that one would make."""


class Walkers(Protocol):
    """Some states on the move."""

    most_steps_per_sweep: float

    def sweep(self, beta: float, sweeps: int) -> float:
        """Returns the steps that it took."""

    def mean_energy(self) -> float: ...

    def lowest(self, count: int) -> list[LowState]: ...


Launch = Callable[[np.ndarray | None, np.random.Generator], Walkers]
"""Makes walkers that all start from the bits given, or else at random."""


class PackedWalkers:
    """64 states, with terms of any degree and with exchange moves. A sweep reads every term."""

    def __init__(
        self, ising: IsingModel, metropolis: Metropolis, start: np.ndarray | None, rng: np.random.Generator
    ) -> None:
        self._exponent = ising.exponent
        self._metropolis = metropolis
        self._rng = rng
        self._words = rng.bit_generator.random_raw((ising.n, 1)) if start is None else -start[:, None].astype(np.uint64)
        factor = _EXCHANGE_FACTOR if isinstance(metropolis, ExchangeMetropolis) else 1
        operations = factor * (4 * ising.n + ising.exponent.members.size)
        self.most_steps_per_sweep = operations / _PACKED_OPERATIONS_PER_STEP

    def sweep(self, beta: float, sweeps: int) -> float:
        self._metropolis.sweep_within_valleys(self._words, beta, sweeps, self._rng)
        return _STEPS_PER_CALL + sweeps * self.most_steps_per_sweep

    def mean_energy(self) -> float:
        return -self._exponent.values_at(self._words).mean()

    def lowest(self, count: int) -> list[LowState]:
        return lowest_draws(self._exponent, self._words, count)


class CouplingRows(NamedTuple):
    """The couplings of pairs. Where most pairs have one, rows are full and `indices` is empty."""

    indptr: np.ndarray
    indices: np.ndarray
    couplings: np.ndarray
    unit: float
    """Of the couplings, so that single precision holds those of any scale."""

    @classmethod
    def of(cls, ising: IsingModel, unit: float) -> "CouplingRows":
        matrix = (ising.matrix / unit).astype(np.float32)
        if _FULL_ROW_SPEED_UP * matrix.nnz > ising.n**2:
            return cls(ising.n * np.arange(ising.n + 1), np.zeros(0, np.uint32), matrix.toarray().ravel(), unit)
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data, unit)


class LoneWalkers:
    """A few states of a model of pairs. Each keeps the field on every spin, so only a flip reads any couplings."""

    def __init__(
        self, ising: IsingModel, rows: CouplingRows, start: np.ndarray | None, rng: np.random.Generator
    ) -> None:
        self._ising = ising
        self._rows = rows
        self._random = random_state(rng)
        shape = _LONE_COUNT, ising.n
        bits = rng.integers(0, 2, shape) if start is None else np.tile(start, (_LONE_COUNT, 1))
        self._spins = 1 - 2 * bits.astype(np.int8)
        self._fields = np.ascontiguousarray((ising.matrix @ self._spins.T).T + ising.fields)
        row_operations = len(rows.couplings) / ising.n / (1 if len(rows.indices) else _FULL_ROW_SPEED_UP)
        self._flip_operations = _FLIP_OPERATIONS + row_operations
        self.most_steps_per_sweep = bits.size * (1 + self._flip_operations) / _LONE_OPERATIONS_PER_STEP

    def sweep(self, beta: float, sweeps: int) -> float:
        flips = sum(
            _sweep(self._rows, spins, fields, _THRESHOLDS, 2.0 * beta, sweeps, self._random)
            for spins, fields in zip(self._spins, self._fields, strict=True)
        )
        return _STEPS_PER_CALL + (sweeps * self._spins.size + flips * self._flip_operations) / _LONE_OPERATIONS_PER_STEP

    def mean_energy(self) -> float:
        return -(self._spins * (self._fields + self._ising.fields)).sum() / (2 * len(self._spins))

    def lowest(self, count: int) -> list[LowState]:
        return lowest_of((state_of(self._ising.exponent, (spins < 0).view(np.uint8)) for spins in self._spins), count)


@kernel
def _sweep(
    rows: CouplingRows,
    spins: np.ndarray,
    fields: np.ndarray,
    thresholds: np.ndarray,
    scale: float,
    sweeps: int,
    random: np.ndarray,
) -> int:
    """Returns the number of flips."""
    indptr, indices, couplings, unit = rows
    state = next_random(random)
    flips = 0
    for _ in range(sweeps):
        for node in range(len(spins)):
            state = state * np.uint64(_MULTIPLIER) + GOLDEN
            if scale * spins[node] * fields[node] < thresholds[state >> np.uint64(64 - _THRESHOLD_BITS)]:
                spins[node] = -spins[node]
                change = 2.0 * unit * spins[node]
                flips += 1
                if len(indices):
                    for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
                        fields[indices[entry]] += change * couplings[entry]
                else:
                    row = couplings[indptr[node] :]
                    for other in range(len(fields)):
                        fields[other] += change * row[other]
    return flips
