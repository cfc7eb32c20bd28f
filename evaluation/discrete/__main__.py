"""`derive` on models of the UAI 2014 competition, with all the memory and with little, and on generated models."""

import math
import warnings
from collections.abc import Sequence
from csv import DictReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import orderopt
from evaluation.discrete.kinds import KINDS
from evaluation.harness import Experiment, Row

_ROUNDING = 1e-9
"""Of an exact figure. A miss is counted beyond this."""
_FIRST_SEED = 1000
"""Lower seeds were used in development."""
_CORRECTED = {"relational_4": "3485.040932"}
"""Its official 4685.25 is above even 2ᴺ times every table's largest entry. The model is symmetric within each of two
sets of 100 variables, so this log₁₀ Z is a sum over how many of each are 1."""


class Truth(NamedTuple):
    log_z: float
    rounding: float = _ROUNDING
    energy: float | None = None
    marginals: np.ndarray | None = None
    energy_error: float = 0.0
    marginal_errors: np.ndarray | float = 0.0
    """An exact model draws its barren variables."""

    @classmethod
    def of(cls, exact: orderopt.DerivedModel) -> "Truth":
        report = exact.report
        assert report.exact and report.log_z is not None
        errors = report.energy_error or 0.0, _flat(exact.marginal_errors())
        return cls(report.log_z, _ROUNDING, report.energy, _flat(exact.marginals()), *errors)


def _flat(marginals: dict[Any, dict[Any, float]]) -> np.ndarray:
    return np.array([share for shares in marginals.values() for share in shares.values()])


def _in_errors(miss: Any, error: Any, rounding: float = _ROUNDING) -> float:
    return float(np.max(np.maximum(np.abs(miss) - rounding, 0) / np.maximum(error, _ROUNDING)))


def judged(model: orderopt.DerivedModel, truth: Truth) -> Row:
    report = model.to_json()["points"][0]  # type: ignore[index]
    miss = report["log_z"] - truth.log_z
    below, above = truth.log_z - report.get("log_z_lower", -math.inf), report["log_z_upper"] - truth.log_z
    row = {key: report[key] for key in ("exact", "converged", "seconds")} | {
        "log_z_miss": miss,
        "log_z_error": report["log_z_error"],
        "lower_gap": below,
        "upper_gap": above,
        "bounds_hold": min(below, above) >= -truth.rounding,
        "log_z_errors": _in_errors(miss, report["log_z_error"], truth.rounding),
    }
    if truth.energy is not None and model.report.energy is not None:
        error = math.hypot(report["energy_error"], truth.energy_error)
        row["energy_errors"] = _in_errors(report["energy"] - truth.energy, error)
    if truth.marginals is not None:
        misses = _flat(model.marginals()) - truth.marginals
        row |= {
            "mean_marginal_miss": float(np.abs(misses).mean()),
            "marginal_errors": _in_errors(misses, np.hypot(_flat(model.marginal_errors()), truth.marginal_errors)),
        }
    return row


def competition(path: str, instance: str, log10_z: str) -> Row:
    """An exact result is the truth for a second run, in 8 MB. The official figure is good to its last digit."""
    warnings.simplefilter("ignore", orderopt.ConvergenceWarning)
    graph, evidence = orderopt.read_graph(f"{path}/{instance}.uai.xz"), Path(path, f"{instance}.uai.evid")
    rounding = math.log(10) * max(1e-6, 10.0 ** -len(log10_z.partition(".")[2].ljust(1 if float(log10_z) else 6)))
    model = orderopt.derive(graph, given=evidence, time_limit=20)
    rows = [{"megabytes": None} | judged(model, Truth(math.log(10) * float(log10_z), rounding))]
    if model.report.exact:
        truth = Truth.of(model)
        model = orderopt.derive(graph, given=evidence, time_limit=10, table_memory=8)
        rows.append({"megabytes": 8} | judged(model, truth))
    return {"rows": rows}


def generated(kind: str, seed: int, time_limit: float) -> Row:
    warnings.simplefilter("ignore", orderopt.ConvergenceWarning)
    graph = orderopt.factor_graph(KINDS[kind](np.random.default_rng(seed)))
    truth = Truth.of(orderopt.derive(graph))
    return {"rows": [judged(orderopt.derive(graph, max_terms=256, time_limit=time_limit, seed=seed), truth)]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    kinds, count, seconds = (["cnf"], 1, 0.1) if experiment.quick else (list(KINDS), 25, 1.0)
    seeds = range(_FIRST_SEED, _FIRST_SEED + count)
    cases = [{"kind": kind, "seed": seed, "time_limit": seconds} for kind in kinds for seed in seeds]
    experiment.write("discrete_generated", experiment.run(generated, cases), digits=3)

    folder = experiment.data / "uai"
    if experiment.quick or not folder.is_dir():
        print(f"Skipping the competition's models, which need {folder} and a full run.")
        return
    with (folder / "answers.csv").open() as file:
        answers = {row["instance"]: row["log10_z"] for row in DictReader(file)} | _CORRECTED
    cases = [{"path": str(folder), "instance": name, "log10_z": answer} for name, answer in answers.items()]
    # One at a time, since each may take 4 GB.
    rows = experiment.run(competition, cases, workers=1)
    for name, megabytes in ("discrete", None), ("discrete_8mb", 8):
        experiment.write(name, [row for row in rows if row["megabytes"] == megabytes], digits=3)


if __name__ == "__main__":
    main()
