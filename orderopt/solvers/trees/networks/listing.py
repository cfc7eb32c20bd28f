"""The ways to write a contraction tree down."""

from collections.abc import Sequence

import numpy as np

from orderopt.solvers.trees.networks.network import Pair


def depth_first(children: Sequence[Sequence[int]]) -> list[Pair]:
    """The pairs of the tree in which node n + k has `children[k]`, in any sequence but with the root last.

    Each subtree is finished before the next is begun, so few intermediates are alive at once.
    """
    n = len(children) + 1
    top_down, waiting = [], [2 * n - 2]
    while waiting:
        if (node := waiting.pop()) >= n:
            top_down.append(node)
            waiting += children[node - n]
    renumbered = list(range(2 * n - 1))
    pairs = []
    for number, node in enumerate(reversed(top_down), n):
        left, right = children[node - n]
        pairs.append((renumbered[left], renumbered[right]))
        renumbered[node] = number
    return pairs


def by_position(pairs: Sequence[Pair]) -> list[Pair]:
    """As positions in a list from which each pair is taken out, and to which its result is appended."""
    # The higher node of a pair goes first, so that it does not count its partner as gone.
    nodes = np.sort(np.array(pairs, np.int64).reshape(-1, 2))[:, ::-1].ravel()
    positions = nodes - _lower_and_earlier(nodes)
    return list(zip(positions[1::2].tolist(), positions[::2].tolist(), strict=True))


def _lower_and_earlier(permutation: np.ndarray) -> np.ndarray:
    """For each entry, how many before it are lower. It is a radix sort from the top bit, in n log n time."""
    values = permutation
    counts = np.zeros_like(values)
    for bit in reversed(range(len(values).bit_length())):
        # Values that agree above this bit are together, in their first sequence, and start at their least.
        start = values >> (bit + 1) << (bit + 1)
        is_high = values >> bit & 1
        lows_before = np.cumsum(1 - is_high) - (1 - is_high) - start // 2
        places = np.where(is_high, np.arange(len(values)) - lows_before + (1 << bit), start + lows_before)
        moved = np.empty_like(places)
        moved[places] = np.arange(len(values))
        values, counts = values[moved], (counts + is_high * lows_before)[moved]
    return counts[permutation]
