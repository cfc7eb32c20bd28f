"""Writes orders as JSON, a plain list, `.npz` or a PACE tree decomposition, and reads them back."""

import csv
import json
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_NODES, check_size
from orderopt.core.labels import index_order
from orderopt.core.ordering.elimination import MAX_MASK_NODES, EliminationTree
from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.files.arrays import read_arrays
from orderopt.files.cells import as_cell, from_cell, label_from_json, label_to_json
from orderopt.files.graphs.words import pace_lines, whole_numbers
from orderopt.files.outputs import check_output, replacing
from orderopt.files.table import TextTable
from orderopt.support.errors import InputError, printable, require

RESULT_FORMAT = 1
ORDER_SUFFIXES = (".json", ".txt", ".csv", ".elim", ".npz", ".td")
_MAX_JSON_PARENTS = 1_000_000
"""A stated limit, not tuned: it keeps a result to a few megabytes. An `.npz` always has the parents."""


def write_tree(
    tree: EliminationTree, labels: Sequence[Hashable], path: PathLike, result: Callable[[], dict[str, Any]]
) -> None:
    """In the format of the path's suffix. `result` gives the content of a `.json`, apart from the parents."""
    suffix = check_output(path, ORDER_SUFFIXES)
    order = [labels[node] for node in tree.order.tolist()]
    with replacing(path, binary=suffix == ".npz") as file:
        if suffix == ".json":
            content = result()
            if tree.sizes.sum() <= _MAX_JSON_PARENTS:
                names = [label_to_json(label) for label in labels]
                content["parents"] = [[names[parent] for parent in tree.parents[node].tolist()] for node in tree.order]
            file.write(json.dumps(content) + "\n")
        elif suffix == ".npz":
            np.savez_compressed(file, **_arrays(tree, labels))
        elif suffix == ".td":
            _write_decomposition(tree, labels, file)
        elif suffix == ".elim":
            csv.writer(file, delimiter=" ", lineterminator="\n").writerow(map(str, reversed(order)))
        else:
            csv.writer(file, lineterminator="\n").writerows([as_cell(label)] for label in order)
        file.flush()
        if not all(isinstance(label, int) for label in labels) and (written := Path(file.name)).is_file():
            is_kept = False
            with suppress(InputError):
                is_kept = _read_order(written, suffix, labels) == order
            require(is_kept, f"{path}: these labels could not be read back from it; save a .td, which numbers them")


def _arrays(tree: EliminationTree, labels: Sequence[Hashable]) -> dict[str, Any]:
    is_integer = all(isinstance(label, int | np.integer) and abs(int(label)) < 2**63 for label in labels)
    names = np.array(labels if is_integer else [str(label) for label in labels])
    arrays = {
        "format": RESULT_FORMAT,
        "labels": names,
        "order": names[tree.order],
        "elimination_order": names[tree.order[::-1]],
        "ranks": tree.ranks,
        "parent_starts": np.append(0, np.cumsum(tree.sizes)),
        "parent_indices": np.concatenate(tree.parents),
    }
    return arrays | ({"mask": tree.mask()} if len(labels) <= MAX_MASK_NODES else {})


def _write_decomposition(tree: EliminationTree, labels: Sequence[Hashable], file: IO[str]) -> None:
    """One bag a node. Vertices are numbered from 1 in sorted label order, and comments give other labels."""
    n = len(labels)
    if tuple(labels) != tuple(range(1, n + 1)):
        file.writelines(f"c vertex {number} is {printable(label)}\n" for number, label in enumerate(labels, 1))
    file.write(f"s td {n} {tree.sizes.max() + 1} {n}\n")
    for bag, node in enumerate(tree.order.tolist(), 1):
        file.write(f"b {bag} {' '.join(map(str, (np.append(tree.parents[node], node) + 1).tolist()))}\n")
    # Other components hang from the first bag, which makes one tree.
    above = np.where(tree.up < 0, 0, tree.ranks[tree.up])[tree.order] + 1
    file.writelines(f"{parent} {bag}\n" for bag, parent in enumerate(above.tolist()[1:], 2))


def order_in(path: PathLike, labels: Sequence[Hashable]) -> list[Hashable]:
    """A graph's sorted `labels`, in the sampling order that the file holds."""
    with access.reading(path) as file:
        return _read_order(file, access.suffix_of(file), labels)


def _read_order(path: Path, suffix: str, labels: Sequence[Hashable]) -> list[Hashable]:
    if suffix == ".td":
        order = _read_decomposition(path, labels)
    elif suffix in (".npz", ".npy"):
        arrays = read_arrays(path)
        access.check_format(arrays["format"].tolist() if "format" in arrays else 1, RESULT_FORMAT)
        require("order" in arrays or len(arrays) == 1, "it holds no array named 'order'")
        array = arrays["order" if "order" in arrays else next(iter(arrays))]
        check_size(array.size)
        order = array.ravel().tolist()
    elif suffix == ".elim":
        order = _read_line(path, labels)[::-1]
    elif suffix == ".json":
        order = _read_result(path)["order"]
    else:
        order = _read_list(path, labels)
    return [labels[node] for node in index_order(order, labels)]


def read_learned_graph(path: PathLike) -> nx.Graph | None:
    """The graph, without couplings, that a search learned and kept in its JSON result. None if the file has none."""
    with access.reading(path) as file:
        content = _read_result(file) if access.suffix_of(file) == ".json" else {}
        if (edges := content.get("learned_edges")) is None:
            return None
        graph: nx.Graph = nx.Graph(name=f"the graph of {file.name}")
        graph.add_nodes_from(content["order"])
        are_pairs = isinstance(edges, list) and all(isinstance(edge, list) and len(edge) == 2 for edge in edges)
        require(are_pairs, "'learned_edges' is not a list of pairs")
        graph.add_edges_from(map(label_from_json, edges))
        require(len(graph) == len(set(content["order"])), "'learned_edges' names a node that is not in the order")
        return graph


def _read_result(path: Path) -> dict[str, Any]:
    """A result, or a bare list as its order."""
    content = access.read_json(path, list_as="order")
    access.check_format(content.get("format", 1), RESULT_FORMAT)
    require(isinstance(content.get("order"), list), "it holds no list named 'order'")
    return content | {"order": [label_from_json(label) for label in content["order"]]}


def _read_line(path: Path, labels: Sequence[Hashable]) -> list[Hashable]:
    """Labels between spaces, in quotes where they hold one. Any other list will do too."""
    with access.open_text(path) as file, access.parsing("CSV"):
        cells: list[Hashable] = [cell for row in csv.reader(file, delimiter=" ") for cell in row if cell]
    return cells if {str(label) for label in labels}.issuperset(cells) else _read_list(path, labels)


def _read_list(path: Path, labels: Sequence[Hashable]) -> list[Hashable]:
    known = {str(label) for label in labels}
    with access.open_text(path) as file:
        lines = list(islice(filter(None, map(str.strip, file)), 2 * MAX_NODES))
    require(len(lines) < 2 * MAX_NODES, f"it has more lines than an order within the limit of {MAX_NODES:,} nodes")
    # Labels may hold separators or start like comments, so whole lines are tried first.
    whole = [line if line in known else from_cell(_unquoted(line)) for line in lines]
    whole = whole[1:] if len(whole) == len(known) + 1 and whole[0] not in known else whole
    if known.issuperset(whole):
        return list(whole)
    table = TextTable(path, ragged=True)
    cells = [cell if cell in known else cell.strip("[]'") for _, row in table.rows() for cell in row]
    extra = len(cells) - len(known)
    return list(cells[extra:] if extra > 0 and known.isdisjoint(cells[:extra]) else cells)


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if line[0] == line[-1] == '"' else line


def _read_decomposition(path: Path, labels: Sequence[Hashable]) -> list[Hashable]:
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(words[:2] == ["s", "td"] and len(words) == 5, f"line {number} should be 's td BAGS WIDTH NODES'")
    bag_count, _, nodes = whole_numbers(words[2:], number)
    require(nodes == len(labels), f"it is for {nodes:,} nodes, and the graph has {len(labels):,}")
    bags: dict[int, list[int]] = {}
    tree: nx.Graph = nx.Graph()
    for number, words in lines:
        values = whole_numbers(words[1:] if words[0] == "b" else words, number)
        if words[0] == "b" and values and values[0] not in bags and all(0 < node <= nodes for node in values[1:]):
            bags[values[0]] = values[1:]
            tree.add_node(values[0])
        elif words[0] != "b" and len(values) == 2:
            tree.add_edge(values[0], values[1])
        else:
            raise InputError(f"line {number} is neither a new bag of nodes from 1 to {nodes} nor an edge between bags")
    require(
        0 < len(bags) == bag_count == len(tree) and nx.is_tree(tree),
        f"it does not hold a tree of {bag_count:,} bags",
    )
    top_down = nx.dfs_preorder_nodes(tree, min(bags))
    return [labels[node - 1] for node in dict.fromkeys(node for bag in top_down for node in bags[bag])]
