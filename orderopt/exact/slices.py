"""Elimination beyond the memory. Each pattern of a *cutset* leaves a narrower model, its *slice*, and they add up.

No slice's tables outlast its turn, so draws fill them again.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals.categorical import block_rows, draw_into
from orderopt.core.conditionals.table_product import Unsummed
from orderopt.core.factors import FactorModel, ImpossibleError, Table, narrowed
from orderopt.exact.plan import Plan, turned_tables
from orderopt.exact.sweeps import Marginals, heaviest_state, sum_up
from orderopt.exact.tallies import surprise_cumulants
from orderopt.support.budget import Budget, Checkpoint, OutOfTimeError, in_tenths
from orderopt.support.compiling import clock
from orderopt.support.deferred import special

_SLICES_OF_A_BATCH = 32
"""Their results are held at once. Not tuned."""
_TELLING_SHARE = 0.05
"""Of the time, before their pace is trusted. Not tuned."""
_BLOCK_CODES = 2**26
"""A stated limit: the rows that are drawn in one pass over the slices take 64 MB, as a rule."""


class _Figures(NamedTuple):
    """Of one slice."""

    number: int
    log_z: float
    entropy: float = 0.0
    means: np.ndarray | float = 0.0
    """The variance of the surprise, the mean log-weight, and then the marginals."""
    state: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Slices:
    model: FactorModel
    order: np.ndarray
    """A sampling order that starts with the cutset."""
    cut: int
    """How many variables the cutset has."""
    most_at_once: int = 1
    """Slices that fit in the memory together."""

    @property
    def lengths(self) -> list[int]:
        return [self.model.cardinalities[variable] for variable in self.order[: self.cut]]

    def slice(self, number: int, checkpoint: Checkpoint) -> tuple[Plan, list[np.ndarray]]:
        """Its plan, and the model's code of each code that is left. It may raise `ImpossibleError`."""
        codes = map(int, np.unravel_index(number, self.lengths))
        model, kept = narrowed(self.model, dict(zip(self.order.tolist(), codes, strict=False)), checkpoint)
        return Plan.of_factors(model, self.order, checkpoint).thinned(), kept

    def sum_up(
        self, beta: float, budget: Budget, *, with_averages: bool = False, with_state: bool = False
    ) -> "SummedSlices":
        """Each slice has all its sweeps in one turn."""
        starts, count = np.cumsum([0, *self.model.cardinalities]), math.prod(self.lengths)

        def swept(number: int) -> _Figures:
            plan, kept = self.slice(number, budget.checkpoint)
            summed = sum_up(plan, beta, budget.checkpoint, [surprise_cumulants] * with_averages)
            figures = _Figures(number, summed.log_z)
            if summed.log_z == -math.inf:
                raise ImpossibleError(has_evidence=True)
            if with_averages:
                probabilities, mean_log_weight = summed.marginals(budget.checkpoint)
                (entropy, variance), marginals = summed.totals[0], np.zeros(starts[-1])
                marginals[np.concatenate(list(map(np.add, starts, kept)))] = np.concatenate(probabilities)
                figures = figures._replace(entropy=entropy, means=np.append([variance, mean_log_weight], marginals))
            del summed
            if not with_state:
                return figures
            return figures._replace(state=list(map(np.take, kept, heaviest_state(plan, budget.checkpoint))))

        log_weights, entropies = np.full(count, -np.inf), np.zeros(count)
        total, means, heaviest = -math.inf, np.zeros(2 + starts[-1]), -math.inf
        state: Sequence[int] = ()
        for each in _possible(swept, count, replace(budget, jobs=min(budget.jobs, self.most_at_once))):
            log_weights[each.number], entropies[each.number] = each.log_z, each.entropy
            total = np.logaddexp(total, each.log_z)
            means += np.exp(each.log_z - total) * (each.means - means)
            if with_state and (log_weight := self.model.log_weight(each.state)) > heaviest:
                state, heaviest = each.state, log_weight
        summed = SummedSlices(self, beta, log_weights, state)
        if not with_averages or total == -math.inf:
            return summed
        shares = special.softmax(log_weights)
        surprises = entropies + np.where(log_weights > -np.inf, total - log_weights, 0)
        entropy = shares @ surprises
        cumulants = np.array([entropy, means[0] + shares @ (surprises - entropy) ** 2])
        marginals = Marginals([each / each.sum() for each in np.split(means[2:], starts[1:-1])], means[1])
        return replace(summed, totals=[cumulants], swept=marginals)


def _possible(swept: Callable[[int], _Figures], count: int, budget: Budget) -> Iterator[_Figures]:
    """Of each slice in turn. `OutOfTimeError` comes as soon as the pace shows that they would not all be done."""
    started, seconds = clock(), budget.seconds_left()

    def attempt(number: int) -> _Figures | None:
        if clock() - started > seconds * max(_TELLING_SHARE, (number + budget.jobs / 2) / count):
            raise OutOfTimeError
        with suppress(ImpossibleError):
            return swept(number)
        return None

    for start in range(0, count, _SLICES_OF_A_BATCH):
        budget.report(f"eliminating exactly, in {count:,} slices: {in_tenths(start, count)}")
        yield from filter(None, budget.map(attempt, range(start, min(count, start + _SLICES_OF_A_BATCH))))


@dataclass(frozen=True, eq=False)
class SummedSlices:
    """It answers as a `Summed` does."""

    slices: Slices
    beta: float
    log_weights: np.ndarray
    """log Z of each slice."""
    state: Sequence[int] = ()
    """The heaviest, if it was asked for."""
    totals: Sequence[np.ndarray] = ()
    swept: Marginals | None = None

    @property
    def log_z(self) -> float:
        return float(special.logsumexp(self.log_weights))

    def marginals(self, checkpoint: Checkpoint) -> Marginals:
        swept = self.swept or self.slices.sum_up(self.beta, Budget(), with_averages=True).swept
        assert swept
        return swept

    def conditionals(self) -> list[Unsummed]:
        """Constant factors are left out, of the slices' weights too."""
        model, order, cut = self.slices.model, self.slices.order, self.slices.cut
        own: dict[int | None, list[Table]] = {node: [] for node in [None, *order.tolist()]}
        for table in turned_tables(model, order):
            own[table.scope[0] if table.scope else None].append(table.scaled(self.beta))
        log_weights = self.log_weights.reshape(self.slices.lengths) - sum(table.log_weights for table in own[None])
        weights = [Table(tuple(order[:cut][::-1].tolist()), np.ascontiguousarray(log_weights.T))]
        return [
            Unsummed.of(node, model.cardinalities[node], own[node], weights * (rank == cut - 1))
            for rank, node in enumerate(order.tolist())
        ]

    def draws(self, count: int, rng: np.random.Generator, checkpoint: Checkpoint) -> Iterator[np.ndarray]:
        """Blocks of (variables, rows) codes. The rows of one slice are drawn together."""
        n, most_values = self.slices.model.n, max(self.slices.model.cardinalities)
        rows_of_a_pass, rows_of_a_block = 1 + _BLOCK_CODES // n, block_rows(n, most_values)
        shares = special.softmax(self.log_weights)
        for start in range(0, count, rows_of_a_pass):
            numbers = rng.choice(len(shares), min(rows_of_a_pass, count - start), p=shares)
            codes = np.empty((n, len(numbers)), np.min_scalar_type(most_values))
            for number in np.unique(numbers).tolist():
                plan, kept = self.slices.slice(number, checkpoint)
                summed, is_its = sum_up(plan, self.beta, checkpoint), numbers == number
                block = np.zeros((n, is_its.sum()), codes.dtype)
                for step in summed.steps_down(checkpoint):
                    if step.bag.variable is not None:
                        draw_into(block, [summed.conditional(step.bag.variable, step)], [rng])
                codes[:, is_its] = [own.astype(codes.dtype)[row] for own, row in zip(kept, block, strict=True)]
                del summed
            for first in range(0, len(numbers), rows_of_a_block):
                yield codes[:, first : first + rows_of_a_block].astype(np.int32)
