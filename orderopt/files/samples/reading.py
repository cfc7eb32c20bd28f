"""Reads samples: tables, NumPy and MATLAB arrays, alignments, dimod sample sets and Qiskit's counts."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from orderopt.core.data import Data
from orderopt.files.access import PathLike, parsing, read_json, reading
from orderopt.files.arrays import read_arrays, read_matlab
from orderopt.files.columns.building import data_of, spins_in_blocks
from orderopt.files.columns.names import are_ignored
from orderopt.files.columns.packing import ONLY_FIT, blocks_of, samples_from_array
from orderopt.files.columns.samples import JUDGED_ROWS, Roles, SampleChoices, names_counts
from orderopt.files.objects.matrices import Matrix
from orderopt.files.samples.download import dwave_samples
from orderopt.files.samples.libraries import is_alignment, is_parquet, read_alignment, read_parquet
from orderopt.files.samples.objects import data_of_frame, data_of_object, overridden
from orderopt.files.samples.tables import bit_rows, read_sample_table
from orderopt.files.signatures import known_format
from orderopt.support.errors import InputError, require

_log = logging.getLogger(__name__)


def data_of_file(path: PathLike, choices: SampleChoices) -> Data:
    name = Path(path).name
    if path == "dwave":
        path, choices = dwave_samples(), choices._replace(roles={1: "count", **(choices.roles or {})})
    data = _read(path, choices)
    return replace(data, name=name, variables=replace(data.variables, origins=(Path(path).stat(),)))


def _read(path: PathLike, choices: SampleChoices) -> Data:
    with reading(path) as file:
        kind = "parquet" if is_parquet(file) else "alignment" if is_alignment(file) else None
        if not (kind := kind or known_format(file, "save the samples as CSV or .npy")):
            return read_sample_table(file, choices)
        flags = {"--header": choices.header, "--column-roles": choices.roles, "--weights": choices.weights}
        for flag, value in flags.items():
            if value is not None and (kind in ("json", "alignment") or flag == "--header"):
                _log.info("note: %s has no effect, since the samples are not a text table", flag)
        if kind == "parquet":
            return data_of_frame(read_parquet(file), choices)
        if kind == "alignment":
            require(not choices.only_spins, f"it is an alignment, whose letters are no spins; {ONLY_FIT}")
            return read_alignment(file)
        if kind == "json":
            return _from_json(file)
        require(kind in ("numpy", "matlab"), "it holds a graph, not samples; give it as --graph")
        return _from_arrays(read_arrays(file) if kind == "numpy" else read_matlab(file), choices)


def _from_json(path: Path) -> Data:
    content = read_json(path)
    if content.get("type") == "SampleSet":
        import dimod

        with parsing("dimod JSON"):
            return replace(
                data_of_object(dimod.SampleSet.from_serializable(content), SampleChoices()), layout="sample set"
            )
    counts = content["counts"] if isinstance(content.get("counts"), dict) else content
    are_numbers = counts and all(type(count) in (int, float) for count in counts.values())
    if are_numbers and all(re.fullmatch(r"[01][01 ]*", key) for key in counts):
        rows = bit_rows(list(counts))[:, ::-1]
        data = samples_from_array(rows, np.array(list(counts.values()), float), range(rows.shape[1]), "binary")
        return replace(data, notes=("the keys are read as Qiskit's: qubit 0 is the last character",))
    if are_numbers and all(re.fullmatch(r"0x[0-9a-fA-F]+|[0-9]+", key) for key in counts):
        raise InputError("Qiskit's counts must have bit strings for keys, as get_counts gives, and not numbers")
    raise InputError("the JSON is neither a dimod SampleSet nor Qiskit's counts")


def _from_arrays(arrays: Mapping[str, Matrix], choices: SampleChoices) -> Data:
    unused = dict(arrays)
    counts_name = next((name for name in unused if names_counts(name) or name.lower() == "weights"), None)
    counts = None if counts_name is None else np.ravel(unused.pop(counts_name))
    labels = np.ravel(unused.pop("labels")).tolist() if "labels" in unused else None
    tables = [name for name, array in unused.items() if array.ndim > 1] or list(unused)
    require(len(tables) == 1 or "samples" in tables, f"it holds the arrays {tables}; name the one to read 'samples'")
    table = unused.pop("samples" if "samples" in tables else tables[0])
    rows = table if isinstance(table, np.ndarray) else table.toarray()
    is_table = rows.ndim == 2 and rows.size and rows.dtype.kind in "iuf"
    if is_table and counts is None and (labels is None or len(labels) != rows.shape[1]):
        data = _from_numbers(rows, choices)
    else:
        data = data_of_object(rows, choices)
    notes = [are_ignored(list(unused))] if unused else []
    return overridden(replace(data, notes=(*notes, *data.notes)), counts, labels)


def _from_numbers(rows: np.ndarray, choices: SampleChoices) -> Data:
    """As in a text file, a column may hold counts."""
    # In unsigned bytes, 2x − 1 turns −1 into 255, which is no count.
    head = rows[:JUDGED_ROWS, 1:]
    is_wrapped = rows.dtype == np.uint8 and (head == 255).any() and np.isin(head, (1, 255)).all()
    require(not is_wrapped, "it holds 255, which is −1 wrapped in uint8; save the spins as int8")
    if data := spins_in_blocks(lambda: blocks_of(rows), choices.columns(None, rows.shape[1]), choices):
        return data
    columns = [column.fill(rows[:, column.number - 1]) for column in choices.columns(None, rows.shape[1])]
    return data_of(Roles(columns, choices), choices.only_spins)
