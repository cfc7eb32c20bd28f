"""Splits each row's gaps into independent groups, and counts what it would cost to eliminate each group.

Gaps are eliminated in reverse sampling order, so no bag is wider than it would be for the whole model.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.variables import GAP
from orderopt.exact.gaps.network import Network, Scopes
from orderopt.support.compiling import helper, kernel
from orderopt.support.disjoint_sets import root_of

_MAX_WIDTH = 26
"""Derived: a bag of more gaps has over 2²⁶ entries, which is more than is ever spent."""


class Bags(NamedTuple):
    """Those of one row. A gap's bag is itself, and the earlier gaps that matter once the later ones are summed out."""

    members: np.ndarray
    """(ranks, `_MAX_WIDTH`), the latest first."""
    widths: np.ndarray
    """0 for a variable with no bag. A bag that has reached `_MAX_WIDTH` may lack members."""
    homes: np.ndarray
    """For each conditional, the latest gap that it reads, in whose bag it belongs; or −1."""

    @classmethod
    def empty(cls, n: int) -> "Bags":
        return cls(np.empty((n, _MAX_WIDTH), np.int64), np.empty(n, np.int64), np.empty(n, np.int64))


class Groups(NamedTuple):
    """All three are (rows, ranks). A group is a set of conditionals, and is named by the rank of one of them."""

    names: np.ndarray
    """The group of each conditional. One that reads no gap, or that is not needed, is a group by itself."""
    states: np.ndarray
    """How many patterns the gaps among each conditional's parents have."""
    entries: np.ndarray
    """At each group's name, the entries of all its tables and bags."""


def groups_of(network: Network, rows: np.ndarray, is_needed: np.ndarray) -> Groups:
    groups = Groups(np.empty(rows.shape, np.int64), np.zeros(rows.shape), np.zeros(rows.shape))
    _survey(network.scopes, rows, is_needed, Bags.empty(network.n), groups)
    return groups


@helper
def lay_bags(scopes: Scopes, row: np.ndarray, is_needed: np.ndarray, bags: Bags) -> None:
    for rank in range(len(row)):
        bags.widths[rank] = 0
    for rank in range(len(row)):
        bags.homes[rank] = -1
        if not is_needed[rank]:
            continue
        scope = scopes.members[scopes.starts[rank] : scopes.starts[rank + 1]]
        for member in scope:
            if row[member] == GAP:
                bags.homes[rank] = max(bags.homes[rank], member)
        for member in scope:
            if row[member] == GAP:
                _insert(bags, bags.homes[rank], member)
    for rank in range(len(row) - 1, -1, -1):
        for place in range(1, bags.widths[rank]):
            _insert(bags, bags.members[rank, 1], bags.members[rank, place])


@helper
def _insert(bags: Bags, bag: int, gap: int) -> None:
    members, width = bags.members[bag], bags.widths[bag]
    place = 0
    while place < width and members[place] > gap:
        place += 1
    if width == _MAX_WIDTH or (place < width and members[place] == gap):
        return
    for moved in range(width, place, -1):
        members[moved] = members[moved - 1]
    members[place] = gap
    bags.widths[bag] += 1


@kernel
def _survey(scopes: Scopes, rows: np.ndarray, is_needed: np.ndarray, bags: Bags, groups: Groups) -> None:
    for at in range(len(rows)):
        row, names = rows[at], groups.names[at]
        lay_bags(scopes, row, is_needed[at], bags)
        for rank in range(len(row)):
            names[rank] = rank
        for rank in range(len(row)):
            if is_needed[at, rank]:
                groups.states[at, rank] = 1
                for parent in scopes.members[scopes.starts[rank] + 1 : scopes.starts[rank + 1]]:
                    if row[parent] == GAP:
                        groups.states[at, rank] *= scopes.cardinalities[parent]
                        names[root_of(names, rank)] = root_of(names, parent)
        for rank in range(len(row)):
            names[rank] = root_of(names, rank)
            in_bag = 1.0 if bags.widths[rank] else 0.0
            for member in bags.members[rank, : bags.widths[rank]]:
                in_bag *= scopes.cardinalities[member]
            groups.entries[at, names[rank]] += in_bag + groups.states[at, rank] * scopes.cardinalities[rank]
