"""Seeded jobs through public names only, so that any release can run them.

`python -m tests.recorded.jobs` writes what they give to `outputs.json`. Do that only for a change that is meant to
alter them, and compare the figures first.
"""

import json
import warnings
from itertools import combinations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import orderopt

OUTPUTS = Path(__file__).with_name("outputs.json")


def glass(name):
    graph, rng = orderopt.read_graph(name), np.random.default_rng(1)
    nx.set_edge_attributes(graph, {edge: rng.normal(0, 0.6) for edge in sorted(graph.edges)}, "coupling")
    nx.set_node_attributes(graph, {node: rng.normal(0, 0.2) for node in sorted(graph)}, "field")
    return graph


def tables(side):
    rng, graph = np.random.default_rng(2), orderopt.read_graph(f"grid:{side}")
    counts = {node: 2 + node % 3 for node in graph}
    return orderopt.factor_graph([((u, v), rng.random((counts[u], counts[v]))) for u, v in sorted(graph.edges)])


def spins(rows, columns=10):
    return np.cumprod(np.random.default_rng(3).choice([1, -1], (rows, columns), p=[0.8, 0.2]), axis=1)


def survey(rows, gaps):
    rng = np.random.default_rng(4)
    codes = np.cumsum(rng.choice(3, (rows, 6), p=[0.7, 0.2, 0.1]), axis=1) % 3
    frame = pd.DataFrame(np.array(["low", "mid", "high"], object)[codes], columns=list("abcdef"))
    return frame.mask(rng.random(frame.shape) < gaps)


def searched(graph, **options):
    found = orderopt.find_order(graph, seed=1, **options)
    figures = {"d": found.d, "K": found.K, "terms": found.terms, "table_size": found.table_size}
    return figures | {"lower_d": found.lower_bound.d, "order": found.order}


def path(side, **options):
    lattice = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))
    found = orderopt.find_path(list(lattice.edges), [0], {node: 2 + node % 3 for node in lattice}, seed=1, **options)
    return {"flops": found.flops, "largest": found.largest}


def derived(graph, **options):
    model = orderopt.derive(graph, seed=1, **options)
    names = "exact", "log_z", "energy", "heat_capacity", "entropy", "abs_magnetisation", "lowest_energy"
    figures = {name: getattr(model.report, name) for name in (*names, "log_z_error")}
    if model.beta < np.inf:
        figures["marginal"] = list(model.marginals()[model.labels[1]].values())
    return figures


def penalties():
    matrix = np.diag(np.random.default_rng(5).normal(size=40) - 8.0 * 12)
    for pair in combinations(range(40), 2):
        matrix[pair] = -8.0
    return matrix


def fitted(rows, train, **options):
    model = orderopt.fit(rows[:train], seed=1, **options)
    return {"nll": float(-model.log_prob(rows[train:]).mean())}


JOBS = {
    "search dwave": lambda: searched("dwave", steps=5_000_000, tie_break=False),
    "search torus": lambda: searched("torus:9", steps=5_000_000),
    "search first": lambda: searched("grid:6", steps=2_000_000, first=[15, 1]),
    "search terms": lambda: searched("grid:8", steps=3_000_000, objective="terms"),
    "search size": lambda: searched(tables(6), steps=3_000_000, objective="size"),
    "search fit": lambda: searched(glass("grid:4"), steps=3_000_000, objective="fit"),
    "path exact": lambda: path(3),
    "path lattice": lambda: path(7, steps=2_000_000),
    "derive spins": lambda: derived(glass("grid:4"), beta=0.8),
    "derive spins given": lambda: derived(glass("grid:5"), given={7: 1, 20: -1}),
    "derive tables": lambda: derived(tables(4), given={3: 1}),
    "derive lowest": lambda: derived(glass("torus:5"), beta=np.inf),
    "derive projected": lambda: derived(glass("torus:5"), max_terms=8),
    "derive penalties": lambda: derived(penalties(), max_terms=8),
    "fit spins": lambda: fitted(spins(6000), 2000),
    "fit full": lambda: fitted(spins(6000), 2000, conditionals="full"),
    "fit table": lambda: fitted(survey(3000, 0), 1000),
    "fit gaps": lambda: fitted(survey(3000, 0.1), 1000),
}

if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        lines = [f" {json.dumps(name)}: {json.dumps(job())}" for name, job in JOBS.items()]
    OUTPUTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
