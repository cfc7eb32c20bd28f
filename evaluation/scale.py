"""The CPU time and memory of whole commands, at growing sizes."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evaluation.harness import Experiment, Row, without
from evaluation.instances import load, pace_files
from evaluation.speed import run_command


def _search(job: str, *arguments: object, cache: Path | None = None) -> Row:
    cost, output = run_command("search", *arguments, "--json", cache=cache)
    result = json.loads(output)
    return {"job": job, **cost, "search_seconds": result["seconds"], "d": result["d"], "K": result["K"]}


def commands(path: str | None) -> Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [{"job": "--help", **run_command("--help").cost}]
        rows += [_search(f"grid:6, {job}", "--graph", "grid:6", cache=folder) for job in ("first run", "compiled")]
        rows.append(_search("dwave, no tie-break", "--graph", "dwave", "--no-tie-break"))
        for side in 32, 100, 316:
            np.savetxt(folder / "grid.txt", np.array(load(f"grid:{side}").edges), "%d")
            rows.append(
                _search(f"shuffled grid, {side**2:,} nodes, 3 s", "--graph", folder / "grid.txt", "--time-limit", 3)
            )
        if path:
            rows.append(_search("he162, 95,695 nodes, 5 s", "--graph", path, "--time-limit", 5))
        spins, model = folder / "rows.npy", folder / "m.npz"
        for count in 1_000_000, 5_000_000:
            np.save(spins, np.random.default_rng(0).integers(2, size=(count, 62), dtype=np.int8))
            fitted = run_command("fit", "--samples", spins, "--graph", "dwave", "--order", "cross", "--out", model)
            rows.append({"job": f"fit {count:,} distinct rows of 62 spins", **fitted.cost})
        sampled = run_command("sample", "--model", model, "--count", 10_000_000, "--out", spins)
        rows.append({"job": "sample 10,000,000 rows to a file", **sampled.cost})
    return {"rows": rows}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    rows = experiment.run(commands, [{"path": pace_files(experiment.data, "heuristic").get("he162")}], workers=1)
    experiment.write("scale", without(rows, "seconds"))


if __name__ == "__main__":
    main()
