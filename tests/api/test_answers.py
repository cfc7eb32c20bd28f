"""Rows go in and come out in the caller's own words, whatever holds them."""

import numpy as np
import pandas as pd
import pytest

import orderopt

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def table():
    """The size tells all the rest."""
    size = np.tile([0, 0, 0, 1, 2], 40)
    return pd.DataFrame(
        {
            "size": pd.Categorical.from_codes(size, ["small", "medium", "large"], ordered=True),
            "colour": np.array(["red", "007", "=1+1"])[size],
            "legs": np.array([2, 4, 6], np.int16)[size],
            "tame": size == 0,
        }
    )


@pytest.fixture(scope="module")
def model(table):
    return orderopt.fit(table)


@pytest.fixture(scope="module")
def spins():
    rows = np.random.default_rng(0).integers(0, 2, (200, 3))
    rows[:, 2] = rows[:, 1]
    return orderopt.fit(orderopt.as_samples(rows, labels=["a", "weight", "id"]))


def test_draws_have_the_dtypes_of_the_table_also_after_saving(model, table, tmp_path):
    orderopt.write_model(model, tmp_path / "model.npz")
    drawn = orderopt.read_model(tmp_path / "model.npz").sample_frame(50, seed=0, given={"size": "large"})
    assert drawn.dtypes.equals(table.dtypes)
    assert drawn.mode().to_numpy().tolist() == [["large", "=1+1", 6, False]]


def test_spins_are_drawn_in_the_dtypes_of_their_frame_too(tmp_path):
    frame = pd.DataFrame({"a": [0, 1, 1, 0] * 9, "b": [False, True, True, True] * 9})
    orderopt.write_model(orderopt.fit(frame), tmp_path / "model.npz")
    assert orderopt.read_model(tmp_path / "model.npz").sample_frame(3).dtypes.equals(frame.dtypes)


def test_a_frame_keeps_all_but_its_gaps(model, table):
    whole = (
        table[:5].astype({"tame": "boolean", "legs": float}).set_axis(list("vwxyv"))[["tame", "size", "legs", "colour"]]
    )
    whole.insert(1, "note", ["x", None, "?", "y", None])
    is_hidden = np.eye(5, dtype=bool) & (whole.columns != "note") | np.eye(5, k=-4, dtype=bool)
    rows = whole.mask(is_hidden)
    before = rows.copy()
    with pytest.warns(orderopt.InputWarning, match="no variable 'note', so its gaps stay: 3"):
        pd.testing.assert_frame_equal(model.impute(rows), whole)
    pd.testing.assert_frame_equal(rows, before)
    assert model.probabilities(rows, "legs").index.equals(whole.index)
    assert model.impute(rows[:0]).shape == (0, 5) and model.log_prob(rows[:0]).shape == (0,)


def test_an_empty_column_takes_the_kind_of_its_values(model):
    filled = model.impute(pd.DataFrame({"legs": [4, 2], "colour": np.nan, "tame": np.nan}))
    assert filled.to_dict("list") == {"legs": [4, 2], "colour": ["007", "red"], "tame": [False, True]}
    assert filled["tame"].dtype == bool


def test_other_holders_come_back_as_they_came(model):
    row = ["medium", "007", 4, False]
    assert model.impute([["medium", None, 4, "?"]]) == [row]
    assert model.impute(np.array([["medium", "", "4", ""]])).tolist() == [list(map(str, row))]
    assert model.impute([{"legs": 6, "size": None}, {"legs": np.nan}]) == [{"legs": 6, "size": "large"}, {"legs": 2}]
    assert model.impute(pd.Series({"legs": 6, "size": None})).tolist() == [6, "large"]


def test_spins_are_filled_in_the_coding_of_their_rows(spins):
    assert spins.impute(np.array([[-1, np.nan, -1]])).tolist() == [[-1, -1, -1]]
    assert spins.impute(np.array([[1, np.nan, 0]])).tolist() == [[1, 0, 0]]
    assert spins.impute(np.ma.masked_array([[1, 1, 0]], [[0, 1, 0]])).tolist() == [[1, 0, 0]]
    with pytest.raises(orderopt.InputError, match="mix 0"):
        spins.log_prob([[-1, 0, None]])


def test_own_variables_are_never_counts_or_ids(spins):
    frame = spins.sample_frame(20, seed=0)
    chosen = frame["weight"] == 1
    assert spins.log_prob(frame[chosen]) == pytest.approx(spins.log_prob(frame.to_numpy())[chosen])
    assert spins.log_prob(frame.assign(count=3, energy=0.5)) == pytest.approx(spins.log_prob(frame))


def test_a_value_that_the_model_lacks_is_named_with_its_column(model, spins):
    with pytest.raises(orderopt.InputError, match="'colour' has no value 'blue'"):
        model.log_prob(pd.DataFrame({"colour": ["red", "blue"]}))
    with pytest.raises(orderopt.InputError, match="'weight' has no value 2"):
        spins.impute(pd.DataFrame({"weight": [1, 2]}))
    assert model.probabilities({"colour": "blue", "legs": 2}, "colour").idxmax(axis=1).tolist() == ["red"]


def test_a_misspelt_column_is_not_passed_over_in_silence(model, table):
    with pytest.warns(orderopt.InputWarning, match="no column for 'colour'.*no variable 'color'"):
        model.log_prob(table.rename(columns={"colour": "color"}))
    with pytest.raises(orderopt.InputError, match="no column is a variable"):
        model.log_prob(table.add_prefix("x"))


def test_a_value_is_known_after_a_way_through_text_or_floats(model):
    plain = model.log_prob({"colour": "=1+1", "legs": 6, "tame": False})
    assert model.log_prob({"Colour": "'=1+1", "legs": "6.0", "tame": " FALSE"}) == plain


def test_a_gap_that_is_a_value_stays_one_after_saving(table, tmp_path):
    rows = table[["colour", "legs"]].replace({"colour": {"007": None}})
    orderopt.write_model(orderopt.fit(rows, missing="level"), tmp_path / "model.npz")
    model = orderopt.read_model(tmp_path / "model.npz")
    assert model.values["colour"][-1] is None
    assert np.exp(model.log_prob({"colour": np.nan})) == pytest.approx(0.2, abs=0.03)
    assert model.log_prob([{}, {"colour": None}])[0] == 0
    assert model.sample_frame(2000, seed=0)["colour"].isna().mean() == pytest.approx(0.2, abs=0.05)
    assert (model.sample(200, seed=0, given={"colour": None})[:, 1] == 4).mean() > 0.8
    with pytest.warns(orderopt.InputWarning, match="gap (is|as) a value"):
        assert model.impute({"colour": None, "legs": None}) == {"colour": None, "legs": 4}


@pytest.mark.parametrize("kind", ["model", "spins", "derived"])
def test_the_term_table_is_the_whole_model(kind, request):
    factors = [(["p", "q"], [[1, 2, 3], [4, 0, 6]]), (["q", "r"], [[1, 2], [3, 1], [1, 1]])]
    model = orderopt.derive(orderopt.factor_graph(factors)) if kind == "derived" else request.getfixturevalue(kind)
    terms = model.term_table()
    for row in model.sample_frame(3, seed=0).to_dict("records"):
        logits = {label: dict.fromkeys(values, 0.0) for label, values in model.values.items()}
        for term in terms.itertuples():
            held = np.array(
                [row[label] == value for label, value in zip(term.parents, term.parent_values, strict=True)]
            )
            if factor := np.prod(2 * held - 1) if kind == "spins" else held.all():
                logits[term.variable][term.value] += factor * term.weight
        total = sum(each[row[label]] - np.logaddexp.reduce(list(each.values())) for label, each in logits.items())
        assert model.log_prob(row) == pytest.approx(total)
