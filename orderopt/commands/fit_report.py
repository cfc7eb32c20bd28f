"""What `fit` prints. The report is written from the JSON object, so that the two cannot disagree."""

from typing import NamedTuple, TypedDict

from orderopt.api.reports.layout import format_table, samples_heading
from orderopt.commands.jobs.fit import FinishedFit
from orderopt.commands.jobs.fit_records import FinishedRecords
from orderopt.core.conditionals import Conditional, TableConditional
from orderopt.files.access import label_to_json
from orderopt.fitting.checking import HeldOutCheck
from orderopt.support.errors import printable

FIT_FORMAT = 1


class _Tried(TypedDict):
    conditionals: str
    nll_valid: float | None
    seconds: float
    about: str


class _Worst(TypedDict):
    variables: list[object]
    model: float
    data: float
    error: float


class _Correlations(TypedDict):
    against: str
    compared: int
    beyond_noise: int
    worst: _Worst


class FitSummary(TypedDict):
    """docs/learning.md describes the keys."""

    format: int
    read_as: str
    conditionals: str
    order: list[object]
    model_order: int
    l1: float
    train_reads: int
    valid_reads: int
    nll_train: float | None
    refitted: bool
    interrupted: bool
    cut_short: bool
    correlations: _Correlations | None
    notes: list[str]
    d: int
    K: int
    terms: int
    nll_valid: float | None
    tried: list[_Tried]


class _Route(NamedTuple):
    """What spins and records have in different places."""

    name: str
    train_reads: int
    valid_reads: int
    refitted: bool
    terms: int
    nll_valid: float | None
    tried: list[_Tried]


def fit_json(finished: FinishedFit | FinishedRecords) -> FitSummary:
    model = finished.fitted.model
    route = _route_of_spins(finished) if isinstance(finished, FinishedFit) else _route_of_records(finished)
    sizes = [len(parents) for parents in model.parents]
    return FitSummary(
        format=FIT_FORMAT,
        read_as=finished.read_as,
        conditionals=route.name,
        order=[label_to_json(model.labels[node]) for node in model.order],
        model_order=model.model_order,
        l1=model.l1,
        train_reads=route.train_reads,
        valid_reads=route.valid_reads,
        nll_train=finished.nll_train,
        refitted=route.refitted,
        interrupted=finished.interrupted,
        cut_short=bool(finished.fitted.notes),
        correlations=_correlations_json(finished.check) if finished.check else None,
        notes=list(finished.notes),
        d=max(sizes),
        K=sizes.count(max(sizes)),
        terms=route.terms,
        nll_valid=route.nll_valid,
        tried=route.tried,
    )


def _route_of_spins(finished: FinishedFit) -> _Route:
    model, task, choice = finished.fitted.model, finished.fitted.task, finished.fitted.choice
    is_full = task.options.conditionals == "full"
    return _Route(
        choice.chosen.route,
        train_reads=task.train.reads,
        valid_reads=task.valid.reads if task.valid else 0,
        refitted=choice.refitted,
        terms=sum(map(len, model.coefficients)) if is_full else sum(map(_size, choice.conditionals)),
        nll_valid=choice.chosen.valid_nll,
        tried=[
            _Tried(conditionals=trial.route, nll_valid=trial.valid_nll, seconds=trial.seconds, about=trial.about)
            for trial in choice.trials
        ],
    )


def _route_of_records(finished: FinishedRecords) -> _Route:
    selected, nll = finished.fitted.selected, finished.nll_valid
    train, valid = selected.reads
    return _Route(
        "selected",
        train_reads=round(train.reads),
        valid_reads=round(valid.reads) if valid else 0,
        refitted=selected.refitted,
        terms=sum(each.term_count for each in selected.conditionals),
        nll_valid=nll,
        tried=[_Tried(conditionals="selected", nll_valid=nll, seconds=finished.fitted.seconds, about=selected.about)],
    )


def _size(conditional: Conditional) -> int:
    if isinstance(conditional, TableConditional):
        return 1 << len(conditional.parents)
    return len(conditional.terms.coefficients)


def _correlations_json(check: HeldOutCheck) -> _Correlations:
    found = check.correlations
    worst = int(found.scores.argmax())
    return {
        "against": check.data_name,
        "compared": len(found.pairs),
        "beyond_noise": int(found.beyond_noise.sum()),
        "worst": {
            "variables": [label_to_json(check.names[place]) for place in dict.fromkeys(found.pairs[worst].tolist())],
            "model": float(found.of_model[worst]),
            "data": float(found.of_data[worst]),
            "error": float(found.errors[worst]),
        },
    }


def fit_report(summary: FitSummary, samples: str) -> str:
    nll = summary["nll_train"]
    training = "training NLL not computed" if nll is None else f"training NLL {nll:.4f} nats a sample"
    terms, model_order = f"{summary['terms']:,} terms", summary["model_order"]
    if summary["tried"]:
        lines = [
            *_choice_lines(summary),
            f"{terms} at model order {model_order}; {training}",
        ]
    else:
        lines = [
            f"(d, K) = ({summary['d']}, {summary['K']}); {terms} at model order {model_order}",
            f"L1 weight {summary['l1']:.2g}; {training}",
        ]
        if summary["valid_reads"]:
            lines.append(f"validation NLL {summary['nll_valid']:.4f} nats a sample")
    if summary["correlations"]:
        lines.append(_correlation_line(summary["correlations"]))
    notes = [f"Note: {printable(note)}." for note in summary["notes"]]
    return "\n".join([samples_heading(samples, summary["read_as"]), "", *lines, *notes])


def _choice_lines(summary: FitSummary) -> list[str]:
    rows: list[list[object]] = [["conditionals", "validation NLL", "seconds", ""]]
    for trial in summary["tried"]:
        nll = "–" if trial["nll_valid"] is None else f"{trial['nll_valid']:.4f}"
        rows.append([trial["conditionals"], nll, f"{trial['seconds']:.1f}", trial["about"]])
    train, valid = summary["train_reads"], summary["valid_reads"]
    if not valid:
        how = f"{train:,} reads are too few to hold any out, so nothing was tuned"
    elif summary["refitted"]:
        how = f"chosen on {valid:,} validation reads, then refitted on all {train + valid:,}"
    else:
        how = f"chosen on {valid:,} validation reads, with no time left to refit on them"
    return [format_table(rows, left=(0, 3)), "", f"Using {summary['conditionals']}: {how}."]


def _correlation_line(found: _Correlations) -> str:
    compared = f"{found['compared']:,} means and covariances"
    if not found["beyond_noise"]:
        return f"All {compared} agree with those of the {found['against']}, within noise."
    worst = found["worst"]
    names = " and ".join(map(printable, worst["variables"]))
    what = f"the {'mean' if len(worst['variables']) == 1 else 'covariance'} of {names}"
    return (
        f"Warning: {found['beyond_noise']:,} of {compared} differ from those of the {found['against']} beyond noise. "
        f"The worst is {what}: {worst['model']:.3f} in the model, "
        f"and {worst['data']:.3f} ± {worst['error']:.3f} in the data."
    )
