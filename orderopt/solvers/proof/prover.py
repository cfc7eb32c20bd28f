"""Raises the lower bound on (d, K) until it meets the best order, a little at a time.

The graph is split at clique separators into atoms, whose (d, K) add up. In each atom, every width is first
tried on small minors, where a refutation is far cheaper: on a ladder of greedy ones that ends at the atom
itself, and once that proves slow, also on those of a `MinorWalk`.
"""

import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.criterion import Width, joint_width, width_of
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers import costs
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.blocks import BlockSearch, Status
from orderopt.solvers.proof.contraction import MAX_MINOR_NODES, Contraction, contract, improved_bounds
from orderopt.solvers.proof.minors import MinorWalk
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.solvers.trees.rotation import rotating_tree
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget

_STEPS_PER_TURN = 100_000
_MINOR_GROWTH = 1.6
_MAX_SPLIT_STEPS = 2_000_000
_LADDER_HEAD_START = 500_000
_WALK_PER_LADDER_STEP = 3
_MAX_WALKED_NODES = 600
_LADDER_MEMORY, _WALK_MEMORY = 5 / 8, 2 / 8
"""Shares of the memory cap. The local search's extension has the rest."""


@dataclass(eq=False)
class _Atom:
    nodes: np.ndarray
    """It starts with the clique that it shares with the atoms before it."""
    shared: int
    graph: Graph
    lower: Width
    rung: int = 0
    """The size of the greedy minor that is tried next."""

    def tree_in(self, whole: EliminationTree) -> EliminationTree:
        return eliminate(self.graph, np.argsort(whole.ranks[self.nodes]))


class Prover:
    def __init__(self, solution: Solution, rng: np.random.Generator, strip_fill: bool = True) -> None:
        """`strip_fill` shows every clique separator. A small graph's annealed order has little fill to strip."""
        self._solution, self._rng, self._strip_fill = solution, rng, strip_fill
        self._atoms: list[_Atom] = []
        self._work = self._prove()
        self.finished = False
        """Whether there is nothing more that it can do."""

    def run(self, budget: Budget) -> None:
        while not (self.finished or self._solution.proved or budget.exhausted()):
            steps = next(self._work, None)
            self.finished = steps is None
            budget.charge(steps or 0)
            budget.report(self._solution.status())

    def _prove(self) -> Iterator[int]:
        """Yields the steps taken since it last yielded."""
        solution, graph = self._solution, self._solution.problem.graph
        if self._strip_fill and costs.minimal_triangulation(graph) < _MAX_SPLIT_STEPS:
            solution.offer(minimal_triangulation(graph, solution.order)[0])
            yield costs.minimal_triangulation(graph)
        yield from self._split(solution.tree)
        solution.raise_bound(joint_width(atom.lower for atom in self._atoms))
        # Large atoms first: one of them sets d, and the rest then need only be brought down to it.
        largest_first = sorted(self._atoms, key=lambda atom: -atom.graph.n)
        for atom in largest_first:
            yield from self._prove_d(atom, needed_for_k=False)
        for atom in largest_first:
            yield from self._prove_d(atom, needed_for_k=True)
            yield from self._prove_k(atom)

    def _split(self, tree: EliminationTree) -> Iterator[int]:
        graph = tree.graph
        if graph.n > MAX_MINOR_NODES:
            groups = [(np.zeros(0, np.int64), nodes) for nodes in _grouped(graph.components(), tree.order)]
        else:
            parents = rotating_tree(tree).parents
            own_nodes = _grouped(_atom_numbers(tree, parents), tree.order)
            members = np.unpackbits(parents[[own[0] for own in own_nodes]].view(np.uint8), axis=1, bitorder="little")
            groups = list(zip(map(np.flatnonzero, members), own_nodes, strict=True))
        for clique, own in groups:
            nodes = np.concatenate([clique, own])
            self._atoms.append(_Atom(nodes, len(clique), graph.subgraph(nodes), Width(len(clique), 1)))
            yield costs.atom(len(nodes)) + self._atoms[-1].graph.edge_count

    def _upper(self, atom: _Atom) -> Width:
        return width_of(atom.tree_in(self._solution.tree).sizes)

    def _raise(self, atom: _Atom, lower: Width) -> None:
        if lower > atom.lower:
            atom.lower = lower
            self._solution.raise_bound(joint_width(other.lower for other in self._atoms))

    def _width_to_try(self, atom: _Atom, needed_for_k: bool) -> int | None:
        """The least width that is open in the atom and matters to the whole."""
        whole = max(self._solution.lower.d, self._solution.problem.settled.d)
        d = max(atom.lower.d, whole - needed_for_k)
        return d if d < self._upper(atom).d else None

    def _prove_d(self, atom: _Atom, needed_for_k: bool) -> Iterator[int]:
        if self._width_to_try(atom, needed_for_k) is None:
            return
        contraction = contract(atom.graph, self._rng)
        self._raise(atom, Width(contraction.bound, 1))
        yield costs.contraction(contraction.graph.n) + costs.scoring(atom.graph)
        cost = 2 * costs.minimal_triangulation(contraction.graph)
        if cost < _MAX_SPLIT_STEPS:
            for bound in improved_bounds(contraction.graph, atom.lower.d, self._rng):
                self._raise(atom, Width(bound, 1))
                yield cost
        atom.rung, walk = 2 * atom.lower.d + 8, None
        while (d := self._width_to_try(atom, needed_for_k)) is not None:
            ladder, lead = self._climb(atom, contraction, d), _LADDER_HEAD_START
            while self._width_to_try(atom, needed_for_k) == d:
                if lead > 0 or not _worth_walking(atom.graph, d):
                    steps = next(ladder, None)
                    if steps is None:
                        if self._width_to_try(atom, needed_for_k) == d:
                            return
                        break
                    lead -= _WALK_PER_LADDER_STEP * steps
                else:
                    walk = walk or self._start_walk(atom, contraction)
                    status, steps = walk.advance(d)
                    lead += steps
                    if status == Status.REFUTED:
                        self._raise(atom, Width(d + 1, 1))
                    elif status == Status.FOUND and walk.graph is atom.graph:
                        self._adopt(atom, walk.order())
                    elif status != Status.RUNNING:
                        lead = sys.maxsize
                yield steps

    def _start_walk(self, atom: _Atom, contraction: Contraction) -> MinorWalk:
        if atom.graph.n <= _MAX_WALKED_NODES:
            start = atom.tree_in(self._solution.tree)
        else:
            minor = _largest_component(contraction.minor(_MAX_WALKED_NODES))
            start = eliminate(minor, greedy_order(minor, FILL, 0, self._rng, Budget()))
        return MinorWalk(start, self._solution.problem.memory_mb * _WALK_MEMORY, self._rng)

    def _climb(self, atom: _Atom, contraction: Contraction, d: int) -> Iterator[int]:
        """Try width d on ever larger greedy minors, until it is refuted, found in the atom, or out of reach."""
        while True:
            size = contraction.graph.n if _MINOR_GROWTH * atom.rung > contraction.graph.n else atom.rung
            is_whole = size == atom.graph.n
            minor = atom.graph if is_whole else _largest_component(contraction.minor(size))
            search = BlockSearch(minor, d, 0, self._solution.problem.memory_mb * _LADDER_MEMORY)
            status = yield from self._finish(search)
            if status != Status.FOUND or size == contraction.graph.n:
                break
            atom.rung = int(_MINOR_GROWTH * size)
        if status == Status.REFUTED:
            self._raise(atom, Width(d + 1, 1))
        elif status == Status.FOUND and is_whole:
            self._adopt(atom, search.order())

    def _prove_k(self, atom: _Atom) -> Iterator[int]:
        upper = self._upper(atom)
        matters = upper.d >= max(self._solution.width.d, self._solution.problem.settled.d)
        if matters and atom.lower.d == upper.d and atom.lower < upper and atom.graph.n <= MAX_MINOR_NODES:
            search = BlockSearch(atom.graph, upper.d, upper.K, self._solution.problem.memory_mb)
            status = yield from self._finish(search, atom)
            if status == Status.REFUTED:
                self._raise(atom, upper)
            elif status == Status.FOUND:
                self._adopt(atom, search.order())

    def _finish(self, search: BlockSearch, counted: _Atom | None = None) -> Generator[int, None, Status]:
        """Run a search to its end. One that counts K raises the bound of the atom `counted` as it goes."""
        status = Status.RUNNING
        yield costs.BLOCK_SEARCH
        while status == Status.RUNNING:
            status, steps = search.advance(_STEPS_PER_TURN)
            if counted:
                self._raise(counted, Width(counted.lower.d, search.k_bound))
            yield steps
        note = f"the exact search reached its memory cap of {self._solution.problem.memory_mb:,} MB (--memory)"
        if status == Status.OUT_OF_MEMORY and note not in self._solution.notes:
            self._solution.notes.append(note)
        return status

    def _adopt(self, improved: _Atom, order: np.ndarray) -> None:
        pieces = []
        for atom in self._atoms:
            tree = eliminate(atom.graph, order) if atom is improved else atom.tree_in(self._solution.tree)
            pieces.append(atom.nodes[tree.rerooted(np.arange(atom.shared))[atom.shared :]])
        self._solution.offer(np.concatenate(pieces))


def _worth_walking(graph: Graph, d: int) -> bool:
    """Whether there is room for a minor that is much smaller than the graph, and still wider than d."""
    return min(graph.n, _MAX_WALKED_NODES) > 2 * d + 20


def _atom_numbers(tree: EliminationTree, parent_sets: np.ndarray) -> np.ndarray:
    """A node starts an atom where its parents are a clique that separates it from another node."""
    graph, up, sizes = tree.graph, tree.up.tolist(), tree.sizes.tolist()
    adjacent, parents = (
        [int.from_bytes(row, "little") for row in map(bytes, rows)] for rows in (graph.bit_rows, parent_sets)
    )
    numbers = tree.ranks.tolist()
    for node in tree.order.tolist():
        above = up[node]
        if above >= 0 and not (sizes[node] <= sizes[above] and _is_clique(parents[node], adjacent)):
            numbers[node] = numbers[above]
    return np.array(numbers)


def _is_clique(nodes: int, adjacent: list[int]) -> bool:
    while nodes:
        last = nodes.bit_length() - 1
        nodes ^= 1 << last
        if nodes & ~adjacent[last]:
            return False
    return True


def _grouped(numbers: np.ndarray, order: np.ndarray) -> list[np.ndarray]:
    """The nodes of each number, in sampling order."""
    nodes = order[np.argsort(numbers[order], kind="stable")]
    return np.split(nodes, np.flatnonzero(np.diff(numbers[nodes])) + 1)


def _largest_component(graph: Graph) -> Graph:
    component = graph.components()
    return graph.subgraph(np.flatnonzero(component == np.bincount(component).argmax()))
