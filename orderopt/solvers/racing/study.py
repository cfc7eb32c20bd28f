"""Optuna's part in a race: its sampler draws each trial's settings, and its pruner says which trials go on."""

import hashlib
import logging
from pathlib import Path

import numpy as np

from orderopt.solvers.problem import Study
from orderopt.solvers.racing.contest import Contest, LogRange, Settings, TrialRun
from orderopt.support.compiling import start_up
from orderopt.support.errors import InputError
from orderopt.support.logs import hushed

with start_up():
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
    from optuna.study import StudyDirection
    from optuna.trial import TrialState

STUDY_FORMAT = 4
"""From format 4 a study may be of paths. A trial of format 1 or 2 has other parameters: it stays, and is not raced."""
_JOURNAL_OPENING = b'{"op_code"'
"""How Optuna begins each line of a journal."""


class RaceStudy:
    """The study of one contest. Only one thread may use it at a time."""

    def __init__(self, contest: Contest, place: Study, rng: np.random.Generator, thinning: int) -> None:
        """About one trial in `thinning` passes each rung."""
        self._contest, self._is_stored = contest, place.storage is not None
        self._study = _open_study(place, hashlib.sha256(contest.identity()).hexdigest()[:12])
        # A resumed or shared study must not repeat its trials, so each joiner gets a seed of its own.
        ticket = self._study.ask()
        self._study.tell(ticket, state=TrialState.FAIL)
        self._rng = np.random.default_rng([int(rng.integers(2**31)), ticket.number])
        self._study.sampler = optuna.samplers.TPESampler(seed=int(self._rng.integers(2**31)))
        self._study.pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=thinning)
        self.share()

    def ask(self) -> tuple[optuna.Trial, Settings, np.random.Generator]:
        trial = self._study.ask()
        for name, among in self._contest.space.items():
            if isinstance(among, LogRange):
                trial.suggest_float(name, among.low, among.high, log=True)
            else:
                trial.suggest_categorical(name, among)
        trial.set_user_attr("seed", seed := int(self._rng.integers(2**31)))
        return trial, trial.params, np.random.default_rng(seed)

    def tell(self, trial: optuna.Trial, run: TrialRun, is_pruned: bool) -> None:
        for name, fact in run.facts().items():
            trial.set_user_attr(name, fact)
        if is_pruned:
            self._study.tell(trial, state=TrialState.PRUNED)
        else:
            self._study.tell(trial, run.level())

    def share(self) -> None:
        """Take the study's result if it is better than ours, and otherwise leave ours there."""
        name = self._contest.stored_as
        if self._is_stored and (ours := self._contest.trade(self._study.user_attrs.get(name))):
            self._study.set_user_attr(name, ours)


def _open_study(place: Study, fingerprint: str) -> optuna.Study:
    location = place.storage
    try:
        with start_up(), hushed(logging.getLogger("optuna"), below=logging.WARNING):
            study = optuna.create_study(
                storage=location if location is None or "://" in location else _journal(Path(location)),
                study_name=place.name or f"orderopt-{fingerprint}",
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
        raise InputError(f"the study {study.study_name!r} belongs to another graph, network or goal; change --study")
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
