"""The orders that a search is compared with: those of the paper."""

import math

import numpy as np

from orderopt.core.graph import Graph

ORDER_NAMES = ("sequential", "checkerboard", "diagonal", "cross", "closed-form")
DWAVE_CELL_SIZES = (8, 6, 7, 6, 4, 8, 8, 7, 8)
"""The working qubits in each unit cell of the paper's 3×3 Chimera patch, row by row."""
_CROSS_CELLS = (2, 5, 8, 4, 1, 7, 6, 3, 9)
"""The cells of the paper's cross order, numbered from 1."""
_LEAST_SHARE_IN_PATCH = 0.95
"""Of the edges, those within a cell or between adjacent ones. Not tuned: a learned graph has a few false edges."""
_LATTICE_DEGREE = 4


def lattice_edges(shape: tuple[int, ...], periodic: bool = False) -> np.ndarray:
    """Index pairs, with the sites numbered row by row."""
    sites = np.arange(math.prod(shape)).reshape(shape)
    edges = []
    for axis in range(len(shape)):
        pairs = np.stack([sites, np.roll(sites, -1, axis)], axis=-1)
        edges.append((pairs if periodic else np.delete(pairs, -1, axis)).reshape(-1, 2))
    pairs = np.concatenate(edges)
    return pairs[pairs[:, 0] != pairs[:, 1]]


def checkerboard(rows: int, columns: int) -> np.ndarray:
    return np.argsort(np.indices((rows, columns)).sum(axis=0).ravel() % 2, kind="stable")


def diagonal(side: int) -> np.ndarray:
    """The main diagonal, alternate sites first from the centre. Then each side's even diagonals, and its odd ones."""
    sites = np.arange(side * side).reshape(side, side)
    centre = (side - 1) // 2
    spread = sorted(range(centre % 2, side, 2), key=lambda place: (abs(place - centre), place))
    main = sites.diagonal()[[*spread, *range(1 - centre % 2, side, 2)]]
    offsets = [sign * offset for sign in (1, -1) for first in (2, 1) for offset in range(first, side, 2)]
    return np.concatenate([main, *(sites.diagonal(offset) for offset in offsets)])


def dwave_cells() -> np.ndarray:
    return np.repeat(np.arange(9), DWAVE_CELL_SIZES)


def cross() -> np.ndarray:
    return np.concatenate([np.flatnonzero(dwave_cells() == cell - 1) for cell in _CROSS_CELLS])


def lattice_shape(graph: Graph) -> tuple[int, int] | None:
    """(rows, columns) if the graph is a square lattice or torus numbered row by row."""
    if graph.degrees.max() > _LATTICE_DEGREE:
        return None
    # The node below the first has the number of columns as its index.
    for columns in graph.neighbours(0).tolist():
        if columns > 1 and graph.n % columns == 0:
            for periodic in False, True:
                lattice = Graph.from_edges(graph.n, lattice_edges((graph.n // columns, columns), periodic))
                if np.array_equal(lattice.indptr, graph.indptr) and np.array_equal(lattice.indices, graph.indices):
                    return graph.n // columns, columns
    return None


def is_dwave_patch(graph: Graph) -> bool:
    """Whether the graph fits the paper's patch, as any graph learned from its data does."""
    if graph.n != sum(DWAVE_CELL_SIZES) or graph.edge_count < 2 * graph.n:
        return False
    rows, columns = np.divmod(dwave_cells()[graph.edges()], 3)
    return bool((np.ptp(rows, axis=1) + np.ptp(columns, axis=1) <= 1).mean() > _LEAST_SHARE_IN_PATCH)


def baseline_orders(graph: Graph) -> dict[str, np.ndarray]:
    """Each order that applies to the graph, by name. D-Wave's closed forms need labels, and are not among them."""
    orders = {"sequential": np.arange(graph.n)}
    if shape := lattice_shape(graph):
        orders["checkerboard"] = checkerboard(*shape)
        if shape[0] == shape[1]:
            orders["diagonal"] = diagonal(shape[0])
    if is_dwave_patch(graph):
        orders["cross"] = cross()
    return orders
