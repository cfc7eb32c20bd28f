"""Random subsets of the spins that are narrow enough to minimise over exactly.

The spin with the fewest free neighbours is eliminated next. When each has too many, one is held instead. A search needs
thousands of subsets a second, each of a different graph, which leaves no time for the solvers' better orders.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.words import Polynomial
from orderopt.support.bits import random_below, random_state
from orderopt.support.compiling import helper, kernel

_OPEN, _HELD, _ELIMINATED = range(3)


class _Cliques(NamedTuple):
    """The graph that is left: a clique for each term, and then one for each elimination. A link is a membership."""

    starts: np.ndarray
    """Of each clique's links."""
    is_absorbed: np.ndarray
    spin_of: np.ndarray
    clique_of: np.ndarray
    first_link: np.ndarray
    next_link: np.ndarray
    """Linked lists of each spin's links, which end with −1."""


class _Spins(NamedTuple):
    fates: np.ndarray
    degrees: np.ndarray
    """Capped at one more than the width."""
    by_degree: np.ndarray
    """(degrees, spins) the open spins, in the first `counts[degree]` places of each row."""
    counts: np.ndarray
    places: np.ndarray
    is_listed: np.ndarray
    """Scratch space, all false between uses."""


def narrow_subset(exponent: Polynomial, spins: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Spins in an elimination order that needs no table over more than `width` of them."""
    cliques = len(exponent.members) + spins
    links = exponent.members.size + spins * width
    graph = _Cliques(
        starts=np.zeros(cliques + 1, np.int64),
        is_absorbed=np.zeros(cliques, np.bool_),
        spin_of=np.empty(links, np.int32),
        clique_of=np.empty(links, np.int32),
        first_link=np.full(spins, -1),
        next_link=np.empty(links, np.int64),
    )
    table = _Spins(
        fates=np.full(spins, _OPEN, np.uint8),
        degrees=np.empty(spins, np.int64),
        by_degree=np.empty((width + 2, spins), np.int32),
        counts=np.zeros(width + 2, np.int64),
        places=np.empty(spins, np.int64),
        is_listed=np.zeros(spins, np.bool_),
    )
    order, touched = np.empty((2, spins), np.int32)
    counted = np.empty(width + 1, np.int32)
    return order[: _choose(exponent.members, graph, table, touched, counted, random_state(rng), order)]


@helper
def _add_clique(graph: _Cliques, clique: int, members: np.ndarray) -> None:
    link = graph.starts[clique]
    for spin in members:
        if spin >= 0:
            graph.spin_of[link], graph.clique_of[link] = spin, clique
            graph.next_link[link] = graph.first_link[spin]
            graph.first_link[spin] = link
            link += 1
    graph.starts[clique + 1] = link


@helper
def _list_neighbours(graph: _Cliques, spins: _Spins, spin: int, found: np.ndarray) -> int:
    """Write as many open neighbours as `found` holds, and return their number. Links that lead to none are dropped."""
    count = 0
    previous, link = -1, graph.first_link[spin]
    while link >= 0 and count < len(found):
        clique = graph.clique_of[link]
        is_useful = False
        if not graph.is_absorbed[clique]:
            for other in graph.spin_of[graph.starts[clique] : graph.starts[clique + 1]]:
                if other != spin and spins.fates[other] == _OPEN:
                    is_useful = True
                    if not spins.is_listed[other] and count < len(found):
                        spins.is_listed[other] = True
                        found[count] = other
                        count += 1
        if is_useful:
            previous = link
        elif previous < 0:
            graph.first_link[spin] = graph.next_link[link]
        else:
            graph.next_link[previous] = graph.next_link[link]
        link = graph.next_link[link]
    for place in range(count):
        spins.is_listed[found[place]] = False
    return count


@helper
def _file(spins: _Spins, spin: int, degree: int) -> None:
    spins.degrees[spin], spins.places[spin] = degree, spins.counts[degree]
    spins.by_degree[degree, spins.counts[degree]] = spin
    spins.counts[degree] += 1


@helper
def _unfile(spins: _Spins, spin: int) -> None:
    degree = spins.degrees[spin]
    spins.counts[degree] -= 1
    last = spins.by_degree[degree, spins.counts[degree]]
    spins.by_degree[degree, spins.places[spin]] = last
    spins.places[last] = spins.places[spin]


@kernel
def _choose(
    members: np.ndarray,
    graph: _Cliques,
    spins: _Spins,
    touched: np.ndarray,
    counted: np.ndarray,
    random: np.ndarray,
    order: np.ndarray,
) -> int:
    """Write the eliminated spins to `order`, and return their number."""
    for term in range(len(members)):
        _add_clique(graph, term, members[term])
    for spin in range(len(order)):
        _file(spins, spin, _list_neighbours(graph, spins, spin, counted))
    eliminated = 0
    for _ in range(len(order)):
        degree = 0
        while not spins.counts[degree]:
            degree += 1
        spin = spins.by_degree[degree, random_below(random, spins.counts[degree])]
        _unfile(spins, spin)
        neighbours = touched[: _list_neighbours(graph, spins, spin, touched)]
        if degree == len(counted):
            spins.fates[spin] = _HELD
        else:
            spins.fates[spin] = _ELIMINATED
            link = graph.first_link[spin]
            while link >= 0:
                graph.is_absorbed[graph.clique_of[link]] = True
                link = graph.next_link[link]
            _add_clique(graph, len(members) + eliminated, neighbours)
            order[eliminated] = spin
            eliminated += 1
        for neighbour in neighbours:
            _unfile(spins, neighbour)
            _file(spins, neighbour, _list_neighbours(graph, spins, neighbour, counted))
    return eliminated
