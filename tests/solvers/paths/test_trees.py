import math
from itertools import combinations
from unittest import mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.paths.networks import (
    graph_network,
    least_flops,
    literal_costs,
    numbered,
    random_network,
    regular_network,
)
from orderopt.core.ordering.elimination import eliminate
from orderopt.solvers.paths import orders, pieces
from orderopt.solvers.paths.crown import Crown
from orderopt.solvers.paths.exact import cheapest_tree
from orderopt.solvers.paths.memory import MemoryLimit
from orderopt.solvers.paths.peeling import peeled_tree
from orderopt.solvers.trees.networks.annealing import TreeAnnealer, TreeCooling
from orderopt.solvers.trees.networks.listing import by_position
from orderopt.solvers.trees.networks.network import TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored, step_sizes
from orderopt.solvers.trees.networks.slicing import Squeeze
from orderopt.support.budget import Budget

SEEDS = st.integers(0, 10_000)


def indexed(network):
    inputs, output, sizes = network
    return TensorNetwork.of(inputs, output, sizes.get)


def random_pairs(count, seed):
    rng = np.random.default_rng(seed)
    alive, pairs = list(range(count)), []
    for node in range(count, 2 * count - 1):
        pairs.append(tuple(alive.pop(rng.integers(len(alive))) for _ in range(2)))
        alive.append(node)
    return pairs


@given(st.integers(1, 40), SEEDS)
def test_any_tree_is_scored_and_listed_by_the_definition(count, seed):
    network, pairs = random_network(count, seed), random_pairs(count, seed)
    assert scored(indexed(network), pairs)[1:3] == literal_costs(network, pairs)
    assert numbered(by_position(pairs), count) == [tuple(sorted(pair)) for pair in pairs]


@given(st.integers(2, 40), st.integers(1, 50), SEEDS)
def test_another_crown_changes_the_whole_tree_by_its_own_flops(count, nodes, seed):
    network = random_network(count, seed)
    tree = scored(indexed(network), random_pairs(count, seed))
    crown = Crown(indexed(network), tree, nodes)
    other = scored(crown.network, random_pairs(crown.network.n, seed + 1))
    flops, _ = literal_costs(network, crown.whole_tree(other).pairs)
    assert flops - tree.flops == other.flops - crown.tree.flops


def test_a_hopeless_tree_still_fits_after_the_deadline():
    network = indexed(regular_network(2400))
    tree = pieces.sliced_tree(network, peeled_tree(network), Squeeze(), 1, np.random.default_rng(0), Budget.of(0), 4)
    assert tree.largest <= 4
    assert len(tree.sliced) == len(network.sizes)


def test_the_size_of_many_indices_is_their_product():
    sizes = np.random.default_rng(0).integers(2, 9, 3000).tolist()
    assert TensorNetwork.of([range(3000)] * 2, [], sizes.__getitem__).size_of(range(3000)) == math.prod(sizes)


@given(st.integers(2, 60), st.floats(0, 1), SEEDS)
def test_a_tree_that_fits_with_ease_fits_step_by_step(count, share, seed):
    network = indexed(random_network(count, seed))
    tree = scored(network, random_pairs(count, seed), range(int(share * len(network.sizes))))
    limits = (MemoryLimit(network, int(1.1**power), None) for power in range(7000))
    with mock.patch("orderopt.solvers.paths.memory._FREE_COPIES", 0):
        assert next(limit for limit in limits if limit.fits_with_ease(tree)).fits(tree)


@given(st.integers(2, 40), SEEDS)
def test_every_start_is_a_whole_tree_with_its_true_costs(count, seed):
    network = random_network(count, seed)
    simple = indexed(network)
    order = np.random.default_rng(seed).permutation(len(simple.sizes))
    for tree in peeled_tree(simple), orders.tree_of_order(simple, order, Budget()):
        assert tree[1:3] == literal_costs(network, tree.pairs)


@given(SEEDS)
def test_open_indices_cost_no_more_than_the_width_of_the_order(seed):
    inputs, output, sizes = random_network(20, seed, indices=25)
    network = indexed((inputs, output, dict.fromkeys(sizes, 2)))
    graph = orders.index_graph(network)
    order = np.random.default_rng(seed).permutation(graph.n)
    tree = orders.tree_of_order(network, orders.elimination_order(network, graph, order), Budget())
    assert tree.largest <= 2 ** (1 + int(eliminate(graph, order).sizes.max()))


@given(st.integers(2, 6), SEEDS, st.integers(1, 40))
def test_the_exact_tree_is_the_cheapest_within_a_size(count, seed, max_size):
    network = random_network(count, seed, indices=6)
    tree = cheapest_tree(indexed(network), max_size)
    assert (tree.flops if tree else math.inf) == least_flops(network, max_size)


@given(st.integers(2, 9), SEEDS, st.sampled_from([4, 60]))
def test_annealing_reaches_the_optimum_of_a_small_network(count, seed, largest_size):
    network = indexed(random_network(count, seed, largest_size))
    annealer = TreeAnnealer(network, random_pairs(count, seed), np.random.default_rng(seed))
    annealer.cool(TreeCooling(hot=3, cold=0), 100_000, Budget())
    assert scored(network, annealer.best_pairs()).flops == cheapest_tree(network).flops


@pytest.mark.parametrize("seed", range(4))
def test_pieces_are_put_back_into_a_cheaper_tree(monkeypatch, seed):
    monkeypatch.setattr(pieces, "_MAX_WHOLE_TENSORS", 10)
    monkeypatch.setattr(pieces, "_PIECE_TENSORS", (5, 20))
    network = random_network(80, seed, indices=70) if seed else regular_network(80)
    start = scored(indexed(network), random_pairs(80, seed))
    tree = pieces.annealed(indexed(network), start, TreeCooling(0.2, 0), 100_000, np.random.default_rng(seed), Budget())
    assert tree[1:3] == literal_costs(network, tree.pairs)
    assert tree.flops < start.flops / 2


def one_slice(network, labels):
    inputs, output, sizes = network
    return inputs, output, sizes | dict.fromkeys(labels, 1)


def sliced(network, start, max_size, steps=100_000, budget=None):
    return pieces.sliced_tree(network, start, Squeeze(), steps, np.random.default_rng(0), budget or Budget(), max_size)


@given(st.integers(1, 60), SEEDS, st.integers(1, 40), st.booleans(), st.booleans())
def test_a_sliced_tree_fits_and_has_its_true_costs(count, seed, max_size, in_pieces, has_time):
    network = random_network(count, seed, largest_size=7)
    simple = indexed(network)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "_MAX_WHOLE_TENSORS", 5 if in_pieces else 100)
        patch.setattr(pieces, "_SLICED_PIECE_TENSORS", (3, 12))
        first = sliced(simple, scored(simple, random_pairs(count, seed)), max_size, 10_000, Budget.of(9 * has_time))
        resumed = sliced(simple, first, max_size, 10_000)
    assert resumed.flops <= first.flops
    for tree in first, resumed:
        flops, largest = literal_costs(one_slice(network, [simple.labels[index] for index in tree.sliced]), tree.pairs)
        assert (tree.flops, tree.largest) == (flops * simple.size_of(tree.sliced), largest)
        assert largest <= max_size


@pytest.mark.parametrize("seed", range(5))
def test_slicing_reaches_the_optimum_of_a_small_network(seed):
    inputs, _, sizes = regular_network(6, seed)
    sizes = dict(zip(sizes, np.random.default_rng(seed).integers(2, 5, len(sizes)).tolist(), strict=True))
    network = inputs, inputs[0][:1], sizes
    least = min(
        math.prod(map(sizes.get, labels)) * tree.flops
        for count in range(len(sizes) + 1)
        for labels in combinations(sizes, count)
        if (tree := cheapest_tree(indexed(one_slice(network, labels)), 8))
    )
    assert sliced(indexed(network), cheapest_tree(indexed(network)), 8, 300_000).flops == least


def test_annealing_while_slicing_beats_slicing_a_finished_tree():
    network = indexed(graph_network(nx.grid_graph([4, 4, 6])))
    start = pieces.annealed(network, peeled_tree(network), TreeCooling(0.5, 0), 1e6, np.random.default_rng(0), Budget())
    assert sliced(network, start, 2**8, 1e6).flops < sliced(network, start, 2**8, budget=Budget.of(0)).flops / 8


def test_a_lighter_tree_writes_less_within_its_allowance():
    network, rng = indexed(regular_network(100)), np.random.default_rng(0)
    start = sliced(network, peeled_tree(network), 2**12, 1e6)
    tree = pieces.lighter(network, start, 2 * start.flops, 1e6, rng, Budget())
    before, after = (sum(step[2] for step in step_sizes(network, each.pairs, each.sliced)) for each in (start, tree))
    assert after < 0.8 * before
    assert tree.flops <= 2 * start.flops
    assert tree.largest <= start.largest
