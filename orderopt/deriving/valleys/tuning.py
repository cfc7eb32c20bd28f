"""The constants of the route through valleys that could be tuned."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ValleyTuning:
    """All are judgements, not tuned. docs/results.md has the coverage that they give."""

    share: float = 0.4
    """The most of the time after annealing. It is only used up where a few valleys hold all the weight."""
    search_share: float = 0.4
    starts_share: float = 0.25
    """Of the time for valleys, that for finding them, and of that, the time for the starts."""

    eigenvectors: int = 8
    krylov_depth: int = 6
    descent_sweeps: int = 6
    settling_sweeps: int = 10
    """More of each finds narrower valleys, and takes time from the model."""
    most_width: int = 8
    untimed_width: int = 4
    """Words of each kind of start."""
    fewest_valleys: int = 8
    most_valleys: int = 48
    """That are looked at, however short or long the time is."""
    most_rugged: int = 4
    """After this many valleys that independent spins describe badly, the model is a glass, and the search ends."""
    steady_share: float = 0.1
    """The effective share of draws below which a valley is rugged."""
    most_strays: float = 0.02
    many_strays: float = 1 / 3
    """The shares of the annealed states, and of all the starts, that may lie in no listed valley."""

    spreading_sweeps: int = 6
    counted_sweeps: int = 8
    """Of 64 copies of one state. The noise of a valley's means then costs a nat for each thousand loose spins."""
    sweeps_apart: int = 2
    """How far apart two sweeps must be to count as independent."""
    reach_deviations: float = 3.0
    reach_margin: float = 1.0
    """A valley holds the states whose log-weights are up to this far above its own."""

    rival_nats: float = 3.0
    """Valleys that add up to this much less than the annealed log Z have nothing to add to it."""
    heavy_nats: float = 7.0
    """A valley this far below the heaviest has about a thousandth of its weight."""
    lightest_nats: float = 12.0
    """One this far below would hardly ever be drawn, and is left out of the mixture."""
    light_nats: float = 14.0
    """One this far below gets only a few direct draws."""
    negligible_nats: float = 30.0
    """Even one nearly this far below decides the Binder ratio, if it is magnetised and the others are not."""
    cold_nats: float = 40.0
    """The valley of the lowest state is too wide to be weighed by a few draws if it has more entropy than this."""
    lacking_factor: float = 3
    """States lack a valley if it holds this many times fewer of them than it should."""
    median_parts: int = 4
    handicap: float = 2.0
    """Of the valleys' own estimate, whose error has fewer checks behind it than the model's."""

    least_steps: int = 4
    steps_per_nat: int = 24
    most_steps: int = 96
    most_pilot_steps: int = 32
    """A valley's path is longer, the worse its independent spins describe it."""
    few_words: int = 32
    most_words: int = 512
    untimed_words: int = 64
    """Of the draws from all valleys. The paths are shortened before they fall below the first."""
    batches: int = 16
    """Draws that share a sweep share its table of thresholds, so only batches that are swept apart are independent."""
    sweeps_per_step: float = 2.5
    seconds_per_batch: float = 2e-4
    """Rough figures for the time of a step, which weighs the draws and sweeps them."""

    largest_gap: float = 8.0
    """KL(independent spins ‖ valley), on average. Beyond it no draw of the mixture carries weight."""
    scoring_draws: int = 1024
    """They give the mixture's bound to a thirtieth of the spread of the log-weights."""
    good_mixture: float = 0.1
    share_beside_mixture: float = 0.6
    """For the later routes, where the mixture is within that many nats: its draws are slow to measure."""
    mixture_lead: float = 0.02
    """Nats by which the mixture must beat a rival, which is smaller, quicker, and can list its terms."""
    lead_of_lacking: float = 3.0
    """Nats by which a rival that lacks a valley must beat the mixture, which then seldom converges."""


VALLEYS = ValleyTuning()
