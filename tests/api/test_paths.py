import pickle
import signal
import subprocess
import sys
from functools import cache

import cotengra
import networkx as nx
import numpy as np
import opt_einsum
import pytest
from hypothesis import given
from hypothesis import strategies as st

import orderopt
from evaluation.paths.networks import (
    graph_network,
    least_flops,
    literal_costs,
    numbered,
    random_network,
    regular_network,
)
from orderopt.solvers.paths import search
from orderopt.support.budget import Budget

SEEDS = st.integers(0, 10_000)


def checked(network, **options):
    found = orderopt.find_path(*network, **options)
    assert (found.flops, found.largest) == literal_costs(network, found.ssa_path)
    assert numbered(found.path, len(network[0])) == found.ssa_path
    return found


def expression(network, seed=0):
    inputs, output, sizes = network
    letters = {index: opt_einsum.get_symbol(number) for number, index in enumerate(sizes)}
    *terms, result = ("".join(map(letters.get, tensor)) for tensor in [*inputs, output])
    rng = np.random.default_rng(seed)
    return f"{','.join(terms)}->{result}", *(rng.random([sizes[index] for index in tensor]) for tensor in inputs)


@given(st.integers(2, 7), SEEDS)
def test_a_few_tensors_get_the_least_flops(count, seed):
    network = random_network(count, seed, largest_size=9)
    found = checked(network, time_limit=1000)
    assert (found.flops, found.optimal) == (least_flops(network), True)


def test_an_outer_product_is_taken_where_it_is_cheapest():
    assert checked((["a", "b", "abc"], "c", {"a": 2, "b": 2, "c": 100})).ssa_path == [(0, 1), (2, 3)]


def test_a_few_tensors_load_neither_a_kernel_nor_opt_einsum():
    code = """
import sys, orderopt
from orderopt.support.compiling import Compiled
Compiled.compile = None
assert orderopt.find_path([(i, i + 1) for i in range(12)], [], dict.fromkeys(range(13), 2)).optimal
assert "opt_einsum" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(st.integers(1, 20), SEEDS)
def test_other_libraries_agree_on_the_costs_and_the_value(count, seed):
    network = random_network(count, seed, largest_size=3, indices=7)
    found = orderopt.find_path(*network, steps=10_000)
    equation, *arrays = expression(network)
    terms, result = equation.split("->")
    sizes = dict(zip(terms.replace(",", ""), (size for array in arrays for size in array.shape), strict=True))
    tree = cotengra.ContractionTree.from_path(terms.split(","), result, sizes, ssa_path=found.ssa_path)
    assert (tree.total_flops(), tree.max_size()) == (found.flops, found.largest)
    value = np.einsum(equation, *arrays)
    assert np.allclose(np.einsum(equation, *arrays, optimize=["einsum_path", *found.path]), value)
    assert np.allclose(opt_einsum.contract(equation, *arrays, optimize=found.path), value)
    assert np.allclose(opt_einsum.contract(equation, *arrays, optimize=orderopt.PathOptimizer(steps=10_000)), value)


@pytest.mark.parametrize(
    ("network", "flops"),
    [
        (([[]] * 20, [], {}), 19),
        ((["ab"] * 20, "", {"a": 1, "b": 1}), 19),
        ((["h"] * 20 + ["hab"], "ab", {"h": 2, "a": 10, "b": 10}), 19 * 2 + 200),
        (([[None, (1, 2)], [(1, 2), 2.5]] + [[]] * 12, [None], {None: 3, (1, 2): 4, 2.5: 5}), 11 + 3 + 12),
        (([(i, (i + 1) % 14) for i in range(14)], [], dict.fromkeys(range(14), 10**200)), 12 * 10**600 + 10**400),
    ],
    ids=["scalars", "ones", "hyper", "labels", "huge"],
)
def test_odd_networks_past_the_exact_limit(network, flops):
    found = checked(network)
    assert (found.flops, found.optimal) == (flops, False)


def test_opt_einsum_can_contract_an_empty_axis():
    arrays = np.ones((2, 0)), np.ones((0, 3)), np.ones(3)
    assert opt_einsum.contract("ab,bc,c", *arrays, optimize=orderopt.PathOptimizer()).tolist() == [0, 0]


def test_an_index_on_thousands_of_tensors_and_thousands_of_open_indices():
    hub = orderopt.find_path([("h", i) for i in range(3000)], [0], {**dict.fromkeys(range(3000), 5), "h": 3}, steps=1e5)
    assert (hub.flops, hub.largest) == (2998 * 3 + 15, 5)
    vectors = orderopt.find_path([[i] for i in range(3000)], range(3000), dict.fromkeys(range(3000), 2), steps=1e5)
    assert vectors.largest == 2**3000 < vectors.flops < 2**3001


def test_a_long_chain_is_taken_from_its_ends():
    count = 5000
    found = orderopt.find_path([(i, i + 1) for i in range(count)], [], dict.fromkeys(range(count + 1), 3), steps=1e5)
    assert (found.flops, found.largest) == (9 * (count - 2) + 3, 3)
    assert numbered(found.path, count) == found.ssa_path


def test_the_search_matches_opt_einsums_exact_method_and_beats_its_greedy_one():
    network = graph_network(nx.grid_2d_graph(4, 4), size=3)
    equation, *arrays = expression(network)
    best = opt_einsum.contract_path(equation, *arrays, optimize="dp")[0]
    assert checked(network).flops <= literal_costs(network, numbered(map(sorted, best), 16))[0]
    network = regular_network(100)
    equation, *arrays = expression(network)
    greedy = opt_einsum.contract_path(equation, *arrays, optimize="greedy")[0]
    assert checked(network, steps=2e6).flops < literal_costs(network, numbered(map(sorted, greedy), 100))[0] / 2


def test_a_seed_fixes_the_tree_on_any_number_of_cores():
    inputs, output, sizes = random_network(60, 1, indices=50)
    network = search.TensorNetwork.of(inputs, output, sizes.get)
    trees = [search.best_tree(network, None, 5, Budget(steps=3e6, jobs=jobs)) for jobs in (1, 2, 3)]
    assert trees[0] == trees[1] == trees[2]


@pytest.mark.parametrize("scale", [1, 10**15], ids=["small", "beyond a float's digits"])
def test_max_size_is_kept_to_the_entry_at_a_cost_in_flops(scale):
    # Taking the first two tensors first has the fewest flops, but the last two give a smaller intermediate.
    network = ["zab", "zbc", "zcd"] + [""] * 12, "zad", {"z": scale, "a": 2, "b": 14, "c": 22, "d": 3}
    free = checked(network, steps=1e6)
    assert checked(network, steps=1e6, max_size=free.largest).flops == free.flops
    limited = checked(network, steps=1e6, max_size=free.largest - 1)
    assert (free.largest, limited.largest) == (44 * scale, 42 * scale)
    assert limited.flops > free.flops


@pytest.mark.parametrize("count", [3, 14])
def test_a_refusal_names_slicing(count):
    ring = [(i, (i + 1) % count) for i in range(count)], [], dict.fromkeys(range(count), 3)
    with pytest.raises(orderopt.InputError, match=r"no path .*within 8 entries.*--slice"):
        orderopt.find_path(*ring, max_size=8, steps=1e5)
    with pytest.raises(orderopt.InputError, match=r"the output has 9; slicing"):
        orderopt.find_path(ring[0], [0, 1], ring[2], max_size=8)
    with pytest.raises(orderopt.InputError, match="slicing"):
        opt_einsum.contract(*expression(ring), optimize=orderopt.PathOptimizer(steps=1e5), memory_limit=8)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ((["ab"], "", {"a": 2}), "index 'b' has no size"),
        ((["a"], "z", {"a": 2, "z": 2}), "output index 'z' is on no tensor"),
        ((["a"], "aa", {"a": 2}), "more than once"),
        ((["a"], "", {"a": 0}), "must be 1 or more, not 0"),
        ((["a"], "", {"a": 2.5}), "whole number, not 2.5"),
        ((["a"], "", {"a": "2"}), "must be a number"),
        ((["a"], "", {"a": True}), "must be a number"),
        (([], "", {}), "no tensors"),
        (("ab,bc", "", {}), "list with each tensor's indices"),
        (([1, 2], "", {}), "list of hashable indices"),
        (([[[1]]], "", {}), "list of hashable indices"),
        ((["a"], None, {"a": 2}), "list of hashable indices"),
        (([[0]], [], [2]), "must be a dict"),
    ],
)
def test_bad_networks_are_refused(network, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.find_path(*network)


@pytest.mark.parametrize("options", [{"max_size": 0}, {"max_size": 2.5}, {"steps": 0}, {"time_limit": 0}, {"jobs": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(orderopt.InputError):
        orderopt.find_path(["a"], "", {"a": 2}, **options)


def test_numpy_sizes_do_not_overflow():
    assert orderopt.find_path(["abc", "abc"], "", dict.fromkeys("abc", np.int64(2**40))).flops == 2**120


def test_ctrl_c_gives_the_best_path_so_far():
    network = regular_network(40)
    press_once = cache(lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(orderopt.PathInterrupted) as caught:
        orderopt.find_path(*network, time_limit=1000, progress=lambda _: press_once())
    found = pickle.loads(pickle.dumps(caught.value)).result
    assert (found.flops, found.largest) == literal_costs(network, found.ssa_path)
