"""Lowers d by an exact search that is fed the pool's bags.

The pool can only join bags that runs have met, and is often a few bags short of a narrower order. Given them
as hints, the block search settles the pool's narrow blocks at once, and looks for the missing bags around the
largest of them.
"""

import numpy as np

from orderopt.core.ordering.criterion import Width
from orderopt.solvers import costs
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.blocks import ANY_K, BlockSearch, Status
from orderopt.support.budget import Budget

_MEMORY_SHARE = 1 / 8
"""Of the memory cap. Derived: it is what the prover's two searches leave."""
_STEPS_PER_CALL = 30_000
"""Between batches of hints. A guess, not tuned: well below the shortest turn of the local search."""


class Extension:
    """The search for an order that is narrower than the solution's is now. The graph must be connected."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self.d = solution.width.d - 1
        self._search = BlockSearch(solution.problem.graph, self.d, ANY_K, _MEMORY_SHARE * solution.problem.memory_mb)
        self.status = Status.RUNNING
        self.spent = costs.BLOCK_SEARCH
        self._bags_read = 0

    def run(self, bags: np.ndarray, budget: Budget) -> None:
        """Read those of the pool's `bags` that are new, and search on until the budget is used up."""
        while self.status == Status.RUNNING and not budget.expired():
            self._bags_read += self._search.hint(bags[self._bags_read :])
            self.status, steps = self._search.advance(_STEPS_PER_CALL)
            self.spent += steps
            budget.charge(steps)
            if budget.exhausted() and self._bags_read >= len(bags):
                break
        if self.status == Status.FOUND:
            self._solution.offer(self._search.order())
        elif self.status == Status.REFUTED:
            self._solution.raise_bound(Width(self.d + 1, 1))
