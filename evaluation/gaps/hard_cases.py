"""Models and rows that are hard for a sampler, and yet small enough to sum exactly."""

from collections.abc import Callable, Sequence

import numpy as np

from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.conditionals.softmax import SoftmaxConditional, Split
from orderopt.core.variables import GAP
from orderopt.exact.gaps.network import Network

Case = tuple[Network, np.ndarray]
"""With (rows, ranks) codes."""
_SURE = 4.0
"""A weight of ±4 makes a copy that fails once in 3,000 times."""
_COPY = _SURE * (2 * np.eye(2) - 1)


def _case(
    splits: Sequence[Sequence[Split]],
    values: int,
    is_hidden: np.ndarray,
    rng: np.random.Generator,
    *,
    drawn: bool = True,
) -> Case:
    """The rows are `drawn` from the model, or else at random."""
    cardinalities = [values] * len(splits)
    model = [SoftmaxConditional.of(node, np.zeros(values), own, cardinalities) for node, own in enumerate(splits)]
    codes = next(draw_codes(model, len(is_hidden), rng)).T if drawn else rng.integers(values, size=is_hidden.shape)
    return Network(model), np.ascontiguousarray(np.where(is_hidden, GAP, codes), np.int32)


def _dense(rows: int, rng: np.random.Generator, *, strength: float, drawn: bool) -> Case:
    """Each of 30 variables with 3 values reads all before it, and 10 are hidden."""
    splits = [[Split((), parent, rng.normal(0, strength, (3, 3))) for parent in range(node)] for node in range(30)]
    return _case(splits, 3, rng.permuted(np.tile(np.arange(30) < 10, (rows, 1)), axis=1), rng, drawn=drawn)


def strong(rows: int, rng: np.random.Generator) -> Case:
    return _dense(rows, rng, strength=3, drawn=True)


def weak(rows: int, rng: np.random.Generator) -> Case:
    return _dense(rows, rng, strength=0.3, drawn=True)


def unlikely_rows(rows: int, rng: np.random.Generator) -> Case:
    return _dense(rows, rng, strength=1, drawn=False)


def late_copies(rows: int, rng: np.random.Generator) -> Case:
    """40 hidden coins in a loose chain, a hidden copy of each, and only then an observed copy of each copy."""
    coins = [[], *([Split((), node, _COPY / 20)] for node in range(39))]
    copies = [[Split((), node, _COPY)] for node in range(80)]
    return _case(coins + copies, 2, np.tile(np.arange(120) < 80, (rows, 1)), rng)


def frozen_chain(rows: int, rng: np.random.Generator) -> Case:
    """Each of 100 variables copies the last, and a tenth are observed at random, so the chain must break somewhere."""
    splits = [[], *([Split((), node, _COPY)] for node in range(99))]
    return _case(splits, 2, rng.random((rows, 100)) < 0.9, rng, drawn=False)


def parities(rows: int, rng: np.random.Generator) -> Case:
    """16 hidden coins, and then 16 observed parities of three. No coin alone says anything."""
    checks = []
    for _ in range(16):
        first, second, third = rng.choice(16, 3, replace=False).tolist()
        stems = [((first, one), (second, other)) for one in range(2) for other in range(2)]
        checks.append([Split(stem, third, _COPY * (-1) ** (stem[0][1] + stem[1][1])) for stem in stems])
    return _case([[]] * 16 + checks, 2, np.tile(np.arange(32) < 16, (rows, 1)), rng)


def needles(rows: int, rng: np.random.Generator) -> Case:
    """15 hidden coins, and 3 observed alarms that hardly ring unless five coins are all heads. They have rung."""
    coins = [rng.choice(15, 5, replace=False).tolist() for _ in range(3)]
    weights = np.array([[0, 0], [0, 6 * _SURE]])
    alarms = [
        [Split((), last, np.array([[0, -3 * _SURE]] * 2)), Split(tuple((coin, 1) for coin in stem), last, weights)]
        for *stem, last in coins
    ]
    network, codes = _case([[]] * 15 + alarms, 2, np.tile(np.arange(18) < 15, (rows, 1)), rng)
    return network, np.where(codes == GAP, codes, 1)


CASES: dict[str, Callable[[int, np.random.Generator], Case]] = {
    case.__name__: case for case in (strong, weak, unlikely_rows, late_copies, frozen_chain, parities, needles)
}
