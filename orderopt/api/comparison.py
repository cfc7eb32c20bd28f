"""`compare`: fit several orders to the same data, sample from them, and measure their errors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from orderopt.api.data_input import SamplesLike, as_samples
from orderopt.api.labelled import LabelledGraph, Order, check_spins
from orderopt.api.reference import Reference, reference_from_model, reference_from_samples
from orderopt.api.reports.layout import Reported, Section
from orderopt.api.reports.orders import comparison_sections
from orderopt.api.results import OrderScore, score_of, tree_of
from orderopt.core.conditionals import Conditional, log_probabilities
from orderopt.core.data import Data, mean_and_error
from orderopt.core.moments import MAX_SPINS, epsilon, sampled_moments
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.exact.moments import exact_kl, exact_moments
from orderopt.files.graphs.sources import GraphLike
from orderopt.fitting.learning.grise import check_fittable, default_l1, fit_polynomials
from orderopt.fitting.learning.rise import warn_of_constant_columns
from orderopt.fitting.routes import choose_route
from orderopt.fitting.task import FitTask
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError, require
from orderopt.support.progress import Progress, ProgressLike, prefixed, reporting
from orderopt.support.settings import DEFAULT_COUNT, DEFAULT_HOLDOUT, DEFAULT_MODEL_ORDER, DEFAULT_TRAIN_COUNT
from orderopt.support.settings.learning import FitOptions
from orderopt.support.settings.search import EvaluationOptions, check_evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from orderopt.files.plots.costs import Panel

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
class Comparison(Reported):
    """What `compare` measured, with an entry in `orders` for each name that it was given. It prints as a report.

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
    """Where the samples came from, in words."""
    conditionals: str = "full"
    _scores: Mapping[str, OrderScore] = field(default_factory=dict, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        """What `search --evaluate --json` prints as its `evaluation`."""
        content = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return content | {"orders": {name: asdict(entry) for name, entry in self.orders.items()}}

    def plot(self) -> "Figure":
        """Each order's KL divergence, or else its loss, beside its ε."""
        from orderopt.files.plots.costs import Panel, comparison_figure

        errors = [(entry.epsilon, entry.epsilon_error) for entry in self.orders.values()]
        panels = [self._loss_panel(), Panel(f"ε of {self.count:,} generated samples", errors, self.floor)]
        return comparison_figure(list(map(str, self.orders)), panels)

    def _loss_panel(self) -> "Panel":
        from orderopt.files.plots.costs import Panel

        entries = self.orders.values()
        if any(entry.kl is not None for entry in entries):
            return Panel("KL divergence, in nats", [(entry.kl, entry.kl_error) for entry in entries], floor=0)
        if self.test_reads:
            title = f"held-out NLL in nats, with the\nerror of its gap to {next(iter(self.orders))}"
            return Panel(title, [(entry.nll_test, entry.nll_test_gap_error) for entry in entries])
        return Panel("train NLL, in nats", [(entry.nll_train, None) for entry in entries])

    def _sections(self) -> list[Section]:
        return comparison_sections(self._scores, self)


def compare(
    graph: GraphLike | LabelledGraph,
    orders: Mapping[str, Order],
    samples: SamplesLike | None = None,
    *,
    test_samples: SamplesLike | None = None,
    couplings: str | None = None,
    model_order: int = DEFAULT_MODEL_ORDER,
    l1: float | None = None,
    count: int = DEFAULT_COUNT,
    train_count: int = DEFAULT_TRAIN_COUNT,
    holdout: float = DEFAULT_HOLDOUT,
    seed: int = 0,
    progress: ProgressLike = None,
    conditionals: str = "full",
) -> Comparison:
    """Fit every order to the same reads, and measure its errors.

    Args:
        graph: anything that `find_order` takes.
        orders: by any name, a baseline's name, a file, a result, or labels in sampling order. The first is the one
            that the others' `nll_test_gap` is measured from.
        samples: (reads, spins) training data. With none, `train_count` exact samples are drawn from the
            graph's couplings, the share `holdout` of them is held out, and KL divergence is reported too.
        test_samples: (reads, spins) held-out data, beside `samples`.
        couplings: "ferromagnet", "glass" or "uniform-glass", in place of any model that the graph has.
        model_order, l1, conditionals: as in `fit`, but the default is full polynomials.
        count: how many samples to generate for ε.
        progress: True for a bar, or a function that takes a line of text now and then.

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
    check_evaluation(options)
    require(orders, "there are no orders to compare")
    with reporting(progress) as report:
        labelled = (LabelledGraph.of_model if samples is None else LabelledGraph.of)(graph, couplings, options.seed)
        check_spins(labelled, "comparing orders", has_samples=samples is not None)
        train = None if samples is None else as_samples(samples, spins=labelled.graph.n)
        test = None if test_samples is None else as_samples(test_samples, spins=labelled.graph.n)
        scores = {
            name: score_of(labelled, labelled.tree(order), options.model_order, labelled.cardinalities)
            for name, order in orders.items()
        }
        return evaluate_orders(labelled, scores, train, test, options, report)


def evaluate_orders(
    graph: LabelledGraph,
    scores: Mapping[str, OrderScore],
    samples: Data | None,
    test_samples: Data | None,
    options: EvaluationOptions,
    report: Progress,
) -> Comparison:
    """`compare`, for a caller that has read and checked its input."""
    if samples is None:
        require(graph.has_couplings or not graph.graph.edge_count, "comparing needs samples, or a graph with couplings")
        model = f"a {graph.family} on the graph" if graph.family else "the couplings that come with the graph"
        source, origin = "model", f"samples of {model}"
    else:
        source, origin = "samples", samples.name or "the samples given"
    trees = {name: tree_of(score) for name, score in scores.items()}
    try:
        _check_size(trees.values(), options)
        if samples is None:
            reference = reference_from_model(graph.ising, trees.values(), options, report)
        else:
            train, test = graph.matched(samples), None if test_samples is None else graph.matched(test_samples)
            warn_of_constant_columns(train)
            reference = reference_from_samples(train, test, options)
    except TooWideError as error:
        return Comparison(source, None, dict.fromkeys(scores, OrderEvaluation(note=str(error))), _scores=scores)
    if options.l1 is None:
        options = replace(options, l1=default_l1(reference.train.reads))
    measured = {
        name: _evaluate(tree, reference, options, prefixed(report, f"order {name!r}: ")) for name, tree in trees.items()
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
        data=origin,
        conditionals=options.conditionals,
        _scores=scores,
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


def _fit(train: Data, tree: EliminationTree, options: EvaluationOptions, budget: Budget) -> Sequence[Conditional]:
    """The other routes validate on a share of `train`, so the held-out reads stay unseen."""
    if options.conditionals == "full":
        return fit_polynomials(train, tree, options.model_order, options.l1, budget)[0]
    fit_options = FitOptions(
        conditionals=options.conditionals, model_order=options.model_order, l1=options.l1, seed=options.seed
    )
    task = FitTask.of(train, None, tree.graph, tree.order, fit_options)
    return cast(Sequence[Conditional], choose_route(task, budget).conditionals)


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
