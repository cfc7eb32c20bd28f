"""A fitted model with many values. It must open for ever: never regenerate it."""

from pathlib import Path

import pytest

import orderopt


def test_softmax_conditionals_with_names_dtypes_and_a_gap_as_a_value():
    model = orderopt.read_model(Path(__file__).parent / "tables" / "softmax_v3.npz")
    assert model.values == {"size": ("small", "medium", "large"), "tame": (False, True), "code": ("007", "=1+1", None)}
    rows = [["small", True, "007"], ["small", False, None], ["large", False, "007"]]
    assert model.log_prob(rows) == pytest.approx([-2.000598, -1.701471, -7.727272], abs=1e-6)
    assert model.sample_frame(1)["size"].cat.ordered
