"""What a model says about rows with gaps. Rows are (variables, rows) codes, and an estimate comes with a warning."""

from collections.abc import Iterator, Sequence

import numpy as np

from orderopt.core.conditionals import log_probabilities_at
from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.variables import GAP, IMPOSSIBLE
from orderopt.core.words import to_words
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.sums import Sums, summed
from orderopt.support.errors import warn_of_input

_VALUES_AT_ONCE = 2**22
"""A stated limit on the marginals of a block of rows: 32 MB."""


def log_probabilities(network: Network, codes: np.ndarray) -> np.ndarray:
    """Of what is there in each row."""
    is_whole = (codes >= 0).all(axis=0)
    if is_whole.all():
        return _of_whole_rows(network, codes)
    result = np.full(codes.shape[1], -np.inf)
    result[is_whole] = _of_whole_rows(network, codes.compress(is_whole, axis=1))
    others = np.flatnonzero(~is_whole)
    for places, sources, sums in _blocks(network, codes[:, others], []):
        result[others[places]] = sums.log_probabilities[sources]
    return result


def _of_whole_rows(network: Network, codes: np.ndarray) -> np.ndarray:
    if not codes.shape[1]:
        return np.zeros(0)
    if network.is_sliced and network.factors:
        return network.factors.log_weights(codes) - network.log_z
    if not network.is_packed:
        return log_probabilities_of(network.conditionals, codes)
    result = log_probabilities_at(network.conditionals, to_words(codes))[: codes.shape[1]]
    for spin, bit in network.pinned.items():
        result[codes[spin] != bit] = -np.inf
    return result


def probabilities(network: Network, codes: np.ndarray, nodes: Sequence[int]) -> list[np.ndarray]:
    """For each node, (rows, its codes) given each row. They are NaN where that is impossible."""
    ranks = network.ranks[list(nodes)]
    results = [np.full((codes.shape[1], count), np.nan) for count in network.cardinalities[ranks]]
    for places, sources, sums in _blocks(network, codes, nodes):
        is_possible = sums.log_probabilities[sources] > -np.inf
        places, sources = places[is_possible], sources[is_possible]
        for node, rank, result in zip(nodes, ranks, results, strict=True):
            cells, shares = codes[node, places, None], sums.marginals[sources, network.values_of(rank)]
            count = shares.shape[1]
            result[places] = np.where(cells == GAP, shares, cells == range(count)) if count > 1 else 1
    return results


def marginals(network: Network, codes: np.ndarray, nodes: Sequence[int]) -> list[np.ndarray]:
    """The same, but only of the rows in which the node is a gap."""
    gaps = [np.flatnonzero(codes[node] == GAP) for node in nodes]
    ranks = network.ranks[list(nodes)]
    results = [
        np.full((len(rows), network.cardinalities[rank]), np.nan) for rank, rows in zip(ranks, gaps, strict=True)
    ]
    for places, sources, sums in _blocks(network, codes, nodes):
        for rank, rows, result in zip(ranks, gaps, results, strict=True):
            is_wanted = (sums.log_probabilities[sources] > -np.inf) & np.isin(places, rows)
            shares = sums.marginals[sources[is_wanted], network.values_of(rank)]
            result[np.searchsorted(rows, places[is_wanted])] = shares if result.shape[1] > 1 else 1
    return results


def _blocks(network: Network, codes: np.ndarray, asked: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray, Sums]]:
    """The places of some rows, the place of each in the sums, and the sums. Equal rows are summed once.

    A row with a value that the model never gives is in no block.
    """
    possible = np.flatnonzero((codes != IMPOSSIBLE).all(axis=0))
    rows = network.rows_of(codes[:, possible])
    keys = rows.view(f"V{rows.itemsize * network.n}").ravel()
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    step = 1 + _VALUES_AT_ONCE // network.first_values[-1]
    errors = np.zeros(len(possible))
    for start in range(0, len(firsts), step):
        sums = summed(network, rows[firsts[start : start + step]], network.ranks[list(asked)])
        places = np.flatnonzero(copies // step == start // step)
        sources = copies[places] - start
        errors[places] = sums.errors[sources]
        yield possible[places], sources, sums
    errors = errors[errors > 0]
    warn_of_estimates(len(errors), None if len(asked) else errors)


def warn_of_estimates(count: int, errors: np.ndarray | None = None) -> None:
    if count:
        note = f"the answer is an estimate for {count:,} of the rows, which have too many gaps"
        if errors is not None:
            note += f"; its error is up to ±{errors.max():.2g} nats, and ±{np.median(errors):.2g} for the median row"
        warn_of_input([note])
