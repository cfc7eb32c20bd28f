"""One plan for many rows, whatever each observes. It lists the possible entries of each bag once, and skips the zeros.

A bag holds a variable's probabilities given its separator, so a branch with nothing observed sends 1 and costs nothing.
Nothing is scaled and no factor is above 1, so what underflows cannot matter to a row that is not nearly as small.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from orderopt.core.variables import GAP
from orderopt.support.compiling import helper, kernel
from orderopt.support.octets import WIDTH, add, divide, load, multiply, repeat_double, store, zeros

if TYPE_CHECKING:
    from orderopt.exact.gaps.network import Network

_MOST_ENTRIES = 2**23
"""A stated limit on the possible entries: the plan and its sweeps then take under 1 GB."""
_TINY, _LEAST_SURE = 1e-307, 1e-280
"""Derived: an entry loses less than the first to underflow, so a row likelier than the second keeps its digits."""
_MOST_MEMBERS = 32
"""Of a separator: the axes that NumPy allows."""
_FEW_ROWS = 2
"""They are swept one at a time. Measured: that takes a third as long as eight do together."""


class _Bag(NamedTuple):
    shares: np.ndarray
    """Of each possible entry."""
    links: np.ndarray
    """(entries, 2 + children) slots: its pattern of the separator, its value, and its pattern of each child's."""
    slots: slice
    """Those of its own patterns. The slots before all these are the values of the variables."""
    host: int
    """The smallest earlier bag that holds its separator, or −1."""


@dataclass(frozen=True, eq=False)
class SharedPlan:
    bags: Sequence[_Bag]
    """By rank."""

    @classmethod
    def of(cls, network: "Network") -> Self | None:
        """None if it would be too large."""
        separators = [set(parents.tolist()) for parents in network.parents]
        for separator in filter(None, reversed(separators)):
            separators[max(separator)] |= separator - {max(separator)}
        holders: list[list[int]] = [[] for _ in separators]
        codes: list[dict[int, np.ndarray]] = []
        links: list[list[np.ndarray]] = []
        shares: list[np.ndarray] = []
        slots, hosts, listed = [slice(0, network.first_values[-1])], [], 0
        for rank, separator in enumerate(separators):
            wide_enough = (other for other in holders[max(separator, default=rank)] if separator <= codes[other].keys())
            host = min(wide_enough, key=lambda other: len(shares[other]), default=-1)
            patterns, count, members = {}, 1, sorted(separator)
            lengths = network.cardinalities[members].tolist()
            if len(members) > _MOST_MEMBERS or math.prod(lengths) > 4 * _MOST_ENTRIES:
                return None
            if members:
                keys = np.ravel_multi_index([codes[host][member] for member in members], lengths)
                examples = np.full(math.prod(lengths), -1, np.int32)
                examples[keys] = np.arange(len(keys))
                links[host].append(slots[-1].stop - 1 + (examples >= 0).cumsum(dtype=np.int32)[keys])
                examples = examples[examples >= 0]
                patterns, count = {member: codes[host][member].take(examples) for member in members}, len(examples)
            if listed + count * network.cardinalities[rank] > _MOST_ENTRIES:
                return None
            states = np.array([patterns[parent] for parent in network.parents[rank]], np.int32).reshape(-1, count)
            table = network.log_probabilities(rank, states.T)
            owners, values = np.nonzero(table > -np.inf)
            listed += len(owners)
            codes.append({member: each.take(owners) for member, each in patterns.items()})
            codes[rank][rank] = values.astype(np.min_scalar_type(table.shape[1]))
            shares.append(np.exp(table[owners, values]))
            slots.append(slice(slots[-1].stop, slots[-1].stop + count))
            links.append([slots[-1].start + owners, network.first_values[rank] + values])
            hosts.append(host)
            for member in codes[rank]:
                holders[member].append(rank)
        stacked = (np.stack(each, axis=1, dtype=np.uint32, casting="unsafe") for each in links)
        return cls(list(map(_Bag, shares, stacked, slots[1:], hosts)))

    def sweep(self, network: "Network", rows: np.ndarray, asked: np.ndarray, marginals: np.ndarray) -> np.ndarray:
        """Each row's log-probability, or NaN if it is too small to tell. It sets the `marginals` of the asked ranks."""
        values = slice(network.first_values[-1])
        # The time goes on memory, of which a lone row needs an eighth.
        lanes, slots = 1 if len(rows) <= _FEW_ROWS else WIDTH, self.bags[-1].slots.stop
        up, down = (np.zeros((slots, 1)) if lanes == 1 else zeros(slots, WIDTH, float) for _ in range(2))
        totals, wanted = np.empty(len(rows)), self._above(np.isin(np.arange(network.n), asked))
        for start in range(0, len(rows), lanes):
            block = np.arange(start, start + lanes).clip(max=len(rows) - 1)
            up[values] = np.exp(network.log_indicators(rows[block])).T
            informed = self._above((rows[block] != GAP).any(axis=0))
            totals[block] = chances = self._up(informed, up)
            if len(asked):
                down.fill(0)
                for bag in compress(self.bags, wanted):
                    down[bag.slots] += bag.host < 0
                    _hand_down(bag.shares, bag.links, up, down)
                marginals[block] = down[values].T
            if (is_unsure := chances < _LEAST_SURE).any():
                totals[block[is_unsure]] = np.where(self._up(informed, up, weighs=False), np.nan, 0)[is_unsure]
        with np.errstate(divide="ignore"):
            return np.log(totals)

    def _above(self, marked: np.ndarray) -> np.ndarray:
        """Those bags, and all on their way to a root."""
        for rank in reversed(range(len(marked))):
            if marked[rank] and self.bags[rank].host >= 0:
                marked[self.bags[rank].host] = True
        return marked

    def _up(self, informed: np.ndarray, up: np.ndarray, *, weighs: bool = True) -> np.ndarray:
        """The probability of each lane's row, or without weights, whether it is possible."""
        for bag, is_informed in zip(self.bags[::-1], informed[::-1].tolist(), strict=True):
            up[bag.slots] = not is_informed
            if is_informed:
                _hand_up(bag.shares if weighs else np.ones(len(bag.shares)), bag.links, up)
                if not weighs:
                    up[bag.slots] = up[bag.slots] > 0
        return up[[bag.slots.start for bag in self.bags if bag.host < 0]].prod(axis=0)


@helper
def _weight(share: float, links: np.ndarray, up: np.ndarray) -> float:
    for place in range(1, len(links)):
        share *= up[links[place], 0]
    return share


@helper
def _weights(share: float, links: np.ndarray, up: np.ndarray) -> Any:
    weights = repeat_double(share)
    for slot in links[1:]:
        weights = multiply(weights, load(up, slot, 0))
    return weights


@kernel
def _hand_up(shares: np.ndarray, links: np.ndarray, up: np.ndarray) -> None:
    if up.shape[1] == 1:
        for entry in range(len(shares)):
            up[links[entry, 0], 0] += _weight(shares[entry], links[entry], up)
        return
    for entry in range(len(shares)):
        pattern = links[entry, 0]
        store(up, pattern, 0, add(load(up, pattern, 0), _weights(shares[entry], links[entry], up)))


@kernel
def _hand_down(shares: np.ndarray, links: np.ndarray, up: np.ndarray, down: np.ndarray) -> None:
    """From the posterior of each pattern to that of each entry, which is added to those of its other slots."""
    if up.shape[1] == 1:
        for entry in range(len(shares)):
            pattern = links[entry, 0]
            posterior = down[pattern, 0] / (up[pattern, 0] + _TINY) * _weight(shares[entry], links[entry], up)
            for place in range(1, links.shape[1]):
                down[links[entry, place], 0] += posterior
        return
    for entry in range(len(shares)):
        pattern = links[entry, 0]
        scales = divide(load(down, pattern, 0), add(load(up, pattern, 0), repeat_double(_TINY)))
        posteriors = multiply(scales, _weights(shares[entry], links[entry], up))
        for slot in links[entry, 1:]:
            store(down, slot, 0, add(load(down, slot, 0), posteriors))
