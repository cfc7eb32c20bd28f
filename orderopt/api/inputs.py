"""Whatever a caller passes as a graph or as samples, in the one form that the library works with.

pandas and dimod are slow to import, so their objects are known by their attributes.
"""

import os
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, Union

import networkx as nx

from orderopt.api.data_input import SamplesLike, as_samples  # noqa: F401
from orderopt.files.columns.frames import graph_from_frame
from orderopt.files.graphs.named import named_graph
from orderopt.files.objects.matrices import Matrix, from_matrix
from orderopt.files.objects.terms import from_energies
from orderopt.support.errors import InputError

if TYPE_CHECKING:
    import dimod
    import pandas as pd

GraphLike: TypeAlias = Union[nx.Graph, str, Matrix, "pd.DataFrame", "dimod.BinaryQuadraticModel"]
"""What the public functions take as a graph: a networkx graph, a name such as "grid:5", a dense or sparse matrix of
couplings, a DataFrame of edges or of a matrix, or a dimod model. A file goes through `read_graph` first."""


def as_graph(source: GraphLike) -> nx.Graph:
    if isinstance(source, nx.Graph):
        return source
    if isinstance(source, str):
        return named_graph(source)
    if _is_energy_model(source):
        return from_energies(source)
    if hasattr(source, "columns"):
        return graph_from_frame(source)
    if hasattr(source, "shape"):
        return from_matrix(source)
    advice = "; read the file with read_graph" if isinstance(source, os.PathLike) else ""
    raise InputError(f"cannot make a graph from a {type(source).__name__}{advice}")


def _is_energy_model(source: object) -> TypeGuard["dimod.BinaryQuadraticModel"]:
    return hasattr(source, "quadratic") and hasattr(source, "spin")
