"""A model that was derived from couplings or tables, and so knows the distribution that it stands for."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from orderopt.api.averaging import Observed, SpinMeans, plain_average, pooled_average
from orderopt.api.model import AutoregressiveModel, Settings
from orderopt.api.reports.derivations import DerivationReport, Subject
from orderopt.api.reports.layout import Section
from orderopt.api.reports.networks import network_sections
from orderopt.api.rows import Matched, matched
from orderopt.api.wide_answers import WideAnswers
from orderopt.core.blocks import Counted
from orderopt.core.evidence import observing
from orderopt.core.seeds import generator_of
from orderopt.core.variables import GAP
from orderopt.core.weighted import FEWEST_DRAWS
from orderopt.deriving.answers import Answers
from orderopt.deriving.boltzmann import Boltzmann
from orderopt.deriving.point import Point, TableTarget, Target, by_bit
from orderopt.deriving.run import point_of
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.exact.gaps.answers import log_probabilities
from orderopt.exact.gaps.network import Network
from orderopt.exact.given import exact_marginals
from orderopt.support.arguments import whole_number
from orderopt.support.budget import Budget
from orderopt.support.errors import require, warn_of_convergence
from orderopt.support.settings import DEFAULT_COUNT
from orderopt.support.settings.deriving import DeriveOptions


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DerivedModel(AutoregressiveModel, DerivationReport):
    """A model of p(x) ∝ exp(β Σ J x x + β Σ h x), or of a product of tables, from `derive` or `read_model`.

    It samples the values of its input, such as ±1, or 0 and 1 for a QUBO, with its columns in sorted label order.
    `report` holds its `Thermodynamics`, and it prints as the command's report.

    >>> import networkx as nx, orderopt
    >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]), beta=2)
    >>> model.beta, model.sample(3, seed=0).shape
    (2.0, (3, 2))
    """

    report: Thermodynamics
    _target: Target | TableTarget | None
    """None for an exact model of tables."""
    _measured_marginals: Average | None
    _subject: Subject

    @property
    def beta(self) -> float:
        return self.report.beta

    @property
    def points(self) -> list[Thermodynamics]:
        return [self.report]

    def _leading_sections(self) -> list[Section]:
        if not self._subject.network or self.beta != 1:
            return []
        return network_sections(self._subject.network, self.variables, self.report, self._measured_marginals)

    def log_weights(self, samples: object) -> np.ndarray:
        """−β E(x) − log q(x) for each of (rows, variables). Over plain draws, the weights average Z.

        A row that is impossible, or that goes against the evidence, has −inf.

        >>> import networkx as nx, orderopt
        >>> model = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})]))
        >>> model.log_weights([[1, 1], [1, -1]]).round(4).tolist()
        [1.5064, 1.5064]
        """
        require(self.beta < math.inf, "at β = inf a model has no weights")
        codes = matched(self._rows(samples), self.variables).codes
        require((codes[: len(self.labels)] != GAP).all(), "only a whole row has a weight, and some values are missing")
        self._warn_if_unfinished()
        log_q = log_probabilities(self._network, codes)
        target = self._target
        if target is None:
            assert self.report.log_z is not None
            return np.where(log_q > -np.inf, self.report.log_z, -np.inf)
        if isinstance(self._answers, WideAnswers):
            # A draw that met a dead end among the hidden variables would pass for a possible row.
            require(not self.variables.hidden, "an approximate model with long clauses or gates has no weights")
            landscape = self._answers.landscape
            depths = landscape.depths_at(codes.clip(0).astype(landscape.dtype))
            return np.where(log_q > -np.inf, depths + target.constant - log_q, -np.inf)
        assert isinstance(target, Target)
        exponents = target.ising.exponent.values_of(codes > 0)
        return np.where(log_q > -np.inf, self.beta * (exponents + target.constant) - log_q, -np.inf)

    def marginals(self) -> dict[Hashable, dict[Hashable, float]]:
        """From each label to {value: probability}, given the evidence. Those with no `marginal_errors` are exact.

        >>> import orderopt
        >>> orderopt.derive(orderopt.factor_graph([(["die"], [1, 0, 1])])).marginals()
        {'die': {0: 0.5, 1: 0.0, 2: 0.5}}
        """
        self._warn_if_unfinished()
        return self.variables.by_value(np.asarray(self._marginals.mean))

    def marginal_errors(self) -> dict[Hashable, dict[Hashable, float]]:
        """The standard error of each of the `marginals`, in the same form.

        >>> import orderopt
        >>> orderopt.derive(orderopt.factor_graph([(["coin"], [1, 3])])).marginal_errors()
        {'coin': {0: 0.0, 1: 0.0}}
        """
        return self.variables.by_value(np.asarray(self._marginals.error))

    @cached_property
    def _marginals(self) -> Average:
        """Those that the derivation had no time for, or that an older file lacks, are worked out now."""
        measured = self._measured_marginals
        if measured and not (self.report.exact and self._target and np.any(measured.error)):
            return measured
        self._require_distribution("marginals")
        if self.report.exact:
            probabilities = exact_marginals(self._network, self.variables.cardinalities)
            return Average(probabilities, np.zeros(len(probabilities)))
        if measured:
            return measured
        assert self._answers
        pools = self._answers.pools(DEFAULT_COUNT, np.random.default_rng(0))
        return by_bit(pooled_average(Observed(np.asarray), pools, rows_of=np.transpose))

    def average(
        self, function: Callable[[np.ndarray], ArrayLike], count: int = DEFAULT_COUNT, seed: int | None = None
    ) -> Average:
        """The Boltzmann average of a function of the variables, with its standard error.

        Args:
            function: Takes (rows, variables) values, as floats if they are ±1 or 0 and 1. It returns (rows,) or
                (rows, …) numbers.
            count: How many draws to use, and at least 2,048.
            seed: Fixes the draws.

        The error allows for the copies among corrected draws, and holds where `report.converged` does.
        On an exact model of spins, a function that is linear on all the draws gets its mean from the exact marginals.
        The error is never 0, since draws cannot show what a function does on rarer states.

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
        self._require_distribution("averages")
        self._warn_if_unfinished()
        variables, count = self.variables, max(count, FEWEST_DRAWS)
        if self._answers:
            return pooled_average(Observed(function), self._answers.pools(count, rng), self._rows_for_functions)
        blocks = self.sample_blocks(count, int(rng.integers(2**63)))
        if not variables.coding:
            return plain_average(Observed(function), blocks, spin_means=None)
        values = np.array(variables.by_code[0], float)
        spins = SpinMeans(np.reshape(self._marginals.mean, (-1, 2)) @ values, sum_of_values=values.sum())
        return plain_average(Observed(function), (rows.astype(float) for rows in blocks), spins)

    def _rows_for_functions(self, codes: np.ndarray) -> np.ndarray:
        rows = self.variables.rows_of(codes)
        return rows.astype(float) if self.variables.coding else rows

    @cached_property
    def _answers(self) -> Answers | None:
        if self.report.exact or not self._target:
            return None
        if isinstance(self._target, TableTarget):
            model_of = partial(model_of_point, subject=self._subject._replace(network=None))
            return WideAnswers(self.conditionals, self._target, self.report, len(self.labels), model_of)
        return Boltzmann(self._target, self.beta, self.conditionals, self.report.converged, self.report.ess or 0.0)

    @cached_property
    def _network(self) -> Network:
        network = Network(self.conditionals, self._pinned)
        if isinstance(self._target, TableTarget):
            # The conditionals only come near the product of their own tables, which is too wide to eliminate.
            network.factors = None
        return network

    def _require_distribution(self, what: str) -> None:
        is_partial = self.beta == math.inf and not self.report.exact
        require(
            not is_partial, f"at β = inf this model knows only some lowest states, so it has no {what}; give a finite β"
        )

    def _warn_if_unfinished(self) -> None:
        if not self.report.converged and not self.report.exact:
            warn_of_convergence(
                f"this model's answers may be biased: {'; '.join(self.report.notes) or 'not converged'}"
            )

    @property
    def _pinned(self) -> Mapping[int, int]:
        if not isinstance(self._target, Target):
            return {}
        return dict(enumerate(self._target.ties[0].tolist())) if self._target.ties else self._target.given

    def _draws(self, given: Mapping[int, int], count: int, rng: np.random.Generator, corrected: bool | None) -> Counted:
        if corrected in (None, True) and self._answers:
            return self._answers.blocks(given, count, rng)
        return super()._draws(given, count, rng, corrected=False)

    def _observing(self, known: Matched) -> tuple[AutoregressiveModel, np.ndarray]:
        model, codes = super()._observing(known)
        if self.variables.hidden and isinstance(self._answers, WideAnswers):
            return model, self._answers.with_hidden(codes)
        return model, codes

    def _intervened(self, do: Settings) -> AutoregressiveModel:
        """It is derived again, with the default options."""
        if not (self._subject.network and self.variables.by_node(do, "`do`")):
            return super()._intervened(do)
        network = self._subject.network.setting(self.variables, do)
        model, given = observing(network.model(self.variables), network.likelihoods, [self.beta])
        point = point_of(model, given, self.beta, DeriveOptions(), Budget())
        return model_of_point(point, self._subject._replace(network=network))


class DerivedModels(DerivationReport, list[DerivedModel]):
    """A list with a model for each β, which prints and plots as one result.

    >>> import orderopt
    >>> models = orderopt.derive("grid:2", couplings="ferromagnet", beta=[0, 1])
    >>> [round(point.log_z, 3) for point in models.points]
    [2.773, 4.798]
    """

    def __init__(self, subject: Subject, *, keeps_models: bool = True) -> None:
        self._subject = subject
        self._keeps_models = keeps_models
        self._points: list[Thermodynamics] = []

    @property
    def points(self) -> list[Thermodynamics]:
        return list(self._points)

    def _leading_sections(self) -> list[Section]:
        return self[0]._leading_sections() if len(self) == len(self._points) == 1 else []

    def add(self, point: Point) -> None:
        self._points.append(point.report)
        if self._keeps_models:
            self.append(model_of_point(point, self._subject))


def model_of_point(point: Point, subject: Subject) -> DerivedModel:
    return DerivedModel(
        point.variables,
        point.conditionals,
        report=point.report,
        _target=point.target,
        _measured_marginals=point.marginals,
        _subject=subject,
    )
