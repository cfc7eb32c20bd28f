"""Small minors that keep much of a graph's table size, and never have more of it.

A merged node has the lesser of its two numbers of values. `tables` shows why the size cannot grow.
"""

import heapq
import math

import numpy as np

from orderopt.core.graph import Graph
from orderopt.solvers import costs
from orderopt.support.budget import Budget

_NOISE = 0.1
"""The spread of a random factor on each choice, so that minors differ. Not tuned."""


class WeightedMinor:
    """A node's weight is the logarithm of its values, and its load is the weight of it and its neighbours."""

    def __init__(self, graph: Graph, cardinalities: np.ndarray, rng: np.random.Generator) -> None:
        self._values: list[int] = cardinalities.tolist()
        weights = np.log(cardinalities)
        self._weights: list[float] = weights.tolist()
        self._loads: list[float] = (weights + graph.matrix @ weights).tolist()
        self._noise: list[float] = rng.lognormal(0, _NOISE, graph.n).tolist()
        rows = np.split(graph.indices, graph.indptr[1:-1])
        self._adjacent = {node: set(row.tolist()) for node, row in enumerate(rows)}
        self._lightest = sorted(map(self._entry, range(graph.n)))
        """A heap, in which outdated entries stay."""

    def shrink(self, size: int, budget: Budget) -> bool:
        """Remove the nodes of least load until `size` are left. False if the budget ended first."""
        while len(self._adjacent) > size:
            if budget.exhausted():
                return False
            _, node = entry = heapq.heappop(self._lightest)
            if node in self._adjacent and entry == self._entry(node):
                budget.charge(costs.weighted_merge(len(self._adjacent[node]), touched=self._remove(node)))
        return True

    def result(self) -> tuple[Graph, np.ndarray]:
        """The minor, with the nodes of most load first, and its cardinalities."""
        nodes = sorted(self._adjacent, key=lambda node: -self._loads[node])
        index = {node: position for position, node in enumerate(nodes)}
        ends = [index[end] for node in nodes for other in self._adjacent[node] for end in (node, other)]
        return Graph.from_edges(len(nodes), np.array(ends, np.int64)), np.array([self._values[node] for node in nodes])

    def _entry(self, node: int) -> tuple[float, int]:
        return self._loads[node] * math.sqrt(self._noise[node]), node

    def _remove(self, node: int) -> int:
        """Merge the node into a neighbour, or delete it if every merger would lose. Returns how many loads changed."""
        adjacent, weights, loads = self._adjacent, self._weights, self._loads
        touched = neighbours = adjacent.pop(node)
        for other in neighbours:
            adjacent[other].remove(node)
            loads[other] -= weights[node]
        gains = {other: self._gain(node, neighbours, other) for other in sorted(neighbours)}
        if gains and gains[target := max(gains, key=gains.__getitem__)] > 0:
            if (lost := weights[target] - weights[node]) > 0:
                touched = neighbours | adjacent[target]
                for other in (target, *adjacent[target]):
                    loads[other] -= lost
                weights[target] = weights[node]
            self._values[target] = min(self._values[target], self._values[node])
            for other in neighbours - adjacent[target] - {target}:
                adjacent[target].add(other)
                adjacent[other].add(target)
                loads[target] += weights[other]
                loads[other] += weights[target]
        for other in touched:
            heapq.heappush(self._lightest, self._entry(other))
        return len(touched)

    def _gain(self, node: int, neighbours: set[int], target: int) -> float:
        """What a merger adds to the edges, each worth the product of its two weights. Light targets count more."""
        weights, load = self._weights, self._loads[target]
        merged = min(weights[node], weights[target])
        joined = sum(weights[other] for other in neighbours - self._adjacent[target]) - weights[target]
        gain = merged * joined - (weights[target] - merged) * (load - weights[target])
        return gain * self._noise[target] / (1 + load)
