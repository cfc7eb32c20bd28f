"""Which estimate to report, and whether it can be trusted.

A model that has lost a valley never draws it, so the spread of its own draws cannot show the loss. Every estimate here
is unbiased for Z, and so is seldom far too high: it is another estimate that lies above one that counts against it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from orderopt.core.population import Population
from orderopt.deriving.estimates import Draws, Estimate, Figures

MODEL = "the model"
ANNEALED = "the annealed population"
"""The names of the witnesses that every derivation has."""
_FEW_GROUPS_FACTOR = 1.3
"""Derived: Student's t for eight groups passes 4 × 1.3 of its spreads about as seldom as that for 32 passes 4."""


@dataclass(frozen=True)
class CheckTuning:
    """All are judgements, between false alarms and missed faults. docs/results.md has the coverage that they give."""

    clear_errors: float = 4.0
    negligible_nats: float = 0.01
    """Two estimates contradict each other if they differ by more than both of these."""
    suspect_errors: float = 2.5
    """Beyond this many, their difference widens the error."""
    near_nats: float = 1.0
    """Within this, beyond their noise, a lower estimate still confirms a higher one."""
    hurry_factor: float = 2.0
    """Where no estimate is sound, the error is at least this times the root of the nats between them."""
    largest_error: float = 0.3
    """Beyond this the logarithm of a mean is far from linear, and its error no longer means what it says."""
    heavy_tail: float = 0.1
    heavy_tail_nats: float = 4.0
    """Skewed weights make the spread of the groups too small: by about a tenth for each nat of KL, up to four."""
    annealed_handicap: float = 3.0
    """The model's error has the most checks behind it, and the annealed population's the fewest."""
    reach_quantile: float = 0.995
    reach_margin: float = 1.0
    """The model's draws are taken to reach this many nats beyond that quantile of their log-weights."""
    fewest_words: int = 4
    compared_words: int = 128
    """Words of drawn states, and of annealed ones, that are weighed. More take longer."""
    caution: float = 3
    """The checks plan to take the time until the cutoff over this."""


CHECKS = CheckTuning()


@dataclass(frozen=True)
class Witness:
    """One independent way of estimating the figures."""

    name: str
    figures: Figures
    faults: tuple[str, ...] = ()
    """What is known against it, whatever the others say."""
    handicap: float = 1.0
    """It is preferred to another only if its error is smaller by this factor."""
    needs_support: bool = False
    """Whether it is trusted only if another comes near it."""
    unseen: Population | None = None
    """Weighted draws of its own that no model was fitted on, and that the model's draws must reach."""

    @classmethod
    def of(cls, name: str, draws: Draws, beta: float, spread: float = 0.0) -> Self:
        """`spread` is half the variance of the sampler's log-weights."""
        figures = draws.figures(beta).times_errors(1 + CHECKS.heavy_tail * min(spread, CHECKS.heavy_tail_nats))
        is_noisy = figures.log_z.error > CHECKS.largest_error or draws.rests_on_few_groups()
        return cls(name, figures, faults=("a few draws carry most of the weight",) if is_noisy else ())

    @classmethod
    def of_annealing(cls, draws: Draws, beta: float) -> Self:
        witness = cls.of(ANNEALED, draws, beta)
        figures = witness.figures.times_errors(_FEW_GROUPS_FACTOR)
        return replace(witness, figures=figures, handicap=CHECKS.annealed_handicap)

    @property
    def log_z(self) -> Estimate:
        return self.figures.log_z


class Verdict(NamedTuple):
    figures: Figures
    source: str
    """The name of the witness that gave them."""
    is_sound: bool
    """Whether nothing speaks against that witness."""
    doubts: list[str]
    """What speaks against the model. With none, it has converged."""

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [f"not converged: {doubt}" for doubt in self.doubts]
        if self.source != MODEL:
            notes.append(f"log Z and the averages are from {self.source}")
        if not self.is_sound:
            notes.append("no estimate passed its checks, so each error spans the whole range of its average")
        return tuple(notes)


def judge(witnesses: Sequence[Witness], floor: float, may_share_losses: bool = False) -> Verdict:
    """The best figures of any witness. The first is the model, and log Z is known to be at least `floor`.

    If the witnesses `may_share_losses` of valleys, agreement counts only where it is with a faultless one.
    """
    supporters = [witness for witness in witnesses if not (may_share_losses and witness.faults)]
    doubts = [_doubts(witness, witnesses, supporters, floor) for witness in witnesses]
    sound = [witness for witness, against in zip(witnesses, doubts, strict=True) if not against]
    if sound:
        best = min(sound, key=lambda witness: witness.handicap * witness.log_z.error)
        widening = max(_excess(best, other, CHECKS.suspect_errors) for other in witnesses)
    else:
        best = max(witnesses, key=lambda witness: witness.log_z.value - min(witness.log_z.error, 1.0))
        # What the next best has missed is the only measure of what the best may have missed. Those that agree with
        # it do not count, since they may rest on the same states.
        gaps = [abs(best.log_z.value - other.log_z.value) for other in witnesses]
        widening = min((gap for gap in gaps if gap > CHECKS.near_nats), default=CHECKS.near_nats)
        # The two best can be close by chance. How far the worst fell behind shows how hurried they all were.
        widening = max(widening, CHECKS.hurry_factor * math.sqrt(max(gaps)))
    lift = max(0.0, floor - best.log_z.value)
    figures = best.figures.with_log_z(lift=lift, widening=max(widening, lift))
    return Verdict(figures, best.name, is_sound=bool(sound), doubts=doubts[0])


def _doubts(witness: Witness, witnesses: Sequence[Witness], supporters: Sequence[Witness], floor: float) -> list[str]:
    value, error = witness.log_z
    others = [other for other in witnesses if other is not witness]
    doubts = list(witness.faults)
    for other in others:
        if _excess(witness, other, CHECKS.clear_errors) > 0 and other.log_z.value - value > CHECKS.negligible_nats:
            doubts.append(f"{other.name} gave a log Z {other.log_z.value - value:.3f} above that of {witness.name}")
    if floor - value > max(CHECKS.negligible_nats, CHECKS.clear_errors * min(error, 1.0)):
        doubts.append(f"the lowest states alone give a log Z {floor - value:.3f} above that of {witness.name}")
    is_supported = any(
        _excess(other, witness, CHECKS.clear_errors) <= CHECKS.near_nats for other in supporters if other is not witness
    )
    if witness.needs_support and not (doubts or is_supported):
        doubts.append("no sound estimate of log Z comes near: the others have lost valleys, and this one may have too")
    return doubts


def _excess(witness: Witness, other: Witness, errors: float) -> float:
    """How far the other's log Z lies above the witness's, beyond that many of their errors."""
    # However noisy, an unbiased estimate is e^k times too high with a chance below e^−k.
    noise = math.hypot(min(witness.log_z.error, 1.0), min(other.log_z.error, 1.0))
    return other.log_z.value - witness.log_z.value - errors * noise
