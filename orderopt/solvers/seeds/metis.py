"""METIS's nested dissection, which holds Python's lock and cannot be interrupted.

So a large graph goes to a child process, which runs this file as a script. It imports nothing of orderopt, to start
quickly.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import pymetis

_POLL_SECONDS = 0.02
"""Not tuned: far below the half second by which a limit may be overrun."""
_TASK_FILE = "task.npz"
_ORDER_FILE = "order.npy"

# METIS keeps its random state in a global.
_metis_lock = Lock()


class Task(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    seed: int
    imbalance: int
    """METIS's `ufactor`: by how many thousandths the larger side of a cut may exceed an even share."""


def dissect(task: Task) -> np.ndarray:
    """A sampling order."""
    options = pymetis.Options(seed=int(task.seed), ufactor=int(task.imbalance))
    with _metis_lock:
        adjacency = pymetis.CSRAdjacency(task.indptr, task.indices)
        elimination_order, _ = pymetis.nested_dissection(adjacency, options=options)
    return np.array(elimination_order, np.int64)[::-1].copy()


def dissect_in_child(task: Task, must_stop: Callable[[], bool]) -> np.ndarray | None:
    """The same order, or None if it was stopped or failed."""
    with tempfile.TemporaryDirectory(prefix="orderopt-") as folder:
        np.savez(Path(folder, _TASK_FILE), **task._asdict())
        # In a session of its own, the child does not get the terminal's Ctrl-C.
        command = [sys.executable, __file__, folder]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as child:
            try:
                while child.poll() is None and not must_stop():
                    time.sleep(_POLL_SECONDS)
            finally:
                child.kill()
        if child.returncode == 0:
            return np.load(Path(folder, _ORDER_FILE))
    if not must_stop():
        warnings.warn(f"a METIS seed is left out: its process ended with {child.returncode}", stacklevel=1)
    return None


if __name__ == "__main__":
    with np.load(Path(sys.argv[1], _TASK_FILE)) as stored:
        np.save(Path(sys.argv[1], _ORDER_FILE), dissect(Task(**stored)))
