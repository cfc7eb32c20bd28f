"""Graph formats that declare what they are: PACE and DIMACS, UAI, GraphML, Matrix Market and JSON models."""

import io
import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import networkx as nx
import scipy.io
from scipy import sparse

from orderopt.files.access import label_from_text, open_binary, open_text, parsing, read_arrays, read_json
from orderopt.graphs import convert
from orderopt.graphs.indexed import check_size
from orderopt.support.errors import InputError, require

PACE_HEADER = re.compile(r"\s*p\s+[a-z]+\s+\d+\s+\d+\s*$", re.IGNORECASE)


def pace_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The words of each line that is neither blank nor a comment."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            words = line.lower().split()
            if words and words[0][0] not in "c#%":
                yield number, words


def whole_numbers(words: list[str], number: int) -> list[int]:
    if not all(word.isascii() and word.isdigit() and len(word) < 19 for word in words):
        raise InputError(f"line {number}: {' '.join(words)[:60]!r} should be whole numbers")
    return list(map(int, words))


def read_pace(path: Path) -> nx.Graph:
    """PACE `.gr`, and DIMACS, which only adds an `e` before each edge."""
    lines = pace_lines(path)
    number, words = next(lines, (1, []))
    require(PACE_HEADER.match(" ".join(words)), f"line {number} should be a header like 'p tw NODES EDGES'")
    nodes, declared = whole_numbers(words[2:], number)
    check_size(nodes, declared)
    is_dimacs, edges = words[1] != "tw", []
    for number, words in lines:
        if is_dimacs and words[0] == "n":  # a node's weight
            continue
        ends = words[words[0] == "e" :]
        if len(ends) != 2:
            raise InputError(f"line {number} should hold two nodes: {' '.join(words)[:60]!r}")
        u, v = whole_numbers(ends, number)
        if not (0 < u <= nodes and 0 < v <= nodes):
            raise InputError(f"line {number}: the edge {u} {v} names a node outside 1 to {nodes}")
        edges.append((u, v))
    graph = nx.empty_graph(range(1, nodes + 1))
    graph.add_edges_from(edge for edge in edges if edge[0] != edge[1])
    # Writers count lines, or distinct edges, or in DIMACS each edge both ways.
    counts = len(edges), graph.number_of_edges(), 2 * len(edges) if is_dimacs else None
    require(
        declared in counts,
        f"the header declares {declared:,} edges, but there are {len(edges):,}; is the file cut short?",
    )
    return graph


def read_uai(path: Path) -> nx.Graph:
    """Only the preamble matters: each factor's scope is a clique."""
    with open_text(path) as file:
        words = ((number, word) for number, line in enumerate(file, 1) for word in line.partition("#")[0].split())

        def take() -> int:
            number, word = next(words, (0, ""))
            require(word, "it ends in the middle of its preamble")
            return whole_numbers([word], number)[0]

        require(next(words, (0, ""))[1].upper() in ("MARKOV", "BAYES"), "it should start with MARKOV or BAYES")
        check_size(nodes := take())
        for _ in range(nodes):
            take()
        graph, pairs = nx.empty_graph(nodes), 0
        for factor in range(take()):
            scope = {take() for _ in range(take())}
            require(max(scope, default=-1) < nodes, f"factor {factor} names a variable outside 0 to {nodes - 1}")
            check_size(nodes, pairs := pairs + len(scope) * (len(scope) - 1) // 2)
            graph.add_edges_from(combinations(scope, 2))
    return graph


def read_graphml(path: Path) -> nx.Graph:
    with open_binary(path) as file, parsing("GraphML"):
        source = nx.read_graphml(file, node_type=label_from_text)
        graph: nx.Graph = nx.Graph()
        for node, field in source.nodes(data="field"):
            convert.add_term(graph, node, node, None if field is None else float(field))
        for u, v, about in source.edges(data=True):
            weight = about.get("coupling", about.get("weight"))
            graph.add_edge(u, v, **({} if weight is None else {"coupling": float(weight)}))
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def read_matrix_market(path: Path) -> nx.Graph:
    with parsing("Matrix Market"):
        with open_binary(path) as file:
            content = file.read().removeprefix(b"\xef\xbb\xbf") + b"\n"
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
        check_size(max(rows, columns), entries // 2)
        return convert.from_matrix(scipy.io.mmread(io.BytesIO(content)))


def read_numpy(path: Path) -> nx.Graph:
    arrays = read_arrays(path)
    if {"format", "shape", "data"} <= arrays.keys():
        with parsing("SciPy sparse data"):
            check_size(int(arrays["shape"].max()))
            return convert.from_matrix(sparse.load_npz(path))
    require(len(arrays) == 1, f"it holds {len(arrays)} arrays, and should hold one matrix")
    return convert.from_matrix(next(iter(arrays.values())))


def read_json_model(path: Path) -> nx.Graph:
    """A dimod binary quadratic model, or bqpjson."""
    import dimod

    content = read_json(path)
    if content.get("type") == "BinaryQuadraticModel":
        with parsing("dimod JSON"):
            return convert.as_graph(dimod.BinaryQuadraticModel.from_serializable(content))
    require("variable_ids" in content, "the JSON is neither a dimod BinaryQuadraticModel nor bqpjson")
    with parsing("bqpjson"):
        model = dimod.BinaryQuadraticModel({"spin": "SPIN", "boolean": "BINARY"}[content["variable_domain"]])
        model.add_linear_from((node, 0.0) for node in content["variable_ids"])
        model.add_linear_from((term["id"], term["coeff"]) for term in content["linear_terms"])
        model.add_quadratic_from(
            (term["id_tail"], term["id_head"], term["coeff"]) for term in content["quadratic_terms"]
        )
        model.scale(content.get("scale", 1.0))
        return convert.as_graph(model)
