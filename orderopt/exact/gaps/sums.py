"""Chooses for each group of gaps between elimination and an estimate, and joins the results row by row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.core.factors import ImpossibleError
from orderopt.core.softplus import log_sum_exp
from orderopt.core.variables import GAP
from orderopt.exact.gaps.elimination import Wanted, eliminated
from orderopt.exact.gaps.estimation import CELLS_AT_ONCE, estimated, guided_runs
from orderopt.exact.gaps.groups import Groups, groups_of
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.particles import shares_of
from orderopt.support.budget import carry_on

MAX_ENTRIES = 2**24
"""A stated limit on the tables and bags of one row, which then take under 500 MB."""
_ENTRIES_PER_VALUE = 512
"""A group with no more is always eliminated. Derived: the fewest particles, with a look ahead, cost about as much."""
_SPARE_ENTRIES = 2**25
"""For the cheapest of the other groups, in each block of rows. A judgement: it is a second or two."""
_FEW_VALUES = 32
"""Of a variable whose values are each estimated apart. A judgement: that takes so many times as long."""
_ENTRIES_AT_ONCE = 2**21
"""Not tuned: the Python calls for each conditional then cost little."""
_SHARED_COST = 1 / 16
"""Of an entry in a shared plan, beside one that is eliminated for its row alone. A rough figure, on the high side."""


class Sums(NamedTuple):
    log_probabilities: np.ndarray
    """Of each row. Where marginals were asked for, they only tell which rows are impossible."""
    marginals: np.ndarray
    """(rows, all values). Only those of the gaps that were asked about have a meaning."""
    errors: np.ndarray
    """In nats. They are 0 for a row that is exact, and where marginals were asked for they tell only that."""


@dataclass(frozen=True, eq=False)
class Division:
    """The needed conditionals of some rows, divided into those to eliminate and groups to estimate."""

    states: np.ndarray
    """(rows, ranks), for `eliminated`."""
    entries: np.ndarray
    """Of each row's elimination."""
    hard_rows: np.ndarray
    hard_names: np.ndarray
    """The row and the name of each group to estimate."""
    names: np.ndarray

    def members(self, hard: slice = slice(None)) -> np.ndarray:
        """(groups, ranks) marks."""
        return np.asarray(self.names[self.hard_rows[hard]] == self.hard_names[hard, None])

    def eliminated(self, network: Network, rows: np.ndarray, wanted: Wanted) -> np.ndarray:
        """Each row's log-probability, without its hard groups."""
        totals, ends = np.empty(len(rows)), np.flatnonzero(np.diff(self.entries.cumsum() // _ENTRIES_AT_ONCE)) + 1
        for part in map(slice, [0, *ends], [*ends, len(rows)]):
            own = wanted._replace(marginals=wanted.marginals[part], fillings=wanted.fillings[part])
            totals[part] = eliminated(network, rows[part], self.states[part], int(self.entries[part].max()), own)
        return totals


def divided(network: Network, rows: np.ndarray, is_needed: np.ndarray, *, has_spare: bool = True) -> Division:
    groups = groups_of(network, rows, is_needed)
    is_cheap = _is_cheap(network, groups, np.inf if network.factors else _SPARE_ENTRIES * has_spare)
    states = np.where(np.take_along_axis(is_cheap, groups.names, axis=1), groups.states, 0)
    hard_rows, hard_names = np.nonzero(~is_cheap)
    return Division(states, groups.entries.sum(axis=1, where=is_cheap), hard_rows, hard_names, groups.names)


def _is_cheap(network: Network, groups: Groups, spare: float) -> np.ndarray:
    """At each group's name."""
    entries = groups.entries
    places = groups.names + network.n * np.arange(len(entries))[:, None]
    cardinalities = np.tile(network.cardinalities, len(entries))
    sizes = np.bincount(places.ravel(), cardinalities, entries.size).reshape(entries.shape)
    is_cheap = entries <= _ENTRIES_PER_VALUE * sizes
    others = np.flatnonzero(~is_cheap & (entries <= MAX_ENTRIES))
    others = others[np.argsort(entries.flat[others], kind="stable")]
    is_cheap.flat[others[entries.flat[others].cumsum() <= spare]] = True
    for row in np.flatnonzero(entries.sum(axis=1, where=is_cheap) > MAX_ENTRIES):
        rising = np.argsort(entries[row], kind="stable")
        is_cheap[row, rising[entries[row, rising].cumsum() > MAX_ENTRIES]] = False
    return is_cheap


def summed(network: Network, rows: np.ndarray, asked: np.ndarray, *, may_share: bool = True) -> Sums:
    """With the marginals of the gaps of the `asked` ranks. Groups that hold none of those are then not estimated."""
    marked, count = rows != GAP, len(rows)
    marked[:, asked] = True
    division = divided(network, rows, network.with_ancestors(marked))
    marginals = np.zeros((count, network.first_values[-1] if len(asked) else 0))
    if may_share and _gains_by_sharing(network, division) and network.shared:
        sums = Sums(network.shared.sweep(network, rows, asked, marginals), marginals, np.zeros(count))
        if (is_faint := np.isnan(sums.log_probabilities)).any():
            for whole, part in zip(sums, summed(network, rows[is_faint], asked, may_share=False), strict=True):
                whole[is_faint] = part
        return sums
    wanted = Wanted(marginals, np.zeros((count, 0, 0), np.int32), 0, np.zeros(1, np.uint64))
    sums = Sums(division.eliminated(network, rows, wanted), marginals, np.zeros(count))
    if network.factors:
        for at in np.unique(division.hard_rows).tolist():
            _solve_row(network, rows[at], network.order[asked].tolist(), at, sums)
    else:
        _estimate_groups(network, rows, division, asked, sums)
    return sums


def _gains_by_sharing(network: Network, division: Division) -> bool:
    if network.factors and len(division.hard_rows):
        return True
    every = np.ones((1, network.n), bool)
    whole = groups_of(network, network.rows_of(np.full((network.n, 1), GAP)), every).entries.sum()
    return bool(division.entries.sum() > _ENTRIES_AT_ONCE + whole * (1 + len(division.entries) * _SHARED_COST))


def _solve_row(network: Network, row: np.ndarray, asked: list[int], at: int, sums: Sums) -> None:
    log_z = network.log_z
    try:
        given, _, kept = network.factors_given(network.given_in(row), asked)
    except ImpossibleError:
        sums.log_probabilities[at] = -np.inf
        return
    sums.log_probabilities[at] = given.log_z - log_z
    if sums.marginals.size:
        sums.marginals[at] = 0
        for rank, codes, shares in zip(network.ranks, kept, given.marginals(carry_on).probabilities, strict=True):
            sums.marginals[at, network.first_values[rank] + codes] = shares


def _estimate_groups(network: Network, rows: np.ndarray, division: Division, asked: np.ndarray, sums: Sums) -> None:
    is_by_value = len(asked) == 1 and network.cardinalities[asked[0]] <= _FEW_VALUES
    cases_of_a_group = network.cardinalities[asked[0]] if is_by_value else 1
    step = 1 + CELLS_AT_ONCE // (network.first_values[-1] * cases_of_a_group)
    for start in range(0, len(division.hard_rows), step):
        owners, members = division.hard_rows[start : start + step], division.members(slice(start, start + step))
        if len(asked):
            matters = (members & (rows[owners] == GAP))[:, asked].any(axis=1)
            owners, members = owners[matters], members[matters]
        if is_by_value:
            _add_estimates_by_value(network, rows, owners, members, asked[0], sums)
        elif len(asked):
            for part, particles in guided_runs(network, rows[owners], members, np.random.default_rng(0)):
                is_own = np.repeat(members[part], network.cardinalities, axis=1)
                np.add.at(sums.marginals, owners[part], particles.marginals(network) * is_own)
                np.add.at(sums.errors, owners[part], particles.grains)
        else:
            log_sums, errors = estimated(network, rows[owners], members)
            np.add.at(sums.log_probabilities, owners, log_sums)
            np.add.at(sums.errors, owners, errors)


def _add_estimates_by_value(
    network: Network, rows: np.ndarray, owners: np.ndarray, members: np.ndarray, rank: int, sums: Sums
) -> None:
    """Each value has runs of its own, so that a rare one is estimated as well as a common one."""
    count = network.cardinalities[rank]
    cases = np.repeat(rows[owners], count, axis=0)
    cases[:, rank] = np.tile(np.arange(count), len(owners))
    log_sums, errors = (each.reshape(-1, count) for each in estimated(network, cases, members.repeat(count, axis=0)))
    sums.log_probabilities[owners] += log_sum_exp(log_sums.T)
    sums.marginals[owners, network.values_of(rank)] = shares_of(log_sums)
    sums.errors[owners] = errors.max(axis=1)
