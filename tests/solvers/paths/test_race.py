import subprocess
import sys
from operator import attrgetter

import numpy as np
import optuna
import pytest

import orderopt
from evaluation.paths.networks import random_network, regular_network
from orderopt.solvers.paths.search import best_tree
from orderopt.solvers.problem import Study
from orderopt.solvers.trees.networks.network import TensorNetwork
from orderopt.support.budget import Budget
from tests.solvers.local.test_study import trials


def network_of(inputs, output, sizes):
    return TensorNetwork.of(inputs, output, sizes.get)


CUBIC = network_of(*regular_network(40))


def search(storage, steps=8e6, max_size=16, name=None, jobs=1):
    return best_tree(CUBIC, max_size, 0, Budget(steps=steps, jobs=jobs), True, study=Study(str(storage), name))


@pytest.fixture(autouse=True)
def _short_legs(monkeypatch):
    monkeypatch.setattr("orderopt.solvers.paths.contest._SLICED_LEG_PER_TENSOR", 3000)


def test_optuna_draws_and_prunes_the_trials_and_the_cores_change_nothing(tmp_path):
    one, three = (search(tmp_path / f"{jobs}.log", jobs=jobs) for jobs in (1, 3))
    assert one == three
    assert one.sliced
    assert one.largest <= 16
    raced = trials(tmp_path / "1.log")
    assert [*map(attrgetter("params", "value"), raced)] == [
        *map(attrgetter("params", "value"), trials(tmp_path / "3.log"))
    ]
    assert {trial.state for trial in raced} == {optuna.trial.TrialState.PRUNED, optuna.trial.TrialState.COMPLETE}
    assert all(set(trial.params) == {"start", "temperature", "penalty"} for trial in raced)
    assert np.log2(one.flops) <= min(trial.value for trial in raced) + 1e-9


def test_a_study_of_paths_resumes_and_belongs_to_its_limit(tmp_path):
    first = search(journal := tmp_path / "study.log", steps=2e6, name="mine")
    assert search(journal, steps=1, name="mine").flops <= first.flops < search(tmp_path / "new.log", steps=1).flops
    with pytest.raises(orderopt.InputError, match="another graph, network or goal"):
        search(journal, max_size=32, name="mine")


@pytest.mark.parametrize("stored", ["text", {"pairs": [[0, 1]], "sliced": []}, {"sliced": [10**6]}, {"sliced": [-1]}])
def test_a_damaged_stored_tree_is_replaced(tmp_path, stored):
    search(url := f"sqlite:///{tmp_path}/study.db", steps=1)
    study = optuna.load_study(study_name=None, storage=url)
    damaged = study.user_attrs["best_tree"] | stored if isinstance(stored, dict) else stored
    study.set_user_attr("best_tree", damaged)
    assert search(url, steps=1).largest <= 16
    assert study.user_attrs["best_tree"] != damaged


@pytest.mark.parametrize("count", [1, 2, 3, 12, 13])
@pytest.mark.parametrize("budget", [{"steps": 1e5}, {"deadline": 0}])
def test_a_sliced_tree_fits_at_any_size_and_budget(count, budget):
    network = network_of(*random_network(count, seed=3, indices=count + 2))
    assert best_tree(network, 1, 0, Budget(**budget), slicing=True).largest == 1


def test_a_quick_path_does_not_import_optuna():
    call = "orderopt.find_path([(k, (k + 1) % 30) for k in range(30)], [], dict.fromkeys(range(30), 2))"
    subprocess.run(
        [sys.executable, "-c", f"import orderopt, sys; {call}; assert 'optuna' not in sys.modules"], check=True
    )
