"""orderopt beside goatd, networkx and dwave-graphs, on one core each, at equal measured time."""

import signal
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import dwave.graphs
import goatd
import networkx as nx
import numpy as np
from matplotlib.figure import Figure
from networkx.algorithms import approximation

import orderopt
from evaluation.harness import Experiment, Row, grouped, without
from evaluation.instances import TUNING_GRAPHS, circuit_files, load, pace_files, treewidths

STRUCTURED = (
    *("grid:16", "grid:32", "grid:100", "torus:12", "cubic:6", "pegasus:6", "pegasus:6-broken"),
    *(f"chimera:{size}{damage}" for damage in ("", "-broken") for size in (4, 8, 16)),
)
_SECONDS: dict[str, list[float]] = {"exact": [0.1, 0.5], "structured": [3], "large": [2, 8]}
"""The budgets of each track. Round numbers, which grow with the size of its graphs."""
_LARGE_SEEDS = 3
"""On the large graphs, where seeds differ most, orderopt's result is the median of this many."""
_ONE_PASS_SECONDS = 0.2
"""The most that a peer with no budget of its own may take. A judgement, which keeps the experiment short."""
_ROOTS_TRIED = 5
"""Not tuned: more roots could only lower a peer's K, and each takes a scoring."""
Order = list[Hashable]


class _Answer(NamedTuple):
    seconds: float
    orders: Iterator[Order]
    """They are made only when asked for, outside the peer's time."""


def _orders_of_bags(tree: nx.Graph, bags: dict) -> Iterator[Order]:
    """A decomposition fixes no root, so it is read from several of its largest bags and the best one counts."""
    for root in sorted(bags, key=lambda bag: -len(bags[bag]))[:_ROOTS_TRIED]:
        top_down = [*nx.dfs_preorder_nodes(tree, root), *nx.dfs_preorder_nodes(tree)]
        yield list(dict.fromkeys(node for bag in top_down for node in bags[bag]))


def _goatd(graph: nx.Graph, seconds: float) -> _Answer:
    """goatd runs for up to twice its budget, so it is asked for half of the time."""
    labels = list(graph)
    index = {label: position for position, label in enumerate(labels)}
    native = goatd.Graph(len(labels), [(index[u], index[v]) for u, v in graph.edges])
    started = time.perf_counter()
    decomposition = goatd.decompose(native, budget_ms=int(seconds * 1000 / 2))
    taken = time.perf_counter() - started
    bags = {bag: [labels[node] for node in nodes] for bag, nodes in enumerate(decomposition.bags)}
    tree = nx.empty_graph(len(bags))
    tree.add_edges_from(decomposition.edges)
    return _Answer(taken, _orders_of_bags(tree, bags))


def _networkx(heuristic: Callable, graph: nx.Graph) -> Iterator[Order]:
    tree = heuristic(graph)[1]
    return _orders_of_bags(tree, {bag: bag for bag in tree})


def _dwave_min_fill(graph: nx.Graph) -> Iterator[Order]:
    return iter([dwave.graphs.min_fill_heuristic(graph)[1][::-1]])


_ONE_PASS_PEERS: dict[str, Callable[[nx.Graph], Iterator[Order]]] = {
    "networkx min-degree": partial(_networkx, approximation.treewidth_min_degree),
    "networkx min-fill": partial(_networkx, approximation.treewidth_min_fill_in),
    "dwave-graphs min-fill": _dwave_min_fill,
}


def _within(seconds: float, peer: Callable[[nx.Graph], Iterator[Order]], graph: nx.Graph) -> _Answer:
    """These peers have no budget, so an alarm ends them, with no result."""

    def ring(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    started = time.perf_counter()
    try:
        orders = peer(graph)
    except TimeoutError:
        orders = iter([])
    signal.setitimer(signal.ITIMER_REAL, 0)
    return _Answer(time.perf_counter() - started, orders)


def race(path: str, instance: str, track: str, budgets: list[float]) -> Row:
    graph, rows = load(path), []

    def record(peer: str, budget: float, answer: _Answer) -> None:
        scores = (orderopt.score_order(graph, order) for order in answer.orders)
        d, count = min(((score.d, score.K) for score in scores), default=(None, None))
        rows.append(
            {"nodes": len(graph), "peer": peer, "budget": budget, "seconds": answer.seconds, "d": d, "K": count}
        )

    for budget in budgets:
        rival = _goatd(graph, budget)
        record("goatd", budget, rival)
        seeds = range(_LARGE_SEEDS if track == "large" else 1)
        results = [orderopt.find_order(graph, time_limit=min(rival.seconds, budget), seed=seed) for seed in seeds]
        result = sorted(results, key=lambda result: (result.d, result.K))[len(results) // 2]
        record("orderopt", budget, _Answer(result.seconds, iter([result.order])))
    if track != "large":
        for name, peer in _ONE_PASS_PEERS.items():
            record(name, budgets[-1], _within(min(rival.seconds, _ONE_PASS_SECONDS), peer, graph))
    return {"rows": rows}


def _summary(rows: list[Row]) -> Iterator[Row]:
    """Each method and budget against goatd with the same budget."""
    for (track,), group in grouped(rows, "track").items():
        rival = {(row["instance"], row["budget"]): (row["d"], row["K"]) for row in group if row["peer"] == "goatd"}
        for (peer, budget), runs in grouped(group, "peer", "budget").items():
            done = [(run, (run["d"], run["K"]), rival[run["instance"], budget]) for run in runs if run["d"] is not None]
            yield {
                "track": track,
                "peer": peer,
                "budget": budget,
                "mean_seconds": float(np.mean([run["seconds"] for run in runs])),
                "instances": len(runs),
                "finished": len(done),
                "at_treewidth": sum(run["d"] == run["treewidth"] for run, _, _ in done) if track == "exact" else None,
                "no_worse_than_goatd": sum(own <= other for _, own, other in done),
                "better_than_goatd": sum(own < other for _, own, other in done),
                "d_no_worse_than_goatd": sum(own[0] <= other[0] for _, own, other in done),
                "worst_d_ratio": max((own[0] / other[0] for _, own, other in done), default=None),
            }


def _figure(summary: list[Row], rows: list[Row]) -> Figure:
    figure = Figure(figsize=(12, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 3])
    exact = grouped([row for row in summary if row["track"] == "exact"], "peer")
    for (peer,), points in exact.items():
        seconds = [point["mean_seconds"] for point in points]
        left.plot(seconds, [point["at_treewidth"] for point in points], "o-", label=peer)
    left.set(
        xlim=(0, None),
        ylim=(0, 100),
        xlabel="mean seconds taken",
        ylabel="instances where d is the treewidth",
        title="PACE 2017 exact track",
    )
    longest = [row for row in rows if row["budget"] == row["budgets"][-1]]
    others = [row for row in longest if row["track"] != "exact" and row["d"] is not None]
    ours = {row["instance"]: row["d"] for row in others if row["peer"] == "orderopt"}
    for (peer,), points in grouped(others, "peer").items():
        places = [list(ours).index(point["instance"]) for point in points]
        right.plot(
            places,
            [point["d"] / ours[point["instance"]] for point in points],
            "-" if peer == "orderopt" else "o",
            ms=4,
            label=peer,
        )
    right.set_xticks(range(len(ours)), list(ours), rotation=60, ha="right", rotation_mode="anchor", fontsize=8)
    right.set(ylabel="d over orderopt's d", title="Shuffled lattices and hardware, large PACE instances and circuits")
    right.legend(frameon=False, fontsize=8)
    return figure


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    tracks = {"structured": {name: name for name in (["cubic:3"] if experiment.quick else STRUCTURED)}}
    if not experiment.quick:
        large = pace_files(experiment.data, "heuristic") | circuit_files(experiment.data)
        tracks |= {"large": large, "exact": pace_files(experiment.data, "exact")}
    cases = [
        {"path": path, "instance": name, "track": track, "budgets": [0.1] if experiment.quick else _SECONDS[track]}
        for track, files in tracks.items()
        for name, path in files.items()
    ]
    known = treewidths(experiment.data) if tracks.get("exact") else {}
    rows = [
        row | {"treewidth": known.get(row["instance"]), "tuned_on": row["instance"] in TUNING_GRAPHS}
        for row in experiment.run(race, cases)
    ]
    experiment.write("peers", without(rows, "budgets"))
    experiment.write("peers_summary", summary := list(_summary(rows)))
    experiment.draw("peers", _figure(summary, rows))


if __name__ == "__main__":
    main()
