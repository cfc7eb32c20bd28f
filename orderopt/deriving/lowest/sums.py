"""Minimising along constraints' running sums, where no flip and no exchange keeps a constraint.

A penalty couples every pair of its spins, but depends on their weighted sum alone. A spin that is in one constraint
and nothing else, such as a slack bit, is that constraint's own. One pass over those, with the best choice so far for
each value of their sum, eliminates them all. The spins that are left are shared.
"""

from collections.abc import Sequence

import numpy as np

from orderopt.core.ising import IsingModel
from orderopt.deriving.constraints.finding import Constraint, other_couplings, weight_matrix
from orderopt.deriving.lowest.states import LowState, state_of
from orderopt.support.budget import Budget

_MAX_CHOICES = 2**26
_MAX_PAIRS_OF_SUMS = 2**23
_MAX_SHARED = 2048
"""Stated limits, each of about 64 MB or 0.2 s."""
_SUBSET = 10
"""Measured on knapsacks with several constraints or a quadratic objective: 8 and 12 do about as well."""
_EVERY_FLIP = (np.arange(1 << _SUBSET)[:, None] >> np.arange(_SUBSET) & 1).astype(float)
_PATIENCE = 300
"""Subsets in a row with no gain, after which a state is left. Not tuned."""
_ROUNDING = 1e-14
"""Of the model's strength. Derived: a smaller gain may be rounding, and ties would then be flipped for ever."""
_STEPS_PER_SUBSET = 2000
_STEPS_PER_CONSTRAINT = 200
"""For counting work in steps. Rough figures."""


class _Own:
    """One constraint's own spins, at their best for each sum of its shared ones.

    Sums are totals: a spin adds the size of its weight where it has the weight's sign, and otherwise nothing.
    """

    def __init__(self, constraint: Constraint, is_own: np.ndarray, fields: np.ndarray) -> None:
        sizes = np.abs(constraint.weights).astype(np.int64)
        self.spins, self._sizes = constraint.spins[is_own], sizes[is_own]
        self._signs = np.where(constraint.weights[is_own] < 0, -1, 1)
        best, self._is_taken = _best_by_total(self._sizes, 2 * self._signs * fields[self.spins])
        totals = np.arange(sizes[~is_own].sum() + 1)[:, None] + np.arange(len(best))
        exponents = best - constraint.strength / 2 * (2.0 * totals - sizes.sum()) ** 2
        self._totals = exponents.argmax(axis=1)
        self.exponents = exponents.max(axis=1)
        """By the shared spins' total, less a constant."""

    def best_values(self, shared_total: int) -> np.ndarray:
        total = self._totals[shared_total]
        values = -self._signs
        for item in reversed(range(len(values))):
            if self._is_taken[item, total]:
                values[item] *= -1
                total -= self._sizes[item]
        return values


class RunningSums:
    """A model over its shared spins alone."""

    def __init__(self, ising: IsingModel, constraints: Sequence[Constraint], is_shared: np.ndarray) -> None:
        self._ising = ising
        self._shared = shared = np.flatnonzero(is_shared)
        self._owns = [_Own(each, ~is_shared[each.spins], ising.fields) for each in constraints]
        self._weights = weight_matrix(constraints, ising.n)[:, shared].toarray()
        self._couplings = other_couplings(ising, constraints)[shared][:, shared].toarray()

    @classmethod
    def of(cls, ising: IsingModel, constraints: Sequence[Constraint]) -> "RunningSums | None":
        """None past the limits, and for counts with shared spins, which exchanges serve."""
        constraints = [each for each in constraints if (each.weights == np.round(each.weights)).all()]
        if not constraints:
            return None
        memberships = np.bincount(np.concatenate([each.spins for each in constraints]), minlength=ising.n)
        is_shared = (memberships > 1) | (np.diff(other_couplings(ising, constraints).indptr) > 0)
        if is_shared.sum() > (0 if all(each.is_count for each in constraints) else _MAX_SHARED):
            return None
        choices = pairs = 0.0
        for spins, weights, _ in constraints:
            own, shared = np.abs(weights[~is_shared[spins]]), np.abs(weights[is_shared[spins]])
            choices += len(own) * (own.sum() + 1)
            pairs += (own.sum() + 1) * (shared.sum() + 1)
        return cls(ising, constraints, is_shared) if choices <= _MAX_CHOICES and pairs <= _MAX_PAIRS_OF_SUMS else None

    def lowest(self) -> LowState | None:
        """The lowest state of all, if one subset holds every shared spin."""
        if len(self._shared) > _SUBSET:
            return None
        values = np.ones(len(self._shared))
        self._minimise(values, np.arange(len(values)))
        return self._whole(values)

    def improved(self, state: LowState, rng: np.random.Generator, budget: Budget) -> LowState:
        """By exact minimisation over all the own spins, with one random subset of the shared ones after another."""
        values = 1.0 - 2 * state.bits[self._shared]
        failures = 0
        while failures < _PATIENCE and not budget.exhausted():
            has_gained = self._minimise(values, rng.permutation(len(values))[:_SUBSET])
            failures = 0 if has_gained else failures + 1
            budget.charge(_STEPS_PER_SUBSET + _STEPS_PER_CONSTRAINT * len(self._owns))
        return min(self._whole(values), state, key=lambda each: each.energy)

    def _minimise(self, values: np.ndarray, free: np.ndarray) -> bool:
        """Try every way to flip the `free` shared spins, and keep the best in `values`. Returns whether it gained."""
        flips = _EVERY_FLIP[: 1 << len(free), : len(free)]
        changes = -2 * values[free]
        rows = self._couplings[free]
        fields = self._ising.fields[self._shared[free]] + rows @ values
        between = rows[:, free] * np.outer(changes, changes) / 2
        exponents = flips @ (changes * fields) + np.einsum("ij,ij->i", flips @ between, flips)
        totals = self._totals(values)[:, None] + (self._weights[:, free] * changes / 2) @ flips.T
        for own, row in zip(self._owns, totals.astype(np.int64), strict=True):
            exponents += own.exponents[row]
        best = exponents.argmax()
        values[free] += changes * flips[best]
        return bool(exponents[best] - exponents[0] > _ROUNDING * self._ising.strength)

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.maximum(self._weights * values, 0).sum(axis=1).astype(np.int64)

    def _whole(self, values: np.ndarray) -> LowState:
        # A spin in no constraint and no coupling follows its field.
        bits = self._ising.fields < 0
        bits[self._shared] = values < 0
        for own, total in zip(self._owns, self._totals(values), strict=True):
            bits[own.spins] = own.best_values(total) < 0
        return state_of(self._ising.exponent, bits.view(np.uint8))


def _best_by_total(sizes: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The greatest gain of a subset of each total size, and by (item, total) whether the best up to it takes it."""
    best = np.full(sizes.sum() + 1, -np.inf)
    best[0] = 0.0
    is_taken = np.zeros((len(sizes), len(best)), bool)
    for item, (size, gain) in enumerate(zip(sizes.tolist(), gains.tolist(), strict=True)):
        taking = best[: len(best) - size] + gain
        np.greater(taking, best[size:], out=is_taken[item, size:])
        np.maximum(taking, best[size:], out=best[size:])
    return best, is_taken
