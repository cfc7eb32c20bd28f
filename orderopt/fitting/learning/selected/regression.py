"""Penalised logistic regression of one spin, on features that come and go between Newton steps."""

import math
from dataclasses import dataclass, replace

import numpy as np

from orderopt.core.conditionals import TermConditional
from orderopt.fitting.learning.bit_columns import BitColumns, combine, sums
from orderopt.fitting.learning.selected.candidates import ALL_PAIRS, promising_products, promising_spins, stems_of
from orderopt.fitting.learning.selected.features import CONSTANT, as_terms, degrees, evaluate, first_of_each, spins_of
from orderopt.fitting.learning.selected.newton_step import Residuals, newton_step, total_loss
from orderopt.fitting.learning.selected.penalties import SpinPenalties

MAX_FEATURES = 1200
"""A stated limit, since a step's time grows with its square. It leaves room for products beside 1,024 spins."""
_NEW_FEATURES = 24
"""A step may double the features by single spins and add a quarter by products, and this many more of each. A
judgement: more at once saves steps, but most of them are dropped again."""


@dataclass(frozen=True, eq=False)
class SpinRegression:
    """The log-odds that spin `node` is −1, as a weighted sum of features, of which the first is the constant."""

    node: int
    features: np.ndarray
    weights: np.ndarray
    strengths: np.ndarray
    """Each weight's size, in standard errors."""
    objective: float = math.inf
    """The penalised loss of all training reads, in nats."""
    gain: float = math.inf
    """How far the last step lowered it."""
    work: float = 0.0
    """About the seconds that the last step took."""
    steps: int = 0
    """How many it has taken."""

    @classmethod
    def constant(cls, node: int, data: BitColumns) -> "SpinRegression":
        """With half a read added to each value, so that a constant column's weight is finite."""
        down = sums(data.bits[node : node + 1], data.counts)
        up = (data.reads - down).clip(0)
        return cls(node, features=CONSTANT, weights=np.log((down + 0.5) / (up + 0.5)), strengths=np.zeros(1))

    @property
    def size(self) -> int:
        return len(self.weights)

    def log_odds(self, data: BitColumns) -> np.ndarray:
        """For each row."""
        return combine(evaluate(self.features, data.bits), self.weights)

    def loss(self, data: BitColumns) -> float:
        """In nats, over all reads."""
        return total_loss(data.signs(self.node) * self.log_odds(data), data.counts)

    def within(self, allowed: np.ndarray) -> "SpinRegression":
        """Without the features that read a spin outside the mask `allowed`."""
        return self.keeping(np.append(allowed, True)[spins_of(self.features)].all(axis=1))

    def conditional(self) -> TermConditional:
        terms = as_terms(self.features, self.weights)
        return TermConditional(self.node, members=terms.members, coefficients=terms.coefficients)

    def keeping(self, kept: np.ndarray) -> "SpinRegression":
        return replace(self, features=self.features[kept], weights=self.weights[kept], strengths=self.strengths[kept])


def stepped(
    fit: SpinRegression,
    data: BitColumns,
    spins: np.ndarray,
    penalties: SpinPenalties,
    usual_degree: int,
    *,
    all_pairs: bool,
) -> SpinRegression:
    """Let in the most promising features of `spins`, take one Newton step, and drop the features that it sets to 0."""
    if penalties.product == math.inf:
        fit = fit.keeping(degrees(fit.features) < 2)
    rows = Residuals.of(data, fit.node, fit.log_odds(data))

    room = 2 * len(fit.features) + _NEW_FEATURES if penalties.linear else MAX_FEATURES
    features = _joined(fit.features, promising_spins(spins, data.bits, rows, penalties.linear), room)
    stems = CONSTANT[:0]
    if penalties.product < math.inf and len(spins) > 1:
        more = spins if all_pairs and len(spins) <= ALL_PAIRS else spins[:0]
        stems = stems_of(fit.features, fit.strengths, usual_degree, more)
        products = promising_products(stems, spins, data.bits, rows, penalties.product)
        features = _joined(features, products, room=len(features) * 5 // 4 + _NEW_FEATURES)

    weights = np.append(fit.weights, np.zeros(len(features) - len(fit.weights)))
    step = newton_step(features, weights, data, rows, penalties)
    kept = (step.weights != 0) | (degrees(features) == 0)
    return SpinRegression(
        node=fit.node,
        features=features[kept],
        weights=step.weights[kept],
        strengths=step.strengths[kept],
        objective=step.objective,
        gain=step.gain,
        work=_work(rows=len(data.counts), features=len(features), stems=len(stems), spins=len(spins)),
        steps=fit.steps + 1,
    )


def _joined(features: np.ndarray, more: np.ndarray, room: int) -> np.ndarray:
    joined = np.concatenate([features, more])
    return joined[first_of_each(joined)[: min(room, MAX_FEATURES)]]


def _work(*, rows: int, features: int, stems: int, spins: int) -> float:
    """Rough seconds for a step, from counts alone. They only share out the work of a fit that has no time limit."""
    columns = features + spins + stems / 2
    pairs = features**2 / 2 + 2 * stems * spins
    per_row = 4e-8 + 5e-10 * columns + 6e-12 * pairs
    return 6e-4 + rows * per_row + 2.5e-8 * pairs
