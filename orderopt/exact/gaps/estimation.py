"""Rounds of particle runs. Where a row's runs disagree, the next round has more particles and a better look ahead."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orderopt.core.softplus import log_sum_exp
from orderopt.core.variables import GAP
from orderopt.exact.gaps.lookahead import Lookahead, looking_ahead
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.particles import Particles, filtered, shares_of

_RUNS = 4
_COPIES = 4
"""Filled copies of a row behind its look ahead."""
_ROUNDS = 3
_FEWEST_PARTICLES = 64
_MOST_PARTICLES = 2**13
_STEPS_OF_A_ROUND = 2**22
"""Particles times conditionals, which is about a second. Few rows get more than the fewest particles from it."""
_SETTLED_NATS = 0.1
_SETTLED_PROBABILITY = 0.05
"""Runs agree if the standard errors of their means are below these. All seven are judgements, and not tuned."""
CELLS_AT_ONCE = 2**22
"""A stated limit on the codes of all particles, and on the entries of all messages."""


class GapEstimates(NamedTuple):
    log_sums: np.ndarray
    marginals: np.ndarray
    """(rows, all values)."""
    is_thinned: np.ndarray
    is_unsettled: np.ndarray


def estimated(
    network: Network, rows: np.ndarray, is_needed: np.ndarray, *, for_marginals: bool, steps: int = _STEPS_OF_A_ROUND
) -> GapEstimates:
    """The sum over its gaps of the product of each row's needed conditionals. The same rows give the same answers."""
    rng = np.random.default_rng(0)
    count = len(rows)
    result = GapEstimates(
        np.zeros(count), np.zeros((count, network.first_values[-1])), np.ones(count, bool), np.ones(count, bool)
    )
    filled = np.empty((count, _COPIES, network.n), np.int32)
    size = _FEWEST_PARTICLES
    for number in range(_ROUNDS):
        waiting = np.flatnonzero(result.is_unsettled)
        if not len(waiting):
            break
        affordable = steps // (_RUNS * int(is_needed[waiting].sum()))
        size = max(size, min(affordable, _MOST_PARTICLES, CELLS_AT_ONCE // network.n))
        step = _rows_at_once(network, rows[waiting], size)
        for part in np.split(waiting, range(step, len(waiting), step)):
            if not number:
                filled[part] = first_fillings(network, rows[part], is_needed[part], rng)
            ahead = looking_ahead(network, rows[part], is_needed[part], filled[part])
            particles = filtered(network, rows[part], is_needed[part], ahead, runs=_RUNS, size=size, rng=rng)
            filled[part] = picked(particles, len(part), _COPIES, rng)
            for whole, new in zip(result, _pooled(network, particles, for_marginals), strict=True):
                whole[part] = new
    return result


def fillings_of(
    network: Network, rows: np.ndarray, is_needed: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """(count, ranks) draws of each row's needed gaps, from one run."""
    if not len(rows):
        return
    size = int(np.clip(_STEPS_OF_A_ROUND // is_needed.sum(), 2 * _FEWEST_PARTICLES, _MOST_PARTICLES))
    step = _rows_at_once(network, rows, size)
    for part in map(slice, range(0, len(rows), step), range(step, len(rows) + step, step)):
        ahead = settled_lookahead(network, rows[part], is_needed[part], rng)
        particles = filtered(network, rows[part], is_needed[part], ahead, runs=1, size=size, rng=rng)
        yield from picked(particles, len(particles.counts), count, rng)


def first_fillings(network: Network, rows: np.ndarray, is_needed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(rows, copies, ranks), with each gap drawn given only what is before it."""
    particles = filtered(network, rows, is_needed, None, runs=_COPIES, size=1, rng=rng)
    return particles.codes.reshape(len(rows), _COPIES, network.n)


def settled_lookahead(network: Network, rows: np.ndarray, is_needed: np.ndarray, rng: np.random.Generator) -> Lookahead:
    """One that rests on fillings which a first look ahead has steered."""
    first = looking_ahead(network, rows, is_needed, first_fillings(network, rows, is_needed, rng))
    particles = filtered(network, rows, is_needed, first, runs=_RUNS, size=_FEWEST_PARTICLES, rng=rng)
    return looking_ahead(network, rows, is_needed, picked(particles, len(rows), _COPIES, rng))


def picked(particles: Particles, rows: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, count, ranks) independent draws, by weight, from the particles of all the runs of each row."""
    log_weights = particles.log_weights.reshape(rows, -1)
    running = shares_of(log_weights).cumsum(axis=1)
    thresholds = (1 - rng.random((rows, count))) * running[:, -1:]
    chosen = np.array(list(map(np.searchsorted, running, thresholds)))
    return particles.codes.reshape(*log_weights.shape, -1)[np.arange(rows)[:, None], chosen]


def _rows_at_once(network: Network, rows: np.ndarray, size: int) -> int:
    readers = np.bincount(network.scopes.members)
    of_messages = ((rows == GAP) @ (readers * network.cardinalities)).mean()
    of_particles = _RUNS * size * max(network.n, network.cardinalities.max())
    return 1 + int(CELLS_AT_ONCE / max(of_messages, of_particles))


def _pooled(network: Network, particles: Particles, for_marginals: bool) -> GapEstimates:
    by_run = particles.log_sums().reshape(-1, _RUNS)
    totals = log_sum_exp(by_run.T)
    shares = shares_of(by_run)
    is_unsettled = (shares.std(axis=1, ddof=1) * _RUNS**0.5 > _SETTLED_NATS) | (totals == -np.inf)
    marginals = np.zeros((len(totals), 1))
    if for_marginals:
        of_runs = particles.marginals(network).reshape(len(totals), _RUNS, -1)
        marginals = np.einsum("ij,ijk->ik", shares, of_runs)
        is_unsettled |= of_runs.std(axis=1, ddof=1).max(axis=1) / _RUNS**0.5 > _SETTLED_PROBABILITY
    is_thinned = particles.is_thinned.reshape(-1, _RUNS).max(axis=1)
    return GapEstimates(totals - np.log(_RUNS), marginals, is_thinned, is_unsettled & is_thinned)
