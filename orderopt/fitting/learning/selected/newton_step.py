"""One proximal Newton step of a logistic regression, on a fixed list of features whose first is the constant."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orderopt.core.softplus import softplus
from orderopt.fitting.learning.bit_columns import BitColumns, combine, gram_matrix, sums
from orderopt.fitting.learning.selected.features import degrees, evaluate
from orderopt.fitting.learning.selected.penalties import LEAST_RIDGE, SpinPenalties, penalty_near
from orderopt.support.compiling import float_kernel

LEAST_CURVATURE = 1.0
"""Added to every feature's curvature, so that a handful of rows cannot make a high score. A judgement: it is what
four evenly split reads give."""
_MAX_ODDS = 30
"""Derived: e³⁰ is far inside single precision, and a chance of e⁻³⁰ is as good as none."""
_LEAST_HIT = 0.02
"""A row that is badly missed has almost no curvature, and would invite a huge step. So the chance of its own value
counts as at least this. A judgement; it changes the steps, and not where they lead."""
_ROUNDING = 1e-6
"""Derived: about ten roundings of single precision, as a share of a sum over the rows."""
_STEP_LENGTHS = (1, 1 / 2, 1 / 4, 1 / 16, 1 / 128, 0)
"""Tried in turn. A judgement: each costs a pass over the rows, so they fall faster than by halves."""
_STEEP_FALL = 0.6
"""A step that leaves less than this share of the objective is tried at twice its length. A judgement."""
_MAX_SWEEPS, _SETTLED_SWEEP = 40, 0.01
"""Coordinate descent ends after so many sweeps, or after one that gains about so few nats. A judgement: the next
Newton step makes up for what is left."""
_FLATTEST = 1e-3
"""Keeps a feature that is constant in the data from dividing by 0. Any value far below `LEAST_RIDGE` will do."""


class Residuals(NamedTuple):
    """How a regression does on each row of its data."""

    signs: np.ndarray
    """The spin that is predicted."""
    against: np.ndarray
    """The log-odds against the row's own value."""
    slopes: np.ndarray
    """The derivative of the row's loss in the log-odds of −1, times its count."""
    curvatures: np.ndarray
    """The second derivative, likewise."""

    @classmethod
    def of(cls, data: BitColumns, node: int, log_odds: np.ndarray) -> "Residuals":
        signs = data.signs(node)
        against = signs * log_odds
        miss = 1 / (1 + np.exp(-against.clip(-_MAX_ODDS, _MAX_ODDS)))
        return cls(
            signs=signs,
            against=against,
            slopes=data.counts * signs * miss,
            curvatures=data.counts * miss * np.maximum(1 - miss, _LEAST_HIT),
        )


class NewtonStep(NamedTuple):
    weights: np.ndarray
    """After the step."""
    strengths: np.ndarray
    """Each weight's size, in standard errors."""
    objective: float
    """The penalised loss of all reads, in nats."""
    gain: float
    """How far the step lowered it."""


class _CentredModel(NamedTuple):
    """The quadratic model of the loss, with the constant solved for in terms of the other weights.

    That centres the features, without which coordinate descent crawls.
    """

    hessian: np.ndarray
    gradient: np.ndarray
    means: np.ndarray
    """Of each feature, over the rows as weighted by their curvature."""
    constant_step: float
    """The constant's best change, if no other weight moves."""

    @classmethod
    def of(cls, bits: np.ndarray, rows: Residuals, constant: float) -> "_CentredModel":
        hessian, gradient = gram_matrix(bits, rows.curvatures), sums(bits, rows.slopes)
        hessian.flat[:: len(hessian) + 1] *= 1 + 2 * _ROUNDING  # Keeps it positive definite.
        curvature = float(hessian[0, 0]) + LEAST_RIDGE
        slope = gradient[0] + LEAST_RIDGE * constant
        means = hessian[0] / curvature
        hessian -= np.outer(means, hessian[0])
        return cls(
            hessian=hessian,
            gradient=(gradient - means * slope).astype(np.float32),
            means=means,
            constant_step=-slope / curvature,
        )


def total_loss(against: np.ndarray, counts: np.ndarray) -> float:
    """In nats. `against` holds the log-odds against each row's own value."""
    return float((counts * softplus(against)).sum())


def newton_step(
    features: np.ndarray, weights: np.ndarray, data: BitColumns, rows: Residuals, penalties: SpinPenalties
) -> NewtonStep:
    """Minimise the penalised quadratic model around `weights`, which gave `rows`, and go as far that way as gains."""
    bits = evaluate(features, data.bits)
    model = _CentredModel.of(bits, rows, constant=weights[0])
    precisions = np.sqrt(model.hessian.diagonal().clip(0) + LEAST_CURVATURE)
    penalty = penalty_near(weights, degrees(features), precisions, penalties)

    target = weights.copy()
    _descend(model.hessian, model.gradient.copy(), penalty.l1, penalty.ridge, target)
    direction = target - weights
    direction[0] = model.constant_step - model.means[1:] @ direction[1:]
    change_by_row = rows.signs * combine(bits, direction)

    def objective(length: float) -> float:
        loss = total_loss(rows.against + np.float32(length) * change_by_row, data.counts)
        return loss + penalty.at(weights + length * direction)

    before = objective(0)
    length, after = _line_search(objective, before)
    moved = weights + length * direction
    return NewtonStep(weights=moved, strengths=np.abs(moved) * precisions, objective=after, gain=before - after)


def _line_search(objective: Callable[[float], float], before: float) -> tuple[float, float]:
    """A length at which the objective is no higher than `before`, and its value there."""
    for length in _STEP_LENGTHS:
        after = objective(length)
        if after <= before * (1 + _ROUNDING):
            break
    # Where rows can be told apart exactly, Newton's steps are too short.
    while length and after < _STEEP_FALL * before:
        further = objective(2 * length)
        if not further < after:
            break
        length, after = 2 * length, further
    return length, after


@float_kernel
def _descend(hessian: np.ndarray, gradient: np.ndarray, l1: np.ndarray, ridge: np.ndarray, weights: np.ndarray) -> None:
    """Coordinate descent on the quadratic model, for all but the constant. `gradient` follows the weights."""
    for _ in range(_MAX_SWEEPS):
        gain = 0.0
        for index in range(1, len(weights)):
            curvature = max(hessian[index, index], 0.0) + _FLATTEST
            pull = curvature * weights[index] - gradient[index]
            moved = np.sign(pull) * max(abs(pull) - l1[index], 0.0) / (curvature + ridge[index])
            change = moved - weights[index]
            if change:
                weights[index] = moved
                gain += curvature * change**2
                row, single = hessian[index], np.float32(change)
                for other in range(len(weights)):
                    gradient[other] += single * row[other]
        if gain < _SETTLED_SWEEP:
            break
