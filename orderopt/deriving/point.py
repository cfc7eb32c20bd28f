"""What a derivation gives at one β, and how that follows from what was found of the free variables alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import AnyConditional, TableConditional, TableProduct
from orderopt.core.conditionals.table import PINNING_FIELD
from orderopt.core.ising import IsingModel
from orderopt.core.model import UnderEvidence
from orderopt.core.variables import Variables
from orderopt.core.words import Polynomial
from orderopt.deriving.thermodynamics import Average, Thermodynamics, with_figures
from orderopt.exact.averages import SweptAverages

_FOR_EACH_VARIABLE = ("energy", "heat_capacity", "abs_magnetisation", "entropy", "susceptibility")
_OF_LOG_Z = ("log_z", "log_z_bound", "log_z_lower", "log_z_upper")


@dataclass(frozen=True, eq=False)
class Target:
    """The distribution that conditionals of spins stand for."""

    ising: IsingModel
    messages: Sequence[Polynomial] = ()
    """In sampling order, and none for an exact model."""
    constant: float = 0.0
    """Of the exponent."""
    given: Mapping[int, int] = field(default_factory=dict)
    """The bit of each spin that can have no other."""
    ties: Sequence[np.ndarray] = ()
    """At β = inf, unless the model is exact: the bits of the lowest states found. The conditionals give the first."""


class TableTarget(NamedTuple):
    """The same for conditionals of mini-buckets, whose own tables are that distribution."""

    senders: np.ndarray
    log_scale: float = 0.0
    """As `Relaxed` has them, but for the constant."""
    constant: float = 0.0
    """What a state's log-weight has beside those tables."""


class Point(NamedTuple):
    report: Thermodynamics
    conditionals: Sequence[AnyConditional]
    """Those of any hidden variables too, whose indices follow the `variables`."""
    variables: Variables
    """They say what the conditionals' codes stand for. A spin's code is its bit."""
    marginals: Average | None
    """The probability of each code of each variable, end to end. None if they were not worked out."""
    target: Target | TableTarget | None
    """None for an exact model of tables."""


class FreePoint(NamedTuple):
    """The same of the free variables. Its figures are for each of those, and without the constant."""

    report: Thermodynamics
    conditionals: Sequence[Any]
    marginals: Average | None = None
    messages: Sequence[Polynomial] = ()
    ties: Sequence[np.ndarray] = ()
    target: TableTarget | None = None


def by_bit(down: Average) -> Average:
    """The marginals of spins, from each one's probability of −1."""
    return Average(np.column_stack([1 - down.mean, down.mean]).ravel(), np.repeat(down.error, 2))


def whole_point(parts: UnderEvidence, point: FreePoint, lowest: np.ndarray) -> Point:
    """`lowest` has the codes of the free variables. The held ones come first in the order."""
    rest, free, held, variables = parts
    codes = parts.whole(lowest)
    report = replace(
        _whole_report(parts, point.report),
        lowest_energy=rest.energy_of(lowest),
        lowest_state=variables.state_of(codes),
    )
    conditionals, messages = point.conditionals, point.messages
    if held:
        certain = TableConditional.pinned if rest.spins else lambda node, _: TableProduct.certain(node)
        conditionals = [certain(*each) for each in sorted(held.items())] + [c.renumbered(free) for c in conditionals]
    if held and messages:
        # This is log 2cosh of a pinning field, so a given spin adds nothing to a weight.
        cancelling = Polynomial(np.full((1, 1), -1, np.int32), np.array([PINNING_FIELD]))
        messages = [cancelling] * len(held) + [message.renumbered(free) for message in messages]
    target: Target | TableTarget | None = point.target
    if point.target and report.beta < math.inf:
        target = point.target._replace(constant=point.target.constant - report.beta * rest.constant)
    if ising := rest.spins:
        fields = np.zeros(len(variables))
        fields[free] = ising.fields
        ising = IsingModel(fields, free[ising.edges], ising.couplings, ising.higher.renumbered(free))
        ties = np.tile(codes.astype(np.uint8), (len(point.ties), 1))
        ties[:, free] = np.reshape(point.ties, (len(ties), len(free)))
        target = Target(ising, messages, constant=0.0 - rest.constant, given=held, ties=list(ties))
    return Point(report, conditionals, variables, point.marginals and _whole_marginals(parts, point.marginals), target)


def _whole_report(parts: UnderEvidence, report: Thermodynamics) -> Thermodynamics:
    if report.log_z is None or report.log_z_bound is None:
        return report
    count, constant = len(parts.variables), parts.rest.constant
    share = max(1, len(parts.free)) / count
    figures = {
        name: (share * value + (constant / count if name == "energy" else 0), share * getattr(report, f"{name}_error"))
        for name in _FOR_EACH_VARIABLE
        if (value := getattr(report, name)) is not None
    }
    lift = -report.beta * constant
    lifted = {name: value + lift for name in _OF_LOG_Z if (value := getattr(report, name)) is not None}
    return replace(with_figures(report, figures), **lifted)


def _whole_marginals(parts: UnderEvidence, marginals: Average) -> Average:
    counts = parts.variables.cardinalities
    is_free = np.zeros(len(counts), bool)
    is_free[parts.free[parts.free < len(counts)]] = True
    is_free = is_free.repeat(counts)
    means, errors = np.zeros((2, len(is_free)))
    means[is_free], errors[is_free] = np.array(marginals)[:, : is_free.sum()]
    means[(counts.cumsum() - counts)[list(parts.held)] + np.array(list(parts.held.values()), np.int64)] = 1
    return Average(means, errors)


def with_averages(point: FreePoint, averages: SweptAverages) -> FreePoint:
    """They have no error, and an exact log Z is its own bound."""
    figures = {name: None if value is None else (value, 0.0) for name, value in averages.figures.items()}
    report = with_figures(point.report, figures)
    if "log_z" in figures:
        log_z = report.log_z
        report = replace(report, log_z_bound=log_z, log_z_lower=log_z, log_z_upper=log_z, kl=0.0, ess=1.0)
    if averages.marginals is not None:
        point = point._replace(marginals=Average(averages.marginals, np.zeros(len(averages.marginals))))
    return point._replace(report=report)
