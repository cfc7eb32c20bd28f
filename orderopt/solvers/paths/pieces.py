"""Annealing a tree of any size. A large one is cut into pieces, each a small network with short bit sets."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from orderopt.solvers.trees.networks.annealing import TreeAnnealer, TreeCooling
from orderopt.solvers.trees.networks.listing import depth_first
from orderopt.solvers.trees.networks.network import Contraction, ContractionTree, Pair, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored, step_sizes
from orderopt.solvers.trees.networks.slicing import SlicingAnnealer, Squeeze
from orderopt.support.budget import Budget

# The constants here are judgements, not tuned.
_MAX_WHOLE_TENSORS = 2000
"""Past this, most of a move's time would go to empty words."""
_PIECE_TENSORS = (200, 400)
"""The size of a piece is drawn from this range, so that each run cuts elsewhere."""
_SLICED_PIECE_TENSORS = (800, 1200)
"""A piece slices with no regard for the others, so it is better large."""
_SHARE_BY_FLOPS = 0.7
"""This share of the steps follows the pieces' flops, and the rest their number of tensors."""
STEPS_PER_CONTRACTION = 60
"""What a pass over a tree in Python is charged for each contraction."""
_HOPELESS_INDICES = 200
"""Nobody can contract a tree with so many sliced. Past the deadline, it is made to fit by slicing all the others."""
_GENTLE = TreeCooling(hot=0.15, cold=0.0)
_ENTRY_WEIGHTS = 2, 8, 64

_FLOPS_PER_ENTRY = 64
"""Writing an entry takes as long as this many flops: a fit to 15 contractions of circuits in NumPy gave 53."""


class _Piece(NamedTuple):
    """A connected part of a tree."""

    tensors: list[int]
    """The nodes right below it."""
    nodes: list[int]
    """Its own, with children before parents."""
    flops: int


_Rework = Callable[[TensorNetwork, list[Pair], Sequence[int], float], TreeAnnealer]
"""Anneals a network from its pairs and its sliced indices, with that share of the steps."""


def annealed(
    network: TensorNetwork,
    tree: ContractionTree,
    cooling: TreeCooling,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
    max_size: int | None = None,
    flops_per_entry: int = 1,
) -> ContractionTree:
    """The best tree met while cooling, with the same sliced indices.

    It is never worse than `tree`, unless the entries that it writes are counted too, by `flops_per_entry` above 1.
    """

    def cool(part: TensorNetwork, pairs: list[Pair], sliced: Sequence[int], share: float) -> TreeAnnealer:
        annealer = TreeAnnealer(part, pairs, rng, max_size, sliced, math.log2(flops_per_entry))
        annealer.cool(cooling, share * steps, budget)
        return annealer

    if budget.expired():
        return tree
    found = _reworked(network, tree, cool, _PIECE_TENSORS, rng, budget)
    return found if flops_per_entry > 1 else min(found, tree, key=lambda each: each.rank(max_size))


def lighter(
    network: TensorNetwork,
    tree: ContractionTree,
    most_flops: int,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
) -> ContractionTree:
    """The quickest tree found within `most_flops`, where writing an entry takes time too. It is no wider."""

    def duration(each: ContractionTree) -> int:
        sizes = step_sizes(network, each.pairs, each.sliced)
        return sum(flops + _FLOPS_PER_ENTRY * made for _, _, made, flops in sizes)

    # Each weight gives up more flops than the last.
    for turn, weight in enumerate(_ENTRY_WEIGHTS):
        part = budget.part(1 / (len(_ENTRY_WEIGHTS) - turn))
        found = annealed(network, tree, _GENTLE, steps / len(_ENTRY_WEIGHTS), rng, part, tree.largest, weight)
        if found is not tree and found.flops <= most_flops and found.largest <= tree.largest:
            tree = min(tree, found, key=duration)
    return tree


def sliced_tree(
    network: TensorNetwork,
    tree: ContractionTree,
    squeeze: Squeeze,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
    max_size: int,
) -> ContractionTree:
    """A tree that keeps within `max_size`, however little time is left. To go on with a run, pass its result."""

    def run(part: TensorNetwork, pairs: list[Pair], sliced: Sequence[int], share: float) -> TreeAnnealer:
        annealer = SlicingAnnealer(part, pairs, rng, max_size, sliced)
        annealer.run(squeeze, share * steps, budget)
        if budget.expired() and len(annealer.best_sliced()) > _HOPELESS_INDICES:
            cutting.deadline = budget.deadline
        return annealer

    if network.n == 1:
        kept = sorted(network.output, key=network.sizes.__getitem__)
        while network.size_of(kept) > max_size:
            kept.pop()
        return scored(network, [], set(network.output).difference(kept))
    # A tree that does not fit needs all its pieces done, even after the deadline, unless it is hopeless.
    is_hopeless = tree.largest >> _HOPELESS_INDICES > max_size
    cutting = Budget(parent=budget) if tree.excess(max_size) and not is_hopeless else budget
    found = _reworked(network, tree, run, _SLICED_PIECE_TENSORS, rng, cutting)
    if found.excess(max_size):
        found = scored(network, found.pairs, range(len(network.sizes)))
    return min(found, tree, key=lambda each: each.rank(max_size))


def _reworked(
    network: TensorNetwork,
    tree: ContractionTree,
    rework: _Rework,
    piece_tensors: tuple[int, int],
    rng: np.random.Generator,
    budget: Budget,
) -> ContractionTree:
    """All at once, or piece by piece with the dearest first."""
    n = network.n
    budget.charge(STEPS_PER_CONTRACTION * n)
    if n <= _MAX_WHOLE_TENSORS:
        annealer = rework(network, tree.pairs, tree.sliced, 1.0)
        return scored(network, annealer.best_pairs(), annealer.best_sliced())
    if budget.expired():
        return tree
    legs, children, sliced = dict(enumerate(network.tensors)), list(tree.pairs), set(tree.sliced)
    pieces = list(_cut(network, tree, int(rng.integers(*piece_tensors)), legs, budget))
    budget.charge(2 * STEPS_PER_CONTRACTION * n)
    flops = sum(piece.flops for piece in pieces)
    for piece in sorted(pieces, key=lambda piece: -piece.flops):
        if budget.expired():
            break
        share = _SHARE_BY_FLOPS * (piece.flops / flops) + (1 - _SHARE_BY_FLOPS) * len(piece.nodes) / n
        # A sliced index that another piece holds too must stay sliced, so this one does not see it.
        top = piece.nodes[-1]
        fixed = sliced.intersection(chain(legs[top], *(legs[node] for node in piece.tensors if node >= n)))
        *inputs, output = ([index for index in legs[node] if index not in fixed] for node in [*piece.tensors, top])
        part = TensorNetwork.of(inputs, output, network.sizes.__getitem__)
        indices = cast("list[int]", part.labels)
        whole = piece.tensors + piece.nodes
        local = {node: number for number, node in enumerate(whole)}
        before = [(local[left], local[right]) for left, right in (children[node - n] for node in piece.nodes)]
        annealer = rework(part, before, [own for own, index in enumerate(indices) if index in sliced], share)
        sliced = sliced.difference(indices).union(indices[own] for own in annealer.best_sliced())
        for node, (left, right) in zip(piece.nodes, annealer.best_pairs(), strict=True):
            children[node - n] = whole[left], whole[right]
    if children == tree.pairs and sliced == set(tree.sliced):
        return tree
    return scored(network, depth_first(children), sliced)


def _cut(
    network: TensorNetwork, tree: ContractionTree, size: int, legs: dict[int, tuple[int, ...]], budget: Budget
) -> Iterator[_Piece]:
    """Pieces with fewer than twice `size` tensors, from the bottom up. The top node of each is added to `legs`."""
    contraction = Contraction(network)
    growing: dict[int, _Piece] = {}
    for left, right in tree.pairs:
        before = contraction.flops
        node = contraction.contract(left, right)
        piece, other = (growing.pop(child, _Piece([child], [], 0)) for child in (left, right))
        if len(piece.nodes) < len(other.nodes):
            piece, other = other, piece
        piece.tensors.extend(other.tensors)
        piece.nodes.extend([*other.nodes, node])
        piece = _Piece(piece.tensors, piece.nodes, piece.flops + other.flops + contraction.flops - before)
        if len(piece.tensors) < size and len(contraction.legs) > 1:
            growing[node] = piece
            continue
        legs[node] = tuple(contraction.legs[node])
        yield piece
        if budget.expired():
            return
