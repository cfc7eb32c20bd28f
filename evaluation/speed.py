"""Speed and memory: RISE and sampling beside their peers, and batches on two cores."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import dimod
import numpy as np
from dwave.samplers import TreeDecompositionSampler
from sklearn.linear_model import LogisticRegression

import orderopt
from evaluation.harness import Experiment, Row, without
from orderopt.support.compiling import clock
from orderopt.support.settings import DEFAULT_PENALTY

_TIMED_SPINS = (0, 30, 61)
"""The first, a middle and the last of the 62, since the peer is too slow to run on all."""


class Finished(NamedTuple):
    cost: Row
    output: str


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best of some runs, without compilation."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def run_command(*arguments: object, cache: Path | None = None, may_refuse: bool = False) -> Finished:
    """The wall time, CPU time and peak memory of one whole command, with any `refusal` of its input, and its output."""
    # A child's peak memory starts from that of its parent, so a small process stands between.
    script = (
        "import resource as r, subprocess as s, sys; code = s.run(sys.argv[1:]).returncode; "
        "u = r.getrusage(-1); print(u.ru_maxrss, u.ru_utime + u.ru_stime); sys.exit(code)"
    )
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    command = [sys.executable, "-c", script, sys.executable, "-m", "orderopt", *map(str, arguments)]
    started = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    is_refused = may_refuse and finished.returncode == 2
    if not is_refused:
        finished.check_returncode()
    *output, usage = finished.stdout.splitlines()
    seconds, (peak, cpu) = time.perf_counter() - started, usage.split()
    cost = {"seconds": seconds, "cpu_seconds": float(cpu), "peak_mb": int(peak) // 1024}
    refusal = {"refusal": finished.stderr.splitlines()[-1]} if is_refused else {}
    return Finished(cost | refusal, output="\n".join(output))


def learning(path: str) -> Row:
    samples = orderopt.read_samples(path)
    ours, rows = _seconds(lambda: orderopt.learn_ising(samples)) / samples.n, samples.to_array().astype(float)
    # The L1 weight that `learn_ising` uses.
    weight = DEFAULT_PENALTY * np.sqrt(np.log(samples.n**2 / 0.05) / samples.reads)

    def regress(spin: int) -> float:
        # The logistic slope is twice the coupling, which is where the 2 in C comes from.
        peer = LogisticRegression(l1_ratio=1, solver="liblinear", C=2 / (weight * samples.reads))
        others = np.delete(rows, spin, axis=1)
        return _seconds(lambda: peer.fit(others, rows[:, spin], sample_weight=samples.counts))

    theirs = float(np.mean([regress(spin) for spin in _TIMED_SPINS]))
    row = {"job": "learn one D-Wave spin", "peer": "scikit-learn", "seconds": ours, "peer_seconds": theirs}
    return {
        "rows": [row | {"speed_up": theirs / ours, "peak_mb": run_command("learn", "--samples", path).cost["peak_mb"]}]
    }


def sampling(count: int) -> Row:
    graph = orderopt.read_graph("dwave")
    order = orderopt.find_order(graph, objective="dk")
    fields = {node: -field for node, field in graph.nodes(data="field")}
    energies = dimod.BinaryQuadraticModel.from_ising(fields, {(u, v): -j for u, v, j in graph.edges(data="coupling")})
    options: dict[str, Any] = {"elimination_order": order.elimination_order, "beta": 1.0, "marginals": False, "seed": 1}
    peer = TreeDecompositionSampler()
    model = orderopt.fit(peer.sample(energies, num_reads=count // 20, **options), graph, order, conditionals="full")
    theirs = _seconds(lambda: peer.sample(energies, num_reads=count, **options), repeats=3)
    ours = _seconds(lambda: model.sample(count), repeats=3)
    row = {
        "job": f"draw {count:,} samples of 62 spins",
        "peer": "dwave-samplers",
        "seconds": ours,
        "peer_seconds": theirs,
    }
    return {"rows": [row | {"speed_up": theirs / ours}]}


def batches(jobs: int) -> Row:
    with tempfile.TemporaryDirectory() as name:
        plan = Path(name, "plan.toml")
        plan.write_text(
            f'[[job]]\ngraph = "grid:12"\nmethod = "local"\nsteps = 4_000_000\nseed = {list(range(jobs))}\n'
        )
        one, two = (
            run_command("batch", plan, "--out", Path(name, str(n)), "--jobs", n).cost["seconds"] for n in (1, 2)
        )
    row = {"job": f"batch of {jobs} jobs on two cores", "peer": "one core", "seconds": two, "peer_seconds": one}
    return {"rows": [row | {"speed_up": one / two}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    rows = experiment.run(sampling, [{"count": 2000 if experiment.quick else 1_000_000}], workers=1)
    if not experiment.quick:
        if path := experiment.dwave_samples():
            rows += experiment.run(learning, [{"path": path}], workers=1)
        rows += experiment.run(batches, [{"jobs": 200}], workers=1)
    experiment.write("speed", without(rows, "count", "jobs"))


if __name__ == "__main__":
    main()
