"""Annealing a tree of any size. A large one is cut into pieces, each a small network with short bit sets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orderopt.solvers.trees.networks.annealing import TreeAnnealer, TreeCooling
from orderopt.solvers.trees.networks.listing import depth_first
from orderopt.solvers.trees.networks.network import Contraction, ContractionTree, Pair, TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored
from orderopt.solvers.trees.networks.slicing import SlicingAnnealer, Squeeze
from orderopt.support.budget import Budget

# The constants here are judgements, not tuned.
_MAX_WHOLE_TENSORS = 2000
"""Past this, most of a move's time would go to empty words."""
_PIECE_TENSORS = (200, 400)
"""The size of a piece is drawn from this range, so that each run cuts elsewhere."""
_SHARE_BY_FLOPS = 0.7
"""This share of the steps follows the pieces' flops, and the rest their number of tensors."""
STEPS_PER_CONTRACTION = 60
"""What a pass over a tree in Python is charged for each contraction."""


class _Piece(NamedTuple):
    """A connected part of a tree."""

    tensors: list[int]
    """The nodes right below it."""
    nodes: list[int]
    """Its own, with children before parents."""
    flops: int


def annealed(
    network: TensorNetwork,
    tree: ContractionTree,
    cooling: TreeCooling,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
    max_size: int | None = None,
) -> ContractionTree:
    """The best tree met while cooling, which is never worse than `tree`."""
    if budget.expired():
        return tree
    if network.n <= _MAX_WHOLE_TENSORS:
        pairs = _annealed_pairs(network, tree.pairs, cooling, steps, rng, budget, max_size)
    else:
        legs = dict(enumerate(network.tensors))
        children = list(tree.pairs)
        pieces = list(_cut(network, tree, int(rng.integers(*_PIECE_TENSORS)), legs, budget))
        budget.charge(2 * STEPS_PER_CONTRACTION * network.n)
        for piece in sorted(pieces, key=lambda piece: -piece.flops):
            if budget.expired():
                break
            share = _SHARE_BY_FLOPS * (piece.flops / tree.flops) + (1 - _SHARE_BY_FLOPS) * len(piece.nodes) / network.n
            part = TensorNetwork.of(
                [legs[node] for node in piece.tensors], legs[piece.nodes[-1]], network.sizes.__getitem__
            )
            whole = piece.tensors + piece.nodes
            local = {node: number for number, node in enumerate(whole)}
            before = [(local[left], local[right]) for left, right in (children[v - network.n] for v in piece.nodes)]
            after = _annealed_pairs(part, before, cooling, share * steps, rng, budget, max_size)
            for node, (left, right) in zip(piece.nodes, after, strict=True):
                children[node - network.n] = whole[left], whole[right]
        if children == tree.pairs:
            return tree
        pairs = depth_first(children)
    budget.charge(STEPS_PER_CONTRACTION * network.n)
    return min(scored(network, pairs), tree, key=lambda each: each.rank(max_size))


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
    if network.n == 1:
        pairs, sliced = [], sorted(network.output, key=network.sizes.__getitem__)
        while sliced and network.size_of(network.output) <= max_size * network.size_of(sliced[1:]):
            del sliced[0]
    else:
        annealer = SlicingAnnealer(network, tree, rng, max_size)
        annealer.run(squeeze, steps, budget)
        pairs, sliced = annealer.best_pairs(), annealer.best_sliced()
    budget.charge(STEPS_PER_CONTRACTION * network.n)
    return min(scored(network, pairs, tuple(sliced)), tree, key=lambda each: each.rank(max_size))


def _annealed_pairs(
    network: TensorNetwork,
    pairs: list[Pair],
    cooling: TreeCooling,
    steps: float,
    rng: np.random.Generator,
    budget: Budget,
    max_size: int | None,
) -> list[Pair]:
    annealer = TreeAnnealer(network, pairs, rng, max_size)
    annealer.cool(cooling, steps, budget)
    return annealer.best_pairs()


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
