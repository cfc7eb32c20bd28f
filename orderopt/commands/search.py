from argparse import Namespace

from orderopt.commands.main import INTERRUPTED
from orderopt.commands.parser import settings_of
from orderopt.commands.report import check_outputs, deliver
from orderopt.commands.terminal import Progress, say
from orderopt.job import run_search


def run(arguments: Namespace) -> int:
    check_outputs(arguments)
    with Progress() as progress:
        finished = run_search(settings_of(arguments), progress)
    if finished.interrupted:
        say("interrupted: this is the best order so far")
    deliver(arguments, {"found": finished.result, **finished.result.baselines}, finished.comparison)
    return INTERRUPTED if finished.interrupted else 0
