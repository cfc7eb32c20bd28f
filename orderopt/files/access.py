"""Opening users' files, compressed or not, and replacing files without ever leaving half of one."""

import csv
import gzip
import io
import json
import lzma
import os
import re
import shutil
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np

from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
CHUNK_BYTES = 2**22
"""How much of a file is scanned at a time. Not tuned: it makes the calls few, and is little memory."""
_DOTS_PER_INCH = 130
"""A matter of taste: a figure of 10 inches then fills a laptop's screen."""
_COMPRESSED = (".gz", ".xz", ".zip")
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
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def open_binary(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with parsing("zip"), zipfile.ZipFile(path) as archive:
            return archive.open(_only_member(archive))
    if suffix == ".gz":
        return cast(IO[bytes], gzip.open(path))
    return lzma.open(path) if suffix == ".xz" else path.open("rb")


def open_text(path: Path) -> IO[str]:
    return io.TextIOWrapper(open_binary(path), encoding="utf-8-sig")


def read_json(path: Path) -> dict[str, Any]:
    with open_text(path) as file, parsing("JSON"):
        content = json.load(file)
    require(isinstance(content, dict), "the JSON is not an object")
    return content


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an `.npz`, or that of an `.npy`, which is mapped and not loaded. Nothing is unpickled."""
    with parsing("NumPy data (objects and pickles are never loaded)"):
        if path.suffix.lower() == ".npy":
            return {"array": np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))}
        with open_binary(path) as file:
            loaded = np.load(file, allow_pickle=False)
            return {"array": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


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
    return target.exists() and not target.is_file()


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
            with _open_to_write(partial, binary) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, partial)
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
