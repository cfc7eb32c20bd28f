"""The size of the model."""

import numpy as np

from orderopt.core.ordering.criterion import histogram_of, ranking_key, term_count, terms_of_size
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Key, Objective

_EXACT_MARGIN = 16
"""Costs are exact up to this far above 2d. Not tuned: a search does not stay among such sizes."""
_GREATEST_RATIO = 2**200
"""It keeps the costs, and their sums, well within the range of a float."""


class FewestTerms(Objective):
    """The fewest parameters at the model order, and then the least (d, K)."""

    goal = "the terms"

    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        # Far above d the true counts would overflow, and any rising cost will do.
        cap = min(sizes, 2 * d + _EXACT_MARGIN)
        unit = terms_of_size(d, self.model_order)
        exact = [min(terms_of_size(size, self.model_order), unit * _GREATEST_RATIO) / unit for size in range(cap)]
        return np.append(exact, exact[-1] * np.arange(2, sizes - cap + 2))

    def rank(self, tree: EliminationTree) -> Key:
        return term_count(histogram_of(tree.sizes), self.model_order), *ranking_key(tree.sizes)

    @property
    def tag(self) -> str:
        return str(self.model_order)


class BestFit(FewestTerms):
    """The least estimated held-out loss. Until that is known, the fewest terms, since each adds noise."""

    needs_loss = True
