"""The features worth trying next: a *stem* times one more spin, ranked by the score test."""

from typing import NamedTuple

import numpy as np

from orderopt.learning.bit_columns import Grading, overlaps, sums
from orderopt.learning.selected.features import CONSTANT, degrees, evaluate, extended, first_of_each, linear, spins_of
from orderopt.support.compiling import helper, kernel

ALL_PAIRS = 128
"""With up to this many possible parents, every pair of them is tried, even where neither tells anything alone."""
LEAST_CURVATURE = 1.0
"""Added to every feature's curvature, so that a handful of rows cannot make a high score."""
_LINEAR_STEMS, _PRODUCT_STEMS, _BRIDGE_SPINS = 24, 96, 8
_PER_STEM = 2
"""A stem's further products mostly repeat its best ones."""
_XOR = 4


class Residuals(NamedTuple):
    """The first two derivatives of each row's loss in its log-odds."""

    slopes: np.ndarray
    curvatures: np.ndarray


def stems_of(features: np.ndarray, strengths: np.ndarray, max_degree: int, more: np.ndarray) -> np.ndarray:
    """The strongest features that have room for a spin, some parities of them, and the spins `more`."""
    ranked = features[np.argsort(-strengths, kind="stable")]
    sizes = degrees(ranked)
    spins, products = ranked[sizes == 1], ranked[(sizes > 1) & (sizes < max_degree)]
    # With no fields, a spin system has terms of odd degree only, so these stems step over the even degrees.
    odd = ranked[((sizes == 1) | (ranked[:, -1] == 1)) & (sizes < max_degree - 1)][: 2 * _BRIDGE_SPINS]
    partners = spins[:_BRIDGE_SPINS, 0]
    left, right = np.nonzero((odd[:, None, :-1] != partners[:, None]).all(axis=2))
    bridges = extended(odd[left], partners[right], True)
    stems = np.concatenate([linear(more), spins[:_LINEAR_STEMS], products[:_PRODUCT_STEMS], bridges])
    return stems[first_of_each(stems)]


def promising_spins(spins: np.ndarray, columns: np.ndarray, residuals: Residuals, least_score: float) -> np.ndarray:
    """The linear features that score at least `least_score` standard errors, best first."""
    bits = columns[spins]
    curvatures = sums(bits, residuals.curvatures)
    shares = curvatures / residuals.curvatures.sum()
    slopes = sums(bits, residuals.slopes) - shares * residuals.slopes.sum()
    scores = np.abs(slopes) / np.sqrt((curvatures * (1 - shares)).clip(0) + LEAST_CURVATURE)
    return linear(spins[np.argsort(-scores, kind="stable")[: (scores >= least_score).sum()]])


def promising_products(
    stems: np.ndarray, spins: np.ndarray, columns: np.ndarray, residuals: Residuals, least_score: float
) -> np.ndarray:
    """The best few products of each stem that score above `least_score` standard errors, best first."""
    grading = Grading(residuals.slopes, fineness=1)
    left = grading.arrange(evaluate(np.concatenate([CONSTANT, stems]), columns))
    right = grading.arrange(evaluate(np.concatenate([CONSTANT, linear(spins)]), columns))
    slopes, curvatures = overlaps(left, right, *map(grading.means, residuals))
    scores, kinds = np.zeros((len(stems), len(spins))), np.zeros((len(stems), len(spins)), np.int32)
    _score(slopes, curvatures, degrees(stems) == 1, stems[:, -1] == 1, scores, kinds)
    place = np.full(len(columns) + 1, -1)
    place[spins] = np.arange(len(spins))
    own = place[spins_of(stems)]
    scores[np.nonzero(own >= 0)[0], own[own >= 0]] = 0
    few = min(_PER_STEM, len(spins))
    stem, spin = np.arange(len(stems)).repeat(few), np.argpartition(-scores, few - 1, axis=1)[:, :few].ravel()
    best = np.argsort(-scores[stem, spin], kind="stable")[: (scores[stem, spin] > least_score**2).sum()]
    stem, spin = stem[best], spin[best]
    kind, products = kinds[stem, spin], stems[stem]
    products[:, 0] += kind >> 1 & 1
    return extended(products, 2 * spins[spin] + (kind & 1), kind == _XOR)


@helper
def _part(totals: np.ndarray, stem: int, spin: int, kind: int) -> float:
    """The total over the rows where a product is 1. Bit 0 of its kind negates the spin, and bit 1 the stem."""
    both, of_stem, of_spin = totals[stem, spin], totals[stem, 0], totals[0, spin]
    if kind == _XOR:
        return of_stem + of_spin - 2 * both
    if kind & 2:
        both, of_stem = of_spin - both, totals[0, 0] - of_stem
    return of_stem - both if kind & 1 else both


@kernel
def _score(
    slopes: np.ndarray,
    curvatures: np.ndarray,
    is_linear: np.ndarray,
    is_parity: np.ndarray,
    scores: np.ndarray,
    kinds: np.ndarray,
) -> None:
    """The squared score of the best kind of each product. Row and column 0 of the totals are the constant's."""
    for stem in range(len(scores)):
        for kind in range(_XOR if is_parity[stem] else 0, _XOR + 1 if is_linear[stem] or is_parity[stem] else 2):
            for spin in range(scores.shape[1]):
                curvature = _part(curvatures, stem + 1, spin + 1, kind)
                share = curvature / curvatures[0, 0]
                slope = _part(slopes, stem + 1, spin + 1, kind) - share * slopes[0, 0]
                score = slope**2 / (max(curvature * (1 - share), 0.0) + LEAST_CURVATURE)
                if score > scores[stem, spin]:
                    scores[stem, spin], kinds[stem, spin] = score, kind
