"""Writes a model's samples a block at a time."""

import csv
import io
from collections.abc import Iterable
from typing import IO

import numpy as np

from orderopt.api.model import AutoregressiveModel
from orderopt.files import access

_CELLS = {"spin": ("-1", "1"), "binary": ("0", "1"), "bool": ("False", "True")}
"""How each coding writes a spin that is down, and one that is up."""


def write_samples_npy(model: AutoregressiveModel, blocks: Iterable[np.ndarray], count: int, file: IO[bytes]) -> None:
    dtype = np.dtype(bool if model.coding == "bool" else np.int8)
    np.lib.format.write_array_header_1_0(
        file, {"descr": dtype.str, "fortran_order": False, "shape": (count, len(model.labels))}
    )
    for block in blocks:
        file.write(block.tobytes())


def write_samples_csv(model: AutoregressiveModel, blocks: Iterable[np.ndarray], file: IO[bytes]) -> None:
    if model.named:
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(map(access.as_cell, model.labels))
        file.write(header.getvalue().encode())
    # Cells of one fixed width, padded with zero bytes that are then dropped, avoid a Python call for each value.
    cells = np.array([[f"{cell}{end}" for cell in _CELLS[model.coding]] for end in ",\n"], "S")
    for block in blocks:
        is_up = (block == 1).view(np.uint8)
        text = cells[0].take(is_up)
        text[:, -1] = cells[1].take(is_up[:, -1])
        file.write(text.tobytes().replace(b"\0", b""))
