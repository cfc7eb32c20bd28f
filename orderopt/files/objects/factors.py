"""Models with factors: a graph in which each factor is a clique, and which carries the factors.

`graph.graph["factors"]` lists tables and clauses. `graph.graph["terms"]` lists the terms of three or more ±1 spins,
beside the couplings and fields. A graph has one or the other. `graph.graph["variables"]` records the nodes that they
were written for.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations
from types import UnionType
from typing import NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.support.errors import InputError, require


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


class _Variables(tuple):
    """A type of its own, since a caller's graph may use the key for something else."""


def factor_graph(
    factors: Iterable[tuple[Iterable[Hashable], ArrayLike]], values: Mapping[Hashable, Iterable[Hashable]] | None = None
) -> nx.Graph:
    """The graph of a model in which a state's weight is the product of an entry from each table.

    Args:
        factors: pairs (scope, table). A table holds weights of 0 or more, with an axis for each label of its scope.
        values: from a label to the names of its values, which are otherwise 0, 1, 2 and so on. A label that is in no
            scope is a variable too.

    >>> import orderopt
    >>> rain = (["rain"], [0.8, 0.2])
    >>> grass = (["rain", "grass"], [[0.7, 0.2, 0.1], [0.0, 0.3, 0.7]])
    >>> graph = orderopt.factor_graph([rain, grass], values={"grass": ["dry", "damp", "wet"]})
    >>> graph.nodes["grass"]
    {'cardinality': 3, 'values': ('dry', 'damp', 'wet')}
    """
    require(values is None or isinstance(values, Mapping), "`values` must be a dictionary from label to names")
    require(isinstance(factors, Iterable), "`factors` must be a list of pairs (scope, table)")
    pairs = factors.items() if isinstance(factors, Mapping) else factors
    names = {label: _value_names(label, each) for label, each in (values or {}).items()}
    checked = [_checked_factor(number, factor) for number, factor in enumerate(pairs, 1)]
    for number, (scope, table) in enumerate(checked, 1):
        for label, length in zip(scope, table.shape, strict=True):
            if label not in names:
                names[label] = tuple(range(length))
            if len(names[label]) != length:
                raise InputError(f"factor {number} gives {label!r} {length} values, but it has {len(names[label])}")
    return graph_of_factors(names, checked)


def graph_of_factors(values: Mapping[Hashable, tuple[Hashable, ...]], factors: Sequence[Factor | Clause]) -> nx.Graph:
    """From factors that have been checked. The nodes come in the sequence of `values`."""
    check_size(len(values))
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from((label, {"cardinality": len(names), "values": names}) for label, names in values.items())
    add_cliques(graph, (factor.scope for factor in factors))
    store_model(graph, "factors", factors)
    return graph


def store_model(graph: nx.Graph, key: str, items: Sequence[Factor | Clause | SpinTerm]) -> None:
    """Once the graph has all its nodes."""
    graph.graph[key], graph.graph["variables"] = list(items), _Variables(graph)


def set_spin_terms(graph: nx.Graph, terms: Sequence[SpinTerm]) -> None:
    """In place of any that it had. The edges of coupling 0 become just those that their cliques need."""
    graph.remove_edges_from([(u, v) for u, v, coupling in graph.edges(data="coupling") if coupling == 0])
    for term in terms:
        graph.add_edges_from([pair for pair in combinations(term.scope, 2) if not graph.has_edge(*pair)], coupling=0.0)
    graph.graph.pop("terms", None)
    graph.graph.pop("variables", None)
    if terms:
        store_model(graph, "terms", terms)


def more_pairs(pairs: int, scope_size: int) -> int:
    """The running count with the pairs of one more scope, so that huge cliques are refused before one is built."""
    pairs += scope_size * (scope_size - 1) // 2
    if pairs > MAX_EDGES:
        raise InputError(f"it joins at least {pairs:,} pairs of variables; the limit is {MAX_EDGES:,}")
    return pairs


def add_cliques(graph: nx.Graph, scopes: Iterable[Sequence[Hashable]]) -> None:
    # An upper bound, since counting a networkx graph's edges takes time.
    edges = graph.number_of_edges()
    for scope in scopes:
        pairs = len(scope) * (len(scope) - 1) // 2
        check_size(len(graph), pairs)
        graph.add_edges_from(combinations(scope, 2))
        edges += pairs
        if edges > 2 * MAX_EDGES:
            edges = graph.number_of_edges()
            check_size(len(graph), edges)


def has_tables(graph: nx.Graph) -> bool:
    """Whether it was built from tables or clauses, even from none, and even if they no longer fit it."""
    is_marked = isinstance(graph.graph.get("variables"), _Variables) and "factors" in graph.graph
    return is_marked or bool(_items(graph, "factors", Factor | Clause))


def factors_of(graph: nx.Graph) -> list[Factor | Clause]:
    """Empty for a plain graph or an energy of spins."""
    factors = _stored(graph, "factors", Factor | Clause)
    for factor in factors:
        shape = factor.table.shape if isinstance(factor, Factor) else (2,) * len(factor.scope)
        if shape != tuple(graph.nodes[label].get("cardinality", 2) for label in factor.scope):
            raise InputError(f"the factor over {factor.scope!r} no longer fits the cardinalities of its variables")
    return factors


def spin_terms_of(graph: nx.Graph) -> list[SpinTerm]:
    return _stored(graph, "terms", SpinTerm)


def _items(graph: nx.Graph, key: str, kind: type | UnionType) -> list:
    stored = graph.graph.get(key)  # a caller's graph may use the key for something else
    return [item for item in stored if isinstance(item, kind)] if isinstance(stored, list) else []


def _stored(graph: nx.Graph, key: str, kind: type | UnionType) -> list:
    """networkx copies them as they are, also when it renames, removes or joins. That must not pass for the model."""
    items = _items(graph, key, kind)
    advice = "to rename, add or remove variables, build the model again"
    for item in items:
        has_nodes = all(label in graph for label in item.scope)
        if not (has_nodes and all(graph.has_edge(u, v) for u, v in combinations(item.scope, 2))):
            raise InputError(f"the graph has lost a node or an edge of its factor over {item.scope!r}; {advice}")
    # Labels that were swapped may leave every clique in place, but they change the sequence of the nodes.
    variables = graph.graph.get("variables")
    if items and isinstance(variables, _Variables) and variables != tuple(graph):
        raise InputError(f"the graph's nodes are no longer those that its {key} were written for; {advice}")
    return items


def _is_ordered(names: object) -> bool:
    """A set would pair its names with a table's axes or entries by chance."""
    return isinstance(names, Iterable) and not (isinstance(names, set | frozenset) and len(names) > 1)


def _value_names(label: Hashable, values: Iterable[Hashable]) -> tuple[Hashable, ...]:
    require(_is_ordered(values), f"the values of {label!r} must be a list of names, not {values!r}")
    names = tuple(values.tolist() if isinstance(values, np.ndarray) else values)
    require(names, f"{label!r} has no values")
    require(all(isinstance(name, Hashable) for name in names), f"the values of {label!r} must be names or numbers")
    require(len(set(names)) == len(names), f"{label!r} has a value twice")
    return names


def _checked_factor(number: int, factor: tuple[Iterable[Hashable], ArrayLike]) -> Factor:
    try:
        labels, weights = factor
        require(not np.iscomplexobj(weights), "its table is complex")
        require(_is_ordered(labels), f"its scope is {labels!r}")
        scope = tuple(labels.tolist() if isinstance(labels, np.ndarray) else labels)
        table, distinct = np.array(weights, float), set(scope)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"factor {number} must be a list of labels and a table of numbers: {error}") from error
    what = f"factor {number}, over {scope!r},"
    require(len(distinct) == len(scope), f"{what} has a variable twice")
    require(table.ndim == len(scope), f"{what} needs an axis for each variable, but its shape is {table.shape}")
    require(table.size, f"{what} has an empty table")
    require(np.isfinite(table).all() and table.min() >= 0, f"{what} has a weight that is negative, infinite or NaN")
    return Factor(scope, table)
