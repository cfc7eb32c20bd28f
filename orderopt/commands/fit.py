import json
from argparse import Namespace
from threading import Event

from orderopt.api.fitting import FitInterrupted, fit
from orderopt.api.model_files import write_model
from orderopt.commands.flags.common import settings_of
from orderopt.commands.graph_input import load_graph
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.named_files import check_if_given
from orderopt.commands.no_effect import note_no_effect
from orderopt.commands.sample_input import load_training_data
from orderopt.commands.terminal import Progress, say
from orderopt.files.outputs import PLOT_SUFFIXES, write_figure
from orderopt.support.compiling import clock
from orderopt.support.errors import require
from orderopt.support.interrupts import stopping_on_interrupt
from orderopt.support.settings.learning import FitSettings


def run(arguments: Namespace) -> int:
    require(arguments.out or arguments.json or arguments.plot, "give --out FILE.npz, for the model")
    check_if_given(arguments.out, [".npz"])
    check_if_given(arguments.plot, PLOT_SUFFIXES)
    settings, started = settings_of(arguments, FitSettings), clock()
    if settings.conditionals in ("selected", "derived"):
        note_no_effect(arguments, "--model-order", "--l1", because="it is for full polynomials")
    graph = load_graph(settings) if settings.graph else None
    samples, valid = load_training_data(settings, settings.valid, None if graph is None else len(graph))
    # Reading counts towards the limit, but a slow disk does not take more than half of it from the fit.
    limit = settings.time_limit and max(settings.time_limit - (clock() - started), settings.time_limit / 2)
    try:
        with Progress() as progress:
            model = fit(
                samples,
                graph,
                arguments.order,
                conditionals=settings.conditionals,
                model_order=settings.model_order if "--model-order" in arguments.typed_flags else None,
                l1=settings.l1,
                penalty=settings.penalty if "--penalty" in arguments.typed_flags else None,
                threshold=settings.threshold,
                valid=valid,
                missing=settings.missing,
                time_limit=limit,
                with_report=True,
                progress=progress,
                seed=settings.seed,
                jobs=settings.jobs,
            )
        is_interrupted = False
    except FitInterrupted as interruption:
        model, is_interrupted = interruption.model, True
        say("interrupted: this is the best model so far")
    # A queueing system repeats its signal, which must not cut the saving short.
    with stopping_on_interrupt(stop := Event()):
        if arguments.out:
            write_model(model, arguments.out)
    print(json.dumps(model.to_json()) if arguments.json else model, flush=True)
    if is_interrupted or stop.is_set():
        return INTERRUPTED
    if arguments.plot:
        write_figure(model.plot(), arguments.plot)
    return 0
