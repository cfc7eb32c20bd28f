"""The local search: runs from fresh seeds and from the best order, whose results are recombined."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np

from orderopt.solvers import costs
from orderopt.solvers.local.extension import Extension
from orderopt.solvers.local.pool import BagPool
from orderopt.solvers.local.recipes import BEST, RECUT, REFILL, Recipe, Tuning
from orderopt.solvers.local.runs import Outcome, Run, carry_out, mixed
from orderopt.solvers.problem import OUT_OF_MEMORY, Solution
from orderopt.solvers.proof.blocks import Status
from orderopt.solvers.seeds.greedy import MAX_DENSE_NODES
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget

_MAX_POOLED_NODES = 1500
_POOL_DELAY = 8
"""Pooling starts after this many times the cost of pooling one order, so that it does not hold up the first runs."""
_STEPS_BETWEEN_EXTENSIONS = 100_000
_HOPEFUL_GAP = 30
"""With d this far above its lower bound, the extension gets half of its share."""
_REPEATABLE_LANES = 4
_FIRST_RUN_STEPS = 20_000
_SLOW_SEED_NODES = 25_000
"""Past this, trying each kind of seed once would take several seconds, and most kinds are far behind."""


@dataclass
class _Record:
    """How one kind of seed has done."""

    steps: int = 0
    least_d: float = math.inf
    """Before annealing."""


class LocalSearch:
    def __init__(self, solution: Solution, rng: np.random.Generator, tuning: Tuning | None = None) -> None:
        self.solution, self.rng, self.tuning = solution, rng, tuning or Tuning()
        self.spent = 0
        self._pool: BagPool | None = None
        self._untried = list(self.tuning.seeds)
        if solution.problem.graph.n > MAX_DENSE_NODES:
            # Greedy elimination is slow at this size, and poor if it is cut short.
            self._untried.sort(key=lambda seed: seed != "dissection")
        if solution.problem.graph.n > _SLOW_SEED_NODES:
            self._untried.sort(key=lambda seed: seed not in ("dissection", "separator", "breadth_first"))
        self._records = {seed: _Record() for seed in self.tuning.seeds}
        self._extension: Extension | None = None
        self._may_extend = True
        self._recombine_at, self._extended_at = 0, math.inf
        self._lock, self._extending = Lock(), Lock()

    def run_round(self, budget: Budget, recipe: Recipe | None = None) -> list[Outcome]:
        """One run, of `recipe` or of a drawn one. A repeatable search makes a fixed number, for its cores to share."""
        lanes = _REPEATABLE_LANES if not budget.timed and self.spent > _FIRST_RUN_STEPS * 10 else 1
        with self._lock:
            runs = [self._plan(recipe or self._draw(), budget.steps_left() / lanes) for _ in range(lanes)]

        def work(run: Run) -> Outcome | None:
            return carry_out(self.solution.problem, run, budget.for_worker())

        if min(lanes, budget.jobs) > 1:
            with ThreadPoolExecutor(budget.jobs) as threads:
                outcomes = list(filter(None, threads.map(work, runs)))
        else:
            outcomes = list(filter(None, map(work, runs)))
        with self._lock:
            for outcome in outcomes:
                self._take(outcome, budget)
            self._recombine(budget)
        # The extension has one core at most, and a lane that finds it taken goes on to its next run.
        if self._may_extend and self._extending.acquire(blocking=False):
            try:
                self._extend(budget)
            except MemoryError:
                self._extension = None
                self._may_extend = False
                self.solution.note(OUT_OF_MEMORY)
            finally:
                self._extending.release()
        budget.report(self.solution.status())
        return outcomes

    @contextmanager
    def on_other_cores(self, budget: Budget, step: Callable[[Budget], object] | None = None) -> Iterator[None]:
        """Keep searching on all cores but the caller's, with no waiting between runs. That is not repeatable.

        The kernels release the interpreter lock, so threads use every core and share one compiled copy.
        """
        lanes = [replace(budget.part(), report=lambda _: None) for _ in range(1, budget.jobs) if budget.timed]

        def keep_running(lane: Budget) -> None:
            while not (lane.exhausted() or budget.exhausted()):
                (step or self.run_round)(lane)

        with ThreadPoolExecutor(budget.jobs) as threads:
            running = [threads.submit(keep_running, lane) for lane in lanes]
            try:
                yield
            finally:
                for lane in lanes:
                    lane.deadline = -math.inf
            for future in running:
                future.result()

    @property
    def seeded(self) -> bool:
        """Whether every kind of seed has been tried."""
        return not self._untried

    def polish(self, budget: Budget) -> None:
        """A round of annealing alone."""
        self.run_round(budget, self.tuning.draw(BEST, self.solution.width.d, self.rng))

    def _plan(self, recipe: Recipe, steps_left: float) -> Run:
        graph, tuning = self.solution.problem.graph, self.tuning
        # Runs start short and lengthen, so that a good order is at hand at any time.
        limit = min(_FIRST_RUN_STEPS + self.spent * tuning.run_share, steps_left)
        can_pool = tuning.recombine and graph.n <= _MAX_POOLED_NODES
        due = len(self._untried) < len(tuning.seeds) - 1 and self.spent > _POOL_DELAY * costs.minimal_triangulation(
            graph
        )
        if can_pool and due and self._pool is None:
            self._pool = BagPool(graph)
            if self.solution.problem.objective.width_first and tuning.extension_share and not graph.components().any():
                self._extended_at = self.spent
        widest = math.inf
        if recipe.start in self._records:
            # Annealing seldom makes up for a much worse seed, unless the pool can use its good parts.
            least = min(record.least_d for record in self._records.values())
            widest = (tuning.worth_pooling if self._pool else tuning.worth_annealing) * least + 1
        crossed = tuning.recombine and graph.n > _MAX_POOLED_NODES
        return Run(recipe, self.solution.tree, self.rng.spawn(1)[0], limit, widest, bool(self._pool), crossed)

    def _draw(self) -> Recipe:
        d, tuning = self.solution.width.d, self.tuning
        fresh = sum(record.steps for record in self._records.values())
        if self._untried and self.solution.problem.graph.n > _SLOW_SEED_NODES:
            leader = min(self._records, key=lambda seed: self._records[seed].least_d)
            if self._records[leader].steps < fresh / 2:
                return replace(tuning.draw(leader, d, self.rng), sweeps=0)
        # With a pool, the first greedy orders are often enough, so the other kinds take turns with annealing.
        if self._untried and not (self._pool and fresh > self.spent / 2):
            return replace(tuning.draw(self._untried.pop(0), d, self.rng), sweeps=0)
        if tuning.sweeps and fresh > tuning.fresh_share * self.spent:
            chance = self.rng.random() if self.seeded else 1
            start = (
                RECUT
                if chance < tuning.recut_share
                else REFILL
                if chance < tuning.recut_share + tuning.refill_share
                else BEST
            )
            return tuning.draw(start, d, self.rng)
        recipe = tuning.draw(min(self._records, key=self._weighted_work), d, self.rng)
        return replace(recipe, sweeps=min(recipe.sweeps, tuning.seed_sweeps))

    def _weighted_work(self, seed: str) -> float:
        """Favour the kinds that did best, but starve none: a kind that is usually poor may be rarely excellent."""
        record, least = self._records[seed], min(record.least_d for record in self._records.values())
        excess = min((record.least_d + 1) / (least + 1), 1.6) if record.steps else 1
        return record.steps * excess ** (4 if self._pool else 8) * self.rng.uniform(0.8, 1.25)

    def _take(self, outcome: Outcome, budget: Budget) -> None:
        solution, run, tree = self.solution, outcome.run, outcome.tree
        if run.crossed and outcome.ended and solution.tree is not run.best and not budget.expired():
            # Another run has improved the order meanwhile, perhaps in another part.
            tree = mixed(solution.problem, solution.tree, tree, run.rng)
            budget.charge(costs.crossover(tree.graph))
        solution.offer_tree(tree)
        self.spent += outcome.steps
        budget.charge(outcome.steps)
        if record := self._records.get(run.recipe.start):
            record.steps += outcome.steps
            record.least_d = min(record.least_d, outcome.start_d)
        d = solution.width.d if solution.problem.objective.width_first else tree.graph.n
        for bags in outcome.bags:
            if self._pool and not self._pool.add(bags, d):
                self._pool.clear()
                self._extension = None

    def _recombine(self, budget: Budget) -> None:
        if self._pool is None or self.spent < self._recombine_at or budget.expired():
            return
        problem, n = self.solution.problem, self.solution.problem.graph.n
        order = self._pool.best_order(problem.objective.size_costs(n, self.solution.width.d, n))
        if order is not None:
            self.solution.offer(order)
        cost = costs.recombination(n, self._pool.rule_count)
        budget.charge(cost)
        self._recombine_at = self.spent + 8 * cost

    def _extend(self, budget: Budget) -> None:
        solution, extension, pool, tuning = self.solution, self._extension, self._pool, self.tuning
        searched, d = self.spent - self._extended_at, solution.width.d
        if d <= max(solution.lower.d, solution.problem.settled.d):
            self._extension = None  # The proof of K needs its memory.
            return
        if pool is None or searched < _STEPS_BETWEEN_EXTENSIONS or budget.exhausted():
            return
        if extension is None or extension.d >= d or extension.status != Status.RUNNING:
            extension = self._extension = Extension(solution)
        gap = (d - solution.lower.d) / _HOPEFUL_GAP
        share = tuning.extension_share / (1 + extension.spent / tuning.extension_patience) / (1 + gap**4)
        with self._lock:
            bags, self._extended_at = pool.bags(), self.spent
        extension.run(bags, budget.part(steps=searched * share / (1 - share)))
        if extension.status == Status.FOUND:
            graph = solution.problem.graph
            with self._lock:
                pool.add(minimal_triangulation(graph, solution.order)[1], d)
            budget.charge(costs.minimal_triangulation(graph))
