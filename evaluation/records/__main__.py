"""Measures `fit` on tables with many values, with its defaults and on one core. Test rows are only ever scored."""

import json
import resource
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import orderopt
from evaluation.harness import Experiment, Row
from evaluation.records import peers
from orderopt.commands.batches.runner import Result
from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.conditionals.softmax import SoftmaxConditional
from orderopt.core.data import Data
from orderopt.core.variables import GAP, Variables
from orderopt.support.compiling import clock

SETS = ("mushroom", "soybean", "splice", "adult", "alarm", "hailfinder", "pf00014")
_STORED_GAP = 255
_SEED = 2024
"""Not 0, whose numbers are those that drew alarm's rows, and so would hide cells by their values."""


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    folder = experiment.data / "categorical"
    path = None if experiment.quick else str(folder)
    if path and not folder.is_dir():
        print(f"Skipping the tables with many values: there are none in {folder}.")
        return

    def run(function: Callable[..., Result], **values: Sequence[object]) -> list[Row]:
        cases = [dict(zip(values, case, strict=True)) | {"path": path} for case in zip(*values.values(), strict=True)]
        return experiment.run(function, cases, workers=1)

    names = ["chain"] if experiment.quick else SETS
    own = run(benchmark, name=names)
    network = "chain" if experiment.quick else "alarm"
    shares = [0.2] if experiment.quick else [0.2, 0.5]
    experiment.write("records_gaps", run(with_gaps, name=[network] * len(shares), hidden=shares))
    sizes = [50] if experiment.quick else [6000, 60_000, 600_000]
    experiment.write("records_scale", run(scale, name=[network] * len(sizes), rows=sizes))
    experiment.write("records_width", run(width, columns=[4] if experiment.quick else [20, 200]))
    experiment.write("records", [ours | theirs for ours, theirs in zip(own, run(of_peers, name=names), strict=True)])


def _parts(name: str, path: str | None) -> tuple[list[np.ndarray], np.ndarray]:
    """Training, validation and test codes, with a gap as one more value, and the numbers of values."""
    if path is None:
        return np.split(np.random.default_rng(0).integers(0, 2, (300, 3)).cumsum(axis=1) % 3, 3), np.full(3, 3)
    levels = json.loads((Path(path) / "columns.json").read_text())[name]["levels"]
    counts = np.array([len(each) for each in levels])
    with np.load(Path(path) / f"{name}.npz") as arrays:
        parts = [np.where(arrays[part] == _STORED_GAP, counts, arrays[part]) for part in ("train", "valid", "test")]
    return parts, np.maximum(counts, np.vstack(parts).max(axis=0) + 1)


def _records(rows: np.ndarray, cardinalities: np.ndarray) -> Data:
    labels = [f"x{node}" for node in range(len(cardinalities))]
    variables = Variables.of(labels, [tuple(range(count)) for count in cardinalities])
    variables = replace(variables, dtypes=["category"] * len(labels))
    return Data(variables, np.ascontiguousarray(rows.T, np.int16), np.ones(len(rows), np.int64)).packed()


def _measured(train: Data, valid: Data | None, test: Data) -> Row:
    """The memory is the peak of the whole process."""
    started = clock()
    model = orderopt.fit(train, valid=valid)
    seconds, scores = clock() - started, model.log_prob(test)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    weights = sum(each.term_count for each in model.conditionals)
    row = {"test": scores.mean(), "error": scores.std(ddof=1) / np.sqrt(len(scores))}
    return row | {"seconds": seconds, "megabytes": megabytes, "weights": weights}


def benchmark(name: str, path: str | None) -> Result:
    parts, cardinalities = _parts(name, path)
    train, valid, test = (_records(part, cardinalities) for part in parts)
    return {"rows": [{"variables": len(cardinalities), "rows": len(parts[0])} | _measured(train, valid, test)]}


def of_peers(name: str, path: str | None) -> Result:
    parts, cardinalities = _parts(name, path)
    tree = peers.tuned(peers.chow_liu, (0.01, 0.03, 0.1, 0.3, 1, 3), parts, cardinalities)
    regression = peers.tuned(peers.softmax_regression, (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30), parts, cardinalities)
    return {"rows": [{"chow_liu": tree.mean(), "softmax": regression.mean()}]}


def with_gaps(name: str, hidden: float, path: str | None) -> Result:
    """That share of the training and validation cells is hidden at random."""
    parts, cardinalities = _parts(name, path)
    rng = np.random.default_rng(_SEED)
    train, valid = (_records(np.where(rng.random(part.shape) < hidden, GAP, part), cardinalities) for part in parts[:2])
    return {"rows": [_measured(train, valid, _records(parts[2], cardinalities))]}


def scale(name: str, rows: int, path: str | None) -> Result:
    """On draws from the model of that table's training rows. `truth` is that model's own score."""
    parts, cardinalities = _parts(name, path)
    truth = orderopt.fit(_records(parts[0], cardinalities))
    conditionals = [each for each in truth.conditionals if isinstance(each, SoftmaxConditional)]
    rng = np.random.default_rng(_SEED)
    train, test = (
        _records(np.hstack(list(draw_codes(conditionals, count, rng))).T, cardinalities) for count in (rows, 20_000)
    )
    return {"rows": [_measured(train, None, test) | {"truth": truth.log_prob(test).mean()}]}


def width(columns: int, path: str | None) -> Result:
    """Each column of four values copies one of the five before it, six times in ten."""
    rng = np.random.default_rng(_SEED)
    rows = rng.integers(0, 4, (5000, columns))
    for column in range(1, columns):
        source = rng.integers(max(0, column - 5), column)
        rows[:, column] = np.where(rng.random(len(rows)) < 0.6, rows[:, source], rows[:, column])
    train, test = (_records(part, np.full(columns, 4)) for part in np.split(rows, [4000]))
    return {"rows": [_measured(train, None, test)]}


if __name__ == "__main__":
    main()
