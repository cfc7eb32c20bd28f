"""Table size against time, beside pyAgrum and weighted min-fill, on one core each. networkx counts every size."""

import csv
import math
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import median, median_low

import networkx as nx
from matplotlib.figure import Figure

import orderopt
from evaluation.harness import Experiment, Row, grouped
from evaluation.tables import peers

_SEEDS = [0, 1, 2]
_SHORT_SECONDS = [0.05, 0.3]
_SECONDS_FOR_OPTIMA, _SECONDS_FOR_OPEN, _SECONDS_FOR_PEDIGREES = 2, 5, 10
_PEDIGREES = ["linkage_11", "linkage_23"]
_RESTARTED_SECONDS = 1
_COLUMNS = 5


def _graph(path: str) -> nx.Graph:
    """From a file, or with none a small lattice."""
    graph = orderopt.read_graph(path or "grid:4")
    for number, node in enumerate(graph):
        graph.nodes[node].setdefault("cardinality", 2 if path else 2 + number % 3)
    return graph


def own_tables(path: str, network: str, limit: float, seed: int) -> Row:
    graph = _graph(path)
    found = orderopt.find_order(graph, objective="size", time_limit=limit, seed=seed)
    size = peers.table_size(graph, found.elimination_order)
    if size != found.table_size:
        raise AssertionError(f"networkx counts {size} entries, and orderopt {found.table_size}")
    return {"rows": [{"seconds": found.seconds, "table_size": size, "bound": found.table_size_bound}]}


def rival_tables(path: str, network: str, limit: float) -> Row:
    graph = _graph(path)
    rows = [{"rival": "weighted_min_fill"} | row for row in peers.weighted_min_fill(graph, limit, seed=0)]
    if find_spec("pyagrum"):
        rows.append({"rival": "pyagrum"} | peers.pyagrum_order(graph, is_bayesian=".bif" in Path(path).suffixes))
    return {"rows": rows}


def _cases(data: Path) -> tuple[list[Row], dict[str, int]]:
    """Each network with its longest limit, and the best known sizes."""
    known = data / "networks" / "table_sizes.csv"
    listed = list(csv.DictReader(known.read_text().splitlines())) if known.is_file() else []
    cases = [
        {
            "path": str(known.with_name(f"{row['network']}.bif.gz")),
            "network": row["network"],
            "limit": _SECONDS_FOR_OPTIMA if row["is_published_optimum"] == "True" else _SECONDS_FOR_OPEN,
        }
        for row in listed
    ]
    for name in _PEDIGREES:
        if (path := data / "uai" / f"{name}.uai.xz").is_file():
            cases.append({"path": str(path), "network": name, "limit": _SECONDS_FOR_PEDIGREES})
    return cases, {row["network"]: int(row["best_known"]) for row in listed}


def _summary(own: list[Row], rivals: list[Row], best_known: dict[str, int]) -> Iterator[Row]:
    """Our medians at each limit, the worst seed at the longest, and where each rival ended."""
    for (network,), runs in grouped(own, "network").items():
        *short, longest = grouped(runs, "limit").values()
        yield {
            "network": network,
            "limit": longest[0]["limit"],
            "table_size": median_low(row["table_size"] for row in longest),
            "worst_seed": max(row["table_size"] for row in longest),
            "bound": median_low(row["bound"] for row in longest),
            "most_seconds": max(row["seconds"] for row in longest),
            **{f"after_{rows[0]['limit']}s": median_low(row["table_size"] for row in rows) for rows in short},
            "best_known": best_known.get(network),
            **{row["rival"]: row["table_size"] for row in rivals if row["network"] == network},
        }


def _figure(own: list[Row], rivals: list[Row]) -> Figure:
    networks = grouped(own, "network")
    figure = Figure(figsize=(13, 7), layout="constrained")
    panels = figure.subplots(math.ceil(len(networks) / _COLUMNS), _COLUMNS, sharex=True).ravel()
    for axes, ((network,), runs) in zip(panels, networks.items(), strict=False):
        least = min(row["table_size"] for row in runs + rivals if row["network"] == network)

        def points(rows: list[Row], least: int = least) -> tuple[list[float], list[float]]:
            return [row["seconds"] for row in rows], [row["table_size"] / least for row in rows]

        medians = [[median(values) for values in points(rows)] for rows in grouped(runs, "limit").values()]
        axes.plot(*zip(*medians, strict=True), "C0-", label="orderopt: each seed, and the median")
        axes.plot(*points(runs), "C0o", ms=4)
        theirs = grouped((row for row in rivals if row["network"] == network), "rival")
        restarts = points(theirs["weighted_min_fill",])
        axes.step(*restarts, "C1", where="post", marker=".", markevery=[0], label="weighted min-fill, in Python")
        axes.plot(*points(theirs.get(("pyagrum",), [])), "C2s", label="pyAgrum")
        axes.set(title=network, xscale="log")
        if axes.get_ylim()[1] > 10:
            axes.set_yscale("log")
        axes.tick_params(labelbottom=True)
    for axes in panels[len(networks) :]:
        axes.remove()
    figure.supxlabel("CPU seconds")
    figure.supylabel("Table size over the least found")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    cases, best_known = _cases(experiment.data)
    short, seeds, restarted = _SHORT_SECONDS, _SEEDS, float(_RESTARTED_SECONDS)
    if experiment.quick:
        cases, short, seeds, restarted = [{"path": "", "network": "lattice", "limit": 0.02}], [], [0], 0.001
    if not cases:
        print(f"Skipping: there is no network in {experiment.data}.")
        return
    if not find_spec("pyagrum"):
        print("Leaving out pyAgrum, which the `benchmarks` extra installs.")
    rivals = experiment.run(rival_tables, [case | {"limit": restarted} for case in cases])
    runs = [
        case | {"limit": limit, "seed": seed} for case in cases for limit in [*short, case["limit"]] for seed in seeds
    ]
    own = experiment.run(own_tables, runs)
    experiment.write("table_sizes", list(_summary(own, rivals, best_known)))
    experiment.draw("table_sizes", _figure(own, rivals))


if __name__ == "__main__":
    main()
