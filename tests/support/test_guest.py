"""The library leaves its host program as it found it."""

import gc
import pickle

import numba
import numpy as np
import pytest
from numba.experimental import jitclass

import orderopt


def test_the_host_can_compile_a_jitclass_with_its_collector_on():
    orderopt.find_order("grid:3")
    collector_was_on = []

    @jitclass([("count", numba.int64)])
    class Counter:
        def __init__(self):
            self.count = 3

    @numba.extending.overload(_host_function)
    def _while_compiling():
        collector_was_on.append(gc.isenabled())
        return lambda: 1

    assert Counter().count == 3
    assert numba.njit(lambda: _host_function())() == 1
    assert collector_was_on and all(collector_was_on)


def _host_function():
    pass


def test_a_command_restores_the_collector(cli):
    before = gc.get_threshold()
    cli("score", "--graph", "grid:3")
    assert gc.get_threshold() == before


def test_an_interrupted_search_crosses_a_process_boundary():
    result = orderopt.find_order("grid:3")
    copy = pickle.loads(pickle.dumps(orderopt.SearchInterrupted(result)))
    assert (copy.result.order, copy.result.parents, copy.result.optimal) == (
        result.order,
        result.parents,
        (True, True, None),
    )


def test_numbers_may_come_in_any_form():
    plain = orderopt.find_order("grid:7", steps=100_000, seed=3).order
    assert orderopt.find_order("grid:7", steps=1e5, seed=np.array(3), jobs=np.int8(1)).order == plain
    assert orderopt.find_order("grid:3", seed=None).d == 3


@pytest.mark.parametrize("options", [{"seed": 1.5}, {"seed": -1}, {"time_limit": "soon"}, {"model_order": 2.5}])
def test_other_numbers_are_refused(options):
    with pytest.raises(orderopt.InputError):
        orderopt.find_order("grid:3", **options)
