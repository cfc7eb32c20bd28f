"""What a model says about rows with gaps. Rows are (variables, rows) codes, and an estimate comes with a warning."""

from collections.abc import Iterator, Sequence

import numpy as np

from orderopt.core.variables import GAP, IMPOSSIBLE
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.sums import Sums, summed
from orderopt.support.errors import warn_of_input

_VALUES_AT_ONCE = 2**22
"""A stated limit on the marginals of a block of rows: 32 MB."""


def log_probabilities(network: Network, codes: np.ndarray) -> np.ndarray:
    """Of what is there in each row."""
    result = np.full(codes.shape[1], -np.inf)
    for places, sources, sums in _blocks(network, codes, []):
        result[places] = sums.log_probabilities[sources]
    return result


def probabilities(network: Network, codes: np.ndarray, node: int) -> np.ndarray:
    """(rows, the node's codes) given the rest of each row. They are NaN where that is impossible."""
    rank = int(network.ranks[node])
    codes = codes.copy()
    codes[node] = GAP
    result = np.full((codes.shape[1], network.cardinalities[rank]), np.nan)
    for places, sources, sums in _blocks(network, codes, [node]):
        is_possible = sums.log_probabilities[sources] > -np.inf
        marginals = sums.marginals[sources[is_possible], network.values_of(rank)]
        result[places[is_possible]] = marginals if result.shape[1] > 1 else 1
    return result


def likeliest(network: Network, codes: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
    """The codes, with the likeliest value given its row in each gap of `nodes`. An impossible row keeps its gaps."""
    result = codes.copy()
    for places, sources, sums in _blocks(network, codes, nodes):
        is_possible = sums.log_probabilities[sources] > -np.inf
        for node in nodes:
            best = sums.marginals[:, network.values_of(network.ranks[node])].argmax(axis=1)
            is_open = is_possible & (codes[node, places] == GAP)
            result[node, places[is_open]] = best[sources[is_open]]
    return result


def _blocks(network: Network, codes: np.ndarray, asked: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray, Sums]]:
    """The places of some rows, the place of each in the sums, and the sums. Equal rows are summed once.

    A row with a value that the model never gives is in no block.
    """
    possible = np.flatnonzero((codes != IMPOSSIBLE).all(axis=0))
    rows = network.rows_of(codes[:, possible])
    keys = rows.view(f"V{rows.itemsize * network.n}").ravel()
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    step = 1 + _VALUES_AT_ONCE // network.first_values[-1]
    estimates = unsettled = 0
    for start in range(0, len(firsts), step):
        sums = summed(network, rows[firsts[start : start + step]], network.ranks[list(asked)])
        places = np.flatnonzero(copies // step == start // step)
        sources = copies[places] - start
        estimates += int(sums.is_estimated[sources].sum())
        unsettled += int(sums.is_unsettled[sources].sum())
        yield possible[places], sources, sums
    if estimates:
        doubt = f"; for {unsettled:,} of them independent runs disagree, so they may be far off" if unsettled else ""
        warn_of_input([f"the answer is an estimate for {estimates:,} of the rows, which have too many gaps{doubt}"])
