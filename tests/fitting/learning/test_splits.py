import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from orderopt.fitting.learning.softmax.splits import first_places


@given(st.lists(st.integers(-9, 9), min_size=1))
def test_a_key_is_found_where_a_list_finds_it(keys):
    expected = [keys.index(key) if key in keys else -1 for key in range(-10, 11)]
    assert first_places(np.array(keys), np.arange(-10, 11)).tolist() == expected
