"""The units of work. Each learns the graph by RISE, and fits every order to the same training set."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import orderopt
from evaluation.dwave_model import learn_as_the_authors
from evaluation.fitted import AUTHORS_L1, SEARCH_STEPS, Lattice, fit_distribution, spin_conditionals
from evaluation.gibbs import gibbs
from evaluation.harness import Row
from orderopt.api.labelled import Order
from orderopt.api.reference import resampling_floor
from orderopt.api.results import tree_of
from orderopt.core.conditionals import Conditional
from orderopt.core.moments import Moments, epsilon, moments_of, sampled_moments
from orderopt.exact.moments import exact_moments
from orderopt.files.objects.models import graph_of_ising
from orderopt.fitting.orders import MAX_FIT_WIDTH
from orderopt.support.errors import TooWideError

GENERATED = 100_000
"""The samples in each generated set, which is the least count on the axis of Figures 4 and 7."""
_MAX_VARIED_WIDTH = 9
"""Wider orders are left out of `many_orders`, since a full fit doubles in cost with each parent. Not tuned."""
TRAINING_SIZES = (50_000, 250_000, 500_000, 1_000_000, 2_000_000)
"""The axis of Figure 3. The 10×10 lattices use the first few."""
FIT_STEPS = 20_000_000
"""The unit of effort for the fit objective, of which harder cases get a multiple. A judgement, not tuned."""


class FitSetting(NamedTuple):
    graph: str
    """Which is used: "learned" or "true"."""
    model_order: int
    l1: float


class _Draw(NamedTuple):
    generated: int
    repeat: int


def _recovery(learned: nx.Graph, true: nx.Graph) -> Row:
    missing = sum(not learned.has_edge(*edge) for edge in true.edges)
    extra = sum(not true.has_edge(*edge) for edge in learned.edges)
    return {"recovered": not (missing or extra), "missing_edges": missing, "extra_edges": extra}


def _sampled_error(conditionals: Sequence[Conditional], reference: Moments, count: int, *seed: int) -> float:
    return epsilon(sampled_moments(conditionals, count, np.random.default_rng([count, *seed])), reference)


def _exact_error(model: orderopt.AutoregressiveModel, reference: Moments) -> float | None:
    try:
        return epsilon(exact_moments(spin_conditionals(model)), reference)
    except TooWideError:
        return None


def orders_for(
    graph: nx.Graph, paper: Mapping[str, Order], model_order: int, fit_steps: int, **search: Any
) -> dict[str, orderopt.OrderScore]:
    """The paper's orders, the best (d, K), and where the model order is truncated, the best fit."""
    search = {"model_order": model_order, "l1": AUTHORS_L1, "holdout": 0, **search}
    found = orderopt.find_order(graph, objective="dk", steps=SEARCH_STEPS, **search)
    orders = {**paper, "found": found}
    if fit_steps and model_order <= found.d <= MAX_FIT_WIDTH:
        orders["fit"] = orderopt.find_order(graph, objective="fit", steps=fit_steps, **search)
    return {name: orderopt.score_order(graph, order) for name, order in orders.items()}


def training_set(
    side: int, family: str, reads: int, repeat: int, sampler: str, settings: list[FitSetting], sets: int, fit_steps: int
) -> Row:
    """Figures 3 and 5, and the large glass."""
    lattice, about = Lattice(side, family, repeat), {}
    if sampler == "gibbs":
        run = gibbs(lattice.model, reads, np.random.default_rng([reads, repeat]))
        samples = run.samples
        about = {
            "r_hat": run.r_hat,
            "gibbs_epsilon": epsilon(moments_of(samples.blocks()), lattice.moments),
            "independent_epsilon": _sampled_error(lattice.conditionals, lattice.moments, reads, repeat),
        }
    else:
        samples = lattice.draw(reads)
    graphs = {"learned": orderopt.learn_ising(samples).graph, "true": lattice.graph}
    about |= _recovery(graphs["learned"], lattice.graph)

    def mean_error(conditionals: Sequence[Conditional]) -> float:
        return float(
            np.mean([_sampled_error(conditionals, lattice.moments, GENERATED, repeat, k) for k in range(sets)])
        )

    rows, floor = [], mean_error(lattice.conditionals)
    for which, model_order, l1 in settings:
        graph, steps = graphs[which], fit_steps if which == "learned" else 0
        for name, order in orders_for(
            graph, lattice.paper_orders, model_order, steps, samples=samples, seed=repeat, l1=l1
        ).items():
            row = {"graph": which, "model_order": model_order, "l1": l1, "order": name, "d": order.d, "K": order.K}
            # False edges can make one of the paper's fixed orders too wide to fit. Its errors are then left out.
            with suppress(TooWideError):
                model = orderopt.fit(samples, graph, order, model_order=model_order, l1=l1)
                row["epsilon"] = mean_error(spin_conditionals(model))
                row |= {"epsilon_exact": _exact_error(model, lattice.moments), "kl": lattice.kl(model)}
            rows.append(row | {"floor": floor, **about})
    return {"rows": rows}


def true_distribution(model_order: int, counts: list[int], repeats: int, fit_steps: int) -> Row:
    """Figure 4. RISE sees two million samples; the conditionals are fitted to the distribution itself."""
    lattice = Lattice(5, "ferromagnet")
    about = _recovery(orderopt.learn_ising(lattice.draw(2_000_000)).graph, lattice.graph)
    graph = graph_of_ising(lattice.model, tuple(lattice.graph))
    draws = [_Draw(count, repeat) for count in counts for repeat in range(repeats)]
    floors = [_sampled_error(lattice.conditionals, lattice.moments, draw.generated, draw.repeat) for draw in draws]
    rows = []
    for name, order in orders_for(graph, lattice.paper_orders, model_order, fit_steps, train_count=10**12).items():
        model = fit_distribution(lattice.model, tree_of(order), model_order, AUTHORS_L1)
        exact = {"epsilon_exact": _exact_error(model, lattice.moments), "kl": lattice.kl(model)}
        for (count, repeat), floor in zip(draws, floors, strict=True):
            error = _sampled_error(spin_conditionals(model), lattice.moments, count, repeat)
            case = {"generated": count, "repeat": repeat, "order": name, "d": order.d, "K": order.K}
            rows.append(case | {"epsilon": error, **exact, "floor": floor, **about})
    return {"rows": rows}


def dwave_data(path: str, counts: list[int], repeats: int, fit_steps: int) -> Row:
    """Figure 7. The reference is the data's own moments."""
    samples = orderopt.read_samples(path)
    graph, reference = learn_as_the_authors(samples).graph, moments_of(samples.blocks())
    about = _recovery(graph, orderopt.read_graph("dwave"))
    draws = [_Draw(count, repeat) for count in counts for repeat in range(repeats)]
    floors = [resampling_floor([samples], reference, draw.generated, np.random.default_rng(draw)) for draw in draws]
    rows = []
    for name, order in orders_for(
        graph, {"sequential": "sequential", "cross": "cross"}, 3, fit_steps, samples=samples
    ).items():
        model = orderopt.fit(samples, graph, order, model_order=3, l1=AUTHORS_L1)
        exact = {"epsilon_exact": _exact_error(model, reference), "nll": -model.log_prob(samples) @ samples.frequencies}
        for (count, repeat), floor in zip(draws, floors, strict=True):
            error = _sampled_error(spin_conditionals(model), reference, count, repeat)
            case = {"generated": count, "repeat": repeat, "order": name, "d": order.d, "K": order.K}
            rows.append(case | {"epsilon": error, **exact, "floor": floor, **about})
    return {"rows": rows}


def many_orders(family: str, repeat: int, count: int) -> Row:
    """The hypothesis itself: orders of varied (d, K), made by moving a few variables of a good order."""
    lattice, rng = Lattice(5, family, repeat), np.random.default_rng(repeat)
    samples = lattice.draw(250_000)
    graph = orderopt.learn_ising(samples).graph
    bases: list[Sequence[Hashable]] = [
        *lattice.paper_orders.values(),
        orderopt.find_order(graph, objective="dk", steps=SEARCH_STEPS).order,
    ]
    rows = []
    for index in range(count):
        labels = list(bases[index % len(bases)])
        for _ in range(int(2 ** rng.uniform(0, 5))):
            labels.insert(rng.integers(len(labels)), labels.pop(rng.integers(len(labels))))
        order = orderopt.score_order(graph, labels)
        if order.d <= _MAX_VARIED_WIDTH:
            for truncation, model_order in ("full", order.d + 1), ("O = 2", 2):
                model = orderopt.fit(samples, graph, order, model_order=model_order, l1=AUTHORS_L1)
                rows.append({"truncation": truncation, "d": order.d, "K": order.K, "kl": lattice.kl(model)})
    return {"rows": [row | _recovery(graph, lattice.graph) for row in rows]}
