"""Optuna's part in a race: its sampler picks each trial's recipe, and its pruner says which trials go on."""

import hashlib
import logging
import math
from pathlib import Path

import numpy as np

from orderopt.core.graph import Graph
from orderopt.core.ordering.objectives.interface import Key
from orderopt.solvers.local.recipes import FAMILIES, Style
from orderopt.solvers.problem import Problem, Solution
from orderopt.support.compiling import start_up
from orderopt.support.errors import InputError
from orderopt.support.logs import hushed

with start_up():
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
    from optuna.study import StudyDirection
    from optuna.trial import TrialState

STUDY_FORMAT = 3
"""A trial of format 1 or 2 is one run, with other parameters. Such trials stay in the study, and are not raced."""
_JOURNAL_OPENING = b'{"op_code"'
"""How Optuna begins each line of a journal."""
_COUNT_WEIGHTS = 0.95, 0.05
_HALF_WEIGHT_LOG_COUNT = 3
"""K and the next count in a level. They add up to less than one unit of d, half of it at a count of about 20."""


class RaceStudy:
    """The study of one solution's problem. Only one thread may use it at a time."""

    def __init__(self, solution: Solution, rng: np.random.Generator, thinning: int) -> None:
        """About one trial in `thinning` passes each rung."""
        self._solution = solution
        self._study = _open_study(solution.problem)
        # A resumed or shared study must not repeat its trials, so each joiner gets a seed of its own.
        ticket = self._study.ask()
        self._study.tell(ticket, state=TrialState.FAIL)
        self._rng = np.random.default_rng([int(rng.integers(2**31)), ticket.number])
        self._study.sampler = optuna.samplers.TPESampler(seed=int(self._rng.integers(2**31)))
        self._study.pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=thinning)
        self.share()

    def ask(self, style: Style | None = None) -> tuple[optuna.Trial, Style, int]:
        """A trial, with its style and its random seed. The parameters' names and ranges are part of the format."""
        if style:
            self._study.enqueue_trial({"seeds": style.family, "regrouping_heat": style.heat})
        trial = self._study.ask()
        family = trial.suggest_categorical("seeds", list(FAMILIES))
        heat = trial.suggest_float("regrouping_heat", 0.4, 1.6, log=True)
        trial.set_user_attr("seed", seed := int(self._rng.integers(2**31)))
        return trial, Style(family, heat), seed

    def goes_on(self, trial: optuna.Trial, found: Solution, work: int) -> bool:
        """Report what a trial has found after `work` times the first rung's steps. It ends here if it is pruned."""
        trial.report(self._level(found.key), work)
        if is_pruned := trial.should_prune():
            self._record(trial, found)
            self._study.tell(trial, state=TrialState.PRUNED)
        return not is_pruned

    def finish(self, trial: optuna.Trial, found: Solution) -> None:
        self._record(trial, found)
        self._study.tell(trial, self._level(found.key))

    def share(self) -> None:
        """Take the study's order if it is better than ours, and otherwise leave ours there."""
        solution = self._solution
        if solution.problem.study.storage is None:
            return
        stored = self._study.user_attrs.get("best_order")
        is_valid = stored and sorted(stored) == list(range(solution.problem.graph.n))
        if not is_valid or solution.offer(np.array(stored)) > solution.key:
            self._study.set_user_attr("best_order", solution.order.tolist())

    def _record(self, trial: optuna.Trial, found: Solution) -> None:
        trial.set_user_attr("d", int(found.width.d))
        trial.set_user_attr("K", int(found.width.K))

    def _level(self, key: Key) -> float:
        """A rank as one number: d and less than 1 for the counts, or the logarithm of a sum."""
        if not self._solution.problem.objective.width_first:
            return math.log(max(key[0], 1))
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
    is_used = stored or study.get_trials(deepcopy=False) or study.directions != [StudyDirection.MINIMIZE]
    # Ours get their format before any trial. It is read again, since another process may have just begun the study.
    if is_used and not _is_ours(study.user_attrs):
        raise InputError(f"the study {study.study_name!r} belongs to another program; change --study")
    if stored.get("format", STUDY_FORMAT) > STUDY_FORMAT:
        raise InputError(f"the study {study.study_name!r} was written by a newer orderopt")
    if stored.get("problem", fingerprint) != fingerprint:
        raise InputError(f"the study {study.study_name!r} belongs to another graph or objective; change --study")
    study.set_user_attr("format", STUDY_FORMAT)
    study.set_user_attr("problem", fingerprint)
    return study


def _is_ours(attributes: dict[str, object]) -> bool:
    """The format comes first, and the problem's fingerprint just after it."""
    return type(attributes.get("format")) is int and ("problem" in attributes or len(attributes) == 1)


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
