"""Sums over all the variables, whose distributions are carried up the tree beside the messages.

Given a step's bag, the subtrees below it are independent, so their cumulants add up.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from orderopt.exact.bags import Bag, BagWindow
from orderopt.support.compiling import kernel


class Chunk(NamedTuple):
    bag: Bag
    number: int
    probabilities: np.ndarray
    """(values, patterns) of the variable, given its parents."""
    surprises: np.ndarray
    """Minus their logarithms, which are finite even where a value is impossible."""


Below = Sequence[tuple[BagWindow, np.ndarray]]
"""What the tally gave for each child, as (rows, patterns of the child's parents)."""
Tally = Callable[[Chunk, Below], np.ndarray]
"""(rows, patterns) figures of a step's subtree, given each of the chunk's patterns of its parents."""

SPINS = np.array([[1.0], [-1.0]])
"""By code."""


def surprise_cumulants(chunk: Chunk, below: Below) -> np.ndarray:
    """The mean and variance of −log p: the entropy and the heat capacity. Unlike the energy's, they never cancel."""
    return _cumulants(chunk, below, chunk.surprises, count=2)


def spin_cumulants(chunk: Chunk, below: Below) -> np.ndarray:
    """The first four of Σ x, where code 0 is +1."""
    return _cumulants(chunk, below, 0.0 if chunk.bag.variable is None else SPINS, count=4)


def down_counts(chunk: Chunk, below: Below) -> np.ndarray:
    """The probability of each number of spins that are −1, which have code 1."""
    values = chunk.bag.shape[0]
    counts = np.eye(values)[:, :, None] * chunk.probabilities
    for window, child in below:
        spread = np.zeros((len(child), *chunk.bag.shape))
        window.spread(child, chunk.number, spread)
        short, long = sorted([counts, spread], key=len)
        counts = np.zeros((len(short) + len(long) - 1, *chunk.bag.shape))
        for shift, chances in enumerate(short):
            counts[shift : shift + len(long)] += chances * long
    return counts.sum(axis=1)


def _cumulants(chunk: Chunk, below: Below, own: np.ndarray | float, count: int) -> np.ndarray:
    given_bag = np.zeros((count, *chunk.bag.shape))
    given_bag[0] = own
    for window, child in below:
        window.spread(child, chunk.number, given_bag)
    given_parents = np.zeros((count, chunk.bag.shape[1]))
    _mix(chunk.probabilities, given_bag, given_parents)
    return given_parents


@kernel
def _mix(probabilities: np.ndarray, parts: np.ndarray, mixed: np.ndarray) -> None:
    """Two or four cumulants of a mixture, from those of its parts, by way of the moments about its mean."""
    values, patterns = probabilities.shape
    for value in range(values):
        for at in range(patterns):
            mixed[0, at] += probabilities[value, at] * parts[0, value, at]
    for value in range(values):
        for at in range(patterns):
            mixed[1, at] += probabilities[value, at] * (parts[1, value, at] + (parts[0, value, at] - mixed[0, at]) ** 2)
    if len(mixed) == 2:
        return
    for value in range(values):
        for at in range(patterns):
            shift = parts[0, value, at] - mixed[0, at]
            second, third, fourth = parts[1, value, at], parts[2, value, at], parts[3, value, at]
            mixed[2, at] += probabilities[value, at] * (third + shift * (3 * second + shift**2))
            moment = fourth + 3 * second**2 + shift * (4 * third + shift * (6 * second + shift**2))
            mixed[3, at] += probabilities[value, at] * moment
    for at in range(patterns):
        mixed[3, at] -= 3 * mixed[1, at] ** 2
