"""How soon the search reaches the treewidth, and how far the proofs get."""

from collections.abc import Sequence

import orderopt
from evaluation.harness import Experiment, Row, grouped
from evaluation.instances import TUNING_GRAPHS, pace_files, treewidths
from evaluation.variants import trace_solver
from orderopt.solvers.methods import auto

_NAMED = {
    "auto": ["dwave"],
    "exact": ["dwave", "grid:5", "grid:6", "grid:7", "grid:8", "grid:9"],
    "cpsat": ["grid:4", "grid:5"],
}
"""The named graphs that each method is asked to prove."""
_REACH_SECONDS = 0.1, 0.5, 5
_PROOF_SECONDS = 5
_NAMED_SECONDS = 30
"""Round time limits, not tuned. The more instances there are, the shorter is each run."""


def prove(path: str, instance: str, method: str, limit: float) -> Row:
    result = orderopt.find_order(orderopt.read_graph(path), method=method, time_limit=limit, tie_break=False)
    bounds = {"lower_d": result.lower_bound.d, "lower_K": result.lower_bound.K}
    proved = {"d_proved": result.optimal.d, "K_proved": result.optimal.K}
    return {"rows": [{"d": result.d, "K": result.K, **bounds, **proved, "seconds": result.seconds}]}


def reach(path: str, instance: str, track: str, limit: float, treewidth: int) -> Row:
    seconds, width = trace_solver(auto, path, limit, seed=0, enough=treewidth)[-1]
    return {"rows": [{"d": width.d, "seconds": seconds}]}


def _marked(rows: list[Row], known: dict[str, int]) -> list[Row]:
    rows = [
        row | {"treewidth": known.get(row["instance"]), "tuned_on": row["instance"] in TUNING_GRAPHS} for row in rows
    ]
    bounded = [row for row in rows if row["treewidth"]]
    if wrong := [row["instance"] for row in bounded if not row.get("lower_d", 0) <= row["treewidth"] <= row["d"]]:
        raise SystemExit(f"bounds contradict the published treewidth on {wrong}")
    return rows


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    limit = 0.05 if experiment.quick else _NAMED_SECONDS
    named = [
        {"path": name, "instance": name, "method": method, "limit": limit}
        for method in _NAMED
        for name in _NAMED[method]
    ]
    experiment.write("proofs_named", experiment.run(prove, named))
    tracks = {track: pace_files(experiment.data, track) for track in ("exact", "bonus")}
    if experiment.quick or not all(tracks.values()):
        return
    known = treewidths(experiment.data)
    cases = [
        {"path": path, "instance": name, "track": track, "limit": limit, "treewidth": known[name]}
        for track, files in tracks.items()
        for name, path in files.items()
        for limit in _REACH_SECONDS
        if name in known
    ]
    experiment.write("reach", rows := _marked(experiment.run(reach, cases), known))
    for (track, limit), runs in grouped(rows, "track", "limit").items():
        print(
            f"{track}, {limit} s: {sum(run['d'] == run['treewidth'] for run in runs)} of {len(runs)} at the treewidth"
        )
    cases = [
        {"path": path, "instance": name, "method": "auto", "limit": _PROOF_SECONDS}
        for name, path in tracks["bonus"].items()
    ]
    experiment.write("proofs_bonus", rows := _marked(experiment.run(prove, cases), known))
    print(f"d proved on {sum(row['d_proved'] for row in rows)}, and K too on {sum(row['K_proved'] for row in rows)}")


if __name__ == "__main__":
    main()
