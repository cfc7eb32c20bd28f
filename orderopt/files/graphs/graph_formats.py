"""Text formats that declare their sizes: PACE, DIMACS graphs and CNF, qbsolv's QUBO, and UAI."""

import math
import re
from collections.abc import Collection, Hashable, Iterator
from itertools import combinations
from pathlib import Path

import networkx as nx

from orderopt.files.access import open_text
from orderopt.files.graphs.edge_lists import EdgeList
from orderopt.files.table import number_in
from orderopt.graphs.indexed import MAX_EDGES, check_size
from orderopt.graphs.terms import add_notes
from orderopt.support.errors import InputError, require

_PACE_HEADER = re.compile(r"p [a-z]+ \d+ \d+")
_SPARE_EDGES = 1_000_000
"""Lines past a wrong header that are still read, so that the message can count them. Not tuned."""
_MAX_DIGITS = 18
"""Any number of so many digits fits 64 bits."""


def pace_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that is neither blank nor a comment."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            words = line.lower().split()
            if words and words[0][0] not in "c#%":
                yield number, words


def whole_numbers(words: list[str], number: int) -> list[int]:
    if not all(word.isascii() and word.isdigit() and len(word) <= _MAX_DIGITS for word in words):
        raise InputError(f"line {number}: {' '.join(words)[:60]!r} should be whole numbers")
    return list(map(int, words))


def read_pace(path: Path) -> nx.Graph:
    """PACE `.gr`, and DIMACS, which only adds an `e` before each edge."""
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(_PACE_HEADER.fullmatch(" ".join(words)), f"line {number} should be a header like 'p tw NODES EDGES'")
    nodes, declared = whole_numbers(words[2:], number)
    check_size(nodes, declared)
    is_dimacs, edges = words[1] != "tw", []
    for number, words in lines:
        if is_dimacs and words[0] == "n":  # a node's weight
            continue
        ends = words[1:] if words[0] == "e" else words
        if len(ends) != 2:
            raise InputError(f"line {number} should hold two nodes: {' '.join(words)[:60]!r}")
        u, v = whole_numbers(ends, number)
        if not (0 < u <= nodes and 0 < v <= nodes):
            raise InputError(f"line {number}: the edge {u} {v} names a node outside 1 to {nodes}")
        edges.append((u, v))
        if len(edges) > 2 * declared + nodes + _SPARE_EDGES:
            raise InputError(f"the header declares {declared:,} edges, but there are many more")
    graph = nx.empty_graph(range(1, nodes + 1))
    graph.add_edges_from(pairs := [edge for edge in edges if edge[0] != edge[1]])
    # Writers count lines, or distinct edges, or in DIMACS each edge both ways.
    counts = len(edges), graph.number_of_edges(), 2 * len(edges) if is_dimacs else None
    require(
        declared in counts,
        f"the header declares {declared:,} edges, but there are {len(edges):,}; is the file cut short?",
    )
    if repeats := len(pairs) - graph.number_of_edges():
        add_notes(graph, f"{repeats:,} of the edges are repeats, and were merged")
    return graph


def problem_kind(path: Path) -> str | None:
    """The word after the `p` of a DIMACS-like header, if the file starts with one."""
    words = next(pace_lines(path), (0, []))[1]
    return words[1] if re.fullmatch(r"p [a-z]+ (\S+ )?\d+ \d+( \d+)?", " ".join(words)) else None


def _union_of_cliques(nodes: range, scopes: list[Collection[int]]) -> nx.Graph:
    graph = nx.empty_graph(nodes)
    for scope in scopes:
        graph.add_edges_from(combinations(scope, 2))
    return graph


def _more_pairs(pairs: int, scope: Collection[int]) -> int:
    """The running count with those of `scope`, so that huge cliques are refused before one is built."""
    pairs += len(scope) * (len(scope) - 1) // 2
    if pairs > MAX_EDGES:
        raise InputError(f"it joins at least {pairs:,} pairs of variables; the limit is {MAX_EDGES:,}")
    return pairs


def read_cnf(path: Path) -> nx.Graph:
    """The primal graph: the variables of each clause are a clique."""
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(words[:2] == ["p", "cnf"] and len(words) == 4, f"line {number} should be 'p cnf VARIABLES CLAUSES'")
    nodes, declared = whole_numbers(words[2:], number)
    check_size(nodes)
    clauses: list[Collection[int]] = []
    clause: dict[int, None] = {}
    pairs = 0
    for number, words in lines:
        for variable in whole_numbers([word.removeprefix("-") for word in words], number):
            if variable > nodes:
                raise InputError(f"line {number} names the variable {variable}, outside 1 to {nodes}")
            if variable:
                clause[variable] = None
            elif clause or len(clauses) < declared:  # SATLIB's files end with a spare 0
                pairs = _more_pairs(pairs, clause)
                clauses.append(tuple(clause))
                clause = {}
    clauses += [clause] if clause else []
    require(
        len(clauses) == declared,
        f"the header declares {declared:,} clauses, but there are {len(clauses):,}; is the file cut short?",
    )
    return _union_of_cliques(range(1, nodes + 1), clauses)


def read_qubo(path: Path) -> nx.Graph:
    """qbsolv's format: an energy over 0/1 variables, which count from 0."""
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(len(words) == 6, f"line {number} should be 'p qubo TOPOLOGY MAXNODES NODES COUPLERS'")
    most, nodes, couplers = whole_numbers(words[3:], number)
    check_size(nodes, couplers)
    numbers: list[int] = []
    sources: list[Hashable] = []
    targets: list[Hashable] = []
    biases: list[float] = []
    for number, words in lines:
        bias = number_in(words[-1])
        if len(words) != 3 or bias is None or not math.isfinite(bias):
            raise InputError(f"line {number} is not 'i j value': {' '.join(words)[:60]!r}")
        u, v = whole_numbers(words[:2], number)
        if max(u, v) > most:
            raise InputError(f"line {number} names the node {max(u, v)}, past the {most} that the header allows")
        numbers.append(number)
        sources.append(u)
        targets.append(v)
        biases.append(bias)
    loops = sum(u == v for u, v in zip(sources, targets, strict=True))
    require(
        (loops, len(numbers) - loops) == (nodes, couplers),
        f"the header declares {nodes:,} nodes and {couplers:,} couplers, "
        f"but there are {loops:,} and {len(numbers) - loops:,}; is the file cut short?",
    )
    return EdgeList(numbers, sources, targets, weights=biases).energy_graph("BINARY")


def read_uai(path: Path) -> nx.Graph:
    """Only the preamble matters: each factor's scope is a clique."""
    with open_text(path) as file:
        words = ((number, word) for number, line in enumerate(file, 1) for word in line.partition("#")[0].split())

        def take() -> int:
            number, word = next(words, (0, ""))
            require(word, "it ends in the middle of its preamble")
            return whole_numbers([word], number)[0]

        require(next(words, (0, ""))[1].upper() in ("MARKOV", "BAYES"), "it should start with MARKOV or BAYES")
        check_size(nodes := take())
        for _ in range(nodes):
            take()
        scopes: list[Collection[int]] = []
        pairs = 0
        for factor in range(take()):
            scopes.append(scope := {take() for _ in range(take())})
            require(max(scope, default=-1) < nodes, f"factor {factor} names a variable outside 0 to {nodes - 1}")
            pairs = _more_pairs(pairs, scope)
    return _union_of_cliques(range(nodes), scopes)
