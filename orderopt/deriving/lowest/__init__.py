"""The lowest state of a model of spins: proved where the tables fit, and searched for elsewhere."""

from orderopt.deriving.lowest.finding import freeze, lowest_state, seek_low_states
from orderopt.deriving.lowest.states import LowState

__all__ = ["LowState", "freeze", "lowest_state", "seek_low_states"]
