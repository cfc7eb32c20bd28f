"""Optuna picks recipes of the local search for the graph in hand, in a share of the work that grows."""

import hashlib
import logging
import math
from copy import deepcopy
from pathlib import Path
from threading import Lock

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.elimination import EliminationTree
from orderopt.ordering.objectives.interface import Key
from orderopt.solvers import costs
from orderopt.solvers.local.recipes import BEST, RECUT, REFILL, Recipe
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.problem import Problem
from orderopt.solvers.trees.annealing import Cooling
from orderopt.support.budget import STEPS_PER_SECOND, Budget
from orderopt.support.compiling import start_up
from orderopt.support.errors import InputError
from orderopt.support.logs import hushed

with start_up():
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
    from optuna.trial import TrialState

STUDY_FORMAT = 2
"""Format 1 has other parameters, under other names. Its trials stay in the study, and are not learned from."""
_JOURNAL_OPENING = b'{"op_code"'
"""How Optuna begins each line of a journal."""

# The rest are judgements, not tuned. Trials have not been measured to beat the default recipes, so they start slowly.
_MOST_EXPLORED = 0.6
_HALF_EXPLORED_AT = 5 * STEPS_PER_SECOND
"""The trials' share of the work rises towards the most, and is half of that after these steps."""
_STEPS_PER_TRIAL = 10 * costs.TRIAL
"""It keeps Optuna's own time to a tenth of a trial."""
_MOST_TRIAL_SHARE = 0.25
"""Of the work so far, which shortens the first trials."""
_RANDOM_TRIALS = 6
"""Fewer than Optuna's 10, since a short search has few trials in all."""
_DEFAULT_REACH = 20
"""The window of the first trials, which is the whole of a small graph."""
_COUNT_WEIGHTS = 0.95, 0.05
_HALF_WEIGHT_LOG_COUNT = 3
"""K and the next count in a level. They add up to less than one unit of d, half of it at a count of about 20."""


class StudySearch:
    """The default recipes, with trials between them. A trial runs one recipe, and scores its gain for its work."""

    def __init__(self, search: LocalSearch, rng: np.random.Generator, at_random: bool = False) -> None:
        self._search = search
        self._lock = Lock()
        self._study = _open_study(search.solution.problem)
        earlier = [trial for trial in self._study.get_trials(deepcopy=False) if "origin" in trial.params]
        self._head_start = sum(trial.user_attrs.get("steps", 0) for trial in earlier)
        self._defaults = [] if earlier or at_random else [BEST, RECUT]
        # A resumed or shared study must not repeat its trials, so each joiner gets a seed of its own.
        ticket = self._study.ask()
        self._study.tell(ticket, state=TrialState.PRUNED)
        if ticket.number:
            search.rng = np.random.default_rng([int(rng.integers(2**31)), ticket.number])
        # Drawing from a copy leaves the runs before the first trial the same as those of `local`.
        seed = int(deepcopy(search.rng).integers(2**31))
        self._study.sampler = (
            optuna.samplers.RandomSampler(seed)
            if at_random
            else optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        )
        self._explored = 0.0
        self._shared_key: Key | None = None
        self.share()

    def run_round(self, budget: Budget) -> None:
        search = self._search
        experience = search.spent + self._head_start
        share = _MOST_EXPLORED * experience / (experience + _HALF_EXPLORED_AT)
        with self._lock:
            is_due = search.seeded and self._explored < share * search.spent - costs.TRIAL
            if is_due:
                self._explored += _STEPS_PER_TRIAL
                trial, recipe = self._ask()
        if is_due:
            self._run_trial(trial, recipe, budget)
        else:
            search.run_round(budget)

    def _run_trial(self, trial: optuna.Trial, recipe: Recipe, budget: Budget) -> None:
        search = self._search
        part = budget.part()
        part.charge(costs.TRIAL)
        gain = 0.0
        shortfall = math.inf
        while part.spent < min(_STEPS_PER_TRIAL, costs.TRIAL + _MOST_TRIAL_SHARE * search.spent):
            if part.exhausted():
                break
            for outcome in search.run_round(part, recipe):
                before = self._level(outcome.run.best)
                gain += max(0.0, before - self._level(outcome.tree))
                shortfall = min(shortfall, self._level(outcome.ended or outcome.tree) - before)
        with self._lock:
            self._explored += part.spent - _STEPS_PER_TRIAL
            trial.set_user_attr("steps", part.spent)
            if gain or shortfall < math.inf:
                # Gains thin out as a search goes on, so one counts for the share of the work so far that it took.
                self._study.tell(trial, -gain * search.spent / part.spent if gain else abs(shortfall))
            else:
                self._study.tell(trial, state=TrialState.PRUNED)
        self.share()

    def share(self) -> None:
        """Take the study's order if it is better than ours, and otherwise leave ours there."""
        solution = self._search.solution
        if solution.problem.study.storage is None:
            return
        with self._lock:
            stored = self._study.user_attrs.get("best_order")
            if stored and sorted(stored) == list(range(solution.problem.graph.n)):
                self._shared_key = solution.offer(np.array(stored))
            if self._shared_key is None or solution.key < self._shared_key:
                self._study.set_user_attr("best_order", solution.order.tolist())

    def _ask(self) -> tuple[optuna.Trial, Recipe]:
        """The parameters' names and ranges are part of the stored format. The ranges bracket the defaults widely."""
        tuning = self._search.tuning
        if self._defaults:
            self._study.enqueue_trial(
                {
                    "origin": self._defaults.pop(),
                    "heat": tuning.hot,
                    "slope": 2 * tuning.gentlest,
                    "heat_kept": tuning.cold / tuning.hot,
                    "length": tuning.sweeps,
                    "reach": _DEFAULT_REACH,
                }
            )
        trial = self._study.ask()
        origin = trial.suggest_categorical("origin", [BEST, RECUT, REFILL])
        heat = trial.suggest_float("heat", 0.5, 20, log=True)
        slope = trial.suggest_float("slope", 2, 60, log=True)
        heat_kept = trial.suggest_float("heat_kept", 0.05, 0.7, log=True)
        length = trial.suggest_float("length", 200, 10_000, log=True)
        reach = trial.suggest_float("reach", 3, 60, log=True)
        cooling = Cooling(steepness=slope / (self._search.solution.width.d + 1), hot=heat, cold=heat * heat_kept)
        return trial, Recipe(origin, sweeps=length, window=reach, cooling=cooling)

    def _level(self, tree: EliminationTree) -> float:
        """An order's rank as one number: d and less than 1 for the counts, or the logarithm of a sum."""
        solution = self._search.solution
        key = solution.rank(tree)
        if not solution.problem.objective.width_first:
            return math.log(key[0])
        logs = map(math.log1p, key[1:])
        return key[0] + sum(
            weight * log / (log + _HALF_WEIGHT_LOG_COUNT) for weight, log in zip(_COUNT_WEIGHTS, logs, strict=False)
        )


def _fingerprint(graph: Graph, tag: str) -> str:
    """It is of the reduced graph, so a change to the reductions needs a migration of stored studies."""
    return hashlib.sha256(graph.indptr.tobytes() + graph.indices.tobytes() + tag.encode()).hexdigest()[:12]


def _open_study(problem: Problem) -> optuna.Study:
    location = problem.study.storage
    fingerprint = _fingerprint(problem.graph, problem.objective.tag)
    try:
        with start_up(), hushed(logging.getLogger("optuna"), below=logging.WARNING):
            study = optuna.create_study(
                storage=location if location is None or "://" in location else _journal(Path(location)),
                study_name=problem.study.name or f"orderopt-{fingerprint}",
                load_if_exists=True,
            )
    except Exception as error:  # Each database driver has errors of its own.
        raise InputError(f"cannot open the study storage (--storage): {error}") from error
    stored = study.user_attrs
    if stored.get("format", STUDY_FORMAT) > STUDY_FORMAT:
        raise InputError(f"the study {study.study_name!r} was written by a newer orderopt")
    if stored.get("problem", fingerprint) != fingerprint:
        raise InputError(f"the study {study.study_name!r} belongs to another graph or objective; change --study")
    study.set_user_attr("format", STUDY_FORMAT)
    study.set_user_attr("problem", fingerprint)
    return study


def _journal(path: Path) -> optuna.storages.JournalStorage:
    """A killed process can leave half a line, which would corrupt all that is appended after it."""
    lock = JournalFileOpenLock(str(path))
    lock.acquire()
    try:
        content = path.read_bytes() if path.exists() else b""
        if not _JOURNAL_OPENING.startswith(content[: len(_JOURNAL_OPENING)]):
            raise InputError(f"{path} is not an Optuna journal; for SQLite, write sqlite:///{path}")
        with path.open("ab") as journal:
            journal.truncate(content.rfind(b"\n") + 1)
    finally:
        lock.release()
    return optuna.storages.JournalStorage(JournalFileBackend(str(path), lock))
