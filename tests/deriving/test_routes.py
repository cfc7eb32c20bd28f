"""A route that the rest of a derivation knows nothing of, against enumeration."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from orderopt.core.ising import IsingModel
from orderopt.core.ordering.elimination import eliminate
from orderopt.core.weighted import WeightedSampler
from orderopt.deriving import derivation
from orderopt.deriving.approximation import approximate
from orderopt.deriving.candidates import Candidate
from orderopt.deriving.least import least_conditionals, least_draws
from orderopt.deriving.projection.terms import NO_TERMS
from orderopt.deriving.route import Route
from orderopt.support.budget import Budget
from orderopt.support.settings.deriving import DeriveOptions
from tests.oracles import enumerate_ising

pytestmark = pytest.mark.usefixtures("little_work")

ORDER = np.arange(8)
RING = IsingModel(np.full(8, 0.1), np.array([*pairwise(ORDER), (0, 7)]), np.linspace(-1, 1, 8))
LOG_Z = enumerate_ising(RING)[2]


class WithoutMessages(Route):
    is_last = True

    def candidates(self, handover, later, budget):
        sampler = WeightedSampler(least_conditionals(RING, 1.0, ORDER), [NO_TERMS.polynomial()] * RING.n)
        return [Candidate.of("no messages", sampler, 1024, self.problem.rng)]


class NeverApplies(WithoutMessages):
    def applies(self):
        return False


class Doubting(WithoutMessages):
    doubts = ("it has doubts",)


class Faulting(WithoutMessages):
    def examine(self, figures, states, tolerance, gauge):
        return figures, ["it sees a fault"]


class KnowingMore(WithoutMessages):
    def witnesses(self, gauge, best, budget):
        witness = gauge.witness("its witness", gauge.draws(least_draws(RING, 1.0, ORDER, self.problem.rng)))
        return [replace(witness, figures=witness.figures.with_log_z(lift=2.0, widening=0.0))]


def report_with(route, monkeypatch):
    monkeypatch.setattr(derivation, "ROUTES", (route, *derivation.ROUTES))
    return approximate(RING, 1.0, {"sequential": eliminate(RING.graph, ORDER)}, DeriveOptions(), Budget())[0].report


@pytest.mark.parametrize(("route", "order"), [(WithoutMessages, "no messages"), (NeverApplies, "sequential")])
def test_a_route_that_applies_is_measured_like_any_other(route, order, monkeypatch):
    report = report_with(route, monkeypatch)
    assert (report.order, report.converged) == (order, True)
    assert abs(report.log_z - LOG_Z) < 4 * report.log_z_error < 0.1


@pytest.mark.parametrize(
    ("route", "note"), [(Doubting, "it has doubts"), (Faulting, "it sees a fault"), (KnowingMore, "its witness gave")]
)
def test_what_a_route_knows_can_keep_a_result_from_converging(route, note, monkeypatch):
    report = report_with(route, monkeypatch)
    assert not report.converged and note in report.notes[0]
