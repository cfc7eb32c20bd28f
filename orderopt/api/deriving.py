"""`derive`: from a graph's couplings or factors to a sampler, log Z, thermal averages and the lowest state."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from threading import Event
from typing import overload

from orderopt.api.derived_model import DerivedModel, DerivedModels
from orderopt.api.labelled import Given, LabelledGraph, Order
from orderopt.api.model import Settings
from orderopt.api.reports.derivations import Subject
from orderopt.core.evidence import NO_DIRECTION, BayesianNetwork, observing
from orderopt.deriving.projection.passes import MAX_TERMS
from orderopt.deriving.run import Run
from orderopt.files.graphs.sources import GraphLike
from orderopt.files.objects.carried import is_bayesian
from orderopt.support.arguments import real_number, seed_of
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.cores import cores
from orderopt.support.errors import InputError, require, warn_of_convergence
from orderopt.support.interrupts import Interrupted, stopping_on_interrupt
from orderopt.support.progress import Progress, ProgressLike, prefixed, reporting
from orderopt.support.settings.deriving import DEFAULT_TABLE_MB, DeriveOptions


class DerivationInterrupted(Interrupted[DerivedModels]):
    """Ctrl-C during `derive`. `models` holds one for each β that was begun, and the last is the best so far.

    Exact tables are of no use until they are whole, so their β may have no model.

    >>> import networkx as nx, orderopt
    >>> try:
    ...     model = orderopt.derive(nx.Graph([(1, 2, {"coupling": 1})]))
    ... except orderopt.DerivationInterrupted as interruption:
    ...     model = interruption.models[-1]
    """

    @property
    def models(self) -> DerivedModels:
        return self.result


@overload
def derive(
    graph: GraphLike,
    *,
    beta: float = ...,
    couplings: str | None = ...,
    given: Given = ...,
    do: Settings = ...,
    order: Order | None = ...,
    max_terms: int | None = ...,
    time_limit: float | None = ...,
    table_memory: int = ...,
    seed: int | None = ...,
    jobs: int = ...,
    progress: ProgressLike = ...,
) -> DerivedModel: ...
@overload
def derive(
    graph: GraphLike,
    *,
    beta: Iterable[float],
    couplings: str | None = ...,
    given: Given = ...,
    do: Settings = ...,
    order: Order | None = ...,
    max_terms: int | None = ...,
    time_limit: float | None = ...,
    table_memory: int = ...,
    seed: int | None = ...,
    jobs: int = ...,
    progress: ProgressLike = ...,
    keep_models: bool = ...,
) -> DerivedModels: ...
def derive(
    graph: GraphLike,
    *,
    beta: float | Iterable[float] = 1.0,
    couplings: str | None = None,
    given: Given = None,
    do: Settings = None,
    order: Order | None = None,
    max_terms: int | None = None,
    time_limit: float | None = None,
    table_memory: int = DEFAULT_TABLE_MB,
    seed: int | None = 0,
    jobs: int = 1,
    progress: ProgressLike = None,
    keep_models: bool = True,
) -> DerivedModel | DerivedModels:
    """A sampler of p(x) ∝ exp(β Σ J x x + β Σ h x), or of a product of tables, each to the power β.

    Its `report` has log Z, the thermal averages and the lowest state, all with the model's own constant and values.
    It is exact where the tables fit. A result that has not converged gives a `ConvergenceWarning`, and Ctrl-C raises
    `DerivationInterrupted`.

    Args:
        graph: anything that `find_order` takes, with J as the edges' `coupling` and h as the nodes' `field`; or
            the graph of `factor_graph`, a pgmpy network, or a file with factors.
        beta: one inverse temperature for one model, or several for a list of models. inf seeks the lowest state.
        couplings: "ferromagnet", "glass" or "uniform-glass", drawn from `seed`, in place of the graph's own model.
        given: {label: value} of the observed variables, or an evidence file. log Z is then of the states that agree.
            In place of a value there may be a set of them, or {value: likelihood}.
        do: {label: value} of variables of a Bayesian network that are set, and so cut from their parents.
        order: a baseline's name, a file, a result, or labels in sampling order. With none, it is searched for.
        max_terms: the most terms in one message. Larger tables are then approximated too.
        time_limit: seconds for all the work of one β. With none it stops when it stalls, and `seed` fixes the result.
        table_memory: the most megabytes for exact tables.
        seed: None takes a fresh one.
        jobs: threads, or −1 for one a core.
        progress: True for a bar, or a function that takes a line of text now and then.
        keep_models: for several β, False keeps only their `points`, since one model may take most of the memory.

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
    check_derivation(betas, options)
    labelled = LabelledGraph.of_model(graph, couplings, options.seed)
    model, variables = labelled.model, labelled.model.variables
    likelihoods = {
        node: variables.likelihoods(node, cell) for node, cell in variables.by_node(labelled.given(given)).items()
    }
    network = None
    if model.factors and is_bayesian(labelled.source):
        network = BayesianNetwork(sorted(model.factors.tables, key=lambda table: table.scope[-1]), likelihoods, {})
    if do is not None and variables.by_node(do, "`do`"):
        if not network:
            raise InputError(NO_DIRECTION)
        network = network.setting(variables, do)
        model = network.model(variables)
    model, evidence = observing(model, likelihoods, betas)
    run = Run(model, evidence, None if order is None else labelled.indices_of(order), options, betas=betas)
    subject = Subject(
        labelled.name, labelled.heading, labelled.graph.n, labelled.graph.edge_count, labelled.notes, network
    )
    models = DerivedModels(subject, keeps_models=keep_models or several is None)
    with reporting(progress) as report:
        derive_each(run, betas, options, models, report, started, labelled)
    return models[0] if several is None else models


def derive_each(
    run: Run,
    betas: Sequence[float],
    options: DeriveOptions,
    models: DerivedModels,
    progress: Progress,
    started: float,
    labelled: LabelledGraph | None = None,
) -> None:
    """Add each β's model to `models`. The time of the first counts from `started`, on `clock`."""
    stop, limit = Event(), options.time_limit
    with stopping_on_interrupt(stop):
        for beta in betas:
            # However slow the reading of the graph was, half of the time is left to derive in.
            seconds = None if limit is None else max(limit / 2, limit - (clock() - started))
            report = progress if len(betas) == 1 else prefixed(progress, f"β = {beta:g}: ")
            if point := run.point(beta, Budget.of(seconds, jobs=cores(options.jobs), stop=stop, progress=report)):
                cut = labelled.cut_of(point.report.lowest_state) if labelled else None
                models.add(point._replace(report=replace(point.report, cut=cut, seconds=clock() - started)))
            # Its tables may take most of the memory, and the next β needs as much.
            del point
            if stop.is_set():
                raise DerivationInterrupted(models)
            started = clock()
    for each in models.points:
        if not each.converged:
            warn_of_convergence(f"at β = {each.beta:g}, {'; '.join(each.notes)}")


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
