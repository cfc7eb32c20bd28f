"""Values of flags that are lists or answers."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from orderopt.core.labels import known_nodes
from orderopt.files.cells import number_in
from orderopt.support.errors import require


def yes_or_no(answer: str | None, flag: str) -> bool | None:
    require(answer in (None, "yes", "no"), f"{flag} takes yes or no, not {answer!r}")
    return None if answer is None else answer == "yes"


def split_labels(text: str | None) -> list[str]:
    """The labels between commas. Commas inside a tuple's brackets do not count."""
    return [label for part in re.findall(r"(?:\([^()]*\)|[^,])+", text or "") if (label := part.strip())]


def labels_in(text: str, labels: Sequence[Hashable]) -> str | list[Hashable]:
    """The whole text if that is a label, and otherwise those between its commas."""
    several = split_labels(text)
    return [*several] if len(several) > 1 and known_nodes([text], labels) == [None] else text


def named_values(text: str | None, flag: str) -> list[tuple[str, str]]:
    """A value may be blank, and may hold an equals sign, as ">=7" does."""
    pairs = [item.partition("=") for item in split_pairs(text)]
    require(all(name and sign for name, sign, _ in pairs), f"{flag} takes LABEL=VALUE pairs, not {text!r}")
    return [(name.strip(), value.strip()) for name, _, value in pairs]


def one_value_each(text: str | None, flag: str) -> dict[Hashable, Any]:
    values: dict[Hashable, Any] = {}
    for name, value in named_values(text, flag):
        require(name not in values, f"{flag} repeats {name!r}")
        values[name] = value
    return values


def with_soft_evidence(given: dict[Hashable, Any], among: str | None, likelihood: str | None) -> dict[Hashable, Any]:
    """A likelihood follows the last colon, so a value may hold any character."""
    weighted = [(name, value, 1.0) for name, value in named_values(among, "--among")]
    for name, item in named_values(likelihood, "--likelihood"):
        value, colon, number = item.rpartition(":")
        weight = number_in(number.strip()) if colon else None
        require(weight is not None, f"--likelihood takes LABEL=VALUE:NUMBER, not '{name}={item}'")
        weighted.append((name, value.strip(), weight or 0.0))
    soft: dict[Hashable, Any] = {}
    for name, value, weight in weighted:
        require(
            name not in given and value not in soft.setdefault(name, {}), f"the evidence on {name!r} is given twice"
        )
        soft[name][value] = weight
    return given | soft


def split_pairs(text: str | None) -> list[str]:
    """The items NAME=VALUE. A value may hold commas, since only one that stands before the next name ends it."""
    name = r"(?:\([^()=]*\)|[^,=])++"
    return [item.strip() for item in re.findall(rf"(?s)[\s,]*+({name}.*?)(?=,[\s,]*+(?:{name}=|$)|$)|=", text or "")]
