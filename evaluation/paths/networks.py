"""Random tensor networks, and their costs by the definition taken literally."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np

Network = tuple[list, list, dict]
"""The inputs, the output and the sizes, as `find_path` takes them."""
Pairs = Iterable[Sequence[int]]


def random_network(count: int, seed: int, largest_size: int = 4, indices: int | None = None) -> Network:
    """With hyper-indices, repeats, scalars, lone and open indices, sizes of 1 and often several parts."""
    rng = np.random.default_rng(seed)
    indices = indices or int(rng.integers(1, 2 * count + 1))
    inputs = [rng.integers(indices, size=rng.integers(5)).tolist() for _ in range(count)]
    used = sorted({index for tensor in inputs for index in tensor})
    output = rng.permutation(used)[: rng.integers(4)].tolist()
    return inputs, output, {index: int(rng.integers(1, largest_size + 1)) for index in used}


def graph_network(graph: nx.Graph, size: int = 2) -> Network:
    edges = [frozenset(edge) for edge in graph.edges]
    return [[frozenset(edge) for edge in graph.edges(node)] for node in graph], [], dict.fromkeys(edges, size)


def regular_network(count: int, seed: int = 0) -> Network:
    return graph_network(nx.random_regular_graph(3, count, seed))


def tree_network(parents: np.ndarray, rng: np.random.Generator) -> Network:
    """Tensor k + 1 shares an index of size 2 to 4 with `parents[k]`. The tensors are then shuffled."""
    inputs = [[], *([index] for index in range(len(parents)))]
    for index, parent in enumerate(parents):
        inputs[parent].append(index)
    sizes = dict(enumerate(rng.integers(2, 5, len(parents)).tolist()))
    return [inputs[node] for node in rng.permutation(len(inputs))], [], sizes


def _legs(network: Network, group: Collection[int]) -> set:
    inputs, output, _ = network
    outside = set(output).union(*(tensor for node, tensor in enumerate(inputs) if node not in group))
    return outside & set().union(*(inputs[node] for node in group))


def _size(network: Network, indices: Iterable) -> int:
    return math.prod(network[2][index] for index in indices)


def literal_costs(network: Network, ssa_path: Pairs) -> tuple[int, int]:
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


def replayed_flops(network: Network, ssa_path: Pairs) -> int:
    """Quick on a large network, if each index is on two tensors. It fails unless the path uses each node once."""
    legs = {node: set(tensor) for node, tensor in enumerate(network[0])}
    flops = 0
    for node, pair in enumerate(ssa_path, len(legs)):
        left, right = map(legs.pop, pair)
        flops += _size(network, left | right)
        legs[node] = left ^ right
    assert len(legs) == 1
    return flops


def least_flops(network: Network, max_size: float = math.inf) -> float:
    """Over every sequence of pairs."""
    legs = cache(lambda group: _legs(network, group))

    @cache
    def least(groups: frozenset[frozenset[int]]) -> float:
        options = [
            _size(network, legs(left) | legs(right)) + least(groups - {left, right} | {left | right})
            for left, right in combinations(groups, 2)
            if _size(network, legs(left | right)) <= max_size
        ]
        return min(options, default=math.inf) if len(groups) > 1 else 0

    return least(frozenset(frozenset([node]) for node in range(len(network[0]))))


def numbered(path: Pairs, count: int) -> list[tuple[int, int]]:
    """From positions to node numbers, by keeping the list."""
    alive, pairs = list(range(count)), []
    for node, (low, high) in enumerate(path, count):
        pairs.append((alive.pop(high), alive.pop(low))[::-1])
        alive.append(node)
    return pairs
