"""A guess at what the later cells of a row say about each gap. It only steers the particles, so it may be wrong.

These are Pearl's λ messages, passed once from the last variable to the first. Where a message needs a sum over a
conditional's other gaps, it takes the mean over a few filled copies of the row.
"""

from typing import NamedTuple

import numpy as np

from orderopt.core.softplus import log_sum_exp
from orderopt.core.variables import GAP
from orderopt.exact.gaps.network import Network

_FLOOR = -50.0
"""No message is lower, so that each can be taken away again. Not tuned."""


class Message(NamedTuple):
    """From one conditional, as entries of a (rows, all values) table."""

    rows: np.ndarray
    values: np.ndarray
    log_likelihoods: np.ndarray


class Lookahead(NamedTuple):
    total: np.ndarray
    """(rows, all values) the sum of the messages."""
    messages: dict[int, Message]
    """By the rank of the conditional."""


def looking_ahead(network: Network, rows: np.ndarray, is_needed: np.ndarray, filled: np.ndarray) -> Lookahead:
    """`filled` is (rows, copies, ranks)."""
    total = network.log_indicators(rows)
    messages = {}
    for rank in np.flatnonzero(is_needed.any(axis=0))[::-1].tolist():
        parents = network.parents[rank]
        owners, places = np.nonzero((rows[:, parents] == GAP) & is_needed[:, [rank]])
        if not len(owners):
            continue
        # One entry for each value of each gap that the conditional reads.
        counts = network.cardinalities[parents[places]]
        firsts = counts.cumsum() - counts
        owners, places = np.repeat(owners, counts), np.repeat(places, counts)
        codes = np.arange(len(owners)) - np.repeat(firsts, counts)
        # Between ordered ranges a message is smooth, so only some are worked out.
        gaps = parents[places]
        knots = np.flatnonzero((codes % network.strides[gaps] == 0) | (codes == network.cardinalities[gaps] - 1))
        own = total[owners[knots], network.values_of(rank)]
        by_copy = np.empty((filled.shape[1], len(knots)))
        for copy, log_likelihoods in enumerate(by_copy):
            states = filled[:, copy, parents][owners[knots]]
            states[np.arange(len(knots)), places[knots]] = codes[knots]
            log_likelihoods[:] = log_sum_exp(np.add(network.log_probabilities(rank, states).T, own.T, order="C"))
        sums = np.interp(np.arange(len(owners)), knots, log_sum_exp(by_copy).clip(np.finfo(np.float32).min))
        sums = (sums - np.repeat(np.maximum.reduceat(sums, firsts), counts)).clip(_FLOOR)
        messages[rank] = Message(owners, network.first_values[gaps] + codes, sums)
        total[owners, messages[rank].values] += sums
    return Lookahead(total, messages)
