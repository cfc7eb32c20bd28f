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
from orderopt.files.graphs.factor_tables import more_entries, refuse_cycle, sums_to_one, unnormalised_notes, weights_in
from orderopt.files.graphs.words import Words
from orderopt.files.objects.carried import Factor
from orderopt.files.objects.factors import add_cliques, graph_of_factors, more_pairs
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require

_MAX_VALUES = 10_000_000
"""Of all variables together, since each value gets a name. A round number, not tuned."""
_AGRUM_SCOPE = re.compile(r"\d+(?: \d+)+   # \S")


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
        factors = _read_tables(words, scopes, cardinalities)
    if scopes and not factors:
        return _structure_only(cardinalities, scopes)
    lines: dict[Hashable, int] = {variables[-1]: line for line, variables in scopes if variables}
    # Where a variable ends two scopes, its writer does not put the child last, and the arcs are unknown.
    if kind == "BAYES" and len(lines) == len(scopes):
        refuse_cycle(factors, lines)
    names = {count: tuple(range(count)) for count in set(cardinalities)}
    graph = graph_of_factors({label: names[count] for label, count in enumerate(cardinalities)}, factors)
    if kind == "BAYES":
        add_notes(graph, *unnormalised_notes(factors), *_pgmpy_notes(factors), *_agrum_notes(path, scopes))
    return graph


def _pgmpy_notes(factors: list[Factor]) -> list[str]:
    """pgmpy 1.1 puts the child last in a scope, but lets it change slowest in the table."""
    tables = [table for scope, table in factors if scope]
    if all(map(sums_to_one, tables)) or not all(sums_to_one(table.reshape(table.shape[-1], -1).T) for table in tables):
        return []
    return [
        "the tables sum to 1 only if each child changes slowest, as in pgmpy's files; they are read as UAI defines, "
        "with the child fastest, so the probabilities may be wrong: save the network as BIF"
    ]


def _agrum_notes(path: Path, scopes: list[_Scope]) -> list[str]:
    """pyAgrum 3.3 lists the parents against the sequence of their table. Only the style of its comments tells."""
    if not any(len(variables) > 2 for _, variables in scopes):
        return []
    with open_text(path) as file:
        if not all(map(_AGRUM_SCOPE.match, islice(file, scopes[0].line - 1, scopes[-1].line))):
            return []
    return [
        "the file looks like one of pyAgrum's, in whose tables the first parent changes fastest; it is read as UAI "
        "defines, with the last fastest, so its probabilities may be wrong: save the network as BIF"
    ]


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
    weights = np.fromiter(weights_in(islice(words, size)), float)
    require(len(weights) == size, f"it has {len(weights):,} of its {size:,} entries; is the file cut short?")
    return weights


def _structure_only(cardinalities: list[int], scopes: list[_Scope]) -> nx.Graph:
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from((label, {"cardinality": count}) for label, count in enumerate(cardinalities))
    add_cliques(graph, (scope.variables for scope in scopes))
    return add_notes(graph, "the file ends before its tables, so it gives a graph and no model")
