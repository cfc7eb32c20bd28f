"""What is measured of a derived model, and the errors of averages over independent groups of draws."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

LEAST_LOG_WEIGHT = -25
"""Of a group, beside the heaviest. Derived: the rest must outlast rounding when the jackknife leaves that one out."""


@dataclass(frozen=True)
class Thermodynamics:
    """What `derive` measured at one β, as in its JSON. Each error is one standard error.

    What does not apply is None: all the figures from `log_z` to `binder_error` at β = inf, those of the magnetisation
    m = Σ x / N where the variables are not spins, and any that a stored model is too old to hold.

    Attributes:
        exact: Whether the model is the Boltzmann distribution itself. `kl` and `log_z_error` are then 0.
        converged: False where a check failed, and the errors cannot be trusted. `notes` says which.
        terms: The model's terms, or the entries of its tables.
        log_z_lower: A proved lower bound on log Z. It is `log_z` for an exact model.
        log_z_upper: A proved upper bound, likewise.
        log_z_bound: The mean log-weight of plain draws. It lies below log Z up to its own noise, and is not proved.
        kl: KL(model ‖ Boltzmann) in nats, which is `log_z` less `log_z_bound`.
        ess: The effective share of plain draws.
        log_z: With the model's constant, as every energy is.
        energy: (constant − Σ J x x − Σ h x) / N. The heat capacity and |magnetisation| are for each spin too.
        entropy: (log Z + β ⟨E⟩) / N, in nats for each spin.
        susceptibility: β N (⟨m²⟩ − ⟨|m|⟩²).
        binder: 1 − ⟨m⁴⟩ / 3⟨m²⟩².
        lowest_energy: The least total energy that was found, not multiplied by β.
        lowest_state: Its state, from label to value.
        lowest_proved: Whether no state is lower.
        cut: The weight of the edges that the lowest state cuts, for a graph that was read in the format "maxcut".

    >>> import networkx as nx, orderopt
    >>> report = orderopt.derive(nx.Graph([("a", "b", {"coupling": 0.5})])).report
    >>> report.exact, round(report.log_z, 4)
    (True, 1.5064)
    """

    beta: float
    exact: bool
    converged: bool
    terms: int
    log_z: float | None = None
    log_z_error: float | None = None
    log_z_bound: float | None = None
    kl: float | None = None
    ess: float | None = None
    energy: float | None = None
    energy_error: float | None = None
    heat_capacity: float | None = None
    heat_capacity_error: float | None = None
    abs_magnetisation: float | None = None
    abs_magnetisation_error: float | None = None
    order: str = ""
    """The name of the order that was used."""
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    entropy: float | None = None
    entropy_error: float | None = None
    susceptibility: float | None = None
    susceptibility_error: float | None = None
    binder: float | None = None
    binder_error: float | None = None
    lowest_energy: float | None = None
    lowest_state: Mapping[Hashable, Hashable] | None = field(default=None, repr=False, hash=False)
    lowest_proved: bool = False
    cut: float | None = None
    log_z_lower: float | None = None
    log_z_upper: float | None = None


def with_figures(report: Thermodynamics, figures: Mapping[str, tuple[float, float] | None]) -> Thermodynamics:
    """Each figure is a value and its error, or None where it does not apply."""
    changes: dict[str, Any] = {}
    for name, figure in figures.items():
        # Adding 0.0 turns −0.0 into 0.0.
        changes[name], changes[f"{name}_error"] = (float(part) + 0.0 for part in figure) if figure else (None, None)
    return replace(report, **changes)


class Average(NamedTuple):
    """A mean and its standard error, each with the shape of one row's value."""

    mean: float | np.ndarray
    error: float | np.ndarray


def jackknife(
    log_means: np.ndarray, means: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray] = lambda mean: mean
) -> Average:
    """A statistic of the groups' `means`, which are weighted by their estimates of Z. It maps along the first axis."""
    weights = np.exp(np.maximum(log_means - log_means.max(), LEAST_LOG_WEIGHT))
    weights = np.expand_dims(weights, tuple(range(1, means.ndim)))
    mean = (weights * means).sum(axis=0, keepdims=True) / weights.sum()
    left_out = statistic(mean - weights * (means - mean) / (weights.sum() - weights))
    return Average(statistic(mean)[0], np.sqrt(len(means) - 1) * left_out.std(axis=0))
