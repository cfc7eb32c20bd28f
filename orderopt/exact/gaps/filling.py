"""Fills the gaps of many rows at once: with draws given the rest of each row, or with the jointly likeliest values."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from orderopt.core.barren import without_barren
from orderopt.core.factors import ImpossibleError
from orderopt.core.variables import GAP, IMPOSSIBLE
from orderopt.exact.again import heaviest_again
from orderopt.exact.gaps.answers import log_probabilities, warn_of_estimates
from orderopt.exact.gaps.elimination import Wanted
from orderopt.exact.gaps.estimation import CELLS_AT_ONCE, guided_runs, picked
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.sums import Division, divided
from orderopt.exact.given import draws_given
from orderopt.support.bits import random_state
from orderopt.support.errors import TooWideError

VOTES = 256
"""Draws behind an estimate of the likeliest values. Derived: they give a probability to 0.03."""
_CLEAR_VOTES = 8
"""A filling that is drawn less often may owe that to chance. A judgement."""
_SHARES = (2, 4, 8)
"""A guess is mended a half, then a quarter, then an eighth at a time. Not tuned."""
_MOST_CANDIDATES = 2**10
"""Fillings that are each scored. A judgement: that takes seconds on the largest shared plan."""
_MOST_SLICED_CANDIDATES = 16
"""Not tuned: each takes a sweep of all the slices."""


def drawn(
    network: Network, codes: np.ndarray, count: int, rng: np.random.Generator, *, warns: bool = True
) -> np.ndarray:
    """(count, variables, rows) codes. An impossible row keeps its gaps."""
    result, estimates = np.repeat(codes[None], count, axis=0), 0
    for places, rows in _blocks(network, codes, count):
        is_needed = network.with_ancestors(rows != GAP)
        division = divided(network, rows, is_needed)
        filled, is_possible = _filled_exactly(network, rows, division, count, 0, rng)
        for row, members, draws in _hard_draws(network, rows, division.hard_rows, division.members(), count, rng):
            filled[row][:, members] = draws
            is_possible[row] &= (draws != GAP).all()
        for rank in np.flatnonzero(~is_needed[is_possible].all(axis=0)).tolist():
            at = np.flatnonzero(is_possible & ~is_needed[:, rank])
            states = filled[:, :, network.parents[rank]][at].reshape(len(at) * count, len(network.parents[rank]))
            running = np.exp(network.log_probabilities(rank, states)).cumsum(axis=1)
            thresholds = (1 - rng.random((len(states), 1))) * running[:, -1:]
            filled[at, :, rank] = (running < thresholds).sum(axis=1).reshape(-1, count)
        result[:, :, places[is_possible]] = filled[is_possible][:, :, network.ranks].transpose(1, 2, 0)
        estimates += len(np.unique(division.hard_rows))
    warn_of_estimates(estimates if warns and not network.factors else 0)
    return result


def likeliest(network: Network, codes: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
    """The codes, with the gaps of `nodes` filled jointly, and the others summed over. An impossible row stays."""
    result, rng, estimates = codes.copy(), np.random.default_rng(0), 0
    is_asked = np.isin(network.order, nodes)
    # Elimination goes from the last to the first, and the sums must come before the maxima.
    turns = np.argsort(~is_asked, kind="stable")
    turned = Network([network.conditionals[rank] for rank in turns], network.pinned)

    def maximised(rows: np.ndarray, *, has_spare: bool) -> tuple[np.ndarray, np.ndarray, Division]:
        is_needed = network.with_ancestors((rows != GAP) | is_asked).take(turns, axis=1)
        rows = rows.take(turns, axis=1)
        division = divided(turned, rows, is_needed, has_spare=has_spare)
        filled, is_possible = _filled_exactly(turned, rows, division, 1, len(nodes), rng)
        return np.where(is_asked, filled[:, 0].take(np.argsort(turns), axis=1), GAP), is_possible, division

    for places, rows in _blocks(network, codes, 1):
        best, is_possible, division = maximised(rows, has_spare=True)
        members = division.members().take(np.argsort(turns), axis=1)
        is_guess = is_asked & (best == GAP)
        for row in np.flatnonzero(is_guess.any(axis=1) & is_possible).tolist() if network.factors else ():
            if (found := _solved_apart(network, rows[row], is_asked)) is not None:
                best[row], is_guess[row], is_possible[row] = found, False, (found[is_asked] != GAP).all()
        matters = (members & is_guess[division.hard_rows]).any(axis=1)
        for row, group, draws in _hard_draws(network, rows, division.hard_rows[matters], members[matters], VOTES, rng):
            best[row, group & is_asked] = commonest(draws[:, is_asked[group]], may_mix=not network.factors)
            is_possible[row] &= (draws != GAP).all()
        best = np.where(is_asked, best, rows)
        estimates += int((is_guess.any(axis=1) & is_possible).sum())
        guessed = np.flatnonzero((is_guess.sum(axis=1) > 1) & is_possible)
        for shares in _SHARES if len(guessed) else ():
            hands = rng.integers(shares, size=network.n)
            for hand in range(shares):
                opened = np.where(is_guess[guessed] & (hands == hand), GAP, best[guessed])
                mended = maximised(opened, has_spare=False)[0]
                best[guessed] = np.where(mended == GAP, best[guessed], mended)
        result[:, places[is_possible]] = best[is_possible][:, network.ranks].T
    warn_of_estimates(estimates)
    return result


def _solved_apart(network: Network, row: np.ndarray, is_asked: np.ndarray) -> np.ndarray | None:
    """The best filling of a row of `factors`, if few gaps are asked or the rest are barren. An impossible row stays."""
    assert network.factors
    is_open = is_asked & (row == GAP)
    counts = network.cardinalities[is_open].tolist()
    model, barren = without_barren(network.factors, network.order[is_asked | (row != GAP)].tolist())
    if len(barren) + len(counts) == (row == GAP).sum():
        try:
            return heaviest_again(network.conditionals, model, network.given_in(row))[network.order]
        except ImpossibleError:
            return row
        except TooWideError:
            return None
    if math.prod(counts) > (_MOST_CANDIDATES if network.shared else _MOST_SLICED_CANDIDATES * network.is_sliced):
        return None
    candidates = np.tile(row, (math.prod(counts), 1))
    candidates[:, is_open] = list(np.ndindex(*counts))
    scores = log_probabilities(network, candidates.T[network.ranks])
    return candidates[scores.argmax()] if scores.max() > -np.inf else row


def commonest(draws: np.ndarray, *, may_mix: bool) -> np.ndarray:
    """Of (draws, variables) codes. If no draw stands out, and if it may, it takes each variable's own commonest."""
    distinct, counts = np.unique(draws, axis=0, return_counts=True)
    if may_mix and counts.max() < _CLEAR_VOTES:
        return np.array([np.bincount(column).argmax() for column in draws.T])
    return distinct[counts.argmax()]


def _blocks(network: Network, codes: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The places of some rows with gaps, and those rows by rank."""
    places = np.flatnonzero((codes == GAP).any(axis=0) & (codes != IMPOSSIBLE).all(axis=0))
    step = 1 + CELLS_AT_ONCE // (count * max(network.n, network.cardinalities.max()))
    for start in range(0, len(places), step):
        yield places[start : start + step], network.rows_of(codes[:, places[start : start + step]])


def _filled_exactly(
    network: Network, rows: np.ndarray, division: Division, count: int, maximised: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """(rows, count, ranks), with gaps left in the hard groups, and which rows are possible."""
    wanted = Wanted(np.zeros((len(rows), 0)), np.repeat(rows[:, None], count, axis=1), maximised, random_state(rng))
    return wanted.fillings, division.eliminated(network, rows, wanted) > -np.inf


def _hard_draws(
    network: Network, rows: np.ndarray, owners: np.ndarray, members: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each group its row, its marks, and (count, members) draws, which keep their gaps if there is none."""
    if not network.factors:
        for part, particles in guided_runs(network, rows[owners], members, rng):
            for at, draws in zip(part, picked(particles, len(part), count, rng), strict=True):
                yield owners[at], members[at], draws[:, members[at]]
        return
    for row, group in zip(owners, members, strict=True):
        try:
            codes = np.hstack([block for block, _ in draws_given(network, network.given_in(rows[row]), count, rng)])
            yield row, group, codes[network.order[group]].T
        except ImpossibleError:
            yield row, group, np.repeat(rows[[row]][:, group], count, axis=0)
