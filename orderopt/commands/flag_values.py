"""Values of flags that are lists or answers."""

import re

from orderopt.support.errors import require


def yes_or_no(answer: str | None, flag: str) -> bool | None:
    require(answer in (None, "yes", "no"), f"{flag} takes yes or no, not {answer!r}")
    return None if answer is None else answer == "yes"


def split_labels(text: str | None) -> list[str]:
    """The labels between commas. Commas inside a tuple's brackets do not count."""
    return [label for part in re.findall(r"(?:\([^()]*\)|[^,])+", text or "") if (label := part.strip())]


def split_pairs(text: str | None) -> list[str]:
    """The items NAME=VALUE. A value may hold commas, since only one that stands before the next name ends it."""
    name = r"(?:\([^()=]*\)|[^,=])++"
    return [item.strip() for item in re.findall(rf"(?s)[\s,]*+({name}.*?)(?=,[\s,]*+(?:{name}=|$)|$)|=", text or "")]
