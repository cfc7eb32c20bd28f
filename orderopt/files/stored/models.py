"""The model file, an `.npz` of plain arrays. The kernels do not check their indices, so reading checks every one."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from orderopt.api.derived_model import DerivedModel, derived_model, target_of
from orderopt.api.model import AutoregressiveModel, conditionals_of, has_full_polynomials, model_of
from orderopt.deriving.thermodynamics import Thermodynamics
from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.graphs.indexed import index_nodes
from orderopt.models.conditionals import KINDS, TermConditional
from orderopt.models.ising import IsingModel
from orderopt.models.samples import CODINGS
from orderopt.ordering.criterion import terms_of_size
from orderopt.support.errors import require

MODEL_FORMAT = 2
_MAX_COMPRESSED_BYTES = 2**26
"""Large tables hardly compress, and take a minute to try."""

Arrays = dict[str, Any]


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
    arrays: Arrays = {
        "format": 1,
        "labels": json.dumps(access.label_to_json(model.labels)),
        **{name: getattr(model, name) for name in ("named", "coding", "model_order", "l1", "order")},
        "parent_counts": [len(parents) for parents in model.parents],
        "parents": np.concatenate(model.parents),
    }
    if has_full_polynomials(model):
        arrays["coefficients"] = np.concatenate(list(model.coefficients))
    else:
        names = {kind: name for name, kind in KINDS.items()}
        by_node = sorted(conditionals_of(model), key=lambda conditional: conditional.node)
        arrays |= {"format": MODEL_FORMAT, "kinds": [names[type(conditional)] for conditional in by_node]}
        arrays |= _joined("", [conditional.to_arrays() for conditional in by_node])
    if isinstance(model, DerivedModel):
        arrays |= _target_arrays(model)
    save = np.savez if arrays["coefficients"].nbytes > _MAX_COMPRESSED_BYTES else np.savez_compressed
    with access.replacing(path, binary=True) as file:
        save(file, **arrays)


def _joined(prefix: str, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Arrays:
    integers, reals = zip(*parts, strict=True)
    return {
        f"{prefix}member_counts": list(map(len, integers)),
        f"{prefix}members": np.concatenate(integers).astype(np.int32),
        f"{prefix}coefficient_counts": list(map(len, reals)),
        f"{prefix}coefficients": np.concatenate(reals),
    }


def _target_arrays(model: DerivedModel) -> Arrays:
    ising, messages = target_of(model)
    arrays = {"beta": model.beta, "fields": ising.fields, "edges": ising.edges, "couplings": ising.couplings}
    if messages:
        arrays |= _joined("message_", [(message.members.ravel(), message.coefficients) for message in messages])
    return arrays | {"report": json.dumps(asdict(model.report))}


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
    return np.split(values, np.cumsum(counts)[:-1])


def _parts(arrays: Arrays, prefix: str, n: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The reverse of `_joined`."""
    integers, reals = (
        _split(
            read(arrays[f"{prefix}{name}s"]), _integers(arrays[f"{prefix}{name}_counts"]), n, "its terms are damaged"
        )
        for name, read in (("member", _integers), ("coefficient", _reals))
    )
    return list(zip(integers, reals, strict=True))


def _model(arrays: Arrays) -> AutoregressiveModel:
    labels: tuple[Hashable, ...] = tuple(map(access.label_from_json, json.loads(str(arrays["labels"]))))
    order, counts, joined = (_integers(arrays[name]) for name in ("order", "parent_counts", "parents"))
    n, about = len(labels), (float(arrays["l1"]), str(arrays["coding"]), bool(arrays["named"]))
    index_nodes(labels, labels, "the model")
    require(about[1] in CODINGS, "its coding is damaged")
    require(n and sorted(order.tolist()) == list(range(n)), "its order is not a permutation of its variables")
    parents, ranks = _split(joined, counts, n, "its parent sets are damaged"), np.argsort(order)
    require(counts.max() < n and joined.min(initial=0) >= 0, "its parent sets are damaged")
    require((ranks[joined] < np.repeat(ranks, counts)).all(), "a variable comes before one of its parents")
    if arrays["format"] == 1:
        model_order, fault = int(arrays["model_order"]), "its coefficients do not match its terms"
        require(model_order > 0, fault)
        terms = np.array([terms_of_size(count, model_order) for count in counts.tolist()])
        coefficients = _split(_reals(arrays["coefficients"]), terms, n, fault)
        return AutoregressiveModel(labels, order, tuple(parents), tuple(coefficients), model_order, *about)
    kinds, parts = arrays["kinds"].tolist(), _parts(arrays, "", n)
    conditionals = [KINDS[kinds[node]].from_arrays(node, parents[node], *parts[node]) for node in order.tolist()]
    return model_of(conditionals, labels, *about)


def _with_target(model: AutoregressiveModel, arrays: Arrays) -> DerivedModel:
    n, report = len(model.labels), json.loads(str(arrays["report"]))
    ising = IsingModel(_reals(arrays["fields"]), _integers(arrays["edges"]), _reals(arrays["couplings"]))
    is_whole = (
        ising.fields.shape == (n,) and ising.couplings.ndim == 1 and ising.edges.shape == (len(ising.couplings), 2)
    )
    require(is_whole and ((ising.edges >= 0) & (ising.edges < n)).all(), "its couplings are damaged")
    messages = []
    if "message_members" in arrays:
        for position, (members, values) in enumerate(_parts(arrays, "message_", n)):
            messages.append(TermConditional.from_arrays(0, model.order[:position], members, values).terms)
    return derived_model(model, Thermodynamics(**report | {"notes": tuple(report["notes"])}), ising, messages)
