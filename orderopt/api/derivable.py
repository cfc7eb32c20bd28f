"""A caller's graph and evidence as the model that is derived, and the results with their labels and values again."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from orderopt.api.derived_model import DerivedModel
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.core.factors import Ban, FactorModel, Table
from orderopt.core.variables import Variables
from orderopt.deriving.discrete.run import FactorRun
from orderopt.deriving.point import Target, check_strength
from orderopt.deriving.spin_run import SpinRun
from orderopt.files.objects.factors import Clause, Factor, factors_of, has_tables
from orderopt.files.objects.values import values_of
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.errors import require
from orderopt.support.settings.deriving import DeriveOptions

_MAX_VALUES = 2**24
"""Of all the variables together. A stated limit: each is listed with its name and its probability."""


class Derivable:
    def __init__(
        self,
        graph: LabelledGraph,
        given: Mapping[Hashable, Hashable] | None,
        order: Order | None,
        betas: Sequence[float],
        options: DeriveOptions,
    ) -> None:
        self._graph = graph
        evidence = graph.evidence(given)
        indices = None if order is None else graph.indices_of(order)
        self._run: FactorRun | SpinRun
        if has_tables(graph.source):
            self._run = FactorRun(_factor_model(graph, factors_of(graph.source)), evidence, indices, betas, options)
        else:
            _check_spins(graph)
            check_strength(graph.ising.strength, betas, "the couplings")
            # A spin's values are −1 and then +1, and a set bit is −1.
            bits = {spin: 1 - place for spin, place in evidence.items()}
            self._run = SpinRun(Target(graph.ising, given=bits), indices, options)

    def model_at(self, beta: float, budget: Budget, started: float) -> DerivedModel | None:
        """None if Ctrl-C came before there was one. Its seconds count from `started`."""
        point = self._run.point(beta, budget)
        if point is None:
            return None
        variables = self._variables()
        assert point.report.lowest_energy is not None
        report = replace(
            point.report,
            lowest_energy=point.report.lowest_energy + energy_offset_of(self._graph),
            lowest_state=variables.state_of(point.lowest),
            seconds=clock() - started,
        )
        return DerivedModel(
            variables, point.conditionals, report=report, _target=point.target, _measured_marginals=point.marginals
        )

    def _variables(self) -> Variables:
        source, labels = self._graph.source, self._graph.labels
        variables = Variables.of(labels, [tuple(values_of(source, label)) for label in labels])
        return replace(variables, places=self._run.kept) if isinstance(self._run, FactorRun) else variables.as_bits()


def energy_offset_of(graph: LabelledGraph) -> float:
    """The constant that was dropped on reading."""
    return float(graph.source.graph.get("energy_offset", 0.0))


def _check_spins(graph: LabelledGraph) -> None:
    states_values = any(count is not None for _, count in graph.source.nodes(data="cardinality"))
    require(
        (graph.cardinalities == 2).all() and (graph.has_couplings or not states_values),
        "the graph gives its variables' numbers of values, but has no factors, and couplings are for ±1 spins; "
        "build it with factor_graph, or read a UAI, BIF or CNF file",
    )
    require(
        graph.has_couplings or not graph.graph.edge_count,
        "the graph has no couplings: give its edges a `coupling` or a `weight`, "
        "or choose --couplings ferromagnet, glass or uniform-glass",
    )


def _factor_model(graph: LabelledGraph, factors: Sequence[Factor | Clause]) -> FactorModel:
    has_fields = any(field for _, field in graph.source.nodes(data="field"))
    require(
        not (graph.has_couplings or has_fields),
        "the graph has factors, and also couplings or fields; give the whole model in one of these ways",
    )
    cardinalities = graph.cardinalities.tolist()
    require(sum(cardinalities) <= _MAX_VALUES, f"the variables have over {_MAX_VALUES:,} values in all")
    index = {label: node for node, label in enumerate(graph.labels)}
    tables, bans = [], []
    with np.errstate(divide="ignore"):
        for factor in factors:
            scope = tuple(index[label] for label in factor.scope)
            if isinstance(factor, Clause):
                bans.append(Ban(scope, factor.forbidden))
            else:
                tables.append(Table(scope, np.asarray(np.log(factor.table))))
    return FactorModel(cardinalities, tables, bans)
