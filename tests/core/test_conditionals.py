from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from orderopt.core.conditionals import PolynomialConditional, TableConditional, TermConditional
from orderopt.core.conditionals.polynomial import full_polynomials
from orderopt.core.variables import Variables
from orderopt.core.words import take_draws, to_columns, to_words
from orderopt.exact import given as conditioning


def random_model(seed, n=6):
    """Conditionals of every kind, and the probability of each row worked out by plain products."""
    rng = np.random.default_rng(seed)
    rows, order = np.array(list(product([1, -1], repeat=n))), rng.permutation(n)
    conditionals, probabilities = [], np.ones(len(rows))
    for position, node in enumerate(order.tolist()):
        parents = rng.permutation(order[:position])[: rng.integers(5)]
        terms = [term for size in range(4) for term in combinations(parents.tolist(), size)]
        values = rng.normal(0, 0.4, len(terms)) * (rng.random(len(terms)) < 0.7)
        fields = sum(value * rows[:, list(term)].prod(axis=1) for term, value in zip(terms, values, strict=True))
        probabilities /= 1 + np.exp(-2 * fields * rows[:, node])
        table = np.zeros(1 << len(parents))
        table[(rows[:, parents] < 0) @ (1 << np.arange(len(parents)))] = fields
        members = np.array([[*term, -1, -1, -1][:3] for term in terms])
        kinds = [
            TableConditional(node, parents, table),
            PolynomialConditional(node, parents, values, 3),
            TermConditional(node, members, values),
        ]
        conditionals.append(kinds[rng.integers(3)])
    return orderopt.AutoregressiveModel(Variables.of_spins("abcdefgh"[:n]), conditionals), rows, probabilities


def assert_follows(drawn, rows, probabilities, effective=None):
    counts = np.bincount((drawn < 0) @ (1 << np.arange(rows.shape[1]))[::-1], minlength=len(rows))
    noise = np.sqrt(probabilities / (effective or len(drawn)))
    assert (np.abs(counts / len(drawn) - probabilities) <= 5 * noise + 3 / len(drawn) * (probabilities > 0)).all()


@given(st.integers(0, 10**6))
@settings(max_examples=25)
def test_every_view_of_a_model_gives_the_same_probabilities(seed):
    model, rows, probabilities = random_model(seed)
    assert np.exp(model.log_prob(rows)) == pytest.approx(probabilities)
    # The documented layout of the released attributes is enough to build the model again.
    polynomials = full_polynomials(model.order, model.parents, model.coefficients, model.model_order)
    rebuilt = orderopt.AutoregressiveModel(model.variables, polynomials)
    assert np.exp(rebuilt.log_prob(rows)) == pytest.approx(probabilities)
    from_terms = np.ones(len(rows))
    for node, terms in enumerate(model.terms):
        fields = sum(value * rows[:, list(term)].prod(axis=1) for term, value in terms.items())
        from_terms /= 1 + np.exp(-2 * fields * rows[:, node])
    assert from_terms == pytest.approx(probabilities)
    renumbered = [each.renumbered(np.arange(6)[::-1]) for each in model.conditionals]
    assert np.exp(
        orderopt.AutoregressiveModel(Variables.of_spins("fedcba"), renumbered).log_prob(rows[:, ::-1])
    ) == pytest.approx(probabilities)


@pytest.mark.parametrize("seed", range(4))
def test_a_saved_model_is_the_same_model(seed, tmp_path):
    model, rows, probabilities = random_model(seed)
    orderopt.write_model(model, tmp_path / "model.npz")
    loaded = orderopt.read_model(tmp_path / "model.npz")
    assert (loaded.log_prob(rows) == model.log_prob(rows)).all()
    assert (loaded.sample(20_000, seed=1) == model.sample(20_000, seed=1)).all()
    assert_follows(loaded.sample(20_000, seed=1), rows, probabilities)


@pytest.mark.parametrize("name", ["members", "member_counts", "coefficient_counts", "parents", "order"])
def test_a_damaged_index_is_refused(name, tmp_path):
    orderopt.write_model(random_model(1, n=8)[0], tmp_path / "model.npz")
    arrays = dict(np.load(tmp_path / "model.npz"))
    np.savez(tmp_path / "model.npz", **arrays | {name: arrays[name] + 40})
    with pytest.raises(orderopt.InputError):
        orderopt.read_model(tmp_path / "model.npz")


@pytest.mark.parametrize("exactly", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_any_variables_can_be_given(seed, exactly, monkeypatch):
    model, rows, probabilities = random_model(seed)
    late, middle = model.order[[-1, 2]]
    if not exactly:
        monkeypatch.setattr(conditioning, "MAX_PACKED_ENTRIES", -1)
    blocks = model.sample_blocks(40_000, seed=0, given={model.labels[late]: -1, model.labels[middle]: 1})
    drawn = np.concatenate(list(blocks))
    probabilities *= (rows[:, late] == -1) & (rows[:, middle] == 1)
    assert blocks.effective == 40_000 if exactly else 5000 < blocks.effective <= 40_000
    assert_follows(drawn, rows, probabilities / probabilities.sum(), blocks.effective)


def test_only_a_derived_model_has_corrected_draws():
    with pytest.raises(orderopt.InputError, match="derive"):
        random_model(0)[0].sample(1, corrected=True)


@given(st.integers(1, 20), st.integers(0, 10**6))
def test_taking_packed_draws_is_indexing(spins, seed):
    rng = np.random.default_rng(seed)
    columns, draws = rng.integers(2, size=(spins, 192), dtype=np.uint8), rng.integers(192, size=128)
    assert (to_columns(take_draws(to_words(columns), draws)) == columns[:, draws]).all()
