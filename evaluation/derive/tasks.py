"""The cases of the benchmarks of `derive`, and one task for each kind of measurement."""

import resource
import warnings
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import orderopt
from evaluation.derive.exact_answers import kac_ward, kaufman
from evaluation.derive.first_order import TWO_PATTERNS, near_transition
from evaluation.derive.hard_families import FAMILIES
from orderopt.api.labelled import Order
from orderopt.commands.batches.runner import Result
from orderopt.core.ising import paper_model
from orderopt.files.objects.models import graph_of_ising, index_graph, ising_of

CRITICAL = 0.4406868
"""Onsager's β for the square lattice, ln(1 + √2) / 2."""
FIGURES = ("log_z", "energy", "heat_capacity", "entropy", "abs_magnetisation", "susceptibility", "binder")
REFERENCE_LOG_Z = {
    ("2D_EA_PM_L16_0", 1.0): 379.828,
    ("2D_EA_PM_L16_0", 3.0): 1058.96,
    ("2D_EA_PM_L32_0", 1.0): 1544.54,
    ("3D_EA_PM_L4_0", 1.0): 118.294,
    ("3D_EA_PM_L8_0", 1.0): 941.83,
    ("3D_EA_PM_L8_0", 2.0): 1836.68,
    ("RRG_PM_d3_N256_0", 1.0): 345.645,
    ("RRG_PM_d3_N1024_0", 1.0): 1373.04,
}
"""From an independent NumPy implementation: good to about 0.005 with three decimals, and to 0.05 with two."""


def graph_of(name: str, path: str = "", instance: int = 0) -> nx.Graph:
    """A file of the TwoBo data, or "GRAPH FAMILY" with an optional size of the fields, such as "grid:8 glass 0.2"."""
    if " " not in name:
        return orderopt.read_graph(Path(path, f"{name}.npz"))
    kind, family, *field = name.split()
    if kind.startswith("regular:"):
        n = int(kind.partition(":")[2])
        graph, labels = index_graph(nx.random_regular_graph(3, n, seed=instance))
    else:
        graph, labels = index_graph(orderopt.read_graph(kind))
    return graph_of_ising(paper_model(graph, family, np.random.default_rng(instance), *map(float, field)), labels)


def _closed_form(name: str, graph: nx.Graph, beta: float) -> float | None:
    side = round(len(graph) ** 0.5)
    model = ising_of(graph)
    if name == f"torus:{side} ferromagnet":
        return kaufman(side, beta)
    if name == f"grid:{side} glass" and beta <= 1:
        rows, columns = np.divmod(np.arange(len(graph)), side)
        return kac_ward(columns + 1j * rows, model.edges, beta * model.couplings)
    return REFERENCE_LOG_Z.get((name, beta))


def _model(graph: Any, beta: float, **options: Any) -> orderopt.DerivedModel:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", orderopt.ConvergenceWarning)
        return orderopt.derive(graph, beta=beta, **options)


def _row(point: orderopt.Thermodynamics, reference: float | None) -> Result:
    """KL is from the reference where there is one, since a lost valley would lower the model's own."""
    assert point.log_z is not None and point.log_z_bound is not None
    return {
        "order_used": point.order,
        "terms": point.terms,
        "converged": point.converged,
        # As text, so that the table keeps the digits that the errors are about.
        "log_z": f"{point.log_z:.5f}",
        "log_z_error": point.log_z_error,
        "reference": reference and f"{reference:.5f}",
        "kl": (reference or point.log_z) - point.log_z_bound,
        "own_kl": point.kl,
        "ess": point.ess,
        "took": point.seconds,
    }


def accuracy(
    name: str,
    beta: float,
    seconds: float | None,
    instance: int = 0,
    max_terms: int | None = None,
    seed: int = 0,
    path: str = "",
) -> Result:
    graph = graph_of(name, path, instance)
    point = _model(graph, beta, time_limit=seconds, max_terms=max_terms, seed=seed).report
    peak = {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} if len(graph) > 1024 else {}
    return {"rows": [_row(point, _closed_form(name, graph, beta)) | peak]}


def coverage(name: str, beta: float, instance: int, max_terms: int, seconds: float) -> Result:
    """A run that is forced onto the approximate path, beside the exact answer. Misses are in stated errors."""
    graph = graph_of(name, instance=instance)
    exact = _model(graph, beta, time_limit=seconds)
    model = _model(graph, beta, max_terms=max_terms, time_limit=seconds, seed=instance)
    truth, point = exact.report, model.report
    assert truth.exact and not point.exact
    row = _row(point, truth.log_z)
    for key in FIGURES:
        noise = np.hypot(getattr(point, f"{key}_error"), getattr(truth, f"{key}_error"))
        row[f"{key}_miss"] = float((getattr(point, key) - getattr(truth, key)) / noise)
    # One spin a run, so that the marginals are counted as any other average.
    spin = model.labels[np.random.default_rng(instance).integers(len(graph))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", orderopt.ConvergenceWarning)
        miss = model.marginals()[spin][1] - exact.marginals()[spin][1]
    return {"rows": [row | {"marginal_miss": miss / model.marginal_errors()[spin][1]}]}


def first_order(name: str, seconds: float, seed: int) -> Result:
    """`name` is one of `KINDS`, or "fixed patterns" for `TWO_PATTERNS`. Misses are in stated errors."""
    rng = np.random.default_rng(seed)
    blocks = TWO_PATTERNS if name == "fixed patterns" else near_transition(name, rng)
    answers = blocks.answers()
    point = _model(blocks.graph(rng), blocks.beta, time_limit=seconds, seed=seed).report
    misses = {f"{key}_miss": (getattr(point, key) - answers[key]) / getattr(point, f"{key}_error") for key in FIGURES}
    return {"rows": [{"spins": int(blocks.sizes.sum()), "beta": blocks.beta} | _row(point, answers["log_z"]) | misses]}


def hard_family(name: str, seconds: float, seed: int) -> Result:
    """`name` is one of `FAMILIES`. Misses are in stated errors."""
    case = FAMILIES[name](np.random.default_rng(seed))
    answers, point = case.answers(), _model(case.model, case.beta, time_limit=seconds, seed=seed).report
    misses = {f"{key}_miss": (getattr(point, key) - answers[key]) / getattr(point, f"{key}_error") for key in answers}
    return {"rows": [{"spins": case.spins, "beta": case.beta} | _row(point, answers["log_z"]) | misses]}


def cold(name: str, beta: float, seconds: float, seed: int, path: str) -> Result:
    """A file of the Chimera data."""
    graph = orderopt.read_graph(Path(path, f"{name}.coo.xz"), format="ising")
    point = _model(graph, beta, time_limit=seconds, seed=seed).report
    return {"rows": [_row(point, None) | {"lowest_energy": f"{point.lowest_energy:.5f}"}]}


def by_order(name: str, beta: float, order: str, max_terms: int, seconds: float, path: str = "") -> Result:
    """`order` is "default", "found", "random" or the name of a baseline."""
    graph = graph_of(name, path)
    chosen: Order | None = None if order == "default" else order
    if order == "found":
        chosen = orderopt.find_order(graph, method="local", steps=10_000_000, tie_break=False)
    elif order == "random":
        chosen = np.random.default_rng(0).permutation(list(graph)).tolist()
    point = _model(graph, beta, order=chosen, max_terms=max_terms, time_limit=seconds).report
    return {"rows": [_row(point, _closed_form(name, graph, beta))]}
