"""The check of a fitted model: its means and covariances beside those of reads that it has not seen."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from orderopt.core.conditionals import draw_blocks
from orderopt.core.conditionals.categorical import draw_codes
from orderopt.core.data import Data
from orderopt.core.variables import GAP
from orderopt.exact.gaps.filling import drawn
from orderopt.exact.gaps.network import Network
from orderopt.fitting.task import FitTask, Trial
from orderopt.support.budget import Budget

_DRAWS_PER_READ, _LEAST_DRAWS, _MOST_DRAWS = 4, 10_000, 100_000
"""A judgement: four draws for each read add an eighth to the error."""
_MARGIN = 1.5
"""Standard errors beyond the largest that chance gives among so many pairs. A judgement, against false alarms."""
_MAX_INDICATORS = 1024
"""A stated limit: of more values, the commonest are compared, or as many as there are variables."""
_LEAST_READS = 5
"""That have both variables of a pair. A judgement: with fewer, an error means nothing."""
_MAX_NAMED = 30
"""Variables whose labels fit along an axis."""
_SPARSE, _REPLICATED_ROWS, _REPLICAS = 0.25, 1000, 8
"""A column with a greater share of gaps is checked on so many rows, each drawn again so often. Judgements."""
_ROWS_AT_ONCE = 200
"""Of those, between two looks at the clock. Not tuned."""
_MAX_POINTS = 40_000
"""Of each colour in a panel of the picture. Not tuned: more take longer to draw, and show nothing new."""


class Comparisons(NamedTuple):
    """Some means, or some covariances. Of very many, only those far from 0 are kept."""

    are_means: bool
    are_beyond_noise: bool
    total: int
    of_model: np.ndarray
    of_data: np.ndarray


class CorrelationCheck(NamedTuple):
    against: str
    kind: str
    """What is correlated, in the plural."""
    groups: Sequence[Comparisons]
    worst: Sequence[Hashable]
    """One name for a mean, and two for a covariance."""
    worst_figures: tuple[float, float, float]
    """In the model, in the data, and the standard error of their difference."""
    labels: Sequence[Hashable]
    by_variable: np.ndarray
    """For those variables, the largest difference of each pair, in standard errors. Means are on the diagonal."""
    threshold: float


class Watched(list[Any]):
    """Conditionals, with a checkpoint before each."""

    def __init__(self, conditionals: Iterable[Any], budget: Budget) -> None:
        super().__init__(conditionals)
        self._budget = budget

    def __iter__(self) -> Iterator[Any]:
        for conditional in super().__iter__():
            self._budget.checkpoint()
            yield conditional


def check_correlations(task: FitTask, trial: Trial, budget: Budget) -> CorrelationCheck | None:
    """Against the validation reads, or else the others. Each pair is taken from the rows that have both its cells.

    The noise is that of those rows, of the model's own draws, and of the reads that it was fitted to.
    """
    budget.report("checking the correlations")
    data, rng = task.valid or task.train, np.random.default_rng(task.options.seed)
    count = int(np.clip(_DRAWS_PER_READ * data.reads, _LEAST_DRAWS, _MOST_DRAWS))
    draws = (draw_blocks if data.is_packed else draw_codes)(Watched(trial.conditionals, budget), count, rng)
    nodes, codes, names = _indicators(task.train)
    left, right = np.nonzero(np.triu(nodes[:, None] != nodes) | np.eye(len(nodes), dtype=bool))

    def moments(blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        return np.array(_moments(blocks, nodes, codes, left, right, budget))

    model, found = moments((each, np.ones(each.shape[1])) for each in draws), moments(data.in_reads().blocks())
    share = (1 + data.reads / trial.reads) / found[2].clip(1e-9) + 1 / count
    if not data.is_packed and (is_sparse := (task.train.codes == GAP).mean(axis=1) > _SPARSE).any():
        rows = task.everything().in_reads()
        rows = rows.taken(rng.permutation(np.flatnonzero((rows.codes[is_sparse] != GAP).any(axis=0))))
        rows, pairs = rows.taken(np.arange(len(rows.counts))[:_REPLICATED_ROWS]), is_sparse[nodes[[left, right]]].any(0)
        model[:, pairs] = moments(_replicas(trial.conditionals, rows, is_sparse, rng))[:, pairs]
        found[:, pairs] = moments(rows.blocks())[:, pairs]
        draws_a_read = _REPLICAS * rows.counts.sum() / (rows.counts @ rows.counts)
        share[pairs] = (1 + 1 / draws_a_read) / found[2, pairs].clip(1e-9)
    (of_model, model_variances, _), (of_data, data_variances, reads) = model, found
    if not (is_kept := reads >= min(_LEAST_READS, data.reads / 2)).any():
        return None
    # A rare pattern's count is far from Gaussian, so each error is at least what a read or two would change.
    is_mean = left == right
    errors = np.sqrt(np.maximum(model_variances, data_variances) * share + (share * (1 + is_mean)) ** 2)
    scores = np.where(is_kept, np.abs(of_model - of_data) / errors, -1)
    threshold = math.sqrt(2 * math.log(is_kept.sum())) + _MARGIN + 2 / is_kept.sum()
    is_beyond = scores > threshold
    if data.is_packed:
        # From indicators of +1 to the spins themselves.
        of_model, of_data = (np.where(is_mean, 2 * each - 1, 4 * each) for each in (of_model, of_data))
        errors *= np.where(is_mean, 2, 4)

    def group(are_means: bool, are_beyond: bool) -> Comparisons:
        places = np.flatnonzero(is_kept & (is_mean == are_means) & (is_beyond == are_beyond))
        shown = places[np.argsort(-np.abs(of_data[places]) - np.abs(of_model[places]))[:_MAX_POINTS]]
        return Comparisons(are_means, are_beyond, len(places), of_model[shown], of_data[shown])

    worst, by_variable = int(scores.argmax()), np.full((data.n, data.n), np.nan)
    np.fmax.at(by_variable, (nodes[left[is_kept]], nodes[right[is_kept]]), scores[is_kept])
    by_variable = np.fmax(by_variable, by_variable.T)
    named = np.sort(np.argsort(-np.fmax.reduce(by_variable))[:_MAX_NAMED])
    return CorrelationCheck(
        against="validation reads" if task.valid else "training reads",
        kind="±1 spins" if data.is_packed else "indicators",
        groups=[group(are_means, are_beyond) for are_means in (False, True) for are_beyond in (False, True)],
        worst=[names[place] for place in dict.fromkeys([left[worst], right[worst]])],
        worst_figures=(float(of_model[worst]), float(of_data[worst]), float(errors[worst])),
        labels=[data.labels[node] for node in named],
        by_variable=by_variable[np.ix_(named, named)],
        threshold=threshold,
    )


def _replicas(
    conditionals: Sequence[Any], rows: Data, is_sparse: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows with their sparse cells drawn again, given the others, which may be what their gaps depend on."""
    network = Network(conditionals)
    for start in range(0, len(rows.counts), _ROWS_AT_ONCE):
        codes, counts = rows.codes[:, start:][:, :_ROWS_AT_ONCE], rows.counts[start:][:_ROWS_AT_ONCE]
        copies = drawn(network, np.where(is_sparse[:, None], GAP, codes), _REPLICAS, rng, warns=False)
        yield np.concatenate(np.where(codes == GAP, GAP, copies), axis=1), np.tile(counts, _REPLICAS)


def _indicators(data: Data) -> tuple[np.ndarray, np.ndarray, Sequence[Hashable]]:
    """The variable, the first and last code, and the name of each value, or of each quartile of a number."""
    if data.is_packed:
        return np.arange(data.n), np.zeros((data.n, 2), np.uint8), data.labels
    listed = []
    for node, (codes, values, label) in enumerate(zip(data.codes, data.values, data.labels, strict=True)):
        counts = np.bincount(codes[codes != GAP], data.counts[codes != GAP], len(values))
        if ranges := data.variables.ranges.get(node):
            for code in set(np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.25, 0.5, 0.75])).tolist()):
                listed.append((-counts.sum(), node, (0, code), f"{label}≤{ranges.examples[code]}"))
            continue
        # Of two values, the second says it all.
        for code in range(len(values) == 2, len(values)):
            value = "" if values[code] is None else values[code]
            listed.append((-counts[code], node, (code, code), f"{label}={value}"))
    commonest = sorted(listed)[: max(_MAX_INDICATORS, data.n)]
    nodes, codes, names = zip(*sorted(each[1:] for each in commonest), strict=True)
    return np.array(nodes), np.array(codes), names


def _moments(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]],
    nodes: np.ndarray,
    codes: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    budget: Budget,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair of indicators: the covariance, or of one twice the mean; its variance in one read; its reads."""
    n = len(nodes)
    both, ones, reads = np.zeros((n, n)), np.zeros((n, 1)), np.zeros((1, 1))
    for block, counts in blocks:
        budget.checkpoint()
        cells, roots = block[nodes], np.sqrt(counts, dtype=np.float32)
        holds = ((cells >= codes[:, :1]) & (cells <= codes[:, 1:])) * roots
        is_known = (cells != GAP) * roots if (cells == GAP).any() else roots[None]
        both += holds @ holds.T
        ones, reads = ones + holds @ is_known.T, reads + is_known @ is_known.T
    ones, reads = np.broadcast_to(ones, (n, n)), np.broadcast_to(reads, (n, n))[left, right]
    joint, first, second = np.array([both[left, right], ones[left, right], ones[right, left]]) / reads.clip(1e-9)
    covariances = joint - first * second
    independent = first * (1 - first) * second * (1 - second)
    spreads = independent + (1 - 2 * first) * (1 - 2 * second) * covariances - covariances**2
    is_mean = left == right
    return np.where(is_mean, first, covariances), np.where(is_mean, first * (1 - first), spreads).clip(0), reads
