"""`fit` and then `impute`, with no options, on tables whose right fillings are plain."""

import numpy as np
import pandas as pd
import pytest

import orderopt


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({("Paris", "France"): 40, ("Rome", "Italy"): 30, ("Milan", "Italy"): 30}, ["Paris", "France"]),
        ({("cat", "purr"): 25, ("cat", "hiss"): 20, ("cat", "mew"): 20, ("dog", "bark"): 35}, ["dog", "bark"]),
    ],
)
def test_a_filled_row_is_one_that_occurs(counts, expected):
    table = pd.DataFrame([row for row, count in counts.items() for _ in range(count)], columns=["a", "b"])
    assert list(orderopt.fit(table).impute({"a": None, "b": None}).values()) == expected


def test_the_third_class_is_not_put_on_the_decks_of_the_first(shared):
    model = orderopt.fit(pd.read_csv(shared / "mixed" / "titanic.csv").drop(columns=["age", "fare"]))
    assert model.probabilities({"pclass": 3}, "deck")[["A", "B", "C"]].sum(axis=None) < 0.1


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    is_child = rng.random(900) < 0.4
    age = np.where(is_child, rng.uniform(5, 8, 900), rng.uniform(40, 43, 900)).round(2)
    table = pd.DataFrame(
        {"who": np.where(is_child, "child", "adult"), "age": age, "shoe": age / 2 + rng.normal(size=900)}
    )
    return orderopt.fit(table[:600]), table[600:]


def test_numbers_are_expected_given_the_row_and_its_filled_categories(people):
    rows = pd.DataFrame(
        {"id": ["007", "+1", "x"], "who": ["child", None, "alien"], "age": np.nan, "shoe": [np.nan] * 3}
    )
    rows.loc[2, "shoe"] = 3.25
    with pytest.warns(orderopt.InputWarning, match="'who' has no value 'alien'"):
        filled = people[0].impute(rows)
    assert filled["age"].tolist() == pytest.approx([6.5, 41.5, 6.5], abs=1.5) and filled["shoe"][2] == 3.25
    assert filled["who"].tolist() == ["child", "adult", "alien"] and filled["id"].equals(rows["id"])


def test_draws_of_numbers_cover_the_truth_and_follow_their_seed(people):
    model, truth = people
    rows = truth.assign(age=np.nan, shoe=np.nan)
    tables = model.impute(rows, draws=39, seed=1)
    low, high = np.sort([table["shoe"] for table in tables], axis=0)[[1, -2]]
    assert truth["shoe"].between(low, high).mean() == pytest.approx(0.9, abs=0.06)
    assert model.impute(rows[:5], draws=1, seed=2)[0].equals(model.impute(rows[:5], draws=1, seed=2)[0])
    assert model.impute(truth, draws=2)[1].equals(truth) and model.impute(truth).equals(truth)
