"""The arrays in NumPy and MATLAB files."""

import io
import math
import struct
import zlib
from collections import UserDict
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from orderopt.files.access import CHUNK_BYTES, COMPRESSED, check_expansion, open_binary, parsing
from orderopt.files.objects.matrices import Matrix
from orderopt.support.deferred import scipy_io
from orderopt.support.errors import require

MAX_ARRAY_BYTES = 2**30
"""What compressed arrays may always expand to. They declare their size, so it can be more than for text."""
_MATLAB_COMPRESSED = 15
_NUMPY = "NumPy data (objects and pickles are never loaded)"


class LazyArrays(UserDict[str, Any]):
    """Arrays by name. A function stands for each one until it is asked for."""

    def __getitem__(self, name: str) -> np.ndarray:
        if callable(self.data[name]):
            self.data[name] = self.data[name]()
        return self.data[name]


def read_arrays(path: Path) -> LazyArrays:
    """Those of an `.npz`, or that of an `.npy`, which is mapped and not loaded. Nothing is unpickled."""
    with parsing(_NUMPY), open_binary(path) as file:
        if path.suffix.lower() in COMPRESSED:
            content = np.load(io.BytesIO(file.read()), allow_pickle=False)
        else:
            content = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(content, np.ndarray):
        return LazyArrays(array=np.asarray(content))
    sizes = []

    def load(member: str) -> np.ndarray:
        with parsing(_NUMPY):
            sizes.append(_declared_bytes(content.zip, member))
            check_expansion(path, sum(sizes), MAX_ARRAY_BYTES)
            return content[member]

    return LazyArrays({member.removesuffix(".npy"): partial(load, member) for member in content.zip.namelist()})


def _declared_bytes(archive: ZipFile, member: str) -> int:
    with archive.open(member) as file:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
    return math.prod(shape) * max(1, dtype.itemsize)


def _inflated_bytes(file: IO[bytes]) -> int:
    """What the compressed variables of a MATLAB file declare. SciPy lists no sizes for the insides of a struct."""
    total, layout = 0, {b"IM": "<II", b"MI": ">II"}.get(file.read(128)[126:])
    while layout and len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(layout, tag)
        content = file.read(min(size, CHUNK_BYTES))
        if kind == _MATLAB_COMPRESSED:
            total += struct.unpack(layout, zlib.decompressobj().decompress(content, 8))[1]
        file.seek(size - len(content), io.SEEK_CUR)
    return total


def read_matlab(path: Path) -> dict[str, Matrix]:
    """The numeric arrays by name, those in a struct included, which is where SuiteSparse keeps its matrix."""
    with open_binary(path) as file, parsing("MATLAB data"):
        check_expansion(path, _inflated_bytes(file), MAX_ARRAY_BYTES)
        variables = scipy_io.loadmat(file, simplify_cells=True)
    arrays = {}
    for outer, content in variables.items():
        for name, value in content.items() if isinstance(content, dict) else [(outer, content)]:
            array = value if sparse.issparse(value) else np.asarray(value, object if isinstance(value, list) else None)
            if array.dtype.kind in "biufc" and not name.startswith("__"):
                arrays[name] = array
    require(arrays, "the MATLAB file holds no numeric array")
    return arrays
