"""Which columns of a table of samples are variables, which is the count, and which are left out.

Files, DataFrames and arrays share these rules. They stand here in the sequence of docs/formats.md.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from orderopt.core.data import MAX_VALUES, Data
from orderopt.files.columns import counts
from orderopt.files.columns.counts import Evidence, names_counts
from orderopt.files.columns.names import (
    column_called,
    is_bookkeeping,
    is_index_name,
    listed,
    names_a_kind,
    numbers_rows,
    series_of,
)
from orderopt.files.columns.packing import ONLY_FIT
from orderopt.files.columns.values import Column
from orderopt.support.errors import InputError, require

_ROLES = ("variable", "text", "count", "ignore")
"""`text` is a variable whose cells are taken as they stand."""
_SAMPLER_VECTORS = ("chainbreakfraction", "energy")
"""What dimod's samplers keep for each read, in plain letters."""
_FEW_NUMBERS = 32
_FEW_CODES = 64
"""The most values of a variable of whole numbers, and of one that counts from 0 or 1.

Judgements, not tuned: the days of a month and the states of a country are within them, and adults' ages are not.
"""
_FEW_NAMES = 10
_MOSTLY = 2 / 3
"""Text identifies its rows if it has more values than the first, and than the second's share of its cells.

Judgements, not tuned: so few repeats leave nothing to learn.
"""
_NAMED_IN_A_NOTE = 12
"""A matter of taste: a note names every column that is left out, unless they would fill the screen."""
_AS_VARIABLES = "only spin values, and"


@dataclass
class Roles:
    """Indices of columns."""

    variables: list[int] = field(default_factory=list)
    count: int | None = None
    notes: list[str] = field(default_factory=list)
    needs_all_rows: bool = False
    """Whether a column was left out for being blank or constant, which later rows may change."""


class SampleChoices(NamedTuple):
    """What the user said about a table of samples, and what it is read for. None leaves a question to the rules."""

    header: bool | None = None
    roles: Mapping[Any, str] | None = None
    """By a column's name, which may be any label, or by its number from 1."""
    spins: int | None = None
    """The number of variables that is expected."""
    only_spins: bool = True
    """Whether gaps and variables with other values are refused."""
    variables: Sequence[Hashable] | None = None
    """The labels of the training rows, if these are rows to go with them."""

    def to_go_with(self, train: Data) -> "SampleChoices":
        return self._replace(spins=train.n, variables=train.labels)

    def by_index(self, names: Sequence[object] | None, width: int) -> dict[int, str]:
        roles = self.roles or {}
        require(isinstance(roles, Mapping), "the roles must be a mapping, such as {'weight': 'variable'}")
        for role in roles.values():
            require(role in _ROLES, f"unknown role {role!r} for a column; choose {', '.join(_ROLES)}")
        chosen = {}
        if self.variables is not None and names is not None:
            known = {str(label).casefold() for label in self.variables}
            chosen = {at: "variable" for at, name in enumerate(names) if str(name).casefold() in known}
        elif self.variables is not None and width == len(self.variables):
            chosen = dict.fromkeys(range(width), "variable")
        return chosen | {column_called(column, names, width): role for column, role in roles.items()}


def assign_roles(columns: Sequence[Column], chosen: Mapping[int, str], choices: SampleChoices) -> Roles:
    """`chosen` has the roles that the user gave, by index."""
    return _Assignment(columns, chosen, choices).roles()


def changes_meaning(note: str) -> bool:
    """Every note but the one which says that a column of spins is a variable, in spite of its name."""
    return _AS_VARIABLES not in note


def advice_on(column: Column, *roles: str) -> str:
    """The flag and the argument that give a column one of these roles, or by default any."""
    name, roles = column.name_or_number, roles or ("variable", "count", "ignore")
    in_shell = name if re.fullmatch(r"\w[-.\w]*", str(name)) else column.number
    flags = f"--column-roles {in_shell}={roles[0]}{''.join(f', {role}' for role in roles[1:-1])}"
    flags += f" or {roles[-1]}" if len(roles) > 1 else ""
    return f"choose with {flags} (in Python, roles={{{name!r}: {roles[0]!r}}})"


def why_no_variable(column: Column) -> str | None:
    """What a column holds, if it is not a few values that recur."""
    distinct, levels = len(column.values), column.levels
    is_mostly_distinct = distinct > _MOSTLY * column.known
    if not distinct:
        return "no values"
    if not column.is_numeric:
        if 2 * len(levels) > distinct > _FEW_CODES:
            return "measurements"
        return "identifiers" if is_mostly_distinct and distinct > _FEW_NAMES else None
    if not column.is_whole:
        return "measurements"
    is_shuffled = (np.diff(column.codes) < 0).any()
    most_by_chance = _FEW_NAMES if is_shuffled else counts.CHANCE_NUMBERING
    if distinct == len(column.codes) > most_by_chance and (np.diff(levels) == 1).all():
        return "identifiers"
    if np.abs(levels).max() <= counts.SMALL:
        return None
    is_few = distinct <= (_FEW_CODES if levels[0] in (0, 1) else _FEW_NUMBERS)
    return None if is_few and not is_mostly_distinct else "measurements or identifiers"


def refuse_doubtful_ones(first: Column, samples: Data) -> None:
    """For an unnamed first column that was read as a spin. A histogram never repeats a row, so a repeat clears it."""
    require(
        not (first.all_ones and len(samples.distinct().counts) == len(samples.counts) > 1),
        f"the first column is all 1, as counts or a constant spin would be; {advice_on(first)}",
    )


class _Assignment:
    """Each rule gives a column its role, or leaves it to the later rules."""

    def __init__(self, columns: Sequence[Column], chosen: Mapping[int, str], choices: SampleChoices) -> None:
        self._columns, self._expected, self._only_spins = columns, choices.spins, choices.only_spins
        self._has_all_variables = choices.variables is not None and len(chosen) >= len(choices.variables)
        self._roles = {columns[at]: "variable" if role == "text" else role for at, role in chosen.items()}
        self._chosen = set(self._roles)
        self._spins = [
            column
            for column in columns
            if column.like_spins and (self._roles.get(column) == "variable" or self._is_open(column))
        ]
        """The columns that are spins beyond doubt, against which the others are judged."""
        self._reasons: dict[Column, str] = {}
        """What a column holds that is left out for its values."""
        self._doubts: dict[Column, str] = {}
        """Why a column that stands where counts do is not taken for them."""
        self._notes: list[str] = []

    def roles(self) -> Roles:
        for rule in (
            self._declared,
            self._kept_by_sampler,
            self._spins_in_spite_of_name,
            self._named_as_counts,
            self._counts_or_measured,
            self._named_as_bookkeeping,
            self._counts_by_values,
            self._by_values,
        ):
            for column in self._columns:
                if column not in self._roles and (role := rule(column)):
                    self._roles[column] = role
        count = self._one_count()
        self._note_decisions(count)
        variables, left_out = self._having("variable"), set(self._having("ignore")) - self._chosen
        require(variables, f"no column holds a variable{''.join(f'; {note}' for note in self._notes[-1:])}")
        for column in [] if self._only_spins else variables:
            if len(column.values) > MAX_VALUES:
                raise InputError(
                    f"{column.title} has at least {len(column.values):,} values, and the limit is {MAX_VALUES}; "
                    f"merge the rare ones, or {advice_on(column, 'ignore')}"
                )
        return Roles(
            variables=[column.index for column in variables],
            count=count.index if count else None,
            notes=self._notes,
            needs_all_rows=any(len(column.values) < 2 for column in left_out),
        )

    def _declared(self, column: Column) -> str | None:
        is_variable = column.is_declared and not (self._only_spins or numbers_rows(column.name))
        is_identifier = len(column.values) > MAX_VALUES and why_no_variable(column)
        return "variable" if is_variable and not (is_identifier or self._has_all_variables) else None

    def _kept_by_sampler(self, column: Column) -> str | None:
        return "ignore" if column in self._sampler_vectors else None

    def _spins_in_spite_of_name(self, column: Column) -> str | None:
        """Yes and no, or spins in the coding of the others, are a variable under a name such as `type`."""
        if self._has_all_variables or not _is_reserved(column):
            return None
        if not column.like_spins:
            return "variable" if column.answers else None
        levels = column.levels.tolist()
        is_spin = not (0 in levels and (self._has_minus or -1 in levels))
        is_needed = self._expected == len(self._spins) + 1
        if names_counts(column.name):
            is_spin &= column.word != "numoccurrences" and (is_needed or not column.all_ones)
            return "variable" if is_spin else "count"
        if is_index_name(column.name):
            is_spin &= column.word == "index" and column.row_numbers()[:3].tolist() not in ([0], [0, 1])
        elif column.word in _SAMPLER_VECTORS and self._is_of_spins:
            is_spin &= column.word == "energy" and len(levels) == 2
            if is_spin and -1 in levels:
                if self._expected is None and not any(other.word in counts.COUNTS for other in self._columns):
                    self._refuse(column, "holds only ±1, as a spin or the energy of one bond would")
                is_spin = is_needed
        return "variable" if is_spin else None

    def _named_as_counts(self, column: Column) -> str | None:
        if not names_counts(column.name) or column.word in counts.TWO_MEANINGS or not len(column.levels):
            return None
        if not column.is_numeric and (self._is_of_spins or why_no_variable(column)):
            text = column.values[int(np.isnan(column.numbers).argmax())]
            self._refuse(column, f"holds {str(text)[:40]!r}, which is no count")
        return "count" if column.is_numeric else None

    def _counts_or_measured(self, column: Column) -> str | None:
        """`weight`, `frequency` and `probability`, unless another column is surely the counts."""
        if column.word not in counts.TWO_MEANINGS or not column.is_numeric:
            return None
        if any(other in self._chosen or other.word not in counts.TWO_MEANINGS for other in self._having("count")):
            return None
        evidence = self._evidence(column)
        if column.word.startswith("prob") and evidence.rows_repeat:
            self._refuse(column, "may hold weights, or since rows repeat, the probability of each draw")
        if column.word == "weight" and evidence.like_measurements and not evidence.is_crowded:
            self._refuse(column, "may hold the rows' weights, or measurements such as body weights")
        return self._counts_unless_plausibly_not(column, evidence)

    def _named_as_bookkeeping(self, column: Column) -> str | None:
        """A class or group with a few values is a variable. So is a date or an error, except in a table of spins."""
        if not _is_reserved(column):
            return None
        if is_index_name(column.name) or self._only_spins or numbers_rows(column.name, by_text=not column.is_numeric):
            return "ignore"
        is_kind = names_a_kind(column.name) or names_counts(column.name)
        is_bookkeeping = not (is_kind and 1 < len(column.values) < column.known)
        return "ignore" if is_bookkeeping and self._is_of_spins else None

    def _counts_by_values(self, column: Column) -> str | None:
        """Under a name like `n`, or beside spins at an end of the table."""
        is_first = self._is_first(column)
        if not column.is_numeric or _is_reserved(column) or (column.like_spins and not is_first):
            return None
        if "count" in self._roles.values() or len(self._columns) == 1:
            return None
        if column.like_spins:
            return "count" if self._is_one_too_many(column) else None
        is_named = bool(counts.LIKE_COUNTS.fullmatch(column.word))
        if not self._is_of_spins:
            return "count" if is_named and column.is_whole and self._evidence(column).like_histogram else None
        if not self._may_be_counts(column) or (column.has_gaps and not self._only_spins) or self._is_damaged(column):
            return None
        evidence, is_usual = self._evidence(column), is_named or (is_first and not column.word)
        if doubt := evidence.doubt(is_usual, fits_the_graph=self._expected == len(self._spins)):
            self._doubts[column] = f", and may not be counts, since {doubt}"
            if is_usual and not column.is_whole:
                self._refuse_as_spin(column)
            return None
        if is_named:
            return self._counts_unless_plausibly_not(column, evidence)
        # Beside ±1, and where only spins will do, levels are too unlikely a reading.
        may_be_levels = evidence.like_levels and not (self._only_spins or self._has_minus)
        if may_be_levels and (column.word or column.levels[0] == 0):
            return self._variable_though_like_counts(column)
        return "count"

    def _by_values(self, column: Column) -> str:
        if self._has_all_variables:
            return "ignore"
        if self._names_rows(column) and self._is_of_spins:
            return "ignore"
        if self._only_spins:
            # One bad value is refused later, with its line.
            if not (column.like_spins or column.answers or self._is_damaged(column) or len(self._columns) == 1):
                self._refuse_as_spin(column)
            return "variable"
        if not (reason := why_no_variable(column)):
            return "variable"
        may_count = reason != "identifiers" and column.is_numeric and column.levels[0] >= 0
        if may_count and not self._having("count") and self._evidence(column).is_crowded:
            self._refuse(column, "may hold measurements, or since no row repeats, the counts")
        self._reasons[column] = reason
        return "ignore"

    def _counts_unless_plausibly_not(self, column: Column, evidence: Evidence) -> str:
        if evidence.like_histogram:
            return "count"
        if evidence.like_levels and column.levels[0] == 0 and not self._only_spins:
            return self._variable_though_like_counts(column)
        is_doubtful = evidence.like_measurements if self._is_of_spins else not evidence.is_normalised
        if evidence.like_levels or is_doubtful:
            self._refuse(column, "may hold counts or weights, or a variable, since the rows are unlike a histogram's")
        return "count"

    def _variable_though_like_counts(self, column: Column) -> str:
        self._notes.append(f"{column.title} is read as a variable, though it may be the counts; {advice_on(column)}")
        return "variable"

    def _one_count(self) -> Column | None:
        """A count tells the number of reads, and a probability beside it adds nothing."""
        if not (found := self._having("count")):
            return None
        best, *rivals = (
            [column for column in found if column in self._chosen]
            or [column for column in found if column.is_whole]
            or found
        )
        if rivals and best.word not in counts.COUNTS:
            self._refuse(rivals[0], f"and {best.title} may each be the counts")
        self._roles |= {column: "ignore" for column in found if column is not best}
        return best

    def _note_decisions(self, count: Column | None) -> None:
        if count and count not in self._chosen:
            role = "the rows' weights" if count.word in counts.WEIGHTS else "the counts"
            self._notes.append(f"{count.title} is read as {role}; {advice_on(count)}")
        spins = [column for column in self._having("variable") if column.like_spins and column not in self._chosen]
        if reserved := [column.name for column in spins if _is_reserved(column)]:
            verb, role = ("holds", "is read as a variable") if len(reserved) == 1 else ("hold", "are variables")
            self._notes.append(f"{listed(reserved)} {verb} {_AS_VARIABLES} {role}")
        left_out = defaultdict(list)
        for column in self._having("ignore"):
            if column not in self._chosen:
                left_out[self._reasons.get(column)].append(column)
        self._notes += [_note_of_ignored(columns, reason) for reason, columns in left_out.items()]

    def _refuse(self, column: Column, fault: str) -> NoReturn:
        raise InputError(f"{column.title} {fault}; {advice_on(column)}")

    def _refuse_as_spin(self, column: Column) -> NoReturn:
        require(column.known, f"the values of {column.title} are missing; {advice_on(column, 'ignore')}")
        at = next(code for code in column.codes if code >= 0 and column.numbers[code] not in (-1, 0, 1))
        number = column.numbers[at]
        example = f"text such as {str(column.values[at])[:40]!r}" if np.isnan(number) else f"{number:g}"
        fault = f"holds {example}, which is not a spin (±1 or 0/1){self._doubts.get(column, '')}"
        if self._only_spins and not why_no_variable(column):
            fault += f"; {ONLY_FIT}"
        raise InputError(f"{column.title} {fault}; {advice_on(column, 'ignore', 'count')}")

    def _having(self, role: str) -> list[Column]:
        return [column for column in self._columns if self._roles.get(column) == role]

    def _is_open(self, column: Column) -> bool:
        """Whether neither the user nor its name says anything of it."""
        return column not in self._chosen and not _is_reserved(column)

    def _is_first(self, column: Column) -> bool:
        return column.number == 1 or (column.number == 2 and self._is_left_out(self._columns[0]))

    def _is_left_out(self, first: Column) -> bool:
        return self._roles.get(first) == "ignore" or (first not in self._roles and self._names_rows(first))

    def _may_be_counts(self, column: Column) -> bool:
        is_at_an_end = self._is_first(column) or column.number == len(self._columns)
        is_placed = column.number == 1 or (is_at_an_end and not column.word)
        return column.is_numeric and (is_placed or bool(counts.LIKE_COUNTS.fullmatch(column.word)))

    def _names_rows(self, column: Column) -> bool:
        is_distinct = len(column.values) == len(column.codes) > (2 if column.name is None else 1)
        return column.number == 1 and is_distinct and not (len(column.levels) or column.answers)

    def _is_damaged(self, column: Column) -> bool:
        """One bad value among spins must not turn its column into counts."""
        if column.share_of(-1, 0, 1) < 0.5 or (column.share_of(-1, 0, 1) == 0.5 and column.is_numeric):
            return False
        may_hold_zero_counts = self._is_first(column) and not self._evidence(column).rows_repeat
        return not column.is_numeric or -1 in column.levels or (0 in column.levels and not may_hold_zero_counts)

    def _is_one_too_many(self, column: Column) -> bool:
        """Counts of 1, or of 0 and 1, look like a spin, and only the expected number of spins tells them apart."""
        others = sum(self._roles.get(other, "variable") == "variable" for other in self._columns) - 1
        return self._expected == others and -1 not in column.levels and (column.all_ones or self._has_minus)

    def _evidence(self, column: Column) -> Evidence:
        def may_be_variable(other: Column) -> bool:
            if other in self._roles:
                return self._roles[other] == "variable"
            if self._only_spins or (self._is_of_spins and not names_a_kind(other.name)):
                return other.like_spins or other.answers is not None
            return not (numbers_rows(other.name) or why_no_variable(other))

        return Evidence(column, list(filter(may_be_variable, self._columns)))

    @cached_property
    def _is_of_spins(self) -> bool:
        """Whether the columns whose names say nothing are spins, but for row names and one that may be the counts."""
        rest = [column for column in self._columns if self._is_open(column) and not column.like_spins]
        rest = [column for column in rest if not (self._names_rows(column) or column in self._sampler_vectors)]
        return self._only_spins or (bool(self._spins) and len(rest) < 2 and all(map(self._may_be_counts, rest)))

    @cached_property
    def _has_minus(self) -> bool:
        return any(-1 in column.levels for column in self._spins)

    @cached_property
    def _sampler_vectors(self) -> set[Column]:
        """dimod writes the variables, and then `energy` and whatever else its sampler kept for each read."""
        columns, words = self._columns, [column.word for column in self._columns]
        if "energy" not in words or "numoccurrences" not in words:
            return set()
        start = min(words.index(word) for word in _SAMPLER_VECTORS if word in words)
        leading = [column for column in self._spins if column.number <= start]
        vectors = {c for c in columns[start:] if c.word in _SAMPLER_VECTORS or (leading and not c.like_spins)}
        if leading:
            vectors |= {column for column in columns if column.is_bool and not leading[0].is_bool}
            series = {series_of(column.word) for column in leading}
            vectors |= {column for column in columns[start:] if series_of(column.word) not in series}
        return {column for column in vectors if column.word != "numoccurrences"}


def _is_reserved(column: Column) -> bool:
    name = column.name
    return name is not None and (names_counts(name) or column.word in _SAMPLER_VECTORS or is_bookkeeping(name))


def _note_of_ignored(columns: Sequence[Column], reason: str | None) -> str:
    names = listed([column.name_or_number for column in columns], _NAMED_IN_A_NOTE)
    subject = f"{columns[0].title} is" if len(columns) == 1 else f"the columns {names} are"
    because = f", since {'it holds' if len(columns) == 1 else 'they hold'} {reason}" if reason else ""
    cut = "cut measurements into ranges, as pandas.qcut does, or " if reason and "measurements" in reason else ""
    return f"{subject} ignored{because}; {cut}{advice_on(columns[0])}"
