"""METIS's nested dissection, which runs in a child process.

During a call METIS takes over SIGTERM for its whole process, with a handler that crashes on any thread but its own.
It also holds Python's lock, and cannot be interrupted.
"""

import os
import pickle
import subprocess
import sys
import warnings
import weakref
from array import array
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from orderopt.core.graph import Graph
from orderopt.support.budget import Budget
from orderopt.support.compiling import start_up

IS_INSTALLED = find_spec("pymetis") is not None
"""pymetis has no wheel for some platforms."""
_POLL_SECONDS = 0.02
"""Not tuned: far below the half second by which a limit may be overrun."""


class _Child:
    """Answers one task after another, since starting takes as long as a hundred small dissections."""

    def __init__(self) -> None:
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("metis_child.py")), *map(str, sys.path)]
        pipe = subprocess.PIPE
        # In a session of its own, the child does not get the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
        weakref.finalize(self, _end, self._process)
        with start_up():
            self._exchange(None)

    def answer(self, task: tuple, budget: Budget) -> array | None:
        """None if the budget expired first, or the process has ended."""
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(self._exchange, task)
            try:
                while not (wait([answer], _POLL_SECONDS).done or budget.expired()):
                    pass
            finally:
                if not answer.done():
                    self._process.kill()
        return answer.result()

    def _exchange(self, task: tuple | None) -> array | None:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if task:
                pickle.dump(task, self._process.stdin)
                self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        return None


def _end(process: subprocess.Popen) -> None:
    with suppress(OSError), process:
        process.kill()


_idle: defaultdict[int, list[_Child]] = defaultdict(list)
"""By the id of their parent, since a fork must not share its parent's pipes."""


def dissect(graph: Graph, budget: Budget, **options: int) -> np.ndarray | None:
    """A sampling order, or None if it was stopped or failed. The options are METIS's, such as `seed` and `ufactor`."""
    elimination_order = _ask("dissect", graph, options, budget)
    return None if elimination_order is None else elimination_order[::-1].copy()


def bisect(graph: Graph, seed: int, budget: Budget) -> np.ndarray | None:
    """Each node's side, 0 or 1, of a cut with few edges, and sides within a tenth of even."""
    return _ask("bisect", graph, {"seed": seed, "ufactor": 100}, budget)


def _ask(job: str, graph: Graph, options: dict[str, int], budget: Budget) -> np.ndarray | None:
    rows = (array("q", part.astype(np.int64).tobytes()) for part in (graph.indptr, graph.indices))
    task, idle = (job, *rows, options), _idle[os.getpid()]
    while IS_INSTALLED and not budget.expired():
        try:
            child, is_new = idle.pop(), False
        except IndexError:
            child, is_new = _Child(), True
        if (answer := child.answer(task, budget)) is not None:
            idle.append(child)
            return np.array(answer, np.int64)
        # An older child may only have left for want of work.
        if is_new and not budget.expired():
            warnings.warn("a METIS seed is left out, since its process failed", stacklevel=1)
            break
    return None
