"""Columns as `Data`."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from orderopt.core.data import MAX_VALUES, Data
from orderopt.core.labels import index_nodes
from orderopt.core.ranges import kind_of
from orderopt.core.variables import GAP, SPIN_VALUES, Variables
from orderopt.files.columns.packing import ONLY_FIT, blocks_of, checked_labels, packed, place_of_row, with_counts
from orderopt.files.columns.samples import JUDGED_ROWS, Roles, SampleChoices, advice_on, has_known_role
from orderopt.files.columns.values import Column, spelling_of
from orderopt.support.errors import InputError, require


def data_of(roles: Roles, only_spins: bool, lines: np.ndarray | None = None, *, are_typed: bool = False) -> Data:
    """`lines` are the rows' places in a text file.

    With `are_typed`, as for a DataFrame's categories and text, values that look like spins stay as they are.
    """
    variables, coding = roles.variables, _coding_of(roles.variables)
    if only_spins or (coding and not are_typed and not any(column.has_gaps for column in variables)):
        down = 0 if any(0 in column.values and not column.answers for column in variables) else -1
        spins = np.array([_spins(column, down, lines) for column in variables])
        data = packed(blocks_of(spins.T), _labels(variables), "bool" if coding == "bool" else None)
    else:
        data = _records(variables, coding)
    return _with_others(data, roles, roles.count.row_numbers() if roles.count else None, lines)


def spins_in_blocks(
    blocks: Callable[[], Iterator[np.ndarray]], columns: list[Column], choices: SampleChoices
) -> Data | None:
    """Packs a large table of spins as it is read. None leaves the table, and any fault in it, to `data_of`."""

    def spins(roles: Roles) -> Iterator[np.ndarray]:
        places = np.array([column.number - 1 for column in roles.variables])
        for block in blocks():
            if roles.count:
                counts.append(block[:, roles.count.number - 1].copy())
            yield block.take(places, axis=1) if len(places) < len(columns) else block

    counts: list[np.ndarray] = []
    with suppress(InputError):
        head = next(blocks())[:JUDGED_ROWS].T.copy()
        # Counts may be 1 for a long way down, so a column that could be them is judged whole.
        for column, cells in zip(columns, head, strict=True):
            if (column.number in (1, len(columns)) or has_known_role(column.name)) and (cells == 1).all():
                column.fill(np.concatenate([block[:, column.number - 1].copy() for block in blocks()]))
            else:
                column.fill(cells)
        roles = Roles(columns, choices)
        if all(column.like_spins for column in roles.variables) and all(column.values for column in columns):
            data = packed(spins(roles), _labels(roles.variables))
            return _with_others(data, roles, np.concatenate(counts) if counts else None, None)
    return None


def _labels(variables: Sequence[Column]) -> list[Hashable] | None:
    return None if variables[0].name is None else [column.name_or_number for column in variables]


def _with_others(data: Data, roles: Roles, counts: np.ndarray | None, lines: np.ndarray | None) -> Data:
    try:
        return replace(with_counts(data, counts, lines), notes=tuple(roles.notes()), others=roles.others())
    except InputError as error:
        assert roles.count
        raise InputError(f"{error}; {advice_on(roles.count)}") from error


def _coding_of(variables: Sequence[Column]) -> str | None:
    """If the variables are all spins, and agree on how to write them."""
    if not all(column.like_spins for column in variables):
        return None
    levels = {value for column in variables if not column.is_bool for value in column.values}
    return None if {-1, 0} <= levels else "binary" if 0 in levels else "spin" if levels else "bool"


def _spins(column: Column, down: int, lines: np.ndarray | None) -> np.ndarray:
    """Each row's spin, with `down` for no and false."""
    spin_of: dict[str, int] = {"-1": -1, "0": 0, "1": 1, "+1": 1, "-1.0": -1, "0.0": 0, "1.0": 1}
    spin_of |= dict(zip(column.answers or (), (down, 1), strict=False))
    no_spin = 2
    by_code = [spin_of.get(spelling_of(value).lower(), no_spin) for value in column.values]
    spins = np.array([*by_code, *[no_spin] * -GAP], np.int8)[column.codes]
    for row in np.flatnonzero(spins == no_spin)[:1]:
        value = None if column.codes[row] == GAP else column.values[column.codes[row]]
        fault = "is missing" if value is None else f"holds {value!r:.40}, which is not a spin (±1 or 0/1)"
        advice = advice_on(column, "ignore", "count")
        raise InputError(f"{place_of_row(row, lines)}: {column.title} {fault}; {ONLY_FIT}; or else {advice}")
    return spins


def _records(variables: Sequence[Column], coding: str | None) -> Data:
    values = [_both_answers(column, coding) or tuple(column.values) for column in variables]
    codes: np.ndarray = np.array([column.codes for column in variables], _code_type(values))
    for column, row, both in zip(variables, codes, values, strict=True):
        if len(both) > len(column.values):
            row[row != GAP] = both.index(column.values[0])
    labels = _labels(variables)
    named = Variables.of(checked_labels(labels, len(variables)), values, named=labels is not None)
    return Data(named, codes, np.ones(codes.shape[1], np.int64)).packed()


def _code_type(values: Sequence[Sequence[Hashable]]) -> type:
    return np.int16 if max(map(len, values)) < np.iinfo(np.int16).max else np.int32


def _both_answers(column: Column, coding: str | None) -> tuple[Hashable, ...] | None:
    """A column that only ever says yes could have said no, and so could a spin."""
    if column.is_declared or len(column.values) != 1:
        return None
    (value,) = column.values
    if column.answers and isinstance(value, str):
        case = str.upper if value.isupper() else str.title if value.istitle() else str.lower
        return tuple(value if word == spelling_of(value) else case(word) for word in column.answers)
    return SPIN_VALUES["bool"] if column.is_bool else SPIN_VALUES[coding] if coding else None


def on_same_values(first: Data, second: Data) -> tuple[Data, Data]:
    """Both with the variables of the first, and its values followed by those that only rows of the second have."""
    first, second = first.unpacked(), second.unpacked()
    wanted, found = first.n, second.n
    require(wanted == found, f"the validation rows have {found} variables, but the training rows have {wanted}")
    columns = np.arange(wanted)
    if second.variables.named:
        columns = np.argsort(index_nodes(second.labels, first.labels, "the header of the validation rows"))
    values, codes = [], (first.codes.astype(np.int32), second.codes[columns].astype(np.int32))
    for node, column in enumerate(columns.tolist()):
        own = first.variables.values[node]
        twins = {spelling_of(value): value for value in own if value is not None} | {value: value for value in own}
        other = [twins.get(value, twins.get(spelling_of(value), value)) for value in second.variables.values[column]]
        used = [other[code] for code in np.unique(codes[1][node]).tolist() if code != GAP]
        joined = sorted(dict.fromkeys([*own, *used]), key=lambda value: value is None)
        known = [value for value in joined if value is not None]
        require(
            len(known) <= MAX_VALUES or kind_of(known),
            f"with the validation rows, {first.labels[node]!r} has more than the limit of {MAX_VALUES} values",
        )
        places = {value: place for place, value in enumerate(joined)}
        for old, rows in zip((own, other), codes, strict=True):
            rows[node] = np.array([*(places.get(value, GAP) for value in old), *[GAP] * -GAP])[rows[node]]
        values.append(tuple(joined))
    variables, dtype = replace(first.variables, values=values).as_places(), _code_type(values)
    first = replace(first, variables=variables, cells=codes[0].astype(dtype))
    second = replace(second, variables=variables, cells=codes[1].astype(dtype))
    both = first.packed(), second.packed()
    return both if all(each.is_packed for each in both) else (first, second)
