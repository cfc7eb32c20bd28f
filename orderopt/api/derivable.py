"""A caller's graph and evidence as the model that is derived, and the results with their labels and values again."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from orderopt.api.derived_model import DerivedModel
from orderopt.api.labelled import LabelledGraph, Order
from orderopt.deriving.run import Run
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.settings.deriving import DeriveOptions


class Derivable:
    def __init__(
        self,
        graph: LabelledGraph,
        given: Mapping[Hashable, Hashable] | None,
        order: Order | None,
        betas: Sequence[float],
        options: DeriveOptions,
    ) -> None:
        model, indices = graph.model, None if order is None else graph.indices_of(order)
        self._run = Run(model, model.variables.evidence(graph.given(given)), indices, options, betas)

    def model_at(self, beta: float, budget: Budget, started: float) -> DerivedModel | None:
        """None if Ctrl-C came before there was one. Its seconds count from `started`."""
        point = self._run.point(beta, budget)
        if point is None:
            return None
        report = replace(point.report, seconds=clock() - started)
        return DerivedModel(
            point.variables,
            point.conditionals,
            report=report,
            _target=point.target,
            _measured_marginals=point.marginals,
        )


def energy_offset_of(graph: LabelledGraph) -> float:
    """The constant that was dropped on reading."""
    return float(graph.source.graph.get("energy_offset", 0.0))
