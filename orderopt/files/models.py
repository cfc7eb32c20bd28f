"""The model file, an `.npz` of plain arrays, and the files of samples and log-probabilities made from a model."""

import csv
import io
import json
from collections.abc import Iterable
from typing import IO

import numpy as np

from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.graphs.indexed import index_nodes
from orderopt.models.autoregressive import AutoregressiveModel
from orderopt.models.samples import CODINGS
from orderopt.ordering.criterion import terms_of_size
from orderopt.support.errors import require

MODEL_FORMAT = 1
_CELLS = {"spin": ("-1", "1"), "binary": ("0", "1"), "bool": ("False", "True")}


def write_model(model: AutoregressiveModel, path: PathLike) -> None:
    access.check_output(path, [".npz"])
    with access.replacing(path, binary=True) as file:
        np.savez_compressed(
            file,
            format=MODEL_FORMAT,
            labels=json.dumps(access.label_to_json(model.labels)),
            named=model.named,
            coding=model.coding,
            model_order=model.model_order,
            l1=model.l1,
            order=model.order,
            parent_counts=[len(parents) for parents in model.parents],
            parents=np.concatenate(model.parents),
            coefficients=np.concatenate(model.coefficients),
        )


def read_model(path: PathLike) -> AutoregressiveModel:
    with access.reading(path) as file:
        arrays = access.read_arrays(file)
        require("coefficients" in arrays and "format" in arrays, "it is not a model file of orderopt")
        access.check_format(arrays["format"].tolist(), MODEL_FORMAT)
        with access.parsing("model data"):
            return _checked_model(arrays)


def _checked_model(arrays: dict[str, np.ndarray]) -> AutoregressiveModel:
    """The kernels do not check their indices, so every one is checked here."""
    labels = tuple(map(access.label_from_json, json.loads(str(arrays["labels"]))))
    order, counts, parents = (
        arrays[name].astype(np.int64, casting="safe") for name in ("order", "parent_counts", "parents")
    )
    n, model_order, coefficients = (
        len(labels),
        int(arrays["model_order"]),
        arrays["coefficients"].astype(float),
    )
    index_nodes(labels, labels, "the model")
    require(n and sorted(order.tolist()) == list(range(n)), "its order is not a permutation of its variables")
    ranks = np.argsort(order)
    is_whole = counts.shape == (n,) and 0 <= counts.min() <= counts.max() < n and parents.shape == (counts.sum(),)
    require(is_whole and parents.min(initial=0) >= 0, "its parent sets are damaged")
    require((ranks[parents] < np.repeat(ranks, counts)).all(), "a variable comes before one of its parents")
    terms = [terms_of_size(count, model_order) for count in counts.tolist()]
    require(model_order > 0 and coefficients.shape == (sum(terms),), "its coefficients do not match its terms")
    require(
        np.isfinite(coefficients).all() and str(arrays["coding"]) in CODINGS,
        "its coefficients or coding are damaged",
    )
    return AutoregressiveModel(
        labels,
        order,
        tuple(np.split(parents, np.cumsum(counts)[:-1])),
        tuple(np.split(coefficients, np.cumsum(terms)[:-1])),
        model_order,
        float(arrays["l1"]),
        str(arrays["coding"]),
        bool(arrays["named"]),
    )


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
