"""Sums of many tables at many states, and draws from them. States are (variables, rows) codes."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from orderopt.core.factors import Table
from orderopt.support.bits import random_state, random_unit
from orderopt.support.compiling import helper, kernel

DEAD = -1e18
"""The log-weight of an impossible draw. It is finite, so that differences are, and far below any model's limit."""
_BLOCK_ROWS = 1024
"""Derived: the scratch of a variable with a few values stays in the first-level cache."""
_NO_RANDOM = np.zeros(1, np.uint64)


class Stage(NamedTuple):
    tables: Sequence[int]
    node: int = -1
    """The variable that is drawn from their product, if any."""
    sign: int = 0
    """With which the logarithm of that product, summed over the variable, joins the row's total."""


class _Layout(NamedTuple):
    """The tables' entries, their scopes, and the stages' tables, each end to end."""

    firsts: np.ndarray
    scope_starts: np.ndarray
    members: np.ndarray
    strides: np.ndarray
    stage_starts: np.ndarray
    uses: np.ndarray
    nodes: np.ndarray
    values: np.ndarray
    signs: np.ndarray


class TableSums:
    def __init__(self, tables: Sequence[Table], cardinalities: Sequence[int], stages: Sequence[Stage]) -> None:
        self.dtype = np.dtype(np.uint8 if max(cardinalities) <= 256 else np.int32)
        self.entries = np.concatenate([[], *(np.ravel(table.log_weights) for table in tables)])
        shapes = [np.shape(table.log_weights) for table in tables]
        parts = (
            np.cumsum([0, *map(math.prod, shapes)]),
            np.cumsum([0, *map(len, shapes)]),
            list(chain.from_iterable(table.scope for table in tables)),
            [math.prod(shape[axis + 1 :]) for shape in shapes for axis in range(len(shape))],
            np.cumsum([0, *(len(stage.tables) for stage in stages)]),
            list(chain.from_iterable(stage.tables for stage in stages)),
            [stage.node for stage in stages],
            [1 if stage.node < 0 else cardinalities[stage.node] for stage in stages],
            [stage.sign for stage in stages],
        )
        self._layout = _Layout._make(np.array(part, np.int64) for part in parts)

    def run(
        self, stages: range, codes: np.ndarray, rng: np.random.Generator | None, entries: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's total, and `DEAD` if it is impossible. `entries` take the place of the tables' own."""
        values = self._layout.values[stages.start : stages.stop].max(initial=1)
        logits, totals = np.empty((values, 1 + 4 * _BLOCK_ROWS // max(4, values))), np.zeros(codes.shape[1])
        random, places = random_state(rng) if rng else _NO_RANDOM, np.empty(logits.shape[1], np.uint32)
        entries = self.entries if entries is None else entries
        _run(self._layout, entries, stages.start, stages.stop, codes, random, logits, places, totals)
        return np.where(totals > DEAD, totals, DEAD)


@kernel
def _run(
    layout: _Layout,
    entries: np.ndarray,
    first: int,
    last: int,
    codes: np.ndarray,
    random: np.ndarray,
    logits: np.ndarray,
    places: np.ndarray,
    totals: np.ndarray,
) -> None:
    for start in range(0, len(totals), len(places)):
        rows = min(len(places), len(totals) - start)
        for stage in range(first, last):
            _add_up(layout, entries, stage, codes, start, logits, places[:rows])
            node, values, sign = layout.nodes[stage], layout.values[stage], layout.signs[stage]
            for row in range(rows):
                top = logits[0, row]
                for value in range(1, values):
                    top = max(top, logits[value, row])
                if node >= 0 and top > -np.inf:
                    total = 0.0
                    for value in range(values):
                        below = logits[value, row] - top
                        total += 1.0 if below == 0 else np.exp(below) if below > -700 else 0.0
                        logits[value, row] = total
                    # The threshold is above 0, so the first sum that reaches it ends on a value that is possible.
                    threshold, code = random_unit(random) * total, 0
                    for value in range(values - 1):
                        code += logits[value, row] < threshold
                    codes[node, start + row] = code
                    top += np.log(total) if sign else 0.0
                if sign:
                    totals[start + row] += sign * top


@helper
def _add_up(
    layout: _Layout,
    entries: np.ndarray,
    stage: int,
    codes: np.ndarray,
    start: int,
    logits: np.ndarray,
    places: np.ndarray,
) -> None:
    for value in range(layout.values[stage]):
        for row in range(len(places)):
            logits[value, row] = 0.0
    for table in layout.uses[layout.stage_starts[stage] : layout.stage_starts[stage + 1]]:
        own_stride = 0
        for row in range(len(places)):
            places[row] = 0
        for axis in range(layout.scope_starts[table], layout.scope_starts[table + 1]):
            if layout.members[axis] == layout.nodes[stage]:
                own_stride = layout.strides[axis]
                continue
            column, stride = codes[layout.members[axis], start:], np.uint32(layout.strides[axis])
            for row in range(len(places)):
                places[row] += stride * np.uint32(column[row])
        for value in range(layout.values[stage]):
            own, sums = entries[layout.firsts[table] + value * own_stride :], logits[value]
            for row in range(len(places)):
                sums[row] += own[places[row]]
