"""The exact averages of a model of spins whose tables fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orderopt.core.factors import FactorModel, Table
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import ranks_of
from orderopt.deriving.buckets import spin_table
from orderopt.deriving.clamping import Clamped
from orderopt.deriving.exact import higher_tables, own_terms
from orderopt.exact.plan import Plan, Step
from orderopt.exact.sweeps import Checkpoint, sum_up
from orderopt.exact.tallies import down_counts, spin_cumulants, surprise_cumulants

_NEIGHBOURS_IN_A_TABLE = 6
"""Not tuned: each table costs some Python calls, and this keeps its entries from costing more."""
_MOST_COUNTING_WORK = 2**26
"""Products of probabilities, for the distribution of Σ x. Derived: about half a second, less than its draws take."""
_LEAST_MEAN_SQUARE = 1e-20
"""Of Σ x. Derived: the rounding of its mean leaves about 10⁻³⁰, so below this the Binder ratio would be noise."""


class ExactAverages(NamedTuple):
    figures: dict[str, float | None]
    """By their names in `Thermodynamics`. Those that need ⟨|m|⟩ are there only for a small model."""
    probabilities: np.ndarray
    """(free spins, 2) of each bit."""


def exact_averages(clamped: Clamped, beta: float, order: np.ndarray, checkpoint: Checkpoint) -> ExactAverages:
    """Of the whole model. `order` is that of the free spins."""
    ising = clamped.ising
    # At β = 0 every term averages to 0, and the order may be of any width.
    tables = [*_pair_tables(ising, order, checkpoint), *higher_tables(ising)] if beta and ising.n else []
    plan = Plan(FactorModel([2] * ising.n, tables), order, checkpoint)
    is_small = _counting_work(plan) <= _MOST_COUNTING_WORK
    summed = sum_up(plan, beta, checkpoint, [surprise_cumulants, down_counts if is_small else spin_cumulants])
    (entropy, heat_capacity), of_total = summed.totals
    marginals = summed.marginals(checkpoint)

    spins = clamped.whole.n
    figures: dict[str, float | None] = {
        "energy": -(marginals.mean_log_weight + clamped.constant) / spins,
        "heat_capacity": heat_capacity / spins,
        "entropy": entropy / spins,
    }
    if is_small:
        sizes = np.abs(clamped.total + ising.n - 2.0 * np.arange(ising.n + 1))
        mean_size, second, fourth = (of_total @ sizes**power for power in (1, 2, 4))
        figures["abs_magnetisation"] = min(1.0, mean_size / spins)
        figures["susceptibility"] = beta * (of_total @ (sizes - mean_size) ** 2) / spins
    else:
        mean, variance, third_cumulant, fourth_cumulant = of_total
        mean += clamped.total
        second = variance + mean**2
        fourth = fourth_cumulant + 4 * third_cumulant * mean + 3 * variance**2 + 6 * variance * mean**2 + mean**4
    figures["binder"] = 1 - fourth / (3 * second**2) if second > _LEAST_MEAN_SQUARE else None
    return ExactAverages(figures, np.reshape(marginals.probabilities, (-1, 2)))


def _pair_tables(ising: IsingModel, order: np.ndarray, checkpoint: Checkpoint) -> Iterator[Table]:
    """Each spin's field, and its couplings to earlier spins."""
    ranks = ranks_of(order).tolist()
    matrix = ising.matrix
    starts = matrix.indptr.tolist()
    for spin, field in enumerate(ising.fields.tolist()):
        checkpoint()
        row = slice(starts[spin], starts[spin + 1])
        couplings = dict(zip(matrix.indices[row].tolist(), matrix.data[row].tolist(), strict=True))
        earlier = sorted((other for other in couplings if ranks[other] < ranks[spin]), key=ranks.__getitem__)
        for start in range(0, max(1, len(earlier)), _NEIGHBOURS_IN_A_TABLE):
            neighbours = earlier[start : start + _NEIGHBOURS_IN_A_TABLE]
            terms = own_terms(0.0 if start else field, [couplings[other] for other in neighbours])
            yield spin_table([*neighbours, spin], terms)


def _counting_work(plan: Plan) -> int:
    spins: dict[Step, int] = {}
    work = 0
    for step in plan.steps:
        spins[step] = int(step.bag.variable is not None)
        for child in step.children:
            work += step.bag.entries * (spins[step] + 1) * (spins[child] + 1)
            spins[step] += spins[child]
    return work
