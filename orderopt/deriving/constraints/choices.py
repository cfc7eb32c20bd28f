"""Elimination in which a one-hot group is summed out as one variable, and leaves one message to fit."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from orderopt.deriving.constraints.finding import Constraint
from orderopt.deriving.projection.eliminator import Eliminated, Eliminator, Fit
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import NO_TERMS
from orderopt.models.conditionals import ChoiceConditional
from orderopt.models.ising import IsingModel
from orderopt.models.words import Polynomial, linear, sum_of
from orderopt.ordering.elimination import EliminationTree

_MOSTLY = 0.5
_NEVER = 0.01
"""Shares of the states. Not tuned: a group that often has two on loses the race to the other ways to eliminate."""


class Group(NamedTuple):
    """Spins of which at most one is on, in most states."""

    spins: np.ndarray
    strength: float
    on: float
    is_filled: bool
    """Whether it all but always has one on."""


def one_hot_groups(constraints: Sequence[Constraint], states: np.ndarray) -> list[Group]:
    """Only packed `states` of the model can tell what a count is held to. The filled groups come first."""
    groups = []
    for spins, weights, strength in (each for each in constraints if each.is_count):
        totals = linear(spins, weights).values_at(states)
        on = -1.0 if totals.mean() > 0 else 1.0
        counts = (on * totals + len(spins)) / 2
        if (counts <= 1).mean() > _MOSTLY:
            groups.append(Group(spins, strength, on, is_filled=bool((counts == 0).mean() < _NEVER)))
    return sorted(groups, key=lambda group: not group.is_filled)


class Choices(NamedTuple):
    blocks: Sequence[Group]
    """No two share a spin, and the order draws each without a break."""
    crossing: Sequence[Group]
    """The other groups, such as the columns of an assignment."""


class ChoiceEliminator(Eliminator):
    """Each member hands on its terms as if it were off. The first then fits what choosing one adds to that."""

    def __init__(self, ising: IsingModel, choices: Choices, beta: float, tree: EliminationTree, states: States) -> None:
        super().__init__(ising.exponent.scaled(beta), tree, states)
        self._blocks = {
            rank: (int(tree.ranks[group.spins].min()), group.on)
            for group in choices.blocks
            for rank in tree.ranks[group.spins].tolist()
        }
        """For each member, the rank of the first, and the value that is on."""
        self._later: list[Polynomial] = []
        # No feasible state shows that the last block of a filled group collects its reward only if no earlier one has.
        # Half of that is passed back, so that one member too many and one too few are both held off.
        self._unseen: dict[int, list[Polynomial]] = defaultdict(list)
        for group in choices.crossing:
            ranks = tree.ranks[group.spins]
            if group.is_filled and ranks.max() in self._blocks:
                first, _ = self._blocks[ranks.max()]
                ranks = ranks[ranks < first]
                self._unseen[first].append(linear(ranks, np.full(len(ranks), -beta * group.strength * group.on)))

    def batches(self) -> list[list[int]]:
        return self.one_by_one()

    def eliminate(self, rank: int, fit: Fit) -> Eliminated:
        if rank not in self._blocks:
            return super().eliminate(rank, fit)
        first, on = self._blocks[rank]
        own = self.buckets.pop(rank).polynomial().trimmed()
        earlier = linear(np.arange(first, rank), np.ones(rank - first))
        conditional = ChoiceConditional(rank, own, on, earlier, self._later)
        self._later = [self._log_odds(own, first, on), *self._later]
        fitted, misfit = NO_TERMS, 0.0
        known = self._unseen[rank]
        if rank == first:
            words = self.states.words
            target = conditional.weigh(words, np.float64)[1] - sum_of(known).values_at(words)
            fitted, misfit = fit(self.buckets.as_candidates(sum_of(self._later)), target)
            self._later = []
        message = sum_of([fitted.polynomial(), *known])
        handed_on = self.buckets.merged(sum_of([message, own.take(own.degrees > 0).scaled(-on)]))
        order = self.tree.order
        return Eliminated(conditional.renumbered(order), message.renumbered(order).trimmed(), fitted, handed_on, misfit)

    def _log_odds(self, field: Polynomial, first: int, on: float) -> Polynomial:
        """With the block's other members off."""
        is_member = field.members >= first
        signs = (-on) ** is_member.sum(axis=1)
        rest = Polynomial(np.where(is_member, -1, field.members), 2 * on * signs * field.coefficients)
        return self.buckets.merged(rest).polynomial().trimmed()
