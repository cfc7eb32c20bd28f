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
from orderopt.files.objects.carried import Factor
from orderopt.files.objects.factors import graph_of_factors
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require

_MAX_CHARACTERS = 200_000_000
"""The text is held whole. A round number, not tuned."""
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_SPACE = re.compile(rf"(?:[\s\x1a]+|{_COMMENT})*+")
_TOKEN = re.compile(r'"[^"\n]*"|(?:[^\s,;(){}\[\]|"/]|/(?![/*]))++|\S')
"""A name in quotes, a bare word such as `>=7.5` or `Asy/Patchy`, or a mark."""
_MARKS = frozenset(',;(){}[]|"')
_PROPERTY = re.compile(r'(?:"[^"\n]*"|[^;])*+;')
"""Free text, in which `//` may be part of an address."""
_NUMBERS = re.compile(rf"(?:[^;(){{}}/]+|{_COMMENT}|/(?!\*))*+")


class _Names(NamedTuple):
    """Commas between names are optional, and some writers leave a name with spaces unquoted."""

    words: list[str]
    between_commas: list[str]

    def expecting(self, count: int) -> list[str]:
        return self.between_commas if len(self.between_commas) == count else self.words


class _Entry(NamedTuple):
    line: int
    key: _Names | str
    """The parents' values, or "table" or "default"."""
    numbers: str


class _Block(NamedTuple):
    line: int
    child: str
    parents: _Names
    entries: list[_Entry]


class _Text:
    """A cursor that skips white space and comments."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self.line = 1
        self.variable: str | None = None
        """Whose block it is in, for messages."""

    def _match(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        taken = match[0] if match else ""
        self._at += len(taken)
        self.line += taken.count("\n")
        return taken

    def token(self) -> str:
        """Empty at the end."""
        line = self.line
        self._match(_SPACE)
        if not (token := self._match(_TOKEN)):
            self.line = line
        return token

    def unexpected(self, token: str, wanted: str) -> InputError:
        found = f"not {token[:40]!r}" if token else "but the file ends; is it cut short?"
        return _fault(self.line, self.variable, f"{wanted} should follow, {found}")

    def expect(self, wanted: str) -> None:
        if (token := self.token()).lower() != wanted:
            raise self.unexpected(token, repr(wanted))

    def names(self, *ends: str) -> tuple[_Names, str]:
        """Up to one of `ends`, which is returned too."""
        groups: list[list[str]] = [[]]
        while (token := self.token()) not in ends:
            if token == ",":
                groups.append([])
            elif token and token not in _MARKS:
                groups[-1].append(token.strip('"'))
            else:
                raise self.unexpected(token, f"a name or {ends[0]!r}")
        return _Names(
            [word for group in groups for word in group], [" ".join(group) for group in groups if group]
        ), token

    def statements(self) -> Iterator[str]:
        """The first token of each statement up to the closing brace, but for properties."""
        while (token := self.token()) != "}":
            if token.lower() == "property":
                if not self._match(_PROPERTY):
                    raise self.unexpected("", "the property's ';'")
            elif token != ";":
                yield token

    def numbers(self) -> str:
        numbers = self._match(_NUMBERS)
        self.expect(";")
        return numbers


def _fault(line: int, variable: str | None, fault: object) -> InputError:
    return InputError(f"line {line}{'' if variable is None else f', variable {variable!r}'}: {fault}")


def read_bif(path: Path) -> nx.Graph:
    """Labels and values are text. Each factor's scope is the parents and then the child."""
    with open_text(path) as file:
        content = file.read(_MAX_CHARACTERS + 1)
    require(len(content) <= _MAX_CHARACTERS, f"it has more than {_MAX_CHARACTERS:,} characters, which is the limit")
    values, blocks = _parse(_Text(content))
    scopes, entries = [_scope(block, values) for block in blocks], 0
    for block, scope in zip(blocks, scopes, strict=True):
        shape = [len(values[name]) for name in scope]
        entries = more_entries(entries, shape, f"line {block.line}: the table of {block.child!r}")
    places = {name: {value: place for place, value in enumerate(names)} for name, names in values.items()}
    factors = [Factor(scope, _table(block, scope, places)) for block, scope in zip(blocks, scopes, strict=True)]
    refuse_cycle(factors, {block.child: block.line for block in blocks})
    variables: dict[Hashable, tuple[Hashable, ...]] = {name: tuple(names) for name, names in values.items()}
    return add_notes(graph_of_factors(variables, factors), *unnormalised_notes(factors))


def _parse(text: _Text) -> tuple[dict[str, list[str]], list[_Block]]:
    values: dict[str, list[str]] = {}
    declared_at: dict[str, int] = {}
    blocks: dict[str, _Block] = {}
    networks = 0
    while token := text.token():
        line, keyword = text.line, token.lower()
        if keyword == "network":
            require(not networks, f"line {line} starts a second network; give one in each file")
            networks += 1
            text.names("{")
            for statement in text.statements():
                raise text.unexpected(statement, "'property' or '}'")
        elif keyword == "variable":
            name, names = _variable(text)
            if name in values:
                raise _fault(line, name, f"it was declared at line {declared_at[name]} already")
            values[name], declared_at[name] = names, line
            check_size(len(values))
        elif keyword == "probability":
            block = _probability(text)
            if blocks.setdefault(block.child, block) is not block:
                raise _fault(line, block.child, f"it got its probabilities at line {blocks[block.child].line} already")
        elif token != ";":
            raise text.unexpected(token, "'network', 'variable' or 'probability'")
        text.variable = None
    for name, line in declared_at.items():
        if name not in blocks:
            raise _fault(line, name, "it has no probability block; is the file cut short?")
    return values, list(blocks.values())


def _variable(text: _Text) -> tuple[str, list[str]]:
    name = text.variable = " ".join(text.names("{")[0].words)
    require(name, f"line {text.line}: a variable has no name")
    values: list[str] = []
    for statement in text.statements():
        if statement.lower() != "type" or values:
            raise text.unexpected(statement, "'property' or '}'" if values else "'type'")
        text.expect("discrete")
        text.expect("[")
        if not re.fullmatch(r"[0-9]{1,18}", count := text.token()):
            raise text.unexpected(count, "the number of values")
        text.expect("]")
        text.expect("{")
        values = text.names("}")[0].expecting(int(count))
        if len(values) != int(count):
            raise _fault(text.line, name, f"it declares {int(count):,} values, but lists {len(values):,}")
        if len(set(values)) < len(values):
            raise _fault(text.line, name, "it has a value twice")
    if not values:
        raise _fault(text.line, name, "it has no values")
    return name, values


def _probability(text: _Text) -> _Block:
    line = text.line
    text.expect("(")
    first, end = text.names(")", "|")
    require(first.words, f"line {line}: the probability block names no variable")
    if end == "|":
        text.variable = child = " ".join(first.words)
        parents = text.names(")")[0]
    else:  # BIF 0.15 has no bar
        text.variable = child = first.words[0]
        parents = _Names(first.words[1:], first.words[1:])
    text.expect("{")
    entries = []
    for statement in text.statements():
        if statement.lower() not in ("(", "table", "default"):
            raise text.unexpected(statement, "a row, 'table', 'default' or '}'")
        entries.append(_Entry(text.line, text.names(")")[0] if statement == "(" else statement.lower(), text.numbers()))
    return _Block(line, child, parents, entries)


def _scope(block: _Block, values: dict[str, list[str]]) -> tuple[str, ...]:
    if block.child not in values:
        raise _fault(block.line, block.child, "it has probabilities, but is not declared")
    is_spaced = all(name in values for name in block.parents.between_commas)
    scope = (*(block.parents.between_commas if is_spaced else block.parents.words), block.child)
    for parent in scope:
        if parent not in values:
            raise _fault(block.line, block.child, f"its parent {parent!r} is unknown")
    if len(set(scope)) < len(scope):
        fault = "it is its own parent, which is a cycle" if block.child in scope[:-1] else "it has a parent twice"
        raise _fault(block.line, block.child, fault)
    return scope


def _table(block: _Block, scope: tuple[str, ...], places: dict[str, dict[str, int]]) -> np.ndarray:
    """NaN marks the rows that are still to come."""
    table = np.full([len(places[name]) for name in scope], np.nan)
    default = None
    for line, key, numbers in block.entries:
        try:
            weights = weights_in(re.sub(_COMMENT, " ", numbers).replace(",", " ").split())
            size = table.size if key == "table" else table.shape[-1]
            if len(weights) != size:
                what = key if isinstance(key, str) else "row"
                raise InputError(f"the {what} has {len(weights):,} entries, but needs {size:,}")
            if isinstance(key, _Names):
                row = _row(key, scope[:-1], places)
                require(np.isnan(table[row][0]), f"the row ({', '.join(key.between_commas)}) is repeated")
                table[row] = weights
            elif key == "table":
                require(np.isnan(table).all(), "the table repeats rows that are given already")
                table[...] = _whole_table(np.array(weights), table.shape)
            else:
                require(default is None, "the default is repeated")
                default = weights
        except InputError as error:
            raise _fault(line, block.child, error) from error
    missing = np.isnan(table[..., 0])
    if default is not None:
        np.copyto(table, default, where=missing[..., None])
    elif missing.any():
        first = np.unravel_index(missing.argmax(), missing.shape)
        names = ", ".join(list(places[parent])[place] for parent, place in zip(scope[:-1], first, strict=True))
        raise _fault(block.line, block.child, f"the row ({names}) is missing" if names else "its table is missing")
    return table


def _row(key: _Names, parents: tuple[str, ...], places: dict[str, dict[str, int]]) -> tuple[int, ...]:
    names = key.expecting(len(parents))
    require(len(names) == len(parents), f"the row names {len(names)} values, for {len(parents)} parents")
    for parent, name in zip(parents, names, strict=True):
        if name not in places[parent]:
            known = listed(list(places[parent]))
            raise InputError(f"its parent {parent!r} has no value {name!r}; the values are {known}")
    return tuple(places[parent][name] for parent, name in zip(parents, names, strict=True))


def _whole_table(weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A `table` counts through the variables as its block lists them: the child slowest, the last parent fastest."""
    table = np.moveaxis(weights.reshape(shape[-1], *shape[:-1]), 0, -1)
    require(
        sums_to_one(table) or not sums_to_one(weights.reshape(shape)),
        "the table sums to 1 only if the variable's own value changes fastest, but in BIF it changes slowest; "
        "write a row for each of the parents' values",
    )
    return table
