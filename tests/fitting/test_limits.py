"""What a fit does when its time, its size or its arguments are at a limit. No test here reads the clock."""

import logging
import signal
import warnings

import numpy as np
import pytest

import orderopt
from evaluation.fitted import Lattice
from orderopt.fitting.learning import neighbourhoods
from orderopt.fitting.learning.interface import Fold, OrderLimits
from orderopt.fitting.selection import Selection
from orderopt.support.budget import Budget

SAMPLES = Lattice(2, "glass").draw(500)
ROUTES = ["auto", "selected", "derived", "full"]


def stopping_at(text):
    """A budget that expires when the progress first starts with `text`."""
    budget = Budget()
    budget.report = lambda line: budget.stop.set() if line.startswith(text) else None
    return budget


@pytest.mark.parametrize("conditionals", ROUTES)
def test_a_fit_warns_only_if_it_was_cut_short(conditionals, recwarn):
    orderopt.fit(SAMPLES, conditionals=conditionals, time_limit=1000)
    assert not [each for each in recwarn if each.category is orderopt.ConvergenceWarning]
    with pytest.warns(orderopt.ConvergenceWarning, match="cut short by its time limit"):
        orderopt.fit(SAMPLES, conditionals=conditionals, time_limit=1e-9)


def test_a_first_fit_that_was_cut_short_is_taken_up_again():
    reads, limits = Fold(SAMPLES, None), OrderLimits()
    chosen, whole = (Selection(reads, limits, 0, each) for each in (stopping_at("fitting single spins"), Budget()))
    assert "of 4 variables are not fully fitted" in chosen.shortfalls()[0]
    chosen.improve(Budget(steps=0))
    assert not chosen.shortfalls()
    assert chosen.fit.objective == pytest.approx(whole.fit.objective, 0.02)


def test_a_fit_that_saw_only_some_reads_says_so():
    samples = orderopt.as_samples(np.random.default_rng(0).choice([-1, 1], (40_000, 20))).distinct()
    chosen = Selection(Fold(samples, None), OrderLimits(), 0, Budget())
    assert not chosen.refit(stopping_at("fitting all reads"))
    assert "of the 40,000 training reads" in chosen.shortfalls()[0]
    assert chosen.refit(Budget())
    assert not chosen.shortfalls()


def test_unscreened_learning_stops_between_spins():
    found = neighbourhoods.from_all_spins(SAMPLES, 0.01, False, stopping_at("learning the graph"))
    assert found.matrix[0].any()
    assert not found.matrix[1:, 1:].any()


@pytest.mark.parametrize("conditionals", ROUTES)
def test_too_many_spins_are_refused_before_any_work(conditionals):
    rows = np.random.default_rng(0).choice([-1, 1], (40, 4097))
    with pytest.raises(orderopt.InputError, match="at most 4,096"):
        orderopt.fit(rows, conditionals=conditionals, progress=pytest.fail)


def test_numbers_of_any_kind_work():
    plain = orderopt.fit(SAMPLES, "grid:2", "sequential", model_order=2, l1=0.01)
    odd = orderopt.fit(SAMPLES, "grid:2", "sequential", model_order=2.0, l1=np.array(0.01), seed=None, jobs=1.0)
    assert list(odd.terms) == list(plain.terms)
    assert orderopt.fit(SAMPLES, conditionals="selected", seed=None).labels == plain.labels
    assert type(orderopt.learn_ising(SAMPLES, penalty=np.array(0.4), threshold=np.array(0.1)).threshold) is float


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (orderopt.fit, {"model_order": 2.5}),
        (orderopt.fit, {"l1": "small"}),
        (orderopt.fit, {"time_limit": "5"}),
        (orderopt.fit, {"seed": 1.5}),
        (orderopt.learn_ising, {"penalty": None}),
        (orderopt.learn_ising, {"threshold": "auto"}),
        (orderopt.learn_ising, {"jobs": 1.5}),
    ],
)
def test_other_values_are_refused(function, arguments):
    with pytest.raises(orderopt.InputError):
        function(SAMPLES, **arguments)


def test_the_host_program_is_left_as_it_was():
    def state():
        loggers = [(logger.level, list(logger.handlers)) for logger in map(logging.getLogger, (None, "orderopt"))]
        handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
        return list(warnings.filters), loggers, handlers, np.geterr(), np.random.get_state()[1].tolist()

    orderopt.fit(SAMPLES)  # Libraries may add warning filters as they are imported.
    before = state()
    orderopt.fit(SAMPLES, jobs=-1)
    orderopt.learn_ising(SAMPLES, jobs=-1)
    assert state() == before
