"""Lower bounds on the table size: quick ones from widths, better ones from minors, and proofs on small graphs.

`test_table_size.py` and `test_table_minors.py` check these claims against every order, or every subset, of small
graphs. Until the paragraph on variables of one value, each has two or more.

Removing fill never raises the size. If a chordal graph stays chordal without the edge uv, that edge lies in just one
maximal clique. The clique gives way to at most two, one without u and one without v, and each has at most half its
entries. Such steps lead from any chordal graph to any chordal subgraph, so some best order has a minimal triangulation.
That adds no edge across a clique separator, or at a simplicial node, and it can be begun at any clique.

Simplicial nodes may therefore go last. A clique of the core needs no table if it lies in a removed node's bag, so for
each such maximal clique one removed node stays in the core. The other reductions add edges, which may join variables
with many values, so they only find starts.

From widths. If the subgraph on some variables has treewidth d or more, a table holds d + 1 of them. So the size is at
least the product of their d + 1 least cardinalities.

From minors. Give a merged node the lesser of its two cardinalities. As the package's docstring shows, each maximal
clique of H/uv comes from a clique of H, which has at least as many entries. Two of those cannot lie in one clique of H,
since that would contract to a clique that holds both. So each table of the minor has a table of its own in H that is no
smaller. The same holds for a deleted node. Each size that is refuted on a minor is thus refuted for the graph.

The exact search. Let C be a connected set that is ordered after its neighbours N(C), and let v be its first node. The
bag of v is N(C) with v. It is a maximal clique unless some component of C − v has just that bag as its neighbours. The
least size for C is the least, over v, of that table and the components' least sizes.

Variables of one value. Deleting them from a filled graph leaves a chordal graph, whose maximal cliques lie in different
maximal cliques of the whole. So a bound without them holds with them. It may not be met, since they can make more
cliques maximal. With at most 20 free variables, `phases` then runs the exact search on the whole graph.

CP-SAT is not used, because in the same time a model of the size or of the largest table gives weaker bounds.
"""

import math

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.objectives.size import SmallestTables
from orderopt.solvers import costs
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.proof.contraction import contract
from orderopt.solvers.proof.prover import Prover
from orderopt.solvers.proof.table_blocks import TableSearch
from orderopt.solvers.proof.table_minors import WeightedMinor
from orderopt.support.budget import STEPS_PER_SECOND, Budget

MAX_PROVED_NODES = 400
"""The exact search recurses once for each node, and Python allows a depth of 1,000."""
_THRESHOLDS = 6
"""The quantiles of the cardinalities that are tried for a bound. Not tuned: each costs one contraction."""
_MAX_CONTRACTED_EDGES = 200_000
"""Setting up a contraction cannot pause, and takes about a tenth of a second at this size."""
_FIRST_MINOR_NODES = 14
"""Not tuned: such a minor is solved in milliseconds."""
_MINOR_LIMIT_GROWTH = 1.5
"""Not tuned. A minor seldom beats the bound by much, and has no good order to cap its search."""
_CHEAP_MINOR = 0.15
"""Minors grow after one that took less than this share of all their work. Not tuned: a few are tried at each size."""
_MINOR_MEMORY = 1 / 8
_HOPEFUL_NODES = 60
_HOPEFUL_EXACT_SHARE, _EXACT_SHARE = 0.7, 0.2
"""What the search on the whole graph gets, up to that size and beyond it. Judgements, not tuned."""
_FIRST_TURN_STEPS = STEPS_PER_SECOND // 50
_TURN_GROWTH = 0.1
"""Turns lengthen by this share of all the work, since a search must first get back to where it paused."""


def least_table_of_width(cardinalities: np.ndarray, d: int) -> int:
    """An order of width `d` or more has a table of d + 1 variables."""
    kinds, counts = np.unique(np.sort(cardinalities)[: d + 1], return_counts=True)
    return math.prod(map(pow, kinds.tolist(), counts.tolist()))


def quick_bound(graph: Graph, cardinalities: np.ndarray, rng: np.random.Generator, budget: Budget) -> int:
    """By the widths of the subgraphs on the variables with the most values. Each must have two or more."""
    bound = sum(cardinalities.tolist())
    for least in np.unique(np.quantile(cardinalities, np.linspace(0, 1, _THRESHOLDS), method="lower")):
        nodes = np.flatnonzero(cardinalities >= least)
        if budget.exhausted() or not budget.spend(costs.weighted_bound(graph)):
            break
        bound = max(bound, least_table_of_width(cardinalities[nodes], contract(graph.subgraph(nodes), rng).bound))
    return bound


def table_prover(solution: Solution, held: int = 0) -> Prover:
    """The exact search on the whole graph, in turns with that on ever larger minors, whose bounds come far sooner.

    Only orders that begin with the same `held` nodes as the solution's count.
    """
    n = solution.problem.graph.n
    exact = TableSearch(solution, held) if n <= MAX_PROVED_NODES else None
    exact_share, exact_spent = _HOPEFUL_EXACT_SHARE if n <= _HOPEFUL_NODES else _EXACT_SHARE, 0
    ladder = _Ladder(solution)
    ladder.finished |= held > 0

    def take_turn(budget: Budget) -> bool:
        nonlocal exact_spent
        spent = exact_spent + ladder.spent
        turn = budget.part(steps=_FIRST_TURN_STEPS + _TURN_GROWTH * spent)
        if exact and (ladder.finished or exact_spent < exact_share * spent):
            exact.run(turn)
            exact_spent += turn.spent
        elif not ladder.finished:
            ladder.run(turn)
        return not (exact.gave_up if exact else ladder.finished)

    return Prover(solution, take_turn)


class _Ladder:
    """Solves one random minor after another, and makes them larger whenever that has become cheap."""

    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._rng = np.random.default_rng(0)
        self._size = _FIRST_MINOR_NODES
        self._shrinking: WeightedMinor | None = None
        self._solving: tuple[Solution, TableSearch] | None = None
        self._spent_on_minor = 0
        self.spent = 0
        graph = solution.problem.graph
        self.finished = graph.n <= self._size or graph.edge_count > _MAX_CONTRACTED_EDGES

    def run(self, budget: Budget) -> None:
        """One stage of one minor, or as much of it as the budget allows. Nothing may be spent of that yet."""
        if self._solving:
            self._solve(*self._solving, budget)
        else:
            self._shrink(budget)
        self.spent += budget.spent

    def _shrink(self, budget: Budget) -> None:
        whole = self._solution.problem
        if self._shrinking is None:
            self._shrinking = WeightedMinor(whole.graph, whole.values, self._rng)
            budget.charge(costs.weighted_minor(whole.graph))
        if self._shrinking.shrink(self._size, budget):
            graph, cardinalities = self._shrinking.result()
            problem = Problem(
                graph,
                SmallestTables(cardinalities=cardinalities),
                memory_mb=math.ceil(_MINOR_MEMORY * whole.memory_mb),
                # It need not hold for the minor, but only sizes above it are of use.
                least_size=self._solution.least_size,
            )
            minor = Solution(problem, [np.arange(graph.n)])
            self._solving = minor, TableSearch(minor, growth=_MINOR_LIMIT_GROWTH)
            self._shrinking, self._spent_on_minor = None, 0

    def _solve(self, minor: Solution, search: TableSearch, budget: Budget) -> None:
        search.run(budget)
        self._spent_on_minor += budget.spent
        self._solution.raise_least_size(minor.least_size or 0)
        if search.finished:
            self._solving = None
            self._size += self._spent_on_minor < _CHEAP_MINOR * self.spent
            self.finished = search.gave_up or self._size >= min(self._solution.problem.graph.n, MAX_PROVED_NODES)
