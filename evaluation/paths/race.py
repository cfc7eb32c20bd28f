"""Sliced paths from the race, beside one run of the same time, and beside two cores in half of it."""

import math
import time
from collections.abc import Sequence
from statistics import median

import numpy as np

from evaluation.harness import Experiment, Row, grouped
from evaluation.paths.networks import regular_network
from orderopt.files.networks import read_network
from orderopt.solvers.paths.pieces import sliced_tree
from orderopt.solvers.paths.search import best_tree
from orderopt.solvers.trees.networks.network import TensorNetwork
from orderopt.solvers.trees.networks.slicing import Squeeze
from orderopt.support.budget import Budget

_LIMITS = ("sycamore_n53_m20_s0_e0_pABCDCDAB", 30), ("sycamore_n53_m20_s0_e0_pABCDCDAB", 27), ("cubic_6x6x10", 28)
_SECONDS = 12
_SEEDS = 3
_UNSLICED_SHARE = 0.05
"""Of one run, for the tree that it slices."""


def raced_path(path: str, network: str, log2_limit: int, variant: str, seed: int, seconds: float) -> Row:
    inputs, output, sizes = read_network(path) if path else regular_network(30)
    tensors, limit = TensorNetwork.of(inputs, output, sizes.__getitem__), 2**log2_limit
    best_tree(tensors, limit, seed, Budget(steps=1e6), slicing=True)  # This loads the kernels, which is not timed.
    started = time.process_time()
    jobs = 2 if variant == "two cores" else 1
    budget = Budget.of(seconds / jobs, jobs=jobs)
    if variant == "one run":
        tree = best_tree(tensors, None, seed, budget.part(_UNSLICED_SHARE))
        # It asks for more steps than there is time for, so that it follows the clock to the end.
        steps = 4 * budget.steps_in_time()
        tree = tree and sliced_tree(tensors, tree, Squeeze(), steps, np.random.default_rng(seed), budget, limit)
    else:
        tree = best_tree(tensors, limit, seed, budget, slicing=True)
    assert tree
    return {"rows": [{"log2_flops": math.log2(tree.flops), "cpu_seconds": time.process_time() - started}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    limits, seconds, seeds = ([("", 3)], 0.05, 1) if experiment.quick else (_LIMITS, _SECONDS, _SEEDS)
    cases = [
        {
            "path": name and str(experiment.data / f"tensor-networks/{name}.json.xz"),
            "network": name,
            "log2_limit": limit,
        }
        | {"variant": variant, "seed": seed, "seconds": seconds}
        for seed in range(seeds)
        for name, limit in limits
        for variant in ("one run", "race", "two cores")
    ]
    keys = "network", "log2_limit", "variant"
    summary = [
        dict(zip(keys, case, strict=True))
        | {pick.__name__: pick(row["log2_flops"] for row in rows) for pick in (median, min, max)}
        | {"cpu_seconds": median(row["cpu_seconds"] for row in rows)}
        for case, rows in grouped(experiment.run(raced_path, cases, workers=1), *keys).items()
    ]
    experiment.write("paths_race", summary, digits=4)


if __name__ == "__main__":
    main()
