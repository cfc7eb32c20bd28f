"""Reads a batch file into the settings of each job."""

import difflib
import tomllib
from dataclasses import fields, replace
from itertools import product
from pathlib import Path
from typing import Any

from orderopt.files.access import PathLike, open_text, reading
from orderopt.files.graphs.reading import names_a_graph
from orderopt.support.errors import InputError, require
from orderopt.support.settings.deriving import DeriveSettings
from orderopt.support.settings.search import Settings

FILE_SETTINGS = ("graph", "samples", "start", "order", "evidence")
"""The settings that may name a file."""
MAX_JOBS = 100_000
"""A round number, not tuned: it stops a mistyped product of lists before it fills the memory."""
_MAX_BYTES = 2**24
"""Room for as many jobs written out one by one."""
Job = Settings | DeriveSettings
_COMMANDS: dict[str, type[Job]] = {"search": Settings, "derive": DeriveSettings}
_KEYS = {command: {setting.name for setting in fields(kind)} for command, kind in _COMMANDS.items()}
_KINDS = {"command": str} | {each.name: each.metadata["kind"] for kind in _COMMANDS.values() for each in fields(kind)}
Choices = dict[str, list[Any]]
"""The values of each setting, which are of that setting's own type."""
_OUTPUT_FLAGS = ("out", "plot", "json")


def read_plan(path: PathLike, objective: str = Settings.objective) -> list[Job]:
    """Every combination of each `[[job]]` table, with `objective` where it names none. A mistyped key refuses all."""
    with reading(path) as file, open_text(file, _MAX_BYTES) as text:
        try:
            content = tomllib.loads(text.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"it is not valid TOML: {error}") from error
        for key in content.keys() - {"defaults", "job"}:
            raise InputError(f"unknown table or key {key!r}; a batch file has [defaults] and [[job]]")
        defaults, tables = _checked(content.get("defaults", {}), "[defaults]"), content.get("job")
        require(isinstance(tables, list) and tables, "it has no [[job]] table")
        jobs: list[Job] = []
        for number, table in enumerate(tables or (), 1):
            kind, choices = _job_choices(defaults, _checked(table, f"job {number}"), f"job {number}")
            require("graph" in choices or "samples" in choices, f"job {number} has neither a graph nor samples")
            if kind is Settings:
                choices.setdefault("objective", [objective])
            for values in product(*choices.values()):
                jobs.append(_beside(kind(**dict(zip(choices, values, strict=True))), file.parent))
                require(len(jobs) <= MAX_JOBS, f"it expands to more than {MAX_JOBS:,} jobs")
        for key in defaults.keys() - {"command"}:
            require(
                any(hasattr(job, key) for job in jobs),
                f"[defaults]: {key!r} applies to none of the jobs; see `command`",
            )
        return jobs


def _job_choices(defaults: Choices, own: Choices, where: str) -> tuple[type[Job], Choices]:
    """A default that belongs to the other command is left out, so that one file can hold jobs of both."""
    command, *others = own.pop("command", defaults.get("command", ["search"]))
    require(not others, f"{where}: each command needs a [[job]] table of its own")
    require(command in _COMMANDS, f"{where}: the command must be {' or '.join(_COMMANDS)}, not {command!r}")
    for key in own:
        require(key in _KEYS[command], f"{where}: {key!r} does not apply to a {command} job; see its `command`")
    choices = {key: values for key, values in defaults.items() if key in _KEYS[command]} | own
    require(command == "search" or "samples" not in choices, f"{where}: a derive job takes couplings, not samples")
    return _COMMANDS[command], choices


def _checked(table: object, where: str) -> Choices:
    """Each key's values, as a list."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table")
    choices = {}
    for key, value in table.items():
        require(key not in _OUTPUT_FLAGS, f"{where}: {key!r} does not apply, since a batch saves each job as JSON")
        if key not in _KINDS:
            close = difflib.get_close_matches(key.lower(), _KINDS, n=1)
            raise InputError(f"{where}: unknown key {key!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        values = value if isinstance(value, list) else [value]
        if key in ("first", "beta"):
            # One value of these is itself a list, so it takes a list of lists to make several jobs.
            lists = values if values and all(isinstance(item, list) for item in values) else [values]
            values = [",".join(map(str, items)) for items in lists]
        elif key in ("header", "graph_header"):
            values = [("yes" if item else "no") if isinstance(item, bool) else item for item in values]
        kind = _KINDS[key]
        require(values, f"{where}: the list for {key!r} is empty")
        for item in values:
            is_whole = kind is int and type(item) is float and item.is_integer()
            fits = type(item) is kind or (kind is float and type(item) is int) or is_whole
            require(fits, f"{where}: {key!r} takes one {kind.__name__}, not {item!r}")
        choices[key] = [kind(item) for item in values]
    return choices


def _beside(settings: Job, folder: Path) -> Job:
    """A relative path is looked for beside the batch file first, and then in the working folder."""
    named = {
        name: value for name in FILE_SETTINGS if (value := getattr(settings, name, None)) and not names_a_graph(value)
    }
    found: dict[str, Any] = {name: str(folder / value) for name, value in named.items() if (folder / value).is_file()}
    return replace(settings, **found) if found else settings
