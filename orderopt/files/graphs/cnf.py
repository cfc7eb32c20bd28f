"""DIMACS CNF: variables from 1, with the values 0 and 1, and a factor for each clause."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.graphs.factor_tables import weights_in
from orderopt.files.graphs.graph_formats import pace_lines, whole_numbers, words_by_line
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


class _Formula:
    """Takes the lines below the header."""

    def __init__(self, variables: int, declared: int) -> None:
        self._variables, self._declared = variables, declared
        self._clauses: list[tuple[int, ...]] = []
        self._open: dict[int, None] = {}
        self._pairs = 0
        self._has_ended = False
        self._weights: dict[int, float] = {}
        self._notes: dict[str, None] = {}

    def read(self, lines: Iterable[tuple[int, list[str]]]) -> None:
        headers = 0
        for number, words in lines:
            if words[:3] == ["c", "p", "weight"]:
                self._add_weight(words[3:], number)
            elif words[:3] == ["c", "p", "show"] or (words[:2] == ["c", "ind"] and words[-1] == "0"):
                self._notes["the variables to project on are ignored, and states of all variables are counted"] = None
            elif words == ["%"]:
                self._has_ended = True
            elif words[:1] == ["p"]:
                require((headers := headers + 1) == 1, f"line {number} is a second header")
            elif words and words[0][0] in _EXTENSIONS:
                raise InputError(f"line {number} is {_EXTENSIONS[words[0][0]]}")
            elif words and words[0][0] not in "c#%":
                self._add_literals(words, number)
        if self._open:
            self._notes["the last clause has no closing 0, and is taken to be whole"] = None
            self._close()
        require(
            len(self._clauses) == self._declared,
            f"the header declares {self._declared:,} clauses, but there are {len(self._clauses):,}; "
            "is the file cut short?",
        )

    def _literals(self, words: list[str], number: int) -> Iterator[int]:
        variables = whole_numbers([word.removeprefix("-") for word in words], number)
        for word, variable in zip(words, variables, strict=True):
            if variable > self._variables:
                raise InputError(f"line {number} names the variable {variable}, outside 1 to {self._variables}")
            yield -variable if word[0] == "-" else variable

    def _add_literals(self, words: list[str], number: int) -> None:
        for literal in self._literals(words, number):
            is_full = len(self._clauses) == self._declared
            if literal and is_full:
                raise InputError(f"line {number}: the header declares {self._declared:,} clauses, but there are more")
            if literal:
                self._open[literal] = None
                self._has_ended = False
            elif self._open or not (is_full or self._has_ended):  # SATLIB's files end with % and a spare 0
                self._close()

    def _close(self) -> None:
        self._pairs = more_pairs(self._pairs, len(set(map(abs, self._open))))
        self._clauses.append(tuple(self._open))
        self._open = {}

    def _add_weight(self, words: list[str], number: int) -> None:
        """As the model counting competitions write it, with a decimal or a fraction."""
        require(len(words) > 1 and words[2:] in ([], ["0"]), f"line {number} should be 'c p weight LITERAL WEIGHT 0'")
        (literal,) = self._literals(words[:1], number)
        try:
            require(literal, "variables count from 1")
            numerator, denominator = weights_in(words[1].split("/", 1) if "/" in words[1] else [words[1], "1"])
            weight = numerator / denominator if denominator else math.inf
            require(weight < math.inf, f"the weight {words[1][:40]!r} is not a finite number")
            require(self._weights.setdefault(literal, weight) == weight, f"the literal {literal} has two weights")
        except InputError as error:
            raise InputError(f"line {number}, variable {abs(literal)}: {error}") from error

    def _weight_of(self, literal: int) -> float:
        if literal in self._weights:
            return self._weights[literal]
        require(self._weights[-literal] <= 1, f"the literal {-literal} has a weight above 1, and {literal} has none")
        self._notes["where only one literal of a variable has a weight w, the other gets 1 − w"] = None
        return 1 - self._weights[-literal]

    def graph(self) -> nx.Graph:
        factors: list[Factor | Clause] = []
        always_true = []
        for literals in self._clauses:
            scope = tuple(dict.fromkeys(map(abs, literals)))
            if len(scope) < len(literals):
                always_true.append(scope)
            else:
                factors.append(Clause(scope, tuple(int(literal < 0) for literal in literals)))
        for variable in sorted(set(map(abs, self._weights))):
            factors.append(Factor((variable,), np.array([self._weight_of(-variable), self._weight_of(variable)])))
        if () in self._clauses:
            self._notes["a clause is empty, so no state satisfies the formula"] = None
        graph = graph_of_factors(dict.fromkeys(range(1, self._variables + 1), (0, 1)), factors)
        # The primal graph, as other tools know it, has a clique for every clause.
        add_cliques(graph, always_true)
        return add_notes(graph, *self._notes)


def read_cnf(path: Path) -> nx.Graph:
    number, words = next(pace_lines(path), (1, []))
    require(words[:2] == ["p", "cnf"] and len(words) == 4, f"line {number} should be 'p cnf VARIABLES CLAUSES'")
    variables, clauses = whole_numbers(words[2:], number)
    check_size(variables)
    require(clauses <= MAX_EDGES, f"line {number} declares {clauses:,} clauses; the limit is {MAX_EDGES:,}")
    formula = _Formula(variables, clauses)
    formula.read(words_by_line(path))
    return formula.graph()
