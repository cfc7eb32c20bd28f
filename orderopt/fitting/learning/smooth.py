"""Fits one smooth conditional by Adam's steps, from a linear regression of normal scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.categorical import log_likelihoods
from orderopt.core.conditionals.smooth import FREEDOM, SHARPEST, Layers, SmoothConditional, layer_sizes
from orderopt.core.ranges import Ranges
from orderopt.support.budget import Budget
from orderopt.support.deferred import special

_HIDDEN, _INPUT_KNOTS, _OUTPUT_KNOTS = 64, 12, 24
_RATE, _MEMORY, _BATCH, _STEPS_A_ROUND, _PATIENCE = 5e-3, 0.97, 256, 32, 5
_DECAY, _MOST_DECAY, _RIDGE = 900.0, 10.0, 60.0
"""In reads. The settings up to here were tried on validation rows, where changing any of them gains little."""
_HEAVY_NATS, _MOST_HEAVY = 10.0, 8
"""Of the ranges that get a weight of their own. Judgements."""
_LEAST_WIDTH = 0.05
"""Of the first bump. Derived: about one range."""
_MISSED_READS, _SPARE_READS = 6.0, 0.1
"""A tail is cut if it should have held so many reads, and keeps the spare ones. Chance does that once in 400."""


class Coding(NamedTuple):
    """How the networks see one variable."""

    scores: np.ndarray
    features: np.ndarray
    shapes: np.ndarray
    base: np.ndarray
    summary: np.ndarray
    """A few features, which tell how close two variables are."""

    @classmethod
    def of(cls, reads: np.ndarray, ranges: Ranges | None) -> "Coding":
        shares = (reads + 0.02) / (reads + 0.02).sum()
        each = np.eye(len(reads))
        if ranges is None:
            scores, features, shapes = 0 * shares, each - shares, each
            summary = each[:, np.argsort(-reads, kind="stable")[:4]]
        else:
            ranks = shares.cumsum() - shares / 2
            scores = special.ndtri(ranks)
            centres = np.resize(ranges.centres, len(reads))
            centres -= centres @ shares
            linear = (centres / np.sqrt(centres**2 @ shares + 1e-300)).clip(-6, 6)
            # A range that holds far more than its width explains, such as that of a frequent 0, may behave apart.
            densities = np.log(shares) - np.log(np.resize(np.diff(ranges.edges), len(reads)) + 1e-300)
            around = np.pad(densities, 1, mode="reflect")
            gains = reads * (densities - (around[:-2] + around[2:]) / 2 - 0.5)
            gains[len(ranges.steps) :] = np.inf
            heavy = each[[code for code in np.argsort(-gains)[:_MOST_HEAVY] if gains[code] > _HEAVY_NATS]]
            places = (np.linspace(0, 1, len(reads)) + ranks) / 2
            features = np.vstack([scores, linear, _ramps(places, _INPUT_KNOTS), heavy]).T
            features, shapes = features - shares @ features, np.vstack([_ramps(places, _OUTPUT_KNOTS), heavy])
            summary = np.column_stack([scores, np.abs(scores)])
        base = np.log(shares) + (FREEDOM + 1) / 2 * np.log1p(scores**2 / FREEDOM)
        parts = scores[None], features, shapes, base[None], summary
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))


def _ramps(places: np.ndarray, knots: int) -> np.ndarray:
    """(knots, codes) thresholds that rise from −1/2 to 1/2 between two knots, so that neighbours share weights."""
    return (places * knots - np.arange(knots)[:, None]).clip(0, 1) - 0.5


class Rows(NamedTuple):
    codes: np.ndarray
    """(variables, rows), with no gaps."""
    weights: np.ndarray

    def some(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The codes of that many, each about as often as its weight asks."""
        running = self.weights.cumsum()
        points = (rng.permutation(count) + rng.random()) / count * running[-1]
        return self.codes[:, np.searchsorted(running, points).clip(max=len(running) - 1)]


def begun(
    node: int, own: Coding, features: dict[int, np.ndarray], rows: Rows, rng: np.random.Generator
) -> SmoothConditional:
    """`features` are those of each parent."""
    parents, tables = np.array(list(features), np.int64), list(features.values())
    sizes = layer_sizes(sum(each.shape[1] for each in tables), _HIDDEN, *own.shapes.shape)
    layers = Layers(*(np.zeros(size, np.float32) for size in sizes))
    for matrix in layers.first, layers.second:
        matrix[:] = rng.normal(size=matrix.shape) / np.sqrt(max(len(matrix), 1))
    layers.base[:] = own.base
    conditional = SmoothConditional(node, parents, tables, own.scores, own.shapes, layers)
    codes = rows.some(_BATCH * (_STEPS_A_ROUND if features else 1), rng)
    inputs, scores = conditional.inputs(codes[parents]).astype(float), own.scores[0, codes[node]]
    reads, products, pulls = rows.weights.sum(), inputs.T @ inputs / len(scores), inputs.T @ scores / len(scores)
    spread, slopes = 1.0, np.zeros(len(pulls))
    # The less noise is left, and the larger a weight is, the less it is shrunk.
    for _ in range(3):
        inverse = np.linalg.inv(products + np.diag(1e-4 + spread / (1 / _RIDGE + slopes**2) / reads))
        freedom, slopes = np.sum(inverse * products), inverse @ pulls
        spread = min(1, np.mean((scores - inputs @ slopes) ** 2) / max(1 - freedom / reads, 0.1) ** 2)
    layers.direct[:, 0] = slopes
    layers.last_bias[0, 1] = -np.log(max(spread, _LEAST_WIDTH**2)) / 2
    return conditional


def loss_of(conditional: SmoothConditional, rows: Rows) -> float:
    return float(-log_likelihoods(conditional, rows.codes) @ rows.weights)


def trained(
    start: SmoothConditional, rows: Rows, valid: Rows | None, rounds: int, rng: np.random.Generator, budget: Budget
) -> tuple[SmoothConditional, int]:
    """The running mean of the weights, after the round that is best on `valid`; and the number of that round."""
    if budget.expired():
        return start, 0
    weights = np.concatenate(start.layers, axis=None)
    mean, slopes, (momentum, squares) = weights.copy(), np.empty_like(weights), np.zeros((2, len(weights)), np.float32)
    moving, of_slopes = _with(start, weights), _with(start, slopes).layers
    kept = np.ones_like(weights)
    decays = _with(start, kept).layers
    for matrix in decays.first, decays.second, decays.last, decays.direct[:, 1:]:
        matrix -= _RATE * min(_DECAY / rows.weights.sum(), _MOST_DECAY)
    best, best_round, least = start, 0, loss_of(start, valid) if valid else np.inf
    for done in range(rounds):
        if budget.expired() or done - best_round >= min(_PATIENCE, 3 + best_round):
            break
        codes = rows.some(_BATCH * _STEPS_A_ROUND, rng)
        inputs = np.split(start.inputs(codes[start.parents]), _STEPS_A_ROUND)
        batches = zip(inputs, np.split(codes[start.node], _STEPS_A_ROUND), strict=True)
        for step, (batch, outcomes) in enumerate(batches, done * _STEPS_A_ROUND + 1):
            _set_slopes(moving, batch, outcomes, of_slopes)
            momentum += 0.1 * (slopes - momentum)
            squares += max(0.01, 1 / step) * (slopes * slopes + 1e-12 - squares)
            rate = _RATE * min(1, step / _STEPS_A_ROUND, 0.1 + 2 * (1 - done / rounds))
            weights[:] = kept * weights - rate * momentum / np.sqrt(squares)
            mean += (1 - _MEMORY) * (weights - mean)
        loss = loss_of(_with(start, mean), valid) if valid else -done
        if loss < least:
            best, best_round, least = _with(start, mean.copy()), done + 1, loss
    return best, best_round


def bounded(
    conditional: SmoothConditional, categories: list[int], rows: Rows, rng: np.random.Generator
) -> SmoothConditional:
    """Cut off each tail that the rows of one category never reach, as where a child is always under 16.

    Small steps would learn such a cliff only long after they had fitted the noise.
    """
    if not categories:
        return conditional
    codes, count = rows.some(_BATCH * _STEPS_A_ROUND, rng), conditional.cardinality
    expected = np.exp(conditional.log_probabilities_given(codes[conditional.parents])).T
    expected *= rows.weights.sum() / len(expected)
    for parent in categories:
        for value in np.unique(codes[parent]).tolist():
            own = rows.codes[conditional.node, (rows.codes[parent] == value) & (rows.weights > 0)]
            is_held = codes[parent] == value
            for tail in np.arange(count) < own.min(), np.arange(count) > own.max():
                if (missed := expected[is_held].sum(axis=0) @ tail) > _MISSED_READS:
                    expected[np.ix_(is_held, tail)] = 0
                    conditional = _with_shape(conditional, parent, value, tail * np.log(_SPARE_READS / missed))
    return conditional


def _with_shape(conditional: SmoothConditional, parent: int, value: int, shape: np.ndarray) -> SmoothConditional:
    """It is added to the logits where a category has that value. The features are its indicators, less their means."""
    layers, place = conditional.layers, conditional.parents.tolist().index(parent)
    last, direct, bias = (np.pad(each, [(0, 0), (0, 1)]) for each in (layers.last, layers.direct, layers.last_bias))
    direct[sum(table.shape[1] for table in conditional.features[:place]) + value, -1] = 1
    bias[0, -1] = 1 - conditional.features[place][value, value]
    layers = layers._replace(last=last, direct=direct, last_bias=bias)
    return replace(conditional, shapes=np.vstack([conditional.shapes, shape], dtype=np.float32), layers=layers)


def _with(conditional: SmoothConditional, weights: np.ndarray) -> SmoothConditional:
    """Its layers are views of the weights."""
    parts = np.split(weights, np.cumsum([layer.size for layer in conditional.layers])[:-1])
    layers = (part.reshape(layer.shape) for part, layer in zip(parts, conditional.layers, strict=True))
    return replace(conditional, layers=Layers(*layers))


def _set_slopes(conditional: SmoothConditional, inputs: np.ndarray, outcomes: np.ndarray, slopes: Layers) -> None:
    """Of the summed loss of these rows."""
    layers, (first, second, sharpness, distances, falls, logits) = conditional.layers, conditional.forward(inputs)
    errors = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-30))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[np.arange(len(outcomes)), outcomes] -= 1
    pulls = (FREEDOM + 1) * errors * distances / falls
    of_sharpness = -np.einsum("ij,ij->i", pulls, distances)[:, None] * (sharpness < np.exp(SHARPEST) - 1)
    of_outputs = np.hstack([pulls.sum(axis=1, keepdims=True) * sharpness, of_sharpness, errors @ conditional.shapes.T])
    of_second = (of_outputs @ layers.last.T) * (second > 0)
    of_first = (of_second @ layers.second.T) * (first > 0)
    ones = np.ones((len(inputs), 1), np.float32)
    lefts = inputs, ones, first, ones, second, inputs, ones, ones
    rights = of_first, of_first, of_second, of_second, of_outputs, of_outputs, of_outputs, errors
    for slope, left, right in zip(slopes, lefts, rights, strict=True):
        np.matmul(left.T, right, out=slope)
