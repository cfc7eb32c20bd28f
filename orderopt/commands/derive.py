"""`orderopt derive`."""

import json
import math
import warnings
from argparse import Namespace

from orderopt.api.derived_model import DerivedModel, DerivedModels
from orderopt.api.deriving import DerivationInterrupted, check_derivation, derive
from orderopt.api.model_files import write_model
from orderopt.commands.flag_values import one_value_each, with_soft_evidence
from orderopt.commands.flags.common import settings_of
from orderopt.commands.graph_input import load_given, load_graph, with_couplings
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.named_files import check_if_given
from orderopt.commands.terminal import Progress, say
from orderopt.files.outputs import PLOT_SUFFIXES, write_csv, write_figure
from orderopt.support.compiling import clock
from orderopt.support.errors import ConvergenceWarning, InputError, require
from orderopt.support.progress import ProgressLike
from orderopt.support.settings.deriving import DeriveSettings


def run(arguments: Namespace) -> int:
    _check_outputs(arguments)
    is_interrupted, keep_models = False, len(_betas_in(arguments.beta)) == 1
    try:
        with Progress() as progress:
            derived = derive_as_set(settings_of(arguments, DeriveSettings), progress, keep_models=keep_models)
    except DerivationInterrupted as interruption:
        derived, is_interrupted = interruption.result, True
        if not derived.points:
            say("interrupted before the exact tables were filled, so there is no result")
            return INTERRUPTED
        say("interrupted: this is the best model so far")
    try:
        if arguments.out:
            write_model(derived[0], arguments.out)
        if arguments.marginals:
            _write_marginals(derived[0], arguments.marginals, is_interrupted=is_interrupted)
    finally:
        print(json.dumps(derived.to_json(), allow_nan=False) if arguments.json else derived, flush=True)
    if arguments.plot and any(point.beta < math.inf for point in derived.points):
        write_figure(derived.plot(), arguments.plot)
    return INTERRUPTED if is_interrupted else 0


def derive_as_set(
    settings: DeriveSettings, progress: ProgressLike = None, *, keep_models: bool = False
) -> DerivedModels:
    """For a batch too."""
    betas, started = _betas_in(settings.beta), clock()
    check_derivation(betas, settings)
    require(settings.graph, "give --graph")
    graph = load_graph(settings)
    graph = with_couplings(graph, settings, settings.seed) if settings.couplings else graph
    given = with_soft_evidence(load_given(settings, graph), settings.among, settings.likelihood)
    limit = settings.time_limit
    if limit is not None:
        # However slow the reading was, half of the time is left to derive in.
        limit = max(limit / 2, limit - (clock() - started) / len(betas))
    # The report says what has not converged.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return derive(
            graph,
            beta=betas,
            given=given,
            do=one_value_each(settings.do, "--do"),
            order=settings.order,
            max_terms=settings.max_terms,
            time_limit=limit,
            table_memory=settings.table_memory,
            seed=settings.seed,
            jobs=settings.jobs,
            progress=progress,
            keep_models=keep_models,
        )


def _betas_in(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part.strip()]
    except ValueError as error:
        raise InputError(f"--beta takes numbers with commas between them, not {text!r}") from error


def _check_outputs(arguments: Namespace) -> None:
    betas = _betas_in(arguments.beta)
    if check_if_given(arguments.plot, PLOT_SUFFIXES):
        require(min(betas, default=0) < math.inf, "--plot needs a finite β")
    for flag, path, suffix in ("--out", arguments.out, ".npz"), ("--marginals", arguments.marginals, ".csv"):
        if check_if_given(path, [suffix]):
            require(len(betas) < 2, f"{flag} is for the model of one β; give one, or drop {flag}")


def _write_marginals(model: DerivedModel, path: str, *, is_interrupted: bool) -> None:
    if is_interrupted and not model.report.converged:
        say(f"{path} is not written, since the marginals were cut short")
        return
    errors = model.marginal_errors()
    rows = [
        {"variable": label, "value": value, "probability": probability, "error": errors[label][value]}
        for label, probabilities in model.marginals().items()
        for value, probability in probabilities.items()
    ]
    write_csv(path, rows)
