"""What `fit` prints. The report is written from the JSON object, so that the two cannot disagree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from orderopt.api.learning import Fitted
from orderopt.api.model import conditionals_of, with_columns
from orderopt.commands.terminal import format_table
from orderopt.files.access import label_to_json
from orderopt.fitting.checking import CorrelationCheck, check_correlations
from orderopt.models.conditionals import Conditional, TableConditional
from orderopt.models.moments import MAX_SPINS
from orderopt.models.samples import Samples
from orderopt.ordering.criterion import histogram_of, term_count, width_of
from orderopt.support.errors import printable, require

FIT_FORMAT = 1


class HeldOutCheck(NamedTuple):
    correlations: CorrelationCheck
    data_name: str


def held_out_check(fitted: Fitted, or_training: bool) -> HeldOutCheck | None:
    """Of the model as it was before it saw the validation reads. With none, `or_training` takes the training reads."""
    task = fitted.task
    if not (task.valid or or_training):
        return None
    if task.train.n > MAX_SPINS:
        require(not or_training, f"correlations are drawn for at most {MAX_SPINS:,} spins")
        return None
    if fitted.choice:
        conditionals = fitted.choice.chosen.conditionals
    else:
        conditionals = conditionals_of(with_columns(fitted.model, task.train.labels))
    check = check_correlations(conditionals, task.valid or task.train, task.train.reads, task.options.seed)
    return HeldOutCheck(check, "validation reads" if task.valid else "training reads")


def fit_json(fitted: Fitted, check: HeldOutCheck | None, samples: Samples, notes: Sequence[str]) -> dict[str, Any]:
    model, task, choice = fitted.model, fitted.task, fitted.choice
    summary: dict[str, Any] = {
        "format": FIT_FORMAT,
        "conditionals": choice.chosen.route if choice else "full",
        "order": [label_to_json(model.labels[node]) for node in model.order],
        "model_order": model.model_order,
        "l1": model.l1,
        "train_reads": task.train.reads,
        "valid_reads": task.valid.reads if task.valid else 0,
        "nll_train": float(-model.log_prob(samples) @ samples.frequencies),
        "refitted": bool(choice and choice.refitted),
        "interrupted": fitted.interrupted,
        "correlations": check and _correlations_json(check, task.train),
        "notes": list(notes),
    }
    if choice is None:
        assert fitted.tree
        width, terms = width_of(fitted.tree.sizes), term_count(histogram_of(fitted.tree.sizes), model.model_order)
        nll = float(-model.log_prob(task.valid) @ task.valid.frequencies) if task.valid else None
        return summary | {"d": width.d, "K": width.K, "terms": terms, "nll_valid": nll, "tried": []}
    tried = [
        {"conditionals": trial.route, "nll_valid": trial.valid_nll, "seconds": trial.seconds, "about": trial.about}
        for trial in choice.trials
    ]
    sizes = [len(parents) for parents in model.parents]
    width_and_terms = {"d": max(sizes), "K": sizes.count(max(sizes)), "terms": sum(map(_size, choice.conditionals))}
    return summary | width_and_terms | {"nll_valid": choice.chosen.valid_nll, "tried": tried}


def _size(conditional: Conditional) -> int:
    if isinstance(conditional, TableConditional):
        return 1 << len(conditional.parents)
    return len(conditional.terms.coefficients)


def _correlations_json(check: HeldOutCheck, columns: Samples) -> dict[str, Any]:
    found = check.correlations
    worst = int(found.scores.argmax())
    return {
        "against": check.data_name,
        "compared": len(found.pairs),
        "beyond_noise": int(found.beyond_noise.sum()),
        "worst": {
            "variables": [label_to_json(columns.labels[spin]) for spin in dict.fromkeys(found.pairs[worst].tolist())],
            "model": float(found.of_model[worst]),
            "data": float(found.of_data[worst]),
            "error": float(found.errors[worst]),
        },
    }


def fit_report(summary: dict[str, Any]) -> str:
    training = f"training NLL {summary['nll_train']:.4f} nats a sample"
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
    return "\n".join([*lines, *(f"Note: {printable(note)}." for note in summary["notes"])])


def _choice_lines(summary: dict[str, Any]) -> list[str]:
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


def _correlation_line(found: dict[str, Any]) -> str:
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
