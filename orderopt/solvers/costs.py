"""What each piece of work is charged, in steps. A step is one annealing proposal on a small graph.

The charges come from counts and never from the clock, so that `--steps` is repeatable. They are rough fits to
measured times, and decide only how a budget is shared. Changing one changes what a seed and `--steps` give.
"""

from orderopt.core.graph import Graph

GREEDY_WORDS_PER_STEP = 40
BLOCK_WORDS_PER_STEP = 30
GROWTH_VISITS_PER_STEP = 20
QUOTIENT_VISITS_PER_STEP = 2
"""Kernels that count their own work report it in these units. Rough fits, like every number here."""
BLOCK_SEARCH = 20_000
"""Setting up the tables of one exact search."""


def _cache_misses(graph: Graph) -> float:
    """How much slower a pass is on a graph that outgrows the processor's caches."""
    return 1 + graph.n / 100_000


def proposal(n: int) -> float:
    """Longer bit sets take longer."""
    return 1 + n / 1000


def table_proposal(n: int) -> float:
    return 1.5 * proposal(n)


def scoring(graph: Graph) -> int:
    """One elimination tree with its sizes, or any other pass over the graph."""
    return 1_000 + int((2 * graph.n + graph.edge_count / 3) * _cache_misses(graph))


def window(graph: Graph, inside: Graph) -> int:
    return 30_000 + 6 * scoring(graph) + 2 * inside.edge_count


def minimal_triangulation(graph: Graph) -> int:
    """With the splitting of the graph at each of its bags, which pooling them takes."""
    return 2_000 + graph.n**2 * (8 + graph.n // 64) // 150 + graph.edge_count // 2


def recombination(n: int, rules: int) -> int:
    return 50 * n + rules


def reduction(graph: Graph) -> int:
    return 150 * graph.n + 12 * graph.edge_count


def least_cut(graph: Graph) -> int:
    return 30_000 + dissection(graph) // 5


def dissection(graph: Graph) -> int:
    """METIS renumbers the nodes as it goes, so it seldom misses the caches."""
    return int(35 * scoring(graph) / _cache_misses(graph))


def sweep(graph: Graph) -> int:
    """Placing the nodes on a line, and scoring the orders along it."""
    return 5_000 + 10 * scoring(graph)


def slow_modes(graph: Graph) -> int:
    return 20_000 + 35 * scoring(graph)


def growth(graph: Graph, frontier: int) -> int:
    """The most that growing an order may take."""
    return 1_000 + graph.n * frontier // 10 + 40 * graph.edge_count


def contraction(n: int) -> int:
    return 5_000 + n * n // 30


def weighted_bound(graph: Graph) -> int:
    return 20_000 + 4 * scoring(graph) + contraction(min(graph.n, 4096))


def weighted_minor(graph: Graph) -> int:
    """Setting up a contraction in Python, and the search on its result."""
    return 30_000 + 60 * graph.n + 5 * graph.edge_count


def weighted_merge(degree: int, touched: int) -> int:
    return 100 + degree * (50 + degree // 2) + 30 * touched


def table_block(nodes: int, candidates: int) -> int:
    """Trying each candidate as the first node of a block, in Python."""
    return 100 + candidates * (100 + 6 * nodes)


def atom(nodes: int) -> int:
    return 5_000 + 100 * nodes


def minor(graph: Graph) -> int:
    """Building one minor of `graph`, and choosing the edges to change."""
    return 12_000 + 5 * graph.edge_count


def encoding(free: int, nodes: int) -> int:
    """Building the CP-SAT model."""
    return 25_000 + 50 * free**2 * nodes


def regrouping(graph: Graph, cliques: int) -> int:
    """From an order to a tree of cliques, and back."""
    return 20_000 + 60 * cliques + 15 * graph.n + graph.edge_count
