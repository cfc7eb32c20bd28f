"""Jobs as tasks: what identifies one, and how its input files reach a worker."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from joblib import cpu_count

from orderopt.commands.batches.plan import FILE_SETTINGS, Job
from orderopt.commands.batches.runner import BatchTask, Result
from orderopt.commands.derive import derive_as_set
from orderopt.commands.search import search
from orderopt.files.graphs.reading import names_a_graph
from orderopt.support.errors import InputError
from orderopt.support.interrupts import Interrupted
from orderopt.support.settings.deriving import DeriveSettings
from orderopt.support.settings.search import Settings

_DEFAULTS = {Settings: asdict(Settings(objective="dk")), DeriveSettings: asdict(DeriveSettings())}
"""What the names of stored results leave out. It must not follow a change of default."""


def job_name(settings: Job) -> str:
    subject = Path(str(settings.graph or settings.samples)).name
    if isinstance(settings, DeriveSettings):
        return f"{subject} derive seed {settings.seed}"
    return f"{subject} {settings.method} {settings.objective} seed {settings.seed}"


def changed_settings(settings: Job) -> dict[str, object]:
    """Only what differs from the defaults, so that a setting added later leaves old results' names alone."""
    defaults = _DEFAULTS[type(settings)]
    changed = {name: value for name, default in defaults.items() if (value := getattr(settings, name)) != default}
    return changed | {"command": "derive"} if isinstance(settings, DeriveSettings) else changed


def tasks_of(jobs: Sequence[Job], workers: int, send_files: bool) -> list[BatchTask]:
    """With `send_files`, a task carries its inputs' content, so the workers need no shared disk."""

    @cache
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    content = cache(Path.read_bytes)
    spare_cores = max(1, cpu_count() // workers)
    tasks = []
    for settings in jobs:
        paths = {name: path for name in FILE_SETTINGS if (path := _readable_file(getattr(settings, name, None)))}
        identity = changed_settings(settings) | {name: [path.name, digest(path)] for name, path in paths.items()}
        threads = spare_cores if settings.jobs == -1 else min(settings.jobs, spare_cores)
        files = {name: (path.name, content(path)) for name, path in paths.items() if send_files}
        arguments = {"settings": settings, "threads": threads, "files": files}
        tasks.append(BatchTask(job_name(settings), _run_job, arguments, identity=identity))
    return tasks


def _readable_file(value: str | None) -> Path | None:
    """Anything else is a name, or a mistake that its own job will report."""
    is_file = value and not names_a_graph(value) and Path(value).is_file() and os.access(value, os.R_OK)
    return Path(str(value)) if is_file else None


def _run_job(settings: Job, threads: int, files: dict[str, tuple[str, bytes]]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        copies: dict[str, Any] = {}
        for setting, (name, content) in files.items():
            copy = Path(folder, setting, name)
            copy.parent.mkdir()
            copy.write_bytes(content)
            copies[setting] = str(copy)
        local = replace(settings, jobs=threads, **copies)
        try:
            result = derive_as_set(local) if isinstance(local, DeriveSettings) else search(local)
        except Interrupted:
            raise InputError("it was interrupted") from None
    return result.to_json() | {"settings": changed_settings(settings)}
