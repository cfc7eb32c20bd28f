"""Runs tasks through joblib, saves each result as it arrives, and skips those that are already saved."""

import hashlib
import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from orderopt.files.outputs import check_output, replacing
from orderopt.support.errors import InputError, require

Result = dict[str, Any]
"""Any JSON object."""

_NAME_CHARACTERS = 60
_DIGEST_DIGITS = 16
"""These two make the names of saved results, so a change would make every stored batch run again."""
_TERMINAL_REFRESH_SECONDS = 0.1
_LOG_REFRESH_SECONDS = 5
"""tqdm's own default, and for a log file, where each refresh is kept, a judgement that is not tuned."""
_WATCH_SECONDS = 0.5
"""How long a worker may outlive its batch. Not tuned."""


class _Outcome(NamedTuple):
    file_name: str
    result: Result | None = None
    error: str = ""


@dataclass(frozen=True, eq=False)
class BatchTask:
    name: str
    function: Callable[..., Result]
    arguments: dict[str, Any]
    identity: object = None
    """What the result depends on, as JSON data. None means the function's name and the arguments."""

    @cached_property
    def file_name(self) -> str:
        identity = [self.function.__name__, self.arguments] if self.identity is None else self.identity
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        words = re.sub(r"[^A-Za-z0-9]+", "-", self.name).strip("-")
        return f"{words[:_NAME_CHARACTERS]}-{digest[:_DIGEST_DIGITS]}.json"


class BatchRun:
    """The tasks of one folder. `results` and `errors` are by file name, and stay valid after an interruption."""

    def __init__(self, tasks: Sequence[BatchTask], folder: Path) -> None:
        self._folder = folder
        self._tasks = {task.file_name: task for task in tasks}
        self.results: dict[str, Result] = {}
        self.errors: dict[str, str] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot make the folder: {error.strerror}") from error
        for name in self._tasks:
            with suppress(OSError, ValueError):
                self.results[name] = json.loads((folder / name).read_text(encoding="utf-8"))

    @property
    def pending(self) -> list[str]:
        return [name for name in self._tasks if name not in self.results and name not in self.errors]

    def execute(self, workers: int, scheduler: str | None = None) -> None:
        """Results are saved as they arrive, so an interruption, a full disk or a lost scheduler keeps them."""
        if not self.pending:
            return
        check_output(self._folder / self.pending[0], [".json"])
        refresh = _TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else _LOG_REFRESH_SECONDS
        with (
            _backends(scheduler) as backend,
            tqdm(unit="job", total=len(self._tasks), initial=len(self.results), mininterval=refresh) as bar,
        ):
            while self.pending:
                # A dead worker takes down every task in flight, so those are run again alone to find the cause.
                for name in self._attempt_all(self.pending, -1 if scheduler else workers, backend, bar):
                    if self._attempt_all([name], 1, backend, bar):
                        self.errors[name] = "its worker died (out of memory, a crash or a kill)"
                        bar.update()

    def _attempt_all(
        self, names: list[str], workers: int, backend: Callable[[], parallel_config], bar: tqdm
    ) -> list[str]:
        """Returns the tasks that were in flight if a worker died."""
        in_flight: dict[str, None] = {}

        def calls() -> Iterator[object]:
            for name in names:
                in_flight[name] = None
                # Bound here, the arguments travel with the task. Dask would store them on a worker, which may die.
                yield delayed(partial(_attempt, name, self._tasks[name].function, self._tasks[name].arguments))()

        # With one job joblib would run tasks in this process, where a crash would end the whole batch.
        options = {"n_jobs": 2, "pre_dispatch": 1} if workers == 1 else {"n_jobs": workers}
        try:
            with backend():
                for outcome in Parallel(**options, batch_size=1, return_as="generator_unordered")(calls()):
                    self._record(outcome)
                    del in_flight[outcome.file_name]
                    bar.update()
        except Exception as error:
            # Tasks catch their own errors, so this is the pool's, unless saving failed or nothing was started.
            if isinstance(error, InputError) or not in_flight:
                raise
        return list(in_flight)

    def _record(self, outcome: _Outcome) -> None:
        if outcome.result is None:
            self.errors[outcome.file_name] = outcome.error
            return
        with replacing(self._folder / outcome.file_name) as file:
            json.dump(outcome.result, file)
        self.results[outcome.file_name] = outcome.result


def _attempt(file_name: str, function: Callable[..., Result], arguments: dict[str, Any]) -> _Outcome:
    """The result goes through JSON, so that a fresh one is just like one that is read back."""
    try:
        return _Outcome(file_name, result=json.loads(json.dumps(function(**arguments))))
    except InputError as error:
        return _Outcome(file_name, error=str(error))
    except Exception as error:
        return _Outcome(file_name, error=f"{type(error).__name__}: {error}")


def call_in_worker(function: Callable[[], object], workers: int) -> None:
    """For work that is deaf to signals, as compiling is: a worker can be killed. The pool stays for reuse."""
    # If the worker dies, the tasks meet the same fate one by one, and are reported by name.
    with _backends(None) as backend, backend(), suppress(BrokenExecutor):
        Parallel(n_jobs=max(2, workers))([delayed(function)()])


def _leave_with_parent(parent: int) -> None:
    """A worker whose batch was killed would otherwise finish its task for nobody, and then idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _backends(scheduler: str | None) -> Iterator[Callable[[], parallel_config]]:
    """Gives a function that opens a fresh backend, since one that has seen a worker die cannot be reused."""
    if scheduler is None:
        yield partial(
            parallel_config, "loky", inner_max_num_threads=1, initializer=_leave_with_parent, initargs=(os.getpid(),)
        )
        return
    require(find_spec("distributed"), "--scheduler needs Dask: install orderopt with its `cluster` extra")
    from orderopt.commands.batches.cluster import ClusterBackend, connected

    with connected(scheduler) as client:
        yield lambda: parallel_config(ClusterBackend(client, scheduler))
