"""A caller's rows as a model's codes. The model says which columns are its variables, so no column is given a role."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from orderopt.api.data_input import as_samples
from orderopt.core.data import Data
from orderopt.core.labels import index_nodes, known_nodes
from orderopt.core.ranges import number_of
from orderopt.core.variables import GAP, Variables
from orderopt.files.columns.names import are_positions, listed
from orderopt.files.columns.notation import Notation, NotationError, is_measure, measured
from orderopt.files.columns.values import gap_marks, is_gap
from orderopt.files.samples.named_values import notation_of
from orderopt.files.samples.objects import is_frame, is_sample_set
from orderopt.files.samples.spellings import code_of, spin_in
from orderopt.support.errors import InputError, require, warn_of_input

_LEFT_OUT = object()
"""Stands for a key that a mapping lacks. That is unknown, even where a gap is a value."""
_MOST_LIKELIHOODS = 2**12
"""A stated limit on the distinct ones, since each is one more variable for every row."""


class _Cells(NamedTuple):
    cells: Sequence[object]
    """The distinct ones."""
    places: np.ndarray
    """Of each row's cell among them."""


@dataclass(frozen=True, eq=False)
class Matched:
    codes: np.ndarray
    """(variables, rows), with `GAP` for a gap and for a variable that has no column."""
    columns: dict[int, int]
    """From each variable that has a column to the place of that column."""
    spellings: dict[int, dict[int, object]]
    """For each of those, how the rows write each code that they hold."""
    variables: Variables
    """The model's, but spins are in the coding of the rows."""
    unseen: dict[int, np.ndarray]
    """For each variable that has such cells, the rows whose value the model lacks."""
    numbers: dict[int, np.ndarray]
    """For each variable of ranges that has a column, each row's number, or NaN."""
    soft: list[tuple[int, np.ndarray, list[int]]]
    """A variable, a likelihood for each of its codes, and the rows that have those in place of a value."""


def matched(rows: object, variables: Variables, but: Collection[int] = (), *, allows_unseen: bool = False) -> Matched:
    """From a DataFrame, an array, `Data`, or one or more mappings from label to value.

    The variables `but` are unknown, whatever value their columns hold, and are not missed if they have none.
    A value that the model lacks is refused, or else it is unknown too.
    """
    rows = as_samples(rows) if is_sample_set(rows) else rows
    header, columns = _header_and_columns(rows, variables)
    sources = _sources(header, len(columns), variables.labels)
    if lacking := [label for node, label in enumerate(variables.labels) if node not in sources and node not in but]:
        _warn_if_missed(rows, lacking, [name for at, name in enumerate(header or ()) if at not in sources.values()])
    soft = _take_soft_cells(columns, sources, variables) if as_mappings(rows) else []
    sources = {node: source for node, source in sources.items() if node not in but}
    count = len(rows.counts) if isinstance(rows, Data) else len(as_mappings(rows) or rows)  # type: ignore[arg-type]
    codes = np.full((len(variables) + variables.hidden, count), GAP, np.int8 if variables.coding else np.int32)
    spellings: dict[int, dict[int, object]] = {}
    distinct, unseen, numbers = {}, {}, {}
    for node, source in sources.items():
        distinct[node], places = columns[source] if isinstance(rows, Data) else _factorised(columns[source])
        if node in variables.ranges:
            numbers[node] = _numbers_in(distinct[node], variables, node, notation_of(rows))[places]
            codes[node], spellings[node] = variables.ranges[node].codes_of(numbers[node]), {}
            continue
        known, new = [GAP] * len(distinct[node]), np.zeros(len(distinct[node]), bool)
        for place, cell in enumerate(distinct[node]):
            try:
                known[place] = GAP if cell is _LEFT_OUT else code_of(variables, node, cell)
            except InputError:
                if variables.coding or not allows_unseen:
                    raise
                new[place] = True
        if new.any():
            cells = listed([distinct[node][place] for place in np.flatnonzero(new)])
            warn_of_input([f"{variables.labels[node]!r} has no value {cells}, which stays and counts as unknown"])
            unseen[node] = np.flatnonzero(new[places])
        codes[node] = np.array(known, codes.dtype)[places]
        spellings[node] = dict(zip(known, distinct[node], strict=True))
    _check_gaps(codes, sources, variables)
    if variables.coding and (coding := _coding_of(distinct, variables)):
        variables = Variables.of_spins(variables.labels, coding)
    return Matched(codes, sources, spellings, variables, unseen, numbers, soft)


def _take_soft_cells(
    columns: Sequence[np.ndarray], sources: Mapping[int, int], variables: Variables
) -> list[tuple[int, np.ndarray, list[int]]]:
    """They are left out of the columns."""
    holders = defaultdict(list)
    for node, source in sources.items():
        for row, cell in enumerate(columns[source]):
            if variables.is_soft(node, cell):
                holders[node, *variables.likelihoods(node, cell)[variables.places[node]]].append(row)
                columns[source][row] = _LEFT_OUT
    require(len(holders) <= _MOST_LIKELIHOODS, f"there are over {_MOST_LIKELIHOODS:,} likelihoods; give fewer rows")
    return [(node, np.array(weights), rows) for (node, *weights), rows in holders.items()]


def _numbers_in(
    cells: Sequence[object], variables: Variables, node: int, notation: Notation | None = None
) -> np.ndarray:
    """Of a column's distinct cells, with NaN for a gap."""
    zero, label = variables.ranges[node].zero, variables.labels[node]
    marks = gap_marks({cell for cell in cells if isinstance(cell, str)})
    known = {at: cell for at, cell in enumerate(cells) if not (cell is _LEFT_OUT or is_gap(cell) or str(cell) in marks)}
    texts = {place: cell.strip() for place, cell in known.items() if isinstance(cell, str)}
    try:
        known |= zip(texts, measured(list(texts.values()), None, notation) or texts.values(), strict=True)
    except NotationError as error:
        raise InputError(f"{label!r} {error}; write them as in 1234.5 and 2024-01-31, in a file with commas") from error
    numbers = np.full(len(cells), np.nan)
    for place, cell in known.items():
        numbers[place] = number = number_of(cell, zero)
        if not math.isfinite(number):
            kind = "dates" if isinstance(zero, date) else "durations" if isinstance(zero, timedelta) else "numbers"
            odd = next((text for text in texts.values() if not is_measure(text)), cell)
            raise InputError(f"{label!r} holds {kind}, and {odd!r} is not one")
    return numbers


def given_codes(cells: Mapping[int, object], variables: Variables) -> tuple[dict[int, int], dict[int, np.ndarray]]:
    """With each number that is among them, in an array of its own."""
    nodes = list(cells)
    if variables.coding:
        down = -1 if variables.coding == "spin" else 0
        for node, value in cells.items():
            is_valid = np.ndim(np.asarray(value, object)) == 0 and value in (1, down)
            require(is_valid, f"the value given for {variables.labels[node]!r} must be {down} or 1, not {value!r}")
        return {node: int(value == down) for node, value in cells.items()}, {}
    numbers = {node: _numbers_in([cells[node]], variables, node) for node in nodes if node in variables.ranges}
    codes = [
        int(variables.ranges[node].codes_of(numbers[node])[0]) if node in numbers else code_of(variables, node, cell)
        for node, cell in cells.items()
    ]
    if GAP in codes:
        raise InputError(f"the value given for {variables.labels[nodes[codes.index(GAP)]]!r} is missing")
    return dict(zip(nodes, codes, strict=True)), numbers


def is_list(labels: object) -> bool:
    return isinstance(labels, list | range) or getattr(labels, "ndim", 0) == 1


def asked_nodes(labels: Any, variables: Variables) -> list[int]:
    """Of a list of labels, of one, or with None of all. A tuple is one label."""
    if labels is None:
        return list(range(len(variables)))
    several = list(labels) if is_list(labels) else [labels]
    are_labels = several and all(isinstance(label, Hashable) for label in several)
    require(are_labels, f"give a label or a list of labels, not {labels!r}")
    is_known = not isinstance(labels, tuple) or labels in variables.labels
    require(is_known, f"the model has no variable {labels!r}; a tuple is one label, so give several as a list")
    return index_nodes(several, variables.labels, "the list of labels").tolist()


def whole_spins(rows: object, labels: Sequence[Hashable]) -> Data | None:
    """The rows packed, if they are `Data` of spins or an array of numbers that lack nothing. That is far quicker."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf" and rows.size and not _has_gaps(rows):
        return as_samples(rows, spins=len(labels)).matched(labels, "the model")
    if isinstance(rows, Data) and rows.variables.coding and (rows.n == len(labels) or not rows.variables.named):
        return rows.matched(labels, "the model")
    return None


def _has_gaps(numbers: np.ndarray) -> bool:
    return bool(np.ma.is_masked(numbers) or np.isnan(numbers.max()))


def as_mappings(rows: object) -> Sequence[Mapping[Hashable, object]] | None:
    """The rows, if they are one or more mappings from label to value. A row of a DataFrame is one too."""
    if isinstance(rows, Mapping) or (hasattr(rows, "iloc") and not is_frame(rows)):
        return [dict(rows.items())]  # type: ignore[attr-defined]
    are_mappings = isinstance(rows, list | tuple) and rows and all(isinstance(row, Mapping) for row in rows)
    return rows if are_mappings else None  # type: ignore[return-value]


def as_table(rows: object) -> np.ndarray:
    """Lists keep the kind of each cell, and a masked cell is a gap."""
    rows = rows.tolist() if isinstance(rows, np.ma.MaskedArray) else rows
    table = np.array(rows, object) if isinstance(rows, list | tuple) else np.asarray(rows)
    require(table.ndim >= 2, f"the rows must have the shape (rows, variables), not {table.shape}")
    return table


def _header_and_columns(rows: object, variables: Variables) -> tuple[Sequence[Hashable] | None, Sequence[Any]]:
    if isinstance(rows, Data):
        header = rows.labels if rows.variables.named else None
        return header, list(map(_of_codes, rows.values, rows.unpacked().codes))
    if mappings := as_mappings(rows):
        keys = list(dict.fromkeys(key for row in mappings for key in row))
        if not hasattr(rows, "iloc"):
            index_nodes(keys, variables.labels, "a row")
        return keys, [np.fromiter((row.get(key, _LEFT_OUT) for row in mappings), object) for key in keys]
    if is_frame(rows):
        names = rows.columns.tolist()
        are_labels = len(names) < len(variables) and set(range(len(variables))) == set(variables.labels)
        is_unnamed = names and are_positions(names) and not are_labels
        return None if is_unnamed else names, [series for _, series in rows.items()]
    table = as_table(rows)
    return None, list(table.reshape(len(table), int(np.prod(table.shape[1:]))).T)


def _of_codes(values: tuple[Hashable, ...], codes: np.ndarray) -> _Cells:
    """Without the values that no row has, which the model need not know."""
    used, places = np.unique(codes, return_inverse=True)
    return _Cells([None if code == GAP else values[code] for code in used.tolist()], places)


def _sources(header: Sequence[Hashable] | None, width: int, labels: Sequence[Hashable]) -> dict[int, int]:
    if header is None:
        fault = f"the rows have {width} columns, but the model has {len(labels)} variables"
        require(width == len(labels), f"{fault}; to leave some out, name the columns")
        return {node: node for node in range(width)}
    nodes = known_nodes(header, labels)
    # A column that has a variable's very name comes before one that differs from it in case.
    exact = {node for name, node in zip(header, nodes, strict=True) if node is not None and name == labels[node]}
    used = [
        place
        for place, (name, node) in enumerate(zip(header, nodes, strict=True))
        if node is not None and (node not in exact or name == labels[node])
    ]
    require(
        used or not header,
        f"no column is a variable of the model: the rows have {listed(header)}, and it has {listed(labels)}",
    )
    return dict(zip(index_nodes([header[at] for at in used], labels, "the header").tolist(), used, strict=True))


def _warn_if_missed(rows: object, lacking: Sequence[Hashable], others: Sequence[Hashable]) -> None:
    """A name may be misspelt. A reader that knew nothing of the model may have taken a variable for counts or ids."""
    if others or isinstance(rows, Data):
        beside = f"; the model has no variable {listed(others)}" if others else ""
        warn_of_input([f"the rows have no column for {listed(lacking)}, which is left unknown{beside}"])


def _factorised(column: Any) -> _Cells:
    """From a Series or a vector."""
    try:
        if hasattr(column, "factorize"):
            places, cells = column.factorize()
            return _Cells([*cells.tolist(), *[None] * bool((places < 0).any())], places)
        if column.dtype != object:
            cells, places = np.unique(column, return_inverse=True)
            return _Cells(cells.tolist(), places)
        # One NaN does not equal another.
        listed_cells = [None if isinstance(cell, float) and cell != cell else cell for cell in column.tolist()]
        index = {cell: place for place, cell in enumerate(dict.fromkeys(listed_cells))}
    except TypeError as error:
        raise InputError("a cell holds several values") from error
    return _Cells(list(index), np.fromiter(map(index.__getitem__, listed_cells), np.int64, len(listed_cells)))


def _check_gaps(codes: np.ndarray, sources: Mapping[int, int], variables: Variables) -> None:
    has_gap_values = any(None in values for values in variables.values)
    others = [node for node in sources if None not in variables.values[node]] if has_gap_values else []
    if labels := [variables.labels[node] for node in others if (codes[node] == GAP).any()]:
        warn_of_input([f"a gap is a value of this model, but not in {listed(labels)}, so there it is left unknown"])


def _coding_of(cells: Mapping[int, Sequence[object]], variables: Variables) -> str | None:
    """That of rows of spins, from each variable's distinct cells. A 0 among ±1 may well stand for a gap."""
    found = {spin_in(cell): variables.labels[node] for node, distinct in cells.items() for cell in distinct}
    if 0 in found and -1 in found:
        raise InputError(f"the spins mix 0, in {found[0]!r}, with -1, in {found[-1]!r}; they must be all ±1 or all 0/1")
    return "binary" if 0 in found else "spin" if -1 in found else None
