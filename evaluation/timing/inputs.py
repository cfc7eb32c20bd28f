"""Seeded inputs of any size. Files go into the working folder, and what is slow to make is made once."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import dimod
import networkx as nx
import numpy as np
import pandas as pd
from scipy import io, sparse

import orderopt

SEED = 2718
"""Used for nothing else, so no constant was chosen on these inputs."""
_VALUES = "low", "middle", "high"
_MEMORY = 6
"""A variable of a network or a table depends on those at most so far before it, which fixes the width."""

Writer = Callable[[int, Path], object]


@cache
def lattice(nodes: int) -> nx.Graph:
    """A square glass, in shuffled sequence."""
    side, rng = math.isqrt(nodes), np.random.default_rng(SEED)
    return _glass(nx.grid_2d_graph(side, nodes // side), rng.permutation(side * (nodes // side)), rng)


@cache
def strip(nodes: int) -> nx.Graph:
    """A glass of at most eight rows, so that exact answers take linear time."""
    rows = min(8, math.isqrt(nodes))
    return _glass(nx.grid_2d_graph(nodes // rows, rows), np.arange(nodes), np.random.default_rng(SEED))


def _glass(grid: nx.Graph, places: np.ndarray, rng: np.random.Generator) -> nx.Graph:
    labels, graph = dict(zip(grid, (places + 1).tolist(), strict=False)), nx.empty_graph(range(1, len(grid) + 1))
    graph.add_edges_from((labels[u], labels[v], {"coupling": round(rng.normal(0, 0.5), 4) or 1}) for u, v in grid.edges)
    return graph


def energy(nodes: int) -> dimod.BinaryQuadraticModel:
    return dimod.BQM.from_ising({}, {(u - 1, v - 1): j for u, v, j in strip(nodes).edges(data="coupling")})


def tensors(count: int) -> tuple[list[list[int]], list[int], dict[int, int]]:
    """The inputs, output and sizes of a strip whose bonds have two values."""
    graph = strip(count)
    bonds = {frozenset(edge): number for number, edge in enumerate(graph.edges)}
    inputs = [[bonds[frozenset(edge)] for edge in graph.edges(node)] for node in graph]
    return inputs, [], dict.fromkeys(bonds.values(), 2)


def factors(variables: int) -> list[tuple[list[int], np.ndarray]]:
    """A Bayesian network with three values, and up to three parents, for each variable."""
    rng, result = np.random.default_rng(SEED), []
    for child in range(variables):
        parents = rng.permutation(np.arange(max(0, child - _MEMORY), child))[:3].tolist()
        result.append(([*parents, child], rng.dirichlet(np.ones(3), (3,) * len(parents))))
    return result


@cache
def spins(reads: int, count: int = 64) -> np.ndarray:
    return orderopt.derive(strip(count)).sample(reads, SEED)


def categories(rows: int, columns: int = 20, gaps: float = 0.0) -> pd.DataFrame:
    frame = derived_network(columns).sample_frame(rows, SEED).astype(object)
    return frame.mask(np.random.default_rng(SEED).random(frame.shape) < gaps)


def numbers(rows: int, columns: int = 5) -> pd.DataFrame:
    """Each column is a bent copy of the one before it, with noise."""
    cells = np.random.default_rng(SEED).normal(size=(columns, rows))
    for column in range(1, columns):
        cells[column] += 2 * np.tanh(cells[column - 1])
    return pd.DataFrame(cells.T.round(4)).add_prefix("x")


def _once(make: Callable[[int], Any]) -> Callable[[int], Any]:
    """Each call gets a copy, which has forgotten what earlier calls worked out."""
    made = cache(make)
    return lambda size: replace(made(size))


derived_strip = _once(lambda nodes: orderopt.derive(strip(nodes)))
derived_network = _once(lambda variables: orderopt.derive(file("network.bif", variables)))
fitted_spins = _once(lambda count: orderopt.fit(spins(2000, count), strip(count), "sequential", l1=0.01))
fitted_table = _once(lambda columns: orderopt.fit(categories(2000, columns)))
scored = _once(lambda nodes: orderopt.score_order(strip(nodes), "sequential"))
found_path = _once(lambda count: orderopt.find_path(*tensors(count), steps=100_000))


def _lines(head: str, line: str) -> Writer:
    """A lattice, with a line for each edge."""

    def write(nodes: int, path: Path) -> None:
        graph = lattice(nodes)
        edges = "".join(line.format(u=u, v=v, j=j) + "\n" for u, v, j in graph.edges(data="coupling"))
        path.write_text(head.format(nodes=len(graph), edges=graph.number_of_edges(), last=len(graph) + 1) + edges)

    return write


def _metis(nodes: int, path: Path) -> None:
    graph = lattice(nodes)
    rows = [[len(graph), graph.number_of_edges()], *graph.adj.values()]
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def _matrix(nodes: int) -> sparse.csr_array:
    return nx.to_scipy_sparse_array(lattice(nodes), weight="coupling")


def _bif(variables: int, path: Path) -> None:
    blocks = ["network generated {\n}"]
    blocks += [f"variable v{v} {{\n  type discrete [ 3 ] {{ {', '.join(_VALUES)} }};\n}}" for v in range(variables)]
    for (*parents, child), table in factors(variables):
        keys = [f"({', '.join(key)})" if key else "table" for key in product(_VALUES, repeat=len(parents))]
        cells = [", ".join(f"{p:.6f}" for p in row) for row in table.reshape(-1, 3).tolist()]
        head = f"v{child}" + " | " * bool(parents) + ", ".join(f"v{parent}" for parent in parents)
        blocks.append(f"probability ( {head} ) {{\n" + "".join(map("  {} {};\n".format, keys, cells)) + "}")
    path.write_text("\n".join(blocks) + "\n")


def _uai(variables: int, path: Path) -> None:
    network = factors(variables)
    scopes = [" ".join(map(str, [len(scope), *scope])) for scope, _ in network]
    tables = [f"\n{table.size}\n" + " ".join(f"{p:.6f}" for p in table.flat) for _, table in network]
    path.write_text("\n".join(["BAYES", str(variables), "3 " * variables, str(variables), *scopes, *tables, ""]))


def _cnf(variables: int, path: Path) -> None:
    clauses = [f"{v} -{v + 1} {v + 2} 0\n" for v in range(1, variables - 1)]
    path.write_text(f"p cnf {variables} {len(clauses)}\n" + "".join(clauses))


def _bits(reads: int) -> list[str]:
    return np.where(spins(reads) > 0, b"1", b"0").view("S64").astype(str).ravel().tolist()


def _fasta(reads: int, path: Path) -> None:
    bases = str.maketrans("01", "AC")
    path.write_text("".join(f">s{number}\n{row.translate(bases)}\n" for number, row in enumerate(_bits(reads))))


def _plan(jobs: int, path: Path) -> None:
    path.write_text(f'[[job]]\ngraph = "grid:8"\nmethod = "local"\nsteps = 1_000_000\nseed = {list(range(jobs))}\n')


def _json(content: Callable[[int], object]) -> Writer:
    return lambda size, path: path.write_text(json.dumps(content(size)))


GRAPH_FILES: dict[str, Writer] = {
    "edges.csv": _lines("source,target,coupling\n", "{u},{v},{j}"),
    "gset.txt": _lines("{nodes} {edges}\n", "{u} {v} {j}"),
    "pace.gr": _lines("p tw {nodes} {edges}\n", "{u} {v}"),
    "dimacs.col": _lines("p edge {nodes} {edges}\n", "e {u} {v}"),
    "konect.tsv": _lines("% sym weighted\n", "{u} {v} {j}"),
    "ising.coo": _lines("# vartype=SPIN\n", "{u} {v} {j}"),
    "qubist.qh": _lines("{last} {edges}\n", "{u} {v} {j}"),
    "qbsolv.qubo": _lines("p qubo 0 {last} 0 {edges}\n", "{u} {v} {j}"),
    "or-library.txt": _lines("1\n{nodes} {edges}\n", "{u} {v} {j}"),
    "terms.csv": _lines("i,j,k,J\n", "{u},{v},1000000{u},{j}"),
    "metis.graph": _metis,
    "neighbours.adjlist": lambda nodes, path: nx.write_adjlist(lattice(nodes), path),
    "graph.graphml": lambda nodes, path: nx.write_graphml(lattice(nodes), path),
    "dimod.json": _json(lambda nodes: energy(nodes).to_serializable()),
    "sparse.npz": lambda nodes, path: sparse.save_npz(path, _matrix(nodes)),
    "sparse.mtx": lambda nodes, path: io.mmwrite(path, _matrix(nodes)),
    "sparse.mat": lambda nodes, path: io.savemat(path, {"J": _matrix(nodes)}),
    "formula.cnf": _cnf,
}
"""By their nodes."""
MATRIX_FILES: dict[str, Writer] = {
    "matrix.csv": lambda cells, path: np.savetxt(path, _matrix(math.isqrt(cells)).toarray(), "%g", ","),
    "matrix.npy": lambda cells, path: np.save(path, _matrix(math.isqrt(cells)).toarray()),
}
NETWORK_FILES: dict[str, Writer] = {"network.bif": _bif, "network.uai": _uai}
SPIN_FILES: dict[str, Writer] = {
    "spins.csv": lambda reads, path: np.savetxt(path, spins(reads), "%d", ","),
    "spins.npy": lambda reads, path: np.save(path, spins(reads)),
    "spins.mat": lambda reads, path: io.savemat(path, {"samples": spins(reads)}),
    "bits.txt": lambda reads, path: path.write_text("\n".join(_bits(reads)) + "\n"),
    "qiskit.json": _json(lambda reads: dict.fromkeys(_bits(reads), 1)),
    "sample-set.json": _json(lambda reads: dimod.SampleSet.from_samples(spins(reads), "SPIN", 0).to_serializable()),
}
TABLE_FILES: dict[str, Writer] = {
    "categories.csv": lambda rows, path: categories(rows, gaps=0.1).to_csv(path, index=False),
    "numbers.csv": lambda rows, path: numbers(rows, 20).to_csv(path, index=False),
    "categories.parquet": lambda rows, path: categories(rows, gaps=0.1).to_parquet(path),
    "alignment.fasta": _fasta,
}
_FILES: dict[str, Writer] = {
    **GRAPH_FILES,
    **MATRIX_FILES,
    **NETWORK_FILES,
    **SPIN_FILES,
    **TABLE_FILES,
    "strip.csv": lambda nodes, path: nx.to_pandas_edgelist(strip(nodes)).to_csv(path, index=False),
    "tensors.json": _json(lambda count: dict(zip(("inputs", "output", "size_dict"), tensors(count), strict=True))),
    "order.json": lambda nodes, path: orderopt.write_order(scored(nodes), path),
    "strip.npz": lambda nodes, path: orderopt.write_model(derived_strip(nodes), path),
    "network.npz": lambda variables, path: orderopt.write_model(derived_network(variables), path),
    "plan.toml": _plan,
}


def file(name: str, size: int) -> str:
    if not (path := Path(f"{size}-{name}")).exists():
        _FILES[name](size, path)
    return str(path)
