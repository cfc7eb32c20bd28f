"""`cpsat` beside `auto` at equal time, on graphs that are too large for CP-SAT to take whole."""

from collections.abc import Sequence

import orderopt
from evaluation.harness import Experiment, Row
from evaluation.instances import pace_files

_SECONDS = 2
_GRAPHS: list[str] = ["he039", "he084"]


def search_by(path: str, instance: str, objective: str, method: str, limit: float) -> Row:
    found = orderopt.find_order(orderopt.read_graph(path), objective=objective, method=method, time_limit=limit)
    costs = {"d": found.d, "K": found.K, "terms": found.terms, "table_size": found.table_size}
    windows = next((note.rpartition(", ")[2] for note in reversed(found.notes) if "windows" in note), "")
    return {"rows": [{**costs, "seconds": found.seconds, "windows": windows}]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    large = pace_files(experiment.data, "heuristic")
    graphs = [(large[name], name, goal) for name in _GRAPHS if name in large for goal in ("dk", "terms")]
    for name in "andes", "munin1":
        if (path := experiment.data / "networks" / f"{name}.bif.gz").is_file():
            graphs.append((str(path), name, "size"))
    limit: float = _SECONDS
    if experiment.quick or not graphs:
        graphs, limit = [("grid:12", "grid:12", "dk")], 0.05
    cases = [
        {"path": path, "instance": name, "objective": objective, "method": method, "limit": limit}
        for path, name, objective in graphs
        for method in ("auto", "cpsat")
    ]
    experiment.write("cpsat", experiment.run(search_by, cases))


if __name__ == "__main__":
    main()
