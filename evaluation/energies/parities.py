"""Random terms of several spins with J = ±1, and exact answers that share no code with the package.

Z = 2ᴺ (cosh β)ᴹ Σ ± (tanh β)^|S|, over the sets S of terms in which every spin cancels. Independent terms have only
the empty set.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

_MOST_DEPENDENT = 22
"""The sum has two to this many sets."""
_STEP = 1e-4
"""Of the differences in β that give the energy and the heat capacity."""


@dataclass(frozen=True)
class ParityModel:
    scopes: list[tuple[int, ...]]
    couplings: np.ndarray
    n: int
    beta: float

    @property
    def core(self) -> int:
        """The terms that remain when those with a spin of their own are removed, again and again."""
        left, before = self.scopes, -1
        while len(left) != before:
            before, uses = len(left), Counter(spin for scope in left for spin in scope)
            left = [scope for scope in left if all(uses[spin] > 1 for spin in scope)]
        return len(left)

    def cancelling(self) -> list[int]:
        """A basis of the sets of terms whose product is a constant, as bit masks."""
        pivots: dict[int, tuple[int, int]] = {}
        basis = []
        for number, scope in enumerate(self.scopes):
            spins, terms = sum(1 << spin for spin in scope), 1 << number
            while pivot := pivots.get(spins.bit_length()):
                spins, terms = spins ^ pivot[0], terms ^ pivot[1]
            if spins:
                pivots[spins.bit_length()] = spins, terms
            else:
                basis.append(terms)
        return basis

    def answers(self) -> dict[str, float]:
        basis = self.cancelling()
        assert len(basis) <= _MOST_DEPENDENT
        sets = [0]
        for terms in basis:
            sets += [each ^ terms for each in sets]
        negative = sum(1 << number for number in np.flatnonzero(self.couplings < 0).tolist())
        sizes = np.array([each.bit_count() for each in sets])
        signs = np.array([(-1) ** (each & negative).bit_count() for each in sets])
        warmer, log_z, colder = (
            self.n * np.log(2) + len(self.scopes) * np.log(np.cosh(beta)) + np.log(signs @ np.tanh(beta) ** sizes)
            for beta in self.beta + _STEP * np.array([-1, 0, 1])
        )
        energy = (warmer - colder) / (2 * _STEP)
        return {
            "log_z": log_z,
            "energy": energy / self.n,
            "heat_capacity": self.beta**2 * (warmer + colder - 2 * log_z) / (_STEP**2 * self.n),
            "entropy": (log_z + self.beta * energy) / self.n,
        }


def random_parities(
    rng: np.random.Generator, n: int, terms: int, degree: int, beta: float, *, has_core: bool | None = None
) -> ParityModel:
    """With `has_core`, models are drawn until the terms are independent, and have a core or none as asked."""
    while True:
        scopes = [tuple(rng.choice(n, degree, replace=False).tolist()) for _ in range(terms)]
        model = ParityModel(scopes, rng.choice([-1.0, 1.0], terms), n, beta)
        if has_core is None or (bool(model.core) == has_core and not model.cancelling()):
            return model
