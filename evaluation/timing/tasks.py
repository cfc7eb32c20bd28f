"""Runs the jobs and measures them. A worker imports this by name, since the jobs cannot be pickled."""

import ctypes
import gc
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

from evaluation.harness import Row
from evaluation.speed import run_command
from evaluation.timing.jobs import COMMANDS, FUNCTIONS, Job

_REPEATED_SECONDS = 0.2
"""A call that is quicker runs twice, since the first may load a kernel or a module."""


def _megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def _call_cost(call: Callable[[], object]) -> Row:
    # The inputs, and what earlier jobs left, would slow each collection during the call.
    gc.collect()
    gc.freeze()
    if is_linux := sys.platform == "linux":
        # Freed memory goes back to the system, or the call would reuse it unseen. The peak then starts again.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _megabytes("VmRSS")
    started = time.process_time()
    call()
    seconds = time.process_time() - started
    return {"cpu_seconds": seconds, "peak_mb": max(0, round(_megabytes("VmHWM") - before)) if is_linux else None}


def _cost(door: str, job: Job, size: int, is_first: bool) -> Row:
    if door == "command":
        return run_command(*job.prepare(size)).cost
    cost = _call_cost(job.prepare(size))
    return _call_cost(job.prepare(size)) if is_first or cost["cpu_seconds"] < _REPEATED_SECONDS else cost


def _row(door: str, job: Job, is_quick: bool) -> Row:
    unit, tiny, usual = job.sizes or ("", 0, 0)
    sizes = {"tiny": tiny} if is_quick or not job.sizes else {"tiny": tiny, "usual": usual, "large": 10 * usual}
    row: Row = {"door": door, "job": job.name, "unit": unit}
    for name, size in sizes.items():
        cost = _cost(door, job, size, name == "tiny")
        row |= {name: size or None, f"{name}_seconds": cost["cpu_seconds"], f"{name}_mb": cost["peak_mb"]}
    return row | ({"growth": row["large_seconds"] / row["usual_seconds"]} if "large" in row else {})


def timings(names: str, is_quick: bool) -> Row:
    """Of the jobs whose names match a pattern. One task holds them all, since they share their inputs."""
    doors = {"python": FUNCTIONS, "command": COMMANDS}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        chosen = [(door, job) for door, jobs in doors.items() for job in jobs if re.match(names, job.name)]
        rows = [_row(door, job, is_quick) for door, job in chosen]
    gc.unfreeze()
    return {"rows": rows}


def first_search() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        cost = run_command("search", "--graph", "grid:6", cache=Path(folder)).cost
    row = {"door": "command", "job": "search, grid:6, with nothing compiled"}
    return {"rows": [row | {"tiny_seconds": cost["cpu_seconds"], "tiny_mb": cost["peak_mb"]}]}
