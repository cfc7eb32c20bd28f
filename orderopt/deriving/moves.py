"""The moves that suit a model, and corrected draws that are parted by them."""

from collections.abc import Callable, Iterator

import numpy as np

from orderopt.core.conditionals import column_blocks
from orderopt.core.ising import IsingModel
from orderopt.core.weighted import WeightedSampler, carry_on
from orderopt.deriving.clusters.flips import ClusterMetropolis, find_clusters
from orderopt.deriving.constraints.exchanges import ExchangeMetropolis
from orderopt.deriving.constraints.finding import find_constraints
from orderopt.deriving.metropolis import Metropolis

_PARTING_SWEEPS = 10
"""Not tuned: more sweeps make corrected draws more independent, and slower."""


def metropolis_for(ising: IsingModel, checkpoint: Callable[[], None] = carry_on) -> Metropolis:
    if constraints := find_constraints(ising):
        return ExchangeMetropolis(ising, constraints)
    clusters = find_clusters(ising, checkpoint)
    return ClusterMetropolis(ising, clusters) if clusters else Metropolis(ising)


def boltzmann_blocks(
    ising: IsingModel, beta: float, sampler: WeightedSampler, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Corrected draws as (spins, rows) bits. A few sweeps part the copies that resampling makes."""
    metropolis = metropolis_for(ising)
    for population, rows in sampler.equally_weighted(count, rng):
        metropolis.sweep(population.words, beta, _PARTING_SWEEPS, rng)
        yield from column_blocks(population.words, rows)
