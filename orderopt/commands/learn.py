from argparse import Namespace

from orderopt.api.learning import learn_ising
from orderopt.commands.flags.common import settings_of
from orderopt.commands.named_files import check_if_given
from orderopt.commands.sample_input import load_samples
from orderopt.commands.terminal import Progress
from orderopt.files.graphs.reading import write_couplings
from orderopt.support.settings.inputs import InputSettings


def run(arguments: Namespace) -> int:
    check_if_given(arguments.out, [".csv"])
    check_if_given(arguments.refitted, [".csv"])
    samples = load_samples(settings_of(arguments, InputSettings))
    with Progress() as progress:
        learned = learn_ising(
            samples,
            penalty=arguments.penalty,
            threshold=arguments.threshold,
            penalise_fields=arguments.penalise_fields,
            progress=progress,
            jobs=arguments.jobs,
        )
    labels = learned.labels if samples.variables.named else None
    if arguments.out:
        write_couplings(learned.couplings, labels, arguments.out)
    if arguments.refitted:
        write_couplings(learned.refitted, labels, arguments.refitted)
    print(learned)
    return 0
