"""From rows of many values to softmax conditionals."""

import numpy as np

from orderopt.models.conditionals.softmax import SoftmaxConditional, Split
from orderopt.models.records import Records


def fit_chain(records: Records) -> list[SoftmaxConditional]:
    """Each variable reads the one before it, by counts of the rows that have both."""
    cardinalities, codes = records.cardinalities.tolist(), records.codes
    conditionals = []
    for node, cardinality in enumerate(cardinalities):
        known = (codes[node] >= 0) & (codes[max(node - 1, 0)] >= 0)
        counts = np.full((cardinalities[node - 1] if node else 1, cardinality), 0.5)
        np.add.at(counts, (codes[node - 1, known] if node else 0, codes[node, known]), records.counts[known])
        constant = np.log(counts.sum(axis=0))
        splits = [Split((), node - 1, np.log(counts) - constant)] if node else []
        conditionals.append(SoftmaxConditional.of(node, constant, splits, cardinalities))
    return conditionals
