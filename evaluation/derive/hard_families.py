"""Wide models with many valleys, and exact answers that share no code with the package."""

from collections.abc import Callable
from dataclasses import dataclass

import dimod
import networkx as nx
import numpy as np
from scipy.special import gammaln, logsumexp

from evaluation.derive.first_order import KINDS, near_transition


@dataclass(frozen=True)
class Case:
    model: np.ndarray | nx.Graph | dimod.BQM
    spins: int
    beta: float
    log_z: Callable[[float], float]
    """At any β."""

    def answers(self) -> dict[str, float]:
        """The averages are derivatives of log Z, by differences over five points."""
        step = self.beta / 1000
        values = np.array([self.log_z(self.beta + place * step) for place in range(-2, 3)])
        rises = values - values[2]
        slope, curvature = rises @ [1, -8, 0, 8, -1] / (12 * step), rises @ [-1, 16, 0, 16, -1] / (12 * step**2)
        return {
            "log_z": float(values[2]),
            "energy": -slope / self.spins,
            "heat_capacity": self.beta**2 * curvature / self.spins,
        }


def linked_cliques(links: nx.Graph, size: int, beta: float, strength: float, rng: np.random.Generator) -> Case:
    """A ferromagnetic clique under a random gauge for each node. A link joins all pairs, so only the totals count.

    The nodes are summed out from the highest down, which is narrow for the graphs here.
    """
    count = len(links)
    between = np.triu(nx.to_numpy_array(links, range(count)) * rng.normal(0, strength, (count, count)), 1)
    fields, gauge = rng.normal(0, strength, count), rng.choice([-1, 1], size * count)
    matrix = np.kron((between + between.T) / size**2 + np.eye(count) * 2 / size, np.ones((size, size)))
    matrix *= np.outer(gauge, gauge)
    np.fill_diagonal(matrix, np.repeat(fields, size) / size * gauge)
    shuffled = rng.permutation(size * count)
    up = np.arange(size + 1)
    means, log_ways = 2 * up / size - 1, gammaln(size + 1) - gammaln(up + 1) - gammaln(size - up + 1)

    def log_z(beta: float) -> float:
        tables: list[tuple[tuple[int, ...], np.ndarray]]
        tables = [((node,), log_ways + beta * (size * means**2 - 1 + fields[node] * means)) for node in range(count)]
        tables += [((u, v), beta * between[u, v] * np.outer(means, means)) for u, v in np.argwhere(between).tolist()]
        for node in reversed(range(count)):
            own = [(scope, table) for scope, table in tables if node in scope]
            joint = sorted({member for scope, _ in own for member in scope})
            total = sum(table.reshape([size + 1 if each in scope else 1 for each in joint]) for scope, table in own)
            tables = [each for each in tables if node not in each[0]] + [(tuple(joint[:-1]), logsumexp(total, axis=-1))]
        return float(sum(table for _, table in tables))

    return Case(matrix[np.ix_(shuffled, shuffled)], int(size * count), beta, log_z)


def stiff_chain(rng: np.random.Generator) -> Case:
    links = nx.path_graph(rng.choice([6, 12, 20]))
    return linked_cliques(links, rng.choice([28, 34]), float(rng.choice([1, 2, 5])), 0.5, rng)


def cluster_tree(rng: np.random.Generator) -> Case:
    """From barely ordered cliques to frozen ones."""
    links = nx.Graph((int(rng.integers(node)), node) for node in range(1, rng.integers(4, 16)))
    return linked_cliques(links, int(rng.integers(27, 36)), 0.65 * 30 ** rng.random(), rng.choice([0.3, 1, 3]), rng)


def cluster_ladder(rng: np.random.Generator) -> Case:
    """Its loops are frustrated."""
    links = nx.convert_node_labels_to_integers(nx.grid_2d_graph(rng.integers(3, 8), 2))
    return linked_cliques(links, int(rng.integers(27, 33)), 0.65 * 30 ** rng.random(), rng.choice([0.3, 1, 3]), rng)


def penalty(rng: np.random.Generator) -> Case:
    """Costs, and a penalty on the square by which a weighted sum of bits misses its target."""
    count = int(rng.choice([40, 60, 100]))
    weights, costs = rng.integers(1, rng.choice([2, 10, 30]), count), rng.normal(0, rng.choice([0.3, 1, 3]), count)
    target, strength = int(weights.sum() * rng.uniform(0.15, 0.6)), float(rng.choice([1, 10]))
    model = dimod.BQM(dict(enumerate(costs)), {}, 0, "BINARY")
    model.add_linear_equality_constraint(list(enumerate(weights.tolist())), strength, -target)
    sums = np.arange(weights.sum() + 1)

    def log_z(beta: float) -> float:
        by_sum = np.where(sums == 0, 0.0, -np.inf)
        for weight, cost in zip(weights, costs, strict=True):
            by_sum[weight:] = np.logaddexp(by_sum[weight:], by_sum[:-weight] - beta * cost)
        return float(logsumexp(by_sum - beta * strength * (sums - target) ** 2))

    return Case(model, count, float(rng.choice([0.5, 2, 10])), log_z)


def first_order(rng: np.random.Generator) -> Case:
    blocks = near_transition(rng.choice(KINDS), rng)
    log_counts, exponents = blocks.log_counts(), blocks.exponents()
    spins = int(blocks.sizes.sum())
    return Case(blocks.graph(rng), spins, blocks.beta, lambda beta: float(logsumexp(log_counts + beta * exponents)))


FAMILIES = {
    family.__name__.replace("_", " "): family
    for family in (stiff_chain, cluster_tree, cluster_ladder, penalty, first_order)
}
