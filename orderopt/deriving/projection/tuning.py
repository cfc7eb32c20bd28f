"""The constants of projection that could be tuned. Limits and derived constants stand beside their code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProjectionTuning:
    # Chosen on the TwoBo glasses.
    slips: tuple[float, ...] = (0.02, 0.08)
    """The least chance of a spin's unlikely value, in the two sets of fitting states that the model draws."""
    flip_bits: int = 5
    """Warm states have one spin in 2⁵ flipped."""
    states_per_term: int = 32
    fewest_states: int = 2048
    most_states: int = 65_536
    smallest_round: int = 16
    pairs_per_pick: int = 4
    kept_per_pick: int = 2
    """Candidate terms that are screened in a round of a message's fit, and that are kept for the next."""
    field_terms_per_term: int = 4
    spare_field_terms: int = 64
    """Only this many of h's largest terms are multiplied."""
    last_round_below: float = 0.15
    """A round that adds less than this share of the terms is the last."""
    ridge_states: float = 8.0
    """Without a ridge, terms that differ on few states get wild coefficients, which grow from message to message."""
    significance: float = 16.0
    """A term must gain this many times what a random one would."""
    first_gain: float = 3e-4
    least_gain: float = 1e-10
    gain_per_misfit: float = 3.0
    """A term must gain this many times the expected misfit, spread over all the terms that are allowed."""
    first_terms: int = 48
    untimed_terms: int = 384
    """The size of the first pass, and of the largest where there is no time limit."""
    cost_power: float = 2.2
    overhead_size: int = 130
    """The time of a pass grows as its size to that power, beside a fixed part that equals it at this size."""
    clear_lead: float = 0.2
    """A later order must cut the KL divergence by this share: a wide one often leads early, and pays in terms."""

    # Judgements, not tuned.
    low_states_share: float = 0.2
    """In a derivation of half a minute, it is about what the lowest state of 2,000 Chimera spins takes."""
    freshening_sweeps: int = 4
    """They part the copies among annealed states."""
    planned_share: float = 0.8
    """A pass that does not finish is wasted, so it plans to use only this share of the time."""
    fitting_share: float = 0.95
    """The rest of a pass's time is for scoring it."""
    fewest_terms: int = 8
    """A first pass that is behind shortens its messages no further."""
    race_share: float = 0.75
    """No later order starts that would end past this share of the time, so that the winner can grow."""
    tame_spread: float = 0.02
    """For each spin. Below it no draws run off, so a first pass that is clearly behind has lost."""
    second_pass_cost: float = 1.5
    """Beside the first."""
    size_past_cap: int = 4
    """Past its cap on terms, a pass still gains from more states, up to those of this many times the terms."""
    scoring_draws: int = 4096
    """They give the bound to a sixty-fourth of the spread of the log-weights."""
    bound_errors: float = 3
    """Passes are ranked by their bound less this many errors: of two with one bound, the steadier is better."""
    most_overstatement: float = 5
    """The most by which the spread is taken to overstate the KL divergence."""
    good_enough: float = 1e-4
    """A KL divergence that no number of draws within reach could tell from 0."""
    hopeless_nats: float = 10.0
    """Passes that are this far below another route's model do not grow."""
    stalled_gain: float = 0.01
    stalled_spread: float = 0.1
    """With no time limit, passes end when one gains under the first, in nats, and under the second is left."""


PROJECTION = ProjectionTuning()
