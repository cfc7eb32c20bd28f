"""GRISE: fits each conditional of an order by interaction screening (Vuffray, Misra and Lokhov)."""

import math

import numpy as np

from orderopt.core.conditionals.polynomial import MAX_TABLE_PARENTS, PolynomialConditional, full_polynomials
from orderopt.core.data import Data
from orderopt.core.ordering.criterion import histogram_of, term_count, terms_of_size
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.fitting.learning.newton import minimise
from orderopt.fitting.learning.screening import screening_loss
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError, warn_of_convergence

MAX_TERMS = 4096
MAX_TOTAL_TERMS = 5_000_000
MAX_FIT_BYTES = 2**30
"""Stated limits. Derived: the matrices of 4,096 terms take 400 MB, and 5 million coefficients 40 MB."""
L1_SCALE = 0.5
"""The default weight is this over √reads. `python -m evaluation.l1_weight` measures it."""


def default_l1(reads: int) -> float:
    return L1_SCALE / math.sqrt(reads)


def fit_bytes(d: int, model_order: int, rows: int) -> int:
    """The working memory for the widest conditional: two square matrices, and a table or packed rows."""
    terms = terms_of_size(d, model_order)
    return 24 * terms**2 + (40 << d if d <= MAX_TABLE_PARENTS else rows * (terms // 4 + 32))


def check_fittable(tree: EliminationTree, model_order: int, rows: int) -> None:
    d = int(tree.sizes.max())
    terms, total = terms_of_size(d, model_order), term_count(histogram_of(tree.sizes), model_order)
    if terms > MAX_TERMS:
        need = f"{terms:,} terms in one conditional, and the limit is {MAX_TERMS:,}"
    elif total > MAX_TOTAL_TERMS:
        need = f"{total:,} terms, and the limit is {MAX_TOTAL_TERMS:,}"
    elif (memory := fit_bytes(d, model_order, rows)) > MAX_FIT_BYTES:
        need = f"{memory >> 20:,} MB, and the limit is {MAX_FIT_BYTES >> 20:,} MB"
    else:
        return
    raise TooWideError(
        f"too wide to fit: d = {d} at model order {model_order} needs {need}; "
        "lower --model-order, or use a sparser graph (a higher --threshold)"
    )


def fit_polynomials(
    samples: Data, tree: EliminationTree, model_order: int, l1: float | None, budget: Budget, *, warns: bool = True
) -> tuple[list[PolynomialConditional], int]:
    """In sampling order, and how many ran out of time. Those that were not even begun ignore their parents.

    It `warns` of each that had its time, and did not reach the optimum.
    """
    check_fittable(tree, model_order, len(samples.counts))
    weight = default_l1(samples.reads) if l1 is None else l1
    unconverged: list[int] = []
    unfinished: list[int] = []

    def fit(node: int) -> np.ndarray:
        parents = tree.parents[node]
        if budget.expired():
            unfinished.append(node)
            return _ignoring_parents(samples, node, terms_of_size(len(parents), model_order))
        loss = screening_loss(samples, node, parents, model_order, MAX_TABLE_PARENTS)
        found = minimise(loss, np.full(loss.terms, float(weight)), budget)
        if not found.converged:
            (unfinished if budget.expired() else unconverged).append(node)
        return found.coefficients

    coefficients = tuple(budget.map(fit, range(samples.n), "fitting conditionals"))
    for node in sorted(unconverged) if warns else ():
        message = f"GRISE did not converge for {samples.labels[node]!r}; try a larger L1 weight"
        warn_of_convergence(message)
    return full_polynomials(tree.order, tree.parents, coefficients, model_order), len(unfinished)


def _ignoring_parents(samples: Data, node: int, terms: int) -> np.ndarray:
    """Only the constant term, with half a read added to each value so that it is finite."""
    up, down = samples.table(np.array([node])) * samples.reads + 0.5
    coefficients = np.zeros(terms)
    coefficients[0] = math.log(up / down) / 2
    return coefficients
