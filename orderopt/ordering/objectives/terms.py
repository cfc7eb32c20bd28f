"""The size of the model."""

import numpy as np

from orderopt.ordering.criterion import histogram_of, ranking_key, term_count, terms_of_size
from orderopt.ordering.elimination import EliminationTree
from orderopt.ordering.objectives.interface import Key, Objective


class FewestTerms(Objective):
    """The fewest parameters at the model order, and then the least (d, K)."""

    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        # Far above d the true counts would overflow, and any rising cost will do.
        cap = min(sizes, 2 * d + 16)
        unit = terms_of_size(d, self.model_order)
        exact = [min(terms_of_size(size, self.model_order), unit << 200) / unit for size in range(cap)]
        return np.append(exact, exact[-1] * np.arange(2, sizes - cap + 2))

    def rank(self, tree: EliminationTree, loss: float = 0.0) -> Key:
        return term_count(histogram_of(tree.sizes), self.model_order), *ranking_key(tree.sizes)

    @property
    def tag(self) -> str:
        return str(self.model_order)
