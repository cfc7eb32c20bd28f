"""Slow, plain answers that share no code with the package."""

import math
from functools import cache
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
from hypothesis import strategies as st


def literal_parents(graph, order):
    """Definition 2.1: an earlier node is a parent if a path reaches it through no other earlier node."""
    parents = {}
    for position, node in enumerate(order):
        later = order[position:]
        parents[node] = {
            early for early in order[:position] if nx.has_path(graph.subgraph([*later, early]), node, early)
        }
    return parents


def best_histogram(graph, first=(), cost=None):
    """The best over all orders, by trying each next node after each set of drawn nodes.

    It returns the counts from the largest size down to 0, or with `cost`, the least sum of cost(size).
    """
    nodes, base = list(graph), len(graph) + 1
    masks = [sum(1 << nodes.index(other) for other in graph[node]) for node in nodes]
    price = cost or (lambda size: base**size)

    def size(node, drawn):
        reached, frontier = 1 << node, [node]
        for inner in frontier:
            new = masks[inner] & ~reached
            reached |= new
            frontier += [other for other in range(len(nodes)) if (new & ~drawn) >> other & 1]
        return (reached & drawn).bit_count()

    @cache
    def best(drawn):
        left = [node for node in range(len(nodes)) if not drawn >> node & 1]
        choices = [nodes.index(first[drawn.bit_count()])] if drawn.bit_count() < len(first) else left
        return min((price(size(node, drawn)) + best(drawn | 1 << node) for node in choices), default=0)

    total, counts = best(0), []
    if cost:
        return total
    while total:
        total, count = divmod(total, base)
        counts.insert(0, count)
    return counts


def best_width(graph, first=()):
    counts = best_histogram(graph, first)
    return len(counts) - 1, counts[0]


def subset_width(graph):
    """The least (d, K) by dynamic programming over every set of eliminated nodes, vectorised for up to 18 nodes."""
    nodes, n = list(graph), len(graph)
    sets, around = np.arange(1 << n, dtype=np.int32), np.zeros(1, np.int32)
    for node in nodes:
        around = np.append(around, around | np.int32(sum(1 << nodes.index(other) for other in graph[node])))
    members = sum(sets >> bit & 1 for bit in range(n))
    sizes = []
    for bit in range(n):
        reached = np.full_like(sets, 1 << bit)
        while ((grown := reached | around[reached] & sets) != reached).any():
            reached = grown
        sizes.append(members[around[reached] & ~sets & ~(1 << bit)])
    best = np.where(sets, 10**6, 0)  # 32 d + K
    for count in range(n):
        layer = sets[members == count]
        for bit in range(n):
            before = layer[layer >> bit & 1 == 0]
            size, old = sizes[bit][before], best[before]
            new = np.where(size > old // 32, 32 * size + 1, old + (size == old // 32))
            best[before | 1 << bit] = np.minimum(best[before | 1 << bit], new)
    return divmod(int(best[-1]), 32)


def enumerate_ising(model):
    """Every configuration, its probability, and log Z."""
    spins = np.array(list(product([1, -1], repeat=model.n)))
    energies = spins @ model.fields + (spins[:, model.edges[:, 0]] * spins[:, model.edges[:, 1]]) @ model.couplings
    log_z = np.logaddexp.reduce(energies)
    return spins, np.exp(energies - log_z), log_z


@st.composite
def graphs(draw, most=9):
    n = draw(st.integers(1, most))
    density, rng = draw(st.floats(0, 1)), np.random.default_rng(draw(st.integers(0, 2**31)))
    graph = nx.empty_graph(n)
    graph.add_edges_from(pair for pair in combinations(range(n), 2) if rng.random() < density)
    return graph


@st.composite
def ordered_graphs(draw, most=9):
    graph = draw(graphs(most))
    return graph, draw(st.permutations(list(graph)))


def tables_by_cliques(graph, order, cardinalities):
    """The entries of each maximal clique of the graph that eliminating `order` from its end fills in."""
    filled, left = nx.Graph(graph.edges), set(order)
    filled.add_nodes_from(order)
    for node in reversed(order):
        left.remove(node)
        filled.add_edges_from(combinations(left.intersection(filled[node]), 2))
    return [math.prod(cardinalities[node] for node in clique) for clique in nx.find_cliques(filled)]


def every_order(graph, first=()):
    """Each order that begins with `first`."""
    return ([*first, *rest] for rest in permutations(set(graph) - set(first)))


def least_table_size(graph, cardinalities):
    """Over every set of eliminated nodes. A bag has a table unless it lies within the neighbours of such a set."""

    def around(nodes):
        return nx.node_boundary(graph, nodes)

    @cache
    def best(eliminated):
        sizes = []
        for node in eliminated:
            below = nx.node_connected_component(graph.subgraph(eliminated), node)
            bag = around(below) | {node}
            is_inside = any(around(part) == bag for part in nx.connected_components(graph.subgraph(below - {node})))
            sizes.append(best(eliminated - {node}) + (not is_inside) * math.prod(cardinalities[each] for each in bag))
        return min(sizes, default=0)

    return best(frozenset(graph))
