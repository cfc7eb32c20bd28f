"""A conditional over ordered ranges: a small neural network moves and widens one bump, and bends the rest smoothly.

Each parent's code picks a row of features. Those feed two hidden layers, and all but the first layer feed the outputs.
Output 0 is the centre of the bump, and 1 the logarithm of its sharpness. The others weigh some shapes over the codes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from orderopt.core.conditionals.interface import CategoricalConditional
from orderopt.support.errors import require

FREEDOM = 8.0
"""The bump is Student's t with about these degrees of freedom."""
SHARPEST = 6.0
"""Derived: the bump is then far narrower than any range."""
_ROWS_AT_ONCE = 1024
"""Derived: their logits stay in the second-level cache."""


class Layers(NamedTuple):
    """Matrices in single precision. The biases have one row."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray
    last: np.ndarray
    direct: np.ndarray
    last_bias: np.ndarray
    base: np.ndarray
    """Of the logits."""


class Pass(NamedTuple):
    """What the way back through the layers needs."""

    first: np.ndarray
    second: np.ndarray
    sharpness: np.ndarray
    distances: np.ndarray
    falls: np.ndarray
    logits: np.ndarray


@dataclass(frozen=True, eq=False)
class SmoothConditional(CategoricalConditional):
    node: int
    parents: np.ndarray
    features: Sequence[np.ndarray]
    """For each parent, (its codes, some features)."""
    scores: np.ndarray
    """(1, codes) the normal score of each range. For categories they are 0, so there is no bump."""
    shapes: np.ndarray
    """(shapes, codes)"""
    layers: Layers

    @property
    def cardinality(self) -> int:  # type: ignore[override]
        return self.shapes.shape[1]

    @property
    def model_order(self) -> int:
        return len(self.parents) + 1

    @property
    def terms(self) -> Mapping[tuple[tuple[int, int], ...], np.ndarray]:
        """No weight belongs to a product of values."""
        return {}

    @property
    def term_count(self) -> int:
        return sum(layer.size for layer in self.layers)

    def inputs(self, parent_codes: np.ndarray) -> np.ndarray:
        """(rows, all features)"""
        parts = [table.take(codes, axis=0) for table, codes in zip(self.features, parent_codes, strict=True)]
        return np.hstack([np.empty((parent_codes.shape[1], 0), np.float32), *parts])

    def forward(self, inputs: np.ndarray) -> Pass:
        layers = self.layers
        first = np.maximum(inputs @ layers.first + layers.first_bias, 0)
        second = np.maximum(first @ layers.second + layers.second_bias, 0)
        outputs = second @ layers.last + inputs @ layers.direct + layers.last_bias
        sharpness = np.exp(outputs[:, 1:2].clip(max=SHARPEST))
        distances = (self.scores - outputs[:, :1]) * sharpness
        falls = FREEDOM + distances * distances
        logits = outputs[:, 2:] @ self.shapes + layers.base - (FREEDOM + 1) / 2 * np.log(falls)
        return Pass(first, second, sharpness, distances, falls, logits)

    def log_weights_at(self, codes: np.ndarray) -> np.ndarray:
        return self.log_weights_given(codes[self.parents])

    def log_weights_given(self, parent_codes: np.ndarray) -> np.ndarray:
        logits = np.empty((self.cardinality, parent_codes.shape[1]))
        for start in range(0, logits.shape[1], _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            logits[:, rows] = self.forward(self.inputs(parent_codes[:, rows])).logits.T
        return logits

    def fits(self, cardinalities: Sequence[int]) -> bool:
        expected = [cardinalities[variable] for variable in (self.node, *self.parents.tolist())]
        return expected == [self.cardinality, *map(len, self.features)]

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The shapes of all the matrices, and their entries."""
        matrices = [*self.layers, self.scores, self.shapes, *self.features]
        return np.ravel([each.shape for each in matrices]), np.concatenate(matrices, axis=None, dtype=float)

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        fault, count = "a network does not match its parents", len(Layers._fields)
        require(len(integers) == 2 * (count + 2 + len(parents)) and (np.abs(reals) < 1e6).all(), fault)
        sizes = [(rows, columns) for rows, columns in integers.reshape(-1, 2).tolist()]
        require(integers.min() >= 0 and sum(rows * columns for rows, columns in sizes) == len(reals), fault)
        hidden, (shapes, codes), inputs = sizes[0][1], sizes[count + 1], sum(size[1] for size in sizes[count + 2 :])
        require(sizes[: count + 1] == [*layer_sizes(inputs, hidden, shapes, codes), (1, codes)], fault)
        parts = np.split(reals.astype(np.float32), np.cumsum(np.prod(sizes, axis=1))[:-1])
        matrices = list(map(np.reshape, parts, sizes))
        scores, own_shapes, *features = matrices[count:]
        return cls(node, parents, features, scores, own_shapes, Layers(*matrices[:count]))


def layer_sizes(inputs: int, hidden: int, shapes: int, codes: int) -> list[tuple[int, int]]:
    """In the sequence of `Layers`."""
    of_hidden = [(inputs, hidden), (1, hidden), (hidden, hidden), (1, hidden)]
    return [*of_hidden, (hidden, shapes + 2), (inputs, shapes + 2), (1, shapes + 2), (1, codes)]
