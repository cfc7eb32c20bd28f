"""Draws of the Boltzmann distribution from a model that only comes near it."""

from dataclasses import replace

import numpy as np

from orderopt.core.blocks import FEW_FOUNDERS, Pool, effective_count
from orderopt.core.words import take_draws, whole_words
from orderopt.deriving.annealing import ANNEALING, GROUPS, AnnealingTuning, anneal
from orderopt.deriving.metropolis import Terrain
from orderopt.support.budget import Budget
from orderopt.support.deferred import special

SWEEPS = 10
"""They part the copies that resampling makes. Measured on cold glasses: copies' energies then correlate by 0.15."""
_LOST_NATS = 1.0
"""A guess, not tuned: few draws are preferred to many only if those lack this much of log Z."""
_ROUNDING = 1e-12


def corrected(
    pool: Pool, landscape: Terrain, rng: np.random.Generator, *, is_converged: bool, tuning: AnnealingTuning = ANNEALING
) -> Pool:
    """From the model's resampled draws. Where those are in doubt, annealed ones replace them if they weigh more."""
    if pool.effective < FEW_FOUNDERS or not is_converged:
        rivals = pool, _annealed(landscape, len(pool.families), rng, tuning)
        pool = max(rivals, key=lambda each: each.log_z - _LOST_NATS * (each.effective < FEW_FOUNDERS))
    landscape.metropolis.sweep(pool.words, landscape.beta, SWEEPS, rng)
    return pool


def _annealed(landscape: Terrain, size: int, rng: np.random.Generator, tuning: AnnealingTuning) -> Pool:
    """Its families are its groups. The less their mean energies differ, the more draws each is worth."""
    group_size = min(tuning.group_size, whole_words(size / GROUPS))
    annealed = anneal(landscape, rng, Budget(), replace(tuning, group_size=group_size))
    words = np.concatenate(annealed.cold, axis=1)
    depths = landscape.depths_at(words).reshape(GROUPS, -1)
    each, within, between = depths.shape[1], depths.var(axis=1).mean(), depths.mean(axis=1).var(ddof=1)
    worth = np.clip(within / between, 1, each) if between > _ROUNDING else each
    families = rng.choice(GROUPS, size, p=special.softmax(annealed.log_z))
    draws = take_draws(words, families * each + rng.integers(each, size=size))
    return Pool(draws, families, min(size, worth * effective_count(families)), annealed.pooled_log_z)
