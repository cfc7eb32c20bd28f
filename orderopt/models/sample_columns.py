"""Which columns of a table of samples are spins, which is the count, and which are neither.

A column's name and its values must both fit its role. Files, DataFrames and arrays share these rules.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from orderopt.support.column_names import column_called, ignored_columns, is_bookkeeping, is_index_name, plain
from orderopt.support.errors import InputError, require

ROLES = ("spin", "count", "ignore")
_COUNTS = frozenset({"count", "counts", "numoccurrences", "occurrences", "frequency", "freq", "reads"})
_WEIGHTS = frozenset({"weight", "weights", "sampleweight", "prob", "probability", "probabilities"})
_LIKE_COUNTS = re.compile(r"n|num|mult|multiplicity|times|(?:n|num)?(?:shots|hits|reads|obs)|.*(?:counts?|reads)")
_SAMPLER_VECTORS = ("chainbreakfraction", "energy")
_COMPARED_ROWS = 2048
_MAX_LEVELS = 5


def names_counts(name: object) -> bool:
    return plain(name) in _COUNTS or plain(name) in _WEIGHTS


@dataclass(frozen=True, eq=False)
class Column:
    number: int
    """From 1."""
    name: Any
    values: np.ndarray
    """Of the first rows at least, with NaN for text and for a missing value."""
    is_bool: bool = False
    texts: Sequence[str] = ()
    """The cells, if all of them are text."""

    @cached_property
    def word(self) -> str:
        """The name in plain letters. A number says nothing of a role, so it gives none."""
        return "" if self.name is None or plain(self.name).isdigit() else plain(self.name)

    @property
    def title(self) -> str:
        return f"column {self.number}" if self.name is None else f"the column {self.name!r}"

    @cached_property
    def levels(self) -> np.ndarray:
        return np.unique(self.values[self.values == self.values])

    @cached_property
    def like_spins(self) -> bool:
        return not self.texts and len(self.levels) < 4 and set(self.levels.tolist()) <= {-1, 0, 1}

    @property
    def all_ones(self) -> bool:
        return self.levels.tolist() == [1]


@dataclass
class Roles:
    """Indices of columns."""

    spins: list[int] = field(default_factory=list)
    count: int | None = None
    notes: list[str] = field(default_factory=list)


def chosen_roles(choices: Mapping[Any, str] | None, names: Sequence[object] | None, width: int) -> dict[int, str]:
    """From the user's roles by name or number."""
    for role in (choices or {}).values():
        require(role in ROLES, f"unknown role {role!r} for a column; choose spin, count or ignore")
    return {column_called(column, names, width): role for column, role in (choices or {}).items()}


def assign_roles(columns: Sequence[Column], chosen: Mapping[int, str], spins: int | None, in_file: bool) -> Roles:
    """`spins` is the number that is expected, if it is known."""
    return _Assignment(columns, chosen, spins, in_file).roles()


class _Assignment:
    def __init__(self, columns: Sequence[Column], chosen: Mapping[int, str], spins: int | None, in_file: bool) -> None:
        self._columns, self._expected, self._in_file = columns, spins, in_file
        self._roles = {columns[index]: role for index, role in chosen.items()}
        self._chosen = set(self._roles)
        self._notes: list[str] = []
        self._variables = [
            column
            for column in columns
            if column.like_spins and column not in self._chosen and not _is_reserved(column)
        ]

    def roles(self) -> Roles:
        vectors = self._sampler_vectors()
        for column in self._columns:
            if column not in self._chosen and (role := "ignore" if column in vectors else self._by_name(column)):
                self._roles[column] = role
        for column in self._columns:
            if column not in self._roles:
                self._roles[column] = self._by_values(column)
        spins, counts, ignored = ([c for c in self._columns if self._roles[c] == role] for role in ROLES)
        if len(counts) > 1:
            # A count tells the number of reads, and a probability beside it adds nothing.
            best = [c for c in counts if c in self._chosen] or [c for c in counts if _are_whole(c.levels)] or counts
            is_clear = len(best) == 1 or best[0].word in _COUNTS
            require(is_clear, f"{best[0].title} and {best[-1].title} may each be the counts; {self._advice(best[-1])}")
            ignored, counts = ignored + [c for c in counts if c is not best[0]], best[:1]
        if counts and counts[0].word in _WEIGHTS and counts[0] not in self._chosen:
            self._notes.append(f"{counts[0].title} is read as the rows' weights")
        if unasked := [c for c in ignored if c not in self._chosen and not is_index_name(c.name)]:
            self._notes.append(ignored_columns([c.number if c.name is None else c.name for c in unasked]))
        return Roles([c.number - 1 for c in spins], counts[0].number - 1 if counts else None, self._notes)

    def _advice(self, column: Column) -> str:
        if not self._in_file:
            return "drop or rename it, or give it as `counts`"
        if column.number == 1:
            return "choose with --first-column spin, count or index"
        return (
            f"choose with --column-roles {column.number if column.name is None else column.name}=spin, count or ignore"
        )

    def _refuse(self, column: Column, fault: str) -> NoReturn:
        raise InputError(f"{column.title} {fault}; {self._advice(column)}")

    @cached_property
    def _has_minus(self) -> bool:
        return any(-1 in column.levels for column in self._variables)

    def _rows_repeat(self, without: Column) -> bool:
        """A histogram lists each row once."""
        others = [column.values[:_COMPARED_ROWS] == 1 for column in self._variables if column is not without]
        rows = np.packbits(others, axis=0).T if others else np.zeros((0, 1))
        return len({row.tobytes() for row in rows}) < len(rows)

    def _sampler_vectors(self) -> set[Column]:
        """dimod writes the variables, and then `energy` and whatever else its sampler kept for each read."""
        words = [column.word for column in self._columns]
        if "energy" not in words or "numoccurrences" not in words:
            return set()
        start = min(words.index(word) for word in _SAMPLER_VECTORS if word in words)
        leading = [column for column in self._variables if column.number <= start]
        vectors = {c for c in self._columns[start:] if c.word in _SAMPLER_VECTORS or (leading and not c.like_spins)}
        if leading:
            vectors |= {column for column in self._columns if column.is_bool and not leading[0].is_bool}
            shapes = set(map(_shape, leading))
            vectors |= {column for column in self._columns[start:] if _shape(column) not in shapes}
        return {column for column in vectors if column.word != "numoccurrences"}

    def _by_name(self, column: Column) -> str | None:
        if not _is_reserved(column):
            return None
        levels = set(column.levels.tolist())
        could_be_spin = column.like_spins and bool(levels) and not (0 in levels and (self._has_minus or -1 in levels))
        if names_counts(column.name):
            is_needed = self._expected == len(self._variables) + 1
            is_count = column.word == "numoccurrences" or (column.all_ones and not is_needed) or not could_be_spin
            role = "ignore" if column.texts else "count" if is_count else "spin"
            if role == "count" and column.word.startswith("prob") and self._rows_repeat(column):
                self._refuse(column, "may hold weights, or since rows repeat, the probability of each draw")
        elif is_index_name(column.name):
            counts_rows = len(column.values) < 3 and column.values.tolist() == list(range(len(column.values)))
            role = "spin" if could_be_spin and column.word == "index" and not counts_rows else "ignore"
        elif column.word in _SAMPLER_VECTORS:
            role = "spin" if could_be_spin and column.word == "energy" and len(levels) == 2 else "ignore"
            if role == "spin" and -1 in levels:
                role = "spin" if self._expected == len(self._variables) + 1 else "ignore"
                if self._expected is None and not any(other.word in _COUNTS for other in self._columns):
                    self._refuse(column, "holds only ±1, as a spin or the energy of one bond would")
        else:
            return "spin" if could_be_spin else "ignore"
        if role == "spin":
            self._notes.append(f"{column.title} holds only spin values, and is read as a variable")
        return role

    def _by_values(self, column: Column) -> str:
        """For a column whose name says nothing."""
        is_first = all(self._roles.get(other) == "ignore" for other in self._columns[: column.number - 1][:3])
        is_open = "count" not in self._roles.values() if is_first or not column.like_spins else False
        if column.texts:
            if column.number == 1 and len(set(column.texts)) == len(column.texts) > 2 - (column.name is not None):
                return "ignore"
            self._refuse(column, f"holds text such as {column.texts[0][:40]!r}, which is not a spin")
        if column.like_spins:
            return "count" if is_open and is_first and self._is_one_too_many(column) else "spin"
        if len(self._columns) == 1 or _are_damaged_spins(column, is_first and not self._rows_repeat(column)):
            return "spin"  # the bad value is then refused with its line
        is_last = column.number == len(self._columns)
        is_hinted = bool(_LIKE_COUNTS.fullmatch(column.word))
        example = f"{next(value for value in column.values if value not in (-1, 0, 1) and value == value):g}"
        if not (is_open and (is_first or is_hinted or (is_last and not column.word))):
            self._refuse(column, f"holds {example}, which is not a spin (±1 or 0/1)")
        if doubt := self._doubt_about_counts(column, is_first, is_hinted):
            self._refuse(column, f"holds {example}, which is not a spin, and may not be counts, since {doubt}")
        if column.word or not is_first:
            self._notes.append(f"{column.title} is read as the counts")
        return "count"

    def _is_one_too_many(self, column: Column) -> bool:
        """Counts of 1, or of 0 and 1, look like a spin, and only the expected number of spins tells them apart."""
        spare = self._expected == len(self._columns) - len(self._roles) - 1
        return spare and -1 not in column.levels and (column.all_ones or self._has_minus)

    def _doubt_about_counts(self, column: Column, is_first: bool, is_hinted: bool) -> str | None:
        values, repeats = column.values, self._rows_repeat(column)
        is_usual = is_hinted or (is_first and not column.word)
        if not _are_whole(column.levels):
            return "it is not a whole number"
        if (values < 0).any():
            return None if is_usual else "it has negative values"  # a count's own message names the line
        steps = np.diff(values.astype(float))
        if len(values) > 2 and (steps > 0).all():
            is_even = (steps == steps[0]).all() and (steps[0] == 1 or values[0] == 0 or len(values) > 4 or not is_usual)
            if is_even or repeats or (len(values) > 3 and not is_usual):
                return f"it runs {values[0]:g}, {values[1]:g}, {values[2]:g}, …, as ids and steps do"
        if len(column.levels) == len(values) > (5 if is_usual else 2) and (np.diff(column.levels) == 1).all():
            return "it numbers the rows"
        if repeats and (not is_usual or (column.levels[-1] == 2 and self._expected != len(self._variables))):
            return "rows repeat, as they do not in a histogram"
        most_levels = _MAX_LEVELS if _shape(column) in map(_shape, self._variables) else 2
        if not is_usual and column.levels[-1] <= (most_levels if column.word else 2):
            return "it may be a variable with other levels"
        return None


def _is_reserved(column: Column) -> bool:
    name = column.name
    return name is not None and (names_counts(name) or column.word in _SAMPLER_VECTORS or is_bookkeeping(name))


def _shape(column: Column) -> str:
    """Names of one series, such as x1 and x7, or a and c, have one shape."""
    return "letter" if len(column.word) == 1 else column.word.rstrip("0123456789")


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all())


def _are_damaged_spins(column: Column, may_hold_zero_counts: bool) -> bool:
    """One bad value among spins must be refused as such, and not turn its column into counts."""
    values = column.values
    mostly_spins = (np.isin(values, (-1, 0, 1)) | (values != values)).mean() > 0.5
    return bool(mostly_spins and ((values == -1).any() or ((values == 0).any() and not may_hold_zero_counts)))
