"""Ising models: p(x) ∝ exp(Σ fields·x + Σ couplings·x·x + terms of three or more spins)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from orderopt.core.data import Data
from orderopt.core.graph import Graph
from orderopt.core.words import Polynomial, linear, sum_of
from orderopt.support.errors import require

FAMILIES = ("ferromagnet", "glass", "uniform-glass")
NO_HIGHER_TERMS = Polynomial(np.zeros((0, 0), np.int32), np.zeros(0))


@dataclass(frozen=True, eq=False)
class IsingModel:
    """`edges`, `couplings` and `matrix` hold the pairs alone. `exponent`, `graph` and `strength` cover every term."""

    fields: np.ndarray
    edges: np.ndarray
    """(edges, 2) indices, each pair once."""
    couplings: np.ndarray
    higher: Polynomial = NO_HIGHER_TERMS
    """The terms of three or more spins, each set of spins once."""

    @property
    def n(self) -> int:
        return len(self.fields)

    @property
    def has_higher_terms(self) -> bool:
        return len(self.higher.coefficients) > 0

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether flipping all spins keeps every state's weight, which is so if no term has an odd number of them."""
        return not (self.fields.any() or self.higher.coefficients[self.higher.degrees % 2 == 1].any())

    def scaled(self, beta: float) -> "IsingModel":
        return IsingModel(beta * self.fields, self.edges, beta * self.couplings, self.higher.scaled(beta))

    def without_zeros(self) -> "IsingModel":
        coupled = self.couplings != 0
        higher = self.higher.take(self.higher.coefficients != 0).trimmed()
        return IsingModel(self.fields, self.edges[coupled], self.couplings[coupled], higher)

    @cached_property
    def strength(self) -> float:
        """Σ |J| + Σ |h|, which no state's exponent exceeds."""
        return float(np.abs(self.couplings).sum() + np.abs(self.fields).sum() + np.abs(self.higher.coefficients).sum())

    @cached_property
    def graph(self) -> Graph:
        """Each term is a clique of it."""
        within_terms = [pair for scope in self.higher.scopes() for pair in combinations(scope, 2)]
        return Graph.from_edges(self.n, np.concatenate([self.edges, np.reshape(within_terms, (-1, 2))]))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The couplings of pairs as a symmetric matrix."""
        upper = sparse.csr_array((self.couplings, tuple(self.edges.T)), shape=(self.n, self.n))
        return upper + upper.T

    @cached_property
    def exponent(self) -> Polynomial:
        """Σ J x x + Σ h x, and then the higher terms."""
        spins = np.flatnonzero(self.fields)
        return sum_of(
            [Polynomial(self.edges.reshape(-1, 2), self.couplings), linear(spins, self.fields[spins]), self.higher]
        )


def higher_terms(coefficients: Mapping[tuple[int, ...], float]) -> Polynomial:
    """From each term's spins."""
    if not coefficients:
        return NO_HIGHER_TERMS
    degree = max(map(len, coefficients))
    members = np.array([spins + (-1,) * (degree - len(spins)) for spins in coefficients], np.int32)
    return Polynomial(members, np.array(list(coefficients.values())))


def paper_model(graph: Graph, family: str, rng: np.random.Generator, field: float = 0.0) -> IsingModel:
    """Couplings of 1, of ±1, or uniform on [−1, 1]. Fields are drawn in the same way and scaled by `field`."""
    require(family in FAMILIES, f"unknown model {family!r}; choose from {', '.join(FAMILIES)}")

    def draw(count: int) -> np.ndarray:
        if family == "ferromagnet":
            return np.ones(count)
        return rng.choice([-1.0, 1.0], count) if family == "glass" else rng.uniform(-1, 1, count)

    couplings = draw(graph.edge_count)
    return IsingModel(field * draw(graph.n), graph.edges(), couplings)


def exponents_of_rows(ising: IsingModel, samples: Data) -> np.ndarray:
    """The exponent of each row."""
    return np.concatenate([ising.exponent.values_of(columns) for columns, _ in samples.blocks()])
