"""The interaction-screening loss, mean exp(−x·h), on a count table and on packed rows."""

from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data
from orderopt.core.patterns import term_masks, term_members, walsh_transform
from orderopt.core.planes import block_length, pack, unpack
from orderopt.core.softplus import scalar_softplus
from orderopt.fitting.learning.newton import RIDGE
from orderopt.support.compiling import float_kernel, kernel

_HESSIAN_ROWS, _ROWS_PER_TERM, _MORE_ROWS = 8192, 8, 3
"""A Hessian rests on the larger of the first two, and on the third times more after each slow step. A judgement:
fewer rows make a step cheaper and less exact, and leave the optimum where it is."""
_CHUNK_ROWS, _CHUNK_ENTRIES = 2048, 2**17
"""Derived: 16 kB of weights stay in the first-level cache, and 1 MB of unpacked terms in the second."""
_MAX_FIELD = 300.0
"""Derived: e³⁰⁰ and its square are finite in double precision."""
_BYTE_SIGNS = 1.0 - 2.0 * (np.arange(256)[:, None] >> np.arange(8) & 1)
"""(256, 8) the ±1 values that a byte stands for."""


class ByPattern(NamedTuple):
    """For each pattern of the parents: the field, and the first two derivatives of the loss in it."""

    fields: np.ndarray
    slopes: np.ndarray
    curvatures: np.ndarray

    @classmethod
    def of_size(cls, patterns: int) -> "ByPattern":
        return cls(fields=np.zeros(patterns), slopes=np.zeros(patterns), curvatures=np.zeros(patterns))


class TableLoss:
    """For few parents. One Walsh transform gives the field of every pattern, one the gradient, and one the Hessian."""

    def __init__(self, table: np.ndarray, model_order: int) -> None:
        """`table` holds the frequencies of the patterns of the parents, and then the child as the top bit."""
        self._table = table.reshape(2, -1)
        self._masks = term_masks(len(table).bit_length() - 2, model_order)
        self.terms = len(self._masks)
        self._by_pattern = ByPattern.of_size(len(table) // 2)

    def value(self, coefficients: np.ndarray) -> float:
        return table_value(self._table, self._masks, coefficients, self._by_pattern)

    def gradient(self) -> np.ndarray:
        by_term = self._by_pattern.slopes.copy()
        walsh_transform(by_term)
        return by_term[self._masks]

    def hessian(self, terms: np.ndarray, slow: bool) -> np.ndarray:
        hessian = np.empty((len(terms), len(terms)))
        table_hessian(self._masks[terms], self._by_pattern.curvatures.copy(), hessian)
        return hessian

    def log_loss(self) -> float:
        """The mean negative log-likelihood where the loss was last evaluated."""
        return table_log_loss(self._table, self._by_pattern.fields)


class RowLoss:
    """For many parents. A row's weight is a product of one table entry for each byte of its terms.

    The gradient is exact. The Hessian, which only steers, comes from rows drawn by weight.
    """

    def __init__(self, planes: np.ndarray, frequencies: np.ndarray, terms: int) -> None:
        """A bit of `planes` is set where the child times that term is −1."""
        self._planes, self._frequencies, self.terms = planes, frequencies, terms
        self._weights = np.empty(len(frequencies))
        self._hessian_rows = max(_HESSIAN_ROWS, _ROWS_PER_TERM * terms)

    def value(self, coefficients: np.ndarray) -> float:
        padded = np.zeros(8 * len(self._planes))
        padded[: self.terms] = coefficients
        # Far from the optimum a weight may overflow, and the line search then turns the step down.
        with np.errstate(over="ignore"):
            factors = np.exp(-padded.reshape(-1, 8) @ _BYTE_SIGNS.T)
        return _row_weights(self._planes, self._frequencies, factors, self._weights)

    def gradient(self) -> np.ndarray:
        totals = np.zeros((len(self._planes), 256))
        _byte_totals(self._planes, self._weights, totals)
        return -(totals @ _BYTE_SIGNS).ravel()[: self.terms]

    def hessian(self, terms: np.ndarray, slow: bool) -> np.ndarray:
        if slow and self._hessian_rows < len(self._weights):
            self._hessian_rows *= _MORE_ROWS
        return self._second_moments(self._weights, terms)

    def variances(self) -> np.ndarray:
        """The sandwich estimate of each unpenalised coefficient's variance, times the number of reads."""
        terms = np.arange(self.terms)
        inverse = np.linalg.inv(self._second_moments(self._weights, terms) + RIDGE * np.eye(self.terms))
        gradient_spread = self._second_moments(self._weights**2 / self._frequencies, terms)
        return np.einsum("ij,ji->i", inverse @ gradient_spread, inverse)

    def _second_moments(self, weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        rows = np.arange(len(weights))
        if self._hessian_rows < len(weights):
            thinned = np.empty(self._hessian_rows + 1)
            count = _thin(weights, weights.sum() / self._hessian_rows, rows, thinned)
            rows, weights = rows[:count], thinned[:count]
        moments = np.zeros((len(terms), len(terms)))
        step = 1 + _CHUNK_ENTRIES // len(terms) + len(terms)
        for start in range(0, len(rows), step):
            bits = unpack(self._planes.take(rows[start : start + step], axis=1), self.terms)[terms]
            scaled = (1 - 2 * bits.view(np.int8)) * np.sqrt(weights[start : start + step])
            moments += scaled @ scaled.T
        return moments


def screening_loss(
    samples: Data, node: int, parents: np.ndarray, model_order: int, max_table_parents: int
) -> TableLoss | RowLoss:
    """Of one spin's full polynomial in these parents."""
    if len(parents) <= max_table_parents:
        return TableLoss(samples.table(np.append(parents, node)), model_order)
    members, child = term_members(len(parents), model_order), samples.column(node)
    # The last column answers for the padding of the members.
    columns, planes = np.array([*map(samples.column, parents), 0 * child]), []
    step = block_length(len(members))
    for start in range(0, len(child), step):
        parities = np.tile(child[start : start + step], (len(members), 1))
        for factor in members.T:
            parities ^= columns[factor, start : start + step]
        planes.append(pack(parities))
    return RowLoss(np.concatenate(planes, axis=1), samples.frequencies, len(members))


@kernel
def table_value(table: np.ndarray, masks: np.ndarray, coefficients: np.ndarray, by_pattern: ByPattern) -> float:
    """The loss. It fills `by_pattern`."""
    fields, slopes, curvatures = by_pattern.fields, by_pattern.slopes, by_pattern.curvatures
    for pattern in range(len(fields)):
        fields[pattern] = 0.0
    for term in range(len(masks)):
        fields[masks[term]] = coefficients[term]
    walsh_transform(fields)
    total = 0.0
    for pattern in range(len(fields)):
        up, down = table[0, pattern], table[1, pattern]
        if up or down:
            odds = np.exp(min(max(fields[pattern], -_MAX_FIELD), _MAX_FIELD))
            up, down = up / odds, down * odds
        slopes[pattern], curvatures[pattern] = down - up, down + up
        total += down + up
    return total


@kernel
def table_hessian(masks: np.ndarray, curvatures: np.ndarray, hessian: np.ndarray) -> None:
    """The product of two terms is the term of their masks' exclusive or."""
    walsh_transform(curvatures)
    for row in range(len(masks)):
        for column in range(len(masks)):
            hessian[row, column] = curvatures[masks[row] ^ masks[column]]


@kernel
def table_log_loss(table: np.ndarray, fields: np.ndarray) -> float:
    total = 0.0
    for pattern in range(len(fields)):
        up, down, gap = table[0, pattern], table[1, pattern], 2 * abs(fields[pattern])
        if up or down:
            # The less likely value costs `gap` more than the other.
            total += (up + down) * scalar_softplus(-gap) + gap * (down if fields[pattern] > 0 else up)
    return total


@float_kernel
def _row_weights(planes: np.ndarray, frequencies: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for start in range(0, len(weights), _CHUNK_ROWS):
        chunk = weights[start : start + _CHUNK_ROWS]
        for row in range(len(chunk)):
            chunk[row] = frequencies[start + row]
        for plane in range(len(planes)):
            values, factor = planes[plane, start : start + _CHUNK_ROWS], factors[plane]
            for row in range(len(chunk)):
                chunk[row] *= factor[values[row]]
        for row in range(len(chunk)):
            total += chunk[row]
    return total


@kernel
def _byte_totals(planes: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(weights)):
        weight = weights[row]
        for plane in range(len(planes)):
            totals[plane, planes[plane, row]] += weight


@kernel
def _thin(weights: np.ndarray, spacing: float, rows: np.ndarray, thinned: np.ndarray) -> int:
    """Systematic sampling: heavy rows are kept as they are, and light ones stand in for their neighbours."""
    count, carried = 0, spacing / 2
    for row in range(len(weights)):
        weight = weights[row]
        if weight < spacing:
            carried += weight
            if carried < spacing:
                continue
            carried, weight = carried - spacing, spacing
        if count < len(thinned):
            rows[count], thinned[count] = row, weight
            count += 1
    return count
