"""Proximal Newton for a smooth convex loss plus an L1 penalty.

Spins are often so correlated that coordinate descent crawls, so each quadratic model is minimised
exactly, by an active-set method that keeps a Cholesky factor up to date.
"""

from typing import NamedTuple, Protocol

import numpy as np

from orderopt.support.budget import Budget
from orderopt.support.compiling import float_kernel
from orderopt.support.vectors import dot

RIDGE = 1e-9
"""Keeps the optimum finite and unique where a parent pattern is one-sided or unseen. A judgement: it is far below
any L1 weight in use, and far above the rounding."""
TOLERANCE = _ROUNDING = 1e-13
"""Derived: the losses are near 1, and a sum over many rows is good to some hundreds of roundings."""
_MAX_ITERATIONS, _MAX_HALVINGS = 200, 40
"""Guards against an endless loop, and not tuned. A fit that reaches either is reported as not converged."""
_ALWAYS_WORKING, _SPARE_TERMS = 200, 32
"""With more terms than the first, a step moves twice those in use and the second number more. A judgement: the
Hessian's cost grows with their square, and the number of steps falls only slowly."""
_SUFFICIENT_GAIN = 1e-3
"""The share of the predicted gain that a step must make: Armijo's rule, with a customary small value."""
_NEAR_GAIN, _SLOW_RATIO = 1e-5, 0.3
"""Near the optimum, an exact Hessian makes the gains fall far faster than by this ratio. A judgement."""
_LEAST_VIOLATION = 1e-11
"""A term enters if its gradient exceeds its penalty by this. A judgement: less is rounding, and would cycle."""


class Minimum(NamedTuple):
    coefficients: np.ndarray
    converged: bool
    """Whether the gain still expected fell below the tolerance."""


class ActiveSet(NamedTuple):
    """Room for `minimise_model`, for up to some number of terms."""

    terms: np.ndarray
    """The active terms, by slot."""
    factor: np.ndarray
    """The lower Cholesky factor of their Hessian, by slot."""
    step: np.ndarray
    """By slot."""
    signs: np.ndarray
    """By term."""

    @classmethod
    def of_size(cls, size: int) -> "ActiveSet":
        return cls(
            terms=np.empty(size, np.int64), factor=np.empty((size, size)), step=np.empty(size), signs=np.empty(size)
        )


class Loss(Protocol):
    def value(self, coefficients: np.ndarray) -> float: ...

    def gradient(self) -> np.ndarray:
        """Where the loss was last evaluated."""

    def hessian(self, terms: np.ndarray, slow: bool) -> np.ndarray:
        """At the same point, over `terms`. `slow` says that the last one steered badly."""


def minimise(
    loss: Loss, penalties: np.ndarray, budget: Budget, *, start: np.ndarray | None = None, tolerance: float = TOLERANCE
) -> Minimum:
    """If the time runs out, it is the best point so far. The loss is left evaluated at the result."""
    size = len(penalties)
    point, room = np.zeros(size) if start is None else start, ActiveSet.of_size(size)
    value, last_gain, slow = loss.value(point) + penalty_of(point, penalties), np.inf, False
    for _ in range(_MAX_ITERATIONS):
        if budget.expired():
            break
        gradient = loss.gradient()
        terms = _working_set(point, gradient, penalties)
        moved, target = point[terms], np.zeros(size)
        gain = minimise_model(loss.hessian(terms, slow), gradient[terms], penalties[terms], moved, room)
        target[terms] = moved
        if gain < tolerance:
            loss.value(target)
            return Minimum(target, converged=True)
        for halvings in range(_MAX_HALVINGS):
            trial_value = loss.value(target) + penalty_of(target, penalties)
            if trial_value <= value - _SUFFICIENT_GAIN * gain / 2**halvings + _ROUNDING:
                break
            target = (point + target) / 2
        else:
            break
        slow = halvings > 0 or _SLOW_RATIO * last_gain < gain < _NEAR_GAIN
        point, value, last_gain = target, trial_value, gain
    loss.value(point)
    return Minimum(point, converged=False)


def _working_set(point: np.ndarray, gradient: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The terms that may move in this step. A large Hessian is costly, and most terms stay at 0."""
    if len(point) <= _ALWAYS_WORKING:
        return np.arange(len(point))
    in_use = (point != 0) | (penalties == 0)
    urge = np.where(in_use, np.inf, np.abs(gradient) - penalties)
    count = min(2 * in_use.sum() + _SPARE_TERMS, max(1, (urge > 0).sum()))
    return np.sort(np.argsort(-urge)[:count])


@float_kernel
def penalty_of(point: np.ndarray, penalties: np.ndarray) -> float:
    total = 0.0
    for term in range(len(point)):
        total += penalties[term] * abs(point[term]) + RIDGE / 2 * point[term] ** 2
    return total


@float_kernel
def _activate(hessian: np.ndarray, factor: np.ndarray, active: np.ndarray, count: int, term: int) -> None:
    """Add a row to the factor."""
    active[count], row = term, factor[count]
    for slot in range(count):
        row[slot] = (hessian[term, active[slot]] - dot(row, factor[slot], slot)) / factor[slot, slot]
    row[count] = np.sqrt(max(hessian[term, term] - dot(row, row, count), 0.0) + RIDGE)


@float_kernel
def _deactivate(factor: np.ndarray, active: np.ndarray, count: int, slot: int) -> None:
    """Delete a row of the factor, and make it triangular again by Givens rotations."""
    for row in range(slot, count - 1):
        active[row] = active[row + 1]
        for column in range(row + 2):
            factor[row, column] = factor[row + 1, column]
    for column in range(slot, count - 1):
        length = np.sqrt(factor[column, column] ** 2 + factor[column, column + 1] ** 2)
        cosine, sine = factor[column, column] / length, factor[column, column + 1] / length
        for row in range(column, count - 1):
            left, right = factor[row, column], factor[row, column + 1]
            factor[row, column], factor[row, column + 1] = (
                cosine * left + sine * right,
                cosine * right - sine * left,
            )


@float_kernel
def _solve(factor: np.ndarray, count: int, vector: np.ndarray) -> None:
    """Multiply `vector` by the inverse of the active Hessian, in place."""
    for row in range(count):
        vector[row] = (vector[row] - dot(factor[row], vector, row)) / factor[row, row]
    for row in range(count - 1, -1, -1):
        vector[row] /= factor[row, row]
        solved = vector[row]
        for column in range(row):
            vector[column] -= solved * factor[row, column]


@float_kernel
def minimise_model(
    hessian: np.ndarray,
    gradient: np.ndarray,
    penalties: np.ndarray,
    point: np.ndarray,
    room: ActiveSet,
) -> float:
    """Move `point` to the minimum of the penalised quadratic model, and return the gain.

    Active terms keep their signs and the others are 0. `gradient` follows the point.
    """
    active, factor, step, signs = room.terms, room.factor, room.step, room.signs
    count, gain = 0, 0.0
    for term in range(len(point)):
        gradient[term] += RIDGE * point[term]
        signs[term] = np.sign(point[term])
        if point[term] or not penalties[term]:
            _activate(hessian, factor, active, count, term)
            count += 1
    # Each round adds or drops one term. The bound only guards against cycling.
    for _ in range(10 * len(point) + 10):
        for slot in range(count):
            step[slot] = -gradient[active[slot]] - penalties[active[slot]] * signs[active[slot]]
        _solve(factor, count, step)
        # Go towards the minimum over the active terms, until one of them would change its sign.
        length, blocker, slope = 1.0, -1, 0.0
        for slot in range(count):
            term = active[slot]
            slope -= step[slot] * (gradient[term] + penalties[term] * signs[term])
            if penalties[term] and signs[term] * (point[term] + length * step[slot]) < 0:
                length, blocker = -point[term] / step[slot], slot
        gain += slope * length * (1 - length / 2)
        for slot in range(count):
            term, change = active[slot], length * step[slot]
            point[term] += change
            gradient[term] += RIDGE * change
            for other in range(len(point)):
                gradient[other] += change * hessian[term, other]
        if blocker >= 0:
            point[active[blocker]] = signs[active[blocker]] = 0.0
            _deactivate(factor, active, count, blocker)
            count -= 1
            continue
        entering, violation = -1, _LEAST_VIOLATION
        for term in range(len(point)):
            if penalties[term] and not signs[term] and abs(gradient[term]) - penalties[term] > violation:
                entering, violation = term, abs(gradient[term]) - penalties[term]
        if entering < 0:
            break
        signs[entering] = -np.sign(gradient[entering])
        _activate(hessian, factor, active, count, entering)
        count += 1
    return gain
