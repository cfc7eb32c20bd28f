"""What a model of mini-buckets answers for the product of tables that it stands for. `Boltzmann` does so for spins.

Given values change which bags must be split, so a question with any is a derivation of its own, and often an exact one.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from orderopt.core.blocks import Counted, Pool, in_pools, pool_blocks, resampled
from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.conditionals.table_product import factors_of
from orderopt.core.model import Model
from orderopt.core.variables import GAP, IMPOSSIBLE, Variables
from orderopt.deriving.answers import JOINT_VOTES, Answers, by_row
from orderopt.deriving.corrected import SWEEPS, corrected
from orderopt.deriving.point import Point, TableTarget
from orderopt.deriving.run import point_of
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.deriving.wide.landscape import TABLE_ANNEALING, TableLandscape
from orderopt.deriving.wide.possible import possible_state
from orderopt.deriving.wide.sampler import TableSampler
from orderopt.deriving.wide.sums import DEAD, Stage, TableSums
from orderopt.exact.gaps.filling import commonest
from orderopt.exact.minibuckets import Relaxed
from orderopt.support.budget import Budget, carry_on
from orderopt.support.deferred import special
from orderopt.support.settings.deriving import DeriveOptions

_OPTIONS = DeriveOptions(table_memory=256)
"""Derived: exact tables that fit are then filled in about the time that an estimate takes."""


@dataclass(frozen=True, eq=False)
class WideAnswers(Answers):
    conditionals: Sequence[Any]
    target: TableTarget
    report: Thermodynamics
    shown: int
    """The variables that are not hidden."""
    model_of: Callable[[Point], Any]
    """It makes a `DerivedModel`."""

    @cached_property
    def landscape(self) -> TableLandscape:
        return TableLandscape(factors_of(self.conditionals), carry_on)

    @cached_property
    def _sampler(self) -> TableSampler:
        relaxed = Relaxed(math.inf, list(self.conditionals), self.target.senders, self.target.log_scale)
        return TableSampler(relaxed, carry_on)

    def with_hidden(self, codes: np.ndarray) -> np.ndarray:
        """Whole rows get their hidden codes, each from the tables in which it is the last variable."""
        model, rows = self.landscape.model, np.flatnonzero((codes[: self.shown] >= 0).all(axis=0))
        links: dict[int, list[int]] = defaultdict(list)
        for number, table in enumerate(model.tables):
            links[max(table.scope)].append(number)
        stages = [Stage(links[node], node) for node in range(self.shown, model.n)]
        sums, result = TableSums(model.tables, model.cardinalities, stages), codes.copy()
        whole = np.ascontiguousarray(codes[:, rows].clip(0), sums.dtype)
        sums.run(range(len(stages)), whole, np.random.default_rng(0))
        result[:, rows] = whole
        return result

    def blocks(self, given: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
        if not given and self.report.beta < math.inf:
            return pool_blocks(self.pools(count, rng))
        if not given:
            return ((codes, codes.shape[1]) for codes in draw_codes(self.conditionals, count, rng))
        blocks = self._under(given, self.report.beta).sample_blocks(count, int(rng.integers(2**63)))

        def counted() -> Counted:
            before = 0.0
            for rows in blocks:
                yield rows.T, blocks.effective - before
                before = blocks.effective

        return counted()

    def pools(self, count: int, rng: np.random.Generator) -> Iterator[Pool]:
        def draw(size: int, enough: int) -> Pool:
            pool = resampled(self._sampler, rng, size, enough)
            is_converged = self.report.converged and pool.log_z > DEAD / 2
            pool = corrected(pool, self.landscape, rng, is_converged=is_converged, tuning=TABLE_ANNEALING)
            if pool.log_z < DEAD / 2:
                pool.words.T[:] = possible_state(self.landscape.model, rng, Budget())
                self.landscape.sweep(pool.words, 1.0, SWEEPS, rng)
                return pool._replace(families=np.zeros(size, np.int64), effective=1)
            return pool

        return in_pools(draw, self.landscape.bits, count)

    def chances(self, codes: np.ndarray, nodes: Sequence[int]) -> list[np.ndarray]:
        counts, gaps = self.landscape.model.cardinalities, codes == GAP
        results = [np.full((codes.shape[1], counts[node]), np.nan) for node in nodes]
        is_open = (codes != IMPOSSIBLE).all(axis=0)
        # A weight for each value settles a row with one gap, and all such rows at once.
        is_single = is_open & (gaps.sum(axis=0) <= 1) & (self.report.beta < math.inf)
        for gap in np.unique(gaps[:, is_single].argmax(axis=0)).tolist():
            rows = np.flatnonzero(is_single & (gaps.argmax(axis=0) == gap))
            tried = np.array([np.where(gaps[:, rows], code, codes[:, rows]) for code in range(counts[gap])])
            depths = np.array([self.landscape.depths_at(each.astype(self.landscape.dtype)) for each in tried])
            shares = np.where(depths.max(axis=0) > DEAD, special.softmax(depths, axis=0), np.nan)
            for node, result in zip(nodes, results, strict=True):
                result[rows] = np.einsum("vr,vrc->rc", shares, tried[:, node, :, None] == np.arange(counts[node]))
        for rows, marginals in by_row(codes, is_open & ~is_single, self._marginals_given):
            for node, result in zip(nodes, results, strict=True):
                result[rows] = list(marginals[node].values())
        return results

    def _marginals_given(self, given: Mapping[int, int]) -> tuple[dict[int, dict[int, float]], bool]:
        model = self._under(given, self.report.beta)
        return model.marginals(), model.report.exact

    @property
    def _free(self) -> np.ndarray:
        # A whole row fixes the hidden variables, so their maximum is their sum.
        return np.flatnonzero(np.array(self.landscape.model.cardinalities)[: self.shown] > 1)

    def _best(self, nodes: Sequence[int], given: Mapping[int, int], *, sums: bool) -> tuple[np.ndarray, bool]:
        model = self._under(given, self.report.beta if sums else math.inf)
        if sums and not model.report.exact:
            return commonest(model.sample(JOINT_VOTES, 0)[:, nodes], may_mix=False), False
        state = model.likeliest({}, nodes) if sums else model.report.lowest_state
        return np.array([state[node] for node in nodes]), model.report.exact

    def _under(self, given: Mapping[int, int], beta: float) -> Any:
        """Its labels are the indices here, and its values the codes. At a finite β the tables are scaled already."""
        factors = self.landscape.model
        model = Model(Variables.of(range(factors.n), list(map(range, factors.cardinalities))), factors=factors)
        return self.model_of(point_of(model, given, 1.0 if beta < math.inf else beta, _OPTIONS, Budget()))
