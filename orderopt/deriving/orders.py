"""The orders that a derivation chooses among."""

import heapq

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.deriving.derivation import MAX_PROJECTED_SPINS
from orderopt.deriving.projection.terms import MAX_DEGREE
from orderopt.exact.spins import MAX_SAMPLED_WIDTH
from orderopt.solvers.proof.contraction import merged_around
from orderopt.solvers.side_orders import narrow_order
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.errors import TooWideError

TOO_LARGE = f"too wide for exact tables, and beyond them the limit is {MAX_PROJECTED_SPINS:,} spins"
_SEARCH_SHARE = 0.06
"""Chosen on the TwoBo glasses."""
_STRONG_EDGES_PER_NODE = 2
"""Not tuned: as many as a square lattice has."""
_CLEAR_RATIO = 1.2
"""Strong edges are ordered only if all edges are this much more numerous, and this much weaker. Not tuned."""
_GLANCE_NODES = 4096
"""Derived: a square lattice still has a width of about 64 when it is shrunk to this."""
_GLANCE_STEPS = STEPS_PER_SECOND // 10
"""Derived: a small part of the 2 s in which a model that is too large must be refused."""
_HOPELESS_WIDTH = 3 * MAX_SAMPLED_WIDTH // 2
"""Not tuned: it allows for a brief search that ends well above the least width."""


def candidate_orders(ising: IsingModel, seed: int, budget: Budget) -> dict[str, EliminationTree]:
    """The likeliest winner first. Where a few edges hold most of the strength, their own graph is ordered too."""
    graph = ising.graph
    if ising.n > MAX_PROJECTED_SPINS and _is_plainly_wide(ising, seed, budget):
        raise TooWideError(TOO_LARGE)
    strong = _strong_edges(ising)
    graphs = {"found": graph} if strong is None else {"strong edges": strong, "found": graph}
    trees = {
        name: eliminate(graph, narrow_order(searched, seed, budget.part(_SEARCH_SHARE / len(graphs))))
        for name, searched in graphs.items()
    }
    if ising.has_higher_terms and ising.n <= MAX_PROJECTED_SPINS:
        trees = {"fewest terms": eliminate(graph, fewest_terms_order(ising))} | trees
    return trees | {"sequential": eliminate(graph, np.arange(ising.n))}


def fewest_terms_order(ising: IsingModel) -> np.ndarray:
    """A sampling order from eliminating, again and again, the spin that is in the fewest terms.

    The graph overstates what a long term costs. A spin in one term leaves no message at all, and a spin in two leaves
    their product, however wide its parent set is. One in more is taken to leave the product of its two shortest.
    """
    holders: list[set[frozenset[int]]] = [set() for _ in range(ising.n)]
    for term in map(frozenset, ising.exponent.scopes()):
        for spin in term:
            holders[spin].add(term)

    def cost(spin: int) -> tuple[int, int, int]:
        return len(holders[spin]), sum(map(len, holders[spin])), spin

    waiting = {spin: cost(spin) for spin in range(ising.n)}
    heap = sorted(waiting.values())
    eliminated = []
    while heap:
        *_, spin = entry = heapq.heappop(heap)
        if waiting.get(spin) != entry:
            continue
        del waiting[spin]
        eliminated.append(spin)
        terms = sorted(holders[spin], key=lambda term: (len(term), sorted(term)))
        for term in terms:
            for member in term:
                holders[member].remove(term)
        if len(terms) > 1 and len(product := terms[0] ^ terms[1]) <= MAX_DEGREE:
            for member in product:
                holders[member].add(product)
        for member in frozenset().union(*terms) - {spin}:
            waiting[member] = cost(member)
            heapq.heappush(heap, waiting[member])
    return np.array(eliminated[::-1])


def _strong_edges(ising: IsingModel) -> Graph | None:
    squares = ising.couplings**2
    strong = np.argsort(-squares, kind="stable")[: _STRONG_EDGES_PER_NODE * ising.n]
    if _CLEAR_RATIO * len(strong) < len(squares) and squares[strong].mean() > _CLEAR_RATIO * squares.mean():
        return Graph.from_edges(ising.n, ising.edges[strong])
    return None


def _is_plainly_wide(ising: IsingModel, seed: int, budget: Budget) -> bool:
    """Whether a long search for an order whose tables fit would be in vain.

    A small minor is quick to search, and its least width is no more than the graph's.
    """
    minor = merged_around(ising.graph, np.random.default_rng(seed).permutation(ising.n)[:_GLANCE_NODES])
    # An order from a search that the time limit had cut short would be wide for no good reason.
    order = narrow_order(minor, seed, Budget(steps=_GLANCE_STEPS, stop=budget.stop))
    return not budget.stop.is_set() and eliminate(minor, order).sizes.max() > _HOPELESS_WIDTH
