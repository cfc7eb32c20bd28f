"""What `compare` measures orders against: reads to fit and to hold out, true moments, and the noise in ε."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain

import numpy as np

from orderopt.core.conditionals import draw_samples, samples_of_blocks
from orderopt.core.data import Data, pooled
from orderopt.core.ising import IsingModel, exponents_of_rows
from orderopt.core.model import Model
from orderopt.core.moments import Moments, epsilon, moments_of, sampled_moments
from orderopt.core.ordering.elimination import EliminationTree
from orderopt.core.variables import Variables
from orderopt.deriving.boltzmann import Boltzmann
from orderopt.deriving.point import Target
from orderopt.deriving.run import point_of
from orderopt.exact.moments import exact_moments
from orderopt.exact.spins import exact_conditionals
from orderopt.support.budget import Budget
from orderopt.support.errors import TooWideError
from orderopt.support.progress import Progress
from orderopt.support.settings.deriving import DeriveOptions
from orderopt.support.settings.search import EvaluationOptions

_FLOOR_REPEATS = 3
"""Not tuned: each repeat steadies the floor, and costs as much as sampling one order."""
_REFERENCE_MULTIPLE = 10
"""Sampled true moments use this many times the draws. Derived: their noise then adds 5% to a model's own."""


@dataclass(frozen=True)
class Reference:
    train: Data
    test: Data | None
    moments: Moments
    floor: float
    """The ε of a perfect sampler."""
    truth: IsingModel | None = None
    draw: Callable[[int, np.random.Generator], Data] | None = None
    """Draws that many fresh samples of `truth`."""
    note: str | None = None
    """Set where the moments of a known model are estimates."""
    log_z: float = 0.0
    log_z_error: float = 0.0

    def true_log_probabilities(self, samples: Data) -> np.ndarray:
        assert self.truth is not None
        return exponents_of_rows(self.truth, samples) - self.log_z


def resampling_floor(parts: list[Data], reference: Moments, count: int, rng: np.random.Generator) -> float:
    """The ε of `count` reads drawn from the data itself."""
    everything = reduce(pooled, parts)
    return epsilon(moments_of(everything.recounted(rng.multinomial(count, everything.frequencies)).blocks()), reference)


def reference_from_samples(train: Data, test: Data | None, options: EvaluationOptions) -> Reference:
    parts = [train, test] if test else [train]
    rng = np.random.default_rng(options.seed)
    moments = moments_of(chain.from_iterable(part.blocks() for part in parts))
    floor = np.mean([resampling_floor(parts, moments, options.count, rng) for _ in range(_FLOOR_REPEATS)])
    return Reference(train, test, moments, float(floor))


def reference_from_model(
    truth: IsingModel, trees: Iterable[EliminationTree], options: EvaluationOptions, report: Progress
) -> Reference:
    """Exact samples, drawn in the narrowest of `trees`, or where they are out of reach, those of a derived sampler."""
    count = options.count
    rng = np.random.default_rng(options.seed)
    report("drawing exact samples")
    try:
        conditionals, log_z = exact_conditionals(truth, min(trees, key=lambda tree: tree.sizes.max()))
    except TooWideError:
        return _derived_reference(truth, options, rng, report)
    drawn = draw_samples(conditionals, options.train_count, rng)
    train, test = drawn.split(options.holdout or 0.0, int(rng.integers(2**31)))
    report("finding the true moments")
    try:
        moments = exact_moments(conditionals, report)
        note = None
    except TooWideError as error:
        moments = sampled_moments(conditionals, _REFERENCE_MULTIPLE * count, rng)
        note = f"{error}, so ε is measured against {_REFERENCE_MULTIPLE * count:,} exact samples"
    report("measuring the sampling floor")
    floor = np.mean([epsilon(sampled_moments(conditionals, count, rng), moments) for _ in range(_FLOOR_REPEATS)])
    return Reference(
        train, test, moments, float(floor), truth, draw=partial(draw_samples, conditionals), note=note, log_z=log_z
    )


def _derived_reference(
    truth: IsingModel, options: EvaluationOptions, rng: np.random.Generator, report: Progress
) -> Reference:
    model = Model(Variables.of_spins(range(truth.n)), spins=truth)
    derived = point_of(model, {}, 1.0, DeriveOptions(seed=options.seed), Budget(report=report))
    assert isinstance(derived.target, Target)
    point = derived.report
    assert point.log_z is not None and point.log_z_error is not None
    boltzmann = Boltzmann(derived.target, 1.0, derived.conditionals, point.converged)

    def blocks(count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        for columns, _ in boltzmann.blocks({}, count, rng):
            report("drawing corrected samples")
            yield columns

    def draw(count: int, rng: np.random.Generator) -> Data:
        return samples_of_blocks(blocks(count, rng), truth.n)

    def moments_at(count: int) -> Moments:
        return moments_of((columns, None) for columns in blocks(count, rng))

    # The two sides come from separate populations, so that no draw has a copy on the other side.
    held = min(round(options.train_count * (options.holdout or 0.0)), options.train_count - 1)
    train = draw(options.train_count - held, rng)
    test = draw(held, rng) if held else None
    moments = moments_at(_REFERENCE_MULTIPLE * options.count)
    floor = np.mean([epsilon(moments_at(options.count), moments) for _ in range(_FLOOR_REPEATS)])
    note = (
        "too wide for exact samples, so all reference samples are corrected draws of a derived sampler, "
        f"with KL {point.kl:.2g} before the correction and log Z = {point.log_z:.3f} ± {point.log_z_error:.3f}"
    )
    note = "; ".join([note, *point.notes])
    return Reference(
        train,
        test,
        moments,
        float(floor),
        truth,
        draw=draw,
        note=note,
        log_z=point.log_z,
        log_z_error=point.log_z_error,
    )
