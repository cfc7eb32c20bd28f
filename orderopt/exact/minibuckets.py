"""Weighted mini-buckets (Liu and Ihler, 2011): a proved upper bound on log Z, and conditionals, at any width.

A bag that would pass a cap is split. Each part sums its variable out by a p-norm, and by Hölder's inequality the
product of the parts' messages is never below the true message. That holds for any weights 1/p that add up to 1, and
any shifts of the parts that add up to 0. So both are tuned, and every pass gives a bound.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from orderopt.core.conditionals import TableProduct
from orderopt.core.factors import FactorModel, Table
from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.exact.plan import Multiplicand, Plan, PlanStep, turned_tables
from orderopt.exact.sweeps import chunk_products, take_tops
from orderopt.support.budget import Budget, Checkpoint, OutOfTimeError
from orderopt.support.compiling import clock

SECONDS_PER_ENTRY = 3e-8
"""For one pass down and up. A rough figure."""
_LEAST_GAIN = 0.01
"""Nats. A pass that gains less is the last. Not tuned."""
_LEAST_LOG_BELIEF = -30.0
_WEIGHT_STEP = 3.0
_LEAST_WEIGHT = 0.01
"""Chosen on generated models."""


class Relaxed(NamedTuple):
    log_z_upper: float
    """−inf proves that no state is possible."""
    conditionals: list[TableProduct]
    """In sampling order."""
    senders: np.ndarray
    """For each message of each conditional, the place in the order of the variable whose split bag left it.

    A place counts back from the end, so it is negative. A bag that was whole has 0.
    """
    log_scale: float
    """The sum of the constants that whole bags left."""


def mini_buckets(
    model: FactorModel,
    order: np.ndarray,
    beta: float,
    budget: Budget,
    *,
    entries: float,
    megabytes: float,
    passes: int,
    max_terms: int | None = None,
) -> Relaxed:
    """Along a sampling order, with about the largest cap at which all the bags have `entries` and fit the memory.

    No message has over `max_terms` entries, unless one table alone leaves it. The best of the passes is kept.
    They end by the deadline. `OutOfTimeError` only if the checkpoint raises within the first.
    """
    tables = [table.scaled(beta) for table in turned_tables(model, order)]
    most = max(2.0, min(entries, megabytes * 2**17))
    low, high = math.log2(most / (2 * model.n)), math.log2(most)
    plan, plan_at = None, partial(_SplitPlan, model.cardinalities, tables, order, budget.checkpoint, max_terms)
    while high - low > 0.75:
        middle = (low + high) / 2
        trial = plan_at(cap=2**middle)
        fits = trial.entries <= entries and trial.bytes_held <= megabytes * 2**20
        plan, low, high = (trial, middle, high) if fits else (plan, low, middle)
        if fits and (not trial.shared or budget.expired()):
            break
    tuner = _Tuner(plan or plan_at(cap=2**low))
    started = clock()
    tuner.sweep_up(budget.checkpoint)
    relaxed, seconds = tuner.relaxed(), clock() - started
    with suppress(OutOfTimeError):
        for _ in range(passes - 1):
            if not tuner.plan.shared or tuner.bound == -math.inf or budget.seconds_left() < seconds:
                break
            started, before = clock(), tuner.bound
            tuner.sweep_down(budget.checkpoint)
            tuner.sweep_up(budget.checkpoint)
            seconds = clock() - started
            if tuner.bound < relaxed.log_z_upper:
                relaxed = tuner.relaxed()
            if tuner.bound > before:
                tuner.pace /= 2
            if abs(before - tuner.bound) < _LEAST_GAIN:
                break
    return relaxed


class _SplitPlan(Plan):
    """A variable has several steps where one would pass the cap. A table that is larger still has one to itself."""

    def __init__(
        self,
        cardinalities: Sequence[int],
        tables: list[Table],
        order: np.ndarray,
        checkpoint: Checkpoint,
        max_terms: int | None,
        cap: float,
    ) -> None:
        self._cap, self._max_terms = cap, max_terms or math.inf
        self.buckets: list[list[PlanStep]] = []
        """The steps of each variable, and each step that has none, with children first."""
        self.shared: dict[PlanStep, tuple[int, ...]] = {}
        """For each part of a split bag, the variables that all its parts have."""
        super().__init__(cardinalities, tables, order, checkpoint)

    def _step(self, variable: int | None, items: Sequence[Multiplicand | PlanStep]) -> PlanStep:
        step = super()._step(variable, items)
        if variable is None:
            self.buckets.append([step])
        return step

    def _steps_of(self, variable: int, items: Sequence[Multiplicand | PlanStep]) -> list[PlanStep]:
        parts: list[tuple[set[int], list[Multiplicand | PlanStep]]] = []
        cap = min(self._cap, self._max_terms * self.cardinalities[variable])
        for item in sorted(items, key=lambda item: len(item.scope), reverse=True):
            for scope, members in sorted(parts, key=lambda part: -len(part[0].intersection(item.scope))):
                if scope.issuperset(item.scope) or self._entries_over(scope.union(item.scope)) <= cap:
                    scope.update(item.scope)
                    members.append(item)
                    break
            else:
                parts.append((set(item.scope), [item]))
        steps = [self._step(variable, members) for _, members in parts] or [self._step(variable, [])]
        self.buckets.append(steps)
        if len(steps) > 1:
            common = (variable, *(each for each in steps[0].scope if all(each in scope for scope, _ in parts)))
            self.shared |= dict.fromkeys(steps, common)
        return steps

    @property
    def bytes_held(self) -> int:
        """For the messages of the last pass and of this one, what is handed down, and the shifts."""
        messages = sum(step.bag.patterns for step in self.steps)
        return 8 * (3 * messages + sum(map(self._entries_over, self.shared.values())))


class _Tuner:
    def __init__(self, plan: _SplitPlan) -> None:
        self.plan = plan
        self.bound = math.inf
        self.pace = 1.0
        """The share of each step that is taken. Whole steps overshoot where many bags are split many ways."""
        self._weights = {step: 1 / len(steps) for steps in plan.buckets for step in steps}
        self._messages: dict[PlanStep, np.ndarray] = {}
        self._outside: dict[PlanStep, np.ndarray] = {}
        """What the rest of the relaxed model says of a part's parents."""
        self._moving: set[PlanStep] = set()
        """The steps whose messages depend on the tuning."""
        self._shifts = {}
        for step in plan.steps:
            if scope := plan.shared.get(step):
                self._shifts[step] = np.zeros(plan._entries_over(scope))
                step.tables.append(Table(scope, self._shifts[step]))
            if scope or not self._moving.isdisjoint(step.children):
                self._moving.add(step)

    def sweep_up(self, checkpoint: Checkpoint) -> None:
        for steps in self.plan.buckets:
            if steps[0] in self._messages and steps[0] not in self._moving:
                continue
            if len(steps) > 1:
                beliefs = [self._log_belief(step, checkpoint) for step in steps]
                agreed = sum(self._weights[step] * belief for step, belief in zip(steps, beliefs, strict=True))
                for step, belief in zip(steps, beliefs, strict=True):
                    self._shifts[step] += self.pace * self._weights[step] * (agreed - belief)
            for step in steps:
                message, weight = np.empty(step.bag.patterns), self._weights[step]
                for chunk, logits in chunk_products(step, 1.0, self._messages, checkpoint):
                    tops = message[step.bag.columns(chunk)]
                    take_tops(np.divide(logits, weight, out=logits), tops)
                    tops += np.log(np.exp(logits, out=logits).sum(axis=0))
                self._messages[step] = np.multiply(message, weight, out=message)
        self.bound = float(self._messages[self.plan.root][0])

    def _log_belief(self, step: PlanStep, checkpoint: Checkpoint) -> np.ndarray:
        """A part's marginal of the shared variables. The bound is least where all the parts agree on it."""
        window, belief = step.bag.window(self.plan.shared[step]), np.zeros(len(self._shifts[step]))
        top = -1e300
        for chunk, logits in chunk_products(step, 1.0, self._messages, checkpoint):
            if step in self._outside:
                logits += self._outside[step][step.bag.columns(chunk)]
            logits /= self._weights[step]
            before, top = top, max(top, logits.max())
            belief *= math.exp(before - top)
            window.collect(np.exp(np.maximum(logits - top, -DOUBLE_CLIP)), chunk, belief)
        return np.log(np.maximum(belief / belief.sum(), math.exp(_LEAST_LOG_BELIEF)))

    def sweep_down(self, checkpoint: Checkpoint) -> None:
        """It also moves weight to the parts with the least entropy, which is the slope of the bound."""
        handed_down = {self.plan.root: np.ones(1)}
        for steps in reversed(self.plan.buckets):
            if steps[0] not in self._moving:
                continue
            entropies = np.zeros(len(steps))
            for place, step in enumerate(steps):
                bag, weight, of_parents = step.bag, self._weights[step], handed_down.pop(step)
                children = [child for child in step.children if child in self._moving]
                handed_down.update((child, np.zeros(child.bag.patterns)) for child in children)
                windows = [(bag.window(child.scope), handed_down[child]) for child in children]
                for chunk, logits in chunk_products(step, 1.0, self._messages, checkpoint):
                    take_tops(np.divide(logits, weight, out=logits), np.empty(bag.shape[1]))
                    joint, chances = np.exp(logits), of_parents[bag.columns(chunk)]
                    sums = joint.sum(axis=0)
                    joint *= chances / sums
                    for window, table in windows:
                        window.collect(joint, chunk, table)
                    if len(steps) > 1:
                        entropies[place] += chances @ np.log(sums) - np.vdot(joint, logits)
                if len(steps) > 1:
                    message = self._messages[step]
                    self._outside[step] = weight * np.log(of_parents + 1e-300) - np.where(message > -np.inf, message, 0)
            weights = np.array([self._weights[step] for step in steps])
            growth = np.exp(self.pace * _WEIGHT_STEP * weights * (weights @ entropies - entropies))
            weights = np.maximum(weights * growth, _LEAST_WEIGHT)
            self._weights.update(zip(steps, (weights / weights.sum()).tolist(), strict=True))

    def relaxed(self) -> Relaxed:
        """The shifts of a bag's parts cancel in its conditional."""
        plan, conditionals, senders = self.plan, [], []
        steps_of = {steps[0].bag.variable: steps for steps in plan.buckets}
        places = {node: place for place, node in enumerate(plan.order.tolist(), -len(plan.order))}
        for node in places:
            own, messages, steps = [], [], steps_of.get(node, [])
            for step in steps:
                for item in step.unmerged():
                    if isinstance(item, PlanStep):
                        messages.append(Table(item.scope, self._messages[item].reshape(item.bag.lengths)))
                        senders.append(places[item.bag.variable] if item in plan.shared else 0)
                    elif (table := item.scaled(1)).log_weights is not self._shifts.get(step):
                        own.append(table)
            parents = np.array(sorted({parent for step in steps for parent in step.scope}), np.int64)
            conditionals.append(TableProduct(node, parents, plan.cardinalities[node], own, messages))
        of_parts = sum(self._messages[step][0] for step in plan.root.children if step in plan.shared)
        log_scale = self.bound - of_parts if self.bound > -math.inf else -math.inf
        return Relaxed(self.bound, conditionals, np.array(senders, np.int64), float(log_scale))
