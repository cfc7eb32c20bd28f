"""The constants of the route for penalty models that could be tuned."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ConstraintTuning:
    # Judgements, between missing a constraint under a strong objective and seeing one in a glass.
    least_dense_share: float = 1 / 16
    """Of all spins. Smaller constraints are found as cliques."""
    adjacent_share: float = 0.6
    """A member is coupled to this share of the others. In an assignment, a row reaches under half of its cross."""
    polishes: int = 3
    unexplained: float = 0.25
    unexplained_by_reals: float = 0.02
    """The most that may be left of the median coupling, by whole weights and by others."""
    quartets: int = 8192
    least_telling_share: float = 0.15
    """Of sets of four spins. Those with equal weights say nothing: three in four, if there are two values."""
    nearly_equal: float = 0.15
    noise_errors: float = 12.0
    most_units: int = 4096
    """For telling that weights are whole multiples of one unit."""
    clique_level: float = 0.7
    """The couplings of a clique are at least this share of the typical spin's strongest."""
    false_starts: int = 32

    # Not tuned, unless they say so.
    search_share: float = 0.02
    """For the order: a third of what the plain orders get, since this graph is far smaller."""
    largest_group: int = 64
    """Each member of a one-hot group weighs all the later ones, so the cost of a group grows as its square."""
    seldom: float = 0.05
    """Of the states, with two members on. Chosen on assignments of 4 rows: with softer groups, tables did better."""
    never: float = 0.01
    """Of the states, with no member on."""
    most_real_entries: int = 2**14
    """Of a table for weights that are not whole. Finer steps cost time in every pass."""
    matching_rounds: int = 6
    matched_words: int = 32
    rare: float = 1e-4
    """Log-odds are matched in this many rounds on this many states, but not for shares below the last."""
    warmth: float = 0.5
    sweeps: int = 2
    """Warm fitting states are exchanged at that share of β, and all get this many sweeps."""


CONSTRAINTS = ConstraintTuning()
