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

_MOST_FEATURES, _TIE_ROWS = 400, 4096
"""What one network reads of the closest earlier columns, and the rows that tell closeness. They bound the time."""
_ROUNDS, _GAP_ROUNDS, _FILLINGS = 48, 8, 4
"""Of training at first, and after each time that the gaps are drawn anew. Judgements."""
_DISCOUNTS, _AMPLE_READS = (0, 1, 2, 4, 8), 150
"""A blind guess at a parent hides the tie that the other rows show. So at first, a row's log-weight falls by that tie
times the largest discount that leaves ample reads."""
_BEYOND_CHANCE = 4.5
"""Standard errors."""
_TRIES, _MOST_SWEEPS, _SWEEP_WORK = 8, 8, 1e6
"""Over the gaps in one filling, and the rows that conditionals score in all of those sweeps, which take two seconds."""
_VALID_ROWS, _ROWS_AT_ONCE = 4096, 512


def trial_with_numbers(task: FitTask, budget: Budget, select: Callable[[FitTask, Budget], Trial]) -> Trial:
    """`select` fits categories. Those that come before every number are left to it."""
    started, data = clock(), pooled(task.train, task.valid) if task.valid else task.train
    fit = _Fit(data, len(task.train.counts), task.order, task.options.seed)
    head = Trial("selected", "")
    if fit.leading:
        train, valid = (part and _only(part, fit.leading) for part in (task.train, task.valid))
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

    about = "; ".join(filter(None, [head.about, f"{len(fit.later):,} columns by small neural networks"]))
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
        few = Rows(np.arange(len(self._counts))[None], self._counts).some(min(_TIE_ROWS, data.reads), self._rng)[0]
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
        self._each(self._bounded, budget)

    def _each(self, step: Callable[[int, np.random.Generator, Budget], SmoothConditional], budget: Budget) -> None:
        def stepped(place: int) -> SmoothConditional:
            own = budget.part(min(1, 2 * budget.jobs / (len(self.later) - place)))
            conditional = step(self.later[place], streams[place], own)
            if step == self._first and own.expired():
                self.unfinished.add(conditional.node)
            return conditional

        streams = self._rng.spawn(len(self.later))
        self.conditionals |= zip(
            self.later, budget.map(stepped, range(len(self.later)), "fitting numbers"), strict=True
        )

    def _first(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        earlier = np.array([*self.leading, *self.later[: self.later.index(node)]], np.int64)
        closest = earlier[np.argsort(-self._ties[node, earlier], kind="stable")]
        is_read = np.cumsum([self._codings[each].features.shape[1] for each in closest]) <= _MOST_FEATURES
        parents = [] if budget.expired() else sorted(closest[is_read].tolist())
        known = self._counts * np.where(self._is_gap[node], 1e-9, 1)
        doubts = np.exp(-self._ties[node, parents] @ self._is_gap[parents])
        discount = max(each for each in _DISCOUNTS if not each or known @ doubts**each > _AMPLE_READS)
        weights = known * doubts**discount
        start = begun(node, parents, self._codings, Rows(self._codes, weights * self._is_training), rng)
        return self._trained(start, weights, _ROUNDS // (1 + self._is_gap.any()), rng, budget)

    def _next(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        return self._trained(self.conditionals[node], self._counts, _GAP_ROUNDS, rng, budget)

    def _trained(
        self, start: SmoothConditional, weights: np.ndarray, rounds: int, rng: np.random.Generator, budget: Budget
    ) -> SmoothConditional:
        """With no row to tell when to stop, the linear regression stands."""
        held = rng.permutation(np.flatnonzero(~self._is_training & ~self._is_gap[start.node]))[:_VALID_ROWS]
        rows, valid = Rows(self._codes, weights * self._is_training), Rows(self._codes[:, held], weights[held])
        conditional, done = trained(start, rows, valid, rounds if len(held) else 0, rng, budget)
        self._rounds[start.node] += done
        return conditional

    def _last(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        """No row is left to tell when to stop, so a short training is repeated, and a long one goes on a little."""
        start, rows, rounds = self.conditionals[node], Rows(self._codes, self._counts), self._rounds[node]
        if rounds > _GAP_ROUNDS:
            return trained(start, rows, None, rounds // 4, rng, budget)[0]
        if budget.expired():
            return start
        again, done = trained(
            begun(node, start.parents.tolist(), self._codings, rows, rng), rows, None, rounds, rng, budget
        )
        return again if done == rounds else start

    def _bounded(self, node: int, rng: np.random.Generator, budget: Budget) -> SmoothConditional:
        conditional, rows = self.conditionals[node], Rows(self._codes, self._counts * ~self._is_gap[node])
        categories = [parent for parent in conditional.parents.tolist() if not self._is_number[parent]]
        is_worth_it = categories and self._is_number[node] and rows.weights.any() and not budget.expired()
        return bounded(conditional, categories, rows, rng) if is_worth_it else conditional

    def _redraw(self, budget: Budget) -> None:
        """Each gap picks, by its children, among its value and some draws given its parents.

        Gibbs sampling would score each child for all of a number's many ranges.
        """
        gaps = {node: rows for node in self.conditionals if len(rows := np.flatnonzero(self._is_gap[node]))}
        children = {node: [each for each in self.conditionals.values() if node in each.parents] for node in gaps}
        work = sum(_TRIES * len(rows) * (1 + len(children[node])) for node, rows in gaps.items())
        for _ in range(int(np.clip(_SWEEP_WORK / (work + 1), 1, _MOST_SWEEPS))):
            for node, every in gaps.items():
                for rows in np.array_split(every, 1 + len(every) // _ROWS_AT_ONCE):
                    if budget.expired():
                        return
                    codes = np.tile(self._codes[:, rows], _TRIES)
                    draw_into(codes[:, len(rows) :], [self.conditionals[node]], [self._rng])
                    logs = sum(
                        (log_likelihoods(each, codes) for each in children[node]), self._rng.gumbel(size=codes.shape[1])
                    )
                    self._codes[node, rows] = codes[
                        node, logs.reshape(_TRIES, -1).argmax(axis=0) * len(rows) + np.arange(len(rows))
                    ]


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
