"""`impute` beside the true network, and estimated sums over gaps beside exact ones."""

import json
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import orderopt
from evaluation.gaps.hard_cases import CASES
from evaluation.harness import Experiment, Row
from orderopt.commands.workloads import sum_over_gaps
from orderopt.core.variables import GAP
from orderopt.exact.gaps.estimation import estimated, guided_runs
from orderopt.exact.gaps.sums import summed

_HIDDEN_SHARE = 0.2
_HIDING_SEED = 20
"""Not 0, whose numbers drew the rows themselves."""


def imputation(path: str, name: str) -> Row:
    """The model is fitted on the training and validation rows, with no options."""
    folder = Path(path)
    about = json.loads((folder / "categorical" / "columns.json").read_text())[name]
    with np.load(folder / "categorical" / f"{name}.npz") as splits:
        train, valid, test = (_frame(splits[part], about) for part in ("train", "valid", "test"))
    is_hidden = np.random.default_rng(_HIDING_SEED).random(test.shape) < _HIDDEN_SHARE
    models: dict[str, orderopt.AutoregressiveModel] = {
        "true network": orderopt.derive(orderopt.read_graph(folder / "networks" / f"{name}.bif.gz")),
        "fitted": orderopt.fit(train, valid=valid, jobs=1),
    }
    sum_over_gaps()  # so that loading the kernels is not timed
    rows = []
    for kind, model in models.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            start = time.process_time()
            filled = model.impute(test.mask(is_hidden))
            seconds = time.process_time() - start
        accuracy = 100 * (filled == test).to_numpy()[is_hidden].mean()
        said = "; ".join(str(warning.message) for warning in caught or ())
        rows.append({"model": kind, "rows": len(test), "accuracy": accuracy, "cpu_seconds": seconds, "warning": said})
    return {"rows": rows}


def _frame(codes: np.ndarray, about: Row) -> pd.DataFrame:
    columns = zip(about["columns"], codes.T, about["levels"], strict=True)
    return pd.DataFrame({name: pd.Categorical.from_codes(column, levels) for name, column, levels in columns})


def estimates(case: str, count: int, seed: int) -> Row:
    """With the fewest particles, which is what a long table gets. A few rows get up to 128 times as many."""
    network, rows = CASES[case](count, np.random.default_rng(seed))
    every = np.arange(network.n)
    exact = [summed(network, row[None], every) for row in rows]
    assert not any(sums.errors[0] for sums in exact)
    is_needed = np.ones(rows.shape, bool)
    log_sums, errors = estimated(network, rows, is_needed, steps=0)
    misses = np.abs(log_sums - [sums.log_probabilities[0] for sums in exact])
    runs = guided_runs(network, rows, is_needed, np.random.default_rng(0), steps=0)
    of_values = np.abs(np.vstack([run.marginals(network) for _, run in runs]) - [sums.marginals[0] for sums in exact])
    figures = {
        "mean_nats": misses.mean(),
        "worst_nats": misses.max(),
        "mean_probability_miss": np.maximum.reduceat(of_values, network.first_values[:-1], 1)[rows == GAP].mean(),
        "median_error": np.median(errors),
        "covered": int((misses <= errors + 1e-9).sum()),
    }
    return {"rows": [figures]}


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    cases = [{"case": case, "count": 2 if experiment.quick else 100, "seed": 1} for case in CASES]
    experiment.write("gap_estimates", experiment.run(estimates, cases), digits=2)
    if experiment.quick or not (experiment.data / "categorical").is_dir():
        print(f"Skipping imputation, which needs {experiment.data / 'categorical'} and a full run.")
        return
    tables = [{"path": str(experiment.data), "name": name} for name in ("alarm", "hailfinder")]
    experiment.write("imputation", experiment.run(imputation, tables), digits=4)


if __name__ == "__main__":
    main()
