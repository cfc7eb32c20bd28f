"""How many values each variable has, their names, and observed values."""

from collections.abc import Hashable, Mapping, Sequence

import networkx as nx
import numpy as np

from orderopt.graphs.indexed import index_nodes
from orderopt.support.arguments import whole_number
from orderopt.support.errors import InputError, require

SPIN_VALUES = (-1, 1)
"""Of a node that states neither its cardinality nor its values."""
MAX_CARDINALITY = 2**62
"""So that it fits in an array of integers."""
_SHOWN_VALUES = 12
"""What fits on a line of a message."""


def cardinalities_of(graph: nx.Graph, labels: Sequence[Hashable]) -> np.ndarray:
    attributes = dict(graph.nodes(data=True))
    return np.fromiter((_cardinality(label, attributes[label]) for label in labels), np.int64, len(labels))


def values_of(graph: nx.Graph, label: Hashable) -> Sequence[Hashable]:
    node = graph.nodes[label]
    if _names(node) is not None:
        return tuple(node["values"])
    return range(_cardinality(label, node)) if "cardinality" in node else SPIN_VALUES


def index_evidence(graph: nx.Graph, labels: Sequence[Hashable], given: Mapping[Hashable, Hashable]) -> dict[int, int]:
    """From the index of each observed variable to the place of its value among `values_of`."""
    require(isinstance(given, Mapping), f"the given values must be a dictionary from label to value, not {given!r}")
    nodes = index_nodes(given, labels, "the list of given values").tolist()
    return {
        node: _place_of(value, values_of(graph, labels[node]), labels[node])
        for node, value in zip(nodes, given.values(), strict=True)
    }


def _names(node: Mapping[str, object]) -> Sequence[Hashable] | None:
    """A caller's graph may use the key for something else."""
    names = node.get("values")
    return names if isinstance(names, list | tuple | range) else None


def _cardinality(label: Hashable, node: Mapping[str, object]) -> int:
    names = _names(node)
    if "cardinality" not in node:
        return len(names) if names else 2
    count = whole_number(node["cardinality"], f"the cardinality of {label!r}")
    require(0 < count <= MAX_CARDINALITY, f"the cardinality of {label!r} must be from 1 to 2^62, not {count}")
    if names is not None and len(names) != count:
        raise InputError(f"{label!r} has the cardinality {count}, but {len(names)} values")
    return count


def _place_of(value: Hashable, values: Sequence[Hashable], label: Hashable) -> int:
    """Text stands for the value that prints so, in any letter case unless case tells two values apart."""
    if value in values:
        return values.index(value)
    text = str(value).strip()
    if values == SPIN_VALUES and text in ("0", "False", "+1"):
        return int(text == "+1")
    if isinstance(values, range):
        matches = [values.index(int(text))] if text.isdecimal() and int(text) in values else []
    else:
        matches = [place for place, name in enumerate(values) if str(name) == text]
        matches = matches or [place for place, name in enumerate(values) if str(name).casefold() == text.casefold()]
    if len(matches) != 1:
        shown = ", ".join(map(str, values[:_SHOWN_VALUES])) + (", …" if len(values) > _SHOWN_VALUES else "")
        raise InputError(f"{label!r} has no value {value!r}; its values are {shown}")
    return matches[0]
