"""`derive`: from a graph's couplings to a sampler, log Z and thermal averages."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from threading import Event
from typing import Any, overload

import numpy as np

from orderopt.api.derived_model import DerivedModel, derived_model
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.model import model_of
from orderopt.deriving.derivation import derive_model, measure
from orderopt.deriving.orders import candidate_orders, uncoupled_tree, without_zeros
from orderopt.deriving.projection.passes import MAX_TERMS
from orderopt.ordering.elimination import eliminate
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import ConvergenceWarning, require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings.deriving import DeriveOptions

_BUILDING_SHARE = 0.84
_CLOSING_SECONDS_PER_NODE = 3e-4
"""What the least measurement takes."""
_MAX_EXPONENT = 1e12


class DerivationInterrupted(KeyboardInterrupt):
    """Ctrl-C during `derive`. `models` holds one for each β that was begun, and the last is the best so far.

    >>> import networkx as nx, orderopt
    >>> try:
    ...     model = orderopt.derive(nx.Graph([(1, 2, {"coupling": 1})]))
    ... except orderopt.DerivationInterrupted as interruption:
    ...     model = interruption.models[-1]
    """

    def __init__(self, models: Sequence[DerivedModel]) -> None:
        super().__init__()
        self.models = tuple(models)


@overload
def derive(graph: Any, *, beta: float = ..., **options: Any) -> DerivedModel: ...
@overload
def derive(graph: Any, *, beta: Iterable[float], **options: Any) -> list[DerivedModel]: ...
def derive(  # type: ignore[misc]
    graph: Any,
    *,
    beta: float | Iterable[float] = 1.0,
    order: Order | None = None,
    max_terms: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int = 1,
    progress: Callable[[str], None] | None = None,
) -> DerivedModel | list[DerivedModel]:
    """A sampler of p(x) ∝ exp(β Σ J x x + β Σ h x), with log Z and thermal averages in its `report`.

    It is exact where the tables fit. A result that has not converged gives a `ConvergenceWarning`, and Ctrl-C raises
    `DerivationInterrupted`.

    Args:
        graph: anything that `find_order` takes, with J as the edges' `coupling` and h as the nodes' `field`.
        beta: one inverse temperature for one model, or several for a list of models.
        order: a baseline's name, a result, or labels in sampling order. With none, it is searched for.
        max_terms: the most terms in one message. Larger tables are then projected too.
        time_limit: seconds for all the work of one β. With none it stops when it stalls, and `seed` fixes the result.
        jobs: threads, or −1 for one a core.
        progress: takes a line of text now and then.

    >>> import networkx as nx, orderopt
    >>> ring = nx.cycle_graph(10)
    >>> nx.set_edge_attributes(ring, 1.0, "coupling")
    >>> model = orderopt.derive(ring, beta=0.5)
    >>> model.report.exact, round(model.report.log_z, 3), model.sample(4, seed=0).shape
    (True, 8.133, (4, 10))
    """
    is_one = isinstance(beta, str) or not isinstance(beta, Iterable)
    betas: list[Any] = [beta] if is_one else list(beta)  # type: ignore[arg-type]
    options = DeriveOptions(max_terms, time_limit, seed, jobs)
    models: list[DerivedModel] = []
    if derive_each(LabelledGraph.of(graph), betas, order, options, progress, models.append):
        raise DerivationInterrupted(models)
    for report in (model.report for model in models if not model.report.converged):
        warnings.warn(f"at β = {report.beta:g}, {'; '.join(report.notes)}", ConvergenceWarning, stacklevel=2)
    return models[0] if is_one else models


def check_derivation(betas: Sequence[float], options: DeriveOptions) -> None:
    terms = options.max_terms
    require(betas, "give at least one β")
    for beta in betas:
        require(isinstance(beta, Real) and 0 <= beta < math.inf, f"β must be a finite number, 0 or more, not {beta}")
    require(terms is None or 0 < terms <= MAX_TERMS, f"the most terms must be from 1 to {MAX_TERMS:,}, not {terms}")


def derive_each(
    graph: LabelledGraph,
    betas: Sequence[float],
    order: Order | None,
    options: DeriveOptions,
    progress: Callable[[str], None] | None,
    receive: Callable[[DerivedModel], None],
) -> bool:
    """Hand over a model for each β in turn. Returns whether Ctrl-C ended the last one early."""
    check_derivation(betas, options)
    require(
        graph.has_couplings or not graph.graph.edge_count,
        "the graph has no couplings: give its edges weights, or choose --couplings ferromagnet, glass or uniform-glass",
    )
    ising, given = without_zeros(graph.model), None if order is None else graph.indices_of(order)
    strength = np.abs(ising.couplings).sum() + np.abs(ising.fields).sum()
    require(
        max(1, *betas) * strength < _MAX_EXPONENT, f"the couplings, times β, must add up to under {_MAX_EXPONENT:g}"
    )
    trees = {} if given is None else {"given": eliminate(ising.graph, given)}
    threads, stop = cores(options.jobs), Event()
    with stopping_on_interrupt(stop):
        for beta in map(float, betas):
            started, rng = clock(), np.random.default_rng(options.seed)
            budget = Budget.of(options.time_limit, jobs=threads, stop=stop, progress=progress)
            if beta:
                orders = trees = trees or candidate_orders(ising, options.seed, budget)
            else:
                # Nothing is coupled, so the tables fit at any width.
                orders = {"sequential" if given is None else "given": uncoupled_tree(ising.n, given)}
            building = budget.sparing(_CLOSING_SECONDS_PER_NODE * ising.n).part(_BUILDING_SHARE)
            derivation = derive_model(ising, beta, orders, options.max_terms, rng, building)
            report = replace(measure(derivation, rng, budget), seconds=clock() - started)
            model = model_of(derivation.conditionals, graph.labels, named=True)
            receive(derived_model(model, report, ising, derivation.messages))
            if stop.is_set():
                return True
    return False
