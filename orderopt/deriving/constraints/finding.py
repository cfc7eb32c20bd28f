"""Recovers the constraints of a penalty model from its couplings alone.

A penalty on (Σ w x − t)² leaves −strength·w·w on every pair of its spins. What is found only guides the moves and the
conditionals: whatever it does not explain stays in the rest, so a wrong guess costs time and never correctness.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from orderopt.core.ising import IsingModel
from orderopt.deriving.constraints.tuning import CONSTRAINTS
from orderopt.support.compiling import kernel
from orderopt.support.deferred import sparse_linalg

_MAX_SPINS = 2048
"""Of one constraint. A stated limit: its couplings are held densely."""
_MAX_WEIGHTED = 64
"""Constraints with unequal weights. A stated limit: each takes a pass over all the couplings."""
_FEWEST_DENSE = 12
"""Smaller constraints are found as cliques, all at once. Not tuned."""
_OUTLYING = 8.0
"""Its eigenvalue's square over the mean square of a row. Derived: twice the most that a dense glass has."""
_JUDGES = 256
"""Weights are fitted to the couplings of this many spins, the heaviest. Derived: a sort then takes up to 30 ms."""
_ROUNDING = 1e-13
"""Derived: some hundreds of units in the last place, for the sums that made the couplings."""
_WHOLE = 1e-9


class Constraint(NamedTuple):
    """Adds −`strength`·w·w to the coupling of each pair of its spins."""

    spins: np.ndarray
    weights: np.ndarray
    """Whole numbers, where the couplings allow it."""
    strength: float

    @property
    def is_count(self) -> bool:
        return bool((self.weights == 1).all())


def find_constraints(ising: IsingModel) -> list[Constraint]:
    if ising.has_higher_terms or not (ising.couplings < 0).any():
        return []
    found: list[Constraint] = []
    rest = ising.matrix
    while rest.nnz and len(found) < _MAX_WEIGHTED and (constraint := _with_slack(rest) or _dense(rest)):
        found.append(constraint)
        rest = other_couplings(ising, found)
    if groups := _cliques(rest, ising.fields):
        found += groups
        # The columns of an assignment may be weaker than its rows. Cliques of an objective overlap, and they do not.
        weaker = _cliques(other_couplings(ising, found), ising.fields)
        if weaker and weight_matrix(weaker, ising.n).sum(axis=0).max() == 1:
            found += weaker
    return found


def weight_matrix(constraints: Sequence[Constraint], n: int) -> sparse.csr_array:
    """(constraints, spins)."""
    starts = np.cumsum([0, *(len(each.spins) for each in constraints)])
    weights = np.concatenate([each.weights for each in constraints])
    return sparse.csr_array(
        (weights, np.concatenate([each.spins for each in constraints]), starts), (len(starts) - 1, n)
    )


def other_couplings(ising: IsingModel, constraints: Sequence[Constraint]) -> sparse.csr_array:
    """The symmetric matrix of what the constraints leave unexplained."""
    weights = weight_matrix(constraints, ising.n)
    penalties = weights.T @ sparse.diags_array([each.strength for each in constraints]) @ weights
    rest = sparse.triu(ising.matrix + penalties, k=1, format="csr")
    rest = rest.multiply(abs(rest) > _ROUNDING * abs(ising.matrix))
    return sparse.csr_array(rest + rest.T)


def _with_slack(couplings: sparse.csr_array) -> Constraint | None:
    """A slack bit is in one constraint and nothing else, so its couplings are the weights, doubled in the next."""
    probe = np.random.default_rng(0).uniform(1, 2, couplings.shape[0])
    low, high = _doubled_pair(
        couplings.indptr.astype(np.int64),
        couplings.indices.astype(np.int32, copy=False),
        couplings.data.astype(float, copy=False),
        probe,
        couplings @ probe,
        abs(couplings) @ probe,
    )
    if low < 0:
        return None
    weights = couplings[[low]].toarray()[0]
    between = weights[high]
    weights /= between / 2
    weights[low] = 1
    spins = np.flatnonzero(weights)
    whole = _exactly_whole(weights[spins])
    weights[spins] = weights[spins] if whole is None else whole
    return Constraint(spins, weights[spins], -between / (weights[low] * weights[high]))


@kernel
def _doubled_pair(
    starts: np.ndarray,
    others: np.ndarray,
    couplings: np.ndarray,
    probe: np.ndarray,
    marks: np.ndarray,
    sizes: np.ndarray,
) -> tuple[int, int]:
    """Two opposed spins, of which the second has twice the first's other couplings, or −1 twice.

    `marks` and `sizes` are the products of `probe` with the rows, and with their absolute values. The first spin with
    the fewest couplings wins, and then that with the weakest.
    """
    first, second, least = -1, -1, (_MAX_SPINS, 0.0)
    for low in range(len(probe)):
        rank = starts[low + 1] - starts[low], sizes[low]
        if rank[0] < _FEWEST_DENSE // 2 or rank >= least:
            continue
        for entry in range(starts[low], starts[low + 1]):
            high, between = others[entry], couplings[entry]
            mismatch = (marks[high] - between * probe[low]) - 2 * (marks[low] - between * probe[high])
            if abs(mismatch) < _ROUNDING * sizes[high] and between < 0:
                first, second, least = low, high, rank
                break
    return first, second


def _dense(couplings: sparse.csr_array) -> Constraint | None:
    """The constraint around the spin with the most couplings. Medians see through a sparse objective."""
    n = couplings.shape[0]
    pivot = np.diff(couplings.indptr).argmax()
    near = np.append(couplings.indices[couplings.indptr[pivot] : couplings.indptr[pivot + 1]], pivot)
    spins = np.flatnonzero(np.bincount(couplings[near].indices, minlength=n) >= CONSTRAINTS.adjacent_share * len(near))
    if not max(_FEWEST_DENSE, CONSTRAINTS.least_dense_share * n) <= len(spins) <= _MAX_SPINS:
        return None
    products = -couplings[spins][:, spins].toarray()
    if not products.any():
        return None
    start = np.random.default_rng(0).uniform(1, 2, len(spins))
    values, vectors = sparse_linalg.eigsh(products, k=1, which="LA", tol=0.01, v0=start)
    if values[0] ** 2 < _OUTLYING * np.vdot(products, products) / len(spins):
        return None
    if strength := _count_beside_weights(products):
        return Constraint(spins, np.ones(len(spins)), strength)
    judges = np.sort(np.argsort(-np.abs(vectors[:, 0]))[:_JUDGES])
    weights = _polished(products, vectors[:, 0], judges)
    strength, left = _explained(products, weights, judges)
    if strength <= 0:
        return None
    whole = _exactly_whole(weights)
    if whole is None:
        whole = _roughly_whole(weights, noise=left / (strength * np.linalg.norm(weights[judges])))
    if whole is not None:
        weights = whole
        strength, left = _explained(products, weights, judges)
    allowed = CONSTRAINTS.unexplained_by_reals if whole is None else CONSTRAINTS.unexplained
    typical = np.median(np.abs(products[judges]))
    if strength <= 0 or left > allowed * typical or np.count_nonzero(weights) < _FEWEST_DENSE:
        return None
    return Constraint(spins[weights != 0], weights[weights != 0], strength)


def _count_beside_weights(products: np.ndarray) -> float:
    """The strength a of a count, if the products are a + w·w, as for k items within a budget. Otherwise 0.

    Any four spins give it, since (ij − a)(kl − a) = (il − a)(kj − a).
    """
    quartets = np.random.default_rng(0).integers(len(products), size=(4, CONSTRAINTS.quartets))
    quartets = quartets[:, np.diff(np.sort(quartets, axis=0), axis=0).all(axis=0)]
    ij, kl, il, kj = products[quartets[[0, 2, 0, 2]], quartets[[1, 3, 3, 1]]]
    slopes = ij + kl - il - kj
    is_telling = np.abs(slopes) > _WHOLE * np.abs(products).max()
    if is_telling.mean() < CONSTRAINTS.least_telling_share:
        return 0.0
    estimates = (ij * kl - il * kj)[is_telling] / slopes[is_telling]
    strength = float(_weighted_medians(estimates, np.abs(slopes[is_telling])))
    scatter = np.median(np.abs(estimates - strength)) + _WHOLE * np.abs(products).max()
    allowed = CONSTRAINTS.unexplained * min(strength, CONSTRAINTS.unexplained * np.median(np.abs(slopes)))
    return strength if scatter < allowed else 0.0


def _weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    by_value = np.argsort(values)
    below = np.take_along_axis(weights, by_value, -1).cumsum(-1)
    middle = (below < below[..., -1:] / 2).sum(-1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(by_value, middle, -1), -1)[..., 0]


def _polished(products: np.ndarray, weights: np.ndarray, judges: np.ndarray) -> np.ndarray:
    """Weights that fit the judges' products with the least absolute error, but for a factor. The largest is 1."""
    judged = products[:, judges]
    off_diagonal = np.arange(len(weights))[:, None] != judges
    is_even = np.arange(len(judges)) % 2 == 0
    # Judged by all the others from the start, the spins may split for good into halves that err in opposite ways.
    for is_judge in [is_even, ~is_even, *[np.True_] * CONSTRAINTS.polishes]:
        theirs = weights[judges]
        votes = np.abs(theirs) * off_diagonal * is_judge
        weights = _weighted_medians(judged / np.where(theirs, theirs, 1), votes)
    return weights / (weights[np.abs(weights).argmax()] or 1)


def _explained(products: np.ndarray, weights: np.ndarray, judges: np.ndarray) -> tuple[float, float]:
    """The strength that goes with the weights, and the median size of what that leaves of the judges' products."""
    is_counted = (np.arange(len(weights)) > judges[:, None]) | ~np.isin(np.arange(len(weights)), judges)
    rows, right = np.nonzero(is_counted)
    left = judges[rows]
    expected, actual = weights[left] * weights[right], products[left, right]
    strength = float(_weighted_medians(actual / np.where(expected, expected, 1), np.abs(expected)))
    return strength if expected.any() else 0.0, float(np.median(np.abs(actual - strength * expected)))


def _exactly_whole(weights: np.ndarray) -> np.ndarray | None:
    sizes = np.abs(weights)
    least = sizes[sizes > _WHOLE * sizes.max()].min()
    return _in_units(weights, least / np.arange(1, CONSTRAINTS.most_units + 1), _WHOLE * sizes.max())


def _roughly_whole(weights: np.ndarray, noise: float) -> np.ndarray | None:
    """The largest weight is 1, and `noise` is the error of each. Under a dense objective, none is exactly whole."""
    tolerance = max(CONSTRAINTS.noise_errors * noise, _WHOLE)
    signs = _in_units(weights, np.ones(1), max(tolerance, CONSTRAINTS.nearly_equal))
    if noise > _WHOLE and signs is not None:
        return signs
    units = 1 / np.arange(1, CONSTRAINTS.most_units + 1)
    return _in_units(weights, units[units > 4 * tolerance], tolerance)


def _in_units(weights: np.ndarray, units: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The weights as multiples of the first unit that fits them all."""
    for weight in np.unique(weights):
        units = units[np.abs(weight - units * np.round(weight / units)) <= tolerance]
    return np.round(weights / units[0]) if len(units) else None


def _cliques(couplings: sparse.csr_array, fields: np.ndarray) -> list[Constraint]:
    """One-hot groups and other counts, of which no two share a pair. They must hold half of all spins.

    Such a group is a pair of strongly opposed spins with all their common opponents, in fields of one sign.
    """
    level = -np.median(couplings.min(axis=1).toarray())
    if level <= 0 or not fields.any():
        return []
    strong = couplings <= -CONSTRAINTS.clique_level * level
    opponents = [set(row.tolist()) for row in np.split(strong.indices, strong.indptr[1:-1])]
    groups: list[np.ndarray] = []
    false_starts = 0
    for spin, own in enumerate(opponents):
        for other in sorted(own):
            if other not in own:
                continue
            group = own & opponents[other] | {spin, other}
            spins = np.array(sorted(group))
            is_clique = 2 < len(group) <= _MAX_SPINS and all(group - opponents[each] == {each} for each in group)
            if is_clique and abs(np.sign(fields[spins]).sum()) == len(spins):
                groups.append(spins)
                for each in group:
                    opponents[each] -= group
            else:
                false_starts += 1
                if false_starts > CONSTRAINTS.false_starts * (4 + len(groups)):
                    return []
    if not groups or 2 * len(np.unique(np.concatenate(groups))) < len(fields):
        return []
    return [
        Constraint(spins, np.ones(len(spins)), float(-np.median(couplings[spins][:, spins].data))) for spins in groups
    ]
