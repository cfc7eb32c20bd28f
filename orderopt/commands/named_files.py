"""Which flags name files, so that no command replaces or exposes what it reads."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import filterfalse

from orderopt.files.access import PathLike
from orderopt.files.outputs import check_output, protecting, replacing
from orderopt.support.errors import InputError

INPUTS = ("graph", "samples", "valid", "evidence", "start", "order", "model", "network", "file")
OUTPUTS = ("out", "plot", "marginals", "refitted")


def check_if_given(path: str | None, suffixes: Collection[str]) -> str | None:
    """The suffix of an optional output, which is refused before any work if it could not be written."""
    return check_output(path, suffixes) if path else None


@contextmanager
def protecting_files(runs: Sequence[object], more_outputs: Sequence[PathLike] = ()) -> Iterator[None]:
    """For a command's arguments, or the settings of a batch's jobs."""
    outputs = [*_named(runs, OUTPUTS), *more_outputs]
    storages = _named([run for run in runs if getattr(run, "method", "optuna") == "optuna"], ["storage"])
    paths = [storage.removeprefix("sqlite:///") for storage in storages]
    studies = {os.path.realpath(path) for path in paths if not re.search(r"://|\?|^:memory:", path)}
    with protecting(set(_named(runs, INPUTS)), [*outputs, *studies]):
        # Optuna would create a study's file with the usual permissions. An empty one serves as a journal or SQLite.
        for path in filterfalse(os.path.exists, studies):
            with suppress(InputError), replacing(path):
                pass
        yield


def _named(runs: Sequence[object], flags: Sequence[str]) -> list[str]:
    return [path for run in runs for flag in flags if (path := getattr(run, flag, None))]
