"""`compare`: fit several orders to the same data, sample from them, and measure their errors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from orderopt.api.finding import Order, score_order
from orderopt.api.results import tree_of
from orderopt.graphs.convert import as_graph
from orderopt.learning.grise import check_settings, default_l1, fit_samples
from orderopt.learning.rise import warn_of_constant_columns
from orderopt.models.autoregressive import conditionals_of
from orderopt.models.conditionals import Conditional, log_probabilities
from orderopt.models.exact import draw_samples, exact_conditionals, exact_kl, exact_moments
from orderopt.models.ising import IsingModel, has_couplings
from orderopt.models.moments import MAX_SPINS, Moments, epsilon, moments_of, sampled_moments
from orderopt.models.sample_input import as_samples
from orderopt.models.samples import Samples
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.errors import TooWideError, require
from orderopt.support.settings import DEFAULT_COUNT, DEFAULT_HOLDOUT, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT

_FLOOR_REPEATS = 3
_ESTIMATE_COUNT = 100_000


@dataclass(frozen=True)
class OrderEvaluation:
    """Likelihoods and KL are in nats a sample. A value that cannot be had is None."""

    epsilon: float | None = None
    nll_train: float | None = None
    nll_test: float | None = None
    epsilon_exact: float | None = None
    """ε from exact moments, with no sampling noise."""
    kl: float | None = None
    note: str | None = None
    """Why the order was not fitted, or what was estimated and not computed exactly."""


@dataclass(frozen=True)
class Comparison:
    source: str
    """"samples" or "model"."""
    floor: float | None
    """The ε of a perfect sampler at the same count."""
    orders: Mapping[str, OrderEvaluation]
    l1: float | None = None
    train_reads: int = 0
    test_reads: int = 0
    count: int = 0
    note: str | None = None
    data: str = ""
    """Where the samples came from, in words, if a command ran the comparison."""


@dataclass(frozen=True)
class _Reference:
    train: Samples
    test: Samples | None
    moments: Moments
    floor: float
    truth: IsingModel | None = None
    true_conditionals: Sequence[Conditional] | None = None
    note: str | None = None


def check_evaluation(count: int, holdout: float, train_count: int) -> None:
    require(count > 0 and train_count > 0, "--count and --train-count must be 1 or more")
    require(0 <= holdout < 1, f"the held-out share must be from 0 to below 1, not {holdout}")


def compare(
    graph: Any,
    orders: Mapping[str, Order],
    samples: Any = None,
    *,
    test_samples: Any = None,
    model_order: int = DEFAULT_MODEL_ORDER,
    l1: float | None = None,
    count: int = DEFAULT_COUNT,
    train_count: int = DEFAULT_TRAIN_COUNT,
    holdout: float = DEFAULT_HOLDOUT,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    """Fit every order to `samples`, and score it on them and on `test_samples`.

    With no samples, `train_count` exact ones are drawn from the graph's couplings, `holdout` of them
    are held out, and KL divergence and noise-free ε are reported too.
    """
    check_settings(model_order, l1)
    check_evaluation(count, holdout, train_count)
    require(orders, "there are no orders to compare")
    source, report = as_graph(graph), progress or (lambda _: None)
    require(
        samples is not None or has_couplings(source) or not source.edges,
        "comparing needs samples, or a graph with couplings",
    )
    scores = {name: score_order(source, order) for name, order in orders.items()}
    trees, labels = (
        {name: tree_of(score) for name, score in scores.items()},
        next(iter(scores.values())).labels,
    )
    kind, rng = "model" if samples is None else "samples", np.random.default_rng(seed)
    try:
        if len(labels) > MAX_SPINS:
            raise TooWideError(f"too large to evaluate: ε needs a covariance matrix, of at most {MAX_SPINS:,} spins")
        if samples is None:
            report("drawing exact samples")
            reference = _from_model(IsingModel.from_networkx(source), trees.values(), train_count, holdout, count, rng)
        else:
            train = as_samples(samples).matched(labels).distinct()
            test = None if test_samples is None else as_samples(test_samples).matched(labels).distinct()
            warn_of_constant_columns(train)
            reference = _from_samples(train, test, count, rng)
    except TooWideError as error:
        return Comparison(kind, None, dict.fromkeys(orders, OrderEvaluation(note=str(error))))
    weight = default_l1(reference.train.reads) if l1 is None else l1
    results = {}
    for name, tree in trees.items():
        report(f"fitting and sampling the order {name!r}")
        results[name] = _evaluate(tree, reference, model_order, weight, count, seed)
    test_reads = reference.test.reads if reference.test else 0
    return Comparison(kind, reference.floor, results, weight, reference.train.reads, test_reads, count, reference.note)


def resampling_floor(parts: list[Samples], reference: Moments, count: int, rng: np.random.Generator) -> float:
    """The ε of `count` reads drawn from the data itself."""
    counts = np.concatenate([part.counts for part in parts])
    pooled = replace(parts[0], planes=np.concatenate([part.planes for part in parts], axis=1), counts=counts)
    return epsilon(moments_of(pooled.recounted(rng.multinomial(count, pooled.frequencies)).blocks()), reference)


def _from_samples(train: Samples, test: Samples | None, count: int, rng: np.random.Generator) -> _Reference:
    parts = [train, test] if test else [train]
    moments = moments_of(chain.from_iterable(part.blocks() for part in parts))
    floor = np.mean([resampling_floor(parts, moments, count, rng) for _ in range(_FLOOR_REPEATS)])
    return _Reference(train, test, moments, float(floor))


def _from_model(
    truth: IsingModel,
    trees: Iterable[EliminationTree],
    train_count: int,
    holdout: float,
    count: int,
    rng: np.random.Generator,
) -> _Reference:
    conditionals, _ = exact_conditionals(truth, min(trees, key=lambda tree: tree.sizes.max()))
    train, test = draw_samples(conditionals, train_count, rng).split(holdout, int(rng.integers(2**31)))
    try:
        moments, note = exact_moments(conditionals), None
    except TooWideError as error:
        moments = sampled_moments(conditionals, 10 * count, rng)
        note = f"{error}, so ε is measured against {10 * count:,} exact samples"
    floor = np.mean([epsilon(sampled_moments(conditionals, count, rng), moments) for _ in range(_FLOOR_REPEATS)])
    return _Reference(train, test, moments, float(floor), truth, conditionals, note)


def mean_loss(conditionals: Sequence[Conditional], samples: Samples) -> float:
    return float(-log_probabilities(conditionals, samples) @ samples.frequencies)


def _evaluate(
    tree: EliminationTree, reference: _Reference, model_order: int, l1: float, count: int, seed: int
) -> OrderEvaluation:
    try:
        fitted = conditionals_of(fit_samples(reference.train, tree, model_order, l1))
    except TooWideError as error:
        return OrderEvaluation(note=str(error))
    rng = np.random.default_rng([seed, 1])
    result = OrderEvaluation(
        epsilon=epsilon(sampled_moments(fitted, count, rng), reference.moments),
        nll_train=mean_loss(fitted, reference.train),
        nll_test=mean_loss(fitted, reference.test) if reference.test else None,
    )
    try:
        exact = None if reference.note else epsilon(exact_moments(fitted), reference.moments)
        return replace(result, epsilon_exact=exact, kl=exact_kl(reference.truth, fitted) if reference.truth else None)
    except TooWideError as error:
        if reference.true_conditionals is None:
            return replace(result, note=str(error))
        fresh = draw_samples(reference.true_conditionals, _ESTIMATE_COUNT, rng)
        kl = mean_loss(fitted, fresh) - mean_loss(reference.true_conditionals, fresh)
        return replace(
            result, kl=kl, note=f"too wide for exact KL, which is estimated from {_ESTIMATE_COUNT:,} samples"
        )
