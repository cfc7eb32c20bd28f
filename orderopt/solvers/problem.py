"""What every solver takes and gives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from threading import Lock

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import NO_WIDTH, Width, joint_width, width_of
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.objectives.dk import LeastWidth
from orderopt.core.ordering.objectives.interface import Key, Objective
from orderopt.support.budget import Budget
from orderopt.support.settings import DEFAULT_MEMORY_MB

OUT_OF_MEMORY = "an exact search was stopped, because the system had no more memory for it"
"""The note for a `MemoryError` in a proof. The order and the bounds so far still hold."""

Start = np.ndarray | EliminationTree
"""A sampling order, or its tree if that is known already."""

_offering = Lock()


@dataclass(frozen=True)
class Study:
    """Where Optuna keeps its trials: a journal file or a database URL, or memory if None."""

    storage: str | None = None
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    graph: Graph
    objective: Objective = field(default_factory=LeastWidth)
    lower: Width = NO_WIDTH
    """No order of `graph` is better than this."""
    settled: Width = NO_WIDTH
    """The (d, K) of the variables that were placed before the search, and are not in `graph`."""
    memory_mb: int = DEFAULT_MEMORY_MB
    study: Study = field(default_factory=Study)
    least_size: int | None = None
    """Where the objective is the table size, and only there, a size that no order of `graph` is below."""

    @property
    def values(self) -> np.ndarray:
        return self.objective.values(self.graph.n)

    @property
    def is_provable(self) -> bool:
        """Whether a prover can show that an order is the best."""
        return bool(self.objective.width_first or self.least_size)


class Solution:
    """The best order so far, and the best lower bound. Solvers improve it in place."""

    def __init__(self, problem: Problem, starts: Iterable[Start]) -> None:
        self.problem = problem
        self.lower = problem.lower
        self.least_size = problem.least_size
        self.notes: list[str] = []
        trees = (start if isinstance(start, EliminationTree) else eliminate(problem.graph, start) for start in starts)
        self.tree: EliminationTree = min(trees, key=self.rank)
        self.key = self.rank(self.tree)

    @property
    def order(self) -> np.ndarray:
        return self.tree.order

    @property
    def width(self) -> Width:
        return width_of(self.tree.sizes)

    @property
    def proved(self) -> bool:
        """Whether no order has a better (d, K), the settled variables included."""
        settled = self.problem.settled
        return joint_width([self.lower, settled]) >= joint_width([self.width, settled])

    @property
    def size_is_proved(self) -> bool:
        """Whether the objective is the table size, and no order has a smaller one."""
        return self.key[0] == self.least_size

    @property
    def is_optimal(self) -> bool:
        """Whether no order is better by the objective, apart from its tie-breaks."""
        return self.proved if self.problem.objective.width_first else self.size_is_proved

    def rank(self, tree: EliminationTree) -> Key:
        return self.problem.objective.rank(tree)

    def offer(self, order: np.ndarray) -> Key:
        """Keep `order` unless it is worse, and return its ranking key."""
        return self.offer_tree(eliminate(self.problem.graph, order))

    def offer_tree(self, tree: EliminationTree) -> Key:
        """The same for an order that is scored already. Any thread may call it."""
        key = self.rank(tree)
        with _offering:
            if key <= self.key:
                self.tree = tree
                self.key = key
        return key

    def raise_bound(self, lower: Width) -> None:
        with _offering:
            self.lower = max(self.lower, lower)

    def raise_least_size(self, least: int) -> None:
        with _offering:
            self.least_size = max(self.least_size or 0, least)

    def note(self, text: str) -> None:
        """Tell the user something, once."""
        with _offering:
            if text not in self.notes:
                self.notes.append(text)

    def note_memory_cap(self) -> None:
        self.note(f"the exact search reached its memory cap of {self.problem.memory_mb:,} MB (--memory)")

    def status(self) -> str:
        if self.least_size:
            return f"best table size {Decimal(self.key[0]):.3g}, at least {Decimal(self.least_size):.3g}"
        settled = self.problem.settled
        d, count = joint_width([self.width, settled])
        return f"best ({d}, {count}), d ≥ {max(self.lower.d, settled.d)}"


Solver = Callable[[Problem, Budget, list[np.ndarray], np.random.Generator], Solution]
"""Problem, budget, at least one start and a seeded generator in; best order and bounds out."""
