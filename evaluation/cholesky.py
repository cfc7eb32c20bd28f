"""The fill and the flops of sparse Cholesky factors of meshes, beside AMD's and METIS's. It needs cvxopt."""

import time
from collections.abc import Sequence

import numpy as np
import pymetis
from scipy import sparse
from scipy.spatial import Delaunay

from evaluation.harness import Experiment, Row
from orderopt import find_order
from orderopt.core.graph import Graph
from orderopt.core.ordering.baselines import lattice_edges
from orderopt.core.ordering.elimination import eliminate
from orderopt.support.compiling import clock

MESHES = (
    *("triangles:2000", "triangles:20000", "triangles:200000", "triangles:500000", "graded:60000"),
    *("tetrahedra:5000", "tetrahedra:50000", "lattice:70x70", "lattice:400x400", "lattice:30x30x30"),
    *("lattice:12x3000", "cells:250x250", "cells:20x20x20"),
)


def mesh(name: str, seed: int = 0) -> Graph:
    """A Delaunay mesh of so many random points, or a lattice of that shape. `cells` joins all corners of each cell."""
    kind, size = name.split(":")
    shape = tuple(map(int, size.split("x")))
    if kind == "lattice":
        return Graph.from_edges(int(np.prod(shape)), lattice_edges(shape))
    if kind == "cells":
        matrix = sparse.eye_array(1)
        for side in shape:
            matrix = sparse.kron(matrix, sparse.diags_array([1.0] * 3, offsets=[-1, 0, 1], shape=(side, side)), "csr")
        return Graph.from_matrix(matrix)
    points = np.random.default_rng(seed).normal(size=(shape[0], 2)) ** 3
    if kind != "graded":
        points = np.random.default_rng(seed).random((shape[0], 3 if kind == "tetrahedra" else 2))
    cells = Delaunay(points).simplices
    return Graph.from_edges(len(points), cells[:, np.column_stack(np.triu_indices(cells.shape[1], 1))])


def factor_costs(graph: Graph, elimination_order: Sequence[int] | np.ndarray) -> np.ndarray:
    """The entries of the factor, and the sum of its columns' squared lengths, as CHOLMOD counts flops."""
    columns = eliminate(graph, np.asarray(elimination_order)[::-1]).sizes + 1.0
    return np.array([columns.sum(), columns @ columns])


def peers(graph: Graph) -> tuple[np.ndarray, np.ndarray, float]:
    """The `factor_costs` of AMD and of METIS, both with their defaults, and METIS's seconds."""
    from cvxopt import amd, spmatrix

    columns, rows = graph.edges().T.tolist()
    by_amd = np.ravel(amd.order(spmatrix(1.0, rows, columns, (graph.n, graph.n))))
    started = time.perf_counter()
    by_metis, _ = pymetis.nested_dissection(pymetis.CSRAdjacency(graph.indptr, graph.indices))
    seconds = time.perf_counter() - started
    return factor_costs(graph, by_amd), factor_costs(graph, np.asarray(by_metis)), seconds


def ratios(name: str, long_limit: float) -> Row:
    graph = mesh(name)
    amd, metis, metis_seconds = peers(graph)
    row: Row = {"nodes": graph.n, "metis_seconds": metis_seconds}
    for place, (cost, limit) in enumerate([("fill", max(1, 2 * metis_seconds)), ("flops", long_limit)]):
        started = clock()
        found = find_order(graph.matrix, objective="terms", model_order=2 + place, time_limit=limit)
        row |= {f"{cost}_limit": limit, f"{cost}_seconds": clock() - started}
        ours = factor_costs(graph, np.argsort(-found.ranks))[place]
        row |= {f"{cost}_over_amd": ours / amd[place], f"{cost}_over_metis": ours / metis[place]}
    return {"rows": [row]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    names, long_limit = (MESHES[:1], 0.1) if experiment.quick else (MESHES, 10)
    rows = experiment.run(ratios, [{"name": name, "long_limit": long_limit} for name in names], workers=1)
    experiment.write("cholesky", rows, digits=3)


if __name__ == "__main__":
    main()
