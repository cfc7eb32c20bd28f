"""Draws of variables with many values, where the groups of gaps that are too wide to eliminate are resampled."""

from collections.abc import Sequence

import numpy as np

from orderopt.core.blocks import FEW_FOUNDERS, Counted, log_effective
from orderopt.core.conditionals.categorical import block_rows, draw_into
from orderopt.core.conditionals.interface import CategoricalConditional
from orderopt.exact.gaps.estimation import CELLS_AT_ONCE, picked, settled_lookahead
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.particles import Particles, filtered, shares_of
from orderopt.support.errors import require, warn_of_convergence

_RUNS = 16
"""Derived: the variance among 16 runs is itself good to about a third."""
_PARTICLES = 1024
"""Derived: all the runs then hold twice as many particles as a block has rows."""


def filled_blocks(
    network: Network,
    row: np.ndarray,
    hard_groups: np.ndarray,
    rest: Sequence[CategoricalConditional],
    count: int,
    rng: np.random.Generator,
) -> Counted:
    """Copies of one row. `hard_groups` are (groups, ranks) marks, and `rest` draws the other gaps after them."""
    streams = rng.spawn(len(rest))
    aheads = [settled_lookahead(network, row, members[None], rng) for members in hard_groups]
    step = block_rows(network.n, int(network.cardinalities.max()))
    size = min(_PARTICLES, 1 + CELLS_AT_ONCE // max(network.n, network.cardinalities.max()))
    total, least_worth = 0.0, np.inf
    for start in range(0, count, step):
        rows = min(step, count - start)
        codes = np.repeat(row.T[network.ranks].clip(0), rows, axis=1)
        worth = np.inf
        for members, ahead in zip(hard_groups, aheads, strict=True):
            particles = filtered(network, row, members[None], ahead, runs=_RUNS, size=size, rng=rng)
            require(particles.log_sums().max() > -np.inf, "no row was found that agrees with the given values")
            codes[network.order[members]] = picked(particles, 1, rows, rng)[0].T[members]
            worth = min(worth, _worth(network, particles))
        draw_into(codes, rest, streams)
        effective = rows / (1 + (rows - 1) / worth)
        total, least_worth = total + effective, min(least_worth, worth)
        yield codes, effective
    if least_worth < np.inf:
        log_effective(total, count)
    if least_worth < FEW_FOUNDERS:
        message = f"not converged: the weighted draws are worth about {least_worth:.0f}, so the samples may be biased"
        warn_of_convergence(message)


def _worth(network: Network, particles: Particles) -> float:
    """How many independent draws would pin down the worst variable's marginal as well as the runs do together."""
    if not particles.grains.any():
        return np.inf
    weights = shares_of(particles.log_sums()[None])[0]
    if np.count_nonzero(weights) < 2:
        return 1.0
    of_runs = particles.marginals(network)[weights > 0]
    mean = of_runs.mean(axis=0)
    of_a_draw = np.add.reduceat(mean * (1 - mean), network.first_values[:-1])
    of_a_run = np.add.reduceat(of_runs.var(axis=0, ddof=1), network.first_values[:-1])
    # The small term stands for rounding, and keeps a variable that never varies from being the worst.
    draws_in_a_run = ((of_a_draw + 1e-9) / (of_a_run + 1e-18)).min()
    return max(1.0, float(draws_in_a_run / (weights**2).sum()))
