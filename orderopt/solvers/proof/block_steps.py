"""The kernels of the block search, which `blocks` describes."""

import numpy as np

from orderopt.solvers.proof import sieve
from orderopt.solvers.proof.block_tables import (
    BEST_CLIQUE,
    BLOCK,
    BORDER,
    COST,
    FIRST_WAITING,
    IS_SETTLED,
    NEXT_WAITING,
    NO_CLIQUE,
    WHOLE_GRAPH,
    Candidates,
    Inner,
    Outer,
    Scratch,
    State,
)
from orderopt.solvers.proof.cliques import find_crib, find_outlet, full_components, is_cliquish
from orderopt.solvers.trees.set_index import COUNT, SetIndex, number_of, room
from orderopt.support import bits
from orderopt.support.compiling import helper, kernel

RUNNING, FOUND, REFUTED, FULL = range(4)
"""How `advance` ends. After FULL it can go on, once the table that is full has grown."""
SPARE_ROWS = 1
"""A table with no more free rows than this is full. Derived: a turn adds at most one row to each."""

_CLIQUE_ONLY, _JOINED, _SETTLED_BORDER = range(3)
"""What the pending candidates may be: a clique, that or the border of an outer block, or a settled block's border."""
_WAITS = -1
"""In place of the cost of a clique that has an unsettled block below it."""

_NUMBER_BITS = 31
_SIZE_BITS = 14
"""A heap key is a cost, a count of nodes and a block's number. Derived: the graphs have at most 4,096 nodes."""

_TURN_WORK = 10
_LOOK_UP_WORK = 100
_SPLIT_WORK = 200
_SPLIT_WORK_PER_NODE = 10
_TILE_WORK = 100
_SIEVE_SET_UP_PASSES = 4
_SIEVED_PER_WORK = 256
_JOIN_WORK = 10
"""The fixed parts of each operation, in word operations. Rough estimates, like all of `costs`."""


@kernel
def advance(
    adjacency: np.ndarray,
    state: State,
    inner: Inner,
    outer: Outer,
    candidates: Candidates,
    scratch: Scratch,
    work_limit: int,
) -> int:
    """Each turn splits the graph at one set: a woken clique, a candidate, or the clique of a block to settle.

    A block leaves the heap only when no other work is left, so that no cheaper way to order it can turn up later.
    The three kinds of set share one path, and the large helpers are called from here and not from one another,
    because a helper is compiled again at every call and in every caller.
    """
    n, words = adjacency.shape
    parts, borders, crib, outlet, joining, listed = scratch
    facts = inner.facts
    while state.work < work_limit:
        inner_room = min(room(inner.numbers), len(inner.cliques) - 1 - state.clique_count)
        outer_room = len(outer.sets) - state.outer_count
        if inner_room <= SPARE_ROWS or outer_room <= SPARE_ROWS or room(candidates.numbers) <= SPARE_ROWS:
            return FULL

        # Choose the set.
        clique = state.waking
        is_settling = False
        if clique != NO_CLIQUE:
            state.waking = facts[clique, NEXT_WAITING]
        elif state.pending:
            state.pending -= 1
        elif state.cursor < state.scan_end:
            end = min(state.scan_end, state.cursor + sieve.TILE)
            count = sieve.select(outer.tiles, state.cursor, end, joining[BLOCK], joining[BORDER], listed)
            _propose_joins(state, outer.sets, joining, listed, count, end, candidates.pending)
            continue
        elif state.crowned < state.outer_count:
            _propose_crowns(state, adjacency, outer.sets, listed, candidates.pending)
            continue
        elif state.queued:
            block = _take_cheapest(state, inner.heap)
            if block == WHOLE_GRAPH:
                return FOUND
            if state.cost_limit:
                if facts[block, IS_SETTLED]:
                    continue
                _settle(state, facts, block)
            clique = facts[block, BEST_CLIQUE]
            is_settling = True
        else:
            return REFUTED
        is_candidate = clique == NO_CLIQUE
        nodes = candidates.pending[state.pending] if is_candidate else inner.cliques[clique]
        size = bits.size_of(nodes)
        state.work += _TURN_WORK + words

        # Drop a candidate that can give nothing new, before the cost of splitting.
        number = 0
        is_new = may_be_border = False
        if is_candidate:
            if size > state.d + 1:
                continue
            known = candidates.numbers[COUNT]
            number = number_of(candidates.numbers, nodes)
            state.work += _LOOK_UP_WORK
            is_new = number > known
            may_be_border = state.role != _CLIQUE_ONLY and size <= state.d and not candidates.tried_as_border[number]
            if not (is_new or may_be_border):
                continue
        count = bits.split(adjacency, nodes, parts, borders)
        state.work += _SPLIT_WORK + n * (words + _SPLIT_WORK_PER_NODE) // 2

        # A candidate with a full component may border an outer block. One with none may be a clique.
        if is_candidate:
            full, largest = full_components(parts, borders, count, size)
            if may_be_border and (full < 2 or state.role == _SETTLED_BORDER):
                candidates.tried_as_border[number] = True
                if full:
                    sieve.insert(outer.tiles, state.outer_count, parts[largest], nodes, state.d + 1 - size)
                    _store_block(outer.sets[state.outer_count], parts[largest], nodes)
                    state.outer_count += 1
            if full or not is_new or not is_cliquish(adjacency, nodes, borders, count, listed):
                continue
            state.clique_count += 1
            clique = state.clique_count
            bits.assign(inner.cliques[clique], nodes)

        # The clique orders its crib. Join that block to the outer ones if it is settled, and otherwise price it.
        find_outlet(nodes, parts, borders, count, outlet, crib)
        find_crib(nodes, parts, borders, count, outlet, crib)
        state.work += 2 * count * (words + 2)
        if is_settling:
            _start_joining(state, crib, outlet, joining, candidates.pending)
            continue
        cost = _cost_below(clique, parts, borders, count, outlet, inner.numbers, facts)
        if cost == _WAITS:
            continue
        if state.cost_limit:
            cost += size > state.d
            if cost >= state.cost_limit:
                continue
        outside = n - bits.size_of(crib)
        block = number_of(inner.numbers, crib) if outside else WHOLE_GRAPH
        if facts[block, COST] == 0 or cost + 1 < facts[block, COST]:
            facts[block, COST] = cost + 1
            facts[block, BEST_CLIQUE] = clique
            if not state.cost_limit:
                _settle(state, facts, block)
            _queue(state, inner.heap, block, cost, outside)
    return RUNNING


@kernel
def list_support(adjacency: np.ndarray, clique: np.ndarray, block_numbers: SetIndex, scratch: Scratch) -> int:
    """Write the numbers of the blocks below a clique to `scratch.listed`, and return how many there are."""
    parts, borders = scratch.parts, scratch.borders
    count = bits.split(adjacency, clique, parts, borders)
    find_outlet(clique, parts, borders, count, scratch.outlet, scratch.crib)
    support = 0
    for part in range(count):
        if not bits.is_subset(borders[part], scratch.outlet):
            scratch.listed[support] = number_of(block_numbers, parts[part])
            support += 1
    return support


@helper
def _store_block(target: np.ndarray, block: np.ndarray, border: np.ndarray) -> None:
    for word in range(len(block)):
        target[BLOCK, word] = block[word]
        target[BORDER, word] = border[word]


@helper
def _start_joining(
    state: State, block: np.ndarray, border: np.ndarray, joining: np.ndarray, pending: np.ndarray
) -> None:
    """Take a settled block in hand. Its own border is the first candidate, and its joins follow."""
    for word in range(len(block)):
        joining[BLOCK, word] = block[word]
        joining[BORDER, word] = pending[0, word] = border[word]
    state.pending = 1
    state.role = _SETTLED_BORDER
    state.cursor = 0
    state.scan_end = state.outer_count


@helper
def _propose_joins(
    state: State,
    outer_sets: np.ndarray,
    joining: np.ndarray,
    sieved: np.ndarray,
    count: int,
    end: int,
    pending: np.ndarray,
) -> None:
    """Unite the border in hand with that of each sieved outer block that holds its block. The sieve ran to `end`."""
    kept = 0
    for place in range(count):
        number = sieved[place]
        left_out = bits.ZERO
        for word in range(pending.shape[1]):
            pending[kept, word] = joining[BORDER, word] | outer_sets[number, BORDER, word]
            left_out |= joining[BLOCK, word] & ~outer_sets[number, BLOCK, word]
        kept += left_out == bits.ZERO
    sieve_work = (end - state.cursor) * (state.d + _SIEVE_SET_UP_PASSES) // _SIEVED_PER_WORK
    state.work += _TILE_WORK + sieve_work + _JOIN_WORK * count
    state.cursor = end
    state.pending = kept
    state.role = _JOINED


@helper
def _propose_crowns(
    state: State, adjacency: np.ndarray, outer_sets: np.ndarray, listed: np.ndarray, pending: np.ndarray
) -> None:
    """Extend the next outer block's border by each of its crowns: one border node's neighbours in the block."""
    number = state.crowned
    count = bits.list_members(outer_sets[number, BORDER], listed)
    for place in range(count):
        for word in range(pending.shape[1]):
            crown = adjacency[listed[place], word] & outer_sets[number, BLOCK, word]
            pending[place, word] = outer_sets[number, BORDER, word] | crown
    state.crowned += 1
    state.pending = count
    state.role = _CLIQUE_ONLY


@helper
def _cost_below(
    clique: int,
    parts: np.ndarray,
    borders: np.ndarray,
    count: int,
    outlet: np.ndarray,
    block_numbers: SetIndex,
    facts: np.ndarray,
) -> int:
    """The cost of the blocks below a clique, or _WAITS after leaving it to wait for one that is not settled."""
    cost = 0
    for part in range(count):
        if not bits.is_subset(borders[part], outlet):
            below = number_of(block_numbers, parts[part])
            if not facts[below, IS_SETTLED]:
                facts[clique, NEXT_WAITING] = facts[below, FIRST_WAITING]
                facts[below, FIRST_WAITING] = clique
                return _WAITS
            cost += facts[below, COST] - 1
    return cost


@helper
def _settle(state: State, facts: np.ndarray, block: int) -> None:
    """Make a block's cost final, and wake the cliques that wait for it. Where K is not counted, any cost is final."""
    facts[block, IS_SETTLED] = 1
    clique = facts[block, FIRST_WAITING]
    while clique != NO_CLIQUE:
        following = facts[clique, NEXT_WAITING]
        facts[clique, NEXT_WAITING] = state.waking
        state.waking = clique
        clique = following


@helper
def _queue(state: State, heap: np.ndarray, block: int, cost: int, nodes_outside: int) -> None:
    """Of equal costs the largest block goes first, which reaches a whole order soonest."""
    key = (((cost << _SIZE_BITS) + nodes_outside) << _NUMBER_BITS) + block
    state.queued += 1
    slot = state.queued
    while slot > 1 and heap[slot >> 1] > key:
        heap[slot] = heap[slot >> 1]
        slot >>= 1
    heap[slot] = key


@helper
def _take_cheapest(state: State, heap: np.ndarray) -> int:
    """Take the first block off the heap, and raise the level to its cost."""
    cheapest = heap[1]
    last = heap[state.queued]
    state.queued -= 1
    slot = 1
    while 2 * slot <= state.queued:
        child = 2 * slot
        if child < state.queued and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= last:
            break
        heap[slot] = heap[child]
        slot = child
    heap[slot] = last
    state.level = max(state.level, cheapest >> (_NUMBER_BITS + _SIZE_BITS))
    return cheapest & ((1 << _NUMBER_BITS) - 1)
