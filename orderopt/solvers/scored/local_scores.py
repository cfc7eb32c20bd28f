"""Costs of single conditionals (node, parents), whose sum an order should minimise."""

import math
from collections import OrderedDict
from typing import Protocol

import numpy as np
from scipy.special import xlogy

from orderopt.learning.newton import minimise
from orderopt.learning.screening import TableLoss
from orderopt.models.exact import bag_tables, exact_conditionals
from orderopt.models.ising import IsingModel
from orderopt.models.moments import moments_of
from orderopt.models.patterns import marginal, projection, term_masks
from orderopt.models.samples import Samples
from orderopt.ordering.criterion import terms_of_size
from orderopt.ordering.elimination import EliminationTree
from orderopt.solvers.budget import Budget

_CACHED_TABLE_BYTES = 2**27
_CACHED_FITS = 300_000
_SEARCH_TOLERANCE = 1e-6
_SCARCE_NATS_PER_TERM = 50.0
_SCARCE_CHARGE = 4.0


class Tables(Protocol):
    """Where the joint tables of a node and its parents come from."""

    reads: int

    def reset(self, tree: EliminationTree, budget: Budget) -> None: ...

    def table(self, bag: np.ndarray, pair: tuple[int, int] | None, budget: Budget) -> np.ndarray:
        """The table of `bag`: a bag of the current tree, or of its rotation of `pair` (node, node above)."""

    def rotated(self, bags: list[np.ndarray], pair: tuple[int, int], budget: Budget) -> None: ...


class SampleTables:
    """Counts a superset once, and sums it down to each bag that a rotation needs."""

    def __init__(self, samples: Samples) -> None:
        self._samples, self.reads = samples, samples.reads
        self._bags: list[np.ndarray] = []
        self._counted: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._bytes = 0

    def reset(self, tree: EliminationTree, budget: Budget) -> None:
        self._bags = [np.append(parents, node) for node, parents in enumerate(tree.parents)]

    def table(self, bag: np.ndarray, pair: tuple[int, int] | None, budget: Budget) -> np.ndarray:
        spins = np.sort(bag if pair is None else np.append(self._bags[pair[1]], pair[0]))
        key = spins.tobytes()
        if key not in self._counted:
            self._counted[key] = self._samples.table(spins)
            self._bytes += self._counted[key].nbytes
            budget.charge(len(self._samples.counts) // 30)
            while self._bytes > _CACHED_TABLE_BYTES:
                self._bytes -= self._counted.popitem(last=False)[1].nbytes
        self._counted.move_to_end(key)
        return marginal(self._counted[key], spins, bag)

    def rotated(self, bags: list[np.ndarray], pair: tuple[int, int], budget: Budget) -> None:
        for bag in bags:
            self._bags[bag[-1]] = bag


class ModelTables:
    """Exact tables of a known model. A rotation is an arc reversal, so two tables give the next two."""

    def __init__(self, model: IsingModel, reads: int) -> None:
        self._model, self.reads = model, reads
        self._current: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def reset(self, tree: EliminationTree, budget: Budget) -> None:
        tables = bag_tables(exact_conditionals(self._model, tree)[0])
        self._current = {node: (np.append(tree.parents[node], node), table) for node, table in tables.items()}
        budget.charge(2000 * tree.graph.n)

    def table(self, bag: np.ndarray, pair: tuple[int, int] | None, budget: Budget) -> np.ndarray:
        if pair is None:
            spins, table = self._current[bag[-1]]
        else:
            (lower, lower_table), (upper, upper_table) = self._current[pair[0]], self._current[pair[1]]
            halves = lower_table.reshape(2, -1)
            conditional = halves / np.maximum(halves.sum(axis=0), 1e-300)
            spins = np.append(upper, pair[0])
            table = (upper_table * conditional.take(projection(upper, lower[:-1]), axis=1)).ravel()
        budget.charge(300 + len(table) // 10)
        return marginal(table, spins, bag)

    def rotated(self, bags: list[np.ndarray], pair: tuple[int, int], budget: Budget) -> None:
        self._current.update({bag[-1]: (bag, self.table(bag, pair, budget)) for bag in bags})


class LocalScore(Protocol):
    def reset(self, tree: EliminationTree, budget: Budget) -> None:
        """Make `tree` the current tree."""

    def costs(
        self, bags: list[np.ndarray], pair: tuple[int, int] | None, ceiling: float, budget: Budget
    ) -> list[float]:
        """The cost of each bag (sorted parents, then the node). May give up once their sum must pass `ceiling`."""

    def rotated(self, bags: list[np.ndarray], pair: tuple[int, int], budget: Budget) -> None: ...


class HeldOutLoss:
    """The estimated held-out loss of the conditional that GRISE would fit."""

    def __init__(self, tables: Tables, model_order: int, l1: float) -> None:
        self._tables, self._model_order, self._l1 = tables, model_order, l1
        self._known: dict[bytes, tuple[float, bool]] = {}
        """A bag's cost, and whether it was fitted or is only a lower bound."""
        self._last_fit: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def reset(self, tree: EliminationTree, budget: Budget) -> None:
        self._tables.reset(tree, budget)

    def rotated(self, bags: list[np.ndarray], pair: tuple[int, int], budget: Budget) -> None:
        self._tables.rotated(bags, pair, budget)

    def costs(
        self, bags: list[np.ndarray], pair: tuple[int, int] | None, ceiling: float, budget: Budget
    ) -> list[float]:
        if len(self._known) > _CACHED_FITS:
            self._known.clear()
        keys, tables = [bag.tobytes() for bag in bags], {}
        fitted = [entry[0] for key in keys if (entry := self._known.get(key)) and entry[1]]
        if len(fitted) == len(keys):
            return fitted
        # The screen: no fit beats the table's own conditional entropy.
        for key, bag in zip(keys, bags, strict=True):
            if key not in self._known:
                tables[key] = self._tables.table(bag, pair, budget)
                self._known[key] = (_conditional_entropy(tables[key]), False)
        for key, bag in zip(keys, bags, strict=True):
            if not self._known[key][1]:
                if sum(self._known[other][0] for other in keys) > ceiling:
                    return [math.inf] * len(bags)
                table = tables[key] if key in tables else self._tables.table(bag, pair, budget)
                self._known[key] = (self._fit(bag, table, budget), True)
        return [self._known[key][0] for key in keys]

    def _fit(self, bag: np.ndarray, table: np.ndarray, budget: Budget) -> float:
        node, parents, loss = int(bag[-1]), bag[:-1], TableLoss(table, self._model_order)
        start = self._warm_start(node, parents)
        if start is not None and loss.value(start) > 1:
            start = None
        coefficients, _ = minimise(loss, np.full(loss.terms, self._l1), start, _SEARCH_TOLERANCE)
        self._last_fit[node] = (parents, coefficients)
        budget.charge(2000 + len(table) + terms_of_size(len(parents), self._model_order) ** 2 // 2)
        return _held_out_estimate(loss.log_loss(), coefficients, self._tables.reads)

    def _warm_start(self, node: int, parents: np.ndarray) -> np.ndarray | None:
        """The node's last coefficients, for the terms that it still has."""
        if node not in self._last_fit:
            return None
        old_parents, coefficients = self._last_fit[node]
        by_mask = np.zeros((1 << len(old_parents)) + 1)
        by_mask[term_masks(len(old_parents), self._model_order)] = coefficients
        old_masks = projection(parents, old_parents, len(by_mask))[term_masks(len(parents), self._model_order)]
        return by_mask.take(old_masks, mode="clip")


def _held_out_estimate(training_loss: float, coefficients: np.ndarray, reads: int) -> float:
    """With ample data, held-out loss exceeds training loss by a nat over the reads for each coefficient (Akaike).

    Where the data holds few nats of surprise a term, that is too little: a search over thousands of parent sets
    picks the ones that fit the noise. There every term is charged, and more.
    """
    terms = len(coefficients)
    scarcity = 1 / (1 + training_loss * reads / (_SCARCE_NATS_PER_TERM * terms))
    charge = (1 - scarcity) * int(np.count_nonzero(coefficients)) + scarcity * _SCARCE_CHARGE * terms
    return training_loss + charge / reads


def _conditional_entropy(table: np.ndarray) -> float:
    parents = table.reshape(2, -1).sum(axis=0)
    return float(xlogy(parents, parents).sum() - xlogy(table, table).sum())


def correlation_strengths(data: Samples | IsingModel) -> np.ndarray:
    """|Correlation| of each pair. For a model, that of each coupled pair taken alone."""
    if isinstance(data, IsingModel):
        return np.tanh(np.abs(data.matrix.toarray()))
    covariance = moments_of(data.blocks()).covariance
    spread = np.sqrt(covariance.diagonal().clip(1e-12))
    return np.abs(covariance / np.outer(spread, spread))


class CorrelationLoad:
    """The paper's tie-break: a node's correlation with its parents counts for more the more parents it has."""

    def __init__(self, strengths: np.ndarray) -> None:
        self._strengths = strengths

    def reset(self, tree: EliminationTree, budget: Budget) -> None:
        pass

    def rotated(self, bags: list[np.ndarray], pair: tuple[int, int], budget: Budget) -> None:
        pass

    def costs(
        self, bags: list[np.ndarray], pair: tuple[int, int] | None, ceiling: float, budget: Budget
    ) -> list[float]:
        return [(len(bag) - 1) * float(self._strengths[bag[-1]][bag[:-1]].sum()) for bag in bags]
