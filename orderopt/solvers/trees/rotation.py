"""Simulated annealing over rotations of an elimination tree, on bit sets.

Rotating a node above its tree parent changes two parent sets and one size: the node takes over the
parent's set, and the parent keeps only what it and its new children touch.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.ordering.elimination import EliminationTree, path_sums
from orderopt.support import bits
from orderopt.support.compiling import helper, kernel

_ROUNDING = 1e-9
"""A fall in energy smaller than this may be the rounding of a long sum."""
_HOPELESS_RISE = 20
"""In temperatures. Such a rise is accepted twice in 10⁹ tries, so it is refused without drawing a number."""
CHILDREN_PER_STEP = 8
"""A hub's thousands of children are charged too, so that they cannot stall the caller's clock. A rough estimate."""


class RotatingTree(NamedTuple):
    """An elimination tree that can rotate. Node n stands above the roots, and −1 ends a list."""

    adjacency: np.ndarray
    parents: np.ndarray
    sizes: np.ndarray
    up: np.ndarray
    first_child: np.ndarray
    next_sibling: np.ndarray
    previous_sibling: np.ndarray
    proposal: np.ndarray
    """The set that `propose_set` worked out last."""


class Record(NamedTuple):
    """The best tree that annealing has passed through."""

    up: np.ndarray
    surplus: np.ndarray
    """The current tree's histogram of sizes, less the best tree's."""
    top: np.ndarray
    """One entry: no size above it has a surplus."""
    excess: np.ndarray
    """One entry: the current tree's energy, less the best tree's."""


def rotating_tree(start: EliminationTree) -> RotatingTree:
    n = start.graph.n
    tree = RotatingTree(
        adjacency=start.graph.bit_rows,
        parents=bits.empty_sets(n, n),
        sizes=start.sizes.copy(),
        up=np.where(start.up < 0, n, start.up),
        first_child=np.full(n + 1, -1),
        next_sibling=np.full(n + 1, -1),
        previous_sibling=np.full(n + 1, -1),
        proposal=bits.empty_set(n),
    )
    _fill(tree, start.order, bits.empty_set(n))
    return tree


def new_record(tree: RotatingTree) -> Record:
    surplus = np.zeros(len(tree.up) + 1, np.int64)
    return Record(up=tree.up.copy(), surplus=surplus, top=np.zeros(1, np.int64), excess=np.zeros(1))


def order_of(up: np.ndarray) -> np.ndarray:
    """A sampling order with the tree `up`: the nodes by depth."""
    return np.argsort(path_sums(up, np.ones(len(up), np.int64)), kind="stable")


@helper
def _attach(tree: RotatingTree, node: int, above: int) -> None:
    sibling = tree.first_child[above]
    tree.up[node] = above
    tree.first_child[above] = node
    tree.next_sibling[node] = sibling
    tree.previous_sibling[node] = -1
    if sibling >= 0:
        tree.previous_sibling[sibling] = node


@helper
def _move(tree: RotatingTree, node: int, above: int) -> None:
    before, after = tree.previous_sibling[node], tree.next_sibling[node]
    if before >= 0:
        tree.next_sibling[before] = after
    else:
        tree.first_child[tree.up[node]] = after
    if after >= 0:
        tree.previous_sibling[after] = before
    _attach(tree, node, above)


@kernel
def _fill(tree: RotatingTree, order: np.ndarray, eliminated: np.ndarray) -> None:
    """Work out the parent sets and the lists of children, from the leaves up."""
    for position in range(len(order) - 1, -1, -1):
        node = order[position]
        bits.add(eliminated, node)
        own = tree.parents[node]
        for word in range(len(own)):
            own[word] = (own[word] | tree.adjacency[node, word]) & ~eliminated[word]
        _attach(tree, node, tree.up[node])
        if tree.up[node] < len(order):
            bits.unite(tree.parents[tree.up[node]], own)


@helper
def propose_set(tree: RotatingTree, node: int) -> tuple[int, int]:
    """Work out the parent set that the node above `node` would have after their rotation.

    Returns its size, and the number of children that were looked at.
    """
    above = tree.up[node]
    proposal = tree.proposal
    children = 0
    for word in range(len(proposal)):
        proposal[word] = tree.adjacency[above, word] & tree.parents[above, word]
    child = tree.first_child[above]
    while child >= 0:
        if child != node:
            bits.unite(proposal, tree.parents[child])
        child = tree.next_sibling[child]
        children += 1
    child = tree.first_child[node]
    while child >= 0:
        if bits.has(tree.parents[child], above):
            bits.unite(proposal, tree.parents[child])
        child = tree.next_sibling[child]
        children += 1
    bits.add(proposal, node)
    bits.discard(proposal, above)
    return bits.size_of(proposal), children


@helper
def apply_rotation(tree: RotatingTree, node: int, size: int) -> None:
    """Carry out the rotation that `propose_set` has just worked out, and found this `size` for."""
    above = tree.up[node]
    child = tree.first_child[node]
    while child >= 0:
        following = tree.next_sibling[child]
        if bits.has(tree.parents[child], above):
            _move(tree, child, above)
        child = following
    _move(tree, node, tree.up[above])
    _move(tree, above, node)
    for word in range(len(tree.proposal)):
        tree.parents[node, word] = tree.parents[above, word]
        tree.parents[above, word] = tree.proposal[word]
    tree.sizes[node] = tree.sizes[above]
    tree.sizes[above] = size


@helper
def random_child(tree: RotatingTree, node: int, random: np.ndarray) -> int:
    """Each is equally likely. A leaf gives −1."""
    chosen = child = tree.first_child[node]
    seen = 0
    while child >= 0:
        seen += 1
        if seen > 1 and bits.random_below(random, seen) == 0:
            chosen = child
        child = tree.next_sibling[child]
    return chosen


@helper
def is_refused(rise: float, temperature: float, random: np.ndarray) -> bool:
    """Metropolis's rule."""
    return rise > 0 and (rise > _HOPELESS_RISE * temperature or bits.random_unit(random) > np.exp(-rise / temperature))


@helper
def _beats_record(record: Record, by_energy: bool) -> bool:
    if by_energy:
        return record.excess[0] < -_ROUNDING
    while record.top[0] > 0 and record.surplus[record.top[0]] == 0:
        record.top[0] -= 1
    return record.surplus[record.top[0]] < 0


@helper
def _set_record(tree: RotatingTree, record: Record) -> None:
    for node in range(len(tree.up)):
        record.up[node] = tree.up[node]
        record.surplus[node] = 0
    record.excess[0] = 0.0


@kernel
def anneal(
    tree: RotatingTree,
    record: Record,
    energy: np.ndarray,
    by_energy: bool,
    temperature: float,
    steps: int,
    random: np.ndarray,
) -> None:
    """Make `steps` Metropolis proposals on the sum of `energy[size]`, and keep the record up to date.

    The record is the least energy if `by_energy`, and otherwise the best histogram.
    """
    n = len(tree.up)
    while steps > 0:
        steps -= 1
        node = bits.random_below(random, n)
        above = tree.up[node]
        if above == n:
            continue
        old = tree.sizes[node]
        new, children = propose_set(tree, node)
        steps -= children // CHILDREN_PER_STEP
        rise = energy[new] - energy[old]
        if is_refused(rise, temperature, random):
            continue
        apply_rotation(tree, node, new)
        if new != old:
            record.surplus[old] -= 1
            record.surplus[new] += 1
            record.top[0] = max(record.top[0], old, new)
            record.excess[0] += rise
            if new < old and _beats_record(record, by_energy):
                _set_record(tree, record)
