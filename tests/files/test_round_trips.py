"""Whatever a library writes is read back equal, or is refused with the flag that settles it. None is misread."""

import random

import pytest

import orderopt
from tests.files.writers import GRAPH_WRITERS, SAMPLE_WRITERS, random_model, random_samples

SEEDS = range(60)


def terms(graph):
    couplings = {frozenset(ends): value and round(value, 9) for *ends, value in graph.edges(data="coupling")}
    return couplings, {node: round(field or 0, 9) for node, field in graph.nodes(data="field")}


def table(samples):
    return samples.labels, (samples.to_array() == 1).tolist(), samples.counts.tolist()


def check_refusals(messages):
    assert [message for message in messages if " --" not in message] == []
    assert len(messages) <= len(SEEDS) // 10


@pytest.mark.parametrize("name", GRAPH_WRITERS)
def test_graphs(tmp_path, name):
    refusals = []
    for seed in SEEDS:
        rng = random.Random(seed)
        written = GRAPH_WRITERS[name](random_model(rng), rng, tmp_path / name)
        try:
            assert terms(orderopt.read_graph(tmp_path / name)) == terms(written), seed
        except orderopt.InputError as error:
            refusals.append(str(error))
    check_refusals(refusals)


@pytest.mark.parametrize("name", SAMPLE_WRITERS)
def test_samples(tmp_path, name):
    refusals = []
    for seed in SEEDS:
        bits, counts = random_samples(rng := random.Random(seed))
        labels = SAMPLE_WRITERS[name](bits, counts, rng, tmp_path / name)
        try:
            written = labels, (bits == 1).to_numpy().tolist(), counts or [1] * len(bits)
            assert table(orderopt.read_samples(tmp_path / name)) == written, seed
        except orderopt.InputError as error:
            refusals.append(str(error))
    check_refusals(refusals)
