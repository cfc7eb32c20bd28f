"""DIMACS CNF: variables from 1, with the values 0 and 1, and a factor for each clause."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Context, Decimal
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.graphs.factor_tables import weight_in
from orderopt.files.graphs.words import located, pace_lines, whole_numbers, words_by_line
from orderopt.files.objects.carried import Clause, Factor
from orderopt.files.objects.factors import add_cliques, graph_of_factors, more_pairs
from orderopt.files.objects.terms import add_notes, in_doubt
from orderopt.support.errors import InputError, require

_EXTENSIONS = {
    "w": "a weight in the style of Cachet, which orderopt does not read; write 'c p weight LITERAL WEIGHT 0'",
    "x": "an XOR clause, which orderopt does not read; write it as plain clauses",
    **dict.fromkeys("ae", "a quantifier of QDIMACS, which orderopt does not read; save a plain CNF"),
}
"""By the first letter of the line."""
_PROJECTED = (
    "counts the states of some variables only, which orderopt cannot do; use a projected model counter, "
    "or to count the states of all variables, remove its lines 'c p show' and 'c ind'"
)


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
    counting = _Counting(variables)
    for line, words in words_by_line(path, "-0123456789"):
        counting.read(words, line)
    factors += counting.factors(notes)
    graph = graph_of_factors(dict.fromkeys(range(1, variables + 1), (0, 1)), factors, 0 - counting.log_multiplier)
    if counting.shown is not None and len(counting.shown - {0}) < variables:
        in_doubt(graph, f"{path.name} {_PROJECTED}")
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


@dataclass
class _Counting:
    """What the comments of the model counting competitions, of miniC2D and of Arjun say about the count."""

    variables: int
    weights: dict[int, float] = field(default_factory=dict)
    shown: set[int] | None = None
    log_multiplier: float = 0.0

    def read(self, words: list[str], line: int) -> None:
        """Most comments say nothing."""
        has_numbers = len(words) > 2 and words[2][0] in "-.0123456789"
        if words[:3] == ["c", "p", "show"] or (words[:2] == ["c", "ind"] and has_numbers):
            self.shown = self.shown or set()
            self.shown.update(map(abs, _literals(words[2 if has_numbers else 3 :], line, self.variables)))
        elif words[:3] == ["c", "p", "weight"] or (words[:2] == ["c", "w"] and has_numbers):
            literal = next(_literals(words[3:4], line, self.variables), 0) if words[1] == "p" else 0
            is_whole = literal and len(words) > 4 and words[5:] in ([], ["0"])
            require(is_whole, f"line {line} should be 'c p weight LITERAL WEIGHT 0'")
            self._weigh(literal, words[4], line)
        elif words[:2] == ["c", "weights"] and has_numbers:
            require(len(words) == 2 + 2 * self.variables, f"line {line} should hold two weights for each variable")
            for at, word in enumerate(words[2:]):
                self._weigh((1 + at // 2) * (-1) ** at, word, line)
        elif words[:4] == ["c", "must", "multiply", "by"]:
            self.log_multiplier += _log_of(" ".join(words[4:]), line)

    def _weigh(self, literal: int, word: str, line: int) -> None:
        """By a decimal or a fraction."""
        with located(f"line {line}, variable {abs(literal)}"):
            numerator, denominator = map(weight_in, word.split("/", 1) if "/" in word else [word, "1"])
            weight = numerator / denominator if denominator else math.inf
            require(weight < math.inf, f"the weight {word[:40]!r} is not a finite number")
            require(self.weights.setdefault(literal, weight) == weight, f"the literal {literal} has two weights")

    def factors(self, notes: list[str]) -> list[Factor]:
        weights = self.weights
        for literal in [literal for literal in weights if -literal not in weights]:
            require(weights[literal] <= 1, f"the literal {literal} has a weight above 1, and {-literal} has none")
            weights[-literal] = 1 - weights[literal]
            notes.append("where only one literal of a variable has a weight w, the other gets 1 − w")
        return [Factor((at,), np.array([weights[-at], weights[at]])) for at in sorted(weights) if at > 0]


def _log_of(multiplier: str, line: int) -> float:
    """It may be far too large for a float."""
    number = r"((?=[.0]*[1-9])(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,5})?)"
    if not (match := re.fullmatch(rf"{number}(?:/{number}|(?:\*\*|\^)(\d{{1,9}}))?(?: 0)?", multiplier)):
        raise InputError(f"line {line}: the multiplier should be a positive number, as in 8, 3/4 or 2**3")
    above, below = (float(Decimal(part or 1).ln(Context())) for part in match.groups()[:2])
    return (above - below) * int(match[3] or 1)
