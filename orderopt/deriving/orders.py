"""The orders that a derivation chooses among."""

import numpy as np

from orderopt.deriving.derivation import MAX_PROJECTED_SPINS, Derivation, derive_model
from orderopt.deriving.exact import MAX_SAMPLED_WIDTH, tables_fit
from orderopt.graphs.indexed import Graph
from orderopt.models.ising import IsingModel
from orderopt.ordering.elimination import EliminationTree, eliminate
from orderopt.solvers.phases import narrow_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_SEARCH_SHARE = 0.06
"""Chosen."""
_STRONG_EDGES_PER_NODE = 2
"""Not tuned: as many as a square lattice has."""
_CLEAR_RATIO = 1.2
"""Strong edges are ordered only if all edges are this much more numerous, and this much weaker. Not tuned."""
_GLANCE_STEPS = STEPS_PER_SECOND // 2
"""Derived: a quarter of the 2 s in which a model that is too large must be refused."""
_HOPELESS_WIDTH = 2 * MAX_SAMPLED_WIDTH
"""Not tuned. The tables of over 2¹⁶ spins fit only with about ten parents each, which no search reaches from here."""


def derive_indexed(ising: IsingModel, seed: int, budget: Budget) -> Derivation:
    """The model alone, at β = 1, with all the time spent on building it."""
    ising = without_zeros(ising)
    trees = candidate_orders(ising, seed, budget)
    return derive_model(ising, beta=1.0, trees=trees, max_terms=None, rng=np.random.default_rng(seed), budget=budget)


def without_zeros(ising: IsingModel) -> IsingModel:
    coupled = ising.couplings != 0
    return IsingModel(ising.fields, ising.edges[coupled], ising.couplings[coupled])


def uncoupled_tree(n: int, order: np.ndarray | None) -> EliminationTree:
    return eliminate(Graph.from_edges(n, []), np.arange(n) if order is None else order)


def candidate_orders(ising: IsingModel, seed: int, budget: Budget) -> dict[str, EliminationTree]:
    """The likeliest winner first. Where a few edges hold most of the strength, their own graph is ordered too."""
    graph = ising.graph
    if ising.n > MAX_PROJECTED_SPINS:
        trees = {"found": _for_tables_alone(graph, seed, budget)}
    else:
        strong = _strong_edges(ising)
        graphs = {"found": graph} if strong is None else {"strong edges": strong, "found": graph}
        trees = {
            name: eliminate(graph, narrow_order(searched, seed, budget.part(_SEARCH_SHARE / len(graphs))))
            for name, searched in graphs.items()
        }
    return trees | {"sequential": eliminate(graph, np.arange(ising.n))}


def _strong_edges(ising: IsingModel) -> Graph | None:
    squares = ising.couplings**2
    strong = np.argsort(-squares, kind="stable")[: _STRONG_EDGES_PER_NODE * ising.n]
    if _CLEAR_RATIO * len(strong) < len(squares) and squares[strong].mean() > _CLEAR_RATIO * squares.mean():
        return Graph.from_edges(ising.n, ising.edges[strong])
    return None


def _for_tables_alone(graph: Graph, seed: int, budget: Budget) -> EliminationTree:
    """For a model that is too large to project. It will be refused unless its tables fit, so look briefly first."""
    tree = eliminate(graph, narrow_order(graph, seed, budget.part(steps=_GLANCE_STEPS)))
    if tables_fit(tree) or tree.sizes.max() > _HOPELESS_WIDTH:
        return tree
    return eliminate(graph, narrow_order(graph, seed, budget.part(_SEARCH_SHARE)))
