"""`learn_ising` and `fit`: from samples to a graph, and from samples and an order to a model."""

from collections.abc import Callable
from typing import Any

from orderopt.api.finding import Order, score_order
from orderopt.api.results import tree_of
from orderopt.learning.effort import Effort
from orderopt.learning.grise import check_settings, fit_samples
from orderopt.learning.rise import LearnedIsing, rise, warn_of_constant_columns
from orderopt.models.autoregressive import AutoregressiveModel, with_columns
from orderopt.models.sample_input import as_samples
from orderopt.support.settings import DEFAULT_MODEL_ORDER, DEFAULT_PENALTY


def learn_ising(
    samples: Any,
    *,
    penalty: float = DEFAULT_PENALTY,
    threshold: float | None = None,
    penalise_fields: bool = False,
    progress: Callable[[str], None] | None = None,
) -> LearnedIsing:
    """Learn couplings and fields by RISE. With no `threshold`, one is chosen from the data."""
    return rise(as_samples(samples), penalty, threshold, penalise_fields, Effort(report=progress or (lambda _: None)))


def fit(
    samples: Any,
    graph: Any,
    order: Order,
    *,
    model_order: int = DEFAULT_MODEL_ORDER,
    l1: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> AutoregressiveModel:
    """Fit the conditionals of `order` by GRISE. The model's columns are those of the samples."""
    check_settings(model_order, l1)
    score, data = score_order(graph, order), as_samples(samples)
    matched = data.matched(score.labels).distinct()
    warn_of_constant_columns(matched)
    model = fit_samples(matched, tree_of(score), model_order, l1, progress or (lambda _: None))
    return with_columns(model, data.labels if data.named else None)
