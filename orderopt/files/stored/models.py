"""The model file, an `.npz` of plain arrays. The kernels do not check their indices, so reading checks every one."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import KINDS, AnyConditional, TableProduct, Unsummed
from orderopt.core.labels import index_nodes
from orderopt.core.ordering.elimination import ranks_of
from orderopt.core.ranges import Ranges, kind_of
from orderopt.core.variables import Variables
from orderopt.files import access
from orderopt.files.access import PathLike
from orderopt.files.arrays import read_arrays
from orderopt.files.outputs import check_output, replacing
from orderopt.files.stored.derivations import StoredDerivation, derivation_arrays, derivation_in
from orderopt.files.stored.older_models import upgraded
from orderopt.files.stored.ragged import Arrays, as_integers, joined_parts, split, split_parts
from orderopt.files.stored.typed_json import names_to_json, typed_from_json, typed_to_json
from orderopt.support.errors import require

MODEL_FORMAT = 4
_MAX_COMPRESSED_BYTES = 2**22
"""Large tables hardly compress. Measured: at 17 MB a second this takes 0.25 s, of the 2 s after SIGTERM."""


class StoredModel(NamedTuple):
    variables: Variables
    conditionals: Sequence[AnyConditional]
    """In sampling order."""
    l1: float
    derivation: StoredDerivation | None
    cut_short: str


def save_model(model: StoredModel, path: PathLike) -> None:
    check_output(path, [".npz"])
    arrays = {"format": np.array(MODEL_FORMAT), "l1": np.array(model.l1)}
    arrays |= _variable_arrays(model.variables) | _conditional_arrays(model.conditionals)
    if model.cut_short:
        arrays["cut_short"] = np.array(model.cut_short)
    if model.derivation:
        arrays |= derivation_arrays(model.derivation, model.variables)
    is_large = sum(array.nbytes for array in arrays.values()) > _MAX_COMPRESSED_BYTES
    save: Callable[..., None] = np.savez if is_large else np.savez_compressed
    with replacing(path, binary=True) as file:
        save(file, **arrays)


def _variable_arrays(variables: Variables) -> Arrays:
    values = [
        _ranges_to_json(own) if isinstance(own, Ranges) else names_to_json(own, f"the values of {label!r}")
        for label, own in zip(variables.labels, variables.values, strict=True)
    ]
    return {
        "labels": np.array(json.dumps(names_to_json(variables.labels, "the labels"))),
        "values": np.array(json.dumps(values)),
        "place_counts": variables.cardinalities,
        "places": np.concatenate(variables.places),
        "dtypes": np.array(variables.dtypes, str),
        "named": np.array(variables.named),
    }


def _ranges_to_json(ranges: Ranges) -> dict[str, object]:
    numbers = {name: getattr(ranges, name).tolist() for name in ("edges", "steps", "tails")}
    return {"zero": typed_to_json(ranges.zero), **numbers, "has_gap_value": ranges.has_gap_value}


def _values_from_json(content: Any) -> Sequence[Hashable]:
    if not isinstance(content, dict):
        return tuple(map(typed_from_json, content))
    fault, zero = "its ranges are damaged", typed_from_json(content["zero"])
    edges, steps, tails = (np.array(content[name], float) for name in ("edges", "steps", "tails"))
    require(kind_of([zero]) and edges.shape == (steps.size + 1,) and steps.ndim == 1 and tails.shape == (2,), fault)
    require(np.isfinite([*edges, *steps]).all() and np.diff(edges).min() > 0 <= steps.min(), fault)
    require(tails.min() > 0 and tails.max() <= 0.5, fault)
    return Ranges(zero, edges, steps, tails, bool(content["has_gap_value"]))


def _conditional_arrays(conditionals: Sequence[AnyConditional]) -> Arrays:
    by_node = sorted(conditionals, key=lambda each: each.node)
    names = {kind: name for name, kind in KINDS.items()}
    return {
        "order": np.array([each.node for each in conditionals]),
        "parent_counts": np.array([len(each.parents) for each in by_node]),
        "parents": np.concatenate([each.parents for each in by_node]),
        "kinds": np.array([names[type(each)] for each in by_node]),
    } | joined_parts("", [each.to_arrays() for each in by_node])


def load_model(path: PathLike) -> StoredModel:
    with access.reading(path) as file:
        stored = read_arrays(file)
        require("coefficients" in stored and "format" in stored, "it is not a model file of orderopt")
        access.check_format(stored["format"].tolist(), MODEL_FORMAT)
        with access.parsing("model data"):
            arrays = upgraded(stored)
            variables, order = _variables(arrays), as_integers(arrays["order"])
            variables = replace(variables, hidden=max(0, len(order) - len(variables)))
            conditionals = _conditionals(arrays, variables, order)
            derivation = derivation_in(arrays, variables, conditionals) if "report" in arrays else None
            cut_short = str(arrays.get("cut_short", ""))
            return StoredModel(variables, conditionals, float(arrays["l1"]), derivation, cut_short)


def _variables(arrays: Arrays) -> Variables:
    labels = tuple(map(typed_from_json, json.loads(str(arrays["labels"]))))
    # This refuses repeated labels.
    index_nodes(labels, labels, "the model")
    fault = "its values are damaged"
    values = list(map(_values_from_json, json.loads(str(arrays["values"]))))
    require(len(values) == len(labels) > 0, fault)
    places = split(as_integers(arrays["places"]), as_integers(arrays["place_counts"]), len(labels), fault)
    for own, held in zip(values, map(np.ndarray.tolist, places), strict=True):
        require(0 < len(held) == len(set(held)) and min(held) >= 0 and max(held) < len(own), fault)
        require(not isinstance(own, Ranges) or held == list(range(len(own))), fault)
    dtypes = tuple(map(str, arrays["dtypes"]))
    require(len(dtypes) in (0, len(labels)), "its dtypes are damaged")
    return Variables(labels, values, places, dtypes, bool(arrays["named"]))


def _conditionals(arrays: Arrays, variables: Variables, order: np.ndarray) -> list[AnyConditional]:
    n = len(variables) + variables.hidden
    require(sorted(order.tolist()) == list(range(n)), "its order is not a permutation of its variables")
    parents = _parents(arrays, order)
    kinds = [KINDS[name] for name in arrays["kinds"].tolist()]
    are_packed = {kind.is_packed for kind in kinds}
    are_tables = {issubclass(kind, TableProduct) for kind in kinds}
    fault = "its kinds are damaged"
    require(len(are_packed) == len(are_tables) == 1 and (True in are_tables or not variables.hidden), fault)
    require("report" not in arrays or True in are_packed | are_tables, fault)
    parts = split_parts(arrays, "", n, may_be_impossible=are_packed == {False})
    conditionals = [kinds[node].from_arrays(node, parents[node], *parts[node]) for node in order.tolist()]
    hidden = sorted(conditionals, key=lambda each: each.node)[len(variables) :]
    counts = [*variables.cardinalities.tolist(), *(each.cardinality for each in hidden)]
    weights = [len(each.messages) for each in conditionals if isinstance(each, Unsummed)]
    require(sum(weights) == bool(weights), "its cutset is damaged")
    require(all(each.fits(counts) for each in conditionals), "its values are damaged")
    return conditionals


def _parents(arrays: Arrays, order: np.ndarray) -> tuple[np.ndarray, ...]:
    counts = as_integers(arrays["parent_counts"])
    joined = as_integers(arrays["parents"])
    fault = "its parent sets are damaged"
    parents = split(joined, counts, len(order), fault)
    require(counts.max() < len(order) and joined.min(initial=0) >= 0, fault)
    ranks = ranks_of(order)
    require((ranks[joined] < np.repeat(ranks, counts)).all(), "a variable comes before one of its parents")
    return tuple(parents)
