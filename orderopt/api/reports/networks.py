"""What the report of a Bayesian network leads with."""

from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal

import numpy as np

from orderopt.api.reports.layout import Grid, Section, first_few
from orderopt.core.evidence import BayesianNetwork
from orderopt.core.variables import Variables
from orderopt.deriving.thermodynamics import Average, Thermodynamics

_SHOWN_VARIABLES, _SHOWN_EVIDENCE, _SHOWN_VALUES = 40, 20, 4
"""A matter of taste: the report then fits a screen."""


def network_sections(
    network: BayesianNetwork, variables: Variables, point: Thermodynamics, marginals: Average | None
) -> list[Section]:
    assert point.log_z is not None
    assert point.lowest_energy is not None
    labels, values, state = variables.labels, variables.values, point.lowest_state or {}
    settings = [f"{labels[node]}={values[node][place]}" for node, place in network.settings.items()]
    observed = [f"{labels[node]}={_evidence(values[node], each)}" for node, each in network.likelihoods.items()]
    hedged = ("{}" if point.exact else "about {}" if point.converged else "perhaps {} (not converged)").format
    evidence = [f"Set: {first_few(settings, _SHOWN_EVIDENCE)}."] if settings else []
    measure = "likelihood" if any(each.max() > 1 for each in network.likelihoods.values()) else "probability"
    if observed:
        evidence += [
            f"Given: {first_few(observed, _SHOWN_EVIDENCE)}.",
            f"The {measure} of the evidence is {hedged(_exp(point.log_z))}.",
        ]
    known = {*network.settings, *(node for node, each in network.likelihoods.items() if np.count_nonzero(each) == 1)}
    unknown = [label for node, label in enumerate(labels) if node not in known]
    shares = variables.by_value(np.asarray(marginals.mean)) if marginals else {}
    rows = [(label, state[label], _posterior(shares.get(label, {}))) for label in unknown[:_SHOWN_VARIABLES]]
    kind = "likeliest state" if point.lowest_proved else "likeliest state found"
    chance = _exp(min(0, -point.lowest_energy - point.log_z))
    remarks = [f"Given the evidence, the probability of the {kind} is {hedged(chance)}."]
    if marginals and (error := np.max(marginals.error)):
        remarks.append(f"Posteriors that are estimates have standard errors of up to {error:.2g}.")
    if more := len(unknown) - len(rows):
        remarks.append(f"{more:,} more variables are not shown. --marginals has every posterior, and --json the state.")
    grid = Grid([("variable", f"in the {kind}", "posterior"), *rows], left=[0, 1, 2])
    return [evidence or ["Nothing is observed."], [grid] if rows else [], remarks]


def _exp(logarithm: float) -> str:
    """It may be far below any float."""
    return f"{Decimal(logarithm).exp():.4g}"


def _evidence(values: Sequence[Hashable], likelihoods: np.ndarray) -> str:
    is_plain = np.isin(likelihoods, (0, 1)).all()
    pairs = zip(values, likelihoods, strict=True)
    return " or ".join(str(value) if is_plain else f"{value} ({weight:g})" for value, weight in pairs if weight)


def _posterior(shares: Mapping[Hashable, float]) -> str:
    """The likeliest values first."""
    falling = sorted(shares.items(), key=lambda pair: -pair[1])
    return first_few([f"{value} {share:.3g}" for value, share in falling if share], _SHOWN_VALUES)
