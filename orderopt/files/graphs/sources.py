"""Whatever a caller passes as a graph, as a networkx graph.

pandas, dimod and pgmpy are slow to import, so their objects are known by their attributes.
"""

import os
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import networkx as nx

from orderopt.files.access import PathLike
from orderopt.files.columns.frames import graph_from_frame
from orderopt.files.graphs.choices import Choices
from orderopt.files.graphs.reading import graph_with_notes
from orderopt.files.objects.energies import graph_of_bqm, graph_of_polynomial
from orderopt.files.objects.matrices import Matrix, from_matrix
from orderopt.files.objects.models import has_couplings
from orderopt.files.objects.networks import graph_of_network, is_network, refuse_unmarried_parents
from orderopt.support.errors import InputError

if TYPE_CHECKING:
    import dimod
    import pandas as pd

GraphLike: TypeAlias = Union[
    nx.Graph, PathLike, Matrix, "pd.DataFrame", "dimod.BinaryQuadraticModel", "dimod.BinaryPolynomial"
]
"""What the public functions take as a graph: a networkx graph, a name such as "grid:5", the path of a file, a dense or
sparse matrix of couplings, a DataFrame of edges, of terms or of a matrix, or a model of dimod's or pgmpy's."""


def as_graph(source: Any) -> nx.Graph:
    """From anything that is `GraphLike`. The caller reports its notes."""
    if is_network(source):
        return graph_of_network(source)
    if isinstance(source, nx.Graph):
        if source.is_directed() and not has_couplings(source):
            refuse_unmarried_parents(source)
        return source
    if isinstance(source, str | os.PathLike):
        return graph_with_notes(source, Choices())
    if hasattr(source, "quadratic") and hasattr(source, "spin"):
        return graph_of_bqm(source)
    if hasattr(source, "to_hubo"):
        return graph_of_polynomial(source)
    if hasattr(source, "columns"):
        return graph_from_frame(source)
    if hasattr(source, "shape"):
        return from_matrix(source)
    raise InputError(f"cannot make a graph from a {type(source).__name__}")
