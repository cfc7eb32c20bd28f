"""A known model: its variables, its terms or its factors, and a constant."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orderopt.core.factors import FactorModel, Table, narrowed
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel, higher_terms
from orderopt.core.patterns import walsh_transform
from orderopt.core.variables import Variables
from orderopt.support.budget import Checkpoint

_ROUNDING = 1e-14
"""Smaller terms, beside a table's largest entry, are the noise of its transform."""

_Term = tuple[Sequence[int], float]
"""Some spins, and the coefficient of their product in the exponent."""


class UnderEvidence(NamedTuple):
    """A model in two parts: the variables that are left with one value, and a model of the rest."""

    rest: "Model"
    """Each of its states has the energy that the whole model gives it with the held codes."""
    free: np.ndarray
    """The index in the whole model of each of its variables."""
    held: Mapping[int, int]
    """The code of each other variable."""
    variables: Variables
    """All of them. In a model of factors, a value that is ruled out has lost its code."""

    def whole(self, codes: np.ndarray) -> np.ndarray:
        """The codes of all the variables in one state, from those of the free ones."""
        whole = np.zeros(len(self.variables) + self.variables.hidden, np.int64)
        whole[self.free], whole[list(self.held)] = codes, list(self.held.values())
        return whole

    def with_hidden(self, factors: FactorModel) -> "UnderEvidence":
        """For factors with hidden variables after the free ones. In the whole model they follow all the `variables`."""
        variables = replace(self.variables, hidden=factors.n - len(self.free))
        free = np.append(self.free, len(variables) + np.arange(variables.hidden))
        return UnderEvidence(replace(self.rest, factors=factors), free, self.held, variables)


@dataclass(frozen=True, eq=False)
class Model:
    """A state's energy is `constant` less its log-weight under `spins` or `factors`. Just one of those is set."""

    variables: Variables
    spins: IsingModel | None = None
    """Its variables are coded as bits, whatever their two values are called."""
    factors: FactorModel | None = None
    constant: float = 0.0

    @property
    def body(self) -> IsingModel | FactorModel:
        body = self.spins or self.factors
        assert body is not None
        return body

    @property
    def graph(self) -> Graph:
        """Each term or factor is a clique of it."""
        return self.body.graph

    def energy_of(self, codes: np.ndarray) -> float:
        """Of one state."""
        if self.spins:
            return self.constant - float(self.spins.exponent.values_at(codes.astype(np.uint64)[:, None])[0])
        assert self.factors is not None
        return self.constant - self.factors.log_weight(codes.tolist())

    def under(self, evidence: Mapping[int, int], checkpoint: Checkpoint) -> UnderEvidence:
        """`evidence` is from index to code. `checkpoint` may raise, to abandon the work."""
        if self.spins:
            free = np.delete(np.arange(self.spins.n), list(evidence))
            rest = replace(self, spins=self.spins.without_zeros())
            if evidence:
                rest = _of_terms(self.variables.taken(free.tolist()), _free_terms(self.spins, evidence), self.constant)
            return UnderEvidence(rest, free, evidence, self.variables)
        assert self.factors is not None
        factors, kept = narrowed(self.factors, evidence, checkpoint)
        variables = replace(self.variables, places=list(map(np.take, self.variables.places, kept)))
        free, held = np.flatnonzero(variables.cardinalities > 1), np.flatnonzero(variables.cardinalities == 1)
        rest = Model(variables.taken(free.tolist()), factors=factors.over(free), constant=self.constant)
        return UnderEvidence(rest, free, dict.fromkeys(held.tolist(), 0), variables)

    def as_spins(self) -> "Model":
        """The same energy as terms of spins, from tables over two codes each with no zeros. A code becomes a bit."""
        assert self.factors is not None
        terms = (term for table in self.factors.tables for term in _terms_of(table))
        return _of_terms(self.variables, terms, self.constant)


def _free_terms(ising: IsingModel, bits: Mapping[int, int]) -> Iterator[_Term]:
    """With those bits put in, and the other spins numbered from 0."""
    members = ising.exponent.members
    # The padding of the members finds the spare entry at the end, which is held at +1.
    held = np.zeros(ising.n + 1, np.int64)
    held[list(bits)], held[-1] = 1 - 2 * np.array(list(bits.values())), 1
    places = np.where(held, -1, np.cumsum(held == 0) - 1)[members]
    coefficients = ising.exponent.coefficients * np.where(held, held, 1)[members].prod(axis=1)
    is_open = (places >= 0).any(axis=1)
    yield [], float(coefficients[~is_open].sum())
    for scope, coefficient in zip(places[is_open].tolist(), coefficients[is_open].tolist(), strict=True):
        yield [place for place in scope if place >= 0], coefficient


def _terms_of(table: Table) -> Iterator[_Term]:
    """Those whose sum is its log-weights, where code 0 is the spin +1."""
    coefficients = np.ravel(table.log_weights) / table.log_weights.size
    walsh_transform(coefficients)
    spins = table.scope[::-1]
    for mask in np.flatnonzero(np.abs(coefficients) > _ROUNDING * np.abs(table.log_weights).max()).tolist():
        yield [spin for place, spin in enumerate(spins) if mask >> place & 1], float(coefficients[mask])


def _of_terms(variables: Variables, terms: Iterable[_Term], constant: float) -> Model:
    """Terms of any degree add up."""
    merged: dict[tuple[int, ...], float] = defaultdict(float)
    for scope, coefficient in terms:
        merged[tuple(sorted(scope))] += coefficient
    fields = np.array([merged.get((spin,), 0.0) for spin in range(len(variables))])
    pairs = [scope for scope, coefficient in merged.items() if len(scope) == 2 and coefficient]
    higher = higher_terms({scope: each for scope, each in merged.items() if len(scope) > 2 and each})
    edges = np.array(pairs, np.int64).reshape(-1, 2)
    spins = IsingModel(fields, edges, np.array([merged[pair] for pair in pairs], float), higher)
    return Model(variables, spins=spins, constant=constant - merged[()])
