"""Means, paired comparisons, and the verdict on each of the paper's claims."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats

from evaluation.fitted import AUTHORS_L1
from evaluation.harness import Row, grouped, interval, ratio_interval

METRICS = ("epsilon", "epsilon_exact", "kl")
_SETTING = ("family", "graph", "model_order", "l1", "reads", "generated")
_CHECKS = ("nll", "floor", "recovered", "missing_edges", "extra_edges", "r_hat", "gibbs_epsilon", "independent_epsilon")
_LEAST_ERROR = 1e-12
"""An exact error can round to 0 or below, which has no logarithm. Any value this small would do."""


class _Claim(NamedTuple):
    words: str
    rows: list[Row]
    varied: str
    better: object
    """The value of `varied` that is said to have less error."""
    worse: object


def select(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row.get(key, value) == value for key, value in wanted.items())]


def _settings(rows: Sequence[Row]) -> list[str]:
    return [key for key in _SETTING if key in rows[0]]


def means(rows: Sequence[Row]) -> list[Row]:
    """One row for each setting and order, with the standard deviation that the paper's error bars show."""
    keys, table = _settings(rows), []
    for setting, group in grouped(rows, *keys).items():
        shared = {metric: _repeats_of_every_order(group, metric) for metric in METRICS}
        for (order,), runs in grouped(group, "order").items():
            entry = dict(zip(keys, setting, strict=True)) | {"order": order, "repeats": len(runs)}
            for key in ("d", "K", *METRICS, *_CHECKS):
                counted = [run for run in runs if key not in METRICS or run["repeat"] in shared[key]]
                if values := [run[key] for run in counted if run.get(key) is not None]:
                    entry[key] = float(np.mean(values))
                    if key in METRICS:
                        entry |= {f"{key}_sd": float(np.std(values)), f"{key}_repeats": len(values)}
            table.append(entry)
    return table


def _repeats_of_every_order(rows: Sequence[Row], metric: str) -> set[int]:
    """An order that was too wide on the hard training sets must not be averaged over the easy ones alone."""
    by_order = grouped(rows, "order").values()
    return set.intersection(*({run["repeat"] for run in runs if run.get(metric) is not None} for runs in by_order))


def paired(rows: Sequence[Row], metric: str, varied: str, top: object, bottom: object) -> Row | None:
    """The ratio and the difference of two values of `varied`, on the same training sets and seeds.

    Rows that share a repeat share a model or a seed, so they are averaged before the interval is taken.
    """
    keys = [key for key in (*_settings(rows), "order", "repeat") if key != varied]
    by_repeat: dict[int, list[tuple[float, float]]] = {}
    for group in grouped(rows, *keys).values():
        values = {row[varied]: row.get(metric) for row in group}
        upper, lower = values.get(top), values.get(bottom)
        if upper is not None and lower is not None:
            by_repeat.setdefault(group[0]["repeat"], []).append((upper, lower))
    if not by_repeat:
        return None
    pairs = [np.array(pair_list).clip(_LEAST_ERROR) for pair_list in by_repeat.values()]
    gap = interval([np.mean(pair[:, 0] - pair[:, 1]) for pair in pairs])
    ratios = ratio_interval([stats.gmean(pair[:, 0] / pair[:, 1]) for pair in pairs])
    return ratios | {"difference": gap.mean, "difference_low": gap.low, "difference_high": gap.high}


def paired_table(experiments: dict[str, list[Row]]) -> Iterator[Row]:
    """Each order against the paper's own best order."""
    for name, rows in experiments.items():
        keys, orders = _settings(rows), list(dict.fromkeys(row["order"] for row in rows))
        against = "diagonal" if "diagonal" in orders else "cross"
        for setting, group in grouped(rows, *keys).items():
            about = {"experiment": name} | dict.fromkeys(_SETTING) | dict(zip(keys, setting, strict=True))
            for order, metric in product(orders, METRICS):
                if order != against and (comparison := paired(group, metric, "order", order, against)):
                    yield about | {"order": order, "against": against, "metric": metric} | comparison


def rank_correlations(rows: Sequence[Row]) -> list[Row]:
    """Spearman's correlation of (d, K), ranked as the paper ranks it, with exact KL."""
    table = []
    for (family, truncation), group in grouped(rows, "family", "truncation").items():
        correlations = [
            stats.spearmanr([100 * row["d"] + row["K"] for row in one], [row["kl"] for row in one])[0]
            for one in grouped(group, "repeat").values()
        ]
        estimate = dict(zip(("spearman", "low", "high"), interval(correlations), strict=True))
        table.append({"family": family, "truncation": truncation, "orders": len(group), **estimate})
    return table


def _claims(experiments: dict[str, list[Row]]) -> Iterator[_Claim]:
    small, true, large, glass = (experiments[name] for name in ("figure3", "figure4", "figure5", "glass10"))
    authors = select(small, l1=AUTHORS_L1)
    for label, rows in (
        ("Fig. 3, ferromagnet", select(authors, family="ferromagnet")),
        ("Fig. 3, glass", select(authors, family="glass")),
        ("Fig. 4", true),
        ("Fig. 5", select(large, graph="learned")),
        ("Fig. 5 on the true graph", select(large, graph="true")),
        ("10×10 glass, O = 2", select(glass, model_order=2)),
        ("10×10 glass, O = 4", select(glass, model_order=4)),
    ):
        for better, worse in ("diagonal", "sequential"), ("diagonal", "checkerboard"), ("checkerboard", "sequential"):
            yield _Claim(f"{label}: {better} beats {worse}", rows, "order", better, worse)
        yield _Claim(f"{label}: found (d, K) beats diagonal", rows, "order", "found", "diagonal")
        yield _Claim(f"{label}: found fit beats diagonal", rows, "order", "fit", "diagonal")
    yield _Claim("Fig. 3, both models: found (d, K) beats diagonal", authors, "order", "found", "diagonal")
    sizes = sorted({row["reads"] for row in small})
    yield _Claim("Fig. 3: more training data helps", authors, "reads", sizes[-1], sizes[0])
    yield _Claim("Fig. 3: no L1 weight, as printed, beats the scripts' 0.001", small, "l1", 0, AUTHORS_L1)
    yield _Claim("Fig. 4: O = 6 beats O = 2", true, "model_order", 6, 2)
    yield _Claim("Fig. 5: O = 4 beats O = 2", select(large, graph="learned"), "model_order", 4, 2)
    for better, worse in ("cross", "sequential"), ("found", "cross"), ("fit", "cross"):
        yield _Claim(f"Fig. 7: {better} beats {worse}", experiments.get("figure7", []), "order", better, worse)


def claims_table(experiments: dict[str, list[Row]]) -> Iterator[Row]:
    for claim, rows, varied, better, worse in _claims(experiments):
        for metric in METRICS if rows else ():
            if comparison := paired(rows, metric, varied, better, worse):
                low, high = comparison["ratio_low"], comparison["ratio_high"]
                verdict = "held" if high < 1 else "not held" if low > 1 else "within noise"
                yield {
                    "claim": claim,
                    "metric": metric,
                    "ratio": comparison["ratio"],
                    "low": low,
                    "high": high,
                    "verdict": verdict,
                }
