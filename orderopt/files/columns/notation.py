"""Numbers and dates as text writes them. A column is read as a whole, since its other cells settle what one means."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from orderopt.files.table import TextTable
from orderopt.support.errors import InputError

DECIMAL_ROLES = {"decimal-point": ".", "decimal-comma": ","}
DATE_ROLES = ("day-first", "month-first")
LARGEST_EXACT = 2**53
"""Derived: a double holds every whole number up to here."""

_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?!0\d)(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
"""By their decimal mark. A code such as 007 is none, since a number would lose its zeros."""
_TYPESET = str.maketrans("−－．\xa0\u202f’", "--.  '")
_WITH_UNIT = re.compile(r"([-+(]?)([$€£¥]?) ?([-+(]?[\d.,' ]*\d[-)]?) ?([$€£¥%]|(?<= )[^\d ]{1,8}|[a-zµ°]\D{0,3}|)")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
"""As accountants write it."""
_CHOICES = re.compile(r"[1-9]\d?(?:,[1-9]\d?)*")
"""The answers to a question that allows several."""
_MOST_CHOICES = 30
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)(?:\d{4}([-/.])\d\d?\1\d\d?"
    r"|(?:(?!\d\.\d\d?\.\d\d$)(?P<first>[0-3]?\d)([-/.])(?P<second>[0-3]?\d)\3"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?\.?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -])(?P<year>\d{{4}}|\d\d))"
    r"(?P<time>,?[ T]\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?P<zone> ?(?:Z|UTC|[-+]\d\d:?\d*))?)?"
)


class NotationError(InputError):
    """The cells are numbers or dates, but cannot be read as they stand."""

    def __init__(self, fault: str, *roles: str) -> None:
        super().__init__(fault)
        self.roles = roles
        """Those that would settle it."""


class Notation(NamedTuple):
    """What the rest of a file tells about its numbers."""

    separator: str | None = ","
    decimal: str | None = None

    @classmethod
    def of(cls, table: TextTable) -> Self:
        cells = {cell for _, row in table.head for cell in row}
        fitting = [[mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)] for cell in cells]
        marks = {marks[0] for marks in fitting if len(marks) == 1} - {table.separator}
        return cls(table.separator, marks.pop() if len(marks) == 1 else None)


def measured(cells: Sequence[str], role: str | None = None, notation: Notation | None = None) -> list[Any] | None:
    """The numbers or dates that all the distinct cells of a column stand for, or None if they are text."""
    cells = list(map(str.strip, cells))
    return _numbers(cells, role, notation or Notation()) or _dates(cells, role) if cells else None


def is_measure(cell: str) -> bool:
    """Whether it could be a number or a date."""
    return bool(_DATE.fullmatch(cell)) or any(number.fullmatch(_bare(cell)[0]) for number in _NUMBERS.values())


def are_labels(cells: Sequence[str], notation: Notation, are_few: bool) -> bool:
    """Whether cells that `measured` would read name categories: a few like "50%" or "(1)", or "1,2" between commas."""
    if notation.separator == "," and all(map(_CHOICES.fullmatch, cells)):
        lists = [list(map(int, cell.split(","))) for cell in cells if "," in cell]
        return bool(lists) and (are_few or all(each == sorted({*each}) and each[-1] <= _MOST_CHOICES for each in lists))
    return are_few and (any(_bare(cell)[1] for cell in cells) or all(map(_NEGATIVE.fullmatch, cells)))


def as_whole(numbers: np.ndarray) -> np.ndarray:
    """As integers, if they all are."""
    are_whole = ((numbers == np.floor(numbers)) & (np.abs(numbers, dtype=float) <= LARGEST_EXACT)).all()
    return numbers.astype(np.int64) if are_whole else numbers


def _bare(cell: str) -> tuple[str, str]:
    """The number with a plain sign, and its unit."""
    cell, unit = cell.translate(_TYPESET), ""
    if parts := _WITH_UNIT.fullmatch(cell):
        cell, unit = parts[1] + parts[3], parts[2] + parts[4]
    return f"-{negative[1] or negative[2]}" if (negative := _NEGATIVE.fullmatch(cell)) else cell, unit


def _numbers(cells: Sequence[str], role: str | None, notation: Notation) -> list[Any] | None:
    if not all(map(_NUMBERS["."].fullmatch, cells)):
        if not all(map(is_measure, cells)):
            return None
        cells, units = zip(*map(_bare, cells), strict=True)
        if len(set(units)) > 1:
            return None
    marks = [mark for mark, number in _NUMBERS.items() if all(map(number.fullmatch, cells))]
    if len(marks) > 1 and (marked := next((cell for cell in cells if "." in cell or "," in cell), None)):
        is_usual = notation.separator in (",", None) and "," not in marked
        if not (mark := DECIMAL_ROLES.get(role or "") or notation.decimal or "." * is_usual):
            raise NotationError(f"holds {marked!r}, which is ambiguous: a decimal, or thousands", *DECIMAL_ROLES)
        marks = [mark]
    if not marks:
        return None
    plain = str.maketrans(dict.fromkeys(".,' ") | {marks[0]: "."})
    numbers = np.array("\n".join(cells).translate(plain).split(), float)
    are_long_codes = np.abs(numbers).max() >= LARGEST_EXACT and all(map(str.isdecimal, cells))
    return None if are_long_codes else as_whole(numbers).tolist()


def _dates(cells: Sequence[str], role: str | None) -> list[Any] | None:
    if not all(map(_DATE.fullmatch, cells)):
        return None
    import pandas as pd

    dates = [date for date in map(_DATE.fullmatch, cells) if date]
    if role not in DATE_ROLES:
        if short := next((date[0] for date in dates if len(date["year"] or "") == 2), None):
            raise NotationError(f"holds {short!r}, which is ambiguous with a year of two digits", *DATE_ROLES, "text")
        pairs = {(int(date["first"]), int(date["second"])): date[0] for date in dates if date["first"]}
        fitting = [name for at, name in enumerate(DATE_ROLES) if all(pair[1 - at] <= 12 for pair in pairs)]
        if len(fitting) != 1 and (doubtful := next((cell for (a, b), cell in pairs.items() if a != b), None)):
            raise NotationError(f"holds {doubtful!r}, and the day may come first or the month", *DATE_ROLES, "text")
        role = fitting[0]
    # pandas would take the day first after a year too.
    texts = [
        f"{date['second']}/{date['first']}/{date[0][date.start('year') :]}"
        if date["first"] and role == "day-first"
        else date[0]
        for date in dates
    ]
    times = pd.to_datetime(texts, format="mixed", errors="coerce", utc=any(date["zone"] for date in dates))
    if times.hasnans:
        raise NotationError(f"holds dates, but {cells[times.isna().argmax()]!r} is none; correct it", "text")
    return list(times.to_pydatetime() if any(date["time"] for date in dates) else times.date)
