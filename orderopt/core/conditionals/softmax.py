"""A conditional over many values, whose logits are sums of weights of products of indicators.

The products come in *splits*. A split has a *stem*, which is a product of indicators, and a variable. Where the stem
holds, the variable's value picks one of the split's *cells*, and each cell has a weight for each of the node's values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from orderopt.core.conditionals.interface import CategoricalConditional
from orderopt.support.compiling import float_kernel, helper
from orderopt.support.errors import require

Product = tuple[tuple[int, int], ...]
"""Pairs of a variable and its code, by rising variable. It is 1 where all hold, so () is the constant."""


class Split(NamedTuple):
    stem: Product
    variable: int
    weights: np.ndarray
    """(the variable's values, the node's values)"""


class Layout(NamedTuple):
    """The splits as kernels read them. Variables are places in `parents`."""

    stems: np.ndarray
    """(splits, depth, 2) variables and codes, padded with −1."""
    variables: np.ndarray
    first_cells: np.ndarray
    weights: np.ndarray
    """(cells, the node's values). Cell 0 is the constant."""


@dataclass(frozen=True, eq=False)
class SoftmaxConditional(CategoricalConditional):
    node: int
    parents: np.ndarray
    parent_cardinalities: np.ndarray
    layout: Layout

    @classmethod
    def of(cls, node: int, constant: np.ndarray, splits: Sequence[Split], cardinalities: Sequence[int]) -> Self:
        """`cardinalities` are those of all the model's variables."""
        parents = sorted({split.variable for split in splits} | {each for split in splits for each, _ in split.stem})
        places = {parent: place for place, parent in enumerate(parents)}
        stems = np.full((len(splits), max((len(split.stem) for split in splits), default=0), 2), -1, np.int64)
        for padded, split in zip(stems, splits, strict=True):
            for place, (variable, code) in enumerate(split.stem):
                padded[place] = places[variable], code
        variables = np.array([places[split.variable] for split in splits], np.int64)
        counts = np.array([cardinalities[parent] for parent in parents], np.int64)
        weights = np.vstack([constant, *(split.weights for split in splits)], dtype=float)
        layout = Layout(stems, variables, _first_cells(counts[variables]), weights)
        return cls(node, np.array(parents, np.int64), counts, layout)

    @cached_property
    def cardinality(self) -> int:  # type: ignore[override]
        return self.layout.weights.shape[1]

    @property
    def model_order(self) -> int:
        return self.layout.stems.shape[1] + 2 if len(self.parents) else 1

    @cached_property
    def terms(self) -> dict[Product, np.ndarray]:
        """What each product adds to the logit of each value. The shortest come first, and those of 0 are left out."""
        stems, variables, first_cells, weights = self.layout
        parents = self.parents.tolist()
        terms: dict[Product, np.ndarray] = {(): weights[0]}
        for padded, place, first in zip(stems.tolist(), variables.tolist(), first_cells.tolist(), strict=True):
            stem = [(parents[each], code) for each, code in padded if each >= 0]
            cells = weights[first : first + self.parent_cardinalities[place]]
            for code in np.flatnonzero(cells.any(axis=1)).tolist():
                product = tuple(sorted([*stem, (parents[place], code)]))
                terms[product] = terms.get(product, 0) + cells[code]
        return dict(sorted(terms.items(), key=lambda term: (len(term[0]), term[0])))

    def log_weights_at(self, codes: np.ndarray) -> np.ndarray:
        return self.log_weights_given(codes[self.parents])

    def fits(self, cardinalities: Sequence[int]) -> bool:
        expected = [cardinalities[variable] for variable in (self.node, *self.parents.tolist())]
        return expected == [self.cardinality, *self.parent_cardinalities.tolist()]

    def to_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The cardinality, the number of splits and their depth; the parents' cardinalities; variables; stems."""
        stems, variables, _, weights = self.layout
        sizes = [self.cardinality, *stems.shape[:2]]
        return np.concatenate([sizes, self.parent_cardinalities, variables, stems.ravel()]), weights.ravel()

    @classmethod
    def from_arrays(cls, node: int, parents: np.ndarray, integers: np.ndarray, reals: np.ndarray) -> Self:
        fault = "a list of terms does not match its parents"
        require(len(integers) >= 3 and integers[:3].min() >= 0 and np.isfinite(reals).all(), fault)
        cardinality, splits, depth = integers[:3].tolist()
        require(len(integers) == 3 + len(parents) + splits * (1 + 2 * depth), fault)
        counts, variables, stems = np.split(integers[3:], [len(parents), len(parents) + splits])
        stems = stems.reshape(splits, depth, 2)
        require((counts > 0).all() and ((variables >= 0) & (variables < len(parents))).all(), fault)
        require(((stems >= -1).all(axis=2) & (stems[..., 0] < len(parents))).all(), fault)
        require((stems[..., 1] < counts[stems[..., 0]]).all() and len({*parents.tolist()}) == len(parents), fault)
        require(cardinality > 0 and len(reals) == cardinality * (1 + int(counts[variables].sum())), fault)
        layout = Layout(stems, variables, _first_cells(counts[variables]), reals.reshape(-1, cardinality))
        return cls(node, parents, counts, layout)

    def log_weights_given(self, parent_codes: np.ndarray) -> np.ndarray:
        logits = np.empty((parent_codes.shape[1], self.cardinality))
        _fill_logits(self.layout, np.ascontiguousarray(parent_codes.T, np.int32), logits)
        return logits.T


def _first_cells(lengths: np.ndarray) -> np.ndarray:
    return 1 + np.cumsum(lengths) - lengths


@helper
def add_split(layout: Layout, split: int, state: np.ndarray, logits: np.ndarray) -> None:
    """`state` has the codes of the parents in one row."""
    for place in range(layout.stems.shape[1]):
        variable = layout.stems[split, place, 0]
        if variable >= 0 and state[variable] != layout.stems[split, place, 1]:
            return
    weights = layout.weights[layout.first_cells[split] + state[layout.variables[split]]]
    for value in range(len(logits)):
        logits[value] += weights[value]


@float_kernel
def _fill_logits(layout: Layout, states: np.ndarray, logits: np.ndarray) -> None:
    for row in range(len(states)):
        for value in range(logits.shape[1]):
            logits[row, value] = layout.weights[0, value]
        for split in range(len(layout.variables)):
            add_split(layout, split, states[row], logits[row])
