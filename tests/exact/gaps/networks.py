"""Small models of every kind, and their distributions by enumeration."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd

import orderopt
from orderopt.core.conditionals.softmax import SoftmaxConditional, Split
from orderopt.core.conditionals.terms import TermConditional
from orderopt.core.variables import Variables


def named_model(conditionals, cardinalities):
    labels = tuple(f"v{node}" for node in range(len(cardinalities)))
    names = [tuple("abcdefgh"[:count]) for count in cardinalities]
    return orderopt.AutoregressiveModel(Variables.of(labels, names), conditionals)


def fitted_softmax(rng, n, strength=2.0, density=0.5, fewest=1):
    cardinalities = rng.integers(fewest, 4, n).tolist()
    order = rng.permutation(n).tolist()
    conditionals = []
    for rank, node in enumerate(order):
        parents = [parent for parent in order[:rank] if rng.random() < density]
        stems = [((), parent) for parent in parents]
        stems += [(((first, 0),), second) for first, second in zip(parents[::2], parents[1::2], strict=False)]
        splits = [
            Split(stem, by, rng.normal(0, strength, (cardinalities[by], cardinalities[node]))) for stem, by in stems
        ]
        conditionals.append(SoftmaxConditional.of(node, rng.normal(size=cardinalities[node]), splits, cardinalities))
    return named_model(conditionals, cardinalities)


def fitted_spins(rng, n):
    order = rng.permutation(n).tolist()
    conditionals = []
    for rank, node in enumerate(order):
        members = [(-1, -1), *(pair for pair in combinations([*order[:rank], -1], 2) if rng.random() < 0.4)]
        conditionals.append(TermConditional(node, np.array(members), rng.normal(size=len(members))))
    return orderopt.AutoregressiveModel(Variables.of_spins([f"v{node}" for node in range(n)], "binary"), conditionals)


def derived_spins(rng, n):
    graph = nx.path_graph([f"v{node}" for node in range(n)])
    graph.add_edges_from(pair for pair in combinations(list(graph), 2) if rng.random() < 0.3)
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "coupling")
    return orderopt.derive(graph, order="sequential", given={"v1": -1})


def derived_tables(rng, n):
    """They have zeros, but the state of all first values is possible."""
    cardinalities = rng.integers(1, 4, n)
    factors = []
    for scope in [[node] for node in range(n)] + [rng.choice(n, min(n, 3), replace=False) for _ in range(n - 1)]:
        table = rng.random(cardinalities[scope]) * (rng.random(cardinalities[scope]) < 0.8)
        table.flat[0] = 1
        factors.append(([f"v{node}" for node in scope], table))
    return orderopt.derive(orderopt.factor_graph(factors))


KINDS = [fitted_softmax, fitted_spins, derived_spins, derived_tables]


def enumerated(model):
    """Every row, and its probability."""
    states = pd.DataFrame(list(product(*model.values.values())), columns=model.labels)
    return states, np.exp(model.log_prob(states))


def agreeing(states, row):
    known = row.dropna()
    return (states[known.index].to_numpy(object) == known.to_numpy(object)).all(axis=1)
