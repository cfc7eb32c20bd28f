"""Weighted draws of an autoregressive model. Every population of a model's draws comes from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from orderopt.core.conditionals import Conditional, TableConditional, log_probabilities_at
from orderopt.core.population import Population, population_size
from orderopt.core.softplus import surprises
from orderopt.core.words import Polynomial, constant_word, to_columns
from orderopt.support.budget import Checkpoint, carry_on
from orderopt.support.compiling import kernel

GROUPS = 32
"""Independent groups behind an error bar. Derived: with 32, the bar is itself good to an eighth."""
FEWEST_DRAWS = 64 * GROUPS
"""Derived: a word for each group."""
RESAMPLE_BELOW = 0.5
"""The effective share that calls for resampling. The customary value, not tuned."""
_LOOKS = 64
"""How often in a pass over the variables the weights are looked at. A guess, not tuned: each look costs an exp."""
_SINGLE_PRECISION_COEFFICIENT = 50.0
"""A guess, not tuned: a coefficient of this size is rounded by about 2·10⁻⁶."""
_SURE_FIELD = 20.0
"""Derived: the chance e⁻⁴⁰ of going against this field is far below what 32 random bits resolve."""


class Sampler(Protocol):
    @property
    def largest(self) -> int:
        """The most draws that are made at once."""

    def draw(self, *, groups: int, size: int, rng: np.random.Generator, resampling: bool = True) -> Population: ...


@dataclass(frozen=True, eq=False)
class WeightedSampler:
    conditionals: Sequence[Conditional]
    """In sampling order."""
    messages: Sequence[Polynomial] = ()
    """What projected elimination put in place of each log 2cosh h. Weights then lead to the true distribution."""
    fixed: Mapping[int, int] = field(default_factory=dict)
    """Variables that keep the bit given. Their probability joins the weight."""
    checkpoint: Checkpoint = carry_on
    """Is called before each variable, and may raise to abandon the draw."""

    @property
    def n(self) -> int:
        return len(self.conditionals)

    @property
    def largest(self) -> int:
        return population_size(self.n)

    @cached_property
    def precision(self) -> type[np.floating]:
        """Single precision where its rounding is far below any error that sampling could reach."""
        if not self.messages or any(conditional.needs_double for conditional in self.conditionals):
            return np.float64
        largest = np.abs(np.concatenate([message.coefficients for message in self.messages])).max(initial=0)
        return np.float32 if largest < _SINGLE_PRECISION_COEFFICIENT else np.float64

    def draw(self, *, groups: int, size: int, rng: np.random.Generator, resampling: bool = True) -> Population:
        population = Population(self.n, groups=groups, size=size, rng=rng)
        interval = 1 + self.n // _LOOKS
        log_factors = np.zeros(groups * size, self.precision)
        for position in range(self.n):
            self.checkpoint()
            self._draw_variable(position, population, log_factors)
            left = self.n - 1 - position
            if left % interval == 0:
                population.reweight(log_factors)
                log_factors.fill(0)
                if resampling and left and population.effective_share() < RESAMPLE_BELOW:
                    population.resample()
        population.reweight(population.deferred)
        return population

    def _draw_variable(self, position: int, population: Population, log_factors: np.ndarray) -> None:
        conditional = self.conditionals[position]
        node = conditional.node
        words = population.words
        is_plain = not self.messages and node not in self.fixed
        if is_plain and isinstance(conditional, TableConditional) and len(conditional.fields) < len(log_factors):
            # An exponential for each pattern, and not for each draw.
            chances = TableConditional(node, conditional.parents, _inverse_chances(conditional.fields))
            words[node] = _drawn_at(chances.fields_at(words), population.rng)
            return
        if self.messages and not conditional.is_deferred:
            fields, summed_out = conditional.weigh(words, self.precision)
            log_factors += summed_out - self.messages[position].values_at(words, self.precision)
        else:
            fields = conditional.fields_at(words, self.precision)
        if node in self.fixed:
            words[node] = constant_word(self.fixed[node])
            log_factors -= surprises(-fields if self.fixed[node] else fields)
        else:
            words[node] = draw_spin(fields, population.rng)
        if self.messages and conditional.is_deferred:
            population.deferred += surprises(np.where(to_columns(words[node]), -fields, fields))

    def log_probabilities_at(self, words: np.ndarray) -> np.ndarray:
        """Under the conditionals alone, for each draw of packed spins."""
        total = np.zeros(64 * words.shape[1])
        for conditional in self.conditionals:
            self.checkpoint()
            total += log_probabilities_at([conditional], words)
        return total


def draw_spin(fields: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One spin's words. The less likely value is drawn, as single precision resolves chances near 0, not near 1."""
    return _drawn_at(_inverse_chances(fields), rng)


def _inverse_chances(fields: np.ndarray) -> np.ndarray:
    """Of the less likely value, with the sign of the field. Adding 0 takes the sign from −0."""
    return np.copysign(1 + np.exp(2 * np.minimum(np.abs(fields), _SURE_FIELD)), fields + 0)


def _drawn_at(inverse_chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    words = np.empty(len(inverse_chances) // 64, np.uint64)
    _draw(inverse_chances, rng.bit_generator.random_raw(len(inverse_chances) // 2).view(np.uint32), words)
    return words


@kernel
def _draw(inverse_chances: np.ndarray, uniforms: np.ndarray, words: np.ndarray) -> None:
    real = inverse_chances.dtype.type
    for word in range(len(words)):
        inverses, own, bits = inverse_chances[64 * word :], uniforms[64 * word :], np.uint64(0)
        for lane in range(64):
            is_against = (real(own[lane]) + real(0.5)) * abs(inverses[lane]) < real(2**32)
            bits |= np.uint64(is_against != (inverses[lane] < 0)) << np.uint64(lane)
        words[word] = bits
