"""The plan of a product of tables: an order that is worth its search, and a cutset where the memory needs one."""

import math
from functools import partial

import numpy as np

from orderopt.core.factors import FactorModel
from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate, ranks_of
from orderopt.core.ordering.tables import log_bag_sizes, log_table_size
from orderopt.exact.plan import Plan
from orderopt.exact.slices import Slices
from orderopt.exact.sweeps import seconds_needed
from orderopt.solvers.paths.orders import tree_of_order
from orderopt.solvers.paths.pieces import sliced_tree
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.solvers.side_orders import small_table_order
from orderopt.solvers.trees.networks.network import TensorNetwork
from orderopt.solvers.trees.networks.slicing import Squeeze
from orderopt.support.budget import Budget
from orderopt.support.deferred import special
from orderopt.support.settings.deriving import DeriveOptions

EXACT_SHARE = 0.85
"""Of the time, for a long first sweep. Not tuned: if that is not done by then, the rest still allows an estimate."""
_SEARCH_SHARE = 0.25
"""The most for the order. Not tuned: the search ends sooner where the tables are small."""
_MOST_UNTIMED_SECONDS = 60
"""A stated limit on the predicted time, where the caller has set none."""
_PASSING_TABLES = 2
"""Beside each message: the mean and the variance of the surprise."""
_STEPS_OF_ROUNDS = (2_000_000, 8_000_000, 32_000_000)
"""Chosen on the UAI models of docs/results.md, where the first round gains nearly all that there is to gain."""
_ENTRIES_PER_STEP = 8
"""A round is run only for a table size of this many times its steps. Derived: a step takes about as long as two
entries, and a longer search seldom saves more than a quarter of them."""
_HOPELESS_SIZE = 2**40
"""After one round, this is too far beyond any memory for more search to help. Not tuned."""
_TRIFLING_ENTRIES = 2**22
"""Derived: a tenth of a second."""
_ENTRIES_PER_MEGABYTE = 2**15
"""Derived: a message and its passing tables take at most 32 bytes for an entry of its bag."""
_MEGABYTE = 2**20
_MOST_LOG = 690
"""A size counts as at most 10³⁰⁰, which a float holds."""
_THREAD_POWER = 0.6
"""Measured: two threads are about 1.5 times as fast as one."""
_STEPS_PER_TABLE = 0.5
"""Measured: what narrowing a table to a slice takes, beside a step of its plan."""
_BYTES_PER_LARGEST = 32
_SQUEEZING = 1.5
"""The limit on a slice's largest table starts at so many bytes an entry, and falls by this factor. Not tuned."""
_SLICING_SHARE = 0.1
"""Of the time, for the search of a cutset. Not tuned."""
_SLICES_MEMORY = 0.75
"""Of `--table-memory`. Not tuned: the rest is for their plans and their draws."""
_REFILLING = 1.5
"""Measured: the time of a thinned plan, beside that of a whole one."""
_MOST_ENTRIES_PER_BYTE = 2
"""Of a slice, for a first guess at their number. Derived: the heaviest state keeps a byte for two entries of spins."""
_MOST_SLICES = 2**22
"""A stated limit: their weights take 32 MB."""


class BeyondTablesError(Exception):
    """Never reaches a caller. `order` is the best that was found, which at β = 1 may not heed the barren variables."""

    def __init__(self, order: np.ndarray) -> None:
        self.order = order


def factor_plan(
    model: FactorModel,
    order: np.ndarray,
    options: DeriveOptions,
    budget: Budget,
    least_share: float = 1.0,
    *,
    is_given: bool = False,
) -> Plan | Slices:
    """`BeyondTablesError` unless the time allows that share of a whole plan, or all of its slices.

    A cutset is sampled first, so an order that the user has given is never sliced.
    """
    allowed = max(budget.seconds_left(), 0.2) if budget.timed else _MOST_UNTIMED_SECONDS
    memory = options.table_memory * _MEGABYTE
    plan = Plan.of_factors(model, order, budget.checkpoint) if _message_bytes(model, order) <= memory else None
    if plan and plan.bytes_needed(_PASSING_TABLES) <= memory:
        is_capped = options.max_terms and max(step.bag.patterns for step in plan.steps) > options.max_terms
        seconds = seconds_needed(plan.entries, len(plan.steps)) * (least_share if budget.timed else 1)
        if not is_capped and seconds <= allowed:
            return plan
    elif not (is_given or options.max_terms) and (slices := _sliced(model, order, options, budget)):
        return slices
    raise BeyondTablesError(order)


def table_entries(model: FactorModel, order: np.ndarray) -> float:
    if not model.n:
        return 1.0
    return math.exp(min(_MOST_LOG, log_table_size(eliminate(model.graph, order), np.array(model.cardinalities))))


def is_trifling(model: FactorModel, order: np.ndarray, megabytes: int) -> bool:
    return table_entries(model, order) <= min(_TRIFLING_ENTRIES, _ENTRIES_PER_MEGABYTE * megabytes)


def _message_bytes(model: FactorModel, order: np.ndarray) -> float:
    """A plan lists every parent set, so a vast model must be refused from this alone."""
    if not model.n:
        return 0.0
    cardinalities = np.array(model.cardinalities)
    log_messages = log_bag_sizes(eliminate(model.graph, order), cardinalities) - np.log(cardinalities)
    return 8 * math.exp(min(_MOST_LOG, special.logsumexp(log_messages)))


def _sliced(model: FactorModel, order: np.ndarray, options: DeriveOptions, budget: Budget) -> Slices | None:
    """The quickest slices that were found, if the time allows them.

    The limit on the largest table falls for as long as the slices may still be in time, and more cores would gain.
    """
    # With no time limit, `jobs` must not decide the route.
    cores, memory = budget.jobs if budget.timed else 1, _SLICES_MEMORY * options.table_memory * _MEGABYTE

    def seconds_of(count: float, entries: float, at_once: int) -> float:
        one = seconds_needed(_REFILLING * entries, _REFILLING * model.n + _STEPS_PER_TABLE * len(model.tables))
        return count * one / max(1, min(cores, at_once)) ** _THREAD_POWER

    entries = table_entries(model, order)
    count = max(2, entries / memory / _MOST_ENTRIES_PER_BYTE)
    least = EXACT_SHARE * budget.seconds_left() if budget.timed else _MOST_UNTIMED_SECONDS
    if (hope := seconds_of(count, entries / count, cores)) >= least:
        return None
    search, rng = budget.part(_SLICING_SHARE), np.random.default_rng(options.seed)
    network = TensorNetwork.of([table.scope for table in model.tables], [], model.cardinalities.__getitem__)
    labels = np.array(network.labels, np.int64)
    tree = tree_of_order(network, np.argsort(-ranks_of(order)[labels]), Budget())
    assert tree
    limit = min(tree.largest, memory / _BYTES_PER_LARGEST)
    steps = min(_STEPS_OF_ROUNDS[-1], entries // _ENTRIES_PER_STEP)
    best = None
    while limit > 1 and hope < least and not search.expired():
        limit = max(1, int(limit / _SQUEEZING))
        tree = sliced_tree(network, tree, Squeeze(), steps, rng, search.part(0.2), limit)
        cutset, count = labels[list(tree.sliced)], min(network.size_of(tree.sliced), _MOST_SLICES)
        part = model.at(dict.fromkeys(cutset.tolist(), 0))
        found = small_table_order(part.graph, np.array(part.cardinalities), options.seed, search.part(0.3, steps))
        rest = min(order, found, key=partial(table_entries, part))
        hope = seconds_of(count, entries := table_entries(part, rest), cores)
        if hope < least and 1 < count < _MOST_SLICES:
            plan = Plan.of_factors(part, rest, budget.checkpoint).thinned()
            at_once = min(count, int(memory // plan.bytes_needed(_PASSING_TABLES)))
            if at_once and (seconds := seconds_of(count, entries, at_once)) < least:
                least = seconds
                best = Slices(model, np.append(cutset, rest[~np.isin(rest, cutset)]), len(cutset), at_once)
    return best


def found_order(model: FactorModel, seed: int, budget: Budget) -> np.ndarray:
    if not model.n:
        return np.zeros(0, np.int64)
    return order_worth_finding(model.graph, np.array(model.cardinalities), seed, budget.part(_SEARCH_SHARE))


def order_worth_finding(graph: Graph, cardinalities: np.ndarray, seed: int, budget: Budget) -> np.ndarray:
    """A sampling order with a small table size."""

    def log_size(order: np.ndarray) -> float:
        return log_table_size(eliminate(graph, order), cardinalities)

    rng = np.random.default_rng(seed)
    best = greedy_order(graph, FILL, 0, rng, budget.part(0.5), cardinalities)
    for steps in _STEPS_OF_ROUNDS:
        if log_size(best) < math.log(_ENTRIES_PER_STEP * steps) or budget.exhausted():
            break
        found = small_table_order(graph, cardinalities, int(rng.integers(2**32)), budget.part(steps=steps))
        best = min(best, found, key=log_size)
        if log_size(best) > math.log(_HOPELESS_SIZE):
            break
    return best
