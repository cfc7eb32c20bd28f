"""Edge lists, and the line of sizes that may stand above one."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import networkx as nx
import numpy as np

from orderopt.core.graph import MAX_NODES, check_size
from orderopt.files.columns.edges import Roles
from orderopt.files.graphs.lists import Listing, labels_in
from orderopt.files.objects.long_lists import Coded
from orderopt.files.objects.terms import TermCollector, add_notes
from orderopt.files.table import Row
from orderopt.support.errors import InputError, require


class Sizes(NamedTuple):
    """A line `nodes edges`, or `nodes nodes entries`."""

    line: int
    nodes: int
    edges: int

    @classmethod
    def of(cls, row: Row) -> "Sizes | None":
        match = re.fullmatch(r"([0-9]{1,15})(?: \1)? ([0-9]{1,15})", " ".join(row.cells))
        return match and cls(row.line, int(match[1]), int(match[2]))

    def all_nodes(self, labels: Collection[Hashable], first: int = 1) -> Collection[Hashable] | None:
        """With the isolated ones, counted from `first` if the `labels` allow. None if they do not fit at all."""
        if len(labels) == self.nodes:
            return labels
        ranges = (range(start, start + self.nodes) for start in (first, 1 - first))
        return next((span for span in ranges if all(type(label) is int and label in span for label in labels)), None)


@dataclass
class EdgeList:
    lines: np.ndarray
    ends: Coded
    weights: list[float | None]
    notes: list[str] = field(default_factory=list)
    declared_nodes: Collection[Hashable] = ()

    @classmethod
    def of(cls, listing: Listing, roles: Roles) -> "EdgeList":
        ends = labels_in(listing.cells[:, roles.ends], listing.lines, listing.notes)
        return cls(listing.lines, ends, listing.weights(roles.weight), roles.notes + listing.notes)

    def count_loops(self) -> int:
        return int(np.equal(*self.ends.codes.T).sum())

    def declare(self, sizes: Sizes, first: int = 1) -> None:
        """Hold the rows to the sizes above them, and take in the nodes that have no row."""
        require(
            sizes.edges in (len(self.lines), len(self.lines) - self.count_loops()),
            f"line {sizes.line} declares {sizes.nodes:,} nodes and {sizes.edges:,} edges, but {len(self.lines):,} "
            "follow; is the file cut short, or is that line an edge with no weight?",
        )
        check_size(sizes.nodes)
        if (nodes := sizes.all_nodes(set(self.ends.labels), first)) is None:
            raise InputError(f"line {sizes.line} declares {sizes.nodes:,} nodes, but the edges name others")
        self.declared_nodes = nodes

    def settle(self, sizes: Sizes, header: bool | None) -> None:
        """A first line as wide as the edges is taken for their sizes only at the user's word."""
        start = 0 if header else 1
        if sizes.edges == len(self.lines) - start > 0 and sizes.nodes <= MAX_NODES:
            self.declared_nodes = sizes.all_nodes(set(self.ends.cells()[start:].flat)) or ()
            require(
                header or not self.declared_nodes,
                f"line {sizes.line} could be an edge, or declare {sizes.nodes:,} nodes and {sizes.edges:,} edges; "
                "say --graph-header yes for sizes, or no for an edge",
            )

    def graph(self, repeats: str | None) -> nx.Graph:
        terms = TermCollector(repeats)
        terms.add_all(self.ends, self.weights, self.lines)
        graph = terms.graph()
        graph.add_nodes_from(self.declared_nodes)
        return add_notes(graph, *self.notes)
