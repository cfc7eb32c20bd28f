"""Recombines the bags of many orders into the best order that they can make together.

This is Bouchitté and Todinca's dynamic programme, on the bags seen so far. A block is a connected
set of nodes that is ordered after its neighbourhood. A rule orders a block by drawing the rest of
one bag, which leaves smaller blocks.
"""

from typing import NamedTuple

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.solvers.trees.set_index import COUNT, SetIndex, new_index, number_of, room
from orderopt.solvers.trees.triangulation import order_of_bags
from orderopt.support import bits
from orderopt.support.compiling import kernel
from orderopt.support.memory import untouched_zeros

_BAGS = 100_000
_MAX_SEPARATORS = 24
"""Rules are made for this many sides of a bag. Around a hub, all of them would take quadratic space."""
_WHOLE_GRAPH = 0
# The columns of a rule. Its smaller blocks are children[START:END].
_BLOCK, _BAG, _BLOCK_SIZE, _BORDER_SIZE, _BAG_SIZE, _START, _END = range(7)


class _Store(NamedTuple):
    bag_index: SetIndex
    block_index: SetIndex
    bags: np.ndarray
    rules: np.ndarray
    children: np.ndarray
    used: np.ndarray
    """The number of rules, and of children."""


class BagPool:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._scratch = bits.empty_sets(2 * (graph.n + 1), graph.n).reshape(2, graph.n + 1, -1)
        self.clear()

    def clear(self) -> None:
        rules, children = untouched_zeros((5 * _BAGS, 7), np.int32), untouched_zeros((20 * _BAGS,), np.int32)
        bags = untouched_zeros((_BAGS + 1, self._scratch.shape[2]), np.uint64)
        self._store = _Store(new_index(_BAGS), new_index(8 * _BAGS), bags, rules, children, np.zeros(2, np.int64))

    @property
    def bag_count(self) -> int:
        return int(self._store.bag_index[COUNT])

    @property
    def rule_count(self) -> int:
        return int(self._store.used[0])

    def bags(self) -> np.ndarray:
        return self._store.bags[1 : self.bag_count + 1]

    def add(self, bags: np.ndarray, d: int) -> bool:
        """Keep the maximal cliques of a minimal triangulation, up to width `d`. False if the pool is full."""
        return _add_bags(self._store, self._graph.bit_rows, bags, d, self._scratch, np.zeros(self._graph.n, np.int64))

    def best_order(self, weights: np.ndarray) -> np.ndarray | None:
        """The order with the least sum of `weights[size]`, or None if the bags make no whole order."""
        store = self._store
        rules = store.rules[: self.rule_count]
        by_size = np.argsort(rules[:, _BLOCK_SIZE].astype(np.uint16), kind="stable")
        blocks = store.block_index[COUNT] + 1
        costs, choices = np.full(blocks, np.inf), np.zeros(blocks, np.int64)
        _choose_rules(rules, store.children, by_size, np.append(0.0, np.cumsum(weights)), costs, choices)
        if costs[_WHOLE_GRAPH] == np.inf:
            return None
        chosen = [rules[choices[_WHOLE_GRAPH]].tolist()]
        for rule in chosen:
            chosen.extend(rules[choices[store.children[rule[_START] : rule[_END]]]].tolist())
        return order_of_bags(store.bags[[rule[_BAG] for rule in chosen]], self._graph.n)


@kernel
def _add_bags(
    store: _Store, adjacency: np.ndarray, bags: np.ndarray, d: int, pieces: np.ndarray, numbers: np.ndarray
) -> bool:
    """Each bag gives a rule for the whole graph, and one for the block beyond each of its separators."""
    bag_index, block_index, stored, rules, children, used = store
    n, parts, borders = len(adjacency), pieces[0], pieces[1]
    for row in range(len(bags)):
        bag, known, size = bags[row], bag_index[COUNT], bits.size_of(bags[row])
        if room(bag_index) < 1 or room(block_index) <= 2 * n or len(rules) - used[0] <= n:
            return False
        if size > d + 1 or number_of(bag_index, bag) <= known:
            continue
        bits.assign(stored[known + 1], bag)
        count = bits.split(adjacency, bag, parts, borders)
        if used[1] + count * (_MAX_SEPARATORS + 1) > len(children):
            return False
        for part in range(count):
            numbers[part] = number_of(block_index, parts[part])
        # The whole graph is the block beyond the empty separator, which `split` leaves in the last row.
        block = parts[n]
        for outside in range(-1, min(count, _MAX_SEPARATORS)):
            rule, border = rules[used[0]], borders[outside]
            rule[_START] = used[1]
            for word in range(len(block)):
                block[word] = bag[word] & ~border[word]
            for part in range(count):
                if outside < 0 or not bits.is_subset(borders[part], border):
                    bits.unite(block, parts[part])
                    children[used[1]] = numbers[part]
                    used[1] += 1
            rule[_BLOCK] = _WHOLE_GRAPH if outside < 0 else number_of(block_index, block)
            rule[_BLOCK_SIZE], rule[_BORDER_SIZE] = bits.size_of(block) + (outside < 0), bits.size_of(border)
            rule[_BAG], rule[_BAG_SIZE], rule[_END] = known + 1, size, used[1]
            used[0] += 1
    return True


@kernel
def _choose_rules(
    rules: np.ndarray,
    children: np.ndarray,
    by_size: np.ndarray,
    cumulative: np.ndarray,
    costs: np.ndarray,
    choices: np.ndarray,
) -> None:
    for number in by_size:
        rule = rules[number]
        cost = cumulative[rule[_BAG_SIZE]] - cumulative[rule[_BORDER_SIZE]]
        for child in range(rule[_START], rule[_END]):
            cost += costs[children[child]]
        # Of equal rules the newest wins, so that the search drifts along plateaus.
        if cost <= costs[rule[_BLOCK]]:
            costs[rule[_BLOCK]], choices[rule[_BLOCK]] = cost, number
