"""A model that was derived from couplings, and so knows the distribution that it stands for."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from orderopt.models.autoregressive import AutoregressiveModel
from orderopt.models.blocks import population_size
from orderopt.models.conditionals import column_blocks
from orderopt.models.ising import IsingModel
from orderopt.models.population import Population, draw_weighted, precision_of
from orderopt.models.sample_input import as_samples
from orderopt.models.samples import Samples, encode
from orderopt.models.words import Polynomial, to_words
from orderopt.support.errors import ConvergenceWarning, require

_MIN_GROUPS = 32
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Thermodynamics:
    """What `derive` measured at one β, as in its JSON. Each error is one standard error.

    Attributes:
        exact: Whether the model is the Boltzmann distribution itself. `kl` and `log_z_error` are then 0.
        converged: False where a check failed, and the errors cannot be trusted. `notes` says which.
        terms: The model's terms, or the entries of its tables.
        log_z_bound: The mean log-weight of plain draws, a lower bound on `log_z` up to its own noise.
        kl: KL(model ‖ Boltzmann) in nats, which is `log_z` less the bound.
        ess: The effective share of plain draws.
        energy: −(Σ J x x + Σ h x) / N. The heat capacity and |magnetisation| are for each spin too.

    >>> import networkx as nx, orderopt
    >>> report = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})])).report
    >>> report.exact, round(report.log_z, 4)
    (True, 1.5064)
    """

    beta: float
    exact: bool
    converged: bool
    terms: int
    log_z: float
    log_z_error: float
    log_z_bound: float
    kl: float
    ess: float
    energy: float
    energy_error: float
    heat_capacity: float
    heat_capacity_error: float
    abs_magnetisation: float
    abs_magnetisation_error: float
    order: str = ""
    """The name of the order that was used."""
    seconds: float = 0.0
    notes: tuple[str, ...] = ()


class Average(NamedTuple):
    """A mean and its standard error, each with the shape of one row's value."""

    mean: Any
    error: Any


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

    def log_weights(self, samples: Any) -> np.ndarray:
        """β (Σ J x x + Σ h x) − log q(x) for each of (rows, variables). Over plain draws, the weights average Z.

        >>> import networkx as nx, orderopt
        >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]))
        >>> model.log_weights([[1, 1], [1, -1]]).round(4).tolist()
        [1.5064, 1.5064]
        """
        matched = as_samples(samples).matched(self.labels, "the model")
        return self.beta * exponents_of_rows(self._ising, matched) - self.log_prob(matched)

    def average(self, function: Callable[[np.ndarray], Any], count: int = 100_000, seed: int | None = None) -> Average:
        """The Boltzmann average of a function of the spins, with its standard error.

        Args:
            function: Takes (rows, variables) spins as ±1 floats, and returns (rows,) or (rows, …) values.
            count: About how many weighted draws to use, and at least 2,048.
            seed: Fixes the draws.

        The error is from independent populations, and holds where `report.converged` does.

        >>> import networkx as nx, orderopt
        >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]))
        >>> mean, error = model.average(lambda spins: spins[:, 0] * spins[:, 1], seed=0)
        >>> bool(abs(mean - np.tanh(0.5)) < 4 * error < 0.02)
        True
        """
        require(count > 0, f"the count must be 1 or more, not {count}")
        log_means, means = [], []
        for population in self._populations(count, np.random.default_rng(seed)):
            groups = np.split(population.words, len(population.log_weights), axis=1)
            log_means += population.log_means().tolist()
            means += [
                _weighted_sum(function, words, shares)
                for words, shares in zip(groups, population.shares(), strict=True)
            ]
        return jackknife(np.array(log_means), np.array(means))

    def _populations(self, count: int, rng: np.random.Generator) -> Iterator[Population]:
        n, messages = len(self.labels), self._fitted_messages
        size = min(population_size(n), 64 * -(-count // (64 * _MIN_GROUPS)))
        groups, at_once = max(_MIN_GROUPS, -(-count // size)), population_size(n) // size
        for done in range(0, groups, at_once):
            population = Population(n, min(at_once, groups - done), size, rng)
            draw_weighted(population, self._conditionals, messages, dtype=precision_of(messages))
            yield population

    def _messages(self, corrected: bool) -> Sequence[Polynomial]:
        if corrected and self.report.exact:
            _log.info("the model is exact, so its draws need no correction, and all are effectively independent")
        if corrected and not self.report.converged:
            warnings.warn("the model has not converged, so even corrected draws may be biased", ConvergenceWarning, 4)
        return self._fitted_messages if corrected else ()


def derived_model(
    model: AutoregressiveModel, report: Thermodynamics, ising: IsingModel, messages: Sequence[Polynomial]
) -> DerivedModel:
    shared = (getattr(model, member.name) for member in fields(AutoregressiveModel))
    return DerivedModel(*shared, report=report, _ising=ising, _fitted_messages=messages)


def target_of(model: DerivedModel) -> tuple[IsingModel, Sequence[Polynomial]]:
    """Its couplings and messages. This is a function so that they stay out of the model's public attributes."""
    return model._ising, model._fitted_messages


def exponent_of(ising: IsingModel) -> Polynomial:
    """Σ J x x + Σ h x."""
    spins = np.flatnonzero(ising.fields)
    members = np.concatenate([ising.edges.reshape(-1, 2), np.column_stack([spins, np.full(len(spins), -1)])])
    return Polynomial(members.astype(np.int32), np.concatenate([ising.couplings, ising.fields[spins]]).astype(float))


def exponents_of_rows(ising: IsingModel, samples: Samples) -> np.ndarray:
    exponent = exponent_of(ising)
    return np.concatenate(
        [exponent.values_at(to_words(columns))[: columns.shape[1]] for columns, _ in samples.blocks()]
    )


def jackknife(
    log_means: np.ndarray, means: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray] = lambda mean: mean
) -> Average:
    """A statistic of the groups' `means`, which are weighted by their estimates of Z. It maps along the first axis."""
    weights = np.exp(np.maximum(log_means - log_means.max(), -25)).reshape(-1, *[1] * (means.ndim - 1))
    mean = (weights * means).sum(axis=0, keepdims=True) / weights.sum()
    left_out = statistic(mean - weights * (means - mean) / (weights.sum() - weights))
    return Average(statistic(mean)[0], np.sqrt(len(means) - 1) * left_out.std(axis=0))


def _weighted_sum(function: Callable[[np.ndarray], Any], words: np.ndarray, shares: np.ndarray) -> np.ndarray:
    total, start = np.zeros(()), 0
    for columns in column_blocks(words, len(shares)):
        rows = columns.shape[1]
        values = np.asarray(function(encode(columns, "spin").astype(float)), float)
        require(values.shape[:1] == (rows,), f"the function must return one value a row, not the shape {values.shape}")
        total, start = total + np.tensordot(shares[start : start + rows], values, 1), start + rows
    return total
