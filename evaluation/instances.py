"""The benchmark graphs, with labels that give nothing away."""

import csv
import json
import lzma
import math
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np

import orderopt
from evaluation.generated import KINDS, generated
from evaluation.harness import Experiment, Row, grouped, ratio_interval
from orderopt.files.graphs.changes import break_nodes

PACE_SOURCE = "github.com/PACE-challenge/Treewidth-PACE-2017-instances (or -bonus-instances)"
TUNING_GRAPHS = frozenset(
    [
        *(f"ex{number:03}" for number in (19, 35, 79, 109, 125, 129, 153, 159, 169, 171, 189)),
        *("he039", "he106", "he110", "he151", "he153", "grid:32", "grid:100", "LKS_15", "Pedigree_12_10"),
        *("Pedigree_12_14", "Pedigree_13_12", "NY_11", "qucirc"),
        *("modgen-n200-m90860q08c40-14808.gaifman_2", "mrpp_8x8#24_14.gaifman_3"),
        *(f"Promedas_{name}" for name in ("11_7", "28_10", "51_12", "55_9", "63_8")),
        *(f"Promedus_{name}" for name in ("11_15", "12_15", "14_9", "18_10", "20_13", "34_12")),
    ]
)
"""The benchmark graphs that the search's design or defaults were chosen on. Tables mark them."""
_BROKEN_SHARE = 0.05
"""A round figure for the dead qubits of a real chip, not measured on one."""


def pace_files(data: Path, track: str) -> dict[str, str]:
    """The files of the "exact", "heuristic" or "bonus" track by name, or none after saying where they belong."""
    folder = data / "pace2017" / track
    files = {path.name.rpartition(".gr")[0]: str(path) for path in sorted(folder.glob("*.gr*"))}
    if not files:
        print(f"Skipping the PACE {track} instances. Put those of {PACE_SOURCE} in {folder}.")
    return files


def large_graphs(experiment: Experiment) -> dict[str, str]:
    """The paths of the PACE heuristic instances by name, or a small grid in a quick run or without the data."""
    files = pace_files(experiment.data, "heuristic")
    return {"grid:10": "grid:10"} if experiment.quick or not files else files


def circuit_files(data: Path) -> dict[str, str]:
    """The quantum circuits among the tensor networks, which `load` reads as line graphs."""
    patterns = {"sycamore": "sycamore*.json.xz", "qucirc": "qucirc*.json.xz"}
    return {name: str(path) for name, glob in patterns.items() for path in data.glob(f"tensor-networks/{glob}")}


def treewidths(data: Path) -> dict[str, int]:
    """The published treewidths that are at hand, by instance."""
    known: dict[str, int] = {}
    for table, key in ("treewidth.csv", "name"), ("bonus/treewidths.csv", "file"):
        if (path := data / "pace2017" / table).is_file():
            rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
            known |= {row[key].removesuffix(".gr.xz"): int(row["treewidth"]) for row in rows if row["treewidth"]}
    return known


def load(path: str, seed: int = 0) -> nx.Graph:
    """A file as it is, or any other graph shuffled. A name that ends in "-broken" loses 5% of its nodes.

    A tensor network gives its line graph.
    """
    if path.partition(":")[0] in KINDS:
        return shuffled(generated(path), seed)
    if path.endswith(".json.xz"):
        tensors = json.loads(lzma.decompress(Path(path).read_bytes()))["inputs"]
        return shuffled(nx.Graph(pair for tensor in tensors for pair in combinations(tensor, 2)), seed)
    graph = orderopt.read_graph(path.removesuffix("-broken"))
    if Path(path).is_file():
        return graph
    if path.endswith("-broken"):
        break_nodes(graph, _BROKEN_SHARE)
    return shuffled(graph, seed)


def shuffled(graph: nx.Graph, seed: int) -> nx.Graph:
    """Random labels from 1, edges in random sequence, and no attributes."""
    rng = np.random.default_rng(seed)
    label = dict(zip(graph, (rng.permutation(len(graph)) + 1).tolist(), strict=True))
    edges = [(label[u], label[v]) for u, v in graph.edges]
    plain = nx.empty_graph(range(1, len(graph) + 1))
    plain.add_edges_from(edges[index] for index in rng.permutation(len(edges)))
    return plain


def level(d: int, count: int) -> float:
    """(d, K) as one number for averaging: d, plus up to 1 for K. The 3 is arbitrary: K = 20 adds a half."""
    return d + math.log(count) / (math.log(count) + 3)


def ratio_summary(rows: list[Row], variant: str, reference: str) -> Row:
    """The geometric mean of d over the reference's, seed by seed, and the worst ratio of one graph's medians."""
    widths = {key: [run["d"] for run in runs] for key, runs in grouped(rows, "variant", "instance").items()}
    pairs = [(widths[variant, graph], widths[reference, graph]) for (graph,) in grouped(rows, "instance")]
    ratios = np.concatenate([np.divide(own, other) for own, other in pairs])
    worst = max(float(np.median(own) / np.median(other)) for own, other in pairs)
    return {"variant": variant, "over": reference, **ratio_interval(ratios.tolist()), "worst_median_ratio": worst}
