"""What the block search keeps. The tables start small, and grow as they fill."""

from typing import NamedTuple, Protocol, cast

import numpy as np

from orderopt.solvers.proof import sieve
from orderopt.solvers.trees.set_index import BYTES_PER_SET, SetIndex, enlarged, new_index
from orderopt.support import bits
from orderopt.support.memory import lengthened, untouched_zeros

WHOLE_GRAPH = 0
"""The number of the block that is the whole graph."""
NO_CLIQUE = 0
"""Cliques are numbered from 1, so this ends a list of them."""
COST, BEST_CLIQUE, IS_SETTLED, FIRST_WAITING, NEXT_WAITING, _COLUMNS = range(6)
"""The columns of `Inner.facts`. Row i is about block i, but its NEXT_WAITING is about clique i.

COST is the least known number of parent sets of size d, plus one, so that 0 means that none is known.
"""
BLOCK, BORDER = range(2)
"""The two sets of an outer block."""

CANDIDATES_PER_BLOCK = 8
"""How the memory cap is divided. A guess, not tuned: most candidates are turned down."""
_MOST_BLOCKS = 2**27
"""A stated limit, which keeps every number well within the 31 bits that it has in a table or a key."""


class State(Protocol):
    """The search's numbers. They are one NumPy record, which a kernel changes in place."""

    d: int
    cost_limit: int
    """Costs of this or more are pruned. With 0, K is not counted, and only the width is asked about."""
    level: int
    """The cost of the last block that left the heap. No cheaper one can follow."""
    work: int
    """Word operations, roughly, in this call of `advance`."""
    pending: int
    """The number of candidates that are still to be looked at."""
    role: int
    """What the pending candidates may turn out to be."""
    waking: int
    """The first of the cliques whose wait for a block has ended."""
    clique_count: int
    queued: int
    """The size of the heap."""
    outer_count: int
    crowned: int
    """The outer blocks below this number have given their crowns as candidates."""
    cursor: int
    scan_end: int
    """The outer blocks from the cursor to here are still to be joined to the block in hand."""


_STATE = np.dtype((np.record, [(name, np.int64) for name in State.__annotations__]))


class Inner(NamedTuple):
    """The inner blocks, and the potential maximal cliques that they can be ordered from."""

    numbers: SetIndex
    facts: np.ndarray
    cliques: np.ndarray
    heap: np.ndarray
    """The blocks that have a cost and have not been joined yet, from slot 1."""


class Outer(NamedTuple):
    sets: np.ndarray
    """Indexed by the outer block's number, then BLOCK or BORDER, then the word."""
    tiles: np.ndarray
    """The same blocks, laid out for the sieve."""


class Candidates(NamedTuple):
    """Sets that may be a clique or the border of an outer block."""

    numbers: SetIndex
    tried_as_border: np.ndarray
    pending: np.ndarray
    """A stack of sets."""


class Scratch(NamedTuple):
    parts: np.ndarray
    borders: np.ndarray
    """The components of the graph less the set in hand, and their neighbourhoods."""
    crib: np.ndarray
    outlet: np.ndarray
    """The block that the clique in hand orders, and its neighbourhood."""
    joining: np.ndarray
    """The BLOCK and BORDER of the settled block that is being joined to the outer ones."""
    listed: np.ndarray


def new_state(d: int, cost_limit: int) -> State:
    state = cast(State, np.zeros(1, _STATE)[0])
    state.d = d
    state.cost_limit = cost_limit
    return state


def new_scratch(n: int) -> Scratch:
    crib, outlet = bits.empty_sets(2, n)
    return Scratch(
        parts=bits.empty_sets(n + 1, n),
        borders=bits.empty_sets(n + 1, n),
        crib=crib,
        outlet=outlet,
        joining=bits.empty_sets(2, n),
        listed=np.zeros(max(n, sieve.TILE) + 1, np.int64),
    )


def most_blocks(n: int, memory_mb: float) -> int:
    """How many inner blocks, cliques and outer blocks, each with its share of candidates, fit in the memory."""
    set_bytes = 8 * bits.word_count(n)
    inner_bytes = BYTES_PER_SET + 4 * _COLUMNS + set_bytes + 8  # An index entry, facts, a clique and a heap key.
    outer_bytes = 4 * set_bytes  # Two sets, and the same again in the sieve.
    candidate_bytes = BYTES_PER_SET + 1
    unit = inner_bytes + outer_bytes + CANDIDATES_PER_BLOCK * candidate_bytes
    return min(int(memory_mb * 2**20) // unit, _MOST_BLOCKS)


def new_inner(capacity: int, n: int) -> Inner:
    return Inner(
        numbers=new_index(capacity),
        facts=np.zeros((capacity + 1, _COLUMNS), np.int32),
        cliques=bits.empty_sets(capacity + 1, n),
        heap=np.zeros(capacity + 1, np.int64),
    )


def grown_inner(inner: Inner, capacity: int) -> Inner:
    return Inner(
        numbers=enlarged(inner.numbers, capacity),
        facts=lengthened(inner.facts, capacity + 1),
        cliques=lengthened(inner.cliques, capacity + 1),
        heap=lengthened(inner.heap, capacity + 1),
    )


def new_outer(capacity: int, n: int) -> Outer:
    return Outer(sets=np.zeros((capacity, 2, bits.word_count(n)), np.uint64), tiles=sieve.new_tiles(capacity, n))


def grown_outer(outer: Outer, capacity: int) -> Outer:
    return Outer(sets=lengthened(outer.sets, capacity), tiles=lengthened(outer.tiles, sieve.tile_count(capacity)))


def new_candidates(capacity: int, n: int) -> Candidates:
    return Candidates(
        numbers=new_index(capacity),
        tried_as_border=np.zeros(capacity + 1, np.bool_),
        pending=untouched_zeros((max(n, sieve.TILE), bits.word_count(n)), np.uint64),
    )


def grown_candidates(candidates: Candidates, capacity: int) -> Candidates:
    return Candidates(
        numbers=enlarged(candidates.numbers, capacity),
        tried_as_border=lengthened(candidates.tried_as_border, capacity + 1),
        pending=candidates.pending,
    )
