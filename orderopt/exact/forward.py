"""Barren variables, which a plan leaves out, and which are drawn after it from their own tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from orderopt.core.conditionals.categorical import draw_codes, draw_into
from orderopt.core.conditionals.table_product import Forward
from orderopt.core.factors import Table
from orderopt.exact.slices import SummedSlices
from orderopt.exact.sweeps import Summed
from orderopt.support.budget import Checkpoint


def forward_of(tables: Sequence[Table]) -> list[Forward]:
    return [Forward.of(table.scope[0], len(table.log_weights), [table]) for table in tables]


def with_forward(conditionals: Sequence[Any], barren: Sequence[Forward]) -> list[Any]:
    """Those of a model whose barren variables have one code each, with their own tables put back at the end."""
    nodes = {each.node for each in barren}
    return [*(each for each in conditionals if each.node not in nodes), *barren]


def draws_of(
    summed: Summed | SummedSlices,
    barren: Sequence[Forward],
    count: int,
    rng: np.random.Generator,
    checkpoint: Checkpoint,
) -> Iterator[np.ndarray]:
    """Blocks of (variables, rows) codes."""
    if isinstance(summed, Summed):
        yield from draw_codes(with_forward(summed.conditionals(), barren), count, rng)
        return
    streams = rng.spawn(len(barren))
    for codes in summed.draws(count, rng, checkpoint):
        draw_into(codes, barren, streams)
        yield codes
