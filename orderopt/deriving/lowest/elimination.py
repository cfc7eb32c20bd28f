"""Exact minimisation over some of the spins, with the rest held: bucket elimination with max in place of the sum.

The kernels know a free spin by its turn, which is its place in the elimination order. A table's bit k is set where the
k-th turn of its scope is flipped from the state given. Scopes ascend, so bit 0 is the bucket that the table waits in.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.words import Polynomial
from orderopt.deriving.lowest.states import sign_of
from orderopt.support.bits import popcount
from orderopt.support.budget import Checkpoint, carry_on
from orderopt.support.compiling import helper, kernel

_BLOCK_BITS = 10
"""Derived: tables are filled in blocks whose scratch space, 20 kB, stays in the first-level cache."""
_ENTRIES_PER_CALL = 2**21
"""Derived: some 10 ms between checkpoints."""


class _Buckets(NamedTuple):
    term_scopes: np.ndarray
    """The turns of each term's members, with −1 for one that is held. It and `scopes` are padded with −1."""
    first_term: np.ndarray
    next_term: np.ndarray
    """Linked lists of each bucket's terms, which end with −1."""
    first_child: np.ndarray
    next_child: np.ndarray
    """The same, of the turns whose tables wait in it."""
    scopes: np.ndarray
    """(turns, width)."""
    sizes: np.ndarray
    starts: np.ndarray
    """Of each turn's table among all the tables, and then their end."""
    is_too_wide: np.ndarray
    """By turn. The plan goes on as if such a spin were held, but its tables cannot be filled."""


class _BlockScratch(NamedTuple):
    bit_of: np.ndarray
    """By turn: its bit in the table being filled."""
    slopes: np.ndarray
    kept: np.ndarray
    flipped: np.ndarray
    """For each entry of a block: the bucket's sum with its own spin kept, and flipped."""
    places: np.ndarray


def narrow_subset(exponent: Polynomial, spins: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Random spins, in an elimination order that needs no table over more than `width` of them.

    Those in the fewest terms go first. A search needs thousands of subsets a second, each of a different graph, and
    gains as much from more of them as from better orders.
    """
    members = exponent.members
    order = np.argsort(np.bincount(members[members >= 0], minlength=spins) + rng.random(spins))
    return order[~_planned(members, spins, order, width).is_too_wide]


def minimised(
    exponent: Polynomial, bits: np.ndarray, free: np.ndarray, width: int, checkpoint: Checkpoint = carry_on
) -> np.ndarray | None:
    """The lowest state that differs from `bits` only in `free`, which lists spins in elimination order.

    None if a table would be over more than `width` spins. `checkpoint` may raise to abandon the work.
    """
    members, coefficients = exponent.members, exponent.coefficients
    count = len(free)
    buckets = _planned(members, len(bits), free, width)
    if buckets.is_too_wide.any():
        return None
    tables = np.empty(buckets.starts[-1])
    block = 1 << min(width, _BLOCK_BITS)
    scratch = _BlockScratch(
        bit_of=np.empty(count, np.int64),
        slopes=np.empty(_BLOCK_BITS),
        kept=np.empty(block),
        flipped=np.empty(block),
        places=np.empty(block, np.uint32),
    )
    turn = 0
    while turn < count:
        checkpoint()
        turn = _fill_tables(members, coefficients, bits, buckets, scratch, tables, turn)
    flips = np.zeros(count, np.uint8)
    _choose_flips(members, coefficients, bits, buckets, tables, flips)
    lowest = bits.copy()
    lowest[free] ^= flips
    return lowest


def _planned(members: np.ndarray, spins: int, free: np.ndarray, width: int) -> _Buckets:
    count = len(free)
    # The padding of the members finds the spare −1 at the end.
    turns = np.full(spins + 1, -1, np.int32)
    turns[free] = np.arange(count)
    buckets = _Buckets(
        term_scopes=np.ascontiguousarray(turns[members]),
        first_term=np.full(count, -1),
        next_term=np.empty(len(members), np.int64),
        first_child=np.full(count, -1),
        next_child=np.empty(count, np.int64),
        scopes=np.full((count, width), -1, np.int32),
        sizes=np.zeros(count, np.int64),
        starts=np.zeros(count + 1, np.int64),
        is_too_wide=np.zeros(count, np.bool_),
    )
    _plan(buckets)
    return buckets


@helper
def _admit(buckets: _Buckets, turn: int, other: int) -> bool:
    """Insert `other` in the scope of `turn` if it comes later. False if there is no room."""
    scope, size = buckets.scopes[turn], buckets.sizes[turn]
    if other <= turn:
        return True
    place = 0
    while place < size and scope[place] < other:
        place += 1
    if place < size and scope[place] == other:
        return True
    if size == len(scope):
        return False
    for moved in range(size, place, -1):
        scope[moved] = scope[moved - 1]
    scope[place] = other
    buckets.sizes[turn] += 1
    return True


@helper
def _file(scopes: np.ndarray, first: np.ndarray, following: np.ndarray, row: int, turn: int) -> None:
    """Let a term or a table wait for the earliest of its turns after this one, if it has any."""
    earliest = len(first)
    for other in scopes[row]:
        if other > turn:
            earliest = min(earliest, other)
    if earliest < len(first):
        following[row] = first[earliest]
        first[earliest] = row


@kernel
def _plan(buckets: _Buckets) -> None:
    """Fill in the lists and the scopes."""
    terms = buckets.term_scopes, buckets.first_term, buckets.next_term
    children = buckets.scopes, buckets.first_child, buckets.next_child
    for term in range(len(buckets.term_scopes)):
        _file(buckets.term_scopes, buckets.first_term, buckets.next_term, term, -1)
    for turn in range(len(buckets.sizes)):
        fits = True
        for scopes, first, following in (terms, children):
            row = first[turn]
            while row >= 0 and fits:
                for other in scopes[row]:
                    fits &= _admit(buckets, turn, other)
                row = following[row]
        buckets.starts[turn + 1] = buckets.starts[turn] + (1 << buckets.sizes[turn])
        buckets.is_too_wide[turn] = not fits
        if fits:
            _file(buckets.scopes, buckets.first_child, buckets.next_child, turn, turn)
            continue
        for scopes, first, following in (terms, children):
            while first[turn] >= 0:
                row = first[turn]
                first[turn] = following[row]
                _file(scopes, first, following, row, turn)


@helper
def _start_with_terms(
    members: np.ndarray,
    coefficients: np.ndarray,
    bits: np.ndarray,
    buckets: _Buckets,
    scratch: _BlockScratch,
    turn: int,
    start: int,
) -> None:
    """Set the sums of the block at `start` to the bucket's own terms."""
    block_bits = min(buckets.sizes[turn], _BLOCK_BITS)
    length = 1 << block_bits
    kept, flipped, slopes = scratch.kept, scratch.flipped, scratch.slopes
    for entry in range(length):
        flipped[entry] = 0.0
    for bit in range(block_bits):
        slopes[bit] = 0.0
    kept[0] = 0.0
    # Terms with at most one spin that varies in the block are linear in its bits. The others gather in `flipped`.
    term = buckets.first_term[turn]
    while term >= 0:
        mask = 0
        for other in buckets.term_scopes[term]:
            if other > turn:
                mask |= 1 << scratch.bit_of[other]
        value = coefficients[term] * sign_of(members, term, bits) * _sign_of_bits(mask & start)
        mask &= length - 1
        if mask & (mask - 1):
            for entry in range(length):
                flipped[entry] += value * _sign_of_bits(mask & entry)
        else:
            kept[0] += value
            if mask:
                slopes[popcount(np.uint64(mask - 1))] -= 2 * value
        term = buckets.next_term[term]
    for bit in range(block_bits):
        upper, slope = kept[1 << bit :], slopes[bit]
        for entry in range(1 << bit):
            upper[entry] = kept[entry] + slope
    for entry in range(length):
        kept[entry] += flipped[entry]
        flipped[entry] = -kept[entry]


@helper
def _sign_of_bits(mask: int) -> int:
    return 1 - 2 * (popcount(np.uint64(mask)) & 1)


@helper
def _add_child(buckets: _Buckets, scratch: _BlockScratch, tables: np.ndarray, child: int, start: int) -> None:
    """Add a table to the sums of the block at `start` of the bucket that it waits in."""
    block_bits = min(buckets.sizes[buckets.scopes[child, 0]], _BLOCK_BITS)
    scope, size, places = buckets.scopes[child], buckets.sizes[child], scratch.places
    places[0] = 0
    for place in range(1, size):
        places[0] += ((start >> scratch.bit_of[scope[place]]) & 1) << place
    place = 1
    for bit in range(block_bits):
        stride = 0
        if place < size and scratch.bit_of[scope[place]] == bit:
            stride = 1 << place
            place += 1
        upper = places[1 << bit :]
        for entry in range(1 << bit):
            upper[entry] = places[entry] + stride
    if_kept, if_flipped = tables[buckets.starts[child] :], tables[buckets.starts[child] + 1 :]
    for entry in range(1 << block_bits):
        scratch.kept[entry] += if_kept[places[entry]]
        scratch.flipped[entry] += if_flipped[places[entry]]


@kernel
def _fill_tables(
    members: np.ndarray,
    coefficients: np.ndarray,
    bits: np.ndarray,
    buckets: _Buckets,
    scratch: _BlockScratch,
    tables: np.ndarray,
    turn: int,
) -> int:
    """Fill some tables from that of `turn` on, and return the next turn."""
    enough = buckets.starts[turn] + _ENTRIES_PER_CALL
    while turn < len(buckets.sizes) and buckets.starts[turn] < enough:
        size = buckets.sizes[turn]
        for place in range(size):
            scratch.bit_of[buckets.scopes[turn, place]] = place
        length = 1 << min(size, _BLOCK_BITS)
        for start in range(0, 1 << size, length):
            _start_with_terms(members, coefficients, bits, buckets, scratch, turn, start)
            child = buckets.first_child[turn]
            while child >= 0:
                _add_child(buckets, scratch, tables, child, start)
                child = buckets.next_child[child]
            block = tables[buckets.starts[turn] + start :]
            for entry in range(length):
                block[entry] = max(scratch.kept[entry], scratch.flipped[entry])
        turn += 1
    return turn


@kernel
def _choose_flips(
    members: np.ndarray,
    coefficients: np.ndarray,
    bits: np.ndarray,
    buckets: _Buckets,
    tables: np.ndarray,
    flips: np.ndarray,
) -> None:
    """From the last turn back. A tie flips, so that repeated calls wander among states of one energy."""
    for turn in range(len(flips) - 1, -1, -1):
        gain = 0.0
        term = buckets.first_term[turn]
        while term >= 0:
            value = coefficients[term] * sign_of(members, term, bits)
            for other in buckets.term_scopes[term]:
                if other > turn and flips[other]:
                    value = -value
            gain -= 2 * value
            term = buckets.next_term[term]
        child = buckets.first_child[turn]
        while child >= 0:
            entry = buckets.starts[child]
            for place in range(1, buckets.sizes[child]):
                entry += np.int64(flips[buckets.scopes[child, place]]) << place
            gain += tables[entry + 1] - tables[entry]
            child = buckets.next_child[child]
        flips[turn] = gain >= 0
