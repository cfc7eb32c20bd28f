"""Rows whose gaps hold draws: at first from each variable's own frequencies, and then from the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from orderopt.core.conditionals.redrawing import Redrawing
from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.data import Data
from orderopt.core.variables import GAP
from orderopt.core.words import to_words
from orderopt.fitting.learning.softmax.rows import Rows
from orderopt.support.budget import STEPS_PER_SECOND, Budget

_AMPLE_CELLS, _MOST_COPIES = 300_000, 4
"""Each read with gaps is copied to make about that many cells, so that the draws' noise averages out. Judgements."""
_SPARSE, _SPARSER = 0.6, 0.2
"""A share of gaps, and its lead over the fullest column's. Judgements: with fewer gaps, a few rounds recover a tie."""
_AMPLE_READS = 100
"""A judgement: so many show a strong tie."""
_SECONDS_A_LOGIT, _SECONDS_A_CHILD = 1.5e-8, 3e-5
"""Rounded from timings."""
_SECONDS_A_CALL = 0.05
"""Between two looks at the clock."""


@dataclass(frozen=True, eq=False)
class Filled:
    codes: np.ndarray
    is_gap: np.ndarray
    counts: np.ndarray
    cardinalities: np.ndarray

    @classmethod
    def of(cls, records: Data, rng: np.random.Generator, *, may_copy: bool = True) -> "Filled":
        """A row with gaps is copied, and its count shared out, since its reads would not all fill them alike."""
        # In sorted rows, neighbours would wait on each other to add to the same cell, which costs a tenth of the time.
        records = records.in_reads().taken(rng.permutation(len(records.counts)))
        ample = _AMPLE_CELLS / len(records.labels) if may_copy else len(records.counts)
        wanted = np.rint(records.counts * min(_MOST_COPIES, ample / records.reads)).astype(np.int64).clip(1)
        copies = np.where((records.codes == GAP).any(axis=0), wanted, 1)
        codes, counts = records.codes.repeat(copies, axis=1), (records.counts / copies).repeat(copies)
        is_gap = codes == GAP
        for column, gaps, cardinality in zip(codes, is_gap, records.variables.cardinalities, strict=True):
            if gaps.any():
                tallies = np.bincount(column[~gaps], counts[~gaps], cardinality) + 1e-3
                column[gaps] = rng.choice(cardinality, gaps.sum(), p=tallies / tallies.sum())
        return cls(codes, is_gap, counts, records.variables.cardinalities)

    @classmethod
    def pooled(cls, parts: Sequence["Filled"]) -> "Filled":
        return cls(
            codes=np.hstack([part.codes for part in parts]),
            is_gap=np.hstack([part.is_gap for part in parts]),
            counts=np.concatenate([part.counts for part in parts]),
            cardinalities=parts[0].cardinalities,
        )

    @cached_property
    def has_gaps(self) -> bool:
        return bool(self.is_gap.any())

    @cached_property
    def rows(self) -> Rows:
        return Rows.of(self.codes, self.counts, self.cardinalities)

    @cached_property
    def gap_shares(self) -> np.ndarray:
        return self.is_gap @ self.counts / self.counts.sum()

    def rows_for(self, order: np.ndarray, rank: int, *, is_warming: bool) -> Rows:
        """Those that tell of one conditional. A row with only gaps from there on would just echo the model.

        The first draws would drown the ties of a sparse column, so warming takes the rows that have such columns.
        """
        so_far = order[: rank + 1]
        sparse = so_far[(self.gap_shares[so_far] > _SPARSE) & is_warming]
        if len(sparse) in (1, 2) and self.counts @ (has_all := ~self.is_gap[sparse].any(axis=0)) >= _AMPLE_READS:
            tells = has_all
        elif order[rank] in sparse:
            tells = ~self.is_gap[order[rank]]
        elif self.gap_shares[order[rank:]].all():
            tells = ~self.is_gap[order[rank:]].all(axis=0)
        else:
            return self.rows
        return self.rows._replace(counts=self.rows.counts * tells, masks=self.rows.masks & to_words(tells))

    def sparse_last(self, order: np.ndarray) -> np.ndarray:
        """Columns that are mostly gaps go to the end, the emptiest last, where their gaps need no draws."""
        shares = self.gap_shares[order]
        return order[np.argsort(shares * (shares > max(_SPARSE, shares.min() + _SPARSER)), kind="stable")]

    def redrawn(self, conditionals: Sequence[SoftmaxConditional], rng: np.random.Generator, budget: Budget) -> "Filled":
        """After one pass of Gibbs sampling over the gaps, or as much of it as there is time for."""
        redrawing, codes = Redrawing(conditionals), self.codes.copy()
        children, logits = np.zeros((2, len(conditionals)))
        for each in conditionals:
            children[each.parents] += 1
            logits[each.parents] += each.cardinality * self.cardinalities[each.parents] + len(each.layout.variables)
        for node in range(len(conditionals)):
            rows = np.flatnonzero(self.is_gap[node])
            seconds_a_row = _SECONDS_A_LOGIT * (logits[node] + len(conditionals))
            step = 1 + int(_SECONDS_A_CALL / seconds_a_row)
            for start in range(0, len(rows), step):
                if budget.expired():
                    break
                batch = rows[start : start + step]
                redrawing.redraw(node, codes, batch, rng)
                budget.charge(STEPS_PER_SECOND * (seconds_a_row * len(batch) + _SECONDS_A_CHILD * children[node]))
        return replace(self, codes=codes)
