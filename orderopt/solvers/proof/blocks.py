"""Tamaki's positive-instance-driven dynamic programme, with K carried as a cost.

A block is a component of the graph less a minimal separator. It is inner unless it is the largest
component that touches the whole separator, which roots every decomposition at its centre. Inner
blocks that can be ordered within width d are settled in order of their least number of parent sets
of size d, as in Dijkstra's algorithm. Outer blocks are what is left beyond unions of settled blocks'
separators. Every potential maximal clique that an optimum needs arises from them.
"""

from enum import IntEnum

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.solvers import costs
from orderopt.solvers.proof import sieve
from orderopt.solvers.proof.cliques import find_crib, find_outlet, is_cliquish, is_larger
from orderopt.solvers.trees.set_index import BYTES_PER_SET, COUNT, SetIndex, new_index, number_of, room
from orderopt.solvers.trees.triangulation import order_of_bags
from orderopt.support import bits
from orderopt.support.compiling import helper, kernel
from orderopt.support.memory import untouched_zeros


class Status(IntEnum):
    RUNNING = 0
    FOUND = 1
    REFUTED = 2
    OUT_OF_MEMORY = 3


_RUNNING, _FOUND, _REFUTED, _OUT_OF_MEMORY = map(int, Status)
# Entries of `counters`. Costs of _COST_LIMIT or more are pruned, and a limit of 0 asks only about the width.
_D, _COST_LIMIT, _PENDING, _ROLE, _CROWNED, _CURSOR, _SCAN_END = range(7)
_WAKING, _CLIQUES, _OUTER, _QUEUED, _LEVEL, _WORK = range(7, 13)
# What the pending candidates may be: a clique, that or the border of an outer block, or a settled block's border.
_CLIQUE_ONLY, _JOINED, _SETTLED_BORDER = range(3)
# Columns of `blocks`. The cost is stored plus one, so that 0 means none is known. The last is for cliques.
_COST, _CLIQUE, _SETTLED, _WAITING, _NEXT_WAITING = range(5)
# Rows of `sets`. The pending candidates follow.
_CRIB, _OUTLET, _INNER, _INNER_BORDER, _CANDIDATES = range(5)
_WHOLE_GRAPH = 0
_NUMBER_BITS = 31
_SIZE_BITS = 14


class BlockSearch:
    """Looks for an order of a connected graph with width at most `d`, and a K below `k_limit` if that is given."""

    def __init__(self, graph: Graph, d: int, k_limit: int, memory_mb: float) -> None:
        n, set_bytes, self._adjacency = graph.n, graph.bit_rows[0].nbytes, graph.bit_rows
        # Room for one of everything, and for eight candidates, most of which are turned down.
        unit = 8 * (BYTES_PER_SET + 1) + (BYTES_PER_SET + 28) + 5 * set_bytes
        capacity = min(int(memory_mb * 2**20) // unit, 2**27, 4 * n + sieve.TILE + (2 << min(n, 40)))
        self._counters = np.zeros(_WORK + 1, np.int64)
        self._sets = untouched_zeros((_CANDIDATES + max(n, sieve.TILE), set_bytes // 8), np.uint64)
        self._counters[[_D, _COST_LIMIT]] = d, k_limit
        closed, nodes = graph.bit_rows.copy(), np.arange(n)
        closed[nodes, nodes >> 6] |= bits.ONE << (nodes & 63).astype(np.uint64)
        self.hint(closed)
        self._pieces = bits.empty_sets(2 * (n + 1), n).reshape(2, n + 1, -1)
        self._listed = np.zeros(max(n, sieve.TILE) + 1, np.int64)
        self._block_index, self._blocks = new_index(capacity), untouched_zeros((capacity + 1, 5), np.int32)
        self._cliques = untouched_zeros((capacity + 1, set_bytes // 8), np.uint64)
        self._heap = untouched_zeros((capacity + 1,), np.int64)
        self._candidates = new_index(8 * capacity), untouched_zeros((8 * capacity + 1,), np.bool_)
        self._outer = untouched_zeros((2 * capacity, set_bytes // 8), np.uint64), sieve.new_tiles(capacity, n)

    @property
    def k_bound(self) -> int:
        """No order within width d has a smaller K."""
        return int(self._counters[_LEVEL])

    def hint(self, bags: np.ndarray) -> int:
        """Try these bit sets as bags next. Returns how many of them there was room for."""
        free = self._sets[_CANDIDATES + self._counters[_PENDING] :][: len(bags)]
        free[:] = bags[: len(free)]
        self._counters[_PENDING] += len(free)
        return len(free)

    def advance(self, steps: int) -> tuple[Status, int]:
        """Work for about `steps`. Returns how things stand, and the steps taken."""
        scratch = self._pieces, self._sets, self._listed
        inner = self._block_index, self._blocks, self._cliques, self._heap
        self._counters[_WORK], limit = 0, int(steps) * costs.BLOCK_WORDS_PER_STEP
        status = _advance(self._adjacency, self._counters, *scratch, *inner, *self._candidates, *self._outer, limit)
        return Status(status), int(self._counters[_WORK]) // costs.BLOCK_WORDS_PER_STEP

    def order(self) -> np.ndarray:
        """The order that was found."""
        chosen, scratch = [self._blocks[_WHOLE_GRAPH, _CLIQUE]], (self._pieces, self._sets, self._listed)
        for clique in chosen:
            count = _list_support(self._adjacency, self._cliques[clique], self._block_index, *scratch)
            chosen.extend(self._blocks[self._listed[:count], _CLIQUE])
        return order_of_bags(self._cliques[chosen], len(self._adjacency))


@kernel
def _list_support(
    adjacency: np.ndarray,
    clique: np.ndarray,
    block_index: SetIndex,
    pieces: np.ndarray,
    sets: np.ndarray,
    listed: np.ndarray,
) -> int:
    """Write the numbers of the blocks below a clique to `listed`, and return how many there are."""
    parts, borders, support = pieces[0], pieces[1], 0
    count = bits.split(adjacency, clique, parts, borders)
    find_outlet(clique, parts, borders, count, sets[_OUTLET], sets[_CRIB])
    for part in range(count):
        if not bits.is_subset(borders[part], sets[_OUTLET]):
            listed[support] = number_of(block_index, parts[part])
            support += 1
    return support


@helper
def _push(heap: np.ndarray, slot: int, key: int) -> None:
    while slot > 1 and heap[slot >> 1] > key:
        heap[slot] = heap[slot >> 1]
        slot >>= 1
    heap[slot] = key


@helper
def _pop(heap: np.ndarray, size: int) -> int:
    """`size` is that of the heap afterwards."""
    top, key, slot = heap[1], heap[size + 1], 1
    while 2 * slot <= size:
        child = 2 * slot + (2 * slot < size and heap[2 * slot + 1] < heap[2 * slot])
        if heap[child] >= key:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = key
    return top


@helper
def _cost_below(
    clique: int, pieces: np.ndarray, count: int, outlet: np.ndarray, block_index: SetIndex, blocks: np.ndarray
) -> int:
    """The cost of the blocks below a clique, or −1 after leaving it to wait for one that is not settled."""
    cost = 0
    for part in range(count):
        if not bits.is_subset(pieces[1, part], outlet):
            below = number_of(block_index, pieces[0, part])
            if not blocks[below, _SETTLED]:
                blocks[clique, _NEXT_WAITING], blocks[below, _WAITING] = blocks[below, _WAITING], clique
                return -1
            cost += blocks[below, _COST] - 1
    return cost


@helper
def _settle(blocks: np.ndarray, number: int, counters: np.ndarray) -> None:
    """Make a block's cost final, and wake the cliques that wait for it. Where K is not counted, any cost is final."""
    blocks[number, _SETTLED], clique = 1, blocks[number, _WAITING]
    while clique:
        following = blocks[clique, _NEXT_WAITING]
        blocks[clique, _NEXT_WAITING], counters[_WAKING] = counters[_WAKING], clique
        clique = following


@helper
def _full_components(parts: np.ndarray, borders: np.ndarray, count: int, size: int) -> tuple[int, int]:
    """How many components touch all of the `size` nodes that were removed, and the largest of them."""
    full = largest = 0
    for part in range(count):
        if bits.size_of(borders[part]) == size:
            if not full or is_larger(parts[part], parts[largest]):
                largest = part
            full += 1
    return full, largest


@helper
def _next_candidates(
    adjacency: np.ndarray,
    counters: np.ndarray,
    sets: np.ndarray,
    listed: np.ndarray,
    outer: np.ndarray,
    tiles: np.ndarray,
) -> None:
    """Join the block in hand to a tile of outer blocks, or else crown an outer block.

    A crown is one border node's neighbours in the block. Rows 2k and 2k + 1 of `outer` are a block and its border.
    """
    start, words, pending = counters[_CURSOR], adjacency.shape[1], 0
    if start < counters[_SCAN_END]:
        end = counters[_CURSOR] = min(counters[_SCAN_END], start + sieve.TILE)
        count = sieve.select(tiles, start, end, sets[_INNER], sets[_INNER_BORDER], listed)
        counters[_WORK] += 100 + (end - start) * (counters[_D] + 4) // 256 + 10 * count
        for index in range(count):
            row = 2 * listed[index]
            for word in range(words):
                sets[_CANDIDATES + pending, word] = sets[_INNER_BORDER, word] | outer[row + 1, word]
            pending += bits.is_subset(sets[_INNER], outer[row])
        counters[_ROLE] = _JOINED
    else:
        row = 2 * counters[_CROWNED]
        pending = bits.list_members(outer[row + 1], listed)
        for index in range(pending):
            for word in range(words):
                crown = adjacency[listed[index], word] & outer[row, word]
                sets[_CANDIDATES + index, word] = outer[row + 1, word] | crown
        counters[_CROWNED] += 1
        counters[_ROLE] = _CLIQUE_ONLY
    counters[_PENDING] = pending


@kernel
def _advance(
    adjacency: np.ndarray,
    counters: np.ndarray,
    pieces: np.ndarray,
    sets: np.ndarray,
    listed: np.ndarray,
    block_index: SetIndex,
    blocks: np.ndarray,
    cliques: np.ndarray,
    heap: np.ndarray,
    candidate_index: SetIndex,
    is_outer: np.ndarray,
    outer: np.ndarray,
    tiles: np.ndarray,
    work_limit: int,
) -> int:
    """Each turn splits the graph at one set: a woken clique, a candidate, or the clique of a block to settle.

    The three share one path, because every further call of a helper is compiled again.
    """
    (n, words), d, parts, borders = adjacency.shape, counters[_D], pieces[0], pieces[1]
    outlet, crib = sets[_OUTLET], sets[_CRIB]
    while counters[_WORK] < work_limit:
        most = max(max(counters[_CLIQUES], counters[_OUTER]), block_index[COUNT])
        if min(len(cliques) - 1 - most, room(candidate_index)) <= 1:
            return _OUT_OF_MEMORY
        clique = counters[_WAKING]
        settling = is_new = may_be_outer = False
        number = 0
        if clique:
            counters[_WAKING] = blocks[clique, _NEXT_WAITING]
        elif counters[_PENDING]:
            counters[_PENDING] -= 1
        elif counters[_CURSOR] < counters[_SCAN_END] or counters[_CROWNED] < counters[_OUTER]:
            _next_candidates(adjacency, counters, sets, listed, outer, tiles)
            continue
        elif counters[_QUEUED]:
            counters[_QUEUED] -= 1
            key = _pop(heap, counters[_QUEUED])
            number = key & ((1 << _NUMBER_BITS) - 1)
            counters[_LEVEL] = max(counters[_LEVEL], key >> (_NUMBER_BITS + _SIZE_BITS))
            if number == _WHOLE_GRAPH:
                return _FOUND
            if counters[_COST_LIMIT]:
                if blocks[number, _SETTLED]:
                    continue
                _settle(blocks, number, counters)
            clique, settling = blocks[number, _CLIQUE], True
        else:
            return _REFUTED

        nodes = cliques[clique] if clique else sets[_CANDIDATES + counters[_PENDING]]
        size = bits.size_of(nodes)
        counters[_WORK] += 10 + words
        if not clique:
            if size > d + 1:
                continue
            known = candidate_index[COUNT]
            number = number_of(candidate_index, nodes)
            counters[_WORK] += 100
            # A set that was met only as a would-be clique has not been tried as a border.
            is_new, may_be_outer = number > known, counters[_ROLE] > 0 and size <= d and not is_outer[number]
            if not (is_new or may_be_outer):
                continue
        count = bits.split(adjacency, nodes, parts, borders)
        counters[_WORK] += 200 + n * (words + 10) // 2

        if not clique:
            full, largest = _full_components(parts, borders, count, size)
            if may_be_outer and (full < 2 or counters[_ROLE] == _SETTLED_BORDER):
                is_outer[number] = True
                if full:
                    for word in range(words):
                        outer[2 * counters[_OUTER], word] = parts[largest, word]
                        outer[2 * counters[_OUTER] + 1, word] = nodes[word]
                    sieve.insert(tiles, counters[_OUTER], parts[largest], nodes, d + 1 - size)
                    counters[_OUTER] += 1
            if full or not is_new or not is_cliquish(adjacency, nodes, borders, count, listed):
                continue
            clique = counters[_CLIQUES] = counters[_CLIQUES] + 1
            bits.assign(cliques[clique], nodes)

        find_outlet(nodes, parts, borders, count, outlet, crib)
        find_crib(nodes, parts, borders, count, outlet, crib)
        counters[_WORK] += 2 * count * (words + 2)
        if settling:
            for word in range(words):
                sets[_INNER, word] = crib[word]
                sets[_INNER_BORDER, word] = sets[_CANDIDATES, word] = outlet[word]
            counters[_PENDING], counters[_ROLE] = 1, _SETTLED_BORDER
            counters[_CURSOR], counters[_SCAN_END] = 0, counters[_OUTER]
            continue
        below = _cost_below(clique, pieces, count, outlet, block_index, blocks)
        cost = below + (counters[_COST_LIMIT] > 0 and size > d)
        if below < 0 or 0 < counters[_COST_LIMIT] <= cost:
            continue
        outside = n - bits.size_of(crib)
        number = number_of(block_index, crib) if outside else _WHOLE_GRAPH
        if not 0 < blocks[number, _COST] <= cost + 1:
            blocks[number, _COST], blocks[number, _CLIQUE] = cost + 1, clique
            if not counters[_COST_LIMIT]:
                _settle(blocks, number, counters)
            counters[_QUEUED] += 1
            # Of equal costs the largest block goes first, which reaches a whole order soonest.
            _push(heap, counters[_QUEUED], (((cost << _SIZE_BITS) + outside) << _NUMBER_BITS) + number)
    return _RUNNING
