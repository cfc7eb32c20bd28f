"""Fits one smooth conditional by Adam's steps, from a linear regression of normal scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.categorical import log_likelihoods
from orderopt.core.conditionals.smooth import FREEDOM, SHARPEST, Layers, SmoothConditional, layer_sizes
from orderopt.core.ranges import Ranges
from orderopt.support.budget import Budget

_HIDDEN, _INPUT_KNOTS, _OUTPUT_KNOTS = 64, 12, 24
_RATE, _DECAY, _MEMORY = 6e-3, 30.0, 0.97
_BATCH, _STEPS_A_ROUND, _PATIENCE = 256, 32, 5
_HEAVY, _MOST_HEAVY = 2.0, 8
_LEAST_WIDTH = 0.05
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
        from scipy.special import ndtri

        shares = (reads + 0.02) / (reads + 0.02).sum()
        each = np.eye(len(reads))
        if ranges is None:
            scores, features, shapes = 0 * shares, each - shares, each
            summary = each[:, np.argsort(-reads, kind="stable")[:4]]
        else:
            ranks = shares.cumsum() - shares / 2
            scores = ndtri(ranks)
            centres = np.resize(ranges.centres, len(reads))
            centres -= centres @ shares
            linear = (centres / np.sqrt(centres**2 @ shares + 1e-300)).clip(-6, 6)
            # A range that holds far more than its width explains, such as that of a frequent 0, may behave apart.
            densities = np.log(shares) - np.log(np.resize(np.diff(ranges.edges), len(reads)) + 1e-300)
            around = np.pad(densities, 1, mode="reflect")
            gains = reads * (densities - (around[:-2] + around[2:]) / 2 - 0.5)
            gains[len(ranges.steps) :] = np.inf
            heavy = each[[code for code in np.argsort(-gains)[:_MOST_HEAVY] if gains[code] > 10]]
            places = (np.linspace(0, 1, len(reads)) + ranks) / 2
            features = np.vstack([scores, linear, _ramps(places, _INPUT_KNOTS), heavy]).T
            features, shapes = features - shares @ features, np.vstack([_ramps(places, _OUTPUT_KNOTS), heavy])
            summary = np.column_stack([scores, np.abs(scores)])
        base = np.log(shares) + (FREEDOM + 1) / 2 * np.log1p(scores**2 / FREEDOM)
        return cls(
            *(np.ascontiguousarray(part, np.float32) for part in (scores[None], features, shapes, base[None], summary))
        )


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
    node: int, parents: list[int], codings: list[Coding], rows: Rows, rng: np.random.Generator
) -> SmoothConditional:
    own, features = codings[node], [codings[parent].features for parent in parents]
    sizes = layer_sizes(sum(each.shape[1] for each in features), _HIDDEN, *own.shapes.shape)
    layers = Layers(*(np.zeros(size, np.float32) for size in sizes))
    for matrix in layers.first, layers.second:
        matrix[:] = rng.normal(size=matrix.shape) / np.sqrt(max(len(matrix), 1))
    layers.base[:] = own.base
    conditional = SmoothConditional(node, np.array(parents, np.int64), features, own.scores, own.shapes, layers)
    codes = rows.some(_BATCH * _STEPS_A_ROUND, rng)
    inputs, scores = conditional.inputs(codes[parents]).astype(float), own.scores[0, codes[node]]
    reads, products, pulls = rows.weights.sum(), inputs.T @ inputs / len(scores), inputs.T @ scores / len(scores)
    spread = 1.0
    for _ in range(3):
        inverse = np.linalg.inv(products + np.eye(len(pulls)) * (1e-4 + 30 * spread / reads))
        freedom = np.sum(inverse * products)
        spread = min(1, np.mean((scores - inputs @ (inverse @ pulls)) ** 2) / max(1 - freedom / reads, 0.1) ** 2)
    layers.direct[:, 0] = inverse @ pulls
    layers.last_bias[0, 1] = -np.log(max(spread, _LEAST_WIDTH**2)) / 2
    return conditional


def loss_of(conditional: SmoothConditional, rows: Rows) -> float:
    return float(-log_likelihoods(conditional, rows.codes) @ rows.weights)


def trained(
    start: SmoothConditional, rows: Rows, valid: Rows | None, rounds: int, rng: np.random.Generator, budget: Budget
) -> tuple[SmoothConditional, int]:
    """The running mean of the weights, after the round that is best on `valid`; and the number of that round."""
    weights = np.concatenate(start.layers, axis=None)
    mean, slopes, (momentum, squares) = weights.copy(), np.empty_like(weights), np.zeros((2, len(weights)), np.float32)
    moving, of_slopes = _with(start, weights), _with(start, slopes).layers
    kept = np.ones_like(weights)
    decays = _with(start, kept).layers
    for matrix in decays.first, decays.second, decays.last, decays.direct[:, 1:]:
        matrix -= _RATE * min(_DECAY * 30 / rows.weights.sum(), 10)
    best, best_round, least = start, 0, loss_of(start, valid) if valid else np.inf
    for done in range(rounds):
        if budget.expired() or done - best_round >= _PATIENCE:
            break
        codes = rows.some(_BATCH * _STEPS_A_ROUND, rng)
        batches = (
            np.split(start.inputs(codes[start.parents]), _STEPS_A_ROUND),
            np.split(codes[start.node], _STEPS_A_ROUND),
        )
        for step, (inputs, outcomes) in enumerate(zip(*batches, strict=True), done * _STEPS_A_ROUND + 1):
            _set_slopes(moving, inputs, outcomes, of_slopes)
            momentum += 0.1 * (slopes - momentum)
            squares += max(0.01, 1 / step) * (slopes * slopes + 1e-12 - squares)
            weights *= kept
            weights -= (
                _RATE * min(1, step / _STEPS_A_ROUND, 0.1 + 2 * (1 - done / rounds)) * momentum / np.sqrt(squares)
            )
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
    codes, count = rows.some(_BATCH * _STEPS_A_ROUND, rng), conditional.cardinality
    expected = np.exp(conditional.log_probabilities_given(codes[conditional.parents])).T
    expected *= rows.weights.sum() / len(expected)
    starts = np.cumsum([0, *(table.shape[1] for table in conditional.features)])
    for parent in categories:
        place = conditional.parents.tolist().index(parent)
        for value in np.unique(codes[parent]).tolist():
            own = rows.codes[conditional.node, (rows.codes[parent] == value) & (rows.weights > 0)]
            is_held = codes[parent] == value
            for tail in np.arange(count) < own.min(), np.arange(count) > own.max():
                if (missed := expected[is_held].sum(axis=0) @ tail) > _MISSED_READS:
                    expected[np.ix_(is_held, tail)] = 0
                    # The features of a category are its indicators, less their means.
                    weight, layers = -np.log(missed / _SPARE_READS), conditional.layers
                    new = {
                        name: np.pad(getattr(layers, name), [(0, 0), (0, 1)])
                        for name in ("last", "direct", "last_bias")
                    }
                    new["direct"][starts[place] + value, -1] = weight
                    new["last_bias"][0, -1] = weight * (1 - conditional.features[place][value, value])
                    shapes = np.vstack([conditional.shapes, tail], dtype=np.float32)
                    conditional = replace(conditional, shapes=shapes, layers=layers._replace(**new))
    return conditional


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
