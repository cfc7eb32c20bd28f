from argparse import Namespace

from orderopt.batch.job import run_search
from orderopt.commands.flags.common import settings_of
from orderopt.commands.main import INTERRUPTED
from orderopt.commands.report import check_outputs, deliver
from orderopt.commands.terminal import Progress, say
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    check_outputs(arguments)
    with Progress() as progress:
        finished = run_search(settings_of(arguments, Settings), progress)
    if finished.interrupted:
        say("interrupted: this is the best order so far")
    deliver(arguments, {"found": finished.result, **finished.result.baselines}, finished.comparison)
    return INTERRUPTED if finished.interrupted else 0
