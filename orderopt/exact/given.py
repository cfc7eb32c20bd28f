"""Draws of any autoregressive model given some of its variables, and its exact marginals.

The conditionals that bear on the given variables are eliminated again, in the model's own order, with the given codes
put in. That carries their likelihood to the front of the order. Where it is too wide, the draws are resampled.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from orderopt.core.blocks import Counted, in_pools, plain_blocks, pool_blocks, resampled
from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.factors import ImpossibleError, Table
from orderopt.core.variables import GAP, IMPOSSIBLE
from orderopt.core.weighted import WeightedSampler
from orderopt.exact.bags import Bag
from orderopt.exact.gaps.draws import filled_blocks
from orderopt.exact.gaps.groups import groups_of
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.sums import divided
from orderopt.exact.plan import Plan
from orderopt.exact.sweeps import Summed, sum_up
from orderopt.support.budget import carry_on

MAX_PACKED_ENTRIES = 2**27
"""A stated limit on the tables and bags. For an exact model, that is 256 MB of fields beside its own."""


def draws_given(network: Network, given: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
    """`given` is by index, and may be empty.

    Given codes that are known to be impossible are refused before the first block is asked for.
    """
    if any(code == IMPOSSIBLE or network.pinned.get(node, code) != code for node, code in given.items()):
        raise ImpossibleError(has_evidence=True)
    conditionals = network.conditionals
    if (given or network.is_sliced) and network.factors:
        return ((block, block.shape[1]) for block in network.factors_given(given).draws(count, rng))
    if given:
        row = np.full((1, network.n), GAP, np.int32)
        row[0, network.ranks[list(given)]] = list(given.values())
        row[:, network.cardinalities == 1] = 0
        is_needed = network.with_ancestors(row != GAP)
        if not network.is_packed:
            return _by_groups(network, row, is_needed, count, rng)
        if groups_of(network, row, is_needed).entries.sum() > MAX_PACKED_ENTRIES:
            sampler = WeightedSampler(conditionals, fixed=given)
            return pool_blocks(in_pools(partial(resampled, sampler, rng), network.n, count))
        conditionals = _conditioned(network, row[0], is_needed[0])
    if network.is_packed:
        return plain_blocks(conditionals, given, count, rng)
    return ((codes, codes.shape[1]) for codes in draw_codes(conditionals, count, rng))


def exact_marginals(network: Network, cardinalities: np.ndarray | None = None) -> np.ndarray:
    """The probability of each code of each variable, end to end. The model's tables must fit, as an exact one's do.

    `cardinalities` are needed where a pinned spin stands for a variable with one code, and leave out any hidden.
    """
    if network.factors:
        summed = network.factors_given({}, range(network.n)).summed
    else:
        summed = _summed(network, np.full(network.n, GAP), np.ones(network.n, bool))
    probabilities = summed.marginals(carry_on).probabilities
    if cardinalities is not None:
        probabilities = [each[:count] for each, count in zip(probabilities, cardinalities, strict=False)]
    return np.concatenate(probabilities)


def _by_groups(
    network: Network, row: np.ndarray, is_needed: np.ndarray, count: int, rng: np.random.Generator
) -> Counted:
    """Only the groups of gaps that are too wide are resampled."""
    division = divided(network, row, is_needed)
    is_eliminated = division.states[0] > 0
    conditionals = _conditioned(network, row[0], is_eliminated)
    is_drawn = (row[0] == GAP) & (is_eliminated | ~is_needed[0])
    rest = [conditionals[rank] for rank in np.flatnonzero(is_drawn)]
    return filled_blocks(network, row, division.members(), rest, count, rng)


def _conditioned(network: Network, row: np.ndarray, is_needed: np.ndarray) -> list[Any]:
    """The model's conditionals, where those of the needed gaps heed the row."""
    conditionals = list(network.conditionals)
    for conditional in _summed(network, row, is_needed).conditionals():
        conditionals[network.ranks[conditional.node]] = conditional
    return conditionals


def _summed(network: Network, row: np.ndarray, is_needed: np.ndarray) -> Summed:
    cardinalities = network.cardinalities[network.ranks].tolist()
    tables = [_Likelihood(network, rank, row, cardinalities) for rank in np.flatnonzero(is_needed).tolist()]
    # Conditionals that are not packed keep their tables, so those may as well be made now.
    made = tables if network.is_packed else [table.scaled(1) for table in tables]
    plan = Plan(cardinalities, made, network.order[is_needed & (row == GAP)], carry_on, is_packed=network.is_packed)
    summed = sum_up(plan, 1.0, carry_on)
    if summed.log_z == -np.inf:
        raise ImpossibleError(has_evidence=True)
    return summed


class _Likelihood:
    """One conditional as a table over the gaps of a row. It is large, so it is made for its own step and no longer."""

    def __init__(self, network: Network, rank: int, row: np.ndarray, cardinalities: Sequence[int]) -> None:
        self._conditional = network.conditionals[rank]
        self._code = row[rank]
        parents = network.parents[rank]
        self._parent_codes = row[parents]
        latest_first = np.argsort(-parents)
        self._places = latest_first[self._parent_codes[latest_first] == GAP]
        node, gaps = int(network.order[rank]), tuple(network.order[parents[self._places]].tolist())
        self._bag = Bag(node, gaps, cardinalities)
        self.scope = (node, *gaps) if self._code == GAP else gaps

    def scaled(self, beta: float) -> Table:
        bag = self._bag
        table = np.empty((bag.shape[0], bag.patterns))
        codes = np.repeat(self._parent_codes[:, None], bag.shape[1], axis=1)
        for chunk, of_gaps in enumerate(bag.codes_by_chunk()):
            codes[self._places] = of_gaps
            table[:, bag.columns(chunk)] = self._conditional.log_probabilities_given(codes)
        table = table.reshape(-1, *bag.lengths)
        return Table(self.scope, table if self._code == GAP else table[self._code, ...]).scaled(beta)
