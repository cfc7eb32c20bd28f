"""Today's code beside the recorded outputs of release 1.2. Exact figures agree, and estimates are no worse."""

import json

import pytest

from tests.recorded.jobs import JOBS, OUTPUTS

RECORDED = json.loads(OUTPUTS.read_text())


def of_kind(kind):
    return pytest.mark.parametrize("name", [name for name in JOBS if name.startswith(kind)])


@of_kind("search")
def test_a_search_is_no_worse(name):
    found, recorded = JOBS[name](), RECORDED[name]
    measures = {"search terms": ["terms"], "search size": ["table_size"], "search fit": ["d"]}.get(name, ["d", "K"])
    # The count of terms varies by seed: release 1.2's own search gives 914 to 933 on ten seeds.
    noise = 1.01 if name == "search terms" else 1
    assert [found[key] for key in measures] <= [noise * recorded[key] for key in measures]
    assert found["lower_d"] >= recorded["lower_d"]


@of_kind("path")
def test_a_path_is_no_dearer(name):
    # The annealed path varies by seed: release 1.2's own search misses its recorded figure on most other seeds.
    noise = 1 if name == "path exact" else 1.01
    assert JOBS[name]()["flops"] <= noise * RECORDED[name]["flops"]


@of_kind("derive")
def test_a_derivation_agrees(name):
    found, recorded = JOBS[name](), RECORDED[name]
    assert found["exact"] == recorded["exact"]
    if error := recorded["log_z_error"]:
        assert found["log_z"] == pytest.approx(recorded["log_z"], abs=6 * error)
        assert found["log_z_error"] < 2 * error
        assert found["marginal"] == pytest.approx(recorded["marginal"], abs=0.02)
    else:
        for key, figure in recorded.items():
            assert found[key] == (figure and pytest.approx(figure, rel=1e-8)), key


@of_kind("fit")
def test_a_fit_is_no_worse(name):
    assert JOBS[name]()["nll"] < RECORDED[name]["nll"] + 0.005
