"""The interaction-screening loss, mean exp(−x·h), on a count table and on packed rows."""

import numpy as np

from orderopt.models.patterns import term_masks, walsh_transform
from orderopt.models.samples import unpack
from orderopt.support.compiling import float_kernel, kernel

_HESSIAN_ROWS = 8192
_BYTE_SIGNS = 1.0 - 2.0 * (np.arange(256)[:, None] >> np.arange(8) & 1)


class TableLoss:
    """For few parents. One Walsh transform gives the field of every pattern, one the gradient, and one the Hessian."""

    def __init__(self, table: np.ndarray, model_order: int) -> None:
        """`table` holds the frequencies of the patterns of the parents, and then the child as the top bit."""
        self._table = table.reshape(2, -1)
        self._masks = term_masks(len(table).bit_length() - 2, model_order)
        self.terms = len(self._masks)
        self._fields, self._slopes, self._curvatures = np.empty((3, len(table) // 2))

    def value(self, coefficients: np.ndarray) -> float:
        return table_value(self._table, self._masks, coefficients, self._fields, self._slopes, self._curvatures)

    def gradient(self) -> np.ndarray:
        by_term = self._slopes.copy()
        walsh_transform(by_term)
        return by_term[self._masks]

    def hessian(self, terms: np.ndarray, slow: bool) -> np.ndarray:
        hessian = np.empty((len(terms), len(terms)))
        table_hessian(self._masks[terms], self._curvatures.copy(), hessian)
        return hessian

    def log_loss(self) -> float:
        """The mean negative log-likelihood where the loss was last evaluated."""
        return table_log_loss(self._table, self._fields)


class RowLoss:
    """For many parents. A row's weight is a product of one table entry for each byte of its terms.

    The gradient is exact. The Hessian, which only steers, comes from rows drawn by weight.
    """

    def __init__(self, planes: np.ndarray, frequencies: np.ndarray, terms: int) -> None:
        """A bit of `planes` is set where the child times that term is −1."""
        self._planes, self._frequencies, self.terms = planes, frequencies, terms
        self._weights = np.empty(len(frequencies))
        self._hessian_rows = max(_HESSIAN_ROWS, 8 * terms)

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
        self._hessian_rows *= 3 if slow and self._hessian_rows < len(self._weights) else 1
        return self._second_moments(self._weights, terms)

    def variances(self) -> np.ndarray:
        """The sandwich estimate of each unpenalised coefficient's variance, times the number of reads."""
        terms = np.arange(self.terms)
        inverse = np.linalg.inv(self._second_moments(self._weights, terms) + 1e-9 * np.eye(self.terms))
        return np.einsum(
            "ij,ji->i", inverse @ self._second_moments(self._weights**2 / self._frequencies, terms), inverse
        )

    def _second_moments(self, weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        rows = np.arange(len(weights))
        if self._hessian_rows < len(weights):
            thinned = np.empty(self._hessian_rows + 1)
            count = _thin(weights, weights.sum() / self._hessian_rows, rows, thinned)
            rows, weights = rows[:count], thinned[:count]
        moments = np.zeros((len(terms), len(terms)))
        for start in range(0, len(rows), step := 1 + 2**17 // len(terms) + len(terms)):
            bits = unpack(self._planes.take(rows[start : start + step], axis=1), self.terms)[terms]
            scaled = (1 - 2 * bits.view(np.int8)) * np.sqrt(weights[start : start + step])
            moments += scaled @ scaled.T
        return moments


@kernel
def table_value(
    table: np.ndarray,
    masks: np.ndarray,
    coefficients: np.ndarray,
    fields: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    for pattern in range(len(fields)):
        fields[pattern] = 0.0
    for term in range(len(masks)):
        fields[masks[term]] = coefficients[term]
    walsh_transform(fields)
    total = 0.0
    for pattern in range(len(fields)):
        up, down = table[0, pattern], table[1, pattern]
        if up or down:
            odds = np.exp(min(max(fields[pattern], -300.0), 300.0))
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
            total += (up + down) * np.log1p(np.exp(-gap)) + gap * (down if fields[pattern] > 0 else up)
    return total


@float_kernel
def _row_weights(planes: np.ndarray, frequencies: np.ndarray, factors: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for start in range(0, len(weights), 2048):
        chunk = weights[start : start + 2048]
        for row in range(len(chunk)):
            chunk[row] = frequencies[start + row]
        for plane in range(len(planes)):
            values, factor = planes[plane, start : start + 2048], factors[plane]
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
