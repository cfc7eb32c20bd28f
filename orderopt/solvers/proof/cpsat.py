"""A CP-SAT model of the filled graph, which minimises d and then K, or the table size, or bounds the terms.

One Boolean for each ordered pair says "is a parent of". Two parents of a node must be joined, and
pairwise precedences, kept transitive, rule out cycles (after Samer and Veith).
"""

from concurrent.futures import ThreadPoolExecutor, wait
from itertools import combinations, permutations

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.criterion import Width, terms_of_size
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers import costs
from orderopt.solvers.problem import Solution
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import start_up

with start_up():
    from ortools.sat.python import cp_model

MAX_WHOLE_NODES = 64
"""The model grows with the cube of this. Not tuned: it holds the paper's D-Wave patch, which has 62."""
MAX_TABLE_SIZE = 2**30
"""With a larger size, a float's rounding of CP-SAT's bound could come near `_ROUNDING`."""
_POLL_SECONDS = 0.02
"""Not tuned: far below the half second by which a limit may be overrun."""
_ROUNDING = 1e-6
"""CP-SAT gives its whole-numbered bounds as floats. This keeps an error in one from raising it by 1."""


def solve_whole(solution: Solution, rng: np.random.Generator, budget: Budget) -> None:
    """Improve the order and the bound until they meet or the budget ends."""
    encoding = _Encoding(solution.problem.graph)
    if not encoding.build(solution.tree, budget):
        return
    if solution.lower.d < solution.width.d:
        order, bound = encoding.minimise_d(solution.tree, solution.lower.d, rng, budget)
        solution.offer(order)
        solution.raise_bound(Width(bound, 1))
    if solution.lower.d == solution.width.d and not solution.proved:
        order, bound = encoding.minimise_k(solution.tree, 1, rng, budget)
        solution.offer(order)
        solution.raise_bound(Width(solution.lower.d, bound))


def bound_terms(solution: Solution, model_order: int, rng: np.random.Generator, budget: Budget) -> int:
    """A number of terms that no order of the solution's graph is below. It may also improve the order.

    CP-SAT bounds the sum of the parent-set sizes, which settles model order 2. Some clique has the sizes 0 to d,
    and as the terms are convex in the size, the other nodes have the fewest when they share the rest evenly.
    """
    graph, d = solution.problem.graph, solution.lower.d
    encoding = _Encoding(graph)
    total = graph.edge_count
    if encoding.build(solution.tree, budget):
        order, fill = encoding.minimise_fill(solution.tree, rng, budget)
        solution.offer(order)
        total += fill
    others = graph.n - d - 1
    size, larger = divmod(max(0, total - d * (d + 1) // 2), max(others, 1))
    sizes = [*range(d + 1), *(size + (node < larger) for node in range(others))]
    return sum(terms_of_size(size, model_order) for size in sizes)


def bound_table_size(solution: Solution, cardinalities: np.ndarray, rng: np.random.Generator, budget: Budget) -> None:
    """Improve the order and the bound on its table size. Every variable must have two values or more."""
    encoding = _Encoding(solution.problem.graph)
    if encoding.build(solution.tree, budget):
        order, bound = encoding.minimise_tables(
            solution.tree, cardinalities.tolist(), int(solution.key[0]), rng, budget
        )
        solution.offer(order)
        solution.raise_least_size(bound)


class _Encoding:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._model = cp_model.CpModel()
        self._is_parent: dict[tuple[int, int], cp_model.BoolVarT] = {}
        self._before: dict[tuple[int, int], cp_model.BoolVarT] = {}
        self._clique = np.zeros(0, np.int64)

    def build(self, hint: EliminationTree, budget: Budget) -> bool:
        """False if the time ran out first."""
        n, model = self._graph.n, self._model
        is_parent, before = self._is_parent, self._before
        adjacent = self._graph.matrix.toarray()
        budget.charge(costs.encoding(n))
        for u, v in combinations(range(n), 2):
            before[u, v] = model.new_bool_var("")
            before[v, u] = ~before[u, v]
        for u, v in permutations(range(n), 2):
            is_parent[u, v] = before[u, v] if adjacent[u, v] else model.new_bool_var("")
            model.add_implication(is_parent[u, v], before[u, v])
        for u, v in combinations(range(n), 2):
            if budget.expired():
                return False
            for w in range(v + 1, n):
                model.add_bool_or(before[v, u], before[w, v], before[u, w])
                model.add_bool_or(before[u, v], before[v, w], before[w, u])
            for child in () if adjacent[u, v] else set(range(n)) - {u, v}:
                model.add_bool_or(~is_parent[u, child], ~is_parent[v, child], is_parent[u, v], is_parent[v, u])
        # Any order can be rerooted at any clique, so one clique may as well come first.
        self._clique = _large_clique(adjacent, hint)
        for position, member in enumerate(self._clique.tolist()):
            later = set(range(n)) - set(self._clique[: position + 1].tolist())
            model.add_bool_and([before[member, node] for node in later])
        self._sizes = [sum(is_parent[u, v] for u in range(n) if u != v) for v in range(n)]
        return True

    def minimise_d(
        self, hint: EliminationTree, lower: int, rng: np.random.Generator, budget: Budget
    ) -> tuple[np.ndarray, int]:
        d = self._model.new_int_var(lower, int(hint.sizes.max()), "d")
        for size in self._sizes:
            self._model.add(size <= d)
        self._model.minimize(d)
        return self._solve(hint, rng, budget)

    def minimise_k(
        self, hint: EliminationTree, lower: int, rng: np.random.Generator, budget: Budget
    ) -> tuple[np.ndarray, int]:
        """The fewest parent sets of the hint's size d, with none larger."""
        d = int(hint.sizes.max())
        widest = [self._model.new_bool_var("") for _ in self._sizes]
        for size, is_widest in zip(self._sizes, widest, strict=True):
            self._model.add(size <= d - 1 + is_widest)
        self._model.add_linear_constraint(sum(widest), lower, int(np.count_nonzero(hint.sizes == d)))
        self._model.minimize(sum(widest))
        return self._solve(hint, rng, budget)

    def minimise_fill(self, hint: EliminationTree, rng: np.random.Generator, budget: Budget) -> tuple[np.ndarray, int]:
        """The fewest edges that the filled graph adds."""
        model, adjacent = self._model, self._graph.matrix.toarray()
        added = {pair: model.new_bool_var("") for pair in combinations(range(len(adjacent)), 2) if not adjacent[pair]}
        for (u, v), is_added in added.items():
            model.add_max_equality(is_added, [self._is_parent[u, v], self._is_parent[v, u]])
            # Every 4-cycle needs a chord. The other clauses imply it, but these make the first cores.
            for other in combinations(np.flatnonzero(adjacent[u] & adjacent[v]).tolist(), 2):
                if other > (u, v) and other in added:
                    model.add_bool_or(is_added, added[other])
        model.minimize(sum(added.values()))
        return self._solve(hint, rng, budget, by_cores=True)

    def minimise_tables(
        self, hint: EliminationTree, cardinalities: list[int], most: int, rng: np.random.Generator, budget: Budget
    ) -> tuple[np.ndarray, int]:
        """The least table size, given that it is at most `most`."""
        model, is_parent, tables = self._model, self._is_parent, []
        budget.charge(costs.encoding(self._graph.n))
        for node, values in enumerate(cardinalities):
            if budget.expired():
                return hint.order, 0
            others = [other for other in range(self._graph.n) if other != node]
            # The bag's entries are multiplied up one possible parent at a time.
            entries = model.new_constant(values)
            for other in others:
                before, entries = entries, model.new_int_var(values, most, "")
                model.add(entries >= before)
                model.add(entries >= cardinalities[other] * before).only_enforce_if(is_parent[other, node])
            # A bag needs no table if all of it is among another node's parents.
            is_inside = {child: model.new_bool_var("") for child in others}
            for child, inside in is_inside.items():
                model.add_implication(inside, is_parent[node, child])
                for other in set(others) - {child}:
                    model.add_bool_or(~inside, ~is_parent[other, node], is_parent[other, child])
            tables.append(model.new_int_var(0, most, ""))
            model.add(tables[-1] >= entries).only_enforce_if([~inside for inside in is_inside.values()])
        model.add(sum(tables) <= most)
        model.minimize(sum(tables))
        return self._solve(hint, rng, budget)

    def _hint(self, tree: EliminationTree) -> None:
        tree = eliminate(self._graph, tree.rerooted(self._clique))
        self._model.clear_hints()
        for (u, v), is_parent in self._is_parent.items():
            if u < v:
                self._model.add_hint(self._before[u, v], bool(tree.ranks[u] < tree.ranks[v]))
            if is_parent is not self._before[u, v]:
                self._model.add_hint(is_parent, bool(u in tree.parents[v]))

    def _solve(
        self, hint: EliminationTree, rng: np.random.Generator, budget: Budget, by_cores: bool = False
    ) -> tuple[np.ndarray, int]:
        """The best order, or the hint if none was found, and a true bound on the objective."""
        if budget.exhausted():
            return hint.order, 0
        self._hint(hint)
        solver = cp_model.CpSolver()
        parameters = solver.parameters
        # Only one worker is repeatable.
        parameters.num_workers = budget.jobs if budget.timed else 1
        parameters.random_seed = int(rng.integers(2**31))
        parameters.catch_sigint_signal = False
        parameters.max_deterministic_time = budget.steps_left() / STEPS_PER_SECOND
        # The linear relaxation is nearly empty, and presolve and probing delay short solves for little gain.
        parameters.linearization_level = 0
        parameters.cp_model_presolve = False
        parameters.cp_model_probing_level = 0
        parameters.symmetry_level = 0
        parameters.optimize_with_core = by_cores
        bounds = [0.0]
        solver.best_bound_callback = bounds.append
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(solver.solve, self._model)
            try:
                while not budget.expired() and not wait([running], _POLL_SECONDS).done:
                    budget.report("")
            finally:
                while not running.done():
                    solver.stop_search()
                    wait([running], _POLL_SECONDS)
        budget.charge(solver.deterministic_time * STEPS_PER_SECOND)
        # With any other status the solver's values and bound mean nothing, but the bounds that it announced hold.
        status = running.result()
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return hint.order, _whole_bound(max(bounds)) if status == cp_model.UNKNOWN else 0
        ranks = np.zeros(self._graph.n, np.int64)
        for (_, later), before in self._before.items():
            ranks[later] += solver.boolean_value(before)
        return np.argsort(ranks), _whole_bound(solver.best_objective_bound)


def _whole_bound(bound: float) -> int:
    return int(np.ceil(bound - _ROUNDING))


def _large_clique(adjacent: np.ndarray, tree: EliminationTree) -> np.ndarray:
    """The largest of the cliques grown greedily from each node, early nodes of the tree preferred."""
    cliques = []
    for start in tree.order:
        clique, candidates = [start], adjacent[start].copy()
        while candidates.any():
            clique.append(np.argmax(candidates * (1 + adjacent[candidates].sum(axis=0))))
            candidates &= adjacent[clique[-1]]
        cliques.append(clique)
    return np.array(max(cliques, key=len), np.int64)
