"""`compare`: fit several orders to the same data, sample from them, and measure their errors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from orderopt.api.labelled import LabelledGraph, Order
from orderopt.api.reference import Reference, reference_from_model, reference_from_samples
from orderopt.core.conditionals import Conditional, log_probabilities
from orderopt.core.data import Data, mean_and_error
from orderopt.core.moments import MAX_SPINS, epsilon, sampled_moments
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.exact.moments import exact_kl, exact_moments
from orderopt.files.objects.factors import has_tables
from orderopt.fitting.learning.grise import check_fittable, check_settings, default_l1, fit_samples
from orderopt.fitting.learning.rise import warn_of_constant_columns
from orderopt.fitting.routes import Task, check_route, choose_route
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError, require
from orderopt.support.progress import Progress, no_progress
from orderopt.support.settings import DEFAULT_COUNT, DEFAULT_HOLDOUT, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT
from orderopt.support.settings.learning import FitOptions
from orderopt.support.settings.search import EvaluationOptions

_ESTIMATE_COUNT = 100_000
"""Fresh samples for an estimated KL: as many as ε takes by default, so that it costs no more."""
_FEWEST_DRAWS, _MOST_DRAWS = 3, 8
"""Sets of samples for ε. Three give a rough error, and eight a third of one set's noise. Not tuned."""
_DRAWN_SPINS = 10**8
"""Within those limits, sets are drawn until they hold about this many spins, which takes some seconds."""


@dataclass(frozen=True)
class OrderEvaluation:
    """One order's entry in a `Comparison`. Likelihoods and KL are in nats a sample.

    A value that cannot be had is None. Each `_error` is one standard error, for the model as it was fitted.

    >>> import orderopt
    >>> orders = {"rows": "sequential", "diagonals": "diagonal"}
    >>> entry = orderopt.compare("grid:3", orders, [[1] * 9, [-1] * 9] * 50, count=1000).orders["rows"]
    >>> round(entry.nll_train, 1), entry.nll_test, entry.kl
    (0.7, None, None)
    """

    epsilon: float | None = None
    """The paper's ε at `count` generated samples, as the mean over several such sets."""
    nll_train: float | None = None
    nll_test: float | None = None
    epsilon_exact: float | None = None
    """ε from exact moments, with no sampling noise."""
    kl: float | None = None
    """KL(true ‖ fitted), where the true model is known."""
    note: str | None = None
    """Why the order was not fitted, or what was estimated and not computed exactly."""
    epsilon_error: float | None = None
    nll_test_error: float | None = None
    nll_test_gap: float | None = None
    """`nll_test` less that of the first order. On the same reads, it is far less noisy than either."""
    nll_test_gap_error: float | None = None
    kl_error: float | None = None
    """None where `kl` is exact."""


@dataclass(frozen=True)
class Comparison:
    """What `compare` measured, with an entry in `orders` for each name that it was given.

    >>> import orderopt
    >>> comparison = orderopt.compare("grid:2", {"rows": "sequential"}, [[1, 1, -1, -1], [-1, -1, 1, 1]], count=100)
    >>> comparison.source, comparison.train_reads, list(comparison.orders)
    ('samples', 2, ['rows'])
    """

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
    conditionals: str = "full"


def check_evaluation(options: EvaluationOptions) -> None:
    check_settings(options.model_order, options.l1)
    check_route(options.conditionals)
    require(options.count > 0 and options.train_count > 0, "--count and --train-count must be 1 or more")
    require(0 <= (options.holdout or 0) < 1, f"the held-out share must be from 0 to below 1, not {options.holdout}")


def is_spin_model(graph: LabelledGraph) -> bool:
    return graph.has_couplings and not has_tables(graph.source) and bool((graph.cardinalities == 2).all())


def check_spins(graph: LabelledGraph, what: str, has_samples: bool) -> None:
    """Fitting an order is for two-valued variables, with samples or couplings. Tables are neither."""
    instead = "--objective size finds the order for exact inference, and derive gives the model's own conditionals"
    for label, count in zip(graph.labels, graph.cardinalities.tolist(), strict=True):
        require(count == 2, f"{what} is for variables with two values, but {label!r} has {count} values; {instead}")
    require(
        has_samples or not has_tables(graph.source),
        f"{what} needs samples for a model with tables, or --couplings to replace them; {instead}",
    )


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
    progress: Progress | None = None,
    conditionals: str = "full",
) -> Comparison:
    """Fit every order to the same reads, and measure its errors.

    Args:
        graph: anything that `find_order` takes.
        orders: by any name, a baseline's name, a result, or labels in sampling order. The first is the one
            that the others' `nll_test_gap` is measured from.
        samples: (reads, spins) training data. With none, `train_count` exact samples are drawn from the
            graph's couplings, the share `holdout` of them is held out, and KL divergence is reported too.
        test_samples: (reads, spins) held-out data, beside `samples`.
        model_order, l1, conditionals: as in `fit`.
        count: how many samples to generate for ε.
        progress: takes a line of text now and then.

    >>> import networkx as nx, orderopt
    >>> star = nx.star_graph(4)
    >>> nx.set_edge_attributes(star, 1.0, "coupling")
    >>> orders = {"hub first": [0, 1, 2, 3, 4], "hub last": [1, 2, 3, 4, 0]}
    >>> found = orderopt.compare(star, orders, model_order=2, count=1000).orders
    >>> found["hub first"].kl < found["hub last"].kl
    True
    """
    options = EvaluationOptions(
        model_order=model_order,
        l1=l1,
        train_count=train_count,
        seed=seed,
        holdout=holdout,
        count=count,
        conditionals=conditionals,
    )
    labelled = LabelledGraph.of_model(graph) if samples is None else LabelledGraph.of(graph)
    return evaluate_orders(labelled, orders, samples, test_samples, options, progress)


def evaluate_orders(
    graph: LabelledGraph,
    orders: Mapping[str, Order],
    samples: Any,
    test_samples: Any,
    options: EvaluationOptions,
    progress: Progress | None,
) -> Comparison:
    """`compare`, for a caller that has indexed its graph and holds its options."""
    check_evaluation(options)
    require(orders, "there are no orders to compare")
    check_spins(graph, "comparing orders", has_samples=samples is not None)
    require(
        samples is not None or graph.has_couplings or not graph.graph.edge_count,
        "comparing needs samples, or a graph with couplings",
    )
    trees = {name: graph.tree(order) for name, order in orders.items()}
    source, report = "model" if samples is None else "samples", progress or no_progress
    try:
        _check_size(trees.values(), options)
        if samples is None:
            reference = reference_from_model(graph.ising, trees.values(), options, report)
        else:
            train, test = graph.matched(samples), None if test_samples is None else graph.matched(test_samples)
            warn_of_constant_columns(train)
            reference = reference_from_samples(train, test, options)
    except TooWideError as error:
        return Comparison(source=source, floor=None, orders=dict.fromkeys(orders, OrderEvaluation(note=str(error))))
    if options.l1 is None:
        options = replace(options, l1=default_l1(reference.train.reads))
    measured = {
        name: _evaluate(tree, reference, options, _prefixed(report, f"order {name!r}: "))
        for name, tree in trees.items()
    }
    return Comparison(
        source=source,
        floor=reference.floor,
        orders=_with_gaps(measured, reference.test),
        l1=options.l1 if options.conditionals == "full" else None,
        train_reads=reference.train.reads,
        test_reads=reference.test.reads if reference.test else 0,
        count=options.count,
        note=reference.note,
        conditionals=options.conditionals,
    )


class _Measured(NamedTuple):
    entry: OrderEvaluation
    test_losses: np.ndarray | None = None
    """Of each held-out row."""


def _check_size(trees: Iterable[EliminationTree], options: EvaluationOptions) -> None:
    """The reference of a wide model takes minutes, which is wasted if not even one order can be fitted."""
    narrowest = min(trees, key=lambda tree: tree.sizes.max())
    if narrowest.graph.n > MAX_SPINS:
        raise TooWideError(f"too large to evaluate: ε needs a covariance matrix, of at most {MAX_SPINS:,} spins")
    if options.conditionals == "full":
        check_fittable(narrowest, options.model_order, 0)


def _with_gaps(measured: Mapping[str, _Measured], test: Data | None) -> dict[str, OrderEvaluation]:
    """Each entry, with its held-out loss less that of the first."""
    entries = {name: order.entry for name, order in measured.items()}
    (_, first), *others = measured.items()
    for name, order in others:
        if test and first.test_losses is not None and order.test_losses is not None:
            gap, error = mean_and_error(order.test_losses - first.test_losses, test)
            entries[name] = replace(order.entry, nll_test_gap=gap, nll_test_gap_error=error)
    return entries


def mean_loss(conditionals: Sequence[Conditional], samples: Data) -> float:
    return float(-log_probabilities(conditionals, samples) @ samples.frequencies)


def _prefixed(report: Progress, prefix: str) -> Progress:
    return lambda text: report(prefix + text)


def _fit(train: Data, tree: EliminationTree, options: EvaluationOptions, budget: Budget) -> Sequence[Conditional]:
    """The other routes validate on a share of `train`, so the held-out reads stay unseen."""
    if options.conditionals == "full":
        return fit_samples(train, tree, options.model_order, options.l1, budget)
    fit_options = FitOptions(
        conditionals=options.conditionals, model_order=options.model_order, l1=options.l1, seed=options.seed
    )
    return choose_route(Task.of(train, None, tree.graph, tree.order, fit_options), budget).conditionals


def _evaluate(tree: EliminationTree, reference: Reference, options: EvaluationOptions, report: Progress) -> _Measured:
    try:
        fitted = _fit(reference.train, tree, options, Budget(report=report))
    except TooWideError as error:
        return _Measured(OrderEvaluation(note=str(error)))
    rng, epsilons = np.random.default_rng([options.seed, 1]), []
    draws = int(np.clip(_DRAWN_SPINS // (options.count * len(fitted)), _FEWEST_DRAWS, _MOST_DRAWS))
    for draw in range(draws):
        report(f"generating set {draw + 1} of {draws}")
        epsilons.append(epsilon(sampled_moments(fitted, options.count, rng), reference.moments))
    report("likelihoods")
    entry = OrderEvaluation(
        epsilon=float(np.mean(epsilons)),
        epsilon_error=float(np.std(epsilons, ddof=1) / math.sqrt(draws)),
        nll_train=mean_loss(fitted, reference.train),
    )
    losses = None
    if reference.test:
        losses = -log_probabilities(fitted, reference.test)
        nll_test, nll_error = mean_and_error(losses, reference.test)
        entry = replace(entry, nll_test=nll_test, nll_test_error=nll_error)
    return _Measured(_with_exact_errors(entry, fitted, reference, rng, report), losses)


def _with_exact_errors(
    entry: OrderEvaluation,
    fitted: Sequence[Conditional],
    reference: Reference,
    rng: np.random.Generator,
    report: Progress,
) -> OrderEvaluation:
    try:
        exact = None if reference.note else epsilon(exact_moments(fitted, report), reference.moments)
        report("KL divergence")
        return replace(entry, epsilon_exact=exact, kl=exact_kl(reference.truth, fitted) if reference.truth else None)
    except TooWideError as error:
        if reference.draw is None:
            return replace(entry, note=str(error))
    report("estimating KL divergence")
    fresh = reference.draw(_ESTIMATE_COUNT, rng)
    log_ratios = reference.true_log_probabilities(fresh) - log_probabilities(fitted, fresh)
    kl, kl_error = mean_and_error(log_ratios, fresh)
    note = f"too wide for exact KL, which is estimated from {_ESTIMATE_COUNT:,} samples"
    return replace(entry, kl=kl, kl_error=math.hypot(kl_error or 0, reference.log_z_error), note=note)
