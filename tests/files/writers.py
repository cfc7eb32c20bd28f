"""Random graphs and samples, saved by the libraries that users save them with."""

import json

import dimod
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from dimod.serialization import coo
from scipy import sparse

ENDS = [("source", "target"), ("i", "j"), ("u", "v"), ("From", "To"), ("node_1", "node_2"), ("siteA", "siteB")]
WEIGHTS = ["weight", "J", "coupling", "Jzz", "J_ij"]
COUNTS = ["count", "Counts", "num_occurrences", "sample_weight"]


def random_model(rng):
    """Nodes from 1, the last perhaps isolated. Each kind of coupling is one that users have."""
    size = rng.randint(2, 9)
    graph = nx.empty_graph(range(1, size + 1))
    draw = rng.choice([lambda: rng.choice([-1, 1]), lambda: rng.randint(1, 4), lambda: round(rng.uniform(0.1, 2), 3)])
    pairs = [rng.sample(pair, 2) for pair in nx.complete_graph(graph).edges]
    for u, v in rng.sample(pairs, rng.randint(1, min(len(pairs), 12))):
        graph.add_edge(u, v, coupling=draw())
    return graph


def _relabelled(graph, rng):
    names = rng.choice([range(10), range(1, 11), range(100, 1000, 70), "abcdefghk", [f"q{k}" for k in range(10)]])
    return nx.relabel_nodes(graph, dict(zip(graph, names, strict=False)))


def _as_listed(graph, weighted):
    """What an edge list keeps."""
    return nx.Graph(graph.edges(data=True) if weighted else list(graph.edges))


def _with_extras(frame, rng, extras):
    for name in rng.sample(sorted(extras), rng.randint(0, 2)):
        frame.insert(rng.randint(0, frame.shape[1]), name, [extras[name](row) for row in range(len(frame))])
    return frame


def _save_frame(frame, rng, path, header=True):
    separator = rng.choice(",;\t ")
    decimal = rng.choice(".,") if separator == ";" else "."
    index = header and separator != " " and rng.random() < 0.3
    frame.to_csv(path, sep=separator, decimal=decimal, header=header, index=index, quoting=rng.choice([0, 0, 1, 2]))


def pandas_edges(graph, rng, path):
    graph = _as_listed(_relabelled(graph, rng), weighted := rng.random() < 0.6)
    frame = nx.to_pandas_edgelist(graph, *rng.choice(ENDS)).rename(columns={"coupling": rng.choice(WEIGHTS)})
    if weighted and rng.random() < 0.3:
        frame = frame.iloc[:, [2, 0, 1]]
    extras = {
        "id": lambda row: row,
        "key": lambda row: 0,
        "edge_type": lambda row: rng.choice([0, 1, 2]),
        "label": lambda row: f"bond{row}",
        "stderr": lambda row: round(rng.random(), 3),
    }
    _save_frame(_with_extras(frame, rng, extras), rng, path)
    return graph


def bare_edges(graph, rng, path):
    graph = _as_listed(_relabelled(graph, rng), rng.random() < 0.5)
    if rng.random() < 0.5:
        _save_frame(nx.to_pandas_edgelist(graph), rng, path, header=False)
    else:
        nx.write_edgelist(graph, path, delimiter=rng.choice(" ,\t"), data=rng.choice([True, ["coupling"]]))
    return graph


def _matrix(graph, rng):
    for node in graph:
        graph.nodes[node]["field"] = rng.choice([0, 0, 0.25]) if len(graph) % 2 else 0
    matrix = nx.to_numpy_array(graph, weight="coupling") + np.diag([field for _, field in graph.nodes(data="field")])
    return rng.choice([np.asarray, np.triu, np.tril])(matrix)


def pandas_matrix(graph, rng, path):
    graph = _relabelled(graph, rng)
    frame = pd.DataFrame(_matrix(graph, rng), list(graph), list(graph))
    frame.to_csv(path, sep=rng.choice(",;\t"), index=rng.random() < 0.7)
    return graph


def array_matrix(graph, rng, path):
    matrix = _matrix(graph, rng)
    with path.open("wb") as file:
        rng.choice(
            [
                lambda: np.savetxt(file, matrix, rng.choice(["%g", "%.18e"]), rng.choice(" ,")),
                lambda: np.save(file, matrix),
                lambda: scipy.io.mmwrite(file, rng.choice([np.asarray, sparse.coo_array])(matrix)),
                lambda: scipy.io.savemat(file, {"J": rng.choice([np.asarray, sparse.csc_array])(matrix)}),
            ]
        )()
    return graph


def sparse_npz(graph, rng, path):
    sparse.save_npz(path, rng.choice([sparse.csr_array, sparse.coo_matrix, sparse.dia_array])(_matrix(graph, rng)))
    return graph


def graphml(graph, rng, path):
    graph = _relabelled(graph, rng)
    saved = rng.choice([nx.Graph, nx.DiGraph, nx.MultiGraph])(graph)
    nx.set_edge_attributes(saved, 3, "type")
    nx.write_graphml(saved, path)
    return graph


def _energy(graph, rng):
    graph = nx.relabel_nodes(graph, lambda node: node - 1)
    nx.set_node_attributes(graph, 0.5, "field")
    couplings = {(u, v): -value for u, v, value in graph.edges(data="coupling")}
    model = dimod.BQM(dict.fromkeys(graph, -0.5), couplings, 0, "SPIN")
    return graph, model.change_vartype(rng.choice(["SPIN", "BINARY"]), inplace=False)


def dimod_model(graph, rng, path):
    graph, model = _energy(graph, rng)
    path.write_text(rng.choice([json.dumps(model.to_serializable()), coo.dumps(model, vartype_header=True)]))
    return graph


def qbsolv(graph, rng, path):
    graph, model = _energy(graph, rng)
    linear, quadratic = model.binary.linear, model.binary.quadratic
    rows = [f"{v} {v} {bias}" for v, bias in linear.items()] + [f"{v} {u} {b}" for (u, v), b in quadratic.items()]
    path.write_text("\n".join([f"p qubo 0 {len(graph)} {len(linear)} {len(quadratic)}", *rows]))
    return graph


def declared_sizes(graph, rng, path):
    """Gset, METIS, PACE, DIMACS or CNF."""
    sizes, edges = f"{len(graph)} {len(graph.edges)}", list(graph.edges(data="coupling"))
    formats = [
        [sizes, *(f"{u} {v} {value}" for u, v, value in edges)],
        [sizes, *(" ".join(map(str, graph[node])) for node in graph)],
        [f"p tw {sizes}", *(f"{u} {v}" for u, v, _ in edges)],
        [f"p edge {sizes}", *(f"e {u} {v}" for u, v, _ in edges)],
        [f"p cnf {sizes}", *(f"{u} -{v} 0" for u, v, _ in edges)],
    ]
    path.write_text("\n".join(lines := rng.choice(formats)) + "\n")
    return graph if lines is formats[0] else nx.compose(nx.create_empty_copy(graph), _as_listed(graph, False))


GRAPH_WRITERS = {
    "edges.csv": pandas_edges,
    "edges.txt": bare_edges,
    "matrix.csv": pandas_matrix,
    "matrix.dat": array_matrix,
    "matrix.npz": sparse_npz,
    "graph.graphml": graphml,
    "model.txt": dimod_model,
    "model.qubo": qbsolv,
    "sizes.graph": declared_sizes,
}


def random_samples(rng):
    """A frame of bits, and counts or None. No spin is constant, and a histogram's rows differ."""
    spins, is_histogram = rng.randint(2, 6), rng.random() < 0.5
    rows = [(0,) * spins, (1,) * spins] + [tuple(rng.choices([0, 1], k=spins)) for _ in range(rng.randint(1, 12))]
    rows = list(dict.fromkeys(rows)) if is_histogram else rows
    rng.shuffle(rows)
    names = rng.choice(["abcdef", [f"s{k}" for k in range(6)], range(6), range(1, 7), range(8, 50, 7)])
    counts = [rng.choice([1, 2, 5, 13, 40, 270]) for _ in rows[1:]] + [17] if is_histogram else None
    return pd.DataFrame(rows, columns=list(names)[:spins]), counts


def _coded(bits, rng):
    return rng.choice([bits, 2 * bits - 1, 2.0 * bits - 1, bits.astype(bool)])


def pandas_samples(bits, counts, rng, path):
    frame = _coded(bits, rng).copy()
    if counts:
        frame.insert(rng.choice([0, frame.shape[1]]), rng.choice(COUNTS), counts)
    extras = {
        "id": lambda row: 101 + row,
        "sweep": lambda row: 10 * row,
        "energy": lambda row: round(rng.gauss(0, 3), 2),
        "run": lambda row: f"run{row}",
    }
    _save_frame(_with_extras(frame, rng, extras), rng, path)
    return tuple(bits.columns)


def numpy_samples(bits, counts, rng, path):
    rows = _coded(bits, rng).to_numpy(int)
    rows = np.insert(rows, rng.choice([0, rows.shape[1]]), counts, axis=1) if counts else rows
    with path.open("wb") as file:
        if rng.random() < 0.3:
            np.save(file, rows)
        else:
            np.savetxt(file, rows, rng.choice(["%d", "%.18e", "%+d"]), rng.choice(" ,\t"))
    return tuple(range(1, bits.shape[1] + 1))


def dimod_samples(bits, counts, rng, path):
    vectors = {"is_feasible": [rng.random() < 0.5 for _ in range(len(bits))]} if rng.random() < 0.5 else {}
    energies = [rng.choice([-1.0, 1.0, 0.0]) for _ in range(len(bits))]
    sample_set = dimod.SampleSet.from_samples(
        (bits.to_numpy(), list(bits.columns)), "BINARY", energies, num_occurrences=counts or [1] * len(bits), **vectors
    ).change_vartype(rng.choice(["SPIN", "BINARY"]))
    if rng.random() < 0.3:
        path.write_text(json.dumps(sample_set.to_serializable()))
    else:
        _save_frame(sample_set.to_pandas_dataframe(), rng, path)
    return tuple(bits.columns)


def bit_strings(bits, counts, rng, path):
    strings = ["".join(map(str, row)) for row in bits.to_numpy()]
    if counts and rng.random() < 0.4:
        path.write_text(json.dumps({string[::-1]: count for string, count in zip(strings, counts, strict=True)}))
        return tuple(range(bits.shape[1]))
    columns = {"bitstring": strings} | ({"count": counts} if counts else {})
    _save_frame(
        pd.DataFrame(columns).sample(frac=1, axis=1, random_state=rng.randrange(9)), rng, path, rng.random() < 0.5
    )
    return tuple(range(1, bits.shape[1] + 1))


SAMPLE_WRITERS = {
    "frame.csv": pandas_samples,
    "rows.dat": numpy_samples,
    "set.txt": dimod_samples,
    "bits.txt": bit_strings,
}
