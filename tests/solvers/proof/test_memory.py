"""The exact search takes memory as it needs it, gives it back at once, and can do without."""

import errno
import gc
import mmap
import tracemalloc
import weakref

import numpy as np
import pytest

import orderopt
from orderopt.files.objects.models import index_graph
from orderopt.solvers.methods import METHODS
from orderopt.solvers.problem import Problem
from orderopt.solvers.proof import blocks, cpsat
from orderopt.solvers.proof.blocks import BlockSearch, Status
from orderopt.support.budget import Budget


def indexed(name):
    return index_graph(orderopt.read_graph(name))[0]


def out_of_memory(*_):
    raise MemoryError


def test_a_new_search_reserves_little_of_its_cap():
    graph = indexed("torus:7")
    tracemalloc.start()
    try:
        BlockSearch(graph, 12, 0, 2048)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * 2**20


@pytest.mark.parametrize(("d", "k_limit", "expected"), [(5, 0, Status.REFUTED), (6, 5, Status.FOUND)])
def test_growing_the_tables_changes_no_step(d, k_limit, expected, monkeypatch):
    endings = []
    for first_blocks in 1, 10**6:
        monkeypatch.setattr(blocks, "_FIRST_BLOCKS", first_blocks)
        search = BlockSearch(indexed("grid:6"), d, k_limit, 64)
        status, steps = search.advance(10**9)
        assert status == expected
        endings.append((steps, search.order().tolist() if status == Status.FOUND else None))
    assert endings[0] == endings[1]


def test_an_unfinished_proof_is_freed_without_the_garbage_collector(monkeypatch):
    searches = []
    advance = BlockSearch.advance

    def watched(search, steps):
        searches.append(weakref.ref(search))
        return advance(search, steps)

    orderopt.find_order("torus:7", method="exact", steps=3_000_000)  # Compiling leaves cycles of its own.
    monkeypatch.setattr(BlockSearch, "advance", watched)
    gc.disable()
    try:
        result = orderopt.find_order("torus:7", method="exact", steps=3_000_000)
        alive = {search() is not None for search in searches}
    finally:
        gc.enable()
    assert result.lower_bound.d < result.d
    assert alive == {False}


@pytest.mark.parametrize("method", ["auto", "exact", "local"])
def test_a_lack_of_memory_ends_the_proof_or_the_extension_but_keeps_the_order(method, monkeypatch):
    monkeypatch.setattr(BlockSearch, "advance", out_of_memory)
    result = orderopt.find_order("grid:9", method=method, steps=3_000_000)
    assert result.lower_bound.d < result.d == 9
    assert sum("no more memory" in note for note in result.notes) == 1


def test_the_search_goes_on_after_the_proof_has_run_out_of_memory(monkeypatch):
    monkeypatch.setattr(BlockSearch, "advance", out_of_memory)
    problem, budget = Problem(indexed("grid:9")), Budget(steps=5_000_000)
    METHODS["exact"](problem, budget, [np.arange(81)], np.random.default_rng(0))
    assert budget.exhausted()


def test_a_lack_of_memory_in_cpsat_keeps_the_order(monkeypatch):
    monkeypatch.setattr(cpsat, "solve_whole", out_of_memory)
    result = orderopt.find_order("grid:6", method="cpsat", steps=100_000)
    assert sorted(result.order) == sorted(orderopt.read_graph("grid:6"))
    assert "no more memory" in result.notes[0]


def test_a_refused_mapping_is_a_lack_of_memory(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    graph = indexed("grid:12")
    monkeypatch.setattr(mmap, "mmap", refuse)
    with pytest.raises(MemoryError):
        BlockSearch(graph, 11, 0, 2048)
