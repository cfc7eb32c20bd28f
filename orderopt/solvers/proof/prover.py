"""What the proofs of (d, K) and of the table size share: they take turns with a search, and may run out of memory."""

from collections.abc import Callable

from orderopt.solvers.problem import OUT_OF_MEMORY, Solution
from orderopt.support.budget import Budget


class Prover:
    """Carries a proof on, a budget at a time."""

    def __init__(self, solution: Solution, take_turn: Callable[[Budget], bool]) -> None:
        """`take_turn` works a little, and says whether there is more that it can do."""
        self._solution = solution
        self._take_turn: Callable[[Budget], bool] | None = take_turn

    @property
    def finished(self) -> bool:
        return self._take_turn is None

    def run(self, budget: Budget) -> None:
        while self._take_turn and not (self._solution.is_optimal or budget.exhausted()):
            try:
                has_more = self._take_turn(budget)
            except MemoryError:
                has_more = False
                self._solution.note(OUT_OF_MEMORY)
            if not has_more:
                self._take_turn = None  # This frees the proof's tables.
            budget.report(self._solution.status())
