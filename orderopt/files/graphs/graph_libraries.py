"""Graph formats that another library reads: GraphML, Matrix Market, NumPy and MATLAB arrays, and dimod's JSON."""

import io
import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
from scipy import sparse

from orderopt.core.graph import check_size
from orderopt.files.access import CHUNK_BYTES, MAX_DOCUMENT_BYTES, open_binary, parsing, read_json
from orderopt.files.arrays import read_arrays, read_matlab
from orderopt.files.cells import label_from_text
from orderopt.files.columns.names import are_ignored, listed
from orderopt.files.graphs.edges import weight_among
from orderopt.files.graphs.energies import qubo_of_matrix
from orderopt.files.objects.energies import graph_of_bqm, sign_note
from orderopt.files.objects.matrices import Matrix, check_entries, check_shape
from orderopt.files.objects.term_lists import Coded, TermList, graph_of_edges
from orderopt.files.objects.terms import DIRECTION_NOTE, add_notes
from orderopt.support.deferred import scipy_io
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    import dimod

Builder = Callable[[Matrix], nx.Graph]
"""Gives a matrix its meaning: couplings, or a QUBO."""
_MATRIX_NAMES = ("j", "couplings", "a", "w", "adjacency")
_MATRIX_MARKET_HEAD = 2**20
"""The bytes in which the line of sizes is looked for. Not tuned: it allows for thousands of lines of comments."""
_REST_OF_LINE = 2**10
"""The most bytes that are read on to the end of a line, so that a chunk does not cut a tag. Not tuned."""
_ABOVE_ENTRIES = re.compile(rb"(?:\s*%.*)*+\s*.*")
_REAL = rb"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_VALUES = {"pattern": b"", "integer": rb"-?\d++(?:\.0*)?", "complex": rb".+"}
"""What Matrix Market's other fields hold. A complex matrix is refused when it is built."""


def read_graphml(path: Path, repeats: str | None) -> nx.Graph:
    with open_binary(path, most_bytes=MAX_DOCUMENT_BYTES) as file:
        graphs = nodes = edges = 0
        while chunk := file.read(CHUNK_BYTES) + file.readline(_REST_OF_LINE):
            graphs += chunk.count(b"<graph ")
            nodes += chunk.count(b"<node ")
            edges += chunk.count(b"<edge ")
            check_size(nodes, edges)
    with open_binary(path) as file, parsing("GraphML"):
        source = nx.read_graphml(file, node_type=label_from_text)
        # networkx sets the defaults aside, and does not apply them.
        node_default, edge_default = (source.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
        keys = list({key: None for *_, about in source.edges(data=True) for key in about} | edge_default)
        weight_key = None if (at := weight_among(keys)) is None else keys[at]
        fields = source.nodes(data="field", default=node_default.get("field"))
        weights = source.edges(data=weight_key or "weight", default=edge_default.get(weight_key))
        rows = [*((node, node, field) for node, field in fields), *(row for row in weights if row[0] != row[1])]
        for u, v, weight in rows:
            if weight is not None and not math.isfinite(float(weight)):
                raise InputError(f"the edge {u!r}–{v!r} has the weight {weight}")
        ends, values = Coded.of(end for row in rows for end in row[:2]), np.array([row[2] for row in rows], float)
        terms = TermList(*ends, values, np.arange(len(rows)) + 1 - len(source), unit="edge")
    notes = [DIRECTION_NOTE] if source.is_directed() else []
    # networkx reads only the first graph, with any yEd groups in it.
    require(graphs < 2 or nodes <= len(source), f"it holds {graphs} graphs; save each in a file of its own")
    if weight_key and nx.number_of_selfloops(source):
        notes.append("the loops and their weights are ignored; a node's field is its attribute 'field'")
    if ignored := [key for key in keys if key not in (weight_key, "id")]:
        notes.append(f"the edges' {are_ignored(ignored)}")
    return add_notes(graph_of_edges(terms, repeats, zero_is_edge=True), *notes)


def read_matrix_market(path: Path, build: Builder) -> nx.Graph:
    with parsing("Matrix Market"), open_binary(path, by_line=True) as file:
        head = (file.read(_MATRIX_MARKET_HEAD) + file.readline(_REST_OF_LINE)).removeprefix(BOM_UTF8)
        rows, columns, entries, layout, field, symmetry = scipy_io.mminfo(io.BytesIO(head + b"\n"))
        check_shape((rows, columns))
        one_side = layout == "coordinate" and symmetry != "general"
        check_entries((entries - rows) // (1 if one_side else 2))
        matrix = scipy_io.mmread(io.BytesIO(_with_whole_numbers(head + file.read() + b"\n", layout, field)))
    notes = []
    if sparse.issparse(matrix) and (repeats := matrix.nnz - matrix.tocsr().nnz):
        notes.append(f"{repeats:,} of the matrix's entries are repeats, and were merged, with their values added")
    return add_notes(build(matrix), *notes)


def _with_whole_numbers(text: bytes, layout: str, field: str) -> bytes:
    """SciPy keeps whatever start of a number it understands. Fortran's D becomes E, and the rest is refused."""
    start = above.end() if (above := _ABOVE_ENTRIES.match(text)) else 0
    text = text[:start] + text[start:].translate(bytes.maketrans(b"dD\x1a", b"eE "))
    cells = [rb"\d++"] * (2 * (layout == "coordinate")) + [_VALUES.get(field, _REAL)]
    entries = re.compile(rb"(?:\s*+%b[ \t\r]*+\n)*+\s*+" % rb"[ \t]++".join(filter(None, cells)))
    if (valid := entries.match(text, start)) and (end := valid.end()) < len(text):
        line, shown = text.count(b"\n", 0, end) + 1, text[end : end + 60].partition(b"\n")[0].decode(errors="replace")
        advice = "write one entry a line, with a point in decimals and nothing after it"
        raise InputError(f"line {line}, {shown!r}, is no entry of a Matrix Market matrix of {field} values; {advice}")
    return text


def read_numpy(path: Path, build: Builder) -> nx.Graph:
    arrays = read_arrays(path)
    if not {"format", "shape", "data"} <= arrays.keys():
        return _from_arrays(arrays, build)
    with parsing("SciPy sparse data"), open_binary(path) as file:
        check_shape(shape := arrays["shape"].tolist())
        if arrays["data"].ndim == 1:
            check_entries((len(arrays["data"]) - shape[0]) // 2)
        # SciPy opens the file itself, so each array is first held to the limit here.
        list(arrays.values())
        return build(sparse.load_npz(file))


def read_matlab_graph(path: Path, build: Builder) -> nx.Graph:
    return _from_arrays(read_matlab(path), build)


def _from_arrays(arrays: Mapping[str, Matrix], build: Builder) -> nx.Graph:
    if len(arrays) == 1:
        (matrix,) = arrays.values()
        return build(matrix)
    squares = [name for name, array in arrays.items() if array.ndim == 2 and array.shape[0] == array.shape[1] > 1]
    chosen = squares if len(squares) == 1 else [name for name in squares if name.lower() in _MATRIX_NAMES]
    require(len(chosen) == 1, f"it holds the arrays {listed(list(arrays))}; it needs one square matrix, or one named J")
    couplings = chosen[0]
    field_names = [name for name in arrays if name.lower() in ("h", "fields") and name not in squares]
    graph, note = build(arrays[couplings]), f"the couplings are the array {couplings!r}"
    require(build is not qubo_of_matrix or not field_names, "a QUBO is one matrix, and this file has fields beside it")
    for name in field_names:
        fields = np.ravel(arrays[name])
        fits = fields.dtype.kind in "iuf" and len(fields) in (1, len(graph)) and np.isfinite(fields).all()
        require(fits, f"{name!r} should hold a field for each of the {len(graph):,} nodes")
        for node, field in zip(graph, np.broadcast_to(fields, len(graph)).tolist(), strict=True):
            graph.nodes[node]["field"] += field
        note += f", with the fields {name!r}"
    if ignored := [name for name in arrays if name != couplings and name not in field_names]:
        note += f"; {are_ignored(ignored)}"
    return add_notes(graph, note)


def read_json_model(path: Path) -> nx.Graph:
    """A dimod binary quadratic model of any bias type, or bqpjson."""
    model = _model_in(read_json(path))
    return add_notes(graph_of_bqm(model), sign_note(model))


def _model_in(content: dict[str, Any]) -> "dimod.BinaryQuadraticModel":
    if "quadratic_biases" in content or content.get("type") == "BinaryQuadraticModel":
        return _dimod_model(content)
    if "variable_ids" in content:
        return _bqp_model(content)
    if "nodes" in content and content.keys() & {"links", "edges", "adjacency"}:
        raise InputError("it is networkx's node-link JSON, which is not read; save it with networkx.write_graphml")
    require(content.get("type") != "SampleSet", "it is a dimod SampleSet; give it as --samples")
    raise InputError("the JSON is neither a dimod BinaryQuadraticModel nor bqpjson")


def _dimod_model(content: dict[str, Any]) -> "dimod.BinaryQuadraticModel":
    import dimod

    with parsing("dimod JSON"):
        variables, couplers = held = len(content["variable_labels"]), len(content["quadratic_biases"])
        check_size(variables, couplers)
        declared = content.get("num_variables", variables), content.get("num_interactions", couplers)
        require(declared == held, f"it declares {declared} variables and couplers, but holds {held}")
        # dimod does not check these indices, and crashes on a bad one.
        ends = [*content["quadratic_head"], *content["quadratic_tail"]]
        require(all(0 <= end < variables for end in ends), "a coupler names a variable that it does not have")
        return dimod.BinaryQuadraticModel.from_serializable(content)


def _bqp_model(content: dict[str, Any]) -> "dimod.BinaryQuadraticModel":
    import dimod

    with parsing("bqpjson"):
        check_size(len(content["variable_ids"]), len(content["quadratic_terms"]))
        model = dimod.BinaryQuadraticModel({"spin": "SPIN", "boolean": "BINARY"}[content["variable_domain"]])
        model.add_linear_from((node, 0.0) for node in content["variable_ids"])
        declared = model.num_variables
        model.add_linear_from((term["id"], term["coeff"]) for term in content["linear_terms"])
        model.add_quadratic_from(
            (term["id_tail"], term["id_head"], term["coeff"]) for term in content["quadratic_terms"]
        )
        require(model.num_variables == declared, "a term names a variable that is not among its variable_ids")
        model.offset = content.get("offset", 0.0)
        model.scale(content.get("scale", 1.0))
        return model
