"""Draws of spins, against the formula in plain NumPy on the same random bits."""

import numpy as np
import pytest

from orderopt.core.conditionals import TableConditional
from orderopt.core.weighted import WeightedSampler, draw_spin
from orderopt.core.words import to_columns


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_spin_goes_against_its_field_with_the_logistic_chance(precision):
    fields = np.append(np.random.default_rng(0).normal(size=634), [0, -0.0, 40, -40, np.inf, -np.inf]).astype(precision)
    uniforms = np.random.default_rng(1).bit_generator.random_raw(320).view(np.uint32) / 2**32
    is_against = uniforms < 1 / (1 + np.exp(2 * np.abs(fields, dtype=float)))
    assert (to_columns(draw_spin(fields, np.random.default_rng(1))) == (is_against ^ (fields < 0))).all()


def test_a_table_gives_the_draws_of_its_fields():
    rng = np.random.default_rng(0)
    tables = [TableConditional(node, np.arange(node), rng.normal(size=1 << node)) for node in range(10)]
    words = WeightedSampler(tables).draw(groups=2, size=128, rng=np.random.default_rng(1)).words
    again = np.random.default_rng(1)
    for table in tables:
        assert (words[table.node] == draw_spin(table.fields_at(words), again)).all()
