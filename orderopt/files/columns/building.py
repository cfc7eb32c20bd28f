"""Columns whose roles are known, as `Data`."""

import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.data import MAX_VALUES, Data
from orderopt.core.graph import index_nodes
from orderopt.core.planes import block_length
from orderopt.core.variables import GAP, SPIN_VALUES, Variables
from orderopt.files.columns.names import listed
from orderopt.files.columns.packing import SampleBuilder, check_counts, checked_labels, counts_or_weights, numeric_array
from orderopt.files.columns.samples import Roles, advice_on
from orderopt.files.columns.values import Column, spelling_of
from orderopt.support.errors import InputError, require

_STRAY_SHARE = 0.001
"""So few cells that are no spins, in a table of spins, may be damage. A judgement, not tuned."""


def data_of(
    columns: Sequence[Column],
    roles: Roles,
    labels: Sequence[Hashable] | None,
    *,
    only_spins: bool,
    lines: Sequence[int] | None = None,
    are_typed: bool = False,
) -> Data:
    """`labels` are those of the variables, if they have any. `lines` are the rows' places in a text file.

    With `are_typed`, as for a DataFrame's categories and text, values that look like spins stay as they are.
    """
    variables = [columns[at] for at in roles.variables]
    counts = None if roles.count is None else columns[roles.count].row_numbers()
    unit, numbers = ("row", range(1, len(variables[0].codes) + 1)) if lines is None else ("line", lines)
    require(len(numbers), "there are no samples")
    if counts is not None:
        try:
            check_counts(counts, numbers, unit)
        except InputError as error:
            raise InputError(f"{error}; {advice_on(columns[roles.count or 0])}") from error
    are_spins = not are_typed and _coding_of(variables) and not any(column.has_gaps for column in variables)
    if only_spins or are_spins:
        return _samples(variables, counts, SampleBuilder(len(variables), labels, unit), numbers, roles.notes)
    return _records(variables, counts, labels, roles.notes)


def _coding_of(variables: Sequence[Column]) -> str | None:
    """If the variables are all spins, and agree on how to write them."""
    if not all(column.like_spins for column in variables):
        return None
    levels = {level for column in variables for level in column.levels.tolist()}
    if {-1, 0} <= levels:
        return None
    return "bool" if all(column.is_bool for column in variables) else "binary" if 0 in levels else "spin"


def _samples(
    variables: Sequence[Column],
    counts: np.ndarray | None,
    builder: SampleBuilder,
    numbers: Sequence[int],
    notes: list[str],
) -> Data:
    """The builder refuses any cell that is no spin."""
    down = -1 if any(-1 in column.levels for column in variables) or not any(0 in c.levels for c in variables) else 0
    spins = []
    for column in variables:
        by_code = column.numbers
        if column.answers and not column.is_bool:
            by_code = np.array(
                [1 if str(value).strip().lower() == column.answers[1] else down for value in column.values]
            )
        is_whole_spin = not column.has_gaps and np.isin(by_code, (-1, 0, 1)).all()
        spins.append(by_code.astype(np.int8) if is_whole_spin else np.append(by_code, [np.nan] * -GAP))
    step = block_length(len(variables))
    for start in range(0, len(numbers), step):
        block = slice(start, start + step)
        rows = np.array([by_code[column.codes[block]] for by_code, column in zip(spins, variables, strict=True)]).T
        builder.add(rows, None if counts is None else counts[block], numbers[block])
    coding = "bool" if all(column.is_bool for column in variables) else None
    return builder.build("rows" if counts is None else "histogram", coding, notes)


def _records(
    variables: Sequence[Column], counts: np.ndarray | None, labels: Sequence[Hashable] | None, notes: list[str]
) -> Data:
    coding = _coding_of(variables)
    values, codes = [], np.empty((len(variables), len(variables[0].codes)), np.int16)
    for column, row in zip(variables, codes, strict=True):
        values.append(_both_answers(column, coding) or tuple(column.values))
        row[:] = column.codes
        if len(values[-1]) > len(column.values):
            row[row != GAP] = values[-1].index(column.values[0])
    records = Data(
        Variables.of(checked_labels(labels, len(variables)), values, named=labels is not None),
        codes,
        np.ones(codes.shape[1], np.int64),
        notes=(*notes, *_notes_on_gaps(variables), *_notes_on_likeness(variables), *_notes_on_strays(variables)),
    )
    return with_counts(records.packed(), counts)


def with_counts(data: Data, counts: ArrayLike | None) -> Data:
    """The same rows with these counts, if there are any."""
    if counts is None:
        return data
    counts = numeric_array(counts, "the counts")
    require(counts.shape == data.counts.shape, "there must be one count for each row")
    check_counts(counts, range(1, len(counts) + 1), "row")
    return replace(data, counts=counts_or_weights(counts), weighting=None, layout="histogram")


def _both_answers(column: Column, coding: str | None) -> tuple[Hashable, ...] | None:
    """A column that only ever says yes could have said no, and so could a spin."""
    if column.is_declared or len(column.values) != 1:
        return None
    (value,) = column.values
    if column.answers and isinstance(value, str):
        case = str.upper if value.isupper() else str.title if value.istitle() else str.lower
        return tuple(value if word == spelling_of(value) else case(word) for word in column.answers)
    if column.is_bool:
        return SPIN_VALUES["bool"]
    return SPIN_VALUES[coding] if coding and not isinstance(value, str) else None


def _notes_on_gaps(variables: Sequence[Column]) -> list[str]:
    """Among numbers, a mark such as NA can be nothing but a gap."""
    notes = []
    if marked := [column for column in variables if column.gap_marks and not column.is_numeric]:
        marks = sorted({mark for column in marked for mark in column.gap_marks})
        notes.append(
            f"{listed(marks)} {'is' if len(marks) == 1 else 'are'} read as a gap in "
            f"{listed([column.name_or_number for column in marked])}; for an answer, {advice_on(marked[0], 'text')}"
        )
    if kept := [column.name_or_number for column in variables if column.keeps_na]:
        notes.append(f"'NA' is read as a value in {listed(kept)}; if it is a gap, leave its cells empty")
    return notes


def _notes_on_likeness(variables: Sequence[Column]) -> list[str]:
    """Case may matter, as in the genotypes Aa and AA, so such values are not merged."""
    alike = []
    for column in variables:
        seen: dict[str, Hashable] = {}
        for value in () if column.is_declared else column.values:
            looks = unicodedata.normalize("NFKC", str(value)).strip().rstrip(".\0").casefold()
            if (other := seen.setdefault(looks, value)) is not value:
                alike.append(f"{other!r} and {value!r} in {column.title}")
    more = f", and {len(alike) - 1:,} more such pairs," if len(alike) > 1 else ""
    return [f"{alike[0]}{more} are read as different values; if they are one, spell them alike"] if alike else []


def _notes_on_strays(variables: Sequence[Column]) -> list[str]:
    odd = [column for column in variables if not (column.like_spins or column.is_declared)]
    if not odd or len(odd) == len(variables) or any(len(column.levels) == 0 for column in odd):
        return []
    strays = sum(round(column.known * (1 - column.share_of(-1, 0, 1))) for column in odd)
    if strays > max(1, _STRAY_SHARE * sum(column.known for column in variables)):
        return []
    value = next(value for value, number in zip(odd[0].values, odd[0].numbers, strict=True) if number not in (-1, 0, 1))
    return [f"nearly every cell is a spin, but {odd[0].title} holds {value!r}, which is read as one more value"]


def on_same_values(first: Data, second: Data) -> tuple[Data, Data]:
    """Both with the variables of the first, and its values followed by those that only rows of the second have."""
    first, second = first.unpacked(), second.unpacked()
    wanted, found = first.n, second.n
    require(wanted == found, f"the validation rows have {found} variables, but the training rows have {wanted}")
    columns = np.arange(wanted)
    if second.variables.named:
        columns = np.argsort(index_nodes(second.labels, first.labels, "the header of the validation rows"))
    values, codes = [], (first.codes.copy(), second.codes[columns])
    for node, column in enumerate(columns.tolist()):
        own, other = first.variables.values[node], second.variables.values[column]
        twins = {_key_of(value): value for value in own}
        other = tuple(value if value in own else twins.get(_key_of(value), value) for value in other)
        used = [other[code] for code in np.unique(codes[1][node]).tolist() if code != GAP]
        joined = sorted(dict.fromkeys([*own, *used]), key=lambda value: value is None)
        require(
            len(joined) <= MAX_VALUES + (None in joined),
            f"with the validation rows, {first.labels[node]!r} has more than the limit of {MAX_VALUES} values",
        )
        places = {value: place for place, value in enumerate(joined)}
        for old, rows in zip((own, other), codes, strict=True):
            rows[node] = np.array([*(places.get(value, GAP) for value in old), *[GAP] * -GAP])[rows[node]]
        values.append(tuple(joined))
    variables = replace(first.variables, values=values).as_places()
    first, second = (
        replace(first, variables=variables, cells=codes[0]),
        replace(second, variables=variables, cells=codes[1]),
    )
    packed = first.packed(), second.packed()
    return packed if all(each.is_packed for each in packed) else (first, second)


def _key_of(value: Hashable) -> str | None:
    return None if value is None else spelling_of(value)
