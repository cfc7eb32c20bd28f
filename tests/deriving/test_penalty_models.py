"""The samplers of penalty models, against the enumeration of all states."""

import numpy as np
import pytest
from scipy.special import logsumexp

import orderopt
from evaluation.energies import penalties
from orderopt.core.conditionals import log_probabilities_at
from orderopt.core.ising import IsingModel
from orderopt.core.words import to_words
from orderopt.deriving.constraints.eliminator import ConstraintEliminator
from orderopt.deriving.constraints.finding import find_constraints
from orderopt.deriving.constraints.layout import layout_of
from orderopt.deriving.projection.elimination import project
from orderopt.deriving.projection.messages import Size
from orderopt.deriving.projection.states import States
from orderopt.support.budget import Budget
from orderopt.support.errors import InputError, TooWideError
from tests.deriving.test_constraints import assignment, penalised
from tests.oracles import enumerate_ising

WEIGHTS = np.array([[3, 5, 7, 9, 2, 6, 11, 13, 8, 1, 2, 4]])
ONE_OF_EACH = np.vstack([WEIGHTS, np.kron(np.eye(4), np.ones(3))[:3]])


def mirrored(ising):
    return IsingModel(-ising.fields, ising.edges, ising.couplings)


def built(ising):
    """The model, every state's words and probability, and log Z."""
    spins, probabilities, log_z = enumerate_ising(ising)
    states = to_words(spins[np.random.default_rng(0).choice(len(spins), 2048, p=probabilities)].T < 0)
    budget = Budget()
    layout = layout_of(ising, find_constraints(ising), 1.0, states, np.random.default_rng(0), budget)
    eliminator = ConstraintEliminator(layout, 1.0, States(states[layout.tree.order], np.zeros(32, np.int64)))
    build = project(eliminator, size=Size(32, 1e-6), last=None, budget=budget)
    return build, to_words(spins.T < 0), probabilities, log_z


CASES = {
    "knapsack": (penalised(WEIGHTS, [33], 0.4, noise=0), 1e-9),
    "real weights": (penalised(np.sqrt(WEIGHTS), [11], 2, noise=0), 1e-6),
    "count and budget": (penalised(np.vstack([np.ones(12), WEIGHTS]), [5, 33], 10, noise=0), 1e-9),
    "signed budget": (
        penalised(np.vstack([np.ones(12), WEIGHTS * np.resize([1, 1, -1], 12)]), [5, 9], 1, noise=0),
        1e-9,
    ),
    "choose": (penalised(np.ones((1, 12)), [4], 8, noise=0.3), 0.1),
    "assignment": (assignment(3, 10), 0.05),
    "assignment of zeros": (mirrored(assignment(3, 10)), 0.05),
    "soft assignment": (assignment(3, 1), 0.2),
    "one-hot": (penalised(np.kron(np.eye(3), np.ones(4)), np.ones(3), 10), 0.01),
    "multiple choice": (penalised(ONE_OF_EACH, [28, 1, 1, 1], 25, noise=0), 1e-6),
    "soft multiple choice": (penalised(ONE_OF_EACH, [28, 1, 1, 1], 3, noise=0), 0.5),
}


@pytest.mark.parametrize("case", CASES)
def test_the_weights_lead_to_the_boltzmann_distribution_in_every_state(case):
    ising, most_kl = CASES[case]
    build, words, probabilities, log_z = built(ising)
    log_q = log_probabilities_at(build.conditionals, words)
    log_weights = sum(
        conditional.weigh(words, np.float64)[1] - message.values_at(words)
        for conditional, message in zip(build.conditionals, build.messages, strict=True)
    )
    exponents = ising.exponent.values_at(words)
    assert logsumexp(log_q) == pytest.approx(0, abs=1e-9)
    assert log_weights + log_q == pytest.approx(exponents, abs=1e-8)
    assert probabilities @ (exponents - log_z - log_q) < most_kl


@pytest.mark.parametrize("case", ["multiple choice", "assignment"])
def test_terms_and_arrays_give_the_same_fields_and_damage_is_refused(case):
    build, words, *_ = built(CASES[case][0])
    for conditional in build.conditionals:
        kind, fields = type(conditional), conditional.fields_at(words)
        assert conditional.terms.values_at(words) == pytest.approx(fields, abs=1e-8)
        integers, reals = conditional.to_arrays()
        assert kind.from_arrays(conditional.node, conditional.parents, integers, reals).fields_at(
            words
        ) == pytest.approx(fields)
    for damaged in integers[:0], integers[:-1], np.append(integers[:-1], 99), np.append(-1, integers[1:]), integers + 1:
        with pytest.raises(InputError, match="damaged"):
            kind.from_arrays(conditional.node, conditional.parents, damaged, reals)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        (penalties.choose, {"n": 24}),
        (penalties.knapsack, {"items": 14, "slack_bits": 7}),
        (penalties.assignment, {"size": 5, "beta": 2}),
    ],
)
def test_derive_is_right_and_its_model_is_stored_whole(kind, sizes, tmp_path):
    rng = np.random.default_rng(2)
    truth = kind(rng, **sizes)
    model = orderopt.derive(truth.graph(rng), beta=truth.beta, max_terms=48)
    report = model.report
    assert report.converged
    assert report.kl < 0.2
    for key, value in truth.answers().items():
        assert abs(getattr(report, key) - value) < 4 * getattr(report, f"{key}_error"), key

    orderopt.write_model(model, tmp_path / "model.npz")
    stored = orderopt.read_model(tmp_path / "model.npz")
    rows = stored.sample(500, seed=0, corrected=True)
    assert (rows == model.sample(500, seed=0, corrected=True)).all()
    assert np.median(stored.log_weights(rows)) == pytest.approx(report.log_z, abs=0.3)
    last = int(model.order[-1])
    assert (stored.sample(50, seed=0, given={model.labels[last]: rows[0, last]})[:, last] == rows[0, last]).all()
    with pytest.raises(TooWideError, match="reads a constraint"):
        max(model.terms, key=len)
