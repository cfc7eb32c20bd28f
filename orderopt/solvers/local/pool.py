"""Recombines the bags of many orders into the best order that they can make together.

This is Bouchitté and Todinca's dynamic programme, on the bags seen so far. A block is a connected
set of nodes that is ordered after its neighbourhood. A rule orders a block by drawing the rest of
one bag, which leaves smaller blocks.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.graph import Graph
from orderopt.solvers.trees.set_index import COUNT, SetIndex, new_index, number_of, room
from orderopt.solvers.trees.triangulation import order_of_bags
from orderopt.support import bits
from orderopt.support.compiling import kernel
from orderopt.support.memory import untouched_zeros

_BAGS = 100_000
"""A full pool is emptied. Not tuned: every recombination reads all of its rules, so a larger pool is a slower one."""
_RULES = 5 * _BAGS
_BLOCKS = 8 * _BAGS
_CHILDREN = 20 * _BAGS
"""Not tuned: room for bags with about four sides each."""
_MAX_SEPARATORS = 24
"""Rules are made for this many sides of a bag. Not tuned: around a hub, all of them would take quadratic space."""
_WHOLE_GRAPH = 0
"""The number of the block that is the whole graph."""
_BLOCK, _BAG, _BLOCK_SIZE, _BORDER_SIZE, _BAG_SIZE, _START, _END, _RULE_COLUMNS = range(8)
"""The columns of a rule. Its smaller blocks are `children[START:END]`."""
_RULES_USED, _CHILDREN_USED = range(2)
"""The entries of `_Store.used`."""


class _Store(NamedTuple):
    bag_index: SetIndex
    block_index: SetIndex
    bags: np.ndarray
    rules: np.ndarray
    children: np.ndarray
    used: np.ndarray


class BagPool:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._parts = bits.empty_sets(graph.n + 1, graph.n)
        self._borders = bits.empty_sets(graph.n + 1, graph.n)
        self._part_numbers = np.zeros(graph.n, np.int64)
        self.clear()

    def clear(self) -> None:
        self._store = _Store(
            bag_index=new_index(_BAGS),
            block_index=new_index(_BLOCKS),
            bags=untouched_zeros((_BAGS + 1, bits.word_count(self._graph.n)), np.uint64),
            rules=untouched_zeros((_RULES, _RULE_COLUMNS), np.int32),
            children=untouched_zeros((_CHILDREN,), np.int32),
            used=np.zeros(2, np.int64),
        )
        self._log_sizes = np.zeros(0)

    @property
    def bag_count(self) -> int:
        return int(self._store.bag_index[COUNT])

    @property
    def rule_count(self) -> int:
        return int(self._store.used[_RULES_USED])

    def bags(self) -> np.ndarray:
        return self._store.bags[1 : self.bag_count + 1]

    def log_sizes(self, cardinalities: np.ndarray) -> np.ndarray:
        """The natural logarithm of each bag's table. Every call must give the same cardinalities."""
        rows, nodes = np.nonzero(bits.unpacked(new := self.bags()[len(self._log_sizes) :], self._graph.n))
        self._log_sizes = np.append(self._log_sizes, np.bincount(rows, np.log(cardinalities)[nodes], len(new)))
        return self._log_sizes

    def add(self, bags: np.ndarray, d: int) -> bool:
        """Keep the maximal cliques of a minimal triangulation, up to width `d`. False if the pool is full."""
        return _add_bags(self._store, self._graph.bit_rows, bags, d, self._parts, self._borders, self._part_numbers)

    def best_order(self, weights: np.ndarray, bag_costs: np.ndarray | None = None) -> np.ndarray | None:
        """The order with the least sum of `weights[size]` and of its bags' costs. None if they make no whole order."""
        bag_costs = np.zeros(self.bag_count) if bag_costs is None else bag_costs
        store = self._store
        rules = store.rules[: self.rule_count]
        by_size = np.argsort(rules[:, _BLOCK_SIZE].astype(np.uint16), kind="stable")
        blocks = store.block_index[COUNT] + 1
        costs = np.full(blocks, np.inf)
        choices = np.zeros(blocks, np.int64)
        cumulative = np.append(0.0, np.cumsum(weights))
        _choose_rules(rules, store.children, by_size, cumulative, bag_costs, costs, choices)
        if costs[_WHOLE_GRAPH] == np.inf:
            return None
        chosen = [rules[choices[_WHOLE_GRAPH]].tolist()]
        for rule in chosen:  # The list grows as it is read, from the top of the decomposition down.
            chosen.extend(rules[choices[store.children[rule[_START] : rule[_END]]]].tolist())
        return order_of_bags(store.bags[[rule[_BAG] for rule in chosen]], self._graph.n)


@kernel
def _add_bags(
    store: _Store,
    adjacency: np.ndarray,
    bags: np.ndarray,
    d: int,
    parts: np.ndarray,
    borders: np.ndarray,
    numbers: np.ndarray,
) -> bool:
    """Each bag gives a rule for the whole graph, and one for the block beyond each of its separators."""
    bag_index, block_index, stored, rules, children, used = store
    n = len(adjacency)
    for row in range(len(bags)):
        bag = bags[row]
        size = bits.size_of(bag)
        known = bag_index[COUNT]
        if room(bag_index) < 1 or room(block_index) <= 2 * n or len(rules) - used[_RULES_USED] <= n:
            return False
        if size > d + 1 or number_of(bag_index, bag) <= known:
            continue
        bits.assign(stored[known + 1], bag)
        count = bits.split(adjacency, bag, parts, borders)
        if used[_CHILDREN_USED] + count * (_MAX_SEPARATORS + 1) > len(children):
            return False
        for part in range(count):
            numbers[part] = number_of(block_index, parts[part])
        # The whole graph is the block beyond the empty separator, which `split` leaves in the last row.
        block = parts[n]
        for outside in range(-1, min(count, _MAX_SEPARATORS)):
            rule = rules[used[_RULES_USED]]
            border = borders[outside]
            rule[_START] = used[_CHILDREN_USED]
            for word in range(len(block)):
                block[word] = bag[word] & ~border[word]
            for part in range(count):
                if outside < 0 or not bits.is_subset(borders[part], border):
                    bits.unite(block, parts[part])
                    children[used[_CHILDREN_USED]] = numbers[part]
                    used[_CHILDREN_USED] += 1
            rule[_BLOCK] = _WHOLE_GRAPH if outside < 0 else number_of(block_index, block)
            # The whole graph's rules must be read last, even after those of a block as large.
            rule[_BLOCK_SIZE] = bits.size_of(block) + (outside < 0)
            rule[_BORDER_SIZE] = bits.size_of(border)
            rule[_BAG] = known + 1
            rule[_BAG_SIZE] = size
            rule[_END] = used[_CHILDREN_USED]
            used[_RULES_USED] += 1
    return True


@kernel
def _choose_rules(
    rules: np.ndarray,
    children: np.ndarray,
    by_size: np.ndarray,
    cumulative: np.ndarray,
    bag_costs: np.ndarray,
    costs: np.ndarray,
    choices: np.ndarray,
) -> None:
    """Find each block's cheapest rule, small blocks first. `cumulative[s]` sums the weights of the sizes below s."""
    for number in by_size:
        rule = rules[number]
        cost = cumulative[rule[_BAG_SIZE]] - cumulative[rule[_BORDER_SIZE]] + bag_costs[rule[_BAG] - 1]
        for child in range(rule[_START], rule[_END]):
            cost += costs[children[child]]
        # Of equal rules the newest wins, so that the search drifts along plateaus.
        if cost <= costs[rule[_BLOCK]]:
            costs[rule[_BLOCK]] = cost
            choices[rule[_BLOCK]] = number
