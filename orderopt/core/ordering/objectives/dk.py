"""The paper's criterion."""

import numpy as np

from orderopt.core.ordering.criterion import ranking_key
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Key, Objective

_GREATEST_EXPONENT = 20
"""It keeps the costs finite: with a million nodes the greatest is 10¹²⁰."""


class LeastWidth(Objective):
    """Least d, then least K, then the fewest parent sets of each smaller size."""

    goal = "(d, K)"
    width_first = True

    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        # One parent set outweighs all n of the next size down.
        return (n + 1.0) ** np.minimum(np.arange(sizes) - d, _GREATEST_EXPONENT)

    def rank(self, tree: EliminationTree) -> Key:
        return ranking_key(tree.sizes)

    @property
    def tag(self) -> str:
        return "None"  # The first stored studies were named by a model order, which this objective lacked.
