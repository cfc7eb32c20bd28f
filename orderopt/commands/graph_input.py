"""The graph, orders and evidence that a command's flags name."""

import logging
from collections.abc import Hashable
from pathlib import Path

import networkx as nx
import numpy as np

from orderopt.commands.flag_values import split_labels, yes_or_no
from orderopt.core.graph import index_graph, index_nodes
from orderopt.core.ising import has_couplings, paper_model
from orderopt.core.ordering.baselines import ORDER_NAMES
from orderopt.files.graphs.evidence import read_evidence
from orderopt.files.graphs.named import with_broken_nodes
from orderopt.files.graphs.reading import graph_with_notes
from orderopt.files.objects.factors import has_tables
from orderopt.files.objects.terms import add_notes, thresholded
from orderopt.files.objects.values import cardinalities_of
from orderopt.files.stored.orders import read_order
from orderopt.support.errors import require
from orderopt.support.settings.inputs import InputSettings

_MODEL_KEYS = ("energy", "energy_offset", "factors", "terms", "variables")
_RESIDUE = 1e-6
"""Of the strongest coupling. A judgement, which only decides whether the report gives advice."""
_log = logging.getLogger(__name__)


def load_graph(settings: InputSettings) -> nx.Graph:
    """The caller reports `graph.graph["notes"]`."""
    threshold = settings.threshold
    require(threshold is None or threshold >= 0, f"the threshold must be 0 or more, not {threshold}")
    require(
        not (settings.evidence and settings.broken),
        "--evidence counts the variables, and --broken removes some; name them with --given",
    )
    graph = graph_with_notes(
        str(settings.graph),
        format=settings.graph_format,
        header=yes_or_no(settings.graph_header, "--graph-header"),
        columns=split_labels(settings.edge_columns) or None,
        repeats=settings.repeats,
    )
    _log.info("read %s: %s, %s", settings.graph, graph.graph.get("read_as", "named graph"), size_text(graph))
    if threshold is not None and has_couplings(graph):
        graph = thresholded(graph, threshold)
    elif threshold is not None:
        _log.info("note: --threshold has no effect: the graph has no couplings")
    elif "matrix" in graph.graph.get("read_as", ""):
        add_notes(graph, *_residue_notes(graph))
    return with_broken_nodes(graph, settings.broken) if settings.broken else graph


def _residue_notes(graph: nx.Graph) -> list[str]:
    """A learned matrix may hold values like 10⁻¹⁰ where it means 0, and so be a complete graph."""
    strengths = np.abs(np.fromiter((coupling for *_, coupling in graph.edges(data="coupling")), float))
    weak = np.count_nonzero(strengths <= (limit := _RESIDUE * strengths.max(initial=0)))
    return [f"{weak:,} of the edges are no stronger than {limit:.2g}; --threshold would drop them"] if weak else []


def size_text(graph: nx.Graph) -> str:
    return f"{len(graph):,} nodes, {graph.number_of_edges():,} edges"


def load_order(name_or_path: str, graph: nx.Graph) -> str | list[Hashable]:
    """A name is left for the library to resolve, and so is a bare word that is no file, so that it lists the names."""
    path = Path(name_or_path)
    is_name = name_or_path in ORDER_NAMES or not (path.exists() or path.suffix)
    return name_or_path if is_name else read_order(path, graph)


def load_given(settings: InputSettings, graph: nx.Graph) -> dict[Hashable, Hashable]:
    """The observed values of --evidence and --given, by label."""
    pairs = [item.partition("=") for item in split_labels(settings.given)]
    require(all(name and value for name, _, value in pairs), f"--given takes NAME=VALUE pairs, not {settings.given!r}")
    given = read_evidence(settings.evidence, graph) if settings.evidence else {}
    if not pairs:
        return given
    labels = list(graph)
    nodes = index_nodes([name.strip() for name, _, _ in pairs], labels, "--given").tolist()
    for node, (_, _, value) in zip(nodes, pairs, strict=True):
        require(labels[node] not in given, f"--given names {labels[node]!r}, which --evidence has observed already")
        given[labels[node]] = value.strip()
    return given


def with_couplings(graph: nx.Graph, settings: InputSettings, seed: int) -> nx.Graph:
    """The same edges, with one of the paper's models in place of any that the graph has."""
    family = settings.couplings or "ferromagnet"
    indexed, labels = index_graph(graph)
    for label, count in zip(labels, cardinalities_of(graph, labels).tolist(), strict=True):
        require(count == 2, f"this run needs a model of spins, such as a {family}, but {label!r} has {count} values")
    require(
        not (settings.evidence and has_tables(graph)),
        f"--evidence is for the file's own model, which a {family} would replace; name the spins with --given",
    )
    with_model = paper_model(indexed, family, np.random.default_rng(seed)).to_networkx(labels)
    kept = {key: value for key, value in graph.graph.items() if key not in _MODEL_KEYS}
    with_model.graph = {**kept, "family_of_couplings": family}
    if has_tables(graph):
        add_notes(with_model, f"the model's own factors are replaced by a {family} of ±1 spins on its edges")
    elif has_couplings(graph):
        add_notes(with_model, f"the graph's own couplings and fields are replaced by a {family}")
    return with_model
