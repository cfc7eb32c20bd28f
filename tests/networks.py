"""Random tensor networks, and their costs by the definition taken literally."""

import math
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np


def random_network(count, seed, largest_size=4, indices=None):
    """With hyper-indices, repeats, scalars, lone and open indices, sizes of 1 and often several parts."""
    rng = np.random.default_rng(seed)
    indices = indices or int(rng.integers(1, 2 * count + 1))
    inputs = [rng.integers(indices, size=rng.integers(5)).tolist() for _ in range(count)]
    used = sorted({index for tensor in inputs for index in tensor})
    output = rng.permutation(used)[: rng.integers(4)].tolist()
    return inputs, output, {index: int(rng.integers(1, largest_size + 1)) for index in used}


def graph_network(graph, size=2):
    edges = [frozenset(edge) for edge in graph.edges]
    return [[frozenset(edge) for edge in graph.edges(node)] for node in graph], [], dict.fromkeys(edges, size)


def regular_network(count, seed=0):
    return graph_network(nx.random_regular_graph(3, count, seed))


def _legs(network, group):
    inputs, output, _ = network
    outside = set(output).union(*(tensor for node, tensor in enumerate(inputs) if node not in group))
    return outside & set().union(*(inputs[node] for node in group))


def _size(network, indices):
    return math.prod(network[2][index] for index in indices)


def literal_costs(network, ssa_path):
    """The flops and the largest intermediate. It fails unless the path uses each node once."""
    groups = {node: {node} for node in range(len(network[0]))}
    flops, largest = 0, _size(network, network[1])
    for node, pair in enumerate(ssa_path, len(groups)):
        left, right = map(groups.pop, pair)
        groups[node] = left | right
        flops += _size(network, _legs(network, left) | _legs(network, right))
        largest = max(largest, _size(network, _legs(network, groups[node])))
    assert len(groups) == 1
    return flops, largest


def least_flops(network, max_size=math.inf):
    """Over every sequence of pairs."""
    legs = cache(lambda group: _legs(network, group))

    @cache
    def least(groups):
        options = [
            _size(network, legs(left) | legs(right)) + least(groups - {left, right} | {left | right})
            for left, right in combinations(groups, 2)
            if _size(network, legs(left | right)) <= max_size
        ]
        return min(options, default=math.inf) if len(groups) > 1 else 0

    return least(frozenset(frozenset([node]) for node in range(len(network[0]))))


def numbered(path, count):
    """From positions to node numbers, by keeping the list."""
    alive, pairs = list(range(count)), []
    for node, (low, high) in enumerate(path, count):
        pairs.append((alive.pop(high), alive.pop(low))[::-1])
        alive.append(node)
    return pairs
