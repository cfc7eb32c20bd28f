"""dimod's models. dimod is slow to import, so they are known by their attributes."""

from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from orderopt.core.graph import check_size
from orderopt.core.ising import IsingModel
from orderopt.core.model import Model
from orderopt.core.variables import SPIN_VALUES, Variables
from orderopt.files.objects.models import graph_of_ising
from orderopt.files.objects.terms import add_notes

if TYPE_CHECKING:
    import dimod


def model_of_bqm(bqm: "dimod.BinaryQuadraticModel") -> Model:
    """With its variables in their own sequence, and their own values."""
    check_size(bqm.num_variables, bqm.num_interactions)
    labels, coding = list(bqm.variables), bqm.vartype.name.lower()
    # dimod's own change to spins keeps the model's precision, which may round an objective away beside a penalty.
    linear, (rows, columns, quadratic), offset = bqm.to_numpy_vectors(labels)[:3]
    linear, quadratic, offset = linear.astype(float), quadratic.astype(float), float(offset)
    edges = np.column_stack([rows, columns]).astype(np.int64)
    if coding == "binary":
        linear, quadratic = linear / 2, quadratic / 4
        offset += float(linear.sum() + quadratic.sum())
        linear += np.bincount(edges.ravel(), quadratic.repeat(2), len(linear))
    return Model(Variables.of_spins(labels, coding), IsingModel(0 - linear, edges, 0 - quadratic), constant=offset)


def graph_of_bqm(bqm: "dimod.BinaryQuadraticModel", is_maximised: bool = False) -> nx.Graph:
    """A coupler is an edge even if its bias is 0. `is_maximised` says that it is the negative of what a file lists."""
    model = model_of_bqm(bqm)
    assert model.spins
    graph = graph_of_ising(model.spins, model.variables.labels)
    return _as_energy(graph, bqm.vartype.name == "BINARY", model.constant, is_maximised)


def _as_energy(graph: nx.Graph, is_binary: bool, constant: float, is_maximised: bool = False) -> nx.Graph:
    values = "0/1" if is_binary else "±1"
    graph.graph["energy_offset"] = constant
    graph.graph["energy"] = f"energy = {'−' if is_maximised else '+'}(the sum of its terms), over {values}"
    if is_binary:
        nx.set_node_attributes(graph, dict.fromkeys(graph, SPIN_VALUES["binary"]), "values")
    spins = " are those of the spins s = 2x − 1, and" if is_binary else ""
    kept = f"; its constant, {constant:.10g}, is kept as the energy's offset" if constant else ""
    note = f"the model is an energy over {values}, so couplings and fields{spins} take the opposite sign{kept}"
    return add_notes(graph, note)
