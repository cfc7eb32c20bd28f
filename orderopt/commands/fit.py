from argparse import Namespace

from orderopt.api.finding import find_order, score_order
from orderopt.api.learning import fit
from orderopt.api.results import tree_of
from orderopt.batch.inputs import load_inputs, load_order
from orderopt.commands.flags.common import settings_of
from orderopt.commands.terminal import Progress, say
from orderopt.files.access import check_output
from orderopt.files.models import write_model
from orderopt.learning.grise import check_fittable, check_settings, fit_bytes
from orderopt.support.settings.search import Settings


def run(arguments: Namespace) -> int:
    check_output(arguments.out, [".npz"])
    settings = settings_of(arguments, Settings)
    check_settings(settings.model_order, settings.l1)
    with Progress() as progress:
        inputs = load_inputs(settings, progress)
        graph, samples, model_order = inputs.graph, inputs.train, settings.model_order
        assert samples is not None
        order = (
            load_order(arguments.order, graph)
            if arguments.order
            else find_order(graph, samples=samples, progress=progress)
        )
        score = score_order(graph, order, model_order=model_order)
        check_fittable(tree_of(score), model_order, len(samples.counts))
        memory = fit_bytes(score.d, model_order, len(samples.counts))
        say(f"fitting {score.terms:,} terms, in about {1 + (memory >> 20):,} MB beside the samples")
        model = fit(samples, graph, score, model_order=model_order, l1=settings.l1, progress=progress)
    write_model(model, arguments.out)
    print(f"(d, K) = ({score.d}, {score.K}); {score.terms:,} terms at model order {model_order}")
    print(f"L1 weight {model.l1:.2g}; training NLL {-model.log_prob(samples) @ samples.frequencies:.4f} nats a sample")
    return 0
