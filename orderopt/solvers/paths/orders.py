"""From a network to a graph of its indices, and from an order of the indices to a tree."""

import heapq
from collections.abc import Iterable
from itertools import combinations

import numpy as np
from scipy import sparse

from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate
from orderopt.solvers.trees.networks.network import Contraction, ContractionTree, TensorNetwork
from orderopt.support.budget import Budget

_MAX_GRAPH_EDGES = 2_000_000
"""Not tuned: the graph then takes about 100 MB and half a second to build."""
_MAX_COMPARED_TENSORS = 8
"""Choosing the cheapest pair again and again takes cubic time. Not tuned."""
_INDICES_PER_LOOK = 1000
"""About 10 ms between looks at the clock."""


def index_graph(network: TensorNetwork) -> Graph | None:
    """A node for each index, and a clique for each tensor and for the output. None if that is too many edges."""
    if sum(len(clique) ** 2 for clique in [*network.tensors, network.output]) > 2 * _MAX_GRAPH_EDGES:
        return None
    tensors, indices = network.incidences
    rows = np.concatenate([tensors, np.full(len(network.output), network.n)])
    columns = np.concatenate([indices, np.array(network.output, np.int64)])
    holds = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (network.n + 1, len(network.sizes)))
    return Graph.from_matrix(holds.T @ holds)


def elimination_order(network: TensorNetwork, graph: Graph, sampling_order: np.ndarray) -> np.ndarray:
    """From a sampling order of the index graph, with the same fill, and the open indices last."""
    if network.output:
        sampling_order = eliminate(graph, sampling_order).rerooted(np.array(network.output))
    return sampling_order[::-1]


def tree_of_order(network: TensorNetwork, order: np.ndarray, budget: Budget) -> ContractionTree | None:
    """For each index of an elimination order, contract the tensors that hold it. What is left is multiplied last.

    None if the time ran out.
    """
    tensors, indices = network.incidences
    holders = tensors[np.argsort(indices, kind="stable")].tolist()
    starts = [0, *np.cumsum(np.bincount(indices)).tolist()]
    contraction = Contraction(network)
    merged_into = list(range(2 * network.n - 1))

    def current(node: int) -> int:
        while merged_into[node] != node:
            merged_into[node] = merged_into[merged_into[node]]
            node = merged_into[node]
        return node

    for done, index in enumerate(order.tolist()):
        if done % _INDICES_PER_LOOK == 0 and budget.expired():
            return None
        bucket = set(map(current, holders[starts[index] : starts[index + 1]]))
        if len(bucket) > 1:
            result = contraction.contract(*bucket) if len(bucket) == 2 else _contract_all(contraction, bucket)
            for node in bucket:
                merged_into[node] = result
    _contract_all(contraction, contraction.legs)
    return contraction.tree()


def _contract_all(contraction: Contraction, nodes: Iterable[int]) -> int:
    """The two smallest while there are many, and then the cheapest pair. Returns the result."""
    # Among equal sizes, tensors with the same indices come together.
    heap = [(contraction.entries[node], hash(frozenset(contraction.legs[node])), node) for node in nodes]
    heapq.heapify(heap)
    while len(heap) > _MAX_COMPARED_TENSORS:
        (_, kind, left), (_, _, right) = heapq.heappop(heap), heapq.heappop(heap)
        result = contraction.contract(left, right)
        heapq.heappush(heap, (contraction.entries[result], kind, result))
    few = [node for _, _, node in heap]
    while len(few) > 1:
        left, right = min(combinations(few, 2), key=lambda pair: contraction.cost(*pair))
        few = [*(node for node in few if node not in (left, right)), contraction.contract(left, right)]
    return few[0]
