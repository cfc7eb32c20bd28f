"""cotengra, as a rival and as the judge of our paths. It uses cotengrust if that is installed, as it should be."""

import math
import time
from collections.abc import Sequence

import cotengra

from evaluation.harness import Row


def score(network: Row, ssa_path: Sequence[Sequence[int]]) -> tuple[int, int]:
    """The flops and the largest intermediate of a path."""
    tree = cotengra.ContractionTree.from_path(
        network["inputs"], network["output"], network["size_dict"], ssa_path=ssa_path
    )
    return tree.total_flops(), tree.max_size()


def hyper_optimize(network: Row, seconds: float, methods: list[str], optlib: str) -> list[Row]:
    """Its best result after each trial, until `seconds` of CPU time have passed. The last trial may overrun."""
    optimizer = cotengra.HyperOptimizer(methods=methods, optlib=optlib, reconf_opts={}, max_repeats=1, parallel=False)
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
