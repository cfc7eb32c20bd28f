"""Single cells of text or JSON, to and from the numbers and labels that they stand for."""

import re
from collections.abc import Hashable, Iterable
from functools import lru_cache

import numpy as np

from orderopt.support.errors import InputError, require

_NUMBER = re.compile(r"[-+−]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_WORDS_FOR_NUMBERS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["na", "n/a", "<na>", "null", "none"], np.nan)
SHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
"""A spreadsheet's #N/A or #DIV/0!, which is a missing value and no comment."""
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
"""What makes a spreadsheet run a cell, after any apostrophes that the text has of its own."""
_NO_FORMULA = re.compile(r"-[0-9]+(\.[0-9]+)?|[-+]")
"""A negative number, or a sign by itself, which is how an alignment writes a gap."""


@lru_cache(maxsize=4096)
def number_in(cell: str) -> float | None:
    """NaN for the usual ways to write a missing value, and None for other text."""
    if _NUMBER.fullmatch(cell) or cell.lower().lstrip("+-") in ("nan", "inf"):
        return float(re.sub("^[-+]+(?=[a-zA-Z])", "", cell).replace(",", ".").replace("−", "-"))
    return np.nan if SHEET_ERROR.fullmatch(cell) else _WORDS_FOR_NUMBERS.get(cell.lower())


def is_text(cell: str) -> bool:
    return bool(cell) and number_in(cell) is None


def numbers_in(cells: Iterable[str]) -> np.ndarray:
    """With NaN for what is no number."""
    return np.array([number_in(cell) for cell in cells], float)


def refuse_grouped_digits(cells: Iterable[str]) -> None:
    """Numbers may have decimal commas, unless some have points, or each comma could stand before thousands."""
    marked = [cell for cell in cells if ("," in cell or "." in cell) and _NUMBER.fullmatch(cell)]
    commas = [cell for cell in marked if "," in cell]
    grouped = [cell for cell in marked if re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", cell)]
    if commas and grouped and (len(commas) < len(marked) or len(grouped) == len(marked)):
        raise InputError(f"{grouped[0]!r} could be a decimal or thousands; write decimal points, and group no digits")


def label_from_text(text: str) -> Hashable:
    """Plain integers become integers. "007" and "1.0" stay text."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text


def label_to_json(label: Hashable) -> object:
    if isinstance(label, tuple):
        return [label_to_json(part) for part in label]
    plain = label.item() if isinstance(label, np.generic) else label
    return plain if isinstance(plain, int | float | str | None) else str(plain)


def label_from_json(value: object) -> Hashable:
    require(not isinstance(value, dict), "a label is a JSON object")
    return tuple(map(label_from_json, value)) if isinstance(value, list) else value


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and _FORMULA_START.match(value) and not _NO_FORMULA.fullmatch(value)
    return f"'{value}" if is_formula else value


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text) else text
