"""Measures `fit` and `learn` with their defaults, on one core."""

import csv
from collections.abc import Sequence

from evaluation.density import tasks
from evaluation.harness import Experiment, Row

SETS = ("nltcs", "plants", "jester", "accidents", "mushrooms", "pumsb_star", "dna", "nips")


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    sizes = [(4, 2000)] if experiment.quick else [(32, 5000), (32, 50_000), (64, 50_000), (32, 500_000)]
    cases = [{"side": side, "reads": reads} for side, reads in sizes]
    experiment.write("density_learning", experiment.run(tasks.learning, cases, workers=1))
    if not experiment.quick:
        _public_data(experiment)
    experiment.write("density_lattices", experiment.run(tasks.lattice, _lattices(experiment.quick), workers=1))


def _lattices(quick: bool) -> list[Row]:
    if quick:
        return [{"side": 2, "family": "glass", "instance": 0, "reads": 500, "with_full": False}]
    glasses = [(16, "glass", instance, 50_000, False) for instance in range(5)]
    papers = [
        (side, family, 0, reads, True)
        for side in (5, 10)
        for family in ("ferromagnet", "glass")
        for reads in (5000, 100_000)
    ]
    return [
        dict(zip(("side", "family", "instance", "reads", "with_full"), case, strict=True)) for case in glasses + papers
    ]


def _public_data(experiment: Experiment) -> None:
    folder = experiment.data / "debd"
    if folder.is_dir():
        rows = experiment.run(tasks.benchmark, [{"name": name, "path": str(folder)} for name in SETS], workers=1)
        with (folder / "published.csv").open() as file:
            published = list(csv.DictReader(file))
        for row in rows:
            figures = {
                each["method"]: float(each["test_log_likelihood"])
                for each in published
                if each["dataset"] == row["name"]
            }
            row["made"] = max(figure for method, figure in figures.items() if method.startswith("MADE"))
            row["best_published"] = max(figures.values())
        experiment.write("density_benchmarks", rows)
    else:
        print(f"Skipping the density benchmarks: save the sets of github.com/arranger1044/DEBD, as .xz, in {folder}.")
    if path := experiment.dwave_samples():
        experiment.write("density_dwave", experiment.run(tasks.dwave, [{"path": path}], workers=1))


if __name__ == "__main__":
    main()
