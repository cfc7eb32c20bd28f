"""The lowest state of a model of spins: proved where the tables fit, and searched for elsewhere."""

from orderopt.deriving.lowest.finding import freeze, lowest_state, seek_low_states
from orderopt.deriving.lowest.states import NO_STATE, LowState

__all__ = ["NO_STATE", "LowState", "freeze", "lowest_state", "seek_low_states"]
