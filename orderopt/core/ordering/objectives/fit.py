"""The accuracy of the model."""

from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.ordering.objectives.interface import Key
from orderopt.core.ordering.objectives.terms import FewestTerms


class BestFit(FewestTerms):
    """The least estimated held-out loss. Until that is known, the fewest terms, since each adds noise."""

    uses_loss = needs_loss = True

    def rank(self, tree: EliminationTree, loss: float = 0.0) -> Key:
        return loss, *super().rank(tree)
