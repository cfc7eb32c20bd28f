"""Fits a table with numbers: its leading categories by selected terms, and the other columns by smooth conditionals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from orderopt.core.conditionals.categorical import draw_into, log_likelihoods
from orderopt.core.conditionals.smooth import SmoothConditional
from orderopt.core.data import Data, pooled
from orderopt.core.variables import GAP
from orderopt.fitting.learning.smooth import Coding, Rows, begun, trained
from orderopt.fitting.task import FitTask, Trial, unfinished_variables
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock

_MOST_FEATURES, _TIE_ROWS = 400, 4096
"""What one network reads of the closest earlier columns, and the rows that tell closeness. They bound the time."""
_ROUNDS, _GAP_ROUNDS, _FILLINGS = 48, 8, 4
"""Of training at first, and after each time that the gaps are drawn anew. Judgements."""
_GUESSED = 0.05
"""What a row counts for at first, for each parent that it lacks: a blind guess hides the ties that the rest show."""
_MOST_SWEEPS, _SWEEP_WORK = 20, 1e6
"""Over the gaps in one filling, and the rows that conditionals score in all of those sweeps, which take two seconds."""
_VALID_ROWS = 4096


def trial_with_numbers(task: FitTask, budget: Budget, select: Callable[[FitTask, Budget], Trial]) -> Trial:
    """`select` fits categories. Unless an order is given, they all come first."""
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
        self._ties = _ties(self._codings, Rows(self._codes, self._counts).some(_TIE_ROWS, self._rng))
        if order is None:
            order = np.lexsort([-self._ties.sum(axis=0), np.isin(np.arange(data.n), list(ranges))])
        first = int(np.isin(order, list(ranges)).argmax())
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
        for node in self.later:
            rows = np.flatnonzero(self._is_gap[node])
            self._codes[:, rows] = self._proposed(node, rows)
        for _ in range(fillings):
            self._redraw(budget.part(0.3))
            self._each(self._next, budget)

    def refit(self, budget: Budget) -> None:
        self._each(self._last, budget)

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
        guesses = (self._ties[node, parents] @ self._is_gap[parents]).clip(max=3)
        weights = self._counts * _GUESSED**guesses * np.where(self._is_gap[node], 1e-9, 1)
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

    def _proposed(self, node: int, rows: np.ndarray) -> np.ndarray:
        """Those rows, with the node drawn given its parents."""
        codes = self._codes[:, rows]
        draw_into(codes, [self.conditionals[node]], [self._rng])
        return codes

    def _redraw(self, budget: Budget) -> None:
        """Metropolis steps. Gibbs sampling would score each child once for each of a number's many ranges."""
        gaps = {node: rows for node in self.conditionals if len(rows := np.flatnonzero(self._is_gap[node]))}
        children = {node: [each for each in self.conditionals.values() if node in each.parents] for node in gaps}
        work = sum(len(rows) * (1 + 2 * len(children[node])) for node, rows in gaps.items())
        for _ in range(int(np.clip(_SWEEP_WORK / (work + 1), 2, _MOST_SWEEPS))):
            for node, rows in gaps.items():
                if budget.expired():
                    return
                old, new = self._codes[:, rows], self._proposed(node, rows)
                gains = sum(log_likelihoods(each, new) - log_likelihoods(each, old) for each in children[node])
                self._codes[node, rows] = np.where(gains > -self._rng.exponential(size=len(rows)), new[node], old[node])


def _ties(codings: Sequence[Coding], codes: np.ndarray) -> np.ndarray:
    """For each two variables, the largest correlation between a few features of one and of the other."""
    parts = [coding.summary[own] for coding, own in zip(codings, codes, strict=True)]
    starts, features = np.cumsum([0, *(part.shape[1] for part in parts[:-1])]), np.hstack(parts)
    features -= features.mean(axis=0)
    features /= np.linalg.norm(features, axis=0) + 1e-3
    return np.maximum.reduceat(np.maximum.reduceat(np.abs(features.T @ features), starts), starts, axis=1)
