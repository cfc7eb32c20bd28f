"""`compare`: fit several orders to the same data, sample from them, and measure their errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.reference import Reference, reference_from_model, reference_from_samples
from orderopt.learning.grise import check_settings, default_l1, fit_samples
from orderopt.learning.rise import warn_of_constant_columns
from orderopt.models.autoregressive import conditionals_of
from orderopt.models.conditionals import Conditional, log_probabilities
from orderopt.models.exact import draw_samples, exact_kl, exact_moments
from orderopt.models.moments import MAX_SPINS, epsilon, sampled_moments
from orderopt.models.samples import Samples
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.errors import TooWideError, require
from orderopt.support.settings import DEFAULT_COUNT, DEFAULT_HOLDOUT, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT
from orderopt.support.settings.search import EvaluationOptions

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


def check_evaluation(options: EvaluationOptions) -> None:
    check_settings(options.model_order, options.l1)
    require(options.count > 0 and options.train_count > 0, "--count and --train-count must be 1 or more")
    require(0 <= (options.holdout or 0) < 1, f"the held-out share must be from 0 to below 1, not {options.holdout}")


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
    options = EvaluationOptions(
        model_order=model_order, l1=l1, train_count=train_count, seed=seed, holdout=holdout, count=count
    )
    return evaluate_orders(LabelledGraph.of(graph), orders, samples, test_samples, options, progress)


def evaluate_orders(
    graph: LabelledGraph,
    orders: Mapping[str, Order],
    samples: Any,
    test_samples: Any,
    options: EvaluationOptions,
    progress: Callable[[str], None] | None,
) -> Comparison:
    """`compare`, for a caller that has indexed its graph and holds its options."""
    check_evaluation(options)
    require(orders, "there are no orders to compare")
    require(
        samples is not None or graph.has_couplings or not graph.graph.edge_count,
        "comparing needs samples, or a graph with couplings",
    )
    trees = {name: graph.tree(order) for name, order in orders.items()}
    kind, report = "model" if samples is None else "samples", progress or (lambda _: None)
    try:
        if graph.graph.n > MAX_SPINS:
            raise TooWideError(f"too large to evaluate: ε needs a covariance matrix, of at most {MAX_SPINS:,} spins")
        if samples is None:
            reference = reference_from_model(graph.model, trees.values(), options, report)
        else:
            train, test = graph.matched(samples), None if test_samples is None else graph.matched(test_samples)
            warn_of_constant_columns(train)
            reference = reference_from_samples(train, test, options)
    except TooWideError as error:
        return Comparison(kind, None, dict.fromkeys(orders, OrderEvaluation(note=str(error))))
    weight = default_l1(reference.train.reads) if options.l1 is None else options.l1
    results = {}
    for name, tree in trees.items():
        report(f"fitting and sampling the order {name!r}")
        results[name] = _evaluate(tree, reference, options.model_order, weight, options.count, options.seed)
    reads = reference.train.reads, reference.test.reads if reference.test else 0
    return Comparison(kind, reference.floor, results, weight, *reads, options.count, reference.note)


def mean_loss(conditionals: Sequence[Conditional], samples: Samples) -> float:
    return float(-log_probabilities(conditionals, samples) @ samples.frequencies)


def _evaluate(
    tree: EliminationTree, reference: Reference, model_order: int, l1: float, count: int, seed: int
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
