"""Models near a first-order transition, with exact answers that share no code with the package.

Their spins fall into a few blocks that are alike in every coupling and field, so a sum over the blocks' magnetisations
is the sum over all states.
"""

from dataclasses import dataclass, replace
from functools import reduce

import networkx as nx
import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp
from scipy.stats import binom

KINDS = ("two patterns", "three patterns", "random field")


@dataclass(frozen=True)
class BlockModel:
    """J = Σ strength · pattern patternᵀ / N. A pattern and the fields have an entry for each block."""

    sizes: np.ndarray
    patterns: np.ndarray
    strengths: np.ndarray
    fields: np.ndarray
    beta: float

    def graph(self, rng: np.random.Generator | None = None) -> nx.Graph:
        """`rng` shuffles the spins."""
        blocks = np.repeat(np.arange(len(self.sizes)), self.sizes)
        blocks = rng.permutation(blocks) if rng else blocks
        patterns = self.patterns[:, blocks]
        couplings = patterns.T * self.strengths @ patterns / len(blocks)
        np.fill_diagonal(couplings, 0)
        graph = nx.from_numpy_array(couplings, edge_attr="coupling")
        nx.set_node_attributes(graph, dict(enumerate(self.fields[blocks].tolist())), "field")
        return graph

    def along(self, vector: np.ndarray) -> np.ndarray:
        """Σ vector · x for each combination of the blocks' magnetisations."""
        totals = (entry * np.arange(-size, size + 1.0, 2) for entry, size in zip(vector, self.sizes, strict=True))
        return reduce(np.add.outer, totals).ravel()

    def log_counts(self) -> np.ndarray:
        logs = (binom.logpmf(np.arange(size + 1), size, 0.5) + size * np.log(2) for size in self.sizes)
        return reduce(np.add.outer, logs).ravel()

    def exponents(self) -> np.ndarray:
        n = self.sizes.sum()
        pairs = zip(self.strengths, self.patterns, strict=True)
        return sum(strength * (self.along(pattern) ** 2 - n) for strength, pattern in pairs) / (2 * n) + self.along(
            self.fields
        )

    def answers(self) -> dict[str, float]:
        n, beta, exponents = self.sizes.sum(), self.beta, self.exponents()
        log_weights = self.log_counts() + beta * exponents
        log_z = logsumexp(log_weights)
        shares = np.exp(log_weights - log_z)
        mean, sizes = shares @ exponents, np.abs(self.along(np.ones(len(self.sizes)))) / n
        return {
            "log_z": log_z,
            "energy": -mean / n,
            "heat_capacity": beta**2 * shares @ (exponents - mean) ** 2 / n,
            "abs_magnetisation": shares @ sizes,
            "entropy": (log_z - beta * mean) / n,
            "susceptibility": beta * n * shares @ (sizes - shares @ sizes) ** 2,
            "binder": 1 - shares @ sizes**4 / (3 * (shares @ sizes**2) ** 2),
        }


TWO_PATTERNS = BlockModel(np.array([150, 150]), np.array([[1, -1], [1, 1]]), np.array([1, 0.7]), np.full(2, 0.147), 10)
"""Annealing follows the field into the wrong valley, and the right one has a mirror image."""


def near_transition(kind: str, rng: np.random.Generator) -> BlockModel:
    """One of `KINDS`. Its field leaves the phase that annealing finds from 20 nats behind to 6 ahead."""
    if kind == "random field":
        half = rng.integers(50, 200)
        sizes = np.array([half, half + rng.integers(3)])
        model = BlockModel(sizes, np.ones((1, 2)), np.ones(1), np.array([1.0, -1.0]), rng.uniform(2.5, 8))
        odds = rng.uniform(-6, 20)
    else:
        if kind == "two patterns":
            patterns, sizes = np.array([[1, 1], [1, -1]]), rng.integers(50, 200) + rng.integers(6, size=2)
        else:
            patterns = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1]])
            sizes = rng.integers(22, 40) + rng.integers(4, size=4)
        strengths = np.array([rng.uniform(0.5, 0.85), 1, rng.uniform(0.95, 1)])[: len(patterns)]
        model = BlockModel(
            sizes, patterns, strengths, np.ones(len(sizes)), np.exp(rng.uniform(np.log(1.5), np.log(12)))
        )
        odds = rng.uniform(-20, 6)
    base = model.log_counts() + model.beta * replace(model, fields=0 * model.fields).exponents()
    slope = model.beta * model.along(model.fields)
    is_magnetised = np.abs(model.along(np.ones(len(sizes)))) > sizes.sum() / 2

    def excess(field: float) -> float:
        log_weights = base + field * slope
        return logsumexp(log_weights[is_magnetised]) - logsumexp(log_weights[~is_magnetised]) - odds

    field = brentq(excess, 0, 1, xtol=1e-4) if excess(0) * excess(1) < 0 else 0.0
    return replace(model, fields=field * model.fields)
