"""What the solvers ask of an objective."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orderopt.ordering.elimination import EliminationTree
from orderopt.support.settings import DEFAULT_MODEL_ORDER

Key = tuple[float, ...]


@dataclass(frozen=True)
class Objective(ABC):
    """A sum over the variables, each with its parent set.

    The methods see the sizes of the parent sets. Where there is data, the scored search then adds
    each conditional's estimated held-out loss, if the kind `uses_loss`.
    """

    model_order: int = DEFAULT_MODEL_ORDER

    width_first: ClassVar[bool] = False
    """Whether a smaller (d, K) always wins. Only then may a proof end the search, or a wide bag be dropped."""
    uses_loss: ClassVar[bool] = False
    needs_loss: ClassVar[bool] = False
    """Whether the objective means nothing without samples or couplings."""

    @abstractmethod
    def size_costs(self, n: int, d: int, sizes: int) -> np.ndarray:
        """The cost of a variable for each parent-set size below `sizes`.

        Summed over the `n` variables, it ranks orders of width about `d` as `rank` does.
        """

    @abstractmethod
    def rank(self, tree: EliminationTree, loss: float = 0.0) -> Key:
        """Of two orders, the one with the smaller key is better. `loss` is the order's, where it is known."""

    @property
    def tag(self) -> str:
        """Goes into the names of stored Optuna studies, so a released kind must keep its tag."""
        return repr(self)
