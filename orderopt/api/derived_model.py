"""A model that was derived from couplings, and so knows the distribution that it stands for."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import ArrayLike

from orderopt.api.inputs import as_samples
from orderopt.api.model import AutoregressiveModel
from orderopt.deriving.thermodynamics import Average, Thermodynamics, jackknife
from orderopt.models.conditionals import column_blocks
from orderopt.models.ising import IsingModel, exponents_of_rows
from orderopt.models.samples import encode
from orderopt.models.seeds import generator_of
from orderopt.models.weighted import WeightedSampler
from orderopt.models.words import Polynomial
from orderopt.support.arguments import whole_number
from orderopt.support.errors import ConvergenceWarning, require

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class DerivedModel(AutoregressiveModel):
    """An `AutoregressiveModel` of p(x) ∝ exp(β Σ J x x + β Σ h x), from `derive` or `read_model`.

    It samples ±1, with its columns in sorted label order. `report` holds its `Thermodynamics`.

    >>> import networkx as nx, orderopt
    >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]), beta=2)
    >>> model.beta, model.sample(3, seed=0, corrected=True).shape
    (2.0, (3, 2))
    """

    report: Thermodynamics = field(repr=False)
    _ising: IsingModel = field(repr=False)
    _fitted_messages: Sequence[Polynomial] = field(repr=False)
    """In sampling order, and none for an exact model."""

    @property
    def beta(self) -> float:
        return self.report.beta

    def log_weights(self, samples: object) -> np.ndarray:
        """β (Σ J x x + Σ h x) − log q(x) for each of (rows, variables). Over plain draws, the weights average Z.

        >>> import networkx as nx, orderopt
        >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]))
        >>> model.log_weights([[1, 1], [1, -1]]).round(4).tolist()
        [1.5064, 1.5064]
        """
        matched = as_samples(samples).matched(self.labels, "the model")
        return self.beta * exponents_of_rows(self._ising, matched) - self.log_prob(matched)

    def average(
        self, function: Callable[[np.ndarray], ArrayLike], count: int = 100_000, seed: int | None = None
    ) -> Average:
        """The Boltzmann average of a function of the spins, with its standard error.

        Args:
            function: Takes (rows, variables) spins as ±1 floats, and returns (rows,) or (rows, …) values.
            count: About how many weighted draws to use, and at least 2,048.
            seed: Fixes the draws.

        The error is from independent populations, and holds where `report.converged` does. Elsewhere it warns.

        >>> import networkx as nx, orderopt
        >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]))
        >>> mean, error = model.average(lambda spins: spins[:, 0] * spins[:, 1], seed=0)
        >>> bool(abs(mean - np.tanh(0.5)) < 4 * error < 0.02)
        True
        """
        count = whole_number(count, "the count")
        require(count > 0, f"the count must be 1 or more, not {count}")
        require(callable(function), f"the function must be callable, not {function!r}")
        rng = generator_of(seed)
        if not self.report.converged and not self.report.exact:
            warnings.warn("the model has not converged, so the average may be biased", ConvergenceWarning, stacklevel=2)
        log_means = []
        means = []
        for population in WeightedSampler(self._conditionals, self._fitted_messages).in_groups(count, rng):
            groups = np.split(population.words, len(population.log_weights), axis=1)
            log_means += population.log_means().tolist()
            means += [
                _weighted_sum(function, words, shares)
                for words, shares in zip(groups, population.shares(), strict=True)
            ]
        return jackknife(np.array(log_means), np.array(means))

    def _messages(self, corrected: bool) -> Sequence[Polynomial]:
        if corrected and self.report.exact:
            _log.info("the model is exact, so its draws need no correction, and all are effectively independent")
        elif corrected and not self.report.converged:
            message = "the model has not converged, so even corrected draws may be biased"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return self._fitted_messages if corrected else ()


def derived_model(
    model: AutoregressiveModel, report: Thermodynamics, ising: IsingModel, messages: Sequence[Polynomial]
) -> DerivedModel:
    shared = {member.name: getattr(model, member.name) for member in fields(AutoregressiveModel)}
    return DerivedModel(**shared, report=report, _ising=ising, _fitted_messages=messages)


def target_of(model: DerivedModel) -> tuple[IsingModel, Sequence[Polynomial]]:
    """Its couplings and messages. This is a function so that they stay out of the model's public attributes."""
    return model._ising, model._fitted_messages


def _weighted_sum(function: Callable[[np.ndarray], ArrayLike], words: np.ndarray, shares: np.ndarray) -> np.ndarray:
    total = np.zeros(())
    start = 0
    for columns in column_blocks(words, len(shares)):
        rows = columns.shape[1]
        values = np.asarray(function(encode(columns, "spin").astype(float)), float)
        require(values.shape[:1] == (rows,), f"the function must return one value a row, not the shape {values.shape}")
        total = total + np.tensordot(shares[start : start + rows], values, 1)
        start += rows
    return total
