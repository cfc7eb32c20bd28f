import subprocess
import sys
from unittest.mock import patch

import networkx as nx
import numpy as np
import optuna
import pytest

import orderopt
from orderopt.core.ordering.elimination import eliminate
from orderopt.files.objects.models import index_graph
from orderopt.solvers.local.search import LocalSearch
from orderopt.solvers.problem import Problem, Solution
from orderopt.solvers.racing.race import THINNING
from orderopt.solvers.trees.triangulation import minimal_triangulation
from orderopt.support.budget import Budget
from tests.solvers.local.test_local import two_grids_ordered_well_on_one_side
from tests.solvers.local.test_study import trials

CUBIC = nx.random_regular_graph(3, 120, seed=0)


def test_trials_are_whole_searches_that_the_pruner_thins_out(tmp_path):
    result = orderopt.find_order(CUBIC, method="optuna", steps=16_000_000, storage=tmp_path / "study.log")
    raced = trials(tmp_path / "study.log")
    assert {trial.state for trial in raced} == {optuna.trial.TrialState.PRUNED, optuna.trial.TrialState.COMPLETE}
    assert any(THINNING in trial.intermediate_values for trial in raced)
    assert (result.d, result.K) <= min((trial.user_attrs["d"], trial.user_attrs["K"]) for trial in raced)
    for trial in raced:
        if trial.state == optuna.trial.TrialState.PRUNED:
            others = [other.intermediate_values.get(trial.last_step, np.inf) for other in raced if other is not trial]
            assert min(others) < trial.intermediate_values[trial.last_step]


@pytest.mark.parametrize("objective", ["dk", "size"])
def test_a_race_repeats_whatever_the_cores(objective, monkeypatch):
    monkeypatch.setattr("orderopt.solvers.local.contest._LEAST_LEG_PER_NODE", 0)
    options = {"method": "optuna", "objective": objective, "steps": 5_000_000}
    with patch.object(LocalSearch, "rival", autospec=True, side_effect=LocalSearch.rival) as rival:
        one, three = (orderopt.find_order(CUBIC, jobs=jobs, **options).order for jobs in (1, 3))
    assert one == three
    assert rival.called


def test_the_pool_joins_the_good_halves_of_two_rivals():
    graph, orders = two_grids_ordered_well_on_one_side()
    search = LocalSearch(Solution(Problem(graph), [orders[0]]), np.random.default_rng(0))
    for order in orders:
        rival = LocalSearch(Solution(Problem(graph), [minimal_triangulation(graph, order)[0]]), search.rng)
        assert rival.solution.width.d == 8
        search.take_in(rival, Budget())
    assert search.solution.width.d == 3


def test_a_rival_starts_afresh_and_leaves_the_search_as_it_was():
    graph = index_graph(CUBIC)[0]
    search = LocalSearch(Solution(Problem(graph), [np.arange(graph.n)]), np.random.default_rng(0))
    for _ in range(10):
        search.run_round(Budget())
    before, rival = search.solution.tree, search.rival("greedy", 1.0, np.random.default_rng(1))
    assert rival.solution.width.d == eliminate(graph, np.arange(graph.n)).sizes.max() > search.solution.width.d
    rival.run_round(Budget())
    assert search.solution.tree is before


def test_a_short_search_does_not_import_optuna():
    program = "import orderopt, sys; orderopt.find_order('torus:9', steps=10**6); assert 'optuna' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
