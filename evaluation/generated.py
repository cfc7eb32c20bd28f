"""Generated graphs of the kinds that large instances come from. The search's constants are chosen on these."""

from collections.abc import Callable
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
from scipy import spatial


def _of_cliques(cliques: list) -> nx.Graph:
    return nx.Graph(pair for clique in cliques for pair in combinations(clique, 2))


def _clustered_points(n: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    centres = rng.random((30, dimensions))
    return centres[rng.integers(30, size=n)] + rng.normal(size=(n, dimensions)) * rng.uniform(0.03, 0.15, (n, 1))


def _mesh(n: int, rng: np.random.Generator) -> nx.Graph:
    return _of_cliques(spatial.Delaunay(_clustered_points(n, 2, rng)).simplices.tolist())


def _nearest(n: int, rng: np.random.Generator) -> nx.Graph:
    """Points in space, each joined to its four nearest."""
    points = _clustered_points(n, 3, rng)
    near = spatial.KDTree(points).query(points, 5)[1].tolist()
    return nx.Graph((node, other) for node, *others in near for other in others)


def _gates(n: int, rng: np.random.Generator) -> nx.Graph:
    """A logic circuit. A gate is a clique with its two inputs, which are mostly recent."""
    back = np.ceil((1 - rng.random((n, 2))) ** -1.4).astype(int)
    return _of_cliques([{gate, *((gate - back[gate]) % n).tolist()} for gate in range(n)])


def _unrolled(n: int, rng: np.random.Generator) -> nx.Graph:
    """Twelve steps of one random circuit, as model checking makes them."""
    width = n // 12
    inputs = (np.arange(width)[:, None] + np.rint(2 * rng.standard_cauchy((width, 2))).astype(int)) % width
    layers = pairwise(np.arange(12 * width).reshape(12, width))
    return _of_cliques([{new[gate], *old[inputs[gate]]} for old, new in layers for gate in range(width)])


def _clauses(n: int, rng: np.random.Generator) -> nx.Graph:
    """A formula whose clauses mostly stay within communities of 30 variables."""
    communities = rng.integers(n // 30, size=(3 * n, 1)) + (rng.random((3 * n, 3)) < 0.02) * rng.integers(n, size=3)
    return _of_cliques(((communities * 30 + rng.integers(30, size=(3 * n, 3))) % n).tolist())


def _regular(n: int, rng: np.random.Generator) -> nx.Graph:
    return nx.random_regular_graph(3, n, int(rng.integers(2**31)))


def _qubits(n: int, rng: np.random.Generator) -> nx.Graph:
    """The line graph of a circuit of n / 2 gates, in layers of random neighbours on an 8×8 chip."""
    couplers = list(nx.convert_node_labels_to_integers(nx.grid_2d_graph(8, 8)).edges)
    wires, gates = list(range(64)), []
    for gate, coupler in enumerate(np.concatenate([rng.permutation(len(couplers)) for _ in range(n)])[: n // 2]):
        left, right = couplers[coupler]
        gates.append([wires[left], wires[right], 64 + 2 * gate, 65 + 2 * gate])
        wires[left], wires[right] = gates[-1][2:]
    return _of_cliques(gates)


KINDS: dict[str, Callable[[int, np.random.Generator], nx.Graph]] = {
    "mesh": _mesh,
    "nearest": _nearest,
    "gates": _gates,
    "unrolled": _unrolled,
    "clauses": _clauses,
    "regular": _regular,
    "qubits": _qubits,
}


def generated(name: str) -> nx.Graph:
    """From a kind and about how many nodes, as in "mesh:5000"."""
    kind, _, nodes = name.partition(":")
    graph = KINDS[kind](int(nodes), np.random.default_rng(0))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph
