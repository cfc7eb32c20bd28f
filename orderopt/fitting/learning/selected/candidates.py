"""The features worth trying next: a *stem* times one more spin, ranked by the score test."""

import numpy as np

from orderopt.fitting.learning.bit_columns import Grading, overlaps, sums
from orderopt.fitting.learning.selected.features import (
    CONSTANT,
    MAX_DEGREE,
    degrees,
    evaluate,
    extended,
    first_of_each,
    linear,
    spins_of,
)
from orderopt.fitting.learning.selected.newton_step import LEAST_CURVATURE, Residuals
from orderopt.support.compiling import helper, kernel

ALL_PAIRS = 128
"""With up to this many possible parents, every pair of them is tried, even where neither tells anything alone. A
judgement: they then cost about as much as the usual stems below."""
_LINEAR_STEMS, _PRODUCT_STEMS, _BRIDGE_SPINS = 24, 96, 8
"""How many of the strongest features of each kind are extended. A judgement: a step's time grows with their sum."""
_SURE_STEM = 4.0
"""A stem of this many standard errors may grow past the usual degree. A judgement: noise seldom reaches it."""
_PER_STEM = 2
"""A judgement: a stem's further products mostly repeat its best ones."""
_NEGATED_SPIN, _NEGATED_STEM, _XOR = 1, 2, 4
"""The kinds of product: a conjunction, in which these two bits may be set, or a parity."""


def stems_of(features: np.ndarray, strengths: np.ndarray, usual_degree: int, more: np.ndarray) -> np.ndarray:
    """The strongest features that have room for a spin, some parities of them, and the spins `more`."""
    by_strength = np.argsort(-strengths, kind="stable")
    ranked, is_sure = features[by_strength], strengths[by_strength] > _SURE_STEM
    sizes, longest = degrees(ranked), np.where(is_sure, MAX_DEGREE, usual_degree)
    spins, products = ranked[sizes == 1], ranked[(sizes > 1) & (sizes < longest)]
    # With no fields, a spin system has terms of odd degree only, so these stems step over the even degrees.
    odd = ranked[((sizes == 1) | (ranked[:, -1] == 1)) & (sizes < longest - 1)][: 2 * _BRIDGE_SPINS]
    partners = spins[:_BRIDGE_SPINS, 0]
    left, right = np.nonzero((odd[:, None, :-1] != partners[:, None]).all(axis=2))
    bridges = extended(odd[left], partners[right], parity=True)
    stems = np.concatenate([linear(more), spins[:_LINEAR_STEMS], products[:_PRODUCT_STEMS], bridges])
    return stems[first_of_each(stems)]


def promising_spins(spins: np.ndarray, columns: np.ndarray, rows: Residuals, least_score: float) -> np.ndarray:
    """The linear features that score at least `least_score` standard errors, best first."""
    bits = columns[spins]
    curvatures = sums(bits, rows.curvatures)
    shares = curvatures / rows.curvatures.sum()
    slopes = sums(bits, rows.slopes) - shares * rows.slopes.sum()
    scores = np.abs(slopes) / np.sqrt((curvatures * (1 - shares)).clip(0) + LEAST_CURVATURE)
    return linear(spins[np.argsort(-scores, kind="stable")[: (scores >= least_score).sum()]])


def promising_products(
    stems: np.ndarray, spins: np.ndarray, columns: np.ndarray, rows: Residuals, least_score: float
) -> np.ndarray:
    """The best few products of each stem that score above `least_score` standard errors, best first."""
    grading = Grading(rows.slopes, fineness=1)
    left = grading.arrange(evaluate(np.concatenate([CONSTANT, stems]), columns))
    right = grading.arrange(evaluate(np.concatenate([CONSTANT, linear(spins)]), columns))
    slopes, curvatures = overlaps(left, right, grading.means(rows.slopes), grading.means(rows.curvatures))
    scores, kinds = np.zeros((len(stems), len(spins))), np.zeros((len(stems), len(spins)), np.int32)
    _score(slopes, curvatures, degrees(stems) == 1, stems[:, -1] == 1, scores, kinds)

    # A stem is not multiplied by a spin that it holds. The last entry of `places` answers for the padding, −1.
    places = np.full(len(columns) + 1, -1)
    places[spins] = np.arange(len(spins))
    own = places[spins_of(stems)]
    scores[np.nonzero(own >= 0)[0], own[own >= 0]] = 0

    stem, spin = _best_of_each_row(scores, least=least_score**2)
    kind, bases = kinds[stem, spin], stems[stem]
    bases[:, 0] += (kind & _NEGATED_STEM) != 0
    return extended(bases, 2 * spins[spin] + (kind & _NEGATED_SPIN), parity=kind == _XOR)


def _best_of_each_row(scores: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of each row's best few scores above `least`, best first."""
    few = min(_PER_STEM, scores.shape[1])
    rows = np.arange(len(scores)).repeat(few)
    columns = np.argpartition(-scores, few - 1, axis=1)[:, :few].ravel()
    chosen = scores[rows, columns]
    best = np.argsort(-chosen, kind="stable")[: (chosen > least).sum()]
    return rows[best], columns[best]


@helper
def _part(totals: np.ndarray, stem: int, spin: int, kind: int) -> float:
    """The total over the rows where a product is 1."""
    both, of_stem, of_spin = totals[stem, spin], totals[stem, 0], totals[0, spin]
    if kind == _XOR:
        return of_stem + of_spin - 2 * both
    if kind & _NEGATED_STEM:
        both, of_stem = of_spin - both, totals[0, 0] - of_stem
    return of_stem - both if kind & _NEGATED_SPIN else both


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
        # A parity grows only into a parity, and a longer conjunction cannot be negated. A lone spin takes every kind.
        first_kind = _XOR if is_parity[stem] else 0
        last_kind = _XOR if is_linear[stem] or is_parity[stem] else _NEGATED_SPIN
        for kind in range(first_kind, last_kind + 1):
            for spin in range(scores.shape[1]):
                curvature = _part(curvatures, stem + 1, spin + 1, kind)
                share = curvature / curvatures[0, 0]
                slope = _part(slopes, stem + 1, spin + 1, kind) - share * slopes[0, 0]
                score = slope**2 / (max(curvature * (1 - share), 0.0) + LEAST_CURVATURE)
                if score > scores[stem, spin]:
                    scores[stem, spin], kinds[stem, spin] = score, kind
