"""The plan of a product of tables: an order that is worth its search, a cutset, or a refusal of what is too large."""

import math
from functools import partial

import numpy as np
from scipy.special import logsumexp

from orderopt.core.factors import FactorModel
from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import eliminate, ranks_of
from orderopt.core.ordering.tables import log_bag_sizes, log_table_size
from orderopt.exact.plan import Plan
from orderopt.exact.slices import Slices
from orderopt.exact.sweeps import seconds_needed
from orderopt.solvers.paths.orders import summing_order, tree_of_order
from orderopt.solvers.paths.pieces import sliced_tree
from orderopt.solvers.phases import small_table_order
from orderopt.solvers.seeds.greedy import FILL, greedy_order
from orderopt.solvers.trees.networks.network import TensorNetwork
from orderopt.solvers.trees.networks.slicing import Squeeze
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError
from orderopt.support.settings.deriving import DeriveOptions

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
_MOST_AT_ONCE, _AMPLE_BYTES = 16, 2**28
"""Slices are cut so that up to so many fit together, for the cores, but not far below this size. Not tuned."""
_THREAD_POWER = 0.6
"""Measured: two threads are about 1.5 times as fast as one."""
_STEPS_PER_TABLE = 0.5
"""Measured: what narrowing a table to a slice takes, beside a step of its plan."""
_LEAST_BYTES_PER_ENTRY = 2
_BYTES_PER_LARGEST = 32
_SQUEEZING = 1.5
"""The first limit on a slice's largest tensor allows so many bytes an entry, and it falls by this until they fit."""
_SLICING_SHARE, _MOST_SLICING_STEPS = 0.1, 8_000_000
"""Of the time for all the limits, and for each of them. Not tuned."""
_MOST_SLICES = 2**22
"""A stated limit: their weights take 32 MB."""


class BeyondTablesError(TooWideError):
    """`order` is the best sampling order that was found. At β = 1 it may take no heed of barren variables."""

    def __init__(self, message: str, order: np.ndarray) -> None:
        super().__init__(message)
        self.order = order

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return TooWideError, (str(self),)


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
    memory, entries = options.table_memory * _MEGABYTE, table_entries(model, order)
    needed, plan = _bytes_needed(model, order, memory, budget)
    reason = f"needs at least {_amount(needed / _MEGABYTE)} MB of memory; --table-memory is {options.table_memory:,} MB"
    if options.max_terms and (not plan or max(step.bag.patterns for step in plan.steps) > options.max_terms):
        reason = "passes --max-terms"
    elif plan:
        seconds = seconds_needed(plan.entries, len(plan.steps))
        if seconds * (least_share if budget.timed else 1) <= allowed:
            return plan
        reason = f"takes about {seconds:,.1f} s; give a --time-limit that allows it"
    elif not is_given:
        # With no time limit, `jobs` must not decide the route.
        cores = budget.jobs if budget.timed else 1
        seconds, slices = _sliced(model, order, options, budget, allowed * cores)
        seconds /= min(cores, slices.most_at_once) ** _THREAD_POWER if slices else cores
        if slices and seconds <= min(allowed, max(budget.seconds_left(), 0.2)):
            return slices
        reason += f", or else a --time-limit of {'about' if slices else 'over'} {_amount(math.ceil(seconds))} s"
    size = f"{_amount(entries)} entries (2^{math.log2(entries):.1f})"
    whose = "the given order" if is_given else "the best order found"
    raise BeyondTablesError(f"too large for exact tables: {whose} has a table size of {size}, which {reason}", order)


def table_entries(model: FactorModel, order: np.ndarray) -> float:
    if not model.n:
        return 1.0
    return math.exp(min(_MOST_LOG, log_table_size(eliminate(model.graph, order), np.array(model.cardinalities))))


def is_trifling(model: FactorModel, order: np.ndarray, megabytes: int) -> bool:
    return table_entries(model, order) <= min(_TRIFLING_ENTRIES, _ENTRIES_PER_MEGABYTE * megabytes)


def _bytes_needed(model: FactorModel, order: np.ndarray, memory: float, budget: Budget) -> tuple[float, Plan | None]:
    """At the least, and the plan if it fits. That lists every parent set, so a vast model has none."""
    if model.n:
        cardinalities = np.array(model.cardinalities)
        log_messages = log_bag_sizes(eliminate(model.graph, order), cardinalities) - np.log(cardinalities)
        if (needed := 8 * math.exp(min(_MOST_LOG, logsumexp(log_messages)))) > memory:
            return needed, None
    plan = Plan.of_factors(model, order, budget.checkpoint)
    needed = plan.bytes_needed(_PASSING_TABLES)
    return needed, plan if needed <= memory else None


def _sliced(
    model: FactorModel, order: np.ndarray, options: DeriveOptions, budget: Budget, allowed: float
) -> tuple[float, Slices | None]:
    """The seconds that the slices take on one core. The search gives up once those are sure to be more than allowed."""
    memory, entries = options.table_memory * _MEGABYTE, table_entries(model, order)
    room = max(memory / _MOST_AT_ONCE, min(memory / 2, _AMPLE_BYTES))
    overhead = seconds_needed(0, model.n + _STEPS_PER_TABLE * len(model.tables))
    seconds = seconds_needed(entries, 0) + overhead * max(1, _LEAST_BYTES_PER_ENTRY * entries / room)
    if seconds > allowed:
        return seconds, None
    search, rng = budget.part(_SLICING_SHARE), np.random.default_rng(options.seed)
    network = TensorNetwork.of([table.scope for table in model.tables], [], model.cardinalities.__getitem__)
    labels = np.array(network.labels, np.int64)
    tree = tree_of_order(network, np.argsort(-ranks_of(order)[labels]), Budget())
    assert tree
    limit, steps = tree.largest, min(_MOST_SLICING_STEPS, entries / _ENTRIES_PER_STEP)
    while limit > 1 and seconds <= allowed:
        limit = max(1, min(int(room / _BYTES_PER_LARGEST), int(limit / _SQUEEZING)))
        tree = sliced_tree(network, tree, Squeeze(), steps, rng, search, limit)
        cutset, count = labels[list(tree.sliced)], network.size_of(tree.sliced)
        part = model.at(dict.fromkeys(cutset.tolist(), 0))
        # The tree leaves out the variables that are in one table at most.
        of_tree = np.concatenate([labels[summing_order(network, tree)[::-1]], order[~np.isin(order, labels)]])
        best = min(order, of_tree, key=partial(table_entries, part))
        needed, plan = _bytes_needed(part, best, room, budget)
        seconds = min(count, _MOST_SLICES) * (
            overhead + seconds_needed(plan.entries if plan else table_entries(part, best), 0)
        )
        if plan and 1 < count <= _MOST_SLICES:
            return seconds, Slices(
                model, np.append(cutset, best[~np.isin(best, cutset)]), len(cutset), int(memory // needed)
            )
    return seconds, None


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


def _amount(number: float) -> str:
    return f"{number:,.0f}" if number < 1e7 else f"{number:.1e}".replace("e+0", "e").replace("e+", "e")
