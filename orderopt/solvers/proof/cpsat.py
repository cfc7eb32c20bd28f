"""CP-SAT on a whole graph: it minimises d and then K, or bounds the terms."""

from itertools import combinations

import numpy as np

from orderopt.core.ordering.criterion import Width, terms_of_size
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.atoms import heavy_clique
from orderopt.solvers.proof.cpsat_encoding import Encoding
from orderopt.support.budget import Budget


def solve_whole(solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
    """Improve the order and the bound until they meet or the budget ends."""
    whole = _Whole(solution, rng, budget)
    if not whole.build(budget):
        return
    if solution.lower.d < solution.width.d:
        solution.raise_bound(Width(whole.least_d(), 1))
    if solution.lower.d == solution.width.d and not solution.proved:
        solution.raise_bound(Width(solution.lower.d, whole.least_k()))


def bound_terms(solution: Solution, model_order: int, rng: np.random.Generator, budget: Budget) -> int:
    """A number of terms that no order of the solution's graph is below. It may also improve the order.

    CP-SAT bounds the sum of the parent-set sizes, which settles model order 2. Some clique has the sizes 0 to d,
    and as the terms are convex in the size, the other nodes have the fewest when they share the rest evenly.
    """
    graph, d = solution.problem.graph, solution.lower.d
    whole = _Whole(solution, rng, budget)
    total = graph.edge_count + (whole.least_fill() if whole.build(budget) else 0)
    others = graph.n - d - 1
    size, larger = divmod(max(0, total - d * (d + 1) // 2), max(others, 1))
    sizes = [*range(d + 1), *(size + (node < larger) for node in range(others))]
    return sum(terms_of_size(size, model_order) for size in sizes)


class _Whole(Encoding):
    """Any order can be rerooted at any clique, so a large one is held.

    Each `least` method offers the best order that it finds, and returns a true bound.
    """

    def __init__(self, solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
        self._solution = solution
        self._rng = rng
        self._budget = budget
        adjacent = solution.problem.graph.matrix.toarray().astype(bool)
        self._clique = heavy_clique(solution.problem.graph, solution.problem.values)
        self._rest = np.setdiff1d(np.arange(len(adjacent)), self._clique)
        self._columns = np.concatenate([self._rest, self._clique])
        super().__init__(adjacent[np.ix_(self._rest, self._columns)])

    def least_d(self) -> int:
        d = self.model.new_int_var(max(self._solution.lower.d, len(self._clique) - 1), self._solution.width.d, "d")
        for node in self.free:
            self.model.add(self.load(node) <= d)
        self.model.minimize(d)
        return self._minimise()

    def least_k(self) -> int:
        """The fewest parent sets of the solution's size d, with none larger."""
        d, most = self._solution.width
        widest = [self.model.new_bool_var("") for _ in self.free]
        for node, is_widest in enumerate(widest):
            self.model.add(self.load(node) <= d - 1 + is_widest)
        count = self.model.new_int_var(1, most, "K")
        self.model.add(count == sum(widest) + int(len(self._clique) == d + 1))
        self.model.minimize(count)
        return max(self._minimise(), 1)

    def least_fill(self) -> int:
        """The fewest edges that the filled graph adds."""
        model = self.model
        adjacent = self._solution.problem.graph.matrix.toarray()[np.ix_(self._columns, self._columns)]
        added = {pair: model.new_bool_var("") for pair in combinations(self.nodes, 2) if not adjacent[pair]}
        for (u, v), is_added in added.items():
            model.add_max_equality(is_added, self.joins(u, v))
            # Every 4-cycle needs a chord. The other clauses imply it, but these make the first cores.
            for other in combinations(np.flatnonzero(adjacent[u] & adjacent[v]).tolist(), 2):
                if other > (u, v) and other in added:
                    model.add_bool_or(is_added, added[other])
        model.minimize(sum(added.values()))
        return self._minimise(by_cores=True)

    def _minimise(self, by_cores: bool = False) -> int:
        hint = np.searchsorted(self._rest, self._solution.tree.rerooted(self._clique)[len(self._clique) :])
        order, bound = self.solve(hint, self._rng, self._budget, by_cores)
        self._solution.offer(np.concatenate([self._clique, self._rest[order]]))
        return bound
