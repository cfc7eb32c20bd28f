"""One measurement each. Every fit uses the defaults, and test rows are only ever scored."""

import contextlib
import lzma
import resource
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import orderopt
from evaluation.fitted import Lattice
from orderopt.commands.batches.runner import Result
from orderopt.core.conditionals import draw_samples, log_probabilities
from orderopt.core.data import Data, mean_and_error
from orderopt.core.moments import epsilon, moments_of, sampled_moments
from orderopt.fitting.learning.interface import Fold, OrderLimits
from orderopt.fitting.learning.neighbourhoods import from_all_spins
from orderopt.fitting.learning.rise import l1_weight
from orderopt.fitting.selection import Selection
from orderopt.support.budget import Budget
from orderopt.support.compiling import clock
from orderopt.support.settings import DEFAULT_PENALTY

_FRESH_READS = 200_000
"""For an estimated KL divergence: twice the most that any model here is fitted to."""
_TIMED_SPINS = 8
"""Enough for a median."""
_CHAINS, _BURN_IN, _SWEEPS_BETWEEN = 250, 100, 3
"""A judgement: with couplings of ±0.5 the glass is far from frozen, and only time and wrong edges are measured."""


def _default_fit(train: Data, valid: Data | None = None) -> tuple[orderopt.FittedModel, float]:
    started = clock()
    with warnings.catch_warnings(action="ignore"):
        return orderopt.fit(train, valid=valid), clock() - started


def _loss(conditionals: Sequence[Any], samples: Data) -> float:
    return float(-log_probabilities(conditionals, samples) @ samples.frequencies)


def benchmark(name: str, path: str) -> Result:
    """The default fit. Then its order, the file's and three random ones, fitted afresh and alike with its penalties."""
    parts = []
    for part in "train", "valid", "test":
        with lzma.open(Path(path) / f"{name}.{part}.data.xz") as file:
            parts.append(orderopt.as_samples(np.loadtxt(file, np.int8, delimiter=",")))
    train, valid, test = parts
    fitted, seconds = _default_fit(train, valid)
    mean, error = mean_and_error(fitted.log_prob(test), test)
    row = {"test": mean, "error": error, "seconds": seconds, "terms": sum(map(len, fitted.terms))}

    # The same selection again, since a model does not keep its penalties.
    selection = Selection(Fold(train.distinct(), valid.distinct()), OrderLimits(), 0, Budget())
    selection.improve(Budget())
    on_everything = selection.fit.widened([], Budget(), valid_too=True)
    rng = np.random.default_rng(0)
    orders = [fitted.order, np.arange(train.n), *(rng.permutation(train.n) for _ in range(3))]
    scores = [-_loss(on_everything.fresh(Budget(), "", order=order).conditionals(), test) for order in orders]
    row |= {"searched_order": scores[0], "file_order": scores[1], "random_orders": float(np.mean(scores[2:]))}
    return {"rows": [row | {"chosen": selection.fit.describe()}]}


def lattice(side: int, family: str, instance: int, reads: int, with_full: bool) -> Result:
    """KL(true ‖ fitted), estimated on fresh exact samples. Only `full_true_graph` is told the graph."""
    truth = Lattice(side, family, instance)
    samples, fresh = (
        truth.draw(reads),
        draw_samples(truth.conditionals, _FRESH_READS, np.random.default_rng(0)).distinct(),
    )
    entropy = _loss(truth.conditionals, fresh)
    fitted, seconds = _default_fit(samples)
    row = {"route": fitted.report.conditionals, "seconds": seconds}
    models = {"auto": fitted}
    if with_full:
        with warnings.catch_warnings(action="ignore"):
            models |= {
                "full": orderopt.fit(samples, conditionals="full"),
                "full_true_graph": orderopt.fit(samples, truth.graph, conditionals="full"),
            }
    return {"rows": [row | {name: _loss(model.conditionals, fresh) - entropy for name, model in models.items()}]}


def dwave(path: str) -> Result:
    """ε is against the training reads' moments, as `search --evaluate` has it."""
    train, test = orderopt.read_samples(path).split(0.2)
    assert test is not None
    fitted, seconds = _default_fit(train)
    reference = moments_of(train.blocks())
    conditionals: Sequence[Any] = fitted.conditionals
    drawn = [sampled_moments(conditionals, 10**6, np.random.default_rng(seed)) for seed in range(3)]
    own = -fitted.log_prob(test)
    rows = [{"model": "auto", "nll": own @ test.frequencies, "less_auto": 0.0, "error": 0.0, "seconds": seconds}]
    rows[0]["epsilon"] = float(np.mean([epsilon(moments, reference) for moments in drawn]))
    for order in "sequential", "cross":
        for model_order in 3, 4:
            losses = -orderopt.fit(train, "dwave", order, model_order=model_order).log_prob(test)
            gap, error = mean_and_error(losses - own, test)
            about = {"model": f"full, {order}, O = {model_order}", "nll": losses @ test.frequencies}
            rows.append(about | {"less_auto": gap, "error": error, "seconds": None, "epsilon": None})
    return {"rows": rows}


def learning(side: int, reads: int) -> Result:
    """Beside RISE with no screen, which is timed on a few spins. The memory is the whole process's peak."""
    samples = _glass_samples(side, reads)
    started = clock()
    learned = orderopt.learn_ising(samples)
    seconds = clock() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    wrong = nx.symmetric_difference(learned.graph, orderopt.read_graph(f"grid:{side}")).number_of_edges()
    unscreened = _unscreened_seconds(samples.distinct())
    row = {"seconds": seconds, "unscreened_seconds": unscreened, "speedup": unscreened / seconds}
    return {"rows": [row | {"wrong_edges": wrong, "megabytes": megabytes}]}


def _unscreened_seconds(samples: Data) -> float:
    """The first spin also measures the noise, so it is left out, which favours this side."""
    times: list[float] = []

    def note_time(_: str) -> None:
        times.append(clock())
        if len(times) > _TIMED_SPINS:
            raise TimeoutError

    with contextlib.suppress(TimeoutError):
        from_all_spins(samples, l1_weight(samples, DEFAULT_PENALTY), False, Budget(report=note_time))
    return float(np.median(np.diff(times))) * samples.n


def _glass_samples(side: int, reads: int) -> Data:
    """Of an open lattice with couplings ±0.5, by checkerboard heat-bath sweeps of many chains."""
    rng, model = np.random.default_rng(side), Lattice(side, "glass").model
    is_black = np.sum(np.divmod(np.arange(model.n), side), axis=0) % 2 == 0
    halves = [
        (half, (0.5 * model.matrix)[half].astype(np.float32)) for half in map(np.flatnonzero, (is_black, ~is_black))
    ]
    spins, rows = np.ones((model.n, _CHAINS), np.float32), np.empty((reads // _CHAINS, _CHAINS, model.n), np.int8)
    for index, block in enumerate(rows):
        for _ in range(_SWEEPS_BETWEEN if index else _BURN_IN):
            for half, couplings in halves:
                noise = 2 * rng.random((len(half), _CHAINS), np.float32) - 1
                spins[half] = np.copysign(np.float32(1), np.tanh(couplings @ spins) - noise)
        block[:] = spins.T
    return orderopt.as_samples(rows.reshape(-1, model.n))
