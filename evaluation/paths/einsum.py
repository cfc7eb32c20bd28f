"""Paths for the Einsum Benchmark, beside its two published ones: the one with few flops, and the small one."""

import csv
import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import orderopt
from evaluation.harness import Experiment, Row
from evaluation.paths.networks import Network, Pairs, regular_network
from orderopt.files.networks import read_network

_SECONDS = 0.3, 1, 5
"""Only a case that is behind goes on to the next limit."""
_HALF_DIGIT = 0.0005
"""The published logarithms have three decimals."""


def benchmark_flops(network: Network, ssa_path: Pairs) -> int:
    """As the benchmark counts: a contraction that sums an index counts twice, and no index is summed for free."""
    inputs, output, sizes = network
    legs = dict(enumerate(map(set, inputs)))
    holders = Counter(chain(output, *legs.values()))
    flops = 0
    for node, (left, right) in enumerate(ssa_path, len(legs)):
        holders.subtract(legs[left] & legs[right])
        touched = legs.pop(left) | legs.pop(right)
        legs[node] = {index for index in touched if holders[index] > 1}
        flops += math.prod(sizes[index] for index in touched) * (1 if legs[node] == touched else 2)
    return flops


def einsum_path(path: str, instance: str, log2_limit: float | None, published: float, seconds: float) -> Row:
    network = read_network(path) if path else regular_network(20)
    max_size = None if log2_limit is None else int(2 ** (log2_limit + _HALF_DIGIT))
    try:
        found = orderopt.find_path(*network, max_size=max_size, time_limit=seconds, jobs=1)
    except orderopt.InputError:
        return {"rows": [{"log10_flops": None, "is_behind": True}]}
    flops = math.log10(benchmark_flops(network, found.ssa_path))
    return {"rows": [{"log10_flops": flops, "is_behind": flops > published + _HALF_DIGIT}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    cases: list[Row] = []
    if experiment.quick:
        cases.append({"path": "", "instance": "regular", "log2_limit": 10, "published": 9})
    else:
        for row in csv.DictReader((experiment.data / "einsum/published.csv").read_text().splitlines()):
            case = {"path": str(experiment.data / f"einsum/{row['instance']}.json.xz"), "instance": row["instance"]}
            few, small = float(row["flops_path_log10_flops"]), float(row["size_path_log10_flops"])
            cases.append(case | {"log2_limit": None, "published": min(few, small)})
            cases.append(case | {"log2_limit": float(row["size_path_log2_size"]), "published": small})
    latest: dict[int, Row] = {}
    behind = list(range(len(cases)))
    for seconds in _SECONDS:
        rows = experiment.run(einsum_path, [cases[number] | {"seconds": seconds} for number in behind])
        latest |= dict(zip(behind, rows, strict=True))
        if not (behind := [number for number in behind if latest[number]["is_behind"]]):
            break
    experiment.write("paths_einsum", list(latest.values()), digits=5)


if __name__ == "__main__":
    main()
