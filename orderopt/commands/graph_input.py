"""The graph and the evidence that a command's flags name."""

from collections.abc import Hashable

import networkx as nx

from orderopt.commands.flag_values import split_labels, split_pairs, yes_or_no
from orderopt.core.labels import index_nodes
from orderopt.files.graphs import changes
from orderopt.files.graphs.choices import Choices
from orderopt.files.graphs.evidence import read_evidence
from orderopt.files.graphs.reading import graph_with_notes
from orderopt.files.objects.carried import has_tables
from orderopt.support.arguments import seed_of
from orderopt.support.errors import require
from orderopt.support.settings.inputs import InputSettings


def load_graph(settings: InputSettings) -> nx.Graph:
    """It raises no warnings, since the command reports the graph's notes."""
    require(
        not (settings.evidence and settings.broken),
        "--evidence counts the variables, and --broken removes some; name them with --given",
    )
    header, columns = yes_or_no(settings.graph_header, "--graph-header"), split_labels(settings.edge_columns) or None
    choices = Choices(settings.graph_format, header, columns, settings.repeats, settings.threshold, settings.problem)
    return graph_with_notes(str(settings.graph), choices, settings.broken)


def load_given(settings: InputSettings, graph: nx.Graph) -> dict[Hashable, Hashable]:
    """The observed values of --evidence and --given, by label."""
    pairs = [item.partition("=") for item in split_pairs(settings.given)]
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
    require(
        not (settings.evidence and has_tables(graph)),
        f"--evidence is for the file's own model, which a {family} would replace; name the spins with --given",
    )
    return changes.with_couplings(graph, family, seed if settings.instance is None else seed_of(settings.instance))
