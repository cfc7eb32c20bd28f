"""The arrays in NumPy and MATLAB files."""

import zipfile
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

from orderopt.files.access import open_binary, parsing
from orderopt.files.objects.matrices import Matrix
from orderopt.support.errors import require


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each array of an `.npz`, without loading any. An `.npy` gives none."""
    shapes = {}
    with parsing("NumPy data (objects and pickles are never loaded)"), open_binary(path) as file:
        if file.read(2) == b"PK":
            with zipfile.ZipFile(file) as archive:
                for name in archive.namelist():
                    with archive.open(name) as member:
                        is_first = np.lib.format.read_magic(member) == (1, 0)
                        read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
                        shapes[name.removesuffix(".npy")] = read(member)[0]
    return shapes


def read_matlab(path: Path) -> dict[str, Matrix]:
    """The numeric arrays by name, those in a struct included, which is where SuiteSparse keeps its matrix."""
    with open_binary(path) as file, parsing("MATLAB data"):
        variables = scipy.io.loadmat(file, simplify_cells=True)
    arrays = {}
    for outer, content in variables.items():
        for name, value in content.items() if isinstance(content, dict) else [(outer, content)]:
            array = value if sparse.issparse(value) else np.asarray(value, object if isinstance(value, list) else None)
            if array.dtype.kind in "biufc" and not name.startswith("__"):
                arrays[name] = array
    require(arrays, "the MATLAB file holds no numeric array")
    return arrays
