import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.paths.networks import least_flops, literal_costs, numbered, random_network, regular_network
from orderopt.core.ordering.elimination import eliminate
from orderopt.solvers.paths import orders, pieces
from orderopt.solvers.paths.exact import cheapest_tree
from orderopt.solvers.paths.peeling import peeled_tree
from orderopt.solvers.trees.networks.annealing import TreeAnnealer, TreeCooling
from orderopt.solvers.trees.networks.listing import by_position
from orderopt.solvers.trees.networks.network import TensorNetwork
from orderopt.solvers.trees.networks.scoring import scored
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
