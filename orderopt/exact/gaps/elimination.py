"""Exact sums and maxima over gaps. Each conditional is tabulated over the gaps that it reads, for a kernel.

In every table the first variable of the scope changes fastest.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.variables import GAP
from orderopt.exact.gaps.groups import Bags, lay_bags
from orderopt.exact.gaps.network import Network, Scopes
from orderopt.support.bits import random_unit
from orderopt.support.compiling import helper, kernel


class GapTables(NamedTuple):
    log_probabilities: np.ndarray
    """For each row and conditional, over the variable itself and the gaps among its parents."""
    starts: np.ndarray
    """(rows, ranks) places in that."""


class RowWorkspace(NamedTuple):
    """For one row at a time."""

    bags: Bags
    starts: np.ndarray
    """Of each bag in `entries`, and the end of the last."""
    entries: np.ndarray
    """Log-weights at first. Elimination leaves each gap's probabilities given the rest of its bag."""
    message: np.ndarray
    strides: np.ndarray
    """By rank, and 0 between uses."""
    places: np.ndarray
    """For each entry of one bag, its place in a smaller table."""


class Wanted(NamedTuple):
    """What to work out beside each row's log-probability. An array with no entries is not wanted."""

    marginals: np.ndarray
    """(rows, all values), to which those of the gaps are added."""
    fillings: np.ndarray
    """(rows, draws, ranks) copies of the rows, whose gaps are drawn."""
    maximised: int
    """The first so many variables take their jointly likeliest values instead."""
    random: np.ndarray


def eliminated(network: Network, rows: np.ndarray, states: np.ndarray, most_entries: int, wanted: Wanted) -> np.ndarray:
    """Each row's log-probability.

    `states` are those of `Groups`, with 0 for the groups to leave out. No row has over `most_entries`.
    """
    work = RowWorkspace(
        Bags.empty(network.n),
        starts=np.zeros(network.n + 1, np.int64),
        entries=np.empty(most_entries),
        message=np.empty(most_entries),
        strides=np.zeros(network.n, np.int64),
        places=np.empty(most_entries, np.int64),
    )
    totals = np.zeros(len(rows))
    tables = _tabulated(network, rows, states.astype(np.int64))
    _eliminate(network.scopes, rows, states > 0, tables, work, totals, wanted)
    return totals


def _tabulated(network: Network, rows: np.ndarray, states: np.ndarray) -> GapTables:
    sizes = (states * network.cardinalities).T
    starts = (sizes.cumsum() - sizes.ravel()).reshape(sizes.shape)
    entries = np.empty(sizes.sum())
    for rank in np.flatnonzero(states.any(axis=0)).tolist():
        counts = states[:, rank]
        owners = np.repeat(np.arange(len(rows)), counts)
        patterns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        table = entries[starts[rank, 0] :][: sizes[rank].sum()].reshape(len(owners), -1)
        for chunk in network.chunks(rank, len(owners)):
            codes = np.empty((len(owners[chunk]), len(network.parents[rank])), np.int32)
            _list_states(rows, owners[chunk], patterns[chunk], network.parents[rank], network.cardinalities, codes)
            table[chunk] = network.log_probabilities(rank, codes)
    return GapTables(entries, np.ascontiguousarray(starts.T))


@kernel
def _list_states(
    rows: np.ndarray,
    owners: np.ndarray,
    patterns: np.ndarray,
    parents: np.ndarray,
    cardinalities: np.ndarray,
    codes: np.ndarray,
) -> None:
    """The digits of a pattern fill the gaps of its row."""
    for state in range(len(owners)):
        row, pattern = rows[owners[state]], np.uint32(patterns[state])
        for place in range(len(parents)):
            code = row[parents[place]]
            if code == GAP:
                count = np.uint32(cardinalities[parents[place]])
                code = np.int32(pattern % count)
                pattern = np.uint32(pattern // count)
            codes[state, place] = code


@kernel
def _eliminate(
    scopes: Scopes,
    rows: np.ndarray,
    is_needed: np.ndarray,
    tables: GapTables,
    work: RowWorkspace,
    totals: np.ndarray,
    wanted: Wanted,
) -> None:
    for at in range(len(rows)):
        row = rows[at]
        lay_bags(scopes, row, is_needed[at], work.bags)
        _clear_bags(scopes, work)
        for rank in range(len(row)):
            if is_needed[at, rank]:
                totals[at] += _add_table(scopes, row, rank, tables.log_probabilities[tables.starts[at, rank] :], work)
        for rank in range(len(row) - 1, -1, -1):
            if work.bags.widths[rank]:
                totals[at] += _sum_out(scopes, rank, rank < wanted.maximised, work)
        for rank in range(len(row)):
            if work.bags.widths[rank]:
                _draw(scopes, rank, work, wanted.fillings[at], wanted.random)
                if wanted.marginals.size:
                    _hand_down(scopes, rank, work, wanted.marginals[at, scopes.first_values[rank] :])


@helper
def _clear_bags(scopes: Scopes, work: RowWorkspace) -> None:
    for rank in range(len(work.strides)):
        size = min(1, work.bags.widths[rank])
        for member in work.bags.members[rank, : work.bags.widths[rank]]:
            size *= scopes.cardinalities[member]
        work.starts[rank + 1] = work.starts[rank] + size
    for entry in range(work.starts[-1]):
        work.entries[entry] = 0


@helper
def _align(scopes: Scopes, bag: int, work: RowWorkspace) -> int:
    """Set the bag's `places` in the table whose `strides` are set, and clear those. It returns the bag's size."""
    work.places[0] = 0
    size = 1
    for member in work.bags.members[bag, : work.bags.widths[bag]]:
        for entry in range(size, size * scopes.cardinalities[member]):
            work.places[entry] = work.places[entry - size] + work.strides[member]
        size *= scopes.cardinalities[member]
        work.strides[member] = 0
    return size


@helper
def _align_receiver(scopes: Scopes, gap: int, work: RowWorkspace) -> int:
    """The same, for this gap's message in the bag that takes it."""
    stride = 1
    for member in work.bags.members[gap, 1 : work.bags.widths[gap]]:
        work.strides[member] = stride
        stride *= scopes.cardinalities[member]
    return _align(scopes, work.bags.members[gap, 1], work)


@helper
def _add_table(scopes: Scopes, row: np.ndarray, rank: int, table: np.ndarray, work: RowWorkspace) -> float:
    """Into its bag. One that reads no gap is a number, which is returned."""
    first = max(row[rank], 0)
    if work.bags.homes[rank] < 0:
        return float(table[first])
    stride = 1
    for member in scopes.members[scopes.starts[rank] : scopes.starts[rank + 1]]:
        if row[member] == GAP:
            work.strides[member] = stride
        if row[member] == GAP or member == rank:
            stride *= scopes.cardinalities[member]
    bag = work.entries[work.starts[work.bags.homes[rank]] :]
    for entry in range(_align(scopes, work.bags.homes[rank], work)):
        bag[entry] += table[first + work.places[entry]]
    return 0.0


@helper
def _sum_out(scopes: Scopes, gap: int, is_maximised: bool, work: RowWorkspace) -> float:
    """Its message goes to the next bag. The last of a group is a number, which is returned."""
    bag = work.entries[work.starts[gap] : work.starts[gap + 1]]
    count = scopes.cardinalities[gap]
    for pattern in range(len(bag) // count):
        log_weights = bag[pattern * count : (pattern + 1) * count]
        best = 0
        for value in range(1, count if is_maximised else 0):
            loser, best = (best, value) if log_weights[value] > log_weights[best] else (value, best)
            log_weights[loser] = -np.inf
        work.message[pattern] = to_shares(log_weights)
    if work.bags.widths[gap] == 1:
        return float(work.message[0])
    receiver = work.entries[work.starts[work.bags.members[gap, 1]] :]
    for entry in range(_align_receiver(scopes, gap, work)):
        receiver[entry] += work.message[work.places[entry]]
    return 0.0


@helper
def to_shares(log_weights: np.ndarray) -> float:
    """In place, and all 0 if all are impossible. It returns the logarithm of their sum."""
    top = -np.inf
    for log_weight in log_weights:
        top = max(top, log_weight)
    total = 0.0
    for at in range(len(log_weights)):
        log_weights[at] = np.exp(log_weights[at] - top) if top > -np.inf else 0.0
        total += log_weights[at]
    for at in range(len(log_weights)):
        log_weights[at] /= max(total, 1.0)
    return float(top + np.log(total))


@helper
def _draw(scopes: Scopes, gap: int, work: RowWorkspace, fillings: np.ndarray, random: np.ndarray) -> None:
    """Given the earlier gaps of its bag, which each filling already has."""
    for filling in fillings:
        entry, stride = work.starts[gap], scopes.cardinalities[gap]
        for member in work.bags.members[gap, 1 : work.bags.widths[gap]]:
            entry += stride * filling[member]
            stride *= scopes.cardinalities[member]
        left, filling[gap] = random_unit(random), 0
        for value in range(scopes.cardinalities[gap]):
            if left > 0 and work.entries[entry + value] > 0:
                left, filling[gap] = left - work.entries[entry + value], value


@helper
def _hand_down(scopes: Scopes, gap: int, work: RowWorkspace, marginal: np.ndarray) -> None:
    """Turn a bag into the joint table of its members, as the earlier bags already are."""
    bag = work.entries[work.starts[gap] : work.starts[gap + 1]]
    count = scopes.cardinalities[gap]
    for pattern in range(len(bag) // count):
        work.message[pattern] = work.bags.widths[gap] == 1
    if work.bags.widths[gap] > 1:
        receiver = work.entries[work.starts[work.bags.members[gap, 1]] :]
        for entry in range(_align_receiver(scopes, gap, work)):
            work.message[work.places[entry]] += receiver[entry]
    for pattern in range(len(bag) // count):
        for value in range(count):
            bag[pattern * count + value] *= work.message[pattern]
            marginal[value] += bag[pattern * count + value]
