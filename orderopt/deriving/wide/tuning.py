"""The settings of the route for a product of tables that is too wide."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WideTuning:
    """Chosen on generated models, and on exact ones that were held to a small memory."""

    first_share: float = 0.2
    annealing_share: float = 0.1
    lowest_share: float = 0.12
    """Of the time left, for the rival build, the annealing and the lowest state. The model has the rest."""
    building_share: float = 0.5
    solving_share: float = 0.5
    doubted_share: float = 0.25
    passes: int = 6
    untimed_entries: float = 2e7
    entries_per_variable: float = 2**18
    """With more, draws gain more from the time than the tables do."""
    rival_entries: float = 1 / 8
    """With no time limit, beside the model's."""
    rival_excess: float = 256
    """A greedy order whose table size is this many times the model's is not good enough for the rival."""
    chills: tuple[float, ...] = (4.0, 32.0)
    """β times a table's mean range, in the builds that seek the lowest state."""
    most_annealed: int = 2048
    """Variables. With more, annealing is far too noisy to witness anything."""
    largest_error: float = 0.1
    """Of a log Z that has converged. Dense models with two or three times this have lost half of their weight."""
    unresolved_share: float = 0.15
    """The least error of a marginal, beside that of log Z."""
    reach_nats: float = 7.0
    """Derived: a valley whose weights are this far above Z gets next to none of the draws of a population."""
    untimed_solving: float = 60
    """Seconds of CP-SAT's own count."""


WIDE = WideTuning()
