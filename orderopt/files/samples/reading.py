"""Reads samples: tables, NumPy and MATLAB arrays, alignments, dimod sample sets and Qiskit's counts."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from orderopt.core.data import Data
from orderopt.files.access import PathLike, parsing, read_json, reading
from orderopt.files.arrays import read_arrays, read_matlab
from orderopt.files.columns.arrays import JUDGED_ROWS, array_columns, samples_name
from orderopt.files.columns.building import data_of
from orderopt.files.columns.names import are_ignored
from orderopt.files.columns.packing import ONLY_FIT, SampleBuilder, samples_from_array
from orderopt.files.columns.sample_frames import data_from_frame
from orderopt.files.columns.samples import SampleChoices, assign_roles, names_counts
from orderopt.files.objects.matrices import Matrix
from orderopt.files.samples.bit_strings import bit_rows
from orderopt.files.samples.download import dwave_samples
from orderopt.files.samples.libraries import is_alignment, is_parquet, read_alignment, read_parquet
from orderopt.files.samples.objects import data_of_object
from orderopt.files.samples.tables import read_sample_table
from orderopt.files.signatures import known_format
from orderopt.support.errors import InputError, require

_log = logging.getLogger(__name__)


def data_of_file(path: PathLike, choices: SampleChoices) -> Data:
    return replace(_read(path, choices), name=Path(path).name)


def _read(path: PathLike, choices: SampleChoices) -> Data:
    if path == "dwave":
        path, choices = dwave_samples(), choices._replace(roles={1: "count", **(choices.roles or {})})
    with reading(path) as file:
        kind = "parquet" if is_parquet(file) else "alignment" if is_alignment(file) else None
        if not (kind := kind or known_format(file, "save the samples as CSV or .npy")):
            return read_sample_table(file, choices)
        flags = {"--header": choices.header, "--column-roles": choices.roles}
        for flag, value in flags.items():
            if value is not None and (kind in ("json", "alignment") or flag == "--header"):
                _log.info("note: %s has no effect, since the samples are not a text table", flag)
        if kind == "parquet":
            return data_from_frame(read_parquet(file), choices, is_file=True)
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
        return _from_qiskit(counts)
    if are_numbers and all(re.fullmatch(r"0x[0-9a-fA-F]+|[0-9]+", key) for key in counts):
        raise InputError("Qiskit's counts must have bit strings for keys, as get_counts gives, and not numbers")
    raise InputError("the JSON is neither a dimod SampleSet nor Qiskit's counts")


def _from_qiskit(counts: dict[str, float]) -> Data:
    """Spaces only part the registers."""
    strings, numbers = [key.replace(" ", "") for key in counts], range(1, len(counts) + 1)
    qubits = len(strings[0])
    builder = SampleBuilder(qubits, range(qubits), "entry")
    builder.add(bit_rows(strings, qubits, numbers, "entry")[:, ::-1], np.array(list(counts.values()), float), numbers)
    return builder.build("histogram", "binary", ["the keys are read as Qiskit's: qubit 0 is the last character"])


def _from_arrays(arrays: Mapping[str, Matrix], choices: SampleChoices) -> Data:
    unused = dict(arrays)
    counts_name = next((name for name in unused if names_counts(name) or name.lower() == "weights"), None)
    counts = None if counts_name is None else np.ravel(unused.pop(counts_name))
    labels = np.ravel(unused.pop("labels")).tolist() if "labels" in unused else None
    table = unused.pop(samples_name(unused))
    rows = table if isinstance(table, np.ndarray) else table.toarray()
    if counts is None and rows.ndim == 2 and rows.size and rows.dtype.kind in "iuf":
        data = _from_numbers(rows, labels, choices)
    else:
        data = data_of_object(rows, choices, counts, labels)
    return replace(data, notes=(*([are_ignored(list(unused))] if unused else []), *data.notes))


def _from_numbers(rows: np.ndarray, labels: list[Any] | None, choices: SampleChoices) -> Data:
    """The first rows show whether they are spins, which are then packed a block at a time."""
    chosen = choices.by_index(None, rows.shape[1])
    with suppress(*() if choices.only_spins else (InputError,)):
        roles = assign_roles(array_columns(rows, JUDGED_ROWS), chosen, choices)
        if choices.only_spins or not roles.needs_all_rows:
            counts = None if roles.count is None else rows[:, roles.count]
            samples = samples_from_array(_take_columns(rows, roles.variables), counts, labels)
            return replace(samples, notes=tuple(roles.notes))
    columns = array_columns(rows)
    if labels is not None and len(labels) == len(columns):
        chosen = dict.fromkeys(range(len(columns)), "variable") | chosen
        labels = [label for at, label in enumerate(labels) if chosen[at] in ("variable", "text")]
    return data_of(columns, assign_roles(columns, chosen, choices), labels, only_spins=False)


def _take_columns(rows: np.ndarray, columns: list[int]) -> np.ndarray:
    """Adjacent columns are taken as a view, so that a mapped file is not loaded whole."""
    if columns and columns[-1] - columns[0] == len(columns) - 1:
        return rows[:, columns[0] : columns[-1] + 1]
    return rows[:, columns]
