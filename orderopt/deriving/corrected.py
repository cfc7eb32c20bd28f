"""Draws of the Boltzmann distribution from a model that only comes near it."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from orderopt.core.blocks import FEW_FOUNDERS, Pool, effective_count
from orderopt.core.weighted import FEWEST_DRAWS
from orderopt.core.words import take_draws, whole_words
from orderopt.deriving.annealing import ANNEALING, GROUPS, anneal
from orderopt.deriving.metropolis import Landscape
from orderopt.support.budget import Budget

SWEEPS = 10
"""They part the copies that resampling makes. Measured on cold glasses: copies' energies then correlate by 0.15."""
_LOST_NATS = 1.0
"""A guess, not tuned: an estimate of log Z that is lower by this much lacks a valley."""
_ROUNDING = 1e-12


def corrected(pool: Pool, landscape: Landscape, rng: np.random.Generator, *, is_converged: bool) -> Pool:
    """From the model's resampled draws. Where those are in doubt, annealed ones replace them if they weigh more."""
    has_few = pool.effective < FEW_FOUNDERS
    if has_few or not is_converged:
        annealed = _annealed(landscape, len(pool.families), rng)
        margin = _LOST_NATS if has_few and annealed.effective > pool.effective else 0.0
        pool = annealed if annealed.log_z + margin > pool.log_z else pool
    landscape.metropolis.sweep(pool.words, landscape.beta, SWEEPS, rng)
    return pool


def _annealed(landscape: Landscape, size: int, rng: np.random.Generator) -> Pool:
    """Its families are its groups. The less their mean energies differ, the more draws each is worth."""
    each = whole_words(max(size, 2 * FEWEST_DRAWS) / GROUPS)
    annealed = anneal(landscape, rng, Budget(), replace(ANNEALING, group_size=each))
    words = np.concatenate(annealed.cold, axis=1)
    depths = landscape.depths_at(words).reshape(GROUPS, -1)
    each, within, between = depths.shape[1], depths.var(axis=1).mean(), depths.mean(axis=1).var(ddof=1)
    worth = np.clip(within / between, 1, each) if between > _ROUNDING else each
    families = rng.choice(GROUPS, size, p=softmax(annealed.log_z))
    draws = take_draws(words, families * each + rng.integers(each, size=size))
    return Pool(draws, families, min(size, worth * effective_count(families)), annealed.pooled_log_z)
