"""The model file, an `.npz` of plain arrays. The kernels do not check their indices, so reading checks every one."""

import json
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from orderopt.api.derived_model import DerivedModel, derived_model, measured_marginals_of, target_of
from orderopt.api.model import (
    NAMED,
    AutoregressiveModel,
    any_conditionals_of,
    has_full_polynomials,
    model_of,
    value_names_of,
    with_spin_dtypes,
)
from orderopt.api.value_names import ValueNames
from orderopt.core.conditionals import KINDS, AnyConditional, TableProduct
from orderopt.core.conditionals.interface import CategoricalConditional
from orderopt.core.conditionals.terms import members_from
from orderopt.core.data import CODINGS
from orderopt.core.graph import index_nodes
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.criterion import terms_of_size
from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.words import Polynomial
from orderopt.deriving.point import Target
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.support.errors import require

MODEL_FORMAT = 3
_KINDS_OF_FORMAT_2 = {"table", "polynomial", "terms"}
_REPORT_OF_FORMAT_2 = {
    *("beta", "exact", "converged", "terms", "log_z", "log_z_error", "log_z_bound", "kl", "ess", "order", "seconds"),
    *("energy", "energy_error", "heat_capacity", "heat_capacity_error", "abs_magnetisation", "abs_magnetisation_error"),
    "notes",
}
"""Its first readers refuse a report with any other key, and pass over arrays that they do not know."""
_MAX_COMPRESSED_BYTES = 2**22
"""Large tables hardly compress. Measured: at 17 MB a second this takes 0.25 s, of the 2 s after SIGTERM."""

Arrays = dict[str, np.ndarray]


def write_model(model: AutoregressiveModel, path: PathLike) -> None:
    """Save a fitted or derived model to `path`, an `.npz`, which is replaced only when all is written.

    It is written in the oldest format that holds all of its meaning, so that older releases read what they can.

    >>> import orderopt, tempfile
    >>> model = orderopt.fit([[1, 1], [-1, -1], [1, -1]], "grid:1x2", "sequential")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     orderopt.write_model(model, f"{folder}/model.npz")
    ...     orderopt.read_model(f"{folder}/model.npz").labels
    (1, 2)
    """
    access.check_output(path, [".npz"])
    contents = {
        "format": _format_of(model),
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
    if model.coding == NAMED:
        arrays |= _value_arrays(value_names_of(model))
    if dtypes := value_names_of(model).dtypes:
        arrays["dtypes"] = np.array(dtypes)
    if isinstance(model, DerivedModel):
        arrays |= _report_arrays(model)
        if target := target_of(model):
            arrays |= _target_arrays(target)
    is_large = sum(array.nbytes for array in arrays.values()) > _MAX_COMPRESSED_BYTES
    save: Callable[..., None] = np.savez if is_large else np.savez_compressed
    with access.replacing(path, binary=True) as file:
        save(file, **arrays)


def _format_of(model: AutoregressiveModel) -> int:
    if has_full_polynomials(model):
        return 1
    target = target_of(model) if isinstance(model, DerivedModel) else None
    has_new_target = target and (target.given or target.ising.has_higher_terms)
    has_new_kinds = not _KINDS_OF_FORMAT_2.issuperset(_kinds_of(any_conditionals_of(model)))
    return 3 if model.coding == NAMED or has_new_target or has_new_kinds else 2


def _kinds_of(conditionals: Sequence[AnyConditional]) -> list[str]:
    names = {kind: name for name, kind in KINDS.items()}
    return [names[type(conditional)] for conditional in conditionals]


def _conditional_arrays(model: AutoregressiveModel) -> Arrays:
    if has_full_polynomials(model):
        return {"coefficients": np.concatenate(list(model.coefficients))}
    by_node = sorted(any_conditionals_of(model), key=lambda conditional: conditional.node)
    return {"kinds": np.array(_kinds_of(by_node))} | _joined("", [conditional.to_arrays() for conditional in by_node])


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


def _value_arrays(names: ValueNames) -> Arrays:
    return {
        "values": np.array(json.dumps(access.label_to_json(tuple(names.names)))),
        "place_counts": np.array([len(places) for places in names.places]),
        "places": np.concatenate(names.places),
    }


def _report_arrays(model: DerivedModel) -> Arrays:
    figures = vars(model.report) | {"beta": "inf" if model.beta == math.inf else model.beta}
    del figures["lowest_state"]
    first = {key: figures.pop(key) for key in list(figures) if key in _REPORT_OF_FORMAT_2}
    arrays = {"beta": model.beta, "report": json.dumps(first), "more_report": json.dumps(figures)}
    if state := model.report.lowest_state:
        arrays["lowest_places"] = [values.index(state[label]) for label, values in model.values.items()]
    if marginals := measured_marginals_of(model):
        arrays |= {"marginals": marginals.mean, "marginal_errors": marginals.error}
    return {name: np.asarray(value) for name, value in arrays.items()}


def _target_arrays(target: Target) -> Arrays:
    ising = target.ising
    arrays = {"fields": ising.fields, "edges": ising.edges, "couplings": ising.couplings}
    if ising.has_higher_terms:
        arrays |= {"higher_members": ising.higher.members, "higher_couplings": ising.higher.coefficients}
    if target.given:
        arrays["given"] = np.array(list(target.given.items()))
    if target.constant:
        arrays["constant"] = np.array(target.constant)
    if target.messages:
        arrays |= _joined("message_", [(each.members.ravel(), each.coefficients) for each in target.messages])
    return arrays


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
            model = with_spin_dtypes(model, _dtypes(arrays, len(model.labels)))
            return _derived(model, arrays) if "report" in arrays else model


def _integers(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int64, casting="safe")


def _reals(array: np.ndarray, *, may_be_impossible: bool = False) -> np.ndarray:
    """The logarithm of an impossible entry of a table is −inf."""
    require((array < np.inf if may_be_impossible else np.isfinite(array)).all(), "its coefficients are damaged")
    return np.asarray(array, float)


def _split(values: np.ndarray, counts: np.ndarray, n: int, fault: str) -> list[np.ndarray]:
    require(counts.shape == (n,) and counts.min() >= 0 and values.shape == (sum(counts.tolist()),), fault)
    return [values[start:end] for start, end in pairwise([0, *np.cumsum(counts).tolist()])]


def _parts(
    arrays: Arrays, prefix: str, n: int, *, may_be_impossible: bool = False
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The reverse of `_joined`."""
    fault = "its terms are damaged"
    integers = _split(_integers(arrays[f"{prefix}members"]), _integers(arrays[f"{prefix}member_counts"]), n, fault)
    joined = _reals(arrays[f"{prefix}coefficients"], may_be_impossible=may_be_impossible)
    reals = _split(joined, _integers(arrays[f"{prefix}coefficient_counts"]), n, fault)
    return list(zip(integers, reals, strict=True))


def _model(arrays: Arrays) -> AutoregressiveModel:
    labels: tuple[Hashable, ...] = tuple(map(access.label_from_json, json.loads(str(arrays["labels"]))))
    # This refuses repeated labels.
    index_nodes(labels, labels, "the model")
    n = len(labels)
    l1 = float(arrays["l1"])
    named = bool(arrays["named"])
    coding = str(arrays["coding"])
    require(coding in CODINGS or (coding == NAMED and arrays["format"] >= 3), "its coding is damaged")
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
    kinds = [KINDS[name] for name in arrays["kinds"].tolist()]
    is_categorical = {issubclass(kind, CategoricalConditional) for kind in kinds}
    require(is_categorical == {False} or (is_categorical == {True} and coding == NAMED), "its kinds are damaged")
    require(TableProduct not in kinds or len(set(kinds)) == 1, "its kinds are damaged")
    parts = _parts(arrays, "", n, may_be_impossible=True in is_categorical)
    conditionals = []
    for node in order.tolist():
        integers, reals = parts[node]
        conditionals.append(kinds[node].from_arrays(node, parents[node], integers, reals))
    names = _value_names(arrays, labels, conditionals) if coding == NAMED else None
    return model_of(conditionals, labels, l1=l1, coding=coding, named=named, value_names=names)


def _value_names(arrays: Arrays, labels: tuple[Hashable, ...], conditionals: Sequence[AnyConditional]) -> ValueNames:
    fault = "its values are damaged"
    names = [tuple(map(access.label_from_json, values)) for values in json.loads(str(arrays["values"]))]
    places = _split(_integers(arrays["places"]), _integers(arrays["place_counts"]), len(labels), fault)
    require(len(names) == len(labels), fault)
    for values, own in zip(names, places, strict=True):
        require(0 < len(own) == len(set(own.tolist())) and own.min() >= 0 and own.max() < len(values), fault)
    counts = [len(own) for own in places]
    for each in conditionals:
        require(each.fits(counts) if isinstance(each, CategoricalConditional) else counts[each.node] <= 2, fault)
    return ValueNames(labels, names, places, _dtypes(arrays, len(labels)))


def _dtypes(arrays: Arrays, n: int) -> tuple[str, ...]:
    dtypes = tuple(map(str, arrays.get("dtypes", ())))
    require(len(dtypes) in (0, n), "its dtypes are damaged")
    return dtypes


def _parents(arrays: Arrays, order: np.ndarray) -> tuple[np.ndarray, ...]:
    counts = _integers(arrays["parent_counts"])
    joined = _integers(arrays["parents"])
    fault = "its parent sets are damaged"
    parents = _split(joined, counts, len(order), fault)
    require(counts.max() < len(order) and joined.min(initial=0) >= 0, fault)
    ranks = ranks_of(order)
    require((ranks[joined] < np.repeat(ranks, counts)).all(), "a variable comes before one of its parents")
    return tuple(parents)


def _derived(model: AutoregressiveModel, arrays: Arrays) -> DerivedModel:
    figures = json.loads(str(arrays["report"])) | json.loads(str(arrays.get("more_report", "{}")))
    report = Thermodynamics(**figures | {"beta": float(figures["beta"]), "notes": tuple(figures["notes"])})
    if "lowest_places" in arrays:
        pairs = zip(model.values.items(), _integers(arrays["lowest_places"]).tolist(), strict=True)
        report = replace(report, lowest_state={label: values[place] for (label, values), place in pairs})
    marginals = None
    if "marginals" in arrays:
        marginals = Average(_reals(arrays["marginals"]), _reals(arrays["marginal_errors"]))
        codes = sum(map(len, value_names_of(model).places))
        require(np.shape(marginals.mean) == np.shape(marginals.error) == (codes,), "its marginals are damaged")
    is_categorical = isinstance(any_conditionals_of(model)[0], CategoricalConditional)
    require(not is_categorical or set(arrays["kinds"].tolist()) == {"table product"}, "its kinds are damaged")
    return derived_model(model, report, None if is_categorical else _target(arrays, model.order), marginals)


def _target(arrays: Arrays, order: np.ndarray) -> Target:
    n = len(order)
    fault = "its couplings are damaged"
    ising = IsingModel(_reals(arrays["fields"]), _integers(arrays["edges"]), _reals(arrays["couplings"]))
    is_whole = (
        ising.fields.shape == (n,) and ising.couplings.ndim == 1 and ising.edges.shape == (len(ising.couplings), 2)
    )
    require(is_whole and ((ising.edges >= 0) & (ising.edges < n)).all(), fault)
    if "higher_members" in arrays:
        members, couplings = _integers(arrays["higher_members"]), _reals(arrays["higher_couplings"])
        require(members.ndim == 2 and couplings.shape == members.shape[:1], fault)
        require(((members >= -1) & (members < n)).all(), fault)
        ising = replace(ising, higher=_polynomial(members, couplings))
    given = dict(_integers(arrays["given"]).tolist()) if "given" in arrays else {}
    require(all(0 <= spin < n and bit in (0, 1) for spin, bit in given.items()), "its evidence is damaged")
    messages = _messages(arrays, order) if "message_members" in arrays else []
    return Target(ising, messages, float(_reals(arrays.get("constant", np.zeros(())))), given)


def _polynomial(members: np.ndarray, coefficients: np.ndarray) -> Polynomial:
    """The kernels need the padding last."""
    return Polynomial((-np.sort(-members, axis=1)).astype(np.int32), coefficients)


def _messages(arrays: Arrays, order: np.ndarray) -> list[Polynomial]:
    """In sampling order. Each may read only the variables before its own."""
    earlier = {-1}
    messages = []
    for node, (integers, reals) in zip(order.tolist(), _parts(arrays, "message_", len(order)), strict=True):
        require(earlier.issuperset(integers.tolist()), "a list of terms does not match its parents")
        messages.append(_polynomial(members_from(integers, len(reals)), reals))
        earlier.add(node)
    return messages
