"""`derive`: from a graph's couplings to a sampler, log Z and thermal averages."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from threading import Event
from typing import overload

import numpy as np

from orderopt.api.derived_model import DerivedModel, derived_model
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.model import model_of
from orderopt.deriving.derivation import derive_model
from orderopt.deriving.measuring import measure
from orderopt.deriving.orders import candidate_orders, uncoupled_tree, without_zeros
from orderopt.deriving.projection.passes import MAX_TERMS
from orderopt.ordering.elimination import eliminate
from orderopt.support.arguments import real_number, seed_of
from orderopt.support.budget import Budget, Progress
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import ConvergenceWarning, require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings.deriving import DeriveOptions

_BUILDING_SHARE = 0.84
"""The rest is for measuring. Chosen on the TwoBo glasses that docs/results.md names."""
_CLOSING_SECONDS_PER_NODE = 3e-4
"""What the least measurement takes. A rough figure."""
_MAX_EXPONENT = 1e12
"""A stated limit: a double then still holds log Z to about 10⁻⁴."""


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

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.models,)


@overload
def derive(
    graph: object,
    *,
    beta: float = ...,
    order: Order | None = ...,
    max_terms: int | None = ...,
    time_limit: float | None = ...,
    seed: int | None = ...,
    jobs: int = ...,
    progress: Progress | None = ...,
) -> DerivedModel: ...
@overload
def derive(
    graph: object,
    *,
    beta: Iterable[float],
    order: Order | None = ...,
    max_terms: int | None = ...,
    time_limit: float | None = ...,
    seed: int | None = ...,
    jobs: int = ...,
    progress: Progress | None = ...,
) -> list[DerivedModel]: ...
def derive(
    graph: object,
    *,
    beta: float | Iterable[float] = 1.0,
    order: Order | None = None,
    max_terms: int | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
    jobs: int = 1,
    progress: Progress | None = None,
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
        seed: None takes a fresh one.
        jobs: threads, or −1 for one a core.
        progress: takes a line of text now and then.

    >>> import networkx as nx, orderopt
    >>> ring = nx.cycle_graph(10)
    >>> nx.set_edge_attributes(ring, 1.0, "coupling")
    >>> model = orderopt.derive(ring, beta=0.5)
    >>> model.report.exact, round(model.report.log_z, 3), model.sample(4, seed=0).shape
    (True, 8.133, (4, 10))
    """
    started = clock()
    several = _several(beta)
    betas = [real_number(each, "β") for each in ([beta] if several is None else several)]
    options = DeriveOptions(max_terms=max_terms, time_limit=time_limit, seed=seed_of(seed), jobs=jobs)
    models: list[DerivedModel] = []
    labelled = LabelledGraph.of(graph)
    if derive_each(labelled, betas, order, options, started=started, progress=progress, receive=models.append):
        raise DerivationInterrupted(models)
    for model in models:
        if not model.report.converged:
            warnings.warn(f"at β = {model.beta:g}, {'; '.join(model.report.notes)}", ConvergenceWarning, stacklevel=2)
    return models[0] if several is None else models


def _several(beta: object) -> list[object] | None:
    """None for a single value. Text and 0-d arrays pass for iterables, and are single values."""
    if isinstance(beta, Iterable) and not isinstance(beta, str | bytes) and getattr(beta, "ndim", None) != 0:
        return list(beta)
    return None


def check_derivation(betas: Sequence[float], options: DeriveOptions) -> None:
    require(betas, "give at least one β")
    for beta in betas:
        require(0 <= beta < math.inf, f"β must be a finite number, 0 or more, not {beta}")
    terms = options.max_terms
    require(terms is None or 0 < terms <= MAX_TERMS, f"the most terms must be from 1 to {MAX_TERMS:,}, not {terms}")


def derive_each(
    graph: LabelledGraph,
    betas: Sequence[float],
    order: Order | None,
    options: DeriveOptions,
    *,
    started: float,
    progress: Progress | None,
    receive: Callable[[DerivedModel], None],
) -> bool:
    """Hand over a model for each β in turn. Returns whether Ctrl-C ended the last one early.

    The time of the first β counts from `started`, on `clock`.
    """
    check_derivation(betas, options)
    require(
        graph.has_couplings or not graph.graph.edge_count,
        "the graph has no couplings: give its edges weights, or choose --couplings ferromagnet, glass or uniform-glass",
    )
    ising = without_zeros(graph.model)
    require(
        max(1, *betas) * ising.strength < _MAX_EXPONENT,
        f"the couplings, times β, must add up to under {_MAX_EXPONENT:g}",
    )
    given = None if order is None else graph.indices_of(order)
    trees = {} if given is None else {"given": eliminate(ising.graph, given)}
    stop = Event()
    with stopping_on_interrupt(stop):
        for beta in betas:
            seconds = _seconds_left(options.time_limit, started)
            budget = Budget.of(seconds, jobs=cores(options.jobs), stop=stop, progress=progress)
            if beta:
                trees = trees or candidate_orders(ising, options.seed, budget)
                orders = trees
            else:
                # Nothing is coupled, so the tables fit at any width.
                orders = {"sequential" if given is None else "given": uncoupled_tree(ising.n, given)}
            rng = np.random.default_rng(options.seed)
            building = budget.sparing(_CLOSING_SECONDS_PER_NODE * ising.n).part(_BUILDING_SHARE)
            derivation = derive_model(ising, beta, orders, options.max_terms, rng, building)
            report = measure(derivation, rng, budget).report
            model = model_of(derivation.conditionals, graph.labels, named=True)
            receive(derived_model(model, replace(report, seconds=clock() - started), ising, derivation.messages))
            if stop.is_set():
                return True
            started = clock()
    return False


def _seconds_left(time_limit: float | None, started: float) -> float | None:
    """However slow the reading of the graph was, half of the time is left to derive in."""
    return None if time_limit is None else max(time_limit / 2, time_limit - (clock() - started))
