"""The formats of collections of networks: KONECT's edge lists, and networkx's adjacency lists."""

import re
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.files.cells import label_from_text
from orderopt.files.graphs.edges import EdgeRoles
from orderopt.files.graphs.lists import Listing
from orderopt.files.objects.term_lists import Coded, graph_of_edges
from orderopt.files.objects.terms import DIRECTION_NOTE
from orderopt.files.table import TextTable
from orderopt.support.errors import require


def read_konect(path: Path, repeats: str | None) -> nx.Graph:
    """`% sym|asym|bip KIND`, perhaps `% EDGES LEFT RIGHT`, and then rows of two ids, a weight and a time."""
    table = TextTable(path)
    first, *others = table.comments()
    layout, kind = re.findall(r"\w+", first.lower())[:2]
    require(kind != "dynamic", "it is a dynamic KONECT network, whose rows add and remove edges")
    sizes = re.fullmatch(r"(\d{1,15})\W+(\d{1,15})\W+(\d{1,15})\W*", others[0]) if others else None
    declared, left, right = map(int, sizes.groups()) if sizes else (0, 0, 0)
    check_size(left + right if layout == "bip" else left)
    has_weights = table.width > 2 and kind != "unweighted"
    edges = Listing.read(table, header=False).terms(EdgeRoles([0, 1], 2 if has_weights else None, []))
    are_ids = all(isinstance(node, int) and node > 0 for node in edges.labels)
    require(are_ids, "KONECT's nodes are whole numbers from 1, and these are not")
    ids = edges.labels[edges.codes]
    last_source, last_target = ids.max(axis=0)
    require(not sizes or (last_source <= left and last_target <= right), "an id is past the sizes that it declares")
    # The weight of a `positive` row is how many edges it stands for.
    count = np.where(edges.weights > 0, edges.weights, 1).sum() if kind == "positive" else len(edges.lines)
    require(count >= declared, f"it declares {declared:,} edges, but has {count:,.0f}; is the file cut short?")
    if layout == "bip":
        left = left or last_source
        ids[:, 1] += left
        edges.codes, edges.labels = Coded.of(ids.flat)
        edges.notes.append(f"each side counts from 1, so node k of the second side is labelled {left} + k")
    elif layout == "asym":
        edges.notes.append(DIRECTION_NOTE)
    edges.declared_nodes = range(1, (left + right if layout == "bip" else left) + 1) if sizes else ()
    return graph_of_edges(edges, repeats or ("sum" if kind == "positive" else None))


def read_adjacency_list(path: Path) -> nx.Graph:
    """Each line is a node and some of its neighbours. networkx's own reader would split a label such as (0, 1)."""
    graph: nx.Graph = nx.Graph()
    entries = 0
    for line, cells in TextTable(path, ragged=True).rows():
        is_multiline = any(cell.startswith("{") for cell in cells)
        require(not is_multiline, f"line {line} has an edge's attributes, as a multiline adjacency list; save GraphML")
        node, *neighbours = map(label_from_text, filter(None, cells))
        entries += len(neighbours)
        check_size(len(graph), entries // 2)  # Some writers list each edge at both ends.
        graph.add_node(node)
        graph.add_edges_from((node, other) for other in neighbours if other != node)
    return graph
