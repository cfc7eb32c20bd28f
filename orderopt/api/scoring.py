"""The log-probability of a caller's rows. Only those with gaps go through `inference`, since the others are quicker."""

import numpy as np

from orderopt.api.rows import matched, whole_spins
from orderopt.core.conditionals import Conditional, log_probabilities_at
from orderopt.core.conditionals.categorical import log_probabilities_of
from orderopt.core.variables import Variables
from orderopt.core.words import to_words
from orderopt.exact.gaps.answers import log_probabilities
from orderopt.exact.gaps.network import Network


def log_probabilities_of_rows(network: Network, variables: Variables, rows: object) -> np.ndarray:
    if variables.coding and (packed := whole_spins(rows, variables.labels)):
        return np.concatenate([_of_whole_rows(network, bits) for bits, _ in packed.blocks()])
    return log_probabilities_of_codes(network, matched(rows, variables).codes)


def log_probabilities_of_codes(network: Network, codes: np.ndarray) -> np.ndarray:
    values = np.empty(codes.shape[1])
    is_whole = (codes >= 0).all(axis=0)
    if is_whole.any():
        values[is_whole] = _of_whole_rows(network, codes.compress(is_whole, axis=1))
    if not is_whole.all():
        values[~is_whole] = log_probabilities(network, codes[:, ~is_whole])
    return values


def _of_whole_rows(network: Network, codes: np.ndarray) -> np.ndarray:
    if network.categorical:
        return log_probabilities_of(network.categorical, codes)
    spins = (each for each in network.conditionals if isinstance(each, Conditional))
    values = log_probabilities_at(spins, to_words(codes))[: codes.shape[1]]
    for spin, bit in network.pinned.items():
        values[codes[spin] != bit] = -np.inf
    return values
