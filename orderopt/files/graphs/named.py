"""The graphs that have names, such as `dwave` and `grid:5`."""

import math
import re
from collections.abc import Hashable
from importlib import resources
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.core.ordering.baselines import lattice_edges
from orderopt.files.objects.terms import add_notes
from orderopt.support.errors import InputError, require
from orderopt.support.settings import GRAPH_NAMES


class _Hardware(NamedTuple):
    """A family of D-Wave graphs, roughly: enough to refuse a huge one before building it."""

    nodes_per_cell: int
    """A graph of size M has about M² cells."""
    edges_per_node: int
    """Half of the greatest degree, which is 6, 15 and 20, rounded down."""
    sizes: tuple[str, ...]
    """The attributes of such a graph that fix its shape."""


_DIMENSIONS = {"grid": 2, "torus": 2, "cubic": 3}
_HARDWARE = {
    "chimera": _Hardware(8, 3, ("rows", "columns", "tile")),
    "pegasus": _Hardware(24, 7, ("rows",)),
    "zephyr": _Hardware(32, 10, ("rows", "tile")),
}


def is_graph_name(text: str) -> bool:
    kind = text.lower().partition(":")[0].strip()
    return text.lower() == "dwave" or kind in _DIMENSIONS or kind in _HARDWARE


def named_graph(name: str) -> nx.Graph:
    text = name.lower().replace(" ", "").replace("×", "x")
    match = re.fullmatch(r"([a-z]+):([0-9]{1,12})(?:x([0-9]{1,12}))?", text)
    if text == "dwave":
        graph = _dwave()
    elif match and is_graph_name(text) and (match[3] is None or match[1] == "grid"):
        graph = _sized(match[1], [int(size) for size in match.groups()[1:] if size])
    else:
        raise InputError(f"unknown graph name {name!r}; the names are {GRAPH_NAMES}")
    graph.name = text
    return graph


def _sized(kind: str, sizes: list[int]) -> nx.Graph:
    least = 2 if kind == "pegasus" else 1
    require(min(sizes) >= least, f"the size of a {kind} graph must be at least {least}")
    if kind in _HARDWARE:
        nodes = _HARDWARE[kind].nodes_per_cell * sizes[0] ** 2
        check_size(nodes, nodes * _HARDWARE[kind].edges_per_node)
        import dwave.graphs

        return getattr(dwave.graphs, f"{kind}_graph")(sizes[0])
    shape = tuple(sizes if len(sizes) > 1 else sizes * _DIMENSIONS[kind])
    check_size(math.prod(shape))
    graph = nx.empty_graph(range(1, math.prod(shape) + 1))
    graph.add_edges_from((lattice_edges(shape, periodic=kind == "torus") + 1).tolist())
    if kind == "torus" and sizes == [2]:
        add_notes(graph, "each bond of torus:2 is repeated round the torus, and the repeats were merged")
    return graph


def _dwave() -> nx.Graph:
    graph: nx.Graph = nx.Graph()
    with resources.files("orderopt.files.graphs").joinpath("dwave.csv").open(encoding="utf-8") as file:
        for u, v, value in np.loadtxt(file, delimiter=",").tolist():
            if u == v:
                graph.add_node(int(u), field=value)
            else:
                graph.add_edge(int(u), int(v), coupling=value)
    return graph


def closed_form_order(graph: nx.Graph) -> list[Hashable] | None:
    """D-Wave's own, from the attributes that dwave-graphs leaves on a graph, which survive the removal of qubits."""
    about = graph.graph
    family = _HARDWARE.get(str(about.get("family")))
    if not (family and all(name in about for name in family.sizes)):
        return None
    import dwave.graphs

    closed_form = getattr(dwave.graphs, f"{about['family']}_elimination_order")
    qubits = closed_form(*(about[name] for name in family.sizes), coordinates=about.get("labels") == "coordinate")
    # dwave-graphs repeats qubits in some orders, such as that of Zephyr with a wide tile.
    order = [qubit for qubit in reversed(dict.fromkeys(qubits)) if qubit in graph]
    return order if len(order) == len(graph) else None
