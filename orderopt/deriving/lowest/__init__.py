"""The lowest state of a model of spins: proved where the tables fit, and searched for elsewhere."""

from orderopt.deriving.lowest.finding import Lowest, lowest_state, seek_low_states, seek_lowest

__all__ = ["Lowest", "lowest_state", "seek_low_states", "seek_lowest"]
