"""PACE and DIMACS graphs."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.access import open_text
from orderopt.files.graphs.words import pace_lines, whole_numbers
from orderopt.files.objects.packed import graph_of_pairs
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require

_PACE_HEADER = re.compile(r"p [a-z]+ \d+ \d+")
_SPARE_EDGES = 1_000_000
"""Lines past a wrong header that are still read, so that the message can count them. Not tuned."""
_PLAIN_LINES = re.compile(r"(?:(?:e )?[0-9]{1,9} [0-9]{1,9}(?:\n|\Z)|\n)*+")
_BLOCK_CHARACTERS = 2**20


def read_pace(path: Path) -> nx.Graph:
    """PACE `.gr`, and DIMACS, which only adds an `e` before each edge."""
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(_PACE_HEADER.fullmatch(" ".join(words)), f"line {number} should be a header like 'p tw NODES EDGES'")
    nodes, declared = whole_numbers(words[2:], number)
    check_size(nodes, declared)
    is_dimacs, most = words[1] != "tw", 2 * declared + nodes + _SPARE_EDGES
    edges = _plain_edges(path, number, nodes, most)
    if edges is None:
        edges = np.fromiter(islice(_checked_edges(lines, nodes, is_dimacs), most + 1), (np.int64, 2))
    require(len(edges) <= most, f"the header declares {declared:,} edges, but there are many more")
    pairs = edges[edges[:, 0] != edges[:, 1]] - 1
    firsts = np.sort(np.unique(np.sort(pairs, axis=1) @ [nodes, 1], return_index=True)[1])
    # Writers count lines, or distinct edges, or in DIMACS each edge both ways.
    require(
        declared in (len(edges), len(firsts), 2 * len(edges) if is_dimacs else None),
        f"the header declares {declared:,} edges, but there are {len(edges):,}; is the file cut short?",
    )
    graph = graph_of_pairs(range(1, nodes + 1), pairs[firsts], np.full(len(firsts), np.nan), np.full(nodes, np.nan))
    if repeats := len(pairs) - len(firsts):
        add_notes(graph, f"{repeats:,} of the edges are repeats, and were merged")
    return graph


def _plain_edges(path: Path, header_line: int, nodes: int, most: int) -> np.ndarray | None:
    """A block at a time, until there are over `most`. None if any line below the header is no sound, plain edge."""
    blocks = [np.zeros(0, np.int64)]
    with open_text(path) as file:
        next(islice(file, header_line - 1, None))
        while sum(map(len, blocks)) <= 2 * most and (text := file.read(_BLOCK_CHARACTERS) + file.readline()):
            if text.isspace() or not _PLAIN_LINES.fullmatch(text):
                return None
            blocks.append(np.fromstring(text.replace("e", ""), np.int64, sep=" "))
    ends = np.concatenate(blocks)
    return ends.reshape(-1, 2) if ((ends > 0) & (ends <= nodes)).all() else None


def _checked_edges(lines: Iterator[tuple[int, list[str]]], nodes: int, is_dimacs: bool) -> Iterator[tuple[int, int]]:
    for number, words in lines:
        if is_dimacs and words[0] == "n":  # a node's weight
            continue
        ends = words[1:] if words[0] == "e" else words
        if len(ends) != 2:
            raise InputError(f"line {number} should hold two nodes: {' '.join(words)[:60]!r}")
        u, v = whole_numbers(ends, number)
        if not (0 < u <= nodes and 0 < v <= nodes):
            raise InputError(f"line {number}: the edge {u} {v} names a node outside 1 to {nodes}")
        yield u, v


def problem_kind(path: Path) -> str | None:
    """The word after the `p` of a DIMACS-like header, if the file starts with one."""
    words = next(pace_lines(path), (0, []))[1]
    return words[1] if re.fullmatch(r"p [a-z]+ (\S+ )?\d+ \d+( \d+)?", " ".join(words)) else None
