"""log Z, the thermal averages and the marginals, from one sweep up a plan and one sweep down."""

from collections.abc import Sequence

import numpy as np

from orderopt.exact.plan import Plan, PlanStep
from orderopt.exact.slices import SummedSlices
from orderopt.exact.sweeps import Summed, sum_up
from orderopt.exact.tallies import Tally, down_counts, spin_cumulants, surprise_cumulants
from orderopt.support.budget import Checkpoint

_MOST_COUNTING_WORK = 2**26
"""Products of probabilities, for the distribution of Σ x. Derived: about half a second, less than its draws take."""
_LEAST_MEAN_SQUARE = 1e-20
"""Of Σ x. Derived: the rounding of its mean leaves about 10⁻³⁰, so below this the Binder ratio would be noise."""


class SweptAverages:
    """What the sweeps have given so far, since a time limit may end them."""

    def __init__(self, held_total: int | None) -> None:
        """`held_total` is Σ x of the spins outside the plan. With None, no figure of the magnetisation is found."""
        self._held_total = held_total
        self.figures: dict[str, float | None] = {}
        """By their names in a report. All but log Z and the Binder ratio are for each of the plan's variables."""
        self.marginals: np.ndarray | None = None
        """The probability of each code of each variable, end to end."""

    @property
    def are_whole(self) -> bool:
        return "energy" in self.figures and (self._held_total is None or "abs_magnetisation" in self.figures)

    def sum_up(self, plan: Plan, beta: float, checkpoint: Checkpoint, *, only_log_z: bool = False) -> Summed:
        tallies: list[Tally] = [] if only_log_z else [surprise_cumulants]
        if tallies and self._held_total is not None:
            tallies.append(down_counts if _counting_work(plan) <= _MOST_COUNTING_WORK else spin_cumulants)
        summed = sum_up(plan, beta, checkpoint, tallies)
        count = max(1, len(plan.order))
        self.add_totals(summed.log_z, summed.totals, count)
        if down_counts in tallies:
            self._add_distribution(summed.totals[1], beta, count)
        elif spin_cumulants in tallies:
            self._add_cumulants(*summed.totals[1])
        return summed

    def add_totals(self, log_z: float, totals: Sequence[np.ndarray], count: int) -> None:
        """The first of any `totals` is that of `surprise_cumulants`, over that many variables."""
        self.figures["log_z"] = log_z
        if totals:
            self.figures["entropy"], self.figures["heat_capacity"] = totals[0] / count

    def sweep_down(self, summed: Summed | SummedSlices, checkpoint: Checkpoint) -> None:
        probabilities, mean_log_weight = summed.marginals(checkpoint)
        self.marginals = np.concatenate([[], *probabilities])
        self.figures["energy"] = -mean_log_weight / max(1, len(probabilities))

    def _add_distribution(self, chances: np.ndarray, beta: float, count: int) -> None:
        """From the probability of each number of spins that are −1."""
        sizes = np.abs((self._held_total or 0) + len(chances) - 1 - 2.0 * np.arange(len(chances)))
        mean_size = chances @ sizes
        self.figures["abs_magnetisation"] = min(mean_size, sizes.max()) / count
        self.figures["susceptibility"] = beta * (chances @ (sizes - mean_size) ** 2) / count
        self._add_binder(chances @ sizes**2, chances @ sizes**4)

    def _add_cumulants(self, mean: float, variance: float, third: float, fourth: float) -> None:
        """Those of Σ x give no figure that needs ⟨|Σ x|⟩."""
        mean += self._held_total or 0
        self._add_binder(
            variance + mean**2, fourth + 4 * third * mean + 3 * variance**2 + 6 * variance * mean**2 + mean**4
        )

    def _add_binder(self, second: float, fourth: float) -> None:
        self.figures["binder"] = 1 - fourth / (3 * second**2) if second > _LEAST_MEAN_SQUARE else None


def _counting_work(plan: Plan) -> int:
    spins: dict[PlanStep, int] = {}
    work = 0
    for step in plan.steps:
        spins[step] = int(step.bag.variable is not None)
        for child in step.children:
            work += step.bag.entries * (spins[step] + 1) * (spins[child] + 1)
            spins[step] += spins[child]
    return work
