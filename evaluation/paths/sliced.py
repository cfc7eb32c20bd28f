"""The flops of sliced paths under a limit on the largest tensor, beside cotengra's own sliced search."""

import math
from collections.abc import Sequence
from statistics import median

import orderopt
from evaluation.harness import Experiment, Row, grouped
from evaluation.paths import peer

_SYCAMORE = "sycamore_n53_m20_s0_e0_pABCDCDAB"
_CASES = [
    (_SYCAMORE, 30, 10),
    (_SYCAMORE, 27, 30),
    ("qucirc_rrzz_n56_d13", 30, 5),
    ("cubic_6x6x10", 28, 20),
    ("randreg_200_3_a", 20, 20),
    ("rand_50_5_a", 28, 2),
    ("peps_cluster_r2_D10_a", 20, 2),
]
"""Each network, the log₂ of its limit, and the seconds of a long run."""
_SEEDS = 3
_SHORT_SECONDS, _PEER_FACTOR = 1, 10


def sliced_path(path: str, network: str, log2_limit: int, seconds: float, seed: int) -> Row:
    content = peer.network_in(path)
    expression = content["inputs"], content["output"], content["size_dict"]
    found = orderopt.find_path(*expression, max_size=2**log2_limit, slicing=True, time_limit=seconds, seed=seed, jobs=1)
    flops, largest = peer.score(content, found.ssa_path, found.sliced)
    if (flops, largest) != (found.flops, found.largest) or largest > 2**log2_limit:
        raise AssertionError(f"cotengra counts {flops} flops and {largest} entries for {found}")
    return {"rows": [{"log2_flops": math.log2(flops)}]}


def cotengra_sliced(path: str, network: str, log2_limit: int, seconds: float) -> Row:
    return {"rows": peer.hyper_optimize(path, seconds, 2**log2_limit)[-1:]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    cases, short, seeds = ([("", 3, 0.02)], 0.01, 1) if experiment.quick else (_CASES, _SHORT_SECONDS, _SEEDS)
    networks, runs = [], []
    for name, limit, long in cases:
        path = name and str(experiment.data / f"tensor-networks/{name}.json.xz")
        networks.append({"path": path, "network": name, "log2_limit": limit})
        runs += [networks[-1] | {"seconds": each, "seed": seed} for each in (short, long) for seed in range(seeds)]
    keys = "network", "log2_limit", "seconds"
    summary = [
        dict(zip(keys, case, strict=True))
        | {pick.__name__: pick(row["log2_flops"] for row in rows) for pick in (median, min, max)}
        for case, rows in grouped(experiment.run(sliced_path, runs), *keys).items()
    ]
    experiment.write("paths_sliced", summary, digits=4)
    rival = experiment.run(cotengra_sliced, [each | {"seconds": _PEER_FACTOR * short} for each in networks])
    experiment.write("paths_sliced_cotengra", rival, digits=4)


if __name__ == "__main__":
    main()
