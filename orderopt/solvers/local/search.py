"""The local search: runs from fresh seeds and from the best order, whose results are recombined."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np

from orderopt.solvers import costs
from orderopt.solvers.local.extension import Extension
from orderopt.solvers.local.pool import BagPool
from orderopt.solvers.local.recipes import BEST, FAMILIES, LOCAL_TUNING, LocalTuning, Recipe
from orderopt.solvers.local.runs import LocalRun, Outcome, carry_out
from orderopt.solvers.problem import OUT_OF_MEMORY, Solution
from orderopt.solvers.proof.blocks import Status
from orderopt.solvers.seeds.greedy import MAX_DENSE_NODES
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget
from orderopt.support.progress import no_progress

# The constants here are judgements, not tuned.
_MAX_POOLED_NODES = 1500
"""Pooling an order takes cubic time, so larger graphs have no pool."""
_MOST_POOLED_GAP = 16
"""Runs feed the pool only while d is this near its bound. On generated graphs further off, that cost 2% in d."""
_POOL_DELAY = 8
"""Pooling starts after this many times the cost of pooling one order, so that it does not hold up the first runs."""
_SEEDS_BEFORE_POOLING = 2
"""The pool has nothing to mix with fewer."""
_SEARCHED_PER_RECOMBINED_STEP = 8
"""It keeps recombination to a ninth of the work."""
_STEPS_BETWEEN_EXTENSIONS = 100_000
"""So that each of the extension's turns is long enough to be worth its call."""
_REPEATABLE_LANES = 4
"""The runs in a repeatable round, and so the most cores that it can use. More would each build on an older order."""
_FIRST_RUN_STEPS = 10_000
"""Half a millisecond, so that even the shortest budget sees several seeds."""
_SINGLE_LANE_STEPS = 20 * _FIRST_RUN_STEPS
"""The first runs go one at a time, since each gains much from the last."""
_MOST_LAYERED_NODES = 3000
"""Past this, the first orders' one sweep by layers is enough. More of them cost 1% in d on generated graphs."""
_MOST_EXCESS = 1.6
_POOLED_EXCESS_POWER = 4
_UNPOOLED_EXCESS_POWER = 8
"""A kind of seed gets less work by its d over the best kind's, to this power. A pool can use poorer seeds."""
_RIVAL_EXCESS = 1.3
"""A rival leaves out the kinds of seed whose d was more than this times the best kind's."""
_WORK_NOISE = 1.25
"""A random factor on each kind's work, so that lanes do not all choose the same."""


@dataclass
class _SeedRecord:
    """How one kind of seed has done."""

    steps: int = 0
    least_d: float = math.inf
    """Before annealing."""


class LocalSearch:
    def __init__(
        self,
        solution: Solution,
        rng: np.random.Generator,
        tuning: LocalTuning = LOCAL_TUNING,
        kinds: Sequence[str] = (),
    ) -> None:
        """`kinds` takes the place of the tuning's kinds of seed."""
        self.solution = solution
        self.rng = rng
        self.tuning = tuning.suited_to(solution.problem.values)
        self.spent = 0
        """The steps of the runs, without those of recombination and the extension."""
        self._untried = list(kinds) or _in_trying_order(self.tuning.seeds, solution.problem.graph.n)
        self._records = {seed: _SeedRecord() for seed in self._untried}
        self._pool: BagPool | None = None
        self._may_pool = self.tuning.recombine and solution.problem.graph.n <= _MAX_POOLED_NODES
        self._pools_runs = False
        self._lent_steps = 0
        """In a race, runs are as long as if this much more had been spent."""
        self._recombine_at = 0
        self._extension: Extension | None = None
        self._may_extend = True
        self._extended_at = math.inf
        """What had been spent at the extension's last turn. It stays infinite where the extension does not apply."""
        self._lock = Lock()
        self._extending = Lock()

    def run_round(self, budget: Budget, recipe: Recipe | None = None) -> None:
        """One run, of `recipe` or of a drawn one. A repeatable search makes a fixed number, for its cores to share."""
        lanes = _REPEATABLE_LANES if not budget.timed and self.spent > _SINGLE_LANE_STEPS else 1
        with self._lock:
            runs = [self._plan(recipe or self._draw(), budget.steps_left() / lanes) for _ in range(lanes)]

        def work(run: LocalRun) -> Outcome | None:
            return carry_out(self.solution.problem, run, budget.for_worker())

        outcomes = [outcome for outcome in budget.map(work, runs) if outcome]
        with self._lock:
            for outcome in outcomes:
                self._take(outcome, budget)
            if self._pools_runs:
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

    def advance(self, budget: Budget) -> None:
        """Rounds, until the budget ends or the order is proved."""
        while not (budget.exhausted() or self.solution.is_optimal):
            self.run_round(budget)

    def rival(self, family: str, heat: float, rng: np.random.Generator) -> "LocalSearch":
        """A new search, with those of the family's kinds of seed that did well here, or else all that did."""
        limit = _RIVAL_EXCESS * self._least_seed_d() + 1
        ranked = sorted(self._records, key=lambda kind: self._records[kind].least_d)
        good = [kind for kind in ranked if self._records[kind].least_d <= limit]
        solution = Solution(self.solution.problem, [np.arange(self.solution.problem.graph.n)])
        solution.raise_bound(self.solution.lower)
        # The extension needs much memory, so it stays here.
        tuning = replace(self.tuning, regroup_heat=heat, extension_share=0)
        rival = LocalSearch(solution, rng, tuning, [kind for kind in good if kind in FAMILIES[family]] or good)
        rival._lent_steps = self.spent
        return rival

    def take_in(self, rival: "LocalSearch", budget: Budget) -> None:
        """Take a rival's best order, pool its bags with all that are here, and recombine them."""
        self.solution.offer_tree(tree := rival.solution.tree)
        with self._lock:
            self._lent_steps = max(self._lent_steps, rival.spent)
            if self._may_pool and budget.spend(costs.minimal_triangulation(tree.graph)):
                self._pool = self._pool or BagPool(tree.graph)
                self._add_bags(minimal_triangulation(tree.graph, tree.order)[1])
                self._recombine_at = self.spent
                self._recombine(budget)

    @contextmanager
    def on_other_cores(self, budget: Budget) -> Iterator[None]:
        """Keep searching on all cores but the caller's, with no waiting between runs. That is not repeatable.

        The kernels release the interpreter lock, so threads use every core and share one compiled copy.
        """
        lanes = [replace(budget.part(), report=no_progress) for _ in range(1, budget.jobs) if budget.timed]

        def keep_running(lane: Budget) -> None:
            while not (lane.exhausted() or budget.exhausted()):
                self.run_round(lane)

        with ThreadPoolExecutor(budget.jobs) as threads:
            running = [threads.submit(keep_running, lane) for lane in lanes]
            try:
                yield
            finally:
                for lane in lanes:
                    lane.deadline = -math.inf
            for future in running:
                future.result()

    def polish(self, budget: Budget) -> None:
        """A round of annealing alone."""
        self.run_round(budget, self.tuning.draw(BEST, self.solution.width.d, self.rng))

    def _plan(self, recipe: Recipe, steps_left: float) -> LocalRun:
        tuning = self.tuning
        if not self._pools_runs:
            self._open_pool_if_due()
        widest = math.inf
        if recipe.start in self._records:
            # Annealing seldom makes up for a much worse seed.
            widest = tuning.worth_annealing * self._least_seed_d() + 1
        return LocalRun(
            recipe=recipe,
            best=self.solution.tree,
            rng=self.rng.spawn(1)[0],
            # Runs start short and lengthen, so that a good order is at hand at any time.
            limit=min(_FIRST_RUN_STEPS + (self.spent + self._lent_steps) * tuning.run_share, steps_left),
            widest_start=widest,
            pooled=self._pools_runs,
        )

    def _open_pool_if_due(self) -> None:
        problem, tuning = self.solution.problem, self.tuning
        graph = problem.graph
        tried = len(self._records) - len(self._untried)
        if not self._may_pool or tried < min(_SEEDS_BEFORE_POOLING, len(self._records)):
            return
        if self.spent <= _POOL_DELAY * costs.minimal_triangulation(graph):
            return
        if problem.objective.width_first and self.solution.width.d > self.solution.lower.d + _MOST_POOLED_GAP:
            return
        self._pool = self._pool or BagPool(graph)
        self._pools_runs = True
        is_connected = not graph.components.any()
        if problem.objective.width_first and tuning.extension_share and is_connected:
            self._extended_at = self.spent

    def _draw(self) -> Recipe:
        d, tuning = self.solution.width.d, self.tuning
        if self._pools_runs and self.solution.problem.objective.width_first:
            tuning = tuning.near_the_bound()
        fresh = sum(record.steps for record in self._records.values())
        # With a pool, the first greedy orders are often enough, so the other kinds take turns with annealing.
        may_try = not (self._pools_runs and fresh > self.spent / 2)
        tried = [kind for kind in self._records if kind not in self._untried]
        if self._untried and (may_try or not tried):
            return replace(tuning.draw(self._untried.pop(0), d, self.rng), sweeps=0)
        if tuning.sweeps and fresh > tuning.fresh_share * self.spent:
            return tuning.draw(BEST, d, self.rng)
        return tuning.draw(min(tried, key=self._weighted_work), d, self.rng)

    def _least_seed_d(self) -> float:
        return min(record.least_d for record in self._records.values())

    def _weighted_work(self, seed: str) -> float:
        """Favour the kinds that did best, but starve none: a kind that is usually poor may be rarely excellent."""
        record = self._records[seed]
        excess = min((record.least_d + 1) / (self._least_seed_d() + 1), _MOST_EXCESS) if record.steps else 1
        power = _POOLED_EXCESS_POWER if self._pools_runs else _UNPOOLED_EXCESS_POWER
        return record.steps * excess**power * self.rng.uniform(1 / _WORK_NOISE, _WORK_NOISE)

    def _take(self, outcome: Outcome, budget: Budget) -> None:
        """Offer a run's order, charge its steps, and pool its bags."""
        self.solution.offer_tree(outcome.tree)
        self.spent += outcome.steps
        budget.charge(outcome.steps)
        if record := self._records.get(outcome.run.recipe.start):
            record.steps += outcome.steps
            record.least_d = min(record.least_d, outcome.start_d)
        for bags in outcome.bags:
            self._add_bags(bags)

    def _add_bags(self, bags: np.ndarray) -> None:
        problem = self.solution.problem
        d = self.solution.width.d if problem.objective.width_first else problem.graph.n
        if self._pool and not self._pool.add(bags, d):
            self._pool.clear()
            self._extension = None

    def _recombine(self, budget: Budget) -> None:
        if self._pool is None or self.spent < self._recombine_at or budget.expired():
            return
        objective, n = self.solution.problem.objective, self.solution.problem.graph.n
        bag_costs = objective.bag_costs(self._pool.log_sizes, self.solution.tree)
        order = self._pool.best_order(objective.size_costs(n, d=self.solution.width.d, sizes=n), bag_costs)
        if order is not None:
            self.solution.offer(order)
        cost = costs.recombination(n, self._pool.rule_count)
        budget.charge(cost)
        self._recombine_at = self.spent + _SEARCHED_PER_RECOMBINED_STEP * cost

    def _extend(self, budget: Budget) -> None:
        """Give the extension its share of the steps since its last turn."""
        solution, tuning = self.solution, self.tuning
        # Another lane may drop the extension meanwhile.
        extension, pool = self._extension, self._pool
        searched = self.spent - self._extended_at
        d = solution.width.d
        if d <= max(solution.lower.d, solution.problem.settled.d):
            self._extension = None  # The proof of K needs its memory.
            return
        if pool is None or searched < _STEPS_BETWEEN_EXTENSIONS or budget.exhausted():
            return
        if extension is None or extension.d >= d or extension.status != Status.RUNNING:
            extension = self._extension = Extension(solution)
        share = tuning.extension_share / (1 + extension.spent / tuning.extension_patience)
        with self._lock:
            bags = pool.bags()
            self._extended_at = self.spent
        extension.run(bags, budget.part(steps=searched * share / (1 - share)))
        if extension.status == Status.FOUND:
            graph = solution.problem.graph
            with self._lock:
                pool.add(minimal_triangulation(graph, solution.order)[1], d)
            budget.charge(costs.minimal_triangulation(graph))


def _in_trying_order(seeds: tuple[str, ...], n: int) -> list[str]:
    """On a large graph a dissection goes first. Measured: a short search for the table size ends lower so."""
    untried = [seed for seed in seeds if seed != "breadth_first" or n <= _MOST_LAYERED_NODES]
    if n > MAX_DENSE_NODES:
        untried.sort(key=lambda seed: seed != "dissection")
    return untried
