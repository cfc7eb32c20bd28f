"""Models with factors: a graph in which each factor is a clique, and which carries the factors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import combinations

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.files.objects.carried import Carried, Clause, Factor, carry
from orderopt.support.errors import InputError, require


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
    >>> graph.nodes["grass"]["cardinality"], graph.nodes["grass"]["values"]
    (3, ('dry', 'damp', 'wet'))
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


def graph_of_factors(
    values: Mapping[Hashable, tuple[Hashable, ...]],
    factors: Sequence[Factor | Clause],
    constant: float = 0.0,
    *,
    is_bayesian: bool = False,
) -> nx.Graph:
    """From factors that have been checked. The nodes come in the sequence of `values`."""
    require(values, "the graph has no nodes")  # They carry the factors.
    check_size(len(values))
    check_pairs(map(len, {factor.scope for factor in factors}))
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from((label, {"cardinality": len(names), "values": names}) for label, names in values.items())
    add_cliques(graph, (factor.scope for factor in factors))
    carry(graph, Carried(list(factors), constant=constant, is_bayesian=is_bayesian))
    return graph


def check_pairs(scope_sizes: Iterable[int]) -> None:
    reduce(more_pairs, scope_sizes, 0)


def more_pairs(pairs: int, scope_size: int) -> int:
    """The running count with the pairs of one more scope, so that huge cliques are refused before one is built."""
    pairs += scope_size * (scope_size - 1) // 2
    if pairs > MAX_EDGES:
        raise InputError(f"it joins at least {pairs:,} pairs of variables; the limit is {MAX_EDGES:,}")
    return pairs


def add_cliques(graph: nx.Graph, scopes: Iterable[Sequence[Hashable]]) -> None:
    """Of scopes whose pairs have been counted."""
    graph.add_edges_from(pair for scope in scopes for pair in combinations(scope, 2))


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
