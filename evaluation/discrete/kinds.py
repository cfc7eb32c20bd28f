"""Models that are hard for draws, and yet narrow enough for exact tables to give the truth."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import networkx as nx
import numpy as np
from numpy.random import Generator

Factors = list[tuple[Sequence[Hashable], np.ndarray]]


def _lattice(rows: int, columns: int) -> Iterable[tuple[int, int]]:
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns)).edges


def _pairs(rng: Generator, edges: Iterable[tuple[int, int]], values: int, scale: float) -> Factors:
    return [(edge, np.exp(scale * rng.normal(size=(values, values)))) for edge in edges]


def potts_glass(rng: Generator) -> Factors:
    values, rows = [(3, 10), (4, 8), (6, 6)][rng.integers(3)]
    return _pairs(rng, _lattice(rows, 14), values, rng.uniform(0.7, 3))


def cold_ferromagnet(rng: Generator) -> Factors:
    """Potts, with a mode for each value. Weak random fields give them unlike weights."""
    graph = nx.random_regular_graph(4, 40, seed=rng)
    coupling = np.exp(rng.uniform(1, 2.5) * np.eye(3))
    fields: Factors = [([node], np.exp(0.15 * rng.normal(size=3))) for node in graph]
    return fields + [(edge, coupling) for edge in graph.edges]


def pedigree(rng: Generator) -> Factors:
    """Eight inbred generations of seven, with one gene of two alleles, of which one is rare. Tests seldom err."""
    passed = np.array([[1, 0], [0.5, 0.5], [0, 1]])
    inherited = np.array([[np.convolve(mother, father) for father in passed] for mother in passed])
    factors: Factors = [([founder], np.array([0.9025, 0.095, 0.0025])) for founder in range(7)]
    for child in range(7, 56):
        parents = 7 * (child // 7 - 1) + rng.choice(7, 2, replace=False)
        factors.append(([*parents.tolist(), child], inherited))
        if rng.random() < 0.4:
            factors.append(([child], np.where(np.arange(3) == rng.integers(3), 1, 1e-3)))
    return factors


def diagnosis(rng: Generator) -> Factors:
    """Rare diseases, and positive findings that are each a noisy OR of four, with no other cause."""
    factors: Factors = [([disease], np.array([1, 10 ** rng.uniform(-3, -1)])) for disease in range(36)]
    for _ in range(28):
        spared = np.tensordot(np.log(rng.uniform(0.1, 0.8, 4)), np.indices((2,) * 4), 1)
        factors.append((rng.choice(36, 4, replace=False).tolist(), -np.expm1(spared)))
    return factors


def cnf(rng: Generator) -> Factors:
    """Random clauses of three, near the threshold, that a hidden state satisfies."""
    hidden, factors = rng.integers(2, size=30), []
    for _ in range(rng.integers(90, 130)):
        scope, table = rng.choice(30, 3, replace=False), np.ones((2, 2, 2))
        table[tuple(hidden[scope] ^ np.unravel_index(rng.integers(1, 8), table.shape))] = 0
        factors.append((scope.tolist(), table))
    return factors


def colouring(rng: Generator) -> Factors:
    """Three colours on a random graph that a hidden colouring allows."""
    pairs = rng.integers(48, size=(rng.integers(125, 150), 2)).tolist()
    return [((one, other), 1 - np.eye(3)) for one, other in pairs if (one - other) % 3]


def bipartite(rng: Generator) -> Factors:
    """Dense, as a layer of a deep belief network is, with two values or three."""
    values, side = [(2, 17), (3, 10)][rng.integers(2)]
    return _pairs(rng, nx.complete_bipartite_graph(side, 20).edges, values, rng.uniform(0.4, 2))


def spin_glass(rng: Generator) -> Factors:
    edges = _lattice(14, 14) if rng.random() < 0.5 else nx.random_regular_graph(3, 100, seed=rng).edges
    scale, agreement = rng.uniform(0.5, 3), 2 * np.eye(2) - 1
    return [(edge, np.exp(scale * rng.normal() * agreement + 0.2 * rng.normal(size=(2, 2)))) for edge in edges]


KINDS: dict[str, Callable[[Generator], Factors]] = {
    kind.__name__: kind
    for kind in (potts_glass, cold_ferromagnet, pedigree, diagnosis, cnf, colouring, bipartite, spin_glass)
}
