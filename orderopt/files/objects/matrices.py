"""Dense and sparse matrices as graphs, with the fields on the diagonal."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.core.labels import index_nodes
from orderopt.files.objects.packed import graph_of_pairs
from orderopt.files.objects.terms import add_notes, in_doubt
from orderopt.support.errors import require

Matrix: TypeAlias = np.ndarray | sparse.sparray | sparse.spmatrix

_ROUNDING = 1e-4
"""Mirrored entries that differ by this share of their size were only printed with few digits. Not tuned."""
_QUBO_OR_COUPLINGS = (
    "a triangular matrix with a diagonal may be a QUBO; say --graph-format qubo-matrix for the energy x'Qx over 0/1, "
    "or matrix for couplings and fields (in Python, format= of read_graph)"
)
_BLOCK_ENTRIES = 2**20
"""A dense matrix is converted 8 MB of floats at a time. Not tuned."""


def check_shape(shape: Sequence[int]) -> None:
    require(len(shape) == 2 and shape[0] == shape[1], f"the matrix has shape {tuple(shape)}, and is not square")
    check_size(shape[0])


def check_entries(entries: int) -> None:
    """`entries` are those on one side of the diagonal, or a lower bound on them."""
    require(entries <= MAX_EDGES, f"the graph has at least {entries:,} edges; the limit is {MAX_EDGES:,}")


def stack_rows(blocks: Iterable[np.ndarray]) -> sparse.csr_array:
    """A matrix from dense blocks of its rows. Too many edges are refused as soon as they are seen."""
    parts, done, above, below = [], 0, 0, 0
    for block in blocks:
        present = block != 0
        above += int(np.count_nonzero(np.triu(present, done + 1)))
        below += int(np.count_nonzero(np.tril(present, done - 1)))
        check_entries(max(above, below))
        parts.append(_compressed(block))
        done += len(block)
    return sparse.vstack(parts, format="csr")


def _compressed(block: np.ndarray) -> sparse.csr_array:
    """Several times quicker than SciPy's conversion, which goes through pairs of coordinates."""
    present = block != 0
    starts = np.append(0, np.cumsum(np.count_nonzero(present, axis=1))).astype(np.int32)
    columns = np.broadcast_to(np.arange(block.shape[1], dtype=np.int32), block.shape)[present]
    return sparse.csr_array((block[present], columns, starts), shape=block.shape)


def entries_of(matrix: Matrix) -> sparse.csr_array:
    """All that are not 0, however small."""
    check_shape(matrix.shape)
    require(matrix.shape[0], "the graph has no nodes")
    require(matrix.dtype.kind in "biuf", f"the matrix holds {matrix.dtype} values, not real numbers")
    if sparse.issparse(matrix):
        entries = sparse.csr_array(matrix)
        check_entries((np.count_nonzero(entries.data) - entries.shape[0]) // 2)
        entries = entries.astype(float)
    else:
        step = 1 + _BLOCK_ENTRIES // len(matrix)
        entries = stack_rows(np.asarray(matrix[at : at + step], float) for at in range(0, len(matrix), step))
    require(np.isfinite(entries.data).all(), "the matrix holds a NaN or an infinite value")
    entries.eliminate_zeros()
    return entries


def _couplings(entries: sparse.csr_array) -> tuple[sparse.coo_array, str | None]:
    """A coupling for each pair that has an entry on either side, and how the sides were joined if they differ."""
    if not (entries != entries.T).nnz:
        return sparse.triu(entries, 1), None
    upper, lower = sparse.triu(entries, 1), sparse.tril(entries, -1)
    check_size(edges=max(upper.nnz, lower.nnz))
    if not (upper.nnz and lower.nnz):
        return upper if upper.nnz else lower, None
    # The real part of a pair is its entry above the diagonal, and the imaginary part is the mirror of that.
    pairs = (upper + 1j * lower.T).tocoo()
    above, below = pairs.data.real, pairs.data.imag
    has_both, gap = (above != 0) & (below != 0), np.abs(above - below).max()
    if not has_both.any():
        joined = above + below
        note = "the matrix is not symmetric: each pair has one entry, which is its coupling, and direction is ignored"
    elif (np.abs(above - below) <= _ROUNDING * np.abs(above)).all():
        joined, note = above, None
    else:
        joined = (above + below) / 2
        note = f"the matrix is not symmetric: mirrored entries, which differ by up to {gap:.3g}, were averaged"
    return sparse.coo_array((joined, (pairs.row, pairs.col)), shape=pairs.shape), note


def is_symmetric_or_triangular(matrix: np.ndarray) -> bool:
    return _couplings(entries_of(matrix))[1] is None


def from_matrix(matrix: Matrix, labels: Sequence[Hashable] | None = None) -> nx.Graph:
    """Without `labels`, the nodes count from 1."""
    entries = entries_of(matrix)
    pairs, note = _couplings(entries)
    check_size(edges=pairs.nnz)
    names = range(1, matrix.shape[0] + 1) if labels is None else labels
    if labels is not None:
        index_nodes(names, names, "the matrix")
    graph = graph_of_pairs(names, np.column_stack([pairs.row, pairs.col]), pairs.data, entries.diagonal())
    return add_notes(graph, note) if note else graph


def from_undeclared_matrix(matrix: Matrix, labels: Sequence[Hashable] | None = None) -> nx.Graph:
    """From a file whose format the user did not name. One that is laid out as a QUBO's Q usually is, is no model."""
    entries = entries_of(matrix)
    is_like_qubo = entries.diagonal().any() and bool(sparse.triu(entries, 1).nnz) != bool(sparse.tril(entries, -1).nnz)
    return in_doubt(from_matrix(entries, labels), _QUBO_OR_COUPLINGS if is_like_qubo else None)
