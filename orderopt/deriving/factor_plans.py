"""The plan of a product of tables: an order that is worth its search, and a refusal of what is too large."""

import math

import numpy as np
from scipy.special import logsumexp

from orderopt.core.factors import FactorModel
from orderopt.core.graph import Graph
from orderopt.core.ordering.elimination import EliminationTree, eliminate
from orderopt.core.ordering.tables import log_bag_sizes, log_table_size
from orderopt.exact.plan import Plan
from orderopt.exact.sweeps import seconds_needed
from orderopt.solvers.phases import small_table_order
from orderopt.solvers.seeds.greedy import FILL, greedy_order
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


def factor_plan(
    model: FactorModel, order: np.ndarray | None, options: DeriveOptions, budget: Budget, least_share: float
) -> Plan:
    """`TooWideError` unless the memory allows it, and the time allows that share of it."""
    if not model.n:
        return Plan.of_factors(model, np.zeros(0, np.int64), budget.checkpoint)
    cardinalities = np.array(model.cardinalities)
    is_given = order is not None
    if order is None:
        order = order_worth_finding(model.graph, cardinalities, options.seed, budget.part(_SEARCH_SHARE))
    size = _Size(eliminate(model.graph, order), cardinalities, is_given=is_given)
    # The plan lists every parent set and makes each clause's table, so a model that is far too large stops here.
    log_clause_entries = [len(ban.scope) * math.log(2) for ban in model.bans]
    size.check_memory(math.log(8) + logsumexp([size.log_message_entries, *log_clause_entries]), options.table_memory)
    plan = Plan.of_factors(model, order, budget.checkpoint)
    size.check_memory(math.log(plan.bytes_needed(_PASSING_TABLES)), options.table_memory)
    seconds = seconds_needed(plan.entries, len(plan.steps))
    if least_share * seconds > max(budget.seconds_left(), 0.2) if budget.timed else seconds > _MOST_UNTIMED_SECONDS:
        raise size.refusal(f"which takes about {seconds:,.1f} s; give a --time-limit that allows it")
    return plan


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


class _Size:
    """Of an order's tables, in logarithms, since it may be far beyond any float."""

    def __init__(self, tree: EliminationTree, cardinalities: np.ndarray, *, is_given: bool) -> None:
        self._log_table_size = log_table_size(tree, cardinalities)
        self.log_message_entries = logsumexp(log_bag_sizes(tree, cardinalities) - np.log(cardinalities))
        self._whose = "the given order" if is_given else "the best order found"

    def check_memory(self, log_bytes: float, megabytes: int) -> None:
        log_megabytes = log_bytes - math.log(2**20)
        if log_megabytes > math.log(megabytes):
            raise self.refusal(
                f"which needs at least {_amount(log_megabytes)} MB of memory; --table-memory is {megabytes:,} MB"
            )

    def refusal(self, reason: str) -> TooWideError:
        size = f"{_amount(self._log_table_size)} entries (2^{self._log_table_size / math.log(2):.1f})"
        return TooWideError(f"too large for exact tables: {self._whose} has a table size of {size}, {reason}")


def _amount(logarithm: float) -> str:
    exponent, fraction = divmod(logarithm / math.log(10), 1)
    return f"{math.exp(logarithm):,.0f}" if exponent < 7 else f"{10**fraction:.1f}e{exponent:.0f}"
