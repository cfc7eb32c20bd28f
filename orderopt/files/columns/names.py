"""The names of columns, as users give them and as messages list them."""

import re
from collections.abc import Sequence

from orderopt.support.errors import require

_MAX_LISTED = 4
"""Names that a message lists. A matter of taste: four keep it to a line."""


def plain(name: object) -> str:
    """Only the letters and digits, in lower case."""
    return "".join(filter(str.isalnum, str(name).lower()))


def column_called(wanted: object, names: Sequence[object] | None, width: int) -> int:
    """The index of the column that a user gave by name, in any letter case, or else by number from 1."""
    text, texts = str(wanted).strip(), [str(name) for name in names or ()]
    for key, keys in (text, texts), (text.casefold(), [name.casefold() for name in texts]):
        if key in keys:
            return keys.index(key)
    known = f"the header has {listed(texts)}" if texts else "there is no header"
    is_number = re.fullmatch(r"[0-9]{1,9}", text) and 0 < int(text) <= width
    require(is_number, f"no column is called {text!r}: {known}, and the numbers run from 1 to {width}")
    return int(text) - 1


def listed(names: Sequence[object], most: int = _MAX_LISTED) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name) for name in names[:most]) + more


def ignored_columns(names: Sequence[object]) -> str:
    return f"the {'column' if len(names) == 1 else 'columns'} {are_ignored(names)}"


def are_positions(names: Sequence[object]) -> bool:
    """Exactly 0 to N − 1 in sequence, which is what a DataFrame has when nobody named its columns."""
    return all(type(name) is int for name in names) and list(names) == list(range(len(names)))


def are_ignored(names: Sequence[object]) -> str:
    return f"{listed(names)} {'is' if len(names) == 1 else 'are'} ignored"
