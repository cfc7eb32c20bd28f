"""Writes a model's samples a block at a time, and other tables of its names."""

import csv
import io
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from itertools import islice
from typing import IO

import numpy as np

from orderopt.core.variables import Variables
from orderopt.files.access import PathLike
from orderopt.files.cells import as_cell, number_in
from orderopt.files.outputs import replacing

_as_text = np.frompyfunc(lambda value: "" if value is None else str(value), 1, 1)
_LONGEST_MEASURE = "U32"
"""Derived: a time with microseconds and an offset."""
_ROWS_AT_ONCE = 8192
"""Not tuned: the text of that many rows is little memory."""


def write_samples_npy(variables: Variables, blocks: Iterable[np.ndarray], count: int, file: IO[bytes]) -> None:
    """Values that are not all numbers become text, since an array of objects would be a pickle."""
    dtype = variables.dtype
    if dtype.hasobject:
        dtype = np.array([str(value) for values in variables.values for value in values]).dtype
        dtype = np.promote_types(dtype, _LONGEST_MEASURE) if variables.ranges else dtype
    np.lib.format.write_array_header_1_0(
        file, {"descr": dtype.str, "fortran_order": False, "shape": (count, len(variables))}
    )
    for block in blocks:
        file.write((_as_text(block) if block.dtype.hasobject else block).astype(dtype, copy=False).tobytes())


def write_samples_csv(variables: Variables, blocks: Iterable[np.ndarray], file: IO[bytes]) -> None:
    if variables.named:
        _write_rows([map(as_cell, variables.labels)], file)
    if not variables.coding:
        guarded = {value: as_cell(value) for values in variables.values for value in values}
        guarded = {value: cell for value, cell in guarded.items() if cell is not value}
        for block in blocks:
            rows = block.tolist()
            _write_rows((map(guarded.get, row, row) for row in rows) if guarded else rows, file)
        return
    # Cells of one fixed width, padded with zero bytes that are then dropped, avoid a Python call for each value.
    cells = np.array([[f"{cell}{end}" for cell in variables.values[0]] for end in ",\n"], "S")
    for block in blocks:
        is_up = (block == 1).view(np.uint8)
        text = cells[0].take(is_up)
        text[:, -1] = cells[1].take(is_up[:, -1])
        file.write(text.tobytes().replace(b"\0", b""))


def write_table(
    rows: Iterable[Iterable[object]], path: PathLike | None, *, guarded: bool = True, separator: str = ","
) -> None:
    """As CSV, to standard output if there is no path. None is an empty cell. `guarded` text never becomes a formula."""
    guard = cache(lambda text: as_cell(text) if guarded and number_in(text) is None else text)
    cells = ([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    with replacing(path, binary=True) if path else nullcontext(sys.stdout.buffer) as file:
        while block := list(islice(cells, _ROWS_AT_ONCE)):
            _write_rows(block, file, separator)


def _write_rows(rows: Iterable[Iterable[object]], file: IO[bytes], separator: str = ",") -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    file.write(text.getvalue().encode())
