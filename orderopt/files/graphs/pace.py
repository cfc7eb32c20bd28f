"""PACE and DIMACS graphs."""

import re
from pathlib import Path

import networkx as nx

from orderopt.core.graph import check_size
from orderopt.files.graphs.words import pace_lines, whole_numbers
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require

_PACE_HEADER = re.compile(r"p [a-z]+ \d+ \d+")
_SPARE_EDGES = 1_000_000
"""Lines past a wrong header that are still read, so that the message can count them. Not tuned."""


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
