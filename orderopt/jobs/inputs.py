"""A job's graph, samples and orders, from its settings."""

import logging
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import networkx as nx
import numpy as np

from orderopt.api.inputs import TrainingData, choices_for_validation, paired
from orderopt.api.learning import learn_ising
from orderopt.files.columns.samples import SampleChoices
from orderopt.files.graphs.evidence import read_evidence
from orderopt.files.graphs.reading import graph_with_notes
from orderopt.files.samples.reading import choices_of, table_with_notes
from orderopt.files.stored.orders import read_order
from orderopt.graphs.factors import has_tables
from orderopt.graphs.indexed import index_graph, index_nodes
from orderopt.graphs.named import with_broken_nodes
from orderopt.graphs.terms import add_notes, thresholded
from orderopt.graphs.variables import cardinalities_of
from orderopt.models.ising import has_couplings, paper_model
from orderopt.models.records import Records
from orderopt.models.samples import Samples
from orderopt.ordering.baselines import ORDER_NAMES
from orderopt.support.errors import require
from orderopt.support.settings.inputs import InputSettings
from orderopt.support.settings.learning import FitSettings

Progress = Callable[[str], None] | None
_MODEL_KEYS = ("energy", "energy_offset", "factors", "terms", "variables")
_RESIDUE = 1e-6
"""Of the strongest coupling. A judgement, which only decides whether the report gives advice."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    graph: nx.Graph
    train: Samples | None
    test: Samples | None


def _yes_or_no(answer: str | None, flag: str) -> bool | None:
    require(answer in (None, "yes", "no"), f"{flag} takes yes or no, not {answer!r}")
    return None if answer is None else answer == "yes"


def _column_roles(text: str | None) -> dict[str, str] | None:
    pairs = [item.rpartition("=") for item in split_labels(text)]
    require(all(name for name, _, _ in pairs), f"--column-roles takes COLUMN=ROLE pairs, not {text!r}")
    return {name.strip(): role.strip().lower() for name, _, role in pairs} or None


def _choices(settings: InputSettings, spins: int | None, only_spins: bool) -> SampleChoices:
    require(settings.samples, "give --samples")
    header, roles = _yes_or_no(settings.header, "--header"), _column_roles(settings.column_roles)
    return choices_of(header, settings.first_column, roles, spins=spins, only_spins=only_spins)


def _read_table(path: str, choices: SampleChoices) -> Samples | Records:
    data = table_with_notes(path, choices)
    _log.info("read %s: %r", path, data)
    return data


def _read_samples(settings: InputSettings, spins: int | None) -> Samples:
    return cast(Samples, _read_table(str(settings.samples), _choices(settings, spins, only_spins=True)))


def load_samples(settings: InputSettings, spins: int | None = None) -> Samples:
    """For a command with no report to carry the reader's notes, so they are logged."""
    samples = _read_samples(settings, spins)
    for note in samples.notes:
        _log.info("note: %s", note)
    return samples


def load_training_data(settings: FitSettings, valid: str | None, spins: int | None = None) -> TrainingData:
    """The samples, and those of the file `valid` on the same values. The reader's notes are logged."""
    choices = _choices(settings, spins, only_spins=False)
    train = _read_table(str(settings.samples), choices)
    held = _read_table(valid, choices_for_validation(choices, train)) if valid else None
    for note in dict.fromkeys([*train.notes, *(held.notes if held else ())]):
        _log.info("note: %s", note)
    return paired(train, held, settings.missing)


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
        header=_yes_or_no(settings.graph_header, "--graph-header"),
        columns=split_labels(settings.edge_columns) or None,
        repeats=settings.repeats,
    )
    _log.info("read %s: %s, %s", settings.graph, graph.graph.get("read_as", "named graph"), _size(graph))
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


def _size(graph: nx.Graph) -> str:
    return f"{len(graph):,} nodes, {graph.number_of_edges():,} edges"


def learn_graph(settings: InputSettings, samples: Samples, progress: Progress) -> nx.Graph:
    learned = learn_ising(samples, penalty=settings.penalty, threshold=settings.threshold, progress=progress)
    graph = learned.graph
    graph.name = f"learned from {Path(str(settings.samples)).name}"
    _log.info("learned a graph: %s above the threshold %.3g", _size(graph), learned.threshold)
    return graph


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


def split_labels(text: str | None) -> list[str]:
    """The labels between commas. Commas inside a tuple's brackets do not count."""
    return [label for part in re.findall(r"(?:\([^()]*\)|[^,])+", text or "") if (label := part.strip())]


def load_inputs(
    settings: InputSettings, progress: Progress, seed: int = 0, holdout: float = 0.0, needs_model: bool = False
) -> Inputs:
    """Reads are held out before anything looks at them, the learning of the graph included.

    With `needs_model`, a graph with no model of its own becomes a ferromagnet. The graph's notes include the samples'.
    """
    require(settings.graph or settings.samples, "give --graph, --samples or both")
    graph = load_graph(settings) if settings.graph else None
    if settings.samples:
        samples = _read_samples(settings, None if graph is None else len(graph))
        train, test = samples.split(holdout, seed)
        graph = learn_graph(settings, train, progress) if graph is None else graph
        return Inputs(add_notes(graph, *(f"in the samples, {note}" for note in samples.notes)), train, test)
    assert graph is not None
    if settings.couplings or (needs_model and not (has_couplings(graph) or has_tables(graph))):
        graph = _with_couplings(graph, settings, seed)
    return Inputs(graph, None, None)


def _with_couplings(graph: nx.Graph, settings: InputSettings, seed: int) -> nx.Graph:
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
