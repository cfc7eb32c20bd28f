"""How far the exact method and CP-SAT get, on the paper's graphs and the PACE 2017 exact instances."""

from collections.abc import Sequence

import orderopt
from evaluation.harness import Experiment, Row
from evaluation.instances import pace_files, treewidths

_NAMED = {
    "auto": ["dwave"],
    "exact": ["dwave", "grid:5", "grid:6", "grid:7", "grid:8", "grid:9"],
    "cpsat": ["grid:4", "grid:5", "grid:6"],
}


def prove(path: str, instance: str, method: str, limit: float) -> Row:
    result = orderopt.find_order(orderopt.read_graph(path), method=method, time_limit=limit)
    bounds = {"lower_d": result.lower_bound.d, "lower_K": result.lower_bound.K}
    proved = {"d_proved": result.optimal.d, "K_proved": result.optimal.K}
    return {"rows": [{"d": result.d, "K": result.K, **bounds, **proved, "seconds": result.seconds}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    limit = 0.2 if experiment.quick else 30
    named = [
        {"path": name, "instance": name, "method": method, "limit": limit}
        for method in _NAMED
        for name in _NAMED[method]
    ]
    experiment.write("proofs_named", experiment.run(prove, named))
    if not experiment.quick and (files := pace_files(experiment.data, "exact")):
        cases = [{"path": path, "instance": name, "method": "exact", "limit": limit} for name, path in files.items()]
        known = treewidths(experiment.data)
        rows = [row | {"treewidth": known[row["instance"]]} for row in experiment.run(prove, cases)]
        experiment.write("proofs_pace", rows)
        if wrong := [row["instance"] for row in rows if not row["lower_d"] <= row["treewidth"] <= row["d"]]:
            raise SystemExit(f"bounds contradict the published treewidth on {wrong}")
        print(
            f"d proved on {sum(row['d_proved'] for row in rows)}, and K too on {sum(row['K_proved'] for row in rows)}"
        )


if __name__ == "__main__":
    main()
