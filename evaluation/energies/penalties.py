"""Penalty QUBOs with exact answers that share no code with the package.

The energy is b'Qb + P Σ (w·b − t)² over bits b. Each kind gives log Z for every number of ones, at any β.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.special import logsumexp, softmax

ByCount = Callable[[float], np.ndarray]
_HARD = 40.0
"""β·P where an answer counts only the feasible states. The others then weigh under 10⁻⁹ of them."""
_GRAIN = 8
"""The couplings of a file with one constraint are multiples of one over this."""
_STEP = 1e-3
"""Relative, of the differences in β that give the energy and the heat capacity."""


@dataclass(frozen=True)
class PenaltyModel:
    objective: np.ndarray
    """Q, upper triangular."""
    weights: np.ndarray
    """(constraints, bits)."""
    targets: np.ndarray
    penalty: float
    beta: float
    by_count: ByCount

    def spin_terms(self) -> tuple[np.ndarray, np.ndarray, float]:
        """J, h and the constant of the energy, over x = 2b − 1."""
        quadratic = (self.objective + self.objective.T) / 2 + self.penalty * self.weights.T @ self.weights
        linear = np.diag(quadratic) - 2 * self.penalty * self.targets @ self.weights
        np.fill_diagonal(quadratic, 0)
        constant = quadratic.sum() / 4 + linear.sum() / 2 + self.penalty * self.targets @ self.targets
        return -quadratic / 2, -(linear + quadratic.sum(axis=1)) / 2, constant

    def graph(self, rng: np.random.Generator) -> nx.Graph:
        """With the spins shuffled."""
        couplings, fields, _ = self.spin_terms()
        shuffled = rng.permutation(len(fields))
        graph = nx.from_numpy_array(couplings[np.ix_(shuffled, shuffled)], edge_attr="coupling")
        nx.set_node_attributes(graph, dict(enumerate(fields[shuffled].tolist())), "field")
        return graph

    def answers(self) -> dict[str, float]:
        """For the graph, which lacks the constant."""
        n, beta, constant = len(self.objective), self.beta, self.spin_terms()[2]
        by_count = self.by_count(beta)
        log_z = logsumexp(by_count)
        warmer, colder = (logsumexp(self.by_count(beta * (1 + step))) for step in (-_STEP, _STEP))
        energy = (warmer - colder) / (2 * _STEP * beta)
        shares, sizes = softmax(by_count), np.abs(2 * np.arange(n + 1) / n - 1)
        return {
            "log_z": log_z + beta * constant,
            "energy": (energy - constant) / n,
            "heat_capacity": (warmer + colder - 2 * log_z) / (_STEP**2 * n),
            "abs_magnetisation": shares @ sizes,
            "entropy": (log_z + beta * energy) / n,
            "susceptibility": beta * n * shares @ (sizes - shares @ sizes) ** 2,
            "binder": 1 - shares @ sizes**4 / (3 * (shares @ sizes**2) ** 2),
        }


def _banded(objective: np.ndarray, weights: np.ndarray, targets: np.ndarray, penalty: float) -> ByCount:
    """For whole weights: a sweep that holds the last few bits, the sums and the count."""
    n = len(objective)
    rows, columns = np.nonzero(objective)
    band = (columns - rows).max(initial=0)
    patterns = np.arange(1 << band)
    recent = patterns[:, None] >> np.arange(band) & 1
    # A sum that is the count needs no axis of its own.
    steps, axes = np.unique(np.vstack([np.ones(n), weights]).astype(int), axis=0, return_inverse=True)
    sums = np.indices(steps.sum(axis=1) + 1, sparse=True)
    penalties = penalty * sum((sums[axis] - target) ** 2 for axis, target in zip(axes[1:], targets, strict=True))
    by_sums = tuple(range(1, 1 + len(steps)))

    def by_count(beta: float) -> np.ndarray:
        table = np.full((len(patterns), *(steps.sum(axis=1) + 1)), -np.inf)
        table.flat[0] = 0
        for bit in range(n):
            earlier = objective[:bit, bit][::-1][:band]
            cost = objective[bit, bit] + recent[:, : len(earlier)] @ earlier
            with_one = np.roll(table, steps[:, bit], by_sums) - beta * np.expand_dims(cost, by_sums)
            table = np.logaddexp(*np.stack([table, with_one], axis=1).reshape(2, *table.shape))
        return logsumexp(np.moveaxis(table - beta * penalties, 1 + axes[0], 0).reshape(n + 1, -1), axis=1)

    return by_count


def _by_halves(objective: np.ndarray, weights: np.ndarray, targets: np.ndarray, penalty: float) -> ByCount:
    """Every state, as a pair of halves."""
    n, half = len(objective), len(objective) // 2
    quadratic = (objective + objective.T) / 2 + penalty * weights.T @ weights - np.diag(2 * penalty * targets @ weights)
    left, right = ((np.arange(1 << size)[:, None] >> np.arange(size) & 1) for size in (half, n - half))
    of_left = (left @ quadratic[:half, :half] * left).sum(axis=1) + penalty * targets @ targets
    of_right = (right @ quadratic[half:, half:] * right).sum(axis=1)
    across = 2 * quadratic[:half, half:] @ right.T

    def by_count(beta: float) -> np.ndarray:
        result = np.full(n + 1, -np.inf)
        for ones in range(half + 1):
            chosen = left.sum(axis=1) == ones
            exponents = -beta * (left[chosen] @ across + of_left[chosen, None])
            top = exponents.max(axis=0)
            sums = top + np.log(np.exp(np.maximum(exponents - top, -100)).sum(axis=0)) - beta * of_right
            np.logaddexp.at(result, ones + right.sum(axis=1), sums)
        return result

    return by_count


def _swept(objective: np.ndarray, weights: np.ndarray, target: int, penalty: float, beta: float) -> PenaltyModel:
    weights = np.atleast_2d(weights)
    targets = np.full(len(weights), target)
    return PenaltyModel(objective, weights, targets, penalty, beta, _banded(objective, weights, targets, penalty))


def enumerated(
    objective: np.ndarray, weights: np.ndarray, targets: np.ndarray, penalty: float, beta: float
) -> PenaltyModel:
    return PenaltyModel(objective, weights, targets, penalty, beta, _by_halves(objective, weights, targets, penalty))


def _one_hot(objective: np.ndarray, groups: np.ndarray, ones: int, beta: float, log_z: Callable) -> PenaltyModel:
    """`log_z` is over the feasible states. The penalty outweighs all that one bit can gain."""
    sizes = np.abs(objective)
    penalty = _HARD / beta + 2 * sizes.max()

    def by_count(beta: float) -> np.ndarray:
        return np.where(np.arange(len(objective) + 1) == ones, log_z(beta), -np.inf)

    return PenaltyModel(objective, groups, np.ones(len(groups)), penalty, beta, by_count)


def rows_and_columns(size: int) -> np.ndarray:
    return np.concatenate([np.kron(np.eye(size), np.ones(size)), np.kron(np.ones(size), np.eye(size))])


def _with_slack(weights: np.ndarray, slack_bits: int) -> np.ndarray:
    return np.hstack([weights, np.kron(np.eye(len(weights)), 2 ** np.arange(slack_bits))])


def choose(rng: np.random.Generator, n: int = 150, penalty: float = 8, beta: float = 2) -> PenaltyModel:
    return _swept(np.diag(rng.normal(size=n)), np.ones(n), n // 4, penalty, beta)


def choose_dense(rng: np.random.Generator, n: int = 26) -> PenaltyModel:
    return enumerated(np.triu(rng.normal(size=(n, n))), np.ones((1, n)), np.array([n // 3]), 15, 1)


def partition(rng: np.random.Generator, side: int = 8, beta: float = 0.8) -> PenaltyModel:
    """The halves of a lattice that has lost a fifth of its edges."""
    edges = nx.to_numpy_array(nx.grid_2d_graph(side, side))
    edges = np.triu(edges * (rng.random(edges.shape) < 0.8))
    cut = np.diag((edges + edges.T).sum(axis=1)) - 2 * edges
    return _swept(cut, np.ones(side**2), side**2 // 2, 5, beta)


def knapsack(rng: np.random.Generator, items: int = 50, slack_bits: int = 9) -> PenaltyModel:
    weights = _with_slack(rng.integers(1, 60, (1, items)), slack_bits)[0]
    values = np.append(rng.uniform(1, 20, items), np.zeros(slack_bits))
    return _swept(np.diag(-values), weights, 2**slack_bits - 1, 25, 0.5)


def quadratic_knapsack(rng: np.random.Generator, items: int = 20) -> PenaltyModel:
    profits = np.triu(rng.uniform(0, 1, (items, items)) * (rng.random((items, items)) < 0.5))
    return enumerated(np.pad(-profits, (0, 6)), _with_slack(rng.integers(1, 20, (1, items)), 6), np.array([63]), 10, 1)


def two_knapsacks(rng: np.random.Generator, items: int = 30) -> PenaltyModel:
    values = np.append(rng.uniform(0, 3, items), np.zeros(10))
    return _swept(np.diag(-values), _with_slack(rng.integers(1, 6, (2, items)), 5), 31, 8, 1)


def budget(rng: np.random.Generator, n: int = 26) -> PenaltyModel:
    """Weights that are not whole."""
    prices = rng.uniform(1, 10, (1, n))
    return enumerated(np.diag(rng.normal(size=n)), prices, prices.sum(axis=1) / 3, 20, 1)


def choose_many(rng: np.random.Generator) -> PenaltyModel:
    return choose(rng, n=400, penalty=50, beta=6)


def heavy_knapsack(rng: np.random.Generator, items: int = 24, capacity: int = 3000) -> PenaltyModel:
    """Its last slack bit is cut down, so that all add up to the capacity."""
    slack = 2 ** np.arange(capacity.bit_length())
    slack[-1] -= slack.sum() - capacity
    values = np.append(rng.uniform(1, 5, items), np.zeros(len(slack)))
    return _swept(np.diag(-values), np.append(rng.integers(100, 600, items), slack), capacity, 6, 1)


def one_hot_slack(rng: np.random.Generator, items: int = 12, capacity: int = 12) -> PenaltyModel:
    """A knapsack with one bit for each load."""
    load = np.append(rng.integers(1, 6, items), -np.arange(1, capacity + 1))
    values = np.append(rng.uniform(0, 3, items), np.zeros(capacity))
    return enumerated(np.diag(-values), np.vstack([load, load < 0]), np.array([0, 1]), 12, 1)


def count_and_budget(rng: np.random.Generator, n: int = 50) -> PenaltyModel:
    objective, weights = np.diag(rng.normal(size=n)), np.vstack([np.ones(n), rng.integers(1, 12, n)])
    targets = np.array([n // 5, n])
    return PenaltyModel(objective, weights, targets, 10, 1, _banded(objective, weights, targets, 10))


def portfolio(rng: np.random.Generator, n: int = 36) -> PenaltyModel:
    """A count and a budget, under a quadratic objective."""
    objective = np.sum([np.diag(rng.normal(size=n - gap), gap) for gap in range(3)], axis=0)
    weights, targets = np.vstack([np.ones(n), rng.integers(1, 15, n)]), np.array([n // 4, 2 * n])
    return PenaltyModel(objective, weights, targets, 20, 2, _banded(objective, weights, targets, 20))


def exact_cover(rng: np.random.Generator, sets: int = 24, elements: int = 12) -> PenaltyModel:
    """Three covers are planted among random sets."""
    planted = [np.eye(4)[rng.permutation(elements) % 4] for _ in range(3)]
    holds = np.hstack([*planted, rng.random((elements, sets - 12)) < 0.25])
    return enumerated(np.diag(rng.normal(size=sets)), holds, np.ones(elements), 15, 1)


def soft_assignment(rng: np.random.Generator, size: int = 5) -> PenaltyModel:
    return enumerated(np.diag(rng.random(size**2)), rows_and_columns(size), np.ones(2 * size), 1.5, 2)


def number_partition(rng: np.random.Generator, n: int = 40) -> PenaltyModel:
    """It has no fields at all."""
    objective, weights = np.zeros((n, n)), rng.integers(1, 200, (1, n))
    targets = weights.sum(axis=1) / 2
    return PenaltyModel(objective, weights, targets, 1, 1, _banded(objective, weights, targets, 1))


def multiple_choice(rng: np.random.Generator, groups: int = 5, size: int = 4) -> PenaltyModel:
    """A knapsack that takes one item of each group."""
    items = groups * size
    one_hot = np.pad(np.kron(np.eye(groups), np.ones(size)), ((0, 0), (0, 6)))
    weights = np.vstack([_with_slack(rng.integers(1, 25, (1, items)), 6), one_hot])
    values = np.append(rng.uniform(0, 3, items), np.zeros(6))
    return enumerated(np.diag(-values), weights, np.append(50, np.ones(groups)), 10, 1)


def balanced_colouring(rng: np.random.Generator, n: int = 15, parts: int = 3) -> PenaltyModel:
    """A random graph, cut into equal parts."""
    edges = np.triu(rng.random((n, n)) < 0.3, 1)
    sizes = np.kron(np.ones(n), np.eye(parts))
    colours = np.zeros((1, 0), np.int8)
    for _ in range(n):
        colours = np.column_stack(
            [colours.repeat(parts, axis=0), np.tile(np.arange(parts, dtype=np.int8), len(colours))]
        )
        colours = colours[(colours == colours[:, -1:]).sum(axis=1) <= n // parts]
    inside = sum(colours[:, u] == colours[:, v] for u, v in np.argwhere(edges))
    groups = np.vstack([np.kron(np.eye(n), np.ones(parts)), sizes])
    model = _one_hot(np.kron(-1.0 * edges, np.eye(parts)), groups, n, 1, lambda beta: logsumexp(beta * inside))
    return replace(model, targets=np.append(np.ones(n), np.full(parts, n // parts)))


def _log_permanent(costs: np.ndarray, beta: float) -> float:
    subsets = np.arange(1 << len(costs))
    table = (subsets == 0).astype(float)
    for row in np.exp(-beta * costs):
        table = sum(weight * table[subsets ^ 1 << k] * (subsets >> k & 1) for k, weight in enumerate(row))
    return float(np.log(table[-1]))


def assignment(rng: np.random.Generator, size: int = 14, beta: float = 5) -> PenaltyModel:
    costs = rng.random((size, size))
    return _one_hot(np.diag(costs.ravel()), rows_and_columns(size), size, beta, partial(_log_permanent, costs))


def _permuted(pairs: np.ndarray, size: int, beta: float) -> PenaltyModel:
    objective = np.triu(pairs + pairs.T, 1)
    ones = np.array(list(permutations(range(size)))) + size * np.arange(size)
    costs = sum(objective[ones[:, i], ones[:, j]] for i in range(size) for j in range(i + 1, size))
    return _one_hot(objective, rows_and_columns(size), size, beta, lambda beta: logsumexp(-beta * costs))


def tour(rng: np.random.Generator, size: int = 9) -> PenaltyModel:
    cities = rng.random((size, 2))
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    return _permuted(np.kron(np.roll(np.eye(size), 1, axis=1), distances), size, 4)


def quadratic_assignment(rng: np.random.Generator, size: int = 8) -> PenaltyModel:
    flows, distances = (np.triu(rng.random((size, size)), 1) for _ in range(2))
    return _permuted(np.kron(flows, distances + distances.T), size, 4)


def colouring(rng: np.random.Generator, side: int = 7, colours: int = 4) -> PenaltyModel:
    """A triangular lattice with random costs of a clash."""
    n = side**2
    clashes = np.zeros((n, n))
    for node in range(n):
        for step in (1, side, side + 1):
            if node + step < n and (step == side or (node + 1) % side):
                clashes[node, node + step] = rng.uniform(0.5, 1.5)

    def log_z(beta: float) -> float:
        """The last axis is the newest node."""
        band = side + 1
        recent = np.indices((colours,) * (band + 1), sparse=True)
        table = np.full((colours,) * band, float(colours) ** -band)
        for node in range(n):
            earlier = np.flatnonzero(clashes[:, node])
            cost = sum(clashes[other, node] * (recent[other - node - 1] == recent[-1]) for other in earlier)
            table = (table[..., None] * np.exp(-beta * cost) * np.ones(colours)).sum(axis=0)
        return float(np.log(table.sum()))

    return _one_hot(np.kron(clashes, np.eye(colours)), np.kron(np.eye(n), np.ones(colours)), n, 2, log_z)


def of_file(path: Path, beta: float) -> PenaltyModel:
    """From `i,j,J` rows, where i = j is a field. They are an assignment, or one constraint with whole weights."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    first, second = rows[:, :2].T.astype(int)
    n = second.max() + 1
    terms = np.zeros((n, n))
    terms[first, second] = terms[second, first] = rows[:, 2]
    fields = terms.diagonal()
    couplings = terms - np.diag(fields)
    if np.count_nonzero(couplings) == n * (n - 1):
        ratios = np.append(couplings[0, 2] / couplings[1, 2] * couplings[0, 1], couplings[0, 1:])
        weights = (ratios / np.gcd.reduce(np.rint(_GRAIN * ratios).astype(int)) * -_GRAIN).round()[None]
        targets = weights.sum(axis=1) // 2
    else:
        weights = rows_and_columns(math.isqrt(n))
        targets = np.ones(len(weights))
    penalty = -2 * couplings[0, 1] / (weights[:, 0] @ weights[:, 1])
    costs = penalty * (2 * targets - weights.sum(axis=1)) @ weights - 2 * fields
    if len(weights) == 1:
        model = _swept(np.diag(costs), weights, targets[0], penalty, beta)
    else:
        size = math.isqrt(n)
        model = _one_hot(np.diag(costs), weights, size, beta, partial(_log_permanent, costs.reshape(size, size)))
        model = replace(model, penalty=penalty)
    assert np.allclose(np.column_stack(model.spin_terms()[:2]), np.column_stack([couplings, fields]))
    return model


KINDS: dict[str, Callable[[np.random.Generator], PenaltyModel]] = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        choose,
        choose_dense,
        partition,
        knapsack,
        quadratic_knapsack,
        two_knapsacks,
        budget,
        choose_many,
        heavy_knapsack,
        one_hot_slack,
        count_and_budget,
        portfolio,
        exact_cover,
        soft_assignment,
        number_partition,
        multiple_choice,
        assignment,
        tour,
        quadratic_assignment,
        colouring,
        balanced_colouring,
    )
}
