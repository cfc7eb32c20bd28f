"""The model file, an `.npz` of plain arrays. The kernels do not check their indices, so reading checks every one."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict
from itertools import pairwise

import numpy as np

from orderopt.api.derived_model import DerivedModel, derived_model, target_of
from orderopt.api.model import AutoregressiveModel, conditionals_of, has_full_polynomials, model_of
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.graphs.indexed import index_nodes
from orderopt.models.conditionals import KINDS
from orderopt.models.conditionals.terms import members_from
from orderopt.models.ising import IsingModel
from orderopt.models.samples import CODINGS
from orderopt.models.words import Polynomial
from orderopt.ordering.criterion import terms_of_size
from orderopt.ordering.elimination import ranks_of
from orderopt.support.errors import require

MODEL_FORMAT = 2
_MAX_COMPRESSED_BYTES = 2**22
"""Large tables hardly compress. Measured: at 17 MB a second this takes 0.25 s, of the 2 s after SIGTERM."""

Arrays = dict[str, np.ndarray]


def write_model(model: AutoregressiveModel, path: PathLike) -> None:
    """Save a fitted or derived model to `path`, an `.npz`, which is replaced only when all is written.

    Full polynomials are written as format 1, which every release reads, and other models as format 2.

    >>> import orderopt, tempfile
    >>> model = orderopt.fit([[1, 1], [-1, -1], [1, -1]], "grid:1x2", "sequential")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     orderopt.write_model(model, f"{folder}/model.npz")
    ...     orderopt.read_model(f"{folder}/model.npz").labels
    (1, 2)
    """
    access.check_output(path, [".npz"])
    contents = {
        "format": 1 if has_full_polynomials(model) else MODEL_FORMAT,
        "labels": json.dumps(access.label_to_json(model.labels)),
        "named": model.named,
        "coding": model.coding,
        "model_order": model.model_order,
        "l1": model.l1,
        "order": model.order,
        "parent_counts": [len(parents) for parents in model.parents],
        "parents": np.concatenate(model.parents),
    }
    arrays = {name: np.asarray(value) for name, value in contents.items()} | _conditional_arrays(model)
    if isinstance(model, DerivedModel):
        arrays |= _target_arrays(model)
    is_large = sum(array.nbytes for array in arrays.values()) > _MAX_COMPRESSED_BYTES
    save: Callable[..., None] = np.savez if is_large else np.savez_compressed
    with access.replacing(path, binary=True) as file:
        save(file, **arrays)


def _conditional_arrays(model: AutoregressiveModel) -> Arrays:
    if has_full_polynomials(model):
        return {"coefficients": np.concatenate(list(model.coefficients))}
    names = {kind: name for name, kind in KINDS.items()}
    by_node = sorted(conditionals_of(model), key=lambda conditional: conditional.node)
    kinds = np.array([names[type(conditional)] for conditional in by_node])
    return {"kinds": kinds} | _joined("", [conditional.to_arrays() for conditional in by_node])


def _joined(prefix: str, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Arrays:
    """Each variable's integers and reals, end to end, with their lengths."""
    integers = [members for members, _ in parts]
    reals = [coefficients for _, coefficients in parts]
    return {
        f"{prefix}member_counts": np.array([len(members) for members in integers]),
        f"{prefix}members": np.concatenate(integers).astype(np.int32),
        f"{prefix}coefficient_counts": np.array([len(coefficients) for coefficients in reals]),
        f"{prefix}coefficients": np.concatenate(reals),
    }


def _target_arrays(model: DerivedModel) -> Arrays:
    ising, messages = target_of(model)
    arrays = {"beta": np.array(model.beta), "fields": ising.fields, "edges": ising.edges, "couplings": ising.couplings}
    if messages:
        arrays |= _joined("message_", [(message.members.ravel(), message.coefficients) for message in messages])
    return arrays | {"report": np.array(json.dumps(asdict(model.report)))}


def read_model(path: PathLike) -> AutoregressiveModel:
    """Open a model that any release saved at `path`. One from `derive` comes back as a `DerivedModel`.

    >>> import networkx as nx, orderopt, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     orderopt.write_model(orderopt.derive(nx.Graph([(1, 2, {"coupling": 1})]), beta=0.5), f"{folder}/model.npz")
    ...     orderopt.read_model(f"{folder}/model.npz").beta
    0.5
    """
    with access.reading(path) as file:
        arrays = access.read_arrays(file)
        require("coefficients" in arrays and "format" in arrays, "it is not a model file of orderopt")
        access.check_format(arrays["format"].tolist(), MODEL_FORMAT)
        with access.parsing("model data"):
            model = _model(arrays)
            return _with_target(model, arrays) if "report" in arrays else model


def _integers(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int64, casting="safe")


def _reals(array: np.ndarray) -> np.ndarray:
    require(np.isfinite(array).all(), "its coefficients are damaged")
    return np.asarray(array, float)


def _split(values: np.ndarray, counts: np.ndarray, n: int, fault: str) -> list[np.ndarray]:
    require(counts.shape == (n,) and counts.min() >= 0 and values.shape == (sum(counts.tolist()),), fault)
    return [values[start:end] for start, end in pairwise([0, *np.cumsum(counts).tolist()])]


def _parts(arrays: Arrays, prefix: str, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The reverse of `_joined`."""
    fault = "its terms are damaged"
    integers = _split(_integers(arrays[f"{prefix}members"]), _integers(arrays[f"{prefix}member_counts"]), n, fault)
    reals = _split(_reals(arrays[f"{prefix}coefficients"]), _integers(arrays[f"{prefix}coefficient_counts"]), n, fault)
    return list(zip(integers, reals, strict=True))


def _model(arrays: Arrays) -> AutoregressiveModel:
    labels: tuple[Hashable, ...] = tuple(map(access.label_from_json, json.loads(str(arrays["labels"]))))
    # This refuses repeated labels.
    index_nodes(labels, labels, "the model")
    n = len(labels)
    l1 = float(arrays["l1"])
    named = bool(arrays["named"])
    coding = str(arrays["coding"])
    require(coding in CODINGS, "its coding is damaged")
    order = _integers(arrays["order"])
    require(n and sorted(order.tolist()) == list(range(n)), "its order is not a permutation of its variables")
    parents = _parents(arrays, order)
    if arrays["format"] == 1:
        model_order = int(arrays["model_order"])
        fault = "its coefficients do not match its terms"
        require(model_order > 0, fault)
        terms = np.array([terms_of_size(len(each), model_order) for each in parents])
        coefficients = tuple(_split(_reals(arrays["coefficients"]), terms, n, fault))
        return AutoregressiveModel(labels, order, parents, coefficients, model_order, l1=l1, coding=coding, named=named)
    kinds = arrays["kinds"].tolist()
    parts = _parts(arrays, "", n)
    conditionals = []
    for node in order.tolist():
        integers, reals = parts[node]
        conditionals.append(KINDS[kinds[node]].from_arrays(node, parents[node], integers, reals))
    return model_of(conditionals, labels, l1=l1, coding=coding, named=named)


def _parents(arrays: Arrays, order: np.ndarray) -> tuple[np.ndarray, ...]:
    counts = _integers(arrays["parent_counts"])
    joined = _integers(arrays["parents"])
    fault = "its parent sets are damaged"
    parents = _split(joined, counts, len(order), fault)
    require(counts.max() < len(order) and joined.min(initial=0) >= 0, fault)
    ranks = ranks_of(order)
    require((ranks[joined] < np.repeat(ranks, counts)).all(), "a variable comes before one of its parents")
    return tuple(parents)


def _with_target(model: AutoregressiveModel, arrays: Arrays) -> DerivedModel:
    n = len(model.labels)
    ising = IsingModel(_reals(arrays["fields"]), _integers(arrays["edges"]), _reals(arrays["couplings"]))
    is_whole = (
        ising.fields.shape == (n,) and ising.couplings.ndim == 1 and ising.edges.shape == (len(ising.couplings), 2)
    )
    require(is_whole and ((ising.edges >= 0) & (ising.edges < n)).all(), "its couplings are damaged")
    report = json.loads(str(arrays["report"]))
    report["notes"] = tuple(report["notes"])
    messages = _messages(arrays, model.order) if "message_members" in arrays else []
    return derived_model(model, Thermodynamics(**report), ising, messages)


def _messages(arrays: Arrays, order: np.ndarray) -> list[Polynomial]:
    """In sampling order. Each may read only the variables before its own."""
    earlier = {-1}
    messages = []
    for node, (integers, reals) in zip(order.tolist(), _parts(arrays, "message_", len(order)), strict=True):
        require(earlier.issuperset(integers.tolist()), "a list of terms does not match its parents")
        # The kernels need the padding last.
        members = -np.sort(-members_from(integers, len(reals)), axis=1)
        messages.append(Polynomial(members.astype(np.int32), reals))
        earlier.add(node)
    return messages
