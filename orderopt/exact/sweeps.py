"""Sweeps over the steps of a plan: up for log Z, down for the marginals, and up for the heaviest state.

All tables hold logarithms, so no β overflows. Each sweep calls its checkpoint before every chunk.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import TableConditional, TableProduct
from orderopt.core.factors import Table
from orderopt.core.softplus import DOUBLE_CLIP
from orderopt.exact.plan import Plan, PlanStep
from orderopt.exact.tallies import SPINS, Chunk, Tally
from orderopt.support.budget import Checkpoint
from orderopt.support.compiling import kernel

_LOWEST = float(np.finfo(np.float64).min)
_FEW_ENTRIES = 256
"""Derived: `logaddexp` takes some 25 ns a pair, and the vectorised form some 4 µs for its calls alone."""
_SECONDS_PER_ENTRY = 2.5e-8
_SECONDS_PER_STEP = 1.5e-4
"""For all the sweeps together. Rough figures, from the models of docs/results.md."""
_FREEZING_EXPONENT = 1e12
"""β times the strength. Derived: rounding moves ties' odds by 10⁻⁴, and 10⁻¹¹ of the strength parts two states."""


def freezing_beta(strength: float) -> float:
    """It stands for β = inf, where the lowest states share all the weight evenly."""
    return _FREEZING_EXPONENT / (strength or 1.0)


def seconds_needed(entries: float, steps: float) -> float:
    return _SECONDS_PER_ENTRY * entries + _SECONDS_PER_STEP * steps


class Marginals(NamedTuple):
    probabilities: list[np.ndarray]
    """For each variable, by code."""
    mean_log_weight: float
    """At β = 1, which is minus the mean energy."""


@dataclass(frozen=True, eq=False)
class Summed:
    plan: Plan
    beta: float
    log_z: float
    """−inf if no state is possible."""
    totals: list[np.ndarray]
    """What each tally gave for the whole model."""
    messages: dict[PlanStep, np.ndarray]
    fields: Mapping[PlanStep, np.ndarray]
    """A packed plan keeps these in place of its messages: h of each spin, for each pattern of its parents."""

    def conditionals(self) -> list[Any]:
        """In sampling order: `TableConditional`s from a packed plan, and otherwise `TableProduct`s.

        They share the memory of the messages or the fields, so the plan must not be thinned.
        """
        steps = {step.bag.variable: step for step in self.plan.steps}
        return [
            self.conditional(node, steps[node]) if node in steps else TableProduct.certain(node)
            for node in self.plan.order.tolist()
        ]

    def conditional(self, node: int, step: PlanStep) -> Any:
        parents = np.array(step.scope[::-1], np.int64)
        if self.plan.is_packed:
            return TableConditional(node, parents, self.fields[step])
        own, messages = [], []
        for item in step.unmerged():
            if isinstance(item, PlanStep):
                messages.append(Table(item.scope, self.messages[item].reshape(item.bag.lengths)))
            else:
                own.append(item.scaled(self.beta))
        return TableProduct(node, parents, step.bag.shape[0], own, messages)

    def steps_down(self, checkpoint: Checkpoint) -> Iterator[PlanStep]:
        """Parents first. In its turn, a step has the messages that it reads. A thinned plan uses them up."""
        for stretch in reversed(self.plan.stretches):
            for step in filter(self.plan.dropped.__contains__, stretch):
                self.messages[step] = np.empty(step.bag.patterns)
                for chunk, log_weights in chunk_products(step, self.beta, self.messages, checkpoint):
                    take_tops(log_weights, self.messages[step][step.bag.columns(chunk)])
                    self.messages[step][step.bag.columns(chunk)] += np.log(np.exp(log_weights).sum(axis=0))
            for step in reversed(stretch):
                yield step
                for child in step.children if self.plan.dropped else ():
                    del self.messages[child]

    def _logits(self, step: PlanStep, checkpoint: Checkpoint) -> Iterator[tuple[int, np.ndarray]]:
        """Each chunk's number and log-weights, up to a constant in each column."""
        if not self.plan.is_packed:
            yield from chunk_products(step, self.beta, self.messages, checkpoint)
            return
        for chunk in step.bag.chunks:
            checkpoint()
            is_spin = step in self.fields
            yield chunk, SPINS * self.fields[step][step.bag.columns(chunk)] if is_spin else np.zeros(step.bag.shape)

    def marginals(self, checkpoint: Checkpoint) -> Marginals:
        """Each step hands its children the joint table of their parents."""
        probabilities = [np.ones(1)] * len(self.plan.cardinalities)
        mean_log_weight = 0.0
        handed_down = {self.plan.root: np.ones(1)}
        for step in self.steps_down(checkpoint):
            bag = step.bag
            of_parents = handed_down.pop(step)
            handed_down.update((child, np.zeros(child.bag.patterns)) for child in step.children)
            children = [(bag.window(child.scope), handed_down[child]) for child in step.children]
            unscaled_tables = (table.scaled(1) for table in step.tables)
            own = [
                (bag.window(scope), np.where(each > -np.inf, each, 0.0).reshape(1, -1))
                for scope, each in unscaled_tables
            ]
            marginal = np.zeros(bag.shape[0])
            for chunk, log_weights in self._logits(step, checkpoint):
                take_tops(log_weights, np.empty(bag.shape[1]))
                joint = np.exp(log_weights)
                joint *= of_parents[bag.columns(chunk)] / joint.sum(axis=0)
                joint *= log_weights > -DOUBLE_CLIP
                marginal += joint.sum(axis=1)
                for window, table in children:
                    window.collect(joint, chunk, table)
                if own:
                    unscaled = np.zeros(bag.shape)
                    for window, finite_part in own:
                        window.spread(finite_part, chunk, unscaled)
                    mean_log_weight += float(np.einsum("ij,ij", joint, unscaled))
            if bag.variable is not None:
                probabilities[bag.variable] = marginal / marginal.sum()
        return Marginals(probabilities, mean_log_weight)


def sum_up(plan: Plan, beta: float, checkpoint: Checkpoint, tallies: Sequence[Tally] = ()) -> Summed:
    messages: dict[PlanStep, np.ndarray] = {}
    fields: dict[PlanStep, np.ndarray] = {}
    handed_up: dict[PlanStep, list[np.ndarray]] = {}
    for step in plan.steps:
        bag = step.bag
        message = np.empty(bag.patterns)
        if plan.is_packed and bag.variable is not None:
            fields[step] = np.empty(bag.patterns)
        children = [(bag.window(child.scope), handed_up.pop(child)) for child in step.children] if tallies else []
        figures: list[np.ndarray] = []
        for number, log_weights in chunk_products(step, beta, messages, checkpoint):
            columns = bag.columns(number)
            if step in fields:
                fields[step][columns] = (log_weights[0] - log_weights[1]) / 2
            if not tallies and log_weights.size <= _FEW_ENTRIES:
                np.logaddexp.reduce(log_weights, out=message[columns])
                continue
            take_tops(log_weights, message[columns])
            weights = np.exp(log_weights)
            sums = weights.sum(axis=0)
            log_sums = np.log(sums)
            message[columns] += log_sums
            if not tallies:
                continue
            weights /= sums
            chunk = Chunk(bag, number, weights, surprises=np.subtract(log_sums, log_weights, out=log_weights))
            for place, tally in enumerate(tallies):
                part = tally(chunk, [(window, tallied[place]) for window, tallied in children])
                if not number:
                    figures.append(np.empty((len(part), bag.patterns)))
                figures[place][:, columns] = part
        messages[step] = message
        if tallies:
            handed_up[step] = figures
        for child in step.children:
            if plan.is_packed or child in plan.dropped:
                del messages[child]
    totals = [total[:, 0] for total in handed_up.get(plan.root, [])]
    return Summed(plan, beta, float(messages[plan.root][0]), totals, messages, fields)


def heaviest_state(plan: Plan, checkpoint: Checkpoint) -> np.ndarray:
    """The code of each variable, in a state than which none has a greater weight."""
    messages: dict[PlanStep, np.ndarray] = {}
    choices = {}
    for step in plan.steps:
        bag = step.bag
        message = np.empty(bag.patterns)
        choices[step] = np.empty(bag.patterns, np.min_scalar_type(bag.shape[0]))
        best = np.empty(bag.shape[1], np.int64)
        for chunk, log_weights in chunk_products(step, 1.0, messages, checkpoint):
            _find_best(log_weights, message[bag.columns(chunk)], best)
            choices[step][bag.columns(chunk)] = best
        for child in step.children:
            del messages[child]
        messages[step] = message
    codes = np.zeros(len(plan.cardinalities), np.int64)
    for step in reversed(plan.steps):
        if step.bag.variable is not None:
            codes[step.bag.variable] = choices[step].reshape(step.bag.lengths)[tuple(codes[list(step.scope)])]
    return codes


def chunk_products(
    step: PlanStep, beta: float, messages: Mapping[PlanStep, np.ndarray], checkpoint: Checkpoint
) -> Iterator[tuple[int, np.ndarray]]:
    """Each chunk's number and log-weights."""
    tables = [table.scaled(beta) for table in step.tables]
    addends = [(step.bag.window(scope), log_weights.reshape(1, -1)) for scope, log_weights in tables]
    addends += [(step.bag.window(child.scope), messages[child][None]) for child in step.children]
    for chunk in step.bag.chunks:
        checkpoint()
        total = np.zeros(step.bag.shape)
        for window, addend in addends:
            window.spread(addend, chunk, total)
        yield chunk, total


@kernel
def take_tops(log_weights: np.ndarray, tops: np.ndarray) -> None:
    """Take each column's top off it, and raise what is then below −`DOUBLE_CLIP` to that, which keeps it finite.

    An impossible column is left flat. Its top is −inf, so its message is too.
    """
    for at in range(len(tops)):
        tops[at] = log_weights[0, at]
    for value in range(1, len(log_weights)):
        for at in range(len(tops)):
            tops[at] = max(tops[at], log_weights[value, at])
    for value in range(len(log_weights)):
        for at in range(len(tops)):
            log_weights[value, at] = max(log_weights[value, at] - max(tops[at], _LOWEST), -DOUBLE_CLIP)


@kernel
def _find_best(log_weights: np.ndarray, tops: np.ndarray, best: np.ndarray) -> None:
    for at in range(len(tops)):
        tops[at] = log_weights[0, at]
        best[at] = 0
    for value in range(1, len(log_weights)):
        for at in range(len(tops)):
            best[at] = value if log_weights[value, at] > tops[at] else best[at]
            tops[at] = max(tops[at], log_weights[value, at])
