"""dimod's models. dimod is slow to import, so they are known by their attributes."""

from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_EDGES, check_size
from orderopt.core.ising import IsingModel
from orderopt.core.labels import sorted_labels
from orderopt.core.model import Model
from orderopt.core.variables import SPIN_VALUES, Variables
from orderopt.files.objects.carried import Carried, carried_by, carry
from orderopt.files.objects.factors import check_pairs
from orderopt.files.objects.models import graph_of_ising
from orderopt.files.objects.term_lists import Coded, TermList
from orderopt.support.errors import require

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
    require(not np.isnan(model.spins.strength) and np.isfinite(model.constant), "a bias is not finite")
    graph = graph_of_ising(model.spins, model.variables.labels)
    return _as_energy(graph, Carried(constant=model.constant), bqm.vartype.name == "BINARY", is_maximised)


def sign_note(bqm: "dimod.BinaryQuadraticModel") -> str:
    """For the reader of a file, who gets to see the graph."""
    values = "±1" if bqm.vartype.name == "SPIN" else "0/1"
    return f"answers are in the file's energy over {values}; only `read_graph` shows couplings of the opposite sign"


def graph_of_polynomial(polynomial: "dimod.BinaryPolynomial") -> nx.Graph:
    """Over 0/1, a term of k variables becomes 2^k terms of spins."""
    is_binary, sizes = polynomial.vartype.name == "BINARY", list(map(len, polynomial))
    check_pairs(sizes)
    is_too_long = is_binary and sum(2**size for size in sizes) > MAX_EDGES
    require(not is_too_long, f"as a model of spins, the polynomial has over {MAX_EDGES:,} terms, which is the limit")
    in_double_precision = {term: float(bias) for term, bias in polynomial.items()}
    spins = type(polynomial)(in_double_precision, polynomial.vartype).to_spin()
    width, biases = max([2, *sizes]), np.fromiter(spins.values(), float)
    require(np.isfinite(biases).all(), "a bias is not finite")
    cells = (spin for term in spins for spin in (*sorted_labels(term), *[None] * (width - len(term))))
    graph = TermList(*Coded.of(cells, width), 0 - biases, np.arange(len(biases))).graph()
    return _as_energy(graph, carried_by(graph), is_binary)


def _as_energy(graph: nx.Graph, carried: Carried, is_binary: bool, is_maximised: bool = False) -> nx.Graph:
    values = "0/1" if is_binary else "±1"
    if is_binary:
        nx.set_node_attributes(graph, dict.fromkeys(graph, SPIN_VALUES["binary"]), "values")
    carry(graph, replace(carried, energy=f"{'−' if is_maximised else '+'}(the sum of its terms), over {values}"))
    return graph
