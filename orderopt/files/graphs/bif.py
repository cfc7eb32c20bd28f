"""Bayesian networks in BIF, the Bayesian Interchange Format."""

import math
import re
from collections.abc import Hashable
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import open_text
from orderopt.files.columns.names import listed
from orderopt.files.graphs.factor_tables import more_entries, refuse_cycle, sums_to_one, unnormalised, weight_in
from orderopt.files.graphs.words import located
from orderopt.files.objects.carried import Factor
from orderopt.files.objects.factors import graph_of_factors
from orderopt.files.objects.terms import in_doubt
from orderopt.support.errors import InputError, require

_MAX_BYTES = 2**28
"""The text is held whole. A round number, not tuned."""
_QUOTED = r'"[^"\n]*"'
_COMMENT = re.compile(rf"(?s){_QUOTED}|/(?<!:/)/[^\n]*|/\*.*?\*/")
_PROPERTY = re.compile(rf'{_QUOTED}|\]\s*\{{|[{{;](?:\s*(?i:property)\s+(?=[\w"])(?:{_QUOTED}|[^;])*+;)+')
"""Text in quotes, and the start of a list of values, are matched only so that they stay."""
_WORD = re.compile(rf'{_QUOTED}|[^\s"]+')
_TEXT = rf'(?:{_QUOTED}|[^{{}}"]+)'
_BLOCK = re.compile(rf"(?i)(network|variable|probability)\b({_TEXT}*+)\{{((?:{_TEXT}|\{{{_TEXT}*+\}})*+)\}}|[^\s;].*")
_TYPE = re.compile(r"(?is)\s*type\s+discrete\s*\[\s*([0-9]{1,18})\s*\]\s*\{(.*)\}[\s;]*")
_ENTRY = re.compile(rf'(?:\(((?:{_QUOTED}|[^()"]+)*+|[^;\n]*)\)|((?i:table|default))\b)([^;()]*);|[^\s;].*')
"""The last choice here and in `_BLOCK` catches whatever does not belong."""
_PLAIN_ROW = re.compile(r'\(([^()"]*)\)([^;()]*);')
_TINY = re.compile(r"-\d{3}")
"""An exponent at which a float may become 0."""


class _Block(NamedTuple):
    line: int
    """Of its opening brace."""
    head: str
    body: str


def read_bif(path: Path) -> nx.Graph:
    """Labels and values are text. Each factor's scope is the parents and then the child."""
    with open_text(path, _MAX_BYTES) as file:
        text = file.read()
    blocks: dict[str, list[_Block]] = {"network": [], "variable": [], "probability": []}
    text, line, counted = text.replace("\x1a", ""), 1, 0
    text = _COMMENT.sub(_skipped, text) if "/" in text else text
    text = _PROPERTY.sub(_skipped, text) if "property" in text.lower() else text
    for match in _BLOCK.finditer(text):
        line += text.count("\n", counted, counted := match.start())
        require(match[1], f"line {line}: {match[0][:40]!r} starts no whole block of BIF; is the file cut short?")
        blocks[match[1].lower()].append(_Block(line + match[2].count("\n"), match[2].strip(), match[3]))
    for second in blocks["network"][1:]:
        raise InputError(f"line {second.line} starts a second network; give one in each file")
    check_size(len(blocks["variable"]))

    values: dict[str, tuple[str, ...]] = {}
    for block in blocks["variable"]:
        name = " ".join(_words(block.head))
        with located(f"line {block.line}, variable {name!r}"):
            require(name not in values, "it was declared already")
            values[name] = _values(block.body)
    lines: dict[Hashable, int] = {}
    scopes, entries = [], 0
    for block in blocks["probability"]:
        scopes.append((block, scope := _scope(block, values)))
        require(scope[-1] not in lines, f"line {block.line}, variable {scope[-1]!r}: it has its probabilities already")
        lines[scope[-1]] = block.line
        shape = [len(values[name]) for name in scope]
        entries = more_entries(entries, shape, f"line {block.line}: the table of {scope[-1]!r}")
    for block, name in zip(blocks["variable"], values, strict=True):
        require(name in lines, f"line {block.line}, variable {name!r}: it has no probability block; is it cut short?")
    factors = [Factor(scope, _table(block, scope, values)) for block, scope in scopes]
    refuse_cycle(factors, lines)
    doubt = (fault := unnormalised(factors)) and f"in {path.name}, {fault}; correct them, or use factor_graph"
    return in_doubt(graph_of_factors(dict(values.items()), factors, is_bayesian=True), doubt)


def _skipped(match: re.Match[str]) -> str:
    """What is left of a comment or of properties: the mark before them, and their line breaks."""
    text = match[0]
    return text if text[0] in '"]' else text[0].replace("/", " ") + "\n" * text.count("\n")


def _words(text: str) -> list[str]:
    return [word.strip('"') for word in re.findall(rf'{_QUOTED}|[^\s,"]+', text)]


def _between_commas(text: str) -> list[str]:
    """Not those in quotes or in brackets. pgmpy writes an interval such as (0, 5] as it stands."""
    parts = re.findall(rf"(?:{_QUOTED}|[(\[][^()\[\]]*[)\]]|[^,])+", text)
    return [" ".join(word.strip('"') for word in words) for part in parts if (words := _WORD.findall(part))]


def _names(text: str, count: int) -> list[str]:
    """Commas between names are optional, and some writers leave a name with spaces unquoted."""
    return names if len(names := _between_commas(text)) == count else _words(text)


def _values(body: str) -> tuple[str, ...]:
    if not (match := _TYPE.fullmatch(body)):
        raise InputError("its block should hold 'type discrete [ COUNT ] { VALUES };'")
    values = _names(match[2], count := int(match[1]))
    require(len(values) == count > 0, f"it declares {count:,} values, but lists {len(values):,}")
    require(len(set(values)) == count, "it has a value twice")
    return tuple(values)


def _scope(block: _Block, values: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    first, bar, rest = block.head.removeprefix("(").removesuffix(")").partition("|")
    child, parents = " ".join(_words(first)), _between_commas(rest)
    if not bar and child and child not in values:  # BIF 0.15 has no bar.
        child, *parents = _words(first)
    elif not all(parent in values for parent in parents):
        parents = _words(rest)
    with located(f"line {block.line}, variable {child!r}"):
        require(child in values, "it has probabilities, but is not declared")
        for parent in parents:
            require(parent in values, f"its parent {parent!r} is unknown")
        require(child not in parents, "it is its own parent, which is a cycle")
        require(len(set(parents)) == len(parents), "it has a parent twice")
    return *parents, child


def _plain_table(body: str, axes: list[tuple[str, ...]]) -> np.ndarray | None:
    """All at once, if the block is just a sound row for each of the parents' values, as nearly every one is."""
    parts, shape = _PLAIN_ROW.split(body), list(map(len, axes))
    if len(parts) // 3 != math.prod(shape[:-1]) or "".join(parts[::3]).strip():
        return None
    rows = {tuple(map(str.strip, key.split(","))): row for key, row in zip(parts[1::3], parts[2::3], strict=True)}
    with suppress(KeyError, InputError):
        texts = [rows[key] for key in product(*axes[:-1])]
        if all(len(text.replace(",", " ").split()) == shape[-1] for text in texts):
            return np.array(_weights(" ".join(texts))).reshape(shape)
    return None


def _table(block: _Block, scope: tuple[str, ...], values: dict[str, tuple[str, ...]]) -> np.ndarray:
    """NaN marks the rows that the block does not give."""
    if (plain := _plain_table(block.body, [values[name] for name in scope])) is not None:
        return plain
    table = np.full([len(values[name]) for name in scope], np.nan)
    parents = {parent: {name: place for place, name in enumerate(values[parent])} for parent in scope[:-1]}
    rows: dict[int, list[float]] = {}
    default, is_whole = None, False
    # A network may have a million rows, so a message is only built for a fault.
    for match in _ENTRY.finditer(block.body):
        try:
            if not match[3]:
                raise InputError(f"{match[0][:40]!r} should be a row, 'table' or 'default', with its numbers and a ';'")
            kind, weights = (match[2] or "row").lower(), _weights(match[3])
            if len(weights) != (size := table.size if kind == "table" else table.shape[-1]):
                raise InputError(f"the {kind} has {len(weights):,} entries, but needs {size:,}")
            if kind == "default":
                require(default is None, "the default is repeated")
                default = weights
            elif kind == "table":
                require(not (rows or is_whole), "the table repeats rows that are given already")
                table[...], is_whole = _whole_table(np.array(weights), table.shape), True
            elif rows.setdefault(_row(match[1], parents), weights) is not weights or is_whole:
                raise InputError(f"the row ({match[1]}) is repeated")
        except InputError as error:
            line = block.line + block.body.count("\n", 0, match.start())
            raise InputError(f"line {line}, variable {scope[-1]!r}: {error}") from error
    if rows:
        table.reshape(-1, table.shape[-1])[list(rows)] = list(rows.values())
    missing = np.isnan(table[..., 0])
    if default is not None:
        np.copyto(table, default, where=missing[..., None])
    elif missing.any():
        first = np.unravel_index(missing.argmax(), missing.shape)
        names = ", ".join(values[parent][place] for parent, place in zip(parents, first, strict=True))
        raise InputError(f"line {block.line}, variable {scope[-1]!r}: the row ({names}) is missing")
    return table


def _weights(text: str) -> list[float]:
    """Each is checked by itself only if there is a sign of a fault."""
    words = text.replace(",", " ").split()
    with suppress(ValueError):
        weights = list(map(float, words))
        if (
            sum(weights) < math.inf
            and min(weights) >= 0
            and not ("_" in text or "0" * 200 in text or _TINY.search(text))
        ):
            return weights
    return list(map(weight_in, words))


def _row(key: str, parents: dict[str, dict[str, int]]) -> int:
    """Its place among the rows. The usual key is the parents' values as they stand, between commas."""
    names = list(map(str.strip, key.split(",")))
    if len(names) != len(parents) or not all(map(dict.__contains__, parents.values(), names)):
        names = _names(key, len(parents))
        require(len(names) == len(parents), f"the row names {len(names)} values, for {len(parents)} parents")
    row = 0
    for (parent, places), name in zip(parents.items(), names, strict=True):
        if name not in places:
            raise InputError(f"its parent {parent!r} has no value {name!r}; the values are {listed(list(places))}")
        row = row * len(places) + places[name]
    return row


def _whole_table(weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A `table` counts through the variables as its block lists them: the child slowest, the last parent fastest."""
    table = np.moveaxis(weights.reshape(shape[-1], *shape[:-1]), 0, -1)
    require(
        sums_to_one(table) or not sums_to_one(weights.reshape(shape)),
        "the table sums to 1 only if the variable's own value changes fastest, but in BIF it changes slowest; "
        "write a row for each of the parents' values",
    )
    return table
