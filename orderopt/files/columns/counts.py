"""What the name and the values of a column say for or against its being the counts of a histogram."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from orderopt.files.columns.names import plain, series_of
from orderopt.files.columns.values import Column

COUNTS = frozenset({"count", "counts", "numoccurrences", "occurrences", "frequency", "freq", "reads"})
WEIGHTS = frozenset({"weight", "weights", "sampleweight", "prob", "probability", "probabilities"})
TWO_MEANINGS = frozenset({"frequency", "weight", "prob", "probability", "probabilities"})
"""Those of them that may as well name something that was measured or asked."""
LIKE_COUNTS = re.compile(r"n|num|mult|multiplicity|times|(?:n|num)?(?:shots|hits|reads|obs)|.*(?:counts?|reads)")
"""Names that a spin may have too, so the values must leave no doubt."""
SMALL = 20
"""Whole numbers up to here may be the levels of a variable, however few the rows are. A judgement, not tuned."""
_COMPARED_ROWS = 2048
"""The rows that are searched for a repeat. Not tuned: more would find rarer repeats, and take longer."""
_MAX_LEVELS = 5
"""The top level of a rating scale, which a column named like the spins may hold. A judgement, not tuned."""
_MANY_ROWS = 20
"""A sparse histogram this long would have a count of 1 or 2. A judgement, not tuned."""
_LIKELY_REPEAT = 8
"""Derived: with rows² this many times the patterns, draws fail to repeat a row with a chance of at most e⁻⁴."""
_MEASURED_RANGE = 50
_NARROW_RANGE = 3
"""The largest measurement over the least, and the same where all else speaks for counts.

Judgements, not tuned: the first takes in the body weights of infants and adults, and the second those of adults.
"""
_ROUNDING = 0.02
"""How far from 1 the sum or the mean of normalised weights may be. A guess: it allows for printed digits."""
_CHANCE_RUN = 3
_CHANCE_EVEN_RUN = 4
CHANCE_NUMBERING = 5
"""The most rows in which counts may by chance rise, rise evenly, or be consecutive numbers in any sequence.

Judgements, not tuned: larger values refuse fewer small histograms, and take more ids for counts.
"""


def names_counts(name: object) -> bool:
    return plain(name) in COUNTS or plain(name) in WEIGHTS


class Evidence:
    """On a column of numbers, beside the variables whose patterns it would count."""

    def __init__(self, column: Column, variables: Sequence[Column]) -> None:
        self._column, self._levels, self._rows = column, column.levels, len(column.codes)
        self._variables = [other for other in variables if other is not column]
        self._patterns = math.prod(max(2, len(other.values)) for other in self._variables)

    @cached_property
    def rows_repeat(self) -> bool:
        """A histogram lists each row once."""
        if not self._variables:
            return False
        compared = min(_COMPARED_ROWS, *(len(other.codes) for other in self._variables))
        rows = np.column_stack([other.codes[:compared] for other in self._variables])
        return len({row.tobytes() for row in rows}) < compared

    @property
    def is_crowded(self) -> bool:
        """No row repeats, among so many that draws would have."""
        likely = (
            2 * self._rows >= self._patterns or min(self._rows, _COMPARED_ROWS) ** 2 > _LIKELY_REPEAT * self._patterns
        )
        return bool(self._variables) and likely and not self.rows_repeat

    @cached_property
    def _is_mostly_ones(self) -> bool:
        """As a histogram is in which most patterns are absent."""
        return self._levels[0] > 0 and self._column.share_of(1) > 0.5

    @property
    def like_histogram(self) -> bool:
        may_be_sparse = self._levels[0] > 0 and (self._rows < _MANY_ROWS or self._is_mostly_ones)
        return self.is_crowded or (may_be_sparse and not self.rows_repeat)

    @property
    def like_levels(self) -> bool:
        """As of a rating, or a number of children."""
        is_small = self._column.is_whole and self._levels[0] >= 0 and self._levels[-1] <= SMALL
        return is_small and not self._is_mostly_ones

    @property
    def like_measurements(self) -> bool:
        """Counts and weights are of any size down to 1 or below, and measurements are of one size."""
        ratio = _NARROW_RANGE if self.like_histogram and self._column.is_whole else _MEASURED_RANGE
        return bool(1 < self._levels[0] < self._levels[-1] < ratio * self._levels[0])

    @property
    def is_normalised(self) -> bool:
        total = self._column.row_numbers().sum()
        return bool(min(abs(total - 1), abs(total / self._rows - 1)) < _ROUNDING)

    def doubt(self, is_usual: bool, fits_the_graph: bool) -> str | None:
        """Why it may not be counts, if its name does not say so. Named or placed as counts are, it gets more trust."""
        column, levels, numbers = self._column, self._levels, self._column.row_numbers()
        if not column.is_whole:
            return "it is not a whole number"
        if levels[0] < 0:
            return None if is_usual else "it has negative values"  # a count's own message names the line
        if self._runs_like_steps(numbers, is_usual):
            return f"it runs {numbers[0]:g}, {numbers[1]:g}, {numbers[2]:g}, …, as ids and steps do"
        if len(levels) == self._rows > (CHANCE_NUMBERING if is_usual else 2) and (np.diff(levels) == 1).all():
            return "it numbers the rows"
        if self.rows_repeat and (not is_usual or (levels[-1] == 2 and not fits_the_graph)):
            return "rows repeat, as they do not in a histogram"
        if is_usual:
            return None
        is_of_series = column.word and series_of(column.word) in (series_of(other.word) for other in self._variables)
        if levels[-1] <= (_MAX_LEVELS if is_of_series else 2) or (self.like_levels and levels[0] == 0):
            return "it may be a variable with other levels"
        if len(levels) == 1 < self._rows:
            return "it never changes"
        if levels[0] > 2 and _MANY_ROWS <= self._rows < self._patterns // 2:
            return "most patterns are absent, and yet none is rare"
        return None

    def _runs_like_steps(self, numbers: np.ndarray, is_usual: bool) -> bool:
        """Counts may rise too, by chance in a few rows or because they were sorted, but not evenly for long."""
        steps = np.diff(numbers)
        if len(numbers) < 3 or not (steps > 0).all():
            return False
        is_even = bool((steps == steps[0]).all())
        if is_usual:
            is_long = steps[0] == 1 or numbers[0] == 0 or len(numbers) > _CHANCE_EVEN_RUN
            return self.rows_repeat or (is_even and is_long)
        return self.rows_repeat or is_even or len(numbers) > _CHANCE_RUN
