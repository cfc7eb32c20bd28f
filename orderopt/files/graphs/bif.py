"""Bayesian networks in BIF, the Bayesian Interchange Format."""

import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import open_text
from orderopt.files.columns.names import listed
from orderopt.files.graphs.factor_tables import more_entries, refuse_cycle, sums_to_one, unnormalised_notes, weights_in
from orderopt.files.graphs.words import located
from orderopt.files.objects.carried import Factor
from orderopt.files.objects.factors import graph_of_factors
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require

_MAX_CHARACTERS = 200_000_000
"""The text is held whole. A round number, not tuned."""
_QUOTED = r'"[^"\n]*"'
_PROPERTY = rf'(?<![^\s{{;])property\s+(?=[\w"])(?:{_QUOTED}|[^;])*+;'
_SKIPPED = re.compile(rf"(?is)({_QUOTED})|//[^\n]*|/\*.*?\*/|\x1a|{_PROPERTY}")
"""Comments, DOS's end of file and properties. Text in quotes is matched only so that it stays."""
_TEXT = rf'(?:{_QUOTED}|[^{{}}"]+)'
_BLOCK = re.compile(rf"(?i)(network|variable|probability)\b({_TEXT}*+)\{{((?:{_TEXT}|\{{{_TEXT}*+\}})*+)\}}|[^\s;].*")
_TYPE = re.compile(r"(?is)\s*type\s+discrete\s*\[\s*([0-9]{1,18})\s*\]\s*\{(.*)\}[\s;]*")
_ENTRY = re.compile(rf"(?i)(?:\(((?:{_QUOTED}|[^()])*+)\)|(table|default)\b)([^;()]*);|[^\s;].*")
"""The last choice here and in `_BLOCK` catches whatever does not belong."""


class _Block(NamedTuple):
    line: int
    """Of its opening brace."""
    head: str
    body: str


def read_bif(path: Path) -> nx.Graph:
    """Labels and values are text. Each factor's scope is the parents and then the child."""
    with open_text(path) as file:
        text = file.read(_MAX_CHARACTERS + 1)
    require(len(text) <= _MAX_CHARACTERS, f"it has more than {_MAX_CHARACTERS:,} characters, which is the limit")
    blocks: dict[str, list[_Block]] = {"network": [], "variable": [], "probability": []}
    text = _SKIPPED.sub(lambda skipped: skipped[1] or " " + "\n" * skipped[0].count("\n"), text)
    for line, match in _matches(_BLOCK, text, 1):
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
    return add_notes(graph_of_factors(dict(values.items()), factors), *unnormalised_notes(factors))


def _matches(pattern: re.Pattern[str], text: str, line: int) -> Iterator[tuple[int, re.Match[str]]]:
    """Each with its line, in a text that starts at `line`."""
    counted = 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted, counted := match.start())
        yield line, match


def _words(text: str) -> list[str]:
    return [word.strip('"') for word in re.findall(rf'{_QUOTED}|[^\s,"]+', text)]


def _between_commas(text: str) -> list[str]:
    return [" ".join(words) for part in re.findall(rf"(?:{_QUOTED}|[^,])+", text) if (words := _words(part))]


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


def _table(block: _Block, scope: tuple[str, ...], values: dict[str, tuple[str, ...]]) -> np.ndarray:
    """NaN marks the rows that are still to come."""
    table = np.full([len(values[name]) for name in scope], np.nan)
    default = None
    for line, match in _matches(_ENTRY, block.body, block.line):
        with located(f"line {line}, variable {scope[-1]!r}"):
            require(match[3], f"{match[0][:40]!r} should be a row, 'table' or 'default', with its numbers and a ';'")
            kind, weights = (match[2] or "row").lower(), [*weights_in(match[3].replace(",", " ").split())]
            size = table.size if kind == "table" else table.shape[-1]
            require(len(weights) == size, f"the {kind} has {len(weights):,} entries, but needs {size:,}")
            if kind == "row":
                row = _row(match[1], scope[:-1], values)
                require(np.isnan(table[row][0]), f"the row ({match[1]}) is repeated")
                table[row] = weights
            elif kind == "table":
                require(np.isnan(table).all(), "the table repeats rows that are given already")
                table[...] = _whole_table(np.array(weights), table.shape)
            else:
                require(default is None, "the default is repeated")
                default = weights
    missing = np.isnan(table[..., 0])
    if default is not None:
        np.copyto(table, default, where=missing[..., None])
    elif missing.any():
        first = np.unravel_index(missing.argmax(), missing.shape)
        names = ", ".join(values[parent][place] for parent, place in zip(scope[:-1], first, strict=True))
        raise InputError(f"line {block.line}, variable {scope[-1]!r}: the row ({names}) is missing")
    return table


def _row(key: str, parents: tuple[str, ...], values: dict[str, tuple[str, ...]]) -> tuple[int, ...]:
    names = _names(key, len(parents))
    require(len(names) == len(parents), f"the row names {len(names)} values, for {len(parents)} parents")
    for parent, name in zip(parents, names, strict=True):
        if name not in values[parent]:
            raise InputError(f"its parent {parent!r} has no value {name!r}; the values are {listed(values[parent])}")
    return tuple(values[parent].index(name) for parent, name in zip(parents, names, strict=True))


def _whole_table(weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A `table` counts through the variables as its block lists them: the child slowest, the last parent fastest."""
    table = np.moveaxis(weights.reshape(shape[-1], *shape[:-1]), 0, -1)
    require(
        sums_to_one(table) or not sums_to_one(weights.reshape(shape)),
        "the table sums to 1 only if the variable's own value changes fastest, but in BIF it changes slowest; "
        "write a row for each of the parents' values",
    )
    return table
