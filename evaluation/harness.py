"""What every experiment shares: its flags, the batch runner, and the writing of tables and figures."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from orderopt.commands.batches.runner import BatchRun, BatchTask, Result
from orderopt.files.outputs import replacing, write_csv
from orderopt.support.cores import cores

Row = dict[str, Any]
"""A row of a table, or the arguments of a task: any JSON data, by name."""
_DOTS_PER_INCH = 100
"""Chosen by eye. The figures are kept in the repository, so they are small."""


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


class Experiment:
    def __init__(self, description: str | None, argv: Sequence[str] | None) -> None:
        parser = ArgumentParser(description=description)
        parser.add_argument(
            "--data", type=Path, default="../shared/data", help="the public data (default: %(default)s)"
        )
        parser.add_argument("--out", type=Path, default="results", help="where tables go (default: %(default)s)")
        parser.add_argument(
            "--cache",
            type=Path,
            default=".cache",
            help="finished tasks; delete it after a change (default: %(default)s)",
        )
        parser.add_argument("--jobs", type=int, default=-1, help="workers (default: one a core)")
        parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it runs (default: off)")
        self.options: Namespace = parser.parse_args(argv)
        self.quick: bool = self.options.quick
        self.data: Path = self.options.data
        self.options.out.mkdir(parents=True, exist_ok=True)

    def run(self, function: Callable[..., Result], cases: Iterable[Row], workers: int | None = None) -> list[Row]:
        """Call `function(**case)` for each case that is not cached. Returns their `rows`, each with its case."""
        tasks = [BatchTask(function.__name__, function, case) for case in cases]
        batch = BatchRun(tasks, self.options.cache / function.__name__)
        batch.execute(workers or cores(self.options.jobs))
        if batch.errors:
            raise SystemExit("\n".join(f"failed: {name}: {error}" for name, error in batch.errors.items()))
        return [
            {key: value for key, value in task.arguments.items() if key != "path"} | row
            for task in tasks
            for row in batch.results[task.file_name]["rows"]
        ]

    def write(self, name: str, rows: Sequence[Row], digits: int = 6) -> None:
        rounded = [{key: _rounded(value, digits) for key, value in row.items()} for row in rows]
        write_csv(self.options.out / f"{name}.csv", rounded)
        print(f"wrote {self.options.out / name}.csv")

    def draw(self, name: str, figure: Figure) -> None:
        with replacing(self.options.out / f"{name}.png", binary=True) as file:
            figure.savefig(file, format="png", dpi=_DOTS_PER_INCH)

    def dwave_samples(self) -> str | None:
        """The path of the D-Wave samples, or None after saying how to get them."""
        from orderopt.files.samples.download import DWAVE_URL, dwave_cache_path

        shared = self.data / "dwave" / "dwave_samples.zip"
        found = next((str(path) for path in (shared, dwave_cache_path()) if path.is_file()), None)
        if found is None:
            print(
                f"Skipping the real D-Wave data. Run `orderopt learn --samples dwave`, or save {DWAVE_URL} as {shared}."
            )
        return found


def _rounded(value: object, digits: int) -> object:
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def without(rows: Iterable[Row], *keys: str) -> list[Row]:
    return [{key: value for key, value in row.items() if key not in keys} for row in rows]


def grouped(rows: Iterable[Row], *keys: str) -> dict[tuple, list[Row]]:
    groups: dict[tuple, list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return groups


def interval(values: Sequence[float] | np.ndarray) -> Interval:
    """The mean and its 95% confidence interval. One value is taken as exact."""
    mean, count = float(np.mean(values)), len(values)
    half = float(stats.t.ppf(0.975, count - 1) * np.std(values, ddof=1) / math.sqrt(count)) if count > 1 else 0.0
    return Interval(mean, low=mean - half, high=mean + half)


def ratio_interval(ratios: Sequence[float]) -> Row:
    """The geometric mean of paired ratios, and its 95% confidence interval."""
    logs = interval(np.log(ratios))
    return {"ratio": math.exp(logs.mean), "ratio_low": math.exp(logs.low), "ratio_high": math.exp(logs.high)}
