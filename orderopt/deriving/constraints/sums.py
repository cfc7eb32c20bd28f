"""Elimination in which each constraint's share of a message is a table over its running sum.

A table sums over the constraint's later spins as if they were independent but for it, each in one field. For a lone
constraint of whole weights under a linear objective, that is the dynamic programme, and nothing is left to fit.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import lsqr

from orderopt.deriving.constraints.finding import Constraint, other_couplings, weight_matrix
from orderopt.deriving.projection.eliminator import Eliminated, Eliminator, Fit
from orderopt.deriving.projection.states import States
from orderopt.models.conditionals import SumConditional
from orderopt.models.conditionals.sums import Outlook, RunningSum
from orderopt.models.ising import IsingModel
from orderopt.models.words import Polynomial, linear
from orderopt.ordering.elimination import EliminationTree

_MAX_ENTRIES = 2**21
"""A limit on memory: 16 MB of tables in one model. Past it, their steps are coarser."""
_FEWEST_ENTRIES = 256
_MOST_REAL_ENTRIES = 2**14
"""Of one table, and of one for weights that are not whole. Not tuned: finer steps cost time in every pass."""
_SURE_NATS = 40.0
"""Derived: a choice that loses this much is below the rounding of a double."""


class SplitModel:
    """A model's exponent as `rest`, less strength·((w·x − target)² − target² − Σ w²) / 2 for each constraint."""

    def __init__(self, ising: IsingModel, constraints: Sequence[Constraint]) -> None:
        self.constraints = constraints
        pulls = weight_matrix(constraints, ising.n).T @ sparse.diags_array([each.strength for each in constraints])
        # Any targets would do. These leave the least fields, so the tables lie where the sums do.
        self.targets = lsqr(pulls, ising.fields, atol=1e-12, btol=1e-12)[0]
        pairs = sparse.triu(other_couplings(ising, constraints), format="coo")
        fields = ising.fields - pulls @ self.targets
        self.rest = IsingModel(fields, np.column_stack([pairs.row, pairs.col]), pairs.data).exponent


class _Sum:
    """One constraint, whose spins are summed out from the last. `outlook` is that of those that have been."""

    def __init__(self, constraint: Constraint, target: float, beta: float, ranks: np.ndarray, entries: int) -> None:
        by_rank = np.argsort(ranks[constraint.spins])
        self.ranks, self.weights = ranks[constraint.spins][by_rank], constraint.weights[by_rank]
        self.outlook = Outlook(target, 0.0, beta * constraint.strength, first=0.0, spacing=1.0, table=np.zeros(1))
        self._is_whole = bool((self.weights % 1 == 0).all())
        self._entries = entries if self._is_whole else min(entries, _MOST_REAL_ENTRIES)
        self._largest_field = 0.0

    def earlier(self, place: int) -> Polynomial:
        return linear(self.ranks[:place], self.weights[:place])

    def pulls(self, place: int, words: np.ndarray) -> np.ndarray:
        """What the constraint adds to the spin's field in each state."""
        sums, weight = self.earlier(place).values_at(words), self.weights[place]
        return (self.outlook.at(sums + weight) - self.outlook.at(sums - weight)) / 2

    def sum_out(self, place: int, field: float) -> RunningSum:
        after, weight = self.outlook, float(self.weights[place])
        self._largest_field = max(self._largest_field, abs(field))
        if place:
            reach = after.reach + abs(weight)
            first, spacing, count = self._grid(place, reach)
            sums = first + spacing * np.arange(count)
            before = after._replace(reach=reach, first=first, spacing=spacing)
            table = np.logaddexp(after.at(sums + weight) + field, after.at(sums - weight) - field)
            self.outlook = before._replace(table=table + before.penalty_at(sums))
        else:
            # With no earlier spin to hand it to, the whole weight of the constraint joins that of the draw.
            constant = after.strength / 2 * (after.target**2 + self.weights @ self.weights)
            self.outlook = after._replace(strength=0.0, table=np.array([-constant]))
        return RunningSum(self.earlier(place), weight, before=self.outlook, after=after)

    def _grid(self, place: int, reach: float) -> tuple[float, float, int]:
        """Over the sums that can occur, up to where the later spins are all forced one way."""
        sizes = np.abs(self.weights)
        extent = float(sizes[:place].sum())
        margin = (_SURE_NATS / 2 + self._largest_field) / (self.outlook.strength * sizes[place:].min())
        first, last = np.clip(self.outlook.target + np.array([-1, 1]) * (reach + margin), -extent, extent).tolist()
        if self._is_whole:
            first -= (first + extent) % 2
            first, spacing = round(first), 2.0 * max(1, math.ceil((last - first) / (2 * self._entries)))
        else:
            spacing = (last - first) / self._entries or 1.0
        return first, spacing, 1 + math.ceil((last - first) / spacing)


class SumEliminator(Eliminator):
    def __init__(self, split: SplitModel, beta: float, tree: EliminationTree, states: States) -> None:
        super().__init__(split.rest.scaled(beta), tree, states)
        entries = max(_FEWEST_ENTRIES, _MAX_ENTRIES // sum(len(each.spins) for each in split.constraints))
        self._places: dict[int, list[tuple[_Sum, int]]] = defaultdict(list)
        for constraint, target in zip(split.constraints, split.targets.tolist(), strict=True):
            running = _Sum(constraint, target, beta, tree.ranks, entries)
            for place, rank in enumerate(running.ranks.tolist()):
                self._places[rank].append((running, place))

    def batches(self) -> list[list[int]]:
        return self.one_by_one()

    def eliminate(self, rank: int, fit: Fit) -> Eliminated:
        places = self._places[rank]
        if not places:
            return super().eliminate(rank, fit)
        words = self.states.words
        field = self.buckets.pop(rank)
        own = field.polynomial().trimmed()
        pulls = [running.pulls(place, words) for running, place in places]
        fields = own.values_at(words) + sum(pulls)
        sums = [
            running.sum_out(place, self._steady_field(fields, pull))
            for (running, place), pull in zip(places, pulls, strict=True)
        ]
        conditional = SumConditional(rank, own, sums)
        fitted, misfit = fit(self.buckets.as_candidates(own), conditional.weigh(words, np.float64)[1])
        return Eliminated(conditional.renumbered(self.tree.order), self.by_node(fitted), fitted, fitted, misfit)

    def _steady_field(self, fields: np.ndarray, pulls: np.ndarray) -> float:
        """The one field that, beside a constraint's pulls, gives the spin the mean that all its `fields` do."""
        weights = self.states.weights
        means = np.tanh(fields)

        def excess(field: float) -> float:
            return float(weights @ (np.tanh(pulls + field) - means))

        least, most = float((fields - pulls).min()), float((fields - pulls).max())
        return brentq(excess, least, most, xtol=1e-3) if excess(least) < 0 < excess(most) else (least + most) / 2
