"""Penalised logistic regression of one spin, on features that come and go between Newton steps.

The penalty is an elastic net whose L1 part is measured in standard errors, so that one setting suits common and rare
features, and any number of reads. Both parts fade for a large weight, so that a rule that always holds is not blurred.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orderopt.learning.bit_columns import BitColumns, combine, gram_matrix, sums
from orderopt.learning.selected.candidates import (
    ALL_PAIRS,
    LEAST_CURVATURE,
    Residuals,
    promising_products,
    promising_spins,
    stems_of,
)
from orderopt.learning.selected.features import CONSTANT, as_terms, degrees, evaluate, first_of_each, spins_of
from orderopt.models.conditionals import TermConditional
from orderopt.support.compiling import float_kernel

MAX_FEATURES = 1200
_LEAST_RIDGE = 0.02
"""Keeps the weights finite where the rows can be told apart exactly."""
_DEGREE_CHARGE = 0.1
"""Longer products are more numerous, so each spin past the second must score this much more."""
_SURE_SCORE, _SURE_WEIGHT = 30.0, 2.0
"""At this many standard errors, or at these log-odds, the L1 penalty has halved."""
_NEW_FEATURES = 24
_MAX_SWEEPS = 40
_MAX_ODDS = 30


class Penalties(NamedTuple):
    """All conditionals share these. Choosing them for each variable fits the noise of the validation reads."""

    linear: float
    """The standard errors that a single spin must score."""
    linear_ridge: float
    """The precision of the prior on its log-odds."""
    product: float
    """The same for products, where infinity allows none."""
    product_ridge: float


START = Penalties(0.7, 4.0, 3.5, 6.0)


@dataclass(frozen=True, eq=False)
class Regression:
    """The log-odds that spin `node` is −1, as a weighted sum of features, of which the first is the constant."""

    node: int
    features: np.ndarray
    weights: np.ndarray
    strengths: np.ndarray
    """Each weight's size, in standard errors."""
    objective: float = math.inf
    """The penalised loss of all training reads, in nats."""
    gain: float = math.inf
    """How far the last step lowered it."""
    work: float = 0.0
    """About the seconds that the last step took."""

    @classmethod
    def constant(cls, node: int, data: BitColumns) -> "Regression":
        down = sums(data.bits[node : node + 1], data.counts)
        return cls(node, CONSTANT, np.log((down + 0.5) / ((data.reads - down).clip(0) + 0.5)), np.zeros(1))

    def loss(self, data: BitColumns) -> float:
        """In nats, over all reads."""
        odds = combine(evaluate(self.features, data.bits), self.weights)
        return _total_loss(data.signs(self.node) * odds, data.counts)

    def within(self, allowed: np.ndarray) -> "Regression":
        """Without the features that read a spin outside the mask `allowed`."""
        return self._keeping(np.append(allowed, True)[spins_of(self.features)].all(axis=1))

    def conditional(self) -> TermConditional:
        return TermConditional(self.node, *as_terms(self.features, self.weights))

    def _keeping(self, kept: np.ndarray) -> "Regression":
        return replace(self, features=self.features[kept], weights=self.weights[kept], strengths=self.strengths[kept])


def stepped(
    fit: Regression, data: BitColumns, spins: np.ndarray, penalties: Penalties, max_degree: int, all_pairs: bool
) -> Regression:
    """Let in the most promising features of `spins`, take one Newton step, and drop the features that it sets to 0."""
    if penalties.product == math.inf:
        fit = fit._keeping(degrees(fit.features) < 2)
    signs = data.signs(fit.node)
    against = signs * combine(evaluate(fit.features, data.bits), fit.weights)
    miss = 1 / (1 + np.exp(-against.clip(-_MAX_ODDS, _MAX_ODDS)))
    # A row that is badly missed has almost no curvature, and would invite a huge step.
    residuals = Residuals(data.counts * signs * miss, data.counts * miss * np.maximum(1 - miss, 0.02))

    room = 2 * len(fit.features) + _NEW_FEATURES if penalties.linear else MAX_FEATURES
    features = _joined(fit.features, promising_spins(spins, data.bits, residuals, penalties.linear), room)
    stems = CONSTANT[:0]
    if penalties.product < math.inf and len(spins) > 1:
        more = spins if all_pairs and len(spins) <= ALL_PAIRS else spins[:0]
        stems = stems_of(fit.features, fit.strengths, max_degree, more)
        products = promising_products(stems, spins, data.bits, residuals, penalties.product)
        features = _joined(features, products, len(features) * 5 // 4 + _NEW_FEATURES)

    weights = np.append(fit.weights, np.zeros(len(features) - len(fit.weights)))
    moved = _newton_step(fit.node, features, weights, data, signs, against, residuals, penalties)
    work = _work(len(signs), len(features), len(stems), len(spins))
    return replace(moved._keeping((moved.weights != 0) | (degrees(features) == 0)), work=work)


def _joined(features: np.ndarray, more: np.ndarray, room: int) -> np.ndarray:
    joined = np.concatenate([features, more])
    return joined[first_of_each(joined)[: min(room, MAX_FEATURES)]]


def _work(rows: int, features: int, stems: int, spins: int) -> float:
    columns, pairs = features + spins + stems / 2, features**2 / 2 + 2 * stems * spins
    return 6e-4 + rows * (4e-8 + 5e-10 * columns + 6e-12 * pairs) + 2.5e-8 * pairs


def _newton_step(
    node: int,
    features: np.ndarray,
    weights: np.ndarray,
    data: BitColumns,
    signs: np.ndarray,
    against: np.ndarray,
    residuals: Residuals,
    penalties: Penalties,
) -> Regression:
    bits = evaluate(features, data.bits)
    hessian, gradient = gram_matrix(bits, residuals.curvatures), sums(bits, residuals.slopes)
    # Solving for the constant centres the other features, without which coordinate descent crawls.
    hessian[np.diag_indices_from(hessian)] *= 1 + 2e-6  # Covers the rounding of single precision.
    curvature, slope = float(hessian[0, 0]) + _LEAST_RIDGE, gradient[0] + _LEAST_RIDGE * weights[0]
    shares = hessian[0] / curvature
    hessian -= np.outer(shares, hessian[0])
    precisions = np.sqrt(hessian.diagonal().clip(0) + LEAST_CURVATURE)
    l1, ridge = _penalty_weights(degrees(features), weights, precisions, penalties)
    target = weights.copy()
    _descend(hessian, (gradient - shares * slope).astype(np.float32), l1, ridge, target)
    step = target - weights
    step[0] = -slope / curvature - shares[1:] @ step[1:]
    change = signs * combine(bits, step)

    def objective(length: float) -> float:
        moved = weights + length * step
        penalty = float(l1 @ np.abs(moved) + ridge @ moved**2 / 2)
        return _total_loss(against + np.float32(length) * change, data.counts) + penalty

    before = objective(0)
    for length in 1, 1 / 2, 1 / 4, 1 / 16, 1 / 128, 0:
        if (after := objective(length)) <= before * (1 + 1e-6):
            break
    # Where rows can be told apart exactly, Newton's steps are too short.
    while length and after < 0.6 * before and (further := objective(2 * length)) < after:
        length, after = 2 * length, further
    weights = weights + length * step
    return Regression(node, features, weights, np.abs(weights) * precisions, after, before - after)


def _penalty_weights(
    sizes: np.ndarray, weights: np.ndarray, precisions: np.ndarray, penalties: Penalties
) -> tuple[np.ndarray, np.ndarray]:
    """The L1 and ridge weights that stand in for the fading penalty, near `weights`."""
    l1 = precisions * np.where(sizes > 1, penalties.product + _DEGREE_CHARGE * (sizes - 2), penalties.linear)
    l1 /= 1 + (weights * precisions / _SURE_SCORE) ** 2 + (weights / _SURE_WEIGHT) ** 2
    ridge = np.where(sizes > 1, penalties.product_ridge, penalties.linear_ridge)
    ridge = ridge / (1 + np.sqrt(ridge) * weights**2)
    l1[0] = ridge[0] = 0
    return l1, ridge + _LEAST_RIDGE


def _total_loss(against: np.ndarray, counts: np.ndarray) -> float:
    """`against` holds the log-odds against each row's own value."""
    losses = np.maximum(against, 0) + np.log1p(np.exp(-np.minimum(np.abs(against), _MAX_ODDS)))
    return float((counts * losses).sum())


@float_kernel
def _descend(hessian: np.ndarray, gradient: np.ndarray, l1: np.ndarray, ridge: np.ndarray, weights: np.ndarray) -> None:
    """Coordinate descent on the quadratic model, for all but the constant. `gradient` follows the weights."""
    for _ in range(_MAX_SWEEPS):
        gain = 0.0
        for index in range(1, len(weights)):
            curvature = max(hessian[index, index], 0.0) + 1e-3
            pull = curvature * weights[index] - gradient[index]
            moved = np.sign(pull) * max(abs(pull) - l1[index], 0.0) / (curvature + ridge[index])
            change = moved - weights[index]
            if change:
                weights[index] = moved
                gain += curvature * change**2
                row, single = hessian[index], np.float32(change)
                for other in range(len(weights)):
                    gradient[other] += single * row[other]
        if gain < 0.01:
            break
