"""Which columns of a table of samples are variables, which is the count, and which are left out.

Files, DataFrames and arrays share these rules. They stand here in the sequence of docs/samples.md.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from orderopt.core.data import MAX_VALUES, Data
from orderopt.files.columns.names import column_called, listed, plain
from orderopt.files.columns.packing import ONLY_FIT
from orderopt.files.columns.values import Column
from orderopt.support.errors import InputError, require

_ROLES = ("variable", "text", "count", "ignore")
"""`text` is a variable whose cells are taken as they stand."""
_INDEX_NAMES = ("", "Unnamed: 0")
"""How pandas and R head the column of row names."""
_WEIGHTS = ("numoccurrences", "sampleweight")
_PGMPY_WEIGHT = "_weight"
_COUNTS = ("count", "counts")
_BOOKKEEPING = ("energy", "step", "sweep", "chain")
_DIMOD_VECTORS = ("chainbreakfraction", "energy")
_PROBABILITIES = ("prob", "probability", "probabilities")
_LIKE_COUNTS = ("n", "num", "size", "freq", "frequency", "weight", "reads", "shots", "occurrences", *_PROBABILITIES)
_SURVEY_WEIGHT = re.compile(
    r"weights|wt|wgt|(?:survey|sampling|sample|person|household|final|case|p|f)(?:weights?|wg?t)"
)
"""These names are in plain letters. They were gathered by judgement, and not counted in real files."""
_SMALL = 20
_FEW_CODES = 64
_FEW_WHOLE_NUMBERS = 32
_FEW = 10
_MOSTLY = 2 / 3
"""Values seldom recur if there are more than this share of the cells.

Judgements, not tuned, like the four above: the states of a country are few, and adults' ages are not.
"""
_CHANCE_NUMBERING = 5
"""The most rows in which a variable may count up by chance. A judgement, not tuned."""
_COMPARED_ROWS = 2048
"""The rows that are searched for a repeat. Not tuned: more would find rarer repeats, and take longer."""
_NAMED_IN_A_NOTE = 12
"""A matter of taste: a note names every column that is left out, unless they would fill the screen."""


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
    empty_rows: bool = False
    """Whether, among rows with gaps, one with no cell filled is a row, and not a spreadsheet's blank."""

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


def names_counts(name: object) -> bool:
    return plain(name) in (*_COUNTS, *_WEIGHTS)


def has_known_role(name: object) -> bool:
    return plain(name) in (*_COUNTS, *_WEIGHTS, *_BOOKKEEPING, *_LIKE_COUNTS, "id", "index")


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
    seldom_recur = distinct > _MOSTLY * column.known
    if not distinct:
        return "no values"
    if not column.is_numeric and 2 * len(levels) <= max(distinct, _FEW_CODES):
        return "identifiers" if seldom_recur and distinct > _FEW else None
    most_by_chance = _FEW if (np.diff(column.codes) < 0).any() else _CHANCE_NUMBERING
    if column.is_whole and distinct == len(column.codes) > most_by_chance and (np.diff(levels) == 1).all():
        return "identifiers"
    # A model has categories only, so numbers must be few. Codes may be more: they count from 0 or 1, or recur often.
    are_codes = levels[0] in (0, 1) or _FEW * distinct <= column.known
    most = (_FEW_CODES if are_codes else _FEW_WHOLE_NUMBERS) if column.is_whole else _FEW
    is_few = distinct <= most and not seldom_recur
    return None if is_few or (column.is_whole and np.abs(levels).max() <= _SMALL) else "measurements"


def assign_roles(
    columns: Sequence[Column], chosen: Mapping[int, str], choices: SampleChoices, has_counts: bool = False
) -> Roles:
    """`chosen` has the roles that the user gave, by index. With `has_counts`, the caller's replace the table's."""
    rules = _Rules(columns, chosen, choices)
    variables, counts = rules.having("variable"), rules.having("count")
    if len(counts) > 1:
        _refuse(counts[1], f"and {counts[0].title} may each be the counts")
    notes = [f"{column.title} is replaced by the counts that were given" for column in counts if has_counts]
    for column in counts:
        if not has_counts and column.index not in chosen:
            role = "the counts" if column.is_whole else "the rows' weights"
            notes.append(f"{column.title} is read as {role}; {advice_on(column)}")
    left_out = defaultdict(list)
    for column in rules.having("ignore"):
        if column.index not in chosen:
            left_out[rules.reasons.get(column)].append(column)
    notes += [_note_of_ignored(ignored, reason) for reason, ignored in left_out.items()]
    require(variables, f"no column holds a variable{''.join(f'; {note}' for note in notes[-1:])}")
    for column in [] if choices.only_spins else variables:
        if len(column.values) > MAX_VALUES:
            raise InputError(
                f"{column.title} has at least {len(column.values):,} values, and the limit is {MAX_VALUES}; "
                f"merge the rare ones, or {advice_on(column, 'ignore')}"
            )
    return Roles(
        variables=[column.index for column in variables],
        count=counts[0].index if counts and not has_counts else None,
        notes=notes,
        needs_all_rows=any(len(column.values) < 2 for ignored in left_out.values() for column in ignored),
    )


class _Rules:
    """Each rule gives a column its role, or leaves it to the later rules."""

    def __init__(self, columns: Sequence[Column], chosen: Mapping[int, str], choices: SampleChoices) -> None:
        self._columns, self._choices = columns, choices
        self._roles = {columns[at]: "variable" if role == "text" else role for at, role in chosen.items()}
        self._has_all_variables = choices.variables and len(self.having("variable")) >= len(choices.variables)
        self.reasons: dict[Column, str] = {}
        """What a column holds that is left out for its values."""
        plain_columns = [column for column in self._candidates() if not has_known_role(column.name)]
        self._spins = [column for column in plain_columns if column.like_spins or column.answers]
        self._has_minus = any(-1 in column.levels for column in self._spins)
        self._is_beside_spins = choices.only_spins or 2 * len(self._spins) > len(plain_columns)
        words = [column.word for column in columns]
        is_of_dimod = "energy" in words and "numoccurrences" in words[words.index("energy") :]
        self._first_vector = min(map(words.index, {*words} & {*_DIMOD_VECTORS})) if is_of_dimod else None
        for rule in self._by_format, self._by_name, self._unnamed_counts, self._like_counts, self._by_values:
            for column in columns:
                if column not in self._roles and (role := rule(column)):
                    self._roles[column] = role

    def having(self, role: str) -> list[Column]:
        return [column for column in self._columns if self._roles.get(column) == role]

    def _candidates(self) -> list[Column]:
        """The columns that are variables, or may yet be."""
        return [column for column in self._columns if self._roles.get(column, "variable") == "variable"]

    def _by_format(self, column: Column) -> str | None:
        """An index, row names, a categorical, and what dimod's samplers keep for each read after the variables."""
        if column.name in _INDEX_NAMES:
            return "ignore"
        if column.is_declared and not (self._choices.only_spins or self._has_all_variables):
            return None if len(column.values) > MAX_VALUES or column.word == "id" else "variable"
        is_distinct = len(column.values) == len(column.codes) > (1 if column.word and column.number == 1 else 2)
        if is_distinct and self._is_beside_spins and not (len(column.levels) or column.answers):
            self.reasons[column] = "identifiers"
            return "ignore"
        if self._first_vector is None or column.word == "numoccurrences":
            return None
        leading = [spin for spin in self._spins if spin.index < self._first_vector]
        if column.word in _DIMOD_VECTORS or (leading and column.is_bool and not leading[0].is_bool):
            return "ignore"
        if leading and column.index > self._first_vector:
            if column.like_spins and not self._has_all_variables:
                _refuse(column, "may be a spin, or since it follows 'energy', something that dimod's sampler kept")
            return "ignore"
        return None

    def _by_name(self, column: Column) -> str | None:
        is_spin = column.like_spins and len(column.levels) == 2 and (-1 in column.levels) == self._has_minus
        if column.word in _WEIGHTS or column.name == _PGMPY_WEIGHT:
            return self._as_counts(column)
        # Beside 0 and 1, which may be any answers, a count may be a variable too.
        is_sure = self._choices.only_spins or self._has_all_variables or (self._is_beside_spins and self._has_minus)
        if column.word in _COUNTS and is_sure and not (is_spin or column.answers):
            return self._as_counts(column)
        if column.word in ("id", "index") and not (is_spin and len(column.codes) > 2):
            return "ignore"
        if column.word not in _BOOKKEEPING or not self._is_beside_spins or column.answers:
            return None
        if is_spin and self._has_minus and self._choices.spins is None:
            _refuse(column, "holds only ±1, and so may be a spin")
        return None if is_spin and self._choices.spins != len(self._spins) else "ignore"

    def _unnamed_counts(self, column: Column) -> str | None:
        """In a table of spins with no names, a first or last column of positive whole numbers."""
        if column.word or (column.like_spins and not column.all_ones) or not len(column.levels):
            return None
        if column.levels[0] < 0 or not self._is_alone_beside_spins(column):
            return None
        columns = self._candidates()
        is_first, numbers = column is columns[0], column.row_numbers()
        if column.has_gaps or not column.is_whole:
            if is_first and column.levels[-1] > 1 and not self._rows_repeat(column):
                _refuse(column, "stands where counts do, but has a cell that is missing or no plain whole number")
            return None
        if column.all_ones:
            # Only the expected number of spins tells these counts from a spin. A histogram never repeats a row.
            if is_first and self._choices.spins is None and column.name is None and len(numbers) > 1:
                return None if self._rows_repeat(column) else _refuse(column, "is all 1, as counts or a spin would be")
            return "count" if self._choices.spins == len(columns) - 1 else None
        if (column.levels[-1] == 2 or column.levels[0] == 0 or not is_first) and self._rows_repeat(column):
            return None
        if len(numbers) > 2 and len(steps := np.unique(np.diff(numbers))) == 1 and steps[0] > 0:
            _refuse(column, f"runs {numbers[0]:g}, {numbers[1]:g}, {numbers[2]:g}, …, as ids and steps do")
        if column.levels[0] == 0 and not (is_first and (self._choices.only_spins or self._has_minus)):
            _refuse(column, "may hold counts, or since it has a 0, a variable")
        return None if why_no_variable(column) == "identifiers" else "count"

    def _like_counts(self, column: Column) -> str | None:
        """Only `count` and `counts` are taken, and only where no row repeats. Any other such name is refused."""
        if column.word in (*_COUNTS, *_LIKE_COUNTS) and self.having("count"):
            return "ignore" if column.word in _PROBABILITIES else None
        if not column.is_numeric:
            return self._as_counts(column) if column.word in _COUNTS and len(column.levels) > 1 else None
        if column.levels[0] < 0 or (column.like_spins and not column.all_ones):
            return None
        if column.word in _COUNTS:
            if self._rows_repeat(column) and not column.all_ones:
                _refuse(column, "may hold counts, or since rows repeat, a variable")
            return "count"
        if _SURVEY_WEIGHT.fullmatch(column.word) and not self.having("count"):
            _refuse(column, "may hold the rows' weights")
        reason = why_no_variable(column)
        if column.word in _LIKE_COUNTS:
            others = [other for other in self._candidates() if other is not column]
            are_categories = all(why_no_variable(other) != "measurements" for other in others)
            if others and are_categories and (reason or column.word == "weight" or not self._rows_repeat(column)):
                _refuse(column, "may hold counts or weights, or a variable")
        may_be_tally = (
            column.is_whole
            and not column.has_gaps
            and column.levels[0] > 0
            and column.levels[-1] > 1
            and reason != "identifiers"
        )
        is_first = may_be_tally and self._is_alone_beside_spins(column) and column is self._candidates()[0]
        if is_first and not (self._choices.only_spins or self._rows_repeat(column)):
            _refuse(column, "may hold counts, since no row repeats, or a variable")
        return None

    def _by_values(self, column: Column) -> str:
        if self._has_all_variables:
            return "ignore"
        if column.like_spins or (self._choices.only_spins and len(self._columns) == 1):
            return "variable"
        reason = why_no_variable(column)
        if reason == "identifiers" or (reason and not self._choices.only_spins):
            self.reasons[column] = reason
            return "ignore"
        # A stray value among spins is refused later, with its line.
        if self._choices.only_spins and not column.answers and column.share_of(-1, 0, 1) <= 0.5:
            require(column.known, f"the values of {column.title} are missing; {advice_on(column, 'ignore')}")
            at = next(code for code in column.codes if code >= 0 and column.numbers[code] not in (-1, 0, 1))
            value = str(column.values[at])[:40]
            example = f"text such as {value!r}" if np.isnan(column.numbers[at]) else value
            fault = f"holds {example}, which is not a spin (±1 or 0/1){'' if reason else f'; {ONLY_FIT}'}"
            _refuse(column, fault, "ignore", "count")
        return "variable"

    def _as_counts(self, column: Column) -> str:
        if column.known and not column.is_numeric:
            text = column.values[int(np.isnan(column.numbers).argmax())]
            _refuse(column, f"holds {str(text)[:40]!r}, which is no count")
        return "count"

    def _is_alone_beside_spins(self, column: Column) -> bool:
        """Whether it stands at an end of a table that has no counts yet, and otherwise only spins."""
        ends = self._columns[0], self._columns[1 % len(self._columns)], self._columns[-1]
        if column not in ends or self.having("count") or len(columns := self._candidates()) < 2:
            return False
        others = [other for other in columns if other is not column]
        return column in (columns[0], columns[-1]) and all(other.like_spins or other.answers for other in others)

    def _rows_repeat(self, column: Column) -> bool:
        """Whether those of the other variables do. A histogram lists each row once."""
        others = [other for other in self._candidates() if other is not column and not why_no_variable(other)]
        if not others:
            return False
        compared = min(_COMPARED_ROWS, *(len(other.codes) for other in others))
        rows = np.column_stack([other.codes[:compared] for other in others])
        return len({row.tobytes() for row in rows}) < compared


def _refuse(column: Column, fault: str, *roles: str) -> NoReturn:
    raise InputError(f"{column.title} {fault}; {advice_on(column, *roles)}")


def _note_of_ignored(columns: Sequence[Column], reason: str | None) -> str:
    names = listed([column.name_or_number for column in columns], _NAMED_IN_A_NOTE)
    subject = f"{columns[0].title} is" if len(columns) == 1 else f"the columns {names} are"
    because = f", since {'it holds' if len(columns) == 1 else 'they hold'} {reason}" if reason else ""
    cut = "cut measurements into ranges, as pandas.qcut does, or " if reason == "measurements" else ""
    return f"{subject} ignored{because}; {cut}{advice_on(columns[0])}"
