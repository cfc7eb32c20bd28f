"""When a search stops, and how it takes turns with a proof.

The constants are judgements, not tuned. They trade waiting against the chance of a better order or bound, and never
decide what is claimed.
"""

from collections.abc import Callable

from orderopt.solvers.problem import Solution
from orderopt.support.budget import STEPS_PER_SECOND, Budget

Step = Callable[[Budget], object]
"""Does a little of some work, and charges the budget for it."""

_PATIENCE_PER_PAIR = 30_000
"""On a graph with few pairs of nodes, a search waits less than its tuning says."""
_EXTRA_PATIENCE_PER_NODE = 50_000
_MOST_QUICK_EXTRA_PATIENCE = 10 * STEPS_PER_SECOND
_SLOW_EXTRA_PATIENCE_PER_NODE = 2_000
"""Runs lengthen with the graph, so the wait does too: quickly for the first 10 s, and slowly after that."""
_TIE_BREAK_PATIENCE_PER_NODE = 40_000
"""After a proof only the counts of the smaller sizes can improve, which are worth a short wait."""

_FAR_PROOF_SHARE = 0.03
_HOPEFUL_PROOF_SHARE = 0.12
_STALLED_PROOF_SHARE = 0.7
"""While d is far above its bound, while the search is young or still lowers d, and after that."""
_HOPEFUL_FACTOR, _HOPEFUL_MARGIN = 1.5, 6
_NEAR_FACTOR, _NEAR_MARGIN = 1.15, 3
"""How far d may be above its bound for a proof to be hopeful, and for it to be near."""
_YOUNG_STEPS = STEPS_PER_SECOND // 2
_YOUNG_STEPS_PER_PAIR = 400
"""A search is young for the less of these."""
_UNSHARED_YOUTH = 0.4
"""For this part of its youth the search has all the work, since there is no good order to prove yet."""
_MOST_PROOF_SHARE = 0.95
"""Of the one core that proves. The search must have a share there, as the proof's turn is a multiple of it."""

_PROVABLE_SIZE_NODES = 60
_NEAR_SIZE_FACTOR = 20
_PROVABLE_SIZE_SHARE, _NEAR_SIZE_PROOF_SHARE, _FAR_SIZE_PROOF_SHARE = 0.8, 0.15, 0.05
"""Of the work on the table size: up to that many nodes, while it is within that factor of its bound, and otherwise."""


class Stall:
    """Tells when searching on is pointless: soon after a proof, or with no budget, when (d, K) stands still."""

    def __init__(self, solution: Solution, budget: Budget, patience: int) -> None:
        self._solution = solution
        self._budget = budget
        n = solution.problem.graph.n
        extra = min(_EXTRA_PATIENCE_PER_NODE * n, _MOST_QUICK_EXTRA_PATIENCE + _SLOW_EXTRA_PATIENCE_PER_NODE * n)
        self._patience = min(patience, _PATIENCE_PER_PAIR * n * n) + extra
        self._tie_break_patience = _TIE_BREAK_PATIENCE_PER_NODE * n
        self._key = solution.key
        self._origin = self._improved_at = self._tie_broken_at = budget.spent

    def has_come(self) -> bool:
        solution, spent = self._solution, self._budget.spent
        if solution.size_is_proved:
            return True
        if solution.key != self._key:
            # The first two entries of a key are what the objective is about, and the rest break ties.
            if solution.key[:2] != self._key[:2]:
                self._improved_at = spent
            self._key = solution.key
            self._tie_broken_at = spent
        if solution.is_optimal:
            return spent - self._tie_broken_at > self._tie_break_patience
        waited = spent - self._improved_at
        return self._budget.until_stalled and waited > max(self._patience, self._improved_at - self._origin)


class ProofShare:
    """The share of the work that a proof of (d, K) deserves. It rises as d settles near its bound."""

    def __init__(self, solution: Solution, budget: Budget) -> None:
        self._solution = solution
        self._budget = budget
        self._d = solution.width.d
        self._lowered_at = budget.spent
        self._youth = min(_YOUNG_STEPS, _YOUNG_STEPS_PER_PAIR * solution.problem.graph.n**2)

    def __call__(self) -> float:
        spent, bound = self._budget.spent, self._solution.lower.d
        if self._solution.width.d < self._d:
            self._d = self._solution.width.d
            self._lowered_at = spent
        if spent < _UNSHARED_YOUTH * self._youth:
            return 0
        if self._d > _HOPEFUL_FACTOR * bound + _HOPEFUL_MARGIN:
            return _FAR_PROOF_SHARE
        has_stalled = spent > max(self._youth, 2 * self._lowered_at)
        is_near = self._d <= _NEAR_FACTOR * bound + _NEAR_MARGIN
        return _STALLED_PROOF_SHARE if has_stalled and is_near else _HOPEFUL_PROOF_SHARE


def table_proof_share(solution: Solution) -> float:
    if solution.problem.graph.n <= _PROVABLE_SIZE_NODES:
        return _PROVABLE_SIZE_SHARE
    is_near = solution.key[0] <= _NEAR_SIZE_FACTOR * (solution.least_size or 0)
    return _NEAR_SIZE_PROOF_SHARE if is_near else _FAR_SIZE_PROOF_SHARE


class Turns:
    """A step of the search, and then as much of the proof as keeps its share of all the cores' work."""

    def __init__(self, search: Step, prove: Step, proof_share: Callable[[], float]) -> None:
        self._search = search
        self._prove = prove
        self._proof_share = proof_share
        self._owed = 0.0
        """Steps that the proof is behind by. It overruns its turns, so this may be negative."""

    def take(self, budget: Budget) -> None:
        searched = budget.part()
        self._search(searched)
        cores = budget.jobs if budget.timed else 1
        share = min(self._proof_share() * cores, _MOST_PROOF_SHARE)
        self._owed += searched.spent * share / (1 - share)
        if self._owed > 0:
            proved = budget.part(steps=self._owed)
            self._prove(proved)
            self._owed = self._owed - proved.spent if proved.spent else 0.0
