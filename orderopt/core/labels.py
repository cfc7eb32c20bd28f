"""The way from a caller's labels to indices."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from orderopt.support.errors import InputError, require


def _label_key(label: Hashable) -> tuple:
    if isinstance(label, Real):
        return (0, label)
    if isinstance(label, tuple):
        return (2, tuple(map(_label_key, label)))
    if isinstance(label, frozenset):
        return (3, sorted(map(_label_key, label)))
    return (1, str(label))


def sorted_labels(labels: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Numbers by value, then text, then tuples: an order that no mix of types or hash seed upsets."""
    listed: list[Any] = list(labels)
    return tuple(sorted(listed) if set(map(type, listed)) == {int} else sorted(listed, key=_label_key))


def known_nodes(nodes: Iterable[Hashable], labels: Sequence[Hashable]) -> list[int | None]:
    """The index of each of `nodes`, or None.

    Text stands for the label that prints so, in any letter case unless case tells two labels apart.
    """
    index: dict[Hashable, int] = {str(label): position for position, label in enumerate(labels)}
    folded = {str(text).casefold(): position for text, position in index.items()}
    folded = folded if len(folded) == len(labels) else {}
    index.update((label, position) for position, label in enumerate(labels))
    return [index[node] if node in index else index.get(str(node), folded.get(str(node).casefold())) for node in nodes]


def index_nodes(nodes: Iterable[Hashable], labels: Sequence[Hashable], what: str) -> np.ndarray:
    """The indices of `known_nodes`, which must be distinct."""
    nodes = list(nodes)
    found: dict[int, None] = {}
    for node, position in zip(nodes, known_nodes(nodes, labels), strict=True):
        if position is None:
            raise InputError(f"{what} names the unknown node {node!r}")
        require(position not in found, f"{what} repeats node {node!r}")
        found[position] = None
    return np.fromiter(found, np.int64, len(found))


def index_order(order: Iterable[Hashable], labels: Sequence[Hashable]) -> np.ndarray:
    """The indices of a sampling order, which must hold every label once."""
    indices = index_nodes(order, labels, "the order")
    if len(indices) < len(labels):
        missing = np.setdiff1d(np.arange(len(labels)), indices)
        others = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise InputError(f"the order is missing node {labels[missing[0]]!r}{others}")
    return indices
