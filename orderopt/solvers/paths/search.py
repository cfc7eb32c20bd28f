"""The search for a tree: exact for a few tensors, and otherwise a race."""

import math
from dataclasses import replace

import numpy as np

from orderopt.solvers.paths.contest import Finish, Task, TreeContest
from orderopt.solvers.paths.exact import MAX_EXACT_TENSORS, cheapest_tree
from orderopt.solvers.paths.peeling import peeled_tree
from orderopt.solvers.paths.pieces import sliced_tree
from orderopt.solvers.problem import Study
from orderopt.solvers.racing.race import Race
from orderopt.solvers.trees.networks.network import ContractionTree, TensorNetwork
from orderopt.solvers.trees.networks.slicing import Squeeze
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import clock

# The constants here are judgements, not tuned.
_FINISHING_PASSES = 2.5
"""What must be done after the deadline, in units of the time that the first tree took."""
_FEWEST_STEERED_STEPS = 6 * STEPS_PER_SECOND
"""Optuna steers a race from this length. A shorter one has too few trials to learn from, and would feel the import."""
_RACE_STEPS_PER_TENSOR = 10_000
_MOST_FIRST_RACE_STEPS = STEPS_PER_SECOND // 2
_SLICED_RACE_FACTOR = 4
_FLOPS_PER_WORTHWHILE_STEP = 500
"""A contraction does some 50 flops in the time of a step, so the search may take a tenth as long."""
_MOST_RACES = 5
_IDLE_RACES = 2
_LEAST_GAIN = math.log2(1.05)
"""With no budget, races double in length until two in a row have gained less than this."""


def best_tree(
    network: TensorNetwork,
    max_size: int | None,
    seed: int,
    budget: Budget,
    slicing: bool = False,
    finish: Finish | None = None,
    study: Study | None = None,
) -> ContractionTree | None:
    """The best tree found. Trees that fit are ranked by what `finish` makes of them.

    Only with `slicing` is it sure to keep within `max_size`. None means that every tree is proved to break it.
    """
    started, is_small = clock(), network.n <= MAX_EXACT_TENSORS
    first = cheapest_tree(network, None if slicing else max_size) if is_small else peeled_tree(network)
    if first is None or (is_small and not first.excess(max_size)):
        return first
    budget = replace(budget.part(), deadline=budget.deadline - _FINISHING_PASSES * (clock() - started))
    rng = np.random.default_rng(seed)
    contest = TreeContest(Task(network, max_size, slicing, finish), first, rng)
    steps = budget.steps_in_reach()
    until_stalled = is_small or steps == math.inf
    if not (study and study.storage):
        study = None if until_stalled or steps < _FEWEST_STEERED_STEPS else Study()
    race = Race(contest, rng, study)
    if until_stalled:
        _race_until_stalled(race, contest, network.n, bool(finish), budget)
    else:
        race.run(budget)
    tree = contest.best.tree
    if slicing and max_size and tree.excess(max_size):
        return sliced_tree(network, tree, Squeeze(), 1, rng, budget, max_size)
    return tree


def _race_until_stalled(race: Race, contest: TreeContest, tensors: int, is_thrifty: bool, budget: Budget) -> None:
    steps = min(_RACE_STEPS_PER_TENSOR * tensors, _MOST_FIRST_RACE_STEPS)
    idle = 0
    for doublings in range(_MOST_RACES):
        before = contest.best
        race.run(budget.part(steps=(steps << doublings) * (_SLICED_RACE_FACTOR if before.tree.sliced else 1)))
        is_excessive = contest.best.rank[0] > 0
        idle = 0 if is_excessive or before.level() - contest.best.level() > _LEAST_GAIN else idle + 1
        # A caller with a limit on memory means to contract, and a quick contraction is not worth a long search.
        is_ample = is_thrifty and budget.spent * _FLOPS_PER_WORTHWHILE_STEP > contest.best.tree.flops
        if idle == _IDLE_RACES or is_ample:
            return
