"""Labels, values and dtypes come back from a model file as they went in."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import orderopt

ROWS = 60
RNG = np.random.default_rng(0)
CODES = RNG.integers(3, size=ROWS)
DAYS = pd.to_datetime(["2020-01-01", "2020-06-30", "2021-03-28"])
COLUMNS = {
    "cut": pd.cut(RNG.random(ROWS), [0, 0.3, 0.5, 1]),
    "cut whole": pd.cut(CODES, [-1, 0, 1, 2], right=True),
    "cut days": pd.cut(DAYS[CODES], 2),
    "intervals": pd.interval_range(0, 3, closed="left")[CODES],
    "days": DAYS[CODES],
    "seconds": DAYS.as_unit("s")[CODES],
    "zoned": DAYS.tz_localize("Europe/Paris")[CODES],
    "utc": DAYS.tz_localize("UTC")[CODES],
    "dates": DAYS.date[CODES],
    "categorical days": pd.Categorical(DAYS[CODES], ordered=True),
    "months": DAYS.to_period("M")[CODES],
    "spans": pd.to_timedelta(CODES, "h"),
    "bits": pd.Categorical(CODES % 2),
    "reversed bits": pd.Categorical(CODES % 2, [1, 0], ordered=True),
    "bits as text": pd.Series(CODES % 2).astype(str),
    "floats": (CODES % 2).astype(np.float32),
    "small": CODES.astype(np.uint8),
    "nullable": pd.array(CODES % 2, "Int16"),
}


def saved(model, folder):
    orderopt.write_model(model, folder / "model.npz")
    return orderopt.read_model(folder / "model.npz")


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back_with_its_values_and_dtype(name, tmp_path):
    frame = pd.DataFrame({"x": COLUMNS[name], "flag": CODES == 0})
    model = orderopt.fit(frame)
    loaded = saved(model, tmp_path)
    drawn = loaded.sample_frame(500, seed=0)
    assert repr(loaded.values) == repr(model.values)
    assert drawn.dtypes.tolist() == frame.dtypes.tolist()
    assert set(drawn["x"]) == set(frame["x"])
    pd.testing.assert_frame_equal(drawn, model.sample_frame(500, seed=0))
    assert loaded.log_prob(frame) == pytest.approx(model.log_prob(frame))
    assert loaded.sample_frame(5, given={"x": frame["x"][0]})["x"].tolist() == [frame["x"][0]] * 5


def test_labels_and_values_keep_their_types(tmp_path):
    names = [
        *(date(2020, 1, 1), "2020-01-01", time(3, 4), timedelta(1, 2, 3), Decimal("1.50"), Fraction(1, 3), b"\xff"),
        *(
            datetime(2020, 1, 1, 5),
            datetime(2020, 1, 1, tzinfo=UTC),
            datetime(2020, 7, 1, tzinfo=ZoneInfo("Asia/Tokyo")),
        ),
        *((1, date(2021, 1, 1)), frozenset([2, 3]), 2.5, 10**30),
    ]
    graph = orderopt.factor_graph([([name], [1, 2]) for name in names[1:]], {names[0]: names})
    model = orderopt.derive(graph)
    loaded = saved(model, tmp_path)
    assert repr(loaded.values) == repr(model.values)
    assert loaded.report.lowest_state == model.report.lowest_state


def test_values_that_would_be_saved_alike_are_refused(tmp_path):
    model = orderopt.derive(orderopt.factor_graph([(["x"], [1, 2])], {"x": [PurePath("a"), "a"]}))
    with pytest.raises(orderopt.InputError, match="values of 'x' would be saved as the same text"):
        saved(model, tmp_path)
    assert not list(tmp_path.iterdir())
