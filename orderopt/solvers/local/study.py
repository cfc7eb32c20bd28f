"""Optuna picks the recipes of the local search, for the graph in hand."""

import hashlib
import math
from pathlib import Path

import numpy as np

from orderopt.graphs.indexed import Graph
from orderopt.ordering.objectives.interface import Key
from orderopt.solvers.budget import Budget
from orderopt.solvers.local.annealing import Cooling
from orderopt.solvers.local.recipes import BEST, Recipe
from orderopt.solvers.local.search import LocalSearch, Outcome
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.seeds.seeders import SEEDERS
from orderopt.support.compiling import start_up
from orderopt.support.errors import InputError

with start_up():
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
    from optuna.trial import TrialState

STUDY_FORMAT = 1
_REPEATABLE_BATCH = 4
_RUNGS = 3
_RUNS_PER_RUNG = 4
_STEPS_PER_TRIAL = 100_000


class StudySearch:
    """Trials are asked for in batches, run side by side, and told in sequence, which keeps them repeatable."""

    def __init__(self, search: LocalSearch, rng: np.random.Generator, at_random: bool = False) -> None:
        self._search = search
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = _open_study(search.solution.problem)
        # A resumed or shared study must not repeat its trials, so each joiner gets a seed of its own.
        ticket = self._study.ask()
        self._study.tell(ticket, state=TrialState.PRUNED)
        search.rng = np.random.default_rng([int(rng.integers(2**31)), ticket.number])
        sampler = optuna.samplers.RandomSampler if at_random else optuna.samplers.TPESampler
        self._study.sampler = sampler(seed=int(search.rng.integers(2**31)))
        self._shared_key: Key | None = None
        self._share()

    def run_round(self, budget: Budget) -> None:
        lanes = _REPEATABLE_BATCH if budget.repeatable else budget.jobs
        running = {trial: _suggest(trial) for trial in [self._study.ask() for _ in range(lanes)]}
        budget.charge(lanes * _STEPS_PER_TRIAL)
        by_sum = not self._search.solution.problem.objective.width_first
        losses = dict.fromkeys(running, math.inf)
        for rung in range(_RUNGS):
            trials = [trial for trial in running for _ in range(_RUNS_PER_RUNG)]
            before = self._search.solution.key
            outcomes = self._search.run([running[trial] for trial in trials], budget)
            for trial, outcome in zip(trials, outcomes, strict=True):
                losses[trial] = min(losses[trial], _loss(outcome, before, by_sum))
            for trial in list(running):
                trial.report(losses[trial], rung)
                if budget.exhausted() or (rung < _RUNGS - 1 and trial.should_prune()):
                    self._study.tell(trial, state=TrialState.PRUNED)
                    del running[trial]
            if not running:
                break
        for trial in running:
            self._study.tell(trial, losses[trial])
        self._share()

    def _share(self) -> None:
        """Take the study's order if it is better than ours, and otherwise leave ours there."""
        solution: Solution = self._search.solution
        stored = self._study.user_attrs.get("best_order")
        if stored and sorted(stored) == list(range(solution.problem.graph.n)):
            self._shared_key = solution.offer(np.array(stored))
        if self._shared_key is None or solution.key < self._shared_key:
            self._study.set_user_attr("best_order", solution.order.tolist())


def _suggest(trial: optuna.Trial) -> Recipe:
    start = trial.suggest_categorical("start", [BEST, *SEEDERS])
    hot = trial.suggest_float("hot", 0.1, 4, log=True)
    steepness = trial.suggest_float("steepness", 0.01, 2, log=True)
    cooling = Cooling(steepness, hot, hot * trial.suggest_float("cooled_to", 0.03, 1, log=True))
    window = trial.suggest_float("window", 2, 200, log=True)
    return Recipe(start, trial.suggest_float("sweeps", 30, 10_000, log=True), window, cooling)


def _loss(outcome: Outcome | None, best: Key, by_sum: bool) -> float:
    """How far a run ended from the best order before it, so that early and late trials compare.

    A run that ends where it began counts as a small loss, or doing nothing would score best.
    """
    if outcome is None:
        return math.inf
    if by_sum:
        return math.log(outcome.key[0]) - math.log(best[0]) + 0.001 * (outcome.key == best)

    def level(key: Key) -> float:
        return key[0] + sum(0.2**depth * math.log1p(count) for depth, count in enumerate(key[1:4], 1))

    return level(outcome.key) - level(best) + 0.1 * (outcome.key == best)


def _fingerprint(graph: Graph, tag: str) -> str:
    """It is of the reduced graph, so a change to the reductions needs a migration of stored studies."""
    return hashlib.sha256(graph.indptr.tobytes() + graph.indices.tobytes() + tag.encode()).hexdigest()[:12]


def _open_study(problem: Problem) -> optuna.Study:
    location, fingerprint = problem.study.storage, _fingerprint(problem.graph, problem.objective.tag)
    try:
        with start_up():
            study = optuna.create_study(
                storage=location if location is None or "://" in location else _journal(Path(location)),
                study_name=problem.study.name or f"orderopt-{fingerprint}",
                pruner=optuna.pruners.MedianPruner(),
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
        if not b'{"op_code"'.startswith(content[:10]):
            raise InputError(f"{path} is not an Optuna journal; for SQLite, write sqlite:///{path}")
        with path.open("ab") as journal:
            journal.truncate(content.rfind(b"\n") + 1)
    finally:
        lock.release()
    return optuna.storages.JournalStorage(JournalFileBackend(str(path), lock))
