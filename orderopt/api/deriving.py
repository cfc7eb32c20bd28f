"""`derive`: from a graph's couplings or factors to a sampler, log Z, thermal averages and the lowest state."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from threading import Event
from typing import overload

from orderopt.api.derivable import Derivable
from orderopt.api.derived_model import DerivedModel
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.deriving.projection.passes import MAX_TERMS
from orderopt.support.arguments import real_number, seed_of
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import ConvergenceWarning, require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.progress import Progress
from orderopt.support.settings.deriving import DEFAULT_TABLE_MB, DeriveOptions


class DerivationInterrupted(KeyboardInterrupt):
    """Ctrl-C during `derive`. `models` holds one for each β that was begun, and the last is the best so far.

    Exact tables of factors are of no use until they are whole, so their β may have no model.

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
    given: Mapping[Hashable, Hashable] | None = ...,
    order: Order | None = ...,
    max_terms: int | None = ...,
    time_limit: float | None = ...,
    table_memory: int = ...,
    seed: int | None = ...,
    jobs: int = ...,
    progress: Progress | None = ...,
) -> DerivedModel: ...
@overload
def derive(
    graph: object,
    *,
    beta: Iterable[float],
    given: Mapping[Hashable, Hashable] | None = ...,
    order: Order | None = ...,
    max_terms: int | None = ...,
    time_limit: float | None = ...,
    table_memory: int = ...,
    seed: int | None = ...,
    jobs: int = ...,
    progress: Progress | None = ...,
) -> list[DerivedModel]: ...
def derive(
    graph: object,
    *,
    beta: float | Iterable[float] = 1.0,
    given: Mapping[Hashable, Hashable] | None = None,
    order: Order | None = None,
    max_terms: int | None = None,
    time_limit: float | None = None,
    table_memory: int = DEFAULT_TABLE_MB,
    seed: int | None = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> DerivedModel | list[DerivedModel]:
    """A sampler of p(x) ∝ exp(β Σ J x x + β Σ h x), or of a product of tables, each to the power β.

    Its `report` has log Z, the thermal averages and the lowest state. It is exact where the tables fit. A result that
    has not converged gives a `ConvergenceWarning`, and Ctrl-C raises `DerivationInterrupted`.

    Args:
        graph: anything that `find_order` takes, with J as the edges' `coupling` and h as the nodes' `field`; or
            the graph of `factor_graph`, or of a file with factors.
        beta: one inverse temperature for one model, or several for a list of models. inf seeks the lowest state.
        given: {label: value} of the observed variables. log Z is then that of the states that agree.
        order: a baseline's name, a result, or labels in sampling order. With none, it is searched for.
        max_terms: the most terms in one message. Larger tables are then projected too.
        time_limit: seconds for all the work of one β. With none it stops when it stalls, and `seed` fixes the result.
        table_memory: the most megabytes for exact tables.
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
    options = DeriveOptions(
        max_terms=max_terms, time_limit=time_limit, table_memory=table_memory, seed=seed_of(seed), jobs=jobs
    )
    models: list[DerivedModel] = []
    labelled = LabelledGraph.of_model(graph)
    if derive_each(
        labelled, betas, order, options, given=given, started=started, progress=progress, receive=models.append
    ):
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
        require(beta >= 0, f"β must be a finite number, 0 or more, or inf, not {beta}")
    require(options.table_memory > 0, f"the memory for tables must be 1 MB or more, not {options.table_memory}")
    terms = options.max_terms
    require(terms is None or 0 < terms <= MAX_TERMS, f"the most terms must be from 1 to {MAX_TERMS:,}, not {terms}")


def derive_each(
    graph: LabelledGraph,
    betas: Sequence[float],
    order: Order | None,
    options: DeriveOptions,
    *,
    given: Mapping[Hashable, Hashable] | None,
    started: float,
    progress: Progress | None,
    receive: Callable[[DerivedModel], None],
) -> bool:
    """Hand over a model for each β in turn. Returns whether Ctrl-C ended the last one early.

    The time of the first β counts from `started`, on `clock`.
    """
    check_derivation(betas, options)
    derivable = Derivable(graph, given, order, betas, options)
    stop = Event()
    with stopping_on_interrupt(stop):
        for beta in betas:
            seconds = _seconds_left(options.time_limit, started)
            budget = Budget.of(seconds, jobs=cores(options.jobs), stop=stop, progress=progress)
            if model := derivable.model_at(beta, budget, started):
                receive(model)
            # Its tables may take most of the memory, and the next β needs as much.
            del model
            if stop.is_set():
                return True
            started = clock()
    return False


def _seconds_left(time_limit: float | None, started: float) -> float | None:
    """However slow the reading of the graph was, half of the time is left to derive in."""
    return None if time_limit is None else max(time_limit / 2, time_limit - (clock() - started))
