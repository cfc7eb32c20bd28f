"""UAI models: the cardinalities, the scopes, and then a table for each scope, whose last variable changes fastest."""

import math
import re
from collections.abc import Hashable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.access import open_text
from orderopt.files.columns.names import listed
from orderopt.files.graphs.factor_tables import more_entries, refuse_cycle, sums_to_one, unnormalised, weight_in
from orderopt.files.graphs.words import Words
from orderopt.files.objects.carried import Factor
from orderopt.files.objects.factors import add_cliques, graph_of_factors, more_pairs
from orderopt.files.objects.terms import add_notes, in_doubt
from orderopt.support.errors import InputError, require

_MAX_VALUES = 10_000_000
"""Of all variables together, since each value gets a name. A round number, not tuned."""
_AGRUM_SCOPE = re.compile(r"\d+(?: \d+)+   # \S")
_AGRUM_TABLE = re.compile(r"\s*\d+\s*# \{([\d, ]*)\}")
_AGRUM_FIRST_TABLE = re.compile(r"\n\n\d+\n  \S")
_AGRUM_BARE_MARKOV_TABLE = re.compile(r"\n\d+ ?\n  \S.* \n")
_AS_BIF = "so its tables are in another sequence than UAI's; save the network as BIF"
_BARE_MARKOV = (
    "is laid out as pyAgrum writes, without the comments that give each table's sequence; save it again, "
    "or if its tables are in UAI's sequence, remove their indentation"
)


class _Scope(NamedTuple):
    line: int
    variables: tuple[int, ...]


def read_uai(path: Path) -> nx.Graph:
    with open_text(path) as file:
        words = Words(file)
        kind = (words.take() or "").upper()
        require(kind in ("MARKOV", "BAYES"), f"line {words.line}: a UAI model starts with MARKOV or BAYES")
        cardinalities = _read_cardinalities(words)
        scopes = _read_scopes(words, len(cardinalities))
        if kind == "MARKOV":
            scopes = _agrum_scopes(path, scopes)
        factors = _read_tables(words, scopes, cardinalities)
    if scopes and not factors:
        graph: nx.Graph = nx.Graph()
        graph.add_nodes_from((label, {"cardinality": count}) for label, count in enumerate(cardinalities))
        add_cliques(graph, (scope.variables for scope in scopes))
        return add_notes(graph, "the file ends before its tables, so it gives a graph and no model")
    lines: dict[Hashable, int] = {variables[-1]: line for line, variables in scopes if variables}
    # Where a variable ends two scopes, its writer does not put the child last, and the arcs are unknown.
    if kind == "BAYES" and len(lines) == len(scopes):
        refuse_cycle(factors, lines)
    names = {count: tuple(range(count)) for count in set(cardinalities)}
    # Evidence that was put into the tables leaves them so, as in the files of the UAI competitions.
    fault = kind == "BAYES" and unnormalised(factors)
    is_bayesian = kind == "BAYES" and len(lines) == len(scopes) and not fault
    values = {label: names[count] for label, count in enumerate(cardinalities)}
    graph = graph_of_factors(dict(values.items()), factors, is_bayesian=is_bayesian)
    if kind == "MARKOV":
        if any(table.ndim > 1 for _, table in factors) and _AGRUM_BARE_MARKOV_TABLE.match(_after(path, scopes)):
            return in_doubt(graph, f"{path.name} {_BARE_MARKOV}")
        return graph
    if writer := _other_writer(path, scopes, [table for scope, table in factors if scope]):
        return in_doubt(graph, f"{path.name} {writer}, {_AS_BIF}")
    return add_notes(graph, f"{fault}, and are used as they stand") if fault else graph


def _agrum_scopes(path: Path, scopes: list[_Scope]) -> list[_Scope]:
    """In a Markov network of pyAgrum's, a comment at each table lists its variables with the fastest first."""
    with open_text(path) as file:
        if not any("# nbr" in line for line in islice(file, scopes[0].line if scopes else 0)):
            return scopes
        stated = [tuple(map(int, re.findall(r"\d{1,9}", found[1]))) for found in map(_AGRUM_TABLE.match, file) if found]
    is_whole = list(map(sorted, stated)) == [sorted(variables) for _, variables in scopes]
    require(is_whole, "it has pyAgrum's comments, but not those that give each table's sequence; save it again")
    return [_Scope(line, variables[::-1]) for (line, _), variables in zip(scopes, stated, strict=True)]


def _after(path: Path, scopes: list[_Scope]) -> str:
    """The lines in which the first table starts."""
    with open_text(path) as file:
        return "".join(islice(file, scopes[-1].line, scopes[-1].line + 4))


def _other_writer(path: Path, scopes: list[_Scope], tables: list[np.ndarray]) -> str | None:
    """What shows that a Bayesian network is not in UAI's sequence, if that changes it."""
    if any(table.ndim > 2 for table in tables):
        # pyAgrum has the parents in reverse, so its rows sum to 1 either way, and only its layout tells.
        with open_text(path) as file:
            lines = islice(file, scopes[0].line - 1, scopes[-1].line)
            if all(map(_AGRUM_SCOPE.match, lines)) or _AGRUM_FIRST_TABLE.match(_after(path, scopes)):
                return "has the comments or the layout that pyAgrum writes"
    turned = [table.reshape(table.shape[::-1]).T for table in tables]
    if not all(map(sums_to_one, turned)) or all(map(np.array_equal, tables, turned)):
        return None
    if not all(map(sums_to_one, tables)):
        return "sums to 1 only if each child changes slowest, as in pgmpy's files"
    # Both readings sum to 1. pgmpy has one blank line, two lines for each table, and no line break at the end.
    with open_text(path) as file:
        rest = list(islice(file, scopes[-1].line, None))
    is_like_pgmpy = rest[:1] == ["\n"] and len(rest) == 1 + 2 * len(scopes) and not rest[-1].endswith("\n")
    return "is laid out line for line as pgmpy writes" if is_like_pgmpy else None


def _read_cardinalities(words: Words) -> list[int]:
    check_size(variables := words.count("the number of variables"))
    cardinalities = []
    for variable in range(variables):
        cardinalities.append(count := words.count(f"the cardinality of variable {variable}"))
        require(count, f"line {words.line}: variable {variable} has no values")
    values = sum(cardinalities)
    require(values <= _MAX_VALUES, f"its variables have {values:,} values in all; the limit is {_MAX_VALUES:,}")
    return cardinalities


def _read_scopes(words: Words, variables: int) -> list[_Scope]:
    factors = words.count("the number of factors")
    require(factors <= MAX_EDGES, f"line {words.line} declares {factors:,} factors; the limit is {MAX_EDGES:,}")
    scopes, pairs = [], 0
    for factor in range(factors):
        what = f"the scope of factor {factor}"
        size = words.count(what)
        require(size <= variables, f"line {words.line}: {what} has {size:,} variables, of {variables:,} in all")
        pairs = more_pairs(pairs, size)
        scope: dict[int, None] = {}
        for _ in range(size):
            variable = words.count(what)
            if variable >= variables or variable in scope:
                fault = " twice" if variable in scope else f", outside 0 to {variables - 1}"
                raise InputError(f"line {words.line}: factor {factor} names the variable {variable}{fault}")
            scope[variable] = None
        scopes.append(_Scope(words.line, tuple(scope)))
    return scopes


def _read_tables(words: Words, scopes: list[_Scope], cardinalities: list[int]) -> list[Factor]:
    """Empty if the file ends with its scopes."""
    if (first := words.take()) is None:
        return []
    shapes = [[cardinalities[variable] for variable in scope.variables] for scope in scopes]
    entries = 0
    for factor, (scope, shape) in enumerate(zip(scopes, shapes, strict=True)):
        entries = more_entries(entries, shape, f"line {scope.line}: the table of factor {factor}")
    rest, factors = chain([first], words), []
    for factor, (scope, shape) in enumerate(zip(scopes, shapes, strict=True)):
        try:
            factors.append(Factor(scope.variables, _read_table(rest, math.prod(shape)).reshape(shape)))
        except InputError as error:
            place = f"line {words.line}, the table of factor {factor} (variables {listed(scope.variables)})"
            raise InputError(f"{place}: {error}") from error
    for spare in islice(rest, 1):
        raise InputError(f"line {words.line}: {spare[:40]!r} is left over after the last table")
    return factors


def _read_table(words: Iterator[str], size: int) -> np.ndarray:
    declared = next(words, "")
    require(declared, "it is missing; is the file cut short?")
    doubt = "or has the table before it too few or too many?"
    require(declared == str(size), f"it needs {size:,} entries, but declares {declared[:40]!r}; {doubt}")
    weights = np.fromiter(map(weight_in, islice(words, size)), float)
    require(len(weights) == size, f"it has {len(weights):,} of its {size:,} entries; is the file cut short?")
    return weights
