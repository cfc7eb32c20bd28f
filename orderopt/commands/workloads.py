"""Fills the cache of compiled kernels, by running small jobs that between them call every kernel."""

import warnings
from collections.abc import Callable, Iterator, Sequence

import networkx as nx
import numpy as np
from joblib import Parallel, delayed

from orderopt.api.comparison import compare
from orderopt.api.deriving import derive
from orderopt.api.finding import find_order
from orderopt.api.fitting import fit
from orderopt.api.learning import learn_ising
from orderopt.api.paths import find_path
from orderopt.core.conditionals.softmax import SoftmaxConditional, Split
from orderopt.core.factors import FactorModel
from orderopt.core.ising import IsingModel, paper_model
from orderopt.core.variables import GAP
from orderopt.core.words import Polynomial
from orderopt.deriving.least import least_draws
from orderopt.deriving.lowest import lowest_state
from orderopt.deriving.moves import metropolis_for
from orderopt.deriving.wide.landscape import TableLandscape
from orderopt.exact.gaps.estimation import guided_runs
from orderopt.exact.gaps.network import Network
from orderopt.exact.gaps.sums import summed
from orderopt.files.graphs.named import named_graph
from orderopt.files.graphs.reading import read_graph
from orderopt.files.objects.factors import factor_graph
from orderopt.files.objects.models import index_graph, ising_of
from orderopt.solvers.proof.blocks import ANY_K, BlockSearch
from orderopt.solvers.seeds.cuts import least_cut
from orderopt.solvers.seeds.linear import most_drawn_neighbours, peel
from orderopt.solvers.seeds.quotient import sparse_order
from orderopt.support.budget import Budget, carry_on
from orderopt.support.settings.deriving import DeriveSettings
from orderopt.support.settings.search import Settings

Workload = Callable[[], None]


def _glass(name: str) -> nx.Graph:
    return read_graph(name, couplings="glass")


def _spins(reads: int, count: int) -> np.ndarray:
    """A chain in which each spin copies the one before it, four times in five."""
    return np.cumprod(np.random.default_rng(0).choice([1, -1], (reads, count), p=[0.8, 0.2]), axis=1)


def search_graphs() -> None:
    find_order("torus:5", steps=2_000_000)
    find_order("torus:12", method="local", steps=20_000_000)
    find_order("torus:5", method="local", objective="size", steps=1_000_000)
    # A search calls the rest only on graphs that would take seconds.
    graph, _ = index_graph(named_graph("grid:3"))
    peel(graph)
    least_cut(graph, sparse_order(graph, np.arange(graph.n), True, Budget()), 2)
    most_drawn_neighbours(graph, np.random.default_rng(0))
    blocks = BlockSearch(graph, d=3, k_limit=ANY_K, memory_mb=10)
    blocks.advance(1_000_000)
    blocks.order()


def search_paths() -> None:
    lattice = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4))
    find_path(list(lattice.edges), [0], {node: 2 + node % 2 for node in lattice}, steps=1_000_000)
    find_path(list(lattice.edges), [0], dict.fromkeys(lattice, 2), max_size=4, slicing=True, steps=100_000)


def search_on_data() -> None:
    found = find_order(_glass("grid:4"), method="greedy", objective="fit", steps=1_000_000)
    compare(_glass("grid:4"), {"found": found}, count=100, train_count=100)
    find_order(nx.cycle_graph(6), method="greedy", samples=_spins(1000, 6), objective="fit", steps=1_000_000)


def derive_models() -> None:
    for max_terms in None, 4:
        model = derive(_glass("torus:4"), beta=0.3, order="sequential", max_terms=max_terms, time_limit=0.3)
        model.log_prob(model.sample(100))
        model.sample(100, given={16: 1}, corrected=False)
    for graph in named_graph("torus:4"), nx.complete_graph(48):
        glass = paper_model(index_graph(graph)[0], "glass", np.random.default_rng(0))
        lowest_state(glass, [], None, np.random.default_rng(0), Budget(steps=1_000_000))
    derive(factor_graph([([1, 2], np.ones((2, 3)) + np.eye(2, 3))]))
    TableLandscape(FactorModel([3], []), carry_on).depths_at(np.zeros((1, 1), np.uint8))
    # A derivation calls this only when it is out of time.
    least_draws(ising_of(_glass("grid:2")), 1.0, np.arange(4), np.random.default_rng(0))
    three_spins = Polynomial(np.array([[0, 1, 2]], np.int32), np.ones(1))
    with_terms = IsingModel(np.zeros(3), np.zeros((0, 2), np.int64), np.zeros(0), three_spins)
    one_hot = IsingModel(-np.ones(3), np.array([[0, 1], [0, 2], [1, 2]]), -np.ones(3))
    pair = IsingModel(np.zeros(2), np.array([[0, 1]]), np.ones(1))
    for ising in with_terms, one_hot, pair:
        metropolis_for(ising).sweep(np.zeros((ising.n, 1), np.uint64), 1.0, 1, np.random.default_rng(0))


def select_terms() -> None:
    rows = _spins(500, 6)
    model = fit(rows, conditionals="selected", with_report=True)
    model.log_prob(rows)
    model.sample(100, given={model.labels[model.order[-1]]: 1})


def fit_tables() -> None:
    rows = np.array(["a", "b", "c"], object).repeat(80).reshape(60, 4)
    np.fill_diagonal(rows, None)
    fit(rows, with_report=True).sample(10)


def sum_over_gaps() -> None:
    split = Split((), 0, np.eye(3))
    network = Network([SoftmaxConditional.of(node, np.zeros(3), [split] * node, [3, 3]) for node in range(2)])
    rows = network.rows_of(np.array([[GAP, GAP], [0, 1]]))
    summed(network, rows, asked=np.arange(2))
    assert network.shared
    network.shared.sweep(network, rows, np.arange(2), np.zeros((2, 6)))
    for _, particles in guided_runs(network, rows, np.ones(rows.shape, bool), np.random.default_rng(0)):
        particles.marginals(network)


def learn_couplings() -> None:
    learn_ising(_spins(20_000, 24))
    fit(_spins(500, 6))
    fit(_spins(200, 16), graph=nx.complete_graph(16), order="sequential", model_order=2)


WORKLOADS: tuple[Workload, ...] = (
    search_graphs,
    select_terms,
    derive_models,
    search_on_data,
    learn_couplings,
    search_paths,
    fit_tables,
    sum_over_gaps,
)
"""Those that others build on come first, so that two workers seldom compile the same kernel."""


def compile_kernels(workloads: Sequence[Workload], jobs: int) -> Iterator[None]:
    """Yields as each workload ends. Numba compiles one function at a time, so the workers are processes."""
    parallel = Parallel(min(jobs, len(workloads)), return_as="generator_unordered", batch_size=1)
    return parallel(delayed(_run_quietly)(workload) for workload in workloads)


def warm_up(jobs: Sequence[Settings | DeriveSettings]) -> None:
    """Compile what a batch needs before its workers start, or each of them would compile the same kernels."""
    searches = [job for job in jobs if isinstance(job, Settings)]
    is_needed = {
        search_graphs: True,
        derive_models: len(searches) < len(jobs),
        search_on_data: any(job.evaluate or job.samples or job.objective == "fit" for job in searches),
        learn_couplings: any(job.samples and not job.graph for job in jobs),
    }
    for workload, needed in is_needed.items():
        if needed:
            _run_quietly(workload)


def _run_quietly(workload: Workload) -> None:
    # The results are thrown away, so it does not matter that these tiny jobs fall short.
    with warnings.catch_warnings(action="ignore"):
        workload()
