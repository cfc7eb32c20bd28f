"""Reads samples: tables, NumPy and MATLAB arrays, dimod sample sets and Qiskit's counts."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from orderopt.api.inputs import as_samples
from orderopt.files.access import PathLike, parsing, read_arrays, read_json, reading
from orderopt.files.arrays import read_matlab
from orderopt.files.columns.arrays import array_roles, samples_name
from orderopt.files.columns.names import are_ignored
from orderopt.files.columns.samples import SampleChoices, names_counts
from orderopt.files.samples.download import dwave_samples
from orderopt.files.samples.tables import bit_rows, read_sample_table
from orderopt.files.signatures import known_format
from orderopt.files.table import Table
from orderopt.graphs.matrices import Matrix
from orderopt.models.sample_input import SampleBuilder
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require

_FIRST_ROLES = {None: None, "spin": "spin", "count": "count", "index": "ignore"}
"""The role that each value of `--first-column` gives."""
_log = logging.getLogger(__name__)


def read_samples(
    path: PathLike,
    *,
    header: bool | None = None,
    first_column: str | None = None,
    spins: int | None = None,
    roles: Mapping[Any, str] | None = None,
) -> Samples:
    """Read a file of samples in a format of docs/formats.md.

    The other arguments settle a table that is refused as ambiguous. The result's `notes` say which columns were
    ignored, and which were given a role that their names do not state.

    Args:
        path: The file, or "dwave" for the public D-Wave samples, which are downloaded once.
        header: Whether the first row holds names.
        first_column: "spin", "count" or "index".
        spins: The number of spins expected.
        roles: "spin", "count" or "ignore" for any columns, each by name or by number from 1.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (file := pathlib.Path(folder, "spins.csv")).write_text("id,a,b,count\\n7,1,-1,3\\n9,1,1,2\\n")
    ...     samples = read_samples(file)
    >>> samples.labels, samples.reads, samples.notes
    (('a', 'b'), 5, ("the column 'id' is ignored",))
    """
    require(first_column in _FIRST_ROLES, f"--first-column takes spin, count or index, not {first_column!r}")
    choices = SampleChoices(header=header, first_role=_FIRST_ROLES[first_column], roles=roles, spins=spins)
    with reading(dwave_samples() if path == "dwave" else path) as file:
        kind = known_format(file, "save the samples as CSV or .npy")
        if kind is None:
            return read_sample_table(Table(file), choices)
        require(kind in ("numpy", "matlab", "json"), "it holds a graph, not samples; give it as --graph")
        for flag, value in ("--header", header), ("--first-column", first_column), ("--column-roles", roles):
            if value is not None and (kind == "json" or flag == "--header"):
                _log.info("note: %s has no effect, since the samples are not a text table", flag)
        if kind == "json":
            return _from_json(file)
        return _from_arrays(read_arrays(file) if kind == "numpy" else read_matlab(file), choices)


def _from_json(path: Path) -> Samples:
    content = read_json(path)
    if content.get("type") == "SampleSet":
        import dimod

        with parsing("dimod JSON"):
            return replace(as_samples(dimod.SampleSet.from_serializable(content)), layout="sample set")
    counts = content["counts"] if isinstance(content.get("counts"), dict) else content
    are_numbers = counts and all(type(count) in (int, float) for count in counts.values())
    if are_numbers and all(re.fullmatch(r"[01][01 ]*", key) for key in counts):
        return _from_qiskit(counts)
    if are_numbers and all(re.fullmatch(r"0x[0-9a-fA-F]+|[0-9]+", key) for key in counts):
        raise InputError("Qiskit's counts must have bit strings for keys, as get_counts gives, and not numbers")
    raise InputError("the JSON is neither a dimod SampleSet nor Qiskit's counts")


def _from_qiskit(counts: dict[str, float]) -> Samples:
    """Spaces only part the registers."""
    strings, numbers = [key.replace(" ", "") for key in counts], range(1, len(counts) + 1)
    qubits = len(strings[0])
    builder = SampleBuilder(qubits, range(qubits), "entry")
    builder.add(bit_rows(strings, qubits, numbers, "entry")[:, ::-1], np.array(list(counts.values()), float), numbers)
    return builder.build("histogram", "binary", ["the keys are read as Qiskit's: qubit 0 is the last character"])


def _from_arrays(arrays: Mapping[str, Matrix], choices: SampleChoices) -> Samples:
    unused = dict(arrays)
    counts_name = next(filter(names_counts, unused), None)
    counts = None if counts_name is None else np.ravel(unused.pop(counts_name))
    labels = np.ravel(unused.pop("labels")).tolist() if "labels" in unused else None
    table = unused.pop(samples_name(unused))
    rows = table if isinstance(table, np.ndarray) else table.toarray()
    notes = [are_ignored(list(unused))] if unused else []
    if counts is None and rows.ndim == 2 and rows.size and rows.dtype.kind in "iuf":
        roles = array_roles(rows, choices)
        notes += roles.notes
        counts = None if roles.count is None else rows[:, roles.count]
        rows = _take_columns(rows, roles.spins)
    return replace(as_samples(rows, counts, labels), notes=tuple(notes))


def _take_columns(rows: np.ndarray, columns: list[int]) -> np.ndarray:
    """Adjacent columns are taken as a view, so that a mapped file is not loaded whole."""
    if columns and columns[-1] - columns[0] == len(columns) - 1:
        return rows[:, columns[0] : columns[-1] + 1]
    return rows[:, columns]
