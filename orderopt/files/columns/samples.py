"""Which columns of a table of samples are variables, which holds the weights, and which are left out.

Files, DataFrames and arrays share these rules. docs/samples.md sums them up.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from orderopt.core.data import MAX_VALUES, Data
from orderopt.files.columns.names import column_called, listed, plain
from orderopt.files.columns.notation import DATE_ROLES, DECIMAL_ROLES
from orderopt.files.columns.values import CHANCE_ROWS, FEW, Column, seldom_recur
from orderopt.support.errors import InputError, require

_ROLES = ("variable", "text", "count", "ignore", *DECIMAL_ROLES, *DATE_ROLES)
"""`text` is a variable whose cells are taken as they stand. The last four only say how the cells are written."""
_LEFT_OUT = ("index", "bookkeeping", "identifier", "empty", "spare")
_WEIGHTS = ("numoccurrences", "sampleweight")
_COUNTS = ("count", "counts")
_BOOKKEEPING = ("energy", "step", "sweep", "chain")
_DIMOD_VECTORS = ("chainbreakfraction", "energy")
_PROBABILITIES = ("prob", "probability", "probabilities")
_LIKE_COUNTS = ("n", "num", "size", "freq", "frequency", "weight", "reads", "shots", "occurrences", *_PROBABILITIES)
_SURVEY_WEIGHT = re.compile(r"weights|wg?t|(?:survey|sampling|sample|person|household|final|case|p|f)(?:weights?|wg?t)")
"""These names are in plain letters. They were gathered by judgement, and not counted in real files."""
_ID = re.compile(r"(?i:index|(?:.*[\W_])?id)|.*[a-z]I[Dd]")
JUDGED_ROWS = 2048
"""The rows that show a table to be of spins. Not tuned."""
_NAMED_IN_A_NOTE = 12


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
    weights: Hashable = None

    def to_go_with(self, train: Data) -> "SampleChoices":
        return self._replace(spins=train.n, variables=train.labels)

    def columns(self, names: Sequence[Hashable] | None, width: int) -> list[Column]:
        """Yet to be filled, with the roles that the user gave."""
        roles = self.roles or {}
        require(isinstance(roles, Mapping), "the roles must be a mapping, such as {'weight': 'variable'}")
        require(isinstance(self.weights, Hashable), "the weights must be a column's name, or its number from 1")
        columns = [Column(at + 1, names[at] if names else None) for at in range(width)]
        known = {str(label).casefold() for label in self.variables or ()}
        for column in columns:
            if str(column.name).casefold() in known if names else width == len(known):
                column.role = "variable"
        for wanted, role in {**roles, **({} if self.weights is None else {self.weights: "count"})}.items():
            require(role in _ROLES, f"unknown role {role!r} for a column; choose {', '.join(_ROLES)}")
            columns[column_called(wanted, names, width)].role = role
        return columns


def names_counts(name: object) -> bool:
    return plain(name) in (*_COUNTS, *_WEIGHTS)


def has_known_role(name: object) -> bool:
    return plain(name) in (*_COUNTS, *_WEIGHTS, *_BOOKKEEPING, *_LIKE_COUNTS, "id", "index")


def advice_on(column: Column, *roles: str) -> str:
    """The flags and the argument that give a column one of these roles, or by default any."""
    name, roles = column.name_or_number, roles or ("variable", "ignore", "count")
    in_shell = name if re.fullmatch(r"\w[-.\w]*", str(name)) else column.number
    flags = f"--column-roles {in_shell}={' or '.join(role for role in roles if role != 'count')}"
    arguments = f"roles={{{name!r}: {roles[0]!r}}}"
    if "count" in roles:
        flags, arguments = f"{flags}, or --weights {in_shell}", f"{arguments} or weights={name!r}"
    return f"choose with {flags} (in Python, {arguments})"


def refuse(column: Column, fault: str, *roles: str) -> NoReturn:
    raise InputError(f"{column.title} {fault}; {advice_on(column, *roles)}")


class Roles:
    """Each rule gives a column its role, or leaves it to the later rules."""

    def __init__(self, columns: Sequence[Column], choices: SampleChoices) -> None:
        self._columns, self._choices = columns, choices
        self._roles = {
            column: "variable" if column.role == "text" else column.role
            for column in columns
            if column.role in ("variable", "text", "count", "ignore")
        }
        self._has_all_variables = choices.variables and len(self._having("variable")) >= len(choices.variables)
        ordinary = [column for column in self._candidates() if not has_known_role(column.name)]
        self._spins = [column for column in ordinary if column.like_spins or column.answers]
        has_minus = any(-1 in column.values for column in self._spins)
        self._is_beside_spins = choices.only_spins or (has_minus and 2 * len(self._spins) > len(ordinary))
        self._has_minus, words = has_minus, [column.word for column in columns]
        is_of_dimod = "energy" in words and "numoccurrences" in words[words.index("energy") :]
        self._first_vector = min(map(words.index, {*words} & {*_DIMOD_VECTORS})) + 1 if is_of_dimod else None
        for rule in self._by_format, self._by_name, self._unnamed_counts, self._identifier, self._like_counts:
            for column in columns:
                if column not in self._roles and (role := rule(column)):
                    self._roles[column] = role
        self.variables, counts = self._candidates(), self._having("count")
        self.count = counts[0] if counts else None
        self._check(counts)

    def _check(self, counts: list[Column]) -> None:
        if len(counts) > 1:
            refuse(counts[1], f"and {counts[0].title} may each be the counts")
        require(self.variables, "; ".join(["no column holds a variable", *self.notes()[-1:]]))
        # Among words, NA may be North America or sodium, unless the file writes it among numbers too.
        with_na = [column for column in self._columns if "NA" in column.marks]
        if not any(column.kind or column.answers for column in with_na):
            for column in (column for column in with_na if not column.role and column in self.variables):
                refuse(column, "holds 'NA', which is a gap in a variable, or a value in text", "variable", "text")
        for column in *self.variables, *counts:
            if column.fault:
                refuse(column, str(column.fault), *column.fault.roles, "ignore")
            if column in counts and not column.is_numeric and column.values:
                text = next((value for value in column.values if not str(value).isdecimal()), column.values[0])
                refuse(column, f"holds {str(text)[:40]!r}, which is no count")
            if len(column.values) > MAX_VALUES and (column.is_declared or not column.kind):
                fault = f"has {len(column.values):,} values, and the limit is {MAX_VALUES}; merge the rare ones"
                refuse(column, fault, "ignore")

    def others(self) -> tuple[tuple[Hashable, str], ...]:
        """The columns that are no variables, each with what it was taken for."""
        words = {"count": "weights", "ignore": "ignored", "spare": "ignored"}
        roles = ((column, self._roles.get(column, "variable")) for column in self._columns)
        return tuple((column.name_or_number, words.get(role, role)) for column, role in roles if role != "variable")

    def notes(self) -> list[str]:
        """Of what the user did not choose."""
        notes = []
        if marked := [column for column in self.variables if column.marks and not (column.kind or column.role)]:
            marks = sorted({mark for column in marked for mark in column.marks})
            where = listed([column.name_or_number for column in marked])
            notes.append(f"{listed(marks)} is read as a gap in {where}; for an answer, {advice_on(marked[0], 'text')}")
        if self.count and self.count.role != "count":
            role = "the counts" if self.count.kind == "whole" else "the rows' weights"
            notes.append(f"{self.count.title} is read as {role}; {advice_on(self.count)}")
        for role in _LEFT_OUT:
            if columns := self._having(role):
                names = listed([column.name_or_number for column in columns], _NAMED_IN_A_NOTE)
                subject = f"{columns[0].title} is" if len(columns) == 1 else f"the columns {names} are"
                choices = ("variable", "ignore") if columns[0].kind is None else ()
                notes.append(f"{subject} ignored ({role}); {advice_on(columns[0], *choices)}")
        return notes

    def _having(self, role: str) -> list[Column]:
        return [column for column in self._columns if self._roles.get(column) == role]

    def _candidates(self) -> list[Column]:
        """The columns that are variables, or may yet be."""
        return [column for column in self._columns if self._roles.get(column, "variable") == "variable"]

    def _by_format(self, column: Column) -> str | None:
        """The index that pandas or R writes, a categorical, and what dimod's samplers keep after the variables."""
        if column.name in ("", "Unnamed: 0") and column.number == 1:
            return "index"
        if column.is_declared and not (self._choices.only_spins or self._has_all_variables or column.word == "id"):
            return "variable" if len(column.values) <= MAX_VALUES else None
        if self._first_vector is None or column.word == "numoccurrences":
            return None
        leading = [spin for spin in self._spins if spin.number < self._first_vector]
        if column.word in _DIMOD_VECTORS or (leading and column.is_bool and not leading[0].is_bool):
            return "bookkeeping"
        if not leading or column.number < self._first_vector:
            return None
        if column.like_spins and not self._has_all_variables:
            refuse(column, "may be a spin, or since it follows 'energy', something that dimod's sampler kept")
        return "bookkeeping"

    def _by_name(self, column: Column) -> str | None:
        if column.word in _WEIGHTS or column.name == "_weight":  # pgmpy's
            return "count"
        if column.answers or not (self._is_beside_spins or self._has_all_variables):
            return None
        is_spin = column.like_spins and len(column.values) == 2 and (-1 in column.values) == self._has_minus
        if column.word in _COUNTS and not is_spin:
            return "count"
        if column.word in ("id", "index") and not (is_spin and len(column.codes) > 2):
            return "identifier"
        if column.word not in _BOOKKEEPING:
            return None
        if is_spin and self._has_minus and self._choices.spins is None:
            refuse(column, "holds only ±1, and so may be a spin")
        return None if is_spin and self._choices.spins != len(self._spins) else "bookkeeping"

    def _unnamed_counts(self, column: Column) -> str | None:
        """In a table of spins with no names, a first or last column of positive whole numbers."""
        if column.word or (column.like_spins and not column.all_ones) or self._having("count"):
            return None
        columns = self._candidates()
        others, is_first = [other for other in columns if other is not column], column is columns[0]
        if not (others and (is_first or column is columns[-1]) and all(other.like_spins for other in others)):
            return None
        if column.kind != "whole" or column.values[0] < 0 or column.has_gaps:
            if is_first and column.kind == "whole" and column.values[0] > 0 and not self._rows_repeat(column):
                refuse(column, "stands where counts do, but has a cell that is missing")
            return None
        if column.all_ones:
            # Only the expected number of spins tells these counts from a spin. A histogram never repeats a row.
            if is_first and self._choices.spins is None and column.name is None and len(column.codes) > 1:
                return None if self._rows_repeat(column) else refuse(column, "is all 1, as counts or a spin would be")
            return "count" if self._choices.spins == len(others) else None
        if (column.values[-1] == 2 or column.values[0] == 0 or not is_first) and self._rows_repeat(column):
            return None
        numbers = column.row_numbers()
        if len(numbers) > 2 and len(steps := np.unique(np.diff(numbers))) == 1 and steps[0] > 0:
            refuse(column, f"runs {numbers[0]:g}, {numbers[1]:g}, {numbers[2]:g}, …, as ids and steps do")
        if column.values[0] == 0 and not (is_first and self._is_beside_spins):
            refuse(column, "may hold counts, or since it has a 0, a variable")
        return "count"

    def _identifier(self, column: Column) -> str | None:
        """A numbering of the rows, or text that seldom recurs."""
        distinct = len(column.values)
        if not distinct:
            return None if self._choices.only_spins and column.name else "empty"
        if column.like_spins or column.answers or column.fault or column.word in (*_COUNTS, *_LIKE_COUNTS):
            return None
        is_unique = distinct == column.known > 1
        if is_unique and column.kind in ("whole", None) and _ID.fullmatch(str(column.name)):
            return "identifier"
        if column.kind is None:
            are_row_names = is_unique and self._is_beside_spins and distinct > 2 - (column.number == 1)
            return "identifier" if are_row_names or seldom_recur(distinct, column.known) else None
        is_run = column.kind == "whole" and column.values[-1] - column.values[0] + 1 == distinct == len(column.codes)
        by_chance = CHANCE_ROWS if (np.diff(column.codes) < 0).any() else CHANCE_ROWS // 2
        return "identifier" if is_run and distinct > by_chance and column.word not in ("year", "age") else None

    def _like_counts(self, column: Column) -> str | None:
        """Only `count` and `counts` are taken, and only where no row repeats. Any other such name is refused."""
        if self._has_all_variables:
            return "spare"
        is_named = column.word in (*_COUNTS, *_LIKE_COUNTS) or _SURVEY_WEIGHT.fullmatch(column.word)
        if not is_named or (column.like_spins and not column.all_ones):
            return None
        if self._having("count"):
            return "bookkeeping" if column.word in _PROBABILITIES and self._is_beside_spins else None
        if not column.is_numeric or column.values[0] < 0:
            return None
        if _SURVEY_WEIGHT.fullmatch(column.word):
            refuse(column, "may hold the rows' weights")
        others = [other for other in self._candidates() if other is not column]
        if not others or any(other.kind and len(other.values) > max(FEW, other.known / 2) for other in others):
            return None
        repeat = self._rows_repeat(column)
        if column.word in _COUNTS:
            return refuse(column, "may hold counts, or since rows repeat, a variable") if repeat else "count"
        return None if repeat else refuse(column, "may hold counts or weights, since no row repeats, or a variable")

    def _rows_repeat(self, column: Column) -> bool:
        """Whether those of the other variables do. A histogram lists each row once."""
        rows = np.column_stack([other.codes for other in self._candidates() if other is not column])
        return len({row.tobytes() for row in rows}) < len(rows)
