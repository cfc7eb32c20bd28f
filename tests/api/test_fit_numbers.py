"""Numbers and dates as variables, against the laws that drew them."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import orderopt
from orderopt.api.data_input import as_training_data
from orderopt.fitting.learning import smooth

pytestmark = pytest.mark.filterwarnings("ignore::orderopt.InputWarning", "error::RuntimeWarning")


def pairs(count, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, count))
    return pd.DataFrame({"x": x, "y": 10 + 2 * x + noise / 2, "side": np.where(x > 0.5, "high", "low")})


@pytest.fixture(scope="module")
def model():
    return orderopt.fit(pairs(1000))


def test_the_density_is_near_the_true_one(model):
    rows = pairs(2000, seed=1)
    truth = stats.norm.logpdf(rows["x"]) + stats.norm.logpdf(rows["y"], 10 + 2 * rows["x"], 0.5)
    assert 0 < np.mean(truth - model.log_prob(rows)) < 0.25
    assert model.report.nll_train == pytest.approx(-model.log_prob(pairs(1000)).mean(), abs=0.05)


def test_the_density_sums_to_one_and_is_finite_far_out():
    alone = orderopt.fit(pairs(300)[["x"]])
    points = np.sinh(np.linspace(-12, 12, 100_001))
    assert np.trapezoid(np.exp(alone.log_prob(points[:, None])), points) == pytest.approx(1, abs=1e-3)
    assert np.isfinite(alone.log_prob([[1e300], [-1e300]])).all()


def test_no_value_of_a_row_is_drawn_or_stored(model, tmp_path):
    rows, drawn = pairs(1000), model.sample_frame(5000, seed=0)
    orderopt.write_model(model, tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as arrays:
        edges = json.loads(str(arrays["values"]))[0]["edges"]
    assert not np.isin([*drawn["x"], *edges], rows["x"]).any()
    assert rows["x"].min() < drawn["x"].min() < -2 < 2 < drawn["x"].max() < rows["x"].max()
    assert orderopt.read_model(tmp_path / "model.npz").sample_frame(5000, seed=0).equals(drawn)
    assert model.sample_frame(10, seed=0).equals(drawn[:10])


def test_a_given_number_comes_back_and_steers_the_rest(model):
    drawn = model.sample_frame(1000, seed=0, given={"y": 12.25})
    assert (drawn["y"] == 12.25).all()
    assert (drawn["x"].mean(), drawn["x"].std()) == pytest.approx((2.25 * 2 / 4.25, (0.25 / 4.25) ** 0.5), abs=0.08)
    assert model.impute({"x": -1.0, "y": None})["y"] == pytest.approx(8, abs=0.15)
    for cell in "many", date(2020, 1, 1), np.inf:
        with pytest.raises(orderopt.InputError, match="'y' holds numbers"):
            model.sample(1, given={"y": cell})


def test_kinds_resolutions_and_frequent_values_come_back(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 700, 300), "D")
    rows = pd.DataFrame(
        {
            "grams": pd.array(25 * rng.integers(100, 250, 300), "Int32"),
            "spent": np.where(rng.random(300) < 0.4, 0, rng.lognormal(3, 1, 300).round(2)),
            "single": rng.normal(size=300).round(1).astype(np.float32),
            "day": (pd.Timestamp("2020-01-01") + days).tz_localize("Europe/Paris"),
            "date": (pd.Timestamp("1950-01-01") + 9 * days).date,
            "month": (pd.Timestamp("2001-01-01") + 9 * days).to_period("M").to_timestamp(),
            "monday": pd.Timestamp("2024-01-01") + 7 * days,
            "wait": pd.to_timedelta(rng.integers(0, 5000, 300), "s"),
        }
    )
    orderopt.write_model(orderopt.fit(rows), tmp_path / "model.npz")
    drawn = orderopt.read_model(tmp_path / "model.npz").sample_frame(2000, seed=0)
    assert drawn.dtypes.equals(rows.dtypes)
    assert all(drawn[name].between(rows[name].min(), rows[name].max()).all() for name in rows)
    assert (drawn["grams"] % 25 == 0).all() and drawn["spent"].equals(drawn["spent"].round(2))
    assert np.allclose(drawn["single"], drawn["single"].round(1)) and (drawn["day"].dt.hour == 0).all()
    assert (drawn["spent"] == 0).mean() == pytest.approx((rows["spent"] == 0).mean(), abs=0.04)
    assert drawn["month"].dt.is_month_start.all() and (drawn["monday"].dt.day_of_week == 0).all()
    assert {type(cell) for cell in drawn["date"]} == {date}


def test_a_hole_and_a_threshold_stay_nearly_empty():
    ages = np.random.default_rng(0).uniform(0, 60, 600)
    drawn = orderopt.fit(pd.DataFrame({"is_child": ages < 16, "age": ages + 500 * (ages > 50)})).sample_frame(4000, 0)
    assert drawn["age"].between(55, 545).mean() < 0.003
    assert (drawn["age"][drawn["is_child"]] > 18).mean() < 0.03


@pytest.mark.parametrize("column", ["x", "side"])
def test_gaps_that_depend_on_a_number_bias_nothing(column):
    rows = pairs(1500)
    rows[column] = rows[column].mask(np.random.default_rng(1).random(1500) < np.where(rows["y"] > 10, 0.8, 0.3))
    drawn = orderopt.fit(rows).sample_frame(5000, seed=0)
    assert (drawn["side"] == "high").mean() == pytest.approx(stats.norm.sf(0.5), abs=0.04)
    assert (drawn["y"] - 2 * drawn["x"]).std() == pytest.approx(0.5, abs=0.12)
    assert ((drawn["x"] > 0.5) == (drawn["side"] == "high")).mean() > 0.93


def test_codes_stay_categories_and_counts_do_not():
    rng = np.random.default_rng(0)
    columns = {"zip": 60601 + 7 * rng.integers(0, 40, 600), "dose": rng.choice([0.5, 1, 2.5], 600)}
    rows = pd.DataFrame(
        columns | {"visits": np.append(rng.poisson(4, 599), 23), "pay": 100 * rng.integers(30, 70, 600)}
    )
    assert as_training_data(rows)[0].measured == [2, 3]


def test_an_order_and_gaps_as_values():
    rows = pairs(400)
    rows["y"] = rows["y"].mask(rows["x"] > 0.5)
    model = orderopt.fit(rows, order=["x", "side", "y"], missing="level")
    drawn = model.sample_frame(1000, seed=0)
    assert model.order.tolist() == [0, 2, 1]
    assert (drawn["y"].isna() == (drawn["x"] > 0.5)).mean() > 0.9
    assert np.isfinite(model.log_prob(rows)).all()


@pytest.mark.parametrize("cells", [[0.5, 1.25, 7.1], [1e-30, 3e-30, 4e-30, 9e-30], [1, 10**17, 10**18, 5, 70]])
def test_very_few_rows(cells):
    rows = pd.DataFrame({"a": cells, "b": cells[::-1]})
    model = orderopt.fit(rows, roles={"a": "variable", "b": "variable"})
    assert model.sample_frame(50, seed=0)["a"].between(min(cells), max(cells)).all()
    assert np.isfinite(model.log_prob(rows)).all()


def test_a_fit_with_no_time_is_whole_and_says_so():
    with pytest.warns(orderopt.ConvergenceWarning, match="not fully fitted"):
        assert orderopt.fit(pairs(200), time_limit=1e-6).sample_frame(5, seed=0).notna().all(axis=None)


def test_the_slopes_are_those_of_the_loss(model):
    conditional, rng = model.conditionals[-1], np.random.default_rng(0)
    codes = rng.integers(0, model.variables.cardinalities[:, None], (3, 50))
    weights = np.concatenate(conditional.layers, axis=None, dtype=float)
    slopes, change = np.empty_like(weights), 1e-7 * rng.normal(size=len(weights))
    inputs, of_slopes = conditional.inputs(codes[conditional.parents]), smooth._with(conditional, slopes).layers
    smooth._set_slopes(smooth._with(conditional, weights), inputs, codes[conditional.node], of_slopes)
    rows = smooth.Rows(codes, np.ones(50))
    up, down = (smooth.loss_of(smooth._with(conditional, weights + sign * change), rows) for sign in (1, -1))
    assert (up - down) / 2 == pytest.approx(slopes @ change, rel=1e-3)
