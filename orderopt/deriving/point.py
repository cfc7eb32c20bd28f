"""What a derivation gives at one β, whatever the kind of model. Nothing here knows labels or the names of values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import AnyConditional
from orderopt.core.ising import IsingModel
from orderopt.core.words import Polynomial
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.support.errors import require

_MAX_EXPONENT = 1e12
"""A stated limit: a double then still holds log Z to about 10⁻⁴."""


@dataclass(frozen=True, eq=False)
class Target:
    """The distribution that conditionals of spins stand for."""

    ising: IsingModel
    messages: Sequence[Polynomial] = ()
    """In sampling order, and none for an exact model."""
    constant: float = 0.0
    """Of the exponent. Only a model that was made of tables has one."""
    given: Mapping[int, int] = field(default_factory=dict)
    """The bit of each spin that can have no other."""


class Point(NamedTuple):
    """A spin's code is its bit."""

    report: Thermodynamics
    """Without the lowest state."""
    conditionals: Sequence[AnyConditional]
    lowest: np.ndarray
    """The code of each variable."""
    marginals: Average | None
    """The probability of each code of each variable, end to end. None if they were not worked out."""
    target: Target | None = None


def check_strength(strength: float, betas: Sequence[float], what: str) -> None:
    largest = max([1.0, *filter(np.isfinite, betas)])
    require(largest * strength < _MAX_EXPONENT, f"{what}, times β, must add up to under {_MAX_EXPONENT:g}")


def bare_report(beta: float, *, exact: bool, terms: int, order: str) -> Thermodynamics:
    """With no figures yet."""
    return Thermodynamics(
        beta=beta,
        exact=exact,
        converged=True,
        terms=terms,
        log_z=None,
        log_z_error=None,
        log_z_bound=None,
        kl=None,
        ess=None,
        energy=None,
        energy_error=None,
        heat_capacity=None,
        heat_capacity_error=None,
        abs_magnetisation=None,
        abs_magnetisation_error=None,
        order=order,
    )


def with_exact(report: Thermodynamics, figures: Mapping[str, float | None]) -> Thermodynamics:
    """Those figures, each with an error of 0. An exact `log_z` is its own bound."""
    # Adding 0.0 turns −0.0 into 0.0.
    changes = {name: None if value is None else float(value) + 0.0 for name, value in figures.items()}
    changes |= {f"{name}_error": None if value is None else 0.0 for name, value in figures.items()}
    if "log_z" in figures:
        changes |= {"log_z_bound": changes["log_z"], "kl": 0.0, "ess": 1.0}
    return with_figures(report, changes)


def with_figures(report: Thermodynamics, figures: Mapping[str, Any]) -> Thermodynamics:
    return replace(report, **figures)


def exact_marginals(probabilities: Sequence[np.ndarray]) -> Average:
    joined = np.concatenate([[], *probabilities])
    return Average(joined, np.zeros(len(joined)))
