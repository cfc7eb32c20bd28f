"""Whether an estimate of log Z can be trusted.

A model that has lost a valley never draws it, so the spread of its own draws cannot show the loss. Every estimate here
is unbiased for Z, and so is seldom far too high: it is another estimate that lies above ours that counts against it.
"""

import math
from typing import NamedTuple

import numpy as np

from orderopt.deriving.annealing import Annealed
from orderopt.deriving.estimates import Draws, Sampler, pooled
from orderopt.deriving.projection.states import FITTING_GROUPS

_CLEAR = 4.0
"""Standard errors by which two estimates must differ to contradict each other."""
_NEGLIGIBLE = 0.01
_LARGEST_ERROR = 0.3
_HEAVY_TAIL = 0.1
"""Skewed weights make the spread of the groups too small, by about this share for each nat of KL divergence."""
_FEWEST_GROUPS = 8
_REACH_QUANTILE = 0.995
_REACH_MARGIN = 1.0
_COMPARED_WORDS = 128
_ROUNDING = {np.float32: 2e-7, np.float64: 1e-15}


class Verdict(NamedTuple):
    error: float
    doubts: list[str]
    """Why the estimate has not converged. With none, it has."""


def judge(sampler: Sampler, spread: float, draws: Draws, other_build: Draws | None, annealed: Annealed) -> Verdict:
    """The error of the log Z of `draws`, widened by what another build and the annealed population show."""
    log_z, error = pooled(draws.log_z)
    error *= 1 + _HEAVY_TAIL * min(spread, 4.0)
    # Draws with equal weights say nothing of states that are rarer than one in their number.
    error = math.hypot(
        error, 2 / draws.count, _ROUNDING[sampler.precision] * abs(log_z) / math.sqrt(len(sampler.messages))
    )
    doubts, widening = [], [lost := _lost_share(sampler, draws, log_z, annealed)]
    if lost > max(_NEGLIGIBLE, _CLEAR * error):
        doubts.append("the annealed population holds states that the model all but never draws")
    rivals = {"the annealed population": annealed.log_z} | (
        {"a second build": other_build.log_z} if other_build else {}
    )
    for name, estimates in rivals.items():
        rival, rival_error = pooled(estimates)
        # However noisy, an unbiased estimate is e^k times too high with a chance below e^−k.
        excess, noise = rival - log_z, math.hypot(error, min(rival_error, 1.0))
        widening.append(max(0.0, excess - 2.5 * noise))
        if excess > max(_NEGLIGIBLE, _CLEAR * noise):
            doubts.append(f"{name} gives the higher log Z = {rival:.3f} ± {rival_error:.3f}")
    weights = np.exp(np.subtract(draws.log_z, max(draws.log_z)))
    if error > _LARGEST_ERROR or weights.sum() ** 2 < _FEWEST_GROUPS * (weights**2).sum():
        doubts.append("a few draws carry most of the weight")
    return Verdict(math.hypot(error, max(widening)), doubts)


def _lost_share(sampler: Sampler, draws: Draws, log_z: float, annealed: Annealed) -> float:
    """What log Z lacks in states whose weights lie beyond those of the corrected draws.

    It is measured on groups of the annealed population that no message was fitted on.
    """
    assert draws.last is not None
    draws.last.resample()
    parts = [words[:, :: 1 + 4 * words.shape[1] // _COMPARED_WORDS] for words in annealed.cold[FITTING_GROUPS:]]
    own = draws.last.words[:, :: 1 + draws.last.words.shape[1] // _COMPARED_WORDS]
    log_weights = sampler.log_weights(np.concatenate([own, *parts], axis=1))
    own_weights, held_out = np.split(log_weights, [64 * own.shape[1]])
    reach = max(log_z, float(np.quantile(own_weights, _REACH_QUANTILE))) + _REACH_MARGIN
    beyond = (held_out.reshape(len(parts), -1) > reach).mean(axis=1)
    mass = np.exp(np.minimum(annealed.log_z[FITTING_GROUPS:] - log_z, 700)) @ beyond / len(parts)
    return math.log1p(max(0.0, mass - (own_weights > reach).mean()))
