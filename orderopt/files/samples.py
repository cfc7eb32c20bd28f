"""Reads samples: rows, histograms, NumPy files and dimod sample sets."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

import numpy as np

from orderopt.files.access import (
    PathLike,
    label_from_text,
    parsing,
    read_arrays,
    read_json,
    reading,
    suffix_of,
)
from orderopt.files.download import dwave_samples
from orderopt.files.table import INDEX_NAMES, Table, is_text, number_in
from orderopt.models.sample_input import COUNT_NAMES, IGNORED_NAMES, SampleBuilder, as_samples
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require

_FIRST_COLUMNS = ("spin", "count", "index")
_CHOOSE_FIRST_COLUMN = "choose with --first-column spin, count or index"


def read_samples(
    path: PathLike, *, header: bool | None = None, first_column: str | None = None, spins: int | None = None
) -> Samples:
    """Read a file of samples, or with the name "dwave", the public D-Wave file, which is downloaded once.

    `header` and `first_column` ("spin", "count" or "index") settle an ambiguous table. So can `spins`,
    the number of spins expected.
    """
    require(
        first_column in (None, *_FIRST_COLUMNS),
        f"unknown first column {first_column!r}; {_CHOOSE_FIRST_COLUMN}",
    )
    with reading(dwave_samples() if path == "dwave" else path) as file:
        suffix = suffix_of(file)
        if suffix in (".npy", ".npz"):
            return _from_arrays(read_arrays(file), first_column, spins)
        if suffix == ".json":
            return _from_sample_set(file)
        return _from_table(Table(file), header, first_column, spins)


def _from_sample_set(path: Path) -> Samples:
    import dimod

    content = read_json(path)
    require(content.get("type") == "SampleSet", "the JSON is not a dimod SampleSet")
    with parsing("dimod JSON"):
        return replace(as_samples(dimod.SampleSet.from_serializable(content)), layout="sample set")


def _from_arrays(arrays: dict[str, np.ndarray], first_column: str | None, spins: int | None) -> Samples:
    counts = next((arrays.pop(name) for name in list(arrays) if name.lower() in COUNT_NAMES), None)
    labels = arrays.pop("labels", None)
    tables = [name for name, array in arrays.items() if array.ndim > 1] or list(arrays)
    require(
        len(tables) == 1 or "samples" in tables,
        f"it holds the arrays {tables}; name the one to read 'samples'",
    )
    rows = arrays["samples" if "samples" in tables else tables[0]]
    if counts is None and rows.ndim == 2 and rows.size and rows.dtype.kind in "iuf":
        # In unsigned bytes, 2x − 1 turns −1 into 255, which is no count.
        is_wrapped = rows.dtype == np.uint8 and (rows[:, 1:] == 255).any()
        require(not is_wrapped, "it holds 255, which is −1 wrapped in uint8; save the spins as int8")
        role = first_column or _role_of_first_column(rows[:, 0], rows.shape[1], spins, rows[:64, 1:])
        counts, rows = rows[:, 0] if role == "count" else None, rows[:, role != "spin" :]
    return as_samples(rows, counts, None if labels is None else labels.ravel().tolist())


def _role_of_first_column(values: np.ndarray, width: int, spins: int | None, others: np.ndarray) -> str:
    """`others` are the other columns of the first rows."""
    like_spins = np.isin(values, (-1, 0, 1)) | np.isnan(values)
    if width == 1:
        return "spin"
    if len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        raise InputError(
            f"the first column runs {values[0]:g}, {values[1]:g}, {values[2]:g}, …; {_CHOOSE_FIRST_COLUMN}"
        )
    if like_spins.all():
        return (
            "count" if spins == width - 1 and (values >= 0).all() and (values.all() or (others == -1).any()) else "spin"
        )
    # One bad value among spins must be refused as such, and not turn its column into counts.
    repeats = len(np.unique(others, axis=0)) < len(others)
    is_spin = like_spins.mean() > 0.5 and ((values == -1).any() or ((values == 0).any() and repeats))
    return "spin" if is_spin or (spins == width and (values <= 0).any()) else "count"


def _take_header(table: Table, header: bool | None) -> list[str] | None:
    if header is not None:
        return table.skip_row() if header else None
    names = None
    while len(table.head) > 1 and _is_header(table.head[0], [cells for _, cells in table.head[1:]]):
        names = table.skip_row()
    if names is None and table.skipped and len(table.skipped[-1][1]) == table.width - 1 > 1:
        # R leaves out the name of the column of row names.
        first = [cells[0] for _, cells in table.head]
        names = ["", *table.skipped[-1][1]] if first == [str(row + 1) for row in range(len(first))] else None
    if names is None and table.skipped and table.separator:
        number, cells = table.skipped[-1]
        is_title = len(cells) == 1 or any(" " in cell for cell in cells)
        require(
            is_title,
            f"line {number} has {len(cells)} names for {table.width} columns; if it is a title, say --header no",
        )
    if names is None and (comments := table.comments()):
        # NumPy writes a header as a comment. Between spaces, only short names tell it from a sentence.
        cells = table.cells(comments[-1])
        if len(cells) == table.width and (table.separator or all(re.search(r"^.$|\d", cell) for cell in cells[1:])):
            names = cells
    return names


def _is_header(row: tuple[int, list[str]], below: list[list[str]]) -> bool:
    number, cells = row
    values = [value for cell in cells if (value := number_in(cell)) is not None]
    if any(value < 0 or value != value for value in values) or len(set(values)) < len(values):
        return False
    if any(map(is_text, cells)) or cells[0] == "":
        row_is_named = (
            is_text(cells[0]) and all(is_text(other[0]) for other in below) and not any(map(is_text, cells[1:]))
        )
        is_known = any(cell.lower() in INDEX_NAMES | COUNT_NAMES for cell in cells)
        if not is_known and not row_is_named and 2 * len(values) >= len(cells) and set(values) <= {0, 1}:
            raise InputError(f"line {number} mixes spins with text: {cells}; if it holds names, say --header yes")
        return not row_is_named
    if "" in cells or len(cells) == 1:
        return False
    # Distinct integers are names if they could be neither spins nor a count and spins.
    firsts = {number_in(other[0]) for other in below}
    minus = any(number_in(cell) == -1 for other in below for cell in other)
    return max(values[1:]) > 1 or (minus and 0 in values[1:]) or (minus and -1 in firsts and values[0] != 1)


def _from_table(table: Table, header: bool | None, first_column: str | None, spins: int | None) -> Samples:
    names = _take_header(table, header)
    require(
        names is None or len(names) == table.width,
        f"the header has {len(names or ())} names for {table.width} columns",
    )
    plain = [name.lower() for name in names or ["?"] * table.width]
    count = next((column for column, name in enumerate(plain) if name in COUNT_NAMES), None)
    columns = [column for column, name in enumerate(plain) if column != count and name not in IGNORED_NAMES]
    role = first_column or (
        "index" if plain[0] in INDEX_NAMES else "spin" if count is not None or 0 not in columns else None
    )
    all_ones = False
    if role is None:
        cells = table.first_column()
        values = np.array([number_in(cell) for cell in cells], float)
        others = np.array(
            [[number_in(cell) for cell in row[1:]] for _, row in table.head if len(row) == table.width], float
        )
        role = _role_of_first_column(values, len(columns), spins, others)
        all_ones = role == "spin" and (values == 1).all() and names is None and spins is None and table.width > 1
    if role != "spin":
        count, columns = 0 if role == "count" else count, [column for column in columns if column]
    if count is not None:
        _refuse_grouped_digits(table, count, columns)
    builder = SampleBuilder("line")
    for numbers, block in table.numbers(columns if count is None else [*columns, count]):
        builder.add(block[:, : len(columns)], None if count is None else block[:, -1], numbers)
    labels: list[Hashable] | None = [label_from_text(names[column]) for column in columns] if names else None
    is_bool = bool(columns) and table.head[0][1][columns[0]].lower() in ("true", "false")
    samples = builder.build(len(columns), labels, "rows" if count is None else "histogram", "bool" if is_bool else None)
    # A histogram never repeats a row, so a repeat shows that the ones are spins.
    if all_ones and len(samples.distinct().counts) == len(samples.counts) > 1:
        raise InputError(f"the first column is all 1, as counts or a constant spin would be; {_CHOOSE_FIRST_COLUMN}")
    return replace(samples, remarks=table.remarks())


def _refuse_grouped_digits(table: Table, count: int, columns: list[int]) -> None:
    """A count of "2.000" or "2,000" beside plain spins may mean two thousand."""
    for number, cells in table.head:
        if len(cells) == table.width and columns and re.fullmatch(r"\d{1,3}[.,]\d{3}", cells[count]):
            is_plain = not re.search("[.,]", cells[columns[0]])
            require(
                not is_plain,
                f"line {number}: the count {cells[count]!r} is ambiguous; write whole numbers, ungrouped",
            )
