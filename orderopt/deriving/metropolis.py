"""Metropolis sweeps of many packed draws at once."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from llvmlite import ir

from orderopt.core.ising import IsingModel
from orderopt.core.population import Population
from orderopt.core.words import aligned_empty
from orderopt.support import bits, lanes
from orderopt.support.budget import Checkpoint
from orderopt.support.compiling import clock, helper, kernel

_THRESHOLD_BITS = 12
THRESHOLDS = 1 << _THRESHOLD_BITS
"""Derived: they take 16 kB, half of a first-level cache."""
_IDLE_SHARE = 0.05
"""Metropolis always takes a free flip, and in a fixed sequence that can trap a small system in a cycle. Not tuned."""
_STRATA_BELOW_ONE = THRESHOLDS * (1 - _IDLE_SHARE)
_LEAST_SCALE = 1e-20
"""Derived: it keeps the thresholds at β = 0 finite in single precision."""
_MULTIPLIER = 6364136223846793005
"""That of Knuth's 64-bit linear congruential generator."""
_PROBE_OPERATIONS = 200_000
"""A guess, not tuned: about a millisecond of sweeping, which is long enough to time."""


class PairSupports(NamedTuple):
    """A spin's support is x·h, in units of the typical field. It is built up from its value when all spins are +1."""

    indptr: np.ndarray
    indices: np.ndarray
    aligned: np.ndarray
    field_steps: np.ndarray
    """Added where the spin is −1."""
    coupling_steps: np.ndarray
    """Added where the spin differs from that neighbour."""


class _TermSupports(NamedTuple):
    """The same for terms of any number of spins. Those that hold spin i are `terms[indptr[i] : indptr[i + 1]]`."""

    indptr: np.ndarray
    terms: np.ndarray
    aligned: np.ndarray
    field_steps: np.ndarray
    members: np.ndarray
    steps: np.ndarray
    """Added where the term is −1."""


AnySupports = TypeVar("AnySupports", PairSupports, _TermSupports)


class Metropolis:
    def __init__(self, ising: IsingModel) -> None:
        higher = ising.higher
        squares = 2 * (ising.couplings**2).sum() + (ising.fields**2).sum() + higher.degrees @ higher.coefficients**2
        self.typical_field = math.sqrt(squares / ising.n) or 1.0
        """On a spin among random neighbours."""
        self._ordering_field = self.typical_field
        supports_of = _term_supports if ising.has_higher_terms else pair_supports
        self._supports = supports_of(ising, self.typical_field)

    def along(self, beta: float, share: float) -> float:
        """The β at a share of the way from 0. Steps are even while the spins are loose, and grow as they freeze."""
        return math.tan(share * math.atan(beta * self._ordering_field / 2)) * 2 / self._ordering_field

    def sweep(self, words: np.ndarray, beta: float, sweeps: int, rng: np.random.Generator) -> None:
        """Every draw, in place."""
        self.sweep_within_valleys(words, beta, sweeps, rng)

    def sweep_within_valleys(
        self,
        words: np.ndarray,
        beta: float,
        sweeps: int,
        rng: np.random.Generator,
        extra_fields: np.ndarray | None = None,
    ) -> None:
        """With no move that leaps over a barrier. `extra_fields` add to the model's own."""
        thresholds, random = self._thresholds(beta, rng), bits.random_state(rng)
        if isinstance(self._supports, PairSupports):
            _sweep(self._shifted(self._supports, extra_fields), words, thresholds, sweeps, random)
        else:
            _sweep_terms(self._shifted(self._supports, extra_fields), words, thresholds, sweeps, random)

    def _shifted(self, supports: AnySupports, extra_fields: np.ndarray | None) -> AnySupports:
        if extra_fields is None:
            return supports
        extra = (extra_fields / self.typical_field).astype(supports.aligned.dtype)
        return supports._replace(aligned=supports.aligned + extra, field_steps=supports.field_steps - 2 * extra)

    def seconds_per_sweep(self, rng: np.random.Generator) -> float:
        """Of one draw, timed now."""
        spins = len(self._supports.aligned)
        width = 1 + _PROBE_OPERATIONS // (spins + int(self._supports.indptr[-1]))
        words = np.zeros((spins, width), np.uint64)
        started = clock()
        self.sweep_within_valleys(words, beta=0.0, sweeps=1, rng=rng)
        return (clock() - started) / (64 * width)

    def _thresholds(self, beta: float, rng: np.random.Generator) -> np.ndarray:
        """A spin flips when its support is below a random threshold.

        They are read from this short table at random places, since making them would take most of the time. The table
        is stratified, and shifted at random for each call, so that each threshold has the right distribution.
        The highest comes first, and the table ends with its unit, for `_redraw_highest`.
        """
        strata = np.append(0, 1 + rng.permutation(THRESHOLDS - 1))
        levels = (strata + 1 - rng.random()) / _STRATA_BELOW_ONE
        scale = max(2 * beta * self.typical_field, _LEAST_SCALE)
        table = aligned_empty(THRESHOLDS + lanes.WIDTH + 1, np.float32)
        table[:THRESHOLDS] = np.where(levels > 1, -np.inf, -np.log(levels) / scale)
        # A load that starts near the end wraps around.
        table[THRESHOLDS:-1] = table[: lanes.WIDTH]
        table[-1] = 1 / scale
        return table


class Terrain(Protocol):
    """A distribution with the means to move in it, over packed spins or over codes."""

    @property
    def beta(self) -> float: ...
    @property
    def metropolis(self) -> Any:
        """With `sweep`, `along` and `seconds_per_sweep`, as `Metropolis` has them."""

    @property
    def checkpoint(self) -> Checkpoint: ...
    @property
    def bits(self) -> int:
        """That one draw takes."""

    def depths_at(self, words: np.ndarray) -> np.ndarray: ...
    def uniform(self, size: int, rng: np.random.Generator) -> Population:
        """One group of draws at β = 0, with their weights."""

    def cooling(self, words: np.ndarray, reached: float, colder: float) -> np.ndarray:
        """What each draw's log-weight gains from one β to the other."""


@dataclass(frozen=True, eq=False)
class Landscape:
    """The `Terrain` exp(β · exponent) of spins."""

    ising: IsingModel
    beta: float
    metropolis: Metropolis
    checkpoint: Checkpoint
    """Is called before each sweep, and may raise to abandon the work."""

    def depths_at(self, words: np.ndarray) -> np.ndarray:
        """β · exponent, for each draw of packed spins."""
        return self.beta * self.ising.exponent.values_at(words)

    @property
    def bits(self) -> int:
        return self.ising.n

    def uniform(self, size: int, rng: np.random.Generator) -> Population:
        population = Population(self.ising.n, groups=1, size=size, rng=rng)
        population.words = rng.bit_generator.random_raw(population.words.shape)
        population.log_weights += self.ising.n * math.log(2)
        return population

    def cooling(self, words: np.ndarray, reached: float, colder: float) -> np.ndarray:
        return (colder - reached) * self.ising.exponent.values_at(words)


def pair_supports(ising: IsingModel, unit: float, dtype: type[np.floating] = np.float32) -> PairSupports:
    matrix = ising.matrix
    return PairSupports(
        indptr=matrix.indptr.astype(np.int64),
        indices=matrix.indices.astype(np.int64),
        aligned=((matrix.sum(axis=1) + ising.fields) / unit).astype(dtype),
        field_steps=(-2 * ising.fields / unit).astype(dtype),
        coupling_steps=(-2 * matrix.data / unit).astype(dtype),
    )


def _term_supports(ising: IsingModel, unit: float) -> _TermSupports:
    members, coefficients = ising.exponent.members, ising.exponent.coefficients / unit
    terms, places = np.nonzero(members >= 0)
    spins = members[terms, places]
    by_spin = np.argsort(spins, kind="stable")
    return _TermSupports(
        indptr=np.searchsorted(spins[by_spin], np.arange(ising.n + 1)),
        terms=terms[by_spin],
        aligned=np.bincount(spins, coefficients[terms], ising.n).astype(np.float32),
        field_steps=np.zeros(ising.n, np.float32),
        members=members,
        steps=(-2 * coefficients).astype(np.float32),
    )


@helper
def _redraw_highest(thresholds: np.ndarray, random: np.ndarray) -> None:
    """Flips rarer than one in the table's length would otherwise all come in the few calls that have a high one."""
    thresholds[0] = thresholds[THRESHOLDS] = -math.log(bits.random_unit(random) / _STRATA_BELOW_ONE) * thresholds[-1]


@helper
def support_of(supports: PairSupports, words: np.ndarray, node: int, word: int) -> ir.Value:
    spin = words[node, word]
    support = lanes.add_where(lanes.repeat(supports.aligned[node]), spin, lanes.repeat(supports.field_steps[node]))
    for entry in range(np.uint64(supports.indptr[node]), np.uint64(supports.indptr[node + 1])):
        differs = spin ^ words[np.uint64(supports.indices[entry]), word]
        support = lanes.add_where(support, differs, lanes.repeat(supports.coupling_steps[entry]))
    return support


@kernel
def _sweep(supports: PairSupports, words: np.ndarray, thresholds: np.ndarray, sweeps: int, random: np.ndarray) -> None:
    indptr, indices, aligned, field_steps, coupling_steps = supports
    for _ in range(sweeps):
        for node in range(len(words)):
            _redraw_highest(thresholds, random)
            spin = words[node]
            state = bits.next_random(random)
            first, last = np.uint64(indptr[node]), np.uint64(indptr[node + 1])
            start = lanes.repeat(aligned[node])
            field_step = lanes.repeat(field_steps[node])
            for word in range(len(spin)):
                support = lanes.add_where(start, spin[word], field_step)
                for entry in range(first, last):
                    differs = spin[word] ^ words[np.uint64(indices[entry]), word]
                    support = lanes.add_where(support, differs, lanes.repeat(coupling_steps[entry]))
                state = state * np.uint64(_MULTIPLIER) + bits.GOLDEN
                place = np.int64(state >> np.uint64(64 - _THRESHOLD_BITS))
                spin[word] ^= lanes.below(support, lanes.load(thresholds, place))


@kernel
def _sweep_terms(
    supports: _TermSupports, words: np.ndarray, thresholds: np.ndarray, sweeps: int, random: np.ndarray
) -> None:
    indptr, terms, aligned, field_steps, members, steps = supports
    for _ in range(sweeps):
        for node in range(len(words)):
            _redraw_highest(thresholds, random)
            state = bits.next_random(random)
            for word in range(words.shape[1]):
                support = lanes.add_where(
                    lanes.repeat(aligned[node]), words[node, word], lanes.repeat(field_steps[node])
                )
                for term in terms[indptr[node] : indptr[node + 1]]:
                    product = bits.ZERO
                    for member in members[term]:
                        if member < 0:
                            break
                        product ^= words[member, word]
                    support = lanes.add_where(support, product, lanes.repeat(steps[term]))
                state = state * np.uint64(_MULTIPLIER) + bits.GOLDEN
                place = np.int64(state >> np.uint64(64 - _THRESHOLD_BITS))
                words[node, word] ^= lanes.below(support, lanes.load(thresholds, place))
