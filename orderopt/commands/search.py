from argparse import Namespace

from orderopt.commands.flags.common import settings_of
from orderopt.commands.jobs.search import run_search
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.report import check_outputs, deliver
from orderopt.commands.terminal import Progress, say
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    check_outputs(arguments)
    settings = settings_of(arguments, Settings)
    _note_unused_flags(arguments, settings)
    with Progress() as progress:
        finished = run_search(settings, progress)
    if finished.interrupted:
        say("interrupted: this is the best order so far")
    result = finished.result
    deliver(arguments, finished.graph, {"found": result, **result.baselines}, result.notes, finished.comparison)
    return INTERRUPTED if finished.interrupted else 0


def _note_unused_flags(arguments: Namespace, settings: Settings) -> None:
    if settings.objective != "fit":
        note_no_effect(arguments, "--max-d", because="it needs --objective fit")
    if settings.objective != "dk":
        note_no_effect(arguments, "--no-tie-break", because="it needs --objective dk")
    if settings.method != "optuna" or not settings.storage:
        note_no_effect(arguments, "--study", because="it needs --method optuna and --storage")
    if settings.method not in ("auto", "exact"):
        note_no_effect(arguments, "--memory", because="it needs --method auto or exact")
    if settings.samples:
        note_no_effect(arguments, "--train-count", because="the samples are given, not drawn from a model")
    if not settings.evaluate:
        note_no_effect(arguments, "--count", because="it needs --evaluate")
        if settings.objective != "fit":
            note_no_effect(arguments, "--conditionals", because="it needs --evaluate or --objective fit")
        if settings.objective in ("terms", "size") or (settings.objective == "dk" and settings.no_tie_break):
            unused = ["--l1"] if settings.samples else ["--l1", "--train-count", "--holdout", "--couplings"]
            note_no_effect(arguments, *unused, because="nothing is fitted without --evaluate")
