import json
from argparse import Namespace
from dataclasses import replace

from orderopt.commands.fit_report import fit_json, fit_report
from orderopt.commands.flags.common import settings_of
from orderopt.commands.jobs.fit import run_fit
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.terminal import Progress, say
from orderopt.files.access import PLOT_SUFFIXES, check_output, write_figure
from orderopt.support.errors import require
from orderopt.support.settings.learning import SPIN_ROUTES, FitSettings

_LEARNING_FLAGS = {"--penalty", "--threshold"}
_RECIPE_FLAGS = {"--graph", "--order", "--model-order", "--l1", *_LEARNING_FLAGS}
"""Any part of the paper's recipe makes full polynomials the default."""


def run(arguments: Namespace) -> int:
    settings = _checked_settings(arguments)
    with Progress() as progress:
        finished = run_fit(
            settings,
            progress,
            order=arguments.order,
            out=arguments.out,
            learns_graph=not _LEARNING_FLAGS.isdisjoint(arguments.typed_flags),
            must_check=bool(arguments.plot),
            spin_flags=_spin_flags(arguments),
        )
    if finished.interrupted:
        say("interrupted: this is the best model so far")
    summary = fit_json(finished)
    print(json.dumps(summary) if arguments.json else fit_report(summary, arguments.samples), flush=True)
    if arguments.plot and finished.check:
        from orderopt.files.plots.correlations import correlation_figure

        write_figure(correlation_figure(finished.check), arguments.plot)
    return INTERRUPTED if finished.interrupted else 0


def _spin_flags(arguments: Namespace) -> list[str]:
    flags = sorted((_RECIPE_FLAGS - {"--order"}).intersection(arguments.typed_flags))
    return [*flags, f"--conditionals {arguments.conditionals}"] if arguments.conditionals in SPIN_ROUTES else flags


def _checked_settings(arguments: Namespace) -> FitSettings:
    require(arguments.out or arguments.json or arguments.plot, "give --out FILE.npz, for the model")
    for path, suffixes in (arguments.out, [".npz"]), (arguments.plot, PLOT_SUFFIXES):
        if path:
            check_output(path, suffixes)
    settings = settings_of(arguments, FitSettings)
    if settings.conditionals is None:
        settings = replace(settings, conditionals="auto" if _RECIPE_FLAGS.isdisjoint(arguments.typed_flags) else "full")
    if settings.conditionals in ("selected", "derived"):
        note_no_effect(arguments, "--model-order", "--l1", because="it is for full polynomials")
    return settings
