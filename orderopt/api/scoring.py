"""The log-probability of a caller's rows."""

import numpy as np

from orderopt.api.rows import matched, whole_spins
from orderopt.core.variables import Variables
from orderopt.exact.gaps.answers import log_probabilities
from orderopt.exact.gaps.network import Network


def log_probabilities_of_rows(network: Network, variables: Variables, rows: object) -> np.ndarray:
    if variables.coding and (packed := whole_spins(rows, variables.labels)):
        return np.concatenate([log_probabilities(network, bits) for bits, _ in packed.blocks()])
    return log_probabilities(network, matched(rows, variables).codes)
