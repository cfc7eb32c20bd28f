"""Lowest states, against enumeration and against models whose lowest state is known by construction."""

import itertools
import math
from threading import Event

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orderopt.core.graph import Graph
from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.words import Polynomial, to_columns, to_words
from orderopt.deriving.constraints.finding import Constraint
from orderopt.deriving.lowest import lowest_state, seek_low_states
from orderopt.deriving.lowest.elimination import minimised, narrow_subset
from orderopt.deriving.lowest.joining import joined
from orderopt.deriving.lowest.parities import satisfying_state
from orderopt.deriving.lowest.states import state_of
from orderopt.deriving.lowest.sums import RunningSums
from orderopt.deriving.lowest.whole import WholeMetropolis, whole_unit
from orderopt.files.objects.models import ising_of
from orderopt.support.budget import Budget
from tests.oracles import enumerate_ising

seeded = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)


def random_model(rng, n, density=None):
    """With whole or real coefficients, and with or without fields and terms of three and four spins."""
    density = rng.random() if density is None else density
    draw = (lambda count: rng.choice([-2.0, -1, 1], count)) if rng.random() < 0.5 else rng.standard_normal
    edges = np.array([pair for pair in itertools.combinations(range(n), 2) if rng.random() < density], int)
    count = rng.integers(2) * n if n > 3 else 0
    scopes = sorted({tuple(sorted(rng.permutation(n)[: rng.integers(3, 5)])) for _ in range(count)})
    members = np.array([(*scope, -1)[:4] for scope in scopes], np.int32).reshape(-1, 4)
    higher = Polynomial(members, draw(len(scopes))).trimmed()
    return IsingModel(rng.integers(2) * draw(n), edges.reshape(-1, 2), draw(len(edges)), higher)


def energies(ising, spins):
    """Of (rows, spins) ±1, from the definition."""
    total = spins @ ising.fields + (spins[:, ising.edges[:, 0]] * spins[:, ising.edges[:, 1]]) @ ising.couplings
    for members, coefficient in zip(ising.higher.members, ising.higher.coefficients, strict=True):
        total += coefficient * spins[:, members[members >= 0]].prod(axis=1)
    return -total


def every_state(n):
    return 1 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)


def energy_of_bits(ising, bits):
    return energies(ising, 1 - 2 * bits[None].astype(int))[0]


def planted_glass(side, rng):
    """Frustrated squares on a periodic cubic lattice, all at their least in one hidden state. Also that energy."""
    graph = nx.Graph()
    nodes = list(itertools.product(range(side), repeat=3))
    for node in nodes:
        along, across = np.eye(3, dtype=int)[rng.permutation(3)[:2]]
        corners = [tuple((node + step) % side) for step in (0 * along, along, along + across, across)]
        for place, coupling in enumerate(rng.permutation([1, 1, 1, -1])):
            ends = corners[place], corners[place - 1]
            graph.add_edge(*ends, coupling=graph.get_edge_data(*ends, {"coupling": 0})["coupling"] + coupling)
    ising = ising_of(graph)
    hidden = rng.choice([-1, 1], ising.n)
    return IsingModel(ising.fields, ising.edges, ising.couplings * hidden[ising.edges].prod(axis=1)), -2 * len(nodes)


def dense_glass(n, seed):
    edges = np.column_stack(np.triu_indices(n, 1))
    return IsingModel(np.zeros(n), edges, np.random.default_rng(seed).standard_normal(len(edges)))


@seeded
@given(seeds, st.integers(1, 15))
def test_a_proved_state_is_the_lowest_of_all(seed, n):
    rng = np.random.default_rng(seed)
    ising = random_model(rng, n)
    least = energies(ising, every_state(n)).min()
    tree = eliminate(ising.graph, rng.permutation(n))
    for found in lowest_state(ising, [], tree, rng, Budget()), seek_low_states(ising, tree, rng, Budget())[0]:
        assert found.proved
        assert found.energy == pytest.approx(least)
        assert energies(ising, 1 - 2.0 * found.bits[None])[0] == pytest.approx(least)


@seeded
@given(seeds, st.integers(1, 12), st.integers(0, 5))
def test_a_subset_keeps_to_its_width_and_is_minimised_with_the_rest_held(seed, n, width):
    rng = np.random.default_rng(seed)
    ising = random_model(rng, n)
    bits = rng.integers(0, 2, n, np.uint8)
    free = narrow_subset(ising.exponent, n, width, rng)
    assert len(set(free)) == len(free) > 0
    assert eliminate(ising.graph.subgraph(free), np.arange(len(free))[::-1]).sizes.max() <= width
    held = np.setdiff1d(np.arange(n), free)
    states = every_state(n)
    states = states[((states[:, held] < 0) == bits[held]).all(axis=1)]
    lowest = minimised(ising.exponent, bits, free, width)
    assert (lowest[held] == bits[held]).all()
    assert energy_of_bits(ising, lowest) == pytest.approx(energies(ising, states).min())


@seeded
@given(seeds, st.integers(1, 9), st.integers(2, 4))
def test_a_join_is_no_higher_than_any_mixture_of_whole_regions(seed, n, count):
    rng = np.random.default_rng(seed)
    ising = random_model(rng, n, density=0.3)
    parents = rng.integers(0, 2, (count, n), np.uint8)
    patterns = (parents ^ parents[0]).T
    alike = nx.empty_graph(n)
    alike.add_edges_from((u, v) for u, v in ising.graph.edges().tolist() if (patterns[u] == patterns[v]).all())
    regions = np.zeros(n, int)
    for number, region in enumerate(nx.connected_components(alike)):
        regions[list(region)] = number
    mixtures = every_state(regions.max() + 1)[:, regions] * (1 - 2 * parents[0].astype(int))
    child = joined(ising.exponent, [state_of(ising.exponent, bits) for bits in parents], rng)
    assert child.energy == pytest.approx(energy_of_bits(ising, child.bits))
    assert child.energy == pytest.approx(energies(ising, mixtures).min())


@seeded
@given(seeds, st.integers(3, 14), st.integers(1, 3))
def test_running_sums_give_the_lowest_state_of_small_penalty_models(seed, n, count):
    rng = np.random.default_rng(seed)
    matrix = rng.standard_normal((n, n)) * (rng.random((n, n)) < 0.1 * rng.random())
    constraints = []
    for _ in range(count):
        spins = rng.permutation(n)[: rng.integers(2, n + 1)]
        constraints.append(Constraint(spins, rng.choice([-3.0, -1, 2, 5], len(spins)), rng.random()))
        matrix[np.ix_(spins, spins)] -= constraints[-1].strength * np.outer(*[constraints[-1].weights] * 2)
    edges = np.argwhere(np.triu(matrix, 1))
    ising = IsingModel(5 * rng.standard_normal(n), edges, matrix[tuple(edges.T)])
    sums = RunningSums.of(ising, constraints)
    start = state_of(ising.exponent, rng.integers(0, 2, n, np.uint8))
    found = sums.lowest() or sums.improved(start, rng, Budget())
    assert found.energy == pytest.approx(energy_of_bits(ising, found.bits))
    assert found.energy == pytest.approx(energies(ising, every_state(n)).min())


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_lowest_state_of_small_models(seed):
    rng = np.random.default_rng(seed)
    ising = random_model(rng, 14)
    found = lowest_state(ising, [], None, rng, Budget(steps=1_000_000))
    assert found.energy == pytest.approx(energies(ising, every_state(14)).min())
    assert found.energy == pytest.approx(energies(ising, 1 - 2.0 * found.bits[None])[0])


def test_an_order_that_ignores_the_couplings_proves_nothing():
    uncoupled = eliminate(Graph.from_edges(8, []), np.arange(8))
    assert not lowest_state(dense_glass(8, 0), [], uncoupled, np.random.default_rng(0), Budget()).proved


def test_a_planted_state_is_found_but_not_called_proved():
    rng = np.random.default_rng(0)
    ising, least = planted_glass(9, rng)
    found = lowest_state(ising, [], None, rng, Budget())
    assert (found.energy, found.proved) == (least, False)


def test_the_scale_of_the_couplings_does_not_matter():
    glass = dense_glass(100, 1)
    usual, tiny = (
        lowest_state(glass.scaled(scale), [], None, np.random.default_rng(0), Budget(steps=500_000)).energy / scale
        for scale in (1, 2.0**-200)
    )
    assert tiny == pytest.approx(usual)


def test_a_state_that_satisfies_every_term_is_proved_at_any_width():
    glass = dense_glass(60, 0)
    magnet = IsingModel(np.full(60, -0.1), glass.edges, np.abs(glass.couplings))
    found = seek_low_states(magnet, None, np.random.default_rng(0), Budget.of(1000))[0]
    assert found.proved
    assert (found.bits == 1).all()


def test_a_narrow_model_is_proved_with_no_order_given():
    ring = nx.cycle_graph(5001)
    nx.set_edge_attributes(ring, -1.0, "coupling")
    found = seek_low_states(ising_of(ring), None, np.random.default_rng(0), Budget.of(1000))[0]
    assert (found.energy, found.proved) == (-4999, True)


def test_with_no_deadline_a_seed_fixes_the_state_for_any_jobs():
    ising, _ = planted_glass(6, np.random.default_rng(1))
    one, two = (lowest_state(ising, [], None, np.random.default_rng(3), Budget(jobs=jobs)) for jobs in (1, 2))
    assert (one.bits == two.bits).all()


def test_when_stopped_it_still_gives_a_state_no_higher_than_those_met():
    ising = dense_glass(80, 2)
    rng = np.random.default_rng(0)
    low = lowest_state(ising, [], None, rng, Budget(steps=1_000_000))
    columns = rng.integers(0, 2, (80, 200), np.uint8)
    columns[:, 131] = low.bits > 0
    stop = Event()
    stop.set()
    found = lowest_state(ising, [to_words(columns)], None, rng, Budget(stop=stop))
    assert found.energy <= low.energy + 1e-9
    unaided = seek_low_states(ising, None, rng, Budget(stop=stop))[0]
    assert math.isclose(unaided.energy, energies(ising, 1 - 2.0 * unaided.bits[None])[0])
    assert not unaided.proved


@seeded
@given(seeds)
def test_equations_give_a_state_just_where_one_satisfies_every_term(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 9))
    members = np.array([rng.permutation(n)[:4] for _ in range(rng.integers(1, 2 * n))], np.int32)
    members[np.arange(4) >= rng.integers(1, 5, (len(members), 1))] = -1
    terms = Polynomial(members, rng.choice([-2.0, -1, 0, 0.5], len(members)))
    ising = IsingModel(np.zeros(n), np.zeros((0, 2), int), np.zeros(0), terms)
    bits = satisfying_state(terms, n, Budget())
    assert (bits is not None) == (energies(ising, every_state(n)).min() == -ising.strength)
    assert bits is None or energy_of_bits(ising, bits) == -ising.strength


@pytest.mark.parametrize("count", [270, 600])
def test_a_planted_state_of_three_spin_terms_is_found_and_proved(count):
    rng = np.random.default_rng(0)
    members = np.unique([np.sort(rng.permutation(300)[:3]) for _ in range(count)], axis=0).astype(np.int32)
    terms = Polynomial(members, rng.choice([-1.0, 1], 300)[members].prod(axis=1))
    ising = IsingModel(np.zeros(300), np.zeros((0, 2), int), np.zeros(0), terms)
    found = lowest_state(ising, [], None, rng, Budget(steps=1_000_000))
    assert found.proved
    assert found.energy == energies(ising, 1 - 2.0 * found.bits[None])[0] == -len(members)


def test_sweeps_in_whole_numbers_reach_the_boltzmann_distribution():
    rng = np.random.default_rng(0)
    edges = np.array(nx.petersen_graph().edges)
    ising = IsingModel(rng.integers(-2, 3, 10) / 4, edges, rng.choice([-0.75, -0.25, 0.5], len(edges)))
    metropolis, words, seen = WholeMetropolis(ising, whole_unit(ising)), np.zeros((10, 1), np.uint64), []
    for _ in range(500):
        metropolis.sweep(words, 0.8, 10, rng)
        seen.append(1 - 2.0 * to_columns(words))
    spins, probabilities, _ = enumerate_ising(ising.scaled(0.8))
    columns = np.hstack(seen)
    assert columns @ columns.T / columns.shape[1] == pytest.approx(spins.T * probabilities @ spins, abs=0.03)
    assert columns.mean(axis=1) == pytest.approx(probabilities @ spins, abs=0.03)
    for couplings in [1, 1.5], [1, 40_000]:
        assert whole_unit(IsingModel(np.zeros(3), np.array([[0, 1], [1, 2]]), np.array(couplings, float))) is None
