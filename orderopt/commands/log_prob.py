import sys
from argparse import Namespace

import numpy as np

from orderopt.commands.flags.common import settings_of
from orderopt.commands.terminal import say
from orderopt.files.access import check_output, replacing
from orderopt.files.stored.models import read_model
from orderopt.jobs.inputs import load_samples
from orderopt.models.samples import mean_and_error
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    suffix = arguments.out and check_output(arguments.out, [".npy", ".csv"])
    model = read_model(arguments.model)
    samples = load_samples(settings_of(arguments, Settings), len(model.labels))
    values = model.log_prob(samples)
    mean, error = mean_and_error(values, samples)
    spread = "" if error is None else f" ± {error:.2g}"
    say(f"mean log-probability {mean:.6g}{spread} nats a sample, over {samples.reads:,} reads")
    if not suffix:
        np.savetxt(sys.stdout, values, "%.12g")
        return 0
    with replacing(arguments.out, binary=True) as file:
        if suffix == ".npy":
            np.save(file, values)
        else:
            np.savetxt(file, values, "%.12g")
    return 0
