"""Raises the lower bound on (d, K) until it meets the best order, a little at a time.

The graph is split at clique separators into atoms, whose (d, K) add up. In each atom, every width
is first tried on small minors, where a refutation is far cheaper, and last on the atom itself.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.criterion import Width, joint_width, width_of
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.budget import Budget
from orderopt.solvers.local.triangulation import minimal_cost, minimal_triangulation
from orderopt.solvers.problem import Solution
from orderopt.solvers.proof.blocks import BlockSearch, Status
from orderopt.solvers.proof.contraction import MAX_MINOR_NODES, contract, improved_bounds

_STEPS_PER_TURN = 200_000
_MINOR_GROWTH = 1.6
_MAX_SPLIT_STEPS = 2_000_000


@dataclass(eq=False)
class _Atom:
    nodes: np.ndarray
    """It starts with the clique that it shares with the atoms before it."""
    shared: int
    graph: Graph
    lower: Width

    def tree_in(self, whole: EliminationTree) -> EliminationTree:
        return eliminate(self.graph, np.argsort(whole.ranks[self.nodes]))


class Prover:
    def __init__(self, solution: Solution, rng: np.random.Generator) -> None:
        self._solution, self._rng = solution, rng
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
        if minimal_cost(graph) < _MAX_SPLIT_STEPS:
            solution.offer(minimal_triangulation(graph, solution.order)[0])
            yield minimal_cost(graph)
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
            groups = [(tree.parents[nodes[0]], nodes) for nodes in _grouped(_atom_numbers(tree), tree.order)]
        for clique, own in groups:
            nodes = np.concatenate([clique, own])
            self._atoms.append(_Atom(nodes, len(clique), graph.subgraph(nodes), Width(len(clique), 1)))
            yield 5_000 + 100 * len(nodes)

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
        cost = 2 * minimal_cost(contraction.graph)
        if cost < _MAX_SPLIT_STEPS:
            for bound in improved_bounds(contraction.graph, atom.lower.d, self._rng):
                self._raise(atom, Width(bound, 1))
                yield cost
        size = 2 * atom.lower.d + 8
        while (d := self._width_to_try(atom, needed_for_k)) is not None:
            size = contraction.graph.n if _MINOR_GROWTH * size > contraction.graph.n else size
            is_whole = size == atom.graph.n
            minor = atom.graph if is_whole else _largest_component(contraction.minor(size))
            search = BlockSearch(minor, d, 0, self._solution.problem.memory_mb)
            status = yield from self._finish(search)
            if status == Status.REFUTED:
                self._raise(atom, Width(d + 1, 1))
            elif status == Status.FOUND and is_whole:
                self._adopt(atom, search.order())
            elif status == Status.FOUND and size < contraction.graph.n:
                size = int(_MINOR_GROWTH * size)
            else:
                return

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
        yield 100_000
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


def _atom_numbers(tree: EliminationTree) -> np.ndarray:
    """A node starts an atom where its parents are a clique that separates it from another node."""
    graph = tree.graph
    closed = [int.from_bytes(row.tobytes(), "little") | 1 << node for node, row in enumerate(graph.bit_rows)]
    numbers = tree.ranks.copy()
    for node in tree.order.tolist():
        above = tree.up[node]
        if above < 0:
            continue
        parents = tree.parents[node].tolist() if tree.sizes[node] <= tree.sizes[above] else None
        mask = sum(1 << parent for parent in parents or ())
        if parents is None or any(mask & ~closed[parent] for parent in parents):
            numbers[node] = numbers[above]
    return numbers


def _grouped(numbers: np.ndarray, order: np.ndarray) -> list[np.ndarray]:
    """The nodes of each number, in sampling order."""
    nodes = order[np.argsort(numbers[order], kind="stable")]
    return np.split(nodes, np.flatnonzero(np.diff(numbers[nodes])) + 1)


def _largest_component(graph: Graph) -> Graph:
    component = graph.components()
    return graph.subgraph(np.flatnonzero(component == np.bincount(component).argmax()))
