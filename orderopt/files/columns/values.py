"""A column of samples as its values and their codes: which cells are gaps, and which are one value spelt two ways."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from orderopt.core.data import MAX_VALUES
from orderopt.core.ranges import kind_of
from orderopt.core.variables import GAP
from orderopt.files.cells import number_in
from orderopt.files.columns.names import plain
from orderopt.files.columns.notation import Notation, NotationError, are_labels, as_whole, is_measure, measured
from orderopt.support.errors import InputError

FEW = 20
"""More values than this, nearly all numbers, are measurements and no labels. A judgement: scales run to 10 or 20."""
CHANCE_ROWS, _MOSTLY = 10, 2 / 3
"""Values seldom recur if there are more than chance gives, and than this share of the cells. Judgements."""
_NEARLY_ALL = 0.9
_GAP_MARKS = frozenset({"?", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "#N/A"})
"""How programs write a missing value in a text file."""
_NOT_PLAIN = re.compile(r"(?m)^(?!-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e-[0-9]+)?$).*")
"""A line that is no number as programs write it."""
_ANSWERS = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))
"""Each in the sequence of the spins −1 and +1."""
_ANSWER_WORDS = frozenset({"no", "yes", "false", "true"})


def is_gap(cell: object) -> bool:
    """For a cell on its own. `gap_marks` also looks at the other cells of its column."""
    # As text, since pandas' own gap cannot be compared.
    return cell is None or (text := str(cell).strip()) in _GAP_MARKS or text in ("", "NaT")


def spelling_of(value: Hashable) -> str:
    """The same with or without spaces around it, for both forms of an accent, and for yes or true in any case."""
    text = unicodedata.normalize("NFC", str(value).strip()).replace("\xa0", " ")
    return text.lower() if text.lower() in _ANSWER_WORDS else text


def likeness_of(text: str) -> str:
    """The same in any letter case or width, with or without a full stop."""
    return unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold()


def seldom_recur(values: int, cells: int) -> bool:
    return values > max(CHANCE_ROWS, _MOSTLY * cells)


def gap_marks(spellings: set[str], in_text: bool = True) -> set[str]:
    """Those of a column's cells that stand for a gap. The fewer words it has besides, the more cells do."""
    short = (cell for cell in spellings if len(cell) <= len("#DIV/0!") and not cell[-1:].isdigit())
    suspects = {cell for cell in short if cell in ("?", ".", "-") or np.isnan(number_in(cell) or 0)}
    others = spellings - suspects - {""}
    if not suspects or (others and all(number_in(cell) in (-1, 0, 1) for cell in others)):
        return suspects
    if others <= _ANSWER_WORDS or all(map(is_measure, others)):
        return {cell for cell in suspects if cell.lower() != "none" or len(others) > FEW}
    if not in_text:
        return suspects & {"?"}  # a DataFrame has gaps of its own, so its text is meant
    are_codes = all(re.fullmatch("[A-Z]{2,5}", cell) for cell in others) and min(map(len, others)) == 2
    return suspects & _GAP_MARKS - ({"NA"} if are_codes else set())


@dataclass(eq=False)
class Column:
    number: int
    """From 1."""
    name: Hashable
    """None if the table has no header."""
    role: str | None = None
    """The user's, until the rules give it one."""
    values: Sequence[Any] = ()
    """All different, in the declared sequence or else sorted."""
    codes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))
    """Each row's place in `values`, or `GAP`."""
    is_declared: bool = False
    """Whether the values came with the data, as a categorical's do, and were not gathered from the rows."""
    fault: NotationError | None = None
    """Why it cannot be used as it stands."""
    marks: Sequence[str] = ()
    """The text, other than blanks, that was read as a gap."""

    def fill(self, cells: Any, notation: Notation | None = None) -> "Column":
        """From a vector or a Series. Those of a text file, which writes all as text, come with its `notation`."""
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf":
            self._fill_numbers(np.ascontiguousarray(cells))
        elif cells.dtype == "category":
            self.values, self.is_declared = cells.cat.categories.tolist(), True
            self.codes = np.where(cells.isna(), np.int8(GAP), cells.cat.codes)
        else:
            import pandas as pd

            try:
                codes, distinct = pd.factorize(cells)
            except (TypeError, NotImplementedError) as error:
                raise InputError(f"a cell of {self.title} holds several values; drop the column") from error
            if not (notation and self._filled_plainly(distinct.tolist(), codes, notation)):
                self._fill_objects(distinct.tolist(), codes, notation)
        if self.role == "text" and self.kind:
            self.values = list(map(str, self.values))
        return self

    def _fill_numbers(self, cells: np.ndarray) -> None:
        levels = np.unique(cells)
        levels = levels[~np.isnan(levels)]
        # A search takes several times as long as a comparison.
        codes = (cells == levels[1]).view(np.int8) if len(levels) == 2 else np.searchsorted(levels, cells)
        self.codes = np.where(np.isnan(cells), np.int8(GAP), codes).astype(np.min_scalar_type(GAP - len(levels)))
        self.values = (as_whole(levels) if cells.dtype.kind == "f" else levels).tolist()
        if np.isinf(levels).any():
            self.fault = NotationError("holds an infinite number; make it a gap", "text")

    def _filled_plainly(self, cells: list[str], codes: np.ndarray, notation: Notation) -> bool:
        """The quick way for many plain numbers and gaps, where a point can only be a decimal one."""
        has_points = notation.decimal == "." or (not notation.decimal and notation.separator in (",", None))
        if len(cells) <= FEW or self.role not in (None, "variable") or not has_points:
            return False
        others = set(_NOT_PLAIN.findall(text := "\n".join(cells)))
        if text.count("\n") >= len(cells) or others - gap_marks(others & _GAP_MARKS) - {""}:
            return False
        self.marks = sorted(others - {""})
        self._fill_numbers(np.array([np.nan if cell in others else float(cell) for cell in cells])[codes])
        return True

    def _fill_objects(self, cells: list[Any], codes: np.ndarray, notation: Notation | None) -> None:
        """`codes` are places in `cells`, or −1 for a gap."""
        spellings = list(map(spelling_of, cells))
        marks = set() if self.role == "text" else gap_marks(set(spellings), notation is not None)
        self.marks = sorted(marks)
        known = [at for at, spelling in enumerate(spellings) if spelling and spelling not in marks]
        values, keys = [cells[at] for at in known], [spellings[at] for at in known]
        uses = np.bincount(codes[codes >= 0], minlength=len(cells))[known]
        are_text = all(isinstance(value, str) for value in values)
        if are_text and self.role not in ("text", "ignore") and (parsed := self._measured(keys, uses, notation)):
            values = keys = parsed
        elif are_text:
            values = [unicodedata.normalize("NFC", value) for value in values] if notation else values
            keys = keys if self.role == "text" else _without_case(keys)
        if values and all(issubclass(kind, Real | Decimal) and kind is not bool for kind in set(map(type, values))):
            numbers = np.full(len(cells) + 1, np.nan)
            numbers[known] = values
            if np.nanmax(np.abs(numbers)) < 2**53 or not all(isinstance(value, int) for value in values):
                return self._fill_numbers(numbers[codes])
        # Of the spellings of one value, the commonest comes last, and so stands for it.
        standing = {keys[at]: values[at] for at in np.argsort(uses, kind="stable").tolist()}
        in_order = sorted(standing, key=_natural_order) if len(standing) <= MAX_VALUES else list(standing)
        place_of = {key: place for place, key in enumerate(in_order)}
        places = np.full(len(cells) + 1, GAP, np.min_scalar_type(GAP - len(standing)))
        places[known] = [place_of[key] for key in keys]
        self.values, self.codes = [standing[key] for key in in_order], places[codes]
        return None

    def _measured(self, cells: list[str], uses: np.ndarray, notation: Notation | None) -> list[Any] | None:
        """A DataFrame's text is meant, unless it is many measurements that were left unparsed."""
        is_few = len(cells) <= FEW and not seldom_recur(len(cells), uses.sum())
        if notation is None and (is_few or all(map(str.isdecimal, cells))):
            return None
        notation = notation or Notation()
        if self.role in (None, "variable") and are_labels(cells, notation, is_few):
            return None
        try:
            if values := measured(cells, self.role, notation):
                return values
        except NotationError as error:
            self.fault = error
            return None
        is_damaged_spin = len(cells) == 3 and {"-1", "1"} < set(cells)
        if (is_few and not is_damaged_spin) or all(map(str.isdecimal, cells)):
            return None
        strays = [cell for cell in cells if not (cell.isdecimal() or is_measure(cell))]
        if len(strays) <= max(1, (1 - _NEARLY_ALL) * len(cells)):
            fault = f"but also {strays[0][:40]!r}" if strays else "in more than one notation or unit"
            self.fault = NotationError(f"holds numbers or dates, {fault}; correct that", "text")
        return None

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
    def kind(self) -> str | None:
        """The scale that all the values lie on, if any."""
        return kind_of(self.values) if self.values else None

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("whole", "real")

    @cached_property
    def known(self) -> int:
        """How many cells are no gaps."""
        return int(np.count_nonzero(self.codes != GAP))

    @property
    def has_gaps(self) -> bool:
        return self.known < len(self.codes)

    def row_numbers(self) -> np.ndarray:
        """Each row's number, with NaN for a gap."""
        return np.append(self.values, [np.nan] * -GAP)[self.codes]

    @cached_property
    def answers(self) -> tuple[str, str] | None:
        """The pair such as no and yes that all the values belong to. A letter on its own says nothing."""
        words = {str(value).strip().lower() for value in self.values[:3]}
        pair = next((pair for pair in _ANSWERS if words and words <= set(pair)), None)
        return pair if len(words) == 2 or words <= _ANSWER_WORDS else None

    @property
    def is_bool(self) -> bool:
        return self.answers == ("false", "true")

    @cached_property
    def like_spins(self) -> bool:
        return self.is_bool or (self.is_numeric and len(self.values) <= 3 and set(self.values) <= {-1, 0, 1})

    @property
    def all_ones(self) -> bool:
        return len(self.values) == 1 and self.values[0] == 1 and not self.is_bool


def _without_case(spellings: list[str]) -> list[str]:
    """Male, male and MALE are one. Case matters among codes as short as M and m, or as irregular as AaBb."""
    folded = list(map(likeness_of, spellings))
    if set(folded) in map(set, _ANSWERS):
        return folded
    groups: dict[str, set[str]] = {}
    for key, spelling in zip(folded, spellings, strict=True):
        groups.setdefault(key, set()).add(spelling)
    alike = [group for group in groups.values() if len(group) > 1]
    mixed = ({word.rstrip(".") for word in group if word.isascii()} for group in alike)
    is_irregular = any(sum(not (word.islower() or word.isupper()) for word in words) > 1 for words in mixed)
    return spellings if is_irregular or any(len(min(group)) <= 2 for group in alike) else folded


def _natural_order(value: Hashable) -> tuple[list[tuple[int, str]], str]:
    """Alphabetical in any letter case, with "bin2" before "bin10"."""
    parts = re.split(r"0*([0-9]+)", str(value).casefold())
    return [(len(part) if at % 2 else 0, part) for at, part in enumerate(parts)], str(value)
