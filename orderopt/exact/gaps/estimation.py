"""Rounds of particle runs. Where a row's error is large, the next round has more particles and a better look ahead."""

from collections.abc import Iterator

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
_VALUES_A_STEP = 16
"""A conditional with more values counts as several."""
_SETTLED_NATS = 0.5
"""A row with a smaller error gets no further round. All these are judgements, and not tuned."""
_STANDARD_ERRORS, _DOUBTS = 5.0, 1.5
"""The weights of the two parts of an error. `evaluation.gaps` measures how often it covers the truth."""
CELLS_AT_ONCE = 2**22
"""A stated limit on the codes of all particles, and on the entries of all messages."""


def estimated(
    network: Network, rows: np.ndarray, is_needed: np.ndarray, *, steps: int = _STEPS_OF_A_ROUND
) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum over its gaps of the product of each row's needed conditionals, and its error in nats."""
    rng = np.random.default_rng(0)
    log_sums, errors = np.zeros(len(rows)), np.full(len(rows), np.inf)
    filled, size = np.empty((len(rows), _COPIES, network.n), np.int32), _FEWEST_PARTICLES
    for number in range(_ROUNDS):
        waiting = np.flatnonzero(errors > _SETTLED_NATS)
        if not len(waiting):
            break
        size = max(size, _affordable(network, is_needed[waiting], steps // _RUNS))
        for part in _parts(network, rows, waiting, _RUNS * size):
            if not number:
                filled[part] = first_fillings(network, rows[part], is_needed[part], rng)
            ahead = looking_ahead(network, rows[part], is_needed[part], filled[part])
            particles = filtered(network, rows[part], is_needed[part], ahead, runs=_RUNS, size=size, rng=rng)
            filled[part] = picked(particles, len(part), _COPIES, rng)
            # A round is steered to what the last one found, and may miss the rest, so it can only halve an error.
            log_sums[part], own = _pooled(particles)
            errors[part] = np.maximum(own, errors[part] / 2) if number else own
    return log_sums, errors


def guided_runs(
    network: Network, rows: np.ndarray, is_needed: np.ndarray, rng: np.random.Generator, steps: int = _STEPS_OF_A_ROUND
) -> Iterator[tuple[np.ndarray, Particles]]:
    """The places of some rows, and one run for each, whose particles stand for its gaps given the rest."""
    size = max(2 * _FEWEST_PARTICLES, _affordable(network, is_needed, steps // _RUNS))
    for part in _parts(network, rows, np.arange(len(rows)), size):
        ahead = settled_lookahead(network, rows[part], is_needed[part], rng)
        yield part, filtered(network, rows[part], is_needed[part], ahead, runs=1, size=size, rng=rng)


def _affordable(network: Network, is_needed: np.ndarray, steps: int) -> int:
    """Particles for each of these rows."""
    cost = (is_needed @ (1 + network.cardinalities // _VALUES_A_STEP)).sum()
    return min(steps // max(1, int(cost)), _MOST_PARTICLES, CELLS_AT_ONCE // network.n)


def first_fillings(network: Network, rows: np.ndarray, is_needed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(rows, copies, ranks), with each gap drawn given only what is before it."""
    particles = filtered(network, rows, is_needed, None, runs=_COPIES, size=1, rng=rng)
    return particles.codes.reshape(len(rows), _COPIES, network.n)


def settled_lookahead(network: Network, rows: np.ndarray, is_needed: np.ndarray, rng: np.random.Generator) -> Lookahead:
    """One that rests on fillings which a first look ahead has steered."""
    first = looking_ahead(network, rows, is_needed, first_fillings(network, rows, is_needed, rng)[:, :1])
    particles = filtered(network, rows, is_needed, first, runs=1, size=_FEWEST_PARTICLES // 2, rng=rng)
    return looking_ahead(network, rows, is_needed, picked(particles, len(rows), _COPIES, rng))


def picked(particles: Particles, rows: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, count, ranks) independent draws, by weight, from the particles of all the runs of each row."""
    log_weights = particles.log_weights.reshape(rows, -1)
    running = shares_of(log_weights).cumsum(axis=1)
    thresholds = (1 - rng.random((rows, count))) * running[:, -1:]
    chosen = np.array(list(map(np.searchsorted, running, thresholds)))
    return particles.codes.reshape(*log_weights.shape, -1)[np.arange(rows)[:, None], chosen]


def _parts(network: Network, rows: np.ndarray, places: np.ndarray, size: int) -> list[np.ndarray]:
    if not len(places):
        return []
    readers = np.bincount(network.scopes.members)
    of_messages = ((rows[places] == GAP) @ (readers * network.cardinalities)).mean()
    of_particles = size * max(network.n, network.cardinalities.max())
    step = 1 + int(CELLS_AT_ONCE / max(of_messages, of_particles))
    return np.split(places, range(step, len(places), step))


def _pooled(particles: Particles) -> tuple[np.ndarray, np.ndarray]:
    """Runs that all miss the same fillings agree, so their spread alone is no error."""
    by_run = particles.log_sums().reshape(-1, _RUNS)
    spreads = shares_of(by_run).std(axis=1, ddof=1) * _RUNS**0.5
    errors = _STANDARD_ERRORS * spreads + _DOUBTS * particles.doubts.reshape(-1, _RUNS).mean(axis=1)
    return log_sum_exp(by_run.T) - np.log(_RUNS), errors + particles.grains.reshape(-1, _RUNS).max(axis=1)
