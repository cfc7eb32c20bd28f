"""`fit` on tables of named values and gaps, against the distributions that the rows were drawn from."""

import itertools
import signal
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from orderopt.core.data import Data
from orderopt.core.variables import GAP, Variables

STATES = np.indices([3, 3, 4]).reshape(3, -1)


def records_of(codes, cardinalities, counts=None):
    values = [tuple("abcdefghijklmnopqrstuvwxyz"[:count]) for count in cardinalities]
    variables = Variables.of([f"x{node}" for node in range(len(codes))], values)
    counts = np.ones(len(codes[0]), np.int64) if counts is None else counts
    return Data(variables, np.array(codes, np.int16), counts).packed()


def probabilities_of(model):
    return np.exp(model.log_prob(np.array(list(itertools.product(*model.values.values())), object)))


def truth(seed=0):
    return np.random.default_rng(seed).dirichlet(np.ones(STATES.shape[1]))


def drawn(count):
    return STATES[:, np.random.default_rng(1).choice(STATES.shape[1], count, p=truth())]


def divergence(model):
    return truth() @ np.log(truth() / probabilities_of(model))


def test_counts_are_honoured_and_many_reads_give_the_joint_distribution():
    counts = np.random.default_rng(1).multinomial(10**6, truth())
    assert divergence(orderopt.fit(records_of(STATES, [3, 3, 4], counts))) < 2e-4
    assert divergence(orderopt.fit(records_of(STATES, [3, 3, 4], truth() * 10**5))) < 1e-3


def test_a_sum_that_no_single_variable_tells_of_is_found():
    codes = np.random.default_rng(0).integers(0, 3, (6, 1500))
    codes[2] = (codes[0] + codes[5]) % 3
    model = orderopt.fit(records_of(codes[:, :1000], [3] * 6))
    assert model.log_prob(records_of(codes[:, 1000:], [3] * 6)).mean() == pytest.approx(-5 * np.log(3), abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_gaps_that_depend_on_what_is_there_do_not_bias_the_model(seed):
    codes = drawn(6000)
    is_hidden = np.random.default_rng(2).random((2, 6000)) < np.where(codes[0] == 0, 0.6, 0.1)
    codes[1:][is_hidden] = GAP
    whole_rows_alone = orderopt.fit(records_of(codes[:, ~is_hidden.any(axis=0)], [3, 3, 4]))
    assert (
        divergence(orderopt.fit(records_of(codes, [3, 3, 4]), seed=seed)) < 0.01 < 0.06 < divergence(whole_rows_alone)
    )


def tied_with_gaps(chances, count=8000):
    """x1 is x0 nine times in ten, and is there with a chance that depends on x0."""
    rng = np.random.default_rng(3)
    codes = rng.integers(0, 4, (6, count))
    codes[1] = np.where(rng.random(count) < 0.9, codes[0], codes[1])
    codes[1, rng.random(count) > np.take(chances, codes[0])] = GAP
    return records_of(codes, [4] * 6)


@pytest.mark.parametrize("order", [None, ["x1", "x0", "x2", "x3", "x4", "x5"]])
@pytest.mark.parametrize("chances", [[0.08] * 4, [0.4, 0.05, 0.05, 0.05]])
def test_a_column_that_is_mostly_gaps_keeps_its_tie(chances, order):
    model = orderopt.fit(tied_with_gaps(chances), order=order)
    draws = model.sample(5000, seed=0)
    assert order or not model.report.correlations["beyond_noise"]
    assert (draws[:, 0] == draws[:, 1]).mean() == pytest.approx(0.925, abs=0.04)


def test_the_check_sees_a_lost_tie_that_few_rows_show_and_its_plot_names_the_columns(monkeypatch):
    monkeypatch.setattr("orderopt.fitting.learning.softmax.fitter.stepped", lambda regression, *_: regression)
    model = orderopt.fit(tied_with_gaps([0.1] * 4, count=600))
    found = model.report.correlations
    assert found["beyond_noise"] and {name[:2] for name in found["worst"]["variables"]} == {"x0", "x1"}
    assert [tick.get_text() for tick in model.plot().axes[2].get_xticklabels()] == list(model.labels)


def test_spins_are_learned_from_rows_of_which_none_is_whole():
    rng = np.random.default_rng(0)
    rows = np.cumprod(rng.choice([1.0, -1.0], (2000, 4), p=[0.9, 0.1]), axis=1)
    rows[np.arange(2000), rng.integers(0, 4, 2000)] = np.nan
    draws = orderopt.fit(rows).sample(5000, seed=0)
    assert (draws[:, 1:] == draws[:, :-1]).mean(axis=0) == pytest.approx(0.9, abs=0.03)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 10), min_size=1, max_size=3), st.integers(1, 19), st.integers(0, 99))
def test_any_tiny_table_gives_every_row_some_probability(cardinalities, count, seed):
    rng = np.random.default_rng(seed)
    codes = np.array([rng.integers(0, max(1, values - 1), count) for values in cardinalities])
    codes[:, 1:][rng.random((len(codes), count - 1)) < 0.2] = GAP
    with warnings.catch_warnings(action="ignore"):
        probabilities = probabilities_of(orderopt.fit(records_of(codes, cardinalities)))
    assert probabilities.min() > 0
    assert probabilities.sum() == pytest.approx(1)


def test_copies_and_constants_cost_next_to_nothing():
    column = np.random.default_rng(0).integers(0, 12, 600)
    records = records_of([column, 0 * column, 11 - column, column], [12, 1, 12, 12])
    assert orderopt.fit(records).log_prob(records).mean() == pytest.approx(-np.log(12), abs=0.05)


def test_noise_in_more_columns_than_rows_is_not_learned():
    codes = np.random.default_rng(0).integers(0, 3, (40, 215))
    model = orderopt.fit(records_of(codes[:, :15], [3] * 40))
    assert model.log_prob(records_of(codes[:, 15:], [3] * 40)).mean() / 40 > -np.log(3) - 0.2


def test_rows_that_the_searches_do_not_see_are_fitted_too():
    """The first three columns matter, and the others make the rows distinct."""
    codes = np.vstack([drawn(24_000), np.random.default_rng(2).integers(0, 20, (3, 24_000))])
    codes[0, ::10] = GAP
    model = orderopt.fit(records_of(codes, [3, 3, 4, 20, 20, 20]))
    states = records_of(np.vstack([STATES, np.full((3, STATES.shape[1]), GAP)]), [3, 3, 4, 20, 20, 20])
    assert truth() @ (np.log(truth()) - model.log_prob(states)) < 0.002
    assert (model.report.refitted, model.report.cut_short) == (True, False)


def test_a_seed_fixes_the_model_whatever_the_jobs():
    codes = drawn(2500)
    codes[1, ::7] = GAP
    records = records_of(codes, [3, 3, 4])
    first, second = (orderopt.fit(records, seed=3, jobs=jobs) for jobs in (1, 2))
    assert (probabilities_of(first) == probabilities_of(second)).all()


def test_an_order_is_kept():
    model = orderopt.fit(records_of(drawn(15), [3, 3, 4]), order=["x2", "x0", "x1"])
    assert model.order.tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    "option", [{"l1": 0.1}, {"model_order": 2}, {"graph": "grid:1x3"}, {"conditionals": "derived"}]
)
def test_options_for_spins_are_refused_by_name(option):
    with pytest.raises(orderopt.InputError, match=f"{next(iter(option))}.* 'x0' has 3 values"):
        orderopt.fit(records_of(drawn(15), [3, 3, 4]), **option)


@pytest.mark.parametrize("stage", ["measuring", "selecting terms, step 2", "fitting fold", "choosing penalties"])
def test_a_fit_that_is_stopped_gives_a_whole_model(stage):
    pressed = []

    def press_once(line):
        if line.startswith(stage) and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    with warnings.catch_warnings(record=True) as caught, pytest.raises(orderopt.FitInterrupted) as interruption:
        warnings.simplefilter("always")
        orderopt.fit(records_of(drawn(300), [3, 3, 4]), progress=press_once)
    model = interruption.value.model
    assert probabilities_of(model).sum() == pytest.approx(1)
    assert (model.report.refitted, model.report.interrupted) == (False, True)
    is_early = stage.startswith(("measuring", "selecting"))
    assert any("cut short by an interrupt" in str(each.message) for each in caught) == is_early


@pytest.mark.parametrize("options", [{}, {"order": ["x2", "x1", "x0"]}])
def test_two_named_values_take_the_packed_path(options, tmp_path):
    records = records_of(drawn(300) % 2, [2, 2, 2])
    model = orderopt.fit(records, **options)
    spins = orderopt.fit(orderopt.as_samples(records), **options)
    assert all(each.is_packed for each in model.conditionals)
    assert model.log_prob(records) == pytest.approx(spins.log_prob(orderopt.as_samples(records)))
    orderopt.write_model(model, tmp_path / "model.npz")
    assert set(orderopt.read_model(tmp_path / "model.npz").sample(50, seed=0).ravel()) == {"a", "b"}


def test_a_gap_may_be_a_value():
    frame = pd.DataFrame({"pet": ["cat", None, "dog"] * 5, "home": ["flat", "boat", "farm"] * 5})
    model = orderopt.fit(frame, missing="level")
    assert model.values["pet"][-1] is None
    assert model.probabilities(frame, "home")["boat"][1] > 0.7


def test_a_graph_says_that_a_stack_of_rectangles_is_of_spins():
    lattices = np.random.default_rng(0).choice([-1, 1], (50, 2, 3))
    assert len(orderopt.fit(lattices, "grid:2x3", "sequential").labels) == 6
