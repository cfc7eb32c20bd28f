"""Annealing on a binary contraction tree.

A move turns ((a, b), c) into ((a, c), b), which changes two contractions and one intermediate. It is judged by the
ratio of those two contractions' flops, new over old, so the cheap parts of a tree keep their shape too.

Sizes and flops are held as their log₂, and each node's indices as a bit set.
"""

import math
from collections import Counter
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
"""Doubling an intermediate that is over the limit counts like doubling the flops. Not tuned."""
_NEGLIGIBLE_BITS = 32
"""A contraction this far below the dearest is left out of the total, which saves most of the exponentials."""
_ROUNDING = 1e-9
"""Far more than the error in a sum of logarithms, and far less than any gain that matters."""


@dataclass(frozen=True)
class TreeCooling:
    hot: float
    cold: float
    """The temperatures, in log₂ of a ratio of flops."""


class _Weights(NamedTuple):
    """The log₂ sizes of the indices, as they are laid out in bit sets."""

    of_bit: np.ndarray
    of_word: np.ndarray
    """The one weight of all the bits of a word, or 0 if they differ."""
    of_all: float
    """The same for all the words."""


class _Tree(NamedTuple):
    children: np.ndarray
    """(n − 1, 2) for the nodes n and up. The root is the last, and stays so."""
    legs: np.ndarray
    """A bit set for each node."""
    flops: np.ndarray
    entries: np.ndarray
    """Those of the contraction that makes each node, and of its result."""


class _Record(NamedTuple):
    children: np.ndarray
    costs: np.ndarray
    """The sum of the intermediates' excesses over the limit, and the total flops."""


class TreeAnnealer:
    """A tree that is being changed, and the best that it has been. Memory grows as tensors times indices."""

    def __init__(
        self, network: TensorNetwork, pairs: list[Pair], rng: np.random.Generator, max_size: int | None = None
    ) -> None:
        places, self._weights = _layout(network.sizes)
        n, words = network.n, len(self._weights.of_word)
        legs = np.zeros((2 * n - 1, words), np.uint64)
        tensors, indices = network.incidences
        _add_bits(legs, tensors, places[indices])
        output = np.zeros((1, words), np.uint64)
        _add_bits(output, np.zeros(len(network.output), np.int64), places[network.output])
        children = np.array(pairs, np.int64).reshape(-1, 2)
        self._tree = _Tree(children, legs, flops=np.zeros(2 * n - 1), entries=np.zeros(2 * n - 1))
        _fill(self._tree, self._weights, output[0])
        self._record = _Record(children.copy(), costs=np.full(2, np.inf))
        self._limit = _log_limit(network, max_size)
        self._random = bits.random_state(rng)
        self._move_steps = _STEPS_PER_MOVE + words * (
            _STEPS_PER_COUNTED_WORD if self._weights.of_all else _STEPS_PER_WORD
        )
        self._swept = 0
        self._sweep(0.0, sweeps=0)

    def best_pairs(self) -> list[Pair]:
        """Never worse than the start, but for rounding."""
        return depth_first(self._record.children.tolist())

    def cool(self, cooling: TreeCooling, steps: float, budget: Budget) -> None:
        """It cools sooner than `steps` ask if the budget's time would run out."""
        n = len(self._tree.children)
        per_stage = math.ceil(min(steps / _STAGES, _LONGEST_STAGE) / max(n * self._move_steps, 1))
        seconds = budget.seconds_left()
        done = 0.0
        while done < steps and not budget.expired():
            progress = max(done / steps, 1 - budget.seconds_left() / seconds if budget.timed else 0)
            moves = self._sweep(cooling.hot + (cooling.cold - cooling.hot) * progress, per_stage)
            cost = 1 + moves * self._move_steps + per_stage * n * _STEPS_PER_NODE
            budget.charge(cost)
            done += cost

    def _sweep(self, temperature: float, sweeps: int) -> int:
        self._swept += sweeps
        first = self._swept - sweeps
        return _anneal(
            self._tree, self._record, self._weights, self._limit, float(temperature), first, sweeps, self._random
        )


def _layout(sizes: list[int]) -> tuple[np.ndarray, _Weights]:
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
    return places, _Weights(
        of_bit, of_word=rows[:, 0] * is_uniform, of_all=float(of_bit[0]) if len(counts) == 1 else 0.0
    )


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
def _weight(word: np.uint64, place: int, weights: _Weights) -> float:
    """The log₂ size of the indices in the word at that place of a bit set."""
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
def _fill(tree: _Tree, weights: _Weights, output: np.ndarray) -> None:
    """Work out all but the tensors' own legs. Children must come before their parents."""
    children, legs, flops, entries = tree
    n = len(children) + 1
    for node in range(n, 2 * n - 1):
        for word in range(len(output)):
            legs[node, word] = legs[children[node - n, 0], word] | legs[children[node - n, 1], word]
    bits.assign(legs[2 * n - 2], output)
    # From the root down, a node keeps those indices from below it that its sibling or its parent needs.
    for node in range(2 * n - 2, n - 1, -1):
        left, right = children[node - n, 0], children[node - n, 1]
        for word in range(len(output)):
            needed = legs[node, word] | (legs[left, word] & legs[right, word])
            legs[left, word] &= needed
            legs[right, word] &= needed
            flops[node] += _weight(needed, word, weights)
            entries[node] += _weight(legs[node, word], word, weights)


@helper
def _try_move(tree: _Tree, weights: _Weights, outer: int, limit: float, temperature: float, random: np.ndarray) -> None:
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
            inner_count += bits.popcount(legs[a, word] | legs[c, word])
            outer_count += bits.popcount(legs[outer, word] | legs[b, word])
        inner_flops, outer_flops = weights.of_all * inner_count, weights.of_all * outer_count
    else:
        for word in range(legs.shape[1]):
            inner_flops += _weight(legs[a, word] | legs[c, word], word, weights)
            outer_flops += _weight(legs[outer, word] | legs[b, word], word, weights)
    allowed = -temperature * math.log(bits.random_unit(random))
    inner_entries = 0.0
    if limit < np.inf:
        for word in range(legs.shape[1]):
            kept = (legs[a, word] | legs[c, word]) & (legs[b, word] | legs[outer, word])
            inner_entries += _weight(kept, word, weights)
        allowed -= _EXCESS_PENALTY * (max(inner_entries, limit) - max(entries[inner], limit))
    # A sum is at most twice its larger term, which settles most moves with no logarithm.
    rough = max(inner_flops, outer_flops) - max(flops[inner], flops[outer])
    if rough - 1 > allowed:
        return
    if rough + 1 > allowed and _log_sum(inner_flops, outer_flops) - _log_sum(flops[inner], flops[outer]) > allowed:
        return

    children[inner - n, b_side], children[outer - n, 1 - side] = c, b
    for word in range(legs.shape[1]):
        legs[inner, word] = (legs[a, word] | legs[c, word]) & (legs[b, word] | legs[outer, word])
    flops[inner], flops[outer], entries[inner] = inner_flops, outer_flops, inner_entries


@helper
def _keep_if_best(tree: _Tree, record: _Record, limit: float) -> float:
    """Returns the flops of the dearest contraction."""
    n = len(tree.children) + 1
    most = excess = total = 0.0
    for node in range(n, 2 * n - 1):
        most = max(most, tree.flops[node])
        excess += max(0.0, tree.entries[node] - limit)
    if excess > record.costs[0] + _ROUNDING:
        return most
    is_smaller = excess < record.costs[0] - _ROUNDING or excess == 0 < record.costs[0]
    if not is_smaller and most > record.costs[1]:
        return most
    for node in range(n, 2 * n - 1):
        if tree.flops[node] > most - _NEGLIGIBLE_BITS:
            total += np.exp2(tree.flops[node] - most)
    total = most + math.log2(total)
    if is_smaller or total <= record.costs[1]:
        record.costs[0], record.costs[1] = excess, total
        for row in range(n - 1):
            bits.assign(record.children[row], tree.children[row])
    return most


@kernel
def _anneal(
    tree: _Tree,
    record: _Record,
    weights: _Weights,
    limit: float,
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
        most = _keep_if_best(tree, record, limit)
        if sweep < first + sweeps:
            for node in range(n, 2 * n - 1):
                if sweep % _CHEAP_NODE_PERIOD == 0 or tree.flops[node] >= _CHEAP_POWER * most:
                    _try_move(tree, weights, node, limit, temperature, random)
                    moves += 1
    return moves
