"""What is proved of log Z where it is only estimated, and how that holds the estimate in."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.factors import FactorModel
from orderopt.core.ising import IsingModel
from orderopt.core.model import Model
from orderopt.core.ordering.elimination import ranks_of
from orderopt.deriving.checks import CHECKS
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.exact.minibuckets import mini_buckets
from orderopt.exact.spins import spin_tables
from orderopt.support.budget import Budget, OutOfTimeError
from orderopt.support.deferred import special

_ROUNDING = 1e-9
"""Of the sum of the sizes of all terms. Derived: ten million roundings of a double, all the same way."""
_MOST_SPECTRAL_SPINS = 512
"""Measured: their eigenvalues take 20 ms."""
_SECONDS_PER_SPIN = 2.5e-4
_ENTRIES_PER_SPIN = 1024
_EDGES_AS_A_SPIN = 6
_MOST_WORK_PER_SPIN = 4
"""Of mini-buckets. Measured on lattices and random graphs: this many entries take less time than the planning."""
_AGREEMENTS = np.linspace(0, 1, 101)


def upper_bound(ising: IsingModel, beta: float) -> float:
    """Summing a spin out gives 2cosh of its field, which is no more than the sizes of the terms that it is last in."""
    terms = ising.exponent
    sizes = np.bincount(terms.members.max(axis=1, initial=0), np.abs(terms.coefficients), ising.n)
    bound = _log_2cosh(beta * sizes)
    if ising.n <= _MOST_SPECTRAL_SPINS and not ising.has_higher_terms:
        # Far closer on a dense glass: Σ J x x is at most N / 2 times the largest eigenvalue.
        pairs = ising.n / 2 * np.linalg.eigvalsh(ising.matrix.toarray())[-1]
        bound = min(bound, beta * pairs + _log_2cosh(beta * ising.fields))
    return float(bound)


def mini_bucket_bound(ising: IsingModel, beta: float, order: np.ndarray, megabytes: float, budget: Budget) -> float:
    """Infinite where it would take too long, or where the model is so dense that it gains nothing."""
    work = ising.n + (len(ising.edges) + np.exp2(np.minimum(ising.higher.degrees, 64)).sum()) / _EDGES_AS_A_SPIN
    if work <= _MOST_WORK_PER_SPIN * ising.n and _SECONDS_PER_SPIN * work < budget.seconds_left():
        with suppress(OutOfTimeError):
            model = FactorModel([2] * ising.n, list(spin_tables(ising, ranks_of(order).tolist())))
            entries = _ENTRIES_PER_SPIN * work
            return mini_buckets(model, order, beta, budget, entries=entries, megabytes=megabytes, passes=2).log_z_upper
    return math.inf


def _log_2cosh(fields: np.ndarray) -> float:
    return np.logaddexp(fields, -fields).sum()


def lower_bound(ising: IsingModel, beta: float, bits: np.ndarray) -> float:
    """The mean-field bound of independent spins that all lean to that state, as far as is best."""
    terms = ising.exponent
    # The padding of the members finds the spare +1 at the end.
    values = terms.coefficients * np.append(1.0 - 2 * bits, 1)[terms.members].prod(axis=1)
    exponents = np.polyval(np.bincount(terms.degrees, values)[::-1], _AGREEMENTS)
    entropies = special.entr((1 + _AGREEMENTS) / 2) + special.entr((1 - _AGREEMENTS) / 2)
    return float((beta * exponents + ising.n * entropies).max())


def held_to_bounds(report: Thermodynamics, model: Model) -> Thermodynamics:
    """With bounds that allow for rounding, and an estimate and an error that do not reach beyond them."""
    log_z, error, upper = report.log_z, report.log_z_error, report.log_z_upper
    if report.exact or log_z is None or error is None or upper is None:
        return report
    assert report.lowest_energy is not None and report.log_z_bound is not None
    sizes = report.beta * (model.body.strength + abs(model.constant)) + np.log(model.variables.cardinalities).sum()
    floor = -report.beta * report.lowest_energy if report.log_z_lower is None else report.log_z_lower
    lower, upper = floor - _ROUNDING * float(sizes), upper + _ROUNDING * float(sizes)
    held = min(max(log_z, lower), upper)
    mean_log_weight = min(held, report.log_z_bound)
    if abs(held - log_z) > max(CHECKS.negligible_nats, CHECKS.clear_errors * error):
        note = f"not converged: the estimate of log Z lay {abs(held - log_z):.3f} outside its proved range"
        report, error = replace(report, converged=False, notes=(*report.notes, note)), math.inf
    return replace(
        report,
        log_z=held,
        log_z_error=min(error, max(held - lower, upper - held)),
        log_z_lower=lower,
        log_z_upper=upper,
        log_z_bound=mean_log_weight,
        kl=held - mean_log_weight,
        entropy=None if report.entropy is None else report.entropy + (held - log_z) / len(model.variables),
    )
