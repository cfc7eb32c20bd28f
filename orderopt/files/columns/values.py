"""A column of samples as its values and their codes: which cells are gaps, and which are one value spelt two ways."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from orderopt.core.data import MAX_VALUES
from orderopt.core.variables import GAP
from orderopt.files.columns.names import plain
from orderopt.files.table import number_in

_GAP_MARKS = frozenset({"?", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "#N/A"})
"""How programs write a missing value in a text file."""
_ANSWERS = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))
"""Each in the sequence of the spins −1 and +1."""
_ANSWER_WORDS = frozenset({"no", "yes", "false", "true"})
_LEADING_ZERO = re.compile(r"0\d+")
_TOO_MANY_SPELLINGS = 4 * MAX_VALUES
"""A guess: so many different cells are past the limit of values, however they are merged."""
_LARGEST_EXACT = 2**53
"""Derived: a double holds every whole number up to here."""


def is_gap(cell: object) -> bool:
    """For a cell on its own. `Column.of_cells` also looks at the other cells of its column."""
    # As text, since pandas' own gap cannot be compared.
    return cell is None or (text := str(cell).strip()) in _GAP_MARKS or text in ("", "NaT")


def spelling_of(value: Hashable) -> str:
    """The same with or without spaces around it, for both forms of an accent, and for yes or true in any case."""
    text = unicodedata.normalize("NFC", str(value).strip())
    return text.lower() if text.lower() in _ANSWER_WORDS else text


@dataclass(frozen=True, eq=False)
class Column:
    number: int
    """From 1."""
    name: Hashable
    """None if the table has no header."""
    values: Sequence[Hashable]
    """All different, in the declared sequence or else sorted."""
    numbers: np.ndarray
    """What each value is as a number, or NaN."""
    codes: np.ndarray
    """Each row's place in `values`, or `GAP`. They may be of the first rows only."""
    is_declared: bool = False
    """Whether the values came with the data, as a categorical's do, and were not gathered from the rows."""
    gap_marks: tuple[str, ...] = ()
    """The text, other than blanks, that was read as a gap."""
    keeps_na: bool = False
    """Whether the rules took NA in a text file for a value."""

    @classmethod
    def of_numbers(cls, number: int, name: Hashable, cells: np.ndarray) -> Self:
        """NaN is a gap."""
        cells = np.ascontiguousarray(cells)
        levels = np.unique(cells)
        levels = levels[~np.isnan(levels)]
        if len(levels) == 2:
            codes = (cells == levels[1]).view(np.int8)  # a search takes several times as long
        elif len(levels) <= MAX_VALUES:
            codes = np.searchsorted(levels, cells).astype(_code_type(len(levels)))
        else:
            codes = np.unique(cells, return_inverse=True)[1]  # and among many, a search misses the cache
        if cells.dtype.kind == "f":
            codes[np.isnan(cells)] = GAP
            levels = levels.astype(np.int64) if _are_whole(levels) else levels
        return cls(number, name, levels.tolist(), levels.astype(float), codes)

    @classmethod
    def of_cells(
        cls, number: int, name: Hashable, cells: Sequence[Hashable], codes: np.ndarray, *, in_text: bool, verbatim: bool
    ) -> Self:
        """`codes` are places in `cells`, or −1 for a gap.

        Args:
            in_text: whether the cells come from a text file, which writes numbers and gaps as text.
            verbatim: whether every cell but a blank is text that stands for itself.
        """
        if len(cells) > _TOO_MANY_SPELLINGS:
            return cls._of_many_cells(number, name, cells, codes)
        spellings = list(map(spelling_of, cells))
        gaps = {""} if verbatim else {"", *_gap_marks(set(spellings), in_text)}
        known = [at for at, spelling in enumerate(spellings) if spelling not in gaps]
        marks = tuple(sorted(gaps.intersection(spellings) - {""}))
        if {spellings[at].lower() for at in known} in map(set, _ANSWERS):
            spellings = [spelling.lower() for spelling in spellings]
        numbers = np.array([_number_of(cells[at]) for at in known], float)
        values = [cells[at] for at in known]
        are_numbers = not (verbatim or np.isnan(numbers).any())
        if are_numbers and in_text and _ANSWER_WORDS.isdisjoint(spellings) and (np.abs(numbers) < _LARGEST_EXACT).all():
            values = (numbers.astype(np.int64) if _are_whole(numbers) else numbers).tolist()
            keys: list[Hashable] = list(values)
        else:
            keys = [spellings[at] for at in known]
        # Of the spellings of one value, the commonest comes last, and so stands for it.
        uses = np.bincount(codes[codes >= 0], minlength=len(cells))[known]
        standing = {keys[at]: at for at in np.argsort(uses, kind="stable").tolist()}
        kept = list(standing.values())
        if len(kept) <= MAX_VALUES:
            kept.sort(key=lambda at: numbers[at] if are_numbers else _natural_order(values[at]))
        place_of = {keys[at]: place for place, at in enumerate(kept)}
        places = np.full(len(cells) + 1, GAP, _code_type(len(kept)))
        places[known] = [place_of[key] for key in keys]
        keeps_na = in_text and not verbatim and "NA" in place_of
        values = [values[at] for at in kept]
        return cls(number, name, values, numbers[kept], places[codes], gap_marks=marks, keeps_na=keeps_na)

    @classmethod
    def _of_many_cells(cls, number: int, name: Hashable, cells: Sequence[Hashable], codes: np.ndarray) -> Self:
        """They are no variable's values, so all that matters is whether they are numbers, such as weights."""
        if all(np.isnan(_number_of(cell)) for cell in cells[:MAX_VALUES]):
            return cls(number, name, cells, np.full(len(cells), np.nan), np.where(codes < 0, GAP, codes))
        try:
            numbers = np.array(cells, float)
        except (TypeError, ValueError):
            numbers = np.array(list(map(_number_of, cells)))
        if not all(is_gap(cells[at]) for at in np.flatnonzero(np.isnan(numbers)).tolist()):
            return cls(number, name, cells, numbers, np.where(codes < 0, GAP, codes))
        return cls.of_numbers(number, name, np.append(numbers, np.nan)[codes])

    @classmethod
    def of_categories(cls, number: int, name: Hashable, categories: Sequence[Hashable], codes: np.ndarray) -> Self:
        """A negative code is a gap."""
        numbers = np.array(list(map(_number_of, categories)), float)
        return cls(number, name, categories, numbers, np.where(codes < 0, np.int8(GAP), codes), is_declared=True)

    @property
    def index(self) -> int:
        return self.number - 1

    @cached_property
    def word(self) -> str:
        """The name in plain letters. A number says nothing of a role, so it gives none."""
        return "" if self.name is None or plain(self.name).isdigit() else plain(self.name)

    @property
    def name_or_number(self) -> Hashable:
        return self.number if self.name is None or re.fullmatch(r"|Unnamed: \d+", str(self.name)) else self.name

    @property
    def title(self) -> str:
        return f"the column {self.name!r}" if self.name_or_number is self.name else f"column {self.number}"

    @cached_property
    def known(self) -> int:
        """How many cells are no gaps."""
        return int(np.count_nonzero(self.codes != GAP))

    @property
    def has_gaps(self) -> bool:
        return self.known < len(self.codes)

    @cached_property
    def levels(self) -> np.ndarray:
        """The numbers among the values, sorted."""
        return np.unique(self.numbers[~np.isnan(self.numbers)])

    def row_numbers(self) -> np.ndarray:
        """Each row's number, with NaN for text and for a gap."""
        return np.append(self.numbers, [np.nan] * -GAP)[self.codes]

    def share_of(self, *numbers: int) -> float:
        """Of the cells that are no gaps."""
        return np.count_nonzero(np.isin(self.row_numbers(), numbers)) / max(self.known, 1)

    @cached_property
    def is_numeric(self) -> bool:
        return len(self.numbers) > 0 and not np.isnan(self.numbers).any()

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and _are_whole(self.levels)

    @cached_property
    def like_spins(self) -> bool:
        return self.is_whole and self.levels[0] >= -1 and self.levels[-1] <= 1

    @property
    def all_ones(self) -> bool:
        return self.levels.tolist() == [1]

    @cached_property
    def answers(self) -> tuple[str, str] | None:
        """The pair such as no and yes that all the values belong to. A letter on its own says nothing."""
        words = {str(value).strip().lower() for value in self.values[:3]}
        pair = next((pair for pair in _ANSWERS if words and words <= set(pair)), None)
        return pair if len(words) == 2 or words <= _ANSWER_WORDS else None

    @property
    def is_bool(self) -> bool:
        return self.answers == ("false", "true")


def _gap_marks(spellings: set[str], in_text: bool) -> set[str]:
    """Those of a column's cells that stand for a gap. The fewer words it has besides, the more cells do."""
    suspects = {cell for cell in spellings if len(cell) <= len("#DIV/0!") and _may_mark_a_gap(cell)}
    others = spellings - suspects - {""}
    nones = {cell for cell in suspects if cell.lower() == "none"}
    if not suspects or (others and all(number_in(cell) in (-1, 0, 1) for cell in others)):
        return suspects
    if others <= _ANSWER_WORDS or all(number_in(cell) is not None for cell in others):
        return suspects - nones
    if not in_text:
        return suspects & {"?"}  # a DataFrame has gaps of its own, so its text is meant
    are_codes = all(re.fullmatch("[A-Z]{2,5}", cell) for cell in others) and min(map(len, others)) == 2
    return suspects & _GAP_MARKS - ({"NA"} if are_codes else set())


def _may_mark_a_gap(cell: str) -> bool:
    return cell in ("?", ".", "-") or (not cell[:1].isdigit() and np.isnan(number_in(cell) or 0))


def _number_of(cell: Hashable) -> float:
    """NaN for text, and for a code such as 007, whose zeros a number would lose."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Real | np.bool_) else np.nan
    text = cell.strip()
    if text.isdecimal():
        return np.nan if _LEADING_ZERO.fullmatch(text) else float(text)
    number = number_in(text)
    return np.nan if number is None else number


def _natural_order(value: Hashable) -> tuple[list[tuple[int, str]], str]:
    """Alphabetical in any letter case, with "bin2" before "bin10"."""
    parts = re.split(r"0*([0-9]+)", str(value).strip().casefold())
    return [(len(part) if at % 2 else 0, part) for at, part in enumerate(parts)], str(value)


def _are_whole(numbers: np.ndarray) -> bool:
    return bool(((numbers == np.floor(numbers)) & (np.abs(numbers, dtype=float) <= _LARGEST_EXACT)).all())


def _code_type(values: int) -> np.dtype:
    return np.min_scalar_type(GAP - values)
