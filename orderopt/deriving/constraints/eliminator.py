"""Projected elimination of a penalty model, in which only what the constraints leave over is fitted.

A one-hot group goes as one variable: each member hands on its terms as if it were off, and the first fits what choosing
one adds to that. Every other constraint keeps its share of the messages in tables.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from orderopt.core.conditionals import LookaheadConditional
from orderopt.core.conditionals.lookahead import RunningSum
from orderopt.core.softplus import DOUBLE_CLIP, log_sum_exp
from orderopt.core.words import Polynomial, linear, sum_of
from orderopt.deriving.constraints.layout import ConstraintLayout
from orderopt.deriving.constraints.sums import SumTables, tables_of
from orderopt.deriving.constraints.tuning import CONSTRAINTS
from orderopt.deriving.projection.eliminator import Eliminated, Eliminator, Fit
from orderopt.deriving.projection.states import States
from orderopt.deriving.projection.terms import NO_TERMS


class ConstraintEliminator(Eliminator):
    def __init__(self, layout: ConstraintLayout, beta: float, states: States) -> None:
        super().__init__(layout.rest.exponent.scaled(beta), layout.tree, states)
        ranks = layout.tree.ranks
        self._blocks: dict[int, tuple[range, float]] = {}
        """For each member, the ranks of all, and the value that is on."""
        for group in layout.blocks:
            members = range(ranks[group.spins].min(), ranks[group.spins].max() + 1)
            self._blocks |= dict.fromkeys(members, (members, group.on))
        self._tables: dict[int, list[SumTables]] = defaultdict(list)
        """By the first rank of each group that they touch."""
        by_rank = [
            (constraint._replace(spins=ranks[constraint.spins], strength=beta * constraint.strength), target)
            for constraint, target in layout.summed
        ]
        for tables in tables_of(by_rank):
            for first in {self._group_of(rank)[0].start for rank in tables.ranks.tolist()}:
                self._tables[first].append(tables)
        self._unseen: dict[int, list[Polynomial]] = defaultdict(list)
        """No feasible state shows that a filled group's last block gains only if no earlier one has taken its place.

        Half of that gain is handed on unfitted, so that one member too many and one too few are both held off.
        """
        for group in layout.crossing:
            last = int(ranks[group.spins].max())
            if group.is_filled and last in self._blocks:
                first = self._blocks[last][0].start
                gains = linear(ranks[group.spins], np.full(len(group.spins), -beta * group.strength * group.on))
                self._unseen[first].append(gains.take(ranks[group.spins] < first))
        self._later: list[Polynomial] = []

    def _group_of(self, rank: int) -> tuple[range, float]:
        return self._blocks.get(rank, (range(rank, rank + 1), 1.0))

    def batches(self) -> list[list[int]]:
        """One by one, since more than the buckets is carried from spin to spin."""
        return [[rank] for rank in reversed(range(len(self.tree.order)))]

    def eliminate(self, rank: int, fit: Fit) -> Eliminated:
        members, on = self._group_of(rank)
        first = members.start
        if len(members) == 1 and not self._tables[rank]:
            return super().eliminate(rank, fit)
        field = self.buckets.pop(rank).polynomial().trimmed()
        conditional = LookaheadConditional(
            rank,
            on,
            earlier=linear(np.arange(first, rank), np.ones(rank - first)),
            log_odds=[field.scaled(2 * on), *self._later],
            sums=[tables.seen_from(rank, members.stop, on) for tables in self._tables[first]],
        )
        known = [field.take(field.degrees > 0).scaled(-on), *self._unseen[rank]] if len(members) > 1 else []
        fitted, misfit = NO_TERMS, 0.0
        if rank == first:
            conditional = replace(conditional, sums=self._summed_out(conditional))
            words = self.states.words
            target = conditional.weigh(words, np.float64)[1] - sum_of(known).values_at(words)
            fitted, misfit = fit(self.buckets.as_candidates(sum_of(conditional.log_odds)), target)
            self._later = []
        else:
            self._later = [self._with_members_off(conditional.log_odds[0], first, on), *self._later]
        message = self.buckets.merged(sum_of([fitted.polynomial(), *known]))
        return Eliminated(conditional.renumbered(self.tree.order), self.by_node(message), fitted, message, misfit)

    def _with_members_off(self, terms: Polynomial, first: int, on: float) -> Polynomial:
        is_member = terms.members >= first
        signs = (-on) ** is_member.sum(axis=1)
        rest = Polynomial(np.where(is_member, -1, terms.members), signs * terms.coefficients)
        return self.buckets.merged(rest).polynomial().trimmed()

    def _summed_out(self, first: LookaheadConditional) -> list[RunningSum]:
        if not first.sums:
            return []
        words = self.states.words[:, :: 1 + self.states.words.shape[1] // CONSTRAINTS.matched_words].copy()
        pulls = [running.pulls_at(running.so_far.values_at(words))[1] for running in first.sums]
        of_terms = np.stack([each.values_at(words) for each in first.log_odds])
        wanted = _log_shares(of_terms + sum(pulls))
        # The other constraints' pulls are left out of the start: where they force a spin, nothing would correct them.
        start = np.median(of_terms, axis=1)
        return [
            tables.sum_out(first.node, running, _steady_log_odds(start, own, wanted))
            for tables, running, own in zip(self._tables[first.node], first.sums, pulls, strict=True)
        ]


def _steady_log_odds(start: np.ndarray, pulls: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """One for each member. Beside a constraint's `pulls`, they give the `wanted` log-shares."""
    steady = start.copy()
    for _ in range(CONSTRAINTS.matching_rounds):
        shortfall = wanted - _log_shares(pulls + steady[:, None])
        steady += shortfall[1:] - shortfall[0]
    return steady


def _log_shares(log_odds: np.ndarray) -> np.ndarray:
    """Of no member being on, and then of each, over all the states."""
    options = np.pad(log_odds, ((1, 0), (0, 0)))
    return np.log(np.exp(np.maximum(options - log_sum_exp(options), -DOUBLE_CLIP)).mean(axis=1) + CONSTRAINTS.rare)
