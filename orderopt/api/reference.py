"""What `compare` measures orders against: reads to fit and to hold out, true moments, and the noise in ε."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from orderopt.models.conditionals import Conditional
from orderopt.models.exact import draw_samples, exact_conditionals, exact_moments
from orderopt.models.ising import IsingModel
from orderopt.models.moments import Moments, epsilon, moments_of, sampled_moments
from orderopt.models.samples import Samples
from orderopt.ordering.elimination import EliminationTree
from orderopt.support.errors import TooWideError
from orderopt.support.settings.search import EvaluationOptions

_FLOOR_REPEATS = 3


@dataclass(frozen=True)
class Reference:
    train: Samples
    test: Samples | None
    moments: Moments
    floor: float
    """The ε of a perfect sampler."""
    truth: IsingModel | None = None
    true_conditionals: Sequence[Conditional] | None = None
    note: str | None = None
    """Set where the moments of a known model are estimates."""


def resampling_floor(parts: list[Samples], reference: Moments, count: int, rng: np.random.Generator) -> float:
    """The ε of `count` reads drawn from the data itself."""
    counts = np.concatenate([part.counts for part in parts])
    pooled = replace(parts[0], planes=np.concatenate([part.planes for part in parts], axis=1), counts=counts)
    return epsilon(moments_of(pooled.recounted(rng.multinomial(count, pooled.frequencies)).blocks()), reference)


def reference_from_samples(train: Samples, test: Samples | None, options: EvaluationOptions) -> Reference:
    parts, rng = [train, test] if test else [train], np.random.default_rng(options.seed)
    moments = moments_of(chain.from_iterable(part.blocks() for part in parts))
    floor = np.mean([resampling_floor(parts, moments, options.count, rng) for _ in range(_FLOOR_REPEATS)])
    return Reference(train, test, moments, float(floor))


def reference_from_model(
    truth: IsingModel, trees: Iterable[EliminationTree], options: EvaluationOptions, report: Callable[[str], None]
) -> Reference:
    """Exact samples, drawn in the narrowest of `trees`. Raises `TooWideError` where they are out of reach."""
    count, rng = options.count, np.random.default_rng(options.seed)
    report("drawing exact samples")
    conditionals, _ = exact_conditionals(truth, min(trees, key=lambda tree: tree.sizes.max()))
    drawn = draw_samples(conditionals, options.train_count, rng)
    train, test = drawn.split(options.holdout or 0.0, int(rng.integers(2**31)))
    report("finding the true moments")
    try:
        moments, note = exact_moments(conditionals), None
    except TooWideError as error:
        moments = sampled_moments(conditionals, 10 * count, rng)
        note = f"{error}, so ε is measured against {10 * count:,} exact samples"
    report("measuring the sampling floor")
    floor = np.mean([epsilon(sampled_moments(conditionals, count, rng), moments) for _ in range(_FLOOR_REPEATS)])
    return Reference(train, test, moments, float(floor), truth, conditionals, note)
