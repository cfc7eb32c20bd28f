"""Raises the lower bound on (d, K) until it meets the best order, a little at a time.

The graph is split at clique separators into atoms, whose (d, K) add up. In each atom, every width is first
tried on small minors, where a refutation is far cheaper: on a ladder of greedy ones that ends at the atom
itself, and once that proves slow, also on those of a `MinorWalk`.
"""

import math
from collections.abc import Generator, Iterator

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width, joint_width, width_of
from orderopt.core.ordering.elimination import eliminate
from orderopt.solvers import costs
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.atoms import Atom, split_into_atoms
from orderopt.solvers.proof.blocks import ANY_K, BlockSearch, Status
from orderopt.solvers.proof.contraction import MAX_MINOR_NODES, GraphContraction, contract
from orderopt.solvers.proof.minors import STEPS_PER_TURN, MinorWalk
from orderopt.solvers.proof.prover import Prover
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget

_MAX_UNBROKEN_STEPS = 2_000_000
"""Optional work that cannot pause is left out if it costs more. A guess, not tuned: a tenth of a second."""
_FIRST_RUNG_MARGIN = 8
"""The first minor has this many nodes more than twice the bound. A guess, not tuned: smaller ones seldom refute."""
_MINOR_GROWTH = 1.6
"""From one rung of the ladder to the next. A guess, not tuned: few rungs, each far cheaper than the next."""
_LADDER_HEAD_START = 500_000
_WALK_PER_LADDER_STEP = 3
"""Guesses, not tuned: easy widths fall to the ladder within its head start, and hard ones mostly need the walk."""
_MAX_WALKED_NODES = 600
"""A guess, not tuned: the walk anneals each of its minors, so they must be small."""
_WALK_MARGIN = 20
"""A walk needs this many nodes more than 2d. A guess, not tuned: on fewer, the ladder soon reaches the atom."""
_LADDER_MEMORY = 5 / 8
_WALK_MEMORY = 2 / 8
"""Shares of the memory cap; the extension has the rest. A guess, not tuned: the ladder's searches are the largest."""


def width_prover(solution: Solution, rng: np.random.Generator, strip_fill: bool = True) -> Prover:
    """`strip_fill` shows every clique separator. A small graph's annealed order has little fill to strip."""
    # The proof does not refer back to its generator, so its tables are freed as soon as the prover is.
    turns = _WidthProof(solution, rng, strip_fill).turns()

    def take_turn(budget: Budget) -> bool:
        steps = next(turns, None)
        budget.charge(steps or 0)
        return steps is not None

    return Prover(solution, take_turn)


class _WidthProof:
    """Each generator here pauses often, and yields the steps that it has taken since it last did."""

    def __init__(self, solution: Solution, rng: np.random.Generator, strip_fill: bool) -> None:
        self._solution = solution
        self._rng = rng
        self._strip_fill = strip_fill
        self._atoms: list[Atom] = []

    def turns(self) -> Iterator[int]:
        solution = self._solution
        graph = solution.problem.graph
        if self._strip_fill and costs.minimal_triangulation(graph) < _MAX_UNBROKEN_STEPS:
            solution.offer(minimal_triangulation(graph, solution.order)[0])
            yield costs.minimal_triangulation(graph)
        for atom in split_into_atoms(solution.tree):
            self._atoms.append(atom)
            yield costs.atom(atom.graph.n) + atom.graph.edge_count
        solution.raise_bound(joint_width(atom.lower for atom in self._atoms))
        # Large atoms first: one of them sets d, and the rest then need only be brought down to it.
        largest_first = sorted(self._atoms, key=lambda atom: -atom.graph.n)
        for atom in largest_first:
            yield from self._prove_d(atom, needed_for_k=False)
        for atom in largest_first:
            yield from self._prove_d(atom, needed_for_k=True)
            yield from self._prove_k(atom)

    def _upper(self, atom: Atom) -> Width:
        return width_of(atom.tree_in(self._solution.tree).sizes)

    def _raise(self, atom: Atom, lower: Width) -> None:
        if lower > atom.lower:
            atom.lower = lower
            self._solution.raise_bound(joint_width(other.lower for other in self._atoms))

    def _width_to_try(self, atom: Atom, needed_for_k: bool) -> int | None:
        """The least width that is open in the atom and matters to the whole."""
        whole = max(self._solution.lower.d, self._solution.problem.settled.d)
        # An atom adds to K only if it is as wide as the whole, so for K it matters whether it can be narrower.
        d = max(atom.lower.d, whole - 1 if needed_for_k else whole)
        return d if d < self._upper(atom).d else None

    def _prove_d(self, atom: Atom, needed_for_k: bool) -> Iterator[int]:
        if self._width_to_try(atom, needed_for_k) is None:
            return
        contraction = contract(atom.graph, self._rng)
        self._raise(atom, Width(contraction.bound, 1))
        yield costs.contraction(contraction.graph.n) + costs.scoring(atom.graph)
        atom.rung = 2 * atom.lower.d + _FIRST_RUNG_MARGIN
        yield from self._try_widths(atom, contraction, needed_for_k)

    def _try_widths(self, atom: Atom, contraction: GraphContraction, needed_for_k: bool) -> Iterator[int]:
        """Let the ladder and the walk take turns on each open width. It ends early if the ladder can go no further."""
        walk = None
        while (d := self._width_to_try(atom, needed_for_k)) is not None:
            ladder = self._climb(atom, contraction, d)
            ladder_credit: float = _LADDER_HEAD_START if _worth_walking(atom.graph, d) else math.inf
            while self._width_to_try(atom, needed_for_k) == d:
                if ladder_credit > 0:
                    steps = next(ladder, None)
                    if steps is None:
                        if self._width_to_try(atom, needed_for_k) == d:
                            return
                        break
                    ladder_credit -= _WALK_PER_LADDER_STEP * steps
                else:
                    walk = walk or self._start_walk(atom, contraction)
                    status, steps = walk.advance(d)
                    ladder_credit += steps
                    if status == Status.REFUTED:
                        self._raise(atom, Width(d + 1, 1))
                    elif status == Status.FOUND and walk.graph is atom.graph:
                        self._adopt(atom, walk.order())
                    elif status != Status.RUNNING:
                        ladder_credit = math.inf  # The walk's own graph is a minor that is too narrow to refute d.
                yield steps

    def _start_walk(self, atom: Atom, contraction: GraphContraction) -> MinorWalk:
        if atom.graph.n <= _MAX_WALKED_NODES:
            start = atom.tree_in(self._solution.tree)
        else:
            minor = _largest_component(contraction.minor(_MAX_WALKED_NODES))
            start = eliminate(minor, greedy_order(minor, FILL, noise=0, rng=self._rng, budget=Budget()))
        return MinorWalk(start, self._solution.problem.memory_mb * _WALK_MEMORY, self._rng)

    def _climb(self, atom: Atom, contraction: GraphContraction, d: int) -> Iterator[int]:
        """Try width d on ever larger greedy minors, until it is refuted, found in the atom, or out of reach."""
        while True:
            size = contraction.graph.n if _MINOR_GROWTH * atom.rung > contraction.graph.n else atom.rung
            is_whole = size == atom.graph.n
            minor = atom.graph if is_whole else _largest_component(contraction.minor(size))
            search = BlockSearch(minor, d, ANY_K, self._solution.problem.memory_mb * _LADDER_MEMORY)
            status = yield from self._finish(search)
            if status != Status.FOUND or size == contraction.graph.n:
                break
            atom.rung = int(_MINOR_GROWTH * size)
        if status == Status.REFUTED:
            self._raise(atom, Width(d + 1, 1))
        elif status == Status.FOUND and is_whole:
            self._adopt(atom, search.order())

    def _prove_k(self, atom: Atom) -> Iterator[int]:
        upper = self._upper(atom)
        matters = upper.d >= max(self._solution.width.d, self._solution.problem.settled.d)
        if matters and atom.lower.d == upper.d and atom.lower < upper and atom.graph.n <= MAX_MINOR_NODES:
            search = BlockSearch(atom.graph, upper.d, upper.K, self._solution.problem.memory_mb)
            status = yield from self._finish(search, atom)
            if status == Status.REFUTED:
                self._raise(atom, upper)
            elif status == Status.FOUND:
                self._adopt(atom, search.order())

    def _finish(self, search: BlockSearch, counted: Atom | None = None) -> Generator[int, None, Status]:
        """Run a search to its end. One that counts K raises the bound of the atom `counted` as it goes."""
        status = Status.RUNNING
        yield costs.BLOCK_SEARCH
        while status == Status.RUNNING:
            status, steps = search.advance(STEPS_PER_TURN)
            if counted:
                self._raise(counted, Width(counted.lower.d, search.k_bound))
            yield steps
        if status == Status.OUT_OF_MEMORY:
            self._solution.note_memory_cap()
        return status

    def _adopt(self, improved: Atom, order: np.ndarray) -> None:
        """Offer the best order, with one atom ordered anew."""
        pieces = []
        for atom in self._atoms:
            tree = eliminate(atom.graph, order) if atom is improved else atom.tree_in(self._solution.tree)
            pieces.append(atom.nodes[tree.rerooted(np.arange(atom.shared))[atom.shared :]])
        self._solution.offer(np.concatenate(pieces))


def _worth_walking(graph: Graph, d: int) -> bool:
    """Whether there is room for a minor that is much smaller than the graph, and still wider than d."""
    return min(graph.n, _MAX_WALKED_NODES) > 2 * d + _WALK_MARGIN


def _largest_component(graph: Graph) -> Graph:
    return graph.subgraph(np.flatnonzero(graph.components == np.bincount(graph.components).argmax()))
