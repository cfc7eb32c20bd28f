"""Generated models of several kinds, as dimod's energies."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import dimod
import dwave.graphs
import networkx as nx
import numpy as np

Model = dimod.BinaryQuadraticModel


def _glass(graph: nx.Graph, couplings: np.ndarray) -> Model:
    edges = nx.convert_node_labels_to_integers(graph).edges
    return Model({}, dict(zip(edges, couplings, strict=True)), 0, "SPIN")


def _gaussian(graph: nx.Graph, rng: np.random.Generator) -> Model:
    return _glass(graph, rng.standard_normal(graph.number_of_edges()))


def _signed(graph: nx.Graph, sizes: list[int], rng: np.random.Generator) -> Model:
    return _glass(graph, rng.choice([*sizes, *(-size for size in sizes)], graph.number_of_edges()))


def _stiff_cells(side: int, rng: np.random.Generator) -> Model:
    """Chimera whose cells are five times as strong inside as between them, so that they flip only whole."""
    graph = dwave.graphs.chimera_graph(side)
    sizes = np.array([5 if u // 8 == v // 8 else 1 for u, v in graph.edges])
    return _glass(graph, sizes * rng.uniform(-1, 1, len(sizes)))


def _one_hot(model: Model, variables: np.ndarray, penalty: float) -> None:
    model.add_linear_equality_constraint([(variable, 1) for variable in variables.tolist()], penalty, -1)


def _permutation(size: int, penalty: float) -> tuple[Model, np.ndarray]:
    model = Model("BINARY")
    variables = np.arange(size * size).reshape(size, size)
    for line in *variables, *variables.T:
        _one_hot(model, line, penalty)
    return model, variables


def _assignment(size: int, rng: np.random.Generator) -> Model:
    model, variables = _permutation(size, penalty=2)
    model.add_linear_from(enumerate(rng.random(variables.size)))
    return model


def _tour(cities: int, rng: np.random.Generator) -> Model:
    model, visits = _permutation(cities, penalty=1)
    places = rng.random((cities, 2))
    for first, second in combinations(range(cities), 2):
        distance = np.linalg.norm(places[first] - places[second])
        for shift in 1, -1:
            pairs = zip(visits[first].tolist(), np.roll(visits[second], shift).tolist(), strict=True)
            model.add_quadratic_from((u, v, distance) for u, v in pairs)
    return model


def _knapsack(items: int, rng: np.random.Generator, limits: int = 1) -> Model:
    sizes = rng.integers(1, 30, (limits, items)).tolist()
    model = Model(dict(enumerate(-rng.uniform(1, 30, items))), {}, 0, "BINARY")
    for weights in sizes:
        slack = [(model.num_variables + bit, 2**bit) for bit in range(5)]
        model.add_linear_equality_constraint([*enumerate(weights), *slack], 30, -(sum(weights) // 3))
    return model


def _quadratic_knapsack(items: int, rng: np.random.Generator) -> Model:
    """A quarter of the pairs of items are worth more together."""
    model = _knapsack(items, rng)
    pairs = [pair for pair in combinations(range(items), 2) if rng.random() < 0.25]
    model.add_quadratic_from((u, v, -rng.uniform(0, 2)) for u, v in pairs)
    return model


def _independent_set(nodes: int, rng: np.random.Generator) -> Model:
    edges = nx.gnm_random_graph(nodes, 5 * nodes, int(rng.integers(2**32))).edges
    return Model(dict.fromkeys(range(nodes), -1), dict.fromkeys(edges, 2), 0, "BINARY")


GENERATED: dict[str, Callable[[np.random.Generator], Model]] = {
    "Chimera 16, ±1 2 4": lambda rng: _signed(dwave.graphs.chimera_graph(16), [1, 2, 4], rng),
    "Chimera 16, stiff cells": partial(_stiff_cells, 16),
    "Pegasus 8, ±1": lambda rng: _signed(dwave.graphs.pegasus_graph(8), [1], rng),
    "3D 14, Gaussian": lambda rng: _gaussian(nx.grid_graph([14] * 3, periodic=True), rng),
    "2D 256, Gaussian": lambda rng: _gaussian(nx.grid_2d_graph(256, 256), rng),
    "3-regular 10,000, ±1": lambda rng: _signed(nx.random_regular_graph(3, 10_000, int(rng.integers(2**32))), [1], rng),
    "SK 800": lambda rng: _gaussian(nx.complete_graph(800), rng),
    "independent set 2,000": partial(_independent_set, 2000),
    "assignment 20": partial(_assignment, 20),
    "tour 16": partial(_tour, 16),
    "knapsack 60": partial(_knapsack, 60),
    "knapsack 60, three limits": partial(_knapsack, 60, limits=3),
    "quadratic knapsack 60": partial(_quadratic_knapsack, 60),
}
