"""What is stored of a derivation: its part of a model file, and its JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import KINDS, TableProduct
from orderopt.core.conditionals.terms import members_from
from orderopt.core.evidence import BayesianNetwork
from orderopt.core.factors import Table
from orderopt.core.ising import IsingModel
from orderopt.core.variables import Variables
from orderopt.core.words import Polynomial
from orderopt.deriving.point import TableTarget, Target
from orderopt.deriving.thermodynamics import Average, Thermodynamics
from orderopt.files.access import check_format
from orderopt.files.stored.ragged import Arrays, as_integers, as_reals, joined_parts, split, split_parts
from orderopt.support.errors import require

DERIVATION_FORMAT = 2
"""Of the JSON."""


class StoredDerivation(NamedTuple):
    """What a derived model holds besides its conditionals."""

    report: Thermodynamics
    target: Target | TableTarget | None
    marginals: Average | None
    network: BayesianNetwork | None


def derivation_arrays(derivation: StoredDerivation, variables: Variables) -> Arrays:
    report, target, marginals, network = derivation
    figures = vars(report) | {"beta": "inf" if report.beta == math.inf else report.beta}
    del figures["lowest_state"]
    arrays = {"report": np.array(json.dumps(figures))}
    if state := report.lowest_state:
        pairs = zip(variables.labels, variables.values, strict=True)
        arrays["lowest_places"] = np.array([values.index(state[label]) for label, values in pairs])
    if marginals:
        arrays |= {"marginals": np.asarray(marginals.mean), "marginal_errors": np.asarray(marginals.error)}
    if network:
        arrays |= joined_parts("network_", [(np.array(scope), table.ravel()) for scope, table in network.tables])
        arrays["settings"] = np.array([network.settings.get(node, -1) for node in range(len(variables))])
        every = enumerate(variables.values)
        arrays["likelihoods"] = np.concatenate([network.likelihoods.get(node, [0.0] * len(own)) for node, own in every])
    return arrays | _target_arrays(target) if target else arrays


def _target_arrays(target: Target | TableTarget) -> Arrays:
    if isinstance(target, TableTarget):
        return {name: np.array(part) for name, part in target._asdict().items()}
    ising = target.ising
    arrays = {"fields": ising.fields, "edges": ising.edges, "couplings": ising.couplings}
    if ising.has_higher_terms:
        arrays |= {"higher_members": ising.higher.members, "higher_couplings": ising.higher.coefficients}
    if target.given:
        arrays["given"] = np.array(list(target.given.items()))
    if target.ties:
        arrays["ties"] = np.array(target.ties)
    if target.constant:
        arrays["constant"] = np.array(target.constant)
    if target.messages:
        arrays |= joined_parts("message_", [(each.members.ravel(), each.coefficients) for each in target.messages])
    return arrays


def derivation_in(arrays: Arrays, variables: Variables, conditionals: Sequence[Any]) -> StoredDerivation:
    figures = json.loads(str(arrays["report"]))
    report = Thermodynamics(**figures | {"beta": float(figures["beta"]), "notes": tuple(figures["notes"])})
    if "lowest_places" in arrays:
        places = zip(variables.labels, variables.values, as_integers(arrays["lowest_places"]).tolist(), strict=True)
        report = replace(report, lowest_state={label: values[place] for label, values, place in places})
    marginals = None
    if "marginals" in arrays:
        marginals = Average(as_reals(arrays["marginals"]), as_reals(arrays["marginal_errors"]))
        codes = variables.cardinalities.sum()
        require(np.shape(marginals.mean) == np.shape(marginals.error) == (codes,), "its marginals are damaged")
    is_of_tables = issubclass(KINDS[arrays["kinds"][0]], TableProduct)
    require(is_of_tables or "fields" in arrays, "its couplings are damaged")
    network = _network(arrays, variables.as_places().cardinalities) if "settings" in arrays else None
    if is_of_tables:
        target = None if report.exact else _table_target(arrays, conditionals)
        return StoredDerivation(report, target, marginals, network)
    order = np.array([each.node for each in conditionals])
    return StoredDerivation(report, _target(arrays, order), marginals, network)


def _network(arrays: Arrays, counts: np.ndarray) -> BayesianNetwork:
    n, fault, tables = len(counts), "its network is damaged", []
    for node, (scope, table) in enumerate(split_parts(arrays, "network_", n, may_be_impossible=True)):
        require(scope.min() >= 0 and scope[-1] == node and len(set(scope)) == len(scope), fault)
        tables.append(Table(tuple(scope.tolist()), table.reshape(counts[scope])))
    likelihoods, settings = as_reals(arrays["likelihoods"]), as_integers(arrays["settings"])
    require(settings.shape == (n,) and (settings < counts).all() and likelihoods.min() >= 0, fault)
    observed = {node: weights for node, weights in enumerate(split(likelihoods, counts, n, fault)) if weights.any()}
    return BayesianNetwork(tables, observed, {node: at for node, at in enumerate(settings.tolist()) if at >= 0})


def _table_target(arrays: Arrays, conditionals: Sequence[Any]) -> TableTarget:
    senders, count = as_integers(arrays["senders"]), sum(len(each.messages) for each in conditionals)
    are_places = ((senders <= 0) & (senders >= -len(conditionals))).all()
    require(senders.shape == (count,) and are_places, "its messages are damaged")
    return TableTarget(senders, float(as_reals(arrays["log_scale"])), float(as_reals(arrays["constant"])))


def _target(arrays: Arrays, order: np.ndarray) -> Target:
    n = len(order)
    fault = "its couplings are damaged"
    ising = IsingModel(as_reals(arrays["fields"]), as_integers(arrays["edges"]), as_reals(arrays["couplings"]))
    require(ising.fields.shape == (n,) and ising.couplings.ndim == 1, fault)
    require(ising.edges.shape == (len(ising.couplings), 2) and ((ising.edges >= 0) & (ising.edges < n)).all(), fault)
    if "higher_members" in arrays:
        members, couplings = as_integers(arrays["higher_members"]), as_reals(arrays["higher_couplings"])
        require(members.ndim == 2 and couplings.shape == members.shape[:1], fault)
        require(((members >= -1) & (members < n)).all(), fault)
        ising = replace(ising, higher=_polynomial(members, couplings))
    given = dict(as_integers(arrays["given"]).tolist()) if "given" in arrays else {}
    require(all(0 <= spin < n and bit in (0, 1) for spin, bit in given.items()), "its evidence is damaged")
    messages = _messages(arrays, order) if "message_members" in arrays else []
    ties = as_integers(arrays.get("ties", np.zeros((0, n), np.uint8)))
    require(ties.shape[1:] == (n,) and np.isin(ties, (0, 1)).all(), "its lowest states are damaged")
    constant = float(as_reals(arrays.get("constant", np.zeros(()))))
    return Target(ising, messages, constant, given, list(ties.astype(np.uint8)))


def _polynomial(members: np.ndarray, coefficients: np.ndarray) -> Polynomial:
    """The kernels need the padding last."""
    return Polynomial((-np.sort(-members, axis=1)).astype(np.int32), coefficients)


def _messages(arrays: Arrays, order: np.ndarray) -> list[Polynomial]:
    """In sampling order. Each may read only the variables before its own."""
    earlier = {-1}
    messages = []
    for node, (integers, reals) in zip(order.tolist(), split_parts(arrays, "message_", len(order)), strict=True):
        require(earlier.issuperset(integers.tolist()), "a list of terms does not match its parents")
        messages.append(_polynomial(members_from(integers, len(reals)), reals))
        earlier.add(node)
    return messages


def upgraded_derivation(result: dict[str, Any]) -> dict[str, Any]:
    """A derivation's JSON in the present format. Format 1 kept the constant apart from log Z and the mean energy."""
    check_format(result.get("format"), DERIVATION_FORMAT)
    constant = result.get("energy_offset", 0.0)
    points = []
    for point in result["points"]:
        beta = float(point["beta"])
        shifts = {
            "log_z": -beta * constant,
            "log_z_bound": -beta * constant,
            "energy": constant / result["graph"]["nodes"],
        }
        points.append(point | {key: point[key] + shift for key, shift in shifts.items() if key in point})
    kept = {key: value for key, value in result.items() if key != "energy_offset"}
    return kept | {"format": DERIVATION_FORMAT, "points": points}
