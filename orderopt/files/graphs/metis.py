"""METIS graphs: a line of sizes, and then a line of neighbours for each node."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

import networkx as nx

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.graphs.words import whole_numbers, words_by_line
from orderopt.files.objects.terms import add_notes
from orderopt.files.table import HEAD_ROWS, count_lines
from orderopt.support.errors import InputError, require

_HEADER = re.compile(r"([0-9]{1,15}) ([0-9]{1,15})(?: ([01]{1,3})(?: ([0-9]{1,3}))?)?")
"""Nodes, edges, flags for node sizes, node weights and edge weights, and the number of weights of a node."""


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """From the header on. A blank line is a node with no neighbours."""
    return dropwhile(lambda line: not line[1], words_by_line(path, "%#"))


def read_metis(path: Path) -> nx.Graph:
    lines = _lines(path)
    number, words = next(lines, (1, []))
    if not (header := _HEADER.fullmatch(" ".join(words))):
        raise InputError(f"line {number} should be METIS's header, 'NODES EDGES [FORMAT]'")
    nodes, declared = int(header[1]), int(header[2])
    check_size(nodes, declared)
    has_size, has_node_weights, has_weights = (flag == "1" for flag in (header[3] or "").zfill(3))
    node_weights = int(header[4] or 1) if has_node_weights else 0
    start = int(has_size) + node_weights  # where a line's neighbours begin
    neighbours: list[dict[int, int]] = []
    for number, words in lines:
        if len(neighbours) == nodes:
            require(not words, f"line {number} is one more than the {nodes:,} nodes that METIS's header declares")
            continue
        node, values = len(neighbours) + 1, whole_numbers(words, number)[start:]
        others = values[::2] if has_weights else values
        if node in others or not all(0 < other <= nodes for other in others) or (has_weights and len(values) % 2):
            raise InputError(f"line {number} is not a METIS list of the neighbours of node {node}, from 1 to {nodes}")
        neighbours.append(dict(zip(others, values[1::2] if has_weights else [0] * len(others), strict=True)))
    neighbours += [{}] * (nodes - len(neighbours))
    edges = [(u, v, weight) for u, row in enumerate(neighbours, 1) for v, weight in row.items()]
    for u, v, weight in edges:
        if neighbours[v - 1].get(u) != weight:
            raise InputError(f"in METIS, nodes {u} and {v} should list each other alike; is the file cut short?")
    require(
        len(edges) == 2 * declared, f"METIS's header declares {declared:,} edges, but there are {len(edges) // 2:,}"
    )
    graph = nx.empty_graph(range(1, nodes + 1))
    graph.add_edges_from((u, v, {"coupling": float(weight)} if has_weights else {}) for u, v, weight in edges)
    if has_weights:
        add_notes(graph, "METIS's edge weights are read as couplings")
    if start:
        add_notes(graph, "METIS's node weights are ignored")
    return graph


def metis_if_it_is(path: Path, has_suffix: bool) -> nx.Graph | None:
    """METIS has no mark of its own, and edge lists are called `.graph` too, so a file is METIS if all of it fits.

    A fault is raised only where the suffix and the shape of the lines show that METIS was meant.
    """
    head = [words for _, words in islice(_lines(path), HEAD_ROWS)]
    if not (head and (header := _HEADER.fullmatch(" ".join(head[0])))) or not (has_suffix or int(header[2])):
        return None
    try:
        return read_metis(path)
    except InputError as error:
        rows, nodes = [words for words in head[1:] if words], range(1, int(header[1]) + 1)
        only_nodes = all(word.isascii() and word.isdigit() and int(word[:18]) in nodes for row in rows for word in row)
        is_table = len({len(row) for row in rows}) == 1 and not only_nodes
        if has_suffix and rows and not is_table and count_lines(path, MAX_EDGES) != int(header[2]) + 1:
            raise InputError(f"{error} (for an edge list, say --graph-format edges)") from error
        return None
