"""Signals, outputs that cannot be written, and flags that change nothing."""

import errno
import json
import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from joblib import cpu_count

from orderopt.commands.main import main
from orderopt.support.cores import cores
from orderopt.support.interrupts import stopping_on_interrupt, termination_as_interrupt

CASES = Path(__file__).parents[1] / "files" / "cases"
COMMAND = [sys.executable, "-m", "orderopt"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc and /dev/full")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_and_saves_and_exits_130(tmp_path, how):
    # Progress is logged at once, so that the test need not wait for it.
    script = "from orderopt.commands import main, terminal; terminal._LOG_SECONDS = 0; raise SystemExit(main.main())"
    flags = ["--graph", "grid:20", "--time-limit", "300", "--jobs", "2", "--json", "--out", tmp_path / "best.json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, "search", *flags], **pipes) as process:
        next(line for line in process.stderr if "best (" in line)
        process.send_signal(how)
        out, _ = process.communicate(timeout=120)
    assert process.returncode == 130
    assert json.loads(out)["order"] == json.loads((tmp_path / "best.json").read_text())["order"]


def test_a_repeated_sigterm_does_not_cut_the_saving_short():
    with termination_as_interrupt():
        with stopping_on_interrupt(stop := threading.Event()):
            for _ in range(2):
                signal.raise_signal(signal.SIGTERM)
        assert stop.is_set()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
    with stopping_on_interrupt(stop):
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@on_linux
@pytest.mark.parametrize(
    "arguments",
    [
        "search --graph grid:12 --out /proc/order.json",
        "search --graph grid:12 --plot /proc/order.png",
        "learn --samples absent.csv --out /proc/couplings.csv",
        "fit --samples absent.csv --out /proc/model.npz",
        "derive --graph absent.csv --out /proc/model.npz",
        "sample --model absent.npz --out /proc/rows.npy",
    ],
)
def test_an_output_is_tried_before_anything_is_read(cli, arguments):
    (line,) = cli(*arguments.split(), status=2).err.splitlines()
    assert "cannot write it" in line


@pytest.mark.parametrize("name", ["pipe.txt", "link.txt"])
def test_a_named_pipe_is_written_through(cli, tmp_path, name):
    os.mkfifo(pipe := tmp_path / "pipe.txt")
    (tmp_path / "link.txt").symlink_to(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        cli("score", "--graph", "grid:2", "--out", tmp_path / name)
        assert reader.read() == "1\n2\n3\n4\n"
    assert stat.S_ISFIFO(pipe.stat().st_mode)


def test_a_graph_may_come_through_a_pipe(cli, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["1 2\n2 3\n"], daemon=True).start()
    assert cli("score", "--graph", pipe, "--json").json["graph"] == {"name": "pipe", "nodes": 3, "edges": 2}


@on_linux
@pytest.mark.parametrize(("target", "status", "cause"), [("full", 2, "No space left"), ("closed", 141, "was closed")])
def test_a_failing_standard_output_gives_one_line_and_keeps_the_file(tmp_path, target, status, cause):
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(writer, "w") as closed:
        command = [*COMMAND, "score", "--graph", "grid:3", "--out", tmp_path / "order.json"]
        run = subprocess.run(command, stdout=full if target == "full" else closed, stderr=subprocess.PIPE, text=True)
    lines = [line for line in run.stderr.splitlines() if not line.startswith(("read ", "compiling "))]
    assert (run.returncode, len(lines), cause in lines[0]) == (status, 1, True)
    assert json.loads((tmp_path / "order.json").read_text())["d"] == 3


@on_linux
def test_a_full_log_costs_nothing(tmp_path, monkeypatch):
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stderr", full)
        assert main(["score", "--graph", "grid:3", "--out", str(tmp_path / "order.json")]) == 0
    assert (tmp_path / "order.json").exists()


def test_a_disk_that_fills_during_the_search_still_leaves_the_printed_order(cli, write, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    run = cli("search", "--graph", "grid:3", "--out", old := write("order.json", "old"), "--json", status=2)
    assert (run.json["d"], old.read_text(), run.err.count("No space left")) == (3, "old", 1)


def test_running_out_of_memory_gives_one_line(cli, monkeypatch):
    monkeypatch.setattr("orderopt.commands.search.load_graph", lambda *_: bytearray(2**60))
    assert cli("search", "--graph", "grid:3", status=2).err == "error: out of memory\n"


def test_absurd_jobs_are_capped(cli):
    assert [cores(jobs) for jobs in (1, -1, 10**9)] == [1, cpu_count(), cpu_count()]
    assert cli("search", "--graph", "grid:12", "--steps", 1000, "--jobs", 100_000).err.count("capped at") == 1
    assert "1 or more" in cli("search", "--graph", "grid:3", "--jobs", 0, status=2).err


@pytest.mark.parametrize("threshold", ["nan", "-1"])
def test_a_threshold_must_be_a_size(cli, threshold):
    assert "0 or more" in cli("search", "--graph", CASES / "default.graphml", f"--threshold={threshold}", status=2).err


@pytest.mark.parametrize(
    ("graph", "flag", "value"),
    [
        ("grid:3", "--header", "yes"),
        ("grid:3", "--penalty", 0.4),
        ("grid:3", "--threshold", 0.1),
        ("grid:3", "--graph-format", "edges"),
        (CASES / "market.mm", "--edge-columns", "1,2"),
        (CASES / "unsymmetric.csv", "--repeats", "sum"),
    ],
)
def test_a_flag_with_no_effect_is_reported(cli, graph, flag, value):
    run = cli("search", "--graph", graph, "--steps", 1000, flag, value)
    assert (run.err + run.out).count(f"{flag} has no effect") == 1


@pytest.mark.parametrize(
    ("flag", "name", "note"),
    [("--graph", "qbsolv.qubo", "opposite sign"), ("--samples", "samples-id.csv", "'id' is ignored")],
)
def test_a_change_of_meaning_is_said_once_and_saved(cli, tmp_path, flag, name, note):
    run = cli("search", flag, CASES / name, "--steps", 1000, "--out", tmp_path / "order.json")
    assert " ".join((run.err + run.out).split()).count(note) == 1
    assert note in " ".join(json.loads((tmp_path / "order.json").read_text())["notes"])


def test_the_flags_that_settle_columns(cli, write):
    edges = write("edges.csv", "a,b,c,d\n0.5,1,2,9\n0.25,2,1,9\n")
    flags = "--edge-columns", "b,c,a", "--repeats", "sum", "--json"
    assert cli("score", "--graph", edges, *flags, "--threshold", 0.7).json["graph"]["edges"] == 1
    samples = write("samples.csv", "x,age,y,n\n1,34,0,5\n0,51,1,3\n")
    assert "8 reads, 2 spins" in cli("learn", "--samples", samples, "--column-roles", "age=ignore, 4=count").err
