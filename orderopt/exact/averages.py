"""log Z, the thermal averages and the marginals, from one sweep up a plan and one sweep down."""

import numpy as np

from orderopt.exact.plan import Checkpoint, Plan, Step
from orderopt.exact.sweeps import Summed, sum_up
from orderopt.exact.tallies import Tally, down_counts, spin_cumulants, surprise_cumulants

_MOST_COUNTING_WORK = 2**26
"""Products of probabilities, for the distribution of Σ x. Derived: about half a second, less than its draws take."""
_LEAST_MEAN_SQUARE = 1e-20
"""Of Σ x. Derived: the rounding of its mean leaves about 10⁻³⁰, so below this the Binder ratio would be noise."""


class Averages:
    """What the sweeps have given so far, since a time limit may end them."""

    def __init__(self, plan: Plan, held_total: int | None = None) -> None:
        """`held_total` is Σ x of the spins outside the plan. With None, no figure of the magnetisation is found."""
        self._plan = plan
        self._held_total = held_total
        self._count = max(1, len(plan.order))
        self.figures: dict[str, float | None] = {}
        """By their names in a report. All but log Z and the Binder ratio are for each of the plan's variables."""
        self.marginals: np.ndarray | None = None
        """The probability of each code of each variable, end to end."""

    @property
    def are_whole(self) -> bool:
        return "energy" in self.figures and (self._held_total is None or "abs_magnetisation" in self.figures)

    def sum_up(self, beta: float, checkpoint: Checkpoint) -> Summed:
        tallies: list[Tally] = [surprise_cumulants]
        if self._held_total is not None:
            tallies.append(down_counts if _counting_work(self._plan) <= _MOST_COUNTING_WORK else spin_cumulants)
        summed = sum_up(self._plan, beta, checkpoint, tallies)
        entropy, heat_capacity = summed.totals[0] / self._count
        self.figures |= {"log_z": summed.log_z, "entropy": entropy, "heat_capacity": heat_capacity}
        if self._held_total is not None:
            self._add_magnetisation(summed.totals[1], self._held_total, beta, is_counted=down_counts in tallies)
        return summed

    def sweep_down(self, summed: Summed, checkpoint: Checkpoint) -> None:
        probabilities, mean_log_weight = summed.marginals(checkpoint)
        self.marginals = np.concatenate([[], *probabilities])
        self.figures["energy"] = -mean_log_weight / self._count

    def _add_magnetisation(self, total: np.ndarray, held_total: int, beta: float, *, is_counted: bool) -> None:
        """From the whole distribution of Σ x, or from its cumulants, which give no figure that needs ⟨|Σ x|⟩."""
        if is_counted:
            sizes = np.abs(held_total + len(total) - 1 - 2.0 * np.arange(len(total)))
            mean_size, second, fourth = (total @ sizes**power for power in (1, 2, 4))
            self.figures["abs_magnetisation"] = min(mean_size, sizes.max()) / self._count
            self.figures["susceptibility"] = beta * (total @ (sizes - mean_size) ** 2) / self._count
        else:
            mean, variance, third_cumulant, fourth_cumulant = total
            mean += held_total
            second = variance + mean**2
            fourth = fourth_cumulant + 4 * third_cumulant * mean + 3 * variance**2 + 6 * variance * mean**2 + mean**4
        self.figures["binder"] = 1 - fourth / (3 * second**2) if second > _LEAST_MEAN_SQUARE else None


def _counting_work(plan: Plan) -> int:
    spins: dict[Step, int] = {}
    work = 0
    for step in plan.steps:
        spins[step] = int(step.bag.variable is not None)
        for child in step.children:
            work += step.bag.entries * (spins[step] + 1) * (spins[child] + 1)
            spins[step] += spins[child]
    return work
