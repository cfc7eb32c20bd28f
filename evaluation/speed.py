"""Speed and memory: RISE and sampling beside their peers, the commands at growing sizes, and batches on two cores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dimod
import numpy as np
from dwave.samplers import TreeDecompositionSampler
from sklearn.linear_model import LogisticRegression

import orderopt
from evaluation.harness import Experiment, Row
from evaluation.instances import load, pace_files
from orderopt.support.compiling import clock

_TIMED_SPINS = (0, 30, 61)


def _seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best of some runs, without compilation."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def _command(*arguments: object, cache: Path | None = None) -> tuple[Row, str]:
    """The wall time and peak memory of one whole command, and its output."""
    # A child's peak memory starts from that of its parent, so a small process stands between.
    script = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"
    )
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    command = [sys.executable, "-c", script, sys.executable, "-m", "orderopt", *map(str, arguments)]
    started = time.perf_counter()
    *output, peak = subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment
    ).stdout.splitlines()
    return {"seconds": time.perf_counter() - started, "peak_mb": int(peak) // 1024}, "\n".join(output)


def learning(path: str) -> Row:
    samples = orderopt.read_samples(path)
    ours, rows = _seconds(lambda: orderopt.learn_ising(samples)) / samples.n, samples.to_array().astype(float)
    weight = 0.4 * np.sqrt(np.log(samples.n**2 / 0.05) / samples.reads)

    def regress(spin: int) -> float:
        # The logistic slope is twice the coupling, which is where the 2 in C comes from.
        peer = LogisticRegression(l1_ratio=1, solver="liblinear", C=2 / (weight * samples.reads))
        others = np.delete(rows, spin, axis=1)
        return _seconds(lambda: peer.fit(others, rows[:, spin], sample_weight=samples.counts))

    theirs = float(np.mean([regress(spin) for spin in _TIMED_SPINS]))
    row = {"job": "learn one D-Wave spin", "peer": "scikit-learn", "seconds": ours, "peer_seconds": theirs}
    return {"rows": [row | {"speed_up": theirs / ours, "peak_mb": _command("learn", "--samples", path)[0]["peak_mb"]}]}


def sampling(count: int) -> Row:
    graph = orderopt.read_graph("dwave")
    order = orderopt.find_order(graph)
    fields = {node: -field for node, field in graph.nodes(data="field")}
    energies = dimod.BinaryQuadraticModel.from_ising(fields, {(u, v): -j for u, v, j in graph.edges(data="coupling")})
    options: dict[str, Any] = {"elimination_order": order.elimination_order, "beta": 1.0, "marginals": False, "seed": 1}
    peer = TreeDecompositionSampler()
    model = orderopt.fit(peer.sample(energies, num_reads=count // 20, **options), graph, order)
    theirs = _seconds(lambda: peer.sample(energies, num_reads=count, **options), 3)
    ours = _seconds(lambda: model.sample(count), 3)
    row = {
        "job": f"draw {count:,} samples of 62 spins",
        "peer": "dwave-samplers",
        "seconds": ours,
        "peer_seconds": theirs,
    }
    return {"rows": [row | {"speed_up": theirs / ours}]}


def _search(job: str, *arguments: object, cache: Path | None = None) -> Row:
    cost, output = _command("search", *arguments, "--json", cache=cache)
    result = json.loads(output)
    return {"job": job, **cost, "search_seconds": result["seconds"], "d": result["d"], "K": result["K"]}


def commands(path: str | None) -> Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [{"job": "--help", **_command("--help")[0]}]
        rows += [_search(job, "--graph", "dwave", cache=folder) for job in ("dwave, first run", "dwave, compiled")]
        for side in 32, 100, 316:
            np.savetxt(folder / "grid.txt", np.array(load(f"grid:{side}").edges), "%d")
            rows.append(
                _search(f"shuffled grid, {side**2:,} nodes, 10 s", "--graph", folder / "grid.txt", "--time-limit", 10)
            )
        if path:
            rows.append(_search("he162, 95,695 nodes, 5 s", "--graph", path, "--time-limit", 5))
        for count in 1_000_000, 5_000_000:
            np.save(folder / "rows.npy", np.random.default_rng(0).integers(2, size=(count, 62), dtype=np.int8))
            flags = [
                "--samples",
                folder / "rows.npy",
                "--graph",
                "dwave",
                "--order",
                "cross",
                "--out",
                folder / "m.npz",
            ]
            rows.append({"job": f"fit {count:,} distinct rows of 62 spins", **_command("fit", *flags)[0]})
        flags = ["--model", folder / "m.npz", "--count", 10_000_000, "--out", folder / "rows.npy"]
        rows.append({"job": "sample 10,000,000 rows to a file", **_command("sample", *flags)[0]})
    return {"rows": rows}


def batches(jobs: int) -> Row:
    with tempfile.TemporaryDirectory() as name:
        plan = Path(name, "plan.toml")
        plan.write_text(
            f'[[job]]\ngraph = "grid:12"\nmethod = "local"\nsteps = 4_000_000\nseed = {list(range(jobs))}\n'
        )
        one, two = (_command("batch", plan, "--out", Path(name, str(n)), "--jobs", n)[0]["seconds"] for n in (1, 2))
    row = {"job": f"batch of {jobs} jobs on two cores", "peer": "one core", "seconds": two, "peer_seconds": one}
    return {"rows": [row | {"speed_up": one / two}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    rows = experiment.run(sampling, [{"count": 2000 if experiment.quick else 1_000_000}], workers=1)
    if not experiment.quick:
        if path := experiment.dwave_samples():
            rows += experiment.run(learning, [{"path": path}], workers=1)
        rows += experiment.run(batches, [{"jobs": 200}], workers=1)
        largest = pace_files(experiment.data, "heuristic").get("he162")
        experiment.write("scale", experiment.run(commands, [{"path": largest}], workers=1))
    experiment.write("speed", [{key: row[key] for key in row if key not in ("count", "jobs")} for row in rows])


if __name__ == "__main__":
    main()
