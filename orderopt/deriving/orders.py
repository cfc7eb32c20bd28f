"""The orders that a derivation chooses among."""

import numpy as np

from orderopt.deriving.derivation import Derivation, derive_model
from orderopt.graphs.indexed import Graph
from orderopt.models.ising import IsingModel
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.phases import narrow_order
from orderopt.support.budget import Budget

_SEARCH_SHARE = 0.06


_STRONG_EDGES_PER_NODE = 2


def derive_indexed(ising: IsingModel, seed: int, budget: Budget) -> Derivation:
    """The model alone, at β = 1, with all the time spent on building it."""
    ising = without_zeros(ising)
    return derive_model(ising, 1.0, candidate_orders(ising, seed, budget), None, np.random.default_rng(seed), budget)


def without_zeros(ising: IsingModel) -> IsingModel:
    coupled = ising.couplings != 0
    return IsingModel(ising.fields, ising.edges[coupled], ising.couplings[coupled])


def uncoupled_tree(n: int, order: np.ndarray | None) -> EliminationTree:
    return eliminate(Graph.from_edges(n, []), np.arange(n) if order is None else order)


def candidate_orders(ising: IsingModel, seed: int, budget: Budget) -> dict[str, EliminationTree]:
    """The likeliest winner first. Where a few edges hold most of the strength, their own graph is ordered too."""
    graph, squares = ising.graph, ising.couplings**2
    strong = np.argsort(-squares, kind="stable")[: _STRONG_EDGES_PER_NODE * ising.n]
    graphs = {"found": graph}
    if 1.2 * len(strong) < len(squares) and squares[strong].mean() > 1.2 * squares.mean():
        graphs = {"strong edges": Graph.from_edges(ising.n, ising.edges[strong]), **graphs}
    trees = {
        name: eliminate(graph, narrow_order(searched, seed, budget.part(_SEARCH_SHARE / len(graphs))))
        for name, searched in graphs.items()
    }
    return trees | {"sequential": eliminate(graph, np.arange(ising.n))}
