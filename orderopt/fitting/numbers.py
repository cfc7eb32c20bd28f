"""Fits a table with numbers: its leading categories by selected terms, and the other columns by smooth conditionals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from orderopt.core.conditionals.categorical import draw_into, log_likelihoods
from orderopt.core.conditionals.smooth import SmoothConditional
from orderopt.core.data import Data, pooled
from orderopt.core.variables import GAP
from orderopt.fitting.learning.smooth import Coding, Rows, begun, bounded, trained
from orderopt.fitting.task import FitTask, Trial, unfinished_variables
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_FULL_FEATURES, _BRIEF_FEATURES, _MOST_CHILDREN = 208, 32, 12
"""What a network reads of the closest earlier columns and of the next, and who steers a gap. They bound the time."""
_ROUNDS, _GAP_ROUNDS, _FILLINGS = 48, 8, 4
"""Of training at first, and after each of the times that the gaps are drawn anew. Judgements."""
_DISCOUNTS, _AMPLE_READS = (0, 1, 2, 4, 8), 150
"""A blind guess at a parent hides the tie that the other rows show. So at first, a row's log-weight falls by that tie
times the largest discount that leaves ample reads."""
_BEYOND_CHANCE = 4.5
"""Standard errors."""
_TRIES, _MOST_SWEEPS, _SWEEP_WORK = 8, 8, 1e6
"""For one gap, and in one filling. The work is in rows that conditionals score, and takes some two seconds."""
_AMPLE_ROWS = 4096
"""To measure ties, to validate, and to score at once."""


def trial_with_numbers(task: FitTask, budget: Budget, select: Callable[[FitTask, Budget], Trial]) -> Trial:
    """`select` fits categories. Those that come before every number are left to it."""
    started, data = clock(), pooled(task.train, task.valid) if task.valid else task.train
    fit = _Fit(data, len(task.train.counts), task.order, task.options.seed)
    head = Trial("selected", "")
    if fit.leading:
        train, valid = _only(task.train, fit.leading), task.valid and _only(task.valid, fit.leading)
        head = select(replace(task, train=train, valid=valid), budget.part(0.4))
    fit.take_leading(head.conditionals)
    fit.train(budget.part(0.85))

    def finished(trial: Trial, head: Trial) -> Trial:
        shortfalls = (*head.shortfalls, *unfinished_variables(len(fit.unfinished), data.n))
        return replace(trial, conditionals=list(fit.conditionals.values()), shortfalls=shortfalls)

    def on_everything(trial: Trial, budget: Budget) -> Trial | None:
        final = head.refit(head, budget.part(0.4)) if head.refit else head
        if final is None:
            return None
        fit.take_leading(final.conditionals)
        fit.refit(budget)
        return finished(trial, final)

    about = "; ".join(filter(None, [head.about, f"small neural networks for {len(fit.later):,} of the columns"]))
    return finished(Trial("selected", about, clock() - started, reads=task.train.reads, refit=on_everything), head)


def _only(data: Data, nodes: Sequence[int]) -> Data:
    """The other variables keep their places, with a single value, which no regression reads."""
    is_kept = np.isin(np.arange(data.n), nodes)
    values = [own if kept else (0,) for own, kept in zip(data.variables.values, is_kept, strict=True)]
    variables = replace(data.variables, values=values).as_places()
    return replace(data, variables=variables, cells=data.cells * is_kept[:, None]).distinct()


class _Fit:
    """Stochastic EM: the gaps hold draws, which follow the model as it improves."""

    def __init__(self, data: Data, training_rows: int, order: np.ndarray | None, seed: int) -> None:
        self._rng, ranges = np.random.default_rng(seed), data.variables.ranges
        self._counts, self._is_gap, self._codes = data.in_reads().counts, data.codes == GAP, data.codes.copy()
        self._is_training = np.arange(len(self._counts)) < training_rows
        self._codings = []
        for node, (codes, gaps) in enumerate(zip(self._codes, self._is_gap, strict=True)):
            reads = np.bincount(codes[~gaps], self._counts[~gaps], data.variables.cardinalities[node])
            self._codings.append(Coding.of(reads, ranges.get(node)))
            codes[gaps] = self._rng.choice(len(reads), gaps.sum(), p=(reads + 1e-9) / (reads + 1e-9).sum())
        few = Rows(np.arange(len(self._counts))[None], self._counts).some(min(_AMPLE_ROWS, data.reads), self._rng)[0]
        summaries = [coding.summary[codes[few]] for coding, codes in zip(self._codings, self._codes, strict=True)]
        self._ties = _ties(summaries, self._is_gap[:, few])
        self._is_number = is_number = np.isin(np.arange(data.n), list(ranges))
        order = _usual_order(summaries, self._is_gap[:, few], is_number, self._ties) if order is None else order
        first = int(is_number[order].argmax())
        self.leading, self.later = order[:first].tolist(), order[first:].tolist()
        self.conditionals: dict[int, Any] = {}
        """In sampling order."""
        self.unfinished: set[int] = set()
        self._rounds = dict.fromkeys(self.later, 0)

    def take_leading(self, conditionals: Sequence[Any]) -> None:
        later = {node: each for node, each in self.conditionals.items() if node in self._rounds}
        self.conditionals = {each.node: each for each in conditionals if each.node not in self._rounds} | later

    def train(self, budget: Budget) -> None:
        fillings = _FILLINGS * bool(self._is_gap.any())
        self._redraw(budget.part(0.1))
        self._each(self._first, budget.part(0.6 if fillings else 1))
        for _ in range(fillings):
            self._redraw(budget.part(0.3))
            self._each(self._next, budget)

    def refit(self, budget: Budget) -> None:
        self._each(self._last, budget)

    def _each(self, step: Callable[[int, np.random.Generator, Budget], SmoothConditional], budget: Budget) -> None:
        def stepped(place: int) -> SmoothConditional:
            share = min(1, 2 * budget.jobs / (len(streams) - place))
            return step(self.later[place], streams[place], budget.part(share))

        streams = self._rng.spawn(len(self.later))
        self.conditionals |= {each.node: each for each in budget.map(stepped, range(len(streams)), "fitting numbers")}

    def _first(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        earlier = [] if budget.expired() else [*self.leading, *self.later[: self.later.index(node)]]
        features, full, brief = {}, _FULL_FEATURES, _BRIEF_FEATURES
        for parent in sorted(earlier, key=lambda parent: -self._ties[node, parent]):
            coding = self._codings[parent]
            if coding.features.shape[1] <= full:
                features[parent], full = coding.features, full - coding.features.shape[1]
            elif coding.summary.shape[1] <= brief:
                features[parent], brief = coding.summary, brief - coding.summary.shape[1]
        known, parents = self._counts * np.where(self._is_gap[node], 1e-9, 1), list(features)
        doubts = np.exp(-self._ties[node, parents] @ self._is_gap[parents])
        discount = max(each for each in _DISCOUNTS if not each or known @ doubts**each > _AMPLE_READS)
        weights = known * doubts**discount
        start = begun(node, self._codings[node], features, Rows(self._codes, weights * self._is_training), rng)
        return self._trained(start, weights, _ROUNDS // (1 + self._is_gap.any()), rng, budget)

    def _next(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        return self._trained(self.conditionals[node], self._counts, _GAP_ROUNDS, rng, budget)

    def _trained(
        self, start: SmoothConditional, weights: np.ndarray, rounds: int, rng: np.random.Generator, budget: Budget
    ) -> SmoothConditional:
        """With no row to tell when to stop, the linear regression stands."""
        held = rng.permutation(np.flatnonzero(~self._is_training & ~self._is_gap[start.node]))[:_AMPLE_ROWS]
        rows, valid = Rows(self._codes, weights * self._is_training), Rows(self._codes[:, held], weights[held])
        conditional, done = trained(start, rows, valid, rounds if len(held) else 0, rng, budget)
        self._rounds[start.node] += done
        if budget.expired():
            self.unfinished.add(start.node)
        return conditional

    def _last(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        """No row is left to tell when to stop, so a short training is repeated, and a long one goes on a little."""
        conditional, rows, rounds = self.conditionals[node], Rows(self._codes, self._counts), self._rounds[node]
        features = dict(zip(conditional.parents.tolist(), conditional.features, strict=True))
        if rounds > _GAP_ROUNDS:
            conditional = trained(conditional, rows, None, rounds // 4, rng, budget)[0]
        elif not budget.expired():
            start = begun(node, self._codings[node], features, rows, rng)
            again, done = trained(start, rows, None, rounds, rng, budget)
            conditional = again if done == rounds else conditional
        if budget.expired() or not self._is_number[node]:
            return conditional
        whole = [parent for parent, table in features.items() if table is self._codings[parent].features]
        categories = [parent for parent in whole if not self._is_number[parent]]
        return bounded(conditional, categories, Rows(self._codes, self._counts * ~self._is_gap[node]), rng)

    def _redraw(self, budget: Budget) -> None:
        gaps = {node: rows for node in self.conditionals if len(rows := np.flatnonzero(self._is_gap[node]))}
        children = {node: [each for each in self.conditionals.values() if node in each.parents] for node in gaps}
        for node, own in children.items():
            own[:] = sorted(own, key=lambda child: -self._ties[node, child.node])[:_MOST_CHILDREN]
        work = sum(_TRIES * len(rows) * (1 + len(children[node])) for node, rows in gaps.items())
        for _ in range(int(np.clip(_SWEEP_WORK / (work + 1), 1, _MOST_SWEEPS))):
            for node, every in gaps.items():
                for rows in np.array_split(every, 1 + _TRIES * len(every) // _AMPLE_ROWS):
                    if budget.expired():
                        return
                    self._codes[node, rows] = self._picked(node, rows, children[node])

    def _picked(self, node: int, rows: np.ndarray, children: Sequence[Any]) -> np.ndarray:
        """The children pick among a gap's code and a few draws. Gibbs sampling would score all of its many ranges."""
        codes = np.tile(self._codes[:, rows], _TRIES)
        draw_into(codes[:, len(rows) :], [self.conditionals[node]], [self._rng])
        logs = sum((log_likelihoods(child, codes) for child in children), self._rng.gumbel(size=len(codes[node])))
        return np.choose(logs.reshape(_TRIES, -1).argmax(axis=0), codes[node].reshape(_TRIES, -1))


def _ties(summaries: Sequence[np.ndarray], is_gap: np.ndarray) -> np.ndarray:
    """For each two variables, the largest correlation of their (rows, features), in the rows that have both."""
    widths, features = [each.shape[1] for each in summaries], np.hstack(summaries)
    starts, is_known = np.cumsum(widths) - widths, (~is_gap).repeat(widths, axis=0).T.astype(np.float32)
    features = (features - (features * is_known).sum(axis=0) / is_known.sum(axis=0).clip(1)) * is_known
    norms = np.sqrt((features**2).T @ is_known + 1)
    correlations = np.abs(features.T @ features) / norms / norms.T
    return np.maximum.reduceat(np.maximum.reduceat(correlations, starts), starts, axis=1)


def _usual_order(
    summaries: list[np.ndarray], is_gap: np.ndarray, is_number: np.ndarray, ties: np.ndarray
) -> np.ndarray:
    """Categories, and then numbers: hubs first, and those with many gaps last.

    Leading categories are fitted without the numbers. So one comes last if only a number tells where its gaps are.
    """
    shares, count = is_gap.mean(axis=1), is_gap.shape[1]
    known = np.hstack([np.ones((count, 1)), *compress(summaries, ~is_number & (shares == 0))])
    scores = np.hstack(list(compress(summaries, is_number)))
    scores = scores - known @ np.linalg.lstsq(known, scores)[0]
    shifts = np.abs(is_gap @ scores / (scores.std(axis=0) + 1e-3)).max(axis=1)
    is_late = ~is_number & (shifts > _BEYOND_CHANCE * np.sqrt(count * shares * (1 - shares)) + 1)
    return np.lexsort([-ties.sum(axis=0), is_number * shares.round(1), is_number, is_late])
