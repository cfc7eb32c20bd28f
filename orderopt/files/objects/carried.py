"""What networkx cannot show of a model, and how that travels with a graph.

networkx copies attributes blindly when it renames, cuts and joins graphs, and where two graphs have the same key it
keeps the later one. So each node of a model gets a mark, under a key that no other node or model has. The marks then
tell which models a graph holds, what their variables are called now, and whether any has been lost or doubled.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self, TypeVar

import networkx as nx
import numpy as np

from orderopt.files.objects.packed import PackedGraph
from orderopt.support.errors import InputError

SHOWN_KEY = "shown_terms_"
"""Starts a graph's key for the count of the couplings and fields that one file gave it."""
_BUILD_AGAIN = "build the model again, as a whole"


class IncompleteModelError(InputError):
    """The graph has a structure to search, but part of its model is missing."""


class Factor(NamedTuple):
    scope: tuple[Hashable, ...]
    table: np.ndarray
    """Finite weights of 0 or more, with an axis for each label of the scope."""


class Clause(NamedTuple):
    """A factor over two-valued variables that is 1 but for one entry of 0. A long clause has no room for a table."""

    scope: tuple[Hashable, ...]
    forbidden: tuple[int, ...]
    """For each label of the scope, the place of its value in that entry."""


class SpinTerm(NamedTuple):
    """Adds −`coupling` times the product of its spins to the energy."""

    scope: tuple[Hashable, ...]
    coupling: float


@dataclass(frozen=True, eq=False, repr=False)
class Carried:
    factors: Sequence[Factor | Clause] | None = None
    """None for a model of spins."""
    terms: Sequence[SpinTerm] = ()
    """Those of three or more spins."""
    constant: float = 0.0
    energy: str | None = None
    """For a model that was given as an energy: its sign and its values, in words."""
    is_bayesian: bool = False
    """Whether each factor is the probabilities of its last variable, given that one's parents."""

    def __deepcopy__(self, memo: dict) -> Self:
        """networkx copies each node's attributes by themselves, which would make a model for each."""
        return self


class _Mark(NamedTuple):
    carried: Carried
    variables: int
    """How many nodes have a mark of this model."""
    label: Hashable
    values: Sequence[Hashable] | None


def carry(graph: nx.Graph, carried: Carried) -> None:
    """In place of what the graph carried before, once it has all its nodes. A term's pairs become edges."""
    token, count = uuid.uuid4().hex[:12], len(graph)
    for number, (label, about) in enumerate(graph.nodes(data=True)):
        for key in [key for key, value in about.items() if isinstance(value, _Mark)]:
            del about[key]
        values = about["values"] if isinstance(about.get("values"), tuple) else None
        about[f"_model_{token}_{number}"] = _Mark(carried, count, label, values)
    for term in carried.terms:
        for u, v in combinations(term.scope, 2):
            graph.add_edge(u, v, coupling=graph.get_edge_data(u, v, {}).get("coupling", 0.0))
    if carried.energy or carried.constant:
        graph.graph["energy_offset"] = carried.constant


def count_shown_terms(graph: nx.Graph) -> None:
    """So that it shows if the couplings or fields of another file overwrite these. GraphML can still hold the graph."""
    if next((coupling for *_, coupling in graph.edges(data="coupling")), 0) is not None:
        graph.graph[SHOWN_KEY + uuid.uuid4().hex[:12]] = _shown_terms(graph)


def _shown_terms(graph: nx.Graph) -> int:
    edges = sum(len(neighbours) for _, neighbours in graph.adjacency()) // 2  # far quicker than networkx's count
    return edges + sum(1 for _, field in graph.nodes(data="field") if field)


def parts_of(graph: nx.Graph) -> list[Carried]:
    """The models that the graph was made from, as they were, even if they no longer fit it."""
    if isinstance(graph, PackedGraph):
        return []
    marks = (mark for _, about in graph.nodes(data=True) for mark in about.values() if isinstance(mark, _Mark))
    return list(dict.fromkeys(mark.carried for mark in marks))


def has_tables(graph: nx.Graph) -> bool:
    """Whether it was built from tables or clauses, even from none."""
    return any(part.factors is not None for part in parts_of(graph))


def is_bayesian(graph: nx.Graph) -> bool:
    """Whether it is one whole Bayesian network."""
    parts = parts_of(graph)
    return len(parts) == 1 and parts[0].is_bayesian and len(parts[0].factors or ()) == len(graph)


def carried_by(graph: nx.Graph) -> Carried:
    """The product of the graph's models, over its present labels. A graph that has lost some of them is refused."""
    shown = [count for key, count in graph.graph.items() if str(key).startswith(SHOWN_KEY)]
    if len(shown) > 1 and _shown_terms(graph) < sum(shown):
        raise IncompleteModelError(
            "the graph was joined from several files, and has fewer couplings and fields than they had: "
            f"networkx keeps only the last of those that they share; {_BUILD_AGAIN}"
        )
    parts = _present_labels(graph)
    factors = [_renamed(factor, names, graph) for part, names in parts.items() for factor in part.factors or ()]
    terms = [_renamed(term, names, graph) for part, names in parts.items() for term in part.terms]
    # Joining leaves the offset of the last part. Any other number is the caller's own.
    constants, offset = [part.constant for part in parts], graph.graph.get("energy_offset")
    return Carried(
        factors if any(part.factors is not None for part in parts) else None,
        terms,
        math.fsum(constants) if offset is None or offset in constants else float(offset),
        next((part.energy for part in parts), None),
    )


def _present_labels(graph: nx.Graph) -> dict[Carried, dict[Hashable, Hashable]]:
    """For each model, from the labels that it was built with to those that its variables have now."""
    parts: dict[Carried, dict[Hashable, Hashable]] = defaultdict(dict)
    last_marks = {}
    for node, about in graph.nodes(data=True):
        marks = [mark for mark in about.values() if isinstance(mark, _Mark)]
        for mark in marks:
            if mark.label in parts[mark.carried]:
                raise IncompleteModelError(f"the graph was joined with a renamed copy of itself; {_BUILD_AGAIN}")
            if mark.values != marks[0].values:
                fault = f"give {node!r} different values, {marks[0].values!r:.60} and {mark.values!r:.60}"
                raise IncompleteModelError(f"the models that were joined {fault}; {_BUILD_AGAIN}")
            parts[mark.carried][mark.label], last_marks[mark.carried] = node, mark
        if sum(bool(mark.carried.energy) for mark in marks) > 1:
            fault = f"share the variable {node!r}, and networkx keeps the terms of only one"
            raise IncompleteModelError(f"the energies that were joined {fault}; {_BUILD_AGAIN}")
    for part, mark in last_marks.items():
        # Of a model of pairs of spins, the graph shows all. A QUBO's fields have a share of each of its couplers.
        if len(parts[part]) < mark.variables and (part.terms or mark.values):
            raise IncompleteModelError(f"the graph has lost some of its model's variables; {_BUILD_AGAIN}")
    return parts


_Item = TypeVar("_Item", bound=Factor | Clause | SpinTerm)


def _renamed(item: _Item, names: dict[Hashable, Hashable], graph: nx.Graph) -> _Item:
    scope = tuple(names[label] for label in item.scope)
    if not all(graph.has_edge(u, v) for u, v in combinations(scope, 2)):
        raise IncompleteModelError(f"the graph has lost an edge of its factor over {scope!r}; {_BUILD_AGAIN}")
    return item._replace(scope=scope)  # type: ignore[return-value]
