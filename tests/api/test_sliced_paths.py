import math
import tracemalloc
from itertools import product

import cotengra
import networkx as nx
import numpy as np
import opt_einsum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orderopt
from evaluation.paths.networks import graph_network, numbered, random_network
from orderopt.support.settings.paths import PathOptions

SEEDS = st.integers(0, 10_000)
RING = "ab,bc,ca", [(30, 30)] * 3


def arrays_of(network):
    rng = np.random.default_rng(0)
    return [rng.random([network[2][index] for index in tensor]) for tensor in network[0]]


def literal_peak(network, sliced, steps):
    """`steps` are pairs of sets of tensors."""
    inputs, output, sizes = network
    alive, peak = {}, math.prod(sizes[index] for index in output if index not in sliced)
    for left, right in steps:
        group = left | right
        outside = set(output).union(*(tensor for node, tensor in enumerate(inputs) if node not in group))
        legs = outside & set().union(*(inputs[node] for node in group))
        alive[group] = math.prod(sizes[index] for index in legs if index not in sliced)
        peak = max(peak, sum(alive.values()))
        alive.pop(left, None), alive.pop(right, None)
    return peak


def steps_of(ssa_path):
    groups = [frozenset([node]) for node in range(len(ssa_path) + 1)]
    for left, right in ssa_path:
        groups.append(groups[left] | groups[right])
    return [(groups[left], groups[right]) for left, right in ssa_path]


@pytest.mark.parametrize("limit", [{"memory": 6 * 16}, {"memory": 20, "itemsize": 1}, {"max_size": 3, "slicing": True}])
@settings(max_examples=30)
@given(count=st.integers(1, 16), seed=SEEDS)
def test_a_sliced_contraction_has_einsums_value_and_cotengras_costs(limit, count, seed):
    inputs, output, _ = network = random_network(count, seed, largest_size=3, indices=6)
    found = orderopt.find_path(*network, steps=10_000, **limit)
    tree, arrays = found.to_cotengra(), arrays_of(network)
    value = np.einsum(*(each for pair in zip(arrays, inputs, strict=True) for each in pair), output)
    assert np.allclose(tree.contract(arrays), value)
    assert (tree.total_flops(), tree.max_size(), tree.nslices) == (found.flops, found.largest, found.slices)
    assert found.peak == literal_peak(network, found.sliced, steps_of(found.ssa_path))
    assert list(map(set, steps_of(tree.get_ssa_path()))) == list(map(set, steps_of(found.ssa_path)))
    assert found.peak * found.itemsize <= limit.get("memory", math.inf)
    assert found.largest <= limit.get("max_size", math.inf)


@given(SEEDS)
def test_no_other_sequence_of_the_branches_needs_less(seed):
    network = random_network(8, seed, largest_size=9)
    found = orderopt.find_path(*network)
    branches = {left | right: (left, right) for left, right in steps_of(found.ssa_path)}

    def sequences(group):
        if len(group) == 1:
            return [[]]
        both = list(product(*map(sequences, branches[group])))
        return [[*pair[first], *pair[1 - first], branches[group]] for pair in both for first in (0, 1)]

    assert found.peak == min(literal_peak(network, [], steps) for steps in sequences(frozenset(range(8))))
    assert orderopt.find_path(*network, memory=found.peak * 16 if found.peak < 1000 else "1TB").optimal


@pytest.mark.parametrize("open_indices", [0, 2])
def test_a_real_contraction_keeps_within_the_memory(open_indices):
    inputs, _, sizes = graph_network(nx.complete_graph(6), size=5)
    network = inputs, list(sizes)[:open_indices], sizes
    arrays, used = arrays_of(network), []
    for memory in None, "4MB":
        tree = orderopt.find_path(*network, memory=memory, itemsize=8, steps=1e5).to_cotengra()
        tracemalloc.start()
        tree.contract(arrays)
        used.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert used[1] < 4.6e6 < used[0]


def test_memory_gives_up_few_flops_to_write_less():
    network = graph_network(nx.grid_2d_graph(8, 8))
    plain, light = (orderopt.find_path(*network, steps=2e6, memory=memory) for memory in (None, "1GB"))
    assert light.flops <= 1.3 * plain.flops
    assert light.to_cotengra().total_write() < 0.9 * plain.to_cotengra().total_write()


def test_a_sliced_path_is_not_handed_on_in_silence():
    equation, shapes = RING
    arrays, optimizer = list(map(np.ones, shapes)), orderopt.PathOptimizer(memory=1000)
    with pytest.raises(orderopt.InputError, match="cannot slice"):
        opt_einsum.contract(equation, *arrays, optimize=optimizer)
    assert cotengra.einsum_tree(equation, *shapes, optimize=optimizer).nslices == 30
    assert cotengra.einsum(equation, *arrays, optimize=optimizer) == 30**3
    found = orderopt.find_path(equation, shapes=shapes, memory=1000)
    with pytest.warns(orderopt.InputWarning, match="each of 30 slices"):
        assert numbered(found.path, 3) == found.ssa_path


def test_an_output_beyond_the_memory_comes_in_parts():
    with pytest.warns(orderopt.InputWarning, match="whole output of 16.0MB"):
        found = orderopt.find_path("a,b", shapes=[(1000,), (1000,)], memory="1MB")
    assert [part.size for part in found.to_cotengra().gen_output_chunks([np.ones(1000)] * 2)] == [1000] * 1000


@pytest.mark.parametrize(("text", "count"), [("2GB", 2e9), ("1.5 kib", 1536), ("1e3", 1000), ("64B", 64)])
def test_memory_has_units(text, count):
    assert PathOptions(memory=text).memory == count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory": 16}, "no slicing fits 16 bytes"),
        ({"memory": 2}, "hold an entry of 16 bytes"),
        ({"memory": math.nan}, "must be finite"),
        ({"memory": "2 gigs"}, "as in 2GB"),
        ({"itemsize": 0}, "1 or more"),
        ({"slicing": True}, "needs a limit"),
        ({"shapes": None}, "an equation needs shapes="),
        ({"shapes": [(30, 30)] * 2}, "a shape for each tensor"),
        ({"shapes": [(30, 30), (30, 30), (30,)]}, "cannot have the shape"),
        ({"shapes": [(30, 30), (30, 30), (30, 1)]}, "'a' has sizes 30 and 1"),
    ],
)
def test_what_cannot_be_met_or_read_is_refused(options, message):
    with pytest.raises(orderopt.InputError, match=message):
        orderopt.find_path("ab,bc,ca->", **{"shapes": RING[1]} | options)


@pytest.mark.parametrize("equation", ["cb,ba", "...b,ba->a...", "cb, ba -> "])
def test_an_equation_means_what_it_does_in_einsum(equation):
    arrays = np.arange(6.0).reshape(2, 3), np.arange(12.0).reshape(3, 4)
    found = orderopt.find_path(equation, shapes=[array.shape for array in arrays], max_size=2, slicing=True)
    assert np.array_equal(found.to_cotengra().contract(arrays), np.einsum(equation, *arrays))
