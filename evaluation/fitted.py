"""Drawing data from a lattice model, and measuring a fitted order against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import networkx as nx
import numpy as np

import orderopt
from orderopt.api.comparison import mean_loss
from orderopt.api.model import AutoregressiveModel
from orderopt.core.conditionals import Conditional, TableConditional, draw_samples
from orderopt.core.conditionals.polynomial import full_polynomials
from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel, paper_model
from orderopt.core.moments import Moments
from orderopt.core.ordering.baselines import checkerboard, diagonal, lattice_edges
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.variables import Variables
from orderopt.exact.moments import bag_tables, exact_kl, exact_moments
from orderopt.exact.spins import exact_conditionals
from orderopt.fitting.learning.grise import check_fittable
from orderopt.fitting.learning.newton import minimise
from orderopt.fitting.learning.screening import TableLoss
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError

AUTHORS_L1 = 0.001
SEARCH_STEPS = 10_000_000


@dataclass(frozen=True)
class Lattice:
    side: int
    family: str
    instance: int = 0

    @cached_property
    def model(self) -> IsingModel:
        graph = Graph.from_edges(self.side**2, lattice_edges((self.side, self.side)))
        return paper_model(graph, self.family, np.random.default_rng([self.side, self.instance]))

    @cached_property
    def graph(self) -> nx.Graph:
        """With no couplings, so that a search sees only the samples that it is given."""
        return orderopt.read_graph(f"grid:{self.side}")

    @cached_property
    def conditionals(self) -> list[TableConditional]:
        return exact_conditionals(self.model, eliminate(self.model.graph, diagonal(self.side)))[0]

    @cached_property
    def moments(self) -> Moments:
        return exact_moments(self.conditionals)

    @property
    def paper_orders(self) -> dict[str, list[int]]:
        orders = np.arange(self.side**2), checkerboard(self.side, self.side), diagonal(self.side)
        return dict(zip(("sequential", "checkerboard", "diagonal"), (np.array(orders) + 1).tolist(), strict=True))

    def draw(self, reads: int) -> orderopt.Samples:
        return draw_samples(self.conditionals, reads, np.random.default_rng([self.side, self.instance, reads]))

    def kl(self, model: orderopt.AutoregressiveModel) -> float:
        """Exact, or estimated from a million exact samples where a mislearned graph is too wide for that."""
        try:
            return exact_kl(self.model, spin_conditionals(model))
        except TooWideError:
            fresh = self.draw(1_000_001)
            return mean_loss(spin_conditionals(model), fresh) - mean_loss(self.conditionals, fresh)


def spin_conditionals(model: AutoregressiveModel) -> Sequence[Conditional]:
    """Those of a model of spins."""
    return cast(Sequence[Conditional], model.conditionals)


def fit_distribution(truth: IsingModel, tree: EliminationTree, model_order: int, l1: float) -> AutoregressiveModel:
    """The fit that infinitely many samples would give. `tree` is an order of the model's own graph."""
    check_fittable(tree, model_order, 0)
    tables = bag_tables(exact_conditionals(truth, tree)[0])
    losses = (TableLoss(tables[node], model_order) for node in range(truth.n))
    coefficients = [minimise(loss, np.full(loss.terms, float(l1)), Budget()).coefficients for loss in losses]
    conditionals = full_polynomials(tree.order, tree.parents, coefficients, model_order)
    return AutoregressiveModel(Variables.of_spins(tuple(range(truth.n))), conditionals, l1)
