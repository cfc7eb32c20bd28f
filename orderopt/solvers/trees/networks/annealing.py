"""Annealing on a binary contraction tree.

A move turns ((a, b), c) into ((a, c), b), which changes two contractions and one intermediate. It is judged by the
ratio of those two contractions' flops, new over old, so the cheap parts of a tree keep their shape too.

Sizes and flops are held as their log₂, and each node's indices as a bit set. A sliced index stays in the sets, and is
masked when they are weighed.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.solvers.trees.networks.listing import depth_first
from orderopt.solvers.trees.networks.network import Pair, TensorNetwork
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

_OWN_WORD_INDICES = 8
"""A size that this many indices share starts a new word, which one popcount weighs. Not tuned."""
_STAGES = 50
_LONGEST_STAGE = 400_000
"""A stage is one call at one temperature. Not tuned: the cooling is smooth, and a call takes at most 20 ms."""
_STEPS_PER_NODE = 0.06
_STEPS_PER_MOVE = 1.1
_STEPS_PER_WORD, _STEPS_PER_COUNTED_WORD = 0.05, 0.025
"""What a sweep is charged, from timings on generated networks of 60 to 6,000 tensors. One size is quicker."""
_CHEAP_POWER = 0.5
_CHEAP_NODE_PERIOD = 4
"""A contraction below the square root of the dearest is tried in every fourth sweep only. On generated circuits and
random networks that took 0.55 of the time, for flops that were about the same."""
_EXCESS_PENALTY = 1.0
"""Doubling an intermediate that is over the limit counts like doubling the flops, or more in a hot run."""
_NEGLIGIBLE_BITS = 32
"""A contraction this far below the dearest is left out of the total, which saves most of the exponentials."""
_ROUNDING = 1e-9
"""Far more than the error in a sum of logarithms, and far less than any gain that matters."""


@dataclass(frozen=True)
class TreeCooling:
    hot: float
    cold: float
    """The temperatures, in log₂ of a ratio of flops."""
    margin: float = 0.0
    """The penalty starts this many bits below the limit, and is milder for it. That leads a tree off a plateau."""


class Weights(NamedTuple):
    """The log₂ sizes of the indices, as they are laid out in bit sets."""

    of_bit: np.ndarray
    of_word: np.ndarray
    """The one weight of all the bits of a word, or 0 if they differ."""
    of_all: float
    """The same for all the words."""
    unsliced: np.ndarray
    """The bit set of the indices that count."""
    slices: np.ndarray
    """One number: the weight of the others."""
    traffic: float
    """If it is above 0, each entry of a contraction's result counts as this many more of its flops, in log₂."""


class Tree(NamedTuple):
    children: np.ndarray
    """(n − 1, 2) for the nodes n and up. The root is the last, and stays so."""
    legs: np.ndarray
    """A bit set for each node."""
    flops: np.ndarray
    entries: np.ndarray
    """Those of the contraction that makes each node, and of its result."""


class _Record(NamedTuple):
    children: np.ndarray
    unsliced: np.ndarray
    costs: np.ndarray
    """The sum of the intermediates' excesses over the limit, and the flops of all slices."""


class Goal(NamedTuple):
    limit: float
    """On an intermediate of a tree that is recorded."""
    soft_limit: float
    penalty: float
    """What a move pays for each bit by which an intermediate is over the soft limit."""


class TreeAnnealer:
    """A tree that is being changed, and the best that it has been. Memory grows as tensors times indices."""

    def __init__(
        self,
        network: TensorNetwork,
        pairs: list[Pair],
        rng: np.random.Generator,
        max_size: int | None = None,
        sliced: Sequence[int] = (),
        traffic: float = 0.0,
    ) -> None:
        self._places, self._weights = _layout(network.sizes, sliced, traffic)
        n, words = network.n, len(self._weights.of_word)
        legs = np.zeros((2 * n - 1, words), np.uint64)
        tensors, indices = network.incidences
        _add_bits(legs, tensors, self._places[indices])
        _add_bits(legs, np.full(len(network.output), 2 * n - 2), self._places[network.output])
        children = np.array(pairs, np.int64).reshape(-1, 2)
        self._tree = Tree(children, legs, flops=np.zeros(2 * n - 1), entries=np.zeros(2 * n - 1))
        _fill(self._tree)
        weigh(self._tree, self._weights)
        self._record = _Record(children.copy(), self._weights.unsliced.copy(), costs=np.full(2, np.inf))
        limit = _log_limit(network, max_size)
        self._goal = Goal(limit, limit, _EXCESS_PENALTY)
        self._random = bits.random_state(rng)
        steps_per_word = _STEPS_PER_COUNTED_WORD if self._weights.of_all else _STEPS_PER_WORD
        self._move_steps = _STEPS_PER_MOVE + words * steps_per_word
        self._swept = 0
        self._sweep(0.0, 0, Budget())

    def best_pairs(self) -> list[Pair]:
        """Never worse than the start, but for rounding."""
        return depth_first(self._record.children.tolist())

    def best_sliced(self) -> list[int]:
        unsliced = bits.unpacked(self._record.unsliced[None], len(self._weights.of_bit))[0]
        return np.flatnonzero(unsliced[self._places] == 0).tolist()

    def cool(self, cooling: TreeCooling, steps: float, budget: Budget) -> None:
        """It cools sooner than `steps` ask if the budget's time would run out."""
        sweeps = math.ceil(min(steps / _STAGES, _LONGEST_STAGE) / max(len(self._tree.children) * self._move_steps, 1))
        limit, penalty = self._goal.limit, _EXCESS_PENALTY * max(1, 2 * cooling.hot) / (1 + cooling.margin / 4)
        self._goal = Goal(limit, limit - cooling.margin, penalty)
        for progress in progress_of(budget, steps):
            self._sweep(cooling.hot + (cooling.cold - cooling.hot) * progress, sweeps, budget)

    def _sweep(self, temperature: float, sweeps: int, budget: Budget) -> None:
        moves = _anneal(
            self._tree, self._record, self._weights, self._goal, float(temperature), self._swept, sweeps, self._random
        )
        self._swept += sweeps
        budget.charge(1 + moves * self._move_steps + sweeps * len(self._tree.children) * _STEPS_PER_NODE)


def progress_of(budget: Budget, steps: float, share: float = 1.0) -> Iterator[float]:
    """From 0 to 1, again and again, until `steps` more are spent or that share of the time is gone."""
    start, seconds = budget.spent, budget.seconds_left()
    while budget.spent - start < steps and not budget.expired():
        by_time = (1 - budget.seconds_left() / seconds) / share if budget.timed else 0
        if by_time >= 1:
            return
        yield max((budget.spent - start) / steps, by_time)


def _layout(sizes: list[int], sliced: Sequence[int], traffic: float) -> tuple[np.ndarray, Weights]:
    """The bit of each index, and their weights. Indices of rare sizes share words."""
    counts = Counter(sizes)
    next_place, end = {}, 0
    for size, count in sorted(counts.items(), key=lambda item: item[1]):
        next_place[size] = 64 * bits.word_count(end) if count >= _OWN_WORD_INDICES else end
        end = next_place[size] + count
    places = np.zeros(len(sizes), np.int64)
    for index, size in enumerate(sizes):
        places[index] = next_place[size]
        next_place[size] += 1
    of_bit = np.zeros(64 * bits.word_count(end))
    of_bit[places] = list(map(math.log2, sizes))
    rows = of_bit.reshape(-1, 64)
    is_uniform = ((rows == rows[:, :1]) | (rows == 0)).all(axis=1)
    of_all = float(of_bit[0]) if len(counts) == 1 else 0.0
    gone, mask = places[list(sliced)], bits.empty_sets(1, end)
    _add_bits(mask, np.zeros_like(gone), gone)
    slices = of_bit[gone].sum(keepdims=True)
    return places, Weights(of_bit, rows[:, 0] * is_uniform, of_all, ~mask[0], slices, traffic)


def _add_bits(sets: np.ndarray, rows: np.ndarray, places: np.ndarray) -> None:
    np.bitwise_or.at(sets, (rows, places >> 6), bits.ONE << (places & 63).astype(np.uint64))


def _log_limit(network: TensorNetwork, max_size: int | None) -> float:
    """Logarithms cannot tell 2⁶⁰ from 2⁶⁰ − 1, so the limit is rounded up only if a tensor might have that size."""
    if max_size is None:
        return math.inf
    rest = max_size
    for size in set(network.sizes):
        while (common := math.gcd(rest, size)) > 1:
            rest //= common
    return math.log2(max_size) + (_ROUNDING if rest == 1 else -_ROUNDING)


@helper
def _weight(word: np.uint64, place: int, weights: Weights) -> float:
    """The log₂ size of the indices in the word at that place of a bit set."""
    word &= weights.unsliced[place]
    if weights.of_word[place]:
        return weights.of_word[place] * bits.popcount(word)
    total = 0.0
    while word:
        total += weights.of_bit[64 * place + bits.lowest(word)]
        word &= word - bits.ONE
    return total


@helper
def _log_sum(first: float, second: float) -> float:
    return max(first, second) + math.log2(1 + np.exp2(-abs(first - second)))


@kernel
def _fill(tree: Tree) -> None:
    """Work out the legs of all but the tensors and the root. Children must come before their parents."""
    children, legs, _, _ = tree
    n = len(children) + 1
    for node in range(n, 2 * n - 2):
        for word in range(legs.shape[1]):
            legs[node, word] = legs[children[node - n, 0], word] | legs[children[node - n, 1], word]
    # From the root down, a node keeps those indices from below it that its sibling or its parent needs.
    for node in range(2 * n - 2, n - 1, -1):
        left, right = children[node - n, 0], children[node - n, 1]
        for word in range(legs.shape[1]):
            needed = legs[node, word] | (legs[left, word] & legs[right, word])
            legs[left, word] &= needed
            legs[right, word] &= needed


@kernel
def weigh(tree: Tree, weights: Weights) -> None:
    children, legs, flops, entries = tree
    n = len(children) + 1
    for node in range(n, 2 * n - 1):
        flops[node] = entries[node] = 0.0
        for word in range(legs.shape[1]):
            flops[node] += _weight(legs[children[node - n, 0], word] | legs[children[node - n, 1], word], word, weights)
            entries[node] += _weight(legs[node, word], word, weights)
        if weights.traffic:
            flops[node] = _log_sum(flops[node], weights.traffic + entries[node])


@helper
def _try_move(tree: Tree, weights: Weights, outer: int, goal: Goal, temperature: float, random: np.ndarray) -> None:
    """Propose to turn `outer` = ((a, b), c) into ((a, c), b), where a, b and c are drawn."""
    children, legs, flops, entries = tree
    n = len(children) + 1
    choice = bits.random_below(random, 4)
    side = choice & 1
    if children[outer - n, side] < n:
        side = 1 - side
    inner, c = children[outer - n, side], children[outer - n, 1 - side]
    if inner < n:
        return
    b_side = choice >> 1
    a, b = children[inner - n, 1 - b_side], children[inner - n, b_side]

    inner_flops = outer_flops = 0.0
    if weights.of_all:
        # Whole numbers let this loop, where the time goes, run on vectors.
        inner_count = outer_count = 0
        for word in range(legs.shape[1]):
            inner_count += bits.popcount((legs[a, word] | legs[c, word]) & weights.unsliced[word])
            outer_count += bits.popcount((legs[outer, word] | legs[b, word]) & weights.unsliced[word])
        inner_flops, outer_flops = weights.of_all * inner_count, weights.of_all * outer_count
    else:
        for word in range(legs.shape[1]):
            inner_flops += _weight(legs[a, word] | legs[c, word], word, weights)
            outer_flops += _weight(legs[outer, word] | legs[b, word], word, weights)
    allowed = -temperature * math.log(bits.random_unit(random))
    allowed += goal.penalty * max(entries[inner] - goal.soft_limit, 0.0)
    # A sum is at most twice its larger term, which settles most moves with no logarithm.
    if max(inner_flops, outer_flops) - max(flops[inner], flops[outer]) - 1 > allowed:
        return
    inner_entries = 0.0
    if goal.limit < np.inf or weights.traffic:
        for word in range(legs.shape[1]):
            kept = (legs[a, word] | legs[c, word]) & (legs[b, word] | legs[outer, word])
            inner_entries += _weight(kept, word, weights)
        allowed -= goal.penalty * max(inner_entries - goal.soft_limit, 0.0)
    if weights.traffic:
        inner_flops = _log_sum(inner_flops, weights.traffic + inner_entries)
        outer_flops = _log_sum(outer_flops, weights.traffic + entries[outer])
    rough = max(inner_flops, outer_flops) - max(flops[inner], flops[outer])
    if rough + 1 > allowed and _log_sum(inner_flops, outer_flops) - _log_sum(flops[inner], flops[outer]) > allowed:
        return

    children[inner - n, b_side], children[outer - n, 1 - side] = c, b
    for word in range(legs.shape[1]):
        legs[inner, word] = (legs[a, word] | legs[c, word]) & (legs[b, word] | legs[outer, word])
    flops[inner], flops[outer], entries[inner] = inner_flops, outer_flops, inner_entries


@helper
def _keep_if_best(tree: Tree, record: _Record, weights: Weights, goal: Goal) -> float:
    """Returns the flops of the dearest contraction."""
    n = len(tree.children) + 1
    most = excess = total = 0.0
    for node in range(n, 2 * n - 1):
        most = max(most, tree.flops[node])
        excess += max(0.0, tree.entries[node] - goal.limit)
    if excess > record.costs[0] + _ROUNDING:
        return most
    is_smaller = excess < record.costs[0] - _ROUNDING or excess == 0 < record.costs[0]
    if not is_smaller and most + weights.slices[0] > record.costs[1]:
        return most
    for node in range(n, 2 * n - 1):
        if tree.flops[node] > most - _NEGLIGIBLE_BITS:
            total += np.exp2(tree.flops[node] - most)
    total = most + math.log2(total) + weights.slices[0]
    if is_smaller or total <= record.costs[1]:
        record.costs[0], record.costs[1] = excess, total
        bits.assign(record.unsliced, weights.unsliced)
        for row in range(n - 1):
            bits.assign(record.children[row], tree.children[row])
    return most


@kernel
def _anneal(
    tree: Tree,
    record: _Record,
    weights: Weights,
    goal: Goal,
    temperature: float,
    first: int,
    sweeps: int,
    random: np.ndarray,
) -> int:
    """Sweep over the nodes with a move at each, and record the best tree between sweeps. Returns the moves tried.

    `first` is the number of the first sweep.
    """
    n = len(tree.children) + 1
    moves = 0
    for sweep in range(first, first + sweeps + 1):
        most = _keep_if_best(tree, record, weights, goal)
        if sweep < first + sweeps:
            for node in range(n, 2 * n - 1):
                if sweep % _CHEAP_NODE_PERIOD == 0 or tree.flops[node] >= _CHEAP_POWER * most:
                    _try_move(tree, weights, node, goal, temperature, random)
                    moves += 1
    return moves
