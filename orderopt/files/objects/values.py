"""The values of a networkx graph's variables: their names, or only how many there are."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import networkx as nx
import numpy as np

from orderopt.core.variables import SPIN_VALUES
from orderopt.files.objects.packed import PackedGraph
from orderopt.support.arguments import whole_number
from orderopt.support.errors import InputError, require

_MAX_CARDINALITY = 2**62
"""So that it fits in an array of integers."""


def values_of(graph: nx.Graph, labels: Iterable[Hashable]) -> list[Sequence[Hashable]]:
    """A node that states only its cardinality has a range, and one that states nothing is a spin."""
    if isinstance(graph, PackedGraph):
        return [SPIN_VALUES["spin"] for _ in labels]
    attributes = dict(graph.nodes(data=True))
    return [_values(label, attributes[label]) for label in labels]


def _values(label: Hashable, node: Mapping[str, object]) -> Sequence[Hashable]:
    names = _names(node["values"]) if "values" in node else ()
    if "cardinality" not in node:
        return names or SPIN_VALUES["spin"]
    count = whole_number(node["cardinality"], f"the cardinality of {label!r}")
    require(0 < count <= _MAX_CARDINALITY, f"the cardinality of {label!r} must be from 1 to 2^62, not {count}")
    if names and len(names) != count:
        raise InputError(f"{label!r} has the cardinality {count}, but {len(names)} values")
    return names or range(count)


def _names(stated: object) -> Sequence[Hashable]:
    """Empty if a caller's graph uses the key for something else."""
    stated = stated.tolist() if isinstance(stated, np.ndarray) else stated
    if isinstance(stated, list | tuple):
        return tuple(stated)
    return stated if isinstance(stated, range) else ()
