"""cotengra, as a rival and as the judge of our paths. It uses cotengrust if that is installed, as it should be."""

import math
import time
from collections.abc import Hashable, Sequence
from pathlib import Path

import cotengra

from evaluation.harness import Row
from orderopt.files.access import read_json


def network_in(path: str) -> Row:
    """From a file, or with none a small lattice."""
    if path:
        return read_json(Path(path))
    inputs, output, _, sizes = cotengra.utils.lattice_equation([4, 4])
    return {"inputs": inputs, "output": output, "size_dict": sizes}


def score(network: Row, ssa_path: Sequence[Sequence[int]], sliced: Sequence[Hashable] = ()) -> tuple[int, int]:
    """The flops and the largest intermediate of a path."""
    tree = cotengra.ContractionTree.from_path(
        network["inputs"], network["output"], network["size_dict"], ssa_path=ssa_path
    )
    for index in sliced:
        tree.remove_ind_(index)
    return tree.total_flops(), tree.max_size()


def hyper_optimize(path: str, seconds: float, max_size: int | None = None) -> list[Row]:
    """Its best result after each trial, until `seconds` of CPU time have passed. The last trial may overrun."""
    # The lattice only shows that the experiment runs, which must not need the `benchmarks` extra.
    methods, optlib = (["greedy", "kahypar"], "cmaes") if path else (["greedy"], "random")
    refining = {"slicing_reconf_opts": {"target_size": max_size}} if max_size else {"reconf_opts": {}}
    optimizer = cotengra.HyperOptimizer(methods=methods, optlib=optlib, max_repeats=1, parallel=False, **refining)
    network = network_in(path)
    started = time.process_time()
    trace: list[Row] = []
    while time.process_time() - started < seconds:
        tree = optimizer.search(network["inputs"], network["output"], network["size_dict"])
        trace.append(
            {
                "seconds": time.process_time() - started,
                "trials": len(trace) + 1,
                "log2_flops": math.log2(tree.total_flops()),
                "log2_largest": math.log2(tree.max_size()),
            }
        )
    return trace
