"""The two ends of the range: a few tensors against brute force, and the time and memory of very many."""

import json
import math
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

import orderopt
from evaluation.harness import Row
from evaluation.paths.networks import least_flops, random_network, replayed_flops, tree_network
from evaluation.speed import run_command

_FEW_TENSORS = range(2, 9)


def few_tensors(count: int) -> Row:
    """Random expressions, with a time limit that must not be waited for."""
    networks = [random_network(_FEW_TENSORS[seed % len(_FEW_TENSORS)], seed, largest_size=9) for seed in range(count)]
    paths = [orderopt.find_path(*network, time_limit=60) for network in networks]
    row = {
        "least": sum(found.flops == least_flops(network) for found, network in zip(paths, networks, strict=True)),
        "median_ms": 1000 * median(found.seconds for found in paths),
        "most_ms": 1000 * max(found.seconds for found in paths),
    }
    return {"rows": [row]}


def many_tensors(shape: str, tensors: int, limit: float, seed: int) -> Row:
    """The whole command, on a shuffled chain or random tree."""
    later = np.arange(1, tensors)
    rng = np.random.default_rng(seed)
    network = tree_network(later - 1 if shape == "chain" else rng.integers(later), rng)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.json")
        file.write_text(json.dumps(dict(zip(("inputs", "output", "size_dict"), network, strict=True))))
        cost, output = run_command("path", "--network", file, "--time-limit", limit, "--seed", seed, "--json")
    found = json.loads(output)
    if replayed_flops(network, found["ssa_path"]) != found["flops"]:
        raise AssertionError(f"the path of the {shape} does not have the {found['flops']} flops that it claims")
    row = {"search_seconds": found["seconds"], "cpu_seconds": cost["cpu_seconds"], "peak_mb": cost["peak_mb"]}
    return {"rows": [row | {"log2_flops": math.log2(found["flops"])}]}
