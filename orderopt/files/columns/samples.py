"""Which columns of a table of samples are spins, which is the count, and which are neither.

A column's name and its values must both fit its role. Files, DataFrames and arrays share these rules.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from orderopt.files.columns.names import column_called, ignored_columns, is_bookkeeping, is_index_name, listed, plain
from orderopt.models.samples import Samples
from orderopt.support.errors import InputError, require

ROLES = ("spin", "count", "ignore")
_COUNTS = frozenset({"count", "counts", "numoccurrences", "occurrences", "frequency", "freq", "reads"})
_WEIGHTS = frozenset({"weight", "weights", "sampleweight", "prob", "probability", "probabilities"})
_LIKE_COUNTS = re.compile(r"n|num|mult|multiplicity|times|(?:n|num)?(?:shots|hits|reads|obs)|.*(?:counts?|reads)")
"""Names that a spin may have too, so the values must leave no doubt."""
_SAMPLER_VECTORS = ("chainbreakfraction", "energy")
"""What dimod's samplers keep for each read, in plain letters."""
_COMPARED_ROWS = 2048
"""The rows that are searched for a repeat. Not tuned: more would find rarer repeats, and take longer."""
_MAX_LEVELS = 5
"""The top level of a rating scale, which a column named like the spins may hold. A judgement, not tuned."""
_MANY_ROWS = 20
"""A sparse histogram this long would have a count of 1 or 2. A judgement, not tuned."""
_CHANCE_RUN = 3
_CHANCE_EVEN_RUN = 4
_CHANCE_NUMBERING = 5
"""The most rows in which counts may by chance rise, rise evenly, or be consecutive numbers in any sequence.

Judgements, not tuned: larger values refuse fewer small histograms, and take more ids for counts.
"""


def names_counts(name: object) -> bool:
    return plain(name) in _COUNTS or plain(name) in _WEIGHTS


@dataclass(frozen=True, eq=False)
class Column:
    number: int
    """From 1."""
    name: Hashable
    """None if the table has no header."""
    values: np.ndarray
    """Of the first rows at least, with NaN for text and for a missing value."""
    is_bool: bool = False
    texts: Sequence[str] = ()
    """The cells, if all of them are text."""

    @property
    def index(self) -> int:
        return self.number - 1

    @cached_property
    def word(self) -> str:
        """The name in plain letters. A number says nothing of a role, so it gives none."""
        return "" if self.name is None or plain(self.name).isdigit() else plain(self.name)

    @property
    def name_or_number(self) -> Hashable:
        return self.number if self.name is None else self.name

    @property
    def title(self) -> str:
        return f"column {self.number}" if self.name is None else f"the column {self.name!r}"

    @cached_property
    def levels(self) -> np.ndarray:
        return np.unique(self.values[~np.isnan(self.values)])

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


class SampleChoices(NamedTuple):
    """What the user said about a table of samples. None leaves a question to the rules."""

    header: bool | None
    first_role: str | None
    roles: Mapping[Any, str] | None
    """By a column's name, which may be any label, or by its number from 1."""
    spins: int | None

    def by_index(self, names: Sequence[object] | None, width: int) -> dict[int, str]:
        roles = self.roles or {}
        for role in roles.values():
            require(role in ROLES, f"unknown role {role!r} for a column; choose spin, count or ignore")
        first = {0: self.first_role} if self.first_role else {}
        return first | {column_called(column, names, width): role for column, role in roles.items()}


def assign_roles(columns: Sequence[Column], chosen: Mapping[int, str], spins: int | None, in_file: bool) -> Roles:
    """`spins` is the number that is expected, if it is known."""
    return _Assignment(columns, chosen, spins, in_file).roles()


def refuse_doubtful_ones(first: Column, samples: Samples) -> None:
    """For an unnamed first column that was read as a spin. A histogram never repeats a row, so a repeat clears it."""
    require(
        not (first.all_ones and len(samples.distinct().counts) == len(samples.counts) > 1),
        "the first column is all 1, as counts or a constant spin would be; "
        "choose with --first-column spin, count or index",
    )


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
        """The columns that are spins beyond doubt, against which the others are judged."""

    def roles(self) -> Roles:
        self._roles = dict.fromkeys(self._sampler_vectors(), "ignore") | self._roles
        for column in self._columns:
            if column not in self._roles and _is_reserved(column):
                self._roles[column] = self._by_name(column)
        for column in self._columns:
            if column not in self._roles:
                self._roles[column] = self._by_values(column)
        count = self._one_count()
        self._note_decisions(count)
        spins = [spin.index for spin in self._having("spin")]
        return Roles(spins=spins, count=count.index if count else None, notes=self._notes)

    def _having(self, role: str) -> list[Column]:
        return [column for column in self._columns if self._roles[column] == role]

    def _one_count(self) -> Column | None:
        """A count tells the number of reads, and a probability beside it adds nothing."""
        if not (counts := self._having("count")):
            return None
        best, *rivals = (
            [column for column in counts if column in self._chosen]
            or [column for column in counts if _are_whole(column.levels)]
            or counts
        )
        if rivals and best.word not in _COUNTS:
            self._refuse(rivals[0], f"and {best.title} may each be the counts")
        self._roles |= {column: "ignore" for column in counts if column is not best}
        return best

    def _note_decisions(self, count: Column | None) -> None:
        spins = [column for column in self._having("spin") if column not in self._chosen]
        ignored = [column for column in self._having("ignore") if column not in self._chosen]
        if count and count not in self._chosen:
            if count.word in _WEIGHTS:
                self._notes.append(f"{count.title} is read as the rows' weights")
            elif count.word not in _COUNTS and (count.word or count.number > 1):
                self._notes.append(f"{count.title} is read as the counts")
        reserved = [column.name for column in spins if _is_reserved(column)]
        if len(reserved) == 1:
            self._notes.append(f"{listed(reserved)} holds only spin values, and is read as a variable")
        elif reserved:
            self._notes.append(f"{listed(reserved)} hold only spin values, and are variables")
        if left_out := [column.name_or_number for column in ignored if not is_index_name(column.name)]:
            self._notes.append(ignored_columns(left_out))

    def _advice(self, column: Column) -> str:
        if not self._in_file:
            return "drop or rename it, or give it as `counts`"
        if column.number == 1:
            return "choose with --first-column spin, count or index"
        return f"choose with --column-roles {column.name_or_number}=spin, count or ignore"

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

    def _by_name(self, column: Column) -> str:
        """For a column that is named as something other than a spin."""
        levels = column.levels.tolist()
        fits_coding = not (0 in levels and (self._has_minus or -1 in levels))
        could_be_spin = column.like_spins and bool(levels) and fits_coding
        is_needed = self._expected == len(self._variables) + 1
        if names_counts(column.name) and not column.texts:
            if could_be_spin and column.word != "numoccurrences" and (is_needed or not column.all_ones):
                return "spin"
            if column.word.startswith("prob") and self._rows_repeat(column):
                self._refuse(column, "may hold weights, or since rows repeat, the probability of each draw")
            return "count"
        if is_index_name(column.name):
            could_be_spin &= column.word == "index" and column.values[:3].tolist() not in ([0], [0, 1])
        elif column.word in _SAMPLER_VECTORS:
            could_be_spin &= column.word == "energy" and len(levels) == 2
            if could_be_spin and -1 in levels:
                if self._expected is None and not any(other.word in _COUNTS for other in self._columns):
                    self._refuse(column, "holds only ±1, as a spin or the energy of one bond would")
                could_be_spin = is_needed
        return "spin" if could_be_spin else "ignore"

    def _by_values(self, column: Column) -> str:
        """For a column whose name says nothing."""
        is_first = column.number == 1 or (column.number == 2 and self._roles[self._columns[0]] == "ignore")
        if column.texts:
            names_rows = len(set(column.texts)) == len(column.texts) > (2 if column.name is None else 1)
            if not (column.number == 1 and names_rows):
                self._refuse(column, f"holds text such as {column.texts[0][:40]!r}, which is not a spin")
            return "ignore"
        if column.like_spins and not is_first:
            return "spin"
        has_no_count = "count" not in self._roles.values()
        if column.like_spins:
            return "count" if has_no_count and self._is_one_too_many(column) else "spin"
        if len(self._columns) == 1 or _are_damaged_spins(column, is_first and not self._rows_repeat(column)):
            return "spin"  # the bad value is then refused with its line
        is_usual = bool(_LIKE_COUNTS.fullmatch(column.word)) or (is_first and not column.word)
        is_possible = column.number == 1 or (column.number == len(self._columns) and not column.word)
        example = next(value for value in column.values if value not in (-1, 0, 1) and not np.isnan(value))
        if not (has_no_count and (is_usual or is_possible)):
            self._refuse(column, f"holds {example:g}, which is not a spin (±1 or 0/1)")
        if doubt := self._doubt_about_counts(column, is_usual):
            self._refuse(column, f"holds {example:g}, which is not a spin, and may not be counts, since {doubt}")
        return "count"

    def _is_one_too_many(self, column: Column) -> bool:
        """Counts of 1, or of 0 and 1, look like a spin, and only the expected number of spins tells them apart."""
        spare = self._expected == len(self._columns) - len(self._roles) - 1
        return spare and -1 not in column.levels and (column.all_ones or self._has_minus)

    def _doubt_about_counts(self, column: Column, is_usual: bool) -> str | None:
        """A column that stands, or is named, as counts usually are takes more to be doubted."""
        values, levels, repeats = column.values, column.levels, self._rows_repeat(column)
        if not _are_whole(levels):
            return "it is not a whole number"
        if levels[0] < 0:
            return None if is_usual else "it has negative values"  # a count's own message names the line
        if _run_like_steps(values, is_usual, repeats):
            return f"it runs {values[0]:g}, {values[1]:g}, {values[2]:g}, …, as ids and steps do"
        if len(levels) == len(values) > (_CHANCE_NUMBERING if is_usual else 2) and (np.diff(levels) == 1).all():
            return "it numbers the rows"
        if repeats and (not is_usual or (levels[-1] == 2 and self._expected != len(self._variables))):
            return "rows repeat, as they do not in a histogram"
        if is_usual:
            return None
        is_of_series = column.word and _shape(column) in map(_shape, self._variables)
        if levels[-1] <= (_MAX_LEVELS if is_of_series else 2):
            return "it may be a variable with other levels"
        if len(levels) == 1 < len(values):
            return "it never changes"
        if levels[0] > 2 and _MANY_ROWS <= len(values) < 2 ** (len(self._variables) - 1):
            return "most patterns are absent, and yet none is rare"
        return None


def _run_like_steps(values: np.ndarray, is_usual: bool, rows_repeat: bool) -> bool:
    """Counts may rise too, by chance in a few rows or because they were sorted, but not evenly for long."""
    steps = np.diff(values.astype(float))
    if len(values) < 3 or not (steps > 0).all():
        return False
    is_even = bool((steps == steps[0]).all())
    if is_usual:
        return rows_repeat or (is_even and (steps[0] == 1 or values[0] == 0 or len(values) > _CHANCE_EVEN_RUN))
    return rows_repeat or is_even or len(values) > _CHANCE_RUN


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
    mostly_spins = (np.isin(values, (-1, 0, 1)) | np.isnan(values)).mean() > 0.5
    return bool(mostly_spins and ((values == -1).any() or ((values == 0).any() and not may_hold_zero_counts)))
