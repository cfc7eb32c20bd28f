"""Which reads are fitted, and which judge the fit."""

from typing import NamedTuple

import numpy as np

from orderopt.core.data import Data, pooled
from orderopt.fitting.task import held_out_share

_SEARCH_ROWS, _VALID_ROWS = 2**14, 2**12
"""The searches see about this many rows at most. Judgements: penalties in nats of evidence carry over to more."""
_AMPLE_READS, _MOST_FOLDS = 400, 5
"""With fewer validation reads, more folds are made. A judgement: they cost little on so small a table."""


class Fold(NamedTuple):
    train: Data
    valid: Data | None


class Parts(NamedTuple):
    whole: Fold
    """All reads."""
    folds: list[Fold]
    """For the searches. The first is `whole`, or a share of it."""
    rest: list[Data]
    """What the first fold lacks."""

    @classmethod
    def of(cls, records: Data, valid: Data | None, rng: np.random.Generator) -> "Parts":
        """With no `valid`, some of the records are held out."""
        everything = _distinct(records if valid is None else pooled(records, valid))
        share = held_out_share(everything.reads)
        dealt = _dealt(everything, share, rng) if share else []
        whole = (
            Fold(_distinct(records), _distinct(valid)) if valid else dealt.pop(0) if dealt else Fold(everything, None)
        )
        train, rest = _thinned(whole.train, _SEARCH_ROWS, rng)
        judge, unseen = _thinned(whole.valid, _VALID_ROWS, rng) if whole.valid else (None, None)
        folds = [Fold(train, judge)]
        for fold in dealt[: _MOST_FOLDS - 1]:
            if not rest and sum(each.valid.reads for each in folds if each.valid) < _AMPLE_READS:
                folds.append(fold)
        return cls(whole, folds, rest=[part for part in (rest, unseen) if part])


def _distinct(records: Data) -> Data:
    """Weighted rows stay apart, since each is one draw, and falls on one side of a split."""
    if records.counts.dtype.kind == "f":
        return records.taken(records.counts > 0)
    keys = np.zeros(len(records.counts), np.int64)
    for codes, multiplier in zip(
        records.codes, np.random.default_rng(0).integers(1, 2**63, len(records.labels)), strict=True
    ):
        keys += codes * multiplier
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(places, records.counts).astype(np.int64)
    return records.taken(firsts).recounted(counts)


def _shared_out(records: Data, shares: list[float], rng: np.random.Generator) -> np.ndarray:
    """(shares, rows) counts. Each read falls in one share at most, so a row's count may be split."""
    chances = [*shares, max(0.0, 1 - sum(shares))]
    if records.counts.dtype.kind != "f":
        return rng.multinomial(records.counts, chances).T[:-1]
    # A weight of several reads stands for that many draws.
    reads = np.rint(records.counts).astype(np.int64).clip(1)
    return records.counts * (rng.multinomial(reads, chances).T[:-1] / reads)


def _with_counts(records: Data, counts: np.ndarray) -> Data | None:
    return records.recounted(counts) if (counts > 0).any() else None


def _dealt(records: Data, share: float, rng: np.random.Generator) -> list[Fold]:
    """Folds whose validation reads do not overlap."""
    count = 1 if len(records.counts) > _SEARCH_ROWS else _MOST_FOLDS
    sides = [
        (_with_counts(records, records.counts - held), _with_counts(records, held))
        for held in _shared_out(records, [share] * count, rng)
    ]
    return [Fold(train, valid) for train, valid in sides if train and valid]


def _thinned(records: Data, most: int, rng: np.random.Generator) -> tuple[Data, Data | None]:
    """About that many rows, and the rest."""
    if len(records.counts) <= most:
        return records, None
    (kept,) = _shared_out(records, [most / max(records.reads, len(records.counts))], rng)
    return _with_counts(records, kept) or records, _with_counts(records, records.counts - kept)
