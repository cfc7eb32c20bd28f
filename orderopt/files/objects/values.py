"""How many values each variable has, their names, and observed values."""

from collections.abc import Hashable, Mapping, Sequence

import networkx as nx
import numpy as np

from orderopt.core.graph import index_nodes
from orderopt.core.variables import place_of
from orderopt.support.arguments import whole_number
from orderopt.support.errors import InputError, require

SPIN_VALUES = (-1, 1)
"""Of a node that states neither its cardinality nor its values."""
MAX_CARDINALITY = 2**62
"""So that it fits in an array of integers."""


def cardinalities_of(graph: nx.Graph, labels: Sequence[Hashable]) -> np.ndarray:
    attributes = dict(graph.nodes(data=True))
    return np.fromiter((_cardinality(label, attributes[label]) for label in labels), np.int64, len(labels))


def values_of(graph: nx.Graph, label: Hashable) -> Sequence[Hashable]:
    node = graph.nodes[label]
    count = _cardinality(label, node)
    if (names := _names(node)) is not None:
        return names if isinstance(names, range) else tuple(names)
    return range(count) if "cardinality" in node else SPIN_VALUES


def names_its_spins(graph: nx.Graph) -> bool:
    """Whether some node has names of its own for −1 and +1."""
    return any(tuple(_names(node) or SPIN_VALUES) != SPIN_VALUES for _, node in graph.nodes(data=True))


def index_evidence(graph: nx.Graph, labels: Sequence[Hashable], given: Mapping[Hashable, Hashable]) -> dict[int, int]:
    """From the index of each observed variable to the place of its value among `values_of`."""
    require(isinstance(given, Mapping), f"the given values must be a dictionary from label to value, not {given!r}")
    nodes = index_nodes(given, labels, "the list of given values").tolist()
    return {
        node: place_of(value, values_of(graph, labels[node]), labels[node])
        for node, value in zip(nodes, given.values(), strict=True)
    }


def _names(node: Mapping[str, object]) -> Sequence[Hashable] | None:
    """A caller's graph may use the key for something else."""
    names = node.get("values")
    names = names.tolist() if isinstance(names, np.ndarray) else names
    return names if isinstance(names, list | tuple | range) and names else None


def _cardinality(label: Hashable, node: Mapping[str, object]) -> int:
    names = _names(node)
    if "cardinality" not in node:
        return len(names) if names else 2
    count = whole_number(node["cardinality"], f"the cardinality of {label!r}")
    require(0 < count <= MAX_CARDINALITY, f"the cardinality of {label!r} must be from 1 to 2^62, not {count}")
    if names is not None and len(names) != count:
        raise InputError(f"{label!r} has the cardinality {count}, but {len(names)} values")
    return count
