import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster

import orderopt
from orderopt.commands.batches.runner import BatchRun, BatchTask
from orderopt.support.errors import InputError

PLAN = """
[defaults]
steps = 300_000

[[job]]
graph = ["torus:6", "ring.txt"]
method = ["local", "greedy"]
seed = [1, 2]
"""


@pytest.fixture
def plan(write):
    write("ring.txt", "1 2\n2 3\n3 4\n4 1\n")
    return write("plan.toml", PLAN)


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, processes=True
    )


@pytest.fixture(scope="module")
def cluster():
    # By default a task may kill four workers before Dask gives it up, and each takes seconds to restart.
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), local_cluster(2) as local:
        yield local.scheduler_address


def summary(folder):
    with (folder / "summary.csv").open() as file:
        return list(csv.DictReader(file))


def orders(folder):
    return {path.name: json.loads(path.read_text())["order"] for path in folder.glob("*.json")}


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.json")}


def test_one_worker_two_and_dask_agree(cli, plan, tmp_path, cluster):
    for name, flags in {"one": ["--jobs", 1], "two": ["--jobs", 2], "dask": ["--scheduler", cluster]}.items():
        assert "sequential (12, " in cli("batch", plan, "--out", tmp_path / name, *flags).out
    assert len(orders(tmp_path / "one")) == 8
    assert orders(tmp_path / "one") == orders(tmp_path / "two") == orders(tmp_path / "dask")


def test_a_second_run_does_only_what_changed(cli, plan, write, tmp_path):
    cli("batch", plan, "--out", out := tmp_path / "out")
    before = stamps(out)
    assert ", 0 to run" in cli("batch", plan, "--out", out).err
    write("ring.txt", "1 2\n2 3\n3 4\n4 5\n")
    assert ", 4 to run" in cli("batch", plan, "--out", out).err
    assert before.items() <= stamps(out).items()
    assert {row["d"] for row in summary(out) if "ring" in row["graph"]} == {"1"}


def test_a_bad_job_fails_alone_and_by_name(cli, write, tmp_path):
    plan = write("plan.toml", '[[job]]\ngraph = ["grid:3", "=missing.gr", "grid:4"]\n')
    assert "failed: =missing.gr" in cli("batch", plan, "--out", out := tmp_path / "out", status=1).err
    assert [(row["graph"], row["status"], row["K"]) for row in summary(out)] == [
        ("grid:3", "ok", "2"),
        ("'=missing.gr", "failed", ""),
        ("grid:4", "ok", "4"),
    ]
    assert len(orders(out)) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("time_limt = 1", "did you mean 'time_limit'"),
        ('seed = "one"', "takes one int"),
        ("[jobs]", "unknown table"),
        ("seed =", "line 4"),
    ],
)
def test_a_mistake_is_refused_before_any_job_starts(cli, write, tmp_path, line, message):
    plan = write("plan.toml", f'[[job]]\ngraph = "grid:3"\n\n{line}\n')
    assert message in cli("batch", plan, "--out", tmp_path / "out", status=2).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_a_dead_worker_costs_no_other_job(tmp_path, request, backend):
    def work(number):
        time.sleep(0.05)
        if number == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"number": number}

    tasks = [BatchTask(f"job {number}", work, {"number": number}) for number in range(8)]
    run = BatchRun(tasks, tmp_path)
    run.execute(2, request.getfixturevalue("cluster") if backend == "dask" else None)
    assert sorted(result["number"] for result in run.results.values()) == [0, 1, 2, 4, 5, 6, 7]
    assert list(run.errors) == [tasks[3].file_name]


@pytest.mark.filterwarnings("ignore:Port 8787")
def test_a_lost_scheduler_keeps_what_was_finished(tmp_path):
    def work(number):
        time.sleep(0.3 * bool(number))
        return {"number": number}

    def end_the_scheduler():
        while not stamps(tmp_path):
            time.sleep(0.01)
        local.close()

    run = BatchRun([BatchTask(f"job {number}", work, {"number": number}) for number in range(100)], tmp_path)
    local = local_cluster(1)
    (ender := threading.Thread(target=end_the_scheduler, daemon=True)).start()
    with pytest.raises(InputError, match=r"lost the scheduler .* are saved"):
        run.execute(1, local.scheduler_address)
    ender.join()
    assert 0 < len(run.results) == len(stamps(tmp_path)) < 100
    assert not run.errors


def test_the_kernels_are_compiled_where_a_signal_can_end_it(cli, write, tmp_path, monkeypatch):
    def note_process(jobs):
        (tmp_path / "process").write_text(str(os.getpid()))

    monkeypatch.setattr("orderopt.commands.batch.cores", lambda _: 2)
    monkeypatch.setattr("orderopt.commands.batch.warm_up", note_process)
    plan = write("plan.toml", '[[job]]\ngraph = ["missing.gr", "absent.gr"]\n')
    cli("batch", plan, "--out", tmp_path / "out", status=1)
    assert int((tmp_path / "process").read_text()) != os.getpid()


def test_a_killed_batch_loses_and_repeats_nothing(cli, write, tmp_path):
    plan = write(
        "plan.toml", f'[[job]]\ngraph = "grid:12"\nmethod = "local"\nsteps = 500_000\nseed = {list(range(12))}\n'
    )
    command = [sys.executable, "-m", "orderopt", "batch", plan, "--out", out := tmp_path / "out", "--jobs", "1"]
    before = {}
    for how, status in (signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL):
        with subprocess.Popen(command) as process:
            while len(stamps(out)) == len(before) and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(how)
        assert (process.returncode, len(summary(out))) == (status, 12)
        before = stamps(out) | before
    assert f", {12 - len(before)} to run" in cli("batch", plan, "--out", out).err
    assert before.items() <= stamps(out).items()
    assert [row["status"] for row in summary(out)] == ["ok"] * 12


def test_a_campaign_varies_any_setting_and_keeps_the_instance_apart_from_the_search(cli, write, tmp_path):
    settings = 'graph = "grid:3"\ncouplings = "glass"\nevaluate = true\ncount = 100\nsteps = 100_000\n'
    lists = "instance = [4, 5]\ntrain_count = [500, 1000]\nfirst = [[1, 2], [9]]\n"
    plan, out = write("plan.toml", f"[[job]]\n{settings}{lists}"), tmp_path / "out"
    cli("batch", plan, "--out", out, "--jobs", 1, "--plot", out / "plot.svg")
    rows = summary(out)
    assert len({(row["instance"], row["train_count"], row["first"]) for row in rows}) == 8
    assert "train_count = 500, first = 1,2" in (out / "plot.svg").read_text()
    graph = orderopt.read_graph("grid:3", couplings="glass", seed=5)
    alone = orderopt.find_order(graph, first=[9], evaluate=True, count=100, steps=100_000, train_count=1000)
    for name, baseline in alone.baselines.items():
        assert int(rows[-1][f"{name}_K"]) == baseline.K
        assert float(rows[-1][f"{name}_kl"]) == pytest.approx(alone.comparison.orders[name].kl)


def test_a_folder_keeps_the_default_objective_that_it_began_with(cli, write, tmp_path):
    old = shutil.copytree(Path(__file__).parents[2] / "formats" / "v1", tmp_path / "v1")
    for objective, to_run, labels in ("", 0, {"dk"}), ('"dk"', 0, {"dk"}), ('["dk", "auto"]', 2, {"dk", "auto"}):
        line = objective and f"objective = {objective}"
        (plan := old / "next.toml").write_text((old / "plan.toml").read_text() + line)
        assert f", {to_run} to run" in cli("batch", plan, "--out", old / "batch", "--jobs", 1).err
        assert {row["objective"] for row in summary(old / "batch")} == labels
    # In a new folder, a search for dk does not stand in for the default.
    for line in 'objective = "dk"', "":
        plan = write("plan.toml", f'[[job]]\ngraph = "grid:2"\n{line}')
        assert ", 1 to run" in cli("batch", plan, "--out", tmp_path / "new").err
