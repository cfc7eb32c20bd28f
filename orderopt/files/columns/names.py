"""What the name of a column says, in tables of edges and of samples alike."""

import re
from collections.abc import Sequence

from orderopt.support.errors import require

INDEX_NAMES = frozenset({"", "unnamed: 0", "index"})
"""How pandas and R head the column of row names."""
_OF_WHAT = "(?:edge|bond|link|row|sample|read|run|chain|time|mc)?"
_IDS = "id|uid|uuid|timestamp"
_STEPS = "index|idx|no|nr|row|step|sweep|mcs|iter|iteration|epoch|run|chain|replica|trial|draw|seed"
_KINDS = "label|type|kind|class|category|group|layer|colou?r"
_BOOKKEEPING = re.compile(f"{_OF_WHAT}(?:{_IDS}|{_STEPS}|{_KINDS}|key|name|time|date|year|comment|note|remark)s?")
"""Like every list of names in this package, these were gathered by judgement, and not counted in real files."""
_ERROR = re.compile(r".*(?:err|errors?|pval|pvalue)|std|stdev|stddev|sd|se|sem|sigma|variance|uncertainty")
_QUANTITY = re.compile(r"(?:weight|coupling|strength|count|read)s?")
_MAX_LISTED = 4
"""Names that a message lists. A matter of taste: four keep it to a line."""


def words_of(name: object) -> list[str]:
    """In lower case: "FromNodeId" and "from_node_id" have the same three, and "node1" has two."""
    return [word.lower() for word in re.findall(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]|\d+", str(name))]


def plain(name: object) -> str:
    """Only the letters and digits, in lower case."""
    return "".join(filter(str.isalnum, str(name).lower()))


def is_index_name(name: object) -> bool:
    return str(name).lower() in INDEX_NAMES


def is_bookkeeping(name: object) -> bool:
    """An id, key, type, step or error, which is never a weight or a count."""
    words = words_of(name)
    if is_index_name(name) or any(map(_ERROR.fullmatch, [*words, plain(name)])):
        return True
    # A row_count is a count.
    return any(map(_BOOKKEEPING.fullmatch, words)) and not _QUANTITY.fullmatch(words[-1])


def numbers_rows(name: object, by_text: bool = False) -> bool:
    """An id, or a number of a step or a run. Text under a name like `seed` or `chain` is none."""
    pattern = f"{_OF_WHAT}(?:{_IDS if by_text else f'{_IDS}|{_STEPS}'})"
    return name is not None and any(re.fullmatch(pattern, word) for word in words_of(name)[-1:])


def names_a_kind(name: object) -> bool:
    """A class, type, group or the like."""
    return any(re.fullmatch(f"{_OF_WHAT}(?:{_KINDS})s?", word) for word in words_of(name))


def series_of(word: str) -> str:
    """The same for plain names of one series, such as x1 and x7, or a and c."""
    return "letter" if len(word) == 1 else word.rstrip("0123456789")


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
