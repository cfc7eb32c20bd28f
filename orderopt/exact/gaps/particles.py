"""Estimated sums over gaps: an enumeration in sampling order that is thinned at random whenever it grows too long.

The thinning is Fearnhead and Clifford's. The heaviest fillings all stay, the light ones are sampled and made heavier,
and none is held twice. So the sum of the weights is unbiased, and nearly deterministic dependence, which leaves few
heavy fillings, makes it better.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.softplus import log_sum_exp
from orderopt.core.variables import GAP
from orderopt.exact.gaps.elimination import to_shares
from orderopt.exact.gaps.lookahead import Lookahead
from orderopt.exact.gaps.network import Network
from orderopt.support.bits import random_state, random_unit
from orderopt.support.compiling import helper, kernel

_PLAIN_SHARE = 0.2
"""Of the particles, those that are chosen without the look ahead, in case it misleads. Not tuned."""


class Particles(NamedTuple):
    """Independent runs, of which each row has the same number, side by side."""

    codes: np.ndarray
    """(runs, particles, ranks) filled rows."""
    log_weights: np.ndarray
    """(runs, particles), and −inf past each run's count."""
    counts: np.ndarray
    grains: np.ndarray
    """The greatest share of the weight that one particle of a run has stood for. With 0, the run is exact."""
    fits: np.ndarray
    """(runs, particles) the probability of the known cells since the last gap, in proportion."""
    doubts: np.ndarray
    """The nats that each run may have lost, where a dropped filling could explain a cell that surprised it."""

    def log_sums(self) -> np.ndarray:
        return log_sum_exp(self.log_weights.T)

    def marginals(self, network: Network) -> np.ndarray:
        """(runs, all values)."""
        marginals = np.zeros((len(self.counts), network.first_values[-1]))
        _tally(self, shares_of(self.log_weights), network.first_values, marginals)
        return marginals


def shares_of(log_weights: np.ndarray) -> np.ndarray:
    """Each row adds up to 1, unless all of it is impossible."""
    return np.exp(log_weights - log_sum_exp(log_weights.T).clip(np.finfo(float).min)[:, None])


class _ChildScratch(NamedTuple):
    """For one run at a time. A *child* is a particle with one value of the next gap."""

    chances: np.ndarray
    plain_shares: np.ndarray
    codes: np.ndarray
    random: np.ndarray
    """The one counter behind all random numbers."""


def filtered(
    network: Network,
    rows: np.ndarray,
    is_needed: np.ndarray,
    ahead: Lookahead | None,
    *,
    runs: int,
    size: int,
    rng: np.random.Generator,
) -> Particles:
    """`runs` for each row, with at most `size` particles. Only the gaps whose conditionals are needed are filled."""
    count = len(rows) * runs
    particles = Particles(
        np.repeat(rows.clip(0), runs * size, axis=0).reshape(count, size, network.n),
        log_weights=np.full((count, size), -np.inf),
        counts=np.ones(count, np.int64),
        grains=np.zeros(count),
        fits=np.ones((count, size)),
        doubts=np.zeros(count),
    )
    particles.log_weights[:, 0] = 0
    children = size * int(network.cardinalities.max())
    random = random_state(rng)
    scratch = _ChildScratch(np.empty(children), np.empty(children), np.empty((size, network.n), np.int32), random)
    outlook = ahead.total.copy() if ahead else np.zeros((len(rows), network.first_values[-1]))
    is_gap = (rows == GAP) & is_needed
    for rank in np.flatnonzero(is_needed.any(axis=0)).tolist():
        if ahead and (message := ahead.messages.get(rank)):
            outlook[message.rows, message.values] -= message.log_likelihoods
        active = np.flatnonzero(np.repeat(is_needed[:, rank], runs))
        states = np.empty((particles.counts[active].sum(), len(network.parents[rank])), np.int32)
        _gather(particles, active, network.parents[rank], states)
        log_probabilities = network.log_probabilities(rank, states)
        _advance(particles, active, rank, log_probabilities, is_gap, outlook, network.first_values, scratch)
    return particles


@kernel
def _gather(particles: Particles, active: np.ndarray, parents: np.ndarray, states: np.ndarray) -> None:
    state = 0
    for run in active:
        for particle in range(particles.counts[run]):
            codes = particles.codes[run, particle]
            for place in range(len(parents)):
                states[state, place] = codes[parents[place]]
            state += 1


@kernel
def _advance(
    particles: Particles,
    active: np.ndarray,
    rank: int,
    log_probabilities: np.ndarray,
    is_gap: np.ndarray,
    outlook: np.ndarray,
    first_values: np.ndarray,
    scratch: _ChildScratch,
) -> None:
    """Past one variable. `log_probabilities` is overwritten."""
    runs = len(particles.counts) // len(is_gap)
    start = 0
    for run in active:
        children = log_probabilities[start : start + particles.counts[run]]
        start += len(children)
        row = run // runs
        if not is_gap[row, rank]:
            _weigh(particles, run, rank, children)
            continue
        for particle in range(len(children)):
            for value in range(children.shape[1]):
                children[particle, value] += particles.log_weights[run, particle]
        _rate(particles.codes[run], rank, children, is_gap[row], outlook[row], first_values, scratch)
        grain = _to_chances(scratch.chances[: children.size], particles.codes.shape[1])
        particles.grains[run] = max(particles.grains[run], grain)
        _branch(particles, run, rank, children, scratch)


@helper
def _weigh(particles: Particles, run: int, rank: int, log_probabilities: np.ndarray) -> None:
    """By a known cell. It is a surprise as far as the particles find it less likely than a blind guess would."""
    fits, before, after, squares = particles.fits[run], 1e-100, 1e-100, 0.0
    for particle in range(len(log_probabilities)):
        log_probability = log_probabilities[particle, particles.codes[run, particle, rank]]
        particles.log_weights[run, particle] += log_probability
        before, squares = before + fits[particle], squares + fits[particle] ** 2
        fits[particle] *= np.exp(log_probability)
        after += fits[particle]
    for particle in range(len(log_probabilities)):
        fits[particle] /= after
    # The fewer particles count, the more each stands for.
    grain = min(1.0, particles.grains[run] * len(log_probabilities) * squares / before**2)
    particles.doubts[run] += np.log1p((grain * before / after / log_probabilities.shape[1]) ** 2)


@helper
def _rate(
    codes: np.ndarray,
    rank: int,
    children: np.ndarray,
    is_gap: np.ndarray,
    outlook: np.ndarray,
    first_values: np.ndarray,
    scratch: _ChildScratch,
) -> None:
    """Each child's guessed share of the final weight, in `chances`. It is 0 only for one that is impossible."""
    values = children.shape[1]
    for particle in range(len(children)):
        promise = 0.0
        for earlier in range(rank):
            if is_gap[earlier]:
                promise += outlook[first_values[earlier] + codes[particle, earlier]]
        for value in range(values):
            child = particle * values + value
            scratch.plain_shares[child] = children[particle, value]
            scratch.chances[child] = children[particle, value] + promise + outlook[first_values[rank] + value]
    to_shares(scratch.chances[: children.size])
    to_shares(scratch.plain_shares[: children.size])
    for particle in range(len(children)):
        for value in range(values):
            child = particle * values + value
            share = (1 - _PLAIN_SHARE) * scratch.chances[child] + _PLAIN_SHARE * scratch.plain_shares[child]
            scratch.chances[child] = max(share, 1e-300) if children[particle, value] > -np.inf else 0.0


@helper
def _to_chances(shares: np.ndarray, size: int) -> float:
    """Chances of staying that add up to `size`, in proportion to the shares but at most 1. It returns the grain."""
    possible = 0
    for share in shares:
        possible += share > 0
    threshold = np.inf if possible > size else 0.0
    while threshold > 0:
        sure, rest = 0, 0.0
        for share in shares:
            sure += share >= threshold
            rest += share if share < threshold else 0.0
        if sure >= size or rest / (size - sure) >= threshold:
            break
        threshold = rest / (size - sure)
    for child in range(len(shares)):
        if shares[child] > 0:
            shares[child] = 1.0 if shares[child] >= threshold else shares[child] / threshold
    return threshold


@helper
def _branch(particles: Particles, run: int, rank: int, children: np.ndarray, scratch: _ChildScratch) -> None:
    """The unsure children lie end to end, each as long as its chance, and a random point in each unit picks one."""
    codes, log_weights = particles.codes[run], particles.log_weights[run]
    for particle in range(len(children)):
        for earlier in range(rank):
            scratch.codes[particle, earlier] = codes[particle, earlier]
    kept, length, point = 0, 0.0, random_unit(scratch.random)
    for particle in range(len(children)):
        for value in range(children.shape[1]):
            chance = scratch.chances[particle * children.shape[1] + value]
            picks = int(chance == 1)
            length += chance - picks
            while point < length:
                picks += 1
                point = np.floor(point) + 1 + random_unit(scratch.random)
            if picks and kept < len(codes):
                for earlier in range(rank):
                    codes[kept, earlier] = scratch.codes[particle, earlier]
                codes[kept, rank] = value
                log_weights[kept] = children[particle, value] + np.log(picks / chance)
                particles.fits[run, kept] = 1
                kept += 1
    for particle in range(kept, len(children)):
        log_weights[particle] = -np.inf
    particles.counts[run] = kept


@kernel
def _tally(particles: Particles, shares: np.ndarray, first_values: np.ndarray, marginals: np.ndarray) -> None:
    for run in range(len(shares)):
        for particle in range(particles.counts[run]):
            for rank in range(particles.codes.shape[2]):
                marginals[run, first_values[rank] + particles.codes[run, particle, rank]] += shares[run, particle]
