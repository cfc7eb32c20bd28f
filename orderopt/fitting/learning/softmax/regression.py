"""Softmax regression of one variable, on splits that come and go between sweeps."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orderopt.fitting.learning.interface import Growth
from orderopt.fitting.learning.softmax.candidates import best_new, promising_stems, score_splits, single_stems
from orderopt.fitting.learning.softmax.descent import Splits, predict, sweep
from orderopt.fitting.learning.softmax.prior import Penalties
from orderopt.fitting.learning.softmax.rows import Rows, Workspace
from orderopt.fitting.learning.softmax.splits import NO_STEM, blank, joined, keeping, links_of
from orderopt.support import octets
from orderopt.support.budget import Budget

_NEW_SPLITS = 32
"""A step tries twice as many new splits as there are, and this many more. A judgement: most repeat each other."""
_MAX_WEIGHTS, _LEAST_ROOM = 2**25, 2**17
"""Stated limits on the weights of a model, which then take 256 MB, and what one variable may have in any case."""
_OCTETS_A_CALL = 5e6
"""Of rows, between two looks at the clock: some 30 ms."""


@dataclass(frozen=True, eq=False)
class Regression:
    node: int
    splits: Splits
    objective: float = math.inf
    """Minus the evidence of the training reads, with the charges, in nats."""
    work: float = 0.0
    """About the seconds that the last step took."""
    steps: int = 0
    gain = math.inf
    """A sweep does not tell, so every step is taken."""

    @property
    def size(self) -> int:
        return len(self.splits.variables)

    def predicted(self, rows: Rows) -> Workspace:
        work = Workspace.of(rows, self.node)
        predict(rows, self.splits, work)
        return work


class _Found(NamedTuple):
    splits: Splits
    work: float


def stepped(
    fit: Regression, rows: Rows, variables: np.ndarray, penalties: Penalties, growth: Growth, budget: Budget
) -> Regression | None:
    """Let in the most promising splits by `variables`, and then step or drop each. None if the time runs out."""
    if penalties.product == math.inf:
        fit = Regression(fit.node, keeping(fit.splits, fit.splits.stems[:, 0] < 0, rows), steps=fit.steps)
        growth = growth if growth is Growth.NONE else Growth.LINEAR
    work = fit.predicted(rows)
    found = _new_splits(fit, rows, _stems(fit, rows, variables, growth), variables, penalties, work, budget)
    splits = joined(fit.splits, found.splits)
    links, passed = links_of(splits, rows), 0
    everyone = np.arange(len(splits.variables))
    for turns, are_new in (everyone[len(fit.splits.variables) :], True), (everyone, False):
        for batch in _batches(len(turns), work.probabilities.size):
            if budget.expired():
                return None
            passed += sweep(rows, splits, links, turns[batch], are_new, penalties, work)
    kept = splits.scales > 0
    return Regression(
        fit.node,
        keeping(splits, kept, rows),
        objective=work.loss(rows.counts) + splits.costs[kept].sum(),
        work=6e-4 + found.work + work_of(3 * passed + 8 * len(rows.counts), 3 * len(splits.weights), work.values),
        steps=fit.steps + 1,
    )


def work_of(rows: float, cells: float, values: int) -> float:
    """Rough seconds to tally rows and fit cells, from counts alone. They share out a fit that has no time limit."""
    return 3e-9 * rows * math.ceil(values / octets.WIDTH) + cells * (3e-8 + 5e-9 * values)


def _stems(fit: Regression, rows: Rows, variables: np.ndarray, growth: Growth) -> np.ndarray:
    if growth is Growth.NONE or not len(variables):
        return NO_STEM[:0]
    if growth is Growth.LINEAR:
        return NO_STEM
    if growth is Growth.ALL_PAIRS:
        return single_stems(variables, rows)
    return np.concatenate([NO_STEM, promising_stems(fit.splits, rows, np.random.default_rng([fit.node, fit.steps]))])


def _new_splits(
    fit: Regression,
    rows: Rows,
    stems: np.ndarray,
    variables: np.ndarray,
    penalties: Penalties,
    work: Workspace,
    budget: Budget,
) -> _Found:
    scores, scales = np.zeros((2, len(stems), len(variables)))
    zeros, passed = np.zeros(work.values, np.float32), 0
    cells = int(rows.cardinalities[variables].sum())
    for batch in _batches(len(stems), len(variables) * work.probabilities.size + cells * work.values * octets.WIDTH):
        if not budget.expired():
            passed += score_splits(rows, stems[batch], variables, penalties, work, zeros, scores[batch], scales[batch])
    stem, column = best_new(fit.splits, stems, variables, scores, rows)
    room = max(_MAX_WEIGHTS // rows.n, _LEAST_ROOM) // work.values - len(fit.splits.weights)
    fitting = np.searchsorted(np.cumsum(rows.cardinalities[variables[column]]), room, side="right")
    best = slice(min(fitting, 2 * len(fit.splits.variables) + _NEW_SPLITS))
    stem, column = stem[best], column[best]
    splits = blank(stems[stem], variables[column], scales[stem, column], fit.node, rows)
    return _Found(splits, work_of(passed, len(stems) * cells, work.values))


def _batches(count: int, numbers_each: int) -> list[slice]:
    length = 1 + int(_OCTETS_A_CALL * octets.WIDTH // max(1, numbers_each))
    return [slice(start, start + length) for start in range(0, count, length)]
