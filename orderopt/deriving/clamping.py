"""A model of spins with some of them given: the model of the free ones, and the way back to all of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import Conditional, TableConditional
from orderopt.core.ising import NO_HIGHER_TERMS, IsingModel
from orderopt.core.words import Polynomial
from orderopt.deriving.point import with_figures
from orderopt.deriving.thermodynamics import Thermodynamics

_PINNING_FIELD = 400.0
"""Derived: the chance e⁻⁸⁰⁰ of going against it is 0 in double precision."""
_FOR_EACH_SPIN = ("energy", "heat_capacity", "abs_magnetisation", "entropy", "susceptibility")


class Clamped:
    def __init__(self, whole: IsingModel, given: Mapping[int, int], constant: float) -> None:
        """`given` holds bits, and `constant` is part of the whole model's exponent."""
        self.whole = whole
        self.given = given
        self.free = np.setdiff1d(np.arange(whole.n), list(given))
        """The index in the whole model of each spin of `ising`."""
        self.total = sum(1 - 2 * bit for bit in given.values())
        """Σ x over the given spins."""
        self.ising, settled = ising_of(len(self.free), self._free_terms()) if given else (whole, 0.0)
        self.constant = constant + settled
        """What the whole exponent has beyond that of `ising`."""

    def _free_terms(self) -> Iterable[tuple[list[int], float]]:
        index = {spin: place for place, spin in enumerate(self.free.tolist())}
        exponent = self.whole.exponent
        for scope, coefficient in zip(exponent.scopes(), exponent.coefficients.tolist(), strict=True):
            sign = (-1) ** sum(self.given.get(spin, 0) for spin in scope)
            yield [index[spin] for spin in scope if spin in index], sign * coefficient

    def free_order(self, order: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.free, order[np.isin(order, self.free)])

    def whole_bits(self, bits: np.ndarray) -> np.ndarray:
        whole = np.empty(self.whole.n, bits.dtype)
        whole[self.free] = bits
        whole[list(self.given)] = list(self.given.values())
        return whole

    def whole_conditionals(self, conditionals: Sequence[Conditional]) -> Sequence[Conditional]:
        """The given spins come first."""
        if not self.given:
            return conditionals
        return [*pinned(self.given), *(conditional.renumbered(self.free) for conditional in conditionals)]

    def whole_messages(self, messages: Sequence[Polynomial]) -> Sequence[Polynomial]:
        if not (self.given and messages):
            return messages
        # This is log 2cosh of a pinning field, so a given spin adds nothing to a weight.
        cancelling = Polynomial(np.full((1, 1), -1, np.int32), np.array([_PINNING_FIELD]))
        return [cancelling] * len(self.given) + [message.renumbered(self.free) for message in messages]

    def whole_report(self, report: Thermodynamics) -> Thermodynamics:
        """From one that was measured on the free spins. Its averages are then for each of all the spins."""
        share = self.ising.n / self.whole.n
        names = [name + suffix for name in _FOR_EACH_SPIN for suffix in ("", "_error")]
        report = with_figures(report, {name: share * getattr(report, name) for name in names})
        assert report.log_z is not None and report.log_z_bound is not None and report.energy is not None
        return replace(
            report,
            log_z=report.log_z + report.beta * self.constant,
            log_z_bound=report.log_z_bound + report.beta * self.constant,
            energy=report.energy - self.constant / self.whole.n,
        )


def pinned(bits: Mapping[int, int]) -> list[TableConditional]:
    """Conditionals that always give those bits."""
    no_parents = np.zeros(0, np.int64)
    fields = np.array([[_PINNING_FIELD], [-_PINNING_FIELD]])
    return [TableConditional(spin, no_parents, fields[bit]) for spin, bit in sorted(bits.items())]


def ising_of(n: int, terms: Iterable[tuple[Sequence[int], float]]) -> tuple[IsingModel, float]:
    """From the spins and coefficient of terms of any degree, which add up. Their constant is returned beside it."""
    merged: dict[tuple[int, ...], float] = defaultdict(float)
    for scope, coefficient in terms:
        merged[tuple(sorted(scope))] += coefficient
    fields = np.array([merged.get((spin,), 0.0) for spin in range(n)])
    pairs = [scope for scope, coefficient in merged.items() if len(scope) == 2 and coefficient]
    longer = [scope for scope, coefficient in merged.items() if len(scope) > 2 and coefficient]
    higher = NO_HIGHER_TERMS
    if longer:
        degree = max(map(len, longer))
        members = np.array([scope + (-1,) * (degree - len(scope)) for scope in longer], np.int32)
        higher = Polynomial(members, np.array([merged[scope] for scope in longer]))
    edges = np.array(pairs, np.int64).reshape(-1, 2)
    return IsingModel(fields, edges, np.array([merged[pair] for pair in pairs], float), higher), merged[()]
