"""DIMACS CNF: variables from 1, with the values 0 and 1, and a factor for each clause."""

import math
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.graphs.factor_tables import weights_in
from orderopt.files.graphs.words import located, pace_lines, whole_numbers, words_by_line
from orderopt.files.objects.carried import Clause, Factor
from orderopt.files.objects.factors import add_cliques, graph_of_factors, more_pairs
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require

_EXTENSIONS = {
    "w": "a weight in the style of Cachet, which orderopt does not read; write 'c p weight LITERAL WEIGHT 0'",
    "x": "an XOR clause, which orderopt does not read; write it as plain clauses",
    **dict.fromkeys("ae", "a quantifier of QDIMACS, which orderopt does not read; save a plain CNF"),
}
"""By the first letter of the line."""


def read_cnf(path: Path) -> nx.Graph:
    number, words = next(pace_lines(path), (1, []))
    require(words[:2] == ["p", "cnf"] and len(words) == 4, f"line {number} should be 'p cnf VARIABLES CLAUSES'")
    variables, declared = whole_numbers(words[2:], number)
    check_size(variables)
    require(declared <= MAX_EDGES, f"line {number} declares {declared:,} clauses; the limit is {MAX_EDGES:,}")
    notes: list[str] = []
    factors: list[Factor | Clause] = []
    always_true, pairs, count = [], 0, 0
    for count, (line, literals) in enumerate(_clauses(path, number, variables, notes), 1):
        if count > declared:
            raise InputError(f"line {line}: the header declares {declared:,} clauses, but there are more")
        scope = tuple(dict.fromkeys(map(abs, literals)))
        pairs = more_pairs(pairs, len(scope))
        if len(scope) < len(literals):
            always_true.append(scope)
        else:
            factors.append(Clause(scope, tuple(int(literal < 0) for literal in literals)))
    require(count == declared, f"the header declares {declared:,} clauses, but there are {count:,}; is it cut short?")
    if not all(factor.scope for factor in factors):
        notes.append("a clause is empty, so no state satisfies the formula")
    factors += _weight_factors(path, variables, notes)
    graph = graph_of_factors(dict.fromkeys(range(1, variables + 1), (0, 1)), factors)
    # The primal graph, as other tools know it, has a clique for every clause.
    add_cliques(graph, always_true)
    return add_notes(graph, *dict.fromkeys(notes))


def _literals(words: list[str], line: int, variables: int) -> Iterator[int]:
    for word, variable in zip(words, whole_numbers([word.removeprefix("-") for word in words], line), strict=True):
        if variable > variables:
            raise InputError(f"line {line} names the variable {variable}, outside 1 to {variables}")
        yield -variable if word[0] == "-" else variable


def _clauses(path: Path, header_line: int, variables: int, notes: list[str]) -> Iterator[tuple[int, list[int]]]:
    """The line on which each ends, and its distinct literals."""
    clause: dict[int, None] = {}
    for line, words in words_by_line(path, "c#"):
        if words == ["%"]:  # SATLIB's files end with this and a spare 0.
            break
        if words and words[0][0] in _EXTENSIONS:
            raise InputError(f"line {line} is {_EXTENSIONS[words[0][0]]}")
        for literal in _literals(words, line, variables) if line > header_line else ():
            if literal:
                clause[literal] = None
            else:
                yield line, list(clause)
                clause = {}
    if clause:
        notes.append("the last clause has no closing 0, and is taken to be whole")
        yield line, list(clause)


def _weight_factors(path: Path, variables: int, notes: list[str]) -> list[Factor]:
    """From the comments of the model counting competitions, where a weight is a decimal or a fraction."""
    weights: dict[int, float] = {}
    for line, words in words_by_line(path, "-0123456789"):
        if words[:3] == ["c", "p", "show"] or (words[:2] == ["c", "ind"] and words[-1] == "0"):
            notes.append("the variables to project on are ignored, and states of all variables are counted")
        elif words[:3] == ["c", "p", "weight"]:
            literal = next(_literals(words[3:4], line, variables), 0)
            is_whole = literal and len(words) > 4 and words[5:] in ([], ["0"])
            require(is_whole, f"line {line} should be 'c p weight LITERAL WEIGHT 0'")
            with located(f"line {line}, variable {abs(literal)}"):
                numerator, denominator = weights_in(words[4].split("/", 1) if "/" in words[4] else [words[4], "1"])
                weight = numerator / denominator if denominator else math.inf
                require(weight < math.inf, f"the weight {words[4][:40]!r} is not a finite number")
                require(weights.setdefault(literal, weight) == weight, f"the literal {literal} has two weights")
    for literal in [literal for literal in weights if -literal not in weights]:
        require(weights[literal] <= 1, f"the literal {literal} has a weight above 1, and {-literal} has none")
        weights[-literal] = 1 - weights[literal]
        notes.append("where only one literal of a variable has a weight w, the other gets 1 − w")
    return [Factor((at,), np.array([weights[-at], weights[at]])) for at in sorted(weights) if at > 0]
