"""Writes orders as JSON, a plain list, `.npz` or a PACE tree decomposition, and reads them back."""

import csv
import json
import math
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import networkx as nx
import numpy as np

from orderopt.api.comparison import Comparison
from orderopt.api.inputs import GraphLike, as_graph
from orderopt.api.results import MAX_MASK_NODES, OrderScore, SearchResult, tree_of
from orderopt.core.graph import index_order, sorted_labels
from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.files.graphs.graph_formats import pace_lines, whole_numbers
from orderopt.files.table import Table
from orderopt.support.errors import InputError, printable, require

RESULT_FORMAT = 1
ORDER_SUFFIXES = (".json", ".txt", ".csv", ".elim", ".npz", ".td")
_JSON_DIGITS = 300
"""Many readers of JSON hold a number as a float, which ends at 10³⁰⁸. A larger size has only its logarithm."""
_MAX_JSON_PARENTS = 1_000_000
"""A stated limit, not tuned: it keeps a result to a few megabytes. An `.npz` always has the parents."""


def result_json(score: OrderScore, comparison: Comparison | None = None) -> dict[str, Any]:
    graph = tree_of(score).graph
    content: dict[str, Any] = {
        "format": RESULT_FORMAT,
        "graph": {"name": score.graph_name, "nodes": graph.n, "edges": graph.edge_count},
        "order": [access.label_to_json(label) for label in score.order],
        "d": score.d,
        "K": score.K,
        "histogram": list(score.histogram),
        "model_order": score.model_order,
        "terms": score.terms,
        **_table_keys(score),
    }
    if isinstance(score, SearchResult):
        content |= {
            "lower_bound": score.lower_bound._asdict() | _bound_keys(score.table_size_bound),
            "optimal": score.optimal._asdict(),
            "seconds": round(score.seconds, 4),
            "baselines": {
                name: {"d": other.d, "K": other.K, "terms": other.terms, **_table_keys(other)}
                for name, other in score.baselines.items()
            },
            "notes": list(score.notes),
        }
        if score.graph_was_learned:
            names = [access.label_to_json(label) for label in score.labels]
            content["learned_edges"] = [[names[u], names[v]] for u, v in graph.edges().tolist()]
    if comparison:
        content["evaluation"] = asdict(comparison)
    return content


def _table_keys(score: OrderScore) -> dict[str, float]:
    keys = {"log10_table_size": round(score.log10_table_size, 6)}
    # The logarithms are asked first, since the numbers themselves may have thousands of digits.
    if score.log10_table_size < _JSON_DIGITS + 1 and score.table_size < 10**_JSON_DIGITS:
        keys["table_size"] = score.table_size
    if score.log10_largest_table < _JSON_DIGITS + 1 and score.largest_table < 10**_JSON_DIGITS:
        keys["largest_table"] = score.largest_table
    return keys


def _bound_keys(bound: int | None) -> dict[str, float]:
    if bound is None:
        return {}
    return {"log10_table_size": round(math.log10(bound), 6)} | (
        {"table_size": bound} if bound < 10**_JSON_DIGITS else {}
    )


def write_order(score: OrderScore, path: PathLike, comparison: Comparison | None = None) -> None:
    """Save a result of `find_order` or `score_order`. The file is replaced whole, or not at all.

    The suffix of `path` chooses the format: `.json`, `.txt` or `.csv` (a label a line), `.elim` (the elimination order
    on one line), `.npz` or `.td`. Only `.json` keeps the bounds and the `comparison`.

    >>> import orderopt
    >>> orderopt.write_order(orderopt.score_order("grid:2", [4, 1, 2, 3]), "order.txt")
    >>> Path("order.txt").read_text().split()
    ['4', '1', '2', '3']
    """
    suffix = access.check_output(path, ORDER_SUFFIXES)
    with access.replacing(path, binary=suffix == ".npz") as file:
        if suffix == ".json":
            content = result_json(score, comparison)
            if tree_of(score).sizes.sum() <= _MAX_JSON_PARENTS:
                content["parents"] = [access.label_to_json(parents) for parents in score.parents.values()]
            file.write(json.dumps(content) + "\n")
        elif suffix == ".npz":
            np.savez_compressed(file, **_arrays(score))
        elif suffix == ".td":
            _write_decomposition(score, file)
        elif suffix == ".elim":
            csv.writer(file, delimiter=" ", lineterminator="\n").writerow(map(str, score.elimination_order))
        else:
            csv.writer(file, lineterminator="\n").writerows([access.as_cell(label)] for label in score.order)


def _arrays(score: OrderScore) -> dict[str, Any]:
    tree = tree_of(score)
    is_integer = all(isinstance(label, int | np.integer) and abs(int(label)) < 2**63 for label in score.labels)
    labels = np.array(score.labels if is_integer else [str(label) for label in score.labels])
    arrays = {
        "format": RESULT_FORMAT,
        "labels": labels,
        "order": labels[tree.order],
        "elimination_order": labels[tree.order[::-1]],
        "ranks": tree.ranks,
        "parent_starts": np.append(0, np.cumsum(tree.sizes)),
        "parent_indices": np.concatenate(tree.parents),
    }
    return arrays | ({"mask": score.mask()} if len(labels) <= MAX_MASK_NODES else {})


def _write_decomposition(score: OrderScore, file: IO[str]) -> None:
    """One bag a node. Vertices are numbered from 1 in sorted label order, and comments give other labels."""
    tree, n = tree_of(score), len(score.labels)
    if score.labels != tuple(range(1, n + 1)):
        file.writelines(f"c vertex {number} is {printable(label)}\n" for number, label in enumerate(score.labels, 1))
    file.write(f"s td {n} {score.d + 1} {n}\n")
    for bag, node in enumerate(tree.order.tolist(), 1):
        file.write(f"b {bag} {' '.join(map(str, (np.append(tree.parents[node], node) + 1).tolist()))}\n")
    # Other components hang from the first bag, which makes one tree.
    above = np.where(tree.up < 0, 0, tree.ranks[tree.up])[tree.order] + 1
    file.writelines(f"{parent} {bag}\n" for bag, parent in enumerate(above.tolist()[1:], 2))


def read_order(path: PathLike, graph: GraphLike) -> list[Hashable]:
    """The labels of `graph` in sampling order, from a file of `write_order`, a plain list, or any solver's `.td`.

    >>> import orderopt
    >>> _ = Path("order.csv").write_text("4,1,2,3")
    >>> orderopt.read_order("order.csv", "grid:2")
    [4, 1, 2, 3]
    """
    labels = sorted_labels(as_graph(graph))
    with access.reading(path) as file:
        suffix = access.suffix_of(file)
        if suffix == ".td":
            order = _read_decomposition(file, labels)
        elif suffix in (".npz", ".npy"):
            arrays = access.read_arrays(file)
            access.check_format(arrays["format"].tolist() if "format" in arrays else 1, RESULT_FORMAT)
            require("order" in arrays or len(arrays) == 1, "it holds no array named 'order'")
            order = arrays.get("order", next(iter(arrays.values()))).ravel().tolist()
        elif suffix == ".elim":
            order = _read_line(file, labels)[::-1]
        elif suffix == ".json":
            order = _read_result(file)["order"]
        else:
            order = _read_list(file, labels)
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
        graph.add_edges_from(map(access.label_from_json, edges))
        require(len(graph) == len(set(content["order"])), "'learned_edges' names a node that is not in the order")
        return graph


def _read_result(path: Path) -> dict[str, Any]:
    """A result, or a bare list as its order."""
    with access.open_text(path) as file, access.parsing("JSON"):
        content = json.load(file)
    content = content if isinstance(content, dict) else {"order": content}
    access.check_format(content.get("format", 1), RESULT_FORMAT)
    require(isinstance(content.get("order"), list), "it holds no list named 'order'")
    return content | {"order": [access.label_from_json(label) for label in content["order"]]}


def _read_line(path: Path, labels: Sequence[Hashable]) -> list[Hashable]:
    """Labels between spaces, in quotes where they hold one. Any other list will do too."""
    with access.open_text(path) as file, access.parsing("CSV"):
        cells: list[Hashable] = [cell for row in csv.reader(file, delimiter=" ") for cell in row if cell]
    return cells if {str(label) for label in labels}.issuperset(cells) else _read_list(path, labels)


def _read_list(path: Path, labels: Sequence[Hashable]) -> list[Hashable]:
    known = {str(label) for label in labels}
    with access.open_text(path) as file:
        lines = [line for line in map(str.strip, file) if line]
    # Labels may hold separators or start like comments, so whole lines are tried first.
    with access.parsing("CSV"):
        whole = [line if line in known else access.from_cell(",".join(next(csv.reader([line])))) for line in lines]
    whole = whole[1:] if len(whole) == len(known) + 1 and whole[0] not in known else whole
    if known.issuperset(whole):
        return list(whole)
    table = Table(path, ragged=True)
    cells = [cell if cell in known else cell.strip("[]'") for _, row in table.rows() for cell in row]
    extra = len(cells) - len(known)
    return list(cells[extra:] if extra > 0 and known.isdisjoint(cells[:extra]) else cells)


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
