"""Population annealing, which gives the states that messages are fitted on, and a second opinion on log Z."""

import math
from typing import NamedTuple

import numpy as np

from orderopt.models.ising import IsingModel, exponent_of
from orderopt.models.population import Population
from orderopt.models.words import aligned_empty
from orderopt.support import bits, lanes
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock, kernel

_NOISE = 4096
_IDLE_SHARE = 0.05
"""Metropolis always takes a free flip, and in a fixed sequence that can trap a small system in a cycle."""
_RESAMPLE_BELOW = 0.8
_GROUP_SIZE = 4096
_MAX_BITS = 2**29
_FEW_SWEEPS = 400
"""With time for fewer sweeps than this, the groups shrink."""
_PROBE_WORDS = 200_000
GROUPS = 8
WARM = 0.8


class Annealed(NamedTuple):
    """For each group: its packed states at β, those from a little warmer, and its estimate of log Z."""

    cold: list[np.ndarray]
    warm: list[np.ndarray]
    log_z: np.ndarray


class Annealer:
    def __init__(self, ising: IsingModel) -> None:
        matrix = ising.matrix
        self.n, self.exponent = ising.n, exponent_of(ising)
        squares = 2 * (ising.couplings**2).sum() + (ising.fields**2).sum()
        self.unit = math.sqrt(squares / ising.n) or 1.0
        """The typical field on a spin among random neighbours."""
        aligned = (matrix.sum(axis=1) + ising.fields, -2 * ising.fields, -2 * matrix.data)
        own, field_steps, coupling_steps = ((array / self.unit).astype(np.float32) for array in aligned)
        self._arrays = (
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int64),
            own,
            field_steps,
            coupling_steps,
        )

    def along(self, beta: float, share: float) -> float:
        """The β at a share of the way from 0. Steps are even while the spins are loose, and grow as they freeze."""
        return math.tan(share * math.atan(beta * self.unit / 2)) * 2 / self.unit if share < 1 else beta

    def sweep(self, words: np.ndarray, beta: float, sweeps: int, rng: np.random.Generator) -> None:
        """Metropolis sweeps of every draw, in place.

        Thresholds are read from a short table at random places, since making them would take most of the time. The
        table is stratified, and shifted at random for each call, so that each threshold has the right distribution.
        """
        levels = (rng.permutation(_NOISE) + 1 - rng.random()) / (_NOISE * (1 - _IDLE_SHARE))
        noise = aligned_empty(_NOISE + lanes.WIDTH, np.float32)
        noise[:_NOISE] = np.where(levels > 1, -np.inf, -np.log(levels) / max(2 * beta * self.unit, 1e-20))
        noise[_NOISE:] = noise[: lanes.WIDTH]
        _sweep(*self._arrays, words, noise, sweeps, bits.random_state(rng))

    def anneal(
        self, beta: float, rng: np.random.Generator, budget: Budget, sweeps: int, size: int = _GROUP_SIZE
    ) -> Annealed:
        """Cool independent groups from β = 0, with at most `size` draws and `sweeps` sweeps each."""
        size = min(size, 64 * max(1, _MAX_BITS // (64 * GROUPS * self.n)))
        at_once = min(budget.jobs, GROUPS)
        if budget.timed:
            affordable = budget.seconds_left() * at_once / (GROUPS * _FEW_SWEEPS * self._seconds_per_sweep(rng))
            size = 64 * int(np.clip(affordable // 64, 1, size // 64))
        rngs = rng.spawn(GROUPS)

        def cool(group: int) -> tuple[Population, np.ndarray]:
            population = Population(self.n, 1, size, rngs[group])
            return population, self._cool(population, beta, sweeps, budget.part(1 / -((group - GROUPS) // at_once)))

        cold, warm = zip(*budget.map(cool, range(GROUPS)), strict=True)
        return Annealed(
            [group.words for group in cold], list(warm), np.concatenate([group.log_means() for group in cold])
        )

    def _seconds_per_sweep(self, rng: np.random.Generator) -> float:
        """Of one draw."""
        words = np.zeros((self.n, 1 + _PROBE_WORDS // (self.n + len(self._arrays[1]))), np.uint64)
        started = clock()
        self.sweep(words, 0.0, 1, rng)
        return (clock() - started) / (64 * words.shape[1])

    def _cool(self, population: Population, beta: float, sweeps: int, budget: Budget) -> np.ndarray:
        """The group's mean weight then estimates Z. Returns its states at the share `WARM` of the way."""
        rng, reached, share, seconds = population.rng, 0.0, 0.0, budget.seconds_left()
        population.words = warm = rng.bit_generator.random_raw(population.words.shape)
        population.log_weights += self.n * math.log(2)
        steps, batch = int(20 + 3 * math.sqrt(self.n)), 1
        while share < 1:
            budget.report(f"annealing a population to β = {beta:g}")
            started, late = clock(), 1 - budget.seconds_left() / seconds if 0 < seconds < math.inf else 0.0
            share = max(share + 1.0001 / steps, late) if budget.seconds_left() else 1.0
            colder = self.along(beta, share)
            population.reweight((colder - reached) * self.exponent.values_at(population.words))
            if share >= 1 or population.effective_share() < _RESAMPLE_BELOW:
                population.resample()
            weighing, most = clock() - started, -(-sweeps // steps)
            self.sweep(population.words, reached := colder, batch := batch if budget.timed else most, rng)
            if budget.timed:
                allowed = budget.seconds_left() / max(1.0, (1 - share) * steps) - weighing
                batch = int(
                    np.clip(round(allowed * batch / max(clock() - started - weighing, 1e-9)), 1, min(most, 4 * batch))
                )
            if share <= WARM:
                warm = population.words.copy()
        return warm


@kernel
def _sweep(
    indptr: np.ndarray,
    indices: np.ndarray,
    aligned: np.ndarray,
    field_steps: np.ndarray,
    coupling_steps: np.ndarray,
    words: np.ndarray,
    noise: np.ndarray,
    sweeps: int,
    random: np.ndarray,
) -> None:
    """A spin's support is x·h: `aligned` when all are +1, plus a step for each neighbour that differs from it."""
    for _ in range(sweeps):
        for node in range(len(words)):
            spin, state = words[node], bits.next_random(random)
            first, last = np.uint64(indptr[node]), np.uint64(indptr[node + 1])
            start, field_step = lanes.repeat(aligned[node]), lanes.repeat(field_steps[node])
            for word in range(len(spin)):
                support = lanes.add_where(start, spin[word], field_step)
                for entry in range(first, last):
                    differs = spin[word] ^ words[np.uint64(indices[entry]), word]
                    support = lanes.add_where(support, differs, lanes.repeat(coupling_steps[entry]))
                state = state * np.uint64(6364136223846793005) + bits.GOLDEN
                spin[word] ^= lanes.below(support, lanes.load(noise, np.int64(state >> np.uint64(52))))
