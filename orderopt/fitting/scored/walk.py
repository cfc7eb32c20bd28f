"""Annealing over rotations, on the sum of the conditionals' losses.

The kernel runs on the losses that it knows, and returns to Python for each one that it lacks.
"""

import math
from typing import NamedTuple

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.criterion import Width
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.fitting.scored.loss import BagFit, HeldOutLoss
from orderopt.fitting.scored.near import Window, new_window, see
from orderopt.solvers.prepare.prefix import Prefix
from orderopt.solvers.trees import rotation
from orderopt.solvers.trees.rotation import apply_rotation, propose_set, random_child
from orderopt.solvers.trees.set_index import COUNT, SetIndex, new_index, number_of
from orderopt.support import bits
from orderopt.support.budget import Budget
from orderopt.support.compiling import helper, kernel

# The constants of the walk were chosen on lattices other than those of `python -m evaluation.fit_objective`, which
# measures the outcome. No figure is on record for any one of them alone.
_KEPT_FITS, _KEPT_BYTES = 200_000, 2**27
"""Past either, all fits are forgotten."""
_BYTES_PER_FIT = 500
"""Python's objects around a fit's arrays."""
_STAGES = 40
"""Temperatures in a run."""
_SCALE_SAMPLE = 100
"""Rotations whose median change is the unit of temperature."""
_FROZEN = 1e-9
"""A temperature, or a gain, that is only rounding."""
_MOMENTUM = 0.9
"""The chance that an accepted rotation is followed by one that carries the same node further."""
_SURPLUS_PENALTY = 5.0
"""In temperatures, for each widest parent set too many. The way between two triangulations may lead over them."""
_PROPOSALS_PER_CALL = 50_000
"""Derived: the kernel returns to look at the clock about every 10 ms."""
# What the work is charged, in steps. These are rough, and only share out a budget that is given in steps.
_STEPS_PER_PROPOSAL, _STEPS_PER_RETURN = 3, 200
_STEPS_PER_TREE, _STEPS_PER_NODE = 2000, 20

# The entries of `_Walk.state`: the node to rotate next, or −1; whether momentum carries it down; how many parent sets
# are widest; and for a rotation that waits for a fit, the numbers of its two conditionals.
_NODE, _SINKING, _WIDEST, _RAISED, _LOWERED = range(5)
# The entries of `_Walk.totals`.
_CURRENT, _BEST = range(2)


class Scored(NamedTuple):
    loss: float
    tree: EliminationTree


class _Walk(NamedTuple):
    losses: np.ndarray
    """By a conditional's number. NaN means not fitted yet."""
    held: np.ndarray
    """The number of each node's conditional in the current tree."""
    fixed: np.ndarray
    """The nodes that nothing may be rotated above: the prefix, and the root above all."""
    keys: np.ndarray
    """A row for each node: the words of the parents that its conditional was last scored on, and then the node."""
    state: np.ndarray
    totals: np.ndarray
    """The loss of the current tree, and of the best."""
    best_up: np.ndarray
    """Each node's tree parent in the best tree."""
    random: np.ndarray


class LossAnnealer:
    """Anneals orders that keep the prefix in front and (d, K) within `ceiling`. It remembers its fits between runs."""

    def __init__(
        self, loss: HeldOutLoss, graph: Graph, prefix: Prefix, ceiling: Width, rng: np.random.Generator
    ) -> None:
        self._loss, self._prefix, self._ceiling = loss, prefix, ceiling
        self._window, n = new_window(graph, loss.window), graph.n
        self.fit_count = 0
        fixed = np.zeros(n + 1, bool)
        fixed[[*prefix.first, n]] = True
        self._walk = _Walk(
            losses=np.empty(_KEPT_FITS + 2 * n),
            held=np.zeros(n, np.int64),
            fixed=fixed,
            keys=bits.empty_sets(n, n + 64),
            state=np.zeros(5, np.int64),
            totals=np.zeros(2),
            best_up=np.zeros(n, np.int64),
            random=bits.random_state(rng),
        )
        self._forget()

    def score(self, start: EliminationTree, budget: Budget) -> float:
        """The loss of `start`, or infinity if the time ran out. It becomes the current tree."""
        if self._is_full():
            self._forget()
        walk, self._tree = self._walk, rotation.rotating_tree(start)
        _number_all(self._tree, self._index, self._window, walk)
        budget.charge(_STEPS_PER_TREE + _STEPS_PER_NODE * start.graph.n)
        if missing := np.flatnonzero(np.isnan(walk.losses[walk.held])).tolist():
            for node, fit in zip(missing, self._loss.of_tree(start, [*map(self._bag, missing)], budget), strict=True):
                self._keep(walk.held[node], fit)
                if budget.expired():
                    return math.inf
        return float(walk.losses[walk.held].sum())

    def typical_change(self, start: EliminationTree, budget: Budget) -> float:
        """The median change in loss over the new rotations of a short descent. It is the unit of temperature."""
        walk = self._walk
        changes: list[float] = []
        self._begin(start, budget)
        while len(changes) < _SCALE_SAMPLE and not budget.exhausted() and self._advance(_FROZEN, budget):
            node = walk.state[_NODE]
            old = walk.losses[walk.held[[node, self._tree.up[node]]]].sum()
            changes.append(abs(self._fit_rotation(budget) - old))
        return max(float(np.median(changes or [0])), _FROZEN)

    def anneal(self, start: EliminationTree, hot: float, cold: float, budget: Budget) -> Scored:
        """Cool over the whole budget, and return the best tree met. The temperatures are in nats."""
        self._begin(start, budget)
        for stage, temperature in enumerate(np.geomspace(hot, cold, _STAGES).tolist()):
            part = budget.part(1 / (_STAGES - stage))
            while not part.exhausted():
                if self._advance(temperature, part):
                    self._fit_rotation(part)
            budget.report("")
        order = self._prefix.constrain(rotation.order_of(self._walk.best_up))
        return Scored(float(self._walk.totals[_BEST]), eliminate(start.graph, order))

    def _begin(self, start: EliminationTree, budget: Budget) -> None:
        walk = self._walk
        walk.totals[:], walk.best_up[:] = self.score(start, budget), start.up
        walk.state[_NODE], walk.state[_WIDEST] = -1, np.count_nonzero(start.sizes == self._ceiling.d)

    def _advance(self, temperature: float, budget: Budget) -> bool:
        """Make some proposals, and say whether the last one waits for a fit."""
        cost = _STEPS_PER_PROPOSAL + self._walk.keys.shape[1] // 2 + self._window.steps
        proposals = int(min(_PROPOSALS_PER_CALL, 1 + budget.steps_left() / cost))
        made = _advance(self._tree, self._index, self._window, self._walk, *self._ceiling, temperature, proposals)
        budget.charge(_STEPS_PER_RETURN + made * cost)
        return made < proposals

    def _fit_rotation(self, budget: Budget) -> float:
        """Fit what the waiting rotation needs, and return the loss of its two conditionals."""
        walk = self._walk
        node, _, _, raised, lowered = walk.state.tolist()
        above = self._tree.up[node]
        lower, upper = self._fits[walk.held[node]], self._fits[walk.held[above]]
        within = self._loss.of_pair(lower, upper, budget)
        if raised not in self._fits:
            self._keep(raised, self._loss.fit(self._bag(node), within, lower, budget))
        if lowered not in self._fits:
            self._keep(lowered, self._loss.fit(self._bag(above), within, upper, budget))
        loss = self._fits[raised].loss + self._fits[lowered].loss
        if self._is_full():
            held = [self._fits[number] for number in walk.held.tolist()]
            self._forget()
            _number_all(self._tree, self._index, self._window, walk)
            self._fits.update(zip(walk.held.tolist(), held, strict=True))
            walk.losses[walk.held] = [fit.loss for fit in held]
        return loss

    def _bag(self, node: int) -> np.ndarray:
        """That of the conditional which the kernel last numbered for the node."""
        bag = np.empty(self._ceiling.d + 1, np.int64)
        return bag[: _list_bag(self._walk.keys[node], bag)]

    def _keep(self, number: int, fit: BagFit) -> None:
        self._fits[number], self._walk.losses[number] = fit, fit.loss
        self._bytes += fit.table.nbytes + fit.coefficients.nbytes + _BYTES_PER_FIT
        self.fit_count += 1

    def _is_full(self) -> bool:
        return self._bytes > _KEPT_BYTES or self._index[COUNT] > _KEPT_FITS - 4

    def _forget(self) -> None:
        self._index = new_index(len(self._walk.losses) - 1)
        self._fits: dict[int, BagFit] = {}
        self._bytes = 0
        self._walk.losses[:] = math.nan


@helper
def _number(index: SetIndex, window: Window, key: np.ndarray, node: int, parents: np.ndarray) -> int:
    see(window, node, parents, key[:-1])
    key[-1] = node
    return number_of(index, key)


@kernel
def _list_bag(key: np.ndarray, bag: np.ndarray) -> int:
    parents = bits.list_members(key[:-1], bag)
    bag[parents] = key[-1]
    return parents + 1


@kernel
def _number_all(tree: rotation.RotatingTree, index: SetIndex, window: Window, walk: _Walk) -> None:
    for node in range(len(walk.held)):
        walk.held[node] = _number(index, window, walk.keys[node], node, tree.parents[node])


@kernel
def _advance(
    tree: rotation.RotatingTree,
    index: SetIndex,
    window: Window,
    walk: _Walk,
    d: int,
    most: int,
    temperature: float,
    proposals: int,
) -> int:
    """Make Metropolis proposals, and return how many. Fewer than asked means that the last one waits for a fit."""
    state, losses, held, totals, random = walk.state, walk.losses, walk.held, walk.totals, walk.random
    for made in range(proposals):
        if state[_NODE] < 0:
            state[_NODE], state[_SINKING] = bits.random_below(random, len(held)), bits.random_below(random, 2)
        node, state[_NODE] = state[_NODE], -1
        above = tree.up[node]
        if walk.fixed[above]:
            continue
        size = propose_set(tree, node)[0]
        if size > d:
            continue
        widest = state[_WIDEST] + (size == d) - (tree.sizes[node] == d)
        raised = _number(index, window, walk.keys[node], node, tree.parents[above])
        lowered = _number(index, window, walk.keys[above], above, tree.proposal)
        rise = losses[raised] + losses[lowered] - losses[held[node]] - losses[held[above]]
        if np.isnan(rise):
            state[_NODE], state[_RAISED], state[_LOWERED] = node, raised, lowered
            return made
        surplus = max(widest, most) - max(state[_WIDEST], most)
        if rise / temperature + _SURPLUS_PENALTY * surplus > -np.log(bits.random_unit(random)):
            continue
        apply_rotation(tree, node, size)
        held[node], held[above], state[_WIDEST] = raised, lowered, widest
        totals[_CURRENT] += rise
        if totals[_CURRENT] < totals[_BEST] - _FROZEN and widest <= most:
            totals[_BEST] = totals[_CURRENT]
            for other in range(len(held)):
                walk.best_up[other] = tree.up[other]
        if bits.random_unit(random) < _MOMENTUM:
            state[_NODE] = random_child(tree, above, random) if state[_SINKING] else node
    return proposals
