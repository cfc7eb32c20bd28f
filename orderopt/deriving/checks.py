"""Whether an estimate of log Z can be trusted.

A model that has lost a valley never draws it, so the spread of its own draws cannot show the loss. Every estimate here
is unbiased for Z, and so is seldom far too high: it is another estimate that lies above ours that counts against it.

The thresholds are judgements, between false alarms and missed faults. docs/results.md has the coverage that they give.
"""

import math
from typing import NamedTuple

import numpy as np

from orderopt.deriving.annealing import Annealed
from orderopt.deriving.estimates import Draws, Estimate, pooled
from orderopt.deriving.projection.states import FITTING_GROUPS
from orderopt.models.softplus import DOUBLE_CLIP
from orderopt.models.weighted import WeightedSampler

FEW_DRAWS = "a few draws carry most of the weight"
_CLEAR = 4.0
"""Standard errors by which two estimates must differ to contradict each other."""
_SUSPECT = 2.5
"""Standard errors beyond which their difference widens the error."""
_NEGLIGIBLE = 0.01
"""Nats."""
_LARGEST_ERROR = 0.3
"""Beyond this the logarithm of a mean is far from linear, and its error no longer means what it says."""
_HEAVY_TAIL = 0.1
_HEAVY_TAIL_NATS = 4.0
"""Skewed weights make the spread of the groups too small: by about a tenth for each nat of KL, up to four."""
_REACH_QUANTILE = 0.995
_REACH_MARGIN = 1.0
"""The model's draws are taken to reach this many nats beyond that quantile of their log-weights."""
_COMPARED_WORDS = 128
"""About how many words of drawn states, and of annealed ones, are weighed. Not tuned: more take longer."""
_ROUNDING = {np.float32: 2e-7, np.float64: 1e-15}
"""Derived: a few units in the last place."""


class Verdict(NamedTuple):
    log_z: Estimate
    doubts: list[str]
    """Why the estimate has not converged. With none, it has."""


def judge(
    sampler: WeightedSampler, draws: Draws, *, beta: float, spread: float, second: Draws | None, annealed: Annealed
) -> Verdict:
    """The log Z of `draws`, with its error widened by what a `second` build and the annealed population show.

    `spread` is half the variance of the sampler's log-weights.
    """
    log_z, error = pooled(draws.log_z)
    error *= 1 + _HEAVY_TAIL * min(spread, _HEAVY_TAIL_NATS)
    # Draws with equal weights say nothing of states that are rarer than one in their number.
    unseen = 2 / draws.count
    rounding = _ROUNDING[sampler.precision] * abs(log_z) / math.sqrt(sampler.n)
    error = math.hypot(error, unseen, rounding)

    doubts = []
    widening = _lost_share(sampler, draws, annealed, beta=beta, log_z=log_z)
    if widening > max(_NEGLIGIBLE, _CLEAR * error):
        doubts.append("the annealed population holds states that the model all but never draws")
    rivals = {"the annealed population": pooled(annealed.log_z)}
    if second:
        rivals["a second build"] = pooled(second.log_z)
    for name, rival in rivals.items():
        excess = rival.value - log_z
        # However noisy, an unbiased estimate is e^k times too high with a chance below e^−k.
        noise = math.hypot(error, min(rival.error, 1.0))
        widening = max(widening, excess - _SUSPECT * noise)
        if excess > max(_NEGLIGIBLE, _CLEAR * noise):
            doubts.append(f"{name} gives the higher log Z = {rival.value:.3f} ± {rival.error:.3f}")
    if error > _LARGEST_ERROR or draws.rests_on_few_groups():
        doubts.append(FEW_DRAWS)
    return Verdict(Estimate(log_z, math.hypot(error, widening)), doubts)


def _lost_share(sampler: WeightedSampler, draws: Draws, annealed: Annealed, *, beta: float, log_z: float) -> float:
    """What log Z lacks in states whose weights lie beyond those of the corrected draws.

    It is measured on groups of the annealed population that no message was fitted on.
    """
    assert draws.last is not None
    draws.last.resample()
    own = _thinned(draws.last.words, _COMPARED_WORDS)
    groups = annealed.cold[FITTING_GROUPS:]
    words = np.concatenate([own, *(_thinned(group, _COMPARED_WORDS // len(groups)) for group in groups)], axis=1)
    log_weights = beta * draws.exponent.values_at(words) - sampler.log_probabilities_at(words)
    own_weights, held_out = np.split(log_weights, [64 * own.shape[1]])

    reach = max(log_z, float(np.quantile(own_weights, _REACH_QUANTILE))) + _REACH_MARGIN
    shares_beyond = (held_out.reshape(len(groups), -1) > reach).mean(axis=1)
    group_weights = np.exp(np.minimum(annealed.log_z[FITTING_GROUPS:] - log_z, DOUBLE_CLIP))
    mass_beyond = group_weights @ shares_beyond / len(groups)
    return math.log1p(max(0.0, mass_beyond - (own_weights > reach).mean()))


def _thinned(words: np.ndarray, most: int) -> np.ndarray:
    return words[:, :: 1 + words.shape[1] // most]
