"""Block coordinate descent on the splits of one node: a Newton step for all the cells of one split at a time."""

import math
from typing import NamedTuple

import numpy as np

from orderopt.fitting.learning.softmax import prior
from orderopt.fitting.learning.softmax.prior import Penalties
from orderopt.fitting.learning.softmax.rows import Rows, Workspace, list_rows, rescale, rescaled_total, tally
from orderopt.support import octets
from orderopt.support.compiling import float_kernel, helper

_LONGEST_STEP = 3.0
"""In log-odds between two values. Derived: with steps of under 4.3, Newton's method on a logistic loss cannot cycle."""
_LEAST_LOGIT = -40.0
"""Beside the largest. It keeps every probability far above what single precision can hold."""
_ENTRY_STEPS = 3
"""A judgement: a new split takes up most of what it can explain, before its near-copies are judged."""


class Splits(NamedTuple):
    """Split 0 is the constant. The cells of all the splits lie end to end."""

    stems: np.ndarray
    """(splits, depth) literals in falling order, padded with −1."""
    variables: np.ndarray
    scales: np.ndarray
    """0 for one that has been dropped."""
    evidences: np.ndarray
    costs: np.ndarray
    """What each adds to the loss in the objective: its penalty, its charge, and integrating it out."""
    weights: np.ndarray
    """(cells, the node's values in whole octets)"""
    spreads: np.ndarray
    """For each cell, how uncertain its rows still are."""


class Links(NamedTuple):
    first_cells: np.ndarray
    anchors: np.ndarray
    """For each split, the cell that has the same rows as its stem, or −1."""
    owners: np.ndarray
    """The split of each cell."""


@float_kernel
def predict(rows: Rows, splits: Splits, work: Workspace) -> None:
    """Set `work.probabilities`, which are 0 so far."""
    logits, first = work.probabilities, 0
    for split, variable in enumerate(splits.variables):
        cells = rows.codes[variable]
        for row in work.chosen[: list_rows(rows, splits.stems[split], work.chosen)]:
            for start in range(0, work.values, octets.WIDTH):
                addend = octets.load(splits.weights, first + cells[row], start)
                octets.store(logits, row, start, octets.add(octets.load(logits, row, start), addend))
        first += rows.cardinalities[variable]
    for row in range(len(logits)):
        top = logits[row, 0]
        for value in range(work.values):
            top = max(top, logits[row, value])
        total = np.float32(0)
        for value in range(work.values):
            logits[row, value] = math.exp(max(logits[row, value] - top, np.float32(_LEAST_LOGIT)))
            total += logits[row, value]
        for value in range(work.values):
            logits[row, value] /= total


@float_kernel
def sweep(
    rows: Rows, splits: Splits, links: Links, turns: np.ndarray, are_new: bool, penalties: Penalties, work: Workspace
) -> int:
    """Step or drop each of the splits in `turns`, and count the rows passed. The probabilities follow the weights."""
    passed = 0
    for split in turns:
        if not splits.scales[split]:
            continue
        chosen = work.chosen[: list_rows(rows, splits.stems[split], work.chosen)]
        variable, first = splits.variables[split], links.first_cells[split]
        for step in range(_ENTRY_STEPS if are_new else 1):
            tally(rows, chosen, variable, work)
            passed += len(chosen)
            stays = _step(rows, chosen, splits, split, first, split > 0 and step == 0, penalties, work)
            if stays or not are_new:
                rescale(rows.codes[variable], chosen, work)
            if not stays:
                splits.scales[split] = 0
                break
            _centre(splits, links, split, rows.cardinalities[variable], penalties.widening, work.values)
    return passed


@helper
def _step(
    rows: Rows,
    chosen: np.ndarray,
    splits: Splits,
    split: int,
    first: int,
    is_judged: bool,
    penalties: Penalties,
    work: Workspace,
) -> bool:
    """Move one split's weights and scale, and say whether it stays. The factors make the move, or take it out."""
    scale, is_product, variable = splits.scales[split], splits.stems[split, 0] >= 0, splits.variables[split]
    cells, widening = rows.cardinalities[variable], penalties.widening if split else 0.0
    gain = occam = freedom = squares = penalty = 0.0
    for cell in range(cells):
        weights, changes = splits.weights[first + cell], work.changes[cell]
        splits.spreads[first + cell] = prior.spread_of(work, cell)
        if splits.spreads[first + cell]:
            fit = prior.fit_cell(work, cell, weights, scale, widening)
            gain, occam = gain + fit.gain, occam + fit.occam
            freedom, squares = freedom + fit.freedom, squares + fit.squares
            for value in range(work.values):
                changes[value] = work.scratch[0, value] - weights[value]
                penalty += weights[value] ** 2 / (scale + widening * weights[value] ** 2) / 2

    cost = occam + (prior.charge(penalties, is_product, scale) if split else 0.0)
    if is_judged and gain < cost:
        # The quadratic model sees next to nothing of a split that makes its rows certain.
        _set_undoing_factors(splits, first, cells, work)
        if penalty:
            gain = _rise_in_loss(rows, chosen, variable, work) - penalty
        if gain < cost:
            return False

    for cell in range(cells):
        if splits.spreads[first + cell]:
            _move(splits.weights[first + cell], work.changes[cell], work.factors[cell], work.values)
    splits.evidences[split], splits.costs[split] = gain - occam, cost + penalty
    if split:
        splits.scales[split] = prior.next_scale(penalties, is_product, scale, squares, freedom)
    return True


@helper
def _move(weights: np.ndarray, changes: np.ndarray, factors: np.ndarray, values: int) -> None:
    least = most = changes[0]
    for value in range(values):
        least, most = min(least, changes[value]), max(most, changes[value])
    length = np.float32(_LONGEST_STEP / max(most - least, _LONGEST_STEP))
    for value in range(values):
        weights[value] += length * changes[value]
        factors[value] = math.exp(length * (changes[value] - most))


@helper
def _set_undoing_factors(splits: Splits, first: int, cells: int, work: Workspace) -> None:
    for cell in range(cells):
        if splits.spreads[first + cell]:
            for value in range(work.values):
                work.factors[cell, value] = math.exp(-splits.weights[first + cell, value])


@helper
def _rise_in_loss(rows: Rows, chosen: np.ndarray, variable: int, work: Workspace) -> float:
    """If the factors were applied."""
    rise = 0.0
    for row in chosen:
        cell = rows.codes[variable, row]
        rise += rows.counts[row] * math.log(rescaled_total(work, row, cell) / work.factors[cell, work.outcomes[row]])
    return rise


@helper
def _centre(splits: Splits, links: Links, split: int, cells: int, widening: float, values: int) -> None:
    """Hand what the cells share to their anchor, as far as that lowers the penalty. No row's logits change.

    Single steps would crawl in that direction, since the loss is flat along it.
    """
    first, anchor, scale = links.first_cells[split], links.anchors[split], splits.scales[split]
    anchor_scale = splits.scales[links.owners[anchor]]
    if anchor < 0 or not anchor_scale:
        return
    for value in range(values):
        own = splits.weights[anchor, value]
        stiffness = 1 / (anchor_scale + (widening * own**2 if anchor else 0.0))
        pull = -stiffness * own
        for cell in range(first, first + cells):
            if splits.spreads[cell]:
                ridge = 1 / (scale + widening * splits.weights[cell, value] ** 2)
                stiffness += ridge
                pull += ridge * splits.weights[cell, value]
        splits.weights[anchor, value] += pull / stiffness
        for cell in range(first, first + cells):
            if splits.spreads[cell]:
                splits.weights[cell, value] -= pull / stiffness
