"""Draws by name: a caller's given values as codes."""

from collections.abc import Hashable, Mapping

import numpy as np

from orderopt.core.blocks import Counted
from orderopt.core.conditionals import TableProduct
from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.factors import ImpossibleError
from orderopt.core.graph import index_nodes
from orderopt.core.variables import GAP, IMPOSSIBLE, Variables
from orderopt.deriving.discrete.given import table_draws_given
from orderopt.exact.gaps.given import draws_given
from orderopt.exact.gaps.network import Network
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
    if IMPOSSIBLE in codes:
        raise ImpossibleError(has_evidence=True)
    return dict(zip(nodes, codes, strict=True))


def categorical_draws(network: Network, fixed: Mapping[int, int], count: int, rng: np.random.Generator) -> Counted:
    tables = [each for each in network.categorical if isinstance(each, TableProduct)]
    if fixed and not tables:
        return draws_given(network, fixed, count, rng)
    blocks = table_draws_given(tables, fixed, count, rng) if fixed else draw_codes(network.categorical, count, rng)
    return ((codes, codes.shape[1]) for codes in blocks)
