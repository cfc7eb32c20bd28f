"""Measures `fit` on tables of numbers and categories, with its defaults and on one core, beside the usual methods."""

import resource
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import orderopt
from evaluation.harness import Experiment, Row
from orderopt.commands.batches.runner import Result
from orderopt.support.compiling import clock

SETS = ("adult", "california", "magic", "shoppers")
_PEER_SEEDS, _SEEDS = 5, 3
_HIDDEN, _IMPUTED_ROWS, _DRAWS = 0.2, 1000, 50
_MANY_VALUES = 24
"""Errors and intervals are those of the numeric columns with more values."""


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    folder = experiment.data / "mixed"
    path = None if experiment.quick else str(folder)
    if path and not folder.is_dir():
        print(f"Skipping the tables with numbers: there are none in {folder}.")
        return

    def run(function: Callable[..., Result], names: Sequence[str], seeds: int) -> list[Row]:
        cases = [{"name": name, "seed": seed, "path": path} for name in names for seed in range(seeds)]
        rows = pd.DataFrame(experiment.run(function, cases, workers=1)).drop(columns="seed")
        return [{"name": name, **means} for name, means in rows.groupby("name").mean().to_dict("index").items()]

    names, seeds, peer_seeds = (["line"], 1, 1) if experiment.quick else (SETS, _SEEDS, _PEER_SEEDS)
    parts = [
        run(cart, names, peer_seeds),
        run(iterative, names, 1),
        run(draws, names, seeds),
        run(imputations, names, 1),
    ]
    experiment.write("mixed", [a | b | c | d for a, b, c, d in zip(*parts, strict=True)], digits=4)
    experiment.write("mixed_scale", run(tenfold, names[::2], 1), digits=4)


def _parts(name: str, path: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and the test rows."""
    if path is None:
        x, noise = np.random.default_rng(0).normal(size=(2, 200))
        rows = pd.DataFrame({"x": x, "y": x + noise, "side": np.where(x > 0, "right", "left")})
        return rows[:100], rows[100:]
    train, test = (pd.read_csv(Path(path) / f"{name}.{part}.csv.xz", na_values="?") for part in ("train", "test"))
    return train, test


def _fitted(train: pd.DataFrame, seed: int) -> tuple[orderopt.AutoregressiveModel, float]:
    started = clock()
    return orderopt.fit(train, seed=seed), clock() - started


def _coded(*frames: pd.DataFrame) -> pd.DataFrame:
    """One below the other, with categories in place of text."""
    rows = pd.concat(frames, ignore_index=True)
    return rows.astype({name: "category" for name in rows if rows[name].dtype.kind not in "iuf"})


def _as_numbers(rows: pd.DataFrame) -> np.ndarray:
    columns = [
        cells.cat.codes.where(cells.notna()) if cells.dtype == "category" else cells for _, cells in rows.items()
    ]
    return np.column_stack(columns).astype(float)


def _judged(drawn: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> Row:
    """A model draws no gaps, so the real rows are those that have none."""
    train, test, rng = train.dropna(), test.dropna(), np.random.default_rng(seed)
    drawn = drawn.dropna()[: len(test)]
    rows = _coded(drawn, test)
    is_drawn, is_seen = np.arange(len(rows)) < len(drawn), rng.random(len(rows)) < 0.5
    judge = HistGradientBoostingClassifier(max_iter=150, random_state=seed).fit(rows[is_seen], is_drawn[is_seen])
    known = set(train.itertuples(index=False))
    copies, repeats = (sum(row in known for row in part.itertuples(index=False)) for part in (drawn, test))
    points = pd.get_dummies(_coded(drawn, train.sample(len(test), random_state=seed), test), dtype=float)
    spreads = points.std().where(points.columns.isin(train.columns), 1)
    own, *others = np.split((points / spreads).to_numpy(), [len(drawn), len(drawn) + len(test)])
    to_train, to_test = (pairwise_distances_argmin_min(own, part)[1] for part in others)
    return {
        "auc": roc_auc_score(is_drawn[~is_seen], judge.predict_proba(rows[~is_seen])[:, 1]),
        "copies": copies,
        "held_out_copies": repeats,
        "nearer": np.mean(np.sign(to_test - to_train)) / 2 + 0.5,
    }


def draws(name: str, seed: int, path: str | None) -> Result:
    """The memory is the peak of the whole process."""
    train, test = _parts(name, path)
    model, seconds = _fitted(train, seed)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    row = _judged(model.sample_frame(len(test), seed), train, test, seed)
    return {"rows": [row | {"seconds": seconds, "megabytes": megabytes}]}


def cart(name: str, seed: int, path: str | None) -> Result:
    """As synthpop does: a tree for each column on those before it, and then the cell of a row in the same leaf."""
    train, test = _parts(name, path)
    train, rng = train.dropna(), np.random.default_rng(seed)
    rows = _coded(train)
    real = np.column_stack([np.zeros(len(rows)), _as_numbers(rows)])
    drawn, cells = np.zeros((len(test), real.shape[1])), {}
    for place, column in enumerate(rows, 1):
        kind = DecisionTreeClassifier if rows[column].dtype == "category" else DecisionTreeRegressor
        tree = kind(min_samples_leaf=20, random_state=seed).fit(real[:, :place], real[:, place])
        leaves, wanted = tree.apply(real[:, :place]), tree.apply(drawn[:, :place])
        by_leaf = np.argsort(leaves, kind="stable")
        donors = by_leaf[rng.integers(*(np.searchsorted(leaves[by_leaf], wanted, side) for side in ("left", "right")))]
        drawn[:, place], cells[column] = real[donors, place], train[column].to_numpy()[donors]
    row = _judged(pd.DataFrame(cells), train, test, seed)
    return {"rows": [{f"cart_{key}": row[key] for key in ("auc", "copies", "nearer")}]}


def _hidden(test: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The true numbers of the hidden cells, and the rows without them."""
    rows = test[:_IMPUTED_ROWS]
    is_hidden = np.random.default_rng(seed).random(rows.shape) < _HIDDEN
    numbers = [name for name in test.select_dtypes("number") if test[name].nunique() > _MANY_VALUES]
    return rows.where(is_hidden)[numbers], rows.mask(is_hidden)


def _error(filled: pd.DataFrame, truth: pd.DataFrame, train: pd.DataFrame) -> float:
    """The mean over the columns of the root mean square error, in standard deviations."""
    errors = (filled[truth.columns].set_axis(truth.index) - truth) / train[truth.columns].std()
    return float(np.sqrt((errors**2).mean()).mean())


def imputations(name: str, seed: int, path: str | None) -> Result:
    train, test = _parts(name, path)
    (truth, rows), (model, _) = _hidden(test, seed), _fitted(train, seed)
    with warnings.catch_warnings(action="ignore"):
        started = clock()
        error, seconds = _error(model.impute(rows), truth, train), clock() - started
        copies = np.array([each[truth.columns].to_numpy(float) for each in model.impute(rows, _DRAWS, seed)])
    is_hidden = truth.notna().to_numpy()
    cells, copies = truth.to_numpy(float)[is_hidden], copies[:, is_hidden]
    # The truth's place among the draws is uniform if they are right. Ties, as at a frequent 0, are broken at random.
    below, equal = (copies < cells).sum(axis=0), (copies == cells).sum(axis=0)
    places = (below + np.random.default_rng(seed).random(len(cells)) * (equal + 1)) / (_DRAWS + 1)
    low, high = np.quantile(copies, [0.05, 0.95], axis=0)
    covered = {"covered": np.mean(np.abs(places - 0.5) < 0.45), "within": np.mean((low <= cells) & (cells <= high))}
    return {"rows": [{"error": error, "impute_seconds": seconds} | covered]}


def iterative(name: str, seed: int, path: str | None) -> Result:
    """Fitted to the training rows and the rows to fill. The linear one gets indicators of categories."""
    train, test = _parts(name, path)
    truth, rows = _hidden(test, seed)
    table = _coded(train, rows)
    indicators = table.select_dtypes(exclude="category")
    for column, cells in table.select_dtypes("category").items():
        for value in cells.value_counts().index[1:6]:
            indicators[f"{column}={value}"] = (cells == value).astype(float).where(cells.notna())
    boosted = IterativeImputer(HistGradientBoostingRegressor(random_state=seed), max_iter=4)
    errors = {}
    for key, imputer, frame in ("linear", IterativeImputer(), indicators), ("boosted", boosted, table):
        with warnings.catch_warnings(action="ignore"):
            filled = pd.DataFrame(imputer.fit_transform(_as_numbers(frame))[len(train) :], columns=frame.columns)
        errors[f"{key}_error"] = _error(filled, truth, train)
    return {"rows": [errors]}


def tenfold(name: str, seed: int, path: str | None) -> Result:
    """On ten times as many rows, which are drawn from the model of the training rows."""
    train, _ = _parts(name, path)
    model, seconds = _fitted(train, seed)
    longer = _fitted(model.sample_frame(10 * len(train), seed), seed)[1]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return {"rows": [{"rows": len(train), "seconds": seconds, "tenfold_seconds": longer, "megabytes": megabytes}]}


if __name__ == "__main__":
    main()
