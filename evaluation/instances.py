"""The benchmark graphs, with labels that give nothing away."""

import csv
import math
from pathlib import Path

import networkx as nx
import numpy as np

import orderopt
from orderopt.graphs.named import with_broken_nodes

PACE_SOURCE = "github.com/PACE-challenge/Treewidth-PACE-2017-instances"


def pace_files(data: Path, track: str) -> dict[str, str]:
    """The files of the "exact" or "heuristic" track by name, or none after saying where they belong."""
    folder = data / "pace2017" / track
    files = {path.name.partition(".")[0]: str(path) for path in sorted(folder.glob("*.gr*"))}
    if not files:
        print(f"Skipping the PACE {track} instances. Put those of {PACE_SOURCE} in {folder}.")
    return files


def treewidths(data: Path) -> dict[str, int]:
    with (data / "pace2017" / "treewidth.csv").open(encoding="utf-8") as file:
        return {row["name"]: int(row["treewidth"]) for row in csv.DictReader(file)}


def load(path: str, seed: int = 0) -> nx.Graph:
    """A file as it is, or a named graph shuffled. A name that ends in "-broken" loses 5% of its nodes."""
    graph = orderopt.read_graph(path.removesuffix("-broken"))
    if Path(path).is_file():
        return graph
    return shuffled(with_broken_nodes(graph, 0.05) if path.endswith("-broken") else graph, seed)


def shuffled(graph: nx.Graph, seed: int) -> nx.Graph:
    """Random labels from 1, edges in random sequence, and no attributes."""
    rng = np.random.default_rng(seed)
    label = dict(zip(graph, (rng.permutation(len(graph)) + 1).tolist(), strict=True))
    edges = [(label[u], label[v]) for u, v in graph.edges]
    plain = nx.empty_graph(range(1, len(graph) + 1))
    plain.add_edges_from(edges[index] for index in rng.permutation(len(edges)))
    return plain


def level(d: int, count: int) -> float:
    """(d, K) as one number for averaging: d, plus up to 1 for K."""
    return d + math.log(count) / (math.log(count) + 3)
