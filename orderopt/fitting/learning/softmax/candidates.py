"""The splits worth trying next: a cell of the model as the stem, and one more variable."""

import math

import numpy as np

from orderopt.fitting.learning.softmax import prior
from orderopt.fitting.learning.softmax.descent import Splits
from orderopt.fitting.learning.softmax.prior import Penalties
from orderopt.fitting.learning.softmax.rows import Rows, Workspace, list_rows, tally
from orderopt.fitting.learning.softmax.splits import NO_STEM, cells_of, first_places, keys_of
from orderopt.support.compiling import float_kernel

_PASSES = 6
"""The stems of one step hold all the rows about this often. Measured: 4 and 12 fit alike, and time grows with it."""
_STEM_ROWS, _MOST_STEMS = 100, 400
"""What a stem costs beside its rows, and how many are looked at. Judgements."""
_LEAST_SPREAD, _AMPLE_SPREAD = 1.0, 10.0
"""A cell with less uncertainty than about one surprising row has nothing left to explain. Judgements."""
_SHUFFLING = 1.5
"""The spread of the logarithm of a stem's luck. A judgement: over some steps, the weaker cells get a turn too."""
_SCALES_TRIED = 3
"""Steps towards a candidate's own scale. A judgement."""


def promising_stems(splits: Splits, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Uncertain cells of strong splits that have room for a literal."""
    owners, products = cells_of(splits, rows)
    luck = rng.lognormal(0, _SHUFFLING, len(owners))
    promise = (splits.evidences[owners].clip(0) + 1) * splits.spreads.clip(max=_AMPLE_SPREAD) * luck
    usable = np.flatnonzero((splits.spreads > _LEAST_SPREAD) & (products[:, -1] < 0) & (products[:, 0] >= 0))
    stems = products[usable[np.argsort(-promise[usable], kind="stable")[:_MOST_STEMS]], :-1]
    stems = stems[np.sort(np.unique(keys_of(stems), return_index=True)[1])]
    masks = rows.masks[stems[:, 0]]
    for literals in stems.T[1:]:
        masks &= rows.masks[literals]
    sizes = np.bitwise_count(masks).sum(axis=1) + _STEM_ROWS
    return stems[: np.searchsorted(np.cumsum(sizes), _PASSES * (len(rows.counts) + _STEM_ROWS))]


def single_stems(variables: np.ndarray, rows: Rows) -> np.ndarray:
    """Every value of each of the variables."""
    literals = np.flatnonzero(np.isin(rows.owners, variables))
    stems = NO_STEM.repeat(len(literals), axis=0)
    stems[:, 0] = literals
    return stems


def best_new(
    splits: Splits, stems: np.ndarray, variables: np.ndarray, scores: np.ndarray, rows: Rows
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the scores above 0, best first, without the splits that there are already."""
    stem, column = np.nonzero(scores > 0)
    if not len(stem):
        return stem, column
    keys = keys_of(np.column_stack([stems[stem], variables[column]]))
    is_new = first_places(keys_of(np.column_stack([splits.stems, splits.variables])), keys) < 0
    is_new &= (rows.owners[stems[stem]] != variables[column, None]).all(axis=1)
    stem, column = stem[is_new], column[is_new]
    # A split of all rows goes before a product that only stands in for a part of it.
    best = np.argsort(-scores[stem, column] * np.where(stems[stem, 0] < 0, 2, 1), kind="stable")
    return stem[best], column[best]


@float_kernel
def score_splits(
    rows: Rows,
    stems: np.ndarray,
    variables: np.ndarray,
    penalties: Penalties,
    work: Workspace,
    zeros: np.ndarray,
    scores: np.ndarray,
    scales: np.ndarray,
) -> int:
    """For each stem and variable, a new split's evidence less its charge, and its scale. It counts the rows passed."""
    passed = 0
    for place in range(len(stems)):
        chosen = work.chosen[: list_rows(rows, stems[place], work.chosen)]
        is_product = stems[place, 0] >= 0
        passed += len(chosen) * len(variables)
        for column, variable in enumerate(variables):
            tally(rows, chosen, variable, work)
            scale, scores[place, column] = prior.usual_scale(penalties, is_product), -math.inf
            for _ in range(_SCALES_TRIED):
                evidence = freedom = squares = 0.0
                for cell in range(rows.cardinalities[variable]):
                    if prior.spread_of(work, cell):
                        fit = prior.fit_cell(work, cell, zeros, scale, 0.0)
                        evidence += fit.gain - fit.occam
                        freedom, squares = freedom + fit.freedom, squares + fit.squares
                score = evidence - prior.charge(penalties, is_product, scale)
                if score > scores[place, column]:
                    scores[place, column], scales[place, column] = score, scale
                # Most products are noise, and ask for a smaller scale.
                if is_product and squares < freedom:
                    break
                scale = prior.next_scale(penalties, is_product, scale, squares, freedom)
    return passed
