"""Penalty models and terms of three or more spins, through the command, against exact answers."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from csv import DictReader
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evaluation.energies import penalties
from evaluation.energies.parities import ParityModel, random_parities
from evaluation.harness import Experiment, Row
from orderopt.commands.main import main as command

_FULL_SECONDS = 20
_BRIEF_SECONDS = 4
_SEED = 7
"""No constant was chosen on the models of this seed."""
_FILES = {"choose-20-of-60": 1, "assignment-8": 2, "knapsack-40": 1}
"""With their β."""
_PARITIES: dict[str, Callable[[np.random.Generator], ParityModel]] = {
    "240 triples": partial(random_parities, n=300, terms=240, degree=3, beta=0.6, has_core=False),
    "240 triples with a core": partial(random_parities, n=300, terms=240, degree=3, beta=0.6, has_core=True),
    "290 triples": partial(random_parities, n=300, terms=290, degree=3, beta=0.6),
    "170 terms of five": partial(random_parities, n=200, terms=170, degree=5, beta=0.6),
    "270 cold triples": partial(random_parities, n=300, terms=270, degree=3, beta=2),
}
_UAI = ("Alchemy_11", "DBN_11", "Grids_15", "Segmentation_11")
"""Binary, with positive tables. A cap on terms denies them exact tables, so that published values can judge."""
_TRUTH_ERROR = 1e-7
"""Of the exact averages, some of which are differences in β."""


def _judged(
    path: Path, beta: float, seconds: float, answers: Mapping[str, float], *flags: str, rounding: float = _TRUTH_ERROR
) -> Row:
    with redirect_stdout(StringIO()) as printed:
        command(
            ["derive", f"--graph={path}", f"--beta={beta}", f"--time-limit={seconds}", "--jobs=1", "--json", *flags]
        )
    (point,) = json.loads(printed.getvalue())["points"]
    misses = {
        key: abs(point[key] - value) / np.hypot(point[f"{key}_error"], rounding) for key, value in answers.items()
    }
    worst = max(misses, key=lambda key: misses[key])
    row = {
        "beta": beta,
        "log_z_miss": point["log_z"] - answers["log_z"],
        "log_z_error": point["log_z_error"],
        "kl": point["kl"],
        "worst": worst,
        "worst_in_errors": misses[worst],
        "converged": point["converged"],
        "order": point["order"],
        "taken": round(point["seconds"], 1),
    }
    return {"rows": [row]}


def _judged_table(rows: Iterable[Sequence[object]], beta: float, seconds: float, answers: Mapping[str, float]) -> Row:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.csv"
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return _judged(path, beta, seconds, answers)


def penalty_file(path: str, model: str, seconds: float) -> Row:
    return _judged(Path(path), _FILES[model], seconds, penalties.of_file(Path(path), _FILES[model]).answers())


def penalty_kind(model: str, seconds: float, seed: int = _SEED) -> Row:
    rng = np.random.default_rng(seed)
    truth = penalties.KINDS[model](rng)
    graph = truth.graph(rng)
    fields = [(spin, spin, field) for spin, field in graph.nodes(data="field")]
    rows = [("i", "j", "J"), *fields, *graph.edges(data="coupling")]
    return _judged_table(rows, truth.beta, seconds, truth.answers())


def parity_kind(model: str, seconds: float, seed: int = _SEED) -> Row:
    truth = _PARITIES[model](np.random.default_rng(seed))
    degree = len(truth.scopes[0])
    # A field of 0 keeps the spins that are in no term.
    rows = [
        (*"ijklm"[:degree], "J"),
        *((spin, *[""] * (degree - 1), 0) for spin in range(truth.n)),
        *((*scope, coupling) for scope, coupling in zip(truth.scopes, truth.couplings, strict=True)),
    ]
    return _judged_table(rows, truth.beta, seconds, truth.answers())


def uai_file(path: str, model: str, seconds: float) -> Row:
    with Path(path).with_name("answers.csv").open() as file:
        published = next(row["log10_z"] for row in DictReader(file) if row["instance"] == model)
    # The spread of a uniform error in its last digit.
    rounding = 10.0 ** -len(published.partition(".")[2]) * np.log(10) / np.sqrt(12)
    return _judged(
        Path(path), 1, seconds, {"log_z": float(published) * np.log(10)}, "--max-terms=256", rounding=rounding
    )


def _present(folder: Path, names: Iterable[str], suffix: str, seconds: float) -> list[Row]:
    paths = {name: folder / f"{name}{suffix}" for name in names}
    return [{"path": str(path), "model": name, "seconds": seconds} for name, path in paths.items() if path.is_file()]


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    if experiment.quick:
        experiment.write("energies", experiment.run(penalty_kind, [{"model": "choose", "seconds": 0.2}]))
        return
    files = _present(experiment.data.parent / "cases", _FILES, ".csv", _FULL_SECONDS)
    factors = _present(experiment.data / "uai", _UAI, ".uai.xz", _BRIEF_SECONDS)
    kinds = [{"model": name, "seconds": _BRIEF_SECONDS} for name in penalties.KINDS]
    parities = [
        {"model": name, "seconds": _FULL_SECONDS if name.startswith("240") else _BRIEF_SECONDS} for name in _PARITIES
    ]
    runs = (penalty_file, files), (penalty_kind, kinds), (parity_kind, parities), (uai_file, factors)
    experiment.write("energies", [row for function, cases in runs for row in experiment.run(function, cases)])


if __name__ == "__main__":
    main()
