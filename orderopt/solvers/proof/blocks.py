"""Tamaki's positive-instance-driven dynamic programme, with K carried as a cost.

A block is a component of the graph less a minimal separator. It is inner unless it is the largest
component that touches the whole separator, which roots every decomposition at its centre. Inner
blocks that can be ordered within width d are settled in order of their least number of parent sets
of size d, as in Dijkstra's algorithm. Outer blocks are what is left beyond unions of settled blocks'
separators. Every potential maximal clique that an optimum needs arises from them.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.solvers.local.pool import order_of_bags
from orderopt.solvers.proof import sieve
from orderopt.solvers.proof.set_index import BYTES_PER_SET, SetIndex, new_index, number_of, room
from orderopt.support import bits
from orderopt.support.compiling import helper, kernel


class Status(IntEnum):
    RUNNING = 0
    FOUND = 1
    REFUTED = 2
    OUT_OF_MEMORY = 3


_RUNNING, _FOUND, _REFUTED, _OUT_OF_MEMORY = map(int, Status)
# Entries of `_State.counters`.
_SEEDED, _CROWNED, _CURSOR, _SCAN_END, _WAKING, _CLIQUES, _QUEUED, _LEVEL, _WORK = range(9)
# Columns of `_State.blocks`. The cost is stored plus one, so that 0 means none is known.
_COST, _CLIQUE, _SETTLED, _WAITING = range(4)
# Rows of `_State.sets`.
_CANDIDATE, _COVER, _CRIB, _INNER, _INNER_BORDER, _OUTLET = range(6)
_WHOLE_GRAPH = 0
_WORK_PER_STEP = 40
_NUMBER_BITS = 31
_SIZE_BITS = 14


class _State(NamedTuple):
    adjacency: np.ndarray
    d: int
    cost_limit: int
    """Costs of this much or more are pruned. 0 asks only whether width d is possible."""
    counters: np.ndarray
    candidate_index: SetIndex
    is_outer: np.ndarray
    block_index: SetIndex
    blocks: np.ndarray
    cliques: np.ndarray
    next_waiting: np.ndarray
    heap: np.ndarray
    outer: sieve.Sieve
    parts: np.ndarray
    borders: np.ndarray
    sets: np.ndarray
    listed: np.ndarray
    hits: np.ndarray


class BlockSearch:
    """Looks for an order of a connected graph with width at most `d`, and a K below `k_limit` if that is given."""

    def __init__(self, graph: Graph, d: int, k_limit: int, memory_mb: int) -> None:
        n, set_bytes = graph.n, graph.bit_rows[0].nbytes
        # Room for one of everything, and for eight candidates, most of which are turned down.
        unit = 8 * (BYTES_PER_SET + 1) + (BYTES_PER_SET + 16) + (set_bytes + 12) + 4 * set_bytes
        capacity = min(memory_mb * 2**20 // unit, 2**27, 4 * n + sieve.TILE + (2 << min(n, 40)))
        parts, borders = bits.empty_sets(2 * (n + 1), n).reshape(2, n + 1, -1)
        self._state = _State(
            adjacency=graph.bit_rows,
            d=int(d),
            cost_limit=int(k_limit),
            counters=np.zeros(9, np.int64),
            candidate_index=new_index(8 * capacity),
            is_outer=np.zeros(8 * capacity + 1, np.bool_),
            block_index=new_index(capacity),
            blocks=np.zeros((capacity + 1, 4), np.int32),
            cliques=bits.empty_sets(capacity + 1, n),
            next_waiting=np.zeros(capacity + 1, np.int32),
            heap=np.zeros(capacity + 1, np.int64),
            outer=sieve.new_sieve(capacity, n),
            parts=parts,
            borders=borders,
            sets=bits.empty_sets(6, n),
            listed=np.zeros(n, np.int64),
            hits=np.zeros(sieve.TILE, np.int64),
        )

    @property
    def k_bound(self) -> int:
        """No order within width d has a smaller K."""
        return int(self._state.counters[_LEVEL])

    def advance(self, steps: int) -> tuple[Status, int]:
        """Work for about `steps`. Returns how things stand, and the steps taken."""
        status = Status(_advance(self._state, steps * _WORK_PER_STEP))
        return status, int(self._state.counters[_WORK]) // _WORK_PER_STEP

    def order(self) -> np.ndarray:
        """The order that was found."""
        state = self._state
        cliques = [state.blocks[_WHOLE_GRAPH, _CLIQUE]]
        for clique in cliques:
            count = _list_support(state, int(clique))
            cliques.extend(state.blocks[state.listed[:count], _CLIQUE])
        return order_of_bags(state.cliques[cliques], len(state.adjacency))


@kernel
def _split(state: _State, removed: np.ndarray) -> int:
    n, words = state.adjacency.shape
    state.counters[_WORK] += 200 + n * (words + 10) // 2
    return bits.split(state.adjacency, removed, state.parts, state.borders)


@helper
def _is_larger(left: np.ndarray, right: np.ndarray) -> bool:
    """A total order on sets, by size first."""
    difference = bits.size_of(left) - bits.size_of(right)
    if difference == 0:
        for word in range(len(left)):
            if left[word] != right[word]:
                return left[word] > right[word]
    return difference > 0


@kernel
def _find_crib(state: _State, clique: np.ndarray, count: int, border: np.ndarray) -> None:
    """The block across `border` that holds the rest of the clique, whose components are in `parts`."""
    crib = state.sets[_CRIB]
    for word in range(len(crib)):
        crib[word] = clique[word] & ~border[word]
    for part in range(count):
        if not bits.is_subset(state.borders[part], border):
            bits.unite(crib, state.parts[part])


@kernel
def _find_outlet(state: _State, clique: np.ndarray, count: int) -> None:
    """The outlet is the largest separator of a component that is not inner. Such separators are nested."""
    outlet = state.sets[_OUTLET]
    bits.clear(outlet)
    largest = 0
    for part in range(1, count):
        if _is_larger(state.parts[part], state.parts[largest]):
            largest = part
    for part in range(count):
        border = state.borders[part]
        # Another component can outweigh its crib only if the largest lies outside that crib.
        may_be_outer = bits.is_subset(state.borders[largest], border) and not bits.is_subset(
            border, state.borders[largest]
        )
        if (part == largest or may_be_outer) and not bits.is_subset(border, outlet):
            state.counters[_WORK] += count * (len(clique) + 2)
            _find_crib(state, clique, count, border)
            if _is_larger(state.parts[part], state.sets[_CRIB]):
                bits.assign(outlet, border)


@kernel
def _list_support(state: _State, clique: int) -> int:
    """Write the numbers of the blocks below a clique to `listed`, and return how many there are."""
    count = _split(state, state.cliques[clique])
    _find_outlet(state, state.cliques[clique], count)
    support = 0
    for part in range(count):
        if not bits.is_subset(state.borders[part], state.sets[_OUTLET]):
            state.listed[support] = number_of(state.block_index, state.parts[part])
            support += 1
    return support


@helper
def _push(state: _State, key: int) -> None:
    state.counters[_QUEUED] += 1
    slot = state.counters[_QUEUED]
    while slot > 1 and state.heap[slot // 2] > key:
        state.heap[slot] = state.heap[slot // 2]
        slot //= 2
    state.heap[slot] = key


@helper
def _pop(state: _State) -> int:
    heap, size = state.heap, state.counters[_QUEUED] - 1
    top, key, slot = heap[1], heap[size + 1], 1
    state.counters[_QUEUED] = size
    while 2 * slot <= size:
        child = 2 * slot + (2 * slot < size and heap[2 * slot + 1] < heap[2 * slot])
        if heap[child] >= key:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = key
    return top


@kernel
def _price(state: _State, clique: int, count: int) -> None:
    """Queue the block that a clique orders, or leave the clique waiting for an unsettled block below it."""
    nodes, outlet = state.cliques[clique], state.sets[_OUTLET]
    _find_outlet(state, nodes, count)
    cost = int(state.cost_limit > 0 and bits.size_of(nodes) > state.d)
    for part in range(count):
        if not bits.is_subset(state.borders[part], outlet):
            below = state.blocks[number_of(state.block_index, state.parts[part])]
            if not below[_SETTLED]:
                state.next_waiting[clique], below[_WAITING] = below[_WAITING], clique
                return
            cost += below[_COST] - 1
    if 0 < state.cost_limit <= cost:
        return
    _find_crib(state, nodes, count, outlet)
    number = number_of(state.block_index, state.sets[_CRIB]) if bits.size_of(outlet) else _WHOLE_GRAPH
    block = state.blocks[number]
    if not block[_COST] or cost + 1 < block[_COST]:
        block[_COST], block[_CLIQUE] = cost + 1, clique
        # Of equal costs the largest block goes first, which reaches a whole order soonest.
        outside = len(state.adjacency) - bits.size_of(state.sets[_CRIB])
        _push(state, (((cost << _SIZE_BITS) + outside) << _NUMBER_BITS) + number)


@helper
def _is_cliquish(state: _State, nodes: np.ndarray, count: int) -> bool:
    """Whether every two of `nodes` are adjacent or border one component."""
    cover = state.sets[_COVER]
    for index in range(bits.list_members(nodes, state.listed)):
        node = state.listed[index]
        bits.assign(cover, state.adjacency[node])
        bits.add(cover, node)
        for part in range(count):
            if bits.has(state.borders[part], node):
                bits.unite(cover, state.borders[part])
        if not bits.is_subset(nodes, cover):
            return False
    return True


@kernel
def _consider(state: _State, may_be_outer: bool | np.bool_) -> None:
    """Keep the candidate if it is a potential maximal clique, or the separator of a new outer block.

    Callers pass a NumPy Boolean, since numba would compile this once for each literal.
    """
    nodes = state.sets[_CANDIDATE]
    size, known = bits.size_of(nodes), state.candidate_index.used[0]
    state.counters[_WORK] += 10 + len(nodes)
    if size > state.d + 1:
        return
    number = number_of(state.candidate_index, nodes)
    state.counters[_WORK] += 100
    # A set that was met only as a would-be clique has not been tried as a separator.
    may_be_outer = may_be_outer and size <= state.d and not state.is_outer[number]
    if number <= known and not may_be_outer:
        return
    count, full, full_count = _split(state, nodes), 0, 0
    for part in range(count):
        if bits.size_of(state.borders[part]) == size:
            full, full_count = part, full_count + 1
    if may_be_outer and full_count < 2:
        state.is_outer[number] = True
        if full_count:
            sieve.insert(state.outer, state.parts[full], nodes, state.d + 1 - size, state.listed)
    if number > known and not full_count and _is_cliquish(state, nodes, count):
        state.counters[_CLIQUES] += 1
        bits.assign(state.cliques[state.counters[_CLIQUES]], nodes)
        _price(state, state.counters[_CLIQUES], count)


@kernel
def _settle(state: _State, number: int) -> None:
    """Make a block the one in hand, and add the outer block across its separator."""
    block, counters, border = state.blocks[number], state.counters, state.sets[_INNER_BORDER]
    block[_SETTLED] = 1
    counters[_WAKING], counters[_CURSOR], counters[_SCAN_END] = block[_WAITING], 0, state.outer.used[0]
    clique = state.cliques[block[_CLIQUE]]
    count = _split(state, clique)
    _find_outlet(state, clique, count)
    bits.assign(border, state.sets[_OUTLET])
    _find_crib(state, clique, count, border)
    bits.assign(state.sets[_INNER], state.sets[_CRIB])
    separator = number_of(state.candidate_index, border)
    if not state.is_outer[separator]:
        state.is_outer[separator] = True
        largest = state.sets[_INNER]
        for part in range(count):
            if bits.is_subset(border, state.borders[part]) and _is_larger(state.parts[part], largest):
                largest = state.parts[part]
        sieve.insert(state.outer, largest, border, state.d + 1 - bits.size_of(border), state.listed)


@helper
def _crown(state: _State, outer: int) -> None:
    """Try each separator node's neighbours in the outer block as the rest of a clique."""
    border, block, candidate = state.outer.borders[outer], state.outer.blocks[outer], state.sets[_CANDIDATE]
    for index in range(bits.list_members(border, state.hits)):
        for word in range(len(candidate)):
            candidate[word] = border[word] | (state.adjacency[state.hits[index], word] & block[word])
        _consider(state, np.bool_(False))


@helper
def _combine(state: _State, work_limit: int) -> None:
    """Join the block in hand to the outer blocks that hold it, from the cursor to the end of its tile."""
    counters, border, candidate = state.counters, state.sets[_INNER_BORDER], state.sets[_CANDIDATE]
    start = counters[_CURSOR]
    end = min(counters[_SCAN_END], (start // sieve.TILE + 1) * sieve.TILE)
    count = sieve.select(state.outer, start, end, state.sets[_INNER], border, state.listed, state.hits)
    counters[_WORK] += 100 + (end - start) * (state.d + 4) // 256
    counters[_CURSOR] = end
    for index in range(count):
        outer = state.hits[index]
        if index and (counters[_WORK] >= work_limit or _is_full(state)):
            counters[_CURSOR] = outer
            return
        if bits.is_subset(state.sets[_INNER], state.outer.blocks[outer]):
            for word in range(len(candidate)):
                candidate[word] = border[word] | state.outer.borders[outer, word]
            _consider(state, np.bool_(True))


@helper
def _is_full(state: _State) -> bool:
    """One turn of the main loop adds at most d + 1 of anything before it asks again."""
    most = max(state.counters[_CLIQUES], state.outer.used[0], state.block_index.used[0])
    return min(len(state.cliques) - 1 - most, room(state.candidate_index)) <= state.d + 1


@kernel
def _advance(state: _State, work_limit: int) -> int:
    counters = state.counters
    counters[_WORK] = 0
    while counters[_WORK] < work_limit:
        if _is_full(state):
            return _OUT_OF_MEMORY
        if counters[_SEEDED] < len(state.adjacency):
            bits.assign(state.sets[_CANDIDATE], state.adjacency[counters[_SEEDED]])
            bits.add(state.sets[_CANDIDATE], counters[_SEEDED])
            counters[_SEEDED] += 1
            _consider(state, np.bool_(False))
        elif counters[_WAKING]:
            clique = counters[_WAKING]
            counters[_WAKING] = state.next_waiting[clique]
            _price(state, clique, _split(state, state.cliques[clique]))
        elif counters[_CURSOR] < counters[_SCAN_END]:
            _combine(state, work_limit)
        elif counters[_CROWNED] < state.outer.used[0]:
            counters[_CROWNED] += 1
            _crown(state, counters[_CROWNED] - 1)
        elif counters[_QUEUED]:
            key = _pop(state)
            number = key & ((1 << _NUMBER_BITS) - 1)
            counters[_LEVEL] = max(counters[_LEVEL], key >> (_NUMBER_BITS + _SIZE_BITS))
            if number == _WHOLE_GRAPH:
                return _FOUND
            if not state.blocks[number, _SETTLED]:
                _settle(state, number)
        else:
            return _REFUTED
    return _RUNNING
