"""Draws by name: a caller's given values as codes."""

from collections.abc import Hashable, Mapping

import numpy as np

from orderopt.core.graph import index_nodes
from orderopt.core.variables import GAP, Variables
from orderopt.files.samples.spellings import code_of
from orderopt.support.errors import InputError, require


def given_codes(given: Mapping[Hashable, object], variables: Variables) -> dict[int, int]:
    require(hasattr(given, "items") or given in ((), []), "the given values must be a mapping from label to value")
    given = dict(given)
    nodes = index_nodes(given, variables.labels, "the list of given values").tolist()
    if variables.coding:
        down = -1 if variables.coding == "spin" else 0
        for label, value in given.items():
            is_valid = np.ndim(np.asarray(value, object)) == 0 and value in (1, down)
            require(is_valid, f"the value given for {label!r} must be {down} or 1, not {value!r}")
        return {node: int(value == down) for node, value in zip(nodes, given.values(), strict=True)}
    codes = [code_of(variables, node, value) for node, value in zip(nodes, given.values(), strict=True)]
    if GAP in codes:
        raise InputError(f"the value given for {variables.labels[nodes[codes.index(GAP)]]!r} is missing")
    return dict(zip(nodes, codes, strict=True))
