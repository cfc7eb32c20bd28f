"""What is observed of a model's variables, and what is set in a Bayesian network. Both go by the places of values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from orderopt.core.factors import FactorModel, Table
from orderopt.core.model import Model
from orderopt.core.variables import Variables
from orderopt.support.errors import require

NO_DIRECTION = (
    "this model has no causal direction, so nothing can be set with `do`; "
    "derive a Bayesian network from BIF, from a BAYES UAI file whose rows sum to 1, or from pgmpy"
)


class BayesianNetwork(NamedTuple):
    """With all that it takes to derive it again."""

    tables: Sequence[Table]
    """Each variable's own, over its parents and then itself."""
    likelihoods: Mapping[int, np.ndarray]
    settings: Mapping[int, int]

    def setting(self, variables: Variables, do: object) -> "BayesianNetwork":
        return self._replace(settings={**self.settings, **variables.as_places().evidence(do, "`do`")})

    def model(self, variables: Variables) -> Model:
        """A variable that is set is cut from its parents."""
        variables, tables = variables.as_places(), list(self.tables)
        for node, place in self.settings.items():
            tables[node] = Table((node,), np.where(variables.places[node] == place, 0.0, -np.inf))
        return Model(variables, factors=FactorModel(variables.cardinalities.tolist(), tables))


def observing(model: Model, likelihoods: Mapping[int, np.ndarray], betas: Sequence[float]) -> tuple[Model, dict]:
    """The model times the likelihoods, which β does not sharpen, and the code of each variable that they settle."""
    variables, factors, spins, constant = model.variables, model.factors, model.spins, model.constant
    settled, tables, fields = {}, [], np.zeros(len(variables))
    for node, by_place in likelihoods.items():
        weights = by_place[variables.places[node]]
        with np.errstate(divide="ignore"):
            log_weights = np.log(weights)
        if not np.isin(weights, (0, 1)).all():
            require(len(betas) == 1 and 0 < betas[0] < math.inf, "likelihoods need a single β, above 0 and finite")
            log_weights /= betas[0]
        if np.count_nonzero(weights) == 1:
            settled[node], constant = int(weights.argmax()), constant - log_weights.max()
        elif factors:
            tables.append(Table((node,), log_weights))
        else:
            fields[node], constant = (log_weights[0] - log_weights[1]) / 2, constant - log_weights.mean()
    if factors and tables:
        factors = replace(factors, tables=[*factors.tables, *tables])
    if spins and fields.any():
        spins = replace(spins, fields=spins.fields + fields)
    return Model(variables, spins, factors, float(constant)), settled
