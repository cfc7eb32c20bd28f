"""The prior on a split's weights, and what it makes of one cell's slopes and curvatures.

Each split has a *scale*, the variance of its weights, which is learned with them. So a strong parent is hardly shrunk,
and a weak one nearly to 0. The prior widens for a large weight, so that a rule that always holds is not blurred.
A split stays for as long as its *evidence* pays its charge: the logarithm of how much likelier it makes the rows,
with its weights integrated out by Laplace's method.
"""

import math
from typing import NamedTuple

import numpy as np

from orderopt.fitting.learning.softmax.rows import Workspace
from orderopt.support.compiling import helper

CONSTANT_SCALE = 20.0
"""A judgement: it gives a value that no row has about a third of a read."""
_LINEAR_FIRMNESS = 0.7
"""As `product_firmness`. Measured on the validation rows of `evaluation.records`: from 0.2 to 2 it matters little."""
_FLATTEST = 1e-12


class Penalties(NamedTuple):
    """All conditionals share these. Choosing them for each variable would fit the noise of the validation rows."""

    linear: float
    """The nats of evidence that a split with no stem must have."""
    linear_scale: float
    """What its scale is drawn towards."""
    product: float
    """The same for the other splits, where infinity allows none."""
    product_scale: float
    product_firmness: float
    """How many weights' worth of say that scale has."""
    widening: float
    """A weight's prior variance grows by this share of its square."""


START = Penalties(linear=0.0, linear_scale=0.03, product=3.0, product_scale=0.3, product_firmness=2.0, widening=0.3)
"""Near the best on the validation rows of most tables in `evaluation.records`. Each fit tunes them from here."""


class CellFit(NamedTuple):
    gain: float
    """Of the best weights over none, in nats, after their penalty."""
    occam: float
    """What integrating them out costs."""
    freedom: float
    """How many of them the rows determine."""
    squares: float
    """The sum of their squares, each over its prior variance."""


@helper
def usual_scale(penalties: Penalties, is_product: bool) -> float:
    return penalties.product_scale if is_product else penalties.linear_scale


@helper
def charge(penalties: Penalties, is_product: bool, scale: float) -> float:
    """In nats, for having a split, and for the distance of its scale from the usual one."""
    ratio = scale / usual_scale(penalties, is_product)
    firmness = penalties.product_firmness if is_product else _LINEAR_FIRMNESS
    distance = firmness / 2 * (math.log(ratio) + 1 / ratio - 1)
    return (penalties.product if is_product else penalties.linear) + distance


@helper
def next_scale(penalties: Penalties, is_product: bool, scale: float, squares: float, freedom: float) -> float:
    """MacKay's fixed-point step towards the scale with the most evidence."""
    firmness = penalties.product_firmness if is_product else _LINEAR_FIRMNESS
    return (scale * squares + firmness * usual_scale(penalties, is_product)) / (freedom + firmness)


@helper
def spread_of(work: Workspace, cell: int) -> float:
    """How uncertain the cell's rows still are. It is 0 only if there are none."""
    spread = 0.0
    for value in range(work.values):
        spread += work.curvatures[cell, value]
    return spread


@helper
def fit_cell(work: Workspace, cell: int, weights: np.ndarray, scale: float, widening: float) -> CellFit:
    """Newton's step for a cell that has rows. The weights that it leads to are left in `work.scratch[0]`.

    The Hessian is taken as diag(d) − d dᵀ / Σd, which has nearly the true diagonal, and like the true one is flat along
    a shift of all logits. Sherman and Morrison's formula then inverts it with the prior, in linear time.
    """
    targets, diagonal, inverses, ridges = work.scratch[0], work.scratch[1], work.scratch[2], work.scratch[3]
    spread = spread_of(work, cell)
    total = mean = 0.0
    for value in range(work.values):
        curvature = work.curvatures[cell, value] + _FLATTEST
        diagonal[value] = curvature / max(1 - curvature / spread, 0.5)
        total += diagonal[value]
        mean += diagonal[value] * weights[value]
    mean /= total

    slack = shift = gain = freedom = shared = occam = 0.0
    determinant = 1.0
    for value in range(work.values):
        variance = scale + widening * weights[value] ** 2
        ridges[value] = 1 / variance
        inverses[value] = 1 / (diagonal[value] + ridges[value])
        pull = diagonal[value] * (weights[value] - mean) - work.slopes[cell, value]
        share = diagonal[value] * inverses[value]
        targets[value] = pull * inverses[value]
        gain += pull * targets[value]
        shift += share * pull
        slack += share * ridges[value]
        freedom += share
        shared += share * share * ridges[value]
        determinant *= 1 + diagonal[value] * variance
        if determinant > 1e200:
            occam, determinant = occam + math.log(determinant), 1.0

    squares = 0.0
    for value in range(work.values):
        targets[value] += diagonal[value] * inverses[value] * shift / slack
        squares += targets[value] ** 2 * ridges[value]
    occam += math.log(determinant * slack / total)
    return CellFit((gain + shift * shift / slack) / 2, occam / 2, freedom - shared / slack, squares)
