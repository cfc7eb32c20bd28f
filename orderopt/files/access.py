"""Opening users' files within the stated limits, and writing files without losing or exposing anything."""

import csv
import gzip
import io
import json
import lzma
import os
import re
import shutil
import stat
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np

from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
CHUNK_BYTES = 2**18
"""How much of a file is scanned at a time. Measured: gzip is twice as fast as with 4 MB."""
_DOTS_PER_INCH = 130
"""A matter of taste: a figure of 10 inches then fills a laptop's screen."""
COMPRESSED = (".gz", ".xz", ".zip")
MAX_EXPANDED_BYTES = 2**28
_MAX_EXPANSION = 100
"""A compressed file may reach the first, in half a second, or this many times its size. Samples shrink 20-fold."""
MAX_LINE_BYTES = 2**26
MAX_LINES = 50_000_000
MAX_COLUMNS = 100_000
MAX_DOCUMENT_BYTES = 2**29
"""Stated limits, not tuned. They admit an order of a million names on one line, and such a graph in any format."""
_inputs: ContextVar[tuple[os.stat_result, ...]] = ContextVar("inputs", default=())
"""Of the files that what is now written was made from."""
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
"""What makes a spreadsheet run a cell, after any apostrophes that the text has of its own."""
_NO_FORMULA = re.compile(r"-[0-9]+(\.[0-9]+)?|[-+]")
"""A negative number, or a sign by itself, which is how an alignment writes a gap."""


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """The readers look at a file more than once, so a pipe is copied first."""
    if not path.is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        with path.open("rb") as pipe, (copy := Path(folder, path.name)).open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield copy


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Whatever goes wrong inside becomes one error that names the file."""
    try:
        with rereadable(Path(path)) as file:
            yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file") from error
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: it is damaged or cannot be read: {error}") from error


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around another library's parser, which may raise anything on a damaged file."""
    try:
        yield
    except (InputError, UnicodeDecodeError, OSError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"it is not valid {kind}: {error!r}") from error


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    require(len(names) == 1, f"the archive holds {len(names)} files, and must hold one")
    return names[0]


def suffix_of(path: Path) -> str:
    """The suffix of the content, in lower case."""
    if path.suffix.lower() == ".zip":
        with parsing("zip"), zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive)).suffix.lower()
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def _expanded(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with parsing("zip"), zipfile.ZipFile(path) as archive:
            return archive.open(_only_member(archive))
    if suffix == ".gz":
        return cast(IO[bytes], gzip.open(path))
    return lzma.open(path) if suffix == ".xz" else path.open("rb")


def check_expansion(path: Path, size: int, floor: int) -> None:
    """Of a file whose content takes `size` bytes or more. Any file may expand to `floor`."""
    require(
        size <= max(floor, _MAX_EXPANSION * path.stat().st_size),
        f"it expands past the limit of {floor >> 20:,} MB, or {_MAX_EXPANSION} times its size; store it uncompressed",
    )


@lru_cache(maxsize=16)
def _check_extent(path: Path, _version: tuple[int, ...], by_line: bool, most_bytes: int | None) -> None:
    """One quick pass, since a parser would take minutes to reach a limit. A file that has passed is remembered."""
    size = lines = last_line = 0
    with _expanded(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            size += len(chunk)
            check_expansion(path, size, MAX_EXPANDED_BYTES)
            if most_bytes and max(size, path.stat().st_size) > most_bytes:
                raise InputError(f"it is larger than the limit of {most_bytes >> 20:,} MB for this kind of file")
            if by_line:
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                last_line = len(chunk) - 1 - end + (last_line if end < 0 else 0)
                lines += chunk.count(b"\n") or chunk.count(b"\r")
                require(last_line <= MAX_LINE_BYTES, f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB")
                require(lines <= MAX_LINES, f"it has more lines than the limit of {MAX_LINES:,}")


def open_binary(path: Path, *, by_line: bool = False, most_bytes: int | None = None) -> IO[bytes]:
    """Every input is opened here, so that the limits hold in every reader."""
    if by_line or most_bytes or path.suffix.lower() in COMPRESSED:
        status = path.stat()
        _check_extent(path, (status.st_ino, status.st_size, status.st_mtime_ns), by_line, most_bytes)
    return _expanded(path)


def open_text(path: Path, most_bytes: int | None = None) -> IO[str]:
    """Text that is parsed whole has a limit of `most_bytes`, in place of those on lines."""
    return io.TextIOWrapper(open_binary(path, by_line=not most_bytes, most_bytes=most_bytes), encoding="utf-8-sig")


def read_json(path: Path, list_as: str | None = None) -> dict[str, Any]:
    """An object. A bare list is taken too, if `list_as` gives it a key."""
    with open_text(path, MAX_DOCUMENT_BYTES) as file, parsing("JSON"):
        content = json.load(file)
    require(list_as or isinstance(content, dict), "the JSON is not an object")
    return content if isinstance(content, dict) else {str(list_as): content}


def check_columns(count: int, most: int = MAX_COLUMNS) -> None:
    require(count <= most, f"it has more columns than the limit of {most:,}; wider samples can be saved as .npy")


def check_format(version: object, newest: int) -> None:
    if not isinstance(version, int) or version <= 0:
        raise InputError("it carries no format version of orderopt")
    require(version <= newest, f"it has format {version}, from a newer orderopt; this one reads up to {newest}")


def label_from_text(text: str) -> Hashable:
    """Plain integers become integers. "007" and "1.0" stay text."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text


def label_to_json(label: Hashable) -> object:
    if isinstance(label, tuple):
        return [label_to_json(part) for part in label]
    plain = label.item() if isinstance(label, np.generic) else label
    return plain if isinstance(plain, int | float | str | None) else str(plain)


def label_from_json(value: object) -> Hashable:
    require(not isinstance(value, dict), "a label is a JSON object")
    return tuple(map(label_from_json, value)) if isinstance(value, list) else value


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and _FORMULA_START.match(value) and not _NO_FORMULA.fullmatch(value)
    return f"'{value}" if is_formula else value


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text) else text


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
