"""The model that `fit` returns, with its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from orderopt.api.model import AutoregressiveModel
from orderopt.api.reports.fit import FitReport, correlations_json
from orderopt.api.reports.layout import Reported, Section
from orderopt.core.moments import MAX_SPINS
from orderopt.fitting.checking import measure
from orderopt.fitting.correlations import CorrelationCheck, check_correlations
from orderopt.fitting.task import FitTask, RouteChoice
from orderopt.support.budget import Budget
from orderopt.support.errors import InputError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Making(NamedTuple):
    """What a report is worked out from. The task holds the distinct rows."""

    task: FitTask
    choice: RouteChoice
    source: str
    read_as: str
    columns: list[dict[str, Any]]
    notes: Sequence[str]
    was_interrupted: bool


@dataclass
class Findings:
    """The making is dropped as soon as there are a report and a check."""

    making: Making | None
    report: FitReport | None = None
    check: CorrelationCheck | None = None

    def reported(self, model: AutoregressiveModel, budget: Budget) -> FitReport:
        if self.report is None:
            assert self.making
            self.report, self.check = _report_of(model, self.making, budget)
            self.making = None if self.check else self.making
        return self.report


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedModel(AutoregressiveModel, Reported):
    """What `fit` returns. It prints as the command's report, which a model file does not keep.

    It holds its distinct rows for as long as the report or the plot may need them. A pickle holds no rows.

    >>> import orderopt
    >>> print(orderopt.fit([[1, 1], [-1, -1], [1, -1], [-1, 1]], model_order=1))
    The samples: rows, 4 reads, 2 spins, ±1
    Spins: 1, 2
    <BLANKLINE>
    (d, K) = (0, 2); 2 terms at model order 1
    L1 weight 0.25; training NLL 1.3863 nats a sample
    """

    _findings: Findings

    @property
    def report(self) -> FitReport:
        """What was tried and chosen, the losses, and the check. It is worked out when it is first asked for."""
        return self._findings.reported(self, Budget())

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return self.report.to_json()

    def plot(self) -> "Figure":
        """The means and covariances of the model beside those of the validation reads, or else the training reads."""
        from orderopt.files.plots.correlations import correlation_figure

        require(len(self.labels) <= MAX_SPINS, f"correlations are drawn for at most {MAX_SPINS:,} variables")
        findings = self._findings
        if findings.check is None and (making := findings.making):
            findings.check = check_correlations(making.task, making.choice.chosen, Budget())
        if findings.check is None:
            raise InputError("there are no correlations to draw: too few cells are known, or the rows were not kept")
        return correlation_figure(findings.check)

    def _sections(self) -> Sequence[Section]:
        return self.report._sections()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has the report, and none of the rows."""
        return vars(self) | {"_findings": Findings(None, self.report, self._findings.check)}


def _report_of(model: AutoregressiveModel, making: Making, budget: Budget) -> tuple[FitReport, CorrelationCheck | None]:
    task, choice = making.task, making.choice
    measures, sizes, route = measure(task, choice, budget), list(map(len, model.parents)), choice.chosen.route
    tried = [
        {
            "conditionals": trial.route,
            "nll_valid": measures.nll_valid if trial.route == route else trial.valid_nll,
            "seconds": trial.seconds,
            "about": trial.about,
        }
        for trial in choice.trials
    ]
    report = FitReport(
        read_as=making.read_as,
        columns=making.columns,
        conditionals=route,
        order=[model.labels[node] for node in model.order],
        model_order=model.model_order,
        l1=model.l1,
        train_reads=task.train.reads,
        valid_reads=task.valid.reads if task.valid else 0,
        nll_train=measures.nll_train,
        refitted=choice.refitted,
        interrupted=making.was_interrupted or budget.stop.is_set(),
        cut_short=bool(model._cut_short),
        correlations=measures.check and correlations_json(measures.check),
        notes=[*making.notes, *measures.notes],
        d=max(sizes),
        K=sizes.count(max(sizes)),
        terms=sum(len(each.to_arrays()[1]) for each in model.conditionals),
        nll_valid=measures.nll_valid,
        tried=[] if task.options.conditionals == "full" else tried,
        _source=making.source,
    )
    return report, measures.check
