"""What `fit` says of its model. The text is written from the fields of the JSON, so that the two cannot disagree."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

from orderopt.api.reports.layout import Grid, Reported, Section, first_few
from orderopt.core.data import Data
from orderopt.files.cells import label_to_json
from orderopt.fitting.correlations import CorrelationCheck

FIT_FORMAT = 1
_VARIABLE_ROLES = ("spins", "categories", "numbers", "dates")
_NAMED_COLUMNS = 30
"""Of each role. A matter of taste: more would fill the screen, and the JSON has them all."""


@dataclass(frozen=True, kw_only=True)
class FitReport(Reported):
    """The `report` of a `FittedModel`. Its fields are the keys of `fit --json`, beside `format`.

    Attributes:
        read_as: The layout, sizes and coding of the samples.
        columns: Each one's `name` and `role`: spins, categories, numbers, dates or weights, or if it is not fitted,
            identifier, index, bookkeeping, empty or ignored.
        conditionals, tried: The route taken, and each route's `conditionals`, `nll_valid`, `seconds` and `about`.
        order, d, K: The labels in sampling order, the most parents that a conditional reads, and how many do.
        terms, l1: The number of weights, which is 2ᵈ for a table, and the L1 weight of "full", or else 0.
        nll_train, nll_valid: Nats a row: the final model's on the samples, and that before the refit on the
            validation rows. Either is None if there was no time for it.
        cut_short: Whether the time limit cost more than the tuning and the refit. `notes` says what is missing.
        correlations: The check's `against`, `compared`, `beyond_noise` and `worst`, or None if there was none.

    >>> import orderopt
    >>> report = orderopt.fit([[1, 1], [-1, -1], [1, -1], [-1, 1]] * 5, model_order=1).report
    >>> report.conditionals, report.train_reads, round(report.nll_train, 3)
    ('full', 20, 1.386)
    """

    read_as: str
    columns: list[dict[str, Any]]
    conditionals: str
    order: list[Hashable]
    model_order: int
    l1: float
    train_reads: int
    valid_reads: int
    nll_train: float | None
    refitted: bool
    interrupted: bool
    cut_short: bool
    correlations: dict[str, Any] | None
    notes: list[str]
    d: int
    K: int
    terms: int
    nll_valid: float | None
    tried: list[dict[str, Any]]
    _source: str = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        content = asdict(replace(self, order=[label_to_json(label) for label in self.order]))
        return {"format": FIT_FORMAT} | {key: value for key, value in content.items() if key != "_source"}

    def _sections(self) -> list[Section]:
        is_table = any(column["role"] in _VARIABLE_ROLES and column["role"] != "spins" for column in self.columns)
        terms = f"{self.terms:,} parameters" if is_table else f"{self.terms:,} terms at model order {self.model_order}"
        training = f"training {'negative log-likelihood (NLL)' if is_table else 'NLL'} {_nats(self.nll_train)}"
        if self.tried:
            using = "Terms and penalties" if is_table else f"Using {self.conditionals}"
            lines = [f"{using}: {self._how_chosen('rows' if is_table else 'reads')}.", f"{terms}; {training}"]
        else:
            lines = [f"(d, K) = ({self.d}, {self.K}); {terms}", f"L1 weight {self.l1:.2g}; {training}"]
            lines += [f"validation NLL {_nats(self.nll_valid)}"] if self.valid_reads else []
        lines += _correlation_lines(self.correlations, is_table) if self.correlations else []
        lines += [f"Note: {note}." for note in self.notes]
        heading = [f"{self._source or 'The samples'}: {self.read_as}", *self._column_lines()]
        return [heading, [self._trials()] if self.tried else [], lines]

    def _column_lines(self) -> list[str]:
        lines = []
        for role in dict.fromkeys(column["role"] for column in self.columns):
            names = [str(column["name"]) for column in self.columns if column["role"] == role]
            unused = "" if role in (*_VARIABLE_ROLES, "weights") else ", not fitted"
            lines.append(f"{role.capitalize()}{unused}: {first_few(names, _NAMED_COLUMNS)}")
        return lines

    def _trials(self) -> Grid:
        rows = [["conditionals", "validation NLL", "seconds", ""]]
        for trial in self.tried:
            nll = "–" if trial["nll_valid"] is None else f"{trial['nll_valid']:.4f}"
            rows.append([trial["conditionals"], nll, f"{trial['seconds']:.1f}", trial["about"]])
        return Grid(rows, left=(0, 3))

    def _how_chosen(self, unit: str) -> str:
        train, valid = self.train_reads, self.valid_reads
        if not valid:
            return f"{train:,} {unit} are too few to hold any out, so nothing was tuned"
        then = f"then refitted on all {train + valid:,}" if self.refitted else "with no time left to refit on them"
        return f"chosen on {valid:,} validation {unit}, {then}"


def columns_json(data: Data) -> list[dict[str, Any]]:
    """Each column with what it was taken for, the variables first."""
    roles = ["spins" if data.variables.coding else "categories"] * data.n
    for node in data.measured:
        roles[node] = "dates" if isinstance(data.variables.values[node][0], date) else "numbers"
    columns = (*zip(data.labels, roles, strict=True), *data.others)
    return [{"name": label_to_json(name), "role": role} for name, role in columns]


def correlations_json(check: CorrelationCheck) -> dict[str, Any]:
    figures = dict(zip(("model", "data", "error"), check.worst_figures, strict=True))
    return {
        "against": check.against,
        "compared": sum(group.total for group in check.groups),
        "beyond_noise": sum(group.total for group in check.groups if group.are_beyond_noise),
        "worst": {"variables": [label_to_json(name) for name in check.worst], **figures},
    }


def _nats(nll: float | None) -> str:
    return "not computed" if nll is None else f"{nll:.4f} nats a sample"


def _correlation_lines(found: dict[str, Any], is_table: bool) -> list[str]:
    compared, worst = f"{found['compared']:,} {'proportions' if is_table else 'means'} and covariances", found["worst"]
    against = found["against"].replace("reads", "rows" if is_table else "reads")
    if not found["beyond_noise"]:
        return [f"All {compared} agree with those of the {against}, within sampling error."]
    what = f"{'mean' if len(worst['variables']) == 1 else 'covariance'} of {' and '.join(map(str, worst['variables']))}"
    return [
        f"Warning: {found['beyond_noise']:,} of {compared} differ from those of the {against} beyond sampling error.",
        f"The worst is the {what}: {worst['model']:.3f} in the model, "
        f"and {worst['data']:.3f} ± {worst['error']:.3f} in the data.",
    ]
