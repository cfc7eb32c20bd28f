"""A CP-SAT model of the orders of some free nodes, which follow a clique of held ones.

One Boolean for each ordered pair says "is a parent of". Two parents of a node must be joined, and
pairwise precedences, kept transitive, rule out cycles (after Samer and Veith). A solution may have more
parents than its order needs, but never fewer.
"""

from concurrent.futures import ThreadPoolExecutor, wait
from itertools import combinations

import numpy as np

from orderopt.solvers import costs
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import start_up

with start_up():
    from ortools.sat.python import cp_model

_POLL_SECONDS = 0.02
"""Not tuned: far below the half second by which a limit may be overrun."""
_ROUNDING = 1e-6
"""CP-SAT gives its whole-numbered bounds as floats. This keeps an error in one from raising it by 1."""


class Encoding:
    def __init__(self, adjacent: np.ndarray) -> None:
        """`adjacent` is (free, free + held), with the free nodes in the first columns."""
        self.adjacent = adjacent
        self.free, self.nodes = range(len(adjacent)), range(adjacent.shape[1])
        self.model = cp_model.CpModel()
        self.is_parent: dict[tuple[int, int], cp_model.BoolVarT] = {}
        """By (parent, child), for every free child."""
        self._before: dict[tuple[int, int], cp_model.BoolVarT] = {}
        self._fill: list[tuple[int, int]] = []

    def build(self, budget: Budget) -> bool:
        """False if the time ran out first."""
        model, is_parent, before, free = self.model, self.is_parent, self._before, self.free
        adjacent, always = self.adjacent.tolist(), model.new_constant(1)
        budget.charge(costs.encoding(len(free), len(self.nodes)))
        for u, v in combinations(free, 2):
            before[u, v] = model.new_bool_var("")
            before[v, u] = ~before[u, v]
        for child in free:
            for parent in self.others(child):
                is_parent[parent, child] = is_earlier = before.get((parent, child), always)
                if not adjacent[child][parent]:
                    self._fill.append((parent, child))
                    is_parent[parent, child] = model.new_bool_var("")
                    model.add_implication(is_parent[parent, child], is_earlier)
        for u in free:
            for v in self.nodes[u + 1 :]:
                if budget.expired():
                    return False
                for w in free[v + 1 :]:
                    model.add_bool_or(before[v, u], before[w, v], before[u, w])
                    model.add_bool_or(before[u, v], before[v, w], before[w, u])
                for child in () if adjacent[u][v] else set(free) - {u, v}:
                    model.add_bool_or(~is_parent[u, child], ~is_parent[v, child], *self.joins(u, v))
        return True

    def others(self, node: int) -> list[int]:
        return [other for other in self.nodes if other != node]

    def joins(self, u: int, v: int) -> list[cp_model.BoolVarT]:
        """The filled graph has the edge if one of these is true."""
        return [self.is_parent[pair] for pair in ((u, v), (v, u)) if pair in self.is_parent]

    def load(self, child: int) -> cp_model.LinearExpr:
        """The number of the node's parents."""
        return cp_model.LinearExpr.sum([self.is_parent[other, child] for other in self.others(child)])

    def parents_in(self, order: np.ndarray) -> np.ndarray:
        """(free, free + held) the parents of each free node."""
        parents = self.adjacent.copy()
        for position in reversed(self.free):
            node = order[position]
            parents[node, order[position:]] = False
            parents[np.flatnonzero(parents[node, : len(order)])] |= parents[node]
        return parents

    def solve(
        self, hint: np.ndarray, rng: np.random.Generator, budget: Budget, by_cores: bool
    ) -> tuple[np.ndarray, int]:
        """Minimise the model's objective from an order of the free nodes. Returns the best order, and a lower bound."""
        if budget.exhausted():
            return hint, 0
        self._hint(hint)
        solver = cp_model.CpSolver()
        parameters = solver.parameters
        # The linear relaxation is nearly empty, and presolve and probing delay short solves for little gain.
        parameters.linearization_level = 0
        parameters.cp_model_presolve = False
        parameters.cp_model_probing_level = 0
        parameters.symmetry_level = 0
        parameters.optimize_with_core = by_cores
        bounds = [0.0]
        solver.best_bound_callback = bounds.append
        # With any other status the solver's values and bound mean nothing, but the bounds that it announced hold.
        status = solve_within(solver, self.model, rng, budget)
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return hint, _whole_bound(max(bounds)) if status == cp_model.UNKNOWN else 0
        ranks = np.zeros(len(self.free), np.int64)
        for (_, later), before in self._before.items():
            ranks[later] += solver.boolean_value(before)
        return np.argsort(ranks), _whole_bound(solver.best_objective_bound)

    def _hint(self, order: np.ndarray) -> None:
        ranks, parents = np.argsort(order), self.parents_in(order)
        self.model.clear_hints()
        for u, v in combinations(self.free, 2):
            self.model.add_hint(self._before[u, v], bool(ranks[u] < ranks[v]))
        for parent, child in self._fill:
            self.model.add_hint(self.is_parent[parent, child], bool(parents[child, parent]))


def solve_within(
    solver: cp_model.CpSolver, model: cp_model.CpModel, rng: np.random.Generator, budget: Budget
) -> cp_model.CpSolverStatus:
    parameters = solver.parameters
    # Only one worker is repeatable.
    parameters.num_workers = budget.jobs if budget.timed else 1
    parameters.random_seed = int(rng.integers(2**31))
    parameters.catch_sigint_signal = False
    parameters.max_deterministic_time = budget.steps_left() / STEPS_PER_SECOND
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(solver.solve, model)
        try:
            while not budget.expired() and not wait([running], _POLL_SECONDS).done:
                budget.report("")
        finally:
            while not running.done():
                solver.stop_search()
                wait([running], _POLL_SECONDS)
    budget.charge(solver.deterministic_time * STEPS_PER_SECOND)
    return running.result()


def _whole_bound(bound: float) -> int:
    return int(np.ceil(bound - _ROUNDING))
