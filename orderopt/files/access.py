"""Opening users' files within the stated limits."""

import gzip
import io
import json
import lzma
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, cast

from orderopt.support.errors import InputError, require

PathLike = str | os.PathLike[str]
CHUNK_BYTES = 2**18
"""How much of a file is scanned at a time. Measured: gzip is twice as fast as with 4 MB."""
COMPRESSED = (".gz", ".xz", ".zip")
MAX_EXPANDED_BYTES = 2**28
_MAX_EXPANSION = 100
"""A compressed file may reach the first, in half a second, or this many times its size. Samples shrink 20-fold."""
MAX_LINE_BYTES = 2**26
MAX_LINES = 50_000_000
MAX_COLUMNS = 100_000
MAX_DOCUMENT_BYTES = 2**29
"""Stated limits, not tuned. They admit an order of a million names on one line, and such a graph in any format."""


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
