"""Whatever a caller passes as a graph or as samples, in the one form that the library works with."""

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx

from orderopt.files.columns.frames import graph_from_frame, samples_from_frame
from orderopt.files.columns.names import are_positions
from orderopt.graphs.matrices import from_matrix
from orderopt.graphs.named import named_graph
from orderopt.graphs.terms import from_energies
from orderopt.models.sample_input import samples_from_array
from orderopt.models.samples import Samples
from orderopt.support.errors import require


def as_graph(source: Any) -> nx.Graph:
    """From a networkx graph, a graph name, a dimod model, a DataFrame, or a dense or sparse matrix."""
    if isinstance(source, nx.Graph):
        return source
    if isinstance(source, str):
        return named_graph(source)
    if hasattr(source, "quadratic") and hasattr(source, "spin"):
        return from_energies(source)
    if hasattr(source, "columns"):
        return graph_from_frame(source)
    require(hasattr(source, "shape"), f"cannot make a graph from a {type(source).__name__}")
    return from_matrix(source)


def as_samples(data: Any, counts: Any = None, labels: Sequence[Hashable] | None = None) -> Samples:
    """Samples from an array, a pandas DataFrame or a dimod SampleSet.

    Args:
        data: (rows, spins) or (rows, L, L) values, which are ±1, 0/1 or booleans. A DataFrame's columns get their
            roles as a file's do, and are unnamed if they are exactly 0 to N − 1.
        counts: (rows,) how often each row was read, or its weight.
        labels: A name for each spin. Unnamed spins are labelled from 1.

    >>> samples = as_samples([[0, 1], [1, 1]], counts=[3, 1], labels=["a", "b"])
    >>> samples.labels, samples.reads
    (('a', 'b'), 4)
    """
    if isinstance(data, Samples):
        return data
    if hasattr(data, "record") and hasattr(data, "variables"):
        coding = data.vartype.name.lower() if data.vartype.name in ("SPIN", "BINARY") else None
        return samples_from_array(data.record.sample, data.record.num_occurrences, list(data.variables), coding)
    if hasattr(data, "columns") and hasattr(data, "iloc") and not are_positions(data.columns.tolist()):
        return samples_from_frame(data, counts, labels)
    return samples_from_array(data, counts, labels)
