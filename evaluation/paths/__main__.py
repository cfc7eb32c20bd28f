"""The flops of contraction paths against time, beside cotengra's HyperOptimizer with KaHyPar, on one core each."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from matplotlib.figure import Figure

import orderopt
from evaluation.harness import Experiment, Row, grouped
from evaluation.paths import extremes, peer

_SECONDS = [0.2, 1, 5]
_SEEDS = [0, 1, 2]
_PEER_FACTOR = 10
"""cotengra gets this many times our longest limit."""
_SHOWN_RANGE = 20
"""A panel shows at most this much of log₂ flops, since cotengra's first trials can be far off."""


def own_path(path: str, network: str, limit: float, seed: int) -> Row:
    content = peer.network_in(path)
    found = orderopt.find_path(content["inputs"], content["output"], content["size_dict"], time_limit=limit, seed=seed)
    flops, largest = peer.score(content, found.ssa_path)
    if (flops, largest) != (found.flops, found.largest):
        raise AssertionError(f"cotengra counts {flops} flops and {largest} entries for {found}")
    return {"rows": [{"seconds": found.seconds, "log2_flops": math.log2(flops), "log2_largest": math.log2(largest)}]}


def cotengra_path(path: str, network: str, limit: float) -> Row:
    return {"rows": peer.hyper_optimize(path, limit)}


def _summary(own: list[Row], rival: list[Row]) -> Iterator[Row]:
    """Our medians at each limit, the worst seed at the longest, and where cotengra ended."""
    for (network,), runs in grouped(own, "network").items():
        *_, longest = (by_limit := grouped(runs, "limit")).values()
        *_, last = (row for row in rival if row["network"] == network)
        yield {
            "network": network,
            **{
                f"log2_flops_{limit}s": median(row["log2_flops"] for row in rows) for (limit,), rows in by_limit.items()
            },
            "worst_seed": max(row["log2_flops"] for row in longest),
            "log2_largest": median(row["log2_largest"] for row in longest),
            "most_seconds": max(row["seconds"] for row in longest),
            **{f"cotengra_{key}": last[key] for key in ("log2_flops", "log2_largest", "seconds", "trials")},
        }


def _figure(own: list[Row], rival: list[Row]) -> Figure:
    networks = grouped(own, "network")
    figure = Figure(figsize=(13, 6), layout="constrained")
    panels = figure.subplots(2, math.ceil(len(networks) / 2), sharex=True).ravel()
    for axes, ((network,), runs) in zip(panels, networks.items(), strict=False):
        limits = grouped(runs, "limit").values()
        medians = [[median(row[key] for row in rows) for rows in limits] for key in ("seconds", "log2_flops")]
        axes.plot(*medians, "C0-", label="orderopt: each seed, and the median")
        axes.plot([row["seconds"] for row in runs], [row["log2_flops"] for row in runs], "C0o", ms=4)
        trials = [row for row in rival if row["network"] == network]
        seconds, flops = ([row[key] for row in trials] for key in ("seconds", "log2_flops"))
        axes.step(seconds, flops, "C1", where="post", label="cotengra: its best so far")
        axes.plot(seconds[-1], flops[-1], "C1s", ms=4)
        least = min(row["log2_flops"] for row in runs + trials)
        top = max(flops[-1], min(least + _SHOWN_RANGE, max(row["log2_flops"] for row in runs + trials)), least + 0.1)
        margin = (top - least) / 20
        axes.set(title=network[:24], xscale="log", ylim=(least - margin, top + margin))
    figure.supxlabel("CPU seconds")
    figure.supylabel("log₂ flops")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def _extremes(experiment: Experiment) -> None:
    expressions, tensors, limit, seeds = (7, 50, 0.02, [0]) if experiment.quick else (200, 100_000, 2, _SEEDS)
    experiment.write("paths_few", experiment.run(extremes.few_tensors, [{"count": expressions}]))
    shapes = ["tree"] if experiment.quick else ["chain", "tree"]
    runs = [{"shape": shape, "tensors": tensors, "limit": limit, "seed": seed} for shape in shapes for seed in seeds]
    experiment.write("paths_many", experiment.run(extremes.many_tensors, runs))


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    _extremes(experiment)
    files = sorted(experiment.data.glob("tensor-networks/*.json*"))
    networks = [{"path": str(file), "network": file.name.partition(".")[0]} for file in files]
    limits, seeds = _SECONDS, _SEEDS
    if experiment.quick:
        networks, limits, seeds = [{"path": "", "network": "lattice"}], [0.02], [0]
    if not networks:
        print(f"Skipping: there is no network in {experiment.data / 'tensor-networks'}.")
        return
    runs = [network | {"limit": limit, "seed": seed} for network in networks for limit in limits for seed in seeds]
    own = experiment.run(own_path, runs)
    rival = experiment.run(cotengra_path, [network | {"limit": _PEER_FACTOR * limits[-1]} for network in networks])
    experiment.write("paths", list(_summary(own, rival)))
    experiment.draw("paths", _figure(own, rival))


if __name__ == "__main__":
    main()
