"""Writing files without losing or exposing anything."""

import csv
import os
import stat
import uuid
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from orderopt.files.access import PathLike
from orderopt.files.cells import as_cell
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 130
"""A matter of taste: a figure of 10 inches then fills a laptop's screen."""
_inputs: ContextVar[tuple[os.stat_result, ...]] = ContextVar("inputs", default=())
"""Of the files that what is now written was made from."""


@contextmanager
def protecting(inputs: Iterable[PathLike], outputs: Iterable[PathLike]) -> Iterator[None]:
    """Refuses an output that is an input or another output. What is written inside is as private as the inputs."""
    sources = [path for path in inputs if os.path.exists(path)]
    taken = {_identity(path): f"the input {path}" for path in sources}
    for path in outputs:
        if not _is_stream(Path(path)):
            require(_identity(path) not in taken, f"{path}: it would replace {taken.get(_identity(path))}; rename it")
            taken[_identity(path)] = f"the other output {path}"
    with as_private_as(map(os.stat, sources)):
        yield


@contextmanager
def as_private_as(origins: Iterable[os.stat_result]) -> Iterator[None]:
    token = _inputs.set((*_inputs.get(), *origins))
    try:
        yield
    finally:
        _inputs.reset(token)


def _identity(path: PathLike) -> Hashable:
    """The same under every name and link of a file."""
    return (os.stat(path).st_dev, os.stat(path).st_ino) if os.path.exists(path) else os.path.realpath(path)


def check_output(path: PathLike, suffixes: Collection[str]) -> str:
    """Refuse, before any work is done, an output that could not be written. Returns its suffix."""
    target = Path(path)
    require(target.suffix.lower() in suffixes, f"{path}: the name must end in one of {', '.join(suffixes)}")
    require(target.parent.is_dir(), f"{path}: the folder {target.parent} does not exist")
    require(not target.is_dir(), f"{path}: it is a folder")
    with _writing(path):
        if not _is_stream(target):
            with _partial_beside(Path(os.path.realpath(target))) as partial:
                partial.write_bytes(b"x")
    return target.suffix.lower()


def _is_stream(target: Path) -> bool:
    """A named pipe or a device, which must be written through and not replaced."""
    return os.path.exists(target) and not target.is_file()


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from error


@contextmanager
def _partial_beside(target: Path) -> Iterator[Path]:
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
    finally:
        with suppress(OSError):
            partial.unlink()


def _create(partial: Path, target: Path) -> None:
    """With the permissions of `target`, or the usual ones, less those of anyone who could not read it or an input."""
    partial.touch()
    usual = partial.stat()
    former = target.stat() if target.exists() else usual
    mode = stat.S_IMODE(former.st_mode)
    for source in former, *_inputs.get():
        if not source.st_mode & stat.S_IROTH:
            is_for_group = source.st_mode & stat.S_IRGRP and source.st_gid == usual.st_gid
            mode &= stat.S_IRWXU | (stat.S_IRWXG if is_for_group else 0)
    # Made anew, since whoever opened the first could go on reading it.
    partial.unlink()
    partial.touch(mode | stat.S_IWUSR, exist_ok=False)
    with suppress(PermissionError):  # Some file systems have no permissions.
        partial.chmod(mode | stat.S_IWUSR)


def _open_to_write(path: Path, binary: bool) -> IO[Any]:
    return path.open("wb") if binary else path.open("w", encoding="utf-8", newline="")


@contextmanager
def replacing(path: PathLike, binary: bool = False) -> Iterator[IO[Any]]:
    """Write beside `path`, and move into place only when all is written."""
    with _writing(path):
        if _is_stream(Path(path)):
            with _open_to_write(Path(path), binary) as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        with _partial_beside(target) as partial:
            _create(partial, target)
            with _open_to_write(partial, binary) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)


def write_csv(path: PathLike, rows: Sequence[Mapping[str, object]]) -> None:
    """The columns are the keys of all rows, in the sequence in which they first appear."""
    columns = list(dict.fromkeys(chain.from_iterable(rows)))
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for row in rows:
            # Most cells are no text, and sparing them a call keeps a large batch quick to stop.
            writer.writerow([as_cell(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns)])


def write_figure(figure: "Figure", path: PathLike) -> None:
    """In the format of the path's suffix."""
    with replacing(path, binary=True) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=_DOTS_PER_INCH)
