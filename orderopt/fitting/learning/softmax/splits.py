"""Lists of splits: their cells, and joining, thinning and exporting them."""

import numpy as np

from orderopt.core.conditionals.softmax import SoftmaxConditional, Split
from orderopt.fitting.learning.softmax.descent import Links, Splits
from orderopt.fitting.learning.softmax.prior import CONSTANT_SCALE
from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.support import octets

MAX_DEPTH = 4
"""A stated limit on a stem's literals, so a product has at most five."""
NO_STEM = np.full((1, MAX_DEPTH), -1)
_HASH = np.random.default_rng(0).integers(1, 2**63, MAX_DEPTH + 1)
"""Random multipliers, which make a row one number, so that repeats are found by a plain sort."""


def keys_of(products: np.ndarray) -> np.ndarray:
    """Equal for equal products, however they are padded."""
    return (products + 1) @ _HASH[: products.shape[1]]


def first_places(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """−1 for one that is not among the keys. NumPy's set functions would take much of a step on a small table."""
    rising = keys.argsort(kind="stable")
    places = rising.take(keys[rising].searchsorted(wanted), mode="clip")
    return np.where(keys[places] == wanted, places, -1)


def blank(stems: np.ndarray, variables: np.ndarray, scales: np.ndarray, node: int, rows: Rows) -> Splits:
    """With weights of 0."""
    cells = rows.cardinalities[variables].sum()
    evidences, costs = np.zeros((2, len(stems)))
    weights = octets.zeros(cells, rows.cardinalities[node])
    return Splits(stems, variables, scales, evidences, costs, weights, spreads=np.zeros(cells))


def constant(node: int, rows: Rows) -> Splits:
    """With half a read added to each value."""
    splits = blank(NO_STEM, np.array([rows.n]), np.array([CONSTANT_SCALE]), node, rows)
    logits = np.log(np.bincount(rows.codes[node], rows.counts, rows.cardinalities[node]) + 0.5)
    splits.weights[0, : len(logits)] = logits - logits.mean()
    return splits


def joined(*parts: Splits) -> Splits:
    """A copy."""
    return Splits(*map(np.concatenate, zip(*parts, strict=True)))


def keeping(splits: Splits, kept: np.ndarray, rows: Rows) -> Splits:
    cells = kept.repeat(rows.cardinalities[splits.variables])
    *by_split, weights, spreads = splits
    return Splits._make([*(array[kept] for array in by_split), weights[cells], spreads[cells]])


def cells_of(splits: Splits, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The split of each cell, and its (cells, MAX_DEPTH + 1) product of literals."""
    lengths = rows.cardinalities[splits.variables]
    owners = np.arange(len(lengths)).repeat(lengths)
    literals = np.arange(len(owners)) + (rows.first_literals[splits.variables] - np.cumsum(lengths) + lengths)[owners]
    literals[0] = -1
    return owners, -np.sort(-np.column_stack([splits.stems[owners], literals]), axis=1)


def links_of(splits: Splits, rows: Rows) -> Links:
    owners, products = cells_of(splits, rows)
    anchors = first_places(keys_of(products), keys_of(splits.stems))
    anchors[0] = -1
    return Links(np.searchsorted(owners, np.arange(len(anchors))), anchors, owners)


def conditional_of(splits: Splits, node: int, rows: Rows) -> SoftmaxConditional:
    weights = splits.weights[:, : rows.cardinalities[node]]
    tables = np.split(weights, np.cumsum(rows.cardinalities[splits.variables])[:-1])
    owners = rows.owners[splits.stems]
    stems = np.stack([owners, splits.stems - rows.first_literals[owners]], axis=2).tolist()
    listed = [
        Split(tuple((owner, code) for owner, code in reversed(stem) if owner < rows.n), variable, table)
        for stem, variable, table in zip(stems, splits.variables.tolist(), tables, strict=True)
    ]
    return SoftmaxConditional.of(node, weights[0], listed[1:], rows.cardinalities.tolist())
