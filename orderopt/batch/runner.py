"""Runs tasks through joblib, saves each result as it arrives, and skips those that are already saved."""

import hashlib
import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from orderopt.files.access import check_output, replacing
from orderopt.support.errors import InputError, require

Result = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    function: Callable[..., Result]
    arguments: dict[str, Any]
    identity: Any = None
    """What the result depends on, as JSON data. None means the function's name and the arguments."""

    @property
    def file_name(self) -> str:
        identity = [self.function.__name__, self.arguments] if self.identity is None else self.identity
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        return f"{re.sub(r'[^A-Za-z0-9]+', '-', self.name).strip('-')[:60]}-{digest[:16]}.json"


class Run:
    """The tasks of one folder. `results` and `errors` are by file name, and stay valid after an interruption."""

    def __init__(self, tasks: Sequence[Task], folder: Path) -> None:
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
        progress = {
            "total": len(self._tasks),
            "initial": len(self.results),
            "mininterval": 0.1 if sys.stderr.isatty() else 5,
        }
        with _backends(scheduler) as backend, tqdm(unit="job", **progress) as bar:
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

        def calls() -> Iterator[Any]:
            for name in names:
                in_flight[name] = None
                # Bound here, the arguments travel with the task. Dask would store them on a worker, which may die.
                yield delayed(partial(_attempt, name, self._tasks[name].function, self._tasks[name].arguments))()

        # With one job joblib would run tasks in this process, where a crash would end the whole batch.
        options = {"n_jobs": 2, "pre_dispatch": 1} if workers == 1 else {"n_jobs": workers}
        try:
            with backend():
                for name, result, error in Parallel(**options, batch_size=1, return_as="generator_unordered")(calls()):
                    self._record(name, result, error)
                    del in_flight[name]
                    bar.update()
        except Exception as error:
            # Tasks catch their own errors, so this is the pool's, unless saving failed or nothing was started.
            if isinstance(error, InputError) or not in_flight:
                raise
        return list(in_flight)

    def _record(self, name: str, result: Result | None, error: str) -> None:
        if result is None:
            self.errors[name] = error
            return
        with replacing(self._folder / name) as file:
            json.dump(result, file)
        self.results[name] = result


def _attempt(name: str, function: Callable[..., Result], arguments: dict[str, Any]) -> tuple[str, Result | None, str]:
    try:
        return name, json.loads(json.dumps(function(**arguments))), ""
    except Exception as error:
        return name, None, str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _leave_with_parent(parent: int) -> None:
    """A worker whose batch was killed would otherwise finish its task for nobody, and then idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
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
    from orderopt.batch.cluster import ClusterBackend, connected

    with connected(scheduler) as client:
        yield lambda: parallel_config(ClusterBackend(client, scheduler))
